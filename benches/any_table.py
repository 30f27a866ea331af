"""The share of random float8_e4m3 activations that meet Theorem 5 and get a network."""

from collections import Counter

import numpy as np
from harness import TEN, print_table

import exactnet as en

FMT = en.Format("float8_e4m3")
X = FMT.values().astype(float)
INPUTS = np.r_[-np.inf, X, np.inf]
MODERATE = en.Interval(-128, 128)


def staircase(rng):
    edges = np.sort(rng.choice(X[np.abs(X) < 8], rng.integers(1, 6)))
    return rng.permutation(np.r_[0, rng.choice(X, len(edges))])[np.searchsorted(edges, INPUTS)]


def noise(rng):
    clean = en.Activation(str(rng.choice(TEN)), FMT)
    return clean.perturbed(rng.integers(1, 9), seed=rng.integers(999))(INPUTS)


def shuffle(rng):
    return rng.choice(X[np.abs(X) <= 128], len(INPUTS))


def outcome(activation, y):
    for scope, under in [("portable", "portable"), ("one order", en.Execution())]:
        try:
            en.construct(X[np.abs(X) < 32], y, activation, under)
            return scope
        except en.ConstructionError as error:
            stage = error.stage
    return f"failed at {stage}"


def row(draw, count=40):
    rng, outcomes, domain = np.random.default_rng(0), Counter(), X[np.abs(X) < 32]
    while outcomes.total() < count:
        activation = en.Activation.from_pairs(INPUTS, draw(rng), FMT)
        if en.paper.condition_1(activation) and en.check_distinguishable(
            activation, domain, MODERATE
        ):
            outcomes[outcome(activation, rng.choice(INPUTS, len(domain)))] += 1
    return [
        draw.__name__,
        count,
        outcomes.pop("portable", 0),
        outcomes.pop("one order", 0),
        dict(outcomes) or 0,
    ]


if __name__ == "__main__":
    headings = ["kind", "tables", "portable", "left to right", "not built"]
    print_table(headings, map(row, [staircase, noise, shuffle]))
