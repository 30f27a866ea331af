"""Helpers and hypothesis strategies that several test files use."""

import functools
import itertools
import json
import math
import zlib
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import strategies as st

import exactnet as en
from oracle import mpfr, sparse

TEN = ["identity", "relu", "sigmoid", "tanh", "elu", "selu", "gelu", "swish", "mish", "sin"]
ORDERS = ["left-to-right", "right-to-left", "pairwise"]
DATA = Path(__file__).parent / "data"
# conftest.py sets this before any test file is imported.
includes_slow_tier = False


def h100(key):
    return en.Activation.from_table(np.load(DATA / "h100.npz")[key], key.split("-")[1])


def results_by_pattern(activation):
    fmt = activation.format
    return doubles(activation(fmt.from_bits(np.arange(2**fmt.bits)))).tolist()


def doubles(values):
    return np.asarray(values).astype(np.float64)


def assert_same_bits(got, expected):
    """The sign of a zero counts, and all NaNs are alike."""
    got, expected = doubles(got), doubles(expected)
    np.testing.assert_array_equal(got, expected, strict=True)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(got[numbers]), np.signbit(expected[numbers]))


def assert_same_values(got, expected):
    np.testing.assert_array_equal(doubles(got), doubles(expected), strict=True)


def assert_holds(bounds, values):
    values = doubles(values)
    is_within = (bounds.least <= values) & (values <= bounds.greatest)
    assert np.where(np.isnan(values), bounds.nan_possible, is_within).all(), (bounds, values)


def assert_replays(net, verdict):
    again = net(np.reshape(verdict.input, (1, -1)), under=verdict.execution, member=verdict.member)
    assert_same_values(again.ravel(), np.ravel(verdict.got))
    assert not np.array_equal(doubles(verdict.got), doubles(verdict.expected))


def read_container(path):
    with safetensors.safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["exactnet"]), safetensors.numpy.load_file(path)


def write_container(path, description, tensors):
    """Write the layout of docs/reference/file-format.md."""
    text = json.dumps(description)
    contents = [tensors[name].tobytes() for name in sorted(tensors) if name != "checksum"]
    checksum = np.array([zlib.crc32(b"".join([text.encode(), *contents]))], dtype=np.uint32)
    safetensors.numpy.save_file({**tensors, "checksum": checksum}, path, {"exactnet": text})


def check_independently(exact, activation, net, x, y, orders=ORDERS):
    """`activation` is a name, or a list of results by bit pattern."""
    is_named = isinstance(activation, str)
    activate = (sparse.activation if is_named else sparse.lookup)(activation, exact)
    expected = doubles(y).reshape(len(x), -1)
    for order in orders:
        assert_same_values(sparse.run(exact, net.layers, activate, x, order), expected)
    assert_same_values(sparse.run(exact, net.layers, activate, x, as_blas=True), expected)


def hard_points(fmt, count):
    """Ascending values from all binades, in adjacent pairs, with zero and the extremes."""
    x = doubles(random_targets(fmt, count, seed=1))
    x = x[np.isfinite(x)]
    extremes = np.outer([1, -1], [0, fmt.least_positive, fmt.least_normal, fmt.greatest]).ravel()
    x = np.r_[extremes, x]
    pairs = np.c_[x, doubles(fmt.next_down(np.abs(x))) * np.sign(x)].ravel()
    return np.sort(pairs[np.sort(np.unique(pairs, return_index=True)[1])][:count])


def random_targets(fmt, shape, seed=0):
    """Random values of the format, starting with its extremes."""
    rng = np.random.default_rng(seed)
    values = doubles(fmt.from_bits(rng.integers(0, 2**fmt.bits, shape, dtype=np.uint64)))
    values[np.isnan(values)] = 0
    extremes = [fmt.greatest, fmt.least_positive] + [math.inf] * (fmt.overflow == "infinity")
    extremes = [sign * extreme for extreme in extremes for sign in (1, -1)][: values.size]
    values.flat[rng.choice(values.size, len(extremes), replace=False)] = extremes
    return values.astype(fmt.dtype)


