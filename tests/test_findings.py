"""Each finding is named for a run that has it, and each of its remedies is tried and works."""

import functools
from typing import get_args

import numpy as np
import pytest
from patients import PATIENTS, WAVE, layered, untrained_network

import backscope as bs
from backscope.doctor.checks import CHECKS
from backscope.doctor.findings import Kind

# A patient's findings, and the beginnings of remedies that must each work by themselves.
EXPECTED = {
    "sigmoid output": (["unreachable-targets"], ["use a linear output"]),
    "zeros": (["symmetric-start"], ["draw new starting weights", "draw new weights by Glorot"]),
    "frozen layer": (["untrained-parameters"], ["unfreeze weights[0] and biases[0]"]),
    "starved layer": (["untrained-parameters"], ["give every layer the same rate"]),
    "years": (["unscaled-data", "paralysis"], ["scale the data"]),
    "a little off": (["unscaled-data"], ["scale the data"]),
    "decay": (["over-regularised"], ["set the weight decay to 0"]),
    "decay on noise": (["over-regularised"], ["set the weight decay to 0.03"]),
    "l1": (["over-regularised"], ["set L1 to 0"]),
    "dropout": (["over-regularised"], ["turn dropout off"]),
    "dropout on noise": (["over-regularised"], ["lower the dropout to 0.1"]),
    "adam at 100,000": (["rate-too-high", "diverged"], ["lower the rate"]),
    "sgd at 100,000": (["rate-too-high", "diverged"], ["lower the rate", "use adam"]),
    "jitter": (["rate-too-high"], ["lower the rate", "let the rate fall"]),
    "rate, and then by heart": (["rate-too-high", "paralysis"], []),
    "steep sigmoids": (["paralysis"], ["lower the sigmoid's gain"]),
    "large weights": (["paralysis"], ["draw new weights", "add a neuron"]),
    "dead layer": (
        ["dead-neurons", "local-minimum"],
        ["draw new", "move a wasted neuron", "use leaky-relu", "use tanh", "widen to 24"],
    ),
    "dead hinge": (["dead-neurons", "local-minimum"], ["spread the origins", "move a wasted"]),
    "deep sigmoids": (["vanishing-gradient"], ["use tanh units"]),
    "sigmoids off centre": (["vanishing-gradient", "unfinished"], ["let the sigmoid run from -1"]),
    "tiny rate": (["rate-too-low"], ["raise the rate", "use adam"]),
    "endless warm-up": (["rate-too-low"], ["drop the warm-up"]),
    "few steps": (["unfinished"], ["train for"]),
    "merged": (
        ["coalesced-neurons", "local-minimum"],
        ["move a wasted neuron", "raise the rate", "start from the best broken line"],
    ),
    "xor trap": (["local-minimum"], ["draw new weights", "start from the best of many"]),
    "one unit": (["too-small"], ["widen to 8"]),
    "linear units": (["too-small"], ["use tanh units", "use relu units"]),
    "no hidden layer": (["too-small"], ["add a hidden layer"]),
    "no output bias": (["too-small"], ["add an output bias"]),
    "by heart": (["overfitting"], ["stop after", "set the weight decay to 0.1"]),
    "straight, by heart": (["overfitting"], ["remove the hidden layers"]),
    "wide, by heart": (["overfitting"], ["narrow to"]),
    "large steps, by heart": (["overfitting"], ["lower the rate"]),
    "rare class": (["class-ignored"], ["give the classes balanced weights"]),
    "pure noise": (["no-signal"], []),
    "wild": (["unexplained"], []),
}
INCURABLE = "pure noise", "wild"


@functools.cache
def cured(name):
    return bs.repair(PATIENTS[name]())


@pytest.mark.parametrize("name", PATIENTS)
def test_the_cause_comes_first_and_its_remedies_work(name):
    cure, (kinds, remedies) = cured(name), EXPECTED[name]
    assert list(cure.diagnosis.kinds) == kinds
    assert cure.repaired == (name not in INCURABLE)
    alone = [each.name for each in cure.trials if each.works and ", and" not in each.name]
    assert [each for each in remedies if not any(one.startswith(each) for one in alone)] == []
    assert not cure.trials or not cure.trials[0].works


def test_every_kind_has_a_check_and_a_patient():
    shown = {kind for kinds, _ in EXPECTED.values() for kind in kinds} | {"not-reproduced"}
    assert shown == set(CHECKS) == set(get_args(Kind))


