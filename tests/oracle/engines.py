"""Tensor cores by exact fractions, from the published description of one step."""

import math
from dataclasses import dataclass
from fractions import Fraction

from gfloat import formats

from .exact import product, total
from .modes import Moded, ieee

HALF, SINGLE = Moded.of(ieee(5, 10)), Moded.of(ieee(8, 23))
FORMATS = {
    "float16": HALF,
    "bfloat16": Moded.of(ieee(8, 7)),
    "tf32": Moded.of(ieee(8, 10)),
    "float32": SINGLE,
    "float8_e5m2": Moded.of(ieee(5, 2)),
    "float8_e4m3fn": Moded.of(formats.format_info_ocp_e4m3),
}
# The products in a step, the bits kept of each term, and the fraction bits of a float32 result.
_SIXTEEN = {"a100": (8, 24, 23), "ada": (8, 24, 23), "h100": (16, 25, 23), "b200": (16, 25, 23)}
_TF32 = {"a100": (4, 24, 23), "ada": (4, 24, 23), "h100": (8, 25, 23), "b200": (8, 25, 23)}
_EIGHT = {"ada": (16, 13, 13), "h100": (32, 13, 13), "b200": (32, 25, 23)}
WIDTHS = {
    "float16": {"v100": (4, 23, 23), **_SIXTEEN},
    "bfloat16": _SIXTEEN,
    "tf32": _TF32,
    "float32": _TF32,
    "float8_e5m2": _EIGHT,
    "float8_e4m3fn": _EIGHT,
}


def _exponent(x, fmt):
    return max(math.frexp(x)[1] - 1, fmt.emin)


def _cut(x, exponent):
    return math.trunc(Fraction(x) / Fraction(2) ** exponent) * Fraction(2) ** exponent


@dataclass(frozen=True)
class Unit:
    """An engine for operands of one format. It reads float32 as TF32."""

    operands: str
    block_size: int
    kept_bits: int
    result_bits: int
    accumulator: Moded = SINGLE
    # The bits that the same engine keeps of 16-bit operands, if they are not `kept_bits`.
    kept_of_16_bits: int | None = None

    def step(self, c, pairs):
        fmt = FORMATS["tf32" if self.operands == "float32" else self.operands]
        if self.operands == "float32":
            pairs = [[fmt.by("toward-zero").round(x) for x in pair] for pair in pairs]
        terms = [c, *(product(a, b) for a, b in pairs)]
        if odd := [term for term in terms if isinstance(term, float) and not math.isfinite(term)]:
            return sum(odd)
        zero = (4 if self.accumulator == HALF else -108) - (self.kept_of_16_bits or self.kept_bits)
        exponents = [_exponent(a, fmt) + _exponent(b, fmt) if a and b else zero for a, b in pairs]
        exponents += [zero] * (self.block_size - len(pairs))
        top = max(*exponents, _exponent(c, self.accumulator) if c else zero)
        exact = sum(_cut(term, top - self.kept_bits) for term in terms)
        if self.accumulator == HALF or exact == 0:
            return self.accumulator.round(exact) + 0.0
        if abs(exact) >= 2**128:
            return math.inf if exact > 0 else -math.inf
        # The total has fewer than 53 bits.
        return float(_cut(exact, _exponent(float(exact), SINGLE) - self.result_bits)) + 0.0

    def chain(self, c, pairs):
        for start in range(0, len(pairs), self.block_size):
            c = self.step(c, pairs[start : start + self.block_size])
        return c

    def neuron(self, pairs, bias, result, position="last", size=None, narrowed=None):
        """Chains of `size` terms are added from left to right. With `narrowed`, it is split-K."""
        size, running = size or len(pairs), None
        for start in range(0, len(pairs), size):
            first = bias if position == "first" and start == 0 else 0.0
            part = self.chain(first, pairs[start : start + size])
            part = result.round(part) if narrowed in ("blocks", "both") else part
            running = part if running is None else self.accumulator.add(running, part)
            running = result.round(running) if narrowed in ("total", "both") else running
        if position == "after-narrowing":
            return result.add(result.round(running), bias)
        return result.round(running if position == "first" else self.accumulator.add(running, bias))


def named_unit(name, engine, accumulator=SINGLE):
    return Unit(name, *WIDTHS[name][engine], accumulator, WIDTHS["float16"][engine][1])


def units(name):
    """Every engine that has these operands, with each accumulator that holds them."""
    accumulators = [SINGLE] + [HALF] * (name == "float16" or name.startswith("float8"))
    return {named_unit(name, engine, wide) for engine in WIDTHS[name] for wide in accumulators}


def any_grouping(random, name, pairs, bias, accumulator=None):
    """One result of the scope "hardware", before it is narrowed: steps mixed with additions."""
    fmt, engines = FORMATS[name], sorted(units(name), key=repr)
    roundings = [accumulator] if accumulator else [fmt, SINGLE]
    engines = [it for it in engines if accumulator in (None, it.accumulator)]
    left, sums = random.sample(pairs, len(pairs)), [bias]
    while left or len(sums) > 1:
        goes_on = not left or random.random() < 0.7
        running = sums.pop(random.randrange(len(sums))) if goes_on else None
        unit, rounding, move = random.choice(engines), random.choice(roundings), random.random()
        if move < 0.7 and (running is None or unit.accumulator.round(running) == running):
            block = [left.pop() for _ in range(min(len(left), random.randint(0, unit.block_size)))]
            sums.append(unit.step(running or 0.0, block))
        elif left and move < 0.85:
            term = product(*left.pop())
            term = rounding.round(term) if random.random() < 0.5 else term
            sums.append(rounding.round(total(running or 0.0, term)))
        else:
            other = sums.pop() if sums else 0.0
            sums.append(rounding.add(running or 0.0, other))
    return sums[0]
