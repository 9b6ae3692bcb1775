"""TS2Vec's features as an embedding."""

from typing import Literal

import numpy as np

from tsext.core import Cases, Embedder, FloatArray, param
from tsext_builtin.ts2vec.base import TINY, TS2VecOnCases


class TS2VecTransformer(TS2VecOnCases, Embedder):
    """Features of each series or each step, learnt without labels.

    Attributes
    ----------
    encoder_ : dict
        Pass it as `encoder` to any TS2Vec transformer, classifier or regressor, which then trains
        no network, in whatever pipeline or search it is cloned.
    """

    embedding: Literal["series", "step", "causal"] = param(
        "series",
        "One vector for each series; one for each step, which sees both sides; or one for each "
        "step, from the `window` that ends there.",
    )
    window: int = param(201, "Steps that a causal vector sees.", at_least=1)

    test_params = (
        TINY,
        {**TINY, "embedding": "step"},
        {**TINY, "embedding": "causal", "window": 5},
    )

    @property
    def is_per_step(self) -> bool:
        return self.embedding != "series"

    @property
    def is_causal(self) -> bool:
        return self.embedding == "causal"

    @property
    def context_length(self) -> int:
        return self.window - 1 if self.is_causal else 0

    def _fit(self, cases: Cases) -> None:
        self._fit_encoder(cases)

    def _embed(self, cases: Cases) -> FloatArray:
        if self.embedding == "series":
            return self._series_codes(cases)
        if np.isnan(cases.values).any(axis=1).all():
            raise ValueError(
                f"{self.name()} masks each step that lacks a value in any column, and here every "
                "step does. Impute first."
            )
        if self.embedding == "step":
            return np.concatenate(self._encode(cases, "forward"))
        codes = []
        for record in self.standardized(cases):
            padded = np.pad(record.values, ((self.window - 1, 0), (0, 0)), constant_values=np.nan)
            windows = np.lib.stride_tricks.sliding_window_view(padded, self.window, axis=0).mT
            codes.append(self.run_network(windows, function=self.trained_network.last))
        return np.concatenate(codes)
