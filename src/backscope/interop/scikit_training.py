"""How a scikit-learn network was trained, as `train`'s options, and a remedy in its settings."""

import inspect
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from backscope.methods.activations import ACTIVATIONS
from backscope.training.options import overridden
from backscope.wording import counted

_THEIRS = {name: each.sklearn for name, each in ACTIVATIONS.items() if each.sklearn}
_AUTO_BATCH = 200
_ADAM = {"beta_1": 0.9, "beta_2": 0.999, "epsilon": 1e-8}  # the only values that ours has
_SAME_ALPHA = 0.01  # a relative change that is not worth a word
_KEYWORDS = {
    "optimizer": "solver",
    "learning_rate": "learning_rate_init",
    "momentum": "momentum",
    "batch_size": "batch_size",
    "steps": "max_iter",
    "weight_decay": "alpha",
    "hidden": "hidden_layer_sizes",
    "activation": "activation",
}
_OF_DESCENT = {"optimizer", "learning_rate", "momentum", "batch_size", "steps"}


@dataclass(frozen=True)
class ScikitLearn:
    name: ClassVar[str] = "scikit-learn"
    init: ClassVar[str] = "scikit-learn"
    own_loop: ClassVar[bool] = False
    absent: ClassVar[tuple[str, ...]] = ()

    options: dict[str, Any]
    left_out: tuple[str, ...]
    settings: dict[str, Any]  # the estimator's own
    regression: bool
    layered: bool
    chunk: int | None  # the rows in a call of partial_fit, if that is how it was trained
    scaled: bool  # it has scalers, of its inputs or its targets
    route: str | None  # what goes before sample_weight in a call of fit; None if it takes none

    def options_for(self, rows: int) -> dict[str, Any]:
        """lbfgs takes all the rows at once, and does not keep their number to divide alpha by."""
        return {"weight_decay": self.settings["alpha"] / rows} | self.options

    def worded(self, changes: Mapping[str, Any], rows: int) -> str | None:
        notes = [self._note(key, value, changes) for key, value in changes.items()]
        if None in notes:
            return None
        wanted: dict[str, Any] = {}
        if "hidden" in changes:
            wanted["hidden_layer_sizes"] = tuple(map(int, changes["hidden"]))
        if "activation" in changes or ("hidden" in changes and not self.layered):
            wanted["activation"] = _THEIRS[changes.get("activation", "tanh")]
        if "optimizer" in self.options or changes.keys() & _OF_DESCENT:
            trial = overridden(self.options_for(rows), changes)
            length, note = self._length(trial, rows, "steps" in changes)
            wanted |= self._descent(trial) | length
            notes.append(note)
        elif "weight_decay" in changes:  # it stays with lbfgs, which takes all the rows at once
            wanted["alpha"] = changes["weight_decay"] * rows
        asked = {_KEYWORDS.get(key) for key in changes}
        words = [
            f"{key}={value:g}" if isinstance(value, float) else f"{key}={value!r}"
            for key, value in wanted.items()
            if key in asked or not self._has(key, value, rows)
        ]
        told = "; ".join(filter(None, [", ".join(words), *notes]))
        return f"in scikit-learn: {told or 'the same settings'}"

    def _has(self, key: str, value: Any, rows: int) -> bool:
        """Whether the estimator would do this as it is."""
        own = self.settings[key]
        if key == "batch_size":
            return bool(min(_size(own), self._rows_a_call(value, rows)) == value)
        if key == "alpha":
            return math.isclose(own, value, rel_tol=_SAME_ALPHA)
        return bool(own == value)

    def _rows_a_call(self, batch: int, rows: int) -> int:
        return min(rows, max(self.chunk or rows, batch))

    def _descent(self, trial: Mapping[str, Any]) -> dict[str, Any]:
        """The solver's settings that give this trial."""
        wanted = {"solver": trial.get("optimizer", "sgd" if "momentum" in trial else "adam")}
        if "learning_rate" in trial:
            wanted["learning_rate_init"] = float(trial["learning_rate"])
        if wanted["solver"] == "adam":
            return wanted | _ADAM
        wanted |= {"learning_rate": "constant", "momentum": float(trial.get("momentum", 0))}
        if wanted["momentum"]:
            wanted["nesterovs_momentum"] = bool(trial.get("nesterov"))
        return wanted

    def _length(
        self, trial: Mapping[str, Any], rows: int, asked: bool
    ) -> tuple[dict[str, Any], str]:
        """The settings that give this trial's batches, decay and steps, and a note on the calls."""
        size = trial.get("batch_size", _size(self.settings["batch_size"]))
        batch = rows if size == "full" else min(int(size), rows)
        seen = self._rows_a_call(batch, rows)
        alpha = trial.get("weight_decay", 0.0) / _decay_per_alpha(seen, batch)
        wanted: dict[str, Any] = {"batch_size": batch, "alpha": alpha, "early_stopping": False}
        if "steps" not in trial:
            return wanted, ""
        passes = max(math.ceil(trial["steps"] / math.ceil(seen / batch)), 1)
        if self.chunk:
            each = "all the rows" if seen == rows else f"{seen:,} rows"
            return wanted, f"{counted(passes, 'call')} of partial_fit, each on {each}"
        stopped = self.settings["max_iter"] != passes
        wanted["max_iter"] = passes
        # Or else `tol` could end it sooner than the trial.
        if asked or stopped or self.settings["n_iter_no_change"] < passes:
            wanted["n_iter_no_change"] = passes
        wanted["warm_start"] = False
        return wanted, "one call of fit" if self.settings["warm_start"] else ""

    def _note(self, key: str, value: Any, changes: Mapping[str, Any]) -> str | None:
        """What a change needs besides keywords; None if it is impossible."""
        match key, value:
            case "optimizer", _:
                return "" if value in ("sgd", "adam") else None
            case "activation", _:
                return "" if value in _THEIRS else None
            case "init", self.init:
                return "another random_state"
            case "scale", True | "inputs":
                return self._scaling(value is True and self.regression)
            case "class_weight", "balanced" if self.route is not None and not self.regression:
                piped = "scale" in changes and not self.chunk
                route = "mlpclassifier__" if piped else self.route
                call = "partial_fit" if self.chunk else "fit"
                return f"{route}sample_weight=compute_sample_weight('balanced', y) in {call}"
            case "dropout" | "layer_rates" | "warmup" | "frozen", _:
                return None if value else ""  # it never has these
            case "output", "linear":
                return "" if self.regression else None
        return "" if key in _KEYWORDS else None

    def _scaling(self, targets: bool) -> str:
        if self.chunk:  # a pipeline has no partial_fit
            return f"a StandardScaler's transform of x{', and of y' if targets else ''}"
        code = "make_pipeline(StandardScaler(), model)"
        if targets:
            code = f"TransformedTargetRegressor({code}, transformer=StandardScaler())"
        return f"{code} in place of its own scalers" if self.scaled else code


