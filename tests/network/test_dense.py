"""The dense kernels and the direct array paths give the softfloat's bits."""

import itertools
from functools import partial

import numpy as np
import pytest

import exactnet as en
from oracle.modes import MODES
from support import assert_same_bits, doubles, on_every_back_end

FORMATS = [
    *map(
        en.Format,
        ["f16", "bf16", "f32", "e6m5", "e7m10", "e8m3", "float8_e4m3", "e5m2", "ieee_e2m1"],
    ),
    *map(en.Format, ["e4m3fn", "e5m2fnuz", "e4m3b11fnuz", "e3m2fn"]),
    en.Format("e4m3fn", overflow="saturate"),
]


def finite(fmt, values):
    return fmt.round(np.clip(values, -fmt.greatest, fmt.greatest))


@pytest.mark.parametrize("fmt", FORMATS, ids=str)
def test_networks_at_every_scale(fmt):
    rng, finite_share = np.random.default_rng(0), []
    scales = [1, fmt.least_normal**0.5, fmt.least_normal, fmt.greatest**0.5 / 4]
    orders = ["left-to-right", "pairwise", "random(2)"]
    for scale, order in itertools.product(scales, orders):
        shapes = [(37, 9), (33, 37)]
        layers = [
            [finite(fmt, rng.normal(size=size) * scale) for size in (s, s[0])] for s in shapes
        ]
        net = en.Network(layers, en.Activation("tanh", fmt))
        x = finite(fmt, rng.normal(size=(11, 9)) * rng.choice([0, 1, scale], (11, 9)))
        for options in itertools.product([None, "f32"], ["first", "last", "after-narrowing"]):
            under = en.Execution(order, False, *options)
            outputs = on_every_back_end(lambda: net(x, under))  # noqa: B023
            assert_same_bits(net(doubles(x), under), outputs)
            finite_share.append(np.isfinite(doubles(outputs)).mean())
    assert np.mean(finite_share) > 0.4


def check_all_pairs(fmt, a, b):
    """A layer with one input multiplies it by each weight, or adds each bias to it."""
    identity = en.Activation("identity", fmt)
    ones, zeros = np.ones(len(b)), np.zeros(len(b))
    for layer, operation in [((b[:, None], zeros), fmt.mul), ((ones[:, None], b), fmt.add)]:
        net = en.Network([layer], identity)
        outputs = on_every_back_end(lambda: net(a[:, None]))  # noqa: B023
        assert_same_bits(outputs, doubles(operation(a[:, None], b)) + 0.0)


@pytest.mark.parametrize("fmt", [fmt for fmt in FORMATS if fmt.bits <= 18], ids=str)
def test_products_and_sums_of_two_values(fmt):
    """In bands of magnitude, so that one overflow does not send every row the general way."""
    rng, values = np.random.default_rng(1), fmt.values()
    for band in np.array_split(values[np.argsort(np.abs(doubles(values)))], 6):
        check_all_pairs(fmt, rng.choice(values, 150), rng.choice(band, 320))


@pytest.mark.parametrize("fmt", [*FORMATS, en.Format("tf32"), en.Format("e8m22")], ids=str)
def test_rounding_and_activating_float32_arrays(fmt):
    bits = np.random.default_rng(2).integers(0, 2**32, 30_000, dtype=np.uint32)
    x = np.r_[bits, bits >> 12 << 12, bits >> 20 << 20].view(np.float32)
    x = np.r_[x[~np.isnan(x)], np.float32([0, -0.0, np.inf, -np.inf])]
    rounded = on_every_back_end(lambda: fmt.round(x))
    gelu = en.Activation("gelu", fmt)
    on_every_back_end(lambda: gelu(rounded[np.isfinite(doubles(rounded))]))
    on_every_back_end(lambda: gelu(rounded))


def test_an_array_of_the_right_dtype_is_still_checked():
    net = en.Network([(np.ones((32, 1)), np.ones(32))], en.Activation("relu", "e6m5"))
    with pytest.raises(ValueError, match=r"x\[1\] is 0.1000"):
        net(np.float32([[1], [0.1]]))
    with pytest.raises(ValueError, match=r"x\[0\] is nan"):
        net(np.float32([[np.nan]]))


