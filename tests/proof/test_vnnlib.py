import gzip
import itertools
import operator
import random
from fractions import Fraction

import numpy as np
import pytest

import exactnet as en
from exactnet._proof.declarations import Declarations, Signature
from exactnet._proof.smtlib import Inequality
from exactnet._proof.vnnlib import Case, End, read_property

DECLARED = "".join(f"(declare-const {name} Real)\n" for name in ["X_0", "X_1", "Y_0", "Y_1"])
BOXED = DECLARED + "(assert (<= 0 X_0 1))\n(assert (and (>= X_1 -1) (<= X_1 1.0)))\n"
SIGNATURE = Signature(2, 2, en.Format("float16"))
COMPARISONS = {
    "<=": operator.le,
    "<": operator.lt,
    ">=": operator.ge,
    ">": operator.gt,
    "=": operator.eq,
}


def cases_of(source, signature=SIGNATURE):
    return read_property(source, Declarations(signature))


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "p.vnnlib").write_bytes(text.encode() if isinstance(text, str) else text)
        return cases_of(tmp_path / "p.vnnlib")

    return read


def test_decimals_are_exact_and_ends_may_be_strict(read):
    text = """; A comment (with a parenthesis.
    (assert (> X_0 0.1)) (assert (<= X_0 3e-1)) (assert (<= X_0 0.5))
    (assert (= (* 3 X_1) (- 1)))
    (assert (>= Y_0 (+ Y_1 (/ 1 3))))"""
    third = End(Fraction(-1, 3), False)
    condition = Inequality(((2, Fraction(-1)), (3, Fraction(1))), Fraction(-1, 3), False)
    low, high = (End(Fraction(1, 10), True), third), (End(Fraction(3, 10), False), third)
    assert read(DECLARED + text) == [Case(low, high, ((condition,),))]


def test_clauses_with_one_box_share_a_case(read):
    cases = read(
        BOXED + "(assert (or (<= X_0 0.25) (>= X_0 0.75) (>= X_0 2)))"
        "(assert (or (<= Y_0 0) (<= Y_1 0) (and (<= Y_0 Y_1) (<= X_1 7))))"
    )
    assert [(case.low[0].value, case.high[0].value) for case in cases] == [(0, 0.25), (0.75, 1)]
    assert [len(case.clauses) for case in cases] == [3, 3]


def test_strings_and_quoted_names_may_hold_anything(read):
    info = '(set-info :source "a (b; ""c""\n)) d") (set-info :notes |(;\n"|)\n'
    assert read(info + BOXED) == read(BOXED)
    with pytest.raises(en.InputError, match='line 4: this " is never closed'):
        read(info + '(set-info :source "a)')


def test_an_empty_box_has_no_case(read):
    assert read(BOXED + "(assert (< X_0 0))") == []


def test_compressed_and_windows_files(read, tmp_path):
    text = "; caf\u00e9\n" + BOXED + "(assert (<= Y_0 0))"
    (tmp_path / "p.vnnlib.gz").write_bytes(gzip.compress(text.encode()))
    assert cases_of(tmp_path / "p.vnnlib.gz") == read(text)
    assert read(text.replace("\n", "\r\n").encode("utf-8-sig")) == read(text)
    (tmp_path / "p.vnnlib.gz").write_bytes(gzip.compress(text.encode())[:-9])
    with pytest.raises(ValueError, match="cannot be unpacked"):
        cases_of(tmp_path / "p.vnnlib.gz")


def drawn_term(rng):
    """Text, and a function that gives its value."""
    index, number = rng.randrange(4), rng.choice(["0", "0.5", "-0.5", "1", "2"])
    name, value = ["X_0", "X_1", "Y_0", "Y_1"][index], Fraction(number)
    return rng.choice(
        [
            (name, lambda at: at[index]),
            (number, lambda at: value),
            (f"(- {name})", lambda at: -at[index]),
            (f"(* {number} {name})", lambda at: value * at[index]),
            (f"(- {number} (/ {name} 2) Y_0)", lambda at: value - at[index] / 2 - at[2]),
        ]
    )


def drawn_formula(rng, depth):
    if depth == 0:
        sign, (a, left), (b, right) = rng.choice(list(COMPARISONS)), *map(drawn_term, [rng] * 2)
        return f"({sign} {a} {b})", lambda at: COMPARISONS[sign](left(at), right(at))
    word = rng.choice(["and", "or", "or", "not"])
    parts = [drawn_formula(rng, rng.randrange(depth)) for _ in range(1 if word == "not" else 2)]
    join = {"and": all, "or": any, "not": lambda values: not next(values)}[word]
    text = f"({word} {' '.join(text for text, _ in parts)})"
    return text, lambda at: join(holds(at) for _, holds in parts)


