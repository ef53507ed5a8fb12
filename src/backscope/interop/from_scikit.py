"""scikit-learn's networks, with the scalers around them."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from backscope.errors import InputError, extra
from backscope.inputs.columns import InputColumn
from backscope.inputs.encoding import Encoded, Encoding
from backscope.interop.scikit_training import training_of
from backscope.methods.activations import ACTIVATIONS, Sigmoid
from backscope.network.building import assembled
from backscope.network.network import Network
from backscope.network.scaling import Scaling
from backscope.network.shape import Shape

_OURS = {each.sklearn: each for each in ACTIVATIONS.values() if each.sklearn}


class _Parts(NamedTuple):
    network: Any
    of_inputs: list[Any]  # scalers, in the order in which they apply
    of_targets: list[Any]
    route: str  # what goes before the name of a keyword for the network's own fit


def from_sklearn(model: Any) -> Network:
    """A fitted MLPRegressor or MLPClassifier, alone or after scalers in a Pipeline.

    model: the estimator or pipeline, or a TransformedTargetRegressor that scales its targets. Its
        settings come along, for `diagnose` and `repair`.

    >>> import backscope as bs
    >>> from sklearn.neural_network import MLPRegressor  # doctest: +SKIP
    >>> model = MLPRegressor([8]).fit(x, y)  # doctest: +SKIP
    >>> print(bs.diagnose(bs.from_sklearn(model), bs.Data(x, y)))  # doctest: +SKIP
    """
    networks = extra("sklearn.neural_network", "sklearn")
    last, of_inputs, of_targets, route = _parts(model)
    if not isinstance(last, networks.MLPRegressor | networks.MLPClassifier):
        raise InputError(f"Expected an MLPRegressor or MLPClassifier, not {type(last).__name__}.")
    if not hasattr(last, "coefs_"):
        raise InputError(f"The {type(last).__name__} has not been fitted; call its fit first.")
    classes = tuple(getattr(last, "classes_", np.array([])).tolist())
    if classes and of_targets:
        raise InputError(
            "A TransformedTargetRegressor goes with an MLPRegressor, not a classifier."
        )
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
        x_scaling=_scaling(of_inputs, sizes[0], "the pipeline's"),
        y_scaling=_scaling(of_targets, sizes[-1], "the targets'"),
        classes=classes,
        encoding=Encoding(tuple(Encoded(InputColumn(name)) for name in names)) if names else None,
        framework=training_of(last, not classes, bool(of_inputs or of_targets), route),
    )


def _parts(model: Any) -> _Parts:
    if isinstance(model, extra("sklearn.compose", "sklearn").TransformedTargetRegressor):
        if not hasattr(model, "regressor_"):
            raise InputError(
                "The TransformedTargetRegressor has not been fitted; call its fit first."
            )
        inner = _parts(model.regressor_)
        if model.transformer is None and model.func is None:
            return inner
        return inner._replace(of_targets=[model.transformer_, *inner.of_targets])
    steps = [pair for pair in getattr(model, "steps", ()) if pair[1] not in (None, "passthrough")]
    if not steps:
        return _Parts(model, [], [], "")
    *before, (name, last) = steps
    inner = _parts(last)
    scalers = [step for _, step in before]
    return inner._replace(of_inputs=scalers + inner.of_inputs, route=f"{name}__{inner.route}")


def _scaling(scalers: list[Any], columns: int, whose: str) -> Scaling:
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
                f"Backscope cannot represent {whose} {name}, only a StandardScaler or a "
                "MinMaxScaler that does not clip; give the network alone, and its transformed data."
            )
        offset, scale = offset + shift * scale, scale * size
    return Scaling(offset, scale)
