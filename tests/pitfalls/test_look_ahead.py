"""No option of a transformer reads the future while it is declared causal."""

import contextlib
import typing

import joblib
import numpy as np

from selection import each


def variants(driver):
    """Tiny settings with each value of each switch and each choice."""
    changes = [{}]
    for parameter in driver.core.parameters():
        options = (False, True) if parameter.annotation is bool else ()
        if typing.get_origin(parameter.annotation) is typing.Literal:
            options = typing.get_args(parameter.annotation)
        changes += [{parameter.name: option} for option in options]
    for change in changes:
        valid = []
        for params in driver.core.test_params:
            with contextlib.suppress(ValueError):
                driver.core(**{**params, **change})
                valid.append({**params, **change})
        assert valid, f"No tiny setting takes {change}."
        yield valid[-1]


@each("transform")
def test_every_option_is_causal_or_says_it_is_not(driver):
    frame = driver.sample()
    changed = frame.add(1e6 * (np.arange(60) >= 47), axis=0)
    for params in variants(driver):
        model = driver.fit(driver.public(**params), frame[:40])
        fitted = joblib.hash(model._fitted_state())
        before, after = (driver.apply(model, one)[:47] for one in (frame, changed))
        assert joblib.hash(model._fitted_state()) == fitted, params
        if model.is_causal:
            np.testing.assert_allclose(after, before, rtol=1e-9, err_msg=str(params))
