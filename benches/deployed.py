"""How wide the default bounds of imported float32 models are, beside those of "portable"."""

import numpy as np
import torch
from harness import print_table
from torch import nn

import exactnet as en


def perceptron(*between):
    return nn.Sequential(
        nn.Linear(64, 64), *between, nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 10)
    )


class Residual(nn.Sequential):
    def forward(self, x):
        return (x + super().forward(x)).relu()


def models():
    def convolution(inputs):
        return nn.Conv2d(inputs, 8, 3, padding=1, bias=False), nn.BatchNorm2d(8)

    yield "ReLU", perceptron(nn.ReLU()), (64,)
    yield "sigmoid", perceptron(nn.Sigmoid()), (64,)
    yield "GELU", perceptron(nn.GELU()), (64,)
    yield "batch norm and ReLU", perceptron(nn.BatchNorm1d(64), nn.ReLU()), (64,)
    yield "ReLU and a softmax", nn.Sequential(perceptron(nn.ReLU()), nn.Softmax(-1)), (64,)
    block = Residual(*convolution(8), nn.ReLU(), *convolution(8))
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 10)
    yield "a small ResNet", nn.Sequential(*convolution(3), nn.ReLU(), block, *head), (3, 8, 8)
    yield "a transformer layer", nn.TransformerEncoderLayer(16, 2, 32, batch_first=True), (8, 16)


def main():
    torch.manual_seed(0)
    rows = []
    for name, model, shape in models():
        net, x = en.Network.from_torch(model.eval(), input_shape=shape), torch.randn(10, *shape)
        both = [en.output_bounds(net, x, under) for under in ("deployed", "portable")]
        deployed, portable = (np.median(each.greatest - each.least) for each in both)
        size = model(x).abs().median().item()
        rows.append([name, f"{deployed / size:.1e}", f"{deployed / portable:.2f}"])
    print_table(["model", "width over the outputs' size", 'width over that of "portable"'], rows)


if __name__ == "__main__":
    main()
