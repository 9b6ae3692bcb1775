"""The anomaly-detection task: what every detector offers, whatever it remembers of a series."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tsext.core._base import Core
from tsext.core._hooks import hook
from tsext.core._params import param
from tsext.core._record import FloatArray, IntArray, Record
from tsext.core._thresholds import above_rounding

#: What a detector knows of each series of a fleet: arrays with one row for each.
States = dict[str, NDArray[Any]]


class Verdicts(NamedTuple):
    """What a detector makes of some steps."""

    #: Higher is stranger.
    scores: FloatArray
    #: Which steps are anomalous.
    flags: NDArray[np.bool_]
    #: Each column's part, of shape (step, channel), if it was asked for.
    channels: FloatArray | None = None


class BaseDetector(Core):
    """Base of all anomaly detectors. Those that score windows subclass `Detector` instead.

    A subclass implements `fit`, `blank_states` and `advance`. All that it knows of one series is
    a row of `States`, so one call can step a whole fleet, and a stream equals a batch.

    Attributes
    ----------
    states_ : dict of ndarray
        The state of each training series at its end.
    threshold_ : float
        Scores above this are anomalous, in every series.
    usual_score_ : float
        The score of a step that can't be judged.
    """

    causal: bool = param(False, "Score each step from the past alone, which allows streaming.")
    contamination: float | None = param(
        None,
        "The share of training steps above the threshold. If neither this nor `n_deviations` is "
        "set, it lies well above their median score and its spread, and flags at most 5%.",
        at_least=0,
        at_most=0.5,
    )
    n_deviations: float | None = param(
        None, "Put the threshold so many deviations above the mean training score.", at_least=0
    )

    task: ClassVar[str] = "detect"
    suffixes: ClassVar[Mapping[str, str]] = {"sktime": "Detector", "darts": "Scorer"}
    capabilities: ClassVar[frozenset[str]] = frozenset({"missing_values", "channel_scores"})
    capability_words: ClassVar[Mapping[str, str]] = {
        "missing_values": "Short gaps are bridged, and a long one starts the series afresh.",
        "channel_scores": "Tells which columns are to blame, as every detector does.",
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.contamination is not None and self.n_deviations is not None:
            raise ValueError(
                f"{self.name()} takes contamination or n_deviations for its threshold, not both."
            )

    @property
    def context_length(self) -> int:
        """How many earlier steps a state must read before it can judge a step in context."""
        return 0

    @property
    def forgets(self) -> bool:
        """Whether `follow` changes the model, so that the stream takes the place of training."""
        return False

    def fit(self, records: Sequence[Record]) -> Self:
        """Learn from the training series, and set the three attributes."""
        self.states_: States
        self.threshold_: float
        self.usual_score_: float
        raise NotImplementedError(f"{type(self).__name__} must implement fit.")

    def blank_states(self, count: int) -> States:
        """The states of series that the detector has never seen."""
        raise NotImplementedError(f"{type(self).__name__} must implement blank_states.")

    def advance(
        self,
        states: States,
        numbers: IntArray,
        values: FloatArray,
        bounds: IntArray,
        *,
        by_channel: bool = False,
    ) -> Verdicts:
        """Judge the next steps of some series, and move their states on, in place.

        Parameters
        ----------
        states : dict of ndarray
            The states of a fleet.
        numbers : ndarray of int
            The rows of `states` that get new steps; no row comes twice.
        values : ndarray of shape (step, channel)
            The new steps, one series after another, with NaN for missing values.
        bounds : ndarray of int
            The row of `values` at which each series starts, and the end of the last.
        by_channel : bool
            Whether the columns' scores are needed.
        """
        raise NotImplementedError(f"{type(self).__name__} must implement advance.")

    def follow(
        self,
        states: States,
        numbers: IntArray,
        values: FloatArray,
        bounds: IntArray,
        *,
        by_channel: bool = False,
    ) -> Verdicts:
        """`advance` for the chunks of a stream, from which the model itself may learn."""
        return self.advance(states, numbers, values, bounds, by_channel=by_channel)

    def follow_point(self, states: States, values: FloatArray) -> FloatArray:
        """`follow` for one step of a lone series: a row of its score and then its columns'."""
        verdicts = self.follow(
            states, np.zeros(1, dtype=int), values, np.arange(2), by_channel=True
        )
        return np.column_stack([verdicts.scores, np.asarray(verdicts.channels)])

    def rewound(self, states: States) -> States:
        """The states in which to judge these series from an earlier step, without look-ahead."""
        return self.blank_states(count_series(states))

    def interrupted(self, states: States) -> States:
        """The states in which to judge other data of these series, which follows on nothing."""
        return self.rewound(states)

    def shortened_gaps(self, gaps: IntArray) -> IntArray:
        """For each number of missing steps, a bounded one that leaves the same state."""
        return gaps

    def check_scorable(self, record: Record) -> None:
        """Refuse a series that can't be scored on its own."""
        self.check_values(record)

    def score(self, record: Record) -> FloatArray:
        """A score for each step of a series, taken from its start; higher is stranger."""
        return self._judge(record, by_channel=False).scores

    def channel_scores(self, record: Record) -> FloatArray:
        """A (time, channel) score of each column's part in what is strange."""
        return np.asarray(self._judge(record, by_channel=True).channels)

    def flags(self, scores: FloatArray) -> NDArray[np.bool_]:
        """Which steps are anomalous, given their scores."""
        return scores > self.threshold_

    def threshold_for(self, scores: FloatArray) -> float:
        """The threshold that the parameters ask for, given some training scores."""
        if self.contamination is not None:
            threshold = float(np.quantile(scores, 1 - self.contamination))
        elif self.n_deviations is not None:
            threshold = float(scores.mean() + self.n_deviations * scores.std())
        else:
            return self._default_threshold(scores)
        return above_rounding(threshold)

    @hook
    def _default_threshold(self, scores: FloatArray) -> float:
        """The threshold if the user sets neither `contamination` nor `n_deviations`."""
        raise NotImplementedError(f"{type(self).__name__} must implement _default_threshold.")

    def _judge(self, record: Record, *, by_channel: bool) -> Verdicts:
        self.check_scorable(record)
        states = self.blank_states(1)
        if 0 <= record.number < count_series(self.states_):
            states = self.rewound(take_series(self.states_, np.array([record.number])))
        numbers, bounds = np.zeros(1, dtype=int), np.array([0, len(record)])
        return self.advance(states, numbers, record.values, bounds, by_channel=by_channel)


def count_series(states: States) -> int:
    """How many series some states describe."""
    return len(next(iter(states.values())))


def take_series(states: States, numbers: IntArray) -> States:
    """A copy of some series' states."""
    return {name: array[numbers] for name, array in states.items()}
