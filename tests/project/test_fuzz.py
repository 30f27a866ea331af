"""Whatever a parser is given, it gives a result or one of the package's errors for bad input."""

import ast
import contextlib
import copy
import io
import json
import pickle
import re
import tracemalloc
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnet as en
from support import DATA, by_tier, read_container, write_container

RUNS = settings(max_examples=by_tier(130, 400))
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-3, 70) | st.sampled_from([2**31, 2**64, 0.5, "table"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("kind"), inner),
    max_leaves=4,
)


@contextlib.contextmanager
def bad_input_only():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        try:
            yield
        except en.ExactnetError as error:
            if not isinstance(error, ValueError | TypeError):
                raise


def texts(words, *more):
    pieces = st.sampled_from([*words.split(), *more]) | st.text(max_size=2)
    return st.lists(pieces, max_size=14).map("".join)


@st.composite
def damaged(draw, contents):
    for _ in range(draw(st.integers(1, 3))):
        start, length = draw(st.integers(0, min(len(contents), 700))), draw(st.integers(0, 4))
        patch = draw(st.binary(max_size=4) | st.sampled_from([b"9" * 12, b"-1", b"\xff" * 4]))
        contents = (
            contents[:start]
            + patch
            + contents[start + draw(st.sampled_from([length, len(patch)])) :]
        )
    return contents


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "file"