KERNELS = [
    {"fma": True},
    {"flush_subnormals": True},
    {"fma": True, "flush_subnormals": True, "bias_position": "first"},
    *({"rounding": mode} for mode in MODES[1:]),
    *({"rounding": mode, "fma": True, "bias_position": "leaf"} for mode in MODES[1:]),
    {"rounding": "up", "flush_subnormals": True},
    {"operands": "float8_e5m2", "narrow_every": 16},
    {"narrow_every": 8, "narrowed": "blocks", "rounding": "up", "bias_position": "first"},
    {"narrow_every": 5, "narrowed": "total", "fma": True, "flush_subnormals": True},
    {"rounding": "odd", "flush_subnormals": True},
]


@pytest.mark.parametrize("scale", ["middle", "least", "greatest"])
@pytest.mark.parametrize(
    ("name", "accumulator"),
    [
        *((name, None) for name in ("float16", "bfloat16", "float32", "float64", "binary8p4se")),
        *((name, "float32") for name in ("float16", "bfloat16", "tf32", "e8m20")),
        ("float32", "float64"),
    ],
)
def test_the_dense_kernels_give_the_softfloats_bits(name, accumulator, scale):
    fmt, rng = en.Format(name), np.random.default_rng(3)
    size = {"middle": 1, "least": fmt.least_normal, "greatest": fmt.greatest / 64}[scale]

    def draw(size, *shape):
        spread = rng.normal(size=shape) * 2.0 ** rng.integers(-8, 3, shape)
        values = np.clip(size * spread, -fmt.greatest, fmt.greatest)
        # Short significands make ties.
        return fmt.round(np.where(rng.random(shape) < 0.2, np.round(4 * spread) / 4 * size, values))

    layers = [(draw(1, 35, 37), draw(size, 35)), (draw(1, 33, 35), draw(size, 33))]
    net, x = en.Network(layers, en.Activation("identity", fmt)), draw(size, 19, 37)
    for order, options in itertools.product(["left-to-right", "random(1)"], KERNELS):
        if name == "binary8p4se" and "operands" in options:
            continue
        under = en.Execution(order, accumulator=accumulator, **options)
        on_every_back_end(partial(net, x, under))


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float32"])
@pytest.mark.parametrize("accumulator", [None, "float32"])
def test_the_dense_kernels_notice_small_inputs_under_ordinary_weights(name, accumulator):
    """They choose a quicker kernel if no product can come near the subnormals."""
    fmt, rng = en.Format(name), np.random.default_rng(0)
    weights = fmt.round(rng.choice([-1, 1], (33, 5)) * rng.uniform(0.25, 1, (33, 5)))
    net = en.Network([(weights, np.zeros(33))], en.Activation("identity", fmt))
    x = fmt.round(fmt.least_normal * rng.choice([-1, 1], (64, 5)) * rng.uniform(1, 4, (64, 5)))
    for options in KERNELS:
        under = en.Execution(accumulator=accumulator, **options)
        on_every_back_end(partial(net, x, under))


@pytest.mark.parametrize("name", ["float16", "bfloat16", "e6m12", "e8m20", "float32", "float64"])
@pytest.mark.parametrize("width", [6, 40], ids=["dense", "sparse"])
def test_drawn_networks_with_subnormals_give_the_softfloats_bits(name, width):
    fmt, rng = en.Format(name), np.random.default_rng(0)

    def draw(sizes, *shape):
        return fmt.round(rng.choice(sizes, shape) * rng.uniform(-2, 2, shape))

    for _ in range(60):
        weights = np.zeros((2, width, width), fmt.dtype)
        weights[:, :6, :6] = draw([1, 1, 64], 2, 6, 6)
        sizes = [0, *rng.choice([1, fmt.least_normal, fmt.least_normal / 8], 2)]
        layers = [(each, draw(sizes, width)) for each in weights]
        net = en.Network(layers, en.Activation("identity", fmt))
        under = [en.Execution(**rng.choice([{}, *KERNELS])) for _ in layers]
        on_every_back_end(partial(net, draw(sizes, 16, width), under))
