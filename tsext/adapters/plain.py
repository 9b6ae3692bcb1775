"""What adapters hold, as the dicts, lists, numbers and arrays of the saved format, and back.

The keys written here are that format. They stay, whatever the classes are renamed to.
"""

import datetime
from typing import Any

import numpy as np
import pandas as pd

from tsext.adapters import steps
from tsext.adapters.clock import Clock
from tsext.adapters.fits import Fits
from tsext.adapters.grids import Grids
from tsext.adapters.history import History
from tsext.adapters.packed import Packed
from tsext.adapters.roster import Roster
from tsext.adapters.rows import declared_step
from tsext.adapters.sketch import ARRAYS, Sketch
from tsext.adapters.transform import Transformation
from tsext.core import Transformer

Plain = dict[str, Any]

_STEPS: dict[str, tuple[type[Any], tuple[str, ...]]] = {
    "fixed": (steps.Fixed, ("size", "follows_wall_clock")),
    "weekly": (steps.Weekly, ("slots",)),
    "monthly": (steps.Monthly, ("days", "interval", "first_month", "time_of_day")),
    "offset": (steps.Offset, ("anchor",)),
}


def from_index(index: pd.Index | None) -> Plain | None:
    """Any index."""
    if index is None:
        return None
    if isinstance(index, pd.MultiIndex):
        codes = [np.array(one) for one in index.codes]
        return {"levels": [*map(from_index, index.levels)], "codes": codes}
    if isinstance(index, pd.RangeIndex):
        return {"name": index.name, "range": (index.start, index.stop, index.step)}
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex):
        clock, freq = Clock.of(index), _from_freq(declared_step(index))
        times = np.array(clock.numbers(index))
        return {"name": index.name, "clock": from_clock(clock), "times": times, "freq": freq}
    is_numeric = isinstance(index.dtype, np.dtype) and index.dtype != object
    return {"name": index.name, "labels": np.array(index) if is_numeric else index.tolist()}


def to_index(saved: Plain | None) -> Any:
    """The reverse of `from_index`."""
    if saved is None:
        return None
    if "levels" in saved:
        levels = [*map(to_index, saved["levels"])]
        return pd.MultiIndex(levels, saved["codes"], names=[level.name for level in levels])
    if "range" in saved:
        return pd.RangeIndex(*saved["range"], name=saved["name"])
    if "labels" in saved:
        return pd.Index(saved["labels"], name=saved["name"], tupleize_cols=False)
    index = to_clock(saved["clock"]).index(saved["times"], saved["name"])
    return index if saved["freq"] is None else type(index)(index, freq=_to_freq(saved["freq"]))


def from_clock(clock: Clock) -> Plain:
    """A clock, with its zone by name."""
    zone = clock.zone
    if hasattr(zone, "_filename"):
        zone = "dateutil/" + zone._filename.rpartition("zoneinfo/")[2]
    elif zone is not None and not hasattr(zone, "key") and not hasattr(zone, "zone"):
        zone = datetime.timezone(zone.utcoffset(datetime.datetime(2000, 1, 1)))
    return {"kind": clock.kind, "unit": clock.unit, "zone": zone and str(zone)}


def to_clock(saved: Plain) -> Clock:
    """The reverse of `from_clock`."""
    zone = saved["zone"] and pd.Timestamp(0, tz=saved["zone"]).tz
    return Clock(saved["kind"], saved["unit"], zone)


def from_grids(grids: Grids) -> Plain:
    """Some series' grids."""
    rules = [
        {
            "rule": rule,
            "freq": _from_freq(step.freq),
            **{name: getattr(step, name) for name in fields},
        }
        for step in grids.steps
        for rule, (kind, fields) in _STEPS.items()
        if type(step) is kind
    ]
    arrays = {"choices": grids.choices, "shifts": grids.shifts}
    return {"clock": from_clock(grids.clock), "steps": rules, **arrays}


def to_grids(saved: Plain) -> Grids:
    """The reverse of `from_grids`."""
    clock, rules = to_clock(saved["clock"]), []
    for rule in saved["steps"]:
        (kind, fields), freq = _STEPS[rule["rule"]], _to_freq(rule["freq"])
        offset = {"offset": freq} if kind is steps.Offset else {}
        rules.append(kind(clock, freq, **offset, **{name: rule[name] for name in fields}))
    return Grids(tuple(rules), saved["choices"], saved["shifts"])