def is_violation(cases, at):
    def below(a, b, is_strict):
        return a < b if is_strict else a <= b

    return any(
        all(below(end.value, x, end.is_strict) for end, x in zip(case.low, at, strict=False))
        and all(below(x, end.value, end.is_strict) for end, x in zip(case.high, at, strict=False))
        and all(below(sum(c * at[i] for i, c in q.terms), q.limit, q.is_strict) for q in clause)
        for case in cases
        for clause in case.clauses
    )


def test_the_cases_mean_what_the_formula_does(read):
    rng, grid = random.Random(0), [Fraction(n, 2) for n in (-1, 0, 1, 2)]
    for _ in range(100):
        text, holds = drawn_formula(rng, 4)
        cases = read(f"{BOXED}(assert {text})")
        for at in itertools.product(grid, repeat=4):
            assert is_violation(cases, at) == (at[0] >= 0 and holds(at)), (text, at)


def query(kind, assertion="true"):
    return f"""(vnnlib-version <2.0>)
    (declare-network f (declare-input x {kind} [1, 2] "in") (declare-output y {kind}[2]))
    (assert (and (>= x[0,0] 0) (<= x [0, 0] 1) (>= x[0,1] -1) (<= x[0,1] 1)))

    (assert {assertion})"""


def test_version_2_in_real_numbers_means_what_version_1_does(read):
    new = query("real", "(and (== (* 0.1 y[1]) x[0,1]) (!= y[0] 0.3))")
    assert read(new) == read(BOXED + "(assert (and (= (* 0.1 Y_1) X_1) (not (= Y_0 0.3))))")


def test_indices_go_row_by_row():
    bounds = (f"(assert (== x[{i},{j}] {10 * i + j}))" for i in range(2) for j in range(3))
    text = "(declare-network f (declare-input x real [2,3]) (declare-output y real []))"
    signature = Signature(6, 1, SIGNATURE.format)
    (case,) = cases_of(f"{text} {' '.join(bounds)} (assert (< y 0))", signature)
    assert [end.value for end in case.low] == [0, 1, 2, 10, 11, 12]


def test_a_property_may_be_text_and_a_file_may_have_parentheses(read, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "(asserted).vnnlib").write_text(BOXED)
    assert cases_of(BOXED) == cases_of("(asserted).vnnlib")
    with pytest.raises(en.InputError, match="the property, line 7: 'Z' is neither"):
        cases_of(BOXED + "(assert (< Z 0))")


def test_a_float_type_rounds_numbers_and_arithmetic_as_numpy_does(read):
    rng, outcomes = random.Random(0), []
    operations = {"+": operator.add, "-": operator.sub, "*": operator.mul}
    for _ in range(300):
        scale = rng.choice([2.0**-22, 0.1, 1000, 30000])
        y = np.float16([rng.uniform(-2, 2) * scale, rng.uniform(-2, 2) * scale])
        (word, operation), sign = (
            rng.choice(list(operations.items())),
            rng.choice(list(COMPARISONS)),
        )
        text, other = rng.choice([("0.3", np.float16(0.3)), ("1.5", np.float16(1.5))])
        text, other = (text, other) if word == "*" or rng.random() < 0.3 else ("y[1]", y[1])
        with np.errstate(over="ignore"):
            result = operation(y[0], other)
            near = rng.choice([result, *np.nextafter(result, np.float16([-np.inf, np.inf]))])
        limit = np.clip(near, -65504, 65504)
        sides = [(f"({word} y[0] {text})", result), (str(limit), limit)][:: rng.choice([1, -1])]
        cases = read(query("float16", f"({sign} {sides[0][0]} {sides[1][0]})"))
        outcomes.append(COMPARISONS[sign](sides[0][1], sides[1][1]))
        assert is_violation(cases, [0, 0, *map(Fraction, y.tolist())]) == outcomes[-1], (sides, y)
    assert 100 < sum(outcomes) < 200


def test_an_input_of_a_float_type_is_one_of_its_values(read):
    (case,) = read(query("float16", "(and (> x[0,0] 0) (< x[0,0] 0.1) (>= (* 3 x[0,1]) 1))"))
    values = np.arange(2**14, dtype=np.uint16).view(np.float16)
    assert [end.value for end in case.low] == [2**-24, float(values[3 * values >= 1][0])]
    assert case.high[0] == End(Fraction(float(values[values < np.float16(0.1)][-1])), False)
    assert read(query("float16", "(< x[0,0] -65504)")) == []


