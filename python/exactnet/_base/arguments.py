"""Checking arguments that are not arrays."""

import operator
import os
import reprlib
from typing import SupportsIndex, TypeVar, cast

import numpy as np

from .errors import ArgumentTypeError, InputError

T = TypeVar("T")


def expect(value: object, kind: type[T], name: str, wanted: str | None = None) -> T:
    """Return `value` if it is a `kind`."""
    if not isinstance(value, kind):
        raise wrong_type(value, name, wanted or f"an exactnet.{kind.__name__}")
    return value


def as_path(path: object) -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        raise wrong_type(path, "path", "a string or a path")
    return os.fsdecode(path)


def as_count(value: object, name: str, least: int = 0, most: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise wrong_type(value, name, "an integer")
    count = operator.index(cast(SupportsIndex, value))
    if not least <= count <= most:
        raise InputError(f"{name} is {brief(count)}; it must be from {least} to {most}")
    return count


def as_flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise wrong_type(value, name, "True or False")
    return bool(value)


def wrong_type(value: object, name: str, wanted: str) -> ArgumentTypeError:
    return ArgumentTypeError(f"{name} must be {wanted}, not {brief(value)}")


def brief(value: object) -> str:
    """A repr that stays short, however deep or long the value is."""
    if isinstance(value, int) and value.bit_length() > 1000:
        return f"an integer of {value.bit_length()} bits"
    return reprlib.repr(value)
