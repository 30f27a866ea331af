"""PyTorch's matrix products under an execution."""

import contextlib
import math
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import nn
from torch.nn import functional

import exactnet as en
from exactnet._interop.emulation import products as torch_products
from support import assert_same_bits, tensor

H100 = en.Execution(engine="h100")
# Operands of three bits change every product by far more than any order does.
COARSE = en.Execution(operands="float8_e5m2")
MODES = [contextlib.nullcontext, torch.no_grad, torch.inference_mode]


def drawn(*shapes, dtype=torch.float16):
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(it, generator=generator).to(dtype) for it in shapes]


def in_order(a, b):
    """Left to right, with PyTorch's own rounding after each operation."""
    return sum(a[..., :, term, None] * b[..., term, None, :] for term in range(a.shape[-1]))


def assert_equal(got, expected):
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    assert_same_bits(got.detach().double().numpy(), expected.detach().double().numpy())


def fresh():
    return torch.empty(0, dtype=torch.float16)


PLAIN = {
    "operator": lambda a, b: a @ b,
    "mm, out": lambda a, b: torch.mm(a, b, out=fresh()),
    "matmul, out": lambda a, b: torch.matmul(a[None], b, out=fresh())[0],
    "bmm": lambda a, b: torch.bmm(a[None], b[None])[0],
    "broadcast": lambda a, b: (a.expand(2, 3, -1, -1) @ b.expand(3, -1, -1))[1, 2],
    "linear": lambda a, b: functional.linear(a, b.T),
    "linear, out": lambda a, b: functional.linear(a, b.T, out=fresh()),
    "einsum": lambda a, b: torch.einsum("ik,kj->ij", a, b),
    "tensordot": lambda a, b: torch.tensordot(a, b, 1),
    "inner": lambda a, b: torch.inner(a, b.T),
    "multi_dot": lambda a, b: torch.linalg.multi_dot([a, b]),
    "mv": lambda a, b: torch.stack([a @ column for column in b.T], 1),
    "dot": lambda a, b: torch.stack([x @ y for x in a for y in b.T]).view(len(a), -1),
    "vdot": lambda a, b: torch.stack([x.vdot(y) for x in a for y in b.T]).view(len(a), -1),
    "beta of zero": lambda a, b: torch.addmm(a.new_tensor(math.nan), a, b, beta=0),
    "vmap": lambda a, b: torch.vmap(lambda row: row @ b)(a),
}
BIASED = {
    "addmm": torch.addmm,
    "addmm_": lambda c, a, b: c.clone().addmm_(a, b),
    "addmm, out": lambda c, a, b: torch.addmm(own := c.clone(), a, b, out=own),
    "baddbmm_": lambda c, a, b: c[None].clone().baddbmm_(a[None], b[None])[0],
    "addbmm": lambda c, a, b: torch.addbmm(c, torch.stack(a.chunk(2, 1)), torch.stack(b.chunk(2))),
    "addmv": lambda c, a, b: torch.stack([torch.addmv(c[:, j], a, b[:, j]) for j in range(5)], 1),
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", PLAIN | BIASED)
def test_each_way_to_write_a_product_follows_the_execution(name, mode):
    c, a, b = drawn((4, 5), (4, 40), (40, 5))
    call, arguments = (PLAIN[name], (a, b)) if name in PLAIN else (BIASED[name], (c, a, b))
    expected = in_order(a, b) + (0 if name in PLAIN else c)
    with mode(), en.emulate(en.Execution()):
        assert_equal(call(*arguments), expected)
    assert not torch.equal(call(*arguments), expected)


def test_a_layer_has_the_bits_of_matmul_with_its_bias_in_the_sum_however_wide_it_is(monkeypatch):
    monkeypatch.setattr(torch_products, "_MOST_WEIGHTS", 100)
    x, weight, bias = drawn((2, 3, 64), (7, 64), 7, dtype=torch.bfloat16)
    under = en.Execution(engine="mi300x", bias_position="first")
    with en.emulate(under):
        y = functional.linear(x, weight, bias)
    assert_equal(y, tensor(en.matmul(x, weight.T, under, bias)))


def test_other_factors_apply_to_the_finished_sum_in_float32():
    c, a, b = drawn(5, (4, 40), (40, 5))
    with en.emulate(en.Execution()):
        got, outer = torch.addmm(c, a, b, beta=0.3, alpha=1.7), torch.addr(c, a[:, 0], b[0])
    assert_equal(got, (1.7 * in_order(a, b).float() + 0.3 * c.float()).half())
    assert_equal(outer, a[:, :1] * b[0] + c)


def test_autocast_chooses_the_format_and_gradients_are_emulated_too():
    x, weight, upstream = drawn((30, 40), (40, 20), (30, 20), dtype=torch.float32)
    with en.emulate(en.Execution()):
        with torch.autocast("cpu", torch.bfloat16):
            y = x.requires_grad_() @ weight.requires_grad_()
        y.backward(upstream := upstream.bfloat16())
    assert_equal(y, in_order(x.bfloat16(), weight.bfloat16()))
    assert_equal(x.grad, in_order(upstream, weight.bfloat16().T).float())
    assert_equal(weight.grad, in_order(x.bfloat16().T, upstream).float())


def test_a_scaled_product():
    a, b = drawn((16, 64), (16, 64), dtype=torch.float8_e4m3fn)
    scales = torch.tensor(0.3), torch.tensor(1.1)
    with en.emulate(H100):
        c = torch._scaled_mm(a, b.T, *scales, out_dtype=torch.float32)
    assert_equal(c, tensor(en.matmul(a, b.T, H100, scale_a=scales[0], scale_b=scales[1])))


def coarse(x):
    return x.to(torch.float8_e5m2).to(x.dtype)


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize(
    "options",
    [{}, {"stride": 2, "padding": 1, "groups": 2}, {"dilation": 2, "padding": "same", "groups": 4}],
    ids=str,
)
def test_a_convolution_multiplies_the_right_terms(rank, options):
    shapes = (2, 4, *(7, 6, 5)[:rank]), (8, 4 // options.get("groups", 1), *(3, 1, 3)[:rank]), 8
    (x, weight, bias), convolve = (
        drawn(*shapes, dtype=torch.float32),
        getattr(torch, f"conv{rank}d"),
    )
    with en.emulate(COARSE):
        y = convolve(x, weight, bias, **options)
    torch.testing.assert_close(y, convolve(coarse(x), coarse(weight), bias, **options))


def test_a_convolution_adds_by_channel_and_then_along_the_window():
    x, weight = drawn((1, 5, 6, 6), (4, 5, 3, 2))
    with en.emulate(en.Execution()):
        y = functional.conv2d(x, weight, padding=(1, 2))
    patches = functional.unfold(x, (3, 2), padding=(1, 2))
    assert_equal(y.flatten(2), in_order(weight.flatten(1), patches))


def test_attention_has_two_products_with_narrow_weights_between_them():
    q, k, v = drawn(*[(1, 2, 24, 16)] * 3)
    with en.emulate(en.Execution()):
        got = functional.scaled_dot_product_attention(q, k, v)
    scores = in_order(q, k.mT).float() / 4
    weights = (scores - scores.amax(-1, keepdim=True)).exp()
    assert_equal(got, (in_order(weights.half(), v) / weights.sum(-1, keepdim=True)).half())


@pytest.mark.parametrize(
    "options",
    [
        {"is_causal": True, "scale": 0.3},
        {"attn_mask": torch.arange(42).view(6, 7) % 13 > 6},
        {"attn_mask": drawn((2, 1, 6, 7), dtype=torch.float64)[0]},
    ],
    ids=["causal", "with a row that is all masked", "additive"],
)
def test_attention_and_its_gradients_are_pytorchs_in_a_fine_arithmetic(options):
    *inputs, upstream = drawn((2, 4, 6, 8), *[(2, 2, 7, 8)] * 2, (2, 4, 6, 8), dtype=torch.float64)

    def run():
        leaves = [it.clone().requires_grad_() for it in inputs]
        y = functional.scaled_dot_product_attention(*leaves, enable_gqa=True, **options)
        assert "Flash" in y.grad_fn.name()
        return y, *torch.autograd.grad(y, leaves, upstream)

    torch.testing.assert_close(en.emulate(en.Execution())(run)(), run(), atol=1e-12, rtol=0)
    assert not any(map(torch.allclose, en.emulate(COARSE)(run)(), run()))


MODELS = {
    "transformer": lambda: nn.TransformerEncoder(
        nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), 1
    ),
    "attention": lambda: nn.MultiheadAttention(8, 2, batch_first=True),
    "lstm": lambda: nn.LSTM(8, 8),
    "gru": lambda: nn.GRU(8, 8),
    "bilinear": lambda: nn.Bilinear(8, 8, 3),
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", MODELS)
def test_no_product_of_a_stock_layer_escapes(name, mode):
    """Weights this small are zero in FP8, but a product that escaped would show them."""
    torch.manual_seed(0)
    model, (x,) = MODELS[name]().eval(), drawn((2, 5, 8), dtype=torch.float32)
    inputs = [x] * {"attention": 3, "bilinear": 2}.get(name, 1)

    def run():
        with mode():
            y = model(*inputs)
        return y[0] if isinstance(y, tuple) else y

    torch.testing.assert_close(en.emulate(en.Execution())(run)(), run())
    weights = [it.data for key, it in model.named_parameters() if it.ndim > 1]
    for weight in weights:
        weight *= 2.0**-18
    emulated = en.emulate(en.Execution(operands="float8_e4m3fn"))(run)()
    for weight in weights:
        weight.zero_()
    assert_equal(emulated + 0, en.emulate(en.Execution())(run)() + 0)
    assert torch.backends.mkldnn.enabled


@torch.library.custom_op("exactnet_tests::project", mutates_args=())
def project(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return a @ b


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda fn, _: project, id="custom operator"),
        pytest.param(torch.jit.trace, id="traced"),
        pytest.param(lambda fn, _: torch.compile(fn), id="compiled", marks=pytest.mark.slow),
    ],
)
def test_code_that_has_run_before_in_another_form_is_emulated(make):
    a, b = drawn((4, 40), (40, 5))
    fn = make(lambda a, b: a @ b, (a, b))
    before = [fn(a, b) for _ in range(3)][-1]
    with en.emulate(en.Execution()):
        assert_equal(fn(a, b), in_order(a, b))
    assert_equal(fn(a, b), before)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_a_function_that_is_first_called_in_the_block_is_still_compiled_after_it():
    (a, b), graphs = drawn((4, 40), (40, 5)), []
    fn = torch.compile(lambda a, b: a @ b, backend=lambda it, _: graphs.append(it) or it)
    with en.emulate(en.Execution()):
        assert_equal(fn(a, b), in_order(a, b))
    assert not graphs
    assert_equal(fn(a, b), a @ b)
    assert len(graphs) == 1


