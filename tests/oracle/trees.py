"""Every summation tree, one by one."""

import itertools
import math
from functools import cache


@cache
def every_tree(terms):
    """Each distinct tree over a tuple of terms, as nested pairs."""
    if len(terms) == 1:
        return [terms[0]]
    parts = (
        part for size in range(1, len(terms)) for part in itertools.combinations(terms[1:], size)
    )
    return [
        (left, right)
        for part in parts
        for left in every_tree(tuple(term for term in terms if term not in part))
        for right in every_tree(part)
    ]


def every_writing(tree):
    """The tree with its operands on either side, where that matters to an FMA or a first bias."""
    if isinstance(tree, int):
        return [tree]
    pairs = itertools.product(*map(every_writing, tree))
    both = [written for a, b in pairs for written in ((a, b), (b, a))]
    return [(a, b) for a, b in both if isinstance(b, int) or not isinstance(a, int)]


def every_sum(fmt, terms):
    """The result of each tree."""
    add = cache(fmt.add)

    @cache
    def run(tree):
        return terms[tree] if isinstance(tree, int) else add(*map(run, tree))

    return [run(tree) for tree in every_tree(tuple(range(len(terms))))]


def by_paper(fmt, terms, steps):
    values = list(terms)
    for i, j in steps:
        second, first = values.pop(j - 1), values.pop(i - 1)
        values.insert(0, fmt.add(first, second))
    return values[0]


def distinct(results):
    """Ascending, with one zero, and NaN last."""
    numbers = sorted({result + 0.0 for result in results if not math.isnan(result)})
    return numbers + [math.nan] * any(map(math.isnan, results))
