"""What the forecasters' base does around its hooks."""

import dataclasses

import numpy as np

from tsext.core import Forecaster, Preprocessed, Record
from tsext_builtin.linear.linear import Linear


class DoubleInLogs(Forecaster):
    def _preprocess(self, records, origins):
        logs = [dataclasses.replace(record, values=np.log2(record.values)) for record in records]
        return Preprocessed(logs, origins, state=2.0)

    def _predict(self, records, origins, horizon):
        return records[0].values[origins[0] - 1, None] + np.arange(1, horizon + 1)[:, None]

    def _postprocess(self, forecasts, state):
        return state**forecasts


def test_forecasts_pass_through_both_processing_hooks():
    records = [Record(np.array([[4.0], [8.0]]))]
    forecasts = DoubleInLogs().fit(records).predict(records, [np.array([1, 2])], 2)
    assert forecasts[..., 0].tolist() == [[8, 16], [16, 32]]


def test_only_a_pretrained_state_is_continued():
    rng = np.random.default_rng(0)
    first, second = ([Record(rng.normal(size=(60, 1)))] for _ in range(2))
    fresh, used = (Linear(input_chunk_length=4, alpha=1.0) for _ in range(2))
    state = used.fit(first).fitted_state()
    np.testing.assert_array_equal(used.fit(second).coef_, fresh.fit(second).coef_)
    assert not used.is_pretrained
    assert used.fit(second, pretrained=state).is_pretrained
    assert not np.allclose(used.coef_, fresh.coef_)
