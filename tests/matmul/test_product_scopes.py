"""Bounds on coarse grids, in broader scopes, for split-K, and on the further engines."""

import itertools

import numpy as np
import pytest

import exactnet as en
from matmul.instructions import INSTRUCTIONS, RECORD, RECORDED_DRAWS
from matmul.test_matmul import operands
from support import assert_holds, assert_same_values, by_tier, doubles, grid


@pytest.mark.parametrize("name", ["float64", "float32", "bfloat16", "float8_e4m3fn", "float4"])
@pytest.mark.parametrize(
    "under", [None, en.Scope("any-order", accumulator="float64")], ids=["", "64"]
)
def test_operands_on_a_coarse_grid_have_one_legal_result_at_any_size(name, under):
    rng = np.random.default_rng(0)
    a, b, bias = (rng.integers(-1, 2, it) / 2 for it in [(40, 16384), (16384, 40), 40])
    bounds = en.matmul_bounds(a, b, under, bias, name, "float32")
    assert_same_values([bounds.least, bounds.greatest], [a @ b + bias] * 2)


def test_a_grid_that_an_engine_or_the_accumulator_may_leave_is_not_exact():
    # After 16,384 the h100 loses each 1, and float32 does after 2**24.
    for name, first, under in [("e4m3fn", 128, "h100"), ("float32", 4096, None)]:
        a = np.tile(np.r_[first, np.ones(999)], (130, 1))
        c = en.matmul(a[:1], a[0], en.Execution(engine=under), fmt=name, result="float32")
        bounds = en.matmul_bounds(a, a.T, fmt=name, result="float32")
        assert bounds.least[0, 0] <= c[0] == first**2 < first**2 + 999 <= bounds.greatest[0, 0]


def scopes(may_flush):
    """From the narrowest, along each chain."""
    portable, hardware = en.Scope("portable", may_flush), en.Scope("hardware", may_flush)
    fused, wide, fused_on_engines, on_engines = (
        en.Scope(kind, may_flush, "float32", bias_in_sum)
        for kind in ("any-order", "hardware")
        for bias_in_sum in (True, False)
    )
    split = en.Scope("hardware", may_flush, "float32", splits=2)
    return [
        [en.Scope("any-order", may_flush), portable, hardware],
        [fused, wide, portable],
        [fused, fused_on_engines, on_engines, hardware],
        [wide, on_engines, split],
    ]


@pytest.mark.parametrize(
    ("name", "shape"),
    grid(
        ["bfloat16", "float16", "float32", "float8_e4m3fn"],
        [(6, 1, 6), (6, 3, 6), (4, 40, 4), (36, 64, 36), (190, 2, 190)],
        usual=lambda name, shape: name == "bfloat16" and shape[1] in (3, 40, 64),
    ),
)
def test_a_narrower_scope_never_has_wider_bounds(name, shape):
    fmt, (a, b) = en.Format(name), operands(name, shape)
    chains = scopes(False) + scopes(True)
    pairs = [pair for chain in chains for pair in itertools.pairwise(chain)]
    pairs += zip(itertools.chain(*scopes(False)), itertools.chain(*scopes(True)), strict=True)
    for size, result, has_bias in itertools.product(
        [1, fmt.least_normal**0.5], {name, "float32"}, [False, True]
    ):
        x, y = fmt.round(doubles(a) * size), fmt.round(doubles(b) * size)
        bias = fmt.round(doubles(y[0]) * size) if has_bias else None
        of = {it: en.matmul_bounds(x, y, it, bias, name, result) for it in set().union(*chains)}
        for narrow, broad in pairs:
            assert (of[narrow].least >= of[broad].least).all(), (narrow, broad)
            assert (of[narrow].greatest <= of[broad].greatest).all(), (narrow, broad)


@pytest.mark.parametrize("name", [pytest.param("float16", marks=pytest.mark.slow), "bfloat16"])
def test_the_scope_of_split_k_takes_16_bit_partial_sums_and_still_finds_bugs(name):
    (a, b), fmt = operands(name, (8, 2048, 8)), en.Format(name)
    under = en.Scope("hardware", accumulator="float32", splits=8)
    c = en.matmul(a, b, en.Execution(engine="a100", narrow_every=256, narrowed="both"))
    assert en.check_matmul(a, b, c).excess > 4
    assert en.check_matmul(a, b, c, under).execution.narrow_every == 256
    uneven = en.Execution("pairwise", accumulator="float32", narrow_every=300)
    en.testing.assert_matmul(a, b, en.matmul(a, b, uneven), under)
    assert en.check_matmul(a, b, 0 * c, under).status == "refuted"
    lost = fmt.round(doubles(a[:, 8:]) @ doubles(b[8:]))
    assert en.check_matmul(a, b, lost, under).excess > 4


