"""Optional packages: a test may skip without one on a user's machine, but never in CI."""

import importlib
import os

import pytest


def needs(module):
    if os.environ.get("CI"):
        return importlib.import_module(module)
    return pytest.importorskip(module)
