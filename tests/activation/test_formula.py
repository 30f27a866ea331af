"""Formulas and the names that are made of them: their results, their limits and their errors."""

import math
from collections import Counter
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnet as en
from oracle import formulas, mpfr
from oracle.exact import BFLOAT16, E4M3, E5M2, FLOAT16, FLOAT32, FLOAT64, Bounded, Exact
from support import assert_same_bits, assert_same_values, by_tier, doubles, finite_values

INF, NAN = math.inf, math.nan
LIMITS = {
    "exp": (0.0, INF),
    "exp2": (0.0, INF),
    "expm1": (-1, INF),
    "log2": (NAN, INF),
    "tan": (NAN, NAN),
    "atan": (-math.pi / 2, math.pi / 2),
    "erfinv": (NAN, NAN),
    "log": (NAN, INF),
    "log1p": (NAN, INF),
    "sqrt": (NAN, INF),
    "rsqrt": (NAN, 0.0),
    "reciprocal": (-0.0, 0.0),
    "erf": (-1, 1),
    "softplus": (0.0, INF),
    "logsigmoid": (-INF, -0.0),
    "softsign": (-1, 1),
    "tanhshrink": (-INF, INF),
    "leaky_relu": (-INF, INF),
    "celu": (-1, INF),
    "relu6": (0.0, 6),
    "hardtanh": (-1, 1),
    "hardsigmoid": (0.0, 1),
    "hardswish": (0.0, INF),
    "quick_gelu": (-0.0, INF),
}


def limits_in(exact, name):
    return [exact.round(it) if abs(it) == math.pi / 2 else it for it in LIMITS[name]]


def expected_by_name(name, x, exact):
    if not math.isfinite(x):
        return x if math.isnan(x) else limits_in(exact, name)[x > 0]
    if (name, x) in [("log", 0), ("log2", 0), ("log1p", -1)]:
        return -INF
    if (name, abs(x)) in [("rsqrt", 0), ("reciprocal", 0), ("erfinv", 1)]:
        return math.copysign(INF, x)
    return formulas.correctly_rounded(f"{name}(x)", x, exact)


def check_name(name, exact, x):
    expected = [expected_by_name(name, each, exact) for each in x]
    assert None not in expected
    assert_same_values(en.Activation(name, exact.name)(x), expected)


@pytest.mark.parametrize("name", LIMITS)
def test_names_at_every_8_bit_input_and_some_16_bit_ones(name):
    for exact, step in [(E4M3, 1), (E5M2, 1), (FLOAT16, 61), (BFLOAT16, 61)]:
        check_name(name, exact, [exact.decode(n) for n in range(0, 2**exact.bits, step)])
    assert_same_bits(en.Activation(name, "float32")([-INF, INF]), limits_in(FLOAT32, name))


@pytest.mark.slow
@pytest.mark.parametrize("name", LIMITS)
@pytest.mark.parametrize("exact", [FLOAT16, BFLOAT16], ids=lambda exact: exact.name)
def test_names_at_every_16_bit_input(name, exact):
    check_name(name, exact, exact.patterns())


@pytest.mark.parametrize("name", LIMITS)
@pytest.mark.parametrize("exact", [FLOAT32, FLOAT64], ids=lambda exact: exact.name)
def test_names_at_drawn_wide_inputs(name, exact):
    rng, fmt = np.random.default_rng(len(name)), en.Format(exact.name)
    anywhere = doubles(fmt.from_bits(rng.integers(0, 2**exact.bits, 60, dtype=np.uint64)))
    everyday = rng.normal(size=(3, 40)) * [[0.3], [5], [300]]
    edges = [0, exact.least, exact.greatest, 1, 1 - 2.0**-24, 3, 6]
    x = doubles(fmt.round(np.r_[anywhere, everyday.ravel(), edges, np.negative(edges)]))
    # There x - 1 is a tie, which MPFR would need millions of bits to pass. It has its own test.
    is_beyond_mpfr = (name == "tanhshrink") & (np.frexp(x)[1] == exact.fraction_bits + 2)
    check_name(name, exact, x[~is_beyond_mpfr].tolist())


@pytest.mark.parametrize("name", mpfr.LIMITS)
def test_a_formula_calls_the_built_in_functions_by_the_same_definitions(name):
    for fmt in map(en.Format, ["float16", "bfloat16"]):
        x, called = np.r_[doubles(fmt.values()), -INF, INF], f"{name}(x + 0)"
        assert_same_values(en.Activation.from_formula(called, fmt)(x), en.Activation(name, fmt)(x))


