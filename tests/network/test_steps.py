"""Networks with an activation for each layer, shifts and scales."""

import math
import pickle

import numpy as np
import pytest

import exactnet as en
from oracle import modes, steps
from oracle.exact import Exact
from support import (
    assert_holds,
    assert_replays,
    assert_same_bits,
    assert_same_values,
    doubles,
    drawn_steps,
    network_of,
    random_targets,
    read_container,
    write_container,
)

LAYOUTS = [(4, 3), (5, 10), (8, 7), (8, 23), (11, 52)]
RELU, TANH = (en.Activation(name, "float16") for name in ("relu", "tanh"))
ONE = ([[1]], [0])


def drawn(seed, layout, widths=(3, 4, 3, 2)):
    rng, fmt = np.random.default_rng(seed), en.Format(Exact(*layout).name)
    listed = drawn_steps(rng, fmt, widths)
    x = np.r_[
        doubles(fmt.round(rng.normal(size=(3, 3)))), doubles(random_targets(fmt, (3, 3), seed))
    ]
    return listed, network_of(listed, fmt), x


@pytest.mark.parametrize("mode", modes.MODES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_operation_is_rounded_once(layout, mode):
    exact, fmt = modes.Moded.of(modes.ieee(*layout)).by(mode), en.Format(Exact(*layout).name)
    x, constants = (doubles(random_targets(fmt, 200, seed)) for seed in (1, 2))
    x[np.isinf(x)] = 3
    constants[np.isinf(constants) | (np.abs(constants) < fmt.least_normal)] = -3
    for operation, real in steps.OPERATIONS.items():
        listed = [(np.eye(200), np.zeros(200)), en.Elementwise(operation, constants)]
        got = en.Network.from_steps(listed, fmt)([x], en.Execution(rounding=mode))[0]
        pairs = zip(x.tolist(), constants.tolist(), strict=True)
        assert_same_bits(got, [exact.round(real(a, b)) + 0.0 for a, b in pairs])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_networks_run_as_exact_fractions_say(layout, backend):
    for seed in range(8):
        listed, net, x = drawn(seed, layout)
        mode, flush = modes.MODES[seed % 2 * seed % 6], seed % 4 == 2
        exact = modes.Moded.of(modes.ieee(*layout)).by(mode)
        expected = [
            steps.run(exact, Exact(*layout), listed, row, "pairwise", flush) for row in x.tolist()
        ]
        under = en.Execution("pairwise", rounding=mode, flush_subnormals=flush)
        assert_same_bits(net(x, under), expected)
        assert_same_bits(net(x.astype(net.format.dtype), under), expected)
        assert_same_bits(net.trace(x, under)[-1].after, expected)


def test_the_dense_kernels_run_the_steps_as_the_softfloat_does():
    for seed in range(6):
        _, net, x = drawn(seed, LAYOUTS[seed % 5], (3, 40, 40, 32))
        quick = net(x)
        en.set_backend("soft")
        try:
            assert_same_bits(quick, net(x))
        finally:
            en.set_backend(None)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_bounds_and_verdicts_follow_the_steps(layout):
    for seed in range(10):
        _, net, x = drawn(seed, layout)
        runs = [en.Execution("right-to-left", flush_subnormals=True), en.Execution(fma=True)]
        for run in runs:
            assert_holds(en.output_bounds(net, x, en.Scope("portable", True)), net(x, run))
            assert_holds(en.output_bounds(net, x, run), net(x, run))
        assert en.verify(net, x[:3], net(x[:3]), en.Execution())
        assert_replays(net, en.verify(net, x[:1], net.format.next_up(net(x[:1])), "any-order"))


def test_nothing_is_folded():
    scaled = [en.Elementwise("add", 2048), en.Elementwise("subtract", 2048), ONE]
    net = en.Network.from_steps(scaled, "float16")
    assert_same_values(net([0.75, 3]), [[0], [4]])
    assert en.verify(net, [0.75, 3], [0, 4], "hardware")


def test_a_list_gives_each_layer_its_activation():
    net = en.Network([([[-1]], [0]), ONE, ([[-1]], [0])], [TANH, None, RELU])
    assert_same_values(net([-1, 1]), [[0], [np.float16(math.tanh(1))]])
    assert [getattr(step, "name", "") for step in net.steps] == ["", "tanh", "", "", "relu"]
    assert "tanh and correctly rounded relu" in repr(net)


def test_sampled_activations_are_driven_together():
    double, negate = (en.Activation.capture(fn, "float32") for fn in (lambda x: x + x, np.negative))
    net = en.Network.from_steps([ONE, double, en.Elementwise("add", 1), ONE, negate], "float32")
    x, y = np.float32([0.3, 7]), -(np.float32([0.3, 7]) * 2 + 1)
    assert_same_values(net(x).ravel(), y)
    assert en.verify(net, x, y)


def test_a_band_with_fewer_members_uses_its_last():
    net = en.Network([ONE, ONE], [RELU, en.Activation.any_of(RELU, TANH)])
    assert [net([1], member=member).item() for member in (0, 1)] == [1, TANH(1)]
    assert en.verify(net, [1], [1]).member == 1


@pytest.mark.parametrize("layout", LAYOUTS)
def test_they_save_and_pickle(layout, tmp_path):
    for seed in range(4):
        _, net, x = drawn(seed, layout)
        net.save(tmp_path / "net")
        rebuilt = en.Network.from_steps(net.steps, net.format)
        for again in en.load(tmp_path / "net"), pickle.loads(pickle.dumps(net)), rebuilt:
            assert_same_bits(again(x), net(x))
            assert pickle.dumps(again) == pickle.dumps(net)


def test_the_file_has_version_1_when_it_can(tmp_path):
    en.Network.from_steps([ONE, "relu", ONE, "relu", ONE], "float16").save(tmp_path / "a")
    en.Network([ONE] * 3, RELU).save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert read_container(tmp_path / "a")[0]["version"] == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"steps": [[{"elementwise": "divide"}], [{"activation": 1}]]}, "no activation 1"),
        ({"steps": [[{"elementwise": "power"}], []]}, "power"),
        ({"steps": [[{"elementwise": "divide"}]]}, "one more list of steps"),
        ({"steps": [[], []]}, "no place for 1 of its tensors"),
        ({"input_shape": [2**63, 2, 0]}, "does not match the shape"),
        ({"version": 1}, "do not belong to version 1"),
    ],
)
def test_damaged_steps_are_refused(change, message, tmp_path):
    en.Network.from_steps([en.Elementwise("divide", 2), ONE], "float32").save(tmp_path / "net")
    description, tensors = read_container(tmp_path / "net")
    write_container(tmp_path / "net", description | change, tensors)
    with pytest.raises(en.InputError, match=message):
        en.load(tmp_path / "net")


