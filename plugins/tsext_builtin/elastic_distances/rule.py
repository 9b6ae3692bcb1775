"""What the compiled recurrence computes."""

from typing import NamedTuple


class Rule(NamedTuple):
    """The band, WDTW's steepness and LCSS's tolerance; a negative value turns that variant off."""

    window: float
    steepness: float = -1.0
    epsilon: float = -1.0
