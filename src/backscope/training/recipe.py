"""A recipe: every setting of a run, from the options that a user gives and the defaults."""

from collections.abc import Mapping
from dataclasses import dataclass, field, make_dataclass, replace
from typing import Any

from backscope.errors import InputError, one_of
from backscope.methods.losses import LOSSES, Loss
from backscope.methods.optimizers import Optimizer, optimizer_for
from backscope.methods.schedules import SCHEDULES, Schedule, Timing
from backscope.network.network import Network
from backscope.training.options import CHOSEN, OPTIONS, Option, checked

DEFAULT_OPTIMIZER = "adam"
_BATCH, _FITTED_FULL_BATCH, _FITTED_BATCH = 32, 5_000, 512


def _as_field(option: Option) -> Any:
    return field() if option.default is CHOSEN else field(default=option.default)


_FIELDS = [(name, Any, _as_field(option)) for name, option in OPTIONS.items() if option.in_recipe]
_Settings: Any = make_dataclass("Settings", _FIELDS, frozen=True, kw_only=True)


@dataclass(frozen=True, kw_only=True)
class Recipe(_Settings):  # type: ignore[misc]
    """Every setting of a run, with nothing left to choose.

    It has a field for each of `train`'s options but `passes`, which is in `steps`, and `scale`,
    which is in the network. `steps` is None for a run that stops when done.

    >>> import backscope as bs
    >>> bs.example("xor").recipe.optimizer
    'sgd'
    """

    def __post_init__(self) -> None:
        given = {
            name: each for name, each in vars(self).items() if each is not OPTIONS[name].default
        }
        for name, value in checked(given).items():
            object.__setattr__(self, name, value)
        self.update_rule  # noqa: B018 - it fails if the optimizer has no such form
        if (needed := self.rate_schedule.needs) and not getattr(self, needed):
            raise InputError(
                f"The {self.rate_schedule.name} schedule needs a length: give "
                f"{'steps or passes' if needed == 'schedule_steps' else needed}."
            )

    def changed(self, **settings: Any) -> "Recipe":
        return replace(self, **settings)

    @property
    def loss_function(self) -> Loss:
        return LOSSES[self.loss]

    @property
    def update_rule(self) -> Optimizer:
        moving = self.momentum > 0
        return optimizer_for(self.optimizer, moving, moving and self.nesterov)

    @property
    def rate_schedule(self) -> Schedule:
        return SCHEDULES[self.schedule or ("halving" if self.halving else "constant")]

    @property
    def timing(self) -> tuple[int, int, int]:
        return self.halving, self.schedule_steps or 0, self.warmup

    def rate_at(self, step: int) -> float:
        """The rate of the update that leads to `step`."""
        return float(self.rate_schedule.rate(self.learning_rate, Timing(step - 1, *self.timing)))

    def usual(self) -> dict[str, Any]:
        """The values that go without saying, beside this recipe's optimizer, seed and steps."""
        plain = {name: each.default for name, each in OPTIONS.items() if each.default is not CHOSEN}
        return plain | _following(vars(self))


def resolve_defaults(
    options: Mapping[str, Any], network: Network, rows: int, yes_or_no: bool
) -> Recipe:
    """A recipe for `rows` training rows that obeys the checked `options` and chooses the rest.

    `yes_or_no` says that every target is 0 or 1.
    """
    output, given = network.shape.activations[-1], dict(options)
    given.setdefault("optimizer", "sgd" if given.get("momentum") else DEFAULT_OPTIMIZER)
    batch = given.get("batch_size", _batch_size(network, rows))
    given["batch_size"] = rows if batch == "full" else min(rows, batch)
    if "passes" in given:
        given["steps"] = given["passes"] * -(-rows // given["batch_size"])
    if "schedule_steps" in given:
        given.setdefault("steps", given["schedule_steps"])
    if isinstance(given.get("class_weight"), dict):
        given["class_weight"] = _in_class_order(given["class_weight"], network.classes)
    _check_together(given)
    rate, halving = _rate(network, optimizer_for(given["optimizer"]), given.get("momentum", 0.0))
    falls = given.get("schedule") == "halving" or not given.keys() & {"learning_rate", "schedule"}
    chances = output.shares_out or (output.gives_probabilities and yes_or_no)
    chosen = {"learning_rate": rate, "halving": halving if falls else 0}
    settings = (
        chosen | {"loss": "cross-entropy" if chances else "squared"} | _following(given) | given
    )
    return Recipe(**{name: value for name, value in settings.items() if OPTIONS[name].in_recipe})


def descends_by_default(recipe: Recipe, network: Network) -> bool:
    """Whether the optimizer and rate are the default ones, whether or not they were named."""
    usual = optimizer_for(DEFAULT_OPTIMIZER)
    same = recipe.update_rule is usual and recipe.learning_rate == _rate(network, usual, 0.0)[0]
    return same and not recipe.frozen


def _following(options: Mapping[str, Any]) -> dict[str, Any]:
    """The defaults that follow from other options."""
    schedule = SCHEDULES[options.get("schedule") or "constant"]
    steps = options.get("steps") if schedule.needs == "schedule_steps" else None
    return {
        "weight_decay": optimizer_for(options["optimizer"]).weight_decay,
        "schedule_steps": steps if steps is None else max(steps, 1),
        **dict.fromkeys(("start_seed", "order_seed"), options.get("seed", 0)),
    }


def _check_together(options: Mapping[str, Any]) -> None:
    if options.get("nesterov") and not options.get("momentum"):
        raise InputError("nesterov is a kind of momentum, so give momentum too, such as 0.9.")
    schedule = SCHEDULES[options.get("schedule", "constant")]
    if "schedule_steps" in options and schedule.needs != "schedule_steps":
        raise InputError("schedule_steps goes with a schedule that has a length, such as cosine.")
    if options.get("halving") and options.get("schedule") not in (None, "halving"):
        raise InputError(f"Give halving or the {options['schedule']} schedule, not both.")


def _in_class_order(weights: dict[Any, float], classes: tuple[Any, ...]) -> tuple[float, ...]:
    """A class that is not named has a weight of 1."""
    places = {str(label): place for place, label in enumerate(classes)}
    ordered = [1.0] * len(classes)
    for label, weight in weights.items() if classes else ():
        if label in classes:
            ordered[classes.index(label)] = weight
        else:
            ordered[places[one_of("class", str(label), places)]] = weight
    return tuple(ordered) or (1.0,)


def _batch_size(network: Network, rows: int) -> int:
    if network.shape.starts_fitted:
        # It starts near the end, where the noise of small batches would show.
        return rows if rows <= _FITTED_FULL_BATCH else _FITTED_BATCH
    return _BATCH


def _rate(network: Network, optimizer: Optimizer, momentum: float) -> tuple[float, int]:
    """A rate that suits scaled data, and the steps after which it has fallen by half."""
    shape, widest = network.shape, max(network.sizes[:-1])
    if not optimizer.adaptive:
        rate, halving = min(0.05, (0.05 if shape.hinge else 0.3) / widest), 20_000
    elif shape.hinge:
        rate, halving = 0.01 if shape.starts_fitted else 0.03, 1_000
    else:
        rate, halving = min(0.02, 0.3 / widest), 2_000
    return (1 - momentum) * rate, halving
