"""A head is left off only if its greatest score, or its label, is that of the logits."""

import numpy as np
import onnxruntime
import pytest
import torch
from torch import nn

import exactnet as en
from exactnet._interop import onnx_reader, torch_reader
from models import onnx_model

pytestmark = pytest.mark.filterwarnings("ignore:the head")
X = np.random.default_rng(0).normal(size=(50, 3)).astype(np.float32)
LABELS = "k = Constant<value = int64[4] {7, 3, 5, 9}>() i = ArgMax<axis = 1, keepdims = 0>(a)"
ROW = "k = Constant<value = int64[3] {-1, 4, 1}>() c = Reshape(a, k)"
SQUARE = "k = Constant<value = int64[3] {-1, 2, 2}>() c = Reshape(a, k)"


def classifier(head, opset=20):
    return onnx_model(f"a = Gemm(x, w, b) {head}", opset=opset)


def run(model):
    model.graph.output[0].ClearField("type")
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": X})[0]


@pytest.mark.parametrize(
    ("head", "opset", "kind"),
    [
        ("y = Softmax(a)", 11, "softmax"),
        ("s = Softmax(a) y = Log(s)", 13, "log-softmax"),
        ("s = LogSoftmax(a) y = Cast<to = 11>(s)", 13, "log-softmax"),
        (f"{ROW} y = Softmax<axis = 1>(c)", 13, "softmax"),
        (f"{SQUARE} y = Softmax(c)", 11, "softmax"),
        ("s = Softmax(a) y = ArgMax<axis = -1>(s)", 13, "argmax of a softmax"),
    ],
)
def test_an_onnx_head_has_the_class_of_the_logits(head, opset, kind):
    model = classifier(head, opset)
    assert onnx_reader.read(model, None).head == kind
    classes, y = en.Network.from_onnx(model)(X).argmax(1), run(model).reshape(len(X), -1)
    assert (classes == (y[:, 0] if "argmax" in kind else y.argmax(1))).all()


@pytest.mark.parametrize(
    "lookup",
    [
        "y = Gather(k, i)",
        "c = ai.onnx.ml.ArrayFeatureExtractor(k, i) y = Cast<to = 6>(c)",
        "y = ai.onnx.ml.LabelEncoder<keys_int64s = [0, 1, 2, 3], values_int64s = [7, 3, 5, 9]>(i)",
    ],
)
def test_labels_stand_for_the_classes(lookup):
    model = classifier(f"{LABELS} {lookup}")
    assert onnx_reader.read(model, None).head == "argmax"
    classes = en.Network.from_onnx(model)(X).argmax(1)
    assert (np.array([7, 3, 5, 9])[classes] == run(model).ravel()).all()


def test_scores_beside_a_label_decide_the_kind():
    model = classifier("s = Softmax(a) y = ArgMax<axis = 1>(s)")
    model.graph.output.add().name = "s"
    assert onnx_reader.read(model, None).head == "softmax"


