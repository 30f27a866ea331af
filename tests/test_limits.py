"""Past each stated limit, the refusal comes before the work."""

import numpy as np
import pytest

import exactnet as en

RELU = en.Activation("relu", "float16")


def virtual(*shape):
    """It takes no memory unless it is copied."""
    return np.broadcast_to(np.float16(0), shape)


def square(width):
    layer = en.Layer(
        (width, width), np.zeros(width + 1, int), np.zeros(0, int), [], np.zeros(width)
    )
    return en.Network([layer], RELU)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: en.construct(virtual(2**40), virtual(2**40), RELU),
            "x has 1,099,511,627,776 numbers",
        ),
        (lambda: en.construct(virtual(2**22 + 1), virtual(2**22 + 1), RELU), "4,194,304 rows"),
        (lambda: en.ordered_sum(virtual(2**40), "float16"), "numbers"),
        (lambda: en.sum_bounds(np.float16(np.arange(1, 40) / 7), "float16"), "22 distinct terms"),
        (lambda: en.reachable_sums(np.float16(np.arange(1, 40) / 7), "float16"), "16 distinct"),
        (lambda: en.Network([(virtual(2**20, 2**20), virtual(2**20))], RELU), "numbers"),
        (
            lambda: en.Network([en.Layer((1, 2**28 + 1), [0, 0], [], [], [0])], RELU),
            "at most 268435456",
        ),
        (lambda: square(2**17).layers[0].to_dense(), "use indptr"),
        (lambda: square(2**17).to_onnx(plain=True), "dense_limit"),
        (lambda: en.Order("pairwise").tree(2**40), "268435456 terms"),
        (lambda: en.Format("float32").values(), "narrower low and high"),
        (lambda: en.audit(en.Activation("relu", "float64")), "a sweep covers"),
        (
            lambda: en.construct(en.Interval(1, 4), pytest.fail, en.Activation("relu", "float32")),
            "4,194,304 rows, not 16,777,217",
        ),
    ],
)
def test_refusals(call, message):
    with pytest.raises(en.LimitError, match=message):
        call()


def test_the_limit_on_dense_exports_cannot_be_raised_without_end():
    with pytest.raises(ValueError, match="dense_limit"):
        square(2).to_torch(dense_limit=2**40)


@pytest.mark.slow
def test_a_list_of_separating_points_stops_when_it_is_full():
    with pytest.raises(en.LimitError, match="count_separating_points"):
        en.separating_points(en.Activation("relu", "float32"))


def test_a_file_that_is_too_large_is_not_read(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(2**32 + 1)
    for read in (
        en.load,
        lambda path: en.read_table(path, "f16"),
        lambda path: en.Activation.load(path, "f16"),
    ):
        with pytest.raises(en.LimitError, match="4 GiB"):
            read(tmp_path / "huge")
