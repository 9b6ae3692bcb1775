"""The tasks that learn from whole series: classification, regression and embedding."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from tsext.core._base import Core
from tsext.core._blas import one_blas_thread
from tsext.core._cases import Cases
from tsext.core._hooks import hook
from tsext.core._params import param
from tsext.core._record import FloatArray
from tsext.core._scaling import divide, moments
from tsext.core._weights import (
    ClassWeight,
    check_sample_weight,
    draw_by_weight,
    with_class_weight,
)


class CaseLearner(Core):
    """What these tasks share: any lengths, any number of channels, and gaps.

    NaN at the end of a case is padding, and is dropped. Other gaps are bridged by straight lines,
    and a channel that a case lacks gets its training mean, unless the core has the capability
    ``missing_values`` and so wants to see NaN.

    Attributes
    ----------
    moments_ : ndarray of shape (2, channel)
        Each channel's mean and standard deviation in training.
    """

    #: Methods that each host's class offers too. They take `Cases`, ready for use, first.
    exposed: ClassVar[tuple[str, ...]] = ()

    def prepare(self, cases: Cases) -> Cases:
        """Check and clean cases for the fitted core."""
        if cases.n_channels != self.moments_.shape[1]:
            raise ValueError(
                f"{self.name()} was fitted on {self.moments_.shape[1]} channels, but got "
                f"{cases.n_channels}. Arrays are read as (series, channel, time)."
            )
        fill = "missing_values" not in self.capabilities
        return cases.cleaned(self.name(), fill=fill, fallback=self.moments_[0])

    def standardized(self, cases: Cases) -> Cases:
        """The cases in units of each channel's training deviation, about its training mean."""
        return cases.with_values(divide(cases.values - self.moments_[0], self.moments_[1]))

    def _prepare_training(self, cases: Cases) -> Cases:
        cases = cases.cleaned(self.name(), fill=False)
        self.moments_: FloatArray = moments(cases.values)
        if (is_empty := np.isnan(self.moments_[0])).any():
            channel = int(is_empty.argmax())
            column = cases.columns[channel] if len(cases.columns) else channel
            raise ValueError(
                f"{self.name()} got only missing values in column {str(column)!r}. Drop it."
            )
        return self.prepare(cases)


