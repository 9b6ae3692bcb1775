"""Running an embedding on series, each after what came before it."""

from tsext.adapters.history import Chunk, History
from tsext.adapters.rows import Rows
from tsext.core import Cases, Embedder, FloatArray, bounds_of


def history_for(core: Embedder, rows: Rows) -> History | None:
    """The training series, if later chunks of causal features can continue them."""
    return History.of(Chunk.alone(rows)) if core.is_causal else None


def embed(core: Embedder, history: History | None, rows: Rows) -> FloatArray:
    """The features of some series; of a known one, with its history as their context."""
    if history is None:
        return core.embed(Cases(rows.values, rows.bounds, rows.columns))
    rows = history.following(history.repeating(rows))
    series = history.identify(rows)
    chunk = (
        history.place(rows, series, may_shift=True) if (series >= 0).any() else Chunk.alone(rows)
    )
    chunk = chunk.after(history.values, series, history.context_starts(chunk, core.context_length))
    cases = Cases(chunk.values.values, bounds_of(chunk.values.lengths), rows.columns)
    return chunk.pick(core.embed(cases))


def feature_names(features: FloatArray) -> list[str]:
    """Names for the columns of an embedding."""
    return [f"feature_{number}" for number in range(features.shape[1])]
