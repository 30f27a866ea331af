"""Revealing what a black-box matrix product computes."""

import itertools
import json
import pickle
import random

import numpy as np
import pytest
import torch

import exactnet as en
from exactnet._cli import main
from oracle.engines import WIDTHS
from support import assert_same_bits, grid, onnx_matmul, tensor


def fresh(name, shape, has_bias):
    (m, k, n), rng = shape, np.random.default_rng(99)
    sizes = [(m, k), (k, n), (n,)][: 2 + has_bias]
    return [
        en.Format(name).round(rng.normal(size=size) * 2.0 ** rng.integers(-2, 3, size))
        for size in sizes
    ]


def assert_revealed(fn, shape, name, has_bias=False, framework=None):
    model = en.reveal_matmul(fn, shape, name, has_bias, framework)
    arrays = fresh(name, shape, has_bias)
    theirs = fn(*map(tensor, arrays)).double().numpy() if framework else fn(*arrays)
    assert_same_bits(model(*arrays), theirs)
    return model


def linear(a, b, bias):
    return torch.nn.functional.linear(a, b.T.contiguous(), bias)


SHAPES = [(64, 768, 64), (37, 301, 53)]


def usual(name, shape):
    return name == "float32" or shape == SHAPES[1]


@pytest.mark.parametrize(
    ("name", "shape"), grid(["float32", "float16", "bfloat16"], SHAPES, usual=usual)
)
def test_pytorch_is_replayed(name, shape):
    assert_revealed(torch.matmul, shape, name, framework="torch")
    assert_revealed(linear, shape, name, has_bias=True, framework="torch")


@pytest.mark.parametrize(
    ("name", "shape"), grid(["float32", "float16", "float64"], SHAPES, usual=usual)
)
def test_numpy_is_replayed(name, shape):
    assert_revealed(np.matmul, shape, name)


@pytest.mark.parametrize(("name", "shape"), grid(["float32", "float16"], SHAPES, usual=usual))
def test_onnx_runtime_is_replayed(name, shape):
    assert_revealed(onnx_matmul, shape, name)


def draw_split(rng, k):
    size = rng.choice([16, 32, 48, rng.randint(9, k - 9)])
    narrowed = rng.choice(["blocks", "total", "both"])
    return rng.choice(
        [{}, {"order": en.Order.blocks(size)}, {"narrow_every": size, "narrowed": narrowed}]
    )


@pytest.mark.parametrize(
    "seed", [*range(12), *(pytest.param(s, marks=pytest.mark.slow) for s in range(12, 150))]
)
def test_drawn_engines_and_splits_are_recovered(seed):
    rng = random.Random(seed)
    name, k = rng.choice([name for name in WIDTHS if name != "tf32"]), rng.randint(70, 150)
    custom = en.Engine(rng.choice([2, 4, 5, 8, 12, 16, 32]), rng.randint(14, 27))
    engine, position = (
        rng.choice([*WIDTHS[name], custom, custom]),
        rng.choice([None, "first", "last"]),
    )
    split = draw_split(rng, k)
    under = en.Execution(engine=engine, bias_position=position or "last", **split)
    is_narrow = "narrowed" in split or rng.random() < 0.5
    result = "float32" if not is_narrow else "bfloat16" if name.startswith("float8") else name

    def box(a, b, bias=None):
        return en.matmul(a, b, under, bias, result=result)

    found = assert_revealed(box, (4, k, 8), name, position is not None).execution
    if result == "float32" and not name.startswith("float8") and not split:
        widths = [WIDTHS[name].get(it) or tuple(vars(it).values()) for it in (engine, found.engine)]
        assert widths[0] == widths[1]
    if result != "float32":
        assert found.narrow_every == under.narrow_every


