"""Sweeps over any setting, what they record on the way, exact step counts, and their intervals."""

import itertools
import json
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
import twin
from needs import needs
from scipy.special import expit

import backscope as bs
from backscope.cli import main
from backscope.cli.sweep import _axis
from backscope.lab import answers, basins
from backscope.sweeps.intervals import interval

WAVE, MOONS = bs.sample("sin(2*x)", points=40), bs.sample("moons", points=60)
NET, PLAIN = bs.mlp([1, 4, 1]), {"optimizer": "sgd", "learning_rate": 0.05}
XOR = bs.example("xor", steps=0).data


@pytest.mark.parametrize(
    "vary",
    [
        {"layer_rates[0]": [0, 1, 3], "weight_decay": [0, 0.1], "optimizer": ["sgd", "adam"]},
        {"layer_rates[1]": [0.5, 2], "layer_rates[0]": [0.1, 1], "dropout[0]": [0, 0.3]},
        {"batch_size": [1, "full"], "loss": ["squared", "huber"], "steps": [10, 30]},
        {"frozen": [None, "biases", ["weights[0]"]], "precision": ["float32", "float64"]},
        {"schedule": ["constant", "cosine"], "shuffle": [True, False], "seed": [1, 2]},
        {"layer_rates": [[1, 2], [2, 1]], "held_out": [0, 0.25], "momentum": [0, 0.5]},
    ],
    ids=lambda vary: " ".join(vary),
)
def test_each_member_is_the_run_that_train_makes_of_its_settings(vary):
    fixed = {name: each for name, each in (PLAIN | {"steps": 20}).items() if name not in vary}
    grid = bs.sweep(NET, WAVE, starts=5, vary=vary, **fixed)
    names = list(grid.axes)[:-1]
    for cell, values in enumerate(itertools.product(*(vary[name] for name in names))):
        member, options = 5 * cell + 3, dict(zip(names, values, strict=True))
        if "layer_rates[0]" in options:
            options["layer_rates"] = [options.pop(f"layer_rates[{n}]", 1) for n in range(2)]
            options["dropout"] = options.pop("dropout[0]", None)
        run = grid.run(member)
        assert bs.train(run.start, WAVE, **fixed, **options).loss == run.loss == grid.losses[member]
    assert len(set(grid.losses.tolist())) > len(grid) / 2


def test_networks_and_data_sets_are_crossed_and_each_data_set_has_its_own_goal():
    nets, sets = [NET, bs.hinge(3), NET], {"wave": WAVE, "large": bs.sample("1000*x^2")}
    grid = bs.sweep(nets, sets, starts=6, steps=1_500, optimizer=["adam", "rmsprop"])
    assert grid.axes["network"].tolist() == ["1-4-1 tanh", "3-neuron hinge", "1-4-1 tanh (2)"]
    run = grid.run(np.ravel_multi_index((1, 1, 1, 2), grid.dimensions))
    assert run.start.shape.hinge and run.data.y.max() > 1000 and run.recipe.optimizer == "rmsprop"
    assert run.loss == grid.losses.reshape(grid.dimensions)[1, 1, 1, 2]
    np.testing.assert_allclose(grid.good_enough.ravel(), [e.y.var() / 100 for e in sets.values()])
    assert (grid.rates("data")["success_rate"] > 0.2).all() and "large" in str(grid)
    assert {each.words for each in bs.endings(grid).groups} <= {"succeed", "fall short"}


def test_the_starts_size_varies_on_the_same_draws():
    grid = bs.sweep(NET, WAVE, starts=4, steps=0, vary={"init_size": [0.1, 3]})
    same = bs.sweep(bs.mlp([1, 4, 1], init="normal", init_size=3), WAVE, starts=4, steps=0)
    np.testing.assert_array_equal(grid.run(6).start.parameters, same.run(2).start.parameters)
    given = twin.random_network([1, 4, 1], "tanh", "linear")
    scaled = bs.sweep(given, WAVE, steps=0, frozen="biases", vary={"start_scale": [1, 2]}).run(1)
    np.testing.assert_array_equal(scaled.start.weights[1], 2 * given.weights[1])
    np.testing.assert_array_equal(scaled.start.biases[0], given.biases[0])


