import io
import math
import pickle

import ml_dtypes
import numpy as np
import pytest
import safetensors.torch
import torch

import exactnet as en
from support import assert_same_bits

HALF = en.Format("float16")
TABLE = "x,y\n-1,0.1\n0,inf\n0x1.8p+1,-2.5e3\n"
VALUES = np.float16([[-1, 0.1], [0, math.inf], [3, -2500]])
X, Y = VALUES.T


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(contents, fmt=HALF, **options):
        (tmp_path / "table").write_bytes(
            contents.encode() if isinstance(contents, str) else contents
        )
        return en.read_table(tmp_path / "table", fmt, **options)

    return read


@pytest.mark.parametrize(
    "contents",
    [
        TABLE.replace("\n", "\r\n").encode("utf-8-sig"),
        TABLE.replace(",", "\t").encode("utf-16"),
        TABLE.replace(",", ";").replace("x;", "größe;").encode("cp1252"),
        TABLE.replace(",", "   ").replace("\n", "\r"),
        "# measured\n2024 results\n\n" + TABLE.replace("\n", ",\n") + ",,\n",
        '"-1", "0.09998"\n+0,Infinity\n3.,-2500',
        "sep=;\nx;y\n-1;0,1\n;\n0;inf\n3,0;-2,5E+03\n",
        '-1,"0,1"\n0,inf\n3,-2500',
        "0xBC00,0x2e66\n0x0000,0b0111110000000000\n0x4200,0xe8e2",
        saved(np.save, VALUES),
        saved(np.save, np.asfortranarray(VALUES.astype(">f8"))),
        saved(np.save, np.rec.fromarrays([X, Y])),
        saved(np.savez, y=Y, x=X),
        saved(np.savez_compressed, X, Y),
        safetensors.torch.save({"x": torch.tensor(X).bfloat16(), "y": torch.tensor(Y)}),
    ],
    ids=range(15),
)
def test_tables_as_they_are_saved(read, contents):
    assert_same_bits(np.column_stack(read(contents)), VALUES)


def test_bit_patterns_on_request(read):
    bits = VALUES.view(np.int16)
    for contents in (saved(np.save, bits), "\n".join(f"{x},{y}" for x, y in bits)):
        assert_same_bits(np.column_stack(read(contents, bits=True)), VALUES)


def test_arrays_that_lost_their_dtype(read):
    assert read(saved(np.save, VALUES.astype(ml_dtypes.bfloat16)), "bf16").x.tolist() == [-1, 0, 3]
    bytes_only = saved(np.save, np.ones((1, 2), ml_dtypes.float8_e4m3fn))
    assert read(bytes_only, "e4m3fn", bits=True).y == 1
    assert read(saved(np.save, np.ones((1, 2), ml_dtypes.float8_e5m2)), "e5m2", bits=True).y == 1
    with pytest.raises(ValueError, match="lost its dtype"):
        read(bytes_only, "e4m3fn")


def test_rounding_is_correct_from_the_text(read):
    """Through float64, this would become a tie and round down."""
    assert read("1,2049.000000000000000000001", round=True).y == 2050
    with pytest.warns(UserWarning, match="rows 0 and 1: 1.0 and 1.0001 both become 1.0"):
        assert read(saved(np.save, [[1, 0.1], [1.0001, 1e9]]), round=True).y[1] == math.inf


def test_several_columns(read):
    assert read(saved(np.savez, x=[[1, 2]], y=[[3, 4, 5]])).y.tolist() == [[3, 4, 5]]
    assert read("1,2,3,4", inputs=1).y.tolist() == [[2, 3, 4]]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("1\t1,024\n", 'line 1, column 2: the comma in "1,024" may be'),
        ("1;2,5\n1.024;3\n", 'line 1, column 2: the comma in "2,5" may be'),
        ("1;2.048\n", 'the point in "2.048" may be'),
        ("x,y\n\u20131,\u20132\n3,4\n", "line 2, column 1"),
        ("x\n0,5\n1,5\n", "names one column"),
        (",x,y\nunit,m,s\n0,1,2\n", "row numbers"),
        ("target,x1,x2\n0,1,2\n", "target before x2"),
        ("1,0x1ffff\n", "nor a float16 bit pattern of 4 digits"),
        (saved(np.save, [[1, 0.1]]), r"table\[0, 1\] is 0.1, which is not a float16"),
        (saved(np.save, [[1, math.nan]]), "row 0, column 2 is nan"),
        (saved(np.save, [["a", "b"]]), "real numbers"),
        (saved(np.save, np.array([[1, None]])), "cannot be read"),
        (saved(np.save, VALUES)[:-1], "cannot be read"),
        (saved(np.savez, x=X, y=Y[1:]), "3 and 2 rows"),
        (saved(np.savez, a=X, b=Y), "'x' and 'y'"),
    ],
    ids=range(15),
)
def test_what_cannot_be_read_says_why(read, contents, message):
    with pytest.raises(en.ExactnetError, match=message):
        read(contents)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float8_e5m2])
def test_tensors_work_wherever_arrays_do(dtype):
    fmt, x = en.Format(dtype), torch.tensor([[1.0, 2], [4, 0.5]], requires_grad=True).to(dtype).T
    net = en.construct(x, x[:, 0], en.Activation("relu", fmt))
    assert net(x).tolist() == [1, 2]
    assert en.ordered_sum(x[0], fmt) == 5
    assert en.Network([(x, x[1])], net.activation)(torch.tensor([[0, 1]])).tolist() == [[6, 1]]


def test_public_objects_pickle_and_have_useful_reprs(read):
    relu = en.Activation("relu", "e5m2")
    net = en.construct([1, 2], [3, 4], relu)
    objects = [
        *(HALF, relu, relu.with_infinities(0, 1), relu.perturbed(1), net, net.layers[0]),
        en.Activation.any_of(relu, relu.perturbed(1)),
        en.Activation.capture(torch.sigmoid, "float32"),
        *(en.verify(net, [1], [5]), en.output_bounds(net, [1]), en.audit(relu), read(TABLE)),
        *(
            en.check_distinguishable(relu),
            en.widest_interval(relu),
            en.count_separating_points(relu),
        ),
        *(en.sum_bounds([1, 2], HALF), en.estimate_sum_bounds([1, 2], HALF), en.Order((0, 1))),
        *(en.reveal_order(np.sum, 4, "float32"), en.AllOrders(3), en.AllTrees(3)),
        *(en.Execution("pairwise"), en.Scope(), en.Interval(0, 1), en.Piecewise([0], [1, 2])),
        *(en.Runtime("torch"), next(en.paper.claims(["e5m2"]))),
    ]
    for each in objects:
        assert repr(pickle.loads(pickle.dumps(each))) == repr(each)
        assert " at 0x" not in repr(each)


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_every_printed_value_reads_back(name):
    fmt = en.Format(name)
    values = fmt.values()
    for show in (
        str,
        lambda x: repr(float(x)),
        lambda x: float(x).hex(),
        lambda x: f"{float(x):.18e}",
    ):
        assert_same_bits([fmt._core.parse(show(x)) for x in values], values)
