"""Turning names into cells, so that a mistake shows before any fit."""

import dataclasses
import hashlib
import importlib.util
import inspect
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from tsext import datasets
from tsext.bench._estimators import Scores
from tsext.bench._models import Model
from tsext.bench._protocols import PROTOCOLS, choose
from tsext.bench._rolling import usual_season
from tsext.datasets._catalog import SIZES, is_table, is_tsf


class Cell(NamedTuple):
    """One model on one data set, at one horizon and seed."""

    #: The first columns of its row in the results.
    about: dict[str, Any]
    #: Differs whenever the result may: with the data's values, every parameter and the code.
    key: str
    model: Model
    data: Any
    options: dict[str, Any]

    def score(self) -> Scores:
        """Fit and score."""
        estimator = self.model.build(self.about["host"])
        scores = PROTOCOLS[self.about["protocol"]].score(estimator, self.data, **self.options)
        collections = self.about["data"].split("+")
        if set(collections) <= SIZES.keys():
            scores["all series"] = sum(SIZES[name] for name in collections)
        return scores


@dataclasses.dataclass(frozen=True)
class Plan:
    """The arguments of `run` that say what to score."""

    models: Sequence[str]
    data: Sequence[str]
    horizons: Sequence[int]
    seeds: int
    params: Mapping[str, Any]
    protocol: str | None
    host: str | None
    validation: bool
    baseline: bool
    data_home: datasets.Folder
    read_options: Mapping[str, Any]
    windows: int | None
    season_length: int | None
    past_covariates: Sequence[str]

    def cells(self) -> list[Cell]:
        """Every cell, each once."""
        if self.host not in (None, "sktime", "darts"):
            raise ValueError(f"The host must be sktime or darts. Got {self.host!r}.")
        if min([self.seeds, *self.horizons]) < 1:
            raise ValueError("The horizons and the number of seeds must be at least 1.")
        cells = [cell for text in self.data for one in self._load(text) for cell in self._on(*one)]
        if not cells:
            raise ValueError("There is nothing to score. Name a model and a data set.")
        for name in self.params:
            if not any(name in one.model.parameters for one in cells if not one.about["baseline"]):
                raise ValueError(f"None of the models has a parameter {name!r}.")
        if self.horizons and not any(one.about["horizon"] for one in cells):
            raise ValueError("Only long series, Monash's sets and .tsf files take a horizon.")
        if self.read_options and not any(map(is_table, self.data)):
            raise ValueError(f"Only CSV files take the option {next(iter(self.read_options))}.")
        is_rolling = any(one.about["protocol"] == "rolling" for one in cells)
        if (self.windows or self.season_length or self.past_covariates) and not is_rolling:
            raise ValueError(
                "Only long tables take windows, a season or past covariates. To read a CSV file "
                "as one, name its target column."
            )
        return list({cell.key: cell for cell in cells}.values())

    def _load(self, text: str) -> Iterator[tuple[str, str, list[datasets.DataSet]]]:
        """The name, protocol and members of each thing that gets a score."""
        parts = text.split("+")
        if all(part in datasets.COLLECTIONS for part in parts):
            names = [name for part in parts for name in datasets.names(part, self.data_home)]
            names.sort(key=lambda name: name.partition("/")[2])
        else:
            names = [text]
        given: Sequence[int | None] = self.horizons or [None]
        members = [
            datasets.load(
                name,
                self.data_home,
                horizon=horizon,
                **(self.read_options if is_table(name) else {}),
            )
            for name in names
            for horizon in (given if is_tsf(name) else [None])
        ]
        protocols = [choose(one, self.protocol) for one in members]
        if len(set(protocols)) == 1 and PROTOCOLS[protocols[0]].pools:
            yield text, protocols[0], members
        else:
            yield from (
                (one.name, name, [one]) for one, name in zip(members, protocols, strict=True)
            )

    def _on(self, name: str, protocol_name: str, members: list[Any]) -> Iterator[Cell]:
        protocol, digest = PROTOCOLS[protocol_name], _digest(members)
        if self.validation and "validation" not in protocol.options:
            raise ValueError(f"{name} has no validation split.")
        # Only Darts has past covariates.
        usual_host = (
            "darts" if self.past_covariates and protocol_name == "rolling" else protocol.host
        )
        host = self.host or (usual_host if importlib.util.find_spec("darts") else "sktime")
        models = [Model.parse(text, protocol.task, host) for text in self.models]
        models = [model.with_params(self.params) for model in models]
        baseline = Model.parse(protocol.baseline, protocol.task, host)
        if self.baseline and baseline not in models:
            models.insert(0, baseline)
        horizons: Sequence[int | None] = [None]
        if "horizon" in protocol.options:
            horizons = self.horizons or protocol.horizons(members[0])
        elif self.horizons and is_tsf(name):
            horizons = [members[0].horizon]
        # The long-horizon baseline repeats the last value.
        season = (
            (self.season_length or usual_season(members[0])) if protocol_name == "rolling" else 1
        )
        for horizon in horizons:
            settings = dict(protocol.settings(members[0], horizon))
            for model in models:
                is_random = model.is_random or "random_state" in protocol.options
                usual = {"season_length": season} if model.source is baseline.source else {}
                for seed in range(self.seeds if is_random else 1):
                    settled = _settled(model, usual | settings | {"random_state": seed})
                    about = {
                        "protocol": protocol_name,
                        "split": "validation" if self.validation else "test",
                        "data": name,
                        "data version": f"v{digest[:8]}",
                        "horizon": horizon,
                        "model": model.label,
                        "model version": model.version,
                        "baseline": model is baseline,
                        "host": _host_of(model, host),
                        "seed": seed,
                        "call": settled.label,
                    }
                    options = {
                        "horizon": horizon,
                        "random_state": seed,
                        "validation": self.validation,
                        "data_home": self.data_home,
                        "windows": self.windows,
                        "season_length": season,
                        "past_covariates": list(self.past_covariates),
                    }
                    options = {option: options[option] for option in protocol.options}
                    yield Cell(
                        about,
                        _key(about, settled, digest, options),
                        settled,
                        members if protocol.pools else members[0],
                        options,
                    )


