"""VNN-LIB properties, against a brute force in exact fractions."""

import math
import operator
from collections import Counter
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import exactnet as en
from support import assert_same_values, doubles, grid
from trained import (
    EIGHT_BITS,
    SCOPES,
    drawn_box,
    drawn_network,
    drawn_runs,
    every_point,
    perceptron,
    some_points,
)

RELATIONS = {"<=": operator.le, "<": operator.lt, ">=": operator.ge, ">": operator.gt}
ONE = en.Network.from_steps([([[1]], [0])], "float16")


def decimal(number):
    return f"{Decimal(float(number)):f}"


@pytest.fixture
def check(tmp_path):
    """Verifies assertions on the box from `low` to `high`, and replays a refutation."""

    def run(net, low, high, *assertions, **options):
        lines = [f"(declare-const X_{i} Real)" for i in range(net.widths[0])]
        lines += [f"(declare-const Y_{i} Real)" for i in range(net.widths[-1])]
        for relation, ends in [(">=", low), ("<=", high)]:
            lines += [f"(assert ({relation} X_{i} {decimal(end)}))" for i, end in enumerate(ends)]
        path = tmp_path / "property.vnnlib"
        path.write_text("\n".join([*lines, *(f"(assert {each})" for each in assertions)]))
        verdict = en.verify_property(net, path, **options)
        if verdict.status == "refuted":
            least, greatest = doubles(net.format.round([low, high]))
            assert ((least <= doubles(verdict.input)) & (doubles(verdict.input) <= greatest)).all()
            again = net([verdict.input], verdict.execution, member=verdict.member)
            assert_same_values(again.ravel(), verdict.got)
        return verdict

    return run


def drawn_clauses(rng, values):
    """Inequalities (coefficients, relation, limit), with limits near the extremes of `values`."""

    def inequality():
        coefficients = rng.integers(-2, 3, values.shape[1]) * (rng.random(values.shape[1]) < 0.5)
        coefficients[rng.integers(-2, 0)] = rng.choice([-1, 1, 3])
        sums, relation = values @ coefficients, str(rng.choice(list(RELATIONS)))
        extreme, outwards = (sums.min(), -1) if "<" in relation else (sums.max(), 1)
        return (
            coefficients,
            relation,
            extreme + outwards * np.ptp(sums) * rng.choice([-0.1, 0, 0.1, 1]),
        )

    return [[inequality() for _ in range(rng.integers(1, 3))] for _ in range(rng.integers(1, 3))]


def as_text(clauses, inputs):
    def inequality(coefficients, relation, limit):
        names = [f"X_{i}" if i < inputs else f"Y_{i - inputs}" for i in range(len(coefficients))]
        terms = " ".join(f"(* {c} {name})" for c, name in zip(coefficients, names, strict=True))
        return f"({relation} (+ {terms}) {decimal(limit)})"

    conjunctions = (" ".join(inequality(*each) for each in clause) for clause in clauses)
    return f"(or {' '.join(f'(and {each})' for each in conjunctions)})"


def violates(clauses, values):
    def holds(coefficients, relation, limit):
        terms = [(int(c), value) for c, value in zip(coefficients, values, strict=True) if c]
        if infinities := [c * value for c, value in terms if math.isinf(value)]:
            return RELATIONS[relation](np.nan_to_num(sum(infinities), nan=limit), limit)
        return RELATIONS[relation](sum(c * Fraction(value) for c, value in terms), Fraction(limit))

    return np.isnan(values).any() or any(all(holds(*it) for it in clause) for clause in clauses)


def check_drawn(check, rng, net, scope, low, high, x):
    runs = [np.hstack([x, doubles(net(x, run))]) for run in drawn_runs(rng, net, scope, 10)]
    values = np.unique(np.vstack(runs), axis=0)
    clauses = drawn_clauses(rng, np.nan_to_num(values, posinf=0, neginf=0))
    verdict = check(net, low, high, as_text(clauses, len(low)), under=scope, timeout=20)
    if verdict.status == "proved":
        assert not any(violates(clauses, row) for row in values.tolist())
    if verdict.status == "refuted":
        assert violates(clauses, [*doubles(verdict.input).tolist(), *doubles(verdict.got).tolist()])
    return verdict.status