def size(network):
    return np.abs(network.weights[0]).max()


@pytest.mark.parametrize("starts", [1, 9])
@pytest.mark.parametrize("length", [{"steps": 60}, {"until": 0.3}, {}], ids=str)
def test_records_are_what_the_replayed_run_shows(starts, length):
    named = "loss", "held_out_loss", "accuracy", "held_out_accuracy", "gradient_norm", "distance"
    options = {"held_out": 0.3, "scale": False, "record": [*named, "sharpness", size]} | length
    grid = bs.sweep(bs.mlp([2, 3, 1]), MOONS, starts=starts, **options)
    run, steps = grid.run(starts - 1), grid.record_steps
    assert steps[0] == 0 and steps[-1] == grid.summary["steps"].max()
    assert {each.shape for each in grid.records.values()} == {(starts, len(steps))}
    np.testing.assert_array_equal(grid.records["loss"][:, -1], grid.losses)
    x, y, held = MOONS.inputs, MOONS.targets, run.task.held

    def loss(parameters, rows):
        return twin.loss(run.start.with_parameters(parameters), x[rows], y[rows], "cross-entropy")

    for place in 0, len(steps) // 2, -1:
        step = min(int(steps[place]), run.steps)
        network = run.at(step)
        at, right = network.parameters, network.predict(x) == MOONS.y
        slopes = [
            (loss(at + h, ~held) - loss(at - h, ~held)) / 2e-6 for h in 1e-6 * np.eye(len(at))
        ]
        moved, sharpness = (
            np.linalg.norm(at - run.start.parameters),
            bs.curvature(run, step).sharpness,
        )
        fit = loss(at, ~held), loss(at, held), right[~held].mean(), right[held].mean()
        expected = *fit, np.linalg.norm(slopes), moved, sharpness, size(network)
        recorded = [values[-1, place] for values in grid.records.values()]
        np.testing.assert_allclose(recorded, expected, rtol=1e-5, atol=1e-8)


def test_a_member_that_diverges_leaves_the_others_records_alone(tmp_path):
    options = {"steps": 400, "optimizer": "sgd", "starts": 4, "record_steps": [0, 1, 200]}
    grid = bs.sweep(
        NET, WAVE, learning_rate=[0.01, 50], record=["loss", "sharpness", size], **options
    )
    assert grid.record_steps.tolist() == [0, 1, 200, 400]
    assert np.isfinite([each[:4] for each in grid.records.values()]).all()
    assert (grid.records["loss"][4:, -1] == np.inf).all() and np.isnan(grid.final("size")[4:]).all()
    frame = grid.frame(records=True)
    assert list(frame) == ["member", "learning_rate", "start", "step", "loss", "sharpness", "size"]
    assert frame.query("member == 2 and step == 200")["loss"].item() == grid.records["loss"][2, 2]
    grid.to_csv(tmp_path / "r.csv", records=True)
    np.testing.assert_allclose(needs("pandas").read_csv(tmp_path / "r.csv"), frame, rtol=1e-14)


def test_records_resume_reach_other_processes_and_are_not_mixed_with_others(tmp_path):
    def sweep(factor=2, **more):
        record = {"loss": "loss", "own": lambda network: factor * network.biases[1][0]}
        return bs.sweep(NET, WAVE, starts=64, steps=50, record=record, **more)

    whole, done = sweep(path=tmp_path), []
    min(tmp_path.iterdir()).unlink()
    again = sweep(path=tmp_path, progress=lambda *told: done.append(told))
    assert len(done) == 1 and again.summary.tobytes() == whole.summary.tobytes()
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert sweep(executor=pool).summary.tobytes() == whole.summary.tobytes()
    with pytest.raises(bs.InputError, match="other settings"):
        bs.sweep(NET, WAVE, starts=64, steps=50, record="loss", path=tmp_path)
    with pytest.raises(bs.InputError, match="other settings"):
        sweep(3, path=tmp_path)


