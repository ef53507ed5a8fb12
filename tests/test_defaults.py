"""What `train` chooses, judged on fresh rows."""

import json

import numpy as np
import pytest
from needs import needs
from patients import log_loss, noisy_classes, noisy_plane, squared_error

import backscope as bs
from backscope.cli import main
from backscope.threads import in_threads
from backscope.training.descent import Descent
from backscope.training.folds import folds_of
from backscope.training.making import make_task

WAVE = bs.sample("sin(3*x)")
NETS = [None, bs.hinge(6), bs.mlp([1, 6, 1], activation="relu"), bs.mlp([1, 30, 30, 1])]


def least_squares(data, fresh):
    weights = np.linalg.lstsq(np.c_[data.x, np.ones(len(data))], data.y)[0]
    return np.mean((np.c_[fresh.x, np.ones(len(fresh))] @ weights - fresh.y) ** 2)


@pytest.mark.parametrize("rows", [1_000, 4_000, 4_100, 16_000])
@pytest.mark.parametrize("net", [None, bs.mlp([6, 16, 16, 1])], ids=str)
def test_rare_noisy_classes_have_no_cliff(rows, net):
    data, fresh = noisy_classes(rows, 3.3), noisy_classes(50_000, 3.3, seed=1)
    peer = needs("sklearn.linear_model").LogisticRegression().fit(data.x, data.y)
    ours = log_loss(bs.train(net, data).network.probabilities(fresh.x), fresh)
    assert ours < (1.1 if net is None else 1.3) * log_loss(peer.predict_proba(fresh.x), fresh)


def test_thirty_rows_do_about_as_well_as_least_squares():
    fresh = noisy_plane(5_000, seed=99)
    samples = [noisy_plane(30, seed=seed) for seed in range(10)]
    ratios = [
        squared_error(bs.train(None, d).network, fresh) / least_squares(d, fresh) for d in samples
    ]
    assert np.mean(ratios) < 1.1 and max(ratios) < 1.5


def test_more_inputs_than_rows_do_as_well_as_least_squares():
    data, fresh = noisy_plane(100, 150, 0.1), noisy_plane(2_000, 150, 0.1, seed=1)
    assert squared_error(bs.train(None, data).network, fresh) < 1.15 * least_squares(data, fresh)


def test_a_curved_target_gets_hidden_layers():
    data, fresh = (
        bs.sample("x1*x2 + sin(2*x3)", (-2, 2), 1_000, noise=0.1, seed=s) for s in (0, 1)
    )
    run = bs.train(None, data)
    assert run.start.shape.hidden and squared_error(run.network, fresh) < 0.02


def test_a_few_odd_rows_get_no_spike():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 30, 1_000)
    y = np.maximum(15 - x, 0) + rng.normal(0, 2, 1_000) + 12 * (np.abs(x - 22) < 0.04)
    grid = np.linspace(1, 29, 3_000)
    curve = bs.train(None, bs.Data(x, y)).network.predict(grid)
    assert np.abs(curve - np.maximum(15 - grid, 0)).max() < 1.5


@pytest.mark.parametrize("net", NETS, ids=str)
@pytest.mark.parametrize("formula", ["sin(2*x)", "x", "exp(-8*(x - 2)^2)"])
def test_a_default_run_has_its_learning_ahead_of_it(net, formula):
    run = bs.train(net, bs.sample(formula, points=100, noise=0.02))
    assert run.history[0] >= 0.5 * run.task.constant_loss
    assert run.loss < 0.05 * run.task.constant_loss


@pytest.mark.parametrize("net", NETS, ids=str)
def test_naming_a_default_changes_nothing(net):
    run = bs.train(net, WAVE)
    named = {"optimizer": "adam", "batch_size": 32, "momentum": 0, "weight_decay": 0, "seed": 0}
    named |= {"loss": "squared", "shuffle": True, "scale": True, "held_out": 0, "dropout": 0}
    pace = {"learning_rate": run.recipe.learning_rate, "halving": run.recipe.halving}
    for options in named, pace, {"steps": run.steps}:
        again = bs.train(net, WAVE, **options)
        np.testing.assert_array_equal(again.network.parameters, run.network.parameters)


