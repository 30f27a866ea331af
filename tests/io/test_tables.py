import io
import math
import pickle
import tracemalloc
from itertools import count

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
        safetensors.torch.save(
            {"x": torch.tensor(X), "y": torch.tensor(Y), "mask": torch.ones(5, dtype=torch.bool)}
        ),
        saved(np.savez, x=X, y=Y, notes=np.array([None])),
        f"```csv\n{TABLE}```\n",
        TABLE.replace("y", "2x"),
        TABLE.replace("y", "1/x"),
        saved(np.savetxt, VALUES, header="x,y"),
        # Row numbers, as pandas and R write them.
        *(
            f"{headings}\n0,-1,0.1\n1,0,inf\n2,3,-2500\n"
            for headings in (",x,y", ",0,1", ",x,y\nunit,m,s", "Unnamed: 0,x,y", "index,x,y")
        ),
        ",Unnamed: 0,x,y\n0,0,-1,0.1\n1,1,0,inf\n2,2,3,-2500\n",
        '"","x","y"\n"1",-1,0.1\n"2",0,Inf\n"3",3,-2500\n',
        '"";"x";"y"\n"1";-1;0,1\n"2";0;Inf\n"3";3;-2500\n',
        '"X","x","y"\n1,-1,0.1\n2,0,Inf\n3,3,-2500\n',
        saved(np.save, np.rec.fromarrays([range(3), X, Y], names="index,x,y")),
    ],
    ids=count(),
)
def test_tables_as_they_are_saved(read, contents):
    assert_same_bits(np.column_stack(read(contents)), VALUES)


def test_row_numbers_need_not_be_values_of_the_format(read):
    x = HALF.values()[::4]
    text = ",x,y\n" + "".join(f"{row},{float(each)},1\n" for row, each in enumerate(x))
    assert_same_bits(read(text).x, x)
    records = np.rec.fromarrays([range(len(x)), x, x], names="index,x,y")
    assert_same_bits(read(saved(np.save, records)).x, x)
    with pytest.raises(ValueError, match=f"line {len(x) + 2}, column 3"):
        read(text + "0,1,2049\n")


@pytest.mark.parametrize(
    ("text", "options", "x"),
    [
        ("index,y\n0,5\n1,6\n", {}, [0, 1]),
        ("index,t,y\n1.5,7,5\n2,8,6\n", {}, [[1.5, 7], [2, 8]]),
        ("index,t,y\n0,7,5\n1,8,6\n", {"inputs": 2}, [[0, 7], [1, 8]]),
        ("X,Y,Z\n1,7,5\n2,8,6\n", {}, [[1, 7], [2, 8]]),
        ("x,y,z\n1,7,5\n", {}, [[1, 7]]),
        ("x,y,label\n1,7,5\n", {}, [[1, 7]]),
        ("x,y,height\n1,7,5\n", {"inputs": 2}, [[1, 7]]),
        ("year,xp,yield\n1,7,5\n", {}, [[1, 7]]),
        ('"","x","y"\n"Fiat",1,2\n', {}, [1]),
        (",x,y\n9,1,2\n4,3,4\n", {"inputs": 1}, [1, 3]),
        ("0,5\n1,25\n", {}, [0, 1]),
        ("1,125;0,5\n", {}, [1.125]),
        ("0,5 1,25\n", {"decimal": ","}, [0.5]),
        ('"1,125",2\n', {"decimal": ","}, [1.125]),
        (saved(np.savez, a=[1], b=[2], c=[[3, 4]]), {"columns": ["a", "b", "c"]}, [[1, 2]]),
        ("x,y\n0,1\n2,3\n", {}, [0, 2]),
        ("# x,y\n0,1\n2,3\n", {}, [0, 2]),
        ("0,1\n2.0,0.5\n3.0,7.0\n", {"header": True}, [2, 3]),
        ("0,1\n2.0,0.5\n3.0,7.0\n", {"header": False}, [0, 2, 3]),
        ("A title\n\n2x,3x\n2,3\n", {"header": True}, [2]),
        ("x,y\n2,3\n", {"header": True}, [2]),
        ("One, two, three\n2,3\n", {"header": False}, [2]),
        ("y,x\n1,2\n", {"columns": ["x", "y"]}, [2]),
        ("# y x\n1,2\n", {"columns": ["x", "y"]}, [2]),
        ("1,2,3\n", {"columns": np.array([2, 0])}, [3]),
        ("0,1,2\n5,6,7\n", {"columns": [1, 0], "header": True}, [6]),
        ("name,x,y,note\nab,1,2,\ncd,3,4,a b c\n", {"columns": ["x", 2]}, [1, 3]),
        (",x,y\n0,7,5\n", {"columns": [0, 1, 2]}, [[0, 7]]),
        (saved(np.save, [[1, 0.1, 3]]), {"columns": [2, 0]}, [3]),
        (saved(np.save, np.rec.fromarrays([Y, X], names="y,x")), {"columns": ["x", "y"]}, X),
        (saved(np.savez, a=X, b=Y, c=[0.1]), {"columns": ["a", "b"]}, X),
    ],
    ids=count(),
)
def test_headings_and_columns_that_are_not_in_doubt(read, text, options, x):
    assert read(text, **options).x.tolist() == list(x)


