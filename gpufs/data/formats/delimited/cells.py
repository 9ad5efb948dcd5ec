"""Records as an array of numbers and words.

Arrow splits and parses a block of rows as one long column, so the speed is the same whether the
table is wide or tall.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpufs.data.formats.delimited.records import SEPARATOR, Record
from gpufs.data.limits import N_THREADS, check_size
from gpufs.data.notation import Notation
from gpufs.data.request import Request
from gpufs.data.spelling import fold
from gpufs.data.text_cells import Words
from gpufs.errors import InputError
from gpufs.phrases import counted

BLOCK_CHARACTERS = 1 << 20
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_SWAP_MARKS = bytes.maketrans(b",.", b".,")


class Others(NamedTuple):
    """Cells of a block that are not plain numbers."""

    places: np.ndarray
    texts: pa.DictionaryArray
    as_text: bool  # kept as they are spelt, even if they are numbers


Parsed = tuple[np.ndarray, list[Others]]  # a block's cells, right wherever they are plain numbers


def text_columns(header: list[str], request: Request) -> np.ndarray:
    return np.array([request.keeps_spelling(j, name) for j, name in enumerate(header)])


def parse_cells(
    records: Iterable[Record], as_text: np.ndarray, words: Words, roles: Iterable[str] = ()
) -> np.ndarray:
    """The cells, with the columns in `as_text` and the rows named in `roles` kept as words."""
    width, n_rows = len(as_text), 0
    cells = np.empty((0, width))
    parse = partial(_parse_block, as_text=as_text, roles=set(roles), notation=words.notation)
    for values, others in _in_threads(parse, _blocks(records)):
        end = n_rows + len(values) // width
        if end > len(cells):
            check_size(end, width, copies=1.25)
            cells.resize((end + end // 8, width), refcheck=False)
        out = cells[n_rows:end].reshape(-1)
        out[:] = values
        for places, found, keep in others:
            texts = found.dictionary.to_pylist()
            distinct = words.store(texts) if keep else words.parse(texts)
            out[places] = distinct[found.indices.to_numpy()]
        n_rows = end
    cells.resize((n_rows, width), refcheck=False)
    return cells


def _in_threads(
    work: Callable[[list[Record]], Parsed], blocks: Iterable[list[Record]]
) -> Iterator[Parsed]:
    """The results in order, with only a few blocks in memory at a time."""
    with ThreadPoolExecutor(N_THREADS) as pool:
        waiting: deque[Future[Parsed]] = deque()
        for block in blocks:
            waiting.append(pool.submit(work, block))
            if len(waiting) > 2 * N_THREADS:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _blocks(records: Iterable[Record]) -> Iterator[list[Record]]:
    block, size = [], 0
    for record in records:
        block.append(record)
        size += len(record[1])
        if size > BLOCK_CHARACTERS:
            yield block
            block, size = [], 0
    if block:
        yield block


def _split(block: list[Record], width: int) -> pa.Array:
    rows = pc.split_pattern(pa.array([text for _, text in block], pa.string()), SEPARATOR)
    if np.any(np.diff(rows.offsets.to_numpy()) != width):
        return _split([(number, _fitted(number, text, width)) for number, text in block], width)
    padded = f"{SEPARATOR} " in block[-1][1][:200]
    return pc.ascii_trim_whitespace(rows.values) if padded else rows.values


def _fitted(number: int, text: str, width: int) -> str:
    """The record without empty cells past the last column."""
    n_cells = text.count(SEPARATOR) + 1
    kept, *extra = text.rsplit(SEPARATOR, max(0, n_cells - width))
    if n_cells < width or any(map(str.strip, extra)):
        cause = (
            "The file may be truncated, or the line may be a note to remove"
            if n_cells < width
            else "Put quotes around any cell that holds the separator"
        )
        found = counted(n_cells, "cell")
        raise InputError(f"Line {number} has {found}, but the table has {width}. {cause}.")
    return kept


def _parse_block(
    block: list[Record], as_text: np.ndarray, roles: set[str], notation: Notation
) -> Parsed:
    strings = _split(block, len(as_text))
    keep = np.tile(as_text, (len(block), 1))
    if roles:
        keep[[fold(text[: text.find(SEPARATOR)]) in roles for _, text in block]] = True
    keep = keep.ravel()
    values, plain = _plain_numbers(strings, keep, notation)
    rest = np.flatnonzero(~plain)
    return values, [
        Others(places, strings.take(places).dictionary_encode(), kept)
        for kept in (True, False)
        if len(places := rest[keep[rest] == kept])
    ]


def _plain_numbers(
    strings: pa.Array, keep: np.ndarray, notation: Notation
) -> tuple[np.ndarray, np.ndarray]:
    """The values of the strings that Arrow can read, bar those to `keep`, and a mask of them."""
    _, offsets, data = strings.buffers()
    ends = np.frombuffer(offsets, np.int32, len(strings) + 1)
    if notation.decimal == ",":
        data = pa.py_buffer(data.to_pybytes().translate(_SWAP_MARKS))
    plain = np.zeros(len(strings), dtype=bool)

    def only(mask: np.ndarray) -> pa.Array:
        valid = pa.py_buffer(np.packbits(mask, bitorder="little"))
        return pa.Array.from_buffers(pa.string(), len(strings), [valid, offsets, data])

    if ends[-1]:
        # What ends in a digit is nearly always a number; the slower pattern sorts out the rest.
        last = np.frombuffer(data, np.uint8).take(ends[1:] - 1)
        plain = (last - np.uint8(ord("0")) < 10) & (ends[1:] > ends[:-1]) & ~keep
    try:
        values = only(plain).cast(pa.float64())
    except pa.ArrowInvalid:
        matches = pc.match_substring_regex(only(plain), _NUMBER)
        plain = matches.fill_null(False).to_numpy(zero_copy_only=False)
        values = only(plain).cast(pa.float64())
    return np.frombuffer(values.buffers()[1], float, len(strings)), plain