def test_erfinv_next_to_one():
    x, right = float.fromhex("0x1.fffffep-1"), float.fromhex("0x1.ea8f96p+1")
    assert_same_bits(en.Activation("erfinv", "float32")([x, -x]), [right, -right])
    steps = [
        en.audit(en.Activation.from_pairs([x], [y], "float32"), "erfinv").max_steps
        for y in (right, right + 2**-22)
    ]
    assert steps == [0, 1]
    assert en.audit(en.Activation.from_pairs([x], [INF], "float32"), "erfinv").non_finite.count == 1
    check_name("erfinv", FLOAT64, [1 - 2.0**-n for n in range(1, 54, 4)])


POWERS = [
    "x ** 2.4",
    "abs(x) ** -1.5",
    "x ** (1 / 3)",
    "10 ** x",
    "x ** x",
    "(-1.5) ** x",
    "x ** pi",
]


@pytest.mark.parametrize("text", POWERS)
@pytest.mark.parametrize("exact", [FLOAT16, BFLOAT16, FLOAT64], ids=lambda exact: exact.name)
def test_real_powers(text, exact):
    x = [*E5M2.finite(), *range(-40, 40)]
    if exact is not FLOAT64:
        x += exact.finite()[:: by_tier(499, 1)]
    expected = [formulas.correctly_rounded(text, each, exact) for each in x]
    assert_same_values(en.Activation(text, exact.name)(x), expected)


def test_powers_that_are_exact_ties():
    half = en.Format("float16")
    # These cubes have 12 bits, as has 5**5, and half of the least value is a tie too.
    assert_same_values(en.Activation("x ** 1.5", half)([13**2, 15**2]), [2196, 3376])
    assert_same_values(en.Activation("5 ** x", half)(5), 3124)
    assert_same_values(en.Activation("exp2", half)([-25, -24.984375]), [0, 2**-24])
    assert_same_values(en.Activation("log2(x) + 2048", half)([2, 8]), [2048, 2052])


def test_a_tower_of_powers_is_read_in_one_pass():
    assert en.Activation("x" + "**1.1" * 190 + "**x**x**x", "float32")(1) == 1
    assert en.Activation("x" + "**x" * 300, "float32")(1) == 1


NUMBERS = st.sampled_from(["0", "1", "1", "2", "3", "0.5", "0.1", "1.5", "1.702", "1e-3", "pi"])
FUNCTIONS = st.sampled_from([*LIMITS, *mpfr.LIMITS, "abs", "erfc", "exp", "log", "tanh", "-"])


def larger(part):
    signs, tests = st.sampled_from("+-*/"), st.sampled_from(["<", "<=", ">", ">="])
    return st.one_of(
        st.builds("{}({})".format, FUNCTIONS, part),
        st.builds("({} {} {})".format, part, signs, part),
        st.builds("({1} {0} {2}({3}))".format, signs, part, FUNCTIONS, part),
        st.builds("({}) ** {}".format, part, st.integers(-3, 4)),
        st.builds("({}) ** ({})".format, part, part),
        st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), part, part),
        st.builds("where({} {} {}, {}, {})".format, part, tests, part, part, part),
    )


FORMULAS = st.recursive(st.just("x") | st.just("x") | NUMBERS, larger, max_leaves=6)


def check_drawn_formulas(count):
    seen = Counter()

    @settings(max_examples=count)
    @given(
        FORMULAS.filter(lambda text: "x" in text.replace("exp", "").replace("max", "")),
        st.sampled_from([E4M3, E5M2, Exact(3, 4)]),
    )
    def check(text, exact):
        # The addition keeps a lone name from giving an infinity at its pole.
        text, x = f"{text} + 0", exact.finite()
        expected = [formulas.correctly_rounded(text, each, exact, (64, 320)) for each in x]
        try:
            got = doubles(en.Activation.from_formula(text, exact.name)(x))
        except en.LimitError:
            assert None in expected, "MPFR settles every input"
            seen["refused"] += 1
            return
        known = [y is not None for y in expected]
        assert_same_values(got[known], [y for y in expected if y is not None])
        seen.update(formulas=1, inputs=len(x), compared=sum(known))

    check()
    assert seen["refused"] <= 0.05 * seen["formulas"]
    assert seen["compared"] >= 0.95 * seen["inputs"] > 100 * count


def test_drawn_formulas():
    check_drawn_formulas(150)


