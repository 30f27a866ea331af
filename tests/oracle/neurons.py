"""Every neuron with one input, in a format of up to 8 bits. `table` is indexed by bit pattern."""

import itertools
from functools import cache

import numpy as np

from .sparse import round_to


@cache
def _pre_activations(fmt):
    """As positions in [-inf, finite values, inf], by finite input and neuron."""
    x = np.array(fmt.finite())
    ordered = np.r_[-np.inf, x, np.inf]
    sums = round_to(fmt, round_to(fmt, x[:, None] * x)[:, None, :] + x[:, None])
    neurons = np.searchsorted(ordered, sums.reshape(-1, len(x))).astype(np.uint8)
    return np.stack(list({neuron.tobytes(): neuron for neuron in neurons}.values()), axis=1)


def _look_up(table, positions):
    """`table[positions]` for bytes, in a fraction of the time that numpy takes."""
    found = positions.tobytes().translate(table.tobytes().ljust(256))
    return np.frombuffer(found, table.dtype).reshape(positions.shape)


def by_value(fmt, table):
    return {x: y for x, y in zip(fmt.patterns(), table, strict=True) if x == x}


def inseparable_pairs(fmt, table, domain, low=-np.inf, high=np.inf):
    """The pairs of the domain on which every neuron that stays in range agrees."""
    values = by_value(fmt, table)
    results = np.array([values[x] for x in [-np.inf, *fmt.finite(), np.inf]])
    in_range = (low <= results) & (results <= high)
    codes = np.unique(results + 0.0, return_inverse=True)[1].astype(np.uint8)
    sums = _pre_activations(fmt)[np.searchsorted(fmt.finite(), domain)]
    stays_in_range, groups = _look_up(in_range, sums).all(axis=0), {}
    for x, features in zip(domain, _look_up(codes, sums) * stays_in_range, strict=True):
        groups.setdefault(features.tobytes(), []).append(x)
    return {pair for group in groups.values() for pair in itertools.permutations(group, 2)}


def separating_points(fmt, table):
    """By the paper's definition, with NaN as one value."""
    values, x = by_value(fmt, table), fmt.finite()
    results = [values[each] if values[each] == values[each] else "nan" for each in x]
    triples = zip(x[1:], results, results[1:], results[2:], strict=False)
    return [eta for eta, a, b, c in triples if a not in (b, c) or c not in (a, b)]


def meets_condition_1(fmt, table, inputs):
    """Whether some three of the inputs are C0, C1 and C2."""
    values, limit = by_value(fmt, table), 2.0**fmt.emax
    floor = min(y for y in fmt.finite() if y > 2.0 ** (-fmt.fraction_bits - 2))
    clauses = [lambda y: y == 0, lambda y: 2.0**fmt.emin <= y < 1.25, lambda y: floor < y < np.inf]
    sets = [[x for x in inputs if abs(x) <= limit and holds(abs(values[x]))] for holds in clauses]
    return any(all(any(low <= x <= low + limit for x in each) for each in sets) for low in inputs)
