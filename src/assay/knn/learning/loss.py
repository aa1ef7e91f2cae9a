"""The loss that a map is learnt by: that of a vote in which each row weighs exp(-distance).

This is neighbourhood components analysis, for numbers as well as classes. A vector's lanes are the
rows that are voted on.
"""

# mypy: disable-error-code="no-any-return"

import math

from assay.base.arrays import Array
from assay.knn.learning.examples import WIDTH, Examples, Pool
from assay.knn.learning.linear import add_products, every, get, place, put
from assay.search.decorators import inlined, outlined
from assay.search.vectors import at, larger, multiply_add, root, smaller, total, where_positive

# The least squared distance, and what is added to a share: their slopes at 0 would be infinite.
_LEAST_SQUARE, _LEAST_SHARE = 1e-3, 1e-2
# Beyond this distance weights would be subnormal, which is slow.
_FURTHEST = 30
_HIDDEN = 1e9
# The lines of `Pool.lanes`.
_MEANS, _TOTALS, _FORCES = range(3)


@outlined
def enter(examples: Examples, pool: Pool, start: int, count: int) -> int:
    """Take in the `count` rows written from `start`. Returns where their last vector ends."""
    end = start + -(-count // WIDTH) * WIDTH
    for seat in range(start, end):
        row = pool.rows[seat] = pool.rows[min(seat, start + count - 1)]
        pool.targets[seat], pool.units[seat] = examples.targets[row], examples.units[row]
        pool.weights[seat] = examples.weights[row] if seat < start + count else 0
    return end


@outlined
def vote(
    examples: Examples,
    matrix: Array,
    pool: Pool,
    asked: int,
    first: int,
    end: int,
    stretch: float,
    largest_error: float,
) -> tuple[float, float]:
    """The pool's rows from `first` to `end` vote on the `asked` at its start.

    Returns their mean loss and mean error. If `largest_error` is above 0, `pool.slopes` gets the
    slope of their total loss, in which no error counts for more than that.
    """
    place(examples.placed, matrix, pool, end)
    for seat in range(end):
        point = get(pool.points, seat)
        pool.squares[seat], pool.pulls[seat] = total(point * point), 0
        put(pool.slopes, seat, every(0))
    losses, errors, weights = 0.0, 0.0, 1e-30
    for start in range(0, asked, WIDTH):
        _weigh(pool, start, first, end, stretch, examples.classes)
        for lane in range(WIDTH):
            mean, weight = float(pool.lanes[_MEANS, lane]), pool.weights[start + lane]
            if examples.classes:
                error, slope = 1 - mean, -1 / (mean + _LEAST_SHARE)
                loss = math.log((1 + _LEAST_SHARE) * -slope)
            else:
                error = mean - pool.targets[start + lane]
                loss, slope = error * error, 2 * min(max(error, -largest_error), largest_error)
            losses, errors = losses + weight * loss, errors + weight * abs(error)
            weights += weight
            pool.lanes[_FORCES, lane] = slope * weight * stretch / pool.lanes[_TOTALS, lane]
        if largest_error > 0:
            _pull(pool, start, first, end, examples.classes)
    for seat in range(end):
        own = every(pool.pulls[seat]) * get(pool.points, seat)
        put(pool.slopes, seat, get(pool.slopes, seat) - own)
    return losses / weights, errors / weights


@inlined
def _weigh(pool: Pool, start: int, first: int, end: int, stretch: float, classes: bool) -> None:
    """Each voter's distance and say, and what the votes come to."""
    distances, block = pool.distances, start // WIDTH
    for lane in range(WIDTH):
        for coordinate in range(WIDTH):
            pool.across[coordinate, lane] = -2 * pool.points[start + lane, coordinate]
    own = get(pool.squares, block)
    for voter in range(first, end):
        put(distances, voter, own + every(pool.squares[voter]))
    theirs, across = at(pool.points, first * WIDTH), at(pool.across, 0)
    add_products(at(distances, first * WIDTH), end - first, theirs, WIDTH, WIDTH, 1, across)
    nearest, units = every(_HIDDEN), get(pool.units, block)
    for voter in range(first, end):
        apart = root(larger(get(distances, voter), every(_LEAST_SQUARE)))
        apart = where_positive(abs(units - every(pool.units[voter])), apart, every(_HIDDEN))
        nearest = smaller(nearest, apart)
        put(distances, voter, apart)
    for voter in range(first, end):
        beyond = smaller((get(distances, voter) - nearest) * every(stretch), every(_FURTHEST))
        put(pool.says, voter, _decayed(beyond) * every(pool.weights[voter]))
    totals, sums, targets = every(1e-30), every(0), get(pool.targets, block)
    for voter in range(first, end):
        say = get(pool.says, voter)
        totals += say
        sums = multiply_add(say, _ballot(targets, pool.targets[voter], classes), sums)
    put(pool.lanes, _MEANS, sums / totals)
    put(pool.lanes, _TOTALS, totals)


@inlined
def _pull(pool: Pool, start: int, first: int, end: int, classes: bool) -> None:
    """A voter is drawn nearer if it would mend the vote, and pushed off if it would not."""
    means, forces = get(pool.lanes, _MEANS), get(pool.lanes, _FORCES)
    block, on_asked = start // WIDTH, every(0)
    targets = get(pool.targets, block)
    for voter in range(first, end):
        above = _ballot(targets, pool.targets[voter], classes) - means
        pull = get(pool.says, voter) * forces * above / get(pool.distances, voter)
        put(pool.says, voter, pull)
        pool.pulls[voter] += total(pull)
        on_asked += pull
    put(pool.pulls, block, get(pool.pulls, block) + on_asked)
    ours, theirs, count = start * WIDTH, first * WIDTH, end - first
    pulls, points, slopes = at(pool.says, theirs), pool.points, pool.slopes
    add_products(at(slopes, theirs), count, pulls, WIDTH, WIDTH, 1, at(points, ours))
    add_products(at(slopes, ours), WIDTH, pulls, 1, count, WIDTH, at(points, theirs))


@inlined
def _ballot(targets: Array, theirs: float, classes: bool) -> Array:
    """A voter's own number, or 1 where its class is the right one."""
    if not classes:
        return every(theirs)
    return where_positive(abs(targets - every(theirs)), every(0), every(1))


@inlined
def _decayed(x: Array) -> Array:
    """exp(-x), as the 32nd power of a series: to four digits wherever that is above 0.01."""
    small = x * every(-1 / 32)
    power = multiply_add(small, every(1 / 24), every(1 / 6))
    power = multiply_add(small, power, every(1 / 2))
    power = multiply_add(small, multiply_add(small, power, every(1)), every(1))
    power = power * power
    power = power * power
    power = power * power
    power = power * power
    return power * power
