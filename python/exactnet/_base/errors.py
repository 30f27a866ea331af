"""The exceptions that the package raises. Files that cannot be opened raise OSError."""

from collections.abc import Sequence
from typing import Any


class ExactnetError(Exception):
    """The base of all errors of this package.

    Examples
    --------
    >>> try:
    ...     en.Format("float17")
    ... except en.ExactnetError as error:
    ...     print(type(error).__name__)
    InputError
    """

    def __str__(self) -> str:
        # Details follow the message in `args`, so that they survive pickling.
        return str(self.args[0]) if self.args else ""


class InputError(ExactnetError, ValueError):
    """A bad value or a damaged file. It is also a `ValueError`.

    Examples
    --------
    >>> en.Format("float16").add(0.1, 1)
    Traceback (most recent call last):
    exactnet.InputError: a is 0.1, which is not a float16 value; ...
    """


class ConflictError(InputError):
    """Two rows of a table have the same input and different targets. It is an `InputError`.

    Attributes
    ----------
    rows : tuple of int
        The two rows, counted from 0.

    Examples
    --------
    >>> try:
    ...     en.construct([1, 2, 1], [5, 6, 7], en.Activation("relu", "float16"))
    ... except en.ConflictError as error:
    ...     print(error.rows)
    (0, 2)
    """

    def __init__(self, message: str, rows: tuple[int, int]) -> None:
        super().__init__(message, rows)
        self.rows = rows


class NotANumberError(InputError):
    """Text that spells no number. It is private, and lets the table reader suspect a heading."""


class CaptureError(InputError):
    """A captured or probed function raised, or returned a bad result. It is an `InputError`.

    It comes from `Activation.capture` and `reveal_matmul`.

    Examples
    --------
    >>> en.Activation.capture(np.sum, "float16")
    Traceback (most recent call last):
    exactnet.CaptureError: ... an activation must preserve both shape and dtype
    """


class MissingExtraError(ExactnetError, ImportError):
    """An optional package, such as PyTorch, is not installed. It is also an `ImportError`.

    The message names the extra of exactnet that installs the package.

    Examples
    --------
    >>> issubclass(en.MissingExtraError, ImportError)
    True
    """


class ArgumentTypeError(ExactnetError, TypeError):
    """An argument of the wrong type. It is also a `TypeError`.

    Examples
    --------
    >>> en.construct([1], [2], "relu")
    Traceback (most recent call last):
    exactnet.ArgumentTypeError: activation must be an exactnet.Activation, not 'relu'
    """


class ConstructionError(ExactnetError):
    """The search for a network gave up. This does not show that none exists.

    Attributes
    ----------
    stage : str
        The stage of the construction that found nothing. The message says what it needed.

    Examples
    --------
    >>> try:
    ...     en.construct([0, 1], [2**-24, 1000], en.Activation("cosh", "float16"))
    ... except en.ConstructionError as error:
    ...     print(error.stage)
    emit
    """

    def __init__(self, message: str, stage: str) -> None:
        super().__init__(message, stage)
        self.stage = stage


class NotRepresentable(ExactnetError):
    """It is proved that no network with this activation reproduces the table in the whole scope.

    Attributes
    ----------
    pair : tuple
        Two inputs with different targets that no neuron can distinguish. Each is a float, or a
        tuple in several dimensions.

    Examples
    --------
    A weight that is large enough to distinguish 0 from `2**-24` overflows at 65504:

    >>> try:
    ...     en.construct([0, 2**-24, 65504], [1, 2, 3], en.Activation("cos", "float16"))
    ... except en.NotRepresentable as error:
    ...     print(error.pair == (0, 2**-24))
    True
    """

    def __init__(self, message: str, pair: Sequence[Sequence[float]]) -> None:
        super().__init__(message, pair)
        self.pair = as_pair(pair)


def as_pair(pair: Sequence[Sequence[float]]) -> tuple[Any, ...]:
    """Two floats, or in more dimensions two tuples."""
    return tuple(point[0] if len(point) == 1 else tuple(point) for point in pair)


class LimitError(ExactnetError, ValueError):
    """A call would exceed a limit on size or work. It is also a `ValueError`.

    The message names the limit, and often another call that can do the job.

    Examples
    --------
    >>> en.AllTrees(1001)
    Traceback (most recent call last):
    exactnet.LimitError: orders are numbered for up to 1000 terms, not 1001; ...
    """


class UnexplainedError(ExactnetError):
    """`reveal_order` or `reveal_matmul` found no model that reproduces the function.

    Examples
    --------
    An exact sum rounds only once, so it shows no order:

    >>> import math
    >>> en.reveal_order(math.fsum, 8, "float32")
    Traceback (most recent call last):
    exactnet.UnexplainedError: no binary tree can be identified: ...
    """


class ExportError(ExactnetError):
    """A constructed network is not proved to reproduce its table in the runtime of an export.

    Examples
    --------
    >>> net = en.construct([1, 2, 3], [7, -0.5, 448], en.Activation("relu", "float32"))
    >>> net.to_onnx(activation="tanh")
    Traceback (most recent call last):
    exactnet.ExportError: ... build it for that runtime with ...
    """


class ExportWarning(UserWarning):
    """No proof covers an export: it is plain, or its network has no table.

    It is a `UserWarning`. `Runtime.construct` builds a network that is proved for the runtime.

    Examples
    --------
    >>> import warnings
    >>> net = en.Network([([[2]], [1])], en.Activation("relu", "float32"))
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     model = net.to_onnx(plain=True)
    >>> en.ExportWarning in [warning.category for warning in caught]
    True
    """


class RankError(InputError, IndexError):
    """An index is outside `AllTrees` or `AllOrders`. It is an `InputError` and an `IndexError`.

    Examples
    --------
    >>> en.AllTrees(3)[3]
    Traceback (most recent call last):
    exactnet.RankError: the rank is outside AllTrees(3); ranks run from 0 to count - 1
    """


class UndecidedError(ExactnetError):
    """An unknown verdict was used as true or false. Read its `status` instead.

    Examples
    --------
    >>> bool(en.paper.lemma_3(en.Activation("relu", "float16")))
    Traceback (most recent call last):
    exactnet.UndecidedError: an unknown verdict is neither true nor false; ...
    """


class InternalError(ExactnetError):
    """A bug in this package, which no input should be able to cause. Please report it.

    Examples
    --------
    >>> issubclass(en.InternalError, en.ExactnetError)
    True
    """


for _kind in list(globals().values()):
    if isinstance(_kind, type) and issubclass(_kind, Exception):
        _kind.__module__ = "exactnet"
del _kind
