"""The `backscope` command. Each module is one command, and imports the library only when run."""

from backscope.cli.app import main

__all__ = ["main"]
