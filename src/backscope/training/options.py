"""The options of training, each declared once.

The library's keywords, the recipe, the command, the lab, sweeps, scripts, the run file and the
manual's table all follow from `Options`.
"""

import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, TypedDict, TypeVar, get_args, get_type_hints

from backscope.errors import InputError, one_of, real, whole
from backscope.methods.losses import LOSSES
from backscope.methods.optimizers import OPTIMIZER_NAMES, WITH_MOMENTUM
from backscope.methods.precisions import FLOAT64, PRECISIONS
from backscope.methods.schedules import SCHEDULES
from backscope.wording import either

_Function = TypeVar("_Function", bound=Callable[..., Any])
CHOSEN: Any = object()  # as a default: it depends on the network and the data


@dataclass(frozen=True)
class Option:
    help: str
    check: Callable[[str, Any], Any]  # (its name in an error, a value) -> the value to keep
    default: Any
    command: Any  # the type that the command reads it as
    by_default: str = ""  # in words, where the `default` does not say it all
    called: str = ""  # in an error, if not by its own name
    lab: str = ""  # the label of its field, if the lab has one
    choices: Sequence[str] = ()
    by_lane: bool = False  # it can differ among the members of a sweep that train together
    in_recipe: bool = True  # or else it only helps to make the task
    replaces: tuple[str, ...] = ()  # what it cancels among inherited options


def _choice(words: str, names: Iterable[str], default: Any, **rest: Any) -> Option:
    choices = tuple(names)
    told = f"{words}: {either(choices)}."
    return Option(told, partial(one_of, known=choices), default, str, choices=choices, **rest)


def _switch(what: str, value: object) -> bool:
    if value not in (True, False):
        raise InputError(f"{what} is True or False, but it is {value!r}.")
    return bool(value)


def _amount(what: str, value: object) -> float:
    return real(what, value, 0)


def _share(what: str, value: object) -> float:
    return real(what, value, 0, 1)


def _listed(value: Any) -> list[Any]:
    single = isinstance(value, str) or getattr(value, "ndim", None) == 0
    return list(value) if isinstance(value, Iterable) and not single else [value]


def _in_order(what: str, value: Any) -> list[Any]:
    if isinstance(value, Mapping | Set):
        raise InputError(f"{what} comes in a list, in the order of the layers; not in {value!r}.")
    return _listed(value)


def _batch(what: str, value: object) -> int | str:
    return "full" if isinstance(value, str) and value == "full" else whole(what, value, 1)


def _shares(what: str, value: Any) -> float | tuple[float, ...]:
    shares = tuple(_share(what, each) for each in _in_order(what, value))
    return shares[0] if len(shares) == 1 else shares


def _factors(what: str, value: Any) -> tuple[float, ...]:
    return tuple(_amount(what, each) for each in _in_order(what, value))


def _names(what: str, value: Any) -> tuple[str, ...]:
    return tuple(map(str, _listed(value)))


def _class_weights(what: str, value: Any) -> Any:
    """From "balanced", weights in the classes' order, a mapping, or texts such as "yes=5"."""
    items = _listed(value)
    if items == ["balanced"] and not isinstance(value, Mapping):
        return "balanced"
    try:
        if not isinstance(value, Mapping) and not all("=" in str(each) for each in items):
            return _factors(what, map(float, items))
        pairs = value.items() if isinstance(value, Mapping) else (e.rsplit("=", 1) for e in items)
        return {label: _amount(what, float(weight)) for label, weight in pairs}
    except (TypeError, ValueError) as error:
        raise InputError(
            f'{what} is "balanced", or a weight for each class, but it is {value!r}.'
        ) from error


