"""The benchmark sets that gpufs knows but does not ship: downloaded on request, then cached."""

import hashlib
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpufs.data import formats
from gpufs.data.contents import Annotation, Contents, Grid
from gpufs.data.dataset import Dataset
from gpufs.data.formats.files import naming
from gpufs.data.infer.assembly import assemble
from gpufs.data.request import Request
from gpufs.errors import InputError


class Unavailable(InputError):
    """A known set that is not on this machine. The message says how to add it."""


class Remote(NamedTuple):
    url: str
    checksum: str  # "sha256:..." or, where only that is known, a git blob id as "git:..."
    shape: tuple[int, int]
    citation: str
    note: str


_GITHUB = "https://raw.githubusercontent.com"
_ASU = f"{_GITHUB}/jundongl/scikit-feature/48cffad4e88ff4b9d2f1c7baffb314d1b3303792/skfeature/data"
_GOLUB = "Golub et al. 1999, Science 286:531"
_DISCRETISED = "The copy in ASU's scikit-feature, discretised to -2, 0 and 2."

FETCHED = {
    "leukemia_raw": Remote(
        f"{_GITHUB}/Undin/RecommenderSystem/e9d6f3233a47ebea93f1516f4cea35df856ab77a"
        "/datasets/leukemia.arff",
        "sha256:a23a91472b7ff99d6d37cc3e6b1b6e5758e1cde73379445aac1188fd2a021431",
        (72, 7129),
        _GOLUB,
        "Raw intensities of all 7129 probes.",
    ),
    "ovarian": Remote(
        f"{_GITHUB}/mashiyat-mahjabin-prapty/microarray-feature-selection"
        "/740dba26fb0e9388d789a96cdbc8738fa1fc3221/Binary/OvarianCancer/OvarianCancer.csv",
        "git:957b6916b851682bb9d76c5492bb29c3325d6617",
        (253, 15154),
        "Petricoin et al. 2002, Lancet 359:572",
        "Mass spectra of serum.",
    ),
    "smk_can_187": Remote(
        f"{_ASU}/SMK-CAN-187.mat",
        "git:af38a120b93d5701e48e1ae679b5305c2ad2c791",
        (187, 19993),
        "Spira et al. 2007, Nat Med 13:361",
        "The copy in ASU's scikit-feature.",
    ),
    "colon_asu": Remote(
        f"{_ASU}/colon.mat",
        "sha256:ffcdeba03eb67cec403fa1dc9f827c22a6e2c57786bf3e01dfe1b4b3e25e0a2f",
        (62, 2000),
        "Alon et al. 1999, PNAS 96:6745",
        _DISCRETISED,
    ),
    "leukemia_asu": Remote(
        f"{_ASU}/leukemia.mat",
        "sha256:eb92382fb77c968864cb0a92a2c77acde7f88ba7fe5fd5a64b98184e3a05269d",
        (72, 7070),
        _GOLUB,
        _DISCRETISED,
    ),
}
WITHOUT_SOURCE = ["blood_89"]


def load_fetched(name: str, download: bool | None) -> Dataset:
    if name in WITHOUT_SOURCE:
        raise Unavailable(f"{name} has no known public source. Give your own copy as data=FILE.")
    if download not in (None, True, False):
        raise InputError(f"download is {download!r}. Give true or false.")
    import pooch

    remote = FETCHED[name]
    folder = Path(os.environ.get("GPUFS_CACHE") or pooch.os_cache("gpufs")).expanduser()
    path = folder / f"{name}{Path(remote.url).suffix}"
    if not (path.is_file() and _is_intact(path, remote.checksum)):
        if not download:
            state = "has a damaged copy in the cache" if path.exists() else "is not on this machine"
            raise Unavailable(f"{name} {state}. Add download=true to fetch it.")
        _download(name, remote, path)
    with naming(path.name):
        data = assemble(_contents(path), Request(curated=True), None, name)
        if data.X.shape != remote.shape:
            raise InputError(f"It reads as {data.X.shape}, but the set is {remote.shape}.")
    data.citation, data.notes = remote.citation, [remote.note]
    return data


def _is_intact(path: Path, checksum: str) -> bool:
    kind, digest = checksum.split(":")
    content = path.read_bytes()
    if kind == "git":
        return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == digest
    return hashlib.sha256(content).hexdigest() == digest


def _download(name: str, remote: Remote, path: Path) -> None:
    import pooch

    # pooch knows no git blob ids, so the check is made here, before it moves the file into place.
    def checked(url: str, output: str, owner: Any) -> None:
        pooch.HTTPDownloader(timeout=60)(url, output, owner)
        if not _is_intact(Path(output), remote.checksum):
            raise Unavailable(
                f"{name} was discarded, since what {url} sent does not match its checksum. "
                "Try again, or give your own copy as data=FILE."
            )

    try:
        path.unlink(missing_ok=True)
        cache = pooch.create(
            path.parent, "", registry={path.name: None}, urls={path.name: remote.url}
        )
        cache.fetch(path.name, downloader=checked)
    except OSError as error:
        raise Unavailable(
            f"{name} could not be fetched ({type(error).__name__}). Try again, or save "
            f"{remote.url} as {path}."
        ) from error


def _contents(path: Path) -> Contents:
    _, found = formats.read(path, Request(), None)
    if not isinstance(found, Grid):
        return found
    # The one CSV file has its label last, written as Python bytes: b'Cancer'.
    classes = [text.removeprefix("b'").removesuffix("'") for text in found.column(-1).texts]
    return Contents(
        np.ascontiguousarray(found.cells[:, :-1]),
        found.header[:-1],
        words=found.words,
        annotations=[Annotation("class", classes)],
        typed=True,
    )