class Supervised(CaseLearner):
    """An algorithm that both classifies and regresses: implement `_fit` and `_predict`.

    Attributes
    ----------
    n_classes_ : int
        The number of classes, or 0 in regression.
    """

    capability_words: ClassVar[Mapping[str, str]] = {
        "sample_weight": (
            "Reads `cases.weights` in `_fit`. Otherwise it gets a sample that is drawn by weight."
        ),
    }

    @one_blas_thread
    def fit(self, cases: Cases, targets: NDArray[Any], classes: Sequence[Any] = ()) -> Self:
        """Learn from class numbers counted from 0, or from values.

        `classes` are the labels that `class_weight` refers to; by default the numbers.
        """
        if len(targets) != len(cases):
            raise ValueError(
                f"There are {len(targets)} targets for {len(cases)} series. Pass one for each."
            )
        if not np.isfinite(targets).all():
            number = np.isfinite(targets).argmin()
            raise ValueError(f"The target of series {number} is {targets[number]}. Leave it out.")
        self.n_classes_ = int(targets.max()) + 1 if self.task == "classify" else 0
        targets = targets.astype(np.int64 if self.n_classes_ else float, copy=False)
        weights = self._case_weights(cases, targets, classes or range(self.n_classes_))
        if not weights.all():
            kept = np.flatnonzero(weights)
            # Cleaning comes first, so that its errors count the series as the user does.
            cases = cases.cleaned(self.name(), fill=False).take(kept)
            targets, weights = targets[kept], weights[kept]
        labels = targets if self.n_classes_ else np.zeros(len(targets), int)
        weights = weights / (np.bincount(labels, weights) / np.bincount(labels)).max()
        is_even = np.ptp(weights) < 1e-12
        cases = self._prepare_training(cases.with_weights(None if is_even else weights))
        if not is_even and "sample_weight" not in self.capabilities:
            drawn = draw_by_weight(weights, targets, np.random.default_rng(0))
            cases, targets = cases.take(drawn).with_weights(None), targets[drawn]
        self._fit(cases, targets)
        return self

    def _case_weights(
        self, cases: Cases, targets: NDArray[Any], classes: Sequence[Any]
    ) -> FloatArray:
        weights: FloatArray = np.ones(len(cases)) if cases.weights is None else cases.weights
        check_sample_weight(weights, len(cases))
        weights = weights / weights.max()
        if isinstance(self, Classifier):
            return with_class_weight(weights, targets, classes, self.class_weight)
        return np.asarray(weights)

    @one_blas_thread
    def predict(self, cases: Cases) -> FloatArray:
        """Probabilities of shape (case, class), or values of shape (case,)."""
        result = self._predict(self.prepare(cases))
        expected = (len(cases), self.n_classes_) if self.n_classes_ else (len(cases),)
        if np.shape(result) != expected:
            raise ValueError(
                f"{type(self).__name__}._predict must return an array of shape {expected}, but "
                f"returned one of {np.shape(result)}."
            )
        if not np.isfinite(result).all():
            raise FloatingPointError(
                f"{self.name()} gave a result that is not finite. Check that the series are on "
                "the scale of the training data."
            )
        return result

    @hook
    def _fit(self, cases: Cases, targets: NDArray[Any]) -> None:
        """Set the fitted attributes, from cleaned cases and their class numbers or values.

        Any `cases.weights` are positive and include `class_weight`. Their mean is 1 in the heaviest
        class, or in regression over all cases.
        """
        raise NotImplementedError(f"{type(self).__name__} must implement _fit.")

    @hook
    def _predict(self, cases: Cases) -> FloatArray:
        """Probabilities of shape (case, class), or values of shape (case,), for cleaned cases."""
        raise NotImplementedError(f"{type(self).__name__} must implement _predict.")


class Classifier(Supervised):
    """Base of classifiers; `_predict` returns probabilities."""

    class_weight: ClassWeight = param(
        None,
        "A weight for each label, which multiplies `sample_weight`. 'balanced' gives every class "
        "the same total.",
    )

    task: ClassVar[str] = "classify"
    suffixes: ClassVar[Mapping[str, str]] = {"sktime": "Classifier", "darts": "Classifier"}


class Regressor(Supervised):
    """Base of regressors; `_predict` returns one value for each case."""

    task: ClassVar[str] = "regress"
    suffixes: ClassVar[Mapping[str, str]] = {"sktime": "Regressor", "darts": "Regressor"}


class Embedder(CaseLearner):
    """Base of transformers that learn features without labels: implement `_fit` and `_embed`."""

    task: ClassVar[str] = "embed"

    @property
    def is_per_step(self) -> bool:
        """Whether each step gets a vector, and not each series."""
        return False

    @property
    def is_causal(self) -> bool:
        """Whether no step's vector depends on a later value."""
        return False

    @property
    def context_length(self) -> int:
        """How many earlier steps affect a causal vector."""
        return 0

    @one_blas_thread
    def fit(self, cases: Cases) -> Self:
        """Learn the features."""
        self._fit(self._prepare_training(cases))
        return self

    @one_blas_thread
    def embed(self, cases: Cases) -> FloatArray:
        """A row of features for each case, or for each row of its values."""
        prepared = self.prepare(cases)
        # Every step needs its row, so trailing gaps stay.
        return self._embed(cases if self.is_per_step else prepared)

    @hook
    def _fit(self, cases: Cases) -> None:
        """Set the fitted attributes, from cleaned cases."""
        raise NotImplementedError(f"{type(self).__name__} must implement _fit.")

    @hook
    def _embed(self, cases: Cases) -> FloatArray:
        """A row of features for each case or, if `is_per_step`, for each row of its values."""
        raise NotImplementedError(f"{type(self).__name__} must implement _embed.")