@pytest.mark.parametrize(
    "seed", [*range(12), *(pytest.param(s, marks=pytest.mark.slow) for s in range(12, 150))]
)
def test_drawn_trees_and_arithmetics_are_recovered(seed):
    rng = random.Random(seed)
    name, k = rng.choice(["float32", "float16", "bfloat16"]), rng.randint(40, 100)
    orders = ["left-to-right", "pairwise", "lanes(4)", "lanes(8, pairwise)", f"random({seed})"]
    position = rng.choice([None, "first", "last", "after-narrowing", "leaf"])
    options = {
        "order": rng.choice(orders),
        "fma": rng.random() < 0.5,
        "accumulator": rng.choice([None, "float32", "float32"]),
        "bias_position": position or "last",
        "flush_subnormals": name != "float16" and rng.random() < 0.3,
        "operands": "tf32" if name == "float32" and rng.random() < 0.3 else None,
    }
    if position != "leaf" and "random" not in options["order"] and rng.random() < 0.4:
        options |= {
            "narrow_every": rng.choice([16, 20]),
            "narrowed": rng.choice(["blocks", "both"]),
        }
    under = en.Execution(**options)
    model = assert_revealed(
        lambda *it: en.matmul(*it[:2], under, *it[2:]), (3, k, 16), name, bool(position)
    )
    found = model.tiles[0].execution
    assert (found.flush_subnormals, found.operands) == (under.flush_subnormals, under.operands)


def lanes_in_blocks(a, b):
    """Sixteen lanes with FMA, in blocks of 256."""
    parts = [
        en.matmul(a[:, i : i + 256], b[i : i + 256], en.Execution("lanes(16)", True))
        for i in (0, 256, 512)
    ]
    return parts[0] + parts[1] + parts[2]


def test_it_prints_as_a_person_would_say_it():
    model = assert_revealed(lanes_in_blocks, (3, 768, 32), "float32")
    assert (
        repr(model).splitlines()[1] == "  every element: 16 lanes, in blocks of 256, FMA, float32>"
    )
    order = en.reveal_order(lambda x, w: lanes_in_blocks(x[None], w[:, None]), 768, "float32")
    assert "16 lanes, in blocks of 256, FMA" in repr(order)


@pytest.mark.parametrize(
    ("order", "n", "words"),
    [
        ("right-to-left", 9, "right to left"),
        ("numpy-2.3", 300, "numpy's order"),
        ("blocks(10, pairwise)", 85, "left to right, in blocks of 10 (added: pairwise)"),
        ("lanes(8, lanes(4, lanes(2)))", 70, "8 lanes (added by halves)"),
        (
            "((((((0+2)+4)+((1+3)+5))+6)+7)+((8+9)+10))",
            11,
            "(6 terms: 2 lanes; then 2: one by one; then 3: left to right)",
        ),
        ("random(3)", 40, "an irregular tree"),
    ],
)
def test_trees_in_words(order, n, words):
    found = en.reveal_order(lambda x: en.ordered_sum(x, "float32", order), n, "float32")
    assert f": {words}, no wider" in repr(found)


def test_tiles_with_different_trees_are_told_apart_and_pickled():
    def box(a, b):
        c = en.matmul(a, b, en.Execution("lanes(4)", fma=True))
        c[:, 8:] = en.matmul(a, b[:, 8:], en.Execution("pairwise"))
        c[4:, 8:] = en.matmul(a[4:], b[:, 8:], en.Execution("right-to-left"))
        return c

    model = assert_revealed(box, (5, 40, 9), "float32")
    assert model.execution is None
    assert repr(model)[:-1].splitlines()[1:] == [
        "  columns 0 to 7: 4 lanes, FMA, float32",
        "  rows 0 to 3, column 8: pairwise, float32",
        "  row 4, column 8: right to left, float32",
    ]
    a, b = fresh("float32", (5, 40, 9), False)
    assert_same_bits(pickle.loads(pickle.dumps(model))(a, b), box(a, b))
    with pytest.raises(en.InputError, match="shape to shape"):
        model(a[:4], b)
    with pytest.raises(en.InputError, match="without a bias"):
        model(a, b, b[0])


def test_a_kernel_that_fuses_only_some_products_is_replayed():
    def box(a, b):
        return (
            en.matmul(a[:, :-2], b[:-2], en.Execution(fma=True))
            + a[:, -2:-1] * b[-2]
            + a[:, -1:] * b[-1]
        )

    assert "FMA for all but 2 of the products" in repr(assert_revealed(box, (3, 20, 8), "float32"))


def test_fp8_with_an_ordinary_accumulator_is_replayed():
    under = en.Execution("lanes(4)", accumulator="float32")
    assert_revealed(
        lambda a, b: en.matmul(a, b, under, result="float32"), (4, 64, 8), "float8_e4m3fn"
    )


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 2, 3), (3, 3, 1), (1, 50, 1)])
def test_the_least_shapes_are_replayed(shape):
    assert_revealed(linear, shape, "float32", has_bias=True, framework="torch")