def test_the_bounds_of_split_k_hold_any_runs_joined_in_any_way():
    rng, fmt, widths = np.random.default_rng(0), en.Format("bfloat16"), []
    for _ in range(by_tier(40, 400)):
        k, splits = rng.integers(8, 60), rng.integers(2, 9)
        a, b = (fmt.round(rng.normal(rng.choice([0, 1]), size=it)) for it in [(9, k), (k, 9)])
        a = np.sort(a) if rng.random() < 0.5 else a
        bias, cuts = (
            np.float32(rng.normal(size=9)),
            np.sort(rng.permutation(k - 1)[: splits - 1] + 1),
        )
        pairs = zip(np.split(np.float32(a), cuts, 1), np.split(np.float32(b), cuts), strict=True)
        parts = [x @ y for x, y in pairs]
        parts[rng.integers(splits)] += bias
        parts = [np.float32(fmt.round(part)) for part in parts]
        while len(parts) > 1:
            at = rng.integers(len(parts) - 1)
            parts[at : at + 2] = [np.float32(fmt.add(*parts[at : at + 2]))]
        under = en.Scope("any-order", accumulator="float32", splits=splits)
        bounds = en.matmul_bounds(a, b, under, bias)
        assert_holds(bounds, parts[0])
        widths.append(np.median(bounds.greatest - bounds.least))
    assert np.median(widths) < 2


def test_splits_are_for_matrix_products_with_an_accumulator():
    under = en.Scope("hardware", accumulator="float32", splits=4)
    assert "in up to 4 parts" in str(under)
    with pytest.raises(en.InputError, match="splits is for matrix products"):
        en.sum_bounds([1, 2], "float16", under=under)
    with pytest.raises(en.InputError, match=r"splits needs .* an accumulator"):
        en.Scope("hardware", splits=4)


def test_a_bias_in_the_sum_goes_with_the_engines(tmp_path):
    under = en.Scope("hardware", accumulator="float32", bias_in_sum=True)
    a, b = operands("float16", (16, 64, 16))
    net = en.Network([(b.T, 9 * b[0])], en.Activation("identity", "float16"))
    for position in ["first", "last", "after-narrowing"]:
        execution = en.Execution(engine="v100", bias_position=position)
        c = en.matmul(a, b, execution, 9 * b[0])
        is_legal = en.check_matmul(a, b, c, under, 9 * b[0]).status != "refuted"
        assert is_legal == (position != "after-narrowing")
        if is_legal:
            assert_holds(en.output_bounds(net, a, under), c)
    assert en.verify(net, a, c, under).status == "refuted"
    x = np.float16([0, 1, 2])
    en.construct(x, x[::-1], en.Activation("relu", "float16"), under).save(tmp_path / "net")
    assert en.verify(en.load(tmp_path / "net"))


@pytest.fixture(scope="module")
def recorded():
    with np.load(RECORD) as arrays:
        return dict(zip(arrays["names"], arrays["results"], strict=True))


@pytest.mark.parametrize("name", INSTRUCTIONS)
def test_an_instruction_returns_what_the_published_model_does_within_the_bounds(name, recorded):
    instruction = INSTRUCTIONS[name]
    assert_same_values(instruction.ours(RECORDED_DRAWS), recorded[name])
    # TF32 is in no scope, and the mi200 flushes.
    if instruction.of_a != "xf32":
        a, b, options = instruction.arguments(RECORDED_DRAWS)
        under = en.Scope("hardware", True, "float32") if instruction.engine == "mi200" else None
        bounds = en.matmul_bounds(a, b, under, **options)
        assert_holds(bounds, recorded[name][:, None, None])
        assert np.isfinite(bounds.least).mean() > 0.7


@pytest.mark.parametrize(
    ("name", "engine"),
    [
        *(("bfloat16", engine) for engine in ["mi100", "mi200", "mi300x"]),
        ("float8_e4m3fnuz", "mi300x"),
        ("float6_e2m3fn", "b200"),
    ],
)
def test_the_default_scope_has_the_further_engines_and_hardware_does_not(name, engine):
    a, b = operands(name, (5, 256, 5))
    bias = np.float32(1000 * np.pi)
    c = en.matmul(a, b, en.Execution(engine=engine, bias_position="first"), bias, result="float32")
    found = en.check_matmul(a, b, c, bias=bias).execution
    assert_same_values(en.matmul(a, b, found, bias, result="float32"), c)
    found = en.check_matmul(a, b, c, en.Scope("hardware", accumulator="float32"), bias).execution
    assert found is None or found.engine != engine


def test_h200_is_a_name_for_h100_and_amds_engines_take_only_matrix_products():
    assert en.Execution(engine="h200") == en.Execution(engine="h100")
    with pytest.raises(en.InputError, match="only for matrix products"):
        en.ordered_sum([1, 2], "float16", under=en.Execution(engine="mi300x"))
    with pytest.raises(en.InputError, match="accumulates in float32"):
        en.matmul([1], [1], en.Execution(engine="mi100", accumulator="float16"), fmt="float16")
