"""To and from a PyTorch Sequential, and advice in PyTorch's words."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from backscope.errors import InputError, checks_keywords, extra
from backscope.interop.plain import Model, described_columns, plain_layers
from backscope.interop.torch_training import options_of
from backscope.methods.activations import ACTIVATIONS, Activation, Linear, with_settings
from backscope.methods.optimizers import optimizer_for
from backscope.network.building import assembled
from backscope.network.network import Network
from backscope.network.shape import Shape

_MODULES = {
    name: each.torch for name, each in ACTIVATIONS.items() if each.torch and not each.linear
}
_WITHOUT_EFFECT = ("Identity", "Flatten")  # on rows of numbers
_ON_LOGITS = {"CrossEntropyLoss": "softmax", "BCEWithLogitsLoss": "sigmoid"}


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
                    words.append(f"torch.optim.{optimizer_for(value).torch}")
                case "weight_decay" | "batch_size" | "momentum", _:
                    words += [f"{key}={value:g}"] if value or key != "momentum" else []
                case "steps", _:
                    words.append(f"{value:,} calls of optimizer.step()")
                    if "schedule" in self.options:
                        words.append("a T_max that spans them")
                case "dropout", 0:
                    words.append("no nn.Dropout")
                case "layer_rates", ():
                    words.append("one lr for all parameter groups")
                case "warmup", 0:
                    words.append("no LinearLR")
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


@checks_keywords
def from_torch(
    model: Any, optimizer: Any = None, loss: Any = None, scheduler: Any = None
) -> Network:
    """The network in a PyTorch `model`, as it predicts in eval mode.

    model: a Sequential of Linear layers, activations and Dropout. Other modules are refused.
    optimizer, loss, scheduler: those that it was trained with. A diagnosis then uses their
        settings, and can judge the rate. A loss that takes logits adds its softmax or sigmoid.

    >>> import backscope as bs
    >>> network = bs.from_torch(model, optimizer, nn.CrossEntropyLoss())  # doctest: +SKIP
    >>> print(bs.repair(network, bs.Data(x, y)).advice)  # doctest: +SKIP
    """
    nn = extra("torch", "torch").nn
    linears, activations, dropouts = list[Any](), list[Activation](), list[float]()
    for module in _flattened(model, nn):
        if type(module) is nn.Linear:
            linears.append(module)
            activations.append(Linear())
            dropouts.append(0.0)
        elif type(module) is nn.Dropout:
            if dropouts:  # one on the inputs has no match in training, and no effect on predicting
                dropouts[-1] += module.p * (1 - dropouts[-1])
        elif type(module) not in [getattr(nn, each) for each in _WITHOUT_EFFECT]:
            activation = _activation_of(module, nn)
            if activations[-1:] != [Linear()]:
                raise InputError(f"Backscope cannot represent a {module} that follows no Linear.")
            activations[-1] = activation
    if not linears:
        raise InputError("The model has no Linear layer.")
    if squash := _ON_LOGITS.get(type(loss).__name__):
        if not activations[-1].linear:
            raise InputError(
                f"{loss} applies a {squash} itself, so the model should end with its last Linear, "
                f"not with a {activations[-1]}."
            )
        activations[-1] = ACTIVATIONS[squash]
    weights = [_values(each.weight) for each in linears]
    biases = [0.0 if each.bias is None else _values(each.bias) for each in linears]
    sizes = (weights[0].shape[1], *map(len, weights))
    if [layer.shape[1] for layer in weights] != list(sizes[:-1]):
        raise InputError("The model's Linear layers do not fit together.")
    network = assembled(Shape(sizes, tuple(activations[:-1]), activations[-1]), weights, biases)
    options = options_of(linears, optimizer, loss, scheduler)
    if any(dropouts[:-1]):
        options["dropout"] = tuple(dropouts[:-1])
    return replace(network, framework=PyTorch(options))


def to_torch(model: Model) -> Any:
    """A float64 Sequential that takes raw inputs. A classifier's gives probabilities.

    Its attribute `columns` names the inputs and their encoding, as `to_dict` does.

    model: a run, a network or a fitted line.

    >>> import backscope as bs
    >>> bs.to_torch(bs.example("xor"))(torch.tensor([[0.0, 1.0]]).double())  # doctest: +SKIP
    """
    torch = extra("torch", "torch")
    modules = []
    for weights, biases, activation in plain_layers(model):
        linear = torch.nn.utils.skip_init(
            torch.nn.Linear, *weights.shape[::-1], dtype=torch.float64
        )
        linear.load_state_dict({"weight": torch.tensor(weights), "bias": torch.tensor(biases)})
        modules += [linear] if activation.linear else [linear, _module_for(activation, torch.nn)]
    sequential = torch.nn.Sequential(*modules)
    sequential.columns = described_columns(model)
    return sequential


def _values(parameter: Any) -> Any:
    return parameter.detach().double().cpu().numpy()


def _module_for(activation: Activation, nn: Any) -> Any:
    if activation.torch is None:
        from backscope.interop.sine import Sine

        return {"sine": Sine}[activation.name]()
    own = vars(activation)
    settings = {key: own.get(value, value) for key, value in activation.torch_settings.items()}
    return getattr(nn, activation.torch)(**settings)


def _activation_of(module: Any, nn: Any) -> Activation:
    known = {getattr(nn, kind): ACTIVATIONS[name] for name, kind in _MODULES.items()}
    usual = known.get(type(module))
    if usual is not None:
        theirs = {key: getattr(module, key) for key in usual.torch_settings}
        if theirs.get("dim", -1) in (None, 1):  # of rows of numbers, that is the last too
            theirs["dim"] = -1
        own = {
            name: theirs.pop(key)
            for key, name in usual.torch_settings.items()
            if name in vars(usual)
        }
        if theirs.items() <= usual.torch_settings.items():
            return with_settings(type(usual), **own)
    raise InputError(
        f"Backscope cannot represent {module if usual else type(module).__name__}; it takes a "
        f"Sequential of Linear, {', '.join(_MODULES.values())} and Dropout."
    )


def _flattened(model: Any, nn: Any) -> Iterator[Any]:
    if isinstance(model, nn.Sequential) and type(model).forward is nn.Sequential.forward:
        for module in model:
            yield from _flattened(module, nn)
    else:
        yield model
