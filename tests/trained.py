"""Drawn networks, boxes and executions, for the tests of bounds, classes and properties."""

import itertools

import numpy as np

import exactnet as en
from support import ACTIVATIONS, ORDERS, doubles, drawn_steps, network_of

EIGHT_BITS = ["float8_e4m3", "float8_e5m2", "float8_e3m4", "float8_e4m3fn"]
BIAS_POSITIONS = ["first", "last", "leaf", "after-narrowing"]
SCOPES = [
    en.Scope("any-order"),
    en.Scope("portable"),
    en.Scope("portable", may_flush_subnormals=True),
    en.Scope("any-order", accumulator="float32"),
]
FUSED = en.Scope("any-order", accumulator="float32", bias_in_sum=True)


def drawn_execution(rng, scope, fmt):
    """One that the scope allows, going by the manual's description of it."""
    order = str(rng.choice(ORDERS)) if rng.random() < 0.3 else en.Order.random(rng.integers(999))
    flush = scope.may_flush_subnormals and rng.random() < 0.5
    if scope.kind == "any-order" and not scope.accumulator:
        return en.Execution(order, flush_subnormals=flush)
    if scope.kind == "hardware" and fmt.name in ("float16", "bfloat16") and rng.random() < 0.5:
        return en.Execution(engine=str(rng.choice(["a100", "h100"])), flush_subnormals=flush)
    accumulator = scope.accumulator or [None, None, "float32", "float64"][rng.integers(4)]
    position = str(rng.choice(BIAS_POSITIONS[: -1 if scope.bias_in_sum else None]))
    return en.Execution(order, rng.random() < 0.5, accumulator, position, flush)


def drawn_runs(rng, net, scope, count):
    """Executions of the scope, each layer with its own. One execution has just itself."""
    if not isinstance(scope, en.Scope):
        return [scope]
    return [[drawn_execution(rng, scope, net.format) for _ in net.layers] for _ in range(count)]


def drawn_network(rng, fmt, inputs, outputs, widest=5, names=ACTIVATIONS, scale=0.8):
    hidden = rng.integers(2, widest + 1, rng.integers(1, 4))
    return network_of(drawn_steps(rng, fmt, [inputs, *hidden, outputs], names, scale), fmt)


def drawn_box(rng, net):
    """Its ends, which are values of the format."""
    centre, radius = rng.normal(size=net.widths[0]), 2.0 ** rng.integers(-4, 1, net.widths[0])
    return tuple(doubles(net.format.round(centre + side * radius)) for side in (-1, 1))


def every_point(fmt, low, high):
    values = doubles(fmt.values())
    axes = [values[(a <= values) & (values <= b)] for a, b in zip(low, high, strict=True)]
    return np.array(list(itertools.product(*axes)))


def some_points(rng, fmt, low, high, count=200):
    """Half of their coordinates are at an end."""
    shares = np.clip(rng.uniform(-0.5, 1.5, (count, len(low))), 0, 1)
    return np.clip(doubles(fmt.round(low + shares * (high - low))), low, high)


def perceptron(rng, widths, fmt, activation="relu"):
    """Weights of the size that training starts from, which keeps the values near 1."""
    layers = [
        (rng.normal(size=(m, n)) * (2 / n) ** 0.5, rng.normal(size=m) * 0.1)
        for n, m in itertools.pairwise(widths)
    ]
    return en.Network(layers, en.Activation(activation, "float64")).astype(fmt)
