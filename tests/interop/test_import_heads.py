"""A softmax is kept unless the logits are asked for. So is an argmax."""

import numpy as np
import pytest
import torch
from torch import nn

import exactnet as en
from models import in_onnx_runtime, onnx_model
from support import assert_same_bits

X = np.random.default_rng(0).normal(size=(50, 3)).astype(np.float32)
LABELS = "k = Constant<value = int64[4] {7, 3, 5, 9}>() i = ArgMax<axis = 1, keepdims = 0>(a)"
ROW = "k = Constant<value = int64[3] {-1, 4, 1}>() c = Reshape(a, k)"
SQUARE = "k = Constant<value = int64[3] {-1, 2, 2}>() c = Reshape(a, k)"


def classifier(head, opset=20):
    return onnx_model(f"a = Gemm(x, w, b) {head}", opset=opset)


def run(model):
    model.graph.output[0].ClearField("type")
    return in_onnx_runtime(model, X)


def plain_logits():
    return en.Network.from_onnx(onnx_model("y = Gemm(x, w, b)"))(X)


@pytest.mark.parametrize(
    ("head", "opset"),
    [
        ("y = Softmax(a)", 11),
        ("s = Softmax(a) y = Log(s)", 13),
        ("s = LogSoftmax(a) y = Cast<to = 11>(s)", 13),
        (f"{ROW} y = Softmax<axis = 1>(c)", 13),
        (f"{ROW} y = Softmax(c)", 13),
        (f"{SQUARE} y = Softmax(c)", 11),
        (f"{SQUARE} y = Softmax<axis = 1>(c)", 13),
        (f"{SQUARE} y = LogSoftmax<axis = 2>(c)", 11),
    ],
)
def test_a_softmax_is_kept_unless_the_logits_are_asked_for(head, opset):
    model = classifier(head, opset)
    y = run(model)
    np.testing.assert_allclose(en.Network.from_onnx(model)(X), y, atol=1e-5)
    assert_same_bits(en.Network.from_onnx(model, logits=True)(X), plain_logits())


@pytest.mark.parametrize(
    "head",
    [
        "s = Softmax(a) y = Sub(one, s)",
        "s = Softmax(a) y = Gather<axis = 1>(s, first)",
        "s = Softmax(a) y = Concat<axis = 1>(s, s)",
        "s = Softmax(a) y = Transpose(s)",
        "s = Sigmoid(a) r = Sub(one, s) y = Concat<axis = 1>(r, s)",
    ],
)
def test_a_model_may_go_on_after_a_softmax(head):
    model = classifier(head)
    np.testing.assert_allclose(en.Network.from_onnx(model)(X), run(model), atol=1e-6)


@pytest.mark.parametrize(
    "head", ["y = ArgMax<axis = 1>(a)", "s = LogSoftmax(a) y = ArgMax<axis = -1>(s)"]
)
def test_an_argmax_is_kept_unless_the_logits_are_asked_for(head):
    model = classifier(head)
    classes = en.Network.from_onnx(model)(X)
    assert classes.dtype == np.int64
    assert classes.tolist() == run(model)[:, 0].tolist()
    assert_same_bits(en.Network.from_onnx(model, logits=True)(X), plain_logits())


@pytest.mark.parametrize(
    "lookup",
    [
        "y = Gather(k, i)",
        "c = ai.onnx.ml.ArrayFeatureExtractor(k, i) y = Cast<to = 6>(c)",
        "y = ai.onnx.ml.LabelEncoder<keys_int64s = [0, 1, 2, 3], values_int64s = [7, 3, 5, 9]>(i)",
    ],
)
def test_a_table_of_labels_opens_only_if_it_changes_nothing(lookup):
    model = classifier(f"{LABELS} {lookup}")
    with pytest.raises(en.InputError, match=r"ArgMax.*another label.*logits=True"):
        en.Network.from_onnx(model)
    classes = en.Network.from_onnx(model, logits=True)(X).argmax(1)
    assert (np.array([7, 3, 5, 9])[classes] == run(model).ravel()).all()
    plain = classifier(f"{LABELS} {lookup}".replace("7, 3, 5, 9", "0, 1, 2, 3"))
    assert en.Network.from_onnx(plain)(X).tolist() == run(plain).ravel().tolist()


def test_scores_beside_a_label_are_the_outputs():
    model = classifier("s = Softmax(a) y = ArgMax<axis = 1>(s)")
    model.graph.output.add().name = "s"
    np.testing.assert_allclose(
        en.Network.from_onnx(model)(X), run(classifier("y = Softmax(a)")), atol=1e-6
    )


