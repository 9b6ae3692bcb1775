"""Checks for embeddings."""

from typing import Any

import numpy as np
import pandas as pd

from tsext.core import FloatArray
from tsext.testing._cases import CASE_CHECKS, CaseDriver, Series
from tsext.testing._driver import Driver, expect_close, waves


class EmbedDriver(CaseDriver):
    """Stacks the features of all cases."""

    def apply(self, model: Any, frame: Any) -> pd.DataFrame:
        return pd.DataFrame(np.concatenate(self.each(model, frame)))

    def each(self, model: Any, series: Series) -> list[FloatArray]:
        result = model.transform(self.native(series))
        if isinstance(result, np.ndarray):
            return list(result.mT)
        if isinstance(result, list):
            return [np.asarray(Driver.plain(self, one)) for one in result]
        if result.index.nlevels == 1 and result.dtypes.eq(object).all():
            return [np.column_stack(row) for row in result.to_numpy()]
        return [part.to_numpy() for _, part in result.groupby(level=0)]


DRIVER = EmbedDriver


def check_causality(driver: EmbedDriver) -> None:
    """Promises 3 and 4: causal features ignore later steps, and a chunk equals the whole.

    Usual fix: return False from `is_causal`, or make `context_length` cover all earlier steps that
    a vector depends on.
    """
    frame = waves()
    for model in driver.settings():
        if model.fit(Driver.native(driver, frame[:40])).is_causal:
            whole, start, chunk = (
                Driver.plain(driver, model.transform(Driver.native(driver, part)))
                for part in (frame, frame[:47], frame[40:])
            )
            expect_close(start, whole[:47], "Later steps change earlier features.")
            expect_close(chunk, whole[40:], "A chunk differs from the whole.")


CHECKS = (*CASE_CHECKS, check_causality)
