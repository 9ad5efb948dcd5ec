"""The largest table that gpufs takes."""

from gpufs.errors import InputError

MAX_CELLS = 20_000_000_000


def check_size(n_rows: int, n_columns: int) -> None:
    """Refuse a table that can't be held as dense float64, before it is allocated."""
    import psutil

    cells = int(n_rows) * int(n_columns)
    free = psutil.virtual_memory().available
    if cells > MAX_CELLS:
        reason = f"is past the limit of {MAX_CELLS:,} cells"
    elif 8 * cells > free:
        reason = f"only {free / 1e9:,.1f} GB are free"
    else:
        return
    raise InputError(
        f"A table of {n_rows:,} x {n_columns:,} needs {8 * cells / 1e9:,.1f} GB of memory and "
        f"{reason}. Keep fewer samples or features."
    )
