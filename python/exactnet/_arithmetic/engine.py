"""Matrix engines, which add several products in one step."""

from dataclasses import dataclass
from typing import TypeAlias

from .. import _native
from .._base.arguments import as_count, expect


@dataclass(frozen=True)
class Engine:
    """A tensor core of your own widths. NVIDIA's are named: "v100", "a100", "ada", "h100", "b200".

    One step adds `block_size` exact products to the running sum. Each of these terms is first cut
    toward zero, `kept_bits` below the greatest exponent among them. A float32 accumulator keeps
    `result_bits` of the sum's fraction bits, and cuts off the rest.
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
