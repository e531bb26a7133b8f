"""What came of one variant, and whether its job is still that variant."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from runback.errors import some
from runback.foam.inputs.comparing import changes_since_submit
from runback.foam.numbers.quantities import Quantity
from runback.jobs.attempts import story
from runback.jobs.records import Record
from runback.jobs.reports import MonitorReport, StatusReport
from runback.report import Location
from runback.wording import option

_WHAT_IS_SOLVED = ("functions", "libs", "application", "solver", "regionSolvers")


class Outcome(BaseModel):
    status: str
    """waiting, queued, running, unknown, finished or failed."""
    summary: str
    job_id: str | None = None
    remote_case_dir: str | None = None
    error_category: str | None = None
    error_location: Location | None = None
    next_steps: list[str] = []
    warnings: list[str] = []
    percent: float | None = None
    next_poll_seconds: int | None = None
    cells: int | None = None
    time: float | None = None
    """Of its tables' last row."""
    ended_by: str | None = None
    quantities: list[Quantity] = []
    local_path: str | None = None
    verified: bool = False
    validation: dict[str, Any] | None = None
    pictures: list[str] = []

    @classmethod
    def of(cls, report: StatusReport) -> "Outcome":
        status = {True: "finished", False: "failed", None: report.status or "unknown"}[report.ok]
        if report.error_category == "host_unreachable":
            status = "unknown"
        fields = report.model_dump(include=set(cls.model_fields) - {"status"})
        return cls(**fields, status=status, percent=report.percent if isinstance(report, MonitorReport) else None)

    @property
    def has_ended(self) -> bool:
        return self.status in ("finished", "failed")


def as_variant(outcome: Outcome, history: Sequence[Record]) -> Outcome:
    """A job that was changed later gives its numbers only if the change was to how the run gets there."""
    if not history:
        return outcome
    changes = changes_since_submit(history)
    if others := [change for change in changes if not _only_steers(change)]:
        return Outcome(
            status="failed",
            summary=f"Its numbers are not this variant's, since its job was changed later: {some(others)}.",
            job_id=outcome.job_id,
            remote_case_dir=outcome.remote_case_dir,
            next_steps=[f"Put the change in the study's file, or use {option('retry_failed')} to run it as it was."],
        )
    warnings = list(outcome.warnings)
    if len(history) > 1:
        warnings.append(f"It was continued by job {history[-1].job_id}, and has that job's numbers.")
    for job in history:
        if interruptions := [each.interruption for each in job.attempts if each.interruption]:
            warnings.append(story(interruptions, len(job.attempts), waits=False))
    if changes:
        warnings.append(f"Changed after the study submitted it: {some(changes)}.")
    return outcome.model_copy(update={"warnings": list(dict.fromkeys(warnings))})


def _only_steers(change: str) -> bool:
    """A whole file never does, since any of its entries may have changed."""
    file, _, keys = change.partition(":")
    return bool(keys) and file.endswith(("controlDict", "fvSolution")) and keys.partition("/")[0] not in _WHAT_IS_SOLVED
