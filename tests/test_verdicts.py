"""What the doctor says is checked on rows that neither it nor the run has seen."""

import itertools
import json
import re

import numpy as np
import pytest
from needs import needs
from patients import (
    PATIENTS,
    layered,
    log_loss,
    noisy_classes,
    noisy_plane,
    pure_noise,
    squared_error,
)

import backscope as bs
from backscope.doctor import regressions

RADIUS = "sqrt(x1^2 + x2^2)"


@pytest.mark.parametrize("steps", [60, 20_000])
@pytest.mark.parametrize("held_out", [0, 0.5])
def test_the_verdicts_figure_is_for_unseen_rows(steps, held_out):
    data, fresh = noisy_plane(600), noisy_plane(20_000, seed=1)
    run = bs.train(bs.mlp([3, 24, 24, 1]), data, steps=steps, held_out=held_out)
    found = bs.diagnose(run)
    truth = squared_error(run.network, fresh) / fresh.y.var()
    # Twins have fewer rows, so they overfit more than the run does.
    assert 0.8 < found.evidence["error"] / truth < (1.25 if held_out or steps == 60 else 1.5)
    assert found.healthy == (steps == 60)
    assert ("held-out rows" if held_out else "unseen rows") in found.verdict


def test_a_classifiers_accuracy_is_for_unseen_rows():
    data, fresh = noisy_classes(600), noisy_classes(20_000, seed=1)
    run = bs.train(bs.mlp([6, 32, 1]), data, steps=20_000, learning_rate=0.01)
    found = bs.diagnose(run)
    assert run.accuracy > 0.97 and found.kinds == ("overfitting",)
    truth = np.mean(run.network.predict(fresh.x) == fresh.y)
    assert found.evidence["accuracy"] == pytest.approx(truth, abs=0.05)
    assert f"{found.evidence['accuracy']:.1%}" in found.verdict


@pytest.mark.parametrize("net", [None, bs.mlp([6, 16, 16, 1])], ids=str)
def test_a_run_that_stopped_before_overfitting_is_healthy(net):
    run = bs.train(net, noisy_classes(1_000))
    assert bs.repair(run).run is run and bs.diagnose(run).healthy


@pytest.mark.parametrize(("rows", "inputs"), [(300, 2_000), (40, 3), (5_000, 1)])
@pytest.mark.parametrize("steps", [None, 1_000])
def test_pure_noise_has_no_signal_however_well_it_is_fitted(rows, inputs, steps):
    found = bs.diagnose(bs.train(bs.mlp([inputs, 8, 1]), pure_noise(rows, inputs), steps=steps))
    assert found.kinds[0] == "no-signal" and found.evidence["error"] > 0.9


def test_a_faint_signal_and_constant_targets_are_not_called_none():
    assert bs.diagnose(bs.train(None, noisy_plane(3_000, noise=6))).healthy
    assert bs.diagnose(bs.train(None, bs.Data(np.arange(30.0), np.full(30, 2.5)))).healthy


def test_a_large_error_without_noise_is_never_healthy():
    tangent = bs.sample("tan(x)")
    for data in tangent, bs.Data(tangent.x, tangent.y):
        run = bs.train(bs.mlp([1, 3, 1]), data, steps=500)
        assert run.loss > 0.5 * run.task.constant_loss and not bs.diagnose(run).healthy


def test_a_small_share_of_a_poles_variance_is_no_evidence():
    run, fresh = bs.train(None, bs.sample("tan(x)")), bs.sample("tan(x)", points=20_000, seed=1)
    assert squared_error(run.network, fresh) > 0.5 * fresh.y.var()
    assert not bs.diagnose(run).healthy


def test_runs_that_are_still_falling_are_unfinished():
    spiral = bs.sample(f"step(x1*sin(2*{RADIUS}) + x2*cos(2*{RADIUS}))", domain=(-4, 4))
    shape = bs.mlp([2, 16, 16, 1], activation="sigmoid", init="spread")
    assert bs.diagnose(bs.train(shape, spiral, steps=5_000)).kinds == ("unfinished",)
    x = np.linspace(-1, 1, 20)
    options = {"learning_rate": 0.1, "batch_size": "full", "loss": "half-squared", "steps": 29_000}
    edge = layered((1, 32, 1), bs.Data(x, 16 * x**5 - 20 * x**3 + 5 * x), **options)
    assert bs.diagnose(edge).kinds == ("unfinished",)


def test_a_run_that_ends_on_a_burst_has_too_high_a_rate():
    disc, shape = bs.sample("step(2-(x1-2)^2-(x2-2)^2)"), bs.mlp([2, 16, 16, 1], init="spread")
    history = bs.train(shape, disc, steps=6_000).history
    late = history.steps > 2_000
    top = np.argmax((history.losses / np.minimum.accumulate(history.losses)) * late)
    run = bs.train(shape, disc, steps=int(history.steps[top]))
    assert run.loss > 10 * history.losses[:top].min()
    assert bs.diagnose(run).kinds == ("rate-too-high",)


def test_units_that_all_died_are_not_a_matter_of_rate():
    x = np.random.default_rng(0).normal(size=(200, 2))
    weights = [[[0.1, 0.1], [0.2, -0.1], [-0.1, 0.1]], [[-1.0, -1.0, -1.0]]]
    start = bs.mlp(weights=weights, biases=[[0.05] * 3, [0.0]], activation="relu")
    data = bs.Data(x, np.linalg.norm(x, axis=1))
    run = bs.train(start, data, optimizer="sgd", learning_rate=0.1, steps=3_000)
    assert not run.network.activity(x)[0].any()
    assert bs.diagnose(run).kinds[0] == "dead-neurons"


