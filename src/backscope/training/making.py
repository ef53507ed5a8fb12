"""From what a user gives to a task with its start drawn."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from backscope.data.dataset import Data
from backscope.network.network import Network
from backscope.network.shape import Shape
from backscope.training.options import checked
from backscope.training.recipe import descends_by_default
from backscope.training.starts import draw_start, lower_rate_to_hold_start
from backscope.training.task import Task, make_blank_task


def make_task(net: Shape | Network, data: Data, options: Mapping[str, Any]) -> Task:
    """The task that `train` would run."""
    options = checked(options)
    task = make_blank_task(net, data, options)
    if isinstance(net, Network):
        return task
    if net.init is None:
        # Whoever changes the way down wants to see it work from an ordinary start.
        init = "searched" if descends_by_default(task.recipe, task.start) else "spread"
        task = replace(task, start=replace(task.start, shape=replace(task.start.shape, init=init)))
    delicate = net.starts_fitted and "learning_rate" not in options
    return lower_rate_to_hold_start(draw_start(task)) if delicate else draw_start(task)
