"""Sweeps in other processes, and sweeps that are killed."""

import json
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from needs import needs

import backscope as bs
from backscope.cli import main
from backscope.sweeps import sweeping

DATA = bs.sample("abs(x - 1)", points=50)
LONG = {"starts": 2048, "steps": 20_000, "optimizer": "sgd", "batch_size": 1, "width": [3, 4]}
LINE = "sweep --formula abs(x-1) --points 50 --hinge 3 --starts 2048 --steps 20000 "
LINE += "--optimizer sgd --batch-size 1 --width 3 4 --json"


@pytest.fixture(scope="module")
def local():
    return bs.sweep(bs.hinge(3), DATA, **LONG)


def same(grid, other):
    return grid.summary.tobytes() == other.summary.tobytes()


def test_any_executor_gives_the_same_bits():
    options = {"starts": 70, "steps": 100, "depth": [1, 2], "sample": 2, "held_out": 0.2}
    here = bs.sweep(bs.mlp([1, 3, 1]), DATA, workers=1, **options)
    for pool in ThreadPoolExecutor(3), ProcessPoolExecutor(2, multiprocessing.get_context("spawn")):
        with pool:
            assert same(bs.sweep(bs.mlp([1, 3, 1]), DATA, executor=pool, **options), here)


def test_a_cluster_loses_a_worker_midway(local, capsys):
    dask = needs("distributed")
    private = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    private["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        dask.LocalCluster(n_workers=2, threads_per_worker=1, **private) as cluster,
        dask.Client(cluster) as client,
    ):
        pids, killed = client.run(os.getpid), []

        def kill_a_busy_worker(done, total):
            busy = [address for address, tasks in client.processing().items() if tasks]
            if done and busy and not killed:
                os.kill(pids[busy[0]], signal.SIGKILL)
                killed.append(busy[0])

        executor = client.get_executor()
        grid = bs.sweep(bs.hinge(3), DATA, executor=executor, progress=kill_a_busy_worker, **LONG)
        assert killed and killed[0] not in client.nthreads()
        assert same(grid, local)
        assert grid.run(-1).loss == grid.losses[-1]

        def interrupt(done, total):
            raise KeyboardInterrupt

        for _ in range(3):  # at once, while the cluster still knows the cancelled tasks
            with pytest.raises(KeyboardInterrupt):
                bs.sweep(bs.hinge(3), DATA, executor=executor, progress=interrupt, **LONG)
        assert same(bs.sweep(bs.hinge(3), DATA, executor=executor, **LONG), local)
        assert main([*LINE.split(), "--no-files", "--scheduler", cluster.scheduler_address]) == 0
    assert json.loads(capsys.readouterr().out)["best"]["loss"] == local.losses.min()


def test_a_scheduler_that_is_not_there(capsys):
    needs("distributed")
    patience = needs("dask").config.set({"distributed.comm.timeouts.connect": "0.2s"})
    with socket.socket() as deaf, patience:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert main([*LINE.split(), "--no-files", "--scheduler", address]) == 2
    assert "Cannot reach a Dask scheduler" in capsys.readouterr().err


def test_a_killed_command_resumes(local, tmp_path, monkeypatch):
    arguments, blocks = (
        [*LINE.split(), "--workers", "1", "--out", str(tmp_path)],
        tmp_path / "blocks",
    )
    with subprocess.Popen([sys.executable, "-m", "backscope", *arguments]) as process:
        while len(list(blocks.glob("block-*"))) < 3 and process.poll() is None:
            time.sleep(0.002)
        process.kill()
    saved = sorted(blocks.glob("block-*"))
    assert process.returncode == -signal.SIGKILL and 3 <= len(saved) < 16
    saved[0].write_bytes(saved[0].read_bytes()[:300])
    trained, train_block = [], sweeping.train_block

    def counting(members, asked, block, stop):
        trained.append(block)
        return train_block(members, asked, block, stop)

    monkeypatch.setattr(sweeping, "train_block", counting)
    assert main(arguments) == 0
    assert same(bs.sweep(bs.hinge(3), DATA, path=blocks, **LONG), local)
    assert len(trained) == 16 - len(saved) + 1  # only the missing blocks, and the damaged one


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"steps": 6},
        {"starts": 5},
        {"depth": [1, 3]},
        {"scale": False},
        {"learning_rate": 0.02},
        {"data": bs.sample("abs(x - 1)", points=50, seed=1)},
        {"net": bs.mlp([1, 2, 4, 1])},  # the same at depth 1
        {"net": bs.mlp([1, 2, 3, 1], init="he")},
    ],
)
def test_other_settings_are_not_mixed_in(change, tmp_path):
    call = {"net": bs.mlp([1, 2, 3, 1]), "data": DATA, "starts": 4, "steps": 5, "depth": [1, 2]}
    first = bs.sweep(**call, path=tmp_path)
    with pytest.raises(bs.InputError, match="other settings"):
        bs.sweep(**call | change, path=tmp_path)
    assert same(bs.sweep(**call, path=tmp_path, seed=0), first)
