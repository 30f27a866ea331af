import math
import re
import sys
from fractions import Fraction

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import exactnet as en
from exactnet.testing import assert_kernel

X = torch.randn(8, 64, generator=torch.Generator().manual_seed(0))


def softmax(x):
    return x.softmax(-1)


def test_a_failure_names_the_element_its_real_value_its_range_and_the_place():
    result = X[:-1] * X[1:]
    result[2:4, 16:32] *= 1.001
    result[3, 20] *= 2
    verdict = en.check_kernel(lambda x: x[:-1] * x[1:], (X,), result)
    real = Fraction(X[3, 20].item()) * Fraction(X[4, 20].item())
    assert (verdict.status, verdict.input, verdict.got) == ("refuted", (3, 20), result[3, 20])
    assert verdict.expected[0] < real < verdict.expected[1]
    assert verdict.expected[1] - verdict.expected[0] < 1e-6 * abs(real)
    assert "The worst is result[3, 20]" in verdict.reason
    assert f"its value without rounding is {float(real)!r}" in verdict.reason
    assert (
        "32 elements are out of bounds or over the excess limit, "
        "in rows 2 to 3 and columns 16 to 31" in verdict.reason
    )


def test_a_pass_says_how_much_error_it_would_have_allowed():
    x = X[:1].abs() + 1
    verdict = assert_kernel(torch.sum, (x,), x.sum())
    allowed = float(re.search(r"allowed an error of (\S+)", str(verdict))[1])
    assert_kernel(torch.sum, (x,), (x.double().sum() + 0.7 * allowed).float())
    with pytest.raises(AssertionError):
        assert_kernel(torch.sum, (x,), (x.double().sum() + 1.5 * allowed).float())


def test_a_plain_kernel_is_proved():
    running = np.cumsum(X.numpy(), 1)[:, -1]
    assert en.check_kernel(lambda x: x.sum(1), (X,), running).status == "proved"
    assert en.check_kernel(lambda x: x.sum(1), (X,), X.sum(1)).status == "unknown"


@pytest.mark.parametrize("check", [en.check_kernel, assert_kernel])
def test_a_check_that_zeros_would_pass_is_an_error(check):
    with pytest.raises(en.UndecidedError, match="zeros would pass"):
        check(lambda x: (x + 1e9) - 1e9, (X,), X)


def test_bounds_alone_that_zeros_would_pass_are_an_error():
    x = torch.randn(2**17, generator=torch.Generator().manual_seed(1))
    x -= x.mean() - 1e-4
    assert_kernel(torch.sum, (x,), x.sum())
    with pytest.raises(en.UndecidedError, match="zeros would pass"):
        assert_kernel(torch.sum, (x,), x.sum(), max_excess=None)


def test_an_element_at_which_anything_would_pass_is_an_error():
    def reference(x):
        return x * x / (x * x + 1)

    x = X.half()
    x[5, 0] = 300
    with pytest.raises(en.UndecidedError, match=r"result\[5, 0\] cannot be judged: any number"):
        assert_kernel(reference, (x,), reference(x.float()).half())


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_a_row_of_padding_does_not_blind_the_rest_of_its_sequence(dtype):
    def reference(x, mask):
        hidden = F.scaled_dot_product_attention(x, x, x, mask)
        return F.scaled_dot_product_attention(hidden, hidden, hidden, mask)

    x, mask = X.view(2, 16, 16).to(dtype), torch.zeros(2, 16, 16, dtype=dtype)
    mask[1, :, 0] = mask[1, 0] = torch.finfo(dtype).min
    result = reference(x, mask)
    assert_kernel(reference, (x, mask), result)
    result[1, 1:] *= 1.5
    with pytest.raises(AssertionError, match="in matrix 1 and rows 1 to 15"):
        assert_kernel(reference, (x, mask), result)


def test_a_row_in_which_running_sums_are_bad_excuses_no_other():
    x = torch.randn(8, 4096, generator=torch.Generator().manual_seed(0))
    x[0], x[0, 0] = 0, 3
    assert en.check_kernel(softmax, (x,), softmax(x) * 1.00005).excess > 8


def test_running_statistics_are_updated_once():
    def reference(x):
        mean, variance = torch.zeros(64), torch.ones(64)
        return F.batch_norm(x, mean, variance, training=True), mean, variance

    assert_kernel(reference, (X,), reference(X))


def test_zeros_that_are_right_pass():
    def reference(x):
        return (x - x.mean()).sum(), x.relu() * (-x).relu()

    assert_kernel(reference, (X,), reference(X))


