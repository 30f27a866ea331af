"""Matrix engines, which add several products in one step."""

from dataclasses import dataclass
from typing import TypeAlias

from .. import _native
from .._base.arguments import as_count, expect


@dataclass(frozen=True)
class Engine:
    """A model of a tensor core, which adds several products in one step.

    A step adds `block_size` exact products to the running sum. Each of these terms is first cut
    toward zero, `kept_bits` below the greatest exponent among them. An overflow produces infinity.

    Use this class to model an engine of your own. For NVIDIA's, pass `Execution` one of the names
    "v100", "a100", "ada", "h100" and "b200".

    Parameters
    ----------
    block_size : int
        The products in one step, from 1 to 256.
    kept_bits : int
        The bits that each term keeps, from 1 to 40.
    result_bits : int
        The fraction bits of the sum that a float32 accumulator keeps, from 1 to 23. The rest are
        cut off.

    Raises
    ------
    InputError
        If a width is outside its range.

    Examples
    --------
    With 4 bits kept below 16, the fraction of 1.75 is lost:

    >>> coarse = en.Execution(engine=en.Engine(block_size=2, kept_bits=4))
    >>> float(en.matmul([16, 1.75], [1, 1], coarse, fmt="float16"))
    17.0
    """

    __module__ = "exactnet"
    block_size: int
    kept_bits: int
    result_bits: int = 23

    def __post_init__(self) -> None:
        vars(self).update({name: as_count(value, name) for name, value in vars(self).items()})
        native_engine(self)


EngineLike: TypeAlias = Engine | str


def native_engine(engine: EngineLike) -> _native.Engine:
    if isinstance(engine, Engine):
        return _native.Engine(engine.block_size, engine.kept_bits, engine.result_bits)
    return _native.Engine.named(expect(engine, str, "engine", "a name or an exactnet.Engine"))


def wrap_engine(core: _native.Engine) -> EngineLike:
    return Engine(*widths) if (widths := core.widths()) else str(core)
