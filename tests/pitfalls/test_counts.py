"""A count likelihood gives counts of the right size, however the inputs are scaled."""

import numpy as np
import pytest
from darts import TimeSeries

from selection import each, trained

COUNTS = np.random.default_rng(0).poisson(0.5, (20, 200)).astype(float)
SERIES = [TimeSeries.from_values(values) for values in COUNTS]


@each("forecast", takes="likelihood")
@pytest.mark.parametrize("place", [0, -1], ids=["first scaling", "last scaling"])
def test_samples_are_counts_with_the_mean_of_the_data(driver, place):
    (declared,) = [one for one in driver.core.parameters() if one.name == "normalization"]
    normalization = [*filter(declared.accepts, ["standard", "mean", "trend", "none"])][place]
    settings = {"likelihood": "negative_binomial", "normalization": normalization}
    model = trained(driver, 40, input_chunk_length=16, batch_size=64, **settings).fit(SERIES)
    samples = np.stack([one.all_values() for one in model.predict(2, SERIES, num_samples=500)])
    assert samples.min() == 0
    assert not (samples % 1).any()
    assert samples.mean() == pytest.approx(0.5, abs=0.1)
    points = np.mean([one.values() for one in model.predict(2, SERIES)])
    assert points == pytest.approx(0.5, abs=0.1)
