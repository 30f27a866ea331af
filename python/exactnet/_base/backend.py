"""Choosing how arithmetic is carried out. Every back end returns the same bits."""

from .. import _native
from .arguments import expect


def available_backends() -> list[str]:
    """The back ends that this CPU can run.

    A back end is the code that carries out the arithmetic. All return the same bits, at different
    speeds.

    Returns
    -------
    list of str
        Slowest first, from "soft", "portable", "avx2" and "avx512". The last is the default.

    Examples
    --------
    >>> en.available_backends()[:2]
    ['soft', 'portable']
    """
    return _native.available_backends()


def get_backend() -> str:
    """The back end in use.

    Returns
    -------
    str
        One of `available_backends()`.

    Raises
    ------
    InputError
        If the environment variable EXACTNET_BACKEND names none of them.

    Examples
    --------
    >>> en.get_backend() in en.available_backends()
    True
    """
    return _native.get_backend()


def set_backend(name: str | None) -> None:
    """Choose the back end for the whole process. This changes the speed, and no result.

    Parameters
    ----------
    name : str or None
        One of `available_backends()`. None goes back to the one that the environment variable
        EXACTNET_BACKEND names, or else to the fastest.

    Raises
    ------
    InputError
        If there is no such back end, or this CPU cannot run it.

    Examples
    --------
    >>> en.set_backend("soft")
    >>> en.get_backend()
    'soft'
    >>> en.set_backend(None)
    """
    _native.set_backend(None if name is None else expect(name, str, "name", "a string or None"))