def network(fmt, layers, name="identity"):
    return en.Network(layers, en.Activation(name, fmt.name))


def reference(name, fmt):
    return lambda x: mpfr.correctly_rounded(name, x, fmt)


def any_values(fmt):
    """Every kind of value, with edge exponents and sparse or full significands favoured."""
    top, p = 2**fmt.exponent_bits - 1, fmt.fraction_bits
    near_one = st.integers(max(fmt.emax - 3, 0), min(fmt.emax + 3, top))
    fields = st.sampled_from([0, 1, 2, top - 1, top]) | near_one | st.integers(0, top)
    bit = st.integers(0, p).map(lambda k: 2**k)
    fractions = st.integers(0, 2**p - 1) | st.builds(lambda a, b: (a - b) % 2**p, bit, bit)
    return st.builds(
        lambda s, e, f: fmt.decode((s * (top + 1) + e) << p | f), st.booleans(), fields, fractions
    )


def finite_values(fmt):
    return any_values(fmt).map(lambda x: x if math.isfinite(x) else math.copysign(fmt.greatest, x))


@st.composite
def dense_layers(draw, fmt, widest, deepest):
    """Lists of (weights, biases), with many zeros."""
    widths = draw(st.lists(st.integers(1, widest), min_size=2, max_size=deepest + 1))
    entries = finite_values(fmt) | st.sampled_from([0.0, 0.0, 1.0, -1.0])

    def vector(size):
        return draw(st.lists(entries, min_size=size, max_size=size))

    shapes = zip(widths[1:], widths, strict=False)
    return [
        ([vector(inputs) for _ in range(outputs)], vector(outputs)) for outputs, inputs in shapes
    ]


ACTIVATIONS = ["relu", "relu", "relu", "tanh", "sigmoid", "gelu", "elu", "sin", "identity"]


def drawn_steps(rng, fmt, widths, names=ACTIVATIONS, scale=1.0):
    """Steps as `oracle.steps` takes them: layers, with activations, shifts and scales between."""
    fmt = en.Format(fmt)

    def values(*shape):
        numbers = rng.normal(size=shape) * scale * (rng.random(shape) > 0.15)
        return doubles(fmt.round(np.clip(numbers, -fmt.greatest, fmt.greatest)))

    def between(width, most):
        for _ in range(rng.integers(most + 1)):
            operation = str(rng.choice(["add", "subtract", "multiply", "divide"]))
            constants = values(width)
            if operation == "divide":
                constants[np.abs(constants) < max(fmt.least_normal, 0.25)] = -1.5
            yield operation, constants.tolist()

    steps = [*between(widths[0], 1)]
    for number, (inputs, outputs) in enumerate(itertools.pairwise(widths), 2):
        steps += [
            (values(outputs, inputs).tolist(), values(outputs).tolist()),
            *between(outputs, 1),
        ]
        if rng.random() < (0.9 if number < len(widths) else 0.3):
            steps += [str(rng.choice(names)), *between(outputs, rng.random() < 0.3)]
    return steps


def network_of(steps, fmt):
    def is_elementwise(step):
        return isinstance(step, tuple) and isinstance(step[0], str)

    return en.Network.from_steps(
        [en.Elementwise(*s) if is_elementwise(s) else s for s in steps], fmt
    )


def points_for(layers, fmt):
    size = len(layers[0][0][0])
    return st.lists(finite_values(fmt), min_size=size, max_size=size)


@st.composite
def trees(draw, n):
    """Nested pairs over n terms. A lone term joins a longer sum from the right."""
    nodes = list(range(n))
    while len(nodes) > 1:
        a, b = (nodes.pop(draw(st.integers(0, len(nodes) - 1))) for _ in range(2))
        nodes.append((b, a) if isinstance(a, int) and not isinstance(b, int) else (a, b))
    return nodes[0]


