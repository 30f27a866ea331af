"""Rounding beside every midpoint, against two other libraries."""

import gfloat
import gfloat.formats
import numpy as np
import pytest

import exactnet as en
from support import assert_same_bits, doubles

GFLOAT_NAMES = {
    "float16": "binary16",
    "bfloat16": "bfloat16",
    "float8_e5m2": "ocp_e5m2",
    "float8_e4m3fn": "ocp_e4m3",
    "float6_e2m3fn": "ocp_e2m3",
    "float6_e3m2fn": "ocp_e3m2",
    "float4_e2m1fn": "ocp_e2m1",
}
OTHERS = ["float8_e4m3", "float8_e3m4", "e4m3fnuz", "e5m2fnuz", "e4m3b11fnuz"]


def around_midpoints(fmt, dtype):
    """The midpoint past the greatest value is among them."""
    values = doubles(fmt.values(0))
    ties = ((values + np.r_[values[1:], 2 * values[-1] - values[-2]]) / 2).astype(dtype)
    x = np.r_[ties, np.nextafter(ties, dtype(0)), np.nextafter(ties, dtype(np.inf))]
    return np.r_[x, -x, values.astype(dtype), dtype(np.inf), dtype(-np.inf)]


@pytest.mark.parametrize("name", [*GFLOAT_NAMES, *OTHERS])
def test_casts_from_float32_match_ml_dtypes(name, backend):
    fmt = en.Format(name)
    x = around_midpoints(fmt, np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        assert_same_bits(fmt.round(x), x.astype(fmt.dtype))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "fmt", [*map(en.Format, GFLOAT_NAMES), en.Format("e4m3fn", overflow="saturate")], ids=str
)
def test_casts_match_gfloat(fmt, dtype, backend):
    x = around_midpoints(fmt, dtype)
    info = getattr(gfloat.formats, f"format_info_{GFLOAT_NAMES[fmt.name]}")
    expected = gfloat.round_ndarray(info, doubles(x), sat=fmt.overflow == "saturate")
    assert_same_bits(fmt.round(x), expected)


def test_tf32_matches_gfloat():
    fmt, info = en.Format("tf32"), gfloat.formats.format_info_bfloat16
    info = gfloat.FormatInfo(**vars(info) | {"k": 19, "precision": 11, "num_high_nans": 2**10 - 1})
    x = around_midpoints(fmt, np.float64)
    assert_same_bits(fmt.round(x), gfloat.round_ndarray(info, x))


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("float16", "fp16 F16 half Float16 torch.float16"),
        ("bfloat16", "bf16 BF16"),
        ("float32", "fp32 FP32 f32"),
        ("float8_e5m2", "E5M2 f8e5m2 FP8_E5M2 float8e5"),
        ("float8_e4m3fn", "FP8E4M3FN float8e4nv e4m3fn"),
        ("e6m5", "E6M5"),
    ],
)
def test_the_names_that_people_type(name, spellings):
    assert {en.Format(spelling).name for spelling in spellings.split()} == {name}


@pytest.mark.parametrize("spelling", ["E4M3", "fp8e4m3", "f8_e4m3"])
def test_e4m3_is_ambiguous(spelling):
    with pytest.raises(ValueError, match=r"float8_e4m3 .*240.*float8_e4m3fn .*448"):
        en.Format(spelling)
