"""The small checker: against the prover, the brute force and the engines."""

import math
import signal
from collections import Counter

import numpy as np
import pytest

import exactnet as en
from exactnet._cli import main
from oracle import dense
from oracle.exact import E4M3, FLOAT16, Exact
from support import TEN, doubles, grid, hard_points, random_targets, reference

HALF = en.Format("float16")
RELU = en.Activation("relu", HALF)
LAYOUTS = ["sparse", "compact"]
KINDS = ["any-order", "portable", "hardware"]


def constructed(activation, count, under="portable", layout="sparse"):
    fmt = activation.format
    x = hard_points(fmt, count)
    y = random_targets(fmt, len(x))
    return en.construct(x, y, activation, under, layout=layout), x, y


def is_usual(name, layout, kind):
    return (name, layout, kind) in [
        ("relu", "compact", "portable"),
        ("gelu", "sparse", "any-order"),
        ("identity", "compact", "hardware"),
    ]


@pytest.mark.parametrize(("name", "layout", "kind"), grid(TEN, LAYOUTS, KINDS, usual=is_usual))
def test_constructed_networks_are_proved(name, layout, kind):
    net, _, _ = constructed(en.Activation(name, HALF), 1500, kind, layout)
    verdict = en.recheck(net)
    assert verdict
    assert "all 1,500 inputs" in verdict.reason


@pytest.mark.slow
@pytest.mark.parametrize("name", TEN)
def test_all_of_float16_is_proved(name):
    x = HALF.values()
    y = random_targets(HALF, len(x))
    assert en.recheck(en.construct(x, y, en.Activation(name, HALF), "hardware", layout="compact"))


FORMATS = [
    *map(en.Format, ["bfloat16", "e9m6", "e5m2", "e4m3fn", "e4m3fnuz", "e4m3b11fnuz", "e2m1fn"]),
    *map(en.Format, ["binary8p4se", "binary8p3sf"]),
    en.Format("e5m2", overflow="saturate"),
    en.Format(exponent_bits=4, fraction_bits=3, bias=9),
]


@pytest.mark.parametrize("fmt", FORMATS, ids=str)
def test_every_kind_of_format(fmt):
    x = hard_points(fmt, 100) if fmt.bits > 8 else fmt.values()
    y = np.random.default_rng(0).permutation(x)
    net = en.construct(x, y, en.Activation("relu", fmt))
    assert en.recheck(net)
    assert en.recheck(net, x, np.roll(y, 1)).status == "refuted"