@pytest.mark.parametrize("net", [*NETS, bs.hinge(6, init="fitted")], ids=str)
def test_the_start_does_not_depend_on_the_steps(net):
    resumed = bs.resume(bs.train(net, WAVE, steps=100), 233)
    np.testing.assert_array_equal(resumed.states[-1], bs.train(net, WAVE, steps=333).states[-1])


def test_a_searched_hinge_start_ends_near_the_best_line():
    assert bs.train(bs.hinge(6), WAVE).loss < 1.3 * bs.train(bs.hinge(6, init="fitted"), WAVE).loss


@pytest.mark.parametrize("init", [[], ["--init", "fitted"]])
def test_a_fitted_start_is_only_by_name_and_is_always_mentioned(init, capsys):
    assert main(["train", "--formula", "sin(2*x)", "--hinge", "4", "--no-files", *init]) == 0
    summary, story = " ".join(capsys.readouterr().out.split()).split("It ended because")
    assert ("from the best broken line" in summary) == ('init "fitted"' in story) == bool(init)


def test_the_command_chooses_as_the_library_does(capsys):
    assert main(["train", "--formula", "x1*x2", "--no-files", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["loss"] == bs.train(None, bs.sample("x1*x2")).loss


def test_an_option_that_needs_layers_gets_them():
    assert bs.train(None, noisy_plane(200), dropout=0.1, steps=10).start.shape.hidden


@pytest.mark.parametrize("rows", [7, 20, 99, 301, 3_000, 7_777, 15_001, 200_000])
def test_folds_are_apart_and_hold_enough_rows(rows):
    folds = np.array(folds_of(make_task(bs.mlp([3, 1]), noisy_plane(rows), {}).training))
    assert folds.sum(axis=0).max() == 1 and folds.any(axis=1).all()
    assert folds.sum() >= min(rows, 3_000) and folds.sum(axis=1).max() <= rows / 5 + 1


def test_ctrl_c_reaches_trials_in_other_threads():
    task = make_task(bs.mlp([1, 30, 30, 1]), WAVE, {})

    def trial(steps):
        if not steps:
            raise KeyboardInterrupt  # as if the main thread had heard it while it waited
        return Descent(task).advance(steps)

    with pytest.raises(KeyboardInterrupt):
        in_threads(trial, [0, 10**12])


def test_copies_of_a_row_do_not_pass_for_unseen_rows():
    data, fresh = noisy_plane(150), noisy_plane(5_000, seed=1)
    for rows in np.tile(np.arange(150), 3), np.random.default_rng(0).integers(150, size=150):
        run = bs.train(None, data.take(rows))
        assert squared_error(run.network, fresh) < 1.2 * least_squares(data, fresh)


def test_rows_that_repeat_by_chance_are_observations_of_their_own():
    x = np.random.default_rng(0).integers(2, size=(400, 4))
    network = bs.train(None, bs.Data(x, x.sum(axis=1) % 2)).network
    np.testing.assert_array_equal(network.predict(x), x.sum(axis=1) % 2)


def test_a_small_output_has_its_say_in_the_choice():
    data = noisy_plane(500, noise=0.3)
    x, product = data.x, data.x[:, 0] * data.x[:, 1]
    network = bs.train(None, bs.Data(x, np.c_[1_000 * data.y, product])).network
    assert np.mean((network.predict(x)[:, 1] - product) ** 2) < 0.1


def test_a_straight_line_has_a_formula():
    run = bs.train(None, bs.sample("1000 - 2*x", domain=(50, 60), noise=1))
    drawn = bs.sample(bs.formula(run), domain=(0, 100))
    assert not run.start.shape.hidden
    np.testing.assert_allclose(drawn.y, run.network.predict(drawn.x))


def test_a_fitted_start_ends_at_the_best_line():
    data = bs.sample("sin(3*x)", points=60, noise=0.5)
    assert bs.train(bs.hinge(6, init="fitted"), data).loss * 60 < 1.02 * bs.fit(data, kinks=5).sse
