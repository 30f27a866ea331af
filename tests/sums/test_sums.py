import json
import math

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import exactnet as en
from exactnet._cli import main
from oracle import dense
from oracle.exact import BFLOAT16, E4M3, E5M2, FLOAT16, FLOAT32, FLOAT64, Exact
from oracle.trees import distinct, every_sum, every_tree, every_writing
from support import assert_same_values, by_tier, finite_values, hard_terms

FORMATS = st.sampled_from(
    [Exact(3, 2), E4M3, E5M2, FLOAT16, BFLOAT16, FLOAT32, FLOAT64, Exact(9, 40)]
)


def check_sets_and_bounds(truth, terms, fmt, **options):
    assert_same_values(en.reachable_sums(terms, fmt, **options), truth)
    numbers = [value for value in truth if not math.isnan(value)]
    bounds = en.sum_bounds(terms, fmt, **options)
    ends = numbers or [math.nan]
    assert_same_values([bounds.least, bounds.greatest], [ends[0], ends[-1]])
    assert bounds.nan_possible == (len(numbers) < len(truth))


def check_witnesses(truth, terms, fmt, **options):
    for value in [*truth[:3], *truth[-3:]]:
        order = en.find_order(terms, fmt, value, **options)
        assert_same_values(en.ordered_sum(terms, fmt, order, **options), value)
        beside = float(en.Format(fmt).next_up(value))
        if beside == beside and beside not in truth:
            assert en.find_order(terms, fmt, beside, **options) is None


@settings(max_examples=by_tier(80, 250))
@given(FORMATS.flatmap(lambda exact: st.tuples(st.just(exact), hard_terms(exact, 8))))
@example((FLOAT16, [65504, 65504, -65504, -65504, 2.0**-24, 3, 2048, -1]))
@example((FLOAT16, [math.inf, -65504, -65504, 1]))
def test_the_subset_recursion_agrees_with_every_tree(case):
    exact, terms = case
    terms = list(map(float, terms))
    truth = distinct(every_sum(exact, terms))
    check_sets_and_bounds(truth, terms, exact.name)
    check_witnesses(truth, terms, exact.name)


@st.composite
def neurons(draw, formats):
    exact = draw(formats)
    terms = draw(hard_terms(exact, 4))
    parameters = st.floats(-2, 2).map(exact.round) | st.just(1.0) | finite_values(exact)
    weights = draw(st.lists(parameters, min_size=len(terms), max_size=len(terms)))
    cancelling = [-term for term in terms if math.isfinite(term)]
    return exact, terms, weights, draw(parameters | st.sampled_from([0.0, *cancelling]))


@settings(max_examples=by_tier(130, 400))
@given(neurons(FORMATS), st.data())
def test_neurons_under_each_arithmetic(neuron, data):
    exact, terms, weights, bias = neuron
    fma, flush = data.draw(st.tuples(st.booleans(), st.booleans()))
    wide = data.draw(st.sampled_from([exact, FLOAT64] + [FLOAT32] * (exact.bits <= 32)))
    position = data.draw(st.sampled_from(["first", "last", "after-narrowing"]))
    written = [
        each for tree in every_tree(tuple(range(len(terms)))) for each in every_writing(tree)
    ]
    truth = distinct(
        [
            dense.neuron(exact, weights, terms, bias, tree, fma, wide, position, flush)
            for tree in written
        ]
    )
    under = en.Execution("pairwise", fma, wide.name, position, flush)
    check_sets_and_bounds(truth, terms, exact.name, weights=weights, bias=bias, under=under)
    check_witnesses(truth, terms, exact.name, weights=weights, bias=bias, under=under)
    estimate = en.estimate_sum_bounds(terms, exact.name, weights=weights, bias=bias, under=under)
    for value in truth:
        assert (
            estimate.nan_possible
            if value != value
            else estimate.least <= value <= estimate.greatest
        )


@settings(max_examples=by_tier(60, 200))
@given(neurons(st.sampled_from([Exact(3, 2), E4M3])), st.booleans(), st.booleans())
def test_neurons_over_whole_scopes(neuron, portable, may_flush):
    exact, terms, weights, bias = neuron
    truth = distinct(dense.neuron_outcomes(exact, weights, terms, bias, portable, may_flush))
    under = en.Scope("portable" if portable else "any-order", may_flush)
    check_sets_and_bounds(truth, terms, exact.name, weights=weights, bias=bias, under=under)


@pytest.mark.parametrize("overflow", ["nan", "saturate"])
@settings(max_examples=by_tier(30, 100))
@given(data=st.data())
def test_formats_without_infinities(overflow, data):
    fmt = en.Format("float8_e4m3fn", overflow=overflow)
    values = st.sampled_from([*fmt.values(24).tolist(), *fmt.values(None, -24).tolist()])
    terms = data.draw(st.lists(values, min_size=2, max_size=6))
    truth = distinct([float(en.ordered_sum(terms, fmt, tree)) for tree in en.AllTrees(len(terms))])
    check_sets_and_bounds(truth, terms, fmt)


def test_a_wider_accumulator_can_give_a_saturating_format_nan():
    fmt, under = (
        en.Format("float8_e4m3fn", overflow="saturate"),
        en.Execution(accumulator="float16"),
    )
    terms, weights = [448] * 4, [96, 96, -96, -96]
    assert math.isnan(en.ordered_sum(terms, fmt, "pairwise", weights=weights, under=under))
    assert en.estimate_sum_bounds(terms, fmt, weights=weights, under=under).nan_possible


