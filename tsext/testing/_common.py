"""Checks that hold for every task that fits an estimator."""

import contextlib
import functools
import logging
import os
import pickle
import pickletools
import random
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import joblib
import numpy as np
import pandas as pd

from tsext.testing._driver import Driver, expect, expect_close, expect_refusal, waves

_APPLY_SAVED = """
import pathlib, pickle, sys
folder = pathlib.Path(sys.argv[1])
model = pickle.loads((folder / "model").read_bytes())
driver, frame = pickle.loads((folder / "task").read_bytes())
(folder / "result").write_bytes(pickle.dumps(driver.apply(model, frame)))
"""


def check_sktime_contract(sktime: Driver, *, tests: list[str] | None = None) -> None:
    """Promise 1: sktime's own suite passes, with nothing excluded unless `tests` are named.

    Usual fix: give `test_params` two or more settings that fit a series of ten points, and change
    no parameter in `__post_init__` or `_fit`. Repair other failed checks first: they are easier to
    read.
    """
    from sktime.utils.estimator_checks import check_estimator

    with warnings.catch_warnings(action="ignore"):
        results = check_estimator(sktime.public, tests_to_run=tests, verbose=False)
    failed = {test: result for test, result in results.items() if result != "PASSED"}
    # One fault fails hundreds of cases, so each error is shown once.
    examples = {repr(result): test for test, result in failed.items()}
    causes = "".join(f"\n{test}: {cause}" for cause, test in examples.items())
    expect(
        results and not failed, f"{len(failed)} of sktime's {len(results)} checks failed:{causes}"
    )


def check_same_numbers(sktime: Driver, darts: Driver) -> None:
    """Promise 2: both hosts give the same result.

    Usual fix: add a `random_state` parameter and seed every random draw from it, with
    `tsext.core.draw_seed`.
    """
    frame = sktime.sample()
    expect_close(sktime.run(frame), darts.run(frame), "The hosts disagree.", 1e-9)


def check_repeatable(driver: Driver) -> None:
    """Promise 5: the same seed gives the same result, whatever the global generators hold.

    Usual fix: add a `random_state` parameter, and draw from
    `np.random.default_rng(draw_seed(self.random_state))`, never from a global generator.
    """
    for seed in (0, np.random.RandomState(0)):
        first = driver.run(driver.sample(), random_state=seed)
        with _other_global_draws():
            second = driver.run(driver.sample(), random_state=seed)
        expect_close(first, second, f"Two fits with the seed {seed} differ.", 0)


def check_tidy(driver: Driver) -> None:
    """Promise 5: no output, no files, and inputs and global state as they were.

    Usual fix: copy an input before writing to it, remove prints, draw from your own generator, and
    call a library that warns inside `tsext.core.quietly()`.
    """
    # Libraries set their own warning filters when first imported.
    driver.run(driver.sample())
    frame = driver.sample()
    data = driver.native(frame)

    def same_data(given: pd.DataFrame | None) -> Any:
        return None if given is None else data

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        before = _global_state()
        with _captured_output() as output, mock.patch.object(driver, "native", same_data):
            driver.run(frame, random_state=None)
        changed = [name for name, value in _global_state().items() if value != before[name]]
        expect(not changed, f"Fitting changed global state: {changed}.")
        expect(not any(Path().iterdir()), "Fitting wrote files.")
    expect(not output, f"Fitting printed {output!r}.")
    expect_close(driver.plain(data), driver.sample(), "The input was changed.", 0)


def check_dtypes(driver: Driver) -> None:
    """Promise 7: integer, float32 and nullable columns give the result of float64.

    Usual fix: a core always gets float64, so look for unseeded random draws, or a result that
    rounding can flip.
    """
    frame = (100 * waves()).round()
    expected = driver.run(frame)
    nullable = ["Int64", "Float64"] if driver.host == "sktime" else []
    for dtype in ("int64", "float32", *nullable):
        result = driver.run(frame.astype(dtype))
        expect_close(result, expected, f"Columns of {dtype} change the result.", 1e-4)


def check_short_series(driver: Driver) -> None:
    """Promise 6: the stated minimum works, and less is refused with both lengths and a remedy.

    Usual fix: make `context_length` and `min_train_length` as long as the steps that you read, and
    name the parameters that set them in `length_params`.
    """
    minimum = driver.core(**driver.params()).min_train_length
    frame = waves(minimum).reset_index(drop=True)
    expect(np.isfinite(driver.run(frame)).all(axis=None), "The shortest series fails.")
    for length in {1, 2, minimum - 1} & set(range(1, minimum)):
        action = functools.partial(driver.run, frame[:length])
        words = ["series", f"{minimum}", f"{length}", *driver.core.length_params]
        expect_refusal(action, words, "A short series must be refused")


def check_memory(driver: Driver) -> None:
    """Promise 8: memory is a small multiple of the input, whatever the window.

    Usual fix: work through windows in batches, or on views of the series; never copy all windows or
    compare all pairs of steps at once.
    """
    driver.run(driver.sample())
    # A fixed overhead weighs more on a shorter series, so a slow model may pass on that alone.
    for copies in (500, 2000) if driver.can("local") else (2000,):
        frame = pd.concat([driver.sample()] * copies, ignore_index=True)
        tracemalloc.start()
        try:
            driver.run(frame, input_chunk_length=128)
            multiple = tracemalloc.get_traced_memory()[1] / frame.to_numpy().nbytes
        finally:
            tracemalloc.stop()
        if multiple < 40:
            return
    raise AssertionError(f"Fitting took {multiple:.0f} times the memory of its input.")


