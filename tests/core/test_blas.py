"""Cores get one BLAS thread for all but large matrices, and the caller's setting comes back."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from tsext.core import Forecaster, Record, _blas, linear_algebra


def counts():
    return {library.get_num_threads() for library in _blas._libraries()}


class Spy(Forecaster):
    """Notes the thread counts around and inside work on a matrix, and then fails."""

    def _fit(self, records, validation):
        self.seen_ = [counts()]
        with linear_algebra(*records[0].values.shape):
            self.seen_.append(counts())
        self.seen_.append(counts())
        raise ArithmeticError


@pytest.mark.parametrize(
    ("shape", "inside"), [((1024, 1024), 1), ((1025, 1024), 2), ((10**4, 40), 1)]
)
def test_only_large_matrices_get_the_callers_threads(shape, inside):
    if not counts():
        pytest.skip("This BLAS has no threads of its own.")
    with threadpool_limits(2, "blas"):
        with pytest.raises(ArithmeticError):
            (spy := Spy()).fit([Record(np.zeros(shape))])
        assert spy.seen_ == [{1}, {inside}, {1}]
        assert counts() == {2}
