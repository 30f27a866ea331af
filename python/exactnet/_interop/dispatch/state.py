"""Running a user's `forward` without changing the module or the random generators."""

import copy
import pickle
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ..._base.errors import InputError
from ..._base.extras import require
from .operators import IN_TRAINING

# Functions that get and set the state of a random generator.
_Accessors: TypeAlias = tuple[Callable[[], Any], Callable[[Any], Any]]


@contextmanager
def on_loan(model: Any) -> Iterator[None]:
    """Within the block, each module works on copies of its attributes. A random draw is an error.

    Copying the whole model is not enough: a closure among its attributes can reach the original.
    """
    own = {module: vars(module) for module in model.modules()}
    memo = {id(module): module for module in own}
    with _without_draws():
        try:
            with intercepting(_detaching):
                for module, attributes in own.items():
                    module.__dict__ = {name: _copied(it, memo) for name, it in attributes.items()}
            yield
        finally:
            for module, attributes in own.items():
                module.__dict__ = attributes


def _copied(value: Any, memo: dict[int, Any]) -> Any:
    try:
        return copy.deepcopy(value, memo)
    except Exception:  # Locks, files and the like cannot be copied, and raise various errors.
        return value


def _detaching(function: Any, args: Any, kwargs: Any) -> Any:
    """PyTorch refuses to copy a tensor that an earlier `forward` computed and kept."""
    if function is require("torch").Tensor.__deepcopy__ and not args[0].is_leaf:
        return args[0].detach().clone()
    return function(*args, **kwargs)


def intercepting(handler: Callable[[Any, Any, Any], Any]) -> Any:
    """A context in which `handler(function, args, kwargs)` replaces each PyTorch call."""

    class Mode(require("torch").overrides.TorchFunctionMode):  # type: ignore[misc]
        def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            return handler(func, args, kwargs or {})

    return Mode()


def dispatching(handler: Callable[[Any, Any, Any], Any]) -> Any:
    """Like `intercepting`, for each operator that PyTorch dispatches."""

    class Mode(require("torch.utils._python_dispatch").TorchDispatchMode):  # type: ignore[misc]
        def __torch_dispatch__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            return handler(func, args, kwargs or {})

    return Mode()


@contextmanager
def _without_draws() -> Iterator[None]:
    torch = require("torch")
    generators: list[_Accessors] = [
        (random.getstate, random.setstate),
        (partial(np.random.get_state, legacy=False), np.random.set_state),
        *map(_accessors, (torch.default_generator, *torch.cuda.default_generators)),
    ]
    states, has_drawn = [get() for get, _ in generators], False
    try:
        yield
    finally:
        for (get, put), state in zip(generators, states, strict=True):
            if pickle.dumps(get()) != pickle.dumps(state):
                put(state)
                has_drawn = True
    if has_drawn:
        raise InputError(
            f"the model draws random numbers, so it is not one function of its input; {IN_TRAINING}"
        )


def _accessors(generator: Any) -> _Accessors:
    """The state is converted to numpy, since equal tensors have different pickles."""
    return (
        lambda: generator.get_state().numpy(),
        lambda state: generator.set_state(require("torch").from_numpy(state)),
    )
