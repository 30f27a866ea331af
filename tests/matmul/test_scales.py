"""Products with scales or two formats, and the block formats."""

import math

import gfloat
import gfloat.formats
import ml_dtypes
import numpy as np
import pytest
import torch

import exactnet as en
from matmul.test_matmul import operands
from support import assert_holds, assert_same_bits, assert_same_values, by_tier, doubles, tensor

FP8, BF16 = en.Format("float8_e4m3fn"), en.Format("bfloat16")
BLOCK_FORMATS = ["mxfp8_e4m3", "mxfp8_e5m2", "mxfp6_e2m3", "mxfp6_e3m2", "mxfp4", "nvfp4"]


def by_blocks(a, b, of_a, of_b, block, sums):
    """In numpy's float32. `sums` multiplies the operands of one block."""
    total = np.float32(0)
    for index, start in enumerate(range(0, len(b), block)):
        scale = np.float32(of_a[:, index, None]) * np.float32(of_b[index])
        total = total + scale * sums(a[:, start : start + block], b[start : start + block])
    return total


def on(**execution):
    return lambda a, b: en.matmul(a, b, en.Execution(**execution), result="float32")


def test_a_kernel_that_omits_the_scale_of_a_short_last_block_is_refuted():
    rng = np.random.default_rng(3)
    a, b = (FP8.round(np.clip(100 * rng.normal(size=it), -448, 448)) for it in [(8, 192), (192, 8)])
    of_a = np.float32([[float.fromhex(it) for it in ("0x1.2a3056p-7", "0x1.5e9e1cp-7")]])
    of_b = np.float32([[float.fromhex(it)] for it in ("0x1.41205cp-7", "0x1.0ff972p-7")])
    scales = {"scale_a": of_a, "scale_b": of_b, "scale_block": 128}
    c = en.matmul(a, b, en.Execution(engine="h100"), result=BF16, **scales)
    assert c[5, 2] == float.fromhex("-0x1.3ap+4")
    assert en.matmul(a, b, result=BF16, **scales)[5, 2] == float.fromhex("-0x1.3cp+4")
    assert en.check_matmul(a, b, c, **scales).execution.engine == "h100"
    wrong = BF16.round(
        by_blocks(a, b, of_a ** [[1, 0]], of_b ** [[1], [0]], 128, on(engine="h100"))
    )
    assert wrong[5, 2] == float.fromhex("-0x1.56p+15")
    assert en.check_matmul(a, b, wrong, **scales).status == "refuted"


@pytest.mark.parametrize("rows", [1, 5])
@pytest.mark.parametrize("execution", [{"engine": "ada"}, {"accumulator": "float32"}], ids=str)
def test_each_block_is_summed_and_then_scaled_in_float32(rows, execution):
    (a, b), rng = operands(FP8, (rows, 100, 7)), np.random.default_rng(0)
    of_a, of_b, bias = (np.float32(rng.random(it)) for it in [(rows, 3), (3, 7), 7])
    got = en.matmul(
        a, b, en.Execution(**execution), bias, scale_a=of_a, scale_b=of_b, scale_block=48
    )
    assert_same_bits(got, by_blocks(a, b, of_a, of_b, 48, on(**execution)) + bias)


def test_scales_broadcast_with_stacks_vectors_and_tiles():
    rng = np.random.default_rng(0)
    for left, right, of_a, of_b in [
        ((2, 3, 8), (8, 5), (2, 3, 2), (2, 1)),
        ((3, 8), (2, 8, 5), (), (2, 2, 5)),
        ((8,), (8,), (2,), (2, 1)),
    ]:
        a, b, x, y = (np.float32(rng.integers(1, 9, it)) for it in (left, right, of_a, of_b))
        scaled_b = b.reshape(-1, 1) if b.ndim == 1 else b
        expected = (a * (x.repeat(4, -1) if x.ndim else x)) @ (scaled_b * y.repeat(4, -2))
        scales = {"scale_a": x, "scale_b": y, "scale_block": 4}
        got, bounds = en.matmul(a, b, **scales), en.matmul_bounds(a, b, **scales)
        for values in (got, bounds.least, bounds.greatest):
            assert_same_values(values, expected.reshape((a @ b).shape))
    a, b, x, y = (
        np.float32(rng.integers(1, 9, it)) for it in [(2, 200), (200, 130), (2, 2), (2, 2)]
    )
    expected = (a * x.repeat(128, 1)[:, :200]) @ (b * y.repeat(128, 0).repeat(128, 1)[:200, :130])
    assert_same_values(en.matmul(a, b, scale_a=x, scale_b=y), expected)