@pytest.mark.parametrize("batch", [1, "full"])
@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_until_counts_the_steps_to_the_first_loss_that_is_low_enough(batch, precision):
    net = bs.mlp([2, 3, 1], output="sigmoid")
    options = {"optimizer": "sgd", "learning_rate": 2, "batch_size": batch, "precision": precision}
    grid = bs.sweep(net, XOR, starts=20, until=0.05, steps=600, **options)
    assert len(set(grid.summary["steps"].tolist())) > 8
    for member in range(0, 20, 3):
        run = grid.run(member)
        every = bs.sweep(
            run.start, XOR, steps=600, record="loss", record_steps=range(600), **options
        )
        low = every.records["loss"][0] <= 0.05
        assert run.steps == grid.summary["steps"][member] == (low.argmax() if low.any() else 600)
        assert run.loss == grid.losses[member] == every.records["loss"][0, run.steps]


def test_until_catches_a_dip_that_lasts_one_step():
    options = {"optimizer": "sgd", "learning_rate": 0.25, "batch_size": 5, "steps": 900}
    start = bs.train(NET, WAVE, **options).start
    every = bs.sweep(start, WAVE, record="loss", record_steps=range(900), **options)
    losses = every.records["loss"][0]
    run = bs.train(start, WAVE, until=losses.min(), **options)
    assert (run.steps, run.ended) == (losses.argmin(), "converged") and run.steps % 8


def test_with_many_batches_until_ends_on_a_step_that_crosses():
    grid = bs.sweep(
        bs.hinge(3), bs.sample("2*relu(x-1)"), starts=12, until=0.01, steps=9_000, batch_size=1
    )
    reached = np.flatnonzero(grid.ended == "converged")
    assert len(reached) > 5 and (grid.summary["steps"][reached] % 100).any()
    for run in map(grid.run, reached.tolist()):
        assert (
            run.loss
            <= 0.01
            < twin.loss(run.at(run.steps - 1), run.data.inputs, run.data.targets, "squared")
        )
    assert [grid.run(each).steps for each in range(12)] == grid.summary["steps"].tolist()


def test_settling_tells_a_slow_run_from_a_stuck_one():
    start, options = bs.hinge(weights=[1], biases=[0]), {"steps": 2} | PLAIN
    vary = {"biases[0][0]": [0, -0.5, -2, -5]}
    slow = bs.sweep(start, bs.sample("2*relu(x-1)"), vary=vary, settle=True, **options)
    assert slow.succeeded().tolist() == [True, True, True, False] and slow.losses.min() > 0.05
    assert slow.kinds.tolist() == ["minimum"] * 3 + ["flat minimum"]
    assert slow.settled_losses[1] == bs.settle(slow.run(1)).loss
    assert "heading for a flat minimum" in bs.endings(slow).summary and "kind" in slow.columns()


@pytest.mark.parametrize(
    ("shape", "sampled"), [((6, 40), [2]), ((5, 8, 30), [2, 3]), ((4, 200), [1, 2])]
)
def test_intervals_hold_the_truth_when_runs_share_starts_and_samples(shape, sampled):
    rng, cells = np.random.default_rng(0), 1_000
    effects = sum(
        rng.normal(0, 2, [cells, *(n if at == axis else 1 for at, n in enumerate(shape, 1))])
        for axis in sampled
    )
    low, high = interval(rng.random((cells, *shape)) < expit(effects), sampled)
    assert 0.93 <= np.mean((low <= 0.5) & (high >= 0.5)) <= 0.995


def test_a_start_that_is_used_again_does_not_narrow_the_interval_and_none_is_given_for_a_grid():
    options = {"starts": 40, "steps": 300, "until": 0.02}
    once = bs.sweep(NET, WAVE, **options).rates()
    copies = bs.sweep(NET, WAVE, vary={"l1": [0] * 10, "optimizer": ["adam"]}, **options).rates(
        "optimizer"
    )
    assert 0 < once["success_rate"] == copies["success_rate"] < 1
    np.testing.assert_allclose([copies["low"], copies["high"]], [once["low"], once["high"]])
    fixed = bs.sweep(
        bs.hinge(weights=[1], biases=[0]), WAVE, steps=9, vary={"biases[0][0]": [0, 1]}
    )
    assert np.isnan(fixed.rates()["low"]).all()
    assert "interval" not in f"{fixed} {bs.endings(fixed)}"


