"""Bands of every implementation within some steps."""

import math
import pickle

import numpy as np
import pytest

import exactnet as en
from exactnet._cli import main
from oracle import sparse
from oracle.exact import E4M3, E5M2, FLOAT16
from support import (
    DATA,
    ORDERS,
    assert_same_values,
    doubles,
    grid,
    h100,
    hard_points,
    random_targets,
    read_container,
    reference,
    table_activation,
    tensor,
)

HALF = en.Format("float16")
TANH = en.Activation("tanh", HALF)
# The sides on which each function is exact far out.
SETTLED = {"tanh": (-1, 1), "sigmoid": (-1, 1), "gelu": (-1, 1), "relu": (-1, 1), "selu": (-1,)}


def allowed(name, values, k, x, y):
    """The results that the docstring allows at `x`, where the right one is `y`."""
    if name == "gelu" and math.isinf(x):
        return [y, math.nan]
    # With two fraction bits, SELU's factor of 1.05 rounds away.
    sides = (-1, 1) if (name, values[-2]) == ("selu", E5M2.greatest) else SETTLED.get(name, ())
    is_far = any(side * x >= 32 for side in sides)
    if math.isnan(y) or x == y == 0 or is_far:
        return [y]
    near = values[max(values.index(y) - k, 0) : values.index(y) + k + 1]
    return [each for each in near if math.isfinite(each) or each == y]


def is_usual(name, exact, k):
    return name in ("sigmoid", "gelu", "selu") and (exact, k) == (E4M3, 3)


@pytest.mark.parametrize(
    ("name", "exact", "k"),
    grid([*SETTLED, "sin"], [E4M3, E5M2], [0, 1, 3], usual=is_usual),
)
def test_a_band_has_just_the_results_that_are_allowed(name, exact, k):
    band = en.Activation(name, exact.name).within(k)
    table = [reference(name, exact)(x) for x in exact.patterns()]
    values = [-math.inf, *exact.finite(), math.inf]
    bits = band.format.to_bits(table)
    for pattern, x in enumerate(exact.patterns()):
        results = allowed(name, values, k, x, table[pattern])
        centre = 0 if math.isnan(table[pattern]) else values.index(table[pattern])
        for y in [*values[max(centre - k - 1, 0) : centre + k + 2], math.nan]:
            changed = np.where(np.arange(256) == pattern, band.format.to_bits(y), bits)
            kernel = en.Activation.from_table(changed, band.format)
            is_allowed = np.isnan(results).any() if math.isnan(y) else y in results
            assert band.includes(kernel) == is_allowed, (x, y)


@pytest.mark.parametrize(("fmt", "far"), [("float16", 32), ("bfloat16", 128)])
def test_where_a_band_becomes_exact(fmt, far):
    inputs = doubles(en.Activation("elu", fmt).within(1).disagreements())
    assert -inputs[0] == inputs[-1] == en.Format(fmt).next_down(far)


@pytest.mark.parametrize("name", ["x * sigmoid(x / 8)", "2 * gelu(x)"])
def test_a_gated_function_that_has_not_settled_is_exact_or_nan_at_infinity(name):
    exact = en.Activation(name, E5M2.name)
    band, tiny, huge = exact.within(1), exact.format.least_positive, exact.format.greatest
    assert band.includes(exact.with_infinities(math.nan, math.nan))
    for ends in [(-tiny, math.inf), (tiny, math.inf), (0, huge)]:
        assert not band.includes(exact.with_infinities(*ends))


def test_a_band_of_kernels_includes_only_their_own_results():
    edges = en.Activation.any_of(TANH, *(TANH.perturbed(2, how) for how in ("up", "down")))
    assert edges.includes(TANH.perturbed(2, "up"))
    assert not edges.includes(TANH.perturbed(1, "up"))
    tables = [HALF.to_bits(it(HALF.from_bits(np.arange(2**16)))) for it in TANH.within(2).members]
    hollow = en.Activation.any_of(*(en.Activation.from_table(it, HALF) for it in tables))
    assert TANH.within(2).includes(hollow)
    assert not hollow.includes(TANH.within(2))


@pytest.mark.parametrize(
    ("key", "k"),
    [
        ("torch-float16-sigmoid", 1),
        ("torch-float16-gelu", 2),
        ("jax-float16-sigmoid", 255),
        ("ptx-float16-tanh", 1),
    ],
)
def test_the_least_band_that_includes_a_kernel_of_an_h100(key, k):
    exact = en.Activation(key.split("-")[2], HALF)
    patterns = np.load(DATA / "h100.npz")[key], HALF.to_bits(exact(HALF.from_bits(range(2**16))))
    got, wanted = (np.where(it >> 15, -(it & 0x7FFF).astype(int), it) for it in patterns)
    assert np.abs(got - wanted)[np.isfinite(HALF.from_bits(range(2**16)))].max() == k
    assert exact.within(k).includes(h100(key))
    assert not exact.within(k - 1).includes(h100(key))


