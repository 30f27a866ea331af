"""Whether the predicted class is the same in every execution."""

import math
from collections import Counter

import numpy as np
import pytest

import exactnet as en
from support import assert_same_values, doubles, grid
from trained import EIGHT_BITS, SCOPES, drawn_network, drawn_runs, perceptron


def classes(outputs):
    """For each row the index of the greatest output, or -1 for a tie or NaN."""
    outputs = doubles(outputs)
    is_alone = (outputs == outputs.max(axis=1, keepdims=True)).sum(axis=1) == 1
    return np.where(is_alone, outputs.argmax(axis=1), -1)


def assert_disagree(net, verdict):
    first, second = verdict.executions
    got = net([verdict.input], second, member=verdict.member)
    assert_same_values(got[0], verdict.got)
    assert classes(got) != verdict.expected
    assert classes(net([verdict.input], first)) == (verdict.expected if first != second else -1)


@pytest.mark.parametrize(
    ("fmt", "batch"), grid([*EIGHT_BITS, "bfloat16"], range(6), usual=lambda _, n: n == 0)
)
def test_no_execution_contradicts_a_verdict(fmt, batch):
    counts = Counter()
    for seed in range(12):
        rng = np.random.default_rng([batch, seed])
        net, scope = drawn_network(rng, fmt, 3, 3), SCOPES[seed % 4]
        x = net.format.round(rng.normal(size=(30, 3)))
        seen = np.array([classes(net(x, run)) for run in drawn_runs(rng, net, scope, 24)])
        for row, verdict in enumerate(en.verify_classes(net, x, scope)):
            counts[verdict.status] += 1
            assert verdict.row == row
            if verdict.status == "proved":
                assert (seen[:, row] == verdict.expected).all()
            if verdict.status == "refuted":
                assert_disagree(net, verdict)
    assert counts["unknown"] < 0.2 * counts.total()
    assert counts["proved"] > 0.3 * counts.total()


def test_steering_turns_more_classes_than_trying_as_many_orders():
    rng = np.random.default_rng(0)
    net = perceptron(rng, [8, *[48] * 6, 5], "bfloat16")
    x = net.format.round(rng.normal(size=(400, 8)))
    seen = np.array([classes(net(x, en.Execution(en.Order.random(seed)))) for seed in range(128)])
    sampled = ((seen != seen[0]) | (seen < 0)).any(axis=0).sum()
    refuted = [each for each in en.verify_classes(net, x, "any-order") if each.status == "refuted"]
    assert len(refuted) > 1.5 * sampled > 0
    for verdict in refuted:
        assert_disagree(net, verdict)


def test_a_float32_network_is_proved_at_nearly_every_point():
    rng = np.random.default_rng(0)
    net = perceptron(rng, [8, *[48] * 6, 5], "float32")
    verdicts = en.verify_classes(net, net.format.round(rng.normal(size=(100, 8))))
    assert sum(verdict.status == "proved" for verdict in verdicts) >= 99


def test_one_execution_is_always_decided():
    rng = np.random.default_rng(0)
    net, run = perceptron(rng, [8, 48, 48, 5], "float8_e4m3"), en.Execution("pairwise")
    x = net.format.round(rng.normal(size=(60, 8)))
    found = [each.expected if each else -1 for each in en.verify_classes(net, x, run)]
    assert found == classes(net(x, run)).tolist()
    assert -1 in found


@pytest.mark.parametrize(
    ("x", "words"),
    [
        ([3, 3], "outputs 0 and 1 tie at 3.0"),
        ([0, -0.0], "outputs 0 and 1 tie at 0.0"),
        ([math.inf, 1], "output 1 is NaN"),
    ],
)
def test_a_tie_or_nan_refutes(x, words):
    net = en.Network.from_steps([(np.eye(2), [0, 0])], "float16")
    (verdict,) = en.verify_classes(net, [x])
    assert words in verdict.reason
    assert_disagree(net, verdict)


def test_each_member_of_a_band_is_tried():
    band = en.Activation.any_of(en.Activation("relu", "float16"), en.Activation("tanh", "float16"))
    net = en.Network([([[1]], [0]), ([[1], [0]], [0, 1.5])], band)
    turned, kept = en.verify_classes(net, [2, 1])
    assert (turned.status, turned.member, kept.status) == ("refuted", 1, "proved")
    assert "with member 1" in turned.reason


@pytest.mark.usefixtures("long_arrays_only")
def test_a_sampled_activation_is_run_where_it_is_needed():
    rng = np.random.default_rng(0)
    captured = en.Activation.capture(np.tanh, "float32")
    net = perceptron(rng, [4, 8, 8, 3], "float32").astype("float32", captured)
    x = net.format.round(rng.normal(size=(5, 4)))
    assert [each.expected for each in en.verify_classes(net, x) if each] == classes(net(x)).tolist()


def test_bad_arguments_are_named():
    net = en.Network.from_steps([(np.eye(2), [0, 0])], "float16")
    assert en.verify_classes(net, np.zeros((0, 2))) == []
    with pytest.raises(en.InputError, match="inputs must be numbers"):
        en.verify_classes(net, [[1, math.nan]])
    with pytest.raises(en.InputError, match="one output"):
        en.verify_classes(en.Network.from_steps([([[1]], [0])], "float16"), [1])