@pytest.mark.parametrize("fmt", [each for each in FORMATS if each.bits <= 8], ids=str)
def test_every_product_is_rounded_as_the_format_rounds_it(fmt):
    x = fmt.values()
    for weight in x[:: len(x) // 12]:
        net = en.Network([([[weight]], [0])], en.Activation("relu", fmt))
        y = doubles(fmt.mul(weight, x))
        assert en.recheck(net, x[~np.isnan(y)], y[~np.isnan(y)], "any-order")
        for overflowing in x[np.isnan(y)][-1:]:
            assert en.recheck(net, [overflowing], [fmt.greatest], "any-order").status == "unknown"


def test_flushing_bands_several_columns_and_pieces():
    x = np.arange(1.0, 41.0)
    flushing = en.Scope("hardware", may_flush_subnormals=True)
    assert en.recheck(en.construct(x, -x, en.Activation("tanh", HALF), flushing))

    band = en.Activation.any_of(RELU, en.Activation("gelu", HALF))
    assert en.recheck(en.construct(x, x[::-1], band))

    assert en.recheck(en.construct(x.reshape(20, 2), x[::-1].reshape(20, 2), RELU))

    net = en.construct(en.Interval(1, 4), en.Piecewise([2], [5, 7]), RELU)
    assert "all 2,049 inputs" in en.recheck(net).reason
    verdict = en.recheck(net, en.Interval(1, 4), en.Piecewise([3], [5, 7]))
    assert (verdict.status, verdict.row, verdict.input, verdict.expected) == ("refuted", None, 2, 5)


def test_a_member_of_a_band_that_misses_is_not_overlooked():
    layers = [([[1]], [0]), ([[1]], [0])]
    band = en.Activation.any_of(RELU, en.Activation("identity", HALF))
    assert en.recheck(en.Network(layers, RELU), [-1, 1], [0, 1])
    assert en.recheck(en.Network(layers, band), [-1, 1], [0, 1]).status == "unknown"


def test_chosen_results_at_infinity_are_used():
    layers = [([[65504]], [0]), ([[1]], [0])]
    tanh = en.Activation("tanh", HALF)
    assert en.recheck(en.Network(layers, tanh), [2], [1])
    assert en.recheck(en.Network(layers, tanh.with_infinities(-3, 3)), [2], [3])


FLUSHING = en.Scope("portable", may_flush_subnormals=True)


@pytest.mark.parametrize(
    ("weights", "bias", "x", "y", "right", "wrong"),
    [
        ([1, 1], -2048, [2048, 1], 0, "any-order", "portable"),
        # A subnormal factor makes an engine cut the bias down to a tie.
        ([2**-24], 2**-20 + 2**-24, [2**15], 2**-9 + 2**-19, "portable", "hardware"),
        ([2**-15], 0, [2**15], 1, "hardware", FLUSHING),
        ([2**15], 0, [2**-15], 1, "hardware", FLUSHING),
        ([2**-8], 0, [2**-8], 2**-16, "hardware", FLUSHING),
    ],
)
def test_what_only_a_wider_scope_misses_is_not_proved_there(weights, bias, x, y, right, wrong):
    net = en.Network([([weights], [bias])], RELU)
    assert en.recheck(net, [x], [y], right)
    assert en.verify(net, [x], [y], wrong).status == "refuted"
    assert en.recheck(net, [x], [y], wrong).status == "unknown"


def test_a_product_may_be_flushed_before_it_is_rounded():
    weight, x = 1 - 2**-11, 2**-14
    assert dense.neuron_outcomes(FLOAT16, [weight], [x], 0.0, False, may_flush=True) == {0, x}
    net, flushing = en.Network([([[weight]], [0])], RELU), en.Scope("any-order", True)
    assert en.recheck(net, [x], [x], "any-order")
    assert [en.recheck(net, [x], [y], flushing).status for y in (0, x)] == ["unknown"] * 2


def drawn_layers(rng, fmt, widths):
    def values(*shape):
        sizes = rng.choice([0, 0, 1, 1, 1.25, 1.5, 1.75], shape) * 2.0 ** rng.integers(-3, 3, shape)
        sizes *= rng.choice([1, fmt.least_normal, fmt.greatest / 8], shape, p=[0.9, 0.05, 0.05])
        return doubles(fmt.round(sizes * rng.choice([-1, 1], shape))).tolist()

    shapes = zip(widths[1:], widths, strict=False)
    return [(values(rows, columns), values(rows)) for rows, columns in shapes], values(widths[0])


@pytest.mark.parametrize("exact", [Exact(3, 2), E4M3, FLOAT16], ids=lambda f: f.name)
def test_verdicts_agree_with_every_tree_and_rounding(exact):
    rng, fmt, seen = np.random.default_rng(0), en.Format(exact.name), Counter()
    activations = {name: en.Activation(name, fmt) for name in ["relu", "tanh", "sin"]}
    for _ in range(60):
        layers, x = drawn_layers(rng, fmt, [2, rng.integers(1, 4), 1])
        name, is_portable, may_flush = rng.choice(list(activations)), *(rng.random(2) < [0.5, 0.2])
        band = lambda value, name=name: {reference(name, exact)(value)}  # noqa: E731
        [truth] = dense.outcomes(exact, layers, band, x, is_portable, may_flush)
        net = en.Network(layers, activations[name])
        scope = en.Scope("portable" if is_portable else "any-order", bool(may_flush))
        for y in {0.0, *(value for value in truth if not math.isnan(value))}:
            status = en.recheck(net, [x], [y], scope).status
            assert {"proved": truth == {y}, "refuted": y not in truth, "unknown": True}[status]
            seen[status, truth == {y}] += 1
    assert seen["proved", True] >= max(20, 9 * seen["unknown", True]), seen
    assert seen["refuted", False] >= 20, seen


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float8_e5m2", "float8_e4m3fn"])
def test_what_is_proved_for_hardware_holds_on_the_engines(name):
    rng, fmt, proved = np.random.default_rng(1), en.Format(name), 0
    relu = en.Activation("relu", fmt)
    engines = {16: ["a100", "h100"], 8: ["ada", "h100"]}[fmt.bits] + ["v100"] * (fmt == HALF)
    runs = [
        en.Execution(engine=engine, accumulator=accumulator, bias_position=position)
        for engine in engines
        for accumulator in ["float32"] + ["float16"] * (name != "bfloat16")
        for position in ["first", "last"]
    ]
    for _ in range(30):
        layers, x = drawn_layers(rng, fmt, [rng.integers(1, 9), 1])
        net = en.Network(layers, relu)
        y = np.nan_to_num(doubles(net([x])), nan=0, posinf=math.inf, neginf=-math.inf)
        if en.recheck(net, [x], y, "hardware").status == "proved":
            proved += 1
            assert all(doubles(net([x], under=run)) == y for run in runs)
            assert en.verify(net, [x], y, "hardware").status != "refuted"
    assert proved >= 12


def test_damaged_networks_get_the_provers_verdict_or_none():
    rng, seen = np.random.default_rng(2), Counter()
    net, x, y = constructed(en.Activation("gelu", HALF), 12)
    for _ in range(40):
        layers = [(layer.to_dense(), layer.bias) for layer in net.layers]
        weights = layers[rng.integers(len(layers))][0].reshape(-1)
        at = rng.choice(np.flatnonzero(weights))
        weights[at] = rng.choice([0, -weights[at], weights[at] / 2, weights[at] * 0.999])
        damaged = en.Network(layers, net.activation)
        seen[en.verify(damaged, x, y).status, en.recheck(damaged, x, y).status] += 1
    assert not seen["refuted", "proved"]
    assert not seen["proved", "refuted"]
    assert seen["refuted", "refuted"] >= 15
    assert seen["proved", "proved"] >= 3


def test_a_refutation_names_the_row():
    net = en.construct([3, 1, 2], [30, 10, 20], RELU)
    verdict = en.recheck(net, [3, 1, 2], [31, 10, 20])
    assert (verdict.status, verdict.row, verdict.input, verdict.expected) == ("refuted", 0, 3, 31)


COPY = [([[1]], [0])]


@pytest.mark.parametrize(
    ("net", "under", "reason"),
    [
        (en.Network(COPY, RELU), en.Execution(), "only the scopes"),
        (en.Network(COPY, RELU), en.Scope("any-order", accumulator="float32"), "only the scopes"),
        (en.Network(COPY, en.Activation("relu", "float32")), None, "more than 16 bits"),
        (en.Network(COPY, en.Activation("relu", "e10m2")), None, "wider range"),
        (en.Network.from_steps([*COPY, "relu"], HALF), None, "no steps"),
    ],
)
def test_what_the_checker_does_not_know_is_unknown(net, under, reason):
    verdict = en.recheck(net, [1], [1], under)
    assert verdict.status == "unknown"
    assert reason in verdict.reason


def test_a_network_without_a_table_needs_one():
    with pytest.raises(en.InputError, match="no table of its own"):
        en.recheck(en.Network(COPY, RELU))


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    en.construct([1, 2], [5, 6], RELU).save("net")
    (tmp_path / "right.csv").write_text("1,5\n2,6\n")
    (tmp_path / "wrong.csv").write_text("1,5\n2,7\n")
    for arguments, status, words in [
        ("", 0, "the small checker confirms"),
        ("right.csv", 0, "the small checker confirms"),
        ("wrong.csv", 1, "line 2"),
        ("--under pairwise", 3, "only the scopes"),
        ("property.vnnlib", 2, "--recheck is for a table"),
    ]:
        assert main(["verify", "net", *arguments.split(), "--recheck"]) == status
        assert words in " ".join("".join(capsys.readouterr()).split())


def test_ctrl_c_stops_it(monkeypatch):
    # Every neuron changes at every input, so the whole check would take minutes.
    width, x = 500, HALF.values()[HALF.values() > 0]
    layers = [(np.ones((width, 1)), np.zeros(width))]
    layers += [(np.full((width, width), 2.0**-12), np.zeros(width))] * 2
    net, shown = en.Network([*layers, (np.zeros((1, width)), [0])], RELU), []

    def interrupt(_, stage, done, total):
        if stage == "rechecking":
            shown.append(done / total)
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("exactnet._progress.Meter.show", interrupt)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            en.recheck(net, x, np.zeros(len(x)))
    finally:
        signal.signal(signal.SIGINT, before)
    assert len(shown) == 1
    assert shown[0] < 1
