"""Questions about a model that ends in a softmax or an argmax, against the model in PyTorch."""

import itertools
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from onnx import TensorProto, helper, numpy_helper, save
from torch import nn

import exactnet as en
from exactnet._cli import main


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Argmax(nn.Module):
    def forward(self, x):
        return x.argmax(1)


def classifier(head, dtype=torch.float32):
    """Its logits are its three inputs."""
    layer = nn.Linear(3, 3, bias=False)
    layer.weight.data = torch.eye(3)
    model = nn.Sequential(layer, head).to(dtype).eval()
    return model, en.Network.from_torch(model)


def written(point, violation):
    lines = [f"(declare-const {letter}_{index} Real)" for letter in "XY" for index in range(3)]
    lines += [f"(assert (= X_{index} {value:.60f}))" for index, value in enumerate(point)]
    Path("p.vnnlib").write_text("".join([*lines, f"(assert {violation})"]))
    return "p.vnnlib"


def test_a_question_is_about_the_probabilities_unless_the_logits_are_asked_for():
    model, fresh = classifier(nn.Softmax(1))
    fresh.save("net.safetensors")
    question = written([-1, -11, -99], "(>= Y_0 0.5)")
    for net in (fresh, en.load("net.safetensors"), fresh.astype("float16")):
        assert en.verify_property(net, question).status == "refuted"
        with pytest.raises(en.InputError, match="other steps"):
            net.to_onnx(check=False)
    assert en.verify_property(en.Network.from_torch(model, logits=True), question)


def test_a_question_about_the_values_before_an_argmax_is_refused_after_saving_too():
    model, fresh = classifier(Argmax())
    fresh.save("net.safetensors")
    for net in (fresh, en.load("net.safetensors"), fresh.astype("float16")):
        for violation in ["(>= Y_0 0.5)", "(>= Y_0 Y_1)"]:
            with pytest.raises(en.InputError, match=r"ends in an argmax.*logits=True"):
                en.verify_property(net, written([-1, -11, -99], violation))
        with pytest.raises(en.InputError, match="the bounds would be about the scores"):
            en.output_bounds(net, [[1, 2, 3]])
        with pytest.raises(en.InputError, match="a table would be"):
            en.verify(net, [[1, 2, 3]], [[1, 2, 3]])
        for export in (net.to_torch, net.to_onnx):
            with pytest.raises(en.InputError, match="an export would be"):
                export(check=False)
    logits = en.Network.from_torch(model, logits=True)
    assert en.verify_property(logits, written([-1, -11, -99], "(>= Y_0 0.5)"))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("head", [nn.Softmax(1), nn.LogSoftmax(1)], ids=str)
def test_no_answer_differs_from_the_models(head, dtype):
    """Logits that are close, or far below the greatest, get equal probabilities."""
    model, net = classifier(head, dtype)
    x = torch.tensor([*itertools.product([0, 2.0**-14, 2.0**-30, 3, -3], [0], [-2, 0, 200])])
    x = x.to(dtype)
    counts, points = Counter(), x.double().numpy()
    verdicts = en.verify_classes(net, points)
    for point, y, verdict in zip(points, model(x), verdicts, strict=True):
        is_alone = (y >= y[verdict.expected]).sum() == 1
        assert verdict.status in ("unknown", "proved" if is_alone else "refuted")
        counts["class", verdict.status] += 1
        for relation, holds in {"<=": y[0] <= y[1], "<": y[0] < y[1], ">": y[0] > y[1]}.items():
            verdict = en.verify_property(net, written(point, f"({relation} Y_0 Y_1)"))
            assert verdict.status in ("unknown", "refuted" if holds else "proved")
            counts[verdict.status] += 1
    assert counts["class", "proved"] >= 8
    assert min(counts["proved"], counts["refuted"]) >= 4


def test_an_infinite_logit_has_no_class_after_a_softmax():
    layer = nn.Linear(1, 2, bias=False)
    layer.weight.data = torch.tensor([[4.0], [1]])
    model = nn.Sequential(layer, nn.Softmax(1)).half()
    net = en.Network.from_torch(model)
    assert model(torch.tensor([[30000.0]]).half()).isnan().all()
    assert [it.status for it in en.verify_classes(net, [30000, 100])] == ["refuted", "proved"]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_network_returns_the_class_that_its_model_does(dtype):
    model, fresh = classifier(Argmax(), dtype)
    fresh.save("net.safetensors")
    # Ties are among them, and an infinity makes the other scores NaN.
    x = torch.tensor([*itertools.product([-1, 0, 2, np.inf], repeat=3)], dtype=dtype)
    for net in (fresh, en.load("net.safetensors"), fresh.astype("float16")):
        assert net(x.double()).tolist() == model(x).tolist()
    assert fresh.trace([[1, 3, 2]])[-1].before.tolist() == [[1, 3, 2]]


def test_an_argmax_has_classes():
    _, net = classifier(Argmax())
    assert en.verify_classes(net, [[0, 2.0**-30, 0]])[0]
    model, rounded = classifier(nn.Sequential(nn.Softmax(1), Argmax()))
    # The softmax makes a tie of it, so that no class leads.
    assert model(torch.tensor([[0, 2.0**-30, 0]])) == 0
    assert en.verify_classes(rounded, [[0, 2.0**-30, 0]])[0].status == "refuted"


def test_the_command(capsys):
    nodes = [helper.make_node("MatMul", ["x", "w"], ["z"]), helper.make_node("Softmax", "z", "y")]
    ports = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 3])] for name in "xy"]
    weights = [numpy_helper.from_array(np.eye(3, dtype=np.float32), "w")]
    graph = helper.make_graph(nodes, "model", *ports, weights)
    save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]),
        "m.onnx",
    )
    question = ["verify", "m.onnx", written([-1, -11, -99], "(>= Y_0 0.5)")]
    assert (main(question), main([*question, "--logits"])) == (1, 0)
    capsys.readouterr()
    assert main(["verify", "m.onnx", written([0, -99, -99], "(>= Y_0 Y_1)"), "--vnncomp"]) == 1
    assert "(Y_0 1.0)" in capsys.readouterr().out
    Path("x.csv").write_text("1,2,3\n")
    assert main(["eval", "m.onnx", "x.csv", "--bounds"]) == 0
    assert capsys.readouterr().out.splitlines()[1].startswith("0.0900305")

    graph.node[1].CopyFrom(helper.make_node("ArgMax", "z", "y", axis=1))
    graph.output[0].ClearField("type")
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), "m.onnx")
    assert main(["eval", "m.onnx", "x.csv"]) == 0
    assert capsys.readouterr().out == "class\n2\n"
    assert main(["eval", "m.onnx", "x.csv", "--bounds"]) == 2
