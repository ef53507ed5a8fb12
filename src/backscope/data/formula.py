"""Targets from a formula in x. The text is parsed and walked; it never reaches `eval`."""

import ast
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import simpleeval

from backscope import limits
from backscope.arrays import Floats
from backscope.data.dataset import Data
from backscope.errors import InputError, checks_keywords, real, unknown, whole

_ONE_ARGUMENT: dict[str, Callable[[Any], Any]] = {
    "relu": lambda x: np.maximum(x, 0.0),
    "sigmoid": lambda x: 0.5 + 0.5 * np.tanh(x / 2),
    "step": lambda x: np.heaviside(x, 0.0),
    **{
        name: getattr(np, name)
        for name in ["abs", "sign", "sqrt", "exp", "log", "log10", "floor", "ceil"]
    },
    **{name: getattr(np, name) for name in ["sin", "cos", "tan", "atan", "sinh", "cosh", "tanh"]},
    "ln": np.log,
}
# The lambdas keep a further argument from being taken as NumPy's `out`.
_FUNCTIONS = {
    **{name: lambda x, f=function: f(x) for name, function in _ONE_ARGUMENT.items()},
    "min": lambda a, b: np.minimum(a, b),
    "max": lambda a, b: np.maximum(a, b),
}
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_NODES = (ast.BinOp, ast.UnaryOp, ast.Call, ast.Name, ast.Load, ast.Constant, *_OPERATORS)


@checks_keywords
def sample(
    formula: str,
    domain: Sequence[float] = (0, 4),
    points: int = 400,
    seed: int = 0,
    noise: float = 0.0,
) -> Data:
    """`formula` at points drawn uniformly from `domain`, plus normal noise of that deviation.

    `^` means power. A formula in x1, x2, ... has that many inputs, each over the domain.

    seed: of the points and the noise.

    >>> sample("2*relu(x) - x^2", domain=(0, 4), points=50)
    Data(50 rows: x -> y)
    """
    if np.shape(domain) != (2,):
        raise InputError(f"domain is a low and a high end, like (0, 4); not {domain!r}.")
    low, high = (real("An end of the domain", end) for end in domain)
    if not 0 < high - low < np.inf:
        raise InputError(f"The domain must run from low to high, but it is {low:g} to {high:g}.")
    tree = _parsed(formula)
    used = [re.fullmatch(r"x([1-9])", node.id) for node in ast.walk(tree) if type(node) is ast.Name]
    inputs = max((int(match[1]) for match in used if match), default=0)
    names = [f"x{i + 1}" for i in range(inputs)] or ["x"]
    points, seed = whole("points", points, 1, limits.ROWS), whole("seed", seed)
    rng = np.random.default_rng(seed)
    x = rng.uniform(low, high, (points, len(names)))
    y = _evaluated(formula, tree, dict(zip(names, x.T, strict=True)))
    if real("noise", noise, 0):
        y = y + rng.normal(0, noise, points)
    source = {"formula": formula, "domain": [low, high], "points": points, "seed": seed}
    source = {"call": "sample", **source, "noise": float(noise)}
    return Data(x if inputs > 1 else x[:, 0], y, x_names=names, source=source)


def _parsed(formula: str) -> ast.expr:
    if not isinstance(formula, str):
        raise InputError(f'A formula is text, like "sin(x)"; not {formula!r}.')
    if len(formula) > limits.FORMULA_LENGTH:
        raise InputError(
            f"The formula has {len(formula):,} characters, and the limit is "
            f"{limits.FORMULA_LENGTH:,}."
        )
    text = re.sub(r"^\s*y\s*=", "", formula).replace("^", "**").replace("−", "-").strip()
    try:
        tree = ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(
            f"Cannot read the formula {formula!r}; write it like 2*relu(x - 1) + x^2."
        ) from error
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and type(node.value) in (int, float):
            node.value = np.float64(str(node.value))  # as Python ints, 9^9^9 would take hours
        elif (
            not isinstance(node, _NODES)
            or isinstance(node, ast.Constant)
            or (isinstance(node, ast.Call) and not isinstance(node.func, ast.Name))
        ):
            raise InputError(
                f"A formula has only numbers, x, + - * / % ^ and functions such as sin(x), "
                f"but {formula!r} has more."
            )
    return tree


def _evaluated(formula: str, tree: ast.expr, inputs: dict[str, Floats]) -> Floats:
    names = {**inputs, "pi": np.float64(np.pi), "e": np.float64(np.e)}
    walker = simpleeval.SimpleEval(_OPERATORS, _FUNCTIONS, names)
    rows = len(next(iter(inputs.values())))
    try:
        with np.errstate(all="ignore"):
            y = np.broadcast_to(np.asarray(walker.eval(formula, tree), np.float64), rows)
    except simpleeval.FunctionNotDefined as error:
        raise unknown("function", error.func_name, _FUNCTIONS) from error
    except simpleeval.NameNotDefined as error:
        raise unknown("name in a formula", error.name, names) from error
    except TypeError as error:
        raise InputError(f"A function in {formula!r} has the wrong number of arguments.") from error
    except RecursionError as error:
        raise InputError("The formula has too many terms or brackets; shorten it.") from error
    if not np.isfinite(y).all():
        row = np.flatnonzero(~np.isfinite(y))[0]
        where = ", ".join(f"{name} = {values[row]:.4g}" for name, values in inputs.items())
        raise InputError(f"{formula!r} has no finite value at {where}; change the domain.")
    return y
