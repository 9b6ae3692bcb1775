"""Ring buffers of shape (series, size, channel), which hold each series' latest steps."""

import numpy as np

from tsext.core._record import FloatArray, IntArray


def read_rings(rings: FloatArray, numbers: IntArray, n_written: IntArray, count: int) -> FloatArray:
    """The last `count` steps of some series, oldest first."""
    size = rings.shape[1]
    places = (n_written[:, None] + np.arange(-count, 0)) % size + size * numbers[:, None]
    return np.asarray(rings.reshape(-1, rings.shape[2]).take(places, axis=0))


def write_rings(
    rings: FloatArray, numbers: IntArray, n_written: IntArray, chunks: FloatArray
) -> None:
    """Append (series, time, channel) chunks to some series."""
    size, length = rings.shape[1], chunks.shape[1]
    steps = np.arange(max(length - size, 0), length)
    rings[numbers[:, None], (n_written[:, None] + steps) % size] = chunks[:, steps]
