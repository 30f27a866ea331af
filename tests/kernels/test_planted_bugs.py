import numpy as np
import pytest
import torch
import torch.nn.functional as F

import exactnet as en
from exactnet.testing import assert_kernel
from planted import CASES, SHORT, TRUNCATED, Kernels
from support import by_tier

DTYPES = [torch.float32, torch.float16, torch.bfloat16]
# These are no greater than the roundings that their reference allows.
HIDDEN = {("attention", TRUNCATED), ("cross_entropy", SHORT)}


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("name", CASES)
def test_right_kernels_pass_and_planted_bugs_fail(name, dtype):
    case = CASES[name]
    inputs = case.inputs(128, dtype)
    assert_kernel(case.reference, inputs, case.reference(*inputs), max_excess=2)
    assert_kernel(case.reference, inputs, Kernels(dtype).run(name, *inputs), max_excess=2)
    for bug in case.bugs(dtype):
        if (name, bug) not in HIDDEN or dtype == torch.float32:
            with pytest.raises(AssertionError):
                assert_kernel(case.reference, inputs, Kernels(dtype, bug).run(name, *inputs))


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_no_right_kernel_is_rejected_on_other_draws(name):
    case = CASES[name]
    for seed, length in enumerate([64, 100, 128, 512, 2000] * 3):
        for dtype in DTYPES:
            inputs = case.inputs(length, dtype, seed)
            assert_kernel(case.reference, inputs, case.reference(*inputs))
            assert_kernel(case.reference, inputs, Kernels(dtype).run(name, *inputs))


def test_a_bug_within_the_bounds_is_evidence_and_not_a_proof():
    case, dtype = CASES["epilogue"], torch.float32
    x, weight, bias = case.inputs(4096, dtype)
    narrow = [it.half().float() for it in (x, weight)]
    result = F.gelu(F.linear(*narrow, bias))
    verdict = en.check_kernel(case.reference, (x, weight, bias), result)
    assert verdict.status == "unknown"
    assert verdict.excess > 20
    with pytest.raises(AssertionError, match="evidence of a bug and not a proof"):
        assert_kernel(case.reference, (x, weight, bias), result)
    assert_kernel(case.reference, (x, weight, bias), result, max_excess=None)


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
@pytest.mark.parametrize("mean", [0, 1])
@pytest.mark.parametrize("size", [1, 2**-15])
def test_every_engine_passes_where_the_reference_widens(name, mean, size):
    """A float32 result hides none of an engine's errors."""
    length, dtype = by_tier(1024, 8192), getattr(torch, name)
    draws = np.random.default_rng(0).normal(mean, size=(2, 8, length))
    a, b = torch.tensor(draws[0] * size).to(dtype), torch.tensor(draws[1].T).to(dtype)
    for engine in ["a100", "h100", "b200", "mi100", "mi300x", *["v100"] * (name == "float16")]:
        c = en.matmul(a, b, en.Execution(engine=engine), result="float32")
        assert_kernel(lambda a, b: a.float() @ b.float(), (a, b), c)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("value", [0.1, 1 / 3, 1.7])
def test_running_sums_of_equal_terms_pass(value, dtype):
    """Their roundings all lean one way."""
    q, v = torch.zeros(1, 2, 8).to(dtype), torch.full((1, 3000, 8), value).to(dtype)
    weight = torch.tensor(1 / 3000).to(dtype).float()
    result = torch.from_numpy(np.cumsum((weight * v.float()).numpy(), 1)[:, -1:]).to(dtype)
    assert_kernel(F.scaled_dot_product_attention, (q, v, v), result.expand(1, 2, 8))


def test_a_variance_in_one_pass_is_legal_until_the_mean_swamps_it():
    def one_pass(x):
        mean = x.mean()
        return (x - mean) * ((x * x).mean() - mean * mean + 1e-5).rsqrt()

    def reference(x):
        return F.layer_norm(x, (4,))

    x = torch.tensor([49999.0, 50000, 50001, 50002])
    outer, inner = float.fromhex("0x1.57756cp+0"), float.fromhex("0x1.c9f1e4p-2")
    assert_kernel(reference, (x,), torch.tensor([-outer, -inner, inner, outer]))
    verdict = en.check_kernel(reference, (x,), torch.full((4,), torch.nan))
    assert verdict.status == "refuted"
    assert en.check_kernel(reference, (x,), one_pass(x)).status == "refuted"
    near = (x - 49996) * 0.3
    assert_kernel(reference, (near,), one_pass(near))


def running_product(x, weight, bias):
    return sum((x[:, [term]] * weight[:, term] for term in range(x.shape[1])), bias)


@pytest.mark.parametrize(
    ("reference", "kernel"),
    [
        (lambda a, b, c: a + b + c, lambda a, b, c: a + c + b),
        (lambda a, b, c: a * b * c * a, lambda a, b, c: a * a * (c * b)),
        (lambda a, b, c: (a - b) * c + 1, lambda a, b, c: a * c + (1 - b * c)),
        (
            lambda a, b, c: a @ b.T + 1000 * c[:, 0],
            lambda a, b, c: running_product(a, b, 1000 * c[:, 0]),
        ),
    ],
)
def test_regrouped_arithmetic_passes(reference, kernel):
    inputs = torch.randn(3, 64, 128, generator=torch.Generator().manual_seed(0)).unbind()
    assert_kernel(reference, inputs, kernel(*inputs))


def test_weights_that_are_nearly_all_equal_pass():
    q, k = torch.full((1, 1, 4, 64), 0.3), torch.full((1, 1, 512, 64), 0.5)
    k[..., 0, :] = 0.55
    v = torch.rand(k.shape, generator=torch.Generator().manual_seed(0))
    inputs, attention = [it.bfloat16() for it in (q, k, v)], F.scaled_dot_product_attention
    assert_kernel(attention, inputs, attention(*inputs))


@pytest.mark.parametrize("offset", [10, 1000])
def test_welfords_variance_of_rising_values_passes(offset):
    x, mean, squares = torch.linspace(0, 1, 512) + offset, 0, 0
    for count, value in enumerate(x, 1):
        step = value - mean
        mean = mean + step / count
        squares = squares + step * (value - mean)
    assert_kernel(torch.var, (x,), squares / 511)