@pytest.mark.parametrize(("fmt", "batch"), grid(EIGHT_BITS, range(8), usual=lambda _, n: n == 0))
def test_no_input_of_an_8_bit_format_contradicts_a_verdict(fmt, batch, check):
    counts = Counter()
    for seed in range(30):
        rng = np.random.default_rng([batch, seed])
        net, scope = drawn_network(rng, fmt, 2, 2), [*SCOPES, en.Execution("pairwise")][seed % 5]
        low, high = drawn_box(rng, net)
        counts[
            check_drawn(check, rng, net, scope, low, high, every_point(net.format, low, high))
        ] += 1
    assert counts["unknown"] <= 6
    assert min(counts["proved"], counts["refuted"]) >= 5


@pytest.mark.parametrize(
    ("fmt", "batch"), grid(["float16", "bfloat16", "float32"], range(4), usual=lambda _, n: n == 0)
)
def test_no_sample_of_a_wider_format_contradicts_a_verdict(fmt, batch, check):
    counts = Counter()
    for seed in range(16):
        rng = np.random.default_rng([batch, seed])
        net = drawn_network(rng, fmt, 2, 2, widest=12, scale=0.5)
        low, high = drawn_box(rng, net)
        x = some_points(rng, net.format, low, high)
        counts[check_drawn(check, rng, net, SCOPES[seed % 4], low, high, x)] += 1
    assert counts["unknown"] <= 5
    assert min(counts["proved"], counts["refuted"]) >= 2


def test_a_box_in_which_both_relus_are_active_cannot_be_left(check):
    layers = [([[1, 1], [1, -1]], [2, 0]), ([[1, -1]], [-2])]
    net = en.Network(layers, en.Activation("relu", "float32"))
    box = [-33 / 64, -65 / 64], [-31 / 64, -63 / 64]
    assert check(net, *box, "(or (<= Y_0 -2.125) (>= Y_0 -1.875))")
    assert not check(net, *box, "(or (<= Y_0 -2.125) (>= Y_0 -1.97))")


@pytest.mark.parametrize(
    ("assertion", "violated_at"),
    [
        ("(>= Y_0 1)", 1),
        ("(> Y_0 1)", None),
        ("(>= Y_0 1.0000000000000000000000001)", None),
        ("(> Y_0 0.9999999999999999999999999)", 1),
        ("(and (< X_0 0.9997) (> Y_0 0.9995))", 2047 / 2048),
        ("(and (< X_0 0.9997) (> Y_0 0.99952))", None),
        ("(and (< X_0 0.9998) (> Y_0 0.99952))", 1),
        ("(and (> X_0 0) (< Y_0 0.00000001))", 0),
        ("(and (>= Y_0 0.1) (<= Y_0 0.1))", None),
        ("(and (>= (* 3 Y_0) 1.5) (<= (* 0.1 Y_0) 0.05))", 0.5),
        ("(> Y_0 X_0)", None),
        ("(>= Y_0 1e400)", None),
        ("(and (>= X_0 1) (<= (* 1e-400 Y_0) 1e-400))", 1),
    ],
)
def test_decimals_are_exact(assertion, violated_at, check):
    verdict = check(ONE, [0], [1], assertion)
    assert (None if verdict else verdict.input.item()) == violated_at


def test_an_order_that_alone_violates_is_found(check):
    net = en.Network.from_steps([([[1, 1, 1]], [0])], "float16")
    box = [2040, 0, 0], [2048, 1, 1]
    assert check(net, *box, "(> Y_0 2048)", under=en.Execution())
    assert check(net, *box, "(> Y_0 2048)", under="any-order").got == 2050
    assert check(net, *box, "(> Y_0 2050)")


