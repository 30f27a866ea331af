"""A formula works wherever a name does."""

import json
import math
import pickle
from fractions import Fraction

import gmpy2
import numpy as np
import pytest
import torch

import exactnet as en
from exactnet._cli import main
from oracle import formulas, neurons, sparse
from oracle.exact import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, Exact
from support import (
    assert_same_values,
    doubles,
    grid,
    hard_points,
    random_targets,
    read_container,
    write_container,
)

QUICK_GELU = "x * sigmoid(1.702 * x)"
KERNELS = ["exp2", "log2", "tan", "atan", "erfinv"]


@pytest.mark.parametrize(
    ("fmt", "name", "x", "right", "wrong", "ulps"),
    [
        pytest.param(
            "bfloat16", "softplus", ["-0x1.8p+2"], ["0x1.44p-9"], ["0x0p+0"], 162.246, id="e08"
        ),
        pytest.param(
            "float16",
            "hardsigmoid",
            ["0x1p+14", "0x1p+15"],
            ["0x1p+0"] * 2,
            ["0x1p+1", "0x0p+0"],
            1024,
            id="e09",
        ),
    ],
)
def test_kernels_that_were_reported_as_wrong(fmt, name, x, right, wrong, ulps):
    x, right, wrong = ([float.fromhex(text) for text in each] for each in (x, right, wrong))
    assert_same_values(en.Activation(name, fmt)(x), right)
    found = en.audit(en.Activation.from_pairs(x, wrong, fmt), name)
    assert (found.misrounded, found.out_of_range.count) == (len(x), name == "hardsigmoid")
    assert found.max_ulps == pytest.approx(ulps, abs=1e-3)
    assert en.audit(en.Activation.from_pairs(x, right, fmt), name).misrounded == 0


def true_ulps(text, x, y, exact):
    with gmpy2.context(precision=3000):
        # The end nearer to zero, which is in the real value's binade.
        real = min(formulas.enclosure(text, x, 3000), key=abs)
        exponent = (
            min(max(gmpy2.frexp(real)[0] - 1, exact.emin), exact.emax) if real else exact.emin
        )
        return float(abs(y - real) / gmpy2.exp2(exponent - exact.fraction_bits))


@pytest.mark.parametrize("exact", [BFLOAT16, FLOAT32, FLOAT64], ids=lambda exact: exact.name)
@pytest.mark.parametrize(
    "text",
    ["log1p(exp(x))", "erf(x)", "exp(x)", "x / 3", "(1 - cos(x)) / x**2", "exp(x) / (1 + exp(x))"],
)
def test_ulps_from_a_formula(text, exact):
    fmt = en.Format(exact.name)
    reference = en.Activation(text, fmt)
    for x in doubles(fmt.round([-700, -90, -1.3, -1e-30, 2**-70, 1e-4, 0.7, 6, 64])).tolist():
        right = reference(x)
        for y in doubles([right, fmt.next_up(right), fmt.next_down(fmt.next_down(right))]).tolist():
            found = en.audit(en.Activation.from_pairs([x], [y], fmt), reference)
            assert found.max_ulps == pytest.approx(true_ulps(text, x, y, exact), abs=2**-17)


@pytest.mark.parametrize(
    "text", ["log", "rsqrt", "reciprocal", "exp", "hardswish", "1 / (x - 1)", *KERNELS, "x ** 2.4"]
)
def test_a_correctly_rounded_formula_has_no_defect(text):
    domain = en.Interval(-4, 100)
    found = en.audit(en.Activation(text, "bfloat16"), domain=domain)
    defects = found.non_finite, found.out_of_range, found.flushed, found.non_monotone
    assert (found.misrounded, [defect.count for defect in defects]) == (0, [0] * 4)
    assert 0.49 < found.max_ulps <= 0.5


def test_the_command_audits_pytorchs_exp2_and_finds_a_cheap_one_out(command):
    line = "audit {} --format float16 --reference exp2 --max-steps 1"
    assert command(line.format("torch:exp2"))[0] == 0

    def parabola(x):
        whole = np.floor(x := np.float64(x).clip(-30, 30))
        return np.float16(2**whole * np.polyval([1 / 3, 2 / 3, 1], x - whole))

    with np.errstate(all="ignore"):
        en.Activation.capture(parabola, "float16").save("parabola.safetensors")
    assert command(line.format("parabola.safetensors"))[0] == 1