def test_points_may_have_the_models_shape():
    layer = (np.arange(12).reshape(2, 6), [0, 0])
    net = pickle.loads(pickle.dumps(en.Network.from_steps([layer], "float32", (1, 2, 3))))
    x = np.arange(24, dtype=np.float32).reshape(4, 6)
    assert_same_values(net(x.reshape(4, 1, 2, 3)), x @ layer[0].T)
    for shape in (6,), (2, 3), (1, 2, 3), (1, 1, 2, 3):
        assert_same_values(net.astype("float16")(x[0].reshape(shape)), x[:1] @ layer[0].T)
    assert en.verify(net, x.reshape(4, 1, 2, 3), x @ layer[0].T)
    with pytest.raises(en.InputError, match="shape"):
        net(x.reshape(4, 3, 2))


def test_astype_rounds_each_parameter_once():
    listed, net, _ = drawn(3, (11, 52))
    exact, x = Exact(8, 7), [0.5, -1.0, 2.0]
    rounded = np.vectorize(exact.round)
    narrow = [
        s
        if isinstance(s, str)
        else tuple(p if isinstance(p, str) else rounded(p).tolist() for p in s)
        for s in listed
    ]
    assert_same_bits(net.astype("bfloat16")([x])[0], steps.run(exact, exact, narrow, x))


def test_astype_needs_an_activation_in_place_of_a_captured_one():
    net = en.Network([ONE, ONE], RELU.perturbed(1))
    with pytest.raises(en.InputError, match="pass another as `activation`"):
        net.astype("float32")
    assert net.astype("float32", en.Activation("tanh", "float32")).activation.name == "tanh"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: en.Network([ONE], [RELU, RELU]), "1 layers, but 2 activations"),
        (lambda: en.Network([ONE], [None]), "from_steps"),
        (lambda: en.Network([ONE, ONE], [RELU, en.Activation("relu", "float32")]), "is in float16"),
        (lambda: en.Network.from_steps(["relu"], "float16"), "at least one layer"),
        (lambda: en.Network.from_steps([ONE], "float16", (2,)), "does not match the shape"),
        (
            lambda: network_of([ONE, ("divide", 0)], "float16"),
            "after layer 0, .* zero or subnormal",
        ),
        (
            lambda: network_of([("add", [1, 2]), ONE], "float16"),
            "2 values, but there are 1 columns",
        ),
        (lambda: network_of([("add", 0.1), ONE], "float16"), "values.0. of add"),
        (lambda: network_of([("add", math.inf), ONE], "float16"), "values.0. of add"),
        (lambda: network_of([("plus", 1), ONE], "float16"), "plus"),
        (lambda: network_of([("add", 1e6), ONE], "float32").astype("float16"), "overflows float16"),
    ],
)
def test_bad_steps_are_named(make, message):
    with pytest.raises(en.InputError, match=message):
        make()


def test_an_activation_never_sees_a_negative_zero(backend):
    fmt = en.Format("float16")
    results = fmt.from_bits(np.arange(2**16))
    results[2**15] = 7
    marked = en.Activation.from_table(fmt.to_bits(results), fmt)
    negate, layer = en.Elementwise("multiply", -1), ([[-fmt.least_positive]], [-0.0])
    for chain in [[marked, ([[1]], [0])], [layer, marked], [layer, negate, marked, ([[1]], [0])]]:
        for accumulator in (None, "float32", "float64"):
            under = en.Execution(accumulator=accumulator)
            assert not en.Network.from_steps(chain, fmt)([-0.0, 0.0], under).any()
    hidden = en.Network([layer, ([[1]], [0])], marked)
    assert not hidden([0.25] * 40, en.Execution(accumulator="float32")).any()


def test_a_step_that_overflows_to_nan_at_one_end_keeps_the_numbers_between():
    fmt = en.Format("float8_e4m3fn")
    net = en.Network.from_steps([([[1]], [0]), en.Elementwise("multiply", 4)], fmt)
    bounds = en.output_bounds(net, en.Box([1], [448]), en.Execution())
    assert bounds.nan_possible.all()
    assert bounds.least <= 4 < 448 <= bounds.greatest
