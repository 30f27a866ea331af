"""A public name, argument or flag is a promise, so none comes or goes unnoticed."""

import argparse
import ast
import inspect
from functools import cached_property
from pathlib import Path

import exactnet as en
from exactnet._base import errors as _errors
from exactnet._cli import _parser
from support import DATA

RELU = en.Activation("relu", "float8_e5m2")


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


def members(name, kind):
    for member in sorted({*dir(kind), *getattr(kind, "__dataclass_fields__", ())}):
        value = getattr(kind, member, None)
        is_builtin = value is not None and value in (
            vars(BaseException).get(member),
            vars(tuple).get(member),
        )
        if member == "__call__" or not (member.startswith("_") or is_builtin):
            is_method = inspect.isroutine(value) and not isinstance(value, cached_property)
            yield f"{name}.{member}{signature(value) if is_method else ''}"


def names(module):
    for name in module.__all__:
        value = getattr(module, name)
        is_error = inspect.isclass(value) and issubclass(value, Exception)
        if inspect.ismodule(value):
            yield from (f"{name}.{line}" for line in names(value))
        elif is_error:
            yield f"{name} < {', '.join(base.__name__ for base in value.__bases__)}"
        else:
            yield name + (signature(value) if callable(value) else "")
        if inspect.isclass(value):
            yield from members(name, value)


def flags():
    (commands,) = (a for a in _parser()._actions if isinstance(a, argparse._SubParsersAction))
    for command, parser in commands.choices.items():
        for action in parser._actions[1:]:
            yield f"exactnet {command} {' '.join(action.option_strings) or action.dest.upper()}"


def test_the_interface_is_the_recorded_one():
    """Lines may be added to the record, and a line may gain an optional argument."""
    assert [*names(en), *flags()] == (DATA / "interface.txt").read_text().splitlines()


def test_no_module_goes_round_the_order_of_folders_by_importing_a_public_name():
    """The import linter cannot see where `from .. import Network` leads."""
    package, taken = Path(en.__file__).parent, set()
    for path in package.rglob("*.py"):
        depth = len(path.relative_to(package).parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            is_from = isinstance(node, ast.ImportFrom)
            if is_from and (node.level, node.module) in [(depth, None), (0, "exactnet")]:
                taken |= {each.name for each in node.names}
    assert taken == {"_native", "_pickles"}


def test_every_error_can_be_imported():
    errors = [kind for _, kind in inspect.getmembers(_errors, inspect.isclass)]
    errors = [kind for kind in errors if issubclass(kind, Exception)]
    assert len(errors) >= 15
    assert [getattr(en, kind.__name__) for kind in errors] == errors


def test_the_type_of_every_result_can_be_imported(tmp_path):
    audit = en.audit(RELU)
    bounds = en.output_bounds(en.Network([([[1, 1, 1]], [0])], RELU), [[8, 1, 1]])
    (tmp_path / "table.csv").write_text("1,2\n")
    for result in [
        audit,
        audit.regions[0],
        audit.flushed,
        audit.worst_by_steps[0],
        bounds,
        bounds.difference,
        en.check_distinguishable(RELU),
        en.count_separating_points(RELU),
        en.estimate_sum_bounds([1], "float16"),
        en.read_table(tmp_path / "table.csv", "float16"),
        en.reveal_order(sum, 2, "float32"),
        en.sum_bounds([1], "float16"),
        en.widest_interval(RELU),
    ]:
        assert getattr(en, type(result).__name__) is type(result)
