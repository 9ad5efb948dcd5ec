"""The two papers' claims, and the tests that a study with `paper=` puts them to."""

from dataclasses import replace

from gpufs.papers import boxes, paired
from gpufs.runs.record import Record
from gpufs.runs.tables import Tables


def with_paper_tables(tables: Tables, record: Record) -> Tables:
    """A study may have other settings than its paper's, and lacks the tables that need those."""
    options = record.options
    if tables.accuracy is None or tables.folds is None:  # a shard, or a sweep's merged tables
        return tables
    if options.paper == "all_vs_part" and options.classifiers and len(options.protocols) == 2:
        cases = paired.p_values(tables, options)
        return replace(tables, significance=cases, wins_ties_losses=paired.tallies(cases))
    if options.paper == "bagging" and tables.single_bags is not None:
        rows = boxes.against_boxes(tables, options.fairest_protocol)
        return replace(tables, bagged_accuracy=rows if len(rows) else None)
    return tables
