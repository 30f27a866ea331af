"""A tangent's terms depend on the box, so half a box cannot reuse the range of their sum."""

import pytest
import torch
from torch import nn

import exactnet as en


class Product(nn.Module):
    def __init__(self, rest):
        super().__init__()
        self.rest = rest

    def forward(self, x):
        return x[:, :1] * x[:, 1:] + self.rest(x)


def decide(model, condition):
    lines = [f"(declare-const {name} Real)" for name in ("X_0", "X_1", "Y_0")]
    lines += [f"(assert (and (>= X_{at} 1) (<= X_{at} 4)))" for at in range(2)]
    net = en.Network.from_torch(model, input_shape=(2,))
    return en.verify_property(net, "".join([*lines, f"(assert {condition})"]), timeout=20).status


@pytest.mark.parametrize("point", [(2.875, 3.625), (2.625, 3.625)])
def test_a_narrow_peak_on_a_product_is_found(point):
    point = torch.tensor([point])
    model = Product(lambda x: 20 * (1 - 1024 * (x - point).abs().sum(1, keepdim=True)).relu())
    assert decide(model, f"(>= Y_0 {model(point).item() - 0.01})") == "refuted"


def test_a_proof_through_a_product_splits_the_box():
    assert decide(Product(lambda x: -x[:, :1]), "(<= Y_0 -0.01)") == "proved"