def test_a_tile_may_have_fewer_terms_than_its_side():
    rng = np.random.default_rng(0)
    a, b, x, y = (np.float32(rng.integers(1, 9, it)) for it in [(2, 64), (64, 130), (2, 1), (1, 2)])
    expected = (a * x) @ (b * y.repeat(128, 1)[:, :130])
    assert_same_values(en.matmul(a, b, scale_a=x, scale_b=y), expected)


def test_a_block_may_have_the_scale_zero():
    rng = np.random.default_rng(0)
    x, w = (en.quantize(rng.normal(size=(4, 48)), "nvfp4") for _ in range(2))
    of_a = FP8.round(doubles(x.scales) * [[1, 0, 1], [0, 0, 0], [1, 1, 1], [0, 1, 1]])
    a, b, scales = x.elements, w.elements.T, {"scale_a": of_a, "scale_b": w.scales.T}
    exact = (doubles(a) * doubles(of_a).repeat(16, 1)) @ w.dequantize().T
    en.testing.assert_matmul(a, b, np.float32(exact), **scales)
    assert_same_values(en.matmul(a, b, en.Execution(engine="b200"), **scales), exact)
    wrong = np.float32(x.dequantize() @ w.dequantize().T)
    assert en.check_matmul(a, b, wrong, **scales).status == "refuted"
    # The engine lines the bias up with the blocks, though their scales are zero.
    scales["bias"] = np.float32(1e-30)
    cut = en.matmul(a, b, en.Execution(engine="b200", bias_position="first"), **scales)
    assert_holds(en.matmul_bounds(a, b, **scales), cut)


