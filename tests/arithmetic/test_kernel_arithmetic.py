"""Executions as kernels have them, and the scope of a given accumulator."""

import itertools
import math
import pickle
from collections import Counter
from functools import partial

import numpy as np
import pytest
from gfloat import formats
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnet as en
from oracle import dense
from oracle.modes import MODES, Moded, ieee, p3109, patterns
from oracle.trees import distinct, every_tree, every_writing
from support import (
    ORDERS,
    assert_holds,
    assert_replays,
    assert_same_values,
    by_tier,
    doubles,
    on_every_back_end,
    random_targets,
    trees,
)

HALF, SINGLE, DOUBLE = ieee(5, 10), ieee(8, 23), ieee(11, 52)
# A format, whether it saturates, and formats for its accumulator and its operands.
FAMILIES = [
    (ieee(3, 2), False, [ieee(4, 4), SINGLE], [ieee(2, 1), formats.format_info_ocp_e2m1]),
    (ieee(4, 3), False, [HALF, SINGLE], [ieee(3, 2), ieee(4, 1)]),
    (ieee(3, 2), True, [ieee(3, 3), SINGLE], [ieee(3, 1)]),
    (formats.format_info_ocp_e4m3, False, [HALF], [formats.format_info_ocp_e2m3]),
    (formats.format_info_ocp_e4m3, True, [HALF], [formats.format_info_ocp_e3m2]),
    (p3109(6, 3), False, [SINGLE], [p3109(4, 2)]),
    (p3109(5, 1), False, [HALF], [p3109(3, 1)]),
    (ieee(3, 3, bias=5), False, [DOUBLE], [ieee(2, 2, bias=2)]),
]


class Family:
    def __init__(self, info, saturates, accumulators, operands):
        self.fmt = en.Format(info, overflow="saturate" if saturates else None)
        self.exact = Moded.of(info, saturates)
        self.accumulators, self.operands = accumulators, operands
        self.numbers = sorted({x + 0.0 for x in patterns(info) if x == x})
        self.finite = [x for x in self.numbers if math.isfinite(x)]

    def __repr__(self):
        return str(self.fmt)

    def weights(self):
        """Those that no format of operands overflows on."""
        most = min(info.max for info in self.operands)
        return st.sampled_from([x for x in self.finite if abs(x) <= most]) | st.just(0.0)

    def draw_execution(self, draw, order, blocks=True):
        """Ours, and the oracle's arguments."""
        mode, position = draw(st.sampled_from(MODES)), draw(st.sampled_from(POSITIONS))
        wide = draw(st.sampled_from([None, *self.accumulators]))
        narrow = draw(st.sampled_from([None, None, *self.operands]))
        fma, flush = draw(st.booleans()), draw(st.sampled_from([False, False, True]))
        size = (
            draw(st.sampled_from([None, None, 1, 2, 3])) if blocks and position != "leaf" else None
        )
        # Such an accumulator would flush normal values of the format.
        flush &= wide is None or 1 - wide.bias <= self.exact.emin
        ours = en.Execution(order, fma, wide, position, flush, mode, narrow, size)
        theirs = {
            "fmt": self.exact.by(mode),
            "fma": fma,
            "wide": wide and Moded.of(wide).by(mode),
            "bias_position": position,
            "flush": flush,
            "operands": narrow and Moded.of(narrow).by(mode),
            "narrow_every": size,
        }
        return ours, theirs


POSITIONS = ["last", "first", "after-narrowing", "leaf"]
FAMILY = st.sampled_from([Family(*family) for family in FAMILIES])


def vector(draw, values, size):
    return draw(st.lists(values, min_size=size, max_size=size))


def draw_layers(draw, family, widest):
    widths = draw(st.lists(st.integers(1, widest), min_size=2, max_size=4))
    biases = st.sampled_from(family.finite) | st.just(0.0)
    return [
        ([vector(draw, family.weights(), n) for _ in range(m)], vector(draw, biases, m))
        for n, m in itertools.pairwise(widths)
    ]


def relu(x):
    return 0.0 if x < 0 else x


def by_oracle(family, layers, x, orders, arithmetics):
    values = x
    for index, (weights, biases) in enumerate(layers):
        values = [family.exact.round(relu(v)) for v in values] if index else values
        options = {"order": orders[index], **arithmetics[index]}
        rows = zip(weights, biases, strict=True)
        values = [dense.neuron(weights=w, inputs=values, bias=b, **options) for w, b in rows]
    return values


