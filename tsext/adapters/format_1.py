"""The migration of saved format 1, which held each adapter's attributes as they were."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tsext.adapters import plain
from tsext.adapters.fits import Fits
from tsext.adapters.history import Chunk, History
from tsext.adapters.plain import Plain
from tsext.adapters.roster import Roster
from tsext.adapters.rows import Rows
from tsext.adapters.sketch import sketch_of
from tsext.adapters.transform import Transformation
from tsext.core import Core, FloatArray, bounds_of

#: Format 1's series: its index and its (time, column) values.
Track = tuple[pd.Index, FloatArray]

_CASE_TASKS = "classify", "regress", "embed"
# The tags that sktime or tsext set, and so set again.
_DERIVED_TAGS = (
    "sktime_version",
    "capability:exogenous",
    "capability:pred_int",
    "capability:pred_int:insample",
    "capability:update",
    "scitype:transform-output",
)
# Attributes that nothing reads any more, or that the hosts' constructors make.
_DROPPED = """
    _are_cases _class_dictionary _considers_static_covariates _converter_store_X _converter_store_y
    _cutoff _estimator_type _expect_future_covariates _expect_past_covariates
    _expect_static_covariates _fixed_params _is_pooled _is_timed _is_univariate
    _is_vectorized _mask_components
    _min_train_length _name _parallel_params _pretrained_attrs _uses_future_covariates
    _uses_insample _uses_past_covariates _uses_static_covariates _X_metadata _y_inner_mtype
    _y_mtype_last_seen _y_schema _global_fit _model_params window_agg
