"""Training TS2Vec's encoder."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from tsext.core import CaseLearner, Cases, FloatArray, IntArray, param
from tsext.nn import NeuralCore, Samples, Schedule

if TYPE_CHECKING:
    from torch import Tensor, nn


TINY = {"d_model": 4, "d_hidden": 4, "n_layers": 2, "max_steps": 1}
# The loss compares all pairs of steps, so longer series are cut into pieces.
_LONGEST_PIECE = 3000


class TS2VecCore(NeuralCore):
    """The parameters of the encoder and its training, which every task shares.

    References
    ----------
    Yue, Wang, Duan, Yang, Huang, Tong and Xu, "TS2Vec: Towards Universal Representation of Time
    Series", AAAI 2022.
    """

    batch_size: int = 8
    schedule: Schedule = "constant"
    weight_decay: float = 0.01
    max_gradient_norm: float | None = None
    weight_averaging: float = 1.0
    d_model: int = param(320, "Features of each step and series.", at_least=1, search=(160, 320))
    d_hidden: int = param(64, "Width of the other blocks.", at_least=1, at_most=100_000)
    n_layers: int = param(10, "Blocks before the last; each doubles the dilation.", at_least=1)
    temporal_unit: int = param(
        0, "Finest levels that get no temporal loss.", at_least=0, at_most=100
    )

    def step_budget(self, samples: Samples) -> int:
        first = samples[np.array([0])]["values"]
        return 200 if len(samples) * first.size <= 100_000 else 600

    def batch_loss(
        self, network: "nn.Module", batch: Mapping[str, "Tensor"]
    ) -> tuple["Tensor", "Tensor"]:
        from tsext_builtin.ts2vec.loss import contrastive_loss

        loss = contrastive_loss(network, batch["values"], self.temporal_unit)
        return loss, loss.new_ones(())

    def _encoder(self, n_inputs: int) -> "nn.Module":
        from tsext_builtin.ts2vec.network import Encoder

        return Encoder(n_inputs, self.d_hidden, self.d_model, self.n_layers)


class TS2VecOnCases(TS2VecCore, CaseLearner):
    """TS2Vec for the tasks that take whole series.

    Attributes
    ----------
    encoder_ : dict
        The trained encoder, which another TS2Vec estimator takes as `encoder`.
    weights_ : dict of ndarray
        Its weights.
    """

    validation_size: int | float = param(
        0, "Unused: without labels there is nothing to stop on.", at_least=0, at_most=0
    )
    encoder: dict[str, Any] | None = param(
        None, "The `encoder_` of a fitted TS2Vec estimator of the same size, to use as it is."
    )

    capabilities: ClassVar[frozenset[str]] = frozenset({"missing_values"})

    def build_network(self) -> "nn.Module":
        return self._encoder(self.moments_.shape[1])

    def prepare(self, cases: Cases) -> Cases:
        """Also bridge the gaps of a case in which the encoder would mask every step."""
        cases = super().prepare(cases)
        is_masked = np.logical_and.reduceat(np.isnan(cases.values).any(axis=1), cases.bounds[:-1])
        if not is_masked.any():
            return cases
        filled = cases.cleaned(self.name(), fill=True, fallback=self.moments_[0]).values
        rows = np.repeat(is_masked, cases.lengths)[:, None]
        return cases.with_values(np.where(rows, filled, cases.values))

    def _fit_encoder(self, cases: Cases) -> None:
        columns = list(cases.columns)
        if self.encoder is None:
            self.train_network(_Pieces(self.standardized(cases)), None)
        else:
            known = self.encoder["columns"]
            if columns != known and not set(columns).isdisjoint(known):
                raise ValueError(
                    f"The encoder was trained on the columns {known}, but got {columns}. "
                    "Select them in that order."
                )
            self.weights_, self.moments_ = self.encoder["weights"], self.encoder["moments"]
            # An encoder of another size is refused now, and not at the first prediction.
            self._series_codes(self.prepare(cases.take(np.array([0]))))
            columns = known
        self.encoder_ = {"weights": self.weights_, "moments": self.moments_, "columns": columns}

    def _encode(self, cases: Cases, method: str) -> list[FloatArray]:
        """Apply a method of the encoder to each case. Equal lengths go together, unpadded."""
        cases, results = self.standardized(cases), dict[int, FloatArray]()
        for length in np.unique(cases.lengths).tolist():
            numbers = np.flatnonzero(cases.lengths == length)
            values = cases.take(numbers).resampled(length)
            codes = self.run_network(values, function=getattr(self.trained_network, method))
            results |= dict(zip(numbers.tolist(), codes, strict=True))
        return [results[number] for number in range(len(cases))]

    def _series_codes(self, cases: Cases) -> FloatArray:
        return np.array(self._encode(cases, "whole"), dtype=float)


class _Pieces:
    """Series as samples. A batch is padded with NaN on both sides to its longest."""

    def __init__(self, cases: Cases) -> None:
        self._pieces = [
            piece
            for record in cases
            for piece in np.array_split(record.values, math.ceil(len(record) / _LONGEST_PIECE))
        ]

    def __len__(self) -> int:
        return len(self._pieces)

    def __getitem__(self, rows: IntArray) -> dict[str, FloatArray]:
        pieces = [self._pieces[row] for row in rows]
        batch = np.full((len(rows), max(map(len, pieces)), pieces[0].shape[1]), np.nan)
        for slot, piece in zip(batch, pieces, strict=True):
            start = (len(slot) - len(piece)) // 2
            slot[start : start + len(piece)] = piece
        return {"values": batch}