@pytest.mark.parametrize(
    ("text", "option", "readings"),
    [
        ("0,1\n2,5\n3,7\n", "header", [(True, [2, 3]), (False, [0, 2, 3])]),
        ("# my data\n0,1\n2,3\n", "header", [(True, [2]), (False, [0, 2])]),
        (",x,y\n9,1,2\n4,3,4\n", "columns", [(["x", "y"], [1, 3]), ([0, 2], [9, 4])]),
        (",x,y\n0,1,2\nTotal,1,2\n", "columns", [(["x", "y"], [1, 1])]),
        ("index,x,y\n9,1,2\n", "columns", [(["x", "y"], [1]), ([0, 1, 2], [[9, 1]])]),
        ("id,x,y\n1,1,2\n2,3,4\n", "columns", [(["x", "y"], [1, 3])]),
        ("ID,x,y\n17,1,2\n5,3,4\n", "columns", [(["x", "y"], [1, 3])]),
        ("X,a,b\n1,5,2\n2,3,4\n", "columns", [(["a", "b"], [5, 3])]),
        ("y,a,b\n1,2,3\n", "columns", [(["a", "b", "y"], [[2, 3]]), ([0, 1, 2], [[1, 2]])]),
        ("a,Label,b\n1,2,3\n", "columns", [([0, 2, 1], [[1, 3]])]),
        ("x,y,weight\n1,2,3\n", "columns", [(["x", "y"], [1])]),
        ("y [V],time\n1,2\n", "columns", [([1, 0], [2])]),
        ("gelu(x),t\n1,2\n", "columns", [([1, 0], [2])]),
        ("price,x1,x2\n1,2,3\n", "columns", [([1, 2, 0], [[2, 3]])]),
        ("x,y1,y2\n1,2,3\n", "inputs", [(1, [1]), (2, [[1, 2]])]),
        ("value\n0,5\n3,25\n", "decimal", [(".", [0, 3])]),
        ("1,125;2\n", "decimal", [(",", [1.125])]),
        ("1,125\t2\n", "decimal", [(",", [1.125])]),
        ("1.125;2\n", "decimal", [(".", [1.125])]),
        ("65500,1\n", "round", [(True, [65504])]),
        (saved(np.savez, x=[1], X=[2], y=[3]), "columns", [(["x", "y"], [1]), (["X", "y"], [2])]),
    ],
    ids=count(),
)
def test_a_file_with_two_readings_is_refused_until_the_option_is_given(
    read, text, option, readings
):
    with pytest.raises(en.InputError, match=rf"--{option}.* \({option}="):
        read(text)
    for value, x in readings:
        assert read(text, **{option: value}).x.tolist() == x


@pytest.mark.parametrize(
    ("fmt", "texts", "value"),
    [
        ("e4m3fn", "450 450. 450.0 4.5e2 4.5E+02 +450", 448),
        ("e5m2", "-1000 -1e3 -1e+03 \u22121000.0", -1024),
        ("float16", "50000 5e4", 49984),
        ("bfloat16", "100000 1e+05", 99840),
        ("float32", "123456790 123456790.0", 123456792),
    ],
)
def test_a_whole_number_is_not_taken_for_another_value(read, fmt, texts, value):
    for text in texts.split():
        with pytest.raises(en.InputError, match=r"line 1, column 2: .* the nearest is"):
            read(f"1,{text}", fmt)
        assert read(f"1,{text}", fmt, round=True).y == value


@pytest.mark.parametrize(
    ("fmt", "last_inside", "beyond"),
    [
        (HALF, 65519, [65520, 70000, -70000]),
        (en.Format("float16", overflow="saturate"), 65519, [65520, -1e9]),
        (en.Format("e4m3fn"), 464, [465]),
        (en.Format("e2m1fn"), 6.9, [7, -100]),
    ],
    ids=str,
)
def test_rounding_stays_inside_the_range(read, fmt, last_inside, beyond):
    for write in (lambda row: "{},{}".format(*row), lambda row: saved(np.save, [row])):
        assert read(write([1, last_inside]), fmt, round=True).y == fmt.greatest
        for row in (row for number in beyond for row in ([1, number], [number, 1])):
            with pytest.raises(en.InputError, match=r"outside the range|beyond the greatest"):
                read(write(row), fmt, round=True)


