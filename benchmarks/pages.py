"""The replay's size, load time and scrub rate, and the lab's redraw time, in headless Chromium.

Run: python benchmarks/pages.py
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright
from timing import seconds, show

import backscope as bs

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
SCREEN = {"width": 1366, "height": 768}

# What waits for an animation frame, and then for a task, follows the paint.
PAINTED = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
LOAD = f"""async () => {{
  while (!document.body.classList.contains("ready")) {PAINTED};
  {PAINTED};
  return performance.now() / 1000;
}}"""
# Each frame shows another step.
SCRUB = f"""async () => {{
  const scrub = document.getElementById("scrub"), began = performance.now();
  for (let i = 0; i < 90; i++) {{
    scrub.value = 0.35 + (i * 0.13) % 0.65;
    scrub.dispatchEvent(new Event("input"));
    {PAINTED};
  }}
  return 90000 / (performance.now() - began);
}}"""
REDRAW = f"""async ([selector, value]) => {{
  const control = document.querySelector(selector), began = performance.now();
  const before = location.search;
  if (selector.includes("handle")) control.dispatchEvent(new KeyboardEvent("keydown", value));
  else if (value === null) control.click();
  else Object.assign(control, {{ value }}).dispatchEvent(new Event("change", {{ bubbles: true }}));
  while (document.body.ariaBusy === "true") await new Promise((done) => setTimeout(done, 2));
  {PAINTED};
  if (location.search === before) throw Error("Nothing changed.");
  return performance.now() - began;
}}"""


def subjects():
    x = np.random.default_rng(0).normal(size=(20_000, 64))
    ring, digits = bs.Data(x[:, :2], (x[:, :2] ** 2).sum(1) > 1.3), x[:, :10].argmax(1)
    yield from ((name, bs.example(name)) for name in ("stuck", "extra-neuron", "xor"))
    yield "repair of stuck", bs.repair(bs.example("stuck"))
    yield "2-16-16-1", bs.train(bs.mlp([2, 16, 16, 1]), ring, steps=5_000)
    yield "64-64-10", bs.train(bs.mlp([64, 64, 10]), bs.Data(x, digits), steps=5_000)


def replay(browser, name, subject, path):
    written = seconds(lambda: bs.report(subject, path))
    loads, rates = [], []
    for _ in range(3):
        with browser.new_page(viewport=SCREEN) as page:
            page.goto(path.as_uri())
            loads.append(page.evaluate(LOAD))
            rates.append(page.evaluate(SCRUB))
    size, load, rate = path.stat().st_size / 1e6, *map(statistics.median, (loads, rates))
    return name, f"{written:.2f} s", f"{size:.1f} MB", f"{load:.2f} s", f"{rate:.0f}"


def redraws(browser, address):
    names = "spread", "xor", "extra-neuron", "paralysis", "one-neuron", "xor-stuck", "two-neurons"
    rates = [("[name=learning_rate]", f"0.01{digit}") for digit in range(1, 8)]
    wider = [("[aria-label='Add a neuron']", None)] * 7
    activations = "tanh", "relu", "sine", "hinge", "sigmoid", "leaky-relu", "linear"
    for example, what, changes in (
        ("stuck", "move a neuron", [(".handle.origin", {"key": "ArrowRight"})] * 7),
        ("stuck", "change the rate", rates),
        ("stuck", "add a neuron", wider),
        ("stuck", "change the activation", [("[name=activation]", a) for a in activations]),
        ("stuck", "pick another example", [("[name=example]", name) for name in names]),
        ("xor", "change the rate", rates),
        ("xor", "add a neuron", wider),
    ):
        with browser.new_page(viewport=SCREEN) as page:
            page.goto(f"{address}?example={example}")
            times = []
            for change in changes:
                page.wait_for_selector("#diagnosis[aria-busy=false]")
                times.append(page.evaluate(REDRAW, change))
        yield example, what, f"{statistics.median(times):.0f} ms", f"{max(times):.0f} ms"


def main():
    command = [sys.executable, "-m", "backscope", "lab", "--port", "0", "--no-browser"]
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        rows = [replay(browser, *each, Path(folder, "run.html")) for each in subjects()]
        show("The replay", ["run", "writing", "size", "load", "frames a second"], rows)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as lab:
            try:
                rows = list(redraws(browser, lab.stdout.readline().split()[4]))
            finally:
                lab.terminate()
        show("The lab, from a change to its paint", ["from", "change", "median", "slowest"], rows)


if __name__ == "__main__":
    main()
