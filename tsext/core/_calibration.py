"""What intervals and the fallback need to know of the training data."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from tsext.core._fallback import Fallback
from tsext.core._optimism import measure_optimism
from tsext.core._panel import Panel
from tsext.core._record import IntArray, Record
from tsext.core._seasons import find_season

if TYPE_CHECKING:
    from tsext.core._forecaster import Forecaster

_MOST_SERIES, _MOST_VALUES = 64, 2**17


@dataclasses.dataclass(eq=False)
class Calibration:
    """Facts about the training data; the costly ones are found when they are first needed.

    Until then it keeps a sample of the training series. Its saved `state` holds none of them.
    The defaults stand for a model that was saved without one.

    Attributes
    ----------
    n_series, longest : int
        The training series' number and greatest length.
    has_negatives : ndarray of shape (channel,)
        Whether every sampled series has a negative value, so that the channel can't be demand.
    found : dict
        The optimism and the fallback's fields, once they are known.
    sample : sequence of Record
        The ends of some of the longer training series.
    modelled : ndarray, optional
        For a local core, the numbers of the series that have a model.
    """

    n_series: int = 1
    longest: int = 0
    has_negatives: NDArray[np.bool_] | bool = True
    found: dict[str, Any] = dataclasses.field(default_factory=lambda: {"optimism": 1.0})
    sample: Sequence[Record] = ()
    modelled: IntArray | None = None

    @classmethod
    def of(cls, panel: Panel, min_train_length: int) -> Self:
        """Take a sample whose size is bounded, whatever that of the panel."""
        longer = np.flatnonzero(panel.lengths >= min(min_train_length, panel.lengths.max()))
        n_rows = _MOST_VALUES // panel.values.shape[1]
        least = min(int(panel.lengths.max()), max(4 * min_train_length, 1024))
        count = int(np.clip(n_rows // least, 1, min(_MOST_SERIES, len(longer))))
        numbers = longer[np.linspace(0, len(longer) - 1, count).astype(int)]
        sample = [_copy_of_end(panel[number], max(least, n_rows // count)) for number in numbers]
        has_negatives = np.all([(record.values < 0).any(axis=0) for record in sample], axis=0)
        longest = int(panel.lengths.max())
        return cls(len(panel), longest, has_negatives, {}, sample)

    def fallback(self, core: "Forecaster") -> Fallback | None:
        """The fallback, if the core was fitted on several series."""
        if self.n_series == 1:
            return None
        if "fallback" not in self.found:
            period = getattr(core, "season_length_", None)
            period = period if isinstance(period, int) else find_season(self.sample)
            self.found["fallback"] = Fallback.fit(self.sample, period)._asdict()
        return Fallback(**self.found["fallback"])

    def optimism(self, core: "Forecaster") -> float:
        """How many times larger the core's errors are on new values than on those of training."""
        if "optimism" not in self.found:
            sample = self.sample if core.can_overfit else ()
            self.found["optimism"] = measure_optimism(core, sample)
        return float(self.found["optimism"])

    def state(self, core: "Forecaster") -> Mapping[str, Any]:
        """The fields as plain data, with all findings in place of the sample."""
        self.fallback(core)
        self.optimism(core)
        return vars(self) | {"found": dict(sorted(self.found.items())), "sample": ()}


def _copy_of_end(record: Record, length: int) -> Record:
    """The last steps in arrays of their own, as the user may change theirs after `fit`."""
    end = record.rows(max(len(record) - length, 0), len(record))
    arrays: dict[str, Any] = {
        name: one.copy() for name, one in vars(end).items() if isinstance(one, np.ndarray)
    }
    return dataclasses.replace(end, **arrays)
