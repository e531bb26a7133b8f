"""Which run a case stands for, and a sentence that says whose numbers a report gives."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from runback.errors import RunbackError, WrongCall, some
from runback.foam.case import Case
from runback.foam.entries import parse_name
from runback.foam.facts.logs import is_solver_log
from runback.foam.inputs.comparing import changes_since_submit, differences_from_case, edited_since_sent, files_of_case
from runback.foam.inputs.details import NAME, CaseDetails
from runback.foam.inputs.packing import is_field_or_mesh
from runback.folders import user_path
from runback.jobs.lookup import Named, Target, by_name
from runback.jobs.marker import Marker
from runback.jobs.records import Record, open_records

CLOCK_SLACK_S = 2


def run_of_case(case: Path, cluster: str | None) -> Record | Path | None:
    """The newest run of the case as it is: a job, or one by hand in its own folder. None if it has had neither."""
    with open_records() as records:
        jobs = [job for job in records.having("source", str(case)) if job.workload == NAME and job.job_id]
        jobs = [job for job in jobs if job.cluster.name == cluster] or jobs
        histories = [records.history(job) for job in reversed(jobs) if not job.continued]
    histories.sort(key=lambda history: history[-1].created, reverse=True)
    by_hand = _results_time(case)
    is_current = by_hand is not None and not _edited_after(case, by_hand)
    items = files_of_case(case, histories[0][0]) if histories else []
    for history in histories:
        if by_hand and is_current and by_hand > history[-1].created:
            break
        if not differences_from_case(history, items):
            return history[-1]
    if histories and not is_current:
        latest, job = histories[0], histories[0][-1]
        differences = some(differences_from_case(latest, items))
        problem = f"No run is of the case as it is. Its latest job, {job.job_id}, differs in {differences}."
        raise WrongCall(problem, f"For that job's numbers, name {job.job_id} or {job.folder}. Or submit the case.")
    return case if by_hand else None


def edits_since(folder: str) -> str | None:
    """A sentence, if the case of the jobs in this remote folder is no longer as they got it."""
    with suppress(RunbackError, OSError):  # A verdict must not fail for a case that can't be read.
        with open_records() as records:
            jobs = [job for job in records.having("folder", folder) if job.job_id]
        if jobs and jobs[0].workload == NAME and (edited := edited_since_sent(jobs)):
            return f"Job {jobs[-1].job_id} is not of the case as it is now. Changed since: {some(edited)}."
    return None


def jobs_named(names: Sequence[str], cluster: str | None) -> list[Target]:
    """Whoever names a case takes the answer for that of the case as it is, and is told if it is not."""
    cases = {str(user_path(name)) for name in names}

    def warned(target: Target) -> Target:
        if isinstance(target, Named) and target.job.source in cases and (edits := edits_since(target.job.folder)):
            return replace(target, warnings=(edits, *target.warnings))
        return target

    return [warned(target) for target in by_name(names, cluster)]


def about_job(history: Sequence[Record]) -> str:
    job = history[-1]
    label = f' ("{history[0].label}")' if history[0].label else ""
    values = {str(parse_name(name)): value for name, value in CaseDetails.of(job).set_entries.items()}
    overruled = CaseDetails.of(job).overruled
    changes = [_with_value(name, value, overruled) for name, value in values.items()]
    others = [name for name in changes_since_submit(history) if name not in values]
    changes += [f"a changed {name}" for name in others if ":" not in name or name.partition(":")[0] not in others]
    return f"These are the numbers of job {job.job_id}{label}" + (f", with {some(changes)}." if changes else ".")


def _with_value(entry: str, value: object, overruled: Mapping[str, str | None]) -> str:
    if entry not in overruled:
        return f"{entry}={value}"
    if overruled[entry] is None:
        return f"{entry}={value} unless its script changed that"
    return f"{entry}={overruled[entry]} from its script, in place of your {value}"


def about_folder(folder: Path) -> str:
    marker = Marker.read(folder)
    if marker and marker.job_id:
        return f"These are the numbers of job {marker.job_id}, as downloaded."
    written = _results_time(folder)
    if written and (edited := _edited_after(folder, written)):
        return f"These are the numbers of a run in the folder itself, from before a change to {some(edited)}."
    return "These are the numbers of a run in the folder itself."


def solver_logs(case: Path) -> list[Path]:
    return [file for file in case.glob("*") if is_solver_log(file.name)]


def _results_time(case: Path) -> float | None:
    """When a run in the folder itself last wrote a table or a solver's log."""
    files = [*solver_logs(case), *case.glob("postProcessing/**/*")]
    return max((os.path.getmtime(file) for file in files if file.is_file()), default=None)


def _edited_after(case: Path, time: float) -> list[str]:
    """The dictionaries and first fields that are newer."""
    settings = [*case.glob("system/**/*"), *case.glob("constant/**/*")]
    files = [file for file in settings if not is_field_or_mesh(file.relative_to(case).as_posix())]
    for start in (Case(case).times.get(0), case / "0.orig"):
        if start:
            files += start.glob("**/*")
    newer = [file for file in files if file.is_file() and os.path.getmtime(file) > time + CLOCK_SLACK_S]
    return sorted(file.relative_to(case).as_posix() for file in newer)
