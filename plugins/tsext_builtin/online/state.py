"""What the online detector remembers of a column and of a series. Neither grows with time."""

import numpy as np

from tsext.core import States

# The features of a column. A high value is strange, so a feature that can also be strangely low
# comes with its negative, at the next number.
LEVEL, CHANGE, MEAN, ROUGHNESS, DISCORD, FROZEN = 0, 2, 4, 6, 8, 11
N_TWO_SIDED, N_FEATURES = 8, 12
#: Discords are found among the means of blocks of 1, 4 and 16 steps.
N_SCALES, MEDIUM_BLOCK, LONG_BLOCK = 3, 4, 16
#: A shape is so many consecutive means, and is compared with so many earlier shapes.
SHAPE_LENGTH, N_SHAPES = 4, 256
#: The past is cut into so many periods, of which only the peaks are kept.
N_PERIODS = 16
#: Periods start so short, and double until they span the memory.
FIRST_PERIOD = 4
#: An alarm lasts up to so many steps before it raises the bar for the next.
ALARM_STEPS = 16

_BY_FEATURE = (float, N_FEATURES)

COLUMN = np.dtype(
    [
        ("n_steps", np.int64),
        ("n_observed", np.int64),
        # The last value before any short gap, and for how many steps it has stood.
        ("last", float),
        ("n_repeats", np.int64),
        # For how many more steps an excursion of a known size explains what the column does.
        ("routine_steps", np.int64),
        # The medium and the long block that are being filled.
        ("block_sums", float, 2),
        ("block_gaps", np.int64, 2),
        ("move_sum", float),
        ("n_moves", np.int64),
        # By how much each feature's latest value beat its record and its margin.
        ("excess", *_BY_FEATURE),
        # A value is held back for a while, so that a slow rise is not its own precedent. It moves
        # from `incoming` through `held` to `released`, which `open_peak` then includes.
        ("incoming", *_BY_FEATURE),
        ("held", *_BY_FEATURE),
        ("released", *_BY_FEATURE),
        ("open_peak", *_BY_FEATURE),
        ("period_length", np.int64),
        ("period_filled", np.int64),
        ("n_periods", np.int64),
        # Of the closed periods: the usual low, the usual peak, and the highest that is not wild.
        ("floor", *_BY_FEATURE),
        ("usual_peak", *_BY_FEATURE),
        ("record", *_BY_FEATURE),
        ("peaks", float, (N_FEATURES, N_PERIODS)),
        ("mean_moves", float, SHAPE_LENGTH),
        # A ring for each scale. It starts with a copy of its end, so that no shape wraps around.
        ("means", float, (N_SCALES, SHAPE_LENGTH + N_SHAPES)),
    ]
)

SERIES = np.dtype(
    [
        ("n_observed", np.int64),
        # Each of these holds the evidence of the strangest column, then that of all together.
        ("open_peak", float, 2),
        ("usual_peak", float, 2),
        ("peaks", float, (2, N_PERIODS)),
        ("recent_scores", float, ALARM_STEPS),
        ("raised_bar", float),
    ]
)


def blank_states(count: int, n_columns: int) -> States:
    """The states of series that have no past, as the bytes of their records."""
    column = np.zeros(1, COLUMN)
    column["period_length"] = FIRST_PERIOD
    for name in ("excess", "incoming", "held", "released", "open_peak", "peaks"):
        column[name] = -np.inf
    for name in ("last", "floor", "usual_peak", "record", "mean_moves", "means"):
        column[name] = np.nan
    return {
        "series": np.zeros((count, SERIES.itemsize), dtype=np.uint8),
        "columns": np.tile(column.view(np.uint8), (count, n_columns)),
    }
