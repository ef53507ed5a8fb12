"""For docs/reference.md: the tables that follow from the records."""

from writing import table

from backscope.methods.activations import ACTIVATIONS
from backscope.methods.losses import LOSSES
from backscope.methods.optimizers import OPTIMIZERS
from backscope.methods.schedules import SCHEDULES
from backscope.training.options import OPTIONS


def options():
    for name, option in OPTIONS.items():
        default = "" if option.default is None else f"{option.default}".removesuffix(".0")
        yield f"`{name}`", option.help, option.by_default or default


def methods():
    for name, each in ACTIVATIONS.items():
        settings = ", ".join(f"{key}={value:g}" for key, value in vars(each).items())
        yield "activation", f"`{name}({settings})`" if settings else f"`{name}`", each.torch
    for name, each in LOSSES.items():
        yield "loss", f"`{name}`", ", ".join(each.torch)
    for each in OPTIMIZERS:
        forms = [f"`{form}`" for form in ("momentum", "nesterov") if getattr(each, form)]
        yield "optimizer", ", ".join([f"`{each.name}`", *forms]), each.torch
    for name, each in SCHEDULES.items():
        yield "schedule", f"`{name}`", each.torch


def main():
    table("reference", "options", ["option", "means", "by default"], options())
    rows = [(kind, name, torch or "") for kind, name, torch in methods()]
    table("reference", "methods", ["kind", "name", "in PyTorch"], rows)