@pytest.mark.parametrize("kind", ["diverged", "coalesced-neurons"])
def test_a_finding_that_seldom_comes_alone_has_remedies_of_its_own(kind, monkeypatch):
    for other in CHECKS.keys() - {kind}:
        monkeypatch.setattr(CHECKS[other], "remedies", lambda exam, finding: ())
    run = layered(learning_rate=2) if kind == "diverged" else PATIENTS["merged"]()
    assert bs.repair(run).repaired


def test_a_cause_that_no_check_knows_is_unexplained_and_still_mended(monkeypatch):
    monkeypatch.setattr(CHECKS["unfinished"], "sign", lambda exam: None)
    cure = bs.repair(PATIENTS["few steps"]())
    assert cure.diagnosis.kinds == ("unexplained",) and cure.repaired
    assert "does clearly better" in cure.diagnosis.findings[0].explanation


def test_a_fault_that_the_control_does_not_show_is_not_reproduced():
    network, data, options = untrained_network()
    cure = bs.repair(network, data, **options)
    (finding,) = cure.diagnosis.findings
    assert finding.kind == "not-reproduced"
    assert "the training loop" in finding.advice
    assert not cure.repaired and "Repaired" not in str(cure) and "Try this" not in str(cure)
    assert "the number of steps" in str(bs.diagnose(network, data, learning_rate=0.02))


def test_the_same_network_gets_its_cause_once_the_control_shows_it():
    network, data, options = untrained_network()
    cure = bs.repair(network, data, **options | {"learning_rate": 1e-7})
    assert cure.diagnosis.kinds == ("rate-too-low",) and cure.repaired
    assert "same start" not in str(cure)


def test_dead_neurons_that_the_recipe_does_not_cause_are_not_called_repaired():
    dead = PATIENTS["dead layer"]().network
    cure = bs.repair(dead, WAVE, learning_rate=0.01, steps=3_000)
    assert cure.diagnosis.kinds == ("not-reproduced", "dead-neurons") and not cure.trials
    guessed = bs.repair(dead, WAVE)
    assert guessed.diagnosis.kinds == ("dead-neurons", "not-reproduced")
    assert not guessed.repaired and "Not repaired" in str(guessed)


def test_a_remedy_that_would_overfit_is_stopped_sooner():
    working = [each.name for each in cured("rate, and then by heart").trials if each.works]
    assert any(each.startswith("lower the rate") and "stop after" in each for each in working)


def test_two_faults_that_hide_each_other():
    cure = bs.repair(layered(weight_decay=0.5, learning_rate=3e-5))
    assert cure.diagnosis.kinds[0] == "over-regularised" and cure.repaired
    assert cure.remedy.changes.keys() > {"weight_decay"}


def test_a_penalty_that_no_experiment_could_blame_is_lifted_too():
    cure = bs.repair(layered(shape={"init": "zeros"}, weight_decay=0.5))
    assert cure.diagnosis.kinds == ("symmetric-start",)
    assert cure.repaired and cure.run.recipe.weight_decay == 0


def test_starting_afresh_mends_what_no_two_changes_do():
    data = bs.Data(WAVE.x * 100 + 2000, WAVE.y)
    cure = bs.repair(layered((1, 16, 1), data, {"init": "zeros"}, learning_rate=1e-9, steps=10))
    assert cure.repaired and cure.remedy.name.startswith("start afresh")


def test_a_moved_neuron_is_what_frees_the_run():
    """Going on from the same weights without the move stays stuck."""
    run = cured("merged").before
    moved = next(each for each in cured("merged").trials if each.name.startswith("move"))
    options = {"optimizer": "sgd", "learning_rate": 0.01, "batch_size": 1, "steps": run.steps}
    starts = moved.remedy.changes["start"], run.network
    freed, stuck = (bs.train(start, run.data, **options).loss for start in starts)
    assert freed < stuck / 10


@pytest.mark.parametrize(("init", "size"), [("he", 2 / 300), ("glorot", 2 / 500)])
def test_the_rules_for_starting_weights_have_their_textbook_variance(init, size):
    data = bs.Data(np.random.default_rng(0).normal(size=(5, 300)), np.arange(5.0))
    start = bs.train(bs.mlp([300, 200, 1], init=init), data, steps=0).start
    assert start.weights[0].var() == pytest.approx(size, rel=0.03)
