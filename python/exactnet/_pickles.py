"""Keeping pickles loadable, wherever their classes move.

A pickle names each class by its module. So every class that can end up in one sets
`__module__ = "exactnet"`, and is found there. The first release named its private modules.
"""

import importlib
import pkgutil
import sys
from types import ModuleType

# These are not public, but pickles can hold them, so their names must stay too.
PRIVATE_CLASSES = {
    "_activation.capture": ["ArrayLayout", "CapturedKernel"],
    "_arithmetic.frameworks": ["Adapter", "JaxAdapter", "TorchAdapter"],
    "_arithmetic.order": ["ListedTrees"],
    "_base.errors": ["NotANumberError"],
    "_interop.runtimes.launchers": ["OnnxLauncher", "TorchLauncher"],
}
_OLD_MODULES = """
    _activation _audit.result _capture _distinguish _domain _enumeration _errors _execution _export
    _export.engines _format _frameworks _layer _network _order _output_bounds _reveal _runtime
    _separating _sums _tables _targets _universal _verdict
"""
_NOW_FOLDERS = ("_activation", "_network", "_sums")
_NEW_NAMES = {
    "Kernel": "CapturedKernel",
    "Layout": "ArrayLayout",
    "OnnxRuntime": "OnnxLauncher",
    "Torch": "TorchLauncher",
    "_Jax": "JaxAdapter",
    "_Torch": "TorchAdapter",
    "_from_bytes": "Activation._from_bytes",
}


def keep_old_modules() -> None:
    """Make each old module importable, as a stand-in that looks its classes up in `exactnet`."""
    for old in _OLD_MODULES.split():
        name = f"exactnet.{old}"
        module = importlib.import_module(name) if old in _NOW_FOLDERS else ModuleType(name)
        vars(sys.modules.setdefault(name, module))["__getattr__"] = _find


def _find(name: str) -> object:
    if name not in _NEW_NAMES and not name[:1].isupper():
        raise AttributeError(name)
    return pkgutil.resolve_name(f"exactnet:{_NEW_NAMES.get(name, name)}")
