"""Benchmark data sets, each with its standard split, licence and citation."""

from tsext.adapters import namespace

namespace.require_host("sktime")

from tsext.datasets._catalog import COLLECTIONS, load, names  # noqa: E402
from tsext.datasets._files import DataError, DataUnavailableError, Folder, fetch  # noqa: E402
from tsext.datasets._kinds import (  # noqa: E402
    Anomalies,
    CaseSet,
    ChangePoints,
    Competition,
    DataSet,
    LongHorizon,
    LongTable,
    as_panel,
)
from tsext.datasets._swat import read_swat  # noqa: E402

__all__ = [
    "COLLECTIONS",
    "Anomalies",
    "CaseSet",
    "ChangePoints",
    "Competition",
    "DataError",
    "DataSet",
    "DataUnavailableError",
    "Folder",
    "LongHorizon",
    "LongTable",
    "as_panel",
    "fetch",
    "load",
    "names",
    "read_swat",
]
