"""The six rounding modes, in standard formats and in those that designers make."""

import itertools
import math
import pickle
from fractions import Fraction
from functools import cache

import gfloat
import numpy as np
import pytest
from gfloat import RoundMode, formats
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnet as en
from oracle.exact import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, Exact
from oracle.modes import MODES, Moded, ieee, p3109, patterns
from support import (
    any_values,
    assert_same_bits,
    assert_same_values,
    by_tier,
    doubles,
    grid,
    read_container,
)

E4M3FN, E5M2 = formats.format_info_ocp_e4m3, formats.format_info_ocp_e5m2
# Each with whether it saturates.
SMALL = {
    "e4m3fn": (E4M3FN, False),
    "saturating e4m3fn": (E4M3FN, True),
    "e5m2": (E5M2, False),
    "saturating e5m2": (E5M2, True),
    "e2m1fn": (formats.format_info_ocp_e2m1, False),
    "bias 9": (ieee(4, 3, bias=9), False),
    "bias -20": (ieee(3, 2, bias=-20), False),
    "bias 200": (ieee(3, 2, bias=200), False),
    **{f"binary8p{p}se": (p3109(8, p), False) for p in range(1, 8)},
    **{f"binary8p{p}sf": (p3109(8, p, is_extended=False), True) for p in (1, 4, 7)},
    "saturating binary8p3se": (p3109(8, 3), True),
    "binary5p1se": (p3109(5, 1), False),
}
IN_GFLOAT = dict(
    zip(
        MODES,
        [
            RoundMode.TiesToEven,
            RoundMode.TiesToAway,
            RoundMode.TowardZero,
            RoundMode.TowardPositive,
            RoundMode.TowardNegative,
        ],
        strict=False,
    )
)


def ours(info, saturates=False):
    return en.Format(info, overflow="saturate" if saturates else None)


@cache
def every_pair(name, mode, operation):
    exact = Moded.of(*SMALL[name]).by(mode)
    pairs = list(itertools.product(patterns(SMALL[name][0]), repeat=2))
    return *np.array(pairs).T, [getattr(exact, operation)(a, b) for a, b in pairs]


def is_usual(name, mode):
    is_tiny = SMALL[name][0].k < 8
    return is_tiny or list(SMALL).index(name) % (2 * len(MODES)) == MODES.index(mode)


@pytest.mark.parametrize(("name", "mode"), grid(SMALL, MODES, usual=is_usual))
def test_every_pair_matches_fractions_on_every_back_end(name, mode):
    fmt = ours(*SMALL[name])
    for operation in ("add", "mul"):
        a, b, expected = every_pair(name, mode, operation)
        try:
            for backend in en.available_backends():
                en.set_backend(backend)
                assert_same_bits(getattr(fmt, operation)(a, b, rounding=mode), expected)
        finally:
            en.set_backend(None)


@settings(max_examples=by_tier(60, 200))
@given(st.data(), st.sampled_from(MODES))
def test_wide_formats_match_fractions(data, mode):
    layouts = st.builds(Exact, st.integers(2, 11), st.integers(1, 52))
    layout = data.draw(st.sampled_from([FLOAT16, BFLOAT16, FLOAT32, FLOAT64]) | layouts)
    fmt = en.Format(layout.name)
    exact = Moded(
        layout.bits, layout.fraction_bits, layout.emin, layout.greatest, math.inf, True, mode
    )
    values = data.draw(st.lists(any_values(layout), min_size=3, max_size=3))
    triples = list(itertools.product([*values, -exact.mul(*values[:2])], repeat=3))
    a, b, c = np.array(triples).T
    assert_same_bits(fmt.add(a, b, mode), [exact.add(a, b) for a, b, _ in triples])
    assert_same_bits(fmt.mul(a, b, mode), [exact.mul(a, b) for a, b, _ in triples])
    assert_same_bits(fmt.fma(a, b, c, mode), [exact.fma(*triple) for triple in triples])
    ratios = [Fraction(x) * Fraction(3**40 + 1, 3**40) for x in values if math.isfinite(x) and x]
    assert_same_bits(fmt.round(ratios, mode), [exact.round(ratio) for ratio in ratios])


