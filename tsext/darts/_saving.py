"""`save` and `load` for the classes whose base in Darts has none."""

import os
import pickle
from pathlib import Path
from typing import Self

from darts.utils.serialization.base import restricted_pickle_load


class Saving:
    """Saves as Darts' forecasting models do."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it to a file, with its stream if it has one."""
        Path(path).write_bytes(pickle.dumps(self))

    @classmethod
    def load(cls, path: str | os.PathLike[str], trusted: bool = False) -> Self:
        """Read what `save` wrote. Only a `trusted` file may hold other libraries' objects."""
        with Path(path).open("rb") as file:
            loaded = (pickle.load if trusted else restricted_pickle_load)(file)
        if not isinstance(loaded, cls):
            raise TypeError(f"{path} holds a {type(loaded).__name__}, not a {cls.__name__}.")
        return loaded