def test_rounding_makes_no_infinity_and_loses_none(read):
    assert read("1,-inf\n2,0x7c00", round=True).y.tolist() == [-math.inf, math.inf]
    for contents, fmt in [
        ("1,1e400", "float64"),
        ("1,0x1p2000", "float16"),
        (saved(np.save, [[1, math.inf]]), "e2m1fn"),
    ]:
        with pytest.raises(en.InputError, match="outside the range"):
            read(contents, fmt, round=True)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["x", "z"], r"no column 'z'; it has the headings \['x', 'y', 'y'\]"),
        ([0, 3], "no column 3; .* numbered from 0"),
        (["x", "y"], "several columns named 'y'"),
        ([], "columns is empty"),
        ("x,y", "must be a list"),
    ],
)
def test_a_wrong_choice_of_columns(read, columns, message):
    with pytest.raises(en.ExactnetError, match=message):
        read("x,y,y\n1,2,3\n", columns=columns)


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fnuz, torch.float8_e5m2fnuz])
def test_safetensors_of_the_fnuz_formats(read, dtype):
    contents = safetensors.torch.save({"table": torch.tensor([[1.5, -2], [0.25, 96]]).to(dtype)})
    assert np.column_stack(read(contents, dtype)).tolist() == [[1.5, -2], [0.25, 96]]


def test_a_kernel_file_is_read_as_a_table_is(tmp_path):
    (path := tmp_path / "kernel").write_text(",x,y\n0,1,5\n1,2,nan\n")
    assert str(en.Activation.load(path, HALF)([1, 2]).tolist()) == "[5.0, nan]"
    path.write_bytes(saved(np.save, np.rec.fromarrays([range(3), X, Y], names="index,x,y")))
    assert_same_bits(en.Activation.load(path, HALF)(X), Y)
    path.write_text("# y,x\n1,2\n")
    with pytest.raises(ValueError, match="y before x"):
        en.Activation.load(path, HALF)
    path.write_text("0,1\n1,2\n")
    with pytest.raises(ValueError, match="--no-header"):
        en.Activation.load(path, HALF)
    assert en.Activation.load(path, HALF, header=False)(0) == 1
    assert en.Activation.load(path, HALF, header=True, columns=[1, 0])(2) == 1
    path.write_text("1,125;65500\n")
    assert en.Activation.load(path, HALF, round=True, decimal=",")(1.125) == 65504


def test_text_takes_the_memory_of_its_numbers_and_not_of_its_characters(tmp_path):
    def peak(rows):
        np.savetxt(tmp_path / "table", np.full((rows, 4), 1.5))
        tracemalloc.start()
        assert len(en.read_table(tmp_path / "table", HALF).x) == rows
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(30_000) - peak(10_000) < 2 * 8 * 4 * 20_000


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
        assert read(saved(np.save, [[1, 0.1], [1.0001, 2049]]), round=True).y[1] == 2048


def test_several_columns(read):
    assert read(saved(np.savez, x=[[1, 2]], y=[[3, 4, 5]])).y.tolist() == [[3, 4, 5]]
    assert read("1,2,3,4", inputs=1).y.tolist() == [[2, 3, 4]]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("1\t1,024\n", 'line 1, column 2: the comma in "1,024" may be'),
        ("1;2,5\n1.024;3\n", 'line 2, column 1: the point in "1.024" may be'),
        ("1;2.048\n", 'the point in "2.048" may be'),
        ("x,y\n\u20131,\u20132\n3,4\n", "line 2, column 1"),
        ("x\n0,5\n1,5\n", "may be two columns, or one number"),
        ("x;y\n0,5;1\n1;-2.500\n", 'line 3, column 2: the point in "-2.500" may be'),
        ("1;2,5\n1.25;3\n", 'line 2, column 1: "1.25" has a different decimal mark from "2,5"'),
        ("x,y\n1,2\n3,4\nthe end\n", "line 4 has 1 column"),
        ("0.5,2\n3,4\n5", "line 3 has 1 column"),
        ("x\ty\n1\t2\nTotal: 1, in all\n", "line 3 has 1 column"),
        ("x,y\n1,2\n,4\n", "line 3, column 1: the cell is empty"),
        ('1,2\n3,"4\n5"\n', "line 2, column 2"),
        ("2x,3x\n1,2\n", "line 1, column 1: .* pass --header"),
        (",y\n0,1\n1,2\n", "1 column.* left out as row numbers"),
        (saved(np.savetxt, VALUES, header="y,x"), "y before x"),
        (saved(np.savetxt, VALUES, header="y,x", delimiter=","), "y before x"),
        (saved(np.savetxt, VALUES, header="notes\ny x", delimiter="\t"), "y before x"),
        (saved(np.save, np.rec.fromarrays([Y, X], names="y,x")), "y before x"),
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
    ids=count(),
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
def test_every_printed_value_reads_back(read, name):
    fmt = en.Format(name)
    values = fmt.values()
    for show in (
        np.format_float_scientific if name == "float16" else str,
        lambda x: repr(float(x)),
        lambda x: float(x).hex(),
        lambda x: f"{float(x):.18e}",
    ):
        assert_same_bits(read("".join(f"1,{show(x)}\n" for x in values), fmt).y, values)
