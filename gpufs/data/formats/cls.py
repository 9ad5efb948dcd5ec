"""CLS files: the labels of a GCT file's samples, in their order."""

from pathlib import Path

from gpufs.data.contents import Annotation, Sheet
from gpufs.data.formats.files import open_text
from gpufs.data.spelling import Lookup, fold, tidy
from gpufs.errors import InputError, warn
from gpufs.phrases import listing


def read_cls(path: Path) -> Sheet:
    with open_text(path) as file:
        lines = [tidy(line) for line in file if line.strip()]
    n_samples, n_classes = _declared(lines)
    has_names = lines[1].startswith("#")
    names = _cut(lines[1][1:]) if has_names else []
    codes = [code for line in lines[1 + has_names :] for code in _cut(line)]
    seen = list(dict.fromkeys(codes))
    too_many = len(seen) > n_classes and not all(map(Lookup(names).find, seen))
    if len(codes) != n_samples or too_many or len(names) not in (0, n_classes):
        raise InputError(
            f"It declares {n_samples} samples in {n_classes} classes, but has {len(codes)} labels "
            f"of {len(seen)} kinds and {len(names)} class names. Correct it, or check whether it "
            "is truncated."
        )
    meaning = dict(zip(seen, _classes(seen, names, path), strict=True))
    return Sheet(path.name, [Annotation("class", [meaning[c] for c in codes])], by_position=True)


def _declared(lines: list[str]) -> tuple[int, int]:
    """The numbers of samples and classes."""
    if lines and fold(lines[0]) == "#numeric":
        raise InputError(
            "Its label is continuous. Put it in a sample sheet, and name it with target=."
        )
    sizes = lines[0].split()[:2] if len(lines) > 1 else []
    if len(sizes) != 2 or not all(map(str.isdecimal, sizes)):
        raise InputError(
            "A CLS file has a line of sizes, one of classes and one of labels. Check it."
        )
    return int(sizes[0]), int(sizes[1])


def _classes(codes: list[str], names: list[str], path: Path) -> list[str]:
    """What each code stands for: by name, else by number, else in order of appearance."""
    if not names:
        return codes
    lookup = Lookup(names)
    if all(map(lookup.find, codes)):
        return [names[lookup.find(code)[0]] for code in codes]
    in_order = names[: len(codes)]
    if not all(map(str.isdecimal, codes)):
        return in_order
    numbers = [int(code) for code in codes]
    lowest = max(0, max(numbers) - len(names) + 1)
    if min(numbers) < lowest:
        return in_order
    by_number = [names[number - lowest] for number in numbers]
    if by_number != in_order:
        warn(
            f"In {path.name}, the codes {listing(codes)} were read as {listing(by_number)}, by "
            "number. GSEA would name them in order of appearance. To be sure, write the class "
            "names in place of the codes."
        )
    return by_number


def _cut(line: str) -> list[str]:
    """Tabs separate names that hold spaces."""
    line = line.strip()
    if "\t" not in line:
        return line.split()
    return [cell.strip() for cell in line.split("\t") if cell.strip()]