def test_permutations_are_not_enough():
    assert en.reachable_sums([2048, 1, 1, 3], "float16").tolist() == [2052, 2054]
    assert en.find_order([2048, 1, 1, 3], "float16", 2054) == en.Order(((0, 3), (1, 2)))


def test_cases_that_libraries_disagree_on():
    cancelling = [-2.5, -1.5, float.fromhex("-0x1.3d8p-2"), 0.5, 1.5, 2.5]
    expected = [float.fromhex(f"0x1.{digits}p-3") for digits in ("8", "84", "85", "88")]
    assert en.reachable_sums(cancelling, "float16").tolist() == expected
    assert en.ordered_sum([1] * 3000, "float16") == 2048

    linear = {"weights": [1, 1], "bias": -256}
    assert en.reachable_sums([256, 1], "bfloat16", **linear).tolist() == [0]
    assert en.reachable_sums([256, 1], "bfloat16", **linear, under="portable").tolist() == [0, 1]

    swallowed = [2**24, *[1] * 6, -(2**24)]
    assert en.reachable_sums(swallowed, "float32", weights=[1] * 8, bias=0).tolist() == [*range(9)]

    w, x, c = map(float.fromhex, ["0x1.82cp+5", "0x1.d2p-17", "0x1.fd8p-4"])
    fused = en.ordered_sum([c, x], "float16", weights=[1, w], under=en.Execution(fma=True))
    assert fused == float.fromhex("0x1.004p-3")


def test_repeated_terms_reach_further():
    bounds = en.sum_bounds([1] * 3000, "float16")
    assert bounds.least == 2048
    assert bounds.greatest > 3000
    assert 2048 in en.reachable_sums([2048, *[1] * 60], "float16")


def test_the_stated_sizes_are_within_the_budget():
    """Only the slow tier has the full sizes."""
    terms = np.float16(np.random.default_rng(0).normal(size=by_tier(16, 22)))
    bounds, estimate = en.sum_bounds(terms, "float16"), en.estimate_sum_bounds(terms, "float16")
    assert estimate.least <= bounds.least <= estimate.lowest_found
    assert estimate.highest_found <= bounds.greatest <= estimate.greatest
    terms = terms[: by_tier(11, 14)]
    values, bounds = en.reachable_sums(terms, "float16"), en.sum_bounds(terms, "float16")
    assert (values[0], values[-1]) == (bounds.least, bounds.greatest)


def test_an_estimate_comes_with_its_orders_at_any_length():
    terms = np.float32(np.random.default_rng(1).normal(size=20_000))
    estimate = en.estimate_sum_bounds(terms, "float32")
    assert en.ordered_sum(terms, "float32", estimate.lowest_order) == estimate.lowest_found
    assert en.ordered_sum(terms, "float32", estimate.highest_order) == estimate.highest_found
    assert estimate.least < estimate.lowest_found < math.fsum(terms) < estimate.highest_found
    assert "not exact" in repr(estimate)


def test_past_the_budget_is_an_error_and_never_none():
    terms = np.float32(np.random.default_rng(2).normal(size=40))
    extreme = en.estimate_sum_bounds(terms, "float32").lowest_found
    assert en.ordered_sum(terms, "float32", en.find_order(terms, "float32", extreme)) == extreme
    reached = np.nextafter(np.float32(extreme), np.float32(np.inf))
    for call in (en.sum_bounds, en.reachable_sums, lambda *sum: en.find_order(*sum, reached)):
        with pytest.raises(en.LimitError, match="estimate_sum_bounds"):
            call(terms, "float32")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: en.sum_bounds([], "float16"), "at least one term"),
        (lambda: en.sum_bounds([1, 0.1], "float16"), r"terms\[1\] is 0.1"),
        (lambda: en.sum_bounds([1, 2], "float16", weights=[1]), "2 terms but 1 weights"),
        (lambda: en.sum_bounds([1], "float16", bias=math.inf), "the bias is inf"),
        (lambda: en.find_order([1], "float16", 0.1), "the result is 0.1"),
        (lambda: en.find_order([1], "float16", 1, under="portable"), "name an Execution"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def command(capsys, words):
    return main(["sums", *words.split(), "--json"]), json.loads(capsys.readouterr().out)


def test_the_command_lists_results_and_finds_a_witness(capsys):
    status, facts = command(capsys, "2048 1 1 3 --format float16 --result 2054")
    assert (status, facts["exact"], facts["reachable"]) == (0, "2053.0", [2052, 2054])
    assert en.ordered_sum([2048, 1, 1, 3], "float16", facts["order"]) == 2054
    facts = command(capsys, "65504 65504 -inf -0x1p-3 --format float16")[1]
    assert facts["reachable"] == ["-inf", "nan"]


def test_the_command_says_what_else_would_give_a_result(capsys):
    status, facts = command(capsys, "256 1 --weights 1 1 --bias -256 --format bf16 --result 1")
    explained = {each["arithmetic"]: each["status"] for each in facts["alternatives"]}
    assert (status, facts["status"]) == (1, "unreachable")
    assert explained["with a float32 accumulator"] == "reachable"
    assert explained["with FMA"] == "unreachable"


def test_the_command_says_when_it_is_not_exact(capsys):
    terms = " ".join(map(str, np.float32(np.random.default_rng(2).normal(size=40))))
    facts = command(capsys, f"{terms} --format float32")[1]
    assert not facts["bounds_are_exact"]
    beyond = np.nextafter(np.float32(facts["lowest_found"]), np.float32(-np.inf))
    assert command(capsys, f"{terms} --format float32 --result {beyond}")[0] == 3
