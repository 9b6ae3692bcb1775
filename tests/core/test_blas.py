"""Small matrices are factorised on one thread, and the caller's setting comes back."""

import pytest
from threadpoolctl import threadpool_limits

from tsext.core import _blas, factorizing


def counts():
    return {library["num_threads"] for library in _blas._libraries().info()}


@pytest.mark.parametrize(("shape", "inside"), [((512, 512), 1), ((513, 512), 2), ((10**4, 40), 1)])
def test_only_small_matrices_get_one_thread(shape, inside):
    if not counts():
        pytest.skip("This BLAS has no thread count to set.")
    with threadpool_limits(2, "blas"):
        with factorizing(*shape):
            assert counts() == {inside}
        assert counts() == {2}
