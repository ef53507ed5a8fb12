"""Dropout's masks. Each is a function of the seed, the step, the layer, the unit and the row's
place in its batch, so any step can be replayed by itself.
"""

from typing import Any

import numpy as np

from backscope.arrays import Ints
from backscope.compiler.compiling import inlined
from backscope.engine import formulas
from backscope.engine.layout import layer_at
from backscope.engine.samples import GOLDEN, put_in_lane, scramble
from backscope.engine.views import Memory, layer_view


@inlined
def draw_masks(
    layers: Any, memory: Memory, samples: int, seeds: Ints, step: int, first_row: int
) -> None:
    """Overwrite each layer's `kept`. There is one seed, or one a lane."""
    for index in range(len(layers) - 1):
        place = layer_at(layers, index)
        if not place.drops:
            continue
        layer = layer_view(place, memory, samples)
        for lane in range(len(seeds)):
            key = scramble(
                scramble(scramble(np.uint64(seeds[lane])) + np.uint64(step)) + np.uint64(index)
            )
            for j in range(place.units):
                state = scramble(key + np.uint64(j)) + GOLDEN * np.uint64(first_row)
                if len(seeds) == 1:
                    for s in range(samples):
                        layer.kept[j, s] = _uniform(state, s)
                else:
                    for s in range(samples):
                        put_in_lane(layer.kept, j, s, lane, _uniform(state, s))
        formulas.keep_or_drop(0, (layer.kept,), (layer.dropout,), (layer.kept,))


@inlined
def _uniform(state: Any, place: int) -> float:
    """From 0 to 1: the number at this place in SplitMix64's stream."""
    return float(np.int64(scramble(state + GOLDEN * np.uint64(place)) >> np.uint64(11)) * 2.0**-53)