@pytest.mark.slow
def test_many_drawn_formulas():
    check_drawn_formulas(3000)


@settings(max_examples=by_tier(30, 100))
@given(FORMULAS, st.sampled_from([FLOAT32, FLOAT64]), st.data())
def test_drawn_formulas_in_wide_formats(text, exact, data):
    inputs = finite_values(exact) | st.floats(-30, 30).map(exact.round)
    activation = en.Activation.from_formula(f"{text} + 0", exact.name)
    for x in data.draw(st.lists(inputs, min_size=4, max_size=4)):
        if (y := formulas.correctly_rounded(text, x, exact, (128, 512))) is not None:
            assert_same_values([activation(x), *activation([x, x])], [y] * 3)


# Each is rewritten into a form that does not cancel if `{c}` is 1 and `{u}` is `x`.
REWRITTEN = [
    *("{c} + erf(x)", "tanh(x) + {c}", "{c} - exp(x)", "{c} - erf(x)", "{c} - tanh(x)"),
    *("exp(x) - {c}", "{u} - tanh(x)", "{u} / ({c} + abs(x))", "exp({u}) / ({c} + exp(x))"),
    *("log({c} + x)", "log({c} / x)", "log({c} * exp(x))", "log1p(exp(x) / {c})", "{u} - x"),
    *("{c} + expm1(x)", "{c} + -erf(x)", "{c} - sigmoid(x)", "1 - {c} / (1 + exp(x))"),
    *("1 - 1 / ({c} + exp(x))", "log1p(erf(x) / {c})", "log1p(expm1(x) / {c})"),
]


@pytest.mark.parametrize("template", REWRITTEN)
def test_a_rewritten_form_and_those_that_only_look_like_it(template):
    x = [each for each in E5M2.finite()[::3] if abs(each) < 40]
    for text in {template.format(c=c, u=u) + " + 0" for c in "12" for u in ("x", "(x / 3)")}:
        expected = [formulas.correctly_rounded(text, each, FLOAT32) for each in x]
        assert_same_values(en.Activation.from_formula(text, "float32")(x), expected)


@pytest.mark.parametrize(
    ("inner", "one_plus"),
    [
        ("erf(x)", "erfc(-x)"),
        ("-erf(x)", "erfc(x)"),
        ("tanh(x)", "2 / (1 + exp(-2 * x))"),
        ("-tanh(x)", "2 / (1 + exp(2 * x))"),
        ("-sigmoid(x)", "1 / (1 + exp(x))"),
        ("expm1(x)", "exp(x)"),
    ],
)
def test_log1p_where_its_argument_comes_close_to_minus_one(inner, one_plus):
    x = [each for each in E5M2.finite() if abs(each) < 10_000]
    expected = [formulas.correctly_rounded(f"log({one_plus})", each, E5M2) for each in x]
    assert None not in expected
    for text in (f"log1p({inner})", f"log(1 + {inner})"):
        assert_same_values(en.Activation(text, "float8_e5m2")(x), expected)


@pytest.mark.parametrize(
    "text",
    [
        "log1p(exp(x))",
        "log(1 + exp(x))",
        # In float64 these two need an exponent of over 1,000 bits.
        "log(2 + exp(x))",
        "log(cosh(x))",
    ],
)
def test_a_huge_intermediate_value(text):
    for exact in (BFLOAT16, FLOAT64):
        fmt = exact.name if "1" in text or exact is FLOAT64 else "float32"
        assert en.Activation.from_formula(text, fmt)(exact.greatest) == exact.greatest


@pytest.mark.parametrize(
    "text",
    [
        "log(cosh(x))",
        "log(exp(x) + exp(-2 * x))",
        "log(exp(x) - 1000)",
        "log(exp(-x) * 3 + exp(-x)**2)",
        "log1p(x * exp(x))",
        "log(expm1(x) / x)",
        "(exp(x) - exp(-x)) / (exp(x) + exp(-x))",
        "(exp(1.1 * x) - 2) / -(3 * exp(x) + x)",
        "exp(x) / expm1(x)",
    ],
)
def test_logarithms_and_quotients_of_exponentials_that_overflow(text):
    sizes = [1e-9, 0.3, 9, 100, 127, 129, 255, 256, 257, 700, 711, 750, 5000, 1e5]
    x = [float(np.float32(sign * size)) for size in sizes for sign in (1, -1)]
    expected = [formulas.correctly_rounded(text, each, FLOAT32) for each in x]
    known = [index for index, value in enumerate(expected) if value is not None]
    assert len(known) >= len(x) - 2
    got = en.Activation.from_formula(text, "float32")(x)
    assert_same_values(got[known], [expected[index] for index in known])


