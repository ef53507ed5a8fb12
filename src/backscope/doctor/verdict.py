"""The sentences that open a diagnosis."""

import numpy as np

from backscope.data.guessing import is_truth_table
from backscope.doctor.examination import Examination
from backscope.doctor.findings import percent
from backscope.doctor.standard import Standard
from backscope.training.folds import TOO_FEW_ROWS
from backscope.training.run import Run
from backscope.wording import counted, listed, number

_NOTHING, _ROUNDING = 1e-4, 1e-9  # an error not worth a word, and one that is none at all
_WORTH_TELLING = 1.01  # times that line's error


def verdict(exam: Examination) -> tuple[str, dict[str, float]]:
    """And the numbers behind it."""
    standard, run = exam.standard, exam.case.run
    evidence = {"loss": run.loss, "training_error": exam.error, **unseen_figures(standard)}
    figures = in_words(standard, evidence)
    if exam.found:
        text = f"Not healthy ({listed(each.kind for each in exam.found)}): {figures}."
    elif standard.good_enough is not None and run.loss <= standard.good_enough:
        text = f"Healthy: the loss, {number(run.loss)}, is good enough, and {figures}."
    else:
        text = f"Healthy: {figures}."
    if len(standard.case.data) <= TOO_FEW_ROWS and not is_truth_table(standard.case.data):
        text += " So few rows say nothing of unseen ones."
    if not standard.is_excellent(standard.own) and standard.good_enough is None:
        text, evidence["best_error"] = text + _beside_the_best(exam), standard.best.error
    if exam.error < 1 and (gap := _gap_to_the_best_line(run)):
        text, evidence["over_best_line"] = f"{text} {gap[0]}", gap[1]
        if not (exam.found or standard.is_excellent(standard.own) or standard.noise_free):
            text += " That line follows the noise too."
    return text, evidence


def _beside_the_best(exam: Examination) -> str:
    own, best, yardstick = exam.standard.own, exam.standard.best, exam.standard.yardstick
    text = f"{best.name} has {percent(best.error)}"
    if yardstick.held.any():
        text = f"over all rows, as if unseen, the run has {percent(own.error)} and {text}"
    if exam.found:
        return f" {text[0].upper()}{text[1:]}." if best.beats(own, exam.standard.margin) else ""
    text = f" Nothing else that was tried does clearly better; at best, {text}."
    luck = own.error - best.error > exam.standard.margin
    return f"{text} On {len(yardstick.fold):,} rows, that gap may be luck." if luck else text


def unseen_figures(standard: Standard) -> dict[str, float]:
    """The user's held-out rows speak for themselves, where there are any."""
    own, yardstick = standard.own, standard.yardstick
    error, mistaken = own.unseen[:, yardstick.held if yardstick.held.any() else slice(None)].mean(1)
    targets = yardstick.targets
    labels = yardstick.classifies and (targets.shape[1] == 1 or (targets.sum(axis=1) == 1).all())
    accuracy = {"accuracy": float(np.clip(1 - mistaken, 0, 1))} if labels else {}
    return {"error": float(max(error, 0)), **accuracy}


def in_words(standard: Standard, evidence: dict[str, float], own_rows: bool = False) -> str:
    yardstick, error = standard.yardstick, percent(evidence["error"])
    share = error if error.endswith("times") else f"{error} of"
    where = (
        "on unseen rows, by estimate, " if yardstick.folds and not own_rows else "on its own rows "
    )
    if held := int(yardstick.held.sum()):
        where = f"on {counted(held, 'held-out row')} "
    if "accuracy" in evidence:
        return (
            f"{where}its accuracy is {evidence['accuracy']:.1%}, and its error is {share} what "
            "always guessing the classes' shares would get"
        )
    measure = "deviation" if yardstick.absolute else "variance"
    return f"{where}the error is {share} the targets' {measure}"


def _gap_to_the_best_line(run: Run) -> tuple[str, float] | None:
    """For a network that draws a broken line: how far it is from the best that it surely could."""
    shape = run.start.shape
    if not (shape.draws_broken_line and run.recipe.loss_function.least_squares):
        return None
    from backscope.insight.hinge.best_line import MOST_ROWS, best_line  # slow to import

    if len(run.task.training) > MOST_ROWS or not (best := best_line(run)):
        return None
    x, y = run.data.inputs[~run.task.held], run.data.targets[~run.task.held, 0]
    error = float(((run.network.outputs(x)[:, 0] - y) ** 2).sum())
    if error <= _WORTH_TELLING * best.sse or error <= _NOTHING * y.var() * len(y):
        return None
    which = "the proved best" if best.proved else "the best known"
    line = f"{which} broken line that {counted(shape.sizes[1], 'hinge neuron')} can draw"
    if best.sse <= _ROUNDING * error:
        return f"On the training rows {line} has no error at all.", np.inf
    ratio = error / best.sse
    over = f"{ratio - 1:.0%} above" if ratio < 2 else f"{number(ratio, 2)} times"
    return f"On the training rows its error is {over} that of {line}.", ratio