@pytest.mark.parametrize("wrong", [math.nan, math.inf, -math.inf])
@pytest.mark.parametrize("reference", [softmax, lambda x: (x * 1e30).softmax(-1)[0] + x])
def test_a_result_that_is_not_finite_fails_even_where_the_bounds_allow_it(reference, wrong):
    result = reference(X)
    result[1, 2] = wrong
    with pytest.raises(AssertionError, match=r"result\[1, 2\]"):
        assert_kernel(reference, (X,), result)


def test_infinities_and_nan_of_the_reference_are_required():
    x = X.masked_fill(X > 1, -math.inf)
    x[7, 0] = math.nan
    for reference in (softmax, lambda x: x.log_softmax(-1), lambda x: x * 2):
        assert_kernel(reference, (x,), reference(x))
    for wrong in ((x * 2).nan_to_num(0, neginf=-math.inf), (x * 2).nan_to_num(math.nan)):
        assert en.check_kernel(lambda x: x * 2, (x,), wrong).status == "refuted"
    leaking = softmax(x).masked_fill(x == -math.inf, 1e-30)
    assert en.check_kernel(softmax, (x,), leaking).status == "refuted"


@pytest.mark.parametrize("wrong", [math.nan, -math.inf, 1])
def test_the_infinity_of_a_division_by_zero_is_required(wrong):
    x = torch.tensor([1.0, 2.0])
    assert_kernel(lambda x: x / 0, (x,), x / 0)
    with pytest.raises(AssertionError, match=r"result\[1\]"):
        assert_kernel(lambda x: x / 0, (x,), torch.tensor([math.inf, wrong]))


def test_a_number_that_only_rounding_defines_cannot_be_judged():
    def reference(x):
        lost = (x + 1) - x - 1
        return torch.cat([lost / lost, x])

    x = torch.tensor([2.0**25])
    assert reference(x)[0] == 1
    with pytest.raises(en.UndecidedError, match=r"result\[0\] cannot be judged"):
        assert_kernel(reference, (x,), torch.tensor([12345.0, 2.0**25]))


@pytest.mark.parametrize(
    "reference",
    [
        lambda a, b, bias: a @ b + bias,
        lambda a, b, bias: (a @ b).double().float() + bias,
        lambda a, b, bias: bias - (-a @ b).T.contiguous().T,
        lambda a, b, bias: F.linear(a, b.T, bias * 0) + bias,
        lambda a, b, bias: (a @ (2 * b)).mul_(0.5).add_(bias),
    ],
)
def test_a_sum_may_start_from_a_bias_that_the_reference_adds_later(reference):
    a, b = torch.rand(2, 4, 2048, generator=torch.Generator().manual_seed(0)) / 8
    bias = torch.full((4, 4), 4096.0)
    total = bias.clone()
    for column, row in zip(a.T, b.T, strict=True):
        total += torch.outer(column, row)
    assert_kernel(reference, (a, b.T, bias), total)
    with pytest.raises(AssertionError):
        assert_kernel(reference, (a, b.T, bias), total + 1)


def test_dtypes_state_where_a_kernel_may_round():
    x = X.bfloat16()
    twice, once = x.sigmoid() * x, (x.float().sigmoid() * x).bfloat16()
    for result in (twice, once):
        assert_kernel(lambda x: x.sigmoid() * x, (x,), result)
    for reference in (lambda x: x.float().sigmoid() * x, lambda x: F.silu(x.double())):
        assert_kernel(reference, (x,), once)
        assert en.check_kernel(reference, (x,), twice).status == "refuted"


def test_a_single_operation_has_one_legal_result_even_at_a_tie():
    a, b = X.bfloat16(), X.flip(0).bfloat16()
    bits = (a.float() + b).view(torch.int32)
    ties_away = ((bits + 0x8000) & -0x10000).view(torch.float32).bfloat16()
    assert en.check_kernel(torch.add, (a, b), a + b).status == "proved"
    assert en.check_kernel(torch.add, (a, b), ties_away).status == "refuted"


def test_an_8_bit_result_may_saturate():
    def reference(x):
        return (x * 200).to(torch.float8_e4m3fn)

    assert_kernel(reference, (X,), (X * 200).clamp(-448, 448).to(torch.float8_e4m3fn))
    with pytest.raises(AssertionError):
        assert_kernel(reference, (X,), (X * 200).clamp(-240, 240).to(torch.float8_e4m3fn))


