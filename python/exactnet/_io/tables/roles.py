"""Refusing a table whose headings contradict the rule that inputs come first, then targets."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..._base.errors import InputError
from .columns import CHOOSE

# What may follow a name: an index, a common qualifier, a unit.
_REST = r"s?[ _.]?(\d*|true|pred|hat|train|test|values?)\s*([(\[].*)?"
_INPUT = re.compile(rf"(x|in|input|feature){_REST}", re.I)
_TARGET = re.compile(
    rf"(y|out|output|target|label|class|result|response|expected|prediction){_REST}|\w+\(x\)", re.I
)


def check_roles(
    path: Path, names: Sequence[str], inputs: int, is_count_known: bool, is_order_known: bool
) -> None:
    """The first `inputs` of the columns with these `names` are about to be taken as inputs."""
    if inputs >= len(names):
        return
    early = [
        name
        for column, name in enumerate(names[:inputs])
        if _TARGET.fullmatch(name) and not _is_coordinate(names, column, is_count_known)
    ]
    late = [name for name in names[inputs:] if _INPUT.fullmatch(name)]
    ends_in_targets = all(map(_TARGET.fullmatch, names[inputs:]))
    if early and ends_in_targets and not is_count_known:
        raise InputError(
            f"{path}: {early[0]} may be an input or a target beside {names[-1]}; "
            f"say how many columns are inputs with --inputs (inputs=), or {CHOOSE}"
        )
    if is_order_known:
        return
    if early and not ends_in_targets:
        found = f"has {early[0]} before {names[-1]}"
    elif late:
        found = f"has {late[0]} where a target belongs"
    else:
        return
    raise InputError(f"{path} {found}; inputs come first, then targets, so {CHOOSE}")


def _is_coordinate(names: Sequence[str], column: int, is_count_known: bool) -> bool:
    """The y of x,y,z and of x,y,label is an input, but that of x,y,weight may be the target."""
    letters = [name[:1].lower() for name in names]
    if not column or letters[column - 1 : column + 1] != ["x", "y"]:
        return False
    has_other_target = letters[-1] != "y" and _TARGET.fullmatch(names[-1])
    is_before_z = re.fullmatch(f"z{_REST}", names[column + 1], re.I)
    return bool(is_count_known or has_other_target or is_before_z)
