"""What every sktime adapter shares."""

from typing import Any, ClassVar, Self

from tsext.adapters.classes import Adapter, make_class
from tsext.core import Core


class SktimeAdapter(Adapter):
    """Comes before sktime's base class in each adapter."""

    _host: ClassVar[str] = "sktime"
    _rebuilt: ClassVar[frozenset[str]] = frozenset({"_is_fitted"})

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Return the core's tiny settings, for sktime's checks."""
        return [dict(params) for params in cls._core_class.test_params]

    def reset(self) -> Self:
        """Forget the fit, but not the mark that scikit-learn's pipelines and searches expect."""
        marks = {name: vars(self)[name] for name in vars(self).keys() & {"_parent_callback_ctx"}}
        super().reset()  # type: ignore[misc]
        vars(self).update(marks)
        return self

    def _saved(self) -> dict[str, Any]:
        # A new estimator has the rest, with the defaults of the sktime that opens the file.
        blank = self._blank(self._all_params())
        return super()._saved() | {
            "is_fitted": getattr(self, "is_fitted", False),
            "config": _changed(self.get_config(), blank.get_config()),
            "tags": _changed(self.get_tags(), blank.get_tags()),
        }

    def _restore(self, saved: dict[str, Any]) -> None:
        super()._restore(saved)
        self.set_config(**saved["config"]).set_tags(**saved["tags"])
        if saved["is_fitted"]:
            self._is_fitted = True

    def _get_fitted_params(self) -> dict[str, Any]:
        return {name[:-1]: value for name, value in self._fitted_state().items()}


def _changed(settings: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value != defaults.get(name)}


def sktime_class(
    base: type[SktimeAdapter], core: type[Core], tags: dict[str, Any], **methods: Any
) -> type[Any]:
    """Make the public class, adding the tags that follow from any core's declaration."""
    is_random = "random_state" in core.parameter_names()
    common = {
        "authors": core.__module__.partition(".")[0],
        "maintainers": core.__module__.partition(".")[0],
        "python_dependencies": list(core.requires.values()) or None,
        "capability:random_state": is_random,
        "property:randomness": "derandomized" if is_random else "deterministic",
    }
    return make_class(base, core, _tags=common | tags, **methods)
