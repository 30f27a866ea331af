"""A float32 network that rounds every finite float32 value to float8_e5m2."""

import numpy as np

import exactnet as en

single, narrow = en.Format("float32"), en.Format("float8_e5m2")
# 65536 would be the next value, and is infinity instead.
grid = np.r_[-65536, narrow.values().astype(float), 65536]
results = narrow.round(grid)

# A tie starts the piece above it if it rounds up, and otherwise ends the one below.
ties = (grid[:-1] + grid[1:]) / 2
breakpoints = np.where(narrow.round(ties) == results[1:], ties, single.next_up(ties))
rounding = en.Piecewise(breakpoints, results)

net = en.construct(None, rounding, en.Activation("relu", single))
print(net, en.verify(net, None, rounding), sep="\n")
