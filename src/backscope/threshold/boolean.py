"""Boolean expressions, read by precedence climbing. The text never reaches `eval`."""

import re
from collections.abc import Callable

import numpy as np

from backscope import limits
from backscope.arrays import Flags
from backscope.errors import InputError

Gate = Callable[[Flags, Flags], Flags]

# From the loosest to the tightest. "not" binds tighter than all.
_LEVELS: tuple[dict[str, Gate], ...] = (
    dict.fromkeys(("iff", "<->", "<=>", "==", "↔"), np.equal),
    dict.fromkeys(("implies", "->", "=>", "→"), np.less_equal),
    {**dict.fromkeys(("or", "|", "||", "+", "∨"), np.logical_or), "nor": lambda a, b: ~(a | b)},  # noqa: RUF001
    {**dict.fromkeys(("xor", "^", "!=", "⊕"), np.not_equal), "xnor": np.equal},
    {**dict.fromkeys(("and", "&", "&&", "*", "∧"), np.logical_and), "nand": lambda a, b: ~(a & b)},
)
_GATES = {
    word: (level, gate) for level, gates in enumerate(_LEVELS) for word, gate in gates.items()
}
_NOT, _CONSTANTS = ("not", "!", "~", "¬"), {"0": False, "1": True, "false": False, "true": True}
_TOKEN = re.compile(r"\w+|<[-=]>|[-=]>|[=!]=|&&|\|\||\S")


def corners(inputs: int) -> Flags:
    """All rows of zeros and ones, counting up: the first input changes the most slowly."""
    if inputs > limits.TRUTH_INPUTS:
        raise InputError(f"There are {inputs} inputs, and the limit is {limits.TRUTH_INPUTS}.")
    return np.asarray(np.arange(2**inputs)[:, None] >> np.arange(inputs)[::-1] & 1, bool)


def tabulated(expression: str) -> tuple[list[str], Flags]:
    """The inputs' names in order (x2 before x10), and the value on each row of `corners`.

    >>> tabulated("a and not b")
    (['a', 'b'], array([False, False,  True, False]))
    """
    if len(expression) > limits.FORMULA_LENGTH:
        raise InputError(
            f"The expression has {len(expression):,} characters, and the limit is "
            f"{limits.FORMULA_LENGTH:,}."
        )
    reserved = {*_GATES, *_NOT, *_CONSTANTS}
    tokens = [t.lower() if t.lower() in reserved else t for t in _TOKEN.findall(expression)]
    if len(tokens) == 1 and tokens[0] in _GATES:  # a gate's name alone
        tokens = ["x1", tokens[0], "x2"]
    names = sorted(
        {token for token in tokens if token.isidentifier()} - reserved,
        key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name),
    )
    rows = corners(len(names))
    values = {word: np.full(len(rows), value) for word, value in _CONSTANTS.items()}
    values |= dict(zip(names, rows.T, strict=True))
    rest = ["", *tokens[::-1]]  # the next token is the last

    def unexpected(token: str, wanted: str) -> InputError:
        found = f"has {token!r}" if token else "ends"
        return InputError(f"{expression!r} {found} where {wanted} should be; try 'a and not b'.")

    def operand() -> Flags:
        token = rest.pop()
        if token in _NOT:
            return ~operand()
        if token == "(":
            return closed_by(")")
        if token not in values:
            raise unexpected(token, "an input")
        return values[token]

    def chain(least: int) -> Flags:
        value = operand()
        while rest[-1] in _GATES and _GATES[rest[-1]][0] >= least:
            level, gate = _GATES[rest.pop()]
            value = gate(value, chain(level + (gate is not np.less_equal)))  # a -> (b -> c)
        return value

    def closed_by(end: str) -> Flags:
        value = chain(0)
        if (token := rest.pop()) != end:
            raise unexpected(token, "an operator" + (" or ')'" if end else ""))
        return value

    try:
        return names, closed_by("")
    except RecursionError as error:
        raise InputError("The expression is nested too deeply; shorten it.") from error
