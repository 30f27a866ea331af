import dataclasses
import math

import numpy as np
import pytest

import exactnet as en
from oracle.exact import FLOAT16
from support import (
    assert_replays,
    doubles,
    network,
    random_targets,
)


@pytest.mark.parametrize("name", ["float8_e4m3", "float16"])
def test_one_wrong_output_weight_is_refuted(name):
    fmt = en.Format(name)
    x = fmt.values()
    y = np.random.default_rng(7).choice(fmt.values(1, 100), len(x))
    net = en.construct(x, y, en.Activation("relu", fmt))
    *hidden, last = net.layers
    data = last.data.copy()
    data[len(data) // 3] = fmt.next_up(data[len(data) // 3])
    wrong = en.Network([*hidden, dataclasses.replace(last, data=data)], net.activation)

    verdict = en.verify(wrong, x, y)
    assert verdict.status == "refuted"
    assert not verdict
    assert (verdict.input, verdict.expected) == (x[verdict.row], y[verdict.row])
    assert verdict.got == fmt.next_up(verdict.expected)
    assert_replays(wrong, verdict)


def test_a_dead_neuron_that_overflows_is_found_in_a_large_network():
    fmt = en.Format("float8_e5m2")
    x, y = fmt.values(), random_targets(fmt, 247)
    built = en.construct(x, y, en.Activation("relu", fmt))
    (w0, b0), (w1, b1), *rest = [(layer.to_dense(), layer.bias) for layer in built.layers]
    first = np.vstack([doubles(w0), [1.25]]), np.r_[doubles(b0), 0]
    second = np.c_[doubles(w1), np.zeros(len(w1))], b1
    net = en.Network([first, second, *rest], built.activation)

    verdict = en.verify(net, x, y)
    assert verdict.input == 49152
    assert math.isnan(verdict.got)
    assert en.verify(net, x[:-2], y[:-2])


def summation(terms, bias=0):
    return network(FLOAT16, [([[1] * len(terms)], [bias])]), [terms]


def test_scopes_are_nested():
    net, x = summation([2048, 1], bias=-2048)
    assert en.verify(net, x, [0], under=en.Execution())
    assert en.verify(net, x, [0], under="any-order")
    assert en.verify(net, x, [0]).got == 1


def test_a_tree_that_no_sequential_order_matches():
    net, x = summation([2048, 1, 1, 3])
    assert en.verify(net, x, [2052], under=en.Execution("pairwise"))
    verdict = en.verify(net, x, [2052], under="any-order")
    assert verdict.got == 2054
    assert_replays(net, verdict)


def test_bounds_that_close_on_infinity_may_still_hide_nan():
    net = network(FLOAT16, [([[2, -1, -1]], [0])])
    assert math.isnan(en.verify(net, [[65504] * 3], [math.inf], under="any-order").got)


def test_long_sums_that_are_exact_in_any_order_are_proved():
    net, x = summation(list(range(-20, 41)))
    assert en.verify(net, x, [610])


def test_flushing_is_a_scope_of_its_own():
    net, x = summation([2.0**-20])
    assert en.verify(net, x, x)
    assert en.verify(
        net, x, x, under=en.Scope(may_flush_subnormals=True)
    ).execution.flush_subnormals


def test_a_band_is_refuted_by_the_member_that_misses():
    band = en.Activation.any_of(
        en.Activation("relu", "float16"), en.Activation("identity", "float16")
    )
    net = en.Network([([[1]], [0])] * 2, band)
    for under in ("portable", en.Execution()):
        assert en.verify(net, [2], [2], under=under)
        verdict = en.verify(net, [2, -1], [2, 0], under=under)
        assert (verdict.member, verdict.got) == (1, -1)


def test_an_unknown_verdict_is_neither_true_nor_false():
    """Each member alone gives 0, and only a mixture of them would not."""
    band = en.Activation.any_of(
        en.Activation("relu", "float16"), en.Activation("identity", "float16")
    )
    net = en.Network([([[1], [1]], [0, 0]), ([[1, -1]], [0])], band)
    for under in ("portable", en.Execution()):
        verdict = en.verify(net, [-1], [0], under=under)
        assert verdict.status == "unknown"
        assert "bounded only by [-1.0, 1.0]" in str(verdict)
        with pytest.raises(en.ExactnetError, match="neither true nor false"):
            bool(verdict)


def test_a_table_that_tells_the_zeros_apart_gives_no_false_refutation():
    bits = np.arange(256)
    bits[0x80] = 0x3C  # -0 gives 1, and all else is the identity.
    net = en.Network([([[-1]], [-0.0]), ([[1]], [0])], en.Activation.from_table(bits, "e5m2"))
    statuses = [en.verify(net, [0], [y], under=en.Execution()).status for y in (0, 1, 2)]
    assert statuses == ["unknown", "unknown", "refuted"]


def test_output_bounds_show_two_executions_that_differ():
    net, _ = summation([0] * 4)
    x = [[1, 2, 3, 4], [2048, 1, 1, 3]]
    bounds = en.output_bounds(net, x)
    assert (bounds.least.tolist(), bounds.greatest.tolist()) == ([[10], [2052]], [[10], [2054]])
    found = bounds.difference
    assert [net(x, under=each)[found.row, found.output] for each in found.executions] == [
        2052,
        2054,
    ]
    assert en.output_bounds(net, x[:1]).difference is None


def test_the_table_must_fit_the_network():
    net, x = summation([1, 2])
    with pytest.raises(ValueError, match="1 outputs but y has 2"):
        en.verify(net, x, [[3, 3]])
    with pytest.raises(ValueError, match="2 inputs but x has 1"):
        en.verify(net, [1, 2], [3, 3])


def test_a_verdict_shows_the_ends_of_a_long_input_and_the_output_that_is_wrong():
    x, y = np.arange(4096.0)[None], np.zeros((1, 100))
    y[0, 57] = 3
    net = en.Network([(np.zeros((100, 4096)), np.zeros(100))], en.Activation("relu", "float32"))
    verdict = en.verify(net, x, y)
    assert verdict.reason.startswith(
        "at the input (0.0, 1.0, 2.0, ..., 4093.0, 4094.0, 4095.0) the network returns "
        "0.0 as output 57, not 3.0, under"
    )
    assert len(repr(verdict)) < 300
    assert (verdict.input.tolist(), verdict.expected.tolist()) == (x[0].tolist(), y[0].tolist())


@pytest.mark.parametrize(("inputs", "is_cut"), [(16, False), (17, True), (4096, True)])
def test_the_core_and_the_package_cut_a_point_alike(inputs, is_cut):
    relu, x = en.Activation("relu", "float32"), np.arange(inputs) + 0.5
    last = f"{x[-3]}, {x[-2]}, {x[-1]})"
    shown = f"(0.5, 1.5, 2.5, ..., {last}" if is_cut else str(tuple(x.tolist()))
    with pytest.raises(en.ConflictError) as conflict:
        en.construct([x, x], [1, 2], relu)
    assert shown in str(conflict.value)
    assert shown in str(en.verify(en.Network([([0 * x], [0])], relu), [x], [1]))
