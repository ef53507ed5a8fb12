"""To and from a PyTorch Sequential."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from backscope.errors import InputError, checks_keywords, extra
from backscope.interop.plain import Model, described_columns, plain_layers
from backscope.interop.torch_advice import MODULES, PyTorch
from backscope.interop.torch_training import training_of
from backscope.methods.activations import ACTIVATIONS, Activation, Linear, with_settings
from backscope.network.building import assembled
from backscope.network.network import Network
from backscope.network.shape import Shape

_WITHOUT_EFFECT = ("Identity", "Flatten")  # on rows of numbers
_ON_LOGITS = {"CrossEntropyLoss": "softmax", "BCEWithLogitsLoss": "sigmoid"}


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
    left_out: dict[str, str] = {}
    for module in _flattened(model, nn):
        if type(module) is nn.Linear:
            linears.append(module)
            activations.append(Linear())
            dropouts.append(0.0)
        elif type(module) is nn.Dropout:
            if dropouts:
                dropouts[-1] += module.p * (1 - dropouts[-1])
            elif module.p:
                left_out["dropout on the inputs"] = "no nn.Dropout on the inputs"
        elif type(module) not in [getattr(nn, each) for each in _WITHOUT_EFFECT]:
            activation = _activation_of(module, nn)
            if activations[-1:] != [Linear()]:
                raise InputError(f"Backscope cannot represent a {module} that follows no Linear.")
            activations[-1] = activation
            if dropouts[-1] and type(module) not in (
                nn.ReLU,
                nn.LeakyReLU,
            ):  # which commute with it
                left_out["dropout before an activation"] = "any nn.Dropout after its activation"
    if not linears:
        raise InputError("The model has no Linear layer.")
    if dropouts[-1]:
        left_out["dropout on the outputs"] = "no nn.Dropout on the outputs"
    ending = activations[-1]
    if ending.shares_out and type(loss) is nn.BCELoss:
        left_out["BCELoss after a softmax"] = "nn.CrossEntropyLoss, with no nn.Softmax at the end"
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
    training = training_of(linears, optimizer, loss, scheduler)
    training.left_out |= left_out
    if any(dropouts[:-1]):
        training.options["dropout"] = tuple(dropouts[:-1])
    return replace(network, framework=PyTorch(training, network.shape, ending))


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
    known = {getattr(nn, kind): ACTIVATIONS[name] for name, kind in MODULES.items()}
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
        f"Sequential of Linear, {', '.join(MODULES.values())} and Dropout."
    )


def _flattened(model: Any, nn: Any) -> Iterator[Any]:
    if isinstance(model, nn.Sequential) and type(model).forward is nn.Sequential.forward:
        for module in model:
            yield from _flattened(module, nn)
    else:
        yield model
