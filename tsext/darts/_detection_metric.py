"""Detection metrics in Darts."""

from collections.abc import Callable
from typing import Any

import numpy as np
from darts import TimeSeries
from darts.metrics.utils import multi_ts_support, multivariate_support

from tsext.adapters.classes import publish_function
from tsext.core import DetectionMetric, FloatArray
from tsext.darts._forecast_metric import HOST_PARAMETERS, core_from, paired

_EXAMPLE = """
    >>> import numpy as np
    >>> from darts import TimeSeries
    >>> from tsext.darts import {name}
    >>> truth, found = np.array([[0, 0, 1, 1, 0, 0], [0, 0, 0, 1, 0, 0]], dtype=float)
    >>> score = {name}(TimeSeries.from_values(truth), TimeSeries.from_values(found))
"""


def adapt(core: type[DetectionMetric]) -> Callable[..., Any]:
    """Make the core's Darts function, of the true labels and the predicted labels or scores."""

    def metric(actual: TimeSeries, predicted: TimeSeries, **options: Any) -> FloatArray:
        scorer = core_from(core, options)
        truth, found = paired(core.public_name("darts"), actual, predicted, options)
        return np.array(
            [[scorer.score(*pair)] for pair in zip(truth.T, found[..., 0].T, strict=True)]
        )

    options = [parameter for parameter in HOST_PARAMETERS if parameter.name != "q"]
    public = publish_function(metric, core, ["actual_series", "pred_series"], options, _EXAMPLE)
    wrapped: Callable[..., Any] = multi_ts_support(multivariate_support(public))
    return wrapped
