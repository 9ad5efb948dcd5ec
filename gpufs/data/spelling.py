"""Names and labels as people type them: what counts as the same, and what a name suggests."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

LABEL_NAMES = ("class", "label")

_SUFFIX = r"(?:[ .-]?(?:ids?|names?|no|nr|number|code|ref|barcode|accession))"
# These are matched in full against folded names. ID1, BID and MID1 are genes, so none is loose.
SAMPLE_ID = re.compile(
    r"(?:sample|patient|subject|participant|donor|individual|specimen|animal|instance|batch)"
    rf"{_SUFFIX}?|(?:case|cell|row|record|array|run){_SUFFIX}|.+[ .-]id|id|iid|fid|name"
    r"|index|rowname|barcode|accession|unnamed: 0|\.\.\.1|#|no"
)
TOTAL = re.compile(r"(?:grand )?totals?:?|sum|average")
FEATURE_ID = re.compile(
    r"#?(?:gene|probe|probe[ .]?set|transcript|feature|protein|otu|snp|clone|entrez|ensembl)s?"
    rf"(?:[ .]?gene)?{_SUFFIX}*|id[ .]ref"
)
SYMBOL = re.compile(r"(?:.+[ .-])?(?:(?:gene)?symbols?|gene[ .]?names?)|hugo|hgnc|feature name")
DESCRIPTION = re.compile(
    r"(?:.+[ .-])?(?:description|desc|title|annotation|remarks?|comments?|notes?)"
)
_POSITION = re.compile(
    r"(?:gene[ .]?)?(?:chr|chrom|chromosome|start|end|stop|strand|length|width|pos|position"
    r"|biotype|locus|gweight)"
)
_FEATURE_ANNOTATION = re.compile(
    "|".join(
        [r"|.+[ .-]id|id|name|index|unnamed: 0|\.\.\.1"]
        + [pattern.pattern for pattern in (FEATURE_ID, SYMBOL, DESCRIPTION, _POSITION)]
    )
)
_ALLELES = re.compile(r"[a-z]|(?:([a-z])/?\1)+")


def tidy(text: str) -> str:
    """Without the invisible characters around it, and with accents in their usual form."""
    if text.isascii() and text.isalnum():
        return text
    return unicodedata.normalize("NFC", text.strip().strip("\0\u200b\ufeff").strip())


def fold(text: str) -> str:
    """What is left of a name once case, spacing and a final full stop no longer count."""
    if text.isascii() and text.isalnum():
        return text.lower()
    folded = unicodedata.normalize("NFKC", text).casefold().replace("_", " ")
    return " ".join(folded.split()).rstrip(".")


def describes_features(name: str) -> bool:
    """Whether a column of this name, in a table with genes in rows, is no sample."""
    return bool(_FEATURE_ANNOTATION.fullmatch(fold(name)))


def usual_spellings(texts: Sequence[str], counts: Sequence[int] | None = None) -> dict[str, str]:
    """Each variant spelling, mapped to the commonest. The genotypes AA, Aa and aa stay apart."""
    tally = Counter(texts) if counts is None else dict(zip(texts, counts, strict=True))
    keys = {text: fold(text) or text for text in tally if text}
    if len(set(keys.values())) == 1 and _ALLELES.fullmatch(min(keys.values())):
        return {}
    usual: dict[str, str] = {}
    changes = {}
    for text in sorted(keys, key=lambda text: (-tally[text], text)):
        key = keys[text]
        if usual.setdefault(key, text) != text:
            changes[text] = usual[key]
    return changes


class Lookup:
    """Finds names: as they are spelled if possible, and otherwise folded."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.folded = [fold(name) for name in names]
        # Most names occur once, so a list of places is kept only for the rest.
        self._last = {key: j for j, key in enumerate(self.folded)}
        self._earlier = defaultdict(list)
        if len(self._last) < len(names):
            for j, key in enumerate(self.folded):
                if self._last[key] != j:
                    self._earlier[key].append(j)

    def find(self, name: str) -> list[int]:
        key = fold(name)
        found = [*self._earlier.get(key, []), self._last[key]] if key in self._last else []
        return [j for j in found if self.names[j] == name] or found


def counts_rows(texts: Sequence[str]) -> bool:
    """Whether these are just the row numbers, from 0 or from 1."""
    if not len(texts) or texts[0] not in ("0", "1"):
        return False
    return all(text == str(i) for i, text in enumerate(texts, int(texts[0])))
