"""A GIF beside Matplotlib's FuncAnimation and Pillow writer, with the same figure and frames."""

import tempfile
from pathlib import Path

from matplotlib.animation import FuncAnimation, PillowWriter
from timing import race, show, times

import backscope as bs
from backscope.views.animation import stage
from backscope.views.catalogue import views_of
from backscope.views.frames import Frames


def compare(name, view, folder):
    run = bs.example(name)

    def theirs():
        film = Frames.paced(run, 80)
        figure, set_frame = stage([views_of(run.network)[view](film)], film.captions())
        FuncAnimation(figure, set_frame, 80).save(folder / "theirs.gif", PillowWriter(fps=12))

    (_, ours), (_, peer) = race(
        lambda: bs.animate(run, folder / "ours.gif", view), theirs, rounds=3
    )
    return f"{name}, {view}", f"{ours:.2f}", times(peer / ours)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        jobs = ("stuck", "fit"), ("spread-extra", "neurons"), ("xor", "fit")
        rows = [compare(*job, Path(scratch)) for job in jobs]
    show("A GIF of 80 frames", ["run and view", "seconds", "FuncAnimation"], rows)
