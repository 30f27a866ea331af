"""A constructed network keeps its table and scope, and an export proves them for its runtime."""

import pickle
import re
import shlex

import numpy as np
import pytest
import torch

import exactnet as en
from exactnet._cli import main
from support import DATA, assert_replays, assert_same_values, doubles, random_targets

pytestmark = pytest.mark.usefixtures("long_arrays_only")
HALF = en.Format("float16")
RELU = en.Activation("relu", HALF)
EXPORTS = [en.Network.to_torch, en.Network.to_onnx]


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(net):
    net.save("net.safetensors")
    return en.load("net.safetensors")


def last_first(terms):
    return "right-to-left" if terms % 2 else "pairwise"


@pytest.mark.parametrize(
    "under",
    [
        "any-order",
        "portable",
        en.Scope("hardware", may_flush_subnormals=True),
        en.Scope("hardware", accumulator="float32"),
        en.Scope("any-order", accumulator="float32", bias_in_sum=True),
        en.Execution("lanes(4, pairwise)", fma=True, accumulator="float32", rounding="up"),
        en.Execution(engine="h100"),
        en.Execution(engine=en.Engine(2, 20), narrow_every=4, narrowed="both"),
        en.Execution(last_first),
    ],
    ids=str,
)
def test_the_scope_is_kept(under):
    x, y = [1, 2, 3], [7, -0.5, 448]
    net = en.construct(x, y, RELU, under)
    given = en.verify(net, x, y, under)
    for each in (net, saved(net), pickle.loads(pickle.dumps(net))):
        assert (en.verify(each).status, en.verify(each).reason) == ("proved", given.reason)


def test_several_arithmetics_are_kept():
    net = saved(en.construct([1, 2], [3, 4], RELU, [en.Execution(), en.Execution(fma=True)]))
    assert re.match("proved.*in any layer.*in any layer.*FMA", str(en.verify(net)))


def test_pieces_and_several_columns_are_kept():
    net = saved(en.construct(None, en.Piecewise([0, 1], [-1, 0, 5]), RELU))
    assert "at all 63,487 inputs" in en.verify(net).reason
    net = saved(en.construct([[0, 1], [1, 0], [0, 1]], [[1, 2], [3, 4], [1, 2]], RELU))
    assert "at all 2 inputs" in en.verify(net).reason


def test_the_table_can_be_verified_under_another_scope():
    net = saved(en.construct([1, 2], [3, 2.0**-20], RELU))
    verdict = en.verify(net, under=en.Execution(flush_subnormals=True))
    assert (verdict.status, verdict.row, verdict.input) == ("refuted", 1, 2)
    assert_replays(net, verdict)
    assert main(["verify", "net.safetensors"]) == 0
    assert main(["verify", "net.safetensors", "--flush-subnormals"]) == 1


def test_a_network_without_a_table_says_why(capsys):
    constructed = en.construct([1, 2], [3, 4], RELU)
    for net, why in [
        (en.Network(constructed.layers, RELU), "not constructed"),
        (constructed.astype("float32"), "lost its table"),
        (en.load(DATA / "version-1.safetensors"), "lost its table"),
    ]:
        with pytest.raises(en.InputError, match=why):
            en.verify(saved(net))
        assert main(["verify", "net.safetensors"]) == 2
    with pytest.raises(en.InputError, match="x needs its targets"):
        en.verify(constructed, [1, 2])
    assert main(["verify", "net.safetensors", "--round"]) == 2
    assert "--round is for a table, and none is given" in capsys.readouterr().err


@pytest.mark.parametrize("export", EXPORTS)
def test_a_network_for_another_kernel_is_refused_after_saving_too(export):
    skewed = en.Activation("sigmoid", HALF).perturbed(3, "up")
    x = HALF.values(1, 1.2)
    wrong = en.construct(x, x[::-1], skewed)
    for net in (wrong, saved(wrong)):
        with pytest.raises(
            en.ExportError, match=r"en\.Runtime\('\w+'\)\.construct\(x, y, 'sigmoid'"
        ):
            export(net)
    with pytest.warns(en.ExportWarning, match="not constructed for a table"):
        export(en.Network(wrong.layers, skewed))
    assert export(wrong, check=False) is not None


