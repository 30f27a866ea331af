"""The rows of `peers.py`: the work, a unit, our rate, the peer and its rate."""

import apytypes
import gmpy2
import numba
import numpy as np
import torch
from harness import best_time
from mmasim.nv_ptx.sim import MMA

import exactnet as en

SIDE = 256
GIGA_PRODUCTS = SIDE**3 / 1e9
RNG = np.random.default_rng(0)


def agree(ours, theirs):
    np.testing.assert_array_equal(np.asarray(ours).astype(float), np.asarray(theirs).astype(float))


def tensor(array):
    return torch.tensor(array.astype(np.float32)).to(getattr(torch, array.dtype.name))


def apy(array, fmt):
    return apytypes.APyFloatArray.from_float(array, fmt.exponent_bits, fmt.fraction_bits)


def torch_loop(x, w, fmt):
    x, w = tensor(x).T.contiguous()[:, :, None], tensor(w).T.contiguous()
    sums, product = torch.empty((2, SIDE, SIDE), dtype=x.dtype)

    def run():
        torch.mul(x[0], w[0], out=sums)
        for column, row in zip(x[1:], w[1:], strict=True):
            sums.add_(torch.mul(column, row, out=product))
        return sums

    return "PyTorch loop", run, run().float()


def apy_product(x, w, fmt):
    x, w = apy(x.astype(float), fmt), apy(w.T.astype(float), fmt)
    return "apytypes", lambda: x @ w, (x @ w).to_numpy()


def sgemm(x, w, fmt):
    """It fuses, so the expected result comes from the loop."""
    return "sgemm", lambda: x @ w.T, torch_loop(x, w, fmt)[2]


def random_layer(name):
    fmt = en.Format(name)
    x, w = fmt.round(RNG.normal(size=(2, SIDE, SIDE)))
    return en.Network([(w, np.zeros(SIDE))], en.Activation("relu", fmt)), x, w


def layer():
    peers = {"float16": torch_loop, "bfloat16": torch_loop, "float8_e4m3": apy_product}
    for name, peer in (peers | {"e6m5": apy_product, "float32": sgemm}).items():
        (net, x, w), fmt = random_layer(name), en.Format(name)
        label, run, expected = peer(x, w, fmt)
        agree(net(x), expected)
        rate = GIGA_PRODUCTS / best_time(net, x)
        yield f"layer, {name}", "GMAC/s", rate, label, GIGA_PRODUCTS / best_time(run)
        for order in ("pairwise", "random(1)") if name in ("float16", "float32") else ():
            under = en.Execution(order)
            agree(net(x, under)[0, 0], en.ordered_sum(x[0], fmt, order, weights=w[0]))
            ours = GIGA_PRODUCTS / best_time(net, x, under)
            yield f"layer, {name}, {order}", "GMAC/s", ours, "left to right", rate


def layer_rate(net, x, under):
    """The first row is checked on the softfloat."""
    backend, got = en.get_backend(), net(x, under)
    en.set_backend("soft")
    agree(got[:1], net(x[:1], under))
    en.set_backend(backend)
    return GIGA_PRODUCTS / best_time(net, x, under)


def arithmetic():
    variants = {"FMA": {"fma": True}, "flushing": {"flush_subnormals": True}}
    directed = {mode: {"rounding": mode} for mode in ("toward-zero", "up", "nearest-away", "odd")}
    cases = [(name, None, variants | directed) for name in ("float16", "bfloat16", "float32")]
    cases += [(name, "float32", variants) for name in ("float16", "bfloat16")]
    for name, accumulator, options in cases:
        net, x, _ = random_layer(name)
        plain = layer_rate(net, x, en.Execution(accumulator=accumulator))
        work = f"layer, {name} in {accumulator}" if accumulator else f"layer, {name}"
        for label, option in options.items():
            ours = layer_rate(net, x, en.Execution(accumulator=accumulator, **option))
            yield f"{work}, {label}", "GMAC/s", ours, "without", plain


def gemm():
    for name, fma, peer in [
        ("float32", True, "sgemm"),
        ("float64", False, "dgemm"),
        ("float64", True, "dgemm"),
    ]:
        net, x, w = random_layer(name)
        ours, theirs = layer_rate(net, x, en.Execution(fma=fma)), best_time(np.matmul, x, w.T)
        yield f"layer, {name}{', FMA' * fma}", "GMAC/s", ours, peer, GIGA_PRODUCTS / theirs


