import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnet as en
from oracle import mpfr
from oracle.exact import BFLOAT16, E4M3, E5M2, FLOAT16, FLOAT32, FLOAT64, Exact
from support import any_values, assert_same_bits, assert_same_values, by_tier

NAMES = list(mpfr.LIMITS)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "exact",
    [Exact(2, 1), Exact(2, 7), E4M3, E5M2, Exact(11, 1), FLOAT16, BFLOAT16],
    ids=lambda exact: exact.name,
)
def test_every_input_matches_mpfr(name, exact):
    x = exact.patterns()
    if exact.bits == 16:
        x = [*x[:: by_tier(9, 1)], -math.inf, -exact.greatest, -0.0, exact.greatest, math.inf]
    expected = [mpfr.correctly_rounded(name, each, exact) for each in x]
    assert_same_values(en.Activation(name, exact.name)(x), expected)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("exponent_bits", [2, 3, 4, 6, 7, 9, 10, 11])
def test_every_other_16_bit_table_matches_mpfr(name, exponent_bits):
    exact = Exact(exponent_bits, 15 - exponent_bits)
    expected = [mpfr.correctly_rounded(name, x, exact) for x in exact.patterns()]
    assert_same_values(en.Activation(name, exact.name)(exact.patterns()), expected)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("exact", [FLOAT32, FLOAT64], ids=lambda exact: exact.name)
@settings(max_examples=15)
@given(data=st.data())
def test_wide_formats_match_mpfr(name, exact, data):
    everyday = st.floats(-50, 50) | st.floats(-900, 900)
    x = data.draw(st.lists(any_values(exact) | everyday.map(exact.round), min_size=10, max_size=10))
    expected = [mpfr.correctly_rounded(name, each, exact) for each in x]
    assert_same_values(en.Activation(name, exact.name)(x), expected)


@pytest.mark.parametrize(
    ("fmt", "name", "x", "expected"),
    [
        ("float32", "gelu", "inf", "inf"),
        ("float32", "gelu", "-0x1.8p+2", "-0x1.96c966p-28"),
        ("float32", "tanh", "-0x1.105936p+3", "-0x1.fffffep-1"),
        ("float32", "sigmoid", "-0x1.2p+4", "0x1.05a628p-26"),
        ("float32", "sigmoid", "0x1.17b68ap+4", "0x1p+0"),
        ("float32", "sigmoid", "-0x1.fp+2", "0x1.c378cap-12"),
        ("bfloat16", "gelu", "-0x1.cp+2", "-0x1.3cp-37"),
        # x/2 is a tie here, and only the next term of the series decides it.
        ("bfloat16", "gelu", "0x1p-133", "0x1p-133"),
        ("bfloat16", "gelu", "-0x1p-133", "-0x0p+0"),
        ("float64", "swish", "0x1p-1074", "0x1p-1074"),
        ("float16", "mish", "-inf", "-0x0p+0"),
        ("float16", "sigmoid", "-inf", "0x0p+0"),
    ],
)
def test_hard_cases(fmt, name, x, expected):
    assert_same_bits(
        en.Activation(name, fmt)([float.fromhex(x)] * 33), [float.fromhex(expected)] * 33
    )


def test_silu_is_swish():
    assert repr(en.Activation("SiLU", "fp16")) == "Activation('swish', Format('float16'))"


def test_tables_and_bands():
    fmt = en.Format("float8_e5m2")
    negate = en.Activation.from_table(np.arange(256) ^ 0x80, fmt)
    band = pickle.loads(pickle.dumps(en.Activation.any_of(negate, en.Activation("relu", fmt))))
    assert_same_bits(band([-2, math.inf]), [2, -math.inf])
    assert [member.name for member in band.members] == [None, "relu"]
    assert_same_bits(band.members[1]([-2, 3]), [0, 3])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: en.Activation("gleu", "float16"), 'unknown activation "gleu".*gelu'),
        (lambda: en.Activation(np.tanh, "float16"), "a string such as 'gelu'.*Activation.capture"),
        (lambda: en.Activation("relu", "float16")([1, 1e-9]), r"x\[1\] is 1e-9"),
        (lambda: en.Activation.from_table([0] * 255, "e5m2"), "255 entries.*256"),
        (lambda: en.Activation.from_table([0], "float32"), "at most 16 bits"),
        (lambda: en.Activation.any_of(), "at least one"),
        (
            lambda: en.Activation.any_of(
                en.Activation("relu", "e5m2"), en.Activation("relu", "e5m3")
            ),
            "float8_e5m2 and e5m3",
        ),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(en.ExactnetError, match=message):
        call()
