"""Upper limits on sizes, far above real use, so that a slip of the hand is refused at once."""

#: Steps in a horizon, a window or a season: nearly two years of minutes.
MOST_STEPS = 1_000_000

#: The `at_most` of the parameter names that estimators share, where `param` gives no other.
LIMITS = {
    "input_chunk_length": MOST_STEPS,
    "output_chunk_length": MOST_STEPS,
    "season_length": MOST_STEPS,
    "window": MOST_STEPS,
    "d_model": 100_000,
    "d_ff": 100_000,
    "n_layers": 1000,
    "n_estimators": 100_000,
    "n_clusters": 100_000,
    "n_segments": 100_000,
    "n_neighbors": 100_000,
    "n_jobs": 100_000,
}


def check_horizon(name: str, horizon: int) -> None:
    """Refuse a forecast that reaches too far, before anything of that length is made."""
    if horizon > MOST_STEPS:
        raise ValueError(
            f"{name} forecasts at most {MOST_STEPS:,} steps ahead, but was asked for {horizon:,}. "
            "Shorten the horizon, or resample the series to longer steps."
        )
