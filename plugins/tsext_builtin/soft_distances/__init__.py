"""Distances over all alignments at once, from tslearn."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from tsext import hookimpl
from tsext.core import Cases, Distance, FloatArray, param


class _FromTslearn(Distance):
    requires: ClassVar[Mapping[str, str]] = {"tslearn": "tslearn"}

    def _pairwise(self, first: Cases, second: Cases) -> FloatArray:
        series = [record.values for record in first]
        others = None if second is first else [record.values for record in second]
        # Rounding leaves a series a hair below zero from itself.
        return np.maximum(self._matrix(series, others), 0.0)

    def _matrix(self, series: list[FloatArray], others: list[FloatArray] | None) -> FloatArray:
        raise NotImplementedError


class SoftDTW(_FromTslearn):
    """The soft-DTW divergence: soft-DTW of a pair, less the mean of each with itself."""

    gamma: float = param(1.0, "Smoothing; towards 0 this becomes DTW.", above=0, search=(0.1, 1.0))

    test_params = ({}, {"gamma": 0.1})

    def _matrix(self, series: list[FloatArray], others: list[FloatArray] | None) -> FloatArray:
        from tslearn.metrics import cdist_soft_dtw_normalized

        return np.asarray(cdist_soft_dtw_normalized(series, others, gamma=self.gamma))


class GAK(_FromTslearn):
    """One minus the normalised global alignment kernel."""

    sigma: float = param(
        10.0,
        "The bandwidth. A good one is the usual gap between two values times the root of the "
        "length; a much smaller one puts every distance at 1.",
        above=0,
        search=(3.0, 10.0, 30.0),
    )

    test_params = ({}, {"sigma": 3.0})

    def _matrix(self, series: list[FloatArray], others: list[FloatArray] | None) -> FloatArray:
        from tslearn.metrics import cdist_gak

        return np.asarray(1 - cdist_gak(series, others, sigma=self.sigma))


@hookimpl
def register_estimators() -> list[type]:
    """Offer the distances."""
    return [SoftDTW, GAK]
