import json
import math
import pickle
from collections import Counter

import gmpy2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnet as en
from exactnet._cli import main
from oracle import mpfr
from oracle.exact import E4M3, E5M2, FLOAT16, FLOAT32, FLOAT64
from support import DATA, TEN, h100, results_by_pattern, table_activation, tables

HALF, SINGLE = en.Format("float16"), en.Format("float32")


def true_ulps(name, x, y, exact, bits=300):
    with gmpy2.context(precision=bits):
        # The end nearer to zero, which is in the real value's binade.
        real = min(mpfr.Intervals(bits).evaluate(name, (gmpy2.mpfr(x),) * 2), key=abs)
        exponent = max(gmpy2.frexp(real)[0] - 1, exact.emin) if real else exact.emin
        return float(abs(y - real) / gmpy2.exp2(exponent - exact.fraction_bits))


@pytest.mark.parametrize(
    ("key", "misrounded", "steps"),
    [
        ("torch-float16-sigmoid", 8, 1),
        ("torch-float16-gelu", 373, 2),
        ("torch-bfloat16-gelu", 329, 13_215),
        ("jax-float16-sigmoid", 11_078, 255),
        ("ptx-float16-tanh", 14_736, 1),
    ],
)
def test_kernels_of_a_gpu(key, misrounded, steps):
    found = en.audit(h100(key), reference=key.split("-")[2])
    assert (found.misrounded, found.max_steps) == (misrounded, steps)
    assert sum(found.histogram.values()) == sum(r.inputs for r in found.regions) == found.inputs
    assert str(found) == str(pickle.loads(pickle.dumps(found)))
    assert found.verdict.status == "proved"


def rounded_table(fn, fmt):
    fmt = en.Format(fmt)
    with np.errstate(all="ignore"):
        results = fn(fmt.from_bits(np.arange(2**16)).astype(np.float64))
    return en.Activation.from_table(fmt.to_bits(fmt.round(results)), fmt)


@pytest.mark.parametrize(
    ("fn", "fmt"),
    [
        (np.exp, "float16"),
        (lambda x: np.logaddexp(x, 0), "bfloat16"),
        (lambda x: 1 / np.sqrt(x), "float16"),
        (np.tan, "float16"),
    ],
    ids=["exp", "softplus", "rsqrt", "tan"],
)
def test_a_verdict_that_needs_long_is_unknown_and_says_how_to_ask(fn, fmt):
    kernel = rounded_table(fn, fmt)
    found = en.audit(kernel, kernel)
    assert (found.misrounded, found.verdict.status) == (0, "unknown")
    assert "check_universal(activation, domain)" in found.verdict.reason


@pytest.mark.parametrize("fmt", ["float16", "bfloat16"])
@pytest.mark.parametrize(
    ("fn", "status"),
    [(np.log, "refuted"), (np.arctan, "proved"), (lambda x: x / (1 + np.exp(-x)), "proved")],
    ids=["log", "atan", "swish"],
)
def test_a_quick_verdict_is_that_of_check_universal(fn, status, fmt):
    kernel = rounded_table(fn, fmt)
    verdict = en.audit(kernel, kernel).verdict
    full = en.check_universal(kernel)
    assert verdict.status == full.status == status
    # Only the full check goes on from the theorem to a construction.
    if (verdict.method, full.method) != ("theorem-5", "construction"):
        assert verdict.reason == full.reason


@settings(max_examples=40)
@given(st.data())
def test_figures_match_a_plain_loop(data):
    exact = data.draw(st.sampled_from([E4M3, E5M2]))
    name, table = data.draw(st.sampled_from(TEN[2:4] + TEN[6:])), data.draw(tables(exact))
    rank = {x: i for i, x in enumerate(exact.finite())}
    triples = zip(exact.patterns(), table, mpfr.table(name, exact), strict=True)
    rows = [row for row in triples if math.isfinite(row[0])]
    steps = [abs(rank[y] - rank[right]) if y in rank else math.inf for _, y, right in rows]

    kernel = table_activation(exact, table)
    found = en.audit(kernel, name)
    assert (found.inputs, found.misrounded) == (len(rows), np.count_nonzero(steps))
    assert found.max_steps == max(steps)
    assert max(s for s, row in zip(steps, rows, strict=True) if row[0] == found.worst_input) == max(
        steps
    )
    buckets = (s if s in (0, math.inf) else 2 ** math.ceil(math.log2(s)) for s in steps)
    assert found.histogram == Counter(buckets)
    assert found.non_finite.count == steps.count(math.inf)
    assert sum(part.separating for part in found.regions) == len(en.separating_points(kernel))
    if math.inf not in steps:
        ulps = max(true_ulps(name, x, y, exact) for x, y, _ in rows)
        assert found.max_ulps == pytest.approx(ulps, rel=1e-9, abs=1e-4)