def from_packed(packed: Packed) -> Plain:
    """Some series' values, without their room to grow."""
    values = packed.select(np.arange(len(packed))).values
    return {"values": values, "starts": packed.starts, "stops": packed.stops}


def to_packed(saved: Plain) -> Packed:
    """The reverse of `from_packed`."""
    return Packed.of(saved["values"], saved["starts"], saved["stops"])


def from_roster(roster: Roster | None) -> Plain | None:
    """A roster or a history."""
    if roster is None:
        return None
    saved: Plain = {"keys": from_index(roster.keys), "sketch": None}
    if sketch := roster.sketch:
        arrays = {name: getattr(sketch, name) for name in ARRAYS}
        saved["sketch"] = {"clock": from_clock(sketch.clock), **arrays}
    if isinstance(roster, History):
        saved |= {"grids": from_grids(roster.grids), **from_packed(roster.values)}
    return saved


def to_roster(saved: Plain | None) -> Any:
    """The reverse of `from_roster`."""
    if saved is None:
        return None
    keys, sketch = to_index(saved["keys"]), saved["sketch"]
    if sketch:
        sketch = Sketch(to_clock(sketch["clock"]), *(sketch[name] for name in ARRAYS))
    if "grids" not in saved:
        return Roster(keys, sketch)
    return History(keys, sketch, to_grids(saved["grids"]), to_packed(saved))


def from_transformation(fitted: Transformation) -> Plain:
    """A fitted transformer, without its parameters."""
    fits = fitted.fits
    return {
        "columns": list(fitted.columns),
        "series": from_roster(fitted.known),
        "states": fits.states,
        "sizes": fits.sizes,
        "blocks": fits.blocks,
        "places": fits.places,
        "is_shared": fitted.is_shared,
    }


def to_transformation(saved: Plain, core: Transformer) -> Transformation:
    """The reverse of `from_transformation`."""
    states = [core.from_state(vars(core), state).fitted_state() for state in saved["states"]]
    fits = Fits(states, saved["sizes"], saved["blocks"], saved["places"])
    known = to_roster(saved["series"])
    return Transformation(core, saved["columns"], known, fits, saved["is_shared"])


def from_frame(frame: pd.DataFrame | None) -> Plain | None:
    """A small table."""
    if frame is None:
        return None
    data = [
        column.to_numpy() if column.dtype.kind in "biuf" else column.tolist()
        for _, column in frame.items()
    ]
    return {"index": from_index(frame.index), "columns": from_index(frame.columns), "data": data}


def to_frame(saved: Plain | None) -> pd.DataFrame | None:
    """The reverse of `from_frame`."""
    if saved is None:
        return None
    frame = pd.DataFrame(dict(enumerate(saved["data"])), to_index(saved["index"]))
    return frame.set_axis(to_index(saved["columns"]), axis=1)


def from_series(series: Any) -> Plain | None:
    """A series of Darts, as the arguments that make it."""
    if series is None:
        return None
    return {
        "times": from_index(series.time_index),
        "values": series.all_values(copy=False),
        "components": series.components.tolist(),
        "static_covariates": from_frame(series.static_covariates),
        "hierarchy": series.hierarchy,
        "metadata": series.metadata,
    }


def _from_freq(freq: Any) -> Any:
    """An integer step as it is, and an offset of pandas by its class and arguments."""
    if not isinstance(freq, pd.offsets.BaseOffset):
        return freq
    arguments = {name: value for name, value in freq.kwds.items() if name != "calendar"}
    for name in arguments.keys() & {"start", "end"}:
        arguments[name] = [time.strftime("%H:%M") for time in arguments[name]]
    return {"class": type(freq).__name__, "n": freq.n, "normalize": freq.normalize, **arguments}


def _to_freq(saved: Any) -> Any:
    if not isinstance(saved, dict):
        return saved
    arguments = dict(saved)
    return getattr(pd.offsets, arguments.pop("class"))(**arguments)
