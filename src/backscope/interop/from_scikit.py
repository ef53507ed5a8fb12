"""scikit-learn's networks, and advice in its settings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from backscope.errors import InputError, extra
from backscope.inputs.columns import InputColumn
from backscope.inputs.encoding import Encoded, Encoding
from backscope.methods.activations import ACTIVATIONS, Sigmoid
from backscope.network.building import assembled
from backscope.network.network import Network
from backscope.network.scaling import Scaling
from backscope.network.shape import Shape

_OURS = {each.sklearn: each for each in ACTIVATIONS.values() if each.sklearn}
_THEIRS = {each.name: theirs for theirs, each in _OURS.items()}
_SETTINGS = {
    "learning_rate": "learning_rate_init",
    "optimizer": "solver",
    "momentum": "momentum",
    "batch_size": "batch_size",
    "hidden": "hidden_layer_sizes",
}


@dataclass(frozen=True)
class ScikitLearn:
    options: dict[str, Any]
    rows: int
    batch: int
    regression: bool
    falling: bool  # its rate follows a schedule

    def worded(self, changes: Mapping[str, Any]) -> str | None:
        words, notes, batch = [], [], min(changes.get("batch_size", self.batch), self.rows)
        for key, value in changes.items():
            if key == "momentum" and not value:
                continue
            if key in _SETTINGS:
                words.append(f"{_SETTINGS[key]}={value!r}")
                if self.falling and key == "learning_rate":
                    words.append("learning_rate='constant'")
            elif key == "steps":
                passes = -(-value // -(-self.rows // batch))
                words.append(f"max_iter={passes}, n_iter_no_change={passes}")
            elif key == "weight_decay":
                words.append(f"alpha={value * batch:g}")
            elif key == "activation" and value in _THEIRS:
                words.append(f"activation={_THEIRS[value]!r}")
            elif key == "init" and value == "glorot":
                notes.append("another random_state")
            elif key == "scale":
                targets = (
                    ", in a TransformedTargetRegressor that scales y" if self.regression else ""
                )
                notes.append(f"make_pipeline(StandardScaler(), model){targets}")
            else:
                return None
        return f"in scikit-learn: {'; '.join(filter(None, [', '.join(words), *notes]))}"


def from_sklearn(model: Any) -> Network:
    """A fitted MLPRegressor or MLPClassifier, alone or after scalers in a Pipeline.

    model: the estimator or pipeline. Its settings come along, for `diagnose` and `repair`.

    >>> import backscope as bs
    >>> from sklearn.neural_network import MLPRegressor  # doctest: +SKIP
    >>> model = MLPRegressor([8]).fit(x, y)  # doctest: +SKIP
    >>> print(bs.diagnose(bs.from_sklearn(model), bs.Data(x, y)))  # doctest: +SKIP
    """
    networks = extra("sklearn.neural_network", "sklearn")
    steps = [step for _, step in getattr(model, "steps", [("", model)])]
    *scalers, last = [step for step in steps if step not in (None, "passthrough")]
    if not isinstance(last, networks.MLPRegressor | networks.MLPClassifier):
        raise InputError(f"Expected an MLPRegressor or MLPClassifier, not {type(last).__name__}.")
    if not hasattr(last, "coefs_"):
        raise InputError(f"The {type(last).__name__} has not been fitted; call its fit first.")
    classes = tuple(getattr(last, "classes_", np.array([])).tolist())
    output = _OURS.get(last.out_activation_)
    if output is None:
        raise InputError(f"Backscope has no {last.out_activation_} output (loss={last.loss!r}).")
    if output == Sigmoid() and (last.n_outputs_, len(classes)) != (1, 2):
        raise InputError("Backscope cannot represent a multilabel or one-class MLPClassifier.")
    weights = [layer.T for layer in last.coefs_]
    sizes = (weights[0].shape[1], *map(len, weights))
    hidden = (_OURS[last.activation],) * (len(sizes) - 2)
    names = list(getattr(model, "feature_names_in_", ()))
    return replace(
        assembled(Shape(sizes, hidden, output), weights, last.intercepts_),
        x_scaling=_scaling(scalers, sizes[0]),
        classes=classes,
        encoding=Encoding(tuple(Encoded(InputColumn(name)) for name in names)) if names else None,
        framework=_habits(last, regression=not classes),
    )


def _scaling(scalers: list[Any], columns: int) -> Scaling:
    offset, scale = np.zeros(columns), np.ones(columns)
    for scaler in scalers:
        name = type(scaler).__name__
        if name == "StandardScaler":
            shift = scaler.mean_ if scaler.with_mean else 0.0
            size = scaler.scale_ if scaler.with_std else 1.0
        elif name == "MinMaxScaler" and not scaler.clip:
            shift, size = -scaler.min_ / scaler.scale_, 1 / scaler.scale_
        else:
            raise InputError(
                f"Backscope cannot represent the pipeline's {name}; give the network alone, "
                "and its transformed data."
            )
        offset, scale = offset + shift * scale, scale * size
    return Scaling(offset, scale)


def _habits(model: Any, regression: bool) -> ScikitLearn:
    options: dict[str, Any] = {"loss": "half-squared" if regression else "cross-entropy"}
    rows = max(model.t_ // max(model.n_iter_, 1), 1)
    batch = min(rows, 200 if model.batch_size == "auto" else model.batch_size)
    falling = model.solver == "sgd" and model.learning_rate == "invscaling"
    if model.solver != "lbfgs":
        # A falling rate is taken at its value halfway through.
        rate = model.learning_rate_init / (model.t_ / 2) ** (model.power_t * falling)
        options |= {"optimizer": model.solver, "learning_rate": rate}
        options |= {
            "batch_size": batch,
            "passes": model.n_iter_,
            "weight_decay": model.alpha / batch,
        }
        if model.solver == "sgd":
            options["momentum"] = model.momentum
            options["nesterov"] = bool(model.momentum and model.nesterovs_momentum)
    return ScikitLearn(options, rows, batch, regression, falling)
