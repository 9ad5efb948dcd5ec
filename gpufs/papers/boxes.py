"""Alelyani's test of bagged accuracy: against a box of the bags, each used alone."""

import numpy as np
import pandas as pd

from gpufs.papers.claims import CASE
from gpufs.runs.tables import Tables

BOX = {"least": 0, "lower": 0.25, "median": 0.5, "upper": 0.75, "most": 1}
VERDICTS = ["better", "within", "worse"]
TIE = 1e-9


def against_boxes(tables: Tables, protocol: str) -> pd.DataFrame:
    """One row for each case and number of bags: its accuracy, the box, and the verdict.

    Better is above the box's upper quartile, and worse below its lower. There are no rows unless
    the single bags were tried at a size that the ensembles were tried at too.
    """
    alone, together = (
        table[table["protocol"] == protocol] for table in (tables.single_bags, tables.accuracy)
    )
    grouped = alone.groupby([*CASE, "k"])["accuracy"]
    boxes = pd.DataFrame({name: grouped.quantile(q) for name, q in BOX.items()})
    rows = together.loc[together["bags"] != 1, [*CASE, "k", "bags", "protocol", "accuracy"]]
    rows = rows.merge(boxes.reset_index())
    above, below = rows["accuracy"] > rows["upper"] + TIE, rows["accuracy"] < rows["lower"] - TIE
    return rows.assign(verdict=np.select([above, below], ["better", "worse"], "within"))


def tally(rows: pd.DataFrame, bags: int) -> list[int]:
    """How many cases have each of the `VERDICTS`."""
    verdicts = rows.loc[rows["bags"] == bags, "verdict"]
    return [int((verdicts == verdict).sum()) for verdict in VERDICTS]
