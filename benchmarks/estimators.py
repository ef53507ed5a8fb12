"""The scikit-learn estimators beside a scaled MLP, by five-fold cross-validation."""

from timing import pin, show, times

pin(1)

import warnings

from sklearn import datasets
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import RepeatedKFold, cross_validate
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from backscope.sklearn import BackpropClassifier, BackpropRegressor


def compare(name):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    ours, theirs = BackpropClassifier(), MLPClassifier(random_state=0)
    if name == "diabetes":
        ours = BackpropRegressor()
        theirs = TransformedTargetRegressor(
            MLPRegressor(random_state=0), transformer=StandardScaler()
        )
    ours.fit(x, y)  # loads the kernels
    folds = RepeatedKFold(n_splits=5, n_repeats=3, random_state=1)
    models = ours, make_pipeline(StandardScaler(), theirs)
    results = [cross_validate(model, x, y, cv=folds) for model in models]
    scores = [f"{each['test_score'].mean():.3f}" for each in results]
    seconds = [each["fit_time"].mean() for each in results]
    noise = (results[0]["test_score"] - results[1]["test_score"]).std() / 5**0.5
    return name, *scores, f"{noise:.3f}", f"{seconds[0] * 1e3:.1f}", times(seconds[1] / seconds[0])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    header = ["data", "our score", "the MLP's", "standard error", "ms a fit", "faster by"]
    show("Estimators", header, map(compare, ["diabetes", "wine", "breast_cancer", "digits"]))