def test_nan_is_a_violation_and_infinities_compare(check):
    double = ([[2], [2]], [0, 0])
    net = en.Network.from_steps([double, ([[1, -1]], [0])], "float16")
    assert check(net, [0], [32752], "(> Y_0 0)")
    assert np.isnan(check(net, [0], [32768], "(> Y_0 0)").got)
    net = en.Network.from_steps([double], "float16")
    assert check(net, [32768], [33000], "(or (> Y_0 Y_1) (<= Y_0 1e300))")
    assert not check(net, [32768], [33000], "(>= Y_0 Y_1)")


def test_nan_counts_only_at_inputs_that_the_file_allows(check):
    net = en.Network.from_steps([([[1, 1]], [0]), ([[0]], [0])], "float16")
    box = [0, 0], [60000, 60000]
    assert check(net, *box, "(<= (+ X_0 X_1) 60000)", "(>= Y_0 1)")
    verdict = check(net, *box, "(<= (+ X_0 X_1) 66000)", "(>= Y_0 1)")
    assert np.isnan(verdict.got)
    assert 65520 <= doubles(verdict.input).sum() <= 66000


def test_a_huge_weight_on_a_subnormal_is_not_lost(check):
    net = en.Network.from_steps([([[2.0**1000]], [0])], "float64")
    assert check(net, [0], [5e-324], "(>= Y_0 1e-23)").got == 2.0**-74


def test_an_engine_aligns_by_its_own_operands_and_not_those_of_another_layer(check):
    operands = en.Format(exponent_bits=5, fraction_bits=2, bias=22)
    runs = [
        en.Execution(operands=operands, accumulator="float32"),
        en.Execution(engine=en.Engine(2, 4)),
    ]
    net = en.Network.from_steps([([[1]], [0]), ([[2.0**-20]], [0])], "float16")
    assert check(net, [256], [320], "(<= Y_0 0)", under=runs).got == 0


def test_a_violation_on_an_edge_of_a_plateau_is_found(check):
    """The output is zero unless ten inputs are all within a hundredth of their ends."""
    signs = np.resize([1, -1], 10)
    net = en.Network([([signs], [-9.99]), ([[1]], [0])], en.Activation("relu", "float64"))
    assert check(net, [-1] * 10, [1] * 10, "(> Y_0 0)").got > 0


def test_a_needle_in_a_wide_box_is_found(check):
    """The output passes 0.99 only within a millionth of one point in four dimensions."""
    centre = np.float32([0.3, -0.6, 0.11, 0.9])
    distances = np.vstack([np.eye(4), -np.eye(4)]), np.hstack([-centre, centre])
    layers = [distances, (np.full((1, 8), -1e4), [1]), ([[1]], [0])]
    net = en.Network(layers, en.Activation("relu", "float32"))
    verdict = check(net, [-1] * 4, [1] * 4, "(> Y_0 0.99)", timeout=60)
    assert np.abs(verdict.input - centre).sum() < 1e-6


def test_each_box_of_a_disjunction_has_its_own_clauses(check):
    either = "(or (and (<= X_0 0.25) (>= Y_0 0.5)) (and (>= X_0 0.75) (<= Y_0 {})))"
    assert check(ONE, [0], [1], either.format(0.7))
    assert check(ONE, [0], [1], either.format(0.75)).input == 0.75


@pytest.mark.parametrize("fmt", [np.float16, np.float32, np.float64])
def test_an_input_that_is_fixed_at_a_decimal_is_its_nearest_value(fmt, check):
    net = en.Network.from_steps([([[1]], [0])], fmt)
    for fixed in ["(= X_0 0.1)", "(or (= X_0 0.1) (and (= X_0 0.5) (>= Y_0 1)))"]:
        assert check(net, [0], [1], fixed, "(>= Y_0 0)").input == fmt("0.1")
        assert check(net, [0], [1], fixed, f"(not (= Y_0 {decimal(fmt('0.1'))}))")
    assert "some real inputs in the box round" in check(net, [0], [1], "(= X_0 0.1)").reason


