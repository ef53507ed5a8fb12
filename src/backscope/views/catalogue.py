"""Which views a run has."""

from collections.abc import Callable

from backscope.network.network import Network
from backscope.views import curves, general, maps, timelines
from backscope.views.diagram import diagram
from backscope.views.frames import Frames
from backscope.views.scene import Panel

View = Callable[[Frames], Panel]


def views_of(network: Network) -> dict[str, View]:
    """By name. "fit" and "neurons" depend on the number of inputs."""
    by_inputs: dict[int, tuple[View, View]] = {
        1: (curves.fit, curves.neurons),
        2: (maps.surface, maps.units),
    }
    fit, neurons = by_inputs.get(network.sizes[0], (general.predictions, general.activity))
    hinged = network.sizes[0] == 1 and network.shape.activations[0].kinked
    return {
        "fit": fit,
        "neurons": neurons,
        "network": lambda frames: diagram(frames.network, frames.parameters),
        "loss": timelines.loss,
        "gradients": timelines.gradients,
        "sharpness": timelines.sharpness,
        "weights": timelines.weights,
        "biases": timelines.biases,
        **({"origins": timelines.origins} if hinged else {}),
    }