def test_the_bounds_hold_wherever_a_kernel_applies_its_scales():
    rng, finite = np.random.default_rng(0), []
    for _ in range(by_tier(60, 600)):
        k, block, spread = rng.integers(1, 90), rng.choice([1, 7, 32, 99]), rng.choice([0, 3, 70])
        names = rng.choice(["float8_e4m3fn", "float8_e5m2"], 2)
        a, b = (
            en.Format(name).round(rng.normal(rng.choice([0, 2]), size=it) * rng.choice([1, 0.01]))
            for name, it in zip(names, [(4, k), (k, 4)], strict=True)
        )
        x, y = (
            np.float32((1 + rng.random(it)) * 2.0 ** rng.integers(-spread, spread + 1))
            for it in [(4, -(-k // block)), (-(-k // block), 4)]
        )
        scales = {"scale_a": x, "scale_b": y, "scale_block": block}
        exact = en.Scope("any-order", accumulator="float32")
        with np.errstate(all="ignore"):
            first = (np.float32(a) * x.repeat(block, 1)[:, :k]) @ (b * y.repeat(block, 0)[:k])
            kernels = [
                (exact, first),
                (exact, by_blocks(a, b, x, y, block, on(order="pairwise", accumulator="float32"))),
                (None, by_blocks(a, b, x, y, block, on(engine="h100"))),
            ]
        for under, c in kernels:
            assert_holds(bounds := en.matmul_bounds(a, b, under, **scales), c)
            finite.append(np.isfinite(bounds.least).mean())
    assert np.mean(finite) > 0.9


@pytest.mark.parametrize("shapes", [((), ()), ((16, 1), (1, 32))])
def test_pytorchs_scaled_product_passes_and_a_wrong_scale_does_not(shapes):
    a, b = (torch.tensor(it) for it in operands("float32", (16, 1024, 32)))
    a, b = a.to(torch.float8_e4m3fn), b.to(torch.float8_e5m2).T.contiguous().T
    rng = np.random.default_rng(0)
    of_a, of_b = (torch.tensor(rng.uniform(0.1, 1, it), dtype=torch.float32) for it in shapes)
    c = torch._scaled_mm(a, b, of_a, of_b, out_dtype=torch.bfloat16)
    en.testing.assert_matmul(a, b, c, scale_a=of_a, scale_b=of_b)
    with pytest.raises(AssertionError, match=r"a constant factor of 2\."):
        en.testing.assert_matmul(a, b, c, scale_a=of_a / 2, scale_b=of_b)


def packed(elements):
    codes = torch.tensor(elements.view(np.uint8))
    return (codes[:, ::2] | codes[:, 1::2] << 4).view(torch.float4_e2m1fn_x2)


def swizzled(scales):
    """By the offsets in cuBLAS's manual."""
    rows, blocks = scales.shape
    across = math.ceil(blocks / 4)
    flat = np.zeros(math.ceil(rows / 128) * across * 512, np.uint8)
    for (row, block), code in np.ndenumerate(scales.view(np.uint8)):
        tile = row // 128 * across + block // 4
        flat[512 * tile + row % 32 * 16 + row % 128 // 32 * 4 + block % 4] = code
    return torch.tensor(flat).view(getattr(torch, scales.dtype.name))


@pytest.mark.parametrize("name", ["mxfp4", "nvfp4"])
def test_packed_fp4_and_swizzled_scales_are_taken_as_pytorch_has_them(name):
    rng = np.random.default_rng(0)
    x, w = (en.quantize(rng.normal(size=(n, 160)) * rng.random((n, 1)), name) for n in (130, 3))
    scales = {"scale_a": swizzled(x.scales), "scale_b": swizzled(w.scales)}
    a, b, exact = packed(x.elements), packed(w.elements).T, x.dequantize() @ w.dequantize().T
    np.testing.assert_allclose(en.matmul(a, b, en.Execution(engine="b200"), **scales), exact, 1e-6)
    en.testing.assert_matmul(a, b, BF16.round(exact), **scales)


@pytest.mark.parametrize("name", ["mxfp4", "nvfp4"])
def test_swizzled_scales_with_the_shape_of_plain_ones_are_not_taken_for_them(name):
    rng = np.random.default_rng(0)
    x, w = (en.quantize(rng.normal(size=(128, 128)) * rng.random((128, 1)), name) for _ in "xw")
    a, b, exact = x.elements, w.elements.T, x.dequantize() @ w.dequantize().T
    of_a, of_b, blocks = swizzled(x.scales), swizzled(w.scales), x.scales.shape[1]
    for left, right in [
        ((128, blocks), (128, blocks)),
        ((128, blocks), (blocks, 128)),
        ((128, blocks), (-1,)),
        ((-1,), (128, blocks)),
        ((-1,), (blocks, 128)),
    ]:
        with pytest.raises(en.InputError, match="may be plain or swizzled"):
            en.matmul(a, b, scale_a=of_a.view(left), scale_b=of_b.view(right))
    with pytest.raises(en.InputError, match="may be plain or swizzled"):
        en.matmul(a, b, scale_a=x.scales, scale_b=w.scales)
    plain = {"scale_a": tensor(x.scales), "scale_b": tensor(w.scales).T}
    for scales in [
        {"scale_a": of_a, "scale_b": of_b},
        {"scale_a": of_a.view(32, -1), "scale_b": of_b.view(32, -1).T},
        {"scale_a": x.scales, "scale_b": w.scales.T.copy()},
        plain,
        plain | {"scale_b": plain["scale_b"].contiguous(), "scale_block": 128 // blocks},
    ]:
        np.testing.assert_allclose(en.matmul(a, b, **scales), exact, atol=1e-4)


@pytest.mark.parametrize("name", ["bfloat16", "float16"])
def test_the_bounds_of_split_k_hold_scaled_runs_joined_in_any_way(name):
    rng, fmt, widths = np.random.default_rng(0), en.Format(name), []
    for _ in range(by_tier(40, 400)):
        k, splits, size = rng.integers(8, 60), rng.integers(2, 9), rng.choice([1, 2.0**-10])
        a, b = (FP8.round(rng.normal(rng.choice([0, 1]), size=it)) for it in [(9, k), (k, 9)])
        x, y = (np.float32(size * rng.uniform(0.1, 1, it)) for it in [(9, 1), (1, 9)])
        cuts = np.sort(rng.permutation(k - 1)[: splits - 1] + 1)
        pairs = zip(np.split(np.float32(a), cuts, 1), np.split(np.float32(b), cuts), strict=True)
        parts = [fmt.round(x * y * (left @ right)) for left, right in pairs]
        while len(parts) > 1:
            at = rng.integers(len(parts) - 1)
            parts[at : at + 2] = [fmt.add(*parts[at : at + 2])]
        under = en.Scope("any-order", accumulator="float32", splits=splits)
        bounds = en.matmul_bounds(a, b, under, result=fmt, scale_a=x, scale_b=y)
        assert_holds(bounds, parts[0])
        widths.append(np.median(bounds.greatest - bounds.least))
    assert np.median(widths) < 0.5


def test_scaled_split_k_passes_only_where_the_scope_has_it_and_a_lost_part_never():
    (a, b), scale = operands(FP8, (16, 1024, 16)), np.float32(0.3)
    pairs = zip(np.split(np.float32(a), 4, 1), np.split(np.float32(b), 4), strict=True)
    parts = [np.float32(BF16.round(scale * (left @ right))) for left, right in pairs]
    whole, split = (en.Scope("any-order", accumulator="float32", splits=it) for it in (1, 4))
    en.testing.assert_matmul(a, b, BF16.round(sum(parts)), split, scale_a=scale)
    for c, under in [(sum(parts), whole), (sum(parts[:3]), split)]:
        with pytest.raises(AssertionError):
            en.testing.assert_matmul(a, b, BF16.round(c), under, scale_a=scale)


@pytest.mark.parametrize("name", BLOCK_FORMATS)
def test_products_in_a_block_format_pass_on_each_kernel_and_fail_with_shifted_scales(name):
    overall = np.float32(0.3 if name == "nvfp4" else 1)
    values = np.random.default_rng(0).laplace(size=(2, 6, 512))
    x, w = (en.quantize(it, name, tensor_scale=overall) for it in values)
    a, b = x.elements, w.elements.T
    scales = {"scale_a": (x.scales, x.tensor_scale), "scale_b": (w.scales.T, w.tensor_scale)}
    on_b200 = en.matmul(a, b, en.Execution(engine="b200"), **scales)
    assert en.check_matmul(a, b, on_b200, **scales).status == "proved"
    en.testing.assert_matmul(
        a, b, np.float32(x.dequantize()) @ np.float32(w.dequantize().T), **scales
    )
    scales["scale_b"] = np.roll(w.scales.T, 1, 0), w.tensor_scale
    assert en.check_matmul(a, b, on_b200, **scales).status == "refuted"


def test_each_operand_has_its_own_format():
    a, b = operands("bfloat16", (4, 64, 4))[0], operands(FP8, (4, 64, 4))[1]
    h100 = en.Execution(engine="h100")
    assert_same_bits(en.matmul(a, b, h100), en.matmul(a, b.astype(a.dtype), h100, result="float32"))
    en.testing.assert_matmul(
        doubles(a), doubles(b), tensor(a) @ tensor(b).bfloat16(), fmt=(BF16, FP8)
    )
    with pytest.raises(en.InputError, match=r"b\[0, 0\]"):
        en.matmul(doubles(b).T, doubles(a).T, fmt=(BF16, FP8))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scale_a": np.ones(3)}, r"scale_a has shape \(3,\).*\(rows, blocks\), \(3, 1\)"),
        ({"scale_b": np.ones((5, 2)), "scale_block": 4}, r"scale_b .*\(2, 5\).*transpose it"),
        ({"scale_a": np.ones((3, 2))}, "scale_block is the number of terms"),
        ({"scale_a": np.ones(3)}, r"reshape it to \(3, 1\)"),
        ({"scale_a": [[1], [-2], [1]]}, r"scale_a\[1, 0\] is -2.0; .* not negative"),
        ({"scale_b": math.inf}, "must be finite"),
        ({"scale_b": np.full((1, 5), 127, np.uint8)}, "view it as float8_e8m0fnu"),
        ({"scale_b": (np.ones((1, 5)), 0)}, "positive and finite"),
        ({"scale_b": (np.ones((1, 5)), math.nan)}, r"scale_b\[1\] is nan"),
        ({"scale_a": 0.1}, "scale_a .*float32"),
        ({"scale_a": 1, "scale_block": 0}, "scale_block is 0"),
        ({"scale_block": 4}, "needs scale_a or scale_b"),
        ({"scale_a": 1, "fmt": "float64"}, "operands that fit in float32"),
        ({"scale_a": 1, "under": en.Execution(narrow_every=2)}, "cannot have narrow_every"),
        ({"scale_a": 1, "under": en.Scope("hardware", False, "float16")}, "accumulates in float32"),
        ({"fmt": ["float16"] * 3}, "fmt has 3 formats"),
    ],
)
def test_bad_scales_get_a_clear_error(options, message):
    with pytest.raises(en.InputError, match=message):
        en.matmul_bounds(*operands(FP8, (3, 8, 5)), **options)


@pytest.mark.parametrize("name", BLOCK_FORMATS[:-1])
def test_the_mx_formats_agree_with_gfloat(name):
    info = getattr(gfloat.formats, f"format_info_{name}" + "_e2m1" * (name == "mxfp4"))
    rng = np.random.default_rng(0)
    # Few bits make ties, and the sizes pass both ends of the scales' range.
    x = rng.integers(-64, 65, (by_tier(40, 600), 32)) * 2.0 ** rng.integers(-8, 1, 32)
    x *= 2.0 ** rng.integers(-160, 150, (len(x), 1))
    x[0] = 0
    q = en.quantize(x.reshape(-1, 64), name)
    expected = [gfloat.quantize_block(info, row, gfloat.compute_scale_amax) for row in x]
    assert_same_values(q.dequantize().reshape(x.shape), expected)
    scales = [gfloat.compute_scale_amax(info.etype.emax, row) for row in x]
    assert_same_values(q.scales.ravel(), scales)
    assert (q.scales.dtype, q.scales.shape[1]) == (ml_dtypes.float8_e8m0fnu, 2)


@pytest.mark.parametrize("name", BLOCK_FORMATS)
def test_a_scale_that_is_rounded_up_is_the_least_at_which_nothing_saturates(name):
    x = np.random.default_rng(0).normal(size=(200, 5))
    q = en.quantize(x, name, round_scale_up=True)
    needed = abs(x).max(axis=1, keepdims=True) / en.Format(q.elements.dtype).greatest
    below = (q.scales.view(np.uint8) - 1).view(q.scales.dtype)
    assert ((doubles(below) < needed) & (needed <= doubles(q.scales))).all()


@pytest.mark.parametrize("round_scale_up", [False, True])
def test_a_block_whose_largest_value_is_just_above_a_half_does_not_saturate(round_scale_up):
    q = en.quantize(np.r_[600 / 1024, np.arange(1, 32) / 64], "mxfp8_e4m3", round_scale_up)
    assert (float(q.scales[0]), q.dequantize()[0]) == (2**-9, float.fromhex("0x1.2p-1"))


def test_nvfp4_divides_by_its_scale_and_so_stays_below_a_tie():
    scale, value = np.float32(0.4375), np.float32(float.fromhex("0x1.87fffep-1"))
    q = en.quantize([6 * scale, value], "nvfp4")
    assert (q.scales.tolist(), q.elements.tolist()) == ([scale], [6, 1.5])
    assert en.Format("float4").round(value * (1 / scale)) == 2


def test_nvfp4_scales_are_the_nearest_within_their_range():
    x = (
        np.random.default_rng(0).normal(size=(300, 40))
        * 2.0 ** np.arange(-15, 15).repeat(10)[:, None]
    )
    q = en.quantize(x, "nvfp4", tensor_scale=2)
    largest = np.maximum.reduceat(abs(x), [0, 16, 32], axis=1)
    nearest = gfloat.round_ndarray(gfloat.formats.format_info_ocp_e4m3, largest / 12, sat=True)
    assert_same_values(q.scales, nearest.clip(2**-9))
    quotients = x / (2 * doubles(q.scales).repeat(16, 1)[:, :40])
    info = gfloat.formats.format_info_ocp_e2m1
    assert_same_values(q.elements, gfloat.round_ndarray(info, quotients, sat=True))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1], "fp4"), "unknown block format .*mxfp4, nvfp4"),
        (([1, math.inf], "mxfp4"), r"x\[1\] is inf"),
        ((1, "mxfp4"), "at least one dimension"),
        (([1], "mxfp4", False, 2), "belongs to nvfp4"),
        (([1], "nvfp4", False, 0), "positive and finite"),
    ],
)
def test_what_cannot_be_quantised_gets_a_clear_error(arguments, message):
    with pytest.raises(en.InputError, match=message):
        en.quantize(*arguments)