@pytest.mark.parametrize("name", SMALL)
def test_casts_and_bit_patterns_match_gfloat(name, backend):
    info, saturates = SMALL[name]
    fmt, values = ours(info, saturates), np.array(patterns(info))
    assert_same_bits(fmt.from_bits(np.arange(2**info.k)), values)
    numbers = ~np.isnan(values)
    assert fmt.to_bits(values[numbers]).tolist() == np.flatnonzero(numbers).tolist()
    ends = np.unique(
        np.r_[values[np.isfinite(values)], np.outer([1, -1], [1.5, 2, 9]).ravel() * info.max]
    )
    ties = (ends[1:] + ends[:-1]) / 2
    x = np.r_[ends, ties, ties * (1 + 2.0**-20), ties * (1 - 2.0**-20), np.inf, -np.inf]
    singles = x[doubles(x.astype(np.float32)) == x].astype(np.float32)
    sat = saturates or not info.num_nans
    for (mode, theirs), inputs in itertools.product(IN_GFLOAT.items(), [x, singles]):
        expected = [gfloat.round_float(info, float(each), theirs, sat) for each in inputs]
        assert_same_bits(fmt.round(inputs, rounding=mode), expected)
    assert_same_bits(
        fmt.round(x, "odd"), [Moded.of(info, saturates).by("odd").round(v) for v in x.tolist()]
    )


def test_a_cast_toward_zero_does_not_overflow_to_nan():
    assert (
        en.Format("float8_e4m3fn").round(float.fromhex("0x1.5p+9"), rounding="toward-zero") == 448
    )


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float32", "float64", "float4_e2m1fn"])
def test_single_numbers_give_what_arrays_give(name):
    fmt = en.Format(name)
    values = [
        0.0,
        -0.0,
        1,
        np.float32(1.5),
        np.float64(-fmt.greatest),
        fmt.round(fmt.least_positive),
    ]
    values += [fmt.round([3.0])[0]]
    calls = [(fmt.round, 1), (fmt.add, 2), (fmt.mul, 2), (fmt.fma, 3)]
    calls = [(call, n, [mode]) for call, n in calls for mode in ("nearest-even", "down")]
    calls += [(call, 1, []) for call in (fmt.next_up, fmt.next_down, en.Activation("gelu", fmt))]
    for call, count, mode in calls:
        for operands in itertools.product(values, repeat=count):
            got, expected = call(*operands, *mode), call(*([float(x)] for x in operands), *mode)
            assert (type(got), got.shape, got.dtype) == (np.ndarray, (), fmt.dtype)
            assert_same_bits(got, expected[0])
    for x in values:
        pattern, expected = fmt.to_bits(x), fmt.to_bits([float(x)])
        assert (pattern.shape, pattern.dtype, pattern) == ((), expected.dtype, expected[0])
        assert fmt.from_bits(int(pattern)).tobytes() == fmt.from_bits(expected).tobytes()


def test_every_nan_rounds_to_the_one_nan_of_float16(backend):
    nans = np.array([0x7F800001, 0xFFC00000, 0x7FFFFFFF] * 7, np.uint32).view(np.float32)
    assert set(en.Format("float16").round(nans).view(np.uint16).tolist()) == {0x7E00}


def test_bad_single_numbers_and_modes_are_refused():
    half = en.Format("float16")
    with pytest.raises(en.InputError, match=r"b is 0\.1, which is not a float16 value"):
        half.add(1.0, 0.1)
    with pytest.raises(en.InputError, match="has no NaN"):
        en.Format("float4_e2m1fn").round(math.nan)
    assert en.Format("float64").round(2**53 + 1, "up") == 2**53 + 2
    for x in (1.0, [1.0], np.ones(2, np.float32), []):
        with pytest.raises(en.InputError, match='unknown rounding "ceil"; use one of nearest-even'):
            half.round(x, rounding="ceil")
    with pytest.raises(TypeError, match="rounding must be a string"):
        half.add(1.0, 1.0, rounding=None)


