"""The base of every core: parameters, capabilities and fitted state."""

import dataclasses
import difflib
import functools
import importlib.util
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np

from tsext.core._params import Parameter, declared_parameters, make_dataclass
from tsext.core._record import Record

Settings = Sequence[Mapping[str, Any]]


@dataclass_transform(kw_only_default=True, eq_default=False)
@dataclasses.dataclass(kw_only=True, eq=False)
class Core:
    """An algorithm that knows neither host.

    Every subclass is a keyword-only dataclass whose fields are the hyper-parameters. What `fit`
    learns goes into attributes that end in an underscore and hold plain data: arrays, numbers,
    strings, and lists, tuples or dicts of them. Those attributes are the saved model.

    Attributes
    ----------
    task : str
        Selects the adapter in each host.
    suffixes : mapping
        What each host appends to the name.
    capabilities : frozenset of str
        What the algorithm can do, in words from `known_capabilities`.
    capability_words : mapping
        The words that a base class adds to `known_capabilities`, with their meanings.
    requires : mapping
        Optional dependencies, from the name that is imported to the name that pip installs.
    test_params : sequence of dict
        Two or more settings that fit a series of ten points in milliseconds.
    length_params : tuple of str
        The parameters that decide how long a series must be, for error messages.
    state_version : int
        The version of the fitted attributes that this class sets; see `upgrade_state`.
    """

    task: ClassVar[str]
    suffixes: ClassVar[Mapping[str, str]] = {"sktime": "", "darts": ""}
    capabilities: ClassVar[frozenset[str]] = frozenset()
    capability_words: ClassVar[Mapping[str, str]] = {
        "missing_values": "Takes NaN in the values.",
        "search": "Searches among other models, and so takes no part in an automatic search.",
        "wrapper": "Its fitted state holds an estimator of the user's choice.",
    }
    requires: ClassVar[Mapping[str, str]] = {}
    test_params: ClassVar[Settings] = ({},)
    length_params: ClassVar[tuple[str, ...]] = ()
    state_version: ClassVar[int] = 1

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        make_dataclass(cls)
        # A mixin has no task yet; its words are checked in the classes that use it.
        if hasattr(cls, "task") and isinstance(cls.capabilities, Collection):
            cls._check_capabilities()

    def __post_init__(self) -> None:
        for parameter in self.parameters():
            value = getattr(self, parameter.name)
            if not parameter.accepts(value):
                raise ValueError(
                    f"The parameter {parameter.name!r} of {self.name()} must be "
                    f"{parameter.allowed}. Got {value!r}."
                )
            if parameter.name == "n_jobs" and value == 0:
                raise ValueError(f"The parameter 'n_jobs' of {self.name()} can't be 0.")

    @classmethod
    def name(cls) -> str:
        """The algorithm's name: that of the class, less the task's suffix."""
        return cls.__name__.removesuffix(cls.suffixes["sktime"])

    @classmethod
    def public_name(cls, host: str) -> str:
        """The name to import from `tsext.sktime` or `tsext.darts`."""
        return cls.name() + cls.suffixes[host]

    @classmethod
    def _snake_name(cls) -> str:
        return re.sub("(?<=[a-z])(?=[A-Z])", "_", cls.name()).lower()

    @classmethod
    @functools.cache
    def parameters(cls) -> list[Parameter]:
        """The declared hyper-parameters, in the order of the signature."""
        return declared_parameters(cls)

    @classmethod
    def parameter_names(cls) -> set[str]:
        """The names of the hyper-parameters."""
        return {parameter.name for parameter in cls.parameters()}

    @classmethod
    def known_capabilities(cls) -> dict[str, str]:
        """The words that `capabilities` may hold, with their meanings."""
        return {
            word: meaning
            for base in reversed(cls.__mro__)
            for word, meaning in vars(base).get("capability_words", {}).items()
        }

    @classmethod
    def _check_capabilities(cls) -> None:
        known = sorted(cls.known_capabilities())
        if unknown := sorted(set(cls.capabilities).difference(known)):
            similar = difflib.get_close_matches(unknown[0], known, n=1)
            suggestion = f" Did you mean {similar[0]!r}?" if similar else ""
            raise ValueError(
                f"{cls.__name__} declares the unknown capability {unknown[0]!r}.{suggestion} "
                f"Its base classes know: {', '.join(known)}."
            )

    @classmethod
    def missing_dependencies(cls) -> list[str]:
        """The packages to install before use, found without importing any."""
        return [
            package
            for module, package in cls.requires.items()
            if importlib.util.find_spec(module) is None
        ]

    @property
    def min_train_length(self) -> int:
        """The length of the shortest series that `fit` takes."""
        return 1

    def fitted_attributes(self) -> dict[str, Any]:
        """The attributes that `fit` has set."""
        return {
            name: value
            for name, value in vars(self).items()
            if name.endswith("_") and not name.startswith("_")
        }

    def fitted_state(self) -> dict[str, Any]:
        """The fitted attributes with their versions, for `from_state` of any later release."""
        state = self.fitted_attributes()
        versions = {owner.__name__: owner.state_version for owner in self._versioned_classes()}
        return state | {"versions": versions} if state and versions else state

    @classmethod
    def from_state(cls, params: Mapping[str, Any], state: Mapping[str, Any]) -> Self:
        """Rebuild a core from parameters that were already checked and its `fitted_state`."""
        core = object.__new__(cls)
        defaults = {parameter.name: parameter.default for parameter in cls.parameters()}
        vars(core).update({**defaults, **params, **state})
        saved, declaring = vars(core).pop("versions", {}), cls._versioned_classes()
        current = {owner.__name__: owner.state_version for owner in declaring}
        for owner in cls.__mro__ if saved else ():
            if saved.get(owner.__name__, 1) > current.get(owner.__name__, 1):
                raise ValueError(
                    f"This {cls.name()} was saved by a newer release of "
                    f"{owner.__module__.partition('.')[0]}. Upgrade that package."
                )
        for owner in declaring if state else ():
            if (version := saved.get(owner.__name__, 1)) < owner.state_version:
                owner.upgrade_state(core, version)
        return core

    def upgrade_state(self, version: int) -> None:
        """Convert fitted attributes that were saved at an earlier `state_version`, in place.

        Each class counts its own versions and converts its own attributes, after its bases have
        converted theirs. So don't call `super()`.
        """

    @classmethod
    @functools.cache
    def _versioned_classes(cls) -> list[type["Core"]]:
        """The class and those of its bases that declare a `state_version`, bases first."""
        declaring = [base for base in reversed(cls.__mro__) if "state_version" in vars(base)]
        return [base for base in declaring if issubclass(base, Core) and base is not Core]

    def check_values(self, record: Record) -> None:
        """Refuse infinity, and NaN if the core can't take it. Extend it to refuse more."""
        for name in ("values", "past", "future"):
            if (array := getattr(record, name)) is not None and np.isinf(array).any():
                row, column = np.argwhere(np.isinf(array))[0]
                raise ValueError(
                    f"{self.name()} got an infinite value in {record.locate(column, name)} at "
                    f"{record.moment(row)}. Replace it with a number or with NaN."
                )
        if "missing_values" not in self.capabilities and np.isnan(record.values).any():
            row, channel = np.argwhere(np.isnan(record.values))[0]
            raise ValueError(
                f"{self.name()} can't take missing values, but {record.locate(channel)} has one "
                f"at {record.moment(row)}. Fill the gaps first, for example with Imputer; "
                "dates without a row need one from asfreq."
            )

    def check_observed(self, record: Record, length: int) -> None:
        """Refuse a channel that has no value in the first `length` steps."""
        if (is_empty := record.first_observed() >= length).any():
            channel = int(is_empty.argmax())
            raise ValueError(
                f"{self.name()} needs an observed value in every column, but "
                f"{record.locate(channel)} has only missing values in its first {length} steps. "
                "Drop the column, or start later."
            )

    def check_length(self, record: Record, length: int, needed: int, purpose: str) -> None:
        """Refuse a `length` below `needed`; `purpose` is a phrase such as 'to fit'."""
        if length < needed:
            remedy = f", or lower {' or '.join(self.length_params)}" if self.length_params else ""
            raise ValueError(
                f"{self.name()} needs at least {needed} steps {purpose}, but {record.label} has "
                f"{length}. Pass a longer series{remedy}."
            )