def products():
    (net, x, w), h100 = random_layer("float16"), en.Execution(engine="h100")
    plain, ours = layer_rate(net, x, en.Execution()), layer_rate(net, x, h100)
    yield "layer, float16, h100", "GMAC/s", ours, "without", plain
    for label, under in {
        "h100, flushing": en.Execution(engine="h100", flush_subnormals=True),
        "split in float32": en.Execution(accumulator="float32", narrow_every=64),
    }.items():
        yield f"layer, float16, {label}", "GMAC/s", layer_rate(net, x, under), "without", plain
    ours = GIGA_PRODUCTS / best_time(en.matmul, x, w.T, h100)
    yield "`matmul`, float16, h100", "GMAC/s", ours, "the plain layer", plain

    # One instruction: 16 x 16 x 8, with a float32 accumulator.
    instruction, a, b = MMA("Hopper", "m16n8k16.f32.f16.f16.f32"), x[:16, :16], w[:16, :8]
    operands = tensor(a), tensor(b), torch.zeros(16, 8)
    agree(en.matmul(a, b, h100, result="float32"), instruction(*operands))
    theirs = a.size * 8 / 1e9 / best_time(instruction, *operands)
    yield "`matmul`, float16, h100", "GMAC/s", ours, "mmasim", theirs

    a, b = RNG.normal(size=(2, 1024, 1024))
    for name in ("float16", "float32"):
        ours, theirs = (
            best_time(en.matmul_bounds, a.astype(name), b.astype(name)),
            best_time(np.matmul, a, b),
        )
        yield f"`matmul_bounds`, {name}, 1,024³", "a second", 1 / ours, "dgemm", 1 / theirs

    a, b = a.astype(np.float16), b.astype(np.float16)
    finite = best_time(en.matmul_bounds, a, b)
    np.fill_diagonal(a, np.inf)
    ours = best_time(en.matmul_bounds, a, b)
    yield "`matmul_bounds`, an infinity in each row", "a second", 1 / ours, "none", 1 / finite

    a, b = torch.from_numpy(RNG.normal(size=(2, 2048, 2048))).bfloat16()
    c = (a.float() @ b.float()).bfloat16()
    ours = best_time(en.testing.assert_matmul, a, b, c)
    theirs = best_time(lambda: torch.allclose(c.double(), a.double() @ b.double(), 0.01, 0.01))
    yield "`assert_matmul`, bfloat16, 2,048³", "a second", 1 / ours, "dgemm, `allclose`", 1 / theirs


def scalars():
    half, gelu = en.Format("float16"), en.Activation("gelu", "float16")

    def rate(function, *arguments):
        return 1e-3 / best_time(lambda: [function(*arguments) for _ in range(1000)])

    theirs = rate(np.add, 1.0, 2.0)
    for work, *call in [
        ("`fmt.add(1.0, 2.0)`", half.add, 1.0, 2.0),
        ("`fmt.fma(1.0, 2.0, 3.0)`", half.fma, 1.0, 2.0, 3.0),
        ("`fmt.round(0.1)`", half.round, 0.1),
        ("`fmt.to_bits(1.0)`", half.to_bits, 1.0),
        ("`fmt.from_bits(1)`", half.from_bits, 1),
        ("`activation(1.0)`", gelu, 1.0),
    ]:
        yield work, "M/s", rate(*call), "`np.add`", theirs


def rounding():
    x = RNG.normal(size=10**7).astype(np.float32)
    for name in ("float16", "bfloat16", "float8_e5m2", "float8_e4m3fn", "float8_e4m3", "e6m5"):
        fmt, dtype = en.Format(name), getattr(torch, name, None)
        if dtype:
            label, run, arguments = "PyTorch", torch.from_numpy(x).to, [dtype]
            agree(fmt.round(x), run(dtype).float())
        else:
            label, run, arguments = "apytypes", apy, [x, fmt]
            agree(fmt.round(x), apy(x, fmt).to_numpy())
        ours, theirs = 0.01 / best_time(fmt.round, x), 0.01 / best_time(run, *arguments)
        yield f"rounding to {name}", "G/s", ours, label, theirs


def by_mpfr(name, x):
    """At 128 bits, which settles all but a few inputs."""
    with gmpy2.context(precision=128):
        root = gmpy2.sqrt(2)
        if name == "sigmoid":
            return [float(1 / (1 + gmpy2.exp(-each))) for each in map(gmpy2.mpfr, x.tolist())]
        return [float(each * gmpy2.erfc(-each / root) / 2) for each in map(gmpy2.mpfr, x.tolist())]


def activations():
    half, single = en.Format("float16"), en.Format("float32")
    spread = single.from_bits(RNG.integers(0, 2**32, 2**22, dtype=np.uint32))
    # Below this, GELU is within 2^-53 of a tie, which the peer's float64 cannot show.
    spread = spread[np.isfinite(spread) & (np.abs(spread) > 2.0**-124)]
    for name in ("sigmoid", "gelu"):
        x, few, function = half.values(), spread[:20_000], en.Activation(name, single)
        agree(en.Activation(name, half)(x), half.round(by_mpfr(name, x)))
        ours, theirs = 1 / best_time(en.Activation, name, half), 1 / best_time(by_mpfr, name, x)
        yield f"float16 table, {name}", "a second", ours, "gmpy2", theirs
        agree(function(few), single.round(by_mpfr(name, few)))
        ours, theirs = (
            len(spread) / best_time(function, spread),
            len(few) / best_time(by_mpfr, name, few),
        )
        yield f"float32 {name}, all binades", "M/s", ours / 1e6, "gmpy2", theirs / 1e6


@numba.njit
def subset_bounds(terms):
    least = np.zeros(1 << len(terms), np.float32)
    for index, term in enumerate(terms):
        least[1 << index] = term
    greatest = least.copy()
    for whole in range(3, len(least)):
        part = rest = whole & (whole - 1)
        low, high = np.float32(np.inf), np.float32(-np.inf)
        while part:
            low = min(low, least[part] + least[whole ^ part])
            high = max(high, greatest[part] + greatest[whole ^ part])
            part = (part - 1) & rest
        if rest:
            least[whole], greatest[whole] = low, high
    return least[-1], greatest[-1]


def bounds():
    terms = RNG.normal(size=20).astype(np.float32)
    found = en.sum_bounds(terms, "float32")
    agree([found.least, found.greatest], subset_bounds(terms))
    ours, theirs = (
        1 / best_time(en.sum_bounds, terms, "float32"),
        1 / best_time(subset_bounds, terms),
    )
    yield "bounds over all trees, 20 terms", "a second", ours, "scalar numba", theirs


ROWS = {
    row.__name__: row
    for row in (layer, arithmetic, gemm, products, scalars, rounding, activations, bounds)
}
