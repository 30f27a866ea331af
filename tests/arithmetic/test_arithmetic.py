import itertools
import math
from decimal import Decimal
from fractions import Fraction
from functools import cache

import ml_dtypes
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import exactnet as en
from oracle.exact import BFLOAT16, E4M3, E5M2, FLOAT16, FLOAT32, FLOAT64, Exact
from support import any_values, assert_same_bits, by_tier, doubles

EIGHT_BITS = [Exact(2, 5), Exact(3, 4), E4M3, E5M2, Exact(6, 1)]
FORMATS = st.sampled_from([FLOAT16, BFLOAT16, FLOAT32, FLOAT64]) | st.builds(
    Exact, st.integers(2, 11), st.integers(1, 52)
)
WITHOUT_INFINITY = [
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e5m2fnuz",
    "float6_e2m3fn",
    "float6_e3m2fn",
    "float4_e2m1fn",
]


@cache
def every_pair(exact, operation):
    pairs = list(itertools.product(exact.patterns(), repeat=2))
    return *np.array(pairs).T, [getattr(exact, operation)(a, b) for a, b in pairs]


@pytest.mark.parametrize("operation", ["add", "mul"])
@pytest.mark.parametrize("exact", EIGHT_BITS, ids=lambda exact: exact.name)
def test_every_8_bit_pair_matches_fractions(exact, operation, backend):
    a, b, expected = every_pair(exact, operation)
    assert_same_bits(getattr(en.Format(exact.name), operation)(a, b), expected)


def test_every_6_bit_fma_matches_fractions():
    exact = Exact(3, 2)
    triples = list(itertools.product(exact.patterns()[::3], exact.patterns(), exact.patterns()))
    got = en.Format(exact.name).fma(*np.array(triples).T)
    assert_same_bits(got, [exact.fma(*triple) for triple in triples])


@settings(max_examples=by_tier(100, 300))
@given(st.data())
def test_wider_formats_match_fractions(data):
    exact = data.draw(FORMATS)
    fmt = en.Format(exponent_bits=exact.exponent_bits, fraction_bits=exact.fraction_bits)
    values = data.draw(st.lists(any_values(exact), min_size=4, max_size=4))
    # The rounded product, negated, makes the FMA cancel.
    values.append(-exact.mul(values[0], values[1]))
    triples = list(itertools.product(values, repeat=3))
    a, b, c = np.array(triples).T
    assert_same_bits(fmt.add(a, b), [exact.add(a, b) for a, b, _ in triples])
    assert_same_bits(fmt.mul(a, b), [exact.mul(a, b) for a, b, _ in triples])
    assert_same_bits(fmt.fma(a, b, c), [exact.fma(*triple) for triple in triples])


@settings(max_examples=by_tier(100, 300))
@given(st.data())
def test_rounding_at_midpoints_matches_fractions(data):
    exact = data.draw(FORMATS)
    fmt = en.Format(exact.name)
    pattern = data.draw(st.integers(0, (2**exact.exponent_bits - 1 << exact.fraction_bits) - 1))
    low, high = Fraction(exact.decode(pattern)), exact.decode(pattern + 1)
    high = Fraction(2 ** (exact.emax + 1) if math.isinf(high) else high)
    middle, hair = (low + high) / 2, (high - low) / 3**50
    ratios = [sign * (middle + offset) for offset in (-hair, 0, hair) for sign in (1, -1)]
    assert_same_bits(fmt.round(ratios), [exact.round(ratio) for ratio in ratios])
    nearest = FLOAT64.round(middle)
    floats = [nearest, -nearest, math.nextafter(nearest, 0), math.nextafter(nearest, math.inf)]
    assert_same_bits(fmt.round(floats), [exact.round(x) for x in floats])


@given(FORMATS, st.lists(st.floats(), min_size=1))
@example(FLOAT16, [65519.99, 65520.0, 2.0**-25, 5e-324])
def test_rounding_any_float_matches_fractions(exact, values):
    assert_same_bits(en.Format(exact.name).round(values), [exact.round(x) for x in values])


@pytest.mark.parametrize(
    "name", ["float16", "bfloat16", "float32", "e6m5", "e7m10", "e8m3", "tf32"]
)
def test_back_ends_give_the_softfloats_bits(name, backend):
    fmt, rng = en.Format(name), np.random.default_rng(1)
    a, b = fmt.from_bits(rng.integers(0, 2**fmt.bits, (2, 100_003)))
    singles = rng.integers(0, 2**32, 100_003, dtype=np.uint32).view(np.float32)
    singles[np.isnan(singles)] = np.inf
    got = fmt.add(a, b), fmt.mul(a, b), fmt.round(singles)
    en.set_backend("soft")
    assert_same_bits(got, (fmt.add(a, b), fmt.mul(a, b), fmt.round(singles)))


@pytest.mark.parametrize("name", WITHOUT_INFINITY)
def test_formats_without_infinity_match_ml_dtypes(name, backend):
    fmt, dtype = en.Format(name), getattr(ml_dtypes, name)
    values = np.arange(2**fmt.bits, dtype=np.uint8).view(dtype)
    assert_same_bits(fmt.from_bits(np.arange(2**fmt.bits)), values)
    a, b = np.meshgrid(values, values)
    with np.errstate(all="ignore"):
        assert_same_bits(fmt.add(a, b), (doubles(a) + doubles(b)).astype(dtype))
        assert_same_bits(fmt.mul(a, b), (doubles(a) * doubles(b)).astype(dtype))


@pytest.mark.parametrize(
    ("name", "operation", "operands", "expected"),
    [
        ("float16", "fma", ["0x1.82cp+5", "0x1.d2p-17", "0x1.fd8p-4"], "0x1.004p-3"),
        (
            "float32",
            "fma",
            ["0x1.000002p-75", "0x1.fffffcp-76", "0x1.000004p-127"],
            "0x1.000004p-127",
        ),
        ("float16", "round", ["0x1.002p+11"], "0x1p+11"),
        ("float16", "round", ["0x1.002004p+0"], "0x1.004p+0"),
        ("float16", "round", ["0x1.00200004p+0"], "0x1.004p+0"),
        ("float16", "round", ["0x1.002p+0"], "0x1p+0"),
        ("float8_e4m3fn", "round", ["0x1.dp+8"], "0x1.cp+8"),
        ("float8_e4m3fn", "round", ["0x1.d1p+8"], "nan"),
        (en.Format("float8_e4m3fn", overflow="saturate"), "round", ["0x1.d1p+8"], "0x1.cp+8"),
    ],
)
def test_cases_that_other_libraries_get_wrong(name, operation, operands, expected, backend):
    got = getattr(en.Format(name), operation)(*map(float.fromhex, operands))
    assert_same_bits(got, float.fromhex(expected))


def test_numbers_beyond_float64_are_rounded_once():
    single, above_a_tie = en.Format("float32"), 2**60 + 2**36 + 1
    for form in (above_a_tie, np.int64(above_a_tie), [above_a_tie, 0.5], Decimal(above_a_tie)):
        assert single.round(form).flat[0] == 2.0**60 + 2.0**37
    assert single.round(-(10**400)) == -math.inf
