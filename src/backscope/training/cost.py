"""What one step costs. Budgets are counted in these and never on a clock, so results repeat."""

from backscope.training.task import Task

_FEWEST_STEPS = 50  # that a budget in seconds allows
_STRETCH, _TELLING_STEPS = 8, 1_500  # a budget grows up to so many times, to allow so many steps


def step_work(task: Task) -> int:
    """Roughly the multiplications in one step, its overhead included. Limits are stated in it."""
    return int((task.start.shape.count + 20) * (task.recipe.batch_size + 8))


def step_seconds(task: Task) -> float:
    """Roughly its time, for experiments that share a budget across shapes and optimizers."""
    shape, recipe = task.start.shape, task.recipe
    activating = sum(shape.sizes[1:]) * max(each.work for each in shape.activations)
    updating = shape.count * (0.8 if recipe.update_rule.adaptive else 0.25)
    each_row = 4 + activating + shape.count / 7
    return float(35 * len(shape.hidden) + 40 + updating + recipe.batch_size * each_row) / 1e9


def affordable(task: Task, steps: float, seconds: float) -> int:
    """`steps`, or as many of them as fit in a budget of about `seconds`.

    A large network may stretch the budget, since a handful of steps would show nothing.
    """
    fitting = seconds / step_seconds(task)
    return max(
        1, int(min(steps, max(fitting, min(_STRETCH * fitting, _TELLING_STEPS), _FEWEST_STEPS)))
    )
