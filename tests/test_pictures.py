import tracemalloc

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from needs import needs
from PIL import Image

import backscope as bs
from backscope.views.animation import stage
from backscope.views.catalogue import views_of
from backscope.views.frames import Frames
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
    film, views = Frames.paced(run, 5), views_of(run.network)
    lines = [views[name](film).marks[0] for name in ("neurons", "weights", "biases", "origins")]
    assert all(isinstance(mark, Lines) for mark in lines)
    colours = {tuple(mark.colour) for mark in [*lines, views["fit"](film).marks[2]]}
    assert [len(set(each)) for each in colours] == [5]


def test_early_steps_are_shown_one_by_one():
    steps = Frames.paced(bs.example("stuck"), 80).steps
    assert steps[:4].tolist() == [0, 1, 2, 3]
    assert steps[-1] == 20_000
    assert (np.diff(steps) > 0).all()


@pytest.mark.parametrize(("name", "view"), [("stuck", "neurons"), ("xor", "fit")])
def test_gif_frames_look_like_full_redraws(name, view, tmp_path):
    run = bs.example(name)
    bs.animate(run, tmp_path / "run.gif", view, frames=12)
    film, gif = Frames.paced(run, 12), Image.open(tmp_path / "run.gif")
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


@pytest.mark.parametrize(("inputs", "classes"), [(1, False), (2, True), (2, False), (3, False)])
def test_held_out_rows_are_marked(inputs, classes):
    data = bs.Data(X[:, :inputs], X[:, 0] > 0 if classes else X[:, 2])
    run = bs.train(bs.mlp([inputs, 3, 1]), data, held_out=0.25, steps=9)
    panel = views_of(run.network)["fit"](Frames.paced(run, 5))
    (marked,) = (mark for mark in panel.marks if getattr(mark, "diamonds", False))
    assert marked.x.tolist() == X[run.task.held, 0 if inputs < 3 else 2].tolist()
    assert "held-out rows" in [text for text, *_ in panel.legend()]


def test_a_classifiers_held_out_rows_are_counted_apart(tmp_path):
    labels = np.where(X[:, 0] + X[:, 1] > np.roll(X[:, 2], 1), "yes", "no")
    run = bs.train(bs.mlp([3, 1]), bs.Data(X, labels), held_out=0.25, steps=50)
    said, held, expected = run.network.predict(X), run.task.held, []
    for rows in ~held, held:
        pairs = [(actual, predicted) for actual in ("yes", "no") for predicted in ("no", "yes")]
        expected += [str(np.sum((labels == a) & (said == p) & rows) or "") for a, p in pairs]
        expected.append(f"{rows.sum()} {'held-out' if rows is held else 'training'} rows")
    texts = bs.plot(run, tmp_path / "fit.png", view="fit").axes[0].texts
    assert [text.get_text() for text in texts] == expected
    assert run.held_out_accuracy == np.mean((said == labels)[held]) != run.accuracy
    assert f"{run.held_out_accuracy:.1%} of the held-out rows" in str(bs.story(run))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name", ["温度と湿度", "a long name " * 12 + "in kW", "\x1b[31mred\x07\u202e"]
)
def test_any_name_can_be_read(name, tmp_path):
    data = bs.Data(X[:, 0], X[:, 1], x_names=[name], y_names=[name])
    run = bs.train(bs.mlp([1, 2, 1]), data, steps=5)
    figure = bs.plot(run, tmp_path / "run.png")  # a letter that is drawn as a box warns
    renderer = FigureCanvasAgg(figure).get_renderer()
    for axes in figure.axes:
        for text in axes.xaxis.label, axes.yaxis.label, *axes.texts:
            box = text.get_window_extent(renderer)
            assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)
            assert text.get_text().replace("\n", "").isprintable()
    assert figure.axes[0].get_xlabel().endswith("in kW") == name.endswith("in kW")
    assert all(line.isprintable() for line in f"{data}{bs.explain(run)}{bs.fit(data)}".split("\n"))


def test_a_thousand_classes_take_memory_in_proportion_to_the_rows(tmp_path):
    rng = np.random.default_rng(0)
    data = bs.Data(rng.normal(size=(40_000, 3)), rng.integers(1_000, size=40_000), classes=True)
    bs.train(bs.mlp([3, 4, 1_000]), data.take(np.arange(9)), steps=1)  # compiling is not counted
    tracemalloc.start()
    run = bs.train(bs.mlp([3, 4, 1_000]), data, steps=20)
    bs.story(run), run.network.predict(data.x), bs.animate(run, tmp_path / "fit.gif", frames=3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # one matrix of rows by classes is 320 MB
