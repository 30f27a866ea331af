"""A ReLU network that multiplies any two finite float8_e5m2 values, overflows included."""

import numpy as np

import exactnet as en

fmt = en.Format("float8_e5m2")
x = np.stack(np.meshgrid(fmt.values(), fmt.values()), axis=-1).reshape(-1, 2)
y = fmt.mul(x[:, 0], x[:, 1])

net = en.construct(x, y, en.Activation("relu", fmt))
print(net, en.verify(net, x, y), sep="\n")