""".split()  # noqa: SIM905


def upgrade(state: Plain, host_name: str, core: type[Core]) -> Plain:
    """The same model in format 2."""
    host, params = dict(state["host"]), dict(state["params"])
    for name in host.keys() & {"add_encoders", "columns", "difference"}:
        params[name] = host.pop(name)
    fitted = state["fitted"]
    if core.task == "embed" and host.get("_fitted_params"):
        fitted = host["_fitted_params"][0]["state"]
    saved = _sktime(host, core) if host_name == "sktime" else _darts(host, core)
    if "_training_end" in host:
        saved["columns"] = list(host.pop("_columns"))
        for name, old in (("training", "_training_end"), ("stream", "_latest")):
            track = host.pop(old)
            saved[name] = track and plain.from_roster(_history({(): track}, is_sketched=False))
    if core.task in _CASE_TASKS and "_columns" in host:
        saved["columns"] = list(host.pop("_columns"))
    elif core.task == "segment":
        host.pop("_columns", None)
    attributes = {name: value for name, value in host.items() if name not in _DROPPED}
    return {
        "format": 2,
        "params": params,
        "fitted": fitted,
        "host": saved,
        "attributes": attributes,
    }


def _sktime(host: Plain, core: type[Core]) -> Plain:
    tags = host.pop("_tags_dynamic", {})
    saved = {
        "is_fitted": host.pop("_is_fitted", False) or host.pop("_state", None) == "fitted",
        "config": host.pop("_config_dynamic", {}),
        "tags": {name: tags[name] for name in tags.keys() - _DERIVED_TAGS},
    }
    host.pop("_state", None)
    if core.task == "forecast":
        saved |= _sktime_forecaster(host)
    elif core.task == "transform" and "_fits" in host:
        saved["index_names"] = host.pop("_index_names")
        saved["transformation"] = _transformation(
            core, host.pop("_fits"), host.pop("_columns"), are_cases=host["_are_cases"]
        )
    elif core.task == "embed" and "_history" in host:
        tracks = host.pop("_history")
        saved["series"] = plain.from_roster(_history(tracks)) if tracks else None
    elif core.task in _CASE_TASKS and "_y_metadata" in host:
        metadata = host.pop("_y_metadata")
        members = host.pop("classifiers_" if core.task == "classify" else "regressors_", None)
        saved |= {
            "targets": list(metadata["feature_names"]),
            "members": None if members is None else members.to_numpy().ravel().tolist(),
            "classes": host.pop("classes_", None),
            "fit_time": host.pop("fit_time_"),
        }
        host.pop("n_classes_", None)
    return saved


def _sktime_forecaster(host: Plain) -> Plain:
    fh, metadata = host.pop("_fh"), host.pop("_y_metadata", None)
    pretrained = {name: host.pop(name) for name in host.get("_pretrained_attrs", ())}
    if "_history" not in host:
        return {"pretrained": pretrained}
    history = _history(host.pop("_history"), is_sketched=False)
    clock, columns, exog = history.clock, host.pop("_exog_columns"), host.pop("_exog")
    cutoffs = clock.numbers(pd.Index(list(host.pop("_cutoffs").values())))
    covariates = {}
    if columns is not None:
        rows = _rows(exog)
        covariates["future"] = plain.from_packed(history.align(rows, history.look_up(rows)))
    return {
        "pretrained": pretrained,
        "series": plain.from_roster(history),
        "stops": history.grids.locate(np.arange(len(history)), cutoffs)[0] + 1,
        "origin": int(clock.numbers(pd.Index([host.pop("_start")]))[0]),
        "columns": plain.from_index(host.pop("_columns")),
        "index_names": host.pop("_index_names"),
        "exogenous": None if columns is None else {"future": list(columns), "categories": {}},
        "covariates": covariates,
        "static": {},
        "mtype": metadata["mtype"],
        "name": host["_converter_store_y"].get("name"),
        "fh": fh and {"steps": plain.from_index(fh.to_pandas()), "is_relative": fh.is_relative},
    }


def _darts(host: Plain, core: type[Core]) -> Plain:
    is_fitted, saved = host.pop("_fit_called", False), {}
    if core.task == "forecast":
        return _darts_forecaster(host, is_fitted)
    if "_fitted_params" in host:
        fitted, _ = host.pop("_fitted_params"), host.pop("_columns")
        saved = {"verbose": host.pop("_verbose"), "n_jobs": host.pop("_n_jobs")}
        if fitted and core.task == "transform":
            saved["transformations"] = _darts_transformations(core, fitted)
        elif fitted:
            history = fitted[0]["history"] and _history({(): fitted[0]["history"]})
            saved |= {"columns": list(fitted[0]["columns"]), "series": plain.from_roster(history)}
    host.pop("_n_jobs", None)
    return saved


def _darts_forecaster(host: Plain, is_fitted: bool) -> Plain:
    names = "training_series", "past_covariate_series", "future_covariate_series"
    series, encoders = [host.pop(name) for name in names], host.pop("encoders")
    static = host.pop("static_covariates")
    if not is_fitted:
        return {}
    start, grids = pd.Index([host.pop("_start")]), None
    if series[0] is not None:
        grids = plain.from_grids(_history({(): (series[0].time_index, series[0].values())}).grids)
    # Fitted encoders can be rebuilt only from the training times, which format 1 lacks.
    kept = {"encoders": encoders} if encoders.encoding_available else {}
    return kept | {
        "components": host.pop("_components"),
        "categories": {},
        "start": plain.from_index(start),
        "grids": grids,
        "roster": None,
        "series": [*map(plain.from_series, series)],
        "is_panel": any(
            host[f"_expect_{kind}_covariates"] for kind in ("past", "future", "static")
        ),
        "static_covariates": plain.from_frame(static),
        "uses_static_covariates": host["_uses_static_covariates"],
        "encoded_times": None,
    }


def _darts_transformations(core: type[Core], fitted: Sequence[Plain]) -> list[Plain]:
    """One for the series of each width and kind of index."""
    groups: dict[tuple[int, bool], list[tuple[Any, ...]]] = {}
    for number, one in enumerate(fitted):
        fit = [(number,) if len(fitted) > 1 else ()], one["state"], one["history"], one["columns"]
        is_counted = one["history"] is not None and one["history"][0].dtype.kind == "i"
        groups.setdefault((len(one["columns"]), is_counted), []).append(fit)
    is_unplaced = "global" in core.capabilities and fitted[0]["history"] is None
    return [
        _transformation(core, [fit[:3] for fit in fits], fits[0][3], are_cases=is_unplaced)
        for fits in groups.values()
    ]


def _transformation(core: Any, fits: Sequence[Any], columns: Any, *, are_cases: bool) -> Plain:
    """From blocks of (keys, state, history of the series side by side)."""
    keys, sizes = [key for fit in fits for key in fit[0]], [len(fit[0]) for fit in fits]
    is_shared = "global" in core.capabilities or (are_cases and "invertible" in core.capabilities)
    places = np.concatenate([*map(np.arange, sizes)])
    states = Fits([fit[1] for fit in fits], sizes, np.arange(len(fits)).repeat(sizes), places)
    known: Roster | None = None
    if fits[0][2] is not None and not are_cases:
        tracks = {
            key: (index, part)
            for block, _, (index, values) in fits
            for key, part in zip(block, np.hsplit(values, len(block)), strict=True)
        }
        rows = _rows(tracks)
        is_pointwise = "pointwise" in core.capabilities
        known = Roster(rows.keys, sketch_of(rows)) if is_pointwise else _history(tracks)
    elif not are_cases:
        known = Roster(_keys(keys), None)
    states = Fits.shared(fits[0][1], len(keys)) if is_shared else states
    return plain.from_transformation(Transformation(core, columns, known, states, is_shared))


def _history(tracks: Mapping[Any, Track], *, is_sketched: bool = True) -> History:
    return History.of(Chunk.alone(_rows(tracks)), is_sketched=is_sketched, is_kept=False)


def _rows(tracks: Mapping[Any, Track]) -> Rows:
    indexes, values = zip(*tracks.values(), strict=True)
    rows = Rows(np.concatenate(values), bounds_of(np.array([*map(len, values)])), indexes)
    return dataclasses.replace(rows, keys=_keys(list(tracks)))


def _keys(keys: Sequence[tuple[Any, ...]]) -> pd.Index | None:
    if not keys[0]:
        return None
    return pd.Index([key[0] for key in keys]) if len(keys[0]) == 1 else pd.Index(keys)
