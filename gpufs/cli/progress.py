"""The terminal's progress bar."""

import sys
from typing import Any

from tqdm import tqdm

from gpufs.backend import kernels

GONE = "{percentage:3.0f}% |{bar}| {elapsed} gone"
SETTLED = 120  # seconds, after which compiling is the lesser part of the time gone


class ProgressBar(tqdm):
    """Gives no time left while that would be the time of compiling, multiplied."""

    def __init__(self, total: float, hidden: bool) -> None:
        pause = 0.1 if sys.stderr.isatty() else 5
        super().__init__(total=total, smoothing=0, disable=hidden, ncols=70, mininterval=pause)

    def advance(self, cost: float) -> None:
        self.update(min(cost, self.total - self.n))

    @property
    def format_dict(self) -> dict[str, Any]:
        shown = super().format_dict
        has_compiled = not kernels.on_first_compile  # the first compilation uses up the notice
        unsure = has_compiled and shown["elapsed"] < SETTLED
        return shown | {"bar_format": GONE if unsure else GONE + ", {remaining} left"}