def places(value):
    """Each container in some JSON, with each of its keys."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    return [place for key in keys for place in [(value, key), *places(value[key])]]


@RUNS
@given(data=st.data())
def test_network_files_with_a_valid_checksum(data, path):
    description, tensors = copy.deepcopy(read_container(DATA / "version-1.safetensors"))
    if data.draw(st.booleans()):
        container, key = data.draw(st.sampled_from(places(description)))
        container[key] = data.draw(JSON)
    else:
        name = data.draw(st.sampled_from(sorted(tensors)))
        contents = data.draw(damaged(tensors[name].tobytes()))
        tensors[name] = np.frombuffer(contents[: len(contents) // 4 * 4], tensors[name].dtype)
    write_container(path, description, tensors)
    with bad_input_only():
        net = en.load(path)
        x = np.ones((1, min(net.widths[0], 9)))
        en.verify(net, x, np.zeros((1, net.widths[-1])))
        assert pickle.dumps(pickle.loads(pickle.dumps(net))) == pickle.dumps(net)


@RUNS
@given(contents=damaged((DATA / "version-1.safetensors").read_bytes()))
def test_damaged_network_files(contents, path):
    path.write_bytes(contents)
    with bad_input_only():
        assert repr(en.load(path)) == repr(en.load(DATA / "version-1.safetensors"))


CELLS = texts("0 1 25 . , ; - e inf nan 0x p 0b x y index ``` # 3c00 99999999999", *' \t\n\r"\0')


@RUNS
@given(
    text=CELLS,
    fmt=st.sampled_from(["f16", "e2m1fn", "f64"]),
    option=st.sampled_from(
        [
            {},
            {"round": True},
            {"bits": True},
            {"header": True},
            {"columns": [1, "x"]},
            {"decimal": ","},
        ]
    ),
)
def test_text_tables(text, fmt, option, path):
    for contents in (text, f"1,2\n{text},{text}\n3,4"):
        path.write_bytes(contents.encode())
        with bad_input_only():
            x, y = en.read_table(path, fmt, **option)
            assert len(x) == len(y) > 0


def array_files():
    for save in (np.save, np.savez, np.savez_compressed):
        save(file := io.BytesIO(), np.ones((3, 2), np.float16))
        yield file.getvalue()
    header = json.dumps({"t": {"dtype": "BF16", "shape": [1, 2], "data_offsets": [0, 4]}}).encode()
    yield len(header).to_bytes(8, "little") + header + bytes(4)


@RUNS
@given(contents=st.sampled_from(list(array_files())).flatmap(damaged))
def test_files_of_arrays(contents, path):
    path.write_bytes(contents)
    for read in (en.read_table, en.Activation.load):
        with bad_input_only():
            read(path, "float16")


@pytest.mark.parametrize("shape", [(10**9, 2), (10**11, 0), (0, 10**11)])
def test_a_header_alone_allocates_nothing(shape, path):
    with path.open("wb") as file:
        header = {"descr": "<f2", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
    tracemalloc.start()
    with pytest.raises(en.ExactnetError):
        en.read_table(path, "float16")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**25


@RUNS
@given(texts(f"( ) (( )) , + 0 1 2 3 -1 lanes blocks random pairwise numpy {10**20}", " "))
def test_orders(text):
    with bad_input_only():
        order = en.Order(text)
        assert en.Order(str(order)) == order
        en.ordered_sum([1] * (order.terms or 5), "float16", order)


@pytest.mark.parametrize("text", ["(" * 10**6, "lanes(2, " * 10**5, "(0, " * 10**5], ids=range(3))
def test_deeply_nested_orders(text):
    with pytest.raises(en.ExactnetError):
        en.Order(text)


@RUNS
@given(texts("e m f fp float bf 0 1 4 5 8 11 16 52 99999999999 _ - + . fn uz torch."))
def test_format_names(text):
    with bad_input_only():
        fmt = en.Format(text)
        assert en.Format(fmt.name) == fmt


FORMULA_WORDS = "x x x pi ( ( ) ) , + - * / ** < >= = 0 1 2.5 1e3 1e-999 _ . e alpha"
FORMULA_CALLS = "exp( log( sqrt( sin( erfc( abs( max( where( celu( gelu( softplus("


@RUNS
@given(texts(f"{FORMULA_WORDS} {FORMULA_CALLS}", " ", "\n"))
def test_formulas(text):
    """Whatever is accepted is an expression to Python as well, and reads back from its name."""
    for formula in (text, f"exp({text})", f"x*{text})", f"where(x<{text},1,x)"):
        with bad_input_only():
            activation = en.Activation.from_formula(formula, "float32")
            # Python alone refuses an integer that begins with 0.
            ast.parse(re.sub(r"\b0[0_]*(?=\d)", "", " ".join(formula.split())), mode="eval")
            x = [-np.inf, -1, 0, 1e-45, 0.3, 3e38, np.inf, np.nan]
            again = pickle.loads(pickle.dumps(activation))
            np.testing.assert_array_equal(again(np.float32(x)), activation(np.float32(x)))


@RUNS
@given(text=damaged(b"where(x < 1e3, x * sigmoid(1.702 * x), hardtanh(x, max_val=2) ** -3)"))
def test_damaged_formulas_in_a_file(text, path):
    en.Activation("x / 2", "float32").save(path)
    description, tensors = read_container(path)
    description["activation"][0]["formula"] = text.decode("latin-1")
    write_container(path, description, tensors)
    with bad_input_only():
        assert en.Activation.load(path)([1, 2000]).shape == (2,)


@pytest.mark.parametrize(
    "call",
    [
        en.Format,
        en.Order,
        en.Scope,
        en.set_backend,
        lambda text: en.Format("float16", overflow=text),
        lambda text: en.Format("float16").round(1.0, rounding=text),
        lambda text: en.Format("float16").round(np.ones(5000, np.float32), rounding=text),
        lambda text: en.Format("float16").add([1, 2], 1, rounding=text),
        lambda text: en.Activation(text, "float16"),
        lambda text: en.Activation.from_formula(text, "float16"),
        lambda text: en.Activation("relu", "float8_e5m2").perturbed(1, text),
        lambda text: en.audit(en.Activation("relu", "float8_e5m2"), text),
        lambda text: en.construct([1], [1], en.Activation("relu", "float8_e5m2"), layout=text),
        *(
            lambda text, field=field: en.Execution(**{field: text})
            for field in ("bias_position", "rounding", "narrowed", "engine", "operands")
        ),
    ],
)
def test_a_lone_surrogate_in_a_name_is_bad_input(call):
    with pytest.raises(en.InputError, match=r"'a\\ud800'"):
        call("a\ud800")
