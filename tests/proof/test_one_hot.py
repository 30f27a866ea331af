"""One-hot inputs take a number of weights that is linear in the points."""

import itertools

import numpy as np
import pytest

import exactnet as en
from oracle.exact import FLOAT16
from support import check_independently, random_targets


def weights_a_point(x, name):
    y = random_targets(en.Format("float16"), len(x))
    net = en.construct(x, y, en.Activation(name, "float16"))
    check_independently(FLOAT16, name, net, x, y)
    return net.weight_count / len(x)


@pytest.mark.parametrize(("off", "on"), [(0, 1), (1, 0), (-1, 1)])
def test_one_code(off, on):
    assert weights_a_point(np.where(np.eye(60), on, off), "relu") <= 8


def test_one_code_with_another_activation():
    assert weights_a_point(np.eye(60), "gelu") <= 10


def test_several_codes_beside_a_number():
    grid = np.array(list(itertools.product(range(20), range(20), range(2))))
    x = np.c_[np.eye(20)[grid[:, 0]], np.eye(20)[grid[:, 1]], 3 * grid[:, 2]]
    assert weights_a_point(x, "relu") <= 8


def test_columns_that_may_be_set_together_are_still_told_apart():
    pairs = itertools.combinations_with_replacement(np.eye(12), 2)
    assert weights_a_point(np.array([np.maximum(a, b) for a, b in pairs]), "relu") <= 14
