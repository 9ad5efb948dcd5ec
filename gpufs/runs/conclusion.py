"""From the detail of all a study's pieces to its summaries, and to a signature's answer."""

from dataclasses import replace

from gpufs.core.outcome import Survival
from gpufs.errors import warn
from gpufs.runs.storage import Stored
from gpufs.signature.answer import completed, summarise
from gpufs.signature.listing import SignatureTables
from gpufs.signature.methods import Account
from gpufs.signature.risk_groups import RiskTables
from gpufs.signature.verdict import with_words
from gpufs.study.detail import Detail
from gpufs.study.summary import Summaries, zero_warnings


def conclude(stored: Stored) -> Stored:
    """It needs no data, so it serves a single run and merged shards alike."""
    record = stored.record
    failed = {absence.name for absence in record.failed}
    names = [data.name for data in record.datasets if data.name not in failed]
    detail = stored.tables.group(Detail).in_order(names)
    tables = stored.tables.plus(detail, Summaries.of(detail, record.datasets[0].outcome_kind))
    warnings = zero_warnings(detail.selections)
    for message in warnings:
        warn(message)
    record = replace(record, warnings=record.warnings + warnings)
    if record.options.signature:
        [data] = record.datasets
        summary = summarise(tables.group(SignatureTables), tables.repeats, tables.validation, data)
        account = Account(record.options, data, record.titles, record.versions["gpufs"])
        record = replace(record, summary=with_words(summary, account))
        tables = replace(tables, answer=completed(tables.answer, summary))
        if data.outcome_kind is Survival:
            tables = tables.plus(RiskTables.of(tables.predictions, tables.validation))
    return replace(stored, tables=tables, record=record)
