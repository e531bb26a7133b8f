"""A study's table and its verdict, as a function of its variants' outcomes alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from pydantic import BaseModel, SerializerFunctionWrapHandler, model_serializer

from runback.brevity import drop, drop_usual
from runback.defaults import TOLERANCE
from runback.errors import did_you_mean, some
from runback.foam.diagnosis.run_warnings import NOT_CONVERGED
from runback.foam.entries import parse_name
from runback.foam.numbers.quantities import Quantity, fits, kind_of
from runback.jobs.reports import StatusReport
from runback.report import Cost
from runback.study.convergence import LONGER_OR_MEAN, TIGHTER, Convergence, Sample, convergence
from runback.study.file import Study
from runback.study.outcome import Outcome
from runback.study.state import Built
from runback.study.variants import Variant
from runback.wording import CALL, CALL_AGAIN, SAME_CALL_AGAIN, option

_NEVER_REAL = 1e30
_SUSPECT = 1e12
_SAME_TIME = 0.005
_MOST_WARNINGS = 8
_ALWAYS_SHOWN = ("name", "parameters", "status", "job_id", "remote_case_dir", "cells", "values")
_AXES = ("_x", "_y", "_z")
_STATUSES = ("finished", "failed", "running", "queued", "waiting", "unknown")


class VariantReport(BaseModel, defer_build=True):
    name: str
    parameters: dict[str, Any]
    status: str
    job_id: str | None = None
    remote_case_dir: str | None = None
    cells: int | None = None
    ended_by: str | None = None
    time: float | None = None
    """The last that it reached, by its tables."""
    values: dict[str, float] = {}
    unsettled: list[str] = []
    """The quantities whose values were still changing."""
    verified: bool = False
    error_category: str | None = None
    cause: str | None = None
    local_path: str | None = None

    @model_serializer(mode="wrap")
    def _brief(self, serialize: SerializerFunctionWrapHandler):  # noqa: ANN202 (it would replace the schema)
        return {name: value for name, value in serialize(self).items() if value or name in _ALWAYS_SHOWN}


class StudyReport(StatusReport):
    NEVER_CUT: ClassVar[frozenset[str]] = StatusReport.NEVER_CUT | {"table_path", "page_path", "counts"}
    ONLY_IF_SET: ClassVar[frozenset[str]] = StatusReport.ONLY_IF_SET | {"convergence", "trial"}

    counts: dict[str, int] = {}
    variants: list[VariantReport] = []
    convergence: dict[str, Convergence] | None = None
    trial: dict[str, Any] | None = None
    cost: Cost | None = None
    table_path: str | None = None
    page_path: str | None = None
    images: list[str] = []
    next_poll_seconds: int | None = None

    def abridge(self, data: dict[str, Any]) -> None:
        super().abridge(data)
        drop(data, "counts", "trial.summary", "variants.job_id", "convergence.*.cells", "images")
        variants = [each for each in data.get("variants", ()) if isinstance(each, dict)]
        telling = {name for each in self.variants for name, value in each.values.items() if value}
        for each in variants:
            drop_usual(each, status="finished")
            if all(f"{name}=" in each["name"] for name in each.get("parameters", ())):
                drop(each, "parameters")
            if telling:  # A vector's third component in a plane, say. What was asked for by name stays.
                values = each.get("values", {}).items()
                each["values"] = {name: value for name, value in values if name in telling or name[-2:] not in _AXES}
        for each in (data.get("convergence") or {}).values():
            if each.get("summary", "") in self.summary:
                drop(each, "summary")


@dataclass(frozen=True)
class Row:
    variant: Variant
    built: Built
    outcome: Outcome
    values: dict[str, float]
    unsettled: list[str]

    @property
    def has_converged(self) -> bool:
        return self.outcome.ended_by == "converged"

    def quantity(self, name: str) -> Quantity:
        return next(each for each in self.outcome.quantities if each.name == name)

    @property
    def advice(self) -> str:
        """A job's own advice names a file in the case. An edit there would do nothing if the study overrides it."""
        steps, place = self.outcome.next_steps[:1], self.outcome.error_location
        file = place.file if place else None
        if entries := [entry for entry in self.variant.set_entries if parse_name(entry).file == file]:
            steps.append(f"The study sets {some(entries)}, so change that in the study's file.")
        elif file in self.variant.files:
            steps.append(f"This variant takes that file from {self.variant.files[file]}.")
        return " ".join(steps)


