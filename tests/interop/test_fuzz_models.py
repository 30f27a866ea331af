"""A damaged model gives a network that runs, or one of the package's errors for bad input."""

import gzip
import random
import warnings

import numpy as np
import onnx
import pytest

import exactnet as en
from models import MODELS, NNET, onnx_model

ROUNDS = [400, pytest.param(20_000, marks=pytest.mark.slow)]
INTEGERS = [-(2**62), -2, -1, 0, 1, 2, 3, 4, 7, 8, 10, 11, 14, 16, 17, 99, 2**30]
OPERATORS = sorted({each.name for each in onnx.defs.get_all_schemas()})
ATTRIBUTES = [
    "alpha",
    "axis",
    "axes",
    "epsilon",
    "min",
    "pads",
    "perm",
    "start",
    "to",
    "transB",
    "value",
]


def outcome(read, source):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            net = read(source)
        except (en.InputError, en.LimitError):
            return "refused"
    assert net(np.zeros((1, net.widths[0]))).shape == (
        (1,) if net._core.lacks_argmax() else (1, net.widths[-1])
    )
    return "opened"


def damaged(rng, contents, pieces=(b"", b"\0", b"\xff" * 4)):
    for _ in range(rng.randint(1, 2)):
        start, patch = rng.randrange(len(contents)), rng.choice([rng.randbytes(1), *pieces])
        contents = contents[:start] + patch + contents[start + rng.choice([0, 1, len(patch)]) :]
    return contents


def drawn_tensor(rng, name):
    shape = rng.choice([(), (0,), (1,), (2,), (3,), (4,), (1, 4), (4, 1), (3, 4), (2, 1, 4)])
    numbers = [0, 1, -1, 2, 3, 0.5, 1e-40, 1e30, np.inf, np.nan]
    dtype = rng.choice([*"ffffedqq?F", "U3"])
    with np.errstate(all="ignore"):
        values = np.resize(rng.choices(numbers, k=rng.choice([1, 12])), shape).astype(dtype)
    return onnx.numpy_helper.from_array(values.astype(object) if dtype == "U3" else values, name)


def edit(rng, model):
    """One change that leaves the model a valid protobuf message."""
    graph = model.graph
    node, tensor = rng.choice(graph.node), rng.choice(graph.initializer)
    names = ["", "x", tensor.name, *(name for each in graph.node for name in each.output)]
    port, number = rng.choice([*graph.input, *graph.output]).type.tensor_type, rng.choice(INTEGERS)
    match rng.randrange(11):
        case 0:
            node.op_type = rng.choice(OPERATORS)
        case 1:
            node.op_type = rng.choice(
                onnx_model(rng.choice(list(MODELS.values()))).graph.node
            ).op_type
        case 2 | 3:
            ends, start = rng.choice([node.input, node.input, node.output]), rng.randrange(3)
            kept = [*ends[:start], *rng.sample(names, rng.randrange(2)), *ends[start + 1 :]]
            del ends[:]
            ends.extend(kept)
        case 4:
            values = [number, number / 2, np.nan, [number, 0], [0.5], "tanh", drawn_tensor(rng, "")]
            name = rng.choice([*ATTRIBUTES, *(each.name for each in node.attribute)])
            node.attribute.append(onnx.helper.make_attribute(name, rng.choice(values)))
        case 5 | 6:
            used = [each for each in graph.initializer if each.name in node.input]
            tensor = rng.choice(used or [tensor])
            tensor.CopyFrom(drawn_tensor(rng, tensor.name))
        case 7:
            port.elem_type = number % 30
        case 8:
            rng.choice([*port.shape.dim, port.shape.dim.add()]).dim_value = number
        case 9:
            model.opset_import[0].version = number
        case 10:
            tensor.data_type = number % 30


@pytest.mark.parametrize("rounds", ROUNDS)
def test_edited_onnx_graphs(rounds):
    rng, outcomes = random.Random(0), set()
    for _ in range(rounds):
        model = onnx_model(rng.choice(list(MODELS.values())))
        for _ in range(rng.randint(1, 3)):
            edit(rng, model)
        outcomes.add(outcome(en.Network.from_onnx, model))
    assert outcomes == {"opened", "refused"}


@pytest.mark.parametrize("rounds", ROUNDS)
@pytest.mark.parametrize("name", ["net.onnx", "net.onnx.gz"])
def test_damaged_onnx_files(name, rounds, tmp_path):
    rng, outcomes, path = random.Random(0), set(), tmp_path / name
    for _ in range(rounds):
        contents = onnx_model(rng.choice(list(MODELS.values()))).SerializeToString()
        changes = [lambda it: damaged(rng, it), lambda it: gzip.compress(it, mtime=0)]
        for change in rng.sample(changes, 2) if name.endswith(".gz") else changes[:1]:
            contents = change(contents)
        path.write_bytes(contents)
        outcomes.add(outcome(en.Network.from_onnx, path))
    assert outcomes == {"opened", "refused"}


@pytest.mark.parametrize("rounds", ROUNDS)
def test_damaged_nnet_files(rounds, tmp_path):
    rng, outcomes, path = random.Random(0), set(), tmp_path / "net.nnet"
    words = [
        "",
        *",\n-0.e",
        "//",
        "9" * 9,
        "9" * 5000,
        "nan",
        "inf",
        "e999",
        "e-44",
        "\u0663",
        "0x",
    ]
    for _ in range(rounds):
        path.write_bytes(damaged(rng, NNET.encode(), [word.encode() for word in words]))
        outcomes.add(outcome(en.Network.from_nnet, path))
    assert outcomes == {"opened", "refused"}
