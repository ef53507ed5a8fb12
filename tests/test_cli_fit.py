"""`backscope fit`, and the picture that it draws."""

import json

import numpy as np
import pytest

import backscope as bs
from backscope.cli import main


@pytest.fixture
def table(tmp_path, monkeypatch):
    """y = |x - 10.5|, but for one wild row of weight 0 and one row without a weight."""
    monkeypatch.chdir(tmp_path)
    rows = [f"{x},{abs(x - 10.5)},2" for x in range(30)] + ["4.5,99,0", "7.5,99,"]
    (tmp_path / "v.csv").write_text("\n".join(["load,sag,trust", *rows]))
    return ["fit", "v.csv", "--x", "load", "--y", "sag", "--sample-weight", "trust"]


def facts(capsys, *arguments):
    assert main([*arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_it_prints_the_line_its_proof_and_the_sizes(table, capsys, tmp_path):
    assert main(table) == 0
    text = capsys.readouterr().out
    for words in "1 kink, at 10.5", "Proved", "recommended", "Dropped 1 row":
        assert words in text
    assert [path.name for path in tmp_path.iterdir()] == ["v.csv"]


def test_constraints_and_intervals_work_together(table, capsys):
    wishes = "--kinks 2 --through -1 -2 --flat-first --monotone increasing --min-points 3"
    found = facts(capsys, *table, *wishes.split(), "--resamples", "20")
    assert (found["corners"][0], found["heights"][0], found["slopes"][0]) == (-1, -2, 0)
    assert min(found["slopes"]) >= 0
    assert np.shape(found["intervals"]["slopes"]) == (len(found["slopes"]), 2)


def test_it_writes_a_picture_and_the_network(table, capsys):
    found = facts(capsys, *table, "--kinks", "1", "--out", "v")
    assert len(found["files"]) == 2
    assert bs.load("v/fit.npz").network.predict([0, 10.5, 20]) == pytest.approx([10.5, 0, 9.5])


def test_dates_stay_dates(tmp_path, capsys):
    days = np.datetime64("2024-01-01") + np.arange(60)
    rows = [f"{day},{3 * max(0, i - 31)}" for i, day in enumerate(days)]
    (tmp_path / "d.csv").write_text("\n".join(["day,cases", *rows]))
    found = facts(capsys, "fit", str(tmp_path / "d.csv"), "--through", "2024-01-05", "0")
    assert [kink[:16] for kink in found["kinks"]] == ["2024-02-01T00:00"]
    assert found["slopes"] == pytest.approx([0, 3])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [("", "one x"), ("--x load --y sag --kinks 50", "at most 30 kinks"), ("--svg", "--out")],
)
def test_bad_input_gets_one_sentence(table, capsys, arguments, cause):
    assert main(["fit", "v.csv", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err


def test_the_picture_shows_the_residuals(tmp_path):
    line = bs.fit([0, 1, 2, 3], [0, 1, 0, 1], 0)
    _, residuals = bs.plot(line, tmp_path / "fit.svg").axes
    assert residuals.collections[0].get_offsets()[:, 1].tolist() == pytest.approx(
        [-0.2, 0.6, -0.6, 0.2]
    )
