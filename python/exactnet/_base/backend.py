"""Choosing how arithmetic is carried out. Every back end gives the same bits."""

from .. import _native
from .arguments import expect


def available_backends() -> list[str]:
    """The back ends that this CPU can run, slowest first."""
    return _native.available_backends()


def get_backend() -> str:
    return _native.get_backend()


def set_backend(name: str | None) -> None:
    """Force a back end in this process. None returns to EXACTNET_BACKEND, or else the fastest."""
    _native.set_backend(None if name is None else expect(name, str, "name", "a string or None"))
