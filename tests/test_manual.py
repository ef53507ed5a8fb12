"""The manual's code and commands run, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from backscope.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.filterwarnings("ignore:.*Maximum iterations")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_works_as_written(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text, scope = page.read_text("utf-8"), {}
    for language, block in re.findall(r"^```(python|sh)\n(.*?)^```", text, re.M | re.S):
        if language == "python":
            exec(compile(block, page.name, "exec"), scope)
            continue
        # The lab never ends, and has its own tests.
        for line in re.findall(r"(?:^|&& )backscope (?!lab)(.*)", block, re.M):
            assert main(shlex.split(line, comments=True)) == 0, line
    links = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_reference_lists_every_record(tmp_path):
    shutil.copytree(ROOT / "docs" / "make", tmp_path / "make")
    page = Path(shutil.copy(ROOT / "docs" / "reference.md", tmp_path))
    before = page.read_text("utf-8")
    subprocess.run([sys.executable, tmp_path / "make", "reference"], check=True)
    assert page.read_text("utf-8") == before, "Run python docs/make reference."


def test_a_cell_of_the_gallerys_slow_table_is_as_reported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, scope = (ROOT / "docs" / "gallery.md").read_text("utf-8"), {}
    (program,) = re.findall(r"^```python slow\n(.*?)^```", page, re.M | re.S)
    shorter = program.replace("40_000", "8_000").replace("20_000", "4_000")
    exec(re.sub(r"for k, n in .*", "for k, n in [(8, 8)]:", shorter), scope)
    assert scope["stuck"][8, 8] == pytest.approx(0.126, abs=0.05)
