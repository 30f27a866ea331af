"""Formulas, read by Python's own parser and evaluated with exact fractions and MPFR intervals.

A value is a fraction while it is known to be rational, and a closed interval from there on.
"""

import ast
import math
import operator
from functools import cache

import gmpy2
from gmpy2 import mpfr, mpq

from . import mpfr as named

# As PyTorch's documentation defines them, with its default parameters.
DEFINITIONS = {
    "rsqrt": "1 / sqrt(x)",
    "reciprocal": "1 / x",
    "exp2": "2 ** x",
    "softplus": "where(x < 100, log1p(exp(x)), x + log1p(exp(-x)))",
    "logsigmoid": "where(x > -100, -log1p(exp(-x)), x - log1p(exp(x)))",
    "softsign": "x / (1 + abs(x))",
    "tanhshrink": "x - tanh(x)",
    "leaky_relu": "where(x >= 0, x, x / 100)",
    "celu": "where(x > 0, x, expm1(x))",
    "relu6": "min(max(0, x), 6)",
    "hardtanh": "where(x > 1, 1, where(x < -1, -1, x))",
    "hardsigmoid": "where(x <= -3, 0, where(x >= 3, 1, x / 6 + 1 / 2))",
    "hardswish": "where(x <= -3, 0, where(x >= 3, x, x * (x + 3) / 6))",
    "quick_gelu": "x * sigmoid(1.702 * x)",
    "identity": "x",
    "relu": "max(0, x)",
    "sigmoid": "1 / (1 + exp(-x))",
    "elu": "where(x > 0, x, expm1(x))",
    "selu": f"{named.SELU_SCALE} * where(x > 0, x, {named.SELU_ALPHA} * expm1(x))",
    "gelu": "x / 2 * erfc(-x / sqrt(2))",
    "gelu_tanh": "x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3)))",
    "swish": "x * sigmoid(x)",
    "mish": "x * tanh(softplus(x))",
    "cosh": "(exp(x) + exp(-x)) / 2",
    "one_plus_square": "1 + x * x",
    "gaussian": "exp(-x * x)",
}
# Each function's one rational point, apart from those of sqrt and log2.
EXACT = {"exp": (0, 1), "log": (1, 0), "erfc": (0, 1), "cos": (0, 1)}
EXACT |= dict.fromkeys(["expm1", "log1p", "tanh", "erf", "erfinv", "sin", "tan", "atan"], (0, 0))
# At these, the function is defined only on the right.
EDGES = {"log": 0, "log2": 0, "log1p": -1, "sqrt": 0}
PRECISIONS = (64, 192, 640, 2560, 12_800)
COMPARISONS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}


class Undefined(Exception):
    pass


class Undecided(Exception):
    pass


def is_exact(value):
    return not isinstance(value, tuple)


@cache
def parsed(text):
    tree = ast.parse(text, mode="eval").body
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant):
            mantissa, _, power = ast.get_source_segment(text, node).partition("e")
            node.value = mpq(mantissa) * mpq(10) ** int(power or 0)
    return tree


