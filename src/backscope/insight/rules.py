"""The four rules by which a sample moves an active hinge neuron."""

import numpy as np

from backscope.arrays import Floats, Values

# rule: the output is, the weight is, the slope, the origin moves
RULES = {
    1: ("too low", "positive", "rises", "left"),
    2: ("too low", "negative", "rises", "right"),
    3: ("too high", "positive", "falls", "right"),
    4: ("too high", "negative", "falls", "left"),
}


def rule_in_words(rule: int) -> str:
    output, weight, slope, origin = RULES[rule]
    return (
        f"Rule {rule}: where the output is {output}, a {weight} neuron's slope {slope} and its "
        f"origin goes {origin}."
    )


def rules(residuals: Floats, weights: Floats, active: Values) -> Values:
    """Each neuron's rule, as (samples, neurons). It is 0 where none applies."""
    residuals = residuals[:, None]
    applies = active & (residuals != 0) & (weights != 0)
    return np.asarray((1 + 2 * (residuals < 0) + (weights < 0)) * applies)


def pull_both_ways(rules: tuple[int, ...]) -> bool:
    """Whether some of these rules move an origin left, and others right."""
    return len({RULES[rule][3] for rule in rules}) > 1
