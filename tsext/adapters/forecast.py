"""What the hosts' forecasters share."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from tsext.core import FloatArray, Forecaster, IntArray, Record

#: One of a core's forecasting methods, such as `predict`, with any further arguments bound.
Ask = Callable[[Sequence[Record], Sequence[IntArray], int], FloatArray]


def core_methods(
    core: type[Forecaster], predict_components: Callable[..., Any]
) -> dict[str, Callable[..., Any]]:
    """The methods that a public class has only if its core has them."""

    def expose(name: str) -> Callable[..., Any]:
        @functools.wraps(getattr(core, name))
        def method(self: Any, *args: Any, **kwargs: Any) -> Any:
            self._require_fit()
            return getattr(self._core, name)(*args, **kwargs)

        return method

    methods = {name: expose(name) for name in core.exposed}
    if "components" in core.capabilities:
        methods["predict_components"] = predict_components
    return methods
