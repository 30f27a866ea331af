"""A PyTorch module to write small models with."""

import torch
from torch import nn


class Own(nn.Module):
    """A module whose forward is `body`."""

    def __init__(self, body):
        super().__init__()
        torch.manual_seed(0)
        self.body, self.first, self.last = body, nn.Linear(3, 8), nn.Linear(8, 2)
        self.hidden = nn.ModuleList([nn.Linear(8, 8), nn.Linear(8, 8)])
        self.norm, self.matrix = nn.BatchNorm1d(8), nn.Parameter(torch.randn(3, 8))
        self.norm.running_mean.normal_()
        self.norm.running_var.uniform_(0.5, 2)
        self.register_buffer("mean", torch.randn(3))
        self.eval()

    def forward(self, x):
        return self.last(self.body(self, x))
