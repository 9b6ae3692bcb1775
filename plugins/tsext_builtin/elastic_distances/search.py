"""The alignment recurrence, for one query against LANES series at once, and the searches on it."""

import math

import numpy as np

from tsext.core import FloatArray, IntArray, compiled
from tsext.lanes import (
    LANES,
    Blocks,
    aligned,
    all_above,
    comes_after,
    if_less,
    load,
    scatter,
    spread,
    store,
)
from tsext_builtin.elastic_distances.rule import Rule

# Bounds are trusted only beyond the rounding error of their sums.
_SLACK = 1 + 1e-9


@compiled
def band(i: int, n: int, m: int, window: float) -> tuple[int, int]:
    """The first and last of m steps that step i of n may be aligned with."""
    if n == 1 or window >= 1:
        return 0, m - 1
    radius = math.floor(window * min(n, m) + 1e-9)
    if n == m:
        return max(i - radius, 0), min(i + radius, m - 1)
    # Twice the radius, in units of 1 / (n - 1) steps; half a step keeps the band connected.
    centre, reach = 2 * i * (m - 1), max(2 * radius, 1) * (max(n, m) - 1)
    return max(-((reach - centre) // (2 * n - 2)), 0), min((centre + reach) // (2 * n - 2), m - 1)


@compiled
def _weights(n: int, lengths: IntArray, steepness: float) -> FloatArray:
    """WDTW's weight for each distance from the diagonal and each lane; empty for the others."""
    weights = aligned(max(n, lengths.max()) if steepness >= 0 else 0)
    for offset in range(len(weights)):
        for lane in range(LANES):
            if lane and lengths[lane] == lengths[lane - 1]:
                weights[offset, lane] = weights[offset, lane - 1]
            else:
                middle = max(n, lengths[lane]) / 2
                weights[offset, lane] = 1 / (1 + math.exp(-steepness * (offset - middle)))
    return weights


@compiled
def _align(
    query: FloatArray,
    block: FloatArray,
    lengths: IntArray,
    window: float,
    weights: FloatArray,
    epsilon: float,
    limit: float,
    row: FloatArray,
    trace: FloatArray,
    result: FloatArray,
) -> None:
    """Put each lane's distance in `result`. One that exceeds `limit` may come out too large.

    `row` is scratch for the table's current row, shifted by one, with two rows to spare. Cells
    that exceed `limit` in all lanes can't be on a path within it, so the row's live part shrinks
    from both ends, and the search is abandoned when nothing is left.
    """
    n, n_channels = query.shape
    shortest, longest = lengths.min(), lengths.max()
    is_lcss, is_weighted, is_ragged = (
        epsilon >= 0,
        len(weights) > 0,
        shortest < longest and window < 1,
    )
    outside, one = spread(0.0 if is_lcss else np.inf), spread(1.0)
    ceiling, tolerance = spread(limit), spread(epsilon * epsilon)
    edges = row[len(row) - 2 :]
    for j in range(longest + 1):
        store(row, j, outside)
    store(row, 0, spread(0.0))
    live_first, live_last, written = 0, -1, -1
    for i in range(n):
        first, last = band(i, n, longest, window)
        if is_ragged:
            for lane in range(LANES):
                low, high = band(i, n, lengths[lane], window)
                edges[0, lane], edges[1, lane] = low, high
                first, last = min(first, low), max(last, high)
        first = max(first, live_first)
        lows, highs, value = load(edges, 0), load(edges, 1), spread(query[i, 0])
        diagonal, left = load(row, first), outside
        for j in range(max(live_first - 1, 0), first + 1):
            store(row, j, outside)
        j = first
        while j <= last:
            difference = value - load(block, j * n_channels)
            cost = difference * difference
            for channel in range(1, n_channels):
                difference = spread(query[i, channel]) - load(block, j * n_channels + channel)
                cost = cost + difference * difference
            up = load(row, j + 1)
            if is_lcss:
                left = if_less(tolerance, cost, if_less(left, up, up, left), diagonal + one)
            else:
                if is_weighted:
                    cost = cost * load(weights, abs(i - j))
                best = if_less(up, diagonal, up, diagonal)
                left = cost + if_less(left, best, left, best)
            if is_ragged:
                place = spread(float(j))
                left = if_less(place, lows, outside, if_less(highs, place, outside, left))
            store(row, j + 1, left)
            diagonal = up
            j += 1
            if j > live_last + 1 and all_above(left, ceiling):
                break
        for stale in range(j, written + 1):
            store(row, stale + 1, outside)
        live_first, live_last, written = first, j - 1, j - 1
        while live_first <= live_last and all_above(load(row, live_first + 1), ceiling):
            live_first += 1
        if live_first > live_last:
            result[:] = np.inf
            return
        while all_above(load(row, live_last + 1), ceiling):
            live_last -= 1
        if len(trace):
            for j in range(first, written + 1):
                trace[i + 1, j + 1] = row[j + 1, 0]
    for lane in range(LANES):
        total = row[lengths[lane], lane]
        result[lane] = 1 - total / min(n, lengths[lane]) if is_lcss else total


def table(query: FloatArray, other: Blocks, rule: Rule) -> FloatArray:
    """The whole table of one pair, with a row and a column before the first steps."""
    lengths, (window, steepness, epsilon) = other.lengths[0], rule
    trace = np.full((len(query) + 1, lengths[0] + 1), 0.0 if epsilon >= 0 else np.inf)
    trace[0, 0] = 0
    weights, row = _weights(len(query), lengths, steepness), aligned(lengths[0] + 3)
    _align(
        query, other.values, lengths, window, weights, epsilon, np.inf, row, trace, np.empty(LANES)
    )
    return trace


@compiled
def fill_rows(
    queries: FloatArray,
    bounds: IntArray,
    rows: IntArray,
    blocks: Blocks,
    rule: Rule,
    is_square: bool,
    distances: FloatArray,
) -> None:
    """Fill some rows of the distance matrix; in a square one, half of each and its mirror."""
    (values, starts, numbers, lengths), (window, steepness, epsilon) = blocks, rule
    row, no_trace, result = aligned(lengths.max() + 3), np.empty((0, 0)), np.empty(LANES)
    scratch = aligned(lengths.max() * values.shape[1]).reshape(-1, values.shape[1], LANES)
    for b in range(len(numbers)):
        block = scratch[: starts[b + 1] - starts[b]]
        block[:] = values[starts[b] : starts[b + 1]]
        weights, weighted_for = aligned(0), 0
        for q in rows:
            query = queries[bounds[q] : bounds[q + 1]]
            if is_square and not comes_after(blocks, b, LANES - 1, len(query), q):
                continue
            if weighted_for != len(query):
                weights, weighted_for = _weights(len(query), lengths[b], steepness), len(query)
            _align(
                query, block, lengths[b], window, weights, epsilon, np.inf, row, no_trace, result
            )
            scatter(result, blocks, b, len(query), q, is_square, distances)


@compiled
def _bounds(
    query: FloatArray,
    blocks: Blocks,
    window: float,
    lower: FloatArray,
    upper: FloatArray,
) -> None:
    """For series of the query's length, LB_Keogh and the cost of the diagonal alignment."""
    values, starts, numbers, lengths = blocks
    n, n_channels = query.shape
    lowest, highest = _envelope(query, band(0, n, n, window)[1])
    sums, zero = aligned(2), spread(0.0)
    lower[:], upper[:] = 0, np.inf
    for b in range(len(numbers)):
        if lengths[b, 0] == lengths[b, -1] == n:
            below, diagonal = zero, zero
            for step in range(n):
                for channel in range(n_channels):
                    other = load(values, (starts[b] + step) * n_channels + channel)
                    low, high = spread(lowest[step, channel]), spread(highest[step, channel])
                    excess = other - if_less(other, low, low, if_less(high, other, high, other))
                    difference = other - spread(query[step, channel])
                    below, diagonal = below + excess * excess, diagonal + difference * difference
            store(sums, 0, below)
            store(sums, 1, diagonal)
            for lane in range(LANES):
                lower[numbers[b, lane]], upper[numbers[b, lane]] = sums[0, lane], sums[1, lane]


@compiled
def _envelope(query: FloatArray, radius: int) -> tuple[FloatArray, FloatArray]:
    """The least and greatest value within `radius` of each step, by doubling the reach."""
    lowest, highest, reach, last = query.copy(), query.copy(), 0, len(query) - 1
    while reach < radius:
        shift = min(reach + 1, radius - reach)
        low, high = lowest.copy(), highest.copy()
        for step in range(len(query)):
            before, after = max(step - shift, 0), min(step + shift, last)
            for c in range(query.shape[1]):
                lowest[step, c] = min(low[before, c], low[step, c], low[after, c])
                highest[step, c] = max(high[before, c], high[step, c], high[after, c])
        reach += shift
    return lowest, highest


@compiled
def _smallest(scores: FloatArray, count: int) -> IntArray:
    """The places of the `count` smallest scores, in order, in one pass."""
    places = np.empty(min(count, len(scores)), np.int64)
    for place in range(len(scores)):
        rank = min(place, len(places))
        while rank and scores[place] < scores[places[rank - 1]]:
            if rank < len(places):
                places[rank] = places[rank - 1]
            rank -= 1
        if rank < len(places):
            places[rank] = place
    return places


@compiled
def _offer(distances: FloatArray, numbers: IntArray, distance: float, number: int) -> None:
    """Insert a neighbour into the sorted best; the lower number wins a tie."""
    rank = len(distances)
    while rank and (distance, number) < (distances[rank - 1], numbers[rank - 1]):
        if rank < len(distances):
            distances[rank], numbers[rank] = distances[rank - 1], numbers[rank - 1]
        rank -= 1
    if rank < len(distances):
        distances[rank], numbers[rank] = distance, number


@compiled
def find_nearest(
    queries: FloatArray,
    bounds: IntArray,
    rows: IntArray,
    references: FloatArray,
    reference_bounds: IntArray,
    blocks: Blocks,
    rule: Rule,
    distances: FloatArray,
    neighbors: IntArray,
) -> None:
    """Fill some queries' rows of nearest distances and neighbours, as brute force would.

    The references nearest along the diagonal go first and set a limit. Of the rest, only those
    whose lower bound is within it are aligned.
    """
    (_, _, numbers, lengths), (window, steepness, _) = blocks, rule
    n_references, n_channels, count = (
        len(reference_bounds) - 1,
        queries.shape[1],
        distances.shape[1],
    )
    lower, upper = np.empty(n_references), np.empty(n_references)
    row, no_trace, result = aligned(lengths.max() + 3), np.empty((0, 0)), np.empty(LANES)
    block = aligned(lengths.max() * n_channels).reshape(-1, n_channels, LANES)
    block[:] = 0
    chosen, chosen_lengths = np.empty(LANES, np.int64), np.empty(LANES, np.int64)
    by_length = numbers.ravel()[:n_references]
    for q in rows:
        query = queries[bounds[q] : bounds[q + 1]]
        _bounds(query, blocks, window, lower, upper)
        # WDTW's weight is least on the diagonal, so it scales both bounds.
        weight = 1 / (1 + math.exp(steepness * len(query) / 2)) if steepness >= 0 else 1.0
        promising = _smallest(upper, max(count, LANES))
        limit, n_chosen = weight * upper[promising[count - 1]] * _SLACK, 0
        queue = np.concatenate((promising, by_length))
        for position in range(len(queue)):
            other = queue[position]
            if weight * lower[other] <= limit:
                chosen[n_chosen], lower[other] = other, np.nan
                n_chosen += 1
            if n_chosen == LANES or (n_chosen and position == len(queue) - 1):
                for lane in range(LANES):
                    start = reference_bounds[chosen[min(lane, n_chosen - 1)]]
                    length = reference_bounds[chosen[min(lane, n_chosen - 1)] + 1] - start
                    chosen_lengths[lane] = length
                    source, target = references[start : start + length].ravel(), block.ravel()
                    for cell in range(len(source)):
                        target[cell * LANES + lane] = source[cell]
                weights = _weights(len(query), chosen_lengths, steepness)
                _align(
                    query,
                    block,
                    chosen_lengths,
                    window,
                    weights,
                    -1.0,
                    limit,
                    row,
                    no_trace,
                    result,
                )
                for lane in range(n_chosen):
                    if result[lane] <= limit:
                        _offer(distances[q], neighbors[q], result[lane], chosen[lane])
                limit, n_chosen = min(limit, distances[q, -1] * _SLACK), 0
