"""The error and the warning that gpufs addresses to its users."""

import difflib
import warnings
from collections.abc import Iterable


class InputError(ValueError):
    """A fault in the user's data or settings. The message is one line: the cause, then the fix."""


class GpufsWarning(UserWarning):
    """The work went on, but the user should know something about its result."""


def warn(message: str) -> None:
    warnings.warn(message, GpufsWarning, stacklevel=3)


def one_line(error: BaseException) -> str:
    """With the error's type, unless its message was written for users."""
    plain = isinstance(error, InputError | OSError)
    return " ".join((str(error) if plain else f"{type(error).__name__}: {error}").split())


def unknown(what: str, given: object, choices: Iterable[object], advice: str = "") -> InputError:
    """The error for a name that is not among `choices`, pointing to the nearest one.

    `advice` takes the place of the list of choices.
    """
    names = list(dict.fromkeys(map(str, choices)))
    by_folded = {name.casefold(): name for name in names}
    nearest = difflib.get_close_matches(str(given).casefold(), by_folded, n=1, cutoff=0.4)
    message = f"Unknown {what} {given!r}."
    if nearest:
        message += f" Did you mean {by_folded[nearest[0]]!r}?"
    if advice:
        message += f" {advice}"
    elif not nearest or len(names) <= 16:
        message += f" Choose from: {', '.join(names[:40])}{', ...' if len(names) > 40 else '.'}"
    return InputError(message)
