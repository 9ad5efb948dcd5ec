"""The benchmark sets that gpufs knows but does not ship."""

from gpufs.errors import InputError

FETCHED = ["leukemia_raw", "ovarian", "smk_can_187", "colon_asu", "leukemia_asu"]
WITHOUT_SOURCE = ["blood_89"]


class Unavailable(InputError):
    """A known set that is not on this machine. The message says how to add it."""


def unavailable(name: str) -> Unavailable:
    if name in WITHOUT_SOURCE:
        return Unavailable(f"{name} has no known public source. Give your copy as data=FILE.")
    return Unavailable(f"{name} is not on this machine. Add download=true to fetch it.")