@pytest.mark.parametrize("name", SMALL)
def test_a_format_survives_its_name_a_pickle_and_a_file(name, tmp_path):
    fmt = ours(*SMALL[name])
    assert eval(repr(fmt), {"Format": en.Format}) == pickle.loads(pickle.dumps(fmt)) == fmt
    net = en.Network([([[fmt.greatest]], [-fmt.least_positive])] * 2, en.Activation("tanh", fmt))
    net.save(tmp_path / "net")
    again = en.load(tmp_path / "net")
    assert again.format == fmt
    assert_same_bits(again(fmt.values()), net(fmt.values()))
    is_old = name in ("e4m3fn", "saturating e4m3fn", "e5m2", "e2m1fn", "binary8p4sf")
    assert read_container(tmp_path / "net")[0]["version"] == (1 if is_old else 2)


def test_a_bias_of_eleven_is_still_written_as_version_one(tmp_path):
    en.Activation("relu", en.Format("float8_e4m3fnuz", bias=11)).save(tmp_path / "relu")
    description = read_container(tmp_path / "relu")[0]
    assert description["version"] == 1
    assert description["format"] == {
        "exponent_bits": 4,
        "fraction_bits": 3,
        "encoding": "negative-zero-nan-bias-11",
        "overflow": "nan",
    }


@pytest.mark.parametrize(("width", "precision"), [(8, 4), (8, 3), (8, 1), (6, 3), (4, 2)])
def test_finite_p3109_formats_saturate(width, precision):
    info = p3109(width, precision, is_extended=False)
    fmt = en.Format(f"binary{width}p{precision}sf")
    assert fmt == en.Format(info)
    assert_same_values(fmt.round([1e30, -math.inf]), [info.max, -info.max])
    assert fmt.add(info.max, info.max) == info.max


@pytest.mark.parametrize("bias", [None, 2])
def test_a_finite_p3109_format_keeps_the_overflow_that_it_was_saved_with(bias, tmp_path):
    for overflow, expected in [("nan", math.nan), ("saturate", 14 * (4 if bias else 1))]:
        fmt = en.Format("binary6p3sf", overflow=overflow, bias=bias)
        en.Activation("relu", fmt).save(tmp_path / "relu")
        assert read_container(tmp_path / "relu")[0]["format"]["overflow"] == overflow
        saved, pickled = en.Activation.load(tmp_path / "relu"), pickle.dumps(fmt)
        for again in (saved.format, pickle.loads(pickled), en.Format(str(fmt))):
            assert_same_values(again.round(1e9), expected)


def test_formats_by_name_and_by_fields():
    assert en.Format("binary8p4se") == en.Format(p3109(8, 4)) == en.Format("p3109_k8p4se")
    assert en.Format("binary8p4sf") == en.Format("float8_e4m3fnuz", overflow="saturate")
    assert en.Format(formats.format_info_bfloat16) == en.Format("bfloat16")
    shifted = en.Format(exponent_bits=4, fraction_bits=3, bias=9)
    assert (shifted.bias, shifted.greatest, shifted.least_normal) == (9, 60, 2.0**-8)
    assert shifted != en.Format("float8_e4m3") == en.Format(shifted, bias=7)
    assert en.Format("float16", overflow="saturate").add(65504, 65504) == 65504


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ("e8m0", {}, "no zero and no sign"),
        ("float8_e8m0fnu", {}, "no zero and no sign"),
        (formats.format_info_ocp_e8m0, {}, "no zero and no sign"),
        (formats.format_info_ocp_int8, {}, "an integer format"),
        ("binary8p4ue", {}, "no sign"),
        ("binary8p8se", {}, "less than the width"),
        ("binary2p1se", {}, "no normal value"),
        ("binary99p4se", {}, "exponent_bits is 95"),
        ("float16", {"bias": 1024}, "bias is 1024; it must be from -980 to 1023"),
        ("float64", {"bias": 1022}, "must be from 1023 to 1023"),
        ("float16", {"overflow": "nan"}, "cannot overflow by 'nan'"),
    ],
)
def test_formats_that_are_refused(spec, options, message):
    with pytest.raises(en.InputError, match=message):
        en.Format(spec, **options)
