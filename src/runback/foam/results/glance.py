"""A finished job's main quantities, from the ends of its tables that came with its verdict."""

import io
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePosixPath

from runback.cluster.excerpts import Excerpt, ExcerptRequest
from runback.foam.compute.curves import Curve
from runback.foam.diagnosis.evidence import FoamEvidence
from runback.foam.diagnosis.requests import TABLE
from runback.foam.numbers.pieces import NOT_TABLES, Source, owner_of, short_owners
from runback.foam.numbers.quantities import (
    Measurements,
    Quantity,
    add_table,
    advice_on_settling,
    main_quantities,
    unsettle_by_growth,
)
from runback.foam.numbers.rereading import is_physics
from runback.foam.reports import CaseMonitorReport
from runback.foam.tables import Table

_TAIL_BYTES = 400_000
_NOTABLE_DRIFT = 0.01


def with_longer_tables(requests: Iterable[ExcerptRequest], jobs: int) -> list[ExcerptRequest]:
    """A short history then comes whole. The jobs that one call asks about share the room."""
    return [
        replace(each, tail_bytes=max(each.tail_bytes, _TAIL_BYTES // jobs)) if each.kind == TABLE else each
        for each in requests
    ]


def glance(evidence: FoamEvidence, updated_files: Iterable[str] = ()) -> tuple[list[Quantity], list[str]]:
    """With warnings. Of a history that is not whole, or not all of the same physics, it gives only the last value."""
    is_one_run = not evidence.continued and not any(map(is_physics, updated_files))
    latest: dict[tuple[str, str], Excerpt] = {}
    for excerpt in sorted(evidence.own(TABLE), key=lambda each: (each.modified, each.name)):
        path = PurePosixPath(excerpt.name)
        if path.suffix not in NOT_TABLES:
            file = path.name.replace(f"_{path.parent.name}.dat", ".dat")
            latest[owner_of(path.parents[1].relative_to("postProcessing"), file), file] = excerpt
    found, short = Measurements(), short_owners(owner for owner, _ in latest)
    for (owner, file), excerpt in sorted(latest.items()):
        table, known, growing = Table(), len(found.quantities), len(found.growing)
        table.add(io.StringIO(excerpt.text()))
        add_table(found, Source(short[owner], file, []), table)
        if not is_one_run or not excerpt.is_whole:
            del found.growing[growing:]
            found.quantities[known:] = [Quantity(name=each.name, last=each.last) for each in found.quantities[known:]]
    warnings = unsettle_by_growth(found)
    add_histories(found)
    return main_quantities(found.quantities), warnings


def add_histories(found: Measurements) -> None:
    """For the main quantities that have not settled. A few points of a swing would show nothing."""
    for quantity in main_quantities(found.quantities):
        if quantity.settled is False and not quantity.oscillates:
            column = found.histories[quantity.name]
            quantity.history = Curve(list(zip(column.times, column.values, strict=True))).outline()


def tell_drift(report: CaseMonitorReport) -> None:
    """Of a steady run. Small residuals don't show that the number which it was run for has stopped moving."""
    for each in report.quantities:
        if each.settled is False and each.mean and abs(each.drift or 0) >= _NOTABLE_DRIFT * abs(each.mean):
            share = abs((each.drift or 0) / each.mean)
            report.summary += f" But {each.name} has not settled: it drifted by {share:.1%} in the last fifth."
            advice = advice_on_settling(each.name, report.ended_by == "converged")
            report.next_steps = [*report.next_steps, advice][:2]
            return