@pytest.mark.parametrize("exact", [BFLOAT16, FLOAT32, FLOAT64], ids=lambda exact: exact.name)
def test_quick_gelu_at_the_least_values(exact):
    """At the least positive value, x/2 is a tie, and the term in x² decides it."""
    activation = en.Activation.from_formula("x * sigmoid(1.702 * x)", exact.name)
    x = [-exact.greatest, -3 * exact.least, -exact.least, exact.least]
    assert_same_bits(activation(x), [-0.0, -exact.least, -0.0, exact.least])


@pytest.mark.parametrize("exact", [E4M3, FLOAT16, BFLOAT16], ids=lambda exact: exact.name)
@pytest.mark.parametrize(
    ("text", "factor"),
    [("0.5 * x", Fraction(1, 2)), ("0.1 * x * 15", Fraction(3, 2))],
)
def test_every_tie(exact, text, factor):
    # Halving has ties only in the lowest two binades of patterns.
    x = [exact.decode(n) for n in range(1, 2 ** (exact.fraction_bits + 2))]
    x += [-each for each in x]
    got = en.Activation.from_formula(text, exact.name)(x)
    assert_same_bits(got, [exact.round(factor * Fraction(each)) for each in x])


@pytest.mark.parametrize("exact", [FLOAT32, FLOAT64], ids=lambda exact: exact.name)
def test_ties_in_wide_formats(exact):
    half, odd = en.Activation.from_formula("0.5 * x", exact.name), np.arange(-99, 100, 2)
    assert_same_values(half(odd * exact.least), np.round(odd / 2) * exact.least)
    # x - 1 is a tie, and tanh falls short of 1 by far less than any precision could show.
    x = 2.0 ** (exact.fraction_bits + 1) + np.arange(2, 40, 2)
    assert_same_values(en.Activation("tanhshrink", exact.name)(np.r_[x, -x]), np.r_[x, -x])
    assert_same_values(en.Activation.from_formula("x - erf(x)", exact.name)(x), x)
    assert_same_values(en.Activation.from_formula("x - 1 - exp(-x)", exact.name)(x), x - 2)


@pytest.mark.parametrize(
    ("text", "x", "expected"),
    [
        ("sqrt(x) * (1 + 2**-23)", 2.25, 1.5 + 2**-22),
        ("1 / (exp(x) - 1)", 0, NAN),
        ("1 / (sqrt(x / 100) - 0.3)", 9, NAN),
        ("1 / log(x)", 1, NAN),
        ("1 / x", -0.0, NAN),
        ("0 * log(x)", -1, NAN),
        ("log(x) ** 0", 0, NAN),
        ("x ** 0", 0, 1),
        ("x ** x", 0, 1),
        ("x ** x", -3, float(np.float32(-1 / 27))),
        ("x ** x", -2.5, NAN),
        ("x ** -1.5", 0, NAN),
        ("x ** (1 / 3)", -8, NAN),
        ("1 ** log(x)", -1, NAN),
        ("1 / (x ** (1 / 3) - 0.2 * 15)", 27, NAN),
        ("1 / ((x / 100) ** -1.5 - 1000 / 27)", 9, NAN),
        ("1 / (log2(x / 3) + 5)", 3 / 32, NAN),
        ("erfinv(x) + 0", 1, NAN),
        ("(-1) ** x", 2**100, 1),
        ("(-1) ** x", 2**23 + 1, -1),
        ("max(sqrt(x), 1)", -1, NAN),
        ("where(x > 0, log(x), 7)", -1, 7),
        ("where(log(x) > 0, 1, 2)", -1, NAN),
        ("where(0.1 * x <= 0.3, 1, 2)", 3, 1),
        ("where(0.1 * x < 0.3, 1, 2)", 3, 2),
        (
            "where(x / 3 + x / 5 < 8 * x / 15, 1, 2) + where(x / 3 + x / 5 <= 8 * x / 15, 4, 8)",
            7,
            6,
        ),
        ("3e2 * x + 2e-1 * 5", 1, 301),
        ("sin(pi * x)", 3, 0.0),
        ("sin(pi * x)", 1.5, -1),
        ("-x ** 2", 3, -9),
        ("2 ** -2 ** 2 * x", 1, 2**-4),
        ("12 / x / 2 - 1 - 1", 3, 0.0),
        ("- + - x\n* 1_0.e-1 + .5", 3, 3.5),
        ("min(3, x, 2,)", 7, 2),
        ("tanh(x) - x", 2**-149, -0.0),
        ("leaky_relu(x, 0.25)", -2, -0.5),
        ("hardtanh(x, max_val=1 / 2)", 2, 0.5),
        ("softplus(x, beta=-2)", -30, -30),
        ("celu(x, 2) + elu(x, alpha=4)", -100, -6),
    ],
)
def test_exact_values_and_the_grammar(text, x, expected):
    assert_same_bits(en.Activation.from_formula(text, "float32")(x), expected)


