"""Transformers that fill gaps."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from tsext.core._hooks import hook
from tsext.core._record import FloatArray, Record
from tsext.core._transformer import Transformer


class BaseImputer(Transformer):
    """Base of imputers: implement `_estimate`. Observed values are never changed."""

    capabilities: ClassVar[frozenset[str]] = frozenset({"missing_values", "imputer"})

    @property
    def needs_observations(self) -> bool:
        """Whether `fit` must see a value in every column."""
        return True

    def fit(self, records: Sequence[Record]) -> Self:
        if self.needs_observations:
            for record in records:
                self.check_observed(record, len(record))
        return super().fit(records)

    @hook
    def _estimate(self, record: Record) -> FloatArray:
        """Values that broadcast to the record's shape, and are finite wherever it has a gap."""
        raise NotImplementedError(f"{type(self).__name__} must implement _estimate.")

    def _transform(self, record: Record) -> FloatArray:
        missing = np.isnan(record.values)
        if not missing.any():
            return record.values
        filled = record.values.copy()
        np.copyto(filled, self._estimate(record), where=missing)
        return filled
