"""Every data set by name, with its licence and citation."""

import dataclasses
import functools
import numbers
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from tsext.datasets import (
    _anomalies,
    _archives,
    _change_points,
    _competitions,
    _long_horizon,
    _own_table,
    _swat,
)
from tsext.datasets._files import DataUnavailableError, Folder, home
from tsext.datasets._zenodo import RECORDS
from tsext.registry import did_you_mean

_OPEN = "No formal licence; open for research, with a citation"
_LSTNET = "Lai, Chang, Yang and Liu (2018)"
_ETT = "CC BY-ND 4.0", "Zhou and others, Informer (2021)"
_NASA = "Caltech's BSD-style licence", "Hundman and others, NASA JPL (2018)"
_SINGLES = {
    **dict.fromkeys(("ETTh1", "ETTh2", "ETTm1", "ETTm2"), _ETT),
    "Electricity": ("CC BY 4.0", f"Artur Trindade, UCI repository; {_LSTNET}"),
    "Traffic": ("Public domain", f"Caltrans PeMS; {_LSTNET}"),
    "Weather": ("CC BY 4.0", "Max Planck Institute for Biogeochemistry, Jena"),
    "ILI": ("Public domain", "US CDC, FluView"),
    "Exchange": (_OPEN, _LSTNET),
    "ExchangeLSTNet": (_OPEN, _LSTNET),
    "SWaT": ("iTrust's request agreement", "iTrust, Singapore University of Technology and Design"),
}
_READERS: dict[str, Callable[..., Any]] = {
    ".csv": _own_table.read,
    ".csv.gz": _own_table.read,
    ".tsf": _competitions.read_tsf,
    **dict.fromkeys(_archives.SUFFIXES, _archives.read),
}


class _Collection(NamedTuple):
    load: Callable[..., Any]
    licence: str
    citation: str
    #: A folder, and the pattern of the members' paths in it; the group is the member's name.
    files: tuple[str, str]
    #: The members that can be downloaded.
    members: Callable[[Folder], Iterable[str]]
    #: Whether other members exist, which users may have in their folder.
    is_open: bool = False


def _archive(folder: str, citation: str) -> _Collection:
    return _Collection(
        functools.partial(_archives.load, folder),
        _OPEN,
        citation,
        (folder, r"([^/]+)/\1_TRAIN\.(?:tsv|ts|arff)"),
        lambda _: RECORDS[folder],
        is_open=True,
    )


def _telemanom(craft: str) -> _Collection:
    return _Collection(
        functools.partial(_anomalies.load_telemanom, craft),
        *_NASA,
        ("anomaly/telemanom/data/test", r"(.+)\.npy"),
        functools.partial(_anomalies.telemanom_labels, craft),
    )


_COLLECTIONS = {
    "M4": _Collection(
        _competitions.load_m4,
        _OPEN,
        "Makridakis, Spiliotis and Assimakopoulos (2020)",
        ("m4/Train", r"(.+)-train\.csv"),
        lambda _: _competitions.M4,
    ),
    "Monash": _Collection(
        _competitions.load_monash,
        "CC BY 4.0",
        "Godahewa and others (2021), and the source in the file's header",
        ("monash", r"(.+?)(?:_dataset)?\.tsf"),
        lambda _: _competitions.monash_names(),
        is_open=True,
    ),
    "UCR": _archive("ucr", "Dau, Keogh, Bagnall and others (2019)"),
    "UEA": _archive("uea", "Bagnall and others (2018)"),
    "Regression": _archive("regression", "Tan and others (2021); Guijo-Rubio and others (2023)"),
    "SMD": _Collection(
        _anomalies.load_smd,
        "MIT",
        "Su, Zhao, Niu, Liu, Sun and Pei (2019)",
        ("anomaly/ServerMachineDataset/test", r"(.+)\.txt"),
        lambda _: _anomalies.SMD,
    ),
    "SMAP": _telemanom("SMAP"),
    "MSL": _telemanom("MSL"),
    "NAB": _Collection(
        _anomalies.load_nab,
        "MIT",
        "Lavin and Ahmad, Numenta (2015)",
        ("anomaly/NAB/data", r"(.+)\.csv"),
        _anomalies.nab_windows,
    ),
    "UCRAnomaly": _Collection(
        _anomalies.load_ucr,
        _OPEN,
        "Keogh, Wu and others (2021)",
        ("anomaly/ucr_anomaly", r"(.+)\.txt"),
        lambda _: _anomalies.UCR,
        is_open=True,
    ),
    "SKAB": _Collection(
        _anomalies.load_skab,
        "GPL-3.0",
        "Katser and Kozitsin (2020)",
        ("changepoint/SKAB/data", r"(.+)\.csv"),
        lambda _: _anomalies.SKAB,
    ),
    "TSSB": _Collection(
        _change_points.load_tssb,
        "BSD-3-Clause",
        "Ermshaus, Schäfer and Leser (2023)",
        ("changepoint/TSSB", r"(.+)\.txt"),
        _change_points.tssb_descriptions,
    ),
    "TCPD": _Collection(
        _change_points.load_tcpd,
        "MIT; each series under the terms in its own README",
        "van den Burg and Williams (2020), and their annotators",
        ("changepoint/TCPD/datasets", r"([^/]+)/\1\.json"),
        lambda _: _change_points.TCPD,
        is_open=True,
    ),
}
COLLECTIONS = tuple(_COLLECTIONS)
#: How many series the publishers' collections have, for those that get one score.
SIZES = {
    "SMD": 28,
    "SMAP": 54,
    "MSL": 27,
    "NAB": 58,
    "UCRAnomaly": 250,
    "SKAB": 34,
    "TSSB": 75,
    "TCPD": 42,
}


