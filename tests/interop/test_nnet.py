"""The limits that an NNet file sets on its inputs, and the liberties that writers take."""

from pathlib import Path

import numpy as np
import pytest

import exactnet as en
from exactnet._cli import main
from models import NNET


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(text=NNET, **options):
        Path("net.nnet").write_text(text)
        return en.Network.from_nnet("net.nnet", **options)

    return read


def by_the_format(x):
    hidden = (np.clip(x, -8, 8) - [1, -2]) / [2, 4] @ np.array([[1, 2], [-1, 0]]).T + [0, 0.5]
    return (np.maximum(hidden, 0) @ [[1], [-3]] + 0.25) * 10 + 7


def test_inputs_are_clamped(read):
    x = np.array([[0, 1], [9, 0], [-100, 20], [np.inf, -np.inf]])
    read().save("net.safetensors")
    for net in (read(), en.load("net.safetensors"), read().astype("float16")):
        assert net(x).tolist() == by_the_format(x).tolist()
        assert en.verify(net, x[:3], by_the_format(x[:3]), "portable")


def test_a_box_past_the_limits_is_refused(read, capsys):
    read().save("net.safetensors")
    for net in (read(), en.load("net.safetensors"), read().astype("float16")):
        assert np.isfinite(en.output_bounds(net, en.Box(-8, 8)).least)
        with pytest.raises(en.InputError, match=r"input 1 .* \[-8.0, 8.0\].*normalize=False"):
            en.output_bounds(net, en.Box(0, [1, 9]))
    Path("p.vnnlib").write_text(
        "(declare-const X_0 Real) (declare-const X_1 Real) (declare-const Y_0 Real)"
        "(assert (<= 9 X_0 10)) (assert (<= 0 X_1 1)) (assert (<= Y_0 0))"
    )
    assert main(["verify", "net.nnet", "p.vnnlib"]) == 2
    assert "--no-normalize" in capsys.readouterr().err
    assert main(["verify", "net.nnet", "p.vnnlib", "--no-normalize"]) == 0


def test_bounds_contain_what_clamping_gives():
    clamps = [en.Elementwise("maximum", [-1, 0]), en.Elementwise("minimum", [0.5, 2])]
    layer = np.array([[1, -1], [2, 1]])
    net = en.Network.from_steps([(layer, [0, 0]), *clamps, ([[1, -2]], [0])], "float8_e5m2")
    values = net.format.values(-2, 2)
    x = np.stack(np.meshgrid(values, values), axis=-1).reshape(-1, 2)
    bounds, y = en.output_bounds(net, en.Box(-2, 2)), net(x).astype(float)
    assert (bounds.least, bounds.greatest) == (y.min(), y.max()) == (-5, 0.5)


def test_a_surplus_width_and_zeros_in_place_of_the_normalisation(read):
    lines = NNET.splitlines()
    assert read(NNET.replace("\n2,2,1,\n", "\n2, 2,1, 1\n"))([[0, 1]]) == by_the_format([0, 1])
    bare = read("\n".join([*lines[:4], *"0000", *lines[8:]]))
    assert bare([[20, 1]]) == read(normalize=False)([[20, 1]]) == 22.25


def test_limits_that_run_backwards_are_refused(read):
    with pytest.raises(en.InputError, match="line 6: input 1 has a maximum below its minimum"):
        read(NNET.replace("\n8.0,8.0,", "\n8.0,-9.0,"))
