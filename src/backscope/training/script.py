"""The Python that makes a run again."""

from dataclasses import asdict
from typing import Any

import numpy as np

from backscope.data.dataset import Data
from backscope.network.building import assembled
from backscope.network.network import Network
from backscope.network.shape import Shape
from backscope.training.making import make_task
from backscope.training.run import Run
from backscope.training.task import Task

_MOST_WRITTEN = 2_000  # numbers that are written out in full


def script(run: Run, name: str = "run") -> str:
    """Code that trains `run` again, to the same bits. What is too large to write out, or came
    from elsewhere, is taken from the variable called `name`.

    >>> import backscope as bs
    >>> print(script(bs.example("one-neuron")).splitlines()[3])
    net = bs.hinge(weights=[-0.6], biases=[0.0])
    """
    task, options = run.task, options_of(run)
    net = _shape(task.start.shape) if was_drawn(task) else _weights(task)
    if net is None:
        options.pop("scale", None)  # the network brings its own
    return "\n".join(
        [
            "import backscope as bs\n",
            f"data = {_data(run.data) or f'{name}.data'}",
            f"net = {net or f'{name}.start'}",
            f"run = {_call('train', 'net', 'data', **options)}",
        ]
    )


def options_of(run: Run) -> dict[str, Any]:
    """`train`'s options for `run`, without those that go without saying."""
    options = all_options(run.task) | {"steps": run.steps, "until": None}
    usual = run.recipe.changed(steps=run.steps).usual() | {"scale": was_drawn(run.task)}
    return {key: value for key, value in options.items() if key not in usual or usual[key] != value}


def all_options(task: Task) -> dict[str, Any]:
    """Every one of `train`'s options for `task`."""
    return asdict(task.recipe) | {"scale": bool(task.start.x_scaling or task.start.y_scaling)}


def was_drawn(task: Task) -> bool:
    """Whether the start is what its shape and seed give."""
    return task.start.shape.init is not None and _leads_to(task, task.start.shape)


def _leads_to(task: Task, net: Shape | Network) -> bool:
    ours, start = make_task(net, task.data, all_options(task)).start, task.start
    arrays = [
        (each.parameters, *asdict(each.x_scaling).values(), *asdict(each.y_scaling).values())
        for each in (ours, start)
    ]
    return ours.classes == start.classes and all(map(np.array_equal, *arrays))


def _data(data: Data) -> str | None:
    source = dict(data.source)
    if source.get("call") == "sample" or source.get("source") not in (None, "-"):
        labelled = f".with_classes({data.classes})" if data.classes and "formula" in source else ""
        return _call(source.pop("call"), repr(source.pop(next(iter(source)))), **source) + labelled
    if data.inputs.size > _MOST_WRITTEN or any(data.dates) or not data.encoding.plain:
        return None
    classes = {"classes": bool(data.classes)} if data.classes or data.numeric else {}
    return _call("Data", repr(data.x.tolist()), repr(data.y.tolist()), **classes)


def _shape(shape: Shape) -> str:
    own = {"output_bias": shape.output_bias} if shape.hinge else activations_of(shape)
    size = {} if shape.init_size is None else {"init_size": shape.init_size}
    sizes = repr(shape.sizes[1] if shape.hinge else list(shape.sizes))
    return _call("hinge" if shape.hinge else "mlp", sizes, **own, init=shape.init, **size)


def _weights(task: Task) -> str | None:
    start, shape = task.start, task.start.shape
    plain = assembled(shape, start.weights, start.biases)
    if shape.count > _MOST_WRITTEN:
        return None
    if not _leads_to(task, plain):
        return None
    weights, biases = ([layer.tolist() for layer in each] for each in (start.weights, start.biases))
    if not shape.hinge:
        return _call("mlp", weights=weights, biases=biases, **activations_of(shape))
    constant = {"output_bias": biases[1][0]} if shape.output_bias else {}
    return _call("hinge", weights=weights[1][0], biases=biases[0], **constant)


def activations_of(shape: Shape) -> dict[str, Any]:
    """As `mlp` takes them."""
    names = [str(each) for each in shape.hidden]
    hidden = {"activation": names[0] if len(set(names)) == 1 else names} if names else {}
    return hidden | {"output": str(shape.activations[-1])}


def _call(function: str, /, *written: str, **values: Any) -> str:
    keywords = [f"{name}={value!r}" for name, value in values.items()]
    return f"bs.{function}({', '.join([*written, *keywords])})"
