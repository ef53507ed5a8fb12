"""`backscope worksheet` and `backscope check`, which name a question in the same words."""

from __future__ import annotations

import inspect
import runpy
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import backscope as bs
from backscope.cli.options import Json, Several, given
from backscope.cli.output import Output
from backscope.errors import InputError, one_of, whole
from backscope.wording import listed

Matrix = Annotated[str | None, Parameter(allow_leading_hyphen=True)]
_USUAL_SIZES, _USUAL_ACTIVATION = [2, 2, 1], "sigmoid"


@Parameter(name="*", group="The question (by default, 2-2-1 sigmoid units with round numbers)")
@dataclass(frozen=True, kw_only=True)
class Asked:
    run: Path | None = None
    "A saved run, which brings everything but the step."
    example: str | None = None
    "Or an example, such as xor."
    step: int = 1
    "The update to ask about."
    sizes: Annotated[list[int] | None, Parameter(consume_multiple=True)] = None
    "Of the layers, inputs first, such as 3 4 2."
    hinge: int | None = None
    "Or a hinge network with this many neurons."
    weights: Matrix = None
    "Or given weights, a unit at a time, with ; after a unit and | after a layer: '1 2; 3 4 | 5 6'."
    biases: Matrix = None
    "Beside given weights: '0.1 0.2 | 0.3'. By default, zeros."
    x: Matrix = None
    "The inputs, with ; after a sample. By default, a round sample is drawn."
    y: Matrix = None
    "Their targets."
    activation: Several = None
    "One, or one a hidden layer. By default, sigmoid."
    output: str | None = None
    "The output layer's activation. By default, sigmoid after sigmoids, and else as the loss needs."
    loss: str | None = None
    "By default, half-squared, or cross-entropy after a softmax."
    learning_rate: float | None = None
    "By default, 0.5 for an output with bounds, and otherwise 0.1."
    frozen: Several = None
    "What may not change, such as biases."
    seed: int | None = None
    "Of the numbers that are drawn: the sheet's number."

    def subject(self) -> bs.Run | bs.Network | bs.Shape:
        said = given(self)
        sources = [name for name in ("run", "example", "sizes", "hinge", "weights") if name in said]
        layered = [name for name in ("biases", "activation", "output") if name in said]
        if sources[1:] or (layered and {*sources} & {"run", "example", "hinge"}):
            raise InputError("Give --{} or --{}, not both.".format(*sources, *layered))
        if self.run or self.example:
            return bs.load(self.run) if self.run else bs.example(str(self.example))
        if self.hinge is not None:
            return bs.hinge(self.hinge, output_bias=False)
        hidden = self.activation or [_USUAL_ACTIVATION]
        squashes = hidden == [_USUAL_ACTIVATION] and self.loss != "cross-entropy"
        output = self.output or (_USUAL_ACTIVATION if squashes else None)
        names: Any = {"activation": hidden if hidden[1:] else hidden[0], "output": output}
        if self.weights is None and self.biases is None:
            return bs.mlp(self.sizes or _USUAL_SIZES, **names)
        weights = [_matrix("weights", each) for each in (self.weights or "").split("|")]
        biases = self.biases and [_matrix("biases", e).ravel() for e in self.biases.split("|")]
        if not output:
            from backscope.network.binding import usual_output

            names["output"] = usual_output(len(weights[-1]), self.loss == "cross-entropy")
        return bs.mlp(weights=weights, biases=biases, **names)

    def options(self) -> dict[str, Any]:
        if (self.x is None) != (self.y is None):
            raise InputError("Give both --x and --y, or neither.")
        data = None if self.x is None else bs.Data(_matrix("x", self.x), _matrix("y", self.y or ""))
        names = "step", "loss", "learning_rate", "frozen", "seed"
        return {"data": data} | {name: getattr(self, name) for name in names}


def worksheet(
    file: Path = Path("worksheet.tex"),
    /,
    *,
    asked: Asked = Asked(),
    part: Literal["both", "question", "solution"] = "both",
    students: int | None = None,
    json: Json = False,
) -> None:
    """Write a question on one step of backpropagation, with its worked solution.

    Parameters
    ----------
    file
        A .tex or .md file to write.
    part
        Which of the two to write.
    students
        Write this many different sheets, numbered from the seed or 1, each with its solution apart.
    """
    from backscope.limits import SHEETS
    from backscope.teaching.worksheets.worksheet import files_of

    subject, options = asked.subject(), asked.options()
    sheets = [(file, part, asked.seed)]
    if students is not None:
        if isinstance(subject, bs.Run) or (isinstance(subject, bs.Network) and options["data"]):
            raise InputError("--students needs something to draw, but everything is given.")
        first = 1 if asked.seed is None else asked.seed
        sheets = [
            (file.with_stem(f"{file.stem}-{seed}{'-solution' * (each == 'solution')}"), each, seed)
            for seed in range(first, first + whole("--students", students, 1, SHEETS))
            for each in (("question", "solution") if part == "both" else (part,))
        ]
    with Output(json, asked.run) as output:
        for path, each, seed in sheets:
            for written in files_of(path, each):
                output.file(written)
            options["seed"] = seed
            bs.worksheet(subject, path, part=each, **options)


def check(
    file: Path, /, *, function: str | None = None, asked: Asked = Asked(), json: Json = False
) -> int:
    """Check a backward pass, and name its mistake. The exit status is 1 if it is wrong.

    Parameters
    ----------
    file
        A .py file, which is run, with a function of (weights, biases, x, y). Or a text or JSON file
        of the weights after one step: each layer's, unit by unit, and then its biases.
    function
        Its name, if the file has several that take four arguments.
    """
    subject, options = asked.subject(), asked.options()
    work = _function_in(file, function) if file.suffix == ".py" else file
    with Output(json) as output:
        with redirect_stdout(sys.stderr):
            checked = bs.check(work, subject, **options)
        output.facts |= checked.facts()
        output.say(checked)
    return 0 if checked.right else 1


def _function_in(file: Path, name: str | None) -> Callable[..., Any]:
    """What it prints goes to standard error, and its neighbours can be imported."""
    sys.path.insert(0, str(file.resolve().parent))
    try:
        with redirect_stdout(sys.stderr):
            names = runpy.run_path(str(file), run_name=file.stem)
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot run {file}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.pop(0)
    functions = {key: each for key, each in names.items() if inspect.isfunction(each)}
    if name is not None:
        return functions[one_of("function", name, functions)]
    own = {key: each for key, each in functions.items() if each.__module__ == file.stem}
    fitting = [key for key, each in own.items() if each.__code__.co_argcount in (4, 5)]
    likely = [key for key in fitting if "loss" not in key.lower() and "forward" not in key.lower()]
    if len(likely) != 1:
        has = f"has {listed(likely)}; name one with --function" if likely else "has none"
        raise InputError(f"A function of (weights, biases, x, y) is needed, and {file} {has}.")
    return own[likely[0]]


def _matrix(what: str, text: str) -> Any:
    import numpy as np

    try:
        rows = text.replace(",", " ").replace("−", "-").strip(" ;").split(";")
        return np.array([row.split() for row in rows], float)
    except ValueError as error:
        raise InputError(
            f"--{what} takes rows of equally many numbers, like '0.1 0.2; 0.3 0.4'; not {text!r}."
        ) from error
