"""Regenerate the manual's figures and computed tables: python docs/make [PAGE ...]"""

import importlib
import sys
from pathlib import Path

pages = {path.stem for path in Path(__file__).parent.glob("[a-z]*.py")} - {"writing"}
for page in sys.argv[1:] or sorted(pages):
    print(page, flush=True)
    importlib.import_module(page).main()
