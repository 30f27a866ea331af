"""ONNX's own test cases for each operator that opens, with the first input as the network's."""

import importlib
import re
import warnings
from collections import Counter

import numpy as np
import onnx
from onnx.backend.test.case import node as standard

import exactnet as en
from models import in_onnx_runtime
from support import assert_holds, doubles

# Those of `onnx.backend.test.case.node`.
MODULES = """
    abs add argmax attention averagepool batch_normalization cast castlike celu clip concat conv cos
    cosh depthtospace div dropout elu erf exp expand flatten gather gatherelements gelu gemm
    globalaveragepool globalmaxpool hardsigmoid hardswish identity instance_normalization
    layernormalization leakyrelu log logsoftmax matmul max maxpool min mish mul neg pad pow prelu
    reciprocal reducemax reducemean reducemin reducesum relu reshape rmsnormalization selu sigmoid
    sin slice softmax softplus softsign spacetodepth split sqrt squeeze sub sum swish tanh tile
    transpose unsqueeze
"""
# Each is a limit that the manual states.
REASONS = [
    "not a floating-point type|not the number of a tensor's type|a format of scale factors",
    "a tensor must contain 1 to",
    "training mode",
    r"\(Pow\).*needs one number",
    r"\(ArgMax\).*(and not the last|chooses among|the last of equal scores)",
    r"\(Attention\).*(a cache|softcap|has the attribute|hides a whole row)",
    "runtimes disagree on auto_pad",
]
# These expect more accuracy than the operations have as written, where each result is rounded to
# the format. What they expect must still lie within the bounds.
MORE_ACCURATE = r"attention_4d.*(fp16|bf16)|logsoftmax_small_log_probability"
# This counts places past the padding in its divisor. Neither runtime does.
AS_THE_RUNTIME = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
IN_FLOAT32 = en.Execution(accumulator="float32", fma=True)


def cases():
    """Importing a module registers its cases. An expanded one has other operators."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        for name in MODULES.split():
            importlib.import_module(f"{standard.__name__}.{name}")
    return [each for each in standard._NodeTestCases if "_expanded" not in each.name]


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def opened(case, inputs, output):
    """With this one of its outputs."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    for port, values in zip(model.graph.input[1:], inputs[1:], strict=True):
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(values), port.name))
    del model.graph.output[output + 1 :], model.graph.output[:output]
    return en.Network.from_onnx(model)


def outcome(case):
    inputs, outputs = ([*map(as_array, each)] for each in case.data_sets[0])
    if isinstance(inputs[0], np.ndarray) and not inputs[0].size:
        return "empty"
    operator = case.model.graph.node[0].op_type
    for index, expected in enumerate(outputs if operator == "Split" else outputs[:1]):
        try:
            net = opened(case, inputs, index)
        except en.InputError as error:
            return "refused" if re.search("|".join(REASONS), str(error)) else str(error)
        x, expected = doubles(inputs[0]).reshape(-1, net.widths[0]), doubles(expected).ravel()
        if case.name == AS_THE_RUNTIME:
            expected = in_onnx_runtime(case.model, inputs[0]).ravel()
        if operator.startswith("Cast"):
            # A network takes values of its narrowest format, and no NaN.
            rounded = doubles(net.format.round(x))
            x = np.where(np.isnan(rounded), 0, rounded)
            expected = np.where(np.isnan(rounded.ravel()) & np.isnan(expected), 0, expected)
        y = doubles(net(x, IN_FLOAT32 if net.format.bits == 16 else None))
        if not np.allclose(y.ravel(), expected, case.rtol, case.atol, equal_nan=True):
            if not re.search(MORE_ACCURATE, case.name):
                return f"it gives {y.ravel()} for {expected}"
            assert_holds(en.output_bounds(net, x), expected.reshape(y.shape))
            return "within the bounds"
    return "passed"


def test_the_cases_of_the_standard():
    outcomes = {case.name: outcome(case) for case in cases()}
    allowed = "passed", "within the bounds", "refused", "empty"
    assert {name: it for name, it in outcomes.items() if it not in allowed} == {}
    counts = Counter(outcomes.values())
    assert counts["passed"] >= 470