def load(
    name: str | os.PathLike[str],
    data_home: Folder = None,
    *,
    horizon: int | None = None,
    time: str | None = None,
    id: str | None = None,
    target: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
) -> Any:
    """Load a data set.

    Parameters
    ----------
    name : str or path
        A set such as "ETTh1", a member of a collection such as "UCR/GunPoint", or the path of
        a `.csv`, `.csv.gz`, `.tsf`, `.ts`, `.tsv` or `.arff` file.
    data_home : path, optional
        The folder to look in before downloading; by default the one that TSEXT_DATA names.
    horizon : int, optional
        For a Monash set or a `.tsf` file, the steps to hold out, in place of the standard number.
    time, id, target : str, optional
        A CSV file's columns of times, of ids and of the values to forecast, if they have no usual
        names. Naming `id` or `target` makes it a long table.
    decimal : str, optional
        A CSV file's decimal mark, "." or ",", if its numbers leave that open.
    day_first : bool, optional
        Whether a CSV file's dates start with the day, if they leave that open.

    Returns
    -------
    LongHorizon, LongTable, Competition, CaseSet, Anomalies or ChangePoints
    """
    name = os.fspath(name)
    options: dict[str, Any] = {} if horizon is None else {"horizon": horizon}
    if options and not is_tsf(name):
        raise ValueError(f"Only Monash's sets and .tsf files take a horizon, not {name}.")
    if options and (not isinstance(horizon, numbers.Integral) or horizon < 1):
        raise ValueError(f"The horizon must be a whole number of at least 1. Got {horizon!r}.")
    columns = _own_table.Columns(time, id, target, decimal, day_first)
    if is_table(name):
        options["columns"] = columns
    elif columns != _own_table.Columns():
        raise ValueError(f"Only CSV files take time, id, target, decimal or day_first, not {name}.")
    for suffix, reader in _READERS.items():
        if name.lower().endswith(suffix):
            if not (path := Path(name).expanduser()).is_file():
                raise DataUnavailableError(f"There is no file {name}.")
            return dataclasses.replace(reader(path, **options), name=name)
    if name in _SINGLES:
        data = _swat.load(data_home) if name == "SWaT" else _long_horizon.load(name, data_home)
        licence, citation = _SINGLES[name]
    else:
        group, _, member = name.partition("/")
        _check_known(group, [*_SINGLES, *_COLLECTIONS] if not member else COLLECTIONS, "tsext")
        if not member:
            raise ValueError(f"{group} is a collection. Load one of names({group!r}).")
        read, licence, citation, _, members, is_open = _COLLECTIONS[group]
        if not is_open and name != f"SKAB/{_anomalies.SKAB_NORMAL}":
            _check_known(member, members(data_home), group)
        data = read(member, data_home, **options)
    return dataclasses.replace(data, name=name, licence=licence, citation=citation)


def is_table(name: str) -> bool:
    """Whether this name is that of a user's CSV file."""
    return name.lower().endswith((".csv", ".csv.gz"))


def is_tsf(name: str) -> bool:
    """Whether `load` reads this name from a `.tsf` file, and so takes a horizon."""
    is_file = name.lower().endswith(tuple(_READERS))
    return name.lower().endswith(".tsf") if is_file else name.startswith("Monash/")


def names(collection: str | None = None, data_home: Folder = None) -> list[str]:
    """The names that `load` takes: the single sets, or the members of one of `COLLECTIONS`.

    The members are those in the data folder or, if it has none, those that can be downloaded.
    """
    if collection is None:
        return list(_SINGLES)
    _check_known(collection, COLLECTIONS, "tsext")
    *_, (folder, pattern), members, is_open = _COLLECTIONS[collection]
    found = set[str]()
    if root := home(data_home):
        paths = (path.relative_to(root).as_posix() for path in root.glob(f"{folder}/**/*"))
        matches = (re.fullmatch(rf"{folder}/{pattern}(?:\.gz)?", path) for path in paths)
        found = {match[1] for match in matches if match}
    if not (found and is_open):
        published = set(members(data_home))
        found = found & published or published
    return [f"{collection}/{member}" for member in sorted(found)]


def _check_known(name: str, known: Iterable[str], owner: str) -> None:
    if name not in (known := list(known)):
        hint = did_you_mean(name, known, f"It has these: {known}.")
        raise ValueError(f"{owner} has no data set {name!r}. {hint}")
