"""The command line: the only package that knows of Hydra."""

from gpufs.cli.entry import main

__all__ = ["main"]
