"""What `paper=NAME` adds to a report: that paper's figures, and its numbers beside ours.

Each paper's module has a function `additions(study)`. A study may be run with other
settings than the paper's, so each part is left out where the results lack what it needs.
"""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from gpufs.report.page import Finding, Listing, Section


class Additions(NamedTuple):
    findings: list[Finding]
    sections: list[Section]
    citations: list[str]


def comparison(rows: Iterable[tuple[str, str, str]]) -> Listing:
    """Each row is a quantity, the value that the paper states, and ours."""
    return Listing(pd.DataFrame(rows, columns=["Quantity", "The paper", "Here"]))
