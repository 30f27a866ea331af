"""One of each thing that users can pickle, and what can be observed of it.

Run with a release on the path, it writes that release's archive: `pickle_samples.py FILE.tar.xz`.
"""

import dataclasses
import importlib
import io
import json
import math
import pickle
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np

import exactnet as en

SMALL = "float8_e5m2"
# No capture of a float32 function tries these, so the function itself must give the results.
UNSAMPLED = np.float32([-1.2345678, 0.7654321, 4321.125])


def activation(name="relu", fmt=SMALL):
    return en.Activation(name, fmt)


def summing():
    return en.Network([([[1, 1, 1]], [0])], activation())


def captured(module, function):
    return en.Activation.capture(getattr(importlib.import_module(module), function), "float32")


def used(thing, use):
    """After use an object holds what it has cached, and that is pickled too."""
    use(thing)
    return thing


def table():
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "table.csv").write_text("x,y\n1,2\n3,4\n")
        return en.read_table(path, "float16")


def raised(call):
    try:
        call()
    except Exception as error:
        return error
    raise AssertionError("nothing was raised")


SAMPLES = {
    "formats": lambda: [
        en.Format("bfloat16"),
        en.Format("float8_e4m3fn", overflow="saturate"),
        en.Format(exponent_bits=6, fraction_bits=5),
    ],
    "orders": lambda: [
        en.Order("numpy"),
        used(en.Order(((0, 2), 1)), hash),
        en.Order.lanes(4, "pairwise"),
        en.Order.random(7),
        en.Order("blocks({}, pairwise)".format),
    ],
    "executions": lambda: [
        en.Execution(),
        en.Execution("pairwise", True, "float32", "first", True),
    ],
    "scopes": lambda: [en.Scope(), en.Scope("any-order", True)],
    "domains": lambda: [en.Interval(-1, 2.5), en.Piecewise([0, 1], [3, 4, 5])],
    "activations": lambda: [
        activation("gelu", "float32"),
        activation("gaussian").with_infinities(math.nan, 1),
        activation("tanh").perturbed(1, seed=3),
        en.Activation.from_table(np.arange(256) % 64, SMALL),
        en.Activation.from_pairs([-1, 0.5, 2], [3, 4, 5], "float32"),
        en.Activation.any_of(activation(), activation("elu")),
        en.Activation.capture(np.negative, SMALL),
    ],
    "numpy-kernel": lambda: captured("numpy", "negative"),
    "band-of-kernels": lambda: en.Activation.any_of(
        captured("numpy", "negative"), activation("relu", "float32")
    ),
    "torch-kernel": lambda: en.Runtime("torch").activation("relu", "float32"),
    "jax-kernel": lambda: captured("jax.lax", "abs"),
    "onnxruntime-kernel": lambda: en.Runtime("onnxruntime").activation("relu", "float32"),
    "networks": lambda: [summing(), en.construct([-1, 0.5, 2], [3, -4, math.inf], activation())],
    "layer": lambda: en.Network([([[1, 0], [2, 3]], [4, 5])], activation()).layers[0],
    "verdicts": lambda: [
        en.verify(summing(), [[1, 1, 1]], [3]),
        en.verify(summing(), [[8, 1, 1]], [8]),
        en.check_universal(activation("cos")),
        en.check_tolerance(activation("tanh"), 1),
        en.paper.condition_1(activation()),
        en.widest_interval(activation("cos")),
    ],
    "separations": lambda: [
        en.check_distinguishable(activation(), [-1, 0.5, 2]),
        en.check_distinguishable(activation("relu", "float32"), en.Interval(-4, 4)),
        en.check_distinguishable(activation("cos")),
        en.count_separating_points(activation("tanh")),
    ],
    "audit": lambda: used(en.audit(activation("tanh").perturbed(2), "tanh"), str),
    "bounds": lambda: [
        en.output_bounds(summing(), [[8, 1, 1]], "any-order"),
        en.sum_bounds([8, 1, 1], SMALL),
        en.estimate_sum_bounds([8, 1, 1], SMALL),
    ],
    "enumerations": lambda: [en.AllTrees(4), en.AllOrders(4)],
    "revealed-order": lambda: en.reveal_order(sum, 5, "float32"),
    "runtimes": lambda: [
        en.Runtime("onnx"),
        used(en.Runtime("torch"), lambda it: it.run(passing(), [1])),
        used(en.Runtime("onnxruntime"), lambda it: it.run(passing(), [1])),
    ],
    "table": table,
    "claim": lambda: next(en.paper.claims([SMALL])),
    "errors": lambda: [
        raised(lambda: en.Format("float17")),
        raised(lambda: en.Format(17)),
        raised(lambda: en.construct([1, 1], [2, 3], activation())),
        raised(
            lambda: en.construct([0, 1, 2], [2, 3, 2], en.Activation.from_table([0] * 256, SMALL))
        ),
        raised(lambda: en.AllTrees(3)[3]),
        raised(lambda: en.Format("float64").values()),
        raised(lambda: en.Activation.capture(len, SMALL)),
        raised(lambda: bool(en.Verdict("unknown", "a reason"))),
        en.ConstructionError("a message", "verify"),
        en.ExactnetError("a message"),
        en.ExportError("a message"),
        en.ExportWarning("a message"),
        en.InternalError("a message"),
        en.UnexplainedError("a message"),
    ],
    # The first release has none of the rest.
    "designer-formats": lambda: [
        en.Format("binary8p4sf"),
        en.Format("binary8p3se"),
        en.Format(exponent_bits=5, fraction_bits=2, bias=22),
    ],
    "kernel-arithmetic": lambda: [
        en.Engine(2, 4),
        en.Execution(engine="h100"),
        en.Execution(rounding="up", accumulator="float32", narrow_every=2, narrowed="both"),
        en.Scope("any-order", accumulator="float32", bias_in_sum=True),
        en.Scope("hardware"),
    ],
    "steps": lambda: [
        stepped(),
        en.Elementwise("divide", [2, 4]),
        stepped().trace([[1, 2]]),
        activation("x * sigmoid(1.5 * x)"),
    ],
    "trained": lambda: [
        en.Box([0, -1], [0.1, 1]),
        en.output_bounds(summing(), en.Box([8, 1, 1], [10, 1, 1]), "any-order"),
        en.verify_classes(stepped(), [[1, 2]]),
    ],
    "matmul": lambda: [
        en.matmul_bounds(*[np.float16([[2048, 1], [1, 1]])] * 2),
        en.check_matmul(*[np.float16([[1, 2], [3, 4]])] * 3),
        en.reveal_matmul(lambda a, b: en.matmul(a, b), (2, 4, 2), "float32"),
    ],
}


