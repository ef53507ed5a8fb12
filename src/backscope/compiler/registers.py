"""The vector registers of the processor that Numba compiles for. They decide speed, never bits."""

import functools
from typing import NamedTuple

from numba.core.registry import cpu_target

# Of the floats that whole registers leave over. All loops take them alike, since reading a pack
# that was just written as smaller ones would stall.
SMALL_PACKS = 4, 2, 1


class Registers(NamedTuple):
    bits: int
    how_many: int


@functools.cache
def registers() -> Registers:
    triple, _, listed = cpu_target.target_context.codegen().magic_tuple()
    features = listed.split(",")
    if "+avx512f" in features:
        return Registers(512, 32)
    if "+avx" in features:
        return Registers(256, 16)
    return Registers(128, 16 if triple.startswith("x86") else 32)