@pytest.mark.parametrize(
    ("head", "opset", "message"),
    [
        ("y = Softmax<axis = 0>(a)", 13, "batch of 2.*mixes the points"),
        ("y = Softmax<axis = 0>(a)", 11, "batch of 2.*mixes the points"),
        ("y = ArgMax(a)", 13, "along axis 0"),
        ("s = Softmax(a) y = ArgMax(s)", 13, "along axis 0"),
        ("c = Squeeze(a) y = Softmax<axis = 0>(c)", 13, "batch of 2.*mixes the points"),
        ("y = ArgMax<axis = 1, select_last_index = 1>(a)", 13, "the last of equal scores"),
        ("y = ArgMin<axis = 1>(a)", 13, "ArgMin"),
        ("s = Softmax(a) y = ai.onnx.ml.ArrayFeatureExtractor(s, first)", 13, "ArrayFeature"),
        ("s = Softmax(a) y = Cast<to = 7>(s)", 13, "int64"),
        ("i = ArgMax<axis = 1>(a) y = ArgMax<axis = 1>(i)", 13, "only end a model"),
        ("i = ArgMax<axis = 1>(a) y = Cast<to = 9>(i)", 13, "a label of its own"),
        (f"{LABELS.replace('9', '7')} y = Gather(k, i)", 13, "a label of its own"),
    ],
)
def test_other_onnx_heads_are_refused(head, opset, message):
    with pytest.raises(en.InputError, match=message):
        en.Network.from_onnx(classifier(head, opset))


def test_a_classifier_of_two_classes_has_two_logits():
    """This is how scikit-learn's is written. Its one sum alone would always be the greatest."""
    text = "a = Gemm(x, w, b) z = Gemm<transB = 1>(a, v) s = Sigmoid(z) r = Sub(one, s) y = Concat"
    model = onnx_model(text + "<axis = 1>(r, s)")
    logits, y = torch.tensor(en.Network.from_onnx(model, logits=True)(X)), run(model)
    assert set(y.argmax(1)) == {0, 1}
    np.testing.assert_allclose(logits.softmax(1), y, atol=1e-6)
    np.testing.assert_allclose(en.Network.from_onnx(model)(X), y, atol=1e-6)
    swapped = onnx_model(text + "<axis = 1>(s, r)")
    np.testing.assert_allclose(en.Network.from_onnx(swapped)(X), y[:, ::-1], atol=1e-6)


class Classifier(nn.Linear):
    def __init__(self, head):
        super().__init__(3, 4)
        self.head = head

    def forward(self, x):
        return self.head(super().forward(x))


@pytest.mark.filterwarnings("ignore:Implicit dimension")
@pytest.mark.parametrize(
    "head",
    [
        nn.Softmax(),
        nn.LogSoftmax(1),
        lambda y: y.view(-1, 4, 1, 1).log_softmax(dim=1).flatten(1),
        lambda y: y.view(-1, 2, 2).log_softmax(2),
        lambda y: y.view(-1, 2, 2).softmax(1),
        lambda y: (y.softmax(1), y.argmax(-1)),
        nn.Identity(),
    ],
)
def test_the_softmax_of_a_module_is_kept_unless_the_logits_are_asked_for(head):
    model = Classifier(head).requires_grad_(False)
    y, x = model(torch.tensor(X)), torch.tensor(X)
    y = y[0] if isinstance(y, tuple) else y
    np.testing.assert_allclose(en.Network.from_torch(model)(X), y.flatten(1), atol=1e-6)
    logits = nn.Linear.forward(model, x)
    np.testing.assert_allclose(en.Network.from_torch(model, logits=True)(X), logits, atol=1e-6)


@pytest.mark.parametrize(
    "head",
    [
        lambda y: 1 - y.softmax(1),
        lambda y: -y.log_softmax(1),
    ],
)
def test_a_module_may_go_on_after_a_softmax(head):
    model = Classifier(head).requires_grad_(False)
    np.testing.assert_allclose(en.Network.from_torch(model)(X), model(torch.tensor(X)), atol=1e-6)


@pytest.mark.parametrize(
    ("head", "message"),
    [
        (nn.Softmax(0), "batch of 2.*mixes the points"),
        (lambda y: nn.functional.softmax(y.unsqueeze(1)), "batch of 2.*mixes the points"),
        (lambda y: y.argmax(), "batch of 2.*argmax.*size of the batch"),
        (lambda y: y.flatten().softmax(-1), "batch of 2.*mixes the points"),
        (lambda y: y.softmax(1).view(-1, 2, 2).argmax(-1), "chooses among 2 values"),
        (lambda y: y.softmax(1, dtype=torch.float16), "Cast to float16"),
        (lambda y: torch.softmax(y, -1, torch.float64), "Cast to float32"),
        (lambda y: y.argmin(1), "argmin"),
        (lambda y: y.argmax(1) + 1, "only end a model"),
    ],
)
def test_other_heads_of_modules_are_refused(head, message):
    with pytest.raises(en.InputError, match=message):
        en.Network.from_torch(Classifier(head))


def test_the_logits_before_a_wider_softmax():
    model = Classifier(lambda y: torch.softmax(y, -1, torch.float64).log()).requires_grad_(False)
    logits = nn.Linear.forward(model, torch.tensor(X))
    np.testing.assert_allclose(en.Network.from_torch(model, logits=True)(X), logits, atol=1e-6)