def test_a_saved_gelu_network_that_misses_its_targets_in_pytorch_is_refused(monkeypatch):
    """The mock stands for a kernel of PyTorch that is off in the last place, on any CPU."""
    x, gelu = HALF.values(0.01, 100)[::64], torch.nn.functional.gelu
    y = random_targets(HALF, len(x))
    net = saved(en.construct(x, y, en.Activation("gelu", HALF)))
    monkeypatch.setattr(torch.nn.functional, "gelu", lambda x, **how: gelu(x, **how) * 1.001)
    got = net.to_torch(check=False)(torch.tensor(x[:, None])).numpy(force=True)
    assert (doubles(got[:, 0]) != doubles(y)).any()
    with pytest.raises(en.ExportError, match="with the runtime's own gelu"):
        net.to_torch()


def test_the_command_fails_and_the_line_that_it_shows_works(tmp_path, capsys):
    x = HALF.values(1, 1.05)
    y = random_targets(HALF, len(x))
    saved(en.construct(x, y, en.Activation("sigmoid", HALF).perturbed(3, "up")))
    assert main(["export", "net.safetensors", "-o", "net.onnx"]) == 1
    assert not (tmp_path / "net.onnx").exists()
    np.save("table.npy", np.c_[x, y])
    line = capsys.readouterr().err.split("or with exactnet ")[1]
    assert main(shlex.split(line.replace("TABLE", "table.npy").replace("FILE", "new"))) == 0
    assert main(["export", "new", "-o", "net.onnx"]) == 0
    assert_same_values(en.Runtime("onnxruntime").run(en.load("new"), x), y)


@pytest.mark.parametrize("export", EXPORTS)
def test_a_proof_for_the_runtime_needs_no_wider_scope_at_construction(export):
    assert export(saved(en.construct([1, 2], [3, 4], RELU, "any-order"))) is not None
    whole = en.construct(None, en.Piecewise([0], [1, 2]), en.Activation("relu", "float32"))
    assert export(saved(whole)) is not None


def test_a_kernel_that_is_only_sampled_cannot_cover_pieces():
    rule, tanh = en.Piecewise([0], [1, 2]), en.Activation("tanh", "float32")
    with pytest.raises(en.ExportError, match="known only where it has been run"):
        en.construct(en.Interval(-1, 1), rule, tanh).to_torch()


def test_the_parameters_of_a_runtimes_function_are_kept():
    net = saved(en.Runtime("torch").construct([1, 2], [3, 4], "celu(x, alpha=2)", HALF))
    assert net.to_torch()[1].alpha == 2


def test_a_constructed_network_without_its_table_needs_the_check_turned_off():
    lost = saved(en.construct([1, 2], [3, 4], RELU).astype("float32"))
    with pytest.raises(en.ExportError, match="check=False"):
        lost.to_onnx()
    assert main(["export", "net.safetensors", "-o", "net.onnx"]) == 1
    assert main(["export", "net.safetensors", "-o", "net.onnx", "--no-check"]) == 0


def test_a_file_of_another_kind_is_replaced_only_by_force(tmp_path, capsys):
    (tmp_path / "table.csv").write_text("1,2\n3,4\n")
    other = tmp_path / "other.safetensors"
    construct = ["construct", "table.csv", "--format", "float8_e5m2", "--activation", "relu", "-o"]
    audit = ["audit", "relu", "--reference", "relu", "--format", "float8_e5m2", "--save"]
    assert main([*construct, "net"]) == main([*construct, "net"]) == 0
    for command in (construct, audit, ["export", "net", "-o"]):
        other.write_text("5,6\n")
        assert main([*command, other.name]) == 2
        assert other.read_text() == "5,6\n"
        assert "pass --force" in capsys.readouterr().err
        assert main([*command, other.name, "--force"]) == main([*command, other.name]) == 0
    assert main([*audit, "net"]) == 2
    assert en.verify(en.load("net"))
