"""A run as it was, for a comparison or a page: its results where they are still to be had, and else its record."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from runback.errors import RunbackError, WrongCall, some
from runback.foam.inputs.details import NAME
from runback.foam.inputs.two_runs import differences_between
from runback.foam.results.changes import OtherRun, fact_changes, physics_numbers, quantity_changes
from runback.foam.results.reading import history_of, results_of, runs_meant
from runback.foam.results.report import Question, ResultsReport
from runback.jobs.copies import copies_of
from runback.jobs.cost import total_cost
from runback.jobs.lookup import Named, Target
from runback.jobs.marker import Marker
from runback.jobs.records import Record, open_records
from runback.report import Cost

_MEMORY_IS_CHANCE_S = 10
"""Memory is sampled, so a shorter job's peak is mostly missed."""


@dataclass(frozen=True)
class Recap:
    report: ResultsReport
    history: Sequence[Record] = ()
    """The job, after those that it went on from. A run by hand has none."""
    folder: Path | None = None
    """Where this machine has its fields."""

    @property
    def has_verdict(self) -> bool:
        return self.report.status not in ("error", "needs_input")

    @property
    def verdict(self) -> str:
        """The job's own words, unless its numbers have changed the verdict."""
        recorded = self.history[-1].verdict if self.history else None
        is_the_same = recorded is not None and recorded["ok"] == self.report.ok and not self.report.validation
        return recorded["summary"] if recorded and is_the_same else self.report.summary

    @property
    def label(self) -> str | None:
        return next((job.label for job in reversed(self.history) if job.label), None)

    @property
    def name(self) -> str:
        return f"job {self.history[-1].job_id}" if self.history else str(self.folder)

    @property
    def cost(self) -> Cost | None:
        """None unless that of every job is known."""
        costs = [job.cost for job in self.history]
        return total_cost(costs) if all(costs) else None

    def facts(self) -> dict[str, float | None]:
        numbers = physics_numbers(self.report.physics) if self.report.physics else {}
        numbers["mesh/cells"] = self.report.mesh.cells if self.report.mesh else None
        if self.cost:
            numbers |= {f"cost/{name}": value for name, value in self.cost.model_dump().items()}
            if self.cost.elapsed_s < _MEMORY_IS_CHANCE_S:
                del numbers["cost/peak_memory_mb"]
        return numbers


def recaps_of(name: str, question: Question, cluster: str | None) -> list[Recap]:
    """One, or one for each job of a batch."""
    return [_recap(target, question) for target in runs_meant(name, cluster)]


def other_run(name: str, question: Question, cluster: str | None) -> Recap:
    first, *more = recaps_of(name, question, cluster)
    if more:
        raise WrongCall(f"{name} holds {len(more) + 1} jobs.", "Compare with one of them.")
    if not first.has_verdict and not first.history:
        raise WrongCall(f"There is nothing to compare with. {first.report.summary}", " ".join(first.report.next_steps))
    return first


def compare(this: Recap, other: Recap) -> None:
    """Adds to this one's report."""
    report, warnings = this.report, []
    facts = fact_changes(this.facts(), other.facts())
    numbers = [*quantity_changes(report.quantities, other.report.quantities), *facts]
    report.compared = OtherRun(
        job_id=other.history[-1].job_id if other.history else None,
        label=other.label,
        folder=other.report.local_path or other.report.remote_case_dir,
        status=other.report.status,
        numbers=numbers,
    )
    if this.history and other.history:
        report.differences, warnings = differences_between(this.history, other.history)
        names = [each.entry for each in report.differences]
        count = f"{len(names)} difference{'s' * (len(names) > 1)}"
        nothing = "No known difference" if warnings else "No difference"
        lead = f"{count} from {other.name}: {some(names)}." if names else f"{nothing} from {other.name} in what ran."
        report.summary = f"{report.summary} {lead}"
    if this.history and this.history[-1].token in [job.token for job in other.history[-1:]]:
        warnings.append(f"Both names lead to {other.name}. Name the other job by its id or its remote folder.")
    for each in (this, other):
        if not each.history:
            warnings.append(f"There is no record of what ran in {each.name}, so only the numbers are compared.")
        elif len(each.history) > 1 and each.cost:
            warnings.append(f"The cost of {each.name} includes that of the earlier jobs in its folder.")
    if other.report.ok is not True:
        warnings.append(f"About {other.name}: {other.verdict}")
    report.warnings = [*warnings, *report.warnings]


def _recap(target: Path | Target, question: Question) -> Recap:
    if isinstance(target, Path):
        (report,), job = results_of([target], question), _job_of_download(target)
        if job is None:
            return Recap(report, (), target)
        report.physics = ResultsReport.model_validate(job.verdict).physics or report.physics
        return Recap(report.about(job), _until(job), target)
    if not isinstance(target, Named):
        return Recap(ResultsReport.like(target))
    job = target.job
    if job.workload != NAME:
        return Recap(ResultsReport.of_error(WrongCall(f"Job {job.job_id} is no OpenFOAM case.")).about(job))
    latest = _whole_history(job)[-1]
    if target.by_id and latest.token != job.token and job.verdict:
        later = f"Job {latest.job_id} went on from job {job.job_id} in the same folder"
        return _from_this_machine(job, question, later)
    if latest.removed and latest.verdict:
        return _from_this_machine(latest, question, f"The folder of job {latest.job_id} was removed")
    (report,) = results_of([target], question)
    history = _whole_history(job)  # The look at the folder has brought the records up to date.
    is_out_of_reach = report.status == "error" and report.error_category in ("missing_file", "host_unreachable")
    if is_out_of_reach and history[-1].verdict:
        return _from_this_machine(history[-1], question, report.summary.rstrip("."))
    return Recap(report, history, _download_of(history[-1]))


def _from_this_machine(job: Record, question: Question, why: str) -> Recap:
    """The verdict is the record's. A download has more numbers than that, and their histories."""
    folder, report = _download_of(job), ResultsReport.model_validate(job.verdict)
    (downloaded,) = results_of([folder], question) if folder else (None,)
    if downloaded and downloaded.quantities and (downloaded.ok == report.ok or question.compute):
        downloaded.physics = report.physics or downloaded.physics
        report, source = downloaded, "its download"
    elif question.compute:
        error = RunbackError(f"{why}, so nothing can be computed of job {job.job_id}.", category="missing_file")
        return Recap(ResultsReport.of_error(error).about(job), _until(job))
    else:
        source = "the record of its end"
    note = f"{why}, so the numbers of job {job.job_id} are from {source}."
    return Recap(report.about(job).warned([note]), _until(job), folder)


def _whole_history(job: Record) -> list[Record]:
    with open_records() as records:
        return history_of(job, records)


def _until(job: Record) -> list[Record]:
    return [each for each in _whole_history(job) if each.created <= job.created]


def _download_of(job: Record) -> Path | None:
    """The largest of those that were taken once it had ended."""
    sizes: dict[Path, int] = {}
    for folder in copies_of(job):
        with suppress(RunbackError, OSError):
            if (marker := Marker.read(folder)) and marker.download and marker.job_id == job.job_id:
                sizes[folder] = marker.bytes
    return max(sizes, key=sizes.__getitem__, default=None)


def _job_of_download(folder: Path) -> Record | None:
    """Not of a look at a live job, which may have been updated since."""
    marker = Marker.read(folder)
    if not marker or not marker.job_id or not marker.download:
        return None
    with open_records() as records:
        jobs = [job for job in records.having("job_id", marker.job_id) if job.verdict]
    return next((job for job in jobs if any(os.path.samefile(folder, copy) for copy in copies_of(job))), None)
