"""To and from a PyTorch Sequential, and advice in PyTorch's words."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from backscope.engine.activations import LEAK
from backscope.errors import InputError, extra
from backscope.interop.plain import Model, plain_layers, to_dict
from backscope.network.activation import Activation
from backscope.network.building import assembled
from backscope.network.network import Network
from backscope.network.shape import Shape

_MODULES = {
    "relu": "ReLU",
    "leaky-relu": "LeakyReLU",
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "softmax": "Softmax",
}
_WITHOUT_EFFECT = ("Identity", "Dropout", "Flatten")  # on rows of numbers, when predicting


@dataclass(frozen=True)
class PyTorch:
    options: dict[str, Any]

    def worded(self, changes: Mapping[str, Any]) -> str | None:
        words = []
        for key, value in changes.items():
            match key, value:
                case "learning_rate", _:
                    words.append(f"lr={value:g}")
                case "optimizer", _:
                    words.append("torch.optim.Adam" if value == "adam" else "torch.optim.SGD")
                case "weight_decay" | "batch_size" | "momentum", _:
                    words += [f"{key}={value:g}"] if value or key != "momentum" else []
                case "steps", _:
                    words.append(f"{value:,} calls of optimizer.step()")
                case "hidden", _:
                    words.append(f"hidden nn.Linear layers with out_features {list(value)}")
                case "activation", _ if value in _MODULES:
                    words.append(f"nn.{_MODULES[value]}() between the layers")
                case "frozen", _:
                    words.append("model.requires_grad_(True)")
                case "output", "linear":
                    words.append("no activation after the last nn.Linear")
                case "init", "glorot":
                    words.append("nn.init.xavier_uniform_ on each weight, and zero biases")
                case "scale", _:
                    words.append("(x - x.mean(0)) / x.std(0), and likewise for numeric targets")
                case _:
                    return None
        return f"in PyTorch: {', '.join(words)}"


def from_torch(model: Any, optimizer: Any = None) -> Network:
    """A Sequential of Linear layers and activations, as it predicts in eval mode.

    With its SGD, Adam or AdamW `optimizer`, a diagnosis can judge the rate too.
    """
    nn = extra("torch", "torch").nn
    names = {getattr(nn, module): name for name, module in _MODULES.items()}
    weights, biases, activations, frozen = [], [], list[str](), list[str]()
    for module in _flattened(model, nn):
        kind, name = type(module), names.get(type(module))
        if kind is nn.Linear:
            weights.append(module.weight.detach().double().cpu().numpy())
            biases.append(
                0.0 if module.bias is None else module.bias.detach().double().cpu().numpy()
            )
            for kind_of, part in ("weights", module.weight), ("biases", module.bias):
                if part is None or not part.requires_grad:
                    frozen.append(f"{kind_of}[{len(activations)}]")
            activations.append("linear")
        elif name and _is_standard(module):
            if activations[-1:] != ["linear"]:
                raise InputError(f"Backscope cannot represent a {module} that follows no Linear.")
            activations[-1] = name
        elif kind not in [getattr(nn, each) for each in _WITHOUT_EFFECT]:
            raise InputError(
                f"Backscope cannot represent {module if name else kind.__name__}; it takes a "
                f"Sequential of Linear, {', '.join(_MODULES.values())} and Dropout."
            )
    if not weights:
        raise InputError("The model has no Linear layer.")
    sizes = (weights[0].shape[1], *map(len, weights))
    if [layer.shape[1] for layer in weights] != list(sizes[:-1]):
        raise InputError("The model's Linear layers do not fit together.")
    *hidden, output = map(Activation, activations)
    network = assembled(Shape(sizes, tuple(hidden), output), weights, biases)
    in_use = len(frozen) == 2 * len(weights)  # all switched off to predict, not to train
    options = _options(optimizer) | ({} if in_use else {"frozen": tuple(frozen)})
    return replace(network, framework=PyTorch(options))


def to_torch(model: Model) -> Any:
    """A float64 Sequential that takes raw inputs. A classifier's gives probabilities.

    Its attribute `columns` names the inputs and their encoding, as `to_dict` does.
    """
    torch = extra("torch", "torch")
    modules = []
    for weights, biases, name in plain_layers(model):
        linear = torch.nn.utils.skip_init(
            torch.nn.Linear, *weights.shape[::-1], dtype=torch.float64
        )
        linear.load_state_dict({"weight": torch.tensor(weights), "bias": torch.tensor(biases)})
        modules.append(linear)
        if name == "sine":
            from backscope.interop.sine import Sine

            modules.append(Sine())
        elif name != "linear":
            modules.append(getattr(torch.nn, _MODULES[name])(*[-1] * (name == "softmax")))
    sequential, described = torch.nn.Sequential(*modules), to_dict(model)
    sequential.columns = {key: value for key, value in described.items() if key != "layers"}
    return sequential


def _flattened(model: Any, nn: Any) -> Iterator[Any]:
    if isinstance(model, nn.Sequential) and type(model).forward is nn.Sequential.forward:
        for module in model:
            yield from _flattened(module, nn)
    else:
        yield model


def _is_standard(module: Any) -> bool:
    slope, axis = getattr(module, "negative_slope", LEAK), getattr(module, "dim", None)
    return bool(np.isclose(slope, LEAK)) and axis in (None, 1, -1)


def _options(optimizer: Any) -> dict[str, Any]:
    if optimizer is None:
        return {}
    name = type(optimizer).__name__
    if name not in ("SGD", "Adam", "AdamW"):
        raise InputError(f"Backscope has SGD and Adam, not {name}; leave the optimizer out.")
    group = optimizer.param_groups[0]
    options = {"optimizer": name.lower()[:4], "learning_rate": float(group["lr"])}
    kept = () if name == "AdamW" else ("momentum", "weight_decay")  # its decay is of another kind
    options |= {key: group[key] for key in kept if group.get(key)}
    steps = [int(state["step"]) for state in optimizer.state.values() if "step" in state]
    return options | ({"steps": max(steps)} if steps else {})
