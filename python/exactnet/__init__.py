"""Floating-point neural networks, to the bit."""

import lazy_loader as _lazy_loader
import ml_dtypes as _ml_dtypes  # noqa: F401  (It teaches numpy names such as "bfloat16".)

from . import _pickles

# `__init__.pyi` lists the public names. Importing each on its first use keeps this import quick.
_public, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
_private = _lazy_loader.attach(__name__, submod_attrs=_pickles.PRIVATE_CLASSES)[0]


def __getattr__(name: str) -> object:
    return globals().setdefault(name, (_public if name in __all__ else _private)(name))


_pickles.keep_old_modules()
