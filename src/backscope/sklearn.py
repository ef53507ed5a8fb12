"""Backscope as scikit-learn estimators."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np

import backscope as bs
from backscope.arrays import Floats, Values
from backscope.errors import extra

extra("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin  # noqa: E402
from sklearn.utils import check_random_state  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402


def _data(estimator: Any, x: Floats, y: Values, classes: bool) -> bs.Data:
    names = list(getattr(estimator, "feature_names_in_", ())) or None
    return bs.Data(x, y, x_names=names, classes=classes)


@dataclass(eq=False, repr=False)
class _Backprop(BaseEstimator):  # type: ignore[misc]
    """`hidden` lists the hidden layers' sizes. The other settings are those of `bs.train`,
    and None lets Backscope choose. The data is scaled inside. After `fit`, `run_` is the run.
    """

    hidden: tuple[int, ...] | int | None = None
    _: KW_ONLY
    activation: str = "relu"
    optimizer: str | None = None
    learning_rate: float | None = None
    schedule: str | None = None
    warmup: int | None = None
    layer_rates: Sequence[float] | None = None
    momentum: float | None = None
    nesterov: bool | None = None
    batch_size: int | None = None
    steps: int | None = None
    passes: int | None = None
    loss: str | None = None
    weight_decay: float | None = None
    l1: float | None = None
    dropout: float | Sequence[float] | None = None
    held_out: float | None = None
    random_state: Any = 0

    def _train(self, data: bs.Data, outputs: int, output: str | None) -> None:
        options, inputs = self.get_params(), data.inputs.shape[1]
        hidden, activation, seed = map(options.pop, ("hidden", "activation", "random_state"))
        hidden = np.atleast_1d((32 if inputs < 50 else 64) if hidden is None else hidden).tolist()
        seed = seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31 - 1)
        shape = bs.mlp([inputs, *hidden, outputs], activation=activation, output=output)
        self.run_ = bs.train(shape, data, seed=int(seed), **options)

    def _checked(self, x: Any) -> Floats:
        check_is_fitted(self)
        return np.asarray(validate_data(self, x, reset=False))


class BackpropRegressor(RegressorMixin, _Backprop):  # type: ignore[misc]
    __doc__ = _Backprop.__doc__

    def fit(self, X: Any, y: Any) -> Self:
        x, y = validate_data(self, X, y, multi_output=True, y_numeric=True)
        self._train(_data(self, x, y, classes=False), y.size // len(y), "linear")
        return self

    def predict(self, X: Any) -> Values:
        x = self._checked(X)
        return self.run_.network.predict(x)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class BackpropClassifier(ClassifierMixin, _Backprop):  # type: ignore[misc]
    __doc__ = _Backprop.__doc__

    def fit(self, X: Any, y: Any) -> Self:
        x, y = validate_data(self, X, y)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if (count := len(self.classes_)) < 2:
            raise bs.InputError("y has only one class, and classification needs two or more.")
        self._train(_data(self, x, y, classes=True), count if count > 2 else 1, None)
        return self

    def predict_proba(self, X: Any) -> Floats:
        x = self._checked(X)
        return self.run_.network.probabilities(x)

    def predict(self, X: Any) -> Values:
        places = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[places])


@dataclass(eq=False, repr=False)
class BrokenLineRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """The best broken line in one input. The settings are `bs.fit`'s, and `line_` is its result."""

    kinks: int | None = None
    _: KW_ONLY
    max_kinks: int = 8
    effort: float = 0
    min_points: int | None = None
    through: tuple[float, float] | None = None
    flat_first: bool = False
    flat_last: bool = False
    monotone: str | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        x, y = validate_data(self, X, y, y_numeric=True, ensure_min_samples=2)
        settings = {name: value for name, value in self.get_params().items() if value is not None}
        self.line_ = bs.fit(
            _data(self, x, y, classes=False), sample_weight=sample_weight, **settings
        )
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.line_.predict(validate_data(self, X, reset=False))
