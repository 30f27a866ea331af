"""Choosing how arithmetic is carried out. Every back end gives the same bits."""

from .. import _native
from .arguments import expect


def set_backend(name: str | None) -> None:
    """Force a back end in this process. None returns to EXACTNET_BACKEND, or else the fastest."""
    _native.set_backend(None if name is None else expect(name, str, "name", "a string or None"))