@pytest.mark.parametrize(
    ("head", "opset", "message"),
    [
        ("y = Softmax<axis = 0>(a)", 13, "along axis 0"),
        ("y = Softmax<axis = 0>(a)", 11, "batch of 2.*along axis 0"),
        ("y = ArgMax(a)", 13, "along axis 0"),
        ("s = Softmax(a) y = ArgMax(s)", 13, "along axis 0"),
        ("c = Squeeze(a) y = Softmax<axis = 0>(c)", 13, "batch of 2.*along axis 0"),
        (f"{ROW} y = Softmax(c)", 13, "along axis -1"),
        (f"{SQUARE} y = Softmax<axis = 1>(c)", 13, "along axis 1"),
        (f"{SQUARE} y = LogSoftmax<axis = 2>(c)", 11, "along axis 2"),
        ("y = ArgMin<axis = 1>(a)", 13, "ArgMin"),
        ("s = Softmax(a) y = Sub(one, s)", 13, "only end a model"),
        ("s = LogSoftmax(a) y = Log(s)", 13, "only end a model"),
        ("s = Softmax(a) y = Gather<axis = 1>(s, first)", 13, "only end a model"),
        ("s = Softmax(a) y = ai.onnx.ml.ArrayFeatureExtractor(s, first)", 13, "only end a model"),
        ("s = Softmax(a) y = Concat<axis = 1>(s, s)", 13, "only end a model"),
        ("s = Softmax(a) y = Cast<to = 7>(s)", 13, "may be equal as int64"),
        ("s = Softmax(a) y = Transpose(s)", 13, "reorders"),
        ("i = ArgMax<axis = 1>(a) y = ArgMax<axis = 1>(i)", 13, "only end a model"),
        ("i = ArgMax<axis = 1>(a) y = Cast<to = 9>(i)", 13, "a label of its own"),
        (f"{LABELS.replace('9', '7')} y = Gather(k, i)", 13, "a label of its own"),
        ("s = Sigmoid(a) r = Sub(one, s) y = Concat<axis = 1>(r, s)", 13, "one output"),
    ],
)
def test_other_onnx_heads_are_refused(head, opset, message):
    with pytest.raises(en.InputError, match=message):
        en.Network.from_onnx(classifier(head, opset))


def test_a_classifier_of_two_classes_has_two_logits():
    """This is how scikit-learn's is written. Its one sum alone would always be the greatest."""
    text = "a = Gemm(x, w, b) z = Gemm<transB = 1>(a, v) s = Sigmoid(z) r = Sub(one, s) y = Concat"
    model = onnx_model(text + "<axis = 1>(r, s)")
    logits, y = torch.tensor(en.Network.from_onnx(model)(X)), run(model)
    assert set(y.argmax(1)) == {0, 1}
    np.testing.assert_allclose(logits.softmax(1), y, atol=1e-6)
    for wrong in ("<axis = 0>(r, s)", "<axis = 1>(s, r)"):
        with pytest.raises(en.InputError, match="Concat"):
            en.Network.from_onnx(onnx_model(text + wrong))


class Classifier(nn.Linear):
    def __init__(self, head):
        super().__init__(3, 4)
        self.head = head

    def forward(self, x):
        return self.head(super().forward(x))


@pytest.mark.parametrize(
    ("head", "kind"),
    [
        (nn.Softmax(), "softmax"),
        (lambda y: torch.softmax(y, -1, torch.float64).log(), "log-softmax"),
        (lambda y: y.view(-1, 4, 1, 1).log_softmax(dim=1).flatten(1), "log-softmax"),
        (lambda y: y.softmax(1).argmax(1), "argmax of a softmax"),
        (lambda y: (y.argmax(-1), y.softmax(1)), "softmax"),
        (nn.Identity(), None),
    ],
)
def test_the_kind_of_a_module_s_head(head, kind):
    assert torch_reader.read(Classifier(head), None, None).head == kind


@pytest.mark.parametrize(
    ("head", "message"),
    [
        (nn.Softmax(0), "along axis 0"),
        (lambda y: nn.functional.softmax(y.unsqueeze(1)), "along axis 0"),
        (lambda y: y.argmax(), "batch of 2.*along axis 0"),
        (lambda y: y.flatten().softmax(-1), "batch of 2.*along axis -1"),
        (lambda y: y.view(-1, 2, 2).log_softmax(2), "along axis 2"),
        (lambda y: y.softmax(1).view(-1, 2, 2).argmax(-1), "along axis -1"),
        (lambda y: y.softmax(1, dtype=torch.float16), "may be equal as float16"),
        (lambda y: 1 - y.softmax(1), "only end a model"),
        (lambda y: -y.log_softmax(1), "only end a model"),
        (lambda y: y.log_softmax(1).log(), "only end a model"),
        (lambda y: y.argmin(1), "argmin"),
    ],
)
def test_other_heads_of_modules_are_refused(head, message):
    with pytest.raises(en.InputError, match=message):
        en.Network.from_torch(Classifier(head))
