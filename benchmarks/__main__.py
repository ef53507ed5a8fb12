"""Run every benchmark, one after another, and write the results into docs/benchmarks.md.

    python benchmarks DATA [NAME ...]

DATA is a folder of real x,y files with their known optima: see real_data.py.
"""

import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "benchmarks.md"
NEED_DATA = ("brokenline", "real_data")

if len(sys.argv) < 2:
    sys.exit(__doc__)
data, *chosen = sys.argv[1:]
for name in chosen or re.findall(r"<!-- (\w+) -->", PAGE.read_text("utf-8")):
    command = [sys.executable, HERE / f"{name}.py", *[data] * (name in NEED_DATA)]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    print(result.stdout, flush=True)
    if result.returncode and "**Missed.**" not in result.stdout:
        sys.exit(f"{name} failed, so its results were not written.")
    before, marker, rest = PAGE.read_text("utf-8").partition(f"<!-- {name} -->\n")
    PAGE.write_text(f"{before}{marker}{result.stdout}\n{rest[rest.index('<!-- /') :]}", "utf-8")
