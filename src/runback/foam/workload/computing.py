"""The entries of `compute` that a job is submitted with: planned for its end, and then told with its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from runback.foam.inputs.details import CaseDetails
from runback.foam.measuring import Measurement
from runback.foam.reports import CaseMonitorReport
from runback.foam.script import CaseScript
from runback.foam.workload.terms import CaseChoices
from runback.jobs.records import Record
from runback.jobs.reports import MonitorReport
from runback.report import Report

if TYPE_CHECKING:
    from runback.foam.results.report import ResultsReport


@dataclass(frozen=True)
class PlannedEntries:
    stored: dict[str, Any] = field(default_factory=dict)
    measurements: list[Measurement] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def for_a_repeat(self) -> dict[str, Any]:
        """The same case with other entries is the same job, but it must be judged by the new ones."""
        return {"compute": self.stored} if self.stored else {}


def plan_entries(
    source: Path,
    choices: CaseChoices,
    script: CaseScript,
    extra_paths: Sequence[Path] = (),
    *,
    before: CaseDetails | None = None,
) -> PlannedEntries:
    """A continuation has the job `before` it, whose entries it keeps unless it brings its own."""
    if not choices.compute and not (before and before.compute):
        return PlannedEntries()
    from runback.foam.compute.entries import as_stored, from_stored, parse_requests  # Most submits need none of it.
    from runback.foam.compute.obstacles import refuse_what_the_case_lacks
    from runback.foam.compute.samplings import compute_measurement, samplings_for

    if before and not choices.compute:
        requests = from_stored(before.compute)
    else:
        requests = parse_requests(choices.compute, [source, Path.cwd()])
    warnings = refuse_what_the_case_lacks(requests, script, extra_paths) if choices.check and not before else []
    samplings = samplings_for(requests.values())
    return PlannedEntries(as_stored(requests), [compute_measurement(samplings)] if samplings else [], warnings)


def with_computed(jobs: Sequence[Record], reports: Sequence[MonitorReport]) -> list[MonitorReport]:
    """The check is made anew each time, and is never part of the stored verdict: the run itself ended well."""
    asked = [job for job, report in zip(jobs, reports, strict=True) if report.ok and CaseDetails.of(job).compute]
    results = dict(zip((job.token for job in asked), _results(asked), strict=True))
    return [
        _told_with(report, results[job.token]) if job.token in results else report
        for job, report in zip(jobs, reports, strict=True)
    ]


def computed_check(history: Sequence[Record]) -> Report | None:
    """For a download. None if the job was submitted with nothing to expect."""
    entries = CaseDetails.of(history[-1]).compute.values()
    if not any("expect" in entry or "reference" in entry for entry in entries):
        return None
    (results,) = _results(history[-1:])
    check = results.answers and results.answers.check
    return check or Report(ok=True, summary="It is not verified.", warnings=[_not_computed(results)])


def _results(jobs: Sequence[Record]) -> list["ResultsReport"]:
    if not jobs:
        return []
    from runback.foam.results.reading import job_results
    from runback.foam.results.report import Question

    return job_results(jobs, Question(files=False, may_run=False))


def _told_with(verdict: MonitorReport, results: "ResultsReport") -> MonitorReport:
    from runback.foam.results.report import add_check

    report = verdict.model_copy()
    assert isinstance(report, CaseMonitorReport)
    if results.error_category == "host_unreachable":
        return CaseMonitorReport.like(results).model_copy(update={"ok": None, "status": "unknown"})
    if results.job_id != report.job_id:
        return report.warned([f"Job {results.job_id} went on from this one, and has the computed numbers."])
    if results.answers is None:
        return report.warned([_not_computed(results)])
    report.summary = f"{results.answers.sentence} {report.summary}".strip()
    report.quantities = [*results.answers.quantities, *report.quantities]
    report.warnings = [*results.answers.warnings, *report.warnings]
    if results.answers.check:
        add_check(report, results.answers.check)
    return report


def _not_computed(results: "ResultsReport") -> str:
    return f"Nothing was computed or checked. {results.summary}"
