"""The kinds of data set. Each holds pandas objects, and `to_darts` gives `TimeSeries`."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from tsext.adapters import namespace
from tsext.core import FloatArray, IntArray

_MOST_CATEGORIES = 100


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DataSet:
    """What all kinds share: a name, and the terms of use of the data."""

    name: str
    licence: str = ""
    citation: str = ""
    _series: ClassVar[tuple[str, ...]] = ()

    def to_darts(self) -> Self:
        """The same set with a `TimeSeries` for each series, and a list for each panel."""
        namespace.require_host("darts")
        changes = {name: _to_darts(getattr(self, name)) for name in self._series}
        return dataclasses.replace(self, **changes)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LongHorizon(DataSet):
    """One long series of several channels.

    Attributes
    ----------
    train, validation, test : DataFrame
        Consecutive parts on a regular index, in the file's units. Gaps are NaN.
    rows : DataFrame
        The file's rows in order of time, with any unused rows, repeated times and gaps.
    notes : DataFrame
        The file's columns of text, such as remarks.
    mean, deviation : Series
        Of the file's training rows. A constant's deviation is exactly 0.
    window, horizons
        The published protocol's lengths.
    """

    train: pd.DataFrame
    validation: pd.DataFrame
    test: pd.DataFrame
    rows: pd.DataFrame
    mean: pd.Series
    deviation: pd.Series
    window: int
    horizons: tuple[int, ...]
    notes: pd.DataFrame = dataclasses.field(default_factory=pd.DataFrame)
    _series: ClassVar[tuple[str, ...]] = ("train", "validation", "test")

    def whole(self) -> pd.DataFrame:
        """The three parts end to end."""
        return pd.concat([self.train, self.validation, self.test])

    def standardized(self) -> pd.DataFrame:
        """The three parts end to end, in the units that published errors are in."""
        return (self.whole() - self.mean) / self.deviation.where(self.deviation > 0, 1)


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Competition(DataSet):
    """Many series, each with one horizon held out.

    Attributes
    ----------
    train, test : DataFrame
        Panels indexed by series number and step.
    attributes : DataFrame
        A row for each series, with its name and, in a `.tsf` file, its start.
    season_length : int
        The lag of MASE.
    """

    train: pd.DataFrame
    test: pd.DataFrame
    attributes: pd.DataFrame
    horizon: int
    season_length: int
    _series: ClassVar[tuple[str, ...]] = ("train", "test")

    def to_numpy(self) -> tuple[list[FloatArray], FloatArray]:
        """Each series' history, and the (series, step) values held out."""
        histories = [one[:, 0] for one in _arrays(self.train)]
        return histories, self.test.to_numpy().reshape(-1, self.horizon)

    def for_validation(self) -> Self:
        """The same task, one horizon earlier."""
        return dataclasses.replace(self, **hold_out(self.to_numpy()[0], self.horizon))


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LongTable(DataSet):
    """Many series with covariates, from a table with a row for each id and time.

    Attributes
    ----------
    y : DataFrame
        The values, indexed by id and time. Steps that have no row are NaN.
    X : DataFrame
        The covariates that change over time, on the same index. They are numbers or text.
    static : DataFrame
        By id, the covariates that are constant within every series.
    times : Index
        The regular index that holds the times of all series.
    """

    y: pd.DataFrame
    X: pd.DataFrame
    static: pd.DataFrame
    times: pd.Index

    def to_darts(self) -> Self:
        """The same set with lists of `TimeSeries`, and a column of 0 and 1 for each category.

        Those of `y` hold the static covariates. `X` is None if the table has no such column.
        """
        namespace.require_host("darts")
        from darts import TimeSeries

        def series(panel: pd.DataFrame) -> list[Any]:
            return [
                TimeSeries.from_times_and_values(
                    self.times[(start := self.times.get_loc(one.index[0][1])) : start + len(one)],
                    one.to_numpy(),
                    columns=panel.columns,
                )
                for _, one in panel.groupby(level="id")
            ]

        y, X = series(self.y), series(one_hot(self.X)) if self.X.size else None
        if self.static.size:
            rows = one_hot(self.static).iterrows()
            y = [one.with_static_covariates(row) for one, (_, row) in zip(y, rows, strict=True)]
        return dataclasses.replace(self, y=y, X=X)


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CaseSet(DataSet):
    """Series with a class or a number each. `X_train` and `X_test` are indexed by case and step."""

    X_train: pd.DataFrame
    y_train: pd.Series
    X_test: pd.DataFrame
    y_test: pd.Series
    is_regression: bool
    _series: ClassVar[tuple[str, ...]] = ("X_train", "X_test")

    def to_numpy(self) -> Self:
        """The same set with (case, channel, step) arrays; if lengths differ, lists of frames.

        Either has one item for each case, so scikit-learn's tools can split it.
        """
        train, test = _arrays(self.X_train), _arrays(self.X_test)
        if len({len(case) for case in (*train, *test)}) > 1:
            frames = [pd.DataFrame(case, columns=self.X_train.columns) for case in (*train, *test)]
            return dataclasses.replace(
                self, X_train=frames[: len(train)], X_test=frames[len(train) :]
            )
        X_train, X_test = (np.ascontiguousarray(np.stack(part).mT) for part in (train, test))
        return dataclasses.replace(self, X_train=X_train, X_test=X_test)

    def for_validation(self) -> Self:
        """The training cases alone, with every fourth in order of its label held out."""
        cases, y = _arrays(self.X_train), self.y_train
        order = np.argsort(y.to_numpy(), kind="stable")
        held, changes = np.isin(np.arange(len(y)), order[2::4]), {}
        for part, chosen in (("train", ~held), ("test", held)):
            changes[f"X_{part}"] = as_panel([cases[i] for i in np.flatnonzero(chosen)])
            changes[f"y_{part}"] = y[chosen].reset_index(drop=True)
        return dataclasses.replace(self, **changes)


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Anomalies(DataSet):
    """A series in two parts, indexed by step, as the times of many have gaps and repeats.

    Attributes
    ----------
    train, test : DataFrame
        The steps of `test` continue those of `train`.
    labels : Series
        1 at each anomalous step of `test`.
    details : DataFrame
        By step, what else the files tell: "time", labels in the training part, and more.
    """

    train: pd.DataFrame
    test: pd.DataFrame
    labels: pd.Series
    details: pd.DataFrame
    _series: ClassVar[tuple[str, ...]] = ("train", "test", "labels")

    @classmethod
    def of(cls, name: str, values: Any, labels: Any, cut: int, **details: Any) -> Self:
        """Make one from the values and labels of all steps; the first `cut` are for training."""
        values = pd.DataFrame(values).reset_index(drop=True)
        if not 0 < cut < len(values):
            raise ValueError(f"it has {len(values)} rows, and {cut} are for training.")
        columns = {key: np.asarray(one) for key, one in ({"label": labels} | details).items()}
        table = pd.DataFrame(columns).astype({"label": int})
        return cls(
            name=name,
            train=values[:cut],
            test=values[cut:],
            labels=table["label"][cut:],
            details=table,
        )


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ChangePoints(DataSet):
    """A series indexed by step, with each annotator's first steps of new segments.

    TSSB gives the `window` of its period and the UCR `classes` of its segments. TCPD gives
    `times`, as text.
    """

    values: pd.DataFrame
    annotations: Mapping[str, Sequence[int]]
    window: int | None = None
    classes: Sequence[str] | None = None
    times: Sequence[str] | None = None
    _series: ClassVar[tuple[str, ...]] = ("values",)

    def __post_init__(self) -> None:
        last = max((max(points, default=0) for points in self.annotations.values()), default=0)
        if last >= len(self.values):
            raise ValueError(
                f"it has {len(self.values)} steps, but a change point at {last}. Is it cut off?"
            )


