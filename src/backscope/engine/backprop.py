"""Backpropagation, written once: for one run or many in lanes, for any shape and batch.

    net_j   = sum_i w_ji out_i                          forward
    out_j   = f(net_j)
    delta_j = f'(net_j) * -dE/d(out_j)                  backward: an output unit
    delta_j = f'(net_j) * sum_k w_kj delta_k            a hidden unit
    pull_ji = delta_j * out_i                           summed over the batch
    w_ji   += rate * pull_ji                            update, or as the optimizer has it

Delta and pull are minus the gradient, and carry the 1 / batch that makes the sum a mean. A bias is
the weight of one more input, which is always 1. The views are in views.py, and `f`, `E` and the
optimizers are the records of `methods`.
"""

from backscope.compiler.compiling import inlined
from backscope.compiler.lanes import Number, fma, sqrt
from backscope.compiler.matrix import Matrix
from backscope.compiler.products import add_product, set_product
from backscope.engine import formulas, softmax
from backscope.engine.layout import Layer, Plan, each_layer
from backscope.engine.views import LayerView, Memory, Settings, Weights, layer_view, pull_view


@inlined
def forward_layer(place: Layer, memory: Memory, samples: int, training: bool) -> None:
    layer = layer_view(place, memory, samples)
    formulas.fill(0, (), (1.0,), (layer.ones,))
    set_product(layer.net, layer.weights_and_biases, layer.below_and_ones)
    if place.softmax:
        softmax.lower_to_zero(layer.net, layer.out)
    net = layer.out if place.softmax else layer.net
    formulas.activate(place.activation, (net,), layer.settings, (layer.out, layer.slope))
    if place.softmax:
        softmax.share_out(layer.out)
    if place.drops and training:
        formulas.times(0, (layer.out, layer.kept), (), (layer.out,))


@inlined
def find_errors(plan: Plan, output: LayerView, target: Matrix, share: Number) -> None:
    """Overwrite the output's `delta` with -share * dE/d(out)."""
    if plan.for_probabilities:  # the error is by the net input, which has a gain
        share = output.settings[0] * share
    formulas.find_errors(plan.loss, (target, output.out), (share,), (output.delta,))


@inlined
def backward_layer(
    place: Layer, memory: Memory, samples: int, pulls: Matrix, scale: Number, add: bool
) -> None:
    """Turn the errors in `delta` into deltas, pass them down, and work out each weight's pull.

    The pulls replace those in `pulls`, or `scale` times them is added. Plain descent needs no
    more than that: it adds them to the weights themselves.
    """
    layer = layer_view(place, memory, samples)
    if place.drops:
        formulas.times(0, (layer.delta, layer.kept), (), (layer.delta,))
    if place.sloped and place.softmax:
        softmax.through_softmax(layer.out, layer.delta)
    elif place.sloped:
        formulas.times(0, (layer.delta, layer.slope), (), (layer.delta,))
    if place.error_below_at >= 0:
        set_product(layer.error_below, layer.weights.T, layer.delta)
    own_pulls, below = pull_view(place, memory, samples, pulls)
    if own_pulls.rows:
        scale = scale * layer.rate_factor if place.scales_pulls else scale
        add_product(own_pulls, below, layer.delta.T, scale, add, layer.spare)


@inlined
def count_update(settings: Settings) -> None:
    """Advance 1 - beta^step, the share of each running mean that is no longer its starting zero."""
    for i in range(2):
        settings.filled[i, 0] = fma(
            settings.betas[i, 0], settings.filled[i, 0], 1 - settings.betas[i, 0]
        )


@inlined
def update(plan: Plan, weights: Weights, settings: Settings, rate: Number, decay: Number) -> None:
    """Move each of these weights that is free, and advance the optimizer's averages."""
    if plan.l1:
        formulas.pull_to_zero(0, (weights.pull, weights.value), (settings.l1,), (weights.pull,))
    corrected_rate = correction = rate
    if plan.corrected:
        corrected_rate, correction = rate / settings.filled[0, 0], 1.0 / sqrt(settings.filled[1, 0])
    formulas.move_weights(
        plan.optimizer,
        (weights.value, weights.pull, weights.free, weights.first_average, weights.second_average),
        (rate, settings.momentum, decay, corrected_rate, correction),
        (weights.value, weights.first_average, weights.second_average),
    )


forward = each_layer(forward_layer)
backward = each_layer(backward_layer, backwards=True)
