"""The best broken line as a hinge network, for training to start from or be judged against."""

from dataclasses import replace

import numpy as np

from backscope.arrays import Floats
from backscope.brokenline.witness import best_hinge
from backscope.network.building import hinge
from backscope.network.network import Network

SEARCHED, WIDEST = 30, 1_000  # neurons: that are placed by the search, and in all


def best_network(like: Network, x: Floats, y: Floats) -> Network:
    """The least-squares network with the hinge shape and scaling of `like`.

    `x` and `y` are columns in its training units. Neurons that the line does not need are spread
    over the data with no weight, where training can still use them.
    """
    neurons, biased, x, y = like.sizes[1], like.shape.output_bias, x[:, 0], y[:, 0]
    best = best_hinge(x, y, min(neurons, SEARCHED), biased)
    origins, weights, constant = best.origins, best.weights, best.output_bias
    if neurons > SEARCHED:  # the others go between the data's quantiles
        shares = np.linspace(0, 1, neurons - SEARCHED + 2)[1:-1]
        origins = np.concatenate([origins, np.quantile(x, shares)])
        outs = hinge(weights=np.ones(neurons), biases=-origins).activity(x[:, None])[0]
        ramps = np.column_stack([outs, np.full(len(x), biased)])
        *slopes, constant = np.linalg.lstsq(ramps, y, rcond=1e-9)[0]
        weights = np.array(slopes)
    origins = np.where(weights == 0, np.linspace(x.min(), x.max(), neurons + 2)[1:-1], origins)
    order = np.argsort(origins, kind="stable")
    values = np.ones(neurons), -origins[order], weights[order], [constant * biased]
    return replace(like, parameters=np.concatenate(values))
