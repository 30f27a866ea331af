import math
import pickle
from decimal import Decimal
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import exactnet as en
from oracle.exact import BFLOAT16, E4M3, E5M2, FLOAT16, Exact
from support import assert_same_bits, doubles

HALF = en.Format("float16")


@pytest.mark.parametrize(
    "exact", [Exact(2, 1), E4M3, E5M2, FLOAT16, BFLOAT16, Exact(11, 4)], ids=str
)
def test_bits_values_and_neighbours(exact):
    fmt, patterns = en.Format(exact.name), np.arange(2**exact.bits)
    values = fmt.from_bits(patterns)
    assert_same_bits(values, exact.patterns())
    numbers = ~np.isnan(doubles(values))
    assert (fmt.to_bits(values)[numbers] == patterns[numbers]).all()
    assert np.isnan(doubles(fmt.from_bits(fmt.to_bits(math.nan))))

    finite = exact.finite()
    assert_same_bits(fmt.values(), finite)
    assert_same_bits(fmt.next_up([-math.inf, *finite, math.inf]), [*finite, math.inf, math.inf])
    assert_same_bits(fmt.next_down([*finite, math.inf]), [-math.inf, *finite])
    assert (fmt.least_positive, fmt.greatest) == (exact.least, exact.greatest)


def test_float64_bits_are_the_machines():
    bits = np.array([0, 1, 2**52, 0x7FEFFFFFFFFFFFFF, 0xFFF0000000000000, 2**63], dtype=np.uint64)
    double = en.Format("float64")
    assert_same_bits(double.from_bits(bits), bits.view(np.float64))
    assert_same_bits(double.from_bits(bits.view(np.int64)), bits.view(np.float64))
    assert_same_bits(double.from_bits([-(2**63), 2**63 + 1]), [-0.0, -5e-324])
    assert (double.to_bits(bits.view(np.float64)) == bits).all()


def test_signed_bit_patterns():
    assert HALF.from_bits(np.array([-0x4400], dtype=np.int16)) == -1


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (1, 1.002, [1, 1 + 2**-10, 1 + 2**-9]),
        (1 + Fraction(1, 10**30), 1.001, [1 + 2**-10]),
        (0.9995, 1 - Fraction(1, 10**30), [1 - 2**-11]),
        (-1e-30, 1e-30, [0]),
        (65480, 10**400, [65504]),
        (1e9, None, []),
        (None, -math.inf, []),
        (2, 1, []),
    ],
)
def test_values_between_any_reals(low, high, expected):
    assert HALF.values(low, high).tolist() == expected


@pytest.mark.parametrize(
    ("spec", "dtype"),
    [
        ("FP16", np.float16),
        (np.float16, np.float16),
        (np.dtype(">f4"), np.float32),
        (ml_dtypes.bfloat16, ml_dtypes.bfloat16),
        ("e5m2", ml_dtypes.float8_e5m2),
        ("float8_e4m3", ml_dtypes.float8_e4m3),
        ("e6m5", np.float32),
        ("e9m6", np.float64),
    ],
)
def test_names_and_result_types(spec, dtype):
    fmt = en.Format(spec)
    assert fmt.round([[1.0]]).dtype == dtype
    assert fmt == en.Format(exponent_bits=fmt.exponent_bits, fraction_bits=fmt.fraction_bits)
    assert pickle.loads(pickle.dumps(fmt)) == eval(repr(fmt), vars(en)) == fmt


def test_arrays_of_any_layout():
    grid = np.arange(12, dtype=">f4").reshape(3, 4)
    grid.flags.writeable = False
    assert HALF.add(grid.T[::2], 1).tolist() == [[1, 5, 9], [3, 7, 11]]
    assert HALF.mul(2, 3).shape == ()
    assert HALF.round(np.empty((0, 2))).shape == (0, 2)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: en.Format("float17"), ValueError, 'unknown format "float17".*bfloat16'),
        (lambda: en.Format("e4m3"), ValueError, "240.*448"),
        (lambda: en.Format(np.int8), ValueError, "int8"),
        (lambda: en.Format(16), TypeError, "not 16"),
        (lambda: en.Format(exponent_bits=12, fraction_bits=3), ValueError, "exponent_bits is 12"),
        (lambda: en.Format(exponent_bits=5, fraction_bits=0), ValueError, "fraction_bits is 0"),
        (lambda: en.Format(exponent_bits=-1, fraction_bits=3), ValueError, "exponent_bits is -1"),
        (lambda: en.Format(exponent_bits=5), TypeError, "both"),
        (lambda: en.Format("float16", overflow="nan"), ValueError, "cannot overflow"),
        (lambda: HALF.add([[1, 0.1]], 1), ValueError, r"a\[0, 1\] is 0.1.*float16.*round"),
        (lambda: HALF.mul(1, 2**70 + 1), ValueError, "b is 1180591620717411303425"),
        (lambda: HALF.add([1, 2], [1, 2, 3]), ValueError, r"\(2,\) and \(3,\)"),
        (lambda: HALF.round(["1"]), TypeError, "real numbers"),
        (lambda: HALF.round(1j), TypeError, "complex"),
        (lambda: HALF.round([1, None]), TypeError, r"x\[1\].*None"),
        (lambda: HALF.round([[1], [1, 2]]), ValueError, "rectangular"),
        (lambda: HALF.round(np.ma.array([1.0], mask=True)), ValueError, "masked"),
        (lambda: HALF.from_bits([0, 65536]), ValueError, r"bits\[1\] is 65536"),
        (lambda: HALF.from_bits(np.int8([-1])), ValueError, r"bits\[0\] is -1"),
        (lambda: HALF.from_bits([1.0]), TypeError, "integers"),
        (lambda: HALF.values(math.nan), ValueError, "low is nan"),
        (lambda: en.Format("float32").values(), ValueError, "4278190079 values"),
        (lambda: en.Format("float4_e2m1fn").round(math.nan), ValueError, "has no NaN"),
        (lambda: en.Format("float8_e4m3fn").to_bits(math.inf), ValueError, "has no infinity"),
        (lambda: en.set_backend("cuda"), ValueError, 'unknown back end "cuda"'),
    ],
)
def test_bad_input(call, kind, message):
    with pytest.raises(kind, match=message) as caught:
        call()
    assert isinstance(caught.value, en.ExactnetError)


@pytest.mark.parametrize("layout", ["e2m1", "e2m3", "e3m2"])
def test_a_layout_of_hardware_is_not_taken_for_an_ieee_one(layout):
    with pytest.raises(ValueError, match=f"{layout}fn .* or ieee_{layout}"):
        en.Format(layout.upper())
    ieee = en.Format(exponent_bits=int(layout[1]), fraction_bits=int(layout[3]))
    assert (ieee.name, en.Format(ieee.name)) == (f"ieee_{layout}", ieee)


def test_a_mixed_list_is_not_rounded_to_its_narrowest_type():
    mixed = [ml_dtypes.float8_e4m3fn(1), np.int8(127)]
    assert en.Format("float32").round(mixed).tolist() == [1, 127]


@pytest.mark.parametrize(
    ("low", "high"),
    [(np.float32(0), 10**400), (Fraction(1, 10**30), np.int64(10)), (Decimal("0.1"), np.int64(1))],
)
def test_the_ends_of_an_interval_may_be_of_any_types(low, high):
    assert en.separating_points(en.Activation("relu", "e5m2"), en.Interval(low, high)).size
    with pytest.raises(ValueError, match="backwards"):
        en.Interval(high, low)