@settings(max_examples=by_tier(130, 400))
@given(FAMILY, st.data())
def test_networks_under_an_execution_for_each_layer(family, data):
    layers = draw_layers(data.draw, family, widest=5)
    net = en.Network(layers, en.Activation("relu", family.fmt))
    orders = vector(data.draw, st.sampled_from(ORDERS), net.depth)
    drawn = [family.draw_execution(data.draw, order) for order in orders]
    if data.draw(st.booleans()):
        drawn, orders = drawn[:1] * net.depth, orders[:1] * net.depth
    under, arithmetics = zip(*drawn, strict=True)
    x = [vector(data.draw, st.sampled_from(family.finite), net.widths[0]) for _ in range(3)]
    expected = np.array([by_oracle(family, layers, row, orders, arithmetics) for row in x])
    assert_same_values(on_every_back_end(partial(net, x, under)), expected)
    bounds = en.output_bounds(net, x, under)
    is_within = (bounds.least <= expected) & (expected <= bounds.greatest)
    assert np.where(np.isnan(expected), bounds.nan_possible, is_within).all()
    if not np.isnan(expected[0]).any():
        assert en.verify(net, x[:1], expected[:1], under).status == "proved"
        other = np.where(expected[:1] == 0, family.fmt.greatest, 0)
        assert_replays(net, en.verify(net, x[:1], other, list(under)))


def draw_neuron(draw, family, most):
    terms = draw(st.lists(st.sampled_from(family.numbers), min_size=1, max_size=most))
    terms += [-terms[0]] * draw(st.integers(0, int(len(terms) < most)))
    bias = draw(st.sampled_from(family.finite) | st.just(0.0))
    return {"terms": terms, "weights": vector(draw, family.weights(), len(terms)), "bias": bias}


def assert_exact(truth, fmt, under, neuron):
    assert_same_values(en.reachable_sums(fmt=fmt, under=under, **neuron), truth)
    numbers = [value for value in truth if value == value] or [math.nan]
    bounds = en.sum_bounds(fmt=fmt, under=under, **neuron)
    assert_same_values([bounds.least, bounds.greatest], [numbers[0], numbers[-1]])
    assert_holds(en.estimate_sum_bounds(fmt=fmt, under=under, **neuron), truth)


@settings(max_examples=by_tier(130, 400))
@given(FAMILY, st.data())
def test_sums_over_every_tree_in_one_arithmetic(family, data):
    neuron = draw_neuron(data.draw, family, most=4)
    under, arithmetic = family.draw_execution(data.draw, "pairwise", blocks=False)
    leaves = len(neuron["terms"]) + (under.bias_position == "leaf")
    written = [each for tree in every_tree(tuple(range(leaves))) for each in every_writing(tree)]
    given = {"weights": neuron["weights"], "inputs": neuron["terms"], "bias": neuron["bias"]}
    truth = distinct([dense.neuron(order=tree, **given, **arithmetic) for tree in written])
    assert_exact(truth, family.fmt, under, neuron)
    for value in (truth[0], truth[-1]):
        order = en.find_order(fmt=family.fmt, result=value, under=under, **neuron)
        assert_same_values(
            en.ordered_sum(fmt=family.fmt, order=order, under=under, **neuron), value
        )
    tree = data.draw(trees(leaves))
    got = en.ordered_sum(fmt=family.fmt, order=tree, under=under, **neuron)
    assert_same_values(got, dense.neuron(order=tree, **given, **arithmetic))


@pytest.mark.parametrize("bias_in_sum", [False, True])
@settings(max_examples=by_tier(130, 400))
@given(FAMILY, st.booleans(), st.data())
def test_the_scope_of_an_accumulator(bias_in_sum, family, may_flush, data):
    neuron = draw_neuron(data.draw, family, most=4)
    wide = data.draw(st.sampled_from([None, *family.accumulators]))
    under = en.Scope("any-order", may_flush, wide or family.fmt, bias_in_sum)
    exact = Moded.of(wide) if wide else family.exact
    operands = neuron["weights"], neuron["terms"], neuron["bias"]
    truth = distinct(
        dense.accumulated_outcomes(family.exact, exact, *operands, may_flush, bias_in_sum)
    )
    assert_exact(truth, family.fmt, under, neuron)
    net = en.Network([([neuron["weights"]], [neuron["bias"]])], en.Activation("relu", family.fmt))
    assert_holds(en.output_bounds(net, [neuron["terms"]], under), truth)