# fmt: off
class Options(TypedDict, total=False):
    """The keywords of `train`. None, or leaving one out, lets Backscope choose."""

    steps: Annotated[int | None, Option(
        "Take exactly this many updates, unless the run diverges or reaches `until`.",
        whole, None, int, "it stops when done", lab="Steps", replaces=("passes", "schedule_steps"),
    )]
    passes: Annotated[int | None, Option(
        "Or take this many passes (epochs) over the rows.",
        whole, None, int, in_recipe=False, replaces=("steps", "schedule_steps"),
    )]
    until: Annotated[float | None, Option(
        "End at the step that brings the loss down to this.",
        _amount, None, float,
    )]
    learning_rate: Annotated[float | None, Option(
        "In training units. It is constant, unless `halving` or `schedule` is given.",
        _amount, CHOSEN, float, "chosen from the shape, and falling",
        called="The learning rate", lab="Rate", by_lane=True, replaces=("halving",),
    )]
    halving: Annotated[int | None, Option(
        "The steps h after which the rate has halved: it is learning_rate / (1 + steps taken / h).",
        whole, 0, int, lab="Halving", replaces=("schedule", "schedule_steps"),
    )]
    schedule: Annotated[str | None, _choice(
        "How the rate changes", SCHEDULES, None,
        lab="Schedule", replaces=("halving", "schedule_steps"),
    )]
    schedule_steps: Annotated[int | None, Option(
        "The length of a schedule that has one, if the run is to end sooner or later than it.",
        partial(whole, least=1), None, int, "the run's steps", lab="Schedule's steps",
    )]
    warmup: Annotated[int | None, Option(
        "Over these first steps the rate is also multiplied by 1 / warmup, 2 / warmup, ... 1.",
        whole, 0, int, lab="Warm-up",
    )]
    layer_rates: Annotated[Sequence[float] | None, Option(
        "Each layer's rate, as a factor of the learning rate.",
        _factors, (), list[float], "1 for each", called="A layer's rate", lab="Layer rates",
    )]
    optimizer: Annotated[str | None, _choice(
        "How a gradient becomes a change", OPTIMIZER_NAMES, CHOSEN,
        by_default="adam, or sgd with a `momentum` over 0",
        lab="Optimizer", replaces=("momentum", "nesterov"),
    )]
    momentum: Annotated[float | None, Option(
        f"From 0 to under 1, for {either(WITH_MOMENTUM)}.",
        _share, 0.0, float, lab="Momentum", by_lane=True,
    )]
    nesterov: Annotated[bool | None, Option(
        "Whether the momentum of sgd is Nesterov's.", _switch, False, bool, lab="Nesterov",
    )]
    batch_size: Annotated[int | Literal["full"] | None, Option(
        "Rows a step, or full.",
        _batch, CHOSEN, int | str,
        "32; for a fitted hinge start, all rows up to 5,000, or else 512",
        called="The batch size", lab="Batch",
    )]
    loss: Annotated[str | None, _choice(
        "What is minimised", LOSSES, CHOSEN,
        by_default="cross-entropy for classes, otherwise squared", lab="Loss",
    )]
    average_outputs: Annotated[bool | None, Option(
        "Whether a row's loss is the mean over the outputs, as in PyTorch, and not their sum. A "
        "softmax's cross-entropy is always the sum.",
        _switch, False, bool, lab="Mean over outputs",
    )]
    class_weight: Annotated[str | Sequence[float] | Mapping[Any, float] | None, Option(
        "How much each class's rows count: balanced, a weight for each class in order, or weights "
        "by label (for the command, such as yes=5).",
        _class_weights, None, list[str], lab="Class weights",
    )]
    weight_decay: Annotated[float | None, Option(
        "Times each weight and bias, added to its gradient. With adamw it shrinks them instead.",
        _amount, 0.0, float, "0; for adamw, 0.01",
        called="The weight decay", lab="Weight decay", by_lane=True,
    )]
    decay_biases: Annotated[bool | None, Option(
        "Whether the weight decay acts on the biases too.", _switch, True, bool, lab="Decay biases",
    )]
    l1: Annotated[float | None, Option(
        "Times the sign of each weight and bias, added to its gradient.",
        _amount, 0.0, float, lab="L1", by_lane=True,
    )]
    dropout: Annotated[float | Sequence[float] | None, Option(
        "The share of a hidden layer's outputs that each row loses: one share, or one a layer.",
        _shares, 0.0, list[float], lab="Dropout", by_lane=True,
    )]
    frozen: Annotated[str | Sequence[str] | None, Option(
        "What may not change, such as biases, 'weights[0]', 'biases[0][2]' or 'weights[1][0, 3]'.",
        _names, (), list[str], "nothing", lab="Frozen",
    )]
    held_out: Annotated[float | None, Option(
        "The share of rows kept from training.",
        _share, 0.0, float, called="The held-out share", lab="Held out",
    )]
    shuffle: Annotated[bool | None, Option(
        "Whether each pass takes the rows in a new order.", _switch, True, bool, lab="Shuffle",
    )]
    seed: Annotated[int | None, Option(
        "Of the start, the order of rows, dropout and the held-out rows.",
        whole, 0, int, lab="Seed", replaces=("start_seed", "order_seed"),
    )]
    start_seed: Annotated[int | None, Option(
        "Of the start alone.", whole, CHOSEN, int, "`seed`", lab="Start seed",
    )]
    order_seed: Annotated[int | None, Option(
        "Of the order of rows and of dropout alone.", whole, CHOSEN, int, "`seed`",
        lab="Order seed",
    )]
    precision: Annotated[str | None, _choice(
        "What the steps are worked out in", PRECISIONS, FLOAT64.name, lab="Precision",
    )]
    scale: Annotated[bool | None, Option(
        "Whether to scale the data.",
        _switch, CHOSEN, bool, "for a shape, but not for given weights",
        lab="Scale data", in_recipe=False,
    )]