@pytest.mark.parametrize(
    ("text", "limits"),
    [
        ("0.5 * x * (1 + erf(x / sqrt(2)))", (-0.0, INF)),
        ("x / sqrt(1 + x**2)", (-1, 1)),
        ("(3 * x**2 + x) / (4 * x**2 - 7)", (0.75, 0.75)),
        ("x * sin(2 / x)", (2, 2)),
        ("x * log1p(3 / x)", (3, 3)),
        ("sin(x) / x + x**9 * exp(-abs(x))", (0, 0)),
        ("x + sin(x)", (-INF, INF)),
        ("log(abs(x)) / sqrt(abs(x)) + 5", (5, 5)),
        ("log(sigmoid(x))", (-INF, 0)),
        ("sqrt(x**2 + 1) - 2 * x", (INF, -INF)),
        ("where(exp(x) < x**2, 1, 2)", (1, 2)),
        ("log(2 / (x * x))", (-INF, -INF)),
        ("tanhshrink(x) / x", (1, 1)),
        ("where(tanh(x) < 1, 1, 2) + where(erf(x) > -1, 4, 8)", (5, 5)),
        ("where(2 < 2, 1, 2) + where(2 <= 2, 4, 8)", (6, 6)),
        ("abs(x) ** 1.5 / (1 + abs(x)) ** 1.5", (1, 1)),
        ("max(x, 0) ** 2.4 + 3 ** -x", (INF, INF)),
        ("x ** -0.3 + 1", (NAN, 1)),
        ("(1 + 1 / x) ** x", (float(np.float32(math.e)),) * 2),
        ("atan(x) / pi + exp2(-abs(x))", (-0.5, 0.5)),
        ("log2(4 + 1 / x) + 1 / log2(abs(x))", (2, 2)),
        # These have no limit.
        ("x + 2 * x * sin(x)", (NAN, NAN)),
        ("1 + 1e-30 * sin(x)", (NAN, NAN)),
        ("x * cos(x)", (NAN, NAN)),
        ("sqrt(1 / x)", (NAN, 0)),
    ],
)
def test_limits(text, limits):
    activation = en.Activation.from_formula(text, "float32")
    assert_same_values(activation([-INF, INF]), limits)
    assert_same_values(activation.with_infinities(3, 4)([-INF, INF]), [3, 4])


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("exp(log(x) / 2) / x", 0),
        ("x * exp(-log(x))", 1),
        ("log(x * x) / log(x)", 2),
        ("exp(x) - exp(x / 2)", INF),
        ("exp(x / 2) - exp(x)", -INF),
        ("sqrt(x * x + x) - x", 0.5),
        ("x * (x / (1 + x) - 1)", -1),
        ("exp(x + 1) / exp(x) * 0 + exp(x) / exp(2 * x)", 0),
        ("x * (cos(1 / x) - 1) * x", -0.5),
        ("tanhshrink(x) - x", -1),
    ],
)
def test_a_limit_that_is_hard_to_derive_is_never_guessed(text, limit):
    got = float(en.Activation.from_formula(text, "float32")(INF))
    assert math.isnan(got) or got == limit


def test_formats_without_infinities():
    for dtype, saturates in [(ml_dtypes.float8_e4m3fn, False), (ml_dtypes.float6_e2m3fn, True)]:
        exact = Bounded.of(dtype, saturates)
        x = [each for each in exact.patterns() if not math.isnan(each)]
        got = en.Activation.from_formula("1.1 * x**3", exact.dtype.name)(x)
        assert_same_values(got, [exact.round(Fraction(11, 10) * Fraction(each) ** 3) for each in x])
    with pytest.raises(en.InputError, match=r"sqrt is undefined at x = -0.5.*has no NaN"):
        en.Activation("sqrt", "float4_e2m1fn")