def as_panel(series: Sequence[FloatArray], starts: IntArray | None = None) -> pd.DataFrame:
    """Arrays of shape (step,) or (step, channel) as a panel, indexed by series and step."""
    lengths = np.array([len(one) for one in series])
    numbers = np.repeat(np.arange(len(series)), lengths)
    shifts = np.cumsum(lengths) - lengths - (0 if starts is None else starts)
    steps = np.arange(len(numbers)) - shifts[numbers]
    values = np.concatenate(series)
    columns = ["y"] if values.ndim == 1 else [f"dim_{i}" for i in range(values.shape[1])]
    index = pd.MultiIndex.from_arrays([numbers, steps], names=["series", "step"])
    return pd.DataFrame(values, index, columns)


def hold_out(series: Sequence[FloatArray], horizon: int) -> dict[str, Any]:
    """The `train` and `test` panels of a competition."""
    starts = np.array([len(one) - horizon for one in series])
    for number in np.flatnonzero(starts < 1)[:1]:
        raise ValueError(
            f"series number {number} has {len(series[number])} steps, too few to hold out "
            f"{horizon}."
        )
    return {
        "train": as_panel([one[:-horizon] for one in series]),
        "test": as_panel([one[-horizon:] for one in series], starts),
    }


def one_hot(table: pd.DataFrame) -> pd.DataFrame:
    """A table of floats, with a column of 0 and 1 for each common value of a column of text."""
    texts = table.select_dtypes(exclude="number")
    if texts.empty:
        return table
    # Free text, or a name for each series, would otherwise give a column for every row.
    common = {
        name: column.where(column.isin(column.value_counts().index[:_MOST_CATEGORIES]))
        for name, column in texts.items()
    }
    return pd.get_dummies(table.assign(**common), prefix_sep="=", columns=list(texts), dtype=float)


def _arrays(panel: pd.DataFrame) -> list[FloatArray]:
    return np.split(panel.to_numpy(), np.flatnonzero(np.diff(panel.index.codes[0])) + 1)


def _to_darts(data: pd.DataFrame | pd.Series) -> Any:
    from darts import TimeSeries

    if data.index.nlevels > 1:
        return [_to_darts(one.droplevel(0)) for _, one in data.groupby(level=0)]
    return TimeSeries.from_dataframe(pd.DataFrame(data).rename(columns=str).astype(float))