def training_of(model: Any, regression: bool, scaled: bool, route: str) -> ScikitLearn:
    options: dict[str, Any] = {"loss": "half-squared" if regression else "cross-entropy"}
    options["decay_biases"], chunk = False, None
    if model.solver == "lbfgs" or not getattr(model, "loss_curve_", None):
        left_out = [
            "the lbfgs solver" if model.solver == "lbfgs" else "its training, which left no record"
        ]
        if model.solver == "lbfgs" and getattr(model, "n_iter_", 0) >= model.max_iter:
            left_out.append(f"its stop at max_iter={model.max_iter}")
    else:
        # `n_iter_` counts the last call's passes; these two count those of all the calls.
        passes = len(model.loss_curve_)
        rows = max(round(model.t_ / passes), 1)
        options |= _of_batches(model, passes, rows) | _of_solver(model)
        left_out = _left_out(model, passes)
        one_pass = model.n_iter_ == 1 and max(passes, model.max_iter) > 1
        chunk = rows if one_pass and not model.warm_start else None
    weighs = "sample_weight" in inspect.signature(model.fit).parameters
    if weighs and not regression:  # it keeps no trace of them
        left_out.append("any sample_weight (give class_weight=)")
    return ScikitLearn(
        options=options,
        left_out=tuple(left_out),
        settings=model.get_params(),
        regression=regression,
        layered=len(model.coefs_) > 1,
        chunk=chunk,
        scaled=scaled,
        route=route if weighs else None,
    )


def _size(batch_size: int | str) -> int:
    return _AUTO_BATCH if batch_size == "auto" else int(batch_size)


def _decay_per_alpha(rows: int, batch: int) -> float:
    """alpha is divided by each batch's own size, and the last can be short: the mean of a pass."""
    full, rest = divmod(rows, batch)
    return (full / batch + 1 / rest) / (full + 1) if rest else 1 / batch


def _of_batches(model: Any, passes: int, rows: int) -> dict[str, Any]:
    batch = min(rows, _size(model.batch_size))
    steps = passes * math.ceil(rows / batch)
    if not model.warm_start:  # Adam's own count is right for chunks of unequal size too
        steps = getattr(getattr(model, "_optimizer", None), "t", steps)
    options: dict[str, Any] = {
        "steps": steps,
        # Early stopping sets some rows aside, which a trial trains on.
        "batch_size": "full" if model.early_stopping and batch == rows else batch,
        "weight_decay": model.alpha * _decay_per_alpha(rows, batch),
    }
    return options if model.shuffle else options | {"shuffle": False}


def _of_solver(model: Any) -> dict[str, Any]:
    options = {"optimizer": model.solver, "learning_rate": model.learning_rate_init}
    if model.solver == "sgd":
        options["momentum"] = model.momentum
        options["nesterov"] = bool(model.momentum and model.nesterovs_momentum)
        if model.learning_rate == "invscaling":  # taken at its value halfway through
            options["learning_rate"] /= (model.t_ / 2) ** model.power_t
    return options


def _left_out(model: Any, passes: int) -> list[str]:
    found = ["early_stopping"] if model.early_stopping else []
    if model.solver == "adam":
        found += [
            f"{key}={getattr(model, key):g}" for key in _ADAM if getattr(model, key) != _ADAM[key]
        ]
    elif model.learning_rate != "constant":
        found.append(f"the {model.learning_rate} rate")
    if model.warm_start and passes > model.n_iter_ and (model.solver == "adam" or model.momentum):
        found.append("the solver's fresh start in each call of fit")
    return found