def compensated(a, b):
    total = lost = np.zeros((len(a), b.shape[1]), a.dtype)
    for column, row in zip(a.T, b, strict=True):
        term = np.outer(column, row) - lost
        lost, total = (total + term - total) - term, total + term
    return total


def varying():
    calls = itertools.count()
    return lambda a, b: en.matmul(a, b, en.Execution(f"random({next(calls)})"))


@pytest.mark.parametrize(
    ("fn", "name", "error", "message"),
    [
        (compensated, "float32", en.UnexplainedError, "nothing that was tried"),
        (compensated, "float16", en.UnexplainedError, "nothing that was tried"),
        (varying(), "float32", en.UnexplainedError, "varies from call to call"),
        (lambda a, b: a[::-1] @ b, "float32", en.UnexplainedError, "not fresh operands"),
        (lambda a, b: 1 // 0, "float32", en.CaptureError, "raised ZeroDivisionError"),
        (lambda a, b: (a @ b).T, "float32", en.CaptureError, r"shape \(5, 4\), not \(4, 5\)"),
        (lambda a, b: (a @ b).astype(int), "float32", en.InputError, "int64"),
    ],
)
def test_what_does_not_fit_is_refused_with_the_cause(fn, name, error, message):
    with pytest.raises(error, match=message):
        en.reveal_matmul(fn, (4, 24, 5), name)


def test_bad_shapes_are_refused_before_any_call():
    for shape, error in [
        ((4, 4), en.ArgumentTypeError),
        ((4, 0, 4), en.InputError),
        ((2**13,) * 3, en.LimitError),
    ]:
        with pytest.raises(error):
            en.reveal_matmul(pytest.fail, shape, "float32")


def test_the_command_reveals_a_function(capsys):
    assert (
        main(
            ["reveal", "torch:matmul", "--format", "bfloat16", "--shape", "8", "64", "8", "--json"]
        )
        == 0
    )
    facts = json.loads(capsys.readouterr().out)
    assert sum(tile["elements"] for tile in facts["tiles"]) == 64
    assert (
        main(
            [
                "reveal",
                "test_reveal_matmul:compensated",
                "--format",
                "float32",
                "--shape",
                "3",
                "9",
                "3",
            ]
        )
        == 3
    )
    assert "nothing that was tried" in capsys.readouterr().err


@pytest.mark.parametrize("shape", [(3, 16, 5), (3, 16, 16)])
def test_a_linear_layer_is_seen_to_take_its_weight_transposed(shape):
    m, k, n = shape
    model = en.reveal_matmul(torch.nn.functional.linear, shape, "float32")
    assert model.is_transposed
    assert "the weight b transposed" in str(model)
    rng = np.random.default_rng(0)
    x, weight = (torch.tensor(rng.normal(size=it), dtype=torch.float32) for it in [(m, k), (n, k)])
    c = torch.nn.functional.linear(x, weight)
    assert_same_bits(model(x, weight), c)
    assert en.check_matmul(x, weight.T, c, under=model).status == "proved"


def test_a_revealed_model_serves_as_the_one_legal_result():
    def kernel(a, b):
        return np.hstack([en.matmul(a, b[:, :2]), en.matmul(a, b[:, 2:], en.Execution("pairwise"))])

    model = en.reveal_matmul(kernel, (8, 32, 4), "float32")
    rng = np.random.default_rng(0)
    a, b = np.float32(rng.normal(size=(8, 32))), np.float32(rng.normal(size=(32, 4)))
    assert (model.execution, model.is_transposed) == (None, False)
    assert_same_bits(en.matmul(a, b, model), kernel(a, b))
    assert_same_bits(en.matmul_bounds(a, b, model).least, kernel(a, b))
    en.testing.assert_matmul(a, b, kernel(a, b), model)
    with pytest.raises(AssertionError, match=r"columns 2 to 3\. .*another order.*revealed model"):
        en.testing.assert_matmul(a, b, en.matmul(a, b), model)
    with pytest.raises(en.InputError, match="differ from shape to shape"):
        en.matmul(a[1:], b, model)
    with pytest.raises(en.InputError, match="has no scales"):
        en.matmul(a, b, model, scale_a=2)
