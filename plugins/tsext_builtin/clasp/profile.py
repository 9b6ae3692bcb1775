"""ClaSP's window size and its profile."""

import bisect

import numpy as np

from tsext.core import FloatArray, IntArray, divide

_SHORTEST_WINDOW = 10
_LIKENESS = 0.89


def summary_window(column: FloatArray) -> int:
    """SuSS: the shortest window whose summary statistics are nearly those of the whole series."""
    from scipy import ndimage

    values = (column - column.min()) / np.ptp(column)
    if len(values) <= 2 * _SHORTEST_WINDOW:
        return _SHORTEST_WINDOW
    sums, squares = np.r_[0, values.cumsum()], np.r_[0, np.square(values).cumsum()]

    def distance(window: int) -> float:
        means = (sums[window:] - sums[:-window]) / window
        deviations = np.sqrt(((squares[window:] - squares[:-window]) / window - means**2).clip(0))
        ranges = ndimage.maximum_filter1d(values, window) - ndimage.minimum_filter1d(values, window)
        ranges = ranges[window // 2 :][: len(means)]
        gaps = np.stack([means - values.mean(), deviations - values.std(), ranges - 1])
        return float(np.linalg.norm(gaps, axis=0).mean() / np.sqrt(window))

    worst, best = distance(1), distance(len(values) - 1)

    def is_enough(window: int) -> bool:
        return distance(window) - best < (1 - _LIKENESS) * (worst - best)

    upper = 16
    while upper < len(values) - 1 and not is_enough(upper):
        upper *= 2
    candidates = range(max(_SHORTEST_WINDOW, upper // 2), min(upper, len(values) - 1))
    return candidates.start + bisect.bisect(candidates, False, key=is_enough)


def split_scores(middles: IntArray, window: int, margin: int) -> tuple[FloatArray, FloatArray]:
    """For each cut, the mean of the two classes' precisions and the rank-sum test's z.

    Three neighbours vote "after" exactly if the middle one lies after the cut, and the last
    `window` before it count as "after" too. So running sums give every cut's confusion table.
    Cuts within `margin` steps of an end of the series are NaN.
    """
    count = len(middles)
    cuts = np.arange(count)

    def below(limits: IntArray) -> FloatArray:
        return np.bincount(limits + 1, minlength=count).cumsum(dtype=float)[:count]

    right_before = below(np.maximum(cuts + window, middles))
    right_after = count - below(np.minimum(cuts, middles))
    wrong_before, wrong_after = cuts - right_before, count - cuts - right_after
    scores = divide(right_before, right_before + wrong_after) + divide(
        right_after, right_after + wrong_before
    )
    excess = (right_before * right_after - wrong_before * wrong_after) / 2
    deviations = divide(excess, np.sqrt(cuts * (count - cuts) * (count + 1.0) / 12))
    is_allowed = (cuts >= margin) & (cuts <= count + window - 1 - margin)
    return np.where(is_allowed, scores / 2, np.nan), deviations