@pytest.mark.parametrize("name", ["adam at 100,000", "sgd at 100,000", "tiny rate"])
def test_the_advised_rate_works(name):
    run = PATIENTS[name]()
    advice = bs.diagnose(run).findings[0].advice
    rate = float(re.match(r"Try this: \w+ the rate to ([\d.e-]+\d)\.", advice)[1])
    again = layered(optimizer=run.recipe.optimizer, learning_rate=rate)
    assert again.loss < 0.03 * run.task.constant_loss


def test_advice_is_only_what_worked():
    found = bs.diagnose(PATIENTS["deep sigmoids"]())
    assert found.findings[0].advice.startswith("Try this: use tanh units.")
    assert "Try this" not in str(bs.diagnose(PATIENTS["wild"]()))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("options", [{"steps": 8_000}, {"steps": 500, "learning_rate": 1e-5}])
def test_a_repair_is_better_on_fresh_rows(seed, options):
    data, fresh = noisy_classes(200, seed=seed), noisy_classes(10_000, seed=99)
    cure = bs.repair(bs.train(bs.mlp([6, 16, 1]), data, **options))
    was, now = (
        log_loss(each.network.probabilities(fresh.x), fresh) for each in (cure.before, cure.run)
    )
    assert cure.repaired and now < 0.8 * was


def test_an_ignored_class_is_predicted_after_its_repair():
    cure, fresh = bs.repair(PATIENTS["rare class"]()), noisy_classes(20_000, 5, noise=3, seed=1)
    rare = fresh.x[fresh.y == 1]
    assert cure.before.network.predict(rare).mean() < 0.05
    assert cure.run.network.predict(rare).mean() > 0.5
    assert "The price is" in cure.outcome


def test_a_weak_network_is_not_excused_by_weak_networks():
    """Few steps can be afforded for a network on so many inputs, but a linear model is cheap."""
    found = bs.diagnose(bs.train(bs.mlp([600, 64, 1]), noisy_plane(900, 600, 0.1), steps=5))
    assert not found.healthy and "A linear model has" in found.verdict


def test_it_says_how_far_a_run_is_from_the_best_broken_line():
    data = bs.sample("sin(3*x)", points=40, noise=0.1)
    run = bs.train(bs.hinge(3, init="spread"), data, steps=2_000)
    fitted = bs.train(bs.hinge(3, init="fitted"), data)
    found = bs.diagnose(run)
    assert found.evidence["over_best_line"] == pytest.approx(run.loss / fitted.loss, rel=0.02)
    assert "broken line that 3 hinge neurons can draw" in found.verdict


@pytest.mark.parametrize("inputs", [4, 90])
def test_the_plain_baselines_are_scikit_learns(inputs):
    rng = np.random.default_rng(0)
    x, y, asked = (
        rng.normal(size=(70, inputs)),
        rng.normal(size=(70, 2)),
        rng.normal(size=(9, inputs)),
    )
    ridge = needs("sklearn.linear_model").Ridge(70.0).fit(x, y).predict(asked)
    near = needs("sklearn.neighbors").KNeighborsRegressor(8).fit(x, y).predict(asked)
    assert any(np.allclose(each, ridge) for each in regressions.ridge(x, y, asked))
    assert any(np.allclose(each, near) for each in regressions.nearest_neighbours(x, y, asked))


def test_copies_of_noise_are_still_noise():
    data = pure_noise(60, 4).take(np.tile(np.arange(60), 5))
    assert bs.diagnose(bs.train(bs.mlp([4, 32, 1]), data, steps=5_000)).kinds[0] == "no-signal"


def test_noisy_measurements_on_a_grid_are_no_truth_table():
    x = np.array(list(itertools.product([-1.0, 0, 1], repeat=3)))
    data = bs.Data(x, 2 * x[:, 0] + np.random.default_rng(0).normal(0, 0.5, 27))
    assert bs.train(None, data).loss > 0.1
    assert "nothing of unseen" in bs.diagnose(bs.train(None, pure_noise(6, 2))).verdict


def test_one_wild_row_does_not_make_a_useless_fit_healthy():
    data = noisy_plane(200, noise=0.1)
    spoilt = bs.Data(data.x, np.r_[500, data.y[1:]])
    (finding,) = bs.diagnose(bs.train(None, spoilt)).findings
    assert finding.kind == "unexplained" and "500" in finding.explanation
    robust = bs.train(None, spoilt, loss="absolute")
    assert squared_error(robust.network, data) < 0.02 and bs.diagnose(robust).healthy


def test_a_large_network_that_trained_well_gets_no_alarm():
    rng = np.random.default_rng(0)
    labels, centres = rng.integers(10, size=7_000), rng.normal(0, 0.2, (10, 300))
    x = centres[labels] + rng.normal(size=(7_000, 300))
    run = bs.train(bs.mlp([300, 128, 10]), bs.Data(x[:5_000], labels[:5_000]))
    found = bs.diagnose(run)
    truth = np.mean(run.network.predict(x[5_000:]) == labels[5_000:])
    assert found.healthy and found.evidence["accuracy"] == pytest.approx(truth, abs=0.03)


def test_the_facts_are_plain_json():
    assert json.loads(json.dumps(bs.diagnose(PATIENTS["one unit"]()).facts()))["findings"]