def test_the_innermost_block_of_each_thread_counts_and_none_outlasts_an_error():
    a, b = drawn((4, 400), (400, 5), dtype=torch.bfloat16)
    native, plain = a @ b, en.emulate(en.Execution())
    with ThreadPoolExecutor(1) as pool, en.emulate(en.Execution(engine="v100")):
        assert_equal(plain(torch.mm)(a, b), in_order(a, b))
        assert_equal(pool.submit(plain(torch.mm), a, b).result(), in_order(a, b))
        assert_equal(pool.submit(torch.mm, a, b).result(), native)
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"), en.emulate(H100):
        a @ a
    assert_equal(a @ b, native)


def test_each_format_may_have_its_own_execution():
    a, b = drawn((4, 40), (40, 5), dtype=torch.float32)
    with en.emulate({"float32": en.Execution(), torch.float16: H100}):
        assert_equal(a @ b, in_order(a, b))
        assert_equal(a.half() @ b.half(), tensor(en.matmul(a.half(), b.half(), H100)))
        with pytest.raises(en.InputError, match="float64, for which no execution"):
            a.double() @ b.double()


def test_what_has_no_rounded_product_runs_as_usual():
    (x,) = drawn((1, 3, 8), dtype=torch.float32)
    calls = [
        lambda: (9 * x[0]).long() @ (9 * x[0]).long().T,
        lambda: functional.interpolate(x, 11, mode="linear"),
        lambda: functional.gelu(x).cummax(-1).values.lgamma().to_sparse().to_dense(),
        lambda: x[0, :, :0] @ x[0, :0],
        lambda: x[0, :0] @ x[0].T,
        lambda: torch.tensor((x.to("meta") @ x.to("meta").mT).shape),
    ]
    for mode in MODES:
        for call in calls:
            with mode(), en.emulate(COARSE):
                got = call()
            assert_equal(got, call())


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("mode", MODES[::2])
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.double() @ x.double(), "aten::mm: .*float64"),
        (lambda x: x.cfloat() @ x.cfloat(), "aten::mm: .*complex64"),
        (lambda x: x.to_sparse() @ x, "not all dense"),
        (lambda x: torch.sparse.mm(x.to_sparse(), x), "not all dense"),
        (lambda x: functional.linear(x.to_mkldnn(), x.to_mkldnn()), "oneDNN"),
        (lambda x: functional.conv_transpose1d(x[None], x[..., None]), "it is transposed"),
        (lambda x: torch._addmm_activation(x[0], x, x), "_addmm_activation: .*fused"),
        (lambda x: torch._weight_int8pack_mm(x, x.char(), x[0]), "fused"),
        (torch.linalg.matrix_exp, "matrix_exp: .*fused"),
    ],
)
def test_a_product_that_cannot_be_emulated_is_an_error(call, message, mode):
    with pytest.raises(en.InputError, match=message), mode(), en.emulate(H100):
        call(torch.eye(16))


def test_the_gradient_of_a_convolution_is_an_error():
    with pytest.raises(en.InputError, match="only the forward pass"), en.emulate(H100):
        nn.Conv1d(2, 2, 2)(torch.ones(2, 3)).sum().backward()


def test_bad_arguments_and_a_missing_pytorch_are_named(monkeypatch):
    for wrong in ["h100", en.Scope("hardware"), {"float16": "h100"}]:
        with pytest.raises(en.ArgumentTypeError, match="Execution"), en.emulate(wrong):
            pass
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(en.MissingExtraError, match=r"\[torch\]"), en.emulate(H100):
        pass