def test_back_ends_agree(backend):
    text, x = "log(1 + x * x) / 3 - erf(x) * tanh(x / 7) + sqrt(abs(sin(x)))", E5M2.finite()
    expected = [formulas.correctly_rounded(text, each, FLOAT32) for each in x]
    assert_same_values(en.Activation.from_formula(text, "float32")(x), expected)


# It is 1.5 x, by a way that no interval can show to be exact.
HIDDEN_TIES = "1.5 * sqrt(2) * x / sqrt(2)"


def test_an_input_that_cannot_be_settled_is_named():
    with pytest.raises(en.LimitError, match=r"float8_e4m3 at x = 0.001953125 is not settled"):
        en.Activation.from_formula(HIDDEN_TIES, "float8_e4m3")

    activation, tie = en.Activation.from_formula(HIDDEN_TIES, "float32"), 1 + 2**-23
    net = en.Network([([[1]], [0]), ([[1]], [0])], activation)
    sparse = en.Execution(rounding="odd")
    for call in [
        lambda: activation(tie),
        lambda: activation([1, tie]),
        lambda: net([[tie]]),
        lambda: net([[tie]], under=sparse),
        lambda: net.trace([[tie]]),
        lambda: en.find_separating_point(activation, en.Interval(1 + 2**-22, 1 + 2**-22)),
        lambda: en.output_bounds(net, [[tie]]),
        lambda: en.audit(en.Activation("relu", "float32"), activation, [1, tie]),
    ]:
        with pytest.raises(en.LimitError, match=r"at x = 1.0000001192092896 is not settled"):
            call()
    assert net([[2]], under=sparse) == 3


@pytest.mark.parametrize(
    ("text", "column", "complaint"),
    [
        ("x + y", 5, 'unknown name "y"; the only variable is x'),
        ("2 * gleu(x)", 5, 'unknown function "gleu".*gelu'),
        ("relu + 1", 1, r"as in relu\(x\)"),
        ("x ^ 2", 3, r"a power is written \*\*"),
        ("x ** 1000.5", 6, "an exponent lies from"),
        ("x ** 1001", 6, "an exponent lies from"),
        ("x * 1e99999999999", 5, "an exponent lies from"),
        ("(x + 1", 7, r'expected "\)"'),
        ("x +", 4, "a name or a number"),
        ("", 1, "a name or a number"),
        ("x < 1", 3, "a comparison belongs first in where"),
        ("where(x, 1, 2)", 7, "needs a comparison"),
        ("where(0 < x < 1, 1, 2)", 13, "expected"),
        ("exp(x, 2)", 1, "exp takes one argument"),
        ("max(x)", 1, "two or more"),
        ("celu(x, beta=2)", 1, r"do not fit celu\(x, alpha\)"),
        ("celu(x, 1, alpha=2)", 1, "do not fit"),
        ("π * x", 1, "a name or a number"),
        ("__import__('os').getcwd()", 12, "expected"),
        ("x.real", 2, "an operator"),
        pytest.param("(" * 33 + "x" + ")" * 33, 33, "at most 32 parentheses", id="deep"),
        pytest.param("x+" * 10**6, 1001, "at most 1000 characters", id="long"),
    ],
)
def test_an_error_points_at_its_place(text, column, complaint):
    with pytest.raises(
        ValueError, match=f"at column {column} of the formula: .*{complaint}"
    ) as caught:
        en.Activation.from_formula(text, "float16")
    assert isinstance(caught.value, en.ExactnetError)
    _, shown, mark = str(caught.value).split("\n")
    assert shown[mark.index("^") :][:1] == text[column - 1 : column]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("+".join(["x"] * 500), 500),
        ("-" * 999 + "x", -1),
        ("x" + "**1" * 333, 1),
        ("abs(" * 32 + "x" + ")" * 32, 1),
    ],
    ids=["sum", "signs", "powers", "calls"],
)
def test_the_largest_formulas(text, expected):
    assert en.Activation.from_formula(text, "float32")(1) == expected


def test_names_and_texts():
    def name(text):
        return en.Activation(text, "float32").name

    assert name("Leaky-ReLU") == name("leaky_relu(x, 1 / 100)") == "leaky_relu"
    assert name("silu(x)") == "swish"
    assert name(" leaky_relu(x,\n 0.2) ") == "leaky_relu(x, 0.2)"
    assert repr(en.Activation("x-1", "e5m2")) == "Activation('x-1', Format('float8_e5m2'))"
    with pytest.raises(TypeError, match="formula must be text"):
        en.Activation.from_formula(np.exp, "float16")
