"""Each window's nearest neighbour among other windows, and the distance to it."""

import numpy as np

from tsext.core import FloatArray, IntArray, compiled
from tsext_builtin.matrix_profile.diagonals import WindowTerms, add_likeness

# So many diagonals are walked together, which keeps their terms in the processor's cache.
_BAND = 1024


def nearest_windows(
    query: WindowTerms, reference: WindowTerms, lags: range, barred: IntArray, penalties: FloatArray
) -> IntArray:
    """For each query window i, the nearest reference window j; -1 if none is allowed.

    j - i must be in `lags`, and j must not be in ``range(*barred[i])``. `penalties` are added to
    the squared distances of the reference windows.
    """
    # Each diagonal starts in the first column or in the first row.
    first_column = query.products_with_first(reference)[:, :0:-1]
    products = np.hstack([first_column, reference.products_with_first(query)])
    costs = (reference.energies + penalties) / -2
    return _nearest(products, query, reference, lags.start, lags.stop, barred, costs)


@compiled
def _nearest(
    products: FloatArray,
    query: WindowTerms,
    reference: WindowTerms,
    first_lag: int,
    stop_lag: int,
    barred: IntArray,
    costs: FloatArray,
) -> IntArray:
    n_rows, n_others = len(query.energies), len(reference.energies)
    best, nearest, buffer = np.full(n_rows, -np.inf), np.full(n_rows, -1), np.empty(_BAND)
    for low in range(max(first_lag, 1 - n_rows), min(stop_lag, n_others), _BAND):
        high = min(low + _BAND, stop_lag)
        for row in range(max(1 - high, 0), min(n_others - low, n_rows)):
            start, stop = max(row + low, 0), min(row + high, n_others)
            likeness, own_costs = buffer[: stop - start], costs[start:]
            for k in range(len(likeness)):
                likeness[k] = own_costs[k]
            add_likeness(likeness, products, start - row + n_rows - 1, query, row, reference, start)
            for other in range(max(barred[row, 0], start), min(barred[row, 1], stop)):
                likeness[other - start] = -np.inf
            # Most bands improve nothing, which a loop without branches finds out.
            own_best, hits = best[row], 0
            for k in range(len(likeness)):
                hits += likeness[k] > own_best
            for k in range(len(likeness) if hits else 0):
                if likeness[k] > own_best:
                    own_best, nearest[row] = likeness[k], start + k
            best[row] = own_best
    return nearest


@compiled
def squared_distances_to(
    query: WindowTerms, reference: WindowTerms, nearest: IntArray, window: int
) -> FloatArray:
    """Each query window's squared distance from its neighbour, by channel; NaN if it has none.

    They are summed afresh, since the recurrence gathers rounding errors.
    """
    squares = np.full((len(query.columns), len(nearest)), np.nan)
    for channel in range(len(squares)):
        own, others = query.columns[channel], reference.columns[channel]
        for row, other in enumerate(nearest):
            if other < 0:
                continue
            mean, scale = query.means[channel, row], query.scales[channel, row]
            other_mean, other_scale = (
                reference.means[channel, other],
                reference.scales[channel, other],
            )
            total = 0.0
            for lag in range(window):
                left = (own[row + lag] - mean) * scale
                total += (left - (others[other + lag] - other_mean) * other_scale) ** 2
            squares[channel, row] = total
    return squares.T
