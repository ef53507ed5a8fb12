import json
from pathlib import Path

import numpy as np
import pytest

import backscope as bs

DAYS = np.arange("2020-01-01", "2020-01-31", dtype="datetime64[D]")
RUNS = {
    "example": lambda: bs.example("stuck"),
    "dates": lambda: bs.train(bs.hinge(2), bs.Data(DAYS, np.arange(30.0) ** 2), held_out=0.2),
    "labels": lambda: bs.train(
        bs.mlp([1, 3, 3], activation=bs.sigmoid(2, -1, 1)), bs.Data(range(9), list("aaébbébbé"))
    ),
    "categories": lambda: bs.train(
        bs.mlp([4, 1]), bs.Data([["abc"[i % 3], i or None] for i in range(9)], range(9))
    ),
    "numbered classes": lambda: bs.train(bs.mlp([1, 3]), bs.Data(range(6), [4, 4, 7, 7, 9, 9])),
}


def rewritten(path, **changes):
    with np.load(path) as file:
        arrays = dict(file)
    header = json.loads(arrays["header"].item())
    for name, value in changes.items():
        (arrays if name in arrays else header)[name] = value
    np.savez(path, **arrays | {"header": json.dumps(header)})
    return path


@pytest.fixture
def saved(tmp_path):
    bs.save(bs.example("one-neuron"), tmp_path / "run.npz")
    return tmp_path / "run.npz"


@pytest.mark.parametrize("kind", RUNS)
def test_a_run_comes_back_whole(kind, tmp_path):
    run = RUNS[kind]()
    bs.save(run, tmp_path / "no-suffix")
    loaded = bs.load(tmp_path / "no-suffix")
    assert (loaded.recipe, loaded.start.shape) == (run.recipe, run.start.shape)
    assert (loaded.ended, loaded.loss, loaded.held_out_loss) == (
        run.ended,
        run.loss,
        run.held_out_loss,
    )
    for name, value in vars(run.data).items():
        np.testing.assert_array_equal(vars(loaded.data)[name], value)
    for step in 0, run.steps // 3, run.steps:
        np.testing.assert_array_equal(
            loaded.at(step).predict(run.data.x), run.at(step).predict(run.data.x)
        )


def test_damage_anywhere_is_refused_or_harmless(saved):
    whole, original = saved.read_bytes(), bs.load(saved)
    refused = 0
    for place in range(0, len(whole), 97):
        saved.write_bytes(whole[:place] + bytes([whole[place] ^ 0x5A]) + whole[place + 1 :])
        try:
            loaded = bs.load(saved)
        except bs.InputError:
            refused += 1
        else:
            np.testing.assert_array_equal(loaded.states, original.states)
            np.testing.assert_array_equal(loaded.data.y, original.data.y)
    assert refused > 100


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 99}, "newer Backscope"),
        ({"states": np.zeros((3, 2))}, "damaged"),
        ({"x": np.zeros((400, 2))}, "damaged"),
        ({"x": np.array([print] * 400)}, "damaged"),  # would need pickle
    ],
)
def test_a_wrong_file_gets_a_clear_error(saved, changes, message):
    with pytest.raises(bs.InputError, match=message):
        bs.load(rewritten(saved, **changes))


def test_a_failed_write_leaves_the_earlier_file(saved, monkeypatch):
    def disk_full(file, **arrays):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(np, "savez", disk_full)
    with pytest.raises(bs.InputError, match="No space"):
        bs.save(bs.example("two-neurons"), saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_a_file_in_format_1_opens_replays_and_resumes():
    """The numbers are from the version that wrote it. Never write this file again."""
    run = bs.load(Path(__file__).parent / "data" / "format-1.npz")
    assert (run.network.classes, run.data.x_names) == (("a", "b", "c"), ("load", "age"))
    assert run.held_out_loss == pytest.approx(0.67310779820026, rel=1e-9)
    assert run.at(37).parameters.sum() == pytest.approx(-2.615423932534364, rel=1e-9)
    assert bs.resume(run, 20).loss == pytest.approx(0.5935682126978217, rel=1e-9)


def test_a_file_in_format_1_is_saved_again_and_predicts_with_gaps(tmp_path):
    old = bs.load(Path(__file__).parent / "data" / "format-1.npz")
    bs.save(old, tmp_path / "run.npz")
    new, mean = bs.load(tmp_path / "run.npz"), old.data.inputs[~old.task.held, 1].mean()
    assert bs.resume(new, 20).loss == bs.resume(old, 20).loss
    chances = new.network.probabilities([[0.5, None], [0.5, mean]])
    assert chances[0] == pytest.approx(chances[1])
