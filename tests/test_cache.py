"""Kernels kept on disk, each test in processes and a cache folder of its own."""

import os
import subprocess
import sys

# Two closures of one function, as the kernels of two shapes are.
PROGRAM = """
import sys
from backscope.compiler.compiling import kernel

def times(factor):
    def scaled(x):
        return factor * x
    return kernel(scaled)

for factor in map(int, sys.argv[1:]):
    compiled = times(factor)
    print(compiled(7), "loaded" if compiled.stats.cache_hits else "compiled")
"""


def run(folder, *factors):
    script = folder / "program.py"
    script.write_text(PROGRAM)
    done = subprocess.run(
        [sys.executable, script, *map(str, factors)],
        env={**os.environ, "NUMBA_CACHE_DIR": str(folder / "cache")},
        capture_output=True,
        text=True,
    )
    assert not done.stderr
    return done.stdout.splitlines()


def test_a_damaged_or_misplaced_kernel_is_compiled_again(tmp_path):
    assert run(tmp_path, 2, 3, 4) == ["14 compiled", "21 compiled", "28 compiled"]
    assert run(tmp_path, 4, 2) == ["28 loaded", "14 loaded"]
    first, second, third = (tmp_path / "cache").rglob("*.nb?")
    first.write_bytes(second.read_bytes())  # another kernel under this one's name
    second.write_bytes(second.read_bytes()[:100])
    third.write_bytes(b"")
    assert run(tmp_path, 2, 3, 4) == ["14 compiled", "21 compiled", "28 compiled"]
    assert run(tmp_path, 3) == ["21 loaded"]


def test_it_works_where_nothing_can_be_kept(tmp_path):
    (tmp_path / "cache").write_text("a file, where the folder should be")
    assert run(tmp_path, 2) == ["14 compiled"]


def test_shapes_compiled_in_separate_processes_stay_apart_in_one():
    program = (
        "import sys, backscope as bs\n"
        "for n in sys.argv[1:]:\n"
        "    print(bs.train(bs.hinge(int(n), init='spread'), bs.sample('x^2'), batch_size=1,\n"
        "                   optimizer='sgd', steps=200_000).loss)"
    )

    def losses(*widths):
        command = [sys.executable, "-c", program, *widths]
        return subprocess.run(command, capture_output=True, check=True).stdout.split()

    assert losses("11") + losses("13") == losses("11", "13")