def _settled(model: Model, settings: Mapping[str, Any]) -> Model:
    # Darts' networks have no default window.
    if model.parameters.get("input_chunk_length") is inspect.Parameter.empty:
        settings = {**settings, "input_chunk_length": settings.get("lags")}
    return model.with_params(settings)


def _host_of(model: Model, otherwise: str) -> str:
    roots = getattr(model.source, "__module__", "").removeprefix("tsext.").partition(".")[0]
    return roots if roots in ("sktime", "darts") else otherwise


def _key(about: Mapping[str, Any], model: Model, digest: str, options: Mapping[str, Any]) -> str:
    # The defaults count too, so that a changed default is scored anew.
    params = {name: repr(value) for name, value in model.parameters.items()}
    params = {name: text for name, text in params.items() if " at 0x" not in text}
    facts = [about[name] for name in ("protocol", "split", "data", "horizon", "host", "seed")]
    facts += [model.version, {name: one for name, one in options.items() if name != "data_home"}]
    text = json.dumps([facts, digest, model.name, params | dict(model.arguments)], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def _digest(members: Sequence[datasets.DataSet]) -> str:
    digest = hashlib.sha256()
    for one in members:
        for name, value in vars(one).items():
            if name in ("details", "notes"):
                continue
            if not isinstance(value, pd.Series | pd.DataFrame):
                digest.update(repr(value).encode())
            elif value.size:
                digest.update(pd.util.hash_pandas_object(value).to_numpy())
                digest.update(repr(list(getattr(value, "columns", ()))).encode())
    return digest.hexdigest()