def hard_terms(fmt, most):
    """Terms that repeat, cancel and round, among them infinities and subnormals."""

    def near(centre):
        shifts = st.integers(-fmt.fraction_bits - 2, 1)
        factors = st.builds(math.ldexp, st.floats(-2, 2), shifts)
        close = factors.map(lambda factor: fmt.round(centre * factor))
        pool = st.lists(close | close | close | any_values(fmt), min_size=1, max_size=most)
        return pool.flatmap(signed_draws)

    def signed_draws(pool):
        terms = st.sampled_from(pool + [-term for term in pool])
        return st.integers(1, most).flatmap(lambda n: st.lists(terms, min_size=n, max_size=n))

    return st.sampled_from([1.0, 1.0, fmt.greatest, 2.0**fmt.emin]).flatmap(near)


def table_activation(exact, table):
    fmt = en.Format(exact.name)
    return en.Activation.from_table(fmt.to_bits(table), fmt)


@st.composite
def tables(draw, exact):
    """Results by bit pattern: steps, spikes, noisy functions and permutations. NaN gives NaN."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    inputs = np.array([-math.inf, *exact.finite(), math.inf])
    kind = draw(st.sampled_from(["pieces", "pieces", "noisy", "permutation"]))
    if kind == "pieces":
        edges = np.sort(rng.choice(len(inputs), draw(st.integers(1, 5))))
        levels = np.r_[0, 0, 1, rng.choice(inputs, 3), math.nan]
        results = rng.choice(levels, 6)[np.searchsorted(edges, np.arange(len(inputs)))]
    elif kind == "noisy":
        name = draw(st.sampled_from(list(mpfr.LIMITS)))
        clean = np.array([mpfr.correctly_rounded(name, x, exact) for x in inputs.tolist()])
        noise = rng.integers(-1, 2, len(inputs)) * draw(st.integers(0, 2))
        noisy = inputs[np.clip(np.searchsorted(inputs, clean) + noise, 1, len(inputs) - 2)]
        results = np.where(np.isfinite(clean) & (clean != 0), noisy, clean)
    else:
        results = rng.permutation(inputs)
    by_value = dict(zip(inputs.tolist(), results.tolist(), strict=True))
    return [by_value.get(x, math.nan) for x in exact.patterns()]


def by_tier(usual, slow):
    """The size of a test that runs in both tiers, such as its number of draws."""
    return slow if includes_slow_tier else usual


def grid(*axes, usual):
    """Every combination as a test case, in the slow tier unless `usual` holds of it."""
    return [
        pytest.param(*case, marks=() if usual(*case) else pytest.mark.slow)
        for case in itertools.product(*axes)
    ]


def in_turn(first, second):
    """Every pair as a test case. The usual tier has just enough to use each value of each list."""
    steps = range(max(len(first), len(second)))
    usual = {(step % len(first), step % len(second)) for step in steps}
    return [
        pytest.param(a, b, marks=() if (i, j) in usual else pytest.mark.slow)
        for (i, a), (j, b) in itertools.product(enumerate(first), enumerate(second))
    ]


def tensor(array):
    import torch

    return torch.tensor(doubles(array)).to(getattr(torch, array.dtype.name))


@functools.cache
def _matmul_session(dtype):
    import onnxruntime
    from onnx import helper

    kind = helper.np_dtype_to_tensor_dtype(dtype)
    a, b, c = (helper.make_tensor_value_info(name, kind, [None, None]) for name in "abc")
    graph = helper.make_graph([helper.make_node("MatMul", ["a", "b"], ["c"])], "g", [a, b], [c])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    return onnxruntime.InferenceSession(model.SerializeToString())


def onnx_matmul(a, b):
    return _matmul_session(a.dtype).run(None, {"a": a, "b": b})[0]


def on_every_back_end(call):
    """The result, on whose every bit they must agree."""
    try:
        results = [en.set_backend(name) or call() for name in en.available_backends()]
    finally:
        en.set_backend(None)
    first, *others = (doubles(result).view(np.uint64) for result in results)
    for bits in others:
        np.testing.assert_array_equal(bits, first, strict=True)
    return results[0]
