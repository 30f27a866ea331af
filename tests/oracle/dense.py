"""Small dense networks by exact fractions: under one execution, and under all of them."""

import itertools
import math
from functools import cache, reduce

from .exact import FLOAT32, FLOAT64, product, total


def tree(order, n):
    """Nested pairs (running sum, what joins it)."""
    nodes = list(range(n))
    if order == "pairwise":
        while len(nodes) > 1:
            pairs = [tuple(nodes[i : i + 2]) for i in range(0, len(nodes), 2)]
            nodes = [pair if len(pair) == 2 else pair[0] for pair in pairs]
        return nodes[0]
    return reduce(
        lambda a, b: (a, b), {"left-to-right": nodes, "right-to-left": nodes[::-1]}[order]
    )


def neuron(
    fmt,
    weights,
    inputs,
    bias,
    order,
    fma=False,
    wide=None,
    bias_position="last",
    flush=False,
    operands=None,
    narrow_every=None,
):
    wide = wide or fmt
    keep = (lambda f, x: f.flush(x)) if flush else (lambda f, x: x)

    def rounded(x, to=wide):
        return keep(to, to.round(x))

    def operand(x):
        return keep(fmt, rounded(x, operands) if operands else x)

    terms = [product(operand(w), operand(x)) for w, x in zip(weights, inputs, strict=True)]
    bias = keep(fmt, bias)
    terms += [bias] * (bias_position == "leaf")

    def sum_of(terms, first):
        def join(running, node):
            is_fused = fma and isinstance(node, int)
            return rounded(total(running, terms[node] if is_fused else walk(node, None)))

        def walk(node, start):
            if isinstance(node, int):
                return rounded(terms[node]) if start is None else join(start, node)
            return join(walk(node[0], start), node[1])

        is_lone = len(weights) == 1 and isinstance(order, str)
        name = "left-to-right" if is_lone else order
        return walk(tree(name, len(terms)) if isinstance(order, str) else order, first)

    result = bias if bias_position == "first" else None
    if narrow_every:
        for start in range(0, len(terms), narrow_every):
            block = rounded(sum_of(terms[start : start + narrow_every], None), fmt)
            result = block if result is None else rounded(total(result, block))
    else:
        result = sum_of(terms, result)
    if bias_position == "last":
        result = rounded(total(result, bias))
    result = rounded(result, fmt)
    return (
        rounded(total(result, bias), fmt) if bias_position == "after-narrowing" else result
    ) + 0.0


def run(fmt, layers, activation, inputs, order="left-to-right", **execution):
    values = list(inputs)
    for index, (weights, biases) in enumerate(layers):
        values = [activation(v) for v in values] if index else values
        rows = zip(weights, biases, strict=True)
        values = [neuron(fmt, row, values, bias, order, **execution) for row, bias in rows]
    return values


def _canonical(x):
    """One NaN object and one zero, so that sets work."""
    return math.nan if x != x else 0.0 if x == 0 else x


def neuron_outcomes(fmt, weights, inputs, bias, portable, may_flush=False):
    """Every result of the neuron in the scope, by trying every tree and rounding."""
    wider = [FLOAT64] + [FLOAT32] * (fmt.exponent_bits <= 8 and fmt.fraction_bits <= 23)

    def flushed(values):
        return values | (
            {0.0} if may_flush and any(abs(v) < 2.0**fmt.emin for v in values) else set()
        )

    @cache
    def choices(x):
        found = flushed({x})
        for each in (*wider, fmt) if portable else ():
            found |= {each.round(v) for v in found}
        return {
            _canonical(v) for v in flushed(found if portable else {fmt.round(v) for v in found})
        }

    def combine(operation, firsts, seconds):
        return {v for a in firsts for b in seconds for v in choices(_canonical(operation(a, b)))}

    terms = [
        combine(product, flushed({w}), flushed({x})) for w, x in zip(weights, inputs, strict=True)
    ]
    terms += [flushed({bias})] if portable else []

    results = _over_trees(terms, lambda a, b: combine(total, a, b))
    results = results if portable else combine(total, results, flushed({bias}))
    return {_canonical(v) for v in flushed({fmt.round(v) for v in results})}


def _over_trees(terms, add):
    """`terms` are sets, and `add` gives the sums of two sets."""

    @cache
    def sums(subset):
        if len(subset) == 1:
            return terms[subset[0]]
        parts = (
            part
            for size in range(1, len(subset))
            for part in itertools.combinations(subset[1:], size)
        )
        splits = ((part, tuple(i for i in subset if i not in part)) for part in parts)
        return set().union(*(add(sums(a), sums(b)) for a, b in splits))

    return sums(tuple(range(len(terms))))


def accumulated_outcomes(fmt, wide, weights, inputs, bias, may_flush=False, bias_in_sum=False):
    """Every result of the neuron in the scope of an accumulator."""

    def flushed(values, within):
        vanishes = may_flush and any(abs(v) < 2.0**within.emin for v in values)
        return {_canonical(v) for v in values} | ({0.0} if vanishes else set())

    def rounded(values, to):
        return flushed({to.round(v) for v in flushed(values, to)}, to)

    def add(firsts, seconds, to=wide):
        return rounded({total(a, b) for a in firsts for b in seconds}, to)

    def term(w, x):
        exact = {product(a, b) for a in flushed({w}, fmt) for b in flushed({x}, fmt)}
        return flushed(exact, wide) | rounded(exact, wide)

    terms, biases = list(map(term, weights, inputs)), flushed({bias}, fmt)
    joined = rounded(_over_trees([*terms, biases], add), fmt)
    if bias_in_sum:
        return joined
    return joined | add(rounded(_over_trees(terms, add), fmt), biases, fmt)


def outcomes(fmt, layers, band, inputs, portable, may_flush=False):
    """The set of values of each output. `band(x)` is the set of the activation's results."""
    states = {tuple(inputs)}
    for index, (weights, biases) in enumerate(layers):
        following = set()
        for state in states:
            rows = zip(weights, biases, strict=True)
            options = [
                neuron_outcomes(fmt, row, state, bias, portable, may_flush) for row, bias in rows
            ]
            if index + 1 < len(layers):
                options = [{_canonical(v) for s in sums for v in band(s)} for sums in options]
            following.update(itertools.product(*options))
        states = following
    return [set(column) for column in zip(*states, strict=True)]