def row_of(study: Study, variant: Variant, built: Built, outcome: Outcome) -> Row:
    """Only a variant that finished has values."""
    measured = [each for each in outcome.quantities if _is_wanted(study, each.name)]
    if wild := next(filter(_has_blown_up, measured), None):
        changes = {"status": "failed", "error_category": "divergence", "verified": False, "pictures": []}
        summary = f"The solver reached its end, but {wild.name} grew beyond any real value."
        steps = ["Lower the time step or the relaxation factors, or check this variant's values."]
        outcome = outcome.model_copy(update={**changes, "summary": summary, "next_steps": steps})
    values: dict[str, float] = {}
    unsettled: list[str] = []
    fell_short = any(warning.endswith(NOT_CONVERGED) for warning in outcome.warnings)
    for each in measured if outcome.status == "finished" else ():
        if (value := each.mean if study.statistic == "mean" and each.mean is not None else each.last) is not None:
            values[each.name] = value
            is_in_doubt = fell_short if each.settled is None else not each.settled
            # The last value of a steady swing is wherever the run happened to stop.
            if is_in_doubt or (_swings_widely(each) and study.statistic == "last"):
                unsettled.append(each.name)
    return Row(variant, built, outcome, values, unsettled)


def _is_wanted(study: Study, name: str) -> bool:
    """All of [compute] is, unless `measure` picks among its entries."""
    if not study.measure or fits(name, study.measure):
        return True
    return name in study.compute and not any(fits(each, study.measure) for each in study.compute)


def _without_numbers(study: Study, rows: Sequence[Row]) -> str:
    """The entries of [compute] that a finished variant lacks, by their causes."""
    lacking: dict[str, str] = {}
    for row in (each for each in rows if each.outcome.status == "finished"):
        problems = {each.name: each.problem for each in row.outcome.quantities}
        for name in study.compute:
            if name not in row.values and _is_wanted(study, name) and (problems.get(name) or name not in problems):
                lacking.setdefault(name, problems.get(name) or "It was not computed.")
    by_cause: dict[str, list[str]] = {}
    for name, cause in lacking.items():
        by_cause.setdefault(cause, []).append(name)
    return " ".join(f"No number for {some(names)}: {cause}" for cause, names in list(by_cause.items())[:3])


def _swings_widely(quantity: Quantity) -> bool:
    return (quantity.amplitude or 0) > TOLERANCE * abs(quantity.mean or 0)


def _has_blown_up(quantity: Quantity) -> bool:
    last = abs(quantity.last or 0)
    earlier = abs((quantity.mean or 0) - (quantity.drift or 0))
    return last > _NEVER_REAL or (last > _SUSPECT and last > 100 * earlier)


def quantity_names(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row.values))


def families(rows: Sequence[Row]) -> dict[str, list[Row]]:
    found: dict[str, list[Row]] = {}
    for row in rows:
        found.setdefault(row.variant.family, []).append(row)
    return found


def convergence_key(family: str, quantity: str, family_count: int) -> str:
    return f"{family}: {quantity}" if family_count > 1 else quantity


def dimensions(study: Study, family: Sequence[Row]) -> int:
    return study.dimensions or family[0].built.dimensions or 3


def tally(rows: Sequence[Row]) -> str:
    counts = _counts(rows)
    noun = "variant" if len(rows) == 1 else "variants"
    return f"{len(rows)} {noun}: {', '.join(f'{count} {status}' for status, count in counts.items())}."


