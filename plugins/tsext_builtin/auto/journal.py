"""The trials of a search, kept in an Optuna study."""

import base64
import contextlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tsext.tuning import quiet_study
from tsext_builtin.auto.problem import Outcome

#: For each model, the values of each choice.
Spaces = Mapping[str, Mapping[str, tuple[Any, ...]]]


class Journal:
    """A study that holds each finished trial, with the errors that an ensemble is chosen on."""

    def __init__(self, storage: str | None, name: str, seed: int) -> None:
        self._storage = storage
        with self._naming_storage("open"):
            self._study = quiet_study(storage=storage, study_name=name, load_if_exists=True)
        self.seed = self.settled("seed", seed)

    def settled(self, name: str, value: int) -> int:
        """The value first given under this name: a resumed search validates on the same folds."""
        with self._naming_storage("open"):
            value = int(self._study.user_attrs.get(name, value))
            self._study.set_user_attr(name, value)
        return value

    def read(self, spaces: Spaces) -> list[Outcome]:
        """The stored trials, less those that lacked time or files, or are no longer on offer."""
        with self._naming_storage("read"):
            return self._read(spaces)

    def _read(self, spaces: Spaces) -> list[Outcome]:
        outcomes = []
        for trial in self._study.get_trials(deepcopy=False):
            notes = trial.user_attrs
            model, errors = notes["model"], np.frombuffer(base64.b64decode(notes["errors"]), "<f2")
            choices = {
                name: value
                for name, values in spaces.get(model, {}).items()
                for value in values
                if repr(value) == notes["choices"].get(name)
            }
            is_offered = model in spaces and choices.keys() == spaces[model].keys()
            if is_offered and not notes["failure"].startswith(("TimeoutError", "OSError")):
                kept = errors if len(errors) else None
                outcomes.append(Outcome(model, choices, notes["seconds"], kept, notes["failure"]))
        return outcomes

    def write(self, outcome: Outcome) -> None:
        """Store a trial."""
        from optuna.trial import TrialState, create_trial

        errors = b"" if outcome.errors is None else outcome.errors.astype("<f2").tobytes()
        notes = {
            "model": outcome.model,
            "choices": {name: repr(value) for name, value in outcome.choices.items()},
            "seconds": outcome.seconds,
            "failure": outcome.failure,
            "errors": base64.b64encode(errors).decode(),
        }
        state, loss = (
            (TrialState.FAIL, None) if outcome.failure else (TrialState.COMPLETE, outcome.loss)
        )
        with self._naming_storage("write to"):
            self._study.add_trial(create_trial(state=state, value=loss, user_attrs=notes))

    @contextlib.contextmanager
    def _naming_storage(self, action: str) -> Iterator[None]:
        """Optuna, SQLAlchemy and each database's driver have errors of their own."""
        try:
            yield
        except Exception as error:
            if self._storage is None:
                raise
            cause: BaseException = error
            while cause.__cause__:
                cause = cause.__cause__
            without_password = re.sub(r"(//[^/:]*):.*@", r"\1:***@", self._storage)
            raise OSError(
                f"Auto can't {action} its storage {without_password} ({type(cause).__name__}: "
                f"{cause}). It takes a URL such as 'sqlite:///search.db', in a folder that you can "
                "write to. If the file is damaged, delete it to start the search anew."
            ) from error
