import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from needs import needs
from PIL import Image

import backscope as bs
from backscope.views.animation import stage
from backscope.views.catalogue import views_of
from backscope.views.film import Film
from backscope.views.scene import Lines

X = np.random.default_rng(0).normal(size=(60, 3))
NASTY = ["$a_{$", "<b>", "$x$"]
DAYS = np.arange("2020-01-01", "2020-03-01", dtype="datetime64[D]")
RUNS = {
    "hinge": lambda: bs.example("stuck"),
    "no steps": lambda: bs.example("stuck", steps=0),
    "diverged": lambda: bs.train(bs.mlp([1, 1]), bs.sample("x"), optimizer="sgd", learning_rate=9),
    "dates": lambda: bs.train(bs.hinge(30), bs.Data(DAYS, X[:, 0]), steps=9),
    "one row": lambda: bs.train(bs.mlp([1, 2, 2, 2]), bs.Data([1], [[2, 3]]), steps=9),
    "surface": lambda: bs.example("xor"),
    "classes": lambda: bs.train(bs.mlp([2, 20, 3, 3]), bs.Data(X[:, :2], NASTY * 20), steps=9),
    "confusion": lambda: bs.train(bs.mlp([3, 3]), bs.Data(X, NASTY * 20, x_names=NASTY), steps=9),
    "many": lambda: bs.train(
        bs.mlp([3, 4, 3]), bs.Data(X, X, y_names=NASTY), held_out=0.3, steps=9
    ),
}


@pytest.mark.parametrize("kind", RUNS)
def test_every_kind_of_run_can_be_drawn(kind, tmp_path):
    run = RUNS[kind]()
    assert len(bs.plot(run, tmp_path / "run.png").axes) == 6
    assert np.asarray(Image.open(tmp_path / "run.png")).std() > 10
    bs.animate(run, tmp_path / "run.gif", ["fit", "neurons"], frames=4)
    assert Image.open(tmp_path / "run.gif").n_frames == min(4, run.steps + 1)


def test_the_drawn_curve_is_the_network_at_that_step(tmp_path):
    run = bs.train(bs.hinge(3), bs.sample("50*x^2", domain=(10, 20)), optimizer="sgd", steps=99)
    axes = bs.plot(run, tmp_path / "fit.svg", view="fit", step=37).axes[0]
    x, y = axes.collections[1].get_segments()[0].T
    np.testing.assert_allclose(y, run.at(37).predict(x))


def test_a_neuron_keeps_its_colour():
    run = bs.example("extra-neuron")
    film, views = Film.paced(run, 5), views_of(run.network)
    lines = [views[name](film).marks[0] for name in ("neurons", "weights", "biases", "origins")]
    assert all(isinstance(mark, Lines) for mark in lines)
    colours = {tuple(mark.colour) for mark in [*lines, views["fit"](film).marks[2]]}
    assert [len(set(each)) for each in colours] == [5]


def test_early_steps_are_shown_one_by_one():
    steps = Film.paced(bs.example("stuck"), 80).steps
    assert steps[:4].tolist() == [0, 1, 2, 3]
    assert steps[-1] == 20_000
    assert (np.diff(steps) > 0).all()


@pytest.mark.parametrize(("name", "view"), [("stuck", "neurons"), ("xor", "fit")])
def test_gif_frames_look_like_full_redraws(name, view, tmp_path):
    run = bs.example(name)
    bs.animate(run, tmp_path / "run.gif", view, frames=12)
    film, gif = Film.paced(run, 12), Image.open(tmp_path / "run.gif")
    figure, set_frame = stage([views_of(run.network)[view](film)], film.captions())
    canvas = FigureCanvasAgg(figure)
    for frame in 0, 7, 11:
        set_frame(frame)
        canvas.draw()
        gif.seek(frame)
        errors = np.abs(np.asarray(gif.convert("RGBA"), int) - canvas.buffer_rgba()).max(axis=2)
        assert (errors > 24).mean() < 0.003


def test_mp4(tmp_path):
    ffmpeg = needs("imageio_ffmpeg")
    bs.animate(bs.example("one-neuron"), tmp_path / "run.mp4", frames=5)
    assert ffmpeg.count_frames_and_secs(str(tmp_path / "run.mp4"))[0] > 5


def test_a_network_is_drawn_beside_its_graph(tmp_path):
    target = bs.hinge(weights=[2, -1, -2, -1], biases=[0, -1, -2, -3])
    diagram, _ = bs.plot(target, tmp_path / "c.png").axes
    assert {"2", "-1", "-2", "b = -3"} <= {text.get_text() for text in diagram.texts}
