"""The command, as people call it."""

import json
import subprocess
import sys

import numpy as np
import pytest

import backscope as bs
from backscope.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{x},{abs(x - 12) * 1e-6}\n" for x in range(40))
    (tmp_path / "vee.csv").write_text(f"load,sag\n{rows}")
    return tmp_path


def answer(capsys, *arguments):
    assert main([*arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_an_example_tells_its_story_and_writes_its_pictures(folder, capsys):
    assert main(["example", "stuck"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "Neurons 1 and 2 coalesce" in printed
    assert "reported bias" in printed
    names = {path.name for path in (folder / "stuck-run").iterdir()}
    assert {"run.npz", "start.png", "end.png", "biases.png", "fit.gif", "neurons.gif"} <= names
    assert all(name in printed for name in names)


def test_examples_are_listed(capsys):
    assert {"one-neuron", "spread-extra", "four-neurons"} <= set(
        answer(capsys, "example")["examples"]
    )


def test_a_file_is_fitted_with_no_options_and_nothing_is_overwritten(capsys):
    first = answer(capsys, "train", "vee.csv", "--no-pictures")
    second = answer(capsys, "train", "vee.csv", "--no-pictures", "--hidden", "3", "4")
    assert first["network"] == "1-6-1 relu network"
    assert bs.load(first["files"][0]).network.predict([2, 32]) == pytest.approx(
        [1e-5, 2e-5], rel=0.01
    )
    assert bs.load(second["files"][0]).network.sizes == (1, 3, 4, 1)


@pytest.mark.parametrize(("name", "classes"), [("label", (1, 2, 3)), ("rooms", ())])
def test_a_few_whole_numbers_are_classes_only_by_their_name(name, classes, folder, capsys):
    rows = "".join(f"{x % 7}.5,{x}.1,{x // 10 + 1}\n" for x in range(30))
    (folder / "few.csv").write_text(f"a,b,{name}\n{rows}")
    told = answer(capsys, "train", "few.csv", "--no-pictures")
    assert bs.load(told["files"][0]).network.classes == classes
    assert "-classes" in told["notes"][-1]


def test_flags_are_the_librarys_options(capsys):
    flags = "--formula x^2 --domain -1 2 --hinge 3 --steps 50 --optimizer sgd --batch-size 4"
    told = answer(capsys, "train", *flags.split(), "--no-shuffle", "--out", "a", "--no-pictures")
    options = {"optimizer": "sgd", "batch_size": 4, "shuffle": False}
    run = bs.train(bs.hinge(3), bs.sample("x^2", (-1, 2)), steps=70, **options)
    assert told["weights"][1] == run.at(50).weights[1].tolist()
    assert answer(capsys, "resume", "a/run.npz", "--steps", "20", "--no-files")["loss"] == run.loss
    step = answer(capsys, "explain", "a/run.npz", "--step", "7")
    np.testing.assert_array_equal(step["origin_moves"], bs.explain(run, 7).origin_moves)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train absent.csv", "absent.csv"),
        ("train", "file or --formula"),
        ("train vee.csv --learning-rate -1", "learning rate"),
        ("train vee.csv --steps many", "many"),
        ("train vee.csv --y sog", "sag"),
        ("train vee.csv --hinge 2 --hidden 3", "--hidden"),
        ("train vee.csv --out vee.csv", "is a file"),
        ("train --formula sin(", "formula"),
        ("example stick", "stuck"),
        ("explain vee.csv", "not a saved run"),
        ("trian", "trian"),
    ],
)
def test_bad_input_gets_one_line(arguments, cause, capsys):
    assert main(arguments.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


INTERRUPTED = """
import ctypes, itertools, signal, sys
from backscope.cli import main
from backscope.engine.machine import Machine

signal.signal(signal.SIGINT, signal.default_int_handler)
descend, calls = Machine._descend, itertools.count()

def press():
    signal.raise_signal(signal.SIGINT)

def pressing(*arguments):
    descend(*arguments)
    if next(calls) == 3:
        {press}()

Machine._descend = pressing
sys.exit(main("train vee.csv --hidden 50 50 --steps 1000000000".split()))
"""


@pytest.mark.parametrize("press", ["press", "ctypes.CFUNCTYPE(None)(press)"])
def test_ctrl_c_saves_the_run_even_if_it_lands_in_a_callback(press, folder):
    command = [sys.executable, "-c", INTERRUPTED.format(press=press)]
    assert subprocess.run(command, capture_output=True, timeout=180).returncode == 130
    run = bs.load(folder / "vee-run/run.npz")
    assert run.ended == "interrupted"
    assert run.steps > 0


def test_help_imports_nothing_heavy():
    script = "import sys, backscope.cli as c; c.main(['--help']); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