class Evaluator(named.Intervals):
    def ends(self, value):
        return self.number(value) if is_exact(value) else value

    def value(self, node, x):
        match node:
            case ast.Constant():
                return node.value
            case ast.Name("x"):
                return x
            case ast.Name("pi"):
                return self.down.const_pi(), self.up.const_pi()
            case ast.UnaryOp(ast.USub(), operand):
                return self.times(mpq(-1), self.value(operand, x))
            case ast.BinOp(left, operation, right):
                return self.arithmetic(operation, self.value(left, x), self.value(right, x))
            case ast.Call(ast.Name("where"), [ast.Compare(left, [test], [right]), yes, no]):
                holds = COMPARISONS[type(test)](
                    self.order(self.value(left, x), self.value(right, x)), 0
                )
                return self.value(yes if holds else no, x)
            case ast.Call(ast.Name(name), arguments):
                return self.call(name, *(self.value(each, x) for each in arguments))
        raise AssertionError(ast.dump(node))

    def order(self, a, b):
        """The sign of a - b."""
        if is_exact(a) and is_exact(b):
            return gmpy2.sign(a - b)
        a, b = self.ends(a), self.ends(b)
        if a[1] < b[0] or b[1] < a[0]:
            return -1 if a[1] < b[0] else 1
        raise Undecided

    def times(self, a, b):
        if is_exact(a) and is_exact(b):
            return a * b
        if any(is_exact(each) and each == 0 for each in (a, b)):
            return mpq(0)
        a, b = self.ends(a), self.ends(b)
        if any(0 in p and not all(map(gmpy2.is_finite, q)) for p, q in ((a, b), (b, a))):
            raise Undecided
        return self.mul(a, b)

    def inverse(self, a):
        if self.order(a, mpq(0)) == 0:
            raise Undefined
        return 1 / a if is_exact(a) else (self.down.div(1, a[1]), self.up.div(1, a[0]))

    def arithmetic(self, operation, a, b):
        match operation:
            case ast.Add():
                return (
                    a + b if is_exact(a) and is_exact(b) else self.add(self.ends(a), self.ends(b))
                )
            case ast.Sub():
                return self.arithmetic(ast.Add(), a, self.times(mpq(-1), b))
            case ast.Mult():
                return self.times(a, b)
            case ast.Div():
                return self.times(a, self.inverse(b))
        if not (is_exact(b) and b.denominator == 1 and abs(b) <= 1000):
            return self.real_power(a, b)
        power = mpq(1)
        for _ in range(abs(int(b))):
            power = self.times(power, a)
        return self.inverse(power) if b < 0 else power

    def real_power(self, a, b):
        if self.order(a, mpq(0)) == 0:
            if self.order(b, mpq(0)) < 0:
                raise Undefined
            return mpq(0)
        if self.order(a, mpq(0)) < 0:
            if is_exact(b) and b.denominator == 1:
                return self.times(mpq(-1) ** int(b % 2), self.real_power(self.times(mpq(-1), a), b))
            if is_exact(b) or (max(map(abs, b)) < 2**60 and math.ceil(mpq(b[0])) > b[1]):
                raise Undefined
            raise Undecided
        if is_exact(a) and a == 1:
            return a
        if is_exact(a) and is_exact(b) and max(abs(b.numerator), b.denominator) <= 2000:
            (n, n_is_exact), (d, d_is_exact) = (
                gmpy2.iroot(part, int(b.denominator)) for part in (a.numerator, a.denominator)
            )
            if n_is_exact and d_is_exact:
                return mpq(n, d) ** int(b.numerator)
        # A power is monotone in its base and in its exponent.
        corners = [(base, exponent) for base in self.ends(a) for exponent in self.ends(b)]
        return min(self.down.pow(*it) for it in corners), max(self.up.pow(*it) for it in corners)

    def tan(self, low, high):
        """It rises between its poles, at which the cosine changes its sign."""
        if max(-low, high) > 2**2000 or self.up.sub(high, low) > 1:
            raise Undecided
        if self.up.cos(low) * self.up.cos(high) < 0:
            raise Undecided
        return self.rising("tan", (low, high))

    def erfinv(self, y):
        """MPFR lacks it, so two numbers are found at which MPFR's erf lies on either side of y."""
        if y <= 0:
            return self.neg(self.erfinv(self.up.minus(y))) if y else (y, y)
        with gmpy2.context(precision=2 * self.up.precision + 60) as wide:
            # Newton's method approaches the root of a concave function from below.
            root, step, margin = mpfr(0), 1, gmpy2.exp2(-self.up.precision)
            while abs(step) > root * margin / 4:
                step = (y - gmpy2.erf(root)) * gmpy2.exp(root**2) * gmpy2.const_pi() ** 0.5 / 2
                root += step
            low, high = self.down.mul(root, 1 - margin), self.up.mul(root, 1 + margin)
            # Rounding is monotone and y is one of its results, so these hold for the real values.
            assert wide.erf(low) < y < wide.erf(high)
        return low, high

    def call(self, name, a, b=None):
        if name in DEFINITIONS:
            return self.value(parsed(DEFINITIONS[name]), a)
        if name in ("abs", "min", "max"):
            b = self.times(mpq(-1), a) if name == "abs" else b
            pick = min if name == "min" else max
            try:
                return a if pick(self.order(a, b), 0) else b
            except Undecided:
                return tuple(map(pick, self.ends(a), self.ends(b)))
        if name in EDGES and self.order(a, mpq(EDGES[name])) < (name != "sqrt"):
            raise Undefined
        if is_exact(a) and name == "sqrt" and gmpy2.is_square(a.numerator * a.denominator):
            return mpq(gmpy2.isqrt(a.numerator * a.denominator), a.denominator)
        if is_exact(a) and name == "log2" and (a.numerator * a.denominator).bit_count() == 1:
            return mpq(a.numerator.bit_length() - a.denominator.bit_length())
        if is_exact(a) and name in EXACT and a == EXACT[name][0]:
            return mpq(EXACT[name][1])
        low, high = self.ends(a)
        if name == "tan":
            return self.tan(low, high)
        if name == "erfinv":
            if self.order(a, mpq(-1)) <= 0 or self.order(a, mpq(1)) >= 0:
                raise Undefined
            if max(-low, high) == 1:
                raise Undecided
            return self.erfinv(low)[0], self.erfinv(high)[1]
        if name in ("sin", "cos"):
            if max(-low, high) > 2**2000:
                return mpfr(-1), mpfr(1)
            # Their slopes are at most 1.
            width = self.up.sub(high, low)
            return self.add(self.rising(name, (low, low)), (self.down.minus(width), width))
        return self.rising(name, (high, low) if name == "erfc" else (low, high))


_evaluator = cache(Evaluator)


def enclosure(text, x, precision):
    evaluator = _evaluator(precision)
    return evaluator.ends(evaluator.value(parsed(text), mpq(x)))


def correctly_rounded(text, x, fmt, precisions=PRECISIONS):
    """At a finite input, or None if these precisions do not decide. A zero's sign means nothing."""
    for precision in precisions:
        try:
            value = _evaluator(precision).value(parsed(text), mpq(x))
        except Undefined:
            return math.nan
        except Undecided:
            continue
        if is_exact(value):
            return fmt.round(value)
        low, high = map(named._rounder(fmt), value)
        if low == high:
            return low
    return None