WIDE = "(or (<= Y_0 0) (<= Y_1 0))" * 500


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOXED + "(declare-const X_2 Real)", "line 7: the network has no X_2; its last input"),
        (BOXED + "(declare-const Y_2 Real)", "no Y_2; its last output is Y_1"),
        (BOXED + "(declare-const Z Real)", "named like X_0"),
        (BOXED + "(assert (<= Y_5 0))", "'Y_5' is neither a decimal nor a declared"),
        (BOXED + "(assert (<= Y_0 0,5))", "'0,5' is neither"),
        (DECLARED + "(assert (<= 0 X_0 1)) (assert (<= 0 X_1))", "X_1 without an upper bound"),
        (DECLARED + "(assert (<= 0 X_0 1)) (assert (or (<= 0 X_1 1) (<= X_1 3)))", "X_1 without"),
        ("", "is empty"),
        (DECLARED, "X_0 without a lower bound"),
        (BOXED + f"(assert (and {WIDE}))", "limit of 100,000 clauses"),
        (BOXED + "(assert (<= Y_0 1e999999999))", "exponent above the limit"),
        (BOXED + f"(assert (<= Y_0 (* {'1e1999 ' * 9})))", "fraction longer than the limit"),
        (BOXED + "(assert " + "(not " * 10**5, "nest deeper"),
        (BOXED + "(assert (<= (* X_0 Y_0) 1))", "not linear"),
        (BOXED + "(assert (<= (/ 1 Y_0) 1))", "not linear"),
        (BOXED + "(assert (<= (/ Y_0 0) 1))", "divides by zero"),
        (BOXED + "(assert (xor true true))", "'xor' is not supported"),
        (BOXED + "(assert\n(<= Y_0 1)", "line 7: this command is never closed"),
        (BOXED + ")", "outside any command"),
        ("(vnnlib-version <3.0>)", "only VNN-LIB 1 and 2"),
        (query("float32"), "line 2: the input is declared as 'float32', but the network computes"),
        (query("int32"), "declared as 'int32'"),
        (query("real").replace("y real", "y float16"), "they need one type"),
        (query("real").replace("[1, 2]", "[3]"), r"x has the shape \[3\], but the network has 2"),
        (query("real").replace("[1, 2]", "[1 2]"), "needs its own name, a type and a shape"),
        (query("real").replace("y real", "x real"), "the output needs its own name"),
        (query("real").replace("[1, 2]", "[1, 2"), r"this \[ is never closed"),
        (query("real").replace("x[0,1] 1", "y[0] 1"), r"leaves x\[0,1\] without an upper"),
        (query("real", "(<= x[1] 0)"), r"line 5: 'x\[1\]' is not in x, whose shape is \[1, 2\]"),
        (query("real", "(<= y[2] 0)"), "is not in y"),
        (query("real", "(<= y[-1] 0)"), "is not in y"),
        (query("real", "(<= y 0)"), "is not in y"),
        (query("real") * 2, "only a query on one network"),
        (query("real") + DECLARED, "cannot declare other variables"),
        (query("real").replace("(declare-o", "(declare-hidden z real [1] z) (declare-o"), "hidden"),
        (query("float16", "(<= y[0] 70000)"), "overflows float16"),
        (query("float16", "(<= (+ y[0] y[1] 1) 0)"), "only one operation"),
        (query("float16", "(<= (+ y[0] 1) y[1])"), "compared only with a number"),
        (BOXED.encode("utf-16-le"), "not text in UTF-8"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_errors_name_the_cause(read, text, message):
    with pytest.raises(en.ExactnetError, match=message):
        read(text)


def test_a_false_conjunction_is_not_expanded(read):
    assert read(BOXED + f"(assert (and (and {WIDE}) false))") == []


def test_each_end_of_a_wide_box_in_a_disjunction_is_handled_a_few_times(monkeypatch):
    count, hashed = 300, []
    monkeypatch.setattr(End, "__hash__", lambda end: hashed.append(end) or hash(end.value))
    boxes = (" ".join(f"(<= {low} x[{i}] {low + 1})" for i in range(count)) for low in (0, 5))
    text = f"""(declare-network f (declare-input x real [{count}]) (declare-output y real []))
        (assert (or {" ".join(f"(and {box} (< y 0))" for box in boxes)}))"""
    cases = cases_of(text, Signature(count, 1, SIGNATURE.format))
    assert [{end.value for end in case.high} for case in cases] == [{1}, {6}]
    assert len(hashed) < 20 * count


def test_damaged_files_give_only_clear_errors(read):
    rng, outcomes = random.Random(0), set()
    pieces = ["(", ")", "()", "-", "*", "/", "not", "or", "=", "X_1", "1e400", "|", ";", "\u0663"]
    pieces += ["[", "]", "[0]", ",", "!=", "float16"]
    for index in range(2000):
        text = f"{BOXED}(assert {drawn_formula(rng, 3)[0]})"
        text = text if index % 4 else query("float16", "(!= (- y[0] y[1]) 0.1)")
        words = text.replace(")", " )").split(" ")
        for _ in range(rng.randint(1, 2)):
            start = rng.randrange(len(words))
            words[start : start + rng.randrange(2)] = rng.sample(pieces, rng.randrange(2))
        try:
            outcomes.add(type(read(" ".join(words))))
        except en.ExactnetError:
            outcomes.add(en.ExactnetError)
    assert outcomes == {list, en.ExactnetError}
