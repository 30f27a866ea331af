"""Every public name is documented in full, and has its place in the reference."""

import builtins
import inspect
import re
from pathlib import Path

import griffe
import pytest

import exactnet as en
from public_names import DOCUMENTED, EXPORTED, is_property

REFERENCE = Path(__file__).parents[2] / "docs/reference"
# The package makes these, so their docstrings describe their attributes and no parameters.
RESULTS = {
    *("Audit", "Case", "Defect", "Difference", "Layer", "LayerValues", "MatmulBounds"),
    *("OutputBounds", "Quantized", "Region", "RevealedMatmul", "RevealedOrder", "SeparatingCount"),
    *("Separation", "SumBounds", "SumEstimate", "Table", "Tile", "Verdict", "WidestInterval"),
    "paper.Claim",
}
# These raise only what the reference's first page says of every name.
WITHOUT_ERRORS = {
    "available_backends",
    "Elementwise",
    "Piecewise.__call__",
    "paper.lemma_10",
    "Quantized.dequantize",
}

CLASSES = {name for name, value in EXPORTED.items() if inspect.isclass(value)}
ERRORS = {name for name in CLASSES if issubclass(EXPORTED[name], Exception)}
PROPERTIES = {name for name, value in DOCUMENTED.items() if is_property(value)}
CALLED = DOCUMENTED.keys() - PROPERTIES - ERRORS - RESULTS


def for_each(names):
    return pytest.mark.parametrize("name", sorted(names))


def docstring(name):
    return inspect.cleandoc(DOCUMENTED[name].__doc__ or "")


def section(name, kind):
    """Its entries, as the parser that builds the reference reads them."""
    sections = griffe.Docstring(docstring(name)).parse("numpy", warnings=False)
    return [entry for each in sections if each.kind.value == kind for entry in each.value]


def described(name, kind):
    entries = section(name, kind)
    assert all(entry.description for entry in entries)
    return [each.lstrip("*") for entry in entries for each in entry.name.split(", ")]


@for_each(DOCUMENTED)
def test_it_opens_with_a_sentence(name):
    assert docstring(name).partition("\n\n")[0].endswith(".")


@for_each(CALLED)
def test_it_describes_its_parameters(name):
    parameters = [each for each in inspect.signature(DOCUMENTED[name]).parameters if each != "self"]
    assert described(name, "parameters") == parameters


@for_each(CALLED - CLASSES)
def test_it_says_what_it_returns(name):
    has_result = inspect.signature(DOCUMENTED[name]).return_annotation is not None
    assert bool(section(name, "returns") or section(name, "yields")) == has_result


@for_each(CALLED)
def test_it_says_what_it_raises(name):
    errors = section(name, "raises")
    assert bool(errors) == (name not in WITHOUT_ERRORS)
    for error in errors:
        assert error.annotation in ERRORS or hasattr(builtins, error.annotation)
        assert error.description


@for_each(CALLED)
def test_one_that_takes_floats_speaks_of_those_that_are_not_finite(name):
    """It may also point to another entry. Whether what it says is true is for a reader to judge."""
    types = " ".join(str(entry.annotation) for entry in section(name, "parameters"))
    if re.search(r"\b(array_like(?! of int)|float)\b", types):
        assert re.search(r"NaN|finit|\b[Aa]s\s+(for|in)\b", docstring(name))


@for_each(RESULTS)
def test_a_result_describes_its_attributes(name):
    kind = EXPORTED[name]
    own = [base for base in kind.__mro__ if base is kind or base not in EXPORTED.values()]
    fields = [each for base in own for each in inspect.get_annotations(base) if each[0] != "_"]
    assert sorted(described(name, "attributes")) == sorted(fields)


@for_each(DOCUMENTED)
def test_it_has_an_example(name):
    assert ">>>" in str(section(name, "examples"))


def test_every_name_is_in_the_reference_once():
    pages = "".join(page.read_text("utf-8") for page in REFERENCE.glob("*.md"))
    assert sorted(re.findall(r"^::: exactnet\.(\S+)", pages, re.MULTILINE)) == sorted(EXPORTED)
    # The walk leaves out only what is neither a class nor a function.
    assert set(en.__all__) - EXPORTED.keys() == {"__version__", "paper", "testing"}