def check_saved_state(driver: Driver) -> None:
    """Promise 9: the saved state is plain, and pickle, joblib and the host restore it.

    Usual fix: keep all that `_fit` learns in attributes that end in an underscore and hold arrays,
    numbers, strings, or lists, tuples and dicts of them. If one must hold another library's object,
    declare the capability 'wrapper'.
    """
    frame = driver.sample()
    model = driver.fit(driver.make(callbacks=[lambda row: None]), frame)
    expected = driver.apply(model, frame)
    is_exempt = driver.can("wrapper")
    expect(is_exempt or _is_plain(model._fitted_state()), "The fitted state is not plain data.")
    strings = {arg for _, arg, _ in pickletools.genops(pickle.dumps(model)) if isinstance(arg, str)}
    private = {text for text in strings if text.startswith(("tsext.", "tsext_builtin"))}
    expect(private <= {"tsext.persistence"}, f"The saved model refers to {private}.")

    with tempfile.TemporaryDirectory() as folder:
        joblib.dump(model, Path(folder, "joblib"))
        loaded = {
            "pickle": pickle.loads(pickle.dumps(model)),
            "joblib": joblib.load(Path(folder, "joblib")),
            driver.host: _through_host(driver, model, Path(folder, "model")),
        }
    for route, twin in loaded.items():
        expect_close(driver.apply(twin, frame), expected, f"Saving by {route} changes results.", 0)


def check_fresh_process(driver: Driver) -> None:
    """Promise 9: a saved model opens in a process that has loaded no plugin and sees no GPU.

    Usual fix: keep nothing that `_fit` learns in a global, a class attribute or a file.
    """
    frame = driver.sample()
    model = driver.fit(driver.make(), frame)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model").write_bytes(pickle.dumps(model))
        Path(folder, "task").write_bytes(pickle.dumps((driver, frame)))
        process = subprocess.run(
            [sys.executable, "-c", _APPLY_SAVED, folder],
            env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
            capture_output=True,
            text=True,
        )
        expect(not process.returncode, f"The saved model failed:\n{process.stderr}")
        result = pickle.loads(Path(folder, "result").read_bytes())
    expect_close(result, driver.apply(model, frame), "A fresh process gives other results.", 1e-4)


def check_interrupted_fit(driver: Driver) -> None:
    """Promise 10: after an interrupted fit, the estimator is as before or refuses to answer.

    Usual fix: store what `_fit` learns on `self` alone, not on the class or in a parameter's value.
    """
    frame, fit = driver.sample(), driver.core.fit
    model = driver.fit(driver.make(), frame)
    expected = driver.apply(model, frame)

    def interrupted(*args: Any, **kwargs: Any) -> None:
        fit(*args, **kwargs)
        raise KeyboardInterrupt

    with mock.patch.object(driver.core, "fit", interrupted), contextlib.suppress(KeyboardInterrupt):
        driver.fit(model, 3 * waves(seed=1))
    try:
        result = driver.apply(model, frame)
    except ValueError as error:
        expect("fit" in str(error), f"The refusal does not say to fit: {error}")
    else:
        expect_close(result, expected, "An interrupted fit changed the results.", 0)


COMMON_CHECKS = (
    check_sktime_contract,
    check_same_numbers,
    check_repeatable,
    check_tidy,
    check_dtypes,
    check_short_series,
    check_memory,
    check_saved_state,
    check_fresh_process,
    check_interrupted_fit,
)


def _is_plain(value: object) -> bool:
    if isinstance(value, dict):
        return all(map(_is_plain, [*value, *value.values()]))
    if isinstance(value, list | tuple):
        return type(value) in (list, tuple) and all(map(_is_plain, value))
    if isinstance(value, np.ndarray):
        return not value.dtype.hasobject
    return isinstance(value, str | bytes | int | float | np.generic | None)


def _through_host(driver: Driver, model: Any, path: Path) -> Any:
    if driver.host == "sktime":
        from sktime.base import load

        model.save(path).close()
        return load(str(path))
    from darts.utils.serialization.base import restricted_pickle_load

    if hasattr(model, "save"):
        model.save(str(path))
    else:
        path.write_bytes(pickle.dumps(model))
    with path.open("rb") as file:
        return (pickle.load if driver.can("wrapper") else restricted_pickle_load)(file)


def _global_state() -> dict[str, Any]:
    state = {
        "Python's random state": random.getstate(),
        "numpy's random state": pickle.dumps(np.random.get_state()),  # noqa: NPY002
        "warning filters": list(warnings.filters),
        "logging": (logging.root.level, list(logging.root.handlers), logging.root.manager.disable),
    }
    if torch := sys.modules.get("torch"):
        state["torch's random state"] = torch.get_rng_state().tolist()
        state["torch's threads"] = torch.get_num_threads()
    return state


@contextlib.contextmanager
def _other_global_draws() -> Iterator[None]:
    """Move each global generator on for the block."""
    with contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        random.random()
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        np.random.random()  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            torch.rand(1)
        yield


@contextlib.contextmanager
def _captured_output() -> Iterator[list[str]]:
    """Collect what Python, C libraries and child processes print."""
    lines: list[str] = []
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with tempfile.TemporaryFile("w+") as file:
        try:
            for descriptor in saved:
                os.dup2(file.fileno(), descriptor)
            with contextlib.redirect_stdout(file), contextlib.redirect_stderr(file):
                yield lines
        finally:
            for descriptor, original in saved.items():
                os.dup2(original, descriptor)
                os.close(original)
        file.seek(0)
        lines += file
