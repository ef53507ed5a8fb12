"""One run on several cores: the same bits with any number, and no waiting for a busy one."""

import itertools
import multiprocessing
import threading
import time

import numpy as np
import pytest
import twin
from test_engine import check_against_pytorch

import backscope as bs
from backscope.engine import machine, team
from backscope.engine.loops import descend

START = twin.random_network([5, 40, 30, 3], "tanh", "linear")
DATA = twin.random_data(700, 5, 3)


@pytest.fixture
def together(monkeypatch):
    """Given a number of cores, it makes every turn the team's, and lists the ranks at work."""
    ranks, work = set(), machine.Machine._descend

    def noting(self, stops, kept, place, clock, budget):
        ranks.add(place[0])
        work(self, stops, kept, place, clock, budget)

    def on(cores):
        monkeypatch.setattr(team, "free_cores", lambda: cores)
        ranks.clear()
        return ranks

    monkeypatch.setattr(machine.Machine, "_descend", noting)
    monkeypatch.setattr(machine, "_SLICE", 1)
    monkeypatch.setattr(machine, "_WORTH_A_TEAM", 0)
    monkeypatch.setattr(team.Team, "_judge", lambda self, _: setattr(self, "_rest", 0))
    return on


@pytest.mark.parametrize("batch", [700, 690, 130, 40])  # the last of a pass has 10, 50 or 20 rows
def test_a_shared_batch_matches_pytorch(batch, together):
    ranks = together(2)
    check_against_pytorch(START, DATA, batch, "squared", {"optimizer": "adam"}, steps=20)
    assert ranks == {0, 1}


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 700},
        {"batch_size": 330, "precision": "float32", "dropout": 0.2, "schedule": "cosine"},
        {"batch_size": 200, "optimizer": "sgd", "layer_rates": [1, 2, 0.5], "frozen": "biases[1]"},
        {"batch_size": 256, "optimizer": "adamw", "decay_biases": False, "l1": 1e-3},
    ],
    ids=str,
)
@pytest.mark.parametrize("slot_numbers", [1, 250_000])
def test_the_bits_do_not_depend_on_the_cores(options, slot_numbers, together, monkeypatch):
    monkeypatch.setattr(team, "_SLOT_NUMBERS", slot_numbers)
    runs = []
    for cores in 1, 2, 3:
        ranks = together(cores)
        runs.append(bs.train(START, DATA, steps=25, **options))
        assert ranks == set(range(cores))
    for run in runs[1:]:
        np.testing.assert_array_equal(run.states, runs[0].states)
        np.testing.assert_array_equal(run.extremes, runs[0].extremes)
    np.testing.assert_array_equal(bs.explain(run, 24).after.parameters, run.at(24).parameters)


def test_a_member_in_lanes_has_the_bits_of_a_team(together):
    ranks, labels = together(2), DATA.y.argmax(axis=1)
    options = {"steps": 30, "batch_size": 300, "class_weight": "balanced"}
    grid = bs.sweep(bs.mlp([5, 24, 3]), bs.Data(DATA.x, labels, classes=True), starts=9, **options)
    assert grid.run(8).loss == grid.losses[8] and ranks == {0, 1}


def test_a_helper_that_never_gets_a_core_holds_nobody_up(together, monkeypatch):
    together(1)
    alone, ended = bs.train(START, DATA, steps=25, batch_size=700), threading.Event()
    together(2)
    work = machine.Machine._descend

    def late(self, stops, kept, place, clock, budget):
        assert place[0] == 0 or ended.wait(60)
        work(self, stops, kept, place, clock, budget)
        if place[0] == 0 and self.step == 25:
            ended.set()

    monkeypatch.setattr(machine.Machine, "_descend", late)
    np.testing.assert_array_equal(
        bs.train(START, DATA, steps=25, batch_size=700).states, alone.states
    )
    assert ended.is_set()


def test_ctrl_c_before_the_leader_begins_lets_the_helpers_go(together, monkeypatch):
    together(2)
    work, before = machine.Machine._descend, threading.active_count()

    def interrupted(self, stops, kept, place, clock, budget):
        if place[0] == 0 and self.step >= 5:
            raise KeyboardInterrupt
        work(self, stops, kept, place, clock, budget)

    monkeypatch.setattr(machine.Machine, "_descend", interrupted)
    with pytest.raises(bs.Interrupted):
        bs.train(START, DATA, steps=50, batch_size=700)
    assert threading.active_count() == before and not team._working.locked()


@pytest.mark.parametrize(("speed_up", "least", "most"), [(1.6, 0.95, 1), (1.0, 0.001, 0.03)])
def test_the_team_works_only_while_it_is_faster(speed_up, least, most, monkeypatch):
    monkeypatch.setattr(team, "free_cores", lambda: 2)
    loaded, now, rows, shared = (
        bs.train(START, DATA, steps=0, batch_size=700).task.machine(),
        [0],
        [0],
        [],
    )
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])

    def work(place, clock, budget):
        if place[0] == 0:
            shared.append(len(place[3][0]) > 0)
            rows[0], now[0] = rows[0] + 1_000, now[0] + 1 / (speed_up if shared[-1] else 1)

    with loaded._team.on_call():
        for _ in range(1_000):
            loaded._team.take_turn(work, np.zeros(3, np.int64), 4, lambda: rows[0])
    assert least <= np.mean(shared) <= most


def test_work_that_is_one_of_many_gets_no_team(together, monkeypatch):
    from backscope.threads import free_cores, in_threads

    ranks, wide = together(2), bs.mlp([5, 300, 300, 3])
    monkeypatch.setattr(team, "free_cores", free_cores)
    monkeypatch.setattr("backscope.threads.cores", lambda: 2)
    bs.sweep(wide, DATA, starts=2, steps=12, batch_size=128)
    in_threads(lambda _: bs.train(START, DATA, steps=12, batch_size=700), range(2))
    assert ranks == {0}


def loss_of_a_large_run(_=None):
    return bs.train(START, DATA, steps=400, batch_size=700).loss


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="it needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_it_survives_a_fork_and_needs_no_kernel_of_its_own():
    loss = loss_of_a_large_run()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(loss_of_a_large_run, range(2)).get(60) == [loss, loss]
    numbers = [str(signature[2]) for signature in descend.signatures]
    assert all(a != b for a, b in itertools.combinations(numbers, 2))