def test_a_proof_covers_the_values_between_the_edges(tmp_path):
    """Only a result one step too high takes the second layer to the activation's spike."""
    spike = en.Activation("where(x < 10, x, where(x < 14, 0, where(x < 15, 8, 0)))", E4M3.name)
    # The second neuron gives nearly 0, which the last bias absorbs, or else about 8.
    layers = [([[1]], [0]), ([[8]], [5]), ([[1]], [16])]
    band = spike.within(2)
    members = en.Activation.any_of(
        *(table_activation(E4M3, it(E4M3.patterns())) for it in band.members)
    )
    assert en.verify(en.Network(layers, members), [1], [16], "any-order")
    net = en.Network(layers, band)
    net.save(tmp_path / "net.safetensors")
    for each in (net, en.load(tmp_path / "net.safetensors")):
        for under in ("any-order", en.Execution()):
            assert en.verify(each, [1], [16], under).status == "unknown"
            assert en.output_bounds(each, [1], under).greatest >= 24
        assert en.recheck(each, [1], [16], "any-order").status == "unknown"


def test_a_band_survives_files_and_pickles(tmp_path):
    band, path = TANH.within(2), tmp_path / "band.safetensors"
    band.save(path)
    description, _ = read_container(path)
    assert (description["version"], description["activation"][1:]) == (3, [{"kind": "edge"}] * 2)
    copies = en.Activation.load(path), pickle.loads(pickle.dumps(band))
    for copy in (*copies, en.Activation.any_of(*band.members)):
        assert copy.includes(band)
        assert band.includes(copy)
        assert str(copy) == "every implementation within 2 steps of correctly rounded tanh"


@pytest.mark.usefixtures("long_arrays_only", "measured_once")
@pytest.mark.parametrize("name", ["tanh", pytest.param("sigmoid", marks=pytest.mark.slow)])
def test_one_file_is_exact_for_every_implementation_and_in_both_runtimes(name, tmp_path):
    x, y = hard_points(HALF, 40), random_targets(HALF, 40)
    table, path = tmp_path / "table.csv", tmp_path / "net.safetensors"
    np.savetxt(table, np.c_[x, doubles(y)], "%.25g", ",")
    flags = f"--format float16 --activation {name} --within 2 --under hardware"
    assert main(["construct", str(table), *flags.split(), "-o", str(path)]) == 0
    net = en.load(path)
    assert net.activation.includes(en.Activation(name, HALF).within(2))
    assert en.recheck(net)

    activate = sparse.erring(name, FLOAT16, 2, np.random.default_rng(0))
    for order in ORDERS:
        assert_same_values(sparse.run(FLOAT16, net.layers, activate, x, order).ravel(), y)
    for runtime in map(en.Runtime, ["torch", "onnxruntime"]):
        assert net.activation.includes(runtime.activation(name, HALF))
    assert_same_values(net.to_torch()(tensor(HALF.round(x))[:, None]).detach().ravel(), y)
    net.to_onnx(tmp_path / "net.onnx")
    assert_same_values(en.Runtime("onnxruntime").run(net, x), y)


@pytest.mark.parametrize("flags", ["--within -1", "--within 2 --runtime torch"])
def test_the_command_refuses_a_band_that_it_cannot_use(flags, tmp_path, capsys):
    command = f"construct table.csv --format float16 --activation tanh {flags}"
    assert main([*command.split(), "-o", str(tmp_path / "net.safetensors")]) == 2
    assert "--within" in capsys.readouterr().err


def test_an_export_keeps_the_parameters_of_the_function():
    band = en.Activation("celu(x, alpha=2)", HALF).within(1)
    assert en.Network([([[1]], [0])] * 2, band).to_torch(check=False)[1].alpha == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: TANH.within(-1), "k"),
        (lambda: TANH.within(1).within(1), "a name or a formula"),
        (lambda: h100("ptx-float16-tanh").within(1), "a name or a formula"),
        (lambda: en.Activation("tanh", "float32").within(1), "at most 16 bits"),
        (lambda: TANH.includes(en.Activation("tanh", "bfloat16")), "kernel in bfloat16"),
        (lambda: TANH.includes(en.Activation.from_pairs([0], [0], HALF)), "has no table"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(en.InputError, match=message):
        call()
