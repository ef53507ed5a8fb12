"""How the pull on each parameter (minus the gradient) becomes a change, as in PyTorch."""

from backscope.compiler.compiling import inlined, part
from backscope.compiler.lanes import Number, fma, magnitude, sqrt, where
from backscope.compiler.matrix import Matrix, block, packed
from backscope.engine.layout import ADAM, PLAIN, Plan

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8
_NEGLIGIBLE = 1e-150  # a dead neuron's averages would decay into denormals, which can be slow


@part
def update(plan: Plan, memory: Matrix, rate: Number) -> None:
    """Move every free parameter by one step, and advance the optimizer's averages."""
    settings = block(memory, plan.settings_at, 3, 1)
    momentum, decay, unbias = settings[1, 0], settings[2, 0], rate
    if plan.optimizer == ADAM:
        filled = block(memory, plan.state - 2, 2, 1)  # 1 - beta^step, for each average
        filled[0, 0] = fma(_BETA_1, filled[0, 0], 1 - _BETA_1)
        filled[1, 0] = fma(_BETA_2, filled[1, 0], 1 - _BETA_2)
        rate, unbias = rate / filled[0, 0], 1.0 / sqrt(filled[1, 0])
    state, last_state = packed(block(memory, 0, 3, plan.parameters), 8)
    pulls, last_pulls = packed(block(memory, plan.pull_at, 2, plan.parameters), 8)
    _update(plan.optimizer, state, pulls, (rate, momentum, decay, unbias))
    _update(plan.optimizer, last_state, last_pulls, (rate, momentum, decay, unbias))


@inlined
def _update(kind: int, state: Matrix, pulls: Matrix, settings: tuple[Number, ...]) -> None:
    """`state` has rows of parameters, mean pulls and mean squares; `pulls`, of pulls and masks."""
    rate, momentum, decay, unbias = settings
    for p in range(state.columns):
        weight = state[0, p]
        pull = (pulls[0, p] - decay * weight) * pulls[1, p]
        if kind == PLAIN:
            state[0, p] = fma(rate, pull, weight)
        elif kind == ADAM:
            mean = fma(_BETA_1, state[1, p], (1 - _BETA_1) * pull)
            square = fma(_BETA_2, state[2, p], (1 - _BETA_2) * pull * pull)
            state[0, p] = fma(rate, mean / fma(sqrt(square), unbias, _EPSILON), weight)
            state[1, p] = where(magnitude(mean) < _NEGLIGIBLE, 0.0, mean)
            state[2, p] = where(square < _NEGLIGIBLE, 0.0, square)
        else:
            velocity = fma(momentum, state[1, p], pull)
            state[0, p] = fma(rate, velocity, weight)
            state[1, p] = where(magnitude(velocity) < _NEGLIGIBLE, 0.0, velocity)
