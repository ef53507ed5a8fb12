"""Groups of options that several commands share. They use the library's words."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

import backscope as bs
from backscope.errors import InputError

if TYPE_CHECKING:
    from backscope.training.recipe import Options

Flag = Annotated[bool, Parameter(negative=(), show_default=False)]
Json = Annotated[Flag, Parameter(name="--json", help="Print the result as JSON.")]
Several = Annotated[list[str] | None, Parameter(consume_multiple=True)]
File = Annotated[
    str | None, Parameter(allow_leading_hyphen=True, help="A table, or - for standard input.")
]


def given(options: Any) -> dict[str, Any]:
    """The fields of a group of options that the user set."""
    return {name: value for name, value in asdict(options).items() if value is not None}


@Parameter(name="*", group="Reading a table")
@dataclass(frozen=True, kw_only=True)
class Reading:
    missing: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None
    "A cell that means no value, such as -9.99. Repeat it for several."
    decimal: str | None = None
    "The decimal mark, . or , where a file leaves it open."
    date_order: str | None = None
    "dmy, mdy or ymd, for dates such as 03/04/2024; my for Jan-24."
    header: int | None = None
    "The line that holds the names, or 0 if none does."
    sheet: str | None = None
    "A workbook's sheet, by name or number."
    encoding: str | None = None
    "Needed only if the text is not UTF-8, UTF-16 or Windows-1252."


@Parameter(name="*", group="Reading a table")
@dataclass(frozen=True, kw_only=True)
class Columns(Reading):
    x: Several = None
    "The input columns, by name or by number from 1."
    y: Several = None
    "The target columns. By default, the last."
    classes: bool | None = None
    "Whether the target's numbers are class labels."

    def read(self, file: str) -> bs.Data:
        from backscope.data.guessing import with_likely_classes

        data = bs.read(file, **given(self))
        return data if self.classes is not None else with_likely_classes(data)


@Parameter(name="*", group="A formula in place of a table")
@dataclass(frozen=True, kw_only=True)
class Formula:
    formula: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    "Such as 'sin(x) + x^2'."
    domain: tuple[float, float] | None = None
    "The lowest and highest x. By default, 0 4."
    points: int | None = None
    "How many to draw. By default, 400."
    noise: float | None = None
    "The deviation of noise to add."
    sample_seed: int | None = None
    "The seed of the points."


def data_from(file: str | None, columns: Columns, formula: Formula) -> bs.Data:
    if (file is None) == (formula.formula is None):
        raise InputError("Give either a file or --formula.")
    if stray := given(formula if file else columns):
        name, source = next(iter(stray)).replace("_", "-"), "--formula" if file else "a file"
        raise InputError(f"--{name} goes with {source}.")
    if file is not None:
        return columns.read(file)
    settings = given(formula)
    return bs.sample(seed=settings.pop("sample_seed", 0), **settings)


@Parameter(name="*", group="The network (by default, one that suits the data)")
@dataclass(frozen=True, kw_only=True)
class Net:
    hinge: int | None = None
    "A hinge network with this many neurons."
    hidden: Annotated[list[int] | None, Parameter(consume_multiple=True)] = None
    "A layered network with hidden layers of these sizes."
    activation: Several = None
    "relu, leaky-relu, sigmoid, 'sigmoid(gain=2, low=-1)', tanh, sine or linear."
    output: str | None = None
    "The output layer's activation; softmax is also offered."
    init: str | None = None
    "fitted, spread, random, glorot, he, normal, uniform or zeros."
    init_size: float | None = None
    "The deviation for normal, or the bound for uniform."
    output_bias: bool | None = None
    "Whether a hinge network has one."
    start: Path | None = None
    "A saved run, whose starting weights are used."

    def suited_to(self, data: bs.Data) -> bs.Shape | bs.Network:
        from backscope.network.binding import shape_for

        settings = given(self)
        if self.start:
            if len(settings) > 1:
                raise InputError("--start gives the whole network, so leave out the other options.")
            return bs.load(self.start).start
        layered = settings.keys() & {"hidden", "activation", "output"}
        hinged = settings.keys() & {"hinge", "output_bias"}
        if layered and hinged:
            names = (next(iter(each)).replace("_", "-") for each in (hinged, layered))
            raise InputError(
                "--{} is for a hinge network, and --{} for a layered one.".format(*names)
            )
        suited = shape_for(data, layered=bool(layered))
        if hinged or suited.hinge:
            return bs.hinge(int(settings.pop("hinge", suited.sizes[1])), **settings)
        if self.activation and len(self.activation) == 1:
            settings["activation"] = self.activation[0]
        hidden = settings.pop("hidden", suited.sizes[1:-1])
        return bs.mlp([suited.sizes[0], *hidden, suited.sizes[-1]], **settings)


@Parameter(name="*", group="Training (what is left out is chosen)")
@dataclass(frozen=True, kw_only=True)
class Length:
    steps: int | None = None
    "Take exactly this many updates."
    passes: int | None = None
    "Or this many passes over the rows."
    until: float | None = None
    "End once the loss is this low."


@Parameter(name="*", group="Training (what is left out is chosen)")
@dataclass(frozen=True, kw_only=True)
class Training(Length):
    learning_rate: float | None = None
    "In training units."
    halving: int | None = None
    "The steps after which the rate has fallen by half."
    optimizer: str | None = None
    "adam or sgd."
    momentum: float | None = None
    "For sgd."
    batch_size: int | str | None = None
    "Rows a step, or full."
    loss: str | None = None
    "squared, half-squared, absolute or cross-entropy."
    weight_decay: float | None = None
    "Times each parameter, added to its gradient."
    frozen: Several = None
    "Such as biases, 'weights[0]' or 'biases[0][2]'."
    held_out: float | None = None
    "The share of rows kept from training."
    scale: bool | None = None
    "Whether to scale the data."
    shuffle: bool | None = None
    "Whether each pass takes a new order."
    seed: int | None = None
    "Of the start, the order and the held-out rows."
    start_seed: int | None = None
    "Of the start alone."
    order_seed: int | None = None
    "Of the order alone."

    def options(self) -> Options:
        return given(self)  # type: ignore[return-value]
