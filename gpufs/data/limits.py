"""The largest table that gpufs takes, and the threads that loading uses."""

import os

from gpufs.errors import InputError

MAX_CELLS = 20_000_000_000
N_THREADS = min(os.cpu_count() or 1, 4)


def check_size(n_rows: int, n_columns: int, *, copies: float = 1) -> None:
    """Refuse a table that can't be held `copies` times as float64, before it is allocated."""
    from gpufs.backend.memory import free_memory  # the built-in sets load without the back end

    cells = int(n_rows) * int(n_columns)
    needed = 8 * cells * copies
    free = free_memory()
    if cells > MAX_CELLS:
        reason = f"is past the limit of {MAX_CELLS:,} cells"
    elif needed > free:
        reason = f"only {free / 1e9:,.1f} GB are free"
    else:
        return
    raise InputError(
        f"A table of {n_rows:,} x {n_columns:,} needs {needed / 1e9:,.1f} GB of memory and "
        f"{reason}. Keep fewer samples or features."
    )