def test_each_kind_of_defect_is_found():
    tanh = en.Activation("tanh", HALF)
    table = results_by_pattern(tanh)
    changes = {5: 1 + 2**-10, -2: math.nan, 2**-20: 0, -0.0: 0.0, math.inf: math.nan}
    for x, y in changes.items():
        table[HALF.to_bits(x)] = y
    found = en.audit(table_activation(FLOAT16, table), "tanh")
    assert (found.misrounded, found.max_steps, found.max_ulps) == (3, math.inf, math.inf)
    defects = found.non_finite, found.out_of_range, found.flushed, found.non_monotone
    summary = [(defect.count, defect.first.input) for defect in defects]
    assert summary == [(1, -2), (1, 5), (1, 2**-20), (2, 2**-20)]
    assert found.position_dependent == (0, None)
    assert "0xc000" in str(found)
    assert math.isnan(found.at_infinity[math.inf][0][0])


@pytest.mark.parametrize("name", [*TEN, "cos", "gaussian", "cosh", "gelu_tanh"])
def test_a_correctly_rounded_function_has_no_defect(name):
    found = en.audit(en.Activation(name, "bfloat16"))
    defects = found.non_finite, found.out_of_range, found.flushed, found.non_monotone
    assert (found.misrounded, [defect.count for defect in defects]) == (0, [0] * 4)
    assert found.max_ulps <= 0.5


def test_two_implementations_against_each_other():
    a, b = h100("torch-float16-sigmoid"), h100("jax-float16-sigmoid")
    x = HALF.values()
    found = en.audit(a, b)
    assert (found.misrounded, found.max_ulps) == (np.sum(a(x) != b(x)), None)
    assert en.audit(en.Activation.any_of(a, b), "sigmoid").max_steps == 255


@pytest.mark.parametrize(
    ("exact", "name", "x", "wrong"),
    [
        (FLOAT32, "gelu", "-0x1.8p+2", "-0x0p+0"),
        (FLOAT32, "tanh", "-0x1.105936p+3", "-0x1.000002p+0"),
        (FLOAT32, "sigmoid", "-0x1.2p+4", "-0x1p-24"),
        (FLOAT32, "sigmoid", "0x1.17b68ap+4", "0x1.000002p+0"),
        (FLOAT32, "sigmoid", "-0x1.fp+2", "0x1.c378ccp-12"),
        (FLOAT64, "tanh", "0x1p-1", "0x1.d9353d7568af4p-2"),
    ],
)
def test_results_that_other_libraries_have_given(exact, name, x, wrong):
    x, wrong = float.fromhex(x), float.fromhex(wrong)
    found = en.audit(en.Activation.from_pairs([x], [wrong], exact.name), name)
    assert (found.inputs, found.misrounded, found.worst_input) == (1, 1, x)
    assert found.max_ulps == pytest.approx(true_ulps(name, x, wrong, exact), abs=1e-4)
    assert found.out_of_range.count == (abs(wrong) > 1 or (name == "sigmoid" and wrong < 0))


def relu_with_a_dent(x):
    """The dent is at the first input of a part of the sweep."""
    return np.where(x == 2, np.float32(1), np.maximum(x, 0))


def test_a_float32_function_is_streamed():
    kernel = en.Activation.capture(relu_with_a_dent, SINGLE)
    found = en.audit(kernel, "relu", en.Interval(1.9, 2.1))
    assert found.inputs == len(SINGLE.values(1.9, 2.1))
    assert (found.misrounded, found.max_steps, found.worst_input) == (1, 2**23, 2)
    assert (found.non_monotone.count, found.max_ulps) == (1, 2**22)
    assert en.audit(kernel, "relu", [1, 2, 3]).misrounded == 1


