"""Draws crates.svg from the crates' manifests, and kernel-errors.svg from a buggy product."""

import tomllib
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import exactnet as en

DOCS = Path(__file__).parent
BLUE, PALE, RED = "#2c6fad", "#cfe2f3", "#c0392b"
# Each crate's column and row. The arrows and the shading come from the manifests.
PLACES = {
    "base": (0, 1), "float": (1, 1), "real": (2, 0), "sum": (2, 1), "activation": (3, 0),
    "kernels": (3, 1), "orders": (5, 2), "graph": (4, 0.5), "prove": (5, 0.5), "search": (6, 0.5),
    "matmul": (6, 2), "construct": (7, 0.5), "reference": (7.5, 2), "paper": (8, 0.5),
    "exactnet": (9, 1.25), "check": (9, 0), "bindings": (10, 0.6),
}  # fmt: skip


def dependencies(crate):
    manifest = tomllib.loads((DOCS.parent / "rust" / crate / "Cargo.toml").read_text("utf-8"))
    names = [name for name in manifest["dependencies"] if name.startswith("exactnet")]
    return {name.removeprefix("exactnet-") for name in names}


def indirect(crate):
    return {it for own in dependencies(crate) for it in dependencies(own) | indirect(own)}


def crates():
    assert set(PLACES) == {it.parent.name for it in DOCS.parent.glob("rust/*/Cargo.toml")}
    figure, axes = plt.subplots(figsize=(10, 2.2), layout="constrained")
    axes.set(xlim=(-0.4, 10.5), ylim=(2.3, -0.3))
    axes.axis("off")
    trusted, boxes = {"prove"} | dependencies("prove") | indirect("prove"), {}
    for crate, place in PLACES.items():
        box = {"boxstyle": "round", "fc": PALE if crate in trusted else "white", "ec": BLUE}
        boxes[crate] = axes.text(*place, crate, ha="center", va="center", size=9, bbox=box)
    for crate in PLACES:
        for other in sorted(dependencies(crate) - indirect(crate)):
            ends = {
                "patchA": boxes[crate].get_bbox_patch(),
                "patchB": boxes[other].get_bbox_patch(),
            }
            arrow = {"arrowstyle": "->", "color": "0.3", **ends}
            axes.annotate("", PLACES[other], PLACES[crate], arrowprops=arrow)
    return figure


def kernel_errors():
    rng = np.random.default_rng(0)
    a, b = (rng.normal(size=shape).astype(np.float16) for shape in [(32, 256), (256, 72)])
    in_float32 = en.Execution(accumulator="float32")
    c = en.matmul(a, b, in_float32)
    c[:, 64:] = en.matmul(a[:, :-1], b[:-1, 64:], in_float32)
    assert en.check_matmul(a, b, c).status == "refuted"

    real, bounds = a.astype(float) @ b.astype(float), en.matmul_bounds(a, b)
    error = abs(c - real)
    allowed = np.maximum(bounds.greatest - real, real - bounds.least)
    wrong = (c < bounds.least) | (c > bounds.greatest)

    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 2.8), layout="constrained")
    image = left.imshow(error, "Reds", "log", vmin=1e-4, interpolation="none", aspect="auto")
    left.set(title="Absolute error of each element", xlabel="column", ylabel="row")
    figure.colorbar(image)
    columns = np.arange(c.shape[1])
    right.bar(columns, allowed[0], 1, color=PALE, label="allowed error")
    right.plot(columns[~wrong[0]], error[0, ~wrong[0]], ".", color=BLUE, label="within bounds")
    right.plot(columns[wrong[0]], error[0, wrong[0]], "x", color=RED, label="provably wrong")
    right.set(title="Row 0", xlabel="column", ylabel="absolute error", yscale="log")
    right.legend(loc="upper left", frameon=False)
    return figure


if __name__ == "__main__":
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "exactnet", "font.size": 9})
    for name, draw in {"crates": crates, "kernel-errors": kernel_errors}.items():
        draw().savefig(DOCS / f"{name}.svg", metadata={"Date": None, "Creator": None})