def stepped():
    steps = [en.Elementwise("subtract", [1, 0.5]), ([[1, 2], [0, -1]], [0, 3]), "softplus(x)"]
    return en.Network.from_steps([*steps, ([[1, 0], [1, 1]], [0, 1]), "relu"], SMALL, (1, 2))


def passing():
    return en.Network([([[2]], [1])], activation("relu", "float32"))


def results(it):
    if it.format.bits == 8:
        return it(it.format.from_bits(np.arange(256)))
    try:
        return it(UNSAMPLED)
    except ValueError:  # It has no function, and is known only where it was recorded.
        return ["recorded", it([-1, 0.5, 2])]


def public(it, *names):
    return {name: getattr(it, name) for name in names}


# What each kind does, beyond the fields that it shows.
BEHAVIOUR = {
    "Format": lambda it: [public(it, "name", "overflow", "greatest"), it.round([0.3, 1e30])],
    "Order": lambda it: it.tree(it.terms or 9).nested(),
    "RevealedOrder": lambda it: [it.nested(), public(it, "execution", "fma", "calls")],
    "Execution": lambda it: en.ordered_sum([8, 1, 1, 1, 1][: it.order.terms], SMALL, under=it),
    "Scope": lambda it: en.verify(summing(), [[1, 1, 1]], [3], it).status,
    "Piecewise": lambda it: it([-1, 0, 0.5, 7]),
    "Activation": lambda it: [it.name, it.format, [results(each) for each in it.members]],
    "Network": lambda it: [
        public(it, "activation", "layers"),
        it(np.resize([-1, 0.5, 2], (3, it.widths[0]))),
    ],
    "Layer": lambda it: it.to_dense(),
    "Separation": lambda it: it.status == "proved" and it.layer and it.features([-1, 0.5, 2]),
    "Audit": lambda it: public(it, "inputs", "misrounded", "max_steps", "max_ulps", "regions"),
    "AllTrees": lambda it: list(it),
    "AllOrders": lambda it: list(it),
    "Runtime": lambda it: it.run(passing(), [1, 2]),
    "Table": lambda it: [it.x, it.y],
}


# Fields that the first release lacked, and the values that keep its behaviour. They show only
# where they have another value.
LATER_FIELDS = {
    "Claim": {"method": None},
    "Execution": {
        "rounding": "nearest-even",
        "operands": None,
        "narrow_every": None,
        "narrowed": "blocks",
        "engine": None,
    },
    "Scope": {"accumulator": None, "bias_in_sum": False, "splits": 1},
    "Difference": {"input": None},
    "Elementwise": {"in_float32": False},
    "OutputBounds": {"covers": ""},
    "Verdict": {"executions": None, "excess": None, "shown_by_runtime": None},
    "RevealedMatmul": {"is_transposed": False},
    "Separation": {"executions": None, "excess": None, "shown_by_runtime": None},
}


def observed(it):
    """Plain data, in which numbers are text so that NaN and the sign of zero compare."""
    kind = type(it).__name__
    if isinstance(it, np.ndarray | np.generic):
        return [it.dtype.name, repr(it.astype(np.float64).tolist())]
    if isinstance(it, dict):
        return {repr(key): observed(value) for key, value in it.items()}
    if type(it) in (list, tuple):
        return [observed(each) for each in it]
    if not type(it).__module__.startswith("exactnet"):
        return repr(it)
    if isinstance(it, Exception):
        fields = {"message": str(it), **vars(it)}
    elif dataclasses.is_dataclass(it):
        fields = public(it, *(f.name for f in dataclasses.fields(it) if f.name[0] != "_"))
    else:
        fields = public(it, *getattr(it, "_fields", ()))
    later = LATER_FIELDS.get(kind, {})
    fields = {
        name: value for name, value in fields.items() if name not in later or value != later[name]
    }
    assert fields or kind in BEHAVIOUR, f"nothing is observed of a {kind}"
    does = {"does": observed(BEHAVIOUR[kind](it))} if kind in BEHAVIOUR else {}
    return {"kind": kind, **does, **{name: observed(value) for name, value in fields.items()}}


def add(archive, name, contents):
    entry = tarfile.TarInfo(name)
    entry.size = len(contents)
    archive.addfile(entry, io.BytesIO(contents))


if __name__ == "__main__":
    with tarfile.open(sys.argv[1], "w:xz") as archive:
        for name, make in SAMPLES.items():
            sample = make()
            add(archive, f"{name}.pickle", pickle.dumps(sample))
            add(archive, f"{name}.json", json.dumps(observed(sample)).encode())