@pytest.mark.slow
def test_all_of_float32():
    found = en.audit(en.Activation.capture(relu_with_a_dent, SINGLE), "relu")
    assert (found.inputs, found.misrounded) == (2**32 - 2**24, 1)


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    kernel = [f"{DATA}/h100.npz:torch-float16-gelu", "--format", "f16", "--reference", "gelu"]
    assert main(["audit", *kernel, "--max-ulps", "2", "--save", "k.safetensors", "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["misrounded"] == 373
    gate = "--max-ulps 2.3 --plot a.png"
    assert main(f"audit k.safetensors --reference gelu {gate}".split()) == 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")

    (tmp_path / "my_kernels.py").write_text("def double(x): return x + x")
    command = "audit {} --format bfloat16 --reference {} --max-ulps 1"
    assert main(command.format("torch:sigmoid", "sigmoid").split()) in (0, 1)
    assert main(command.format("torch.nn:ReLU", "relu").split()) == 0
    assert main(command.format("my_kernels:double", "identity").split()) == 1
    assert main(command.format("my_kernels:triple", "identity").split()) == 2
    assert main(command.format("relu", "torch:relu").split()) == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: en.audit(h100("ptx-float16-tanh")), "reference must be"),
        (lambda: en.audit(h100("ptx-float16-tanh"), en.Activation("tanh", "bf16")), "format"),
        (lambda: en.audit(en.Activation("tanh", HALF), domain=en.Interval(7e4, 8e4)), "no input"),
        (lambda: en.audit(en.Activation("tanh", "float64")), "narrower Interval"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(en.ExactnetError, match=message):
        call()


@pytest.mark.parametrize(
    ("name", "x"),
    [
        ("gaussian", 100),
        ("gelu", -100),
        ("sigmoid", -740),
        ("selu", -900),
        ("tanh", -(2.0**-1022)),
        ("tanh", 2.0**-1020),
        ("swish", 3 * 2.0**-1074),
        ("mish", -3),
    ],
)
@pytest.mark.parametrize("steps", [0, 2])
@pytest.mark.parametrize("exact", [FLOAT32, FLOAT64], ids=["float32", "float64"])
def test_ulps_at_the_ends_of_a_format(exact, steps, name, x):
    fmt = en.Format(exact.name)
    x = float(fmt.round(x)) or fmt.least_positive
    y = en.Activation(name, fmt)(x)
    for _ in range(steps):
        y = fmt.next_up(y)
    ulps = true_ulps(name, x, float(y), exact, bits=3000)
    found = en.audit(en.Activation.from_pairs([x], [y], fmt), name)
    assert found.max_ulps == pytest.approx(ulps, abs=2**-17)


def test_saturating_is_no_error():
    fmt = en.Format("float8_e4m3fn", overflow="saturate")
    for y, ulps in [(448, 0), (416, 1)]:
        assert en.audit(en.Activation.from_pairs([16], [y], fmt), "cosh").max_ulps == ulps


def test_a_zero_with_several_results_is_one_input():
    found = en.audit(en.Activation.from_pairs([0, 0, 1], [1, 2, 1], HALF), "relu")
    assert (found.misrounded, found.inputs) == (1, 2)


def wrong_in_short_arrays(x):
    return 2 * x if len(x) < 10 else x.copy()


def test_a_member_is_left_out_only_on_request():
    kernel = en.Activation.capture(wrong_in_short_arrays, SINGLE)
    with pytest.raises(en.LimitError, match="only in short arrays"):
        en.audit(kernel, "identity", en.Interval(1, 2))
    found = en.audit(kernel, "identity", en.Interval(1, 2), skip_short_arrays=True)
    assert found.max_ulps == 0
    assert "short arrays" in found.notes[0]
    assert en.audit(kernel, "identity", en.Interval(1, 1.0001)).max_steps == 2**23


def test_the_command_does_not_succeed_while_a_member_is_left_out(capsys):
    line = "audit test_audit:wrong_in_short_arrays --format float32 --reference identity --domain 1"
    for rest, status in [("2 --max-steps 0", 3), ("2", 3), ("1.0001 --max-steps 0", 1)]:
        assert main([*line.split(), *rest.split()]) == status
        assert ("UNKNOWN" in capsys.readouterr().out) == (status == 3)