def test_a_range_covers_all_that_its_numbers_round_to_and_no_more(check):
    rng = np.random.default_rng(0)
    for low, width in zip(rng.normal(size=20), 10.0 ** rng.uniform(-6, -2, 20), strict=True):
        box, (least, greatest) = ([low], [low + width]), np.float16([low, low + width])
        assert check(ONE, *box, f"(or (< Y_0 {decimal(least)}) (> Y_0 {decimal(greatest)}))")
        assert check(ONE, *box, f"(<= Y_0 {decimal(least)})").input == least
        assert check(ONE, *box, f"(>= Y_0 {decimal(greatest)})").input == greatest
        bounds = en.output_bounds(ONE, en.Box(low, low + width))
        assert (bounds.least, bounds.greatest) == (least, greatest)


def test_a_decimal_next_to_a_tie_is_rounded_both_directly_and_through_float64(check):
    fixed = "(= X_0 2049.00000000000000000001)"
    for value in (2048, 2050):
        assert check(ONE, [0], [4096], fixed, f"(= Y_0 {value})").input == value


def test_a_condition_on_several_inputs_holds_before_they_are_rounded(check):
    """No two float16 values add up to 0.1, but two real numbers do."""
    net, box = en.Network.from_steps([([[1, 1]], [0])], "float16"), ([0.04] * 2, [0.06] * 2)
    verdict = check(net, *box, "(= (+ X_0 X_1) 0.1)", "(>= Y_0 0)")
    assert (verdict.status, verdict.method) == ("unknown", "rounding")
    assert check(net, *box, "(= (+ X_0 X_1) 0.1)", "(>= Y_0 0.101)")
    assert not check(net, *box, "(<= (+ X_0 X_1) 0.1)", "(>= Y_0 0.099)")


@pytest.mark.parametrize(
    ("ends", "condition"),
    [
        ("(>= X_0 0.1)", "(< (+ X_0 X_1) 0.1)"),
        ("(= X_0 0.1)", "(< (+ X_0 X_1) 0.1)"),
        ("(> X_0 0)", "(<= (+ X_0 X_1) 0)"),
    ],
)
def test_a_value_just_outside_the_box_does_not_meet_a_condition_for_it(ends, condition, check):
    """No real input meets the condition. The value that the low corner rounds to does."""
    net = en.Network.from_steps([([[1, 1]], [0])], "float16")
    verdict = check(net, [0, 0], [1, 1], ends, f"(or (>= Y_0 5) {condition})")
    assert (verdict.status, verdict.method) == ("unknown", "rounding")
    verdict = check(net, [0, 0], [1, 1], ends, "(<= (+ X_0 X_1) 0.2)", "(<= Y_0 0.1)")
    assert verdict.status == "refuted"


def test_a_real_input_meets_a_condition_that_its_rounded_value_does_not(check):
    """The only input is (0.1, 0), and 0.1 rounds down."""
    net = en.Network.from_steps([([[1, 1]], [0])], "float16")
    only = net, [0, 0], [1, 0], "(= X_0 0.1)", "(>= (+ X_0 X_1) 0.1)"
    verdict = check(*only, "(< Y_0 0.1)")
    assert (verdict.status, verdict.input.tolist()) == ("refuted", [np.float16(0.1), 0])
    # Beside an output, an input means its rounded value.
    assert check(*only, "(>= Y_0 X_0)").status == "refuted"
    assert check(*only, "(< Y_0 X_0)").status == "proved"


