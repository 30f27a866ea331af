"""An audit as a picture. Every value of the format takes the same width on the axis."""

import os
from typing import Any

import numpy as np

from .._base.extras import require
from .measurements import Measurements

_INK, _ERROR, _FAULT, _POINTS = "#444444", "#2a6fb0", "#c8372d", "#3d8f6b"


def plot(audit: Measurements, path: str | os.PathLike[str] | None) -> Any:
    figure = require("matplotlib.figure").Figure(figsize=(9, 4.6), dpi=110, layout="constrained")
    errors, points = figure.subplots(2, sharex=True, height_ratios=[2.2, 1])
    lows, highs, inputs, misrounded, steps, ulps, separating = np.array(audit._cells).T
    edges = np.r_[0, np.cumsum(inputs)]
    has_ulps = audit.max_ulps is not None
    worst = ulps if has_ulps else steps
    is_finite = np.isfinite(worst)

    heights = np.where(is_finite, worst, 0)
    errors.stairs(heights, edges, fill=True, color="#b9c7d4", label="no result differs")
    differing = np.where(misrounded > 0, heights, 0)
    errors.stairs(differing, edges, fill=True, color=_ERROR, lw=0.6, ec=_ERROR, label="some differ")
    errors.set_yscale("symlog", linthresh=1)
    top = max(1.2, 2 * heights.max())
    if not is_finite.all():
        faults = np.where(is_finite, 0, top)
        errors.stairs(faults, edges, fill=True, color=_FAULT, lw=0.8, ec=_FAULT, label="NaN or inf")
    errors.set(ylim=(0, top), ylabel="greatest error, " + ("ulps" if has_ulps else "steps"))
    ticks = [tick for tick in (0, 0.5, 1, *10.0 ** np.arange(1, 20)) if tick <= top]
    errors.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    errors.legend(loc="upper right", frameon=False)
    errors.set_title(
        f"{audit.format} against {audit.reference}: {audit.misrounded:,} of {audit.inputs:,} "
        f"inputs differ, by up to {audit.max_steps:,} steps",
        loc="left",
        fontsize=11,
        parse_math=False,
    )

    points.stairs(100 * separating / inputs, edges, fill=True, color=_POINTS)
    points.set(ylim=(0, 100), ylabel="separating\npoints, %", xlim=(0, edges[-1]))
    points.set_xlabel("input (each value of the format takes the same width)")
    places = np.linspace(0, edges[-1], 11)
    values = np.interp(places, np.c_[edges[:-1], edges[1:] - 1].ravel(), np.c_[lows, highs].ravel())
    marks = [
        float(f"{value:.0e}") if abs(value) > audit.format.least_normal else 0 for value in values
    ]
    if len(set(marks)) < 8:
        marks = values.tolist()
    marks = sorted({float(np.clip(mark, lows[0], highs[-1])) for mark in marks})
    places = np.interp(marks, np.c_[lows, highs].ravel(), np.c_[edges[:-1], edges[1:] - 1].ravel())
    points.set_xticks(places, [f"{mark:.5g}" for mark in marks])
    for axes in (errors, points):
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(colors=_INK)
    if path is not None:
        figure.savefig(path)
    return figure
