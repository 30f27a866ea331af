"""Tensor cores in executions, and the scope "hardware"."""

import itertools
import json
import math
import pickle
import random
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnet as en
from exactnet._cli import main
from exactnet._proof.verify import verify_claim
from oracle.engines import FORMATS, HALF, SINGLE, WIDTHS, Unit, any_grouping, named_unit, units
from support import (
    TEN,
    assert_holds,
    assert_replays,
    assert_same_values,
    by_tier,
    doubles,
    grid,
    random_targets,
)

NAMES = list(FORMATS)
SEEDS = st.integers(0, 2**32)


def hard_products(rng, name, count, specials=True):
    """Pairs around one size of product: any, subnormal, or near overflow. Some of them cancel."""
    fmt = FORMATS[name]
    least, top = fmt.emin - fmt.fraction_bits, math.frexp(fmt.greatest)[1] - 1
    centres = [rng.choice([0, 0, least, fmt.emin, top, top // 2, least // 2]) for _ in range(2)]

    def value(centre):
        if rng.random() < 0.12:
            odd = [fmt.overflow, -fmt.overflow, math.nan] if specials and rng.random() < 0.1 else []
            return rng.choice([0.0, 0.0, 2.0**least, *odd])
        exponent = min(centre - rng.choice([0, 0, 1, 3, rng.randrange(16)]), top)
        significand = rng.choice([1, 2 - 2.0**-30, 1 + rng.random(), 1 + rng.random()])
        return fmt.by("toward-zero").round(rng.choice([1, -1]) * significand * 2.0**exponent)

    pairs = [(value(centres[0]), value(centres[1])) for _ in range(count)]
    for index in range(1, count):
        if rng.random() < 0.3:
            a, b = pairs[rng.randrange(index)]
            pairs[index] = (a, -b)
    return pairs


def hard_bias(rng, fmt, pairs):
    a, b = rng.choice(pairs)
    near = -a * b * rng.choice([1, 1, 2.0**-12, 2.0**-24, 1 + 2.0**-9, 2.0**12])
    bias = fmt.by("toward-zero").round(near) if math.isfinite(near) else 0.0
    return rng.choice([bias, bias, 0.0, 2.0 ** (fmt.emin - fmt.fraction_bits)])


def draw_engine(rng, name):
    """Ours, and the oracle's unit."""
    engine = rng.choice([*WIDTHS[name], None])
    custom = rng.randint(1, 9), rng.randint(1, 40), rng.choice([23, rng.randint(1, 23)])
    has_half = len({unit.accumulator for unit in units(name)}) > 1
    is_half = has_half and rng.random() < 0.3
    wide = HALF if is_half else SINGLE
    unit = named_unit(name, engine, wide) if engine else Unit(name, *custom, wide)
    return {
        "engine": engine or en.Engine(*custom),
        "accumulator": "float16" if is_half else None,
    }, unit


def draw_execution(rng, name):
    """Ours, and the oracle's neuron."""
    ours, unit = draw_engine(rng, name)
    position = rng.choice(["first", "last", "after-narrowing"])
    size = rng.choice([None, None, rng.randint(1, 20)])
    narrowed = size and rng.choice([None, "blocks", "total", "both"])
    if narrowed:
        ours |= {"narrow_every": size, "narrowed": narrowed}
    elif size:
        ours |= {"order": en.Order.blocks(size)}

    def neuron(pairs, bias, result):
        return unit.neuron(pairs, bias, result, position, size, narrowed)

    return en.Execution(bias_position=position, **ours), neuron, unit


@pytest.mark.parametrize("name", NAMES)
def test_products_match_fractions(name, backend):
    kinds = set()
    for rng in map(random.Random, range(120)):
        under, neuron, unit = draw_execution(rng, name)
        pairs = hard_products(rng, name, rng.randint(1, 40))
        result = rng.choice([name, "float32"])
        bias = hard_bias(rng, unit.accumulator, pairs)
        # With several rows the dense kernel runs, and with one the softfloat.
        a, b = np.array(pairs).T
        rows = np.array([a, -a, a[::-1], np.zeros_like(a)])[: rng.choice([1, 4])]
        expected = [
            neuron(list(zip(row.tolist(), b.tolist(), strict=True)), bias, FORMATS[result])
            for row in rows
        ]
        assert_same_values(en.matmul(rows, b, under, bias, name, result), expected)
        kinds |= {"nan" if y != y else "inf" if math.isinf(y) else "number" for y in expected}
    assert kinds >= {"nan", "number"}


@pytest.mark.parametrize("engine", ["ada", "h100"])
@pytest.mark.parametrize(
    ("wide", "product", "bias", "expected"),
    [
        # Beside a zero that counted as 2**(4 - 13), the grid would be 2**-22.
        ("float16", (2.0**-12, 1.25 * 2.0**-10), 0, 1.25 * 2.0**-22),
        # Beside one that counted as 2**(-108 - 13), it would be 2**-134.
        ("float32", (0, 0), 2.0**-126 + 2.0**-139, 2.0**-126 + 2.0**-139),
    ],
)
def test_a_zero_among_fp8_products_has_the_exponent_of_a_16_bit_one(
    engine, wide, product, bias, expected, backend
):
    under = en.Execution(engine=engine, accumulator=wide, bias_position="first")
    a, b = [[product[0], 0]] * 4, [product[1], 0]
    assert_same_values(en.matmul(a, b, under, bias, "float8_e5m2", wide), [expected] * 4)
    assert named_unit("float8_e5m2", engine, FORMATS[wide]).step(bias, [product]) == expected
    bounds = en.matmul_bounds(a[0], b, en.Scope("hardware", False, wide), bias, "float8_e5m2", wide)
    assert bounds.least <= expected <= bounds.greatest


def draw_network(rng, name, widest):
    """Layers whose first neuron has hard products with the input, and that input."""
    fmt, pairs = FORMATS[name], hard_products(rng, name, rng.randint(1, widest), specials=False)
    first, x = map(list, zip(*pairs, strict=True))
    widths = [len(x)] + [rng.randint(1, 3) for _ in range(rng.randint(1, 3))]
    layers = []
    for inputs, outputs in itertools.pairwise(widths):
        pool = [*first, 0.0, 0.0] if not layers else [1.0, -1.0, 0.0, 0.75, rng.choice(first)]
        weights = [[rng.choice(pool) for _ in range(inputs)] for _ in range(outputs)]
        weights[0] = weights[0] if layers else first
        layers.append((weights, [hard_bias(rng, fmt, pairs) for _ in range(outputs)]))
    return layers, x


def run(layers, x, neuron):
    for weights, biases in layers:
        x = [
            neuron(list(zip(row, x, strict=True)), bias) + 0.0
            for row, bias in zip(weights, biases, strict=True)
        ]
    return x


@settings(max_examples=by_tier(160, 500))
@given(st.sampled_from(NAMES), SEEDS)
def test_networks_match_fractions_and_stay_within_the_bounds_of_their_execution(name, seed):
    rng, fmt = random.Random(seed), FORMATS[name]
    layers, x = draw_network(rng, name, widest=20)
    under, neuron, _ = draw_execution(rng, name)
    net = en.Network(layers, en.Activation("identity", name))
    # Many points make the evaluator specialise the network, which rests on bounds for the engine.
    points = [x] + [rng.sample(x, len(x)) for _ in range(rng.choice([0, 70]))]
    some = points[:3]
    expected = [run(layers, row, lambda *it: neuron(*it, fmt)) for row in some]
    got = doubles(net(points, under))
    assert_same_values(got[:3], expected)
    try:
        en.set_backend("soft")
        assert_same_values(net(points, under), got)
    finally:
        en.set_backend(None)
    assert_holds(en.output_bounds(net, points, under), got)


@settings(max_examples=by_tier(200, 600))
@given(st.sampled_from([name for name in NAMES if name != "float32"]), st.booleans(), SEEDS)
def test_every_engine_and_grouping_stays_within_the_hardware_bounds(name, is_fixed, seed):
    rng, fmt = random.Random(seed), FORMATS[name]
    layers, x = draw_network(rng, name, widest=rng.choice([1, 3, 6, 30]))
    net = en.Network(layers, en.Activation("identity", name))
    scope = en.Scope("hardware", accumulator="float32" if is_fixed else None)
    bounds = en.output_bounds(net, [x], scope)

    def neuron(pairs, bias):
        return fmt.round(any_grouping(rng, name, pairs, bias, SINGLE if is_fixed else None))

    assert_holds(bounds, [run(layers, x, neuron) for _ in range(12)])
    for engine in WIDTHS[name]:
        assert_holds(bounds, net([x], en.Execution(engine=engine, bias_position="first")))


def test_the_hardware_bounds_of_short_sums_are_mostly_as_tight_as_the_portable_ones():
    rng = np.random.default_rng(0)
    weights, x = rng.normal(size=(2, 40, 4)).astype(np.float16)
    net = en.Network([(weights, np.zeros(40))], en.Activation("relu", "float16"))
    portable, hardware = (en.output_bounds(net, x, under) for under in ("portable", "hardware"))
    assert (
        np.mean((portable.least == hardware.least) & (portable.greatest == hardware.greatest))
        > 0.98
    )


def test_a_sum_that_leaves_the_portable_scope_lies_within_the_hardware_bounds():
    """An H100 gave 1.5 in this layer, where the portable scope has only 0, 1.75 and 2."""
    terms, unit = [2.0**14, -(2.0**14), 1.75 * 2.0**-10], 2.0**-10
    assert en.ordered_sum(terms, "float16", under=en.Execution(engine="h100")) == 1.5 * unit
    assert_same_values(
        en.reachable_sums(terms, "float16", under="portable"), [0, 1.75 * unit, 2 * unit]
    )
    assert_holds(en.estimate_sum_bounds(terms, "float16", under="hardware"), 1.5 * unit)
    with pytest.raises(en.LimitError, match="estimate_sum_bounds"):
        en.reachable_sums(terms, "float16", under="hardware")


def test_a_network_that_is_portable_can_be_refuted_on_hardware():
    """A subnormal operand counts as the least normal, and so coarsens the grid."""
    weights, x = [2.0**15, -(2.0**15), 1], [[2.0**-24, 2.0**-24, 2.0**-24]]
    net = en.Network([([[2.0**15, -(2.0**15), 1]], [0])], en.Activation("relu", "float16"))
    assert (
        Unit("float16", *WIDTHS["float16"]["v100"]).step(0.0, list(zip(weights, x[0], strict=True)))
        == 0
    )
    fixed = en.Scope("any-order", accumulator="float32")
    assert en.verify(net, x, [[2.0**-24]], fixed).status == "proved"
    verdict = en.verify(net, x, [[2.0**-24]], en.Scope("hardware", accumulator="float32"))
    assert verdict.execution.engine == "v100"
    assert_replays(net, verdict)


def test_fp8_engines_cut_the_running_sum_even_beside_zero_products():
    c, under = float.fromhex("0x1.0007fep+0"), en.Execution(engine="ada", bias_position="first")
    problem = {"fmt": "float8_e4m3fn", "result": "float32"}
    assert en.matmul([0, 0], [0, 0], under, c, **problem) == 1
    assert en.matmul([448, 1], [2, 1], under, 0, **problem) == 897
    assert en.matmul([0, 0], [0, 0], en.Execution(engine="ada"), c, **problem) == c
    assert en.check_matmul([0, 0], [0, 0], 1.0, bias=c, **problem).status == "proved"
    ordinary = en.Scope("any-order", accumulator="float32")
    assert en.check_matmul([0, 0], [0, 0], 1.0, ordinary, c, **problem).status == "refuted"


def usual(name, activation, layout):
    return (name, activation, layout) in [
        ("float16", "gelu", "compact"),
        ("bfloat16", "relu", "sparse"),
    ]


@pytest.mark.parametrize(
    ("name", "activation", "layout"),
    grid(["float16", "bfloat16"], TEN, ["sparse", "compact"], usual=usual),
)
def test_a_whole_format_is_constructed_for_hardware(name, activation, layout):
    fmt = en.Format(name)
    x = fmt.values()[:: by_tier(13, 1)]
    y = random_targets(fmt, len(x))
    net = en.construct(x, y, en.Activation(activation, fmt), "hardware", layout)
    for engine in ("v100" if name == "float16" else "a100", "h100"):
        assert_same_values(net(x[::7], en.Execution(engine=engine, bias_position="first")), y[::7])


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float8_e5m2"])
@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_constructed_networks_give_their_targets_in_any_grouping(name, activation):
    fmt, exact, rng = en.Format(name), FORMATS[name], random.Random(0)
    x = np.unique(np.nan_to_num(doubles(random_targets(fmt, 8, seed=3)), posinf=1, neginf=-1))
    y, function = doubles(random_targets(fmt, len(x))), en.Activation(activation, fmt)
    net = en.construct(x, y, function, "hardware")
    for point, target in zip(x.tolist(), y, strict=True):
        values = [point]
        for index, layer in enumerate(net.layers):
            values = doubles(function(values)).tolist() if index else values
            rows = zip(
                doubles(layer.to_dense()).tolist(), doubles(layer.bias).tolist(), strict=True
            )
            terms = [
                ([(w, v) for w, v in zip(row, values, strict=True) if w], bias)
                for row, bias in rows
            ]
            values = [exact.round(any_grouping(rng, name, *each)) for each in terms]
        assert values == [target]


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float32"])
def test_a_network_is_constructed_for_one_engine(name):
    x, y, under = [1, 2, 3, 4.5], [7, -0.5, 448, 2.0**-10], en.Execution(engine="h100")
    net = en.construct(x, y, en.Activation("gelu", name), under)
    assert_same_values(net(x, under), y)


def test_an_export_for_a_gpu_is_proved_again_for_the_hardware_scope(monkeypatch, tmp_path):
    assert en.Runtime("torch").scope("float16").kind == "portable"
    # The CPU stands in for a GPU.
    monkeypatch.setattr(en.Runtime, "_kind_of_scope", lambda self: "hardware")
    assert en.Runtime("torch").scope("float16").kind == "hardware"
    relu, verdicts = en.Activation("relu", "float16"), []

    def verify_and_record(*arguments):
        verdicts.append(verify_claim(*arguments))
        return verdicts[-1]

    monkeypatch.setattr("exactnet._interop.runtimes.export.verify_claim", verify_and_record)
    en.construct([1, 2], [3, 5], relu).to_torch()
    en.construct([1, 2], [3, 5], relu, "hardware").save(tmp_path / "net.safetensors")
    with warnings.catch_warnings(action="error"):
        en.load(tmp_path / "net.safetensors").to_torch()
    assert ["on tensor cores or not" in verdict.reason for verdict in verdicts] == [True, True]


@pytest.mark.parametrize(
    ("options", "name", "message"),
    [
        ({"engine": "v100"}, "bfloat16", "v100 engine does not accept bfloat16"),
        ({"engine": "a100"}, "float8_e5m2", "a100 engine does not accept"),
        ({"engine": "h100"}, "float64", "cannot represent"),
        ({"engine": "h100", "accumulator": "float64"}, "float16", "float32 or float16"),
        ({"engine": "h100", "order": "pairwise"}, "float16", "left to right or in blocks"),
        ({"engine": "h100", "bias_position": "leaf"}, "float16", "not a leaf"),
        ({"engine": "k80"}, "float16", "unknown engine.*b200"),
        ({"narrowed": "total"}, "float16", "needs narrow_every"),
    ],
)
def test_an_execution_that_no_engine_has_is_refused(options, name, message):
    with pytest.raises(en.InputError, match=message):
        en.matmul([1, 2], [3, 4], en.Execution(**options), fmt=name)


@pytest.mark.parametrize("widths", [(0, 25), (257, 25), (8, 41), (8, 25, 24)])
def test_an_engine_past_its_limits_is_refused(widths):
    with pytest.raises(en.InputError, match="must be from 1 to"):
        en.Engine(*widths)


def test_executions_with_engines_compare_print_and_pickle():
    for under in (en.Execution(engine="H100"), en.Execution(engine=en.Engine(8, 20, 13))):
        assert pickle.loads(pickle.dumps(under)) == under
        assert "engine=" in repr(under)
    assert en.Execution(engine="H100") == en.Execution(engine="h100", accumulator="float32")


def test_the_commands_take_engines_and_the_hardware_scope(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "table.csv").write_text("1,7\n2,-0.5\n3,448\n")
    build = "construct table.csv --format float16 --activation gelu -o net.safetensors"
    for line in (f"{build} --under hardware", "verify net.safetensors table.csv --engine a100"):
        assert main(line.split()) == 0
    assert "on a100" in capsys.readouterr().out
    sums = ["sums", "16384", "-16384", "0x1.cp-10", "--format", "float16", "--json"]
    assert main([*sums, "--under", "hardware"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert facts["least"] <= 1.5 * 2.0**-10 <= facts["greatest"]
    assert main([*sums, "--engine", "h100"]) == 0
    assert json.loads(capsys.readouterr().out)["reachable"] == [1.5 * 2.0**-10]