def test_inputs_of_a_float_type_meet_a_condition_exactly():
    """Of two different values from 1, the greater is at least 1 + 2⁻¹⁰."""
    net = en.Network.from_steps([([[0, 1]], [0])], "float16")
    text = """(declare-network f (declare-input X float16 [2]) (declare-output Y float16 []))
        (assert (and (<= 1 X[0] 1.01) (<= 1 X[1] 1.01) (< X[0] X[1]) ({} Y 1.0009765625)))"""
    assert en.verify_property(net, text.format("<"))
    assert en.verify_property(net, text.format("<=")).input.tolist() == [1, 1 + 2**-10]


@pytest.mark.parametrize("assertion", ["(>= X_0 2)", "false", "(>= (+ X_0 X_1) 3)"])
def test_a_property_without_inputs_is_an_error(assertion, check):
    net = en.Network.from_steps([([[1, 1]], [0])], "float16")
    with pytest.raises(en.InputError, match="allows no input"):
        check(net, [0, 0], [1, 1], assertion, "(>= Y_0 0)")


def test_a_range_that_overflows_is_an_error(check):
    for low, high in [(1e6, 1e7), (0, 65520)]:
        with pytest.raises(en.InputError, match="overflows float16"):
            check(ONE, [low], [high], "(>= Y_0 70000)")
        with pytest.raises(en.InputError, match="overflows float16"):
            en.output_bounds(ONE, en.Box(low, high))
    assert en.output_bounds(ONE, en.Box(0, math.inf)).greatest == 65504


def test_time_may_run_out_while_the_clauses_are_expanded(check):
    choices = [f"(or (<= Y_0 {-index}) (>= Y_0 {index}))" for index in range(2, 18)]
    verdict = check(ONE, [0], [1], *choices, timeout=0)
    assert (verdict.method, verdict.input) == ("timeout", None)


def test_time_running_out_says_how_much_is_left(check):
    net = perceptron(np.random.default_rng(0), [30, 64, 64, 64, 1], "float32")
    verdict = check(net, [-1] * 30, [1] * 30, "(> Y_0 12)", timeout=0)
    assert (verdict.status, verdict.method) == ("unknown", "timeout")
    assert "after 0 boxes, 100% of the box is left" in verdict.reason
    assert check(net, [-1] * 30, [1] * 30, "(> Y_0 12)", timeout=0.2).method == "timeout"


def test_rounding_too_close_to_call_is_unknown(check):
    """Both outputs are one sum, so only trees that differ by neuron set them apart."""
    net = en.Network.from_steps([([[1, 1, 1]] * 2, [0, 0])], "float16")
    verdict = check(net, [2048, 1, 1], [2048, 1, 1], "(> Y_0 Y_1)")
    assert (verdict.status, verdict.method) == ("unknown", "rounding")
    assert verdict.input.tolist() == [2048, 1, 1]


def test_the_counterexample_does_not_depend_on_the_threads(check, monkeypatch):
    net = perceptron(np.random.default_rng(3), [4, 24, 24, 24, 1], "float32")
    x = some_points(np.random.default_rng(0), net.format, -np.ones(4), np.ones(4), 2000)
    found = set()
    for threads in "135":
        monkeypatch.setenv("RAYON_NUM_THREADS", threads)
        found.add(
            check(net, [-1] * 4, [1] * 4, f"(>= Y_0 {decimal(net(x).max())})").input.tobytes()
        )
    assert len(found) == 1


@pytest.mark.usefixtures("long_arrays_only")
def test_bad_arguments_are_named(check):
    for timeout in (-1, math.nan):
        with pytest.raises(en.InputError, match="timeout is"):
            check(ONE, [0], [1], "(> Y_0 1)", timeout=timeout)
    with pytest.raises(en.InputError, match="Y_1"):
        check(ONE, [0], [1], "(> Y_1 1)")
    sampled = en.Network([([[1]], [0])] * 2, en.Activation.capture(np.tanh, "float32"))
    with pytest.raises(en.InputError, match="needs the activation's range"):
        check(sampled, [0], [1], "(> Y_0 1)")