TINY = 2.0**-14
EDGES = {
    "overflow to NaN": (formats.format_info_ocp_e4m3, None, [1.125, 1, 1], [-384, -30, 60], 0),
    "saturated infinity": (ieee(5, 2), None, [1], [math.inf], -57344),
    "flush before the bias": (HALF, SINGLE, [1, 1], [1.5 * TINY, -TINY], TINY),
    "flush before narrowing": (HALF, SINGLE, [1 - 2.0**-11], [TINY], 0),
    "flush before rounding": (HALF, None, [-1, 1 + 2.0**-10], [TINY, (2 - 2.0**-9) * TINY], 0),
}


@pytest.mark.parametrize("label", EDGES)
def test_an_accumulator_at_the_ends_of_a_format(label):
    info, wide, weights, terms, bias = EDGES[label]
    family, may_flush = Family(info, "saturated" in label, [], []), "flush" in label
    within = Moded.of(wide) if wide else family.exact
    truth = dense.accumulated_outcomes(family.exact, within, weights, terms, bias, may_flush)
    assert len(truth) > 1
    neuron = {"weights": weights, "terms": terms, "bias": bias}
    under = en.Scope("any-order", may_flush, wide or family.fmt)
    assert_exact(distinct(truth), family.fmt, under, neuron)


def test_a_sum_that_overflows_to_nan_in_another_mode():
    bounds = en.sum_bounds([256, 256, -256], "e4m3fn", under=en.Execution(rounding="nearest-away"))
    assert (bounds.least, bounds.greatest, bounds.nan_possible) == (256, 256, True)


def test_bounds_hold_where_inputs_are_intervals():
    """A band of two activations makes each hidden value an interval."""
    closed = Counter()

    @settings(max_examples=300)
    @given(FAMILY, st.data())
    def run(family, data):
        fmt, layers = family.fmt, draw_layers(data.draw, family, widest=3)[:2]
        members = [en.Activation(name, fmt) for name in ("relu", "identity")]
        net = en.Network(layers, en.Activation.any_of(*members))
        x = vector(data.draw, st.sampled_from(family.finite), net.widths[0])
        under, arithmetic = family.draw_execution(data.draw, "pairwise")
        wide = data.draw(st.sampled_from(family.accumulators))
        is_scope = data.draw(st.booleans())

        def results(weights, inputs, bias):
            if is_scope:
                return dense.accumulated_outcomes(
                    family.exact, Moded.of(wide), weights, inputs, bias
                )
            return {
                dense.neuron(
                    weights=weights, inputs=inputs, bias=bias, order="pairwise", **arithmetic
                )
            }

        sets = [results(w, x, b) for w, b in zip(*layers[0], strict=True)]
        if len(layers) == 2:
            hidden = [
                {family.exact.round(f(v)) for v in each for f in (relu, float)} for each in sets
            ]
            rows = zip(*layers[1], strict=True)
            sets = [
                set().union(*(results(w, h, b) for h in itertools.product(*hidden)))
                for w, b in rows
            ]
        bounds = en.output_bounds(
            net, [x], en.Scope("any-order", accumulator=wide) if is_scope else under
        )
        for output, truth in enumerate(sets):
            ends = (
                bounds.least[0, output],
                bounds.greatest[0, output],
                bounds.nan_possible[0, output],
            )
            assert_holds(en.SumBounds(*ends), list(truth))
            closed[ends[:2] == (min(truth), max(truth))] += 1

    run()
    assert closed[True] > 3 * closed[False]


SCOPES = {
    "accumulator": en.Scope("any-order", accumulator="float32"),
    "bias in the sum": en.Scope("any-order", accumulator="float32", bias_in_sum=True),
    **{mode: en.Execution("pairwise", accumulator="float32", rounding=mode) for mode in MODES[1:]},
    "split-K": en.Execution(accumulator="float32", narrow_every=8),
    "leaf": en.Execution("random(3)", fma=True, bias_position="leaf"),
}


@pytest.mark.parametrize("name", ["relu", "gelu", "tanh"])
@pytest.mark.parametrize("label", SCOPES)
def test_construct_takes_each_arithmetic(label, name):
    fmt, under = en.Format("float16"), SCOPES[label]
    x = doubles(fmt.values(-100, 100))[::997]
    y = np.nan_to_num(doubles(random_targets(fmt, len(x))), posinf=1, neginf=-1)
    net = en.construct(x, y, en.Activation(name, fmt), under)
    assert en.verify(net, x, y, under).status == "proved"
    run = under if isinstance(under, en.Execution) else en.Execution(accumulator="float32")
    assert_same_values(net(x, run), y)


