"""The package's public classes, functions, methods and properties, found by walking it."""

import inspect
from functools import cached_property

import exactnet as en


def exported(module, prefix=""):
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from exported(value, f"{name}.")
        elif callable(value):
            yield prefix + name, value


def is_property(value):
    return isinstance(value, property | cached_property)


def own_members(kind):
    """Methods and properties, but for those that another exported class, or Python, documents."""
    others = [base for base in kind.__mro__[1:] if base in EXPORTED.values()]
    for name in dir(kind):
        owner = next(base for base in kind.__mro__ if name in vars(base))
        is_own = owner.__module__.startswith("exactnet") and not any(
            issubclass(other, owner) for other in others
        )
        if is_own and (name == "__call__" or not name.startswith("_")):
            value = getattr(kind, name)
            if is_property(value) or inspect.isfunction(value) or inspect.ismethod(value):
                yield name, value


EXPORTED = dict(exported(en))
# Everything that has a docstring of its own. A field is described in that of its class.
DOCUMENTED = EXPORTED | {
    f"{name}.{member}": value
    for name, kind in EXPORTED.items()
    if inspect.isclass(kind)
    for member, value in own_members(kind)
}
