import numpy as np
import pytest
from needs import needs

needs("sklearn")

from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator, parametrize_with_checks

from backscope.sklearn import BackpropClassifier, BackpropRegressor, BrokenLineRegressor


@parametrize_with_checks([BackpropRegressor(), BackpropClassifier()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore")
def test_the_broken_line_fails_only_checks_with_several_inputs():
    def needs_several(error):
        return error is not None and ("has one x" in str(error) or needs_several(error.__context__))

    results = check_estimator(BrokenLineRegressor(), on_fail=None)
    failed = [each for each in results if each["status"] == "failed"]
    assert [each["check_name"] for each in failed if not needs_several(each["exception"])] == []
    assert len(results) - len(failed) >= 15


def test_a_grid_search_over_a_pipeline():
    x, y = load_wine(return_X_y=True)
    model = make_pipeline(StandardScaler(), BackpropClassifier())
    search = GridSearchCV(model, {"backpropclassifier__steps": [1, 300]}, cv=3).fit(x, y)
    assert search.best_score_ > 0.9
    assert search.best_estimator_[-1].run_.steps == 300


def test_a_grid_search_finds_the_kink():
    x = np.random.default_rng(0).uniform(0, 4, (80, 1))
    search = GridSearchCV(BrokenLineRegressor(), {"kinks": [0, 1]}).fit(x, np.abs(x[:, 0] - 1.5))
    assert search.best_estimator_.line_.kinks == pytest.approx([1.5])