def test_targets_that_are_finer_than_the_operands():
    single, under = en.Format("float32"), en.Execution(operands="tf32", accumulator="float32")
    x, y = np.arange(-20.0, 20), single.round(np.random.default_rng(0).normal(size=40))
    net = en.construct(x, y, en.Activation("relu", single), under)
    assert_same_values(net(x, under), y)
    layers = [(layer.to_dense(), layer.bias) for layer in net.layers]
    layers = [(doubles(w).tolist(), doubles(b).tolist()) for w, b in layers]
    got = dense.run(Moded.of(SINGLE), layers, relu, [x[3]], operands=Moded.of(ieee(8, 10)))
    assert got == [y[3]]
    assert en.verify(en.construct(x, y, net.activation), x, y, under).status == "refuted"


def test_a_network_built_under_a_list_suits_any_of_its_executions_in_any_layer():
    half = en.Format("float16")
    choices = [
        en.Execution(rounding="up"),
        en.Execution(fma=True, accumulator="float32", rounding="down"),
    ]
    x, y = np.arange(-8.0, 8), half.round(np.linspace(-3, 5, 16))
    net = en.construct(x, y, en.Activation("relu", half), choices)
    for under in itertools.product(choices, repeat=net.depth):
        assert_same_values(net(x, under), y)


@pytest.mark.parametrize(
    ("fmt", "mode", "target", "cause"),
    [
        (
            en.Format("float16"),
            "toward-zero",
            math.inf,
            "toward-zero, a sum that overflows becomes 65504",
        ),
        (en.Format("float16"), "up", -math.inf, "cannot produce the target -inf: with rounding up"),
        (en.Format("float16", overflow="saturate"), "up", math.inf, "in saturating float16"),
    ],
)
def test_an_infinity_that_is_out_of_reach_is_refused(fmt, mode, target, cause):
    with pytest.raises(en.ConstructionError, match=cause):
        en.construct([0, 1], [1, target], en.Activation("relu", fmt), en.Execution(rounding=mode))


def test_an_infinity_in_the_direction_of_rounding_is_reached():
    under, y = en.Execution(rounding="up"), [1, math.inf, -65504]
    net = en.construct([0, 1, 2], y, en.Activation("relu", "float16"), under)
    assert net([0, 1, 2], under).tolist() == y


def test_inputs_that_round_to_one_operand_cannot_be_told_apart():
    x = [[1, 2048], [1, 2049], [3, 4]]
    with pytest.raises(en.NotRepresentable, match="rounding to tf32 operands") as caught:
        en.construct(x, [1, 2, 3], en.Activation("relu", "float32"), en.Execution(operands="tf32"))
    assert np.array(caught.value.pair).tolist() == x[:2]


@pytest.mark.parametrize(
    ("under", "message"),
    [
        ([en.Execution()] * 3, "has 2 layers, but the list has 3 executions"),
        ([], "a list with an Execution for each layer"),
        (en.Execution(operands="bfloat16"), "bfloat16 has values that float16 lacks"),
        (en.Execution(operands="float8_e4m3fn"), "in layer 1, the weight 1000.0 overflows"),
        (en.Execution(bias_position="leaf", narrow_every=2), "is not a leaf"),
    ],
)
def test_executions_that_do_not_suit_a_network(under, message):
    net = en.Network([([[1]], [0]), ([[1000]], [0])], en.Activation("relu", "float16"))
    for call in (net, lambda *a: en.output_bounds(net, *a), lambda x, u: en.verify(net, x, [0], u)):
        with pytest.raises(en.ExactnetError, match=message):
            call([0], under)


def test_new_fields_show_only_where_they_are_used():
    under = en.Execution(rounding="Toward_Zero", operands="tf32", narrow_every=4)
    assert repr(under).endswith("rounding='toward-zero', operands=Format('tf32'), narrow_every=4)")
    assert repr(en.Execution()).endswith("flush_subnormals=False)")
    assert pickle.loads(pickle.dumps([under, SCOPES["accumulator"]])) == [
        under,
        SCOPES["accumulator"],
    ]
    with pytest.raises(en.InputError, match="to choose one, use 'any-order'"):
        en.Scope("portable", accumulator="float32")
    for kind, accumulator in [("any-order", None), ("hardware", None)]:
        with pytest.raises(en.InputError, match="bias_in_sum needs"):
            en.Scope(kind, accumulator=accumulator, bias_in_sum=True)