def test_a_float32_kernel_against_a_formula():
    def third(x):
        """It turns back at 2.5, where the correctly rounded results stand still or rise."""
        return np.where(x == 2.5, np.float32(0.75), x * np.float32(1 / 3))

    fmt = en.Format("float32")
    x = fmt.values(2.49, 2.51)
    wrong = third(x) != x / np.float32(3)
    found = en.audit(en.Activation.capture(third, fmt), "x / 3", en.Interval(x[0], x[-1]))
    assert (found.inputs, found.misrounded, found.worst_input) == (len(x), wrong.sum(), 2.5)
    assert (found.non_monotone.count, found.non_monotone.first.input) == (1, 2.5)
    assert found.max_ulps == pytest.approx(float((Fraction(5, 6) - Fraction(3, 4)) * 2**24))


@pytest.mark.parametrize("exact", [Exact(4, 2), Exact(3, 3)], ids=lambda exact: exact.name)
def test_verdicts_agree_with_brute_force(exact):
    statuses = set()
    for text in [QUICK_GELU, "softplus(x)", "1 + x**4", "log(x) + 0"]:
        table = [
            formulas.correctly_rounded(text, x, exact) if math.isfinite(x) else None
            for x in exact.patterns()
        ]
        activation = en.Activation(text, exact.name)
        table = [
            float(activation(x)) if y is None else y
            for x, y in zip(exact.patterns(), table, strict=True)
        ]
        pairs = neurons.inseparable_pairs(exact, table, exact.finite())
        verdict = en.check_distinguishable(activation, None)
        assert verdict.status == ("refuted" if pairs else "proved")
        statuses.add(en.check_universal(activation).status)
        assert not pairs or en.check_universal(activation).status == "refuted"
    assert statuses >= {"proved", "refuted"}


@pytest.mark.parametrize("fmt", ["float16", "float32"])
def test_universality_and_tolerance(fmt):
    activation = en.Activation.from_formula(QUICK_GELU, fmt)
    assert en.check_universal(activation).method == "construction"
    assert en.check_tolerance(activation, 4, en.Interval(-8000, 8000))
    flat = en.check_universal(en.Activation.from_formula("1 + x**4", fmt))
    assert (flat.status, flat.pair) == ("refuted", (0, en.Format(fmt).least_positive))


def test_a_refutation_says_if_it_rests_on_a_limit_that_was_not_derived():
    logistic = en.Activation.from_formula("exp(x) / (exp(x) + 2)", "float8_e5m2")
    verdict = en.check_universal(logistic)
    assert verdict.status == "refuted"
    assert "with_infinities" in verdict.reason
    assert en.check_universal(logistic.with_infinities(0, 1))
    assert "with_infinities" not in en.check_universal(en.Activation("log", "float8_e5m2")).reason


@pytest.mark.parametrize(
    ("text", "exact"),
    grid(
        [
            QUICK_GELU,
            "softplus(x)",
            "hardswish(x)",
            "erf(x)",
            "softsign(x)",
            "x / sqrt(1 + x**2)",
            "celu(x, 1)",
        ],
        [FLOAT16, BFLOAT16, FLOAT32],
        usual=lambda text, exact: text == QUICK_GELU or (exact, text) == (FLOAT32, "softplus(x)"),
    ),
    ids=lambda each: getattr(each, "name", each),
)
def test_construct(text, exact):
    fmt = en.Format(exact.name)
    x, y = hard_points(fmt, 40), random_targets(fmt, 40)
    if "softplus" in text:
        # It is too flat at zero to tell the least values apart with weights that suit the greatest.
        is_moderate = np.abs(x) > 2**-6
        x, y = x[is_moderate], y[is_moderate]
    activation = en.Activation.from_formula(text, fmt)
    net = en.construct(x, y, activation)
    assert en.verify(net, x, y)

    def by_mpfr(z):
        plain = text.replace(", 1)", ")")
        return (
            formulas.correctly_rounded(plain, z, exact)
            if math.isfinite(z)
            else float(activation(z))
        )

    got = sparse.run(exact, net.layers, sparse.elementwise(by_mpfr), x, "pairwise")
    assert_same_values(got.ravel(), y)


