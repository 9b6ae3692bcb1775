"""The sums of a ridge regression on all windows of a series, without forming the windows."""

import numpy as np

from tsext.core._record import FloatArray
from tsext.core._ridge import RidgeSums


def centred_window_sums(values: FloatArray, length: int, horizon: int) -> RidgeSums:
    """Those of every window of (time, channel) values and its horizon, less the window's mean.

    The products of two lags differ from those of the lags before them by one term at each end, so
    the time grows with the window's length and not with its square.
    """
    count, sums = len(values) - length - horizon + 1, RidgeSums(length, horizon)
    # Products of the changes lose no digits to a level or a trend.
    products = np.zeros((length, length + horizon))
    _lagged_products(np.diff(values, axis=0), count, products[1:, 1:])
    np.cumsum(products, axis=1, out=products)
    products -= products[:, :length].mean(axis=1, keepdims=True)
    np.cumsum(products, axis=0, out=products)
    products -= products.mean(axis=0)
    sums.gram, sums.cross = products[:, :length], products[:, length:]

    centred = values - values.mean(axis=0)
    means = _moving_sums(centred, length)[:count] / length
    totals, squares = (_moving_sums(centred[length:] ** power, horizon) for power in (1, 2))
    sums.total = float(np.sum(squares - means * (2 * totals - horizon * means)))
    sums.n_rows = means.size
    return sums


def _lagged_products(values: FloatArray, count: int, out: FloatArray) -> None:
    """Fill `out[i, j]` with the sum of the products of the `count` rows from i and from j."""
    n_rows = len(out)
    if not n_rows:
        return
    out[0] = sum(np.correlate(column, column[:count]) for column in values.T)
    out[:, 0] = out[0, :n_rows]
    lost, gained = values[: len(values) - count], values[count:]
    out[1:, 1:] = gained[: n_rows - 1] @ gained.T - lost[: n_rows - 1] @ lost.T
    for row in range(1, n_rows):
        out[row, 1:] += out[row - 1, :-1]


def _moving_sums(values: FloatArray, length: int) -> FloatArray:
    sums = np.cumsum(values, axis=0)
    return np.vstack([sums[length - 1 : length], sums[length:] - sums[:-length]])