def report_on(study: Study, rows: Sequence[Row], warnings: Sequence[str]) -> StudyReport:
    failed = [row for row in rows if row.outcome.status == "failed"]
    unknown_quantity = _unknown_quantity(study, rows)
    if not all(row.outcome.has_ended for row in rows):
        steps = [f"{SAME_CALL_AGAIN}, without {option('retry_failed')}. Nothing runs twice."]
        report = StudyReport(ok=None, status="running", summary=tally(rows), next_steps=steps)
    elif failed:
        first = failed[0].outcome
        summary = f"{tally(rows)} {failed[0].variant.name}: {first.summary}"
        again = f"Then {CALL_AGAIN}. Only what has changed runs again, unless you set {option('retry_failed')}."
        steps = [step for step in (failed[0].advice, again) if step]
        report = StudyReport.failure("failed", summary, first.error_category, steps)
        report.error_location, report.validation = first.error_location, first.validation
    elif unknown_quantity:
        steps = [f"Correct `measure`, and {CALL_AGAIN}. No variant needs to run again for that."]
        report = StudyReport.failure("failed", f"{tally(rows)} {unknown_quantity}", "missing_file", steps)
    else:
        report = StudyReport(ok=True, status="finished", summary=tally(rows))
        if all(row.outcome.verified for row in rows):
            report.verified, report.validation = True, {"passed": True, "variants": len(rows)}
            report.summary += " Every one passed its validation."
    report.counts, report.variants = _counts(rows), [_variant_report(row) for row in rows]
    if study.refine or study.mesh_study:
        report.convergence = _convergence(study, rows)
    if report.ok:
        _add_findings(report, rows)
    if report.ok is not None:
        report.summary = f"{_without_numbers(study, rows)} {report.summary}".strip()
        warnings = [each for each in warnings if not each.startswith(tuple(f"{name} will " for name in study.compute))]
    notes = [*warnings, *_doubts(study, rows, report.convergence), *_shared_warnings(rows)]
    if unknown_quantity and unknown_quantity not in report.summary:
        notes.insert(0, unknown_quantity)
    report.warnings = notes[:_MOST_WARNINGS]
    return report


def _counts(rows: Sequence[Row]) -> dict[str, int]:
    counts = Counter(row.outcome.status for row in rows)
    return {status: counts[status] for status in _STATUSES if counts[status]}


def _variant_report(row: Row) -> VariantReport:
    shared = row.outcome.model_dump(include=set(VariantReport.model_fields))
    cause = row.outcome.summary if row.outcome.status == "failed" else None
    variant = row.variant
    return VariantReport(
        **shared,
        name=variant.name,
        parameters=variant.parameters,
        values=row.values,
        unsettled=row.unsettled,
        cause=cause,
    )


def _unknown_quantity(study: Study, rows: Sequence[Row]) -> str | None:
    finished = [row for row in rows if row.outcome.status == "finished"]
    known = list(dict.fromkeys(each.name for row in finished for each in row.outcome.quantities))
    for glob in study.measure if finished else ():
        if not any(fits(name, [glob]) for name in known):
            hint = did_you_mean(glob, known) or (f" There are {some(known)}." if known else "")
            return f"No quantity fits {glob!r}.{hint}"
    return None


def _convergence(study: Study, rows: Sequence[Row]) -> dict[str, Convergence]:
    """A family is judged only once all its meshes have ended."""
    found, grouped, names = {}, families(rows), quantity_names(rows)
    for family, members in grouped.items():
        for name in names if all(row.outcome.has_ended for row in members) else ():
            giving = [row for row in members if name in row.values and row.outcome.cells]
            judged = convergence([_sample(study, row, name) for row in giving], dimensions(study, members))
            if judged.kind == "unsettled" and (samples := _samples_of_one_moment(study, giving, name)):
                judged = convergence(samples, dimensions(study, members))
            if judged.band and (lacking := [row.variant.name for row in members if name not in row.values]):
                judged.summary += f" This leaves out {some(lacking)}, which gave no value."
            found[convergence_key(family, name, len(grouped))] = judged
    return found


def _sample(study: Study, row: Row, name: str) -> Sample:
    quantity, value = row.quantity(name), row.values[name]
    movement = quantity.drift if study.statistic == "mean" else value - (quantity.mean or value)
    peers_size = max(abs(each.mean or 0) for each in row.outcome.quantities if _are_peers(each.name, name))
    probe = next((owner for owner in row.built.cell_probes if name.startswith(f"{owner}/")), None)
    settled = name not in row.unsettled
    return Sample(row.outcome.cells or 0, value, settled, abs(movement or 0), peers_size, probe, row.has_converged)


