"""PyTorch exports as users handle them afterwards: saved, loaded and compiled."""

import copy
import json
import pickle

import numpy as np
import pytest
import torch

import exactnet as en
from exactnet._cli import main
from exactnet._interop.runtimes import torch_writer

pytestmark = pytest.mark.usefixtures("long_arrays_only", "measured_once")
X = np.arange(300.0)
Y = np.random.default_rng(0).permutation(X)


@pytest.fixture(scope="module")
def net():
    return en.construct(X, Y, en.Activation("relu", "float16"))


def check(model):
    for size in (1, 2, 7, len(X)):
        assert model(torch.tensor(X[:size, None]).half())[:, 0].tolist() == Y[:size].tolist()


@pytest.mark.parametrize("name", ["it's.pt2", "net.pt", "net.PTH"])
def test_the_line_that_the_command_shows_loads_the_file(name, net, tmp_path, capsys):
    net.save(tmp_path / "net.safetensors")
    command = ["export", str(tmp_path / "net.safetensors"), "-o", str(tmp_path / name)]
    assert main(command) == 0
    line = capsys.readouterr().out.splitlines()[1].removeprefix("load it with: ")
    names = {"torch": torch}
    exec(line, names)
    check(names["model"])
    assert main([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["load"] == line


def test_a_sparse_program_takes_any_batch(net, tmp_path):
    contents = torch_writer.program(net.to_torch(dense_limit=0, check=False), inputs=1)
    (tmp_path / "net.pt2").write_bytes(contents)
    check(torch.export.load(tmp_path / "net.pt2").module())


@pytest.mark.parametrize(
    "carry", [lambda m: m, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_a_compiler_is_not_given_the_arithmetic_of_a_sparse_module(carry, net):
    """The default compiler needs a C++ compiler and a minute. This one notes what it is given."""
    given = set()

    def backend(module, inputs):
        given.update(getattr(node.target, "__name__", node.target) for node in module.graph.nodes)
        return module.forward

    torch.compiler.reset()
    sparse = carry(net.to_torch(dense_limit=0, check=False))
    compiled = torch.compile(lambda x: sparse(x).clone(), backend=backend)
    assert compiled(torch.tensor(X[:, None]).half())[:, 0].tolist() == Y.tolist()
    assert "clone" in given
    assert not given & {"add", "mul", "sum", "addmm", "index_select", "relu"}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_sparse_module_hits_its_targets_under_the_default_compiler(net):
    compiled = torch.compile(net.to_torch(dense_limit=0))
    assert compiled(torch.tensor(X[:, None]).half())[:, 0].tolist() == Y.tolist()


@pytest.mark.parametrize(
    "carry", [lambda m: m, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_a_sparse_module_has_the_state_keys_of_the_first_release_and_runs_on_that_state(carry):
    layers = [(np.ones((8, 1)), np.zeros(8)), (np.eye(8), np.zeros(8)), (np.ones((1, 8)), [0])]
    net = en.Network(layers, en.Activation("relu", "float16"))
    sparse = carry(net.to_torch(dense_limit=0, check=False))
    labels = ["bias0", "weight0", "bias1", "columns1", "weight1", "bias2", "weight2"]
    assert list(sparse.state_dict()) == [f"body.{label}" for label in labels]

    x = torch.ones(1, 1).half()
    assert sparse(x).item() == 8
    sparse.load_state_dict(sparse.state_dict() | {"body.bias2": 3 * x}, assign=True)
    assert sparse(x).item() == 11
    assert sparse.double()(x.double()).dtype == torch.float64
