"""The gallery's pictures and table, from the programs on its page."""

import contextlib
import re
import shutil
import tempfile

from writing import DOCS, shrink, table

# Counted from Safran and Shamir's result files, by inputs and units.
REPORTED = {
    (8, 8): 12.6,
    (10, 10): 34.6,
    (12, 12): 58.5,
    (15, 15): 80.3,
    (10, 11): 0.1,
    (16, 17): 18.0,
}


def main():
    page = (DOCS / "gallery.md").read_text("utf-8")
    for name, program in re.findall(r"<!-- run: (\S+) -->\n```python.*?\n(.*?)```", page, re.S):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            exec(program, names := {})
            shrink(shutil.copy(f"{name}.png", DOCS / "figures"))
        if stuck := names.get("stuck"):
            rows = [
                ["reported", *(f"{share}%" for share in REPORTED.values())],
                ["computed", *(f"{stuck[cell]:.1%}" for cell in REPORTED)],
            ]
            table("gallery", name, ["k, n", *(f"{k}, {n}" for k, n in REPORTED)], rows)