def _are_peers(one: str, other: str) -> bool:
    """The flow through a wall is as good as zero beside that through the inlet."""
    return kind_of(one) == kind_of(other) or (one.endswith("/sum(phi)") and other.endswith("/sum(phi)"))


def _samples_of_one_moment(study: Study, rows: Sequence[Row], name: str) -> list[Sample]:
    """Transients that end at the same time can be compared there, settled or not. The phase of a swing is chance."""
    times = [row.quantity(name).time or row.outcome.time or 0 for row in rows]
    can_compare = all(row.built.is_transient and not _swings_widely(row.quantity(name)) for row in rows)
    gap = max(times) - min(times)
    if study.statistic != "last" or not can_compare or gap >= _SAME_TIME * max(times):
        return []
    samples = []
    for row, time in zip(rows, times, strict=True):
        sample = _sample(study, row, name)
        # The last value lies a tenth of the run after the middle of the last fifth.
        samples.append(replace(sample, moment=time, movement=sample.movement * gap / (time / 10)))
    return samples


def _unsettled_names(rows: Sequence[Row], judged: dict[str, Convergence] | None) -> list[str]:
    """Without those that a mesh study has found fit for a band, or unchanged."""
    count = len(families(rows))

    def is_of_use(row: Row, name: str) -> bool:
        found = (judged or {}).get(convergence_key(row.variant.family, name, count))
        return found is not None and (found.band is not None or found.kind == "unchanged")

    return list(dict.fromkeys(name for row in rows for name in row.unsettled if not is_of_use(row, name)))


def _add_findings(report: StudyReport, rows: Sequence[Row]) -> None:
    judged = report.convergence or {}
    for key, each in list(judged.items())[:2]:
        report.summary += f" {key}: {each.summary}"
    steps = [each.next_step for each in judged.values() if each.next_step and each.kind != "unchanged"]
    if _unsettled_names(rows, judged):
        report.summary += " Some values have not settled."
        if not judged:
            steps += [TIGHTER if row.has_converged else LONGER_OR_MEAN for row in rows if row.unsettled]
    if not quantity_names(rows):
        report.summary += " No function object wrote a number."
        steps.append("Add a [compute] table to the study, or a function object to controlDict.")
    report.next_steps = list(dict.fromkeys(steps))[:2]


def _doubts(study: Study, rows: Sequence[Row], judged: dict[str, Convergence] | None) -> list[str]:
    doubts = []
    if names := _unsettled_names(rows, judged):
        unsettled = [row for row in rows if set(row.unsettled) & set(names)]
        doubts.append(f"Not settled, so don't rely on them: {some(names)}, in {_names(unsettled)}.")
    finished = [row for row in rows if row.outcome.status == "finished"]
    quantities = quantity_names(rows)
    if lacking := [row for row in finished if len(row.values) < len(quantities)]:
        doubts.append(f"Some quantities have no value in {_names(lacking)}.")
    is_each_its_own = len({row.built.key for row in finished}) == len(finished) > 1
    if quantities and is_each_its_own and all(row.values == finished[0].values for row in finished):
        doubts.append("Every variant gives the same numbers. Does the solver read what you vary?")
    if (study.refine or study.mesh_study) and (uncounted := [row for row in finished if not row.outcome.cells]):
        doubts.append(f"The mesh study leaves out {_names(uncounted)}: no log or mesh tells the number of cells.")
    if waiting := [row for row in rows if row.outcome.status == "waiting"]:
        doubts.append(f"Variants that wait at the site's submit limit: {len(waiting)}. Each {CALL} submits more.")
    return doubts + list(dict.fromkeys(row.outcome.summary for row in rows if row.outcome.status == "unknown"))[:1]


def _shared_warnings(rows: Sequence[Row]) -> list[str]:
    """Each of the variants' warnings once, the most widely shared first."""
    holders: dict[str, list[Row]] = {}
    for row in rows:
        for warning in row.outcome.warnings:
            holders.setdefault(warning, []).append(row)
    ranked = sorted(holders.items(), key=lambda each: -len(each[1]))
    return [warning if len(own) == len(rows) else f"{_names(own)}: {warning}" for warning, own in ranked]


def _names(rows: Sequence[Row]) -> str:
    return some([f'"{row.variant.name}"' for row in rows])
