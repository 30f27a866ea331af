"""Draws one small table in both layouts, with the neurons that are not zero at one input."""

import numpy as np
from matplotlib.figure import Figure

import exactnet as en

x = np.arange(32)
y = [n for n in range(2, 132) if all(n % d for d in range(2, n))]
POINT = 9
STAGES = {
    "sparse": {"compare": (1, 1), "select": (2, 2), "emit": (3, 3)},
    "compact": {"address: the run": (1, 6), "address: the place": (7, 13), "look-up": (14, 16)},
}


def heights(width):
    return (width - 1) / 2 - np.arange(width)


def draw(axes, layout):
    net = en.construct(x, y, en.Activation("relu", "float16"), layout=layout)
    is_on = [np.array([True]), *(values.after[0] != 0 for values in net.trace([POINT]))]
    for index, layer in enumerate(net.layers):
        left, right = heights(layer.shape[1]), heights(layer.shape[0])
        for target, source in np.argwhere(layer.to_dense()):
            is_live = is_on[index][source] and is_on[index + 1][target]
            style = {"color": "C1", "zorder": 2} if is_live else {"color": "0.85", "zorder": 1}
            axes.plot([index, index + 1], [left[source], right[target]], linewidth=0.7, **style)
    for index, on in enumerate(is_on):
        colours = np.where(on, "C1", "white")
        axes.scatter([index] * len(on), heights(len(on)), 14, colours, edgecolors="0.3", zorder=3)
    for name, (first, last) in STAGES[layout].items():
        axes.plot([first - 0.4, last + 0.4], [-32, -32], color="0.3")
        axes.text((first + last) / 2, -33, name, ha="center", va="top", size=9)
    axes.text(-0.25, 0, POINT, ha="right", va="center")
    axes.text(net.depth + 0.25, 0, f"{net([POINT]).item():g}", va="center")
    axes.set(xlim=(-0.8, net.depth + 1), ylim=(-36, 32), xticks=range(1, net.depth + 1))
    axes.set(yticks=[], xlabel="layer", title=f"{layout}: {net.parameter_count:,} parameters")
    axes.spines[["left", "right", "top"]].set_visible(False)


figure = Figure(figsize=(10, 5.6), layout="constrained")
both = figure.subplots(1, 2, width_ratios=[6, 17])
for axes, layout in zip(both, STAGES, strict=True):
    draw(axes, layout)
figure.savefig("layouts.png", dpi=100)
