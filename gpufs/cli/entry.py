"""Starts Hydra, and turns what a user can get wrong into one line."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gpufs import __version__
from gpufs.cli.arguments import for_hydra
from gpufs.cli.help import help_text
from gpufs.errors import InputError, one_line

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf/config.yaml").is_file() else _PACKAGE.parent / "conf"


def main() -> None:
    _collect_seldom()
    arguments = sys.argv[1:]
    if not arguments or {"-h", "--help"} & set(arguments):
        print(help_text(CONF))
        sys.exit(0 if arguments else 2)
    if arguments == ["--version"]:
        print(f"gpufs {__version__}")
        return
    from gpufs.cli.launch import launch

    with _plain_errors():
        sys.argv[1:] = for_hydra(arguments)
        launch(CONF)


def report_main() -> None:
    """`python -m gpufs.report DIR`."""
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        print("Usage: python -m gpufs.report DIR\nRedraws a folder's report, merging any sweep.")
        sys.exit(0 if sys.argv[1:] in (["-h"], ["--help"]) else 2)
    _collect_seldom()
    from gpufs.api import refresh
    from gpufs.cli.job import show, speak_plainly

    speak_plainly()
    with _plain_errors():
        folder = Path(sys.argv[1]).expanduser()
        show(refresh(folder), folder)


def _collect_seldom() -> None:
    """The libraries and the figures are a million objects, and hardly any of them are garbage."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError, MemoryError) as error:
        sys.exit(f"Error: {one_line(error)}")
    except KeyboardInterrupt:
        print("\nStopped. The same command carries on from the saved work.", file=sys.stderr)
        sys.exit(130)
