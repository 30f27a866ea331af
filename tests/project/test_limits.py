"""Past each stated limit, the refusal comes before the work."""

import subprocess
import sys

import numpy as np
import pytest

import exactnet as en
from exactnet._cli import main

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


CAPPED = """
import resource, zipfile
import numpy as np
import exactnet as en

def virtual(*shape, dtype=np.float16):
    return np.broadcast_to(dtype(0), shape)

half, relu = en.Format("float16"), en.Activation("relu", "float16")
wide = en.Network([(np.ones((20_000, 1)), np.zeros(20_000))], relu)
deep = en.Network([*wide.layers, (np.ones((1, 20_000)), [0])], relu)
x, pieces = half.values()[:20_000], np.arange(2**22 + 1)
steps, single = en.Piecewise(pieces[1:], pieces), en.Activation("relu", "float32")
with zipfile.ZipFile("huge.npz", "w") as archive, archive.open("x.npy", "w") as file:
    header = {"descr": "<f2", "fortran_order": False, "shape": (2**28, 2)}
    np.lib.format.write_array_header_1_0(file, header)

used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**28,) * 2)
for call in open(0):
    try:
        eval(call)
    except en.LimitError:
        print(call, end="")
"""
TOO_LARGE = """\
wide(x)
wide(x[:, None])
wide(x.tolist())
wide(virtual(2**40, 1))
en.output_bounds(wide, x)
en.construct(None, steps, single)
en.construct(virtual(2**28), virtual(2**28), relu)
en.Piecewise([], np.ones((1, 20_000)))(x)
en.check_distinguishable(relu).features(virtual(2**28))
en.check_distinguishable(relu).lift(2**30)
en.Order.from_paper(virtual(2**40, 2, dtype=int))
en.Runtime("torch").run(wide, x)
en.Runtime("torch").run(deep, x, batch_size=20_000)
relu(virtual(2**40))
half.add(x[:, None], x)
half.mul(virtual(2**27, 1), virtual(2**27))
half.fma(x[:, None], 1, x)
half.round(virtual(2**40, dtype=np.float32))
half.round(range(2**40))
half.round(range(2**70))
half.round([[0.0] * 2**15] * 2**15)
half.next_up([virtual(2**28)] * 2)
half.from_bits(virtual(2**40, dtype=np.uint16))
en.Activation.from_table(virtual(2**40, dtype=np.uint16), half)
en.read_table("huge.npz", half)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it caps memory as Linux does")
def test_refusals_need_little_memory(tmp_path):
    result = subprocess.run(
        [sys.executable, "-c", CAPPED],
        input=TOO_LARGE,
        capture_output=True,
        text=True,
        cwd=tmp_path,
    )
    assert (result.stderr, result.stdout) == ("", TOO_LARGE)


def test_pieces_outside_the_domain_are_not_rows():
    pieces = np.arange(2**22 + 1)
    steps, relu = en.Piecewise(pieces[1:], pieces), en.Activation("relu", "float32")
    assert en.construct(en.Interval(2, 5), steps, relu)([2.5, 5]).tolist() == [2, 5]


def test_a_very_wide_network_runs_few_rows_at_a_time(monkeypatch):
    net = en.Network([(np.ones((8, 1)), np.zeros(8)), (np.ones((1, 8)), [0])], RELU)
    monkeypatch.setattr("exactnet._network.running.MOST_NUMBERS", 16)
    assert [len(part) for part in net._parts(range(5))] == [2, 2, 1]
    assert net(range(5)).tolist() == [[0], [8], [16], [24], [32]]


def test_rows_of_text_are_counted_as_they_are_read(tmp_path, monkeypatch, capsys):
    """The bad last line is never reached."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "table.csv").write_text("1,2\n" * 50_000 + "bad,line\n")
    wide = en.Network([(np.ones((2**15, 2)), np.zeros(2**15))], RELU)
    wide.save("wide")
    assert main(["eval", "wide", "table.csv"]) == 2
    assert "more than 8,192 rows" in capsys.readouterr().err
    monkeypatch.setattr("exactnet._cli.construct.MOST_ROWS", 1000)
    assert main(["construct", "table.csv", "--format=f16", "--activation=relu", "-onet"]) == 2
    assert "more than 1,000 rows" in capsys.readouterr().err
    monkeypatch.setattr("exactnet._io.tables.rows.MOST_NUMBERS", 1000)
    with pytest.raises(en.LimitError, match="more than 1,000 numbers"):
        en.read_table("table.csv", "float16")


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
