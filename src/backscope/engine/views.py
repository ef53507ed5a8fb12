"""The engine's flat memory, seen as named matrices. No other kernel knows an offset."""

from typing import NamedTuple

from backscope.compiler.compiling import inlined
from backscope.compiler.lanes import Number
from backscope.compiler.matrix import Matrix, block
from backscope.engine.layout import (
    BETAS,
    DROPOUT,
    L1,
    LAYER_SETTINGS,
    LEARNING_RATE,
    MOMENTUM,
    ONE,
    RATE_FACTOR,
    RATE_NOW,
    SHARE,
    TALLY,
    WEIGHT_DECAY,
    Layer,
    Plan,
)


class Memory(NamedTuple):
    """Both are laid out alike, and for a thread that works alone they are one."""

    shared: Matrix  # the parameters, their pulls and the settings
    own: Matrix  # a chunk's signals


class LayerView(NamedTuple):
    """Signals are (units, samples), and weights (units, inputs)."""

    weights: Matrix
    weights_and_biases: Matrix
    below: Matrix  # the layer's inputs
    below_and_ones: Matrix
    ones: Matrix
    net: Matrix
    out: Matrix
    slope: Matrix
    kept: Matrix  # dropout's mask: 0, or 1 / (1 - dropout)
    delta: Matrix
    error_below: Matrix
    spare: Matrix  # (samples, units)
    settings: tuple[Number, Number, Number]  # of the activation
    rate_factor: Number
    dropout: Number


class Settings(NamedTuple):
    learning_rate: Matrix  # (1, 1), as are the next three
    rate_now: Matrix
    share: Matrix  # of each term in this batch's mean loss
    tally: Matrix  # the squared error in this window of steps so far
    momentum: Number
    weight_decay: Number
    l1: Number
    one: Number
    betas: Matrix  # (2, 1), as is `filled`
    filled: Matrix


class Weights(NamedTuple):
    """A stretch of the parameters, with what belongs to each."""

    value: Matrix
    pull: Matrix
    free: Matrix  # 1, or 0 if it is frozen. With none frozen, all stretches share one, in the cache
    first_average: Matrix
    second_average: Matrix


@inlined
def layer_view(place: Layer, memory: Memory, samples: int) -> LayerView:
    inputs, units, (shared, own) = place.inputs, place.units, memory
    settings = block(shared, place.settings_at, LAYER_SETTINGS, 1)
    return LayerView(
        weights=block(shared, place.weights_at, inputs, units).T,
        weights_and_biases=block(shared, place.weights_at, inputs + 1, units).T,
        below=block(own, place.input_at, inputs, samples),
        below_and_ones=block(own, place.input_at, inputs + 1, samples),
        ones=block(own, place.input_at + inputs * samples, 1, samples),
        net=block(own, place.net_at, units, samples),
        out=block(own, place.out_at, units, samples),
        slope=block(own, place.slope_at, units, samples),
        kept=block(own, place.kept_at, units, samples),
        delta=block(own, place.delta_at, units, samples),
        error_below=block(own, place.error_below_at, inputs, samples),
        spare=block(own, place.spare_at, samples, units),
        settings=(settings[0, 0], settings[1, 0], settings[2, 0]),
        rate_factor=settings[RATE_FACTOR, 0],
        dropout=settings[DROPOUT, 0],
    )


@inlined
def pull_view(place: Layer, memory: Memory, samples: int, pulls: Matrix) -> tuple[Matrix, Matrix]:
    """The layer's part of `pulls` as (inputs, units), and those inputs: without the rows that are
    wholly frozen.
    """
    first, rows = place.first_row, place.last_row - place.first_row
    own = block(pulls, place.weights_at + first * place.units, rows, place.units)
    return own, block(memory.own, place.input_at + first * samples, rows, samples)


@inlined
def settings_view(plan: Plan, memory: Matrix) -> Settings:
    at = plan.settings_at
    return Settings(
        learning_rate=block(memory, at + LEARNING_RATE, 1, 1),
        rate_now=block(memory, at + RATE_NOW, 1, 1),
        share=block(memory, at + SHARE, 1, 1),
        tally=block(memory, at + TALLY, 1, 1),
        momentum=memory[at + MOMENTUM, 0],
        weight_decay=memory[at + WEIGHT_DECAY, 0],
        l1=memory[at + L1, 0],
        one=memory[at + ONE, 0],
        betas=block(memory, at + BETAS, 2, 1),
        filled=block(memory, plan.state - 2, 2, 1),
    )


@inlined
def weights_view(plan: Plan, memory: Matrix, first: int, count: int) -> Weights:
    return Weights(
        value=block(memory, first, 1, count),
        pull=block(memory, first + plan.pull_at, 1, count),
        free=block(memory, first * plan.masked + plan.pull_at + plan.parameters, 1, count),
        first_average=block(memory, first + plan.parameters, 1, count),
        second_average=block(memory, first + 2 * plan.parameters, 1, count),
    )


@inlined
def batch_view(plan: Plan, output: Layer, memory: Memory, samples: int) -> tuple[Matrix, Matrix]:
    """The targets as (outputs, samples), and the rows' weights as (1, samples)."""
    target = block(memory.own, plan.target_at, output.units, samples)
    return target, block(memory.own, plan.row_weights_at, 1, samples)
