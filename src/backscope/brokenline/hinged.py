"""The best broken line as a hinge network, for training to start from or be judged against."""

from dataclasses import replace

import numpy as np

from backscope.arrays import Floats
from backscope.brokenline.witness import best_hinge
from backscope.network.network import Network


def best_network(like: Network, x: Floats, y: Floats) -> Network:
    """The least-squares network with the hinge shape and scaling of `like`.

    `x` and `y` are columns in its training units. Neurons that the line does not need are spread
    over the data with no weight, where training can still use them.
    """
    neurons = like.sizes[1]
    best = best_hinge(x[:, 0], y[:, 0], neurons, like.shape.output_bias)
    spread = np.linspace(x.min(), x.max(), neurons + 2)[1:-1]
    origins = np.where(best.weights == 0, spread, best.origins)
    order = np.argsort(origins, kind="stable")
    values = np.ones(neurons), -origins[order], best.weights[order], [best.output_bias]
    return replace(like, parameters=np.concatenate(values))