def test_several_outputs_are_named():
    def reference(x, epsilon):
        return {"y": softmax(x), "rest": (x.var(-1) + epsilon, None, x.mean(-1))}

    result = reference(X, 0.5)
    assert_kernel(reference, (X, 0.5), result)
    with pytest.raises(AssertionError, match=r"worst is result\['rest'\]\[0\]\[\d\]"):
        assert_kernel(reference, (X, 0.5), reference(X, 0.51))
    with pytest.raises(
        en.InputError, match=r"returns result\['y'\], .*, but the kernel returned result$"
    ):
        assert_kernel(reference, (X, 0.5), result["y"])


def test_inputs_and_modules_are_left_as_they_were():
    x = X.clone().requires_grad_().T[::2].T
    module = nn.Sequential(nn.ReLU(inplace=True), nn.BatchNorm1d(32))
    result = F.batch_norm(x.relu(), None, None, module[1].weight, training=True)
    assert_kernel(module, (x,), result)
    assert torch.equal(x, X[:, ::2])
    assert module[1].num_batches_tracked == 0
    assert not module[1].running_mean.any()


@pytest.mark.parametrize("context", [torch.inference_mode, lambda: torch.autocast("cpu")])
def test_within_modes_of_pytorch(context):
    def reference(x):
        return F.layer_norm(F.linear(x, X), (8,))

    with context():
        assert_kernel(reference, (X,), reference(X))
        with pytest.raises(AssertionError):
            assert_kernel(reference, (X,), reference(X) * 1.3)


def test_exact_values_may_steer_the_reference():
    def reference(x, count):
        first = (torch.arange(2.0) * 4 + 1).long()
        return x[first, : count.item()].exp() * x.argmax() if x.max() > 0 else x

    inputs = X, torch.tensor(5)
    assert_kernel(reference, inputs, reference(*inputs))


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        (torch.lgamma, "lgamma is not supported: there is no rounding rule for it$"),
        (lambda x: torch.hypot(x, x), "hypot is not supported: there is no rounding rule"),
        (lambda x: torch.mvlgamma(x.abs() + 2, 2), "mvlgamma .* for lgamma, which it uses"),
        (lambda x: F.conv_transpose1d(x, x[:, None]), "transposed convolution"),
        (lambda x: F.dropout(x, 0.5), "draws random numbers"),
        (lambda x: F.scaled_dot_product_attention(x, x, x, dropout_p=0.1), "draws random"),
        (lambda x: x * x.sum().item(), "takes a value that rounding can change"),
        (lambda x: x if x.sum() - x.sum() > 0 else -x, "takes a value that rounding can change"),
        (lambda x: torch.tensor([row.sum() for row in x]), "use torch.stack"),
        (lambda x: torch.tensor([math.exp(it) for it in x[0].tolist()]), "outside PyTorch"),
        (lambda x: torch.tensor(np.exp(x.numpy())), "outside PyTorch"),
        (lambda x: x[0][x.exp().argmax(1)], "argmax .* integer that rounding can change"),
        (lambda x: x[0][x.exp().max(1).indices], "rounding can change"),
        (lambda x: x[x.exp() <= x.exp()], "rounding can change which values"),
        (lambda x: x.exp().view(torch.bfloat16) * 2, "reads the bits"),
        (lambda x: x.max(1), r"result\[1\] is not a floating-point tensor"),
        (lambda x: x.double(), "only results of up to 32 bits"),
    ],
)
def test_what_cannot_be_followed_is_named(reference, message):
    with pytest.raises(en.InputError, match=message):
        en.check_kernel(reference, (X,), reference(X))


def test_bad_arguments():
    with pytest.raises(en.ArgumentTypeError, match=r"such as \(x,\)"):
        en.check_kernel(softmax, X, X)
    with pytest.raises(en.ArgumentTypeError, match="reference"):
        en.check_kernel(X, (X,), X)
    with pytest.raises(en.ArgumentTypeError, match="a PyTorch tensor"):
        en.check_kernel(softmax, (X.numpy(),), X)
    with pytest.raises(en.InputError, match=r"shape \(64, 8\), and the reference's has \(8, 64\)"):
        en.check_kernel(softmax, (X,), X.T)
    with pytest.raises(en.InputError, match="max_excess"):
        assert_kernel(softmax, (X,), X, max_excess=0)
    with pytest.raises(RuntimeError, match="cannot be multiplied"):
        en.check_kernel(lambda x: x @ x, (X,), X)
    with pytest.raises(en.LimitError, match="67,108,864"):
        en.check_kernel(lambda x: x[0, 0].expand(2**14, 2**13).sum(), (X,), X)


def test_without_pytorch_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(en.MissingExtraError, match=r"\[torch\]"):
        en.check_kernel(abs, (1.0,), 1.0)