def test_any_measure_is_drawn_over_the_steps_against_a_setting_or_as_a_map():
    vary = {"optimizer": ["sgd", "adam"], "width": [2, 3, 5]}
    grid = bs.sweep(NET, WAVE, starts=11, steps=50, vary=vary, record="distance")
    middle = np.median(grid.records["distance"].reshape(2, 3, 11, -1), axis=2)
    *bands, lines = bs.plot(grid, view="distance").axes[0].collections
    assert len(bands) == 6
    np.testing.assert_allclose(np.array(lines.get_segments())[..., 1], middle.reshape(6, -1))
    lines = bs.plot(grid, view="distance", x="width").axes[0].collections[2]
    np.testing.assert_allclose(np.array(lines.get_segments())[..., 1], middle[..., -1])
    (pixels,) = bs.plot(grid, view="distance", x="width", y="optimizer").axes[0].artists
    assert pixels.heat.shades.argmax() == middle[..., -1].argmax()


def test_the_command_varies_words_and_records(tmp_path, capsys):
    typed = "sweep --formula x^2 --hidden 3 --starts 4 --steps 30 --vary optimizer=sgd,adam"
    more = "--vary batch-size=8,full --record loss gradient-norm --json --out"
    assert main([*typed.split(), *more.split(), str(tmp_path)]) == 0
    assert json.loads(capsys.readouterr().out)["varied"]["batch_size"] == ["8", "full"]
    assert (
        (tmp_path / "records.csv").read_text().startswith("member,optimizer,batch_size,start,step")
    )
    assert (tmp_path / "gradient_norm.png").exists()


def test_the_labs_map_zooms_in_on_a_part_of_itself():
    asked = "example=one-neuron", "biases[0][0]", "learning_rate"
    whole, part = (basins.swept(*asked, basins.Zoom.of(e))[0].axes for e in ([], [0.99, 0.5, 2]))
    assert part["biases[0][0]"][-1] == pytest.approx(whole["biases[0][0]"][-1])
    assert np.ptp(part["biases[0][0]"]) == pytest.approx(np.ptp(whole["biases[0][0]"]) / 4)
    assert answers.basin_map(*asked, [0.99, 0.5, 2])["zoom"] == [0.875, 0.5, 2]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"vary": {"optimizer": ["sgd", "adma"]}}, "adma"),
        ({"vary": {"optimizer": "sgd"}}, "must be a list"),
        ({"vary": {"layer_rates[2]": [1]}}, "has no layer_rates"),
        ({"record": ["sharpnes"]}, "sharpness"),
        ({"record": ["accuracy"]}, "needs class labels"),
        ({"record": ["held_out_loss"]}, "give held_out"),
        ({"record": [lambda net: net.weights]}, "must return one number"),
        ({"record": [lambda _: 1, lambda _: 2]}, "is taken"),
        ({"record": "loss", "record_steps": [11]}, "A step to record"),
        ({"record_steps": [1]}, "give record too"),
        ({"record": "loss", "starts": 90_000_000}, "the limit is 500,000,000"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_makes_no_sense_is_refused(given, message):
    with pytest.raises(bs.InputError, match=message):
        bs.sweep(NET, WAVE, steps=10, **given)


def test_runs_that_diverge_do_not_take_over_a_picture():
    options = {"optimizer": "sgd", "starts": 5, "steps": 100, "record": ["loss", "sharpness"]}
    grid = bs.sweep(NET, WAVE, learning_rate=[0.01, 0.1, 10], loss=["squared"], **options)
    loss, sharpness = bs.plot(grid, view=["loss", "sharpness"]).axes
    assert loss.get_ylim()[1] < 15 and sharpness.get_ylim()[1] < 100
    assert [each.get_text() for each in loss.get_legend().get_texts()] == ["0.01", "0.1", "10"]
    legend = bs.plot(grid, view="steps", x="learning_rate").axes[0].get_legend()
    assert legend.get_texts()[0].get_text() == "diverged"


def test_a_range_of_counts_is_rounded():
    assert _axis("batch-size=1:32:6:log") == ("batch_size", [1, 2, 4, 8, 16, 32])
