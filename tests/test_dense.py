"""The dense kernels and the direct array paths give the softfloat's bits."""

import itertools

import numpy as np
import pytest

import exactnet as en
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