@pytest.mark.parametrize("fmt", ["float8_e4m3fn", "float16", "float32"])
def test_files_and_pickles(fmt, tmp_path):
    path, x = tmp_path / "file", [-2, 0, 0.5, 3]
    activations = [en.Activation(text, fmt) for text in ("softplus", "celu(x, 2)", "sin(x) * x")]
    activations += [each.with_infinities(1, 2) for each in activations if fmt != "float8_e4m3fn"]
    for activation in activations:
        en.Network([([[1]], [0]), ([[1]], [0])], activation).save(path)
        assert read_container(path)[0]["version"] == 2
        for again in (en.load(path).activation, pickle.loads(pickle.dumps(activation))):
            assert (repr(again), again.name) == (repr(activation), activation.name)
            assert_same_values(again(x), activation(x))
    en.Activation.from_formula("tanh(x)", fmt).save(path)
    assert read_container(path)[0]["version"] == 1


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("x / 3", "is not the correctly rounded x / 3"),
        ("open('made', 'w')", "cannot load .*at column 6 of the formula"),
        ("(" * 99, "at most 32 parentheses"),
    ],
)
def test_a_formula_in_a_file_is_checked_and_never_run(formula, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    en.Activation("x / 2", "float16").save("file")
    description, tensors = read_container("file")
    description["activation"][0]["formula"] = formula
    write_container("file", description, tensors)
    with pytest.raises(en.ExactnetError, match=message):
        en.Activation.load("file")
    assert [each.name for each in tmp_path.iterdir()] == ["file"]


def test_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "table.csv").write_text("x,y\n-1,0.5\n0,inf\n3,-2\n")
    activation = ["--format", "float16", "--activation", QUICK_GELU]
    assert main(["construct", "table.csv", *activation, "-o", "net.safetensors"]) == 0
    assert main(["verify", "net.safetensors", "table.csv"]) == 0
    assert main(["check", *activation]) == 0
    capsys.readouterr()
    audit = ["audit", "relu", "--format", "float8_e5m2", "--max-ulps", "1", "--reference"]
    assert main([*audit, "(x + abs(x))/2", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["reference"] == "correctly rounded (x + abs(x))/2"
    assert main([*audit, "x" + "+0" * 400, "--plot", "a.png"]) == 1
    for mistake, message in [
        ("x + y", "column 5"),
        ("data/x.npy", "No such file"),
        ("gleu", "unknown activation"),
    ]:
        assert main([*audit, mistake]) == 2
        assert message in capsys.readouterr().err
    assert main(["export", "net.safetensors", "-o", "net.onnx"]) == 2
    assert "no stock activation" in capsys.readouterr().err


NEW = "exp expm1 log log1p sqrt rsqrt reciprocal erf softplus logsigmoid softsign tanhshrink"
NEW += " leaky_relu celu relu6 hardtanh hardsigmoid hardswish quick_gelu exp2 log2 tan atan"
WITH_PARAMETERS = [
    "softplus(x, 2)",
    "leaky_relu(x, 0.2)",
    "celu(x, 3)",
    "elu(x, 3)",
    "hardtanh(x, -2, 1/2)",
]


@pytest.mark.filterwarnings("ignore::exactnet.ExportWarning")
@pytest.mark.parametrize("name", [*NEW.split(), *WITH_PARAMETERS])
def test_each_name_exports_to_the_runtimes_own_function(name):
    """The runtimes are not correctly rounded, but a wrong function or parameter would show."""
    net = en.Network([([[1]], [0]), ([[1]], [0])], en.Activation(name, "float32"))
    x = np.linspace(-7, 7, 58, dtype=np.float32)[:, None]
    for runtime in ("torch", "onnxruntime"):
        np.testing.assert_allclose(en.Runtime(runtime).run(net, x), net(x), rtol=1e-4, atol=1e-6)
    is_module = hasattr(torch.nn.functional, name.partition("(")[0])
    assert isinstance(net.to_torch(check=False)[1], torch.fx.GraphModule) != is_module


@pytest.mark.filterwarnings("ignore::exactnet.ExportWarning")
def test_erfinv_exports_only_to_pytorch():
    net = en.Network([([[1]], [0]), ([[1]], [0])], en.Activation("erfinv", "float32"))
    np.testing.assert_allclose(en.Runtime("torch").run(net, [[0.875]]), net([[0.875]]), 1e-6)
    with pytest.raises(en.InputError, match="ONNX has no operator for erfinv"):
        net.to_onnx(check=False)


@pytest.mark.parametrize(
    ("runtime", "name"), [("torch", "hardswish"), ("onnxruntime", "leaky_relu(x, 0.25)")]
)
def test_a_network_for_a_runtimes_kernel(runtime, name, long_arrays_only):
    x, y, runtime = [-3, 0, 0.5, 1000], [7, -0.5, math.inf, 2], en.Runtime(runtime)
    net = runtime.construct(x, y, name, "float16")
    assert_same_values(runtime.run(net, x), y)