# fmt: on


_HINTS = {
    name: get_args(hint) for name, hint in get_type_hints(Options, include_extras=True).items()
}
OPTIONS: dict[str, Option] = {name: option for name, (_, option) in _HINTS.items()}
BY_LANE = tuple(name for name, option in OPTIONS.items() if option.by_lane)
# In a sweep, several values for one of these are compared. Another's are one for each layer.
COMPARED = tuple(name for name in BY_LANE if OPTIONS[name].command is float)
OF_THE_PROBLEM = "loss", "average_outputs", "class_weight"  # they say what is to be minimised
REGULARISERS = "weight_decay", "l1", "dropout"


def checked(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were really given, each in its one form."""
    given = {}
    for name, value in options.items():
        option = OPTIONS[one_of("option", name, OPTIONS)]
        if value is not None:
            given[name] = option.check(option.called or name, value)
    if "steps" in given and "passes" in given:
        raise InputError("Give steps or passes, not both.")
    return given


def is_regularised(options: Mapping[str, Any]) -> bool:
    return any(map(options.get, REGULARISERS))


def overridden(inherited: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """The options of an example, an earlier run or another library, with the user's `changes`.

    A change also cancels what went with the value that it replaces.
    """
    given = {name: value for name, value in changes.items() if value is not None}
    cancelled = {old for name in given.keys() & OPTIONS for old in OPTIONS[name].replaces}
    if given.get("schedule") == "halving" and "learning_rate" not in given:
        cancelled.discard("halving")  # naming the schedule that it has changes nothing
    if "momentum" in given and not any(_listed(given["momentum"])):
        cancelled.add("nesterov")
    elif "momentum" in given and inherited.get("optimizer") not in WITH_MOMENTUM:
        cancelled.add("optimizer")
    kept = {name: value for name, value in inherited.items() if name not in cancelled}
    return kept | dict(changes)


def takes_options(function: _Function) -> _Function:
    """Show `**options` as the keywords that it stands for, to `help` and in the docstring."""
    signature = inspect.signature(function)
    own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, (kind, _) in _HINTS.items()
    ]
    function.__signature__ = signature.replace(parameters=[*own, *keywords])  # type: ignore[attr-defined]
    lines = (
        textwrap.fill(f"{name}: {option.help}", 96, subsequent_indent="    ")
        for name, option in OPTIONS.items()
    )
    told = "\n".join(["Training options, each chosen for you if it is left out:", *lines])
    function.__doc__ = f"{inspect.cleandoc(function.__doc__ or '')}\n\n{told}\n"
    return function
