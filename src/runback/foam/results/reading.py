"""Find the folders and jobs whose numbers are asked for, and fetch what their reports are made from."""

import math
import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from runback.defaults import TOLERANCE
from runback.errors import RunbackError, WrongCall
from runback.foam.compute.entries import Requests
from runback.foam.compute.gathering import Gathered, ModelChange, complete_beside, gathered_here, questions_on
from runback.foam.compute.store import Holdings
from runback.foam.diagnosis.folder import diagnose_folder
from runback.foam.inputs.comparing import has_other_physics, last_job_of_other_physics
from runback.foam.numbers.rereading import last_time_of_other_physics
from runback.foam.reports import CaseMonitorReport
from runback.foam.results.folders import output_folder
from runback.foam.results.leftovers import WrittenTimes
from runback.foam.results.remote import SmallFiles, copy_small_files
from runback.foam.results.report import Entries, Question, ReportBasis, ResultsReport, report_on
from runback.foam.results.stopped import physics_afterwards, was_stopped
from runback.foam.results.whose import about_folder, about_job, run_of_case
from runback.folders import user_path
from runback.jobs.history import last_attempt, own_jobs
from runback.jobs.lookup import Named, Target, adopt, by_name
from runback.jobs.records import Record, Records, open_records
from runback.jobs.reports import MonitorReport, StatusReport
from runback.settings import Cluster, up_to_date

_Copies = dict[str, tuple[MonitorReport, SmallFiles | RunbackError]]


def read_results(
    targets: Sequence[str],
    names: Sequence[str] = (),
    *,
    tolerance: float = TOLERANCE,
    cluster: str | None = None,
    compute: Entries = None,
) -> list[ResultsReport]:
    """For each local folder or job. A case stands for the newest run of the case as it is."""
    found = [each for target in targets for each in runs_meant(target, cluster)]
    return results_of(found, Question(names, tolerance, compute))


def folder_results(
    folder: str | Path, names: Sequence[str] = (), *, tolerance: float = TOLERANCE, compute: Entries = None
) -> ResultsReport:
    """For a downloaded job, or for the newest run of a case as it is."""
    path = user_path(folder)
    targets = runs_meant(str(path), None) if os.path.isdir(path) else [path]
    return results_of(targets, Question(names, tolerance, compute))[0]


def _own_results(case: Path, question: Question) -> ResultsReport:
    try:
        if not os.path.isdir(case):
            raise WrongCall(
                f"{case} is not a folder.", "Name a case that has run, or a downloaded job.", "missing_file"
            )
        requests, run = question.requests(case), diagnose_folder(case)
        basis = ReportBasis(SmallFiles(case), None if run.status == "error" else run, case, Gathered(requests))
        basis.own_output(question).refuse_unknown(requests)
        if requests:
            written = WrittenTimes(case)
            if any(each.field for each in requests.values()):
                written.refuse_leftovers(run.progress.time if run.progress else None)
            basis.gathered = gathered_here(case, output_folder("samples", case), requests)
            basis.gathered.model_change = written.models_changed() or _change_after(last_time_of_other_physics(case))
        report = report_on(basis, question)
        report.summary += f" {about_folder(case)}"
    except (RunbackError, OSError) as error:
        report = ResultsReport.of_error(error)
    report.local_path = str(case)
    return report


def named_results(
    name: str,
    names: Sequence[str] = (),
    *,
    tolerance: float = TOLERANCE,
    cluster: str | None = None,
    compute: Entries = None,
) -> list[ResultsReport]:
    """For a job's id, its remote folder or its case, or for each job of a batch."""
    is_case = os.path.isdir(user_path(name)) and not os.path.isdir(user_path(name) / ".runback")
    targets = runs_meant(name, cluster) if is_case else by_name([name], cluster)
    return results_of(targets, Question(names, tolerance, compute))


def job_results(jobs: Sequence[Record], question: Question) -> list[ResultsReport]:
    """A report for each job, in order, from one call to each cluster, and one quick run if samples are missing."""
    with tempfile.TemporaryDirectory() as scratch:
        latest = _latest_jobs(jobs)
        try:
            requests, copies = _copies(latest, Path(scratch), question)
            if _learn_of_other_machines(latest, copies):
                latest = _latest_jobs(jobs)
                requests, copies = _copies(latest, Path(scratch), question)
        except (RunbackError, OSError) as error:
            return [ResultsReport.of_error(error).about(job) for job in latest]
        with open_records() as records:
            histories = {job.token: history_of(job, records) for job in latest}
        bases: dict[str, ReportBasis] = {}
        reports: dict[str, ResultsReport] = {}
        for token, history in histories.items():
            try:
                bases[token] = _basis_of(history, *copies[token], requests[token], question)
            except (RunbackError, OSError) as error:
                reports[token] = ResultsReport.of_error(error)
        if question.may_run:
            complete_beside([(histories[token], basis.gathered) for token, basis in bases.items()])
        for token, basis in bases.items():
            try:
                reports[token] = report_on(basis, question)
                run = basis.run
                if len(jobs) == 1 and question.files and isinstance(run, CaseMonitorReport) and was_stopped(run):
                    reports[token].physics = physics_afterwards(histories[token], run)
                if reports[token].quantities or reports[token].mesh:
                    reports[token].summary += f" {about_job(histories[token])}"
            except (RunbackError, OSError) as error:
                reports[token] = ResultsReport.of_error(error)
    return [reports[job.token].about(job) for job in latest]


def _basis_of(
    history: Sequence[Record],
    run: MonitorReport,
    copy: SmallFiles | RunbackError,
    requests: Requests,
    question: Question,
) -> ReportBasis:
    if isinstance(copy, RunbackError):
        raise copy
    job = history[-1]
    failure = _failed_solve_before(history) if job.continued and run.ok else None
    gathered = Gathered(requests, Holdings.of(copy.answers), has_ended=run.ok is not None)
    basis = ReportBasis(copy, failure or run, PurePosixPath(job.folder), gathered, _other_physics_until(history))
    if requests:
        gathered.model_change = _change_after(
            basis.other_physics_until,
            last_time_of_other_physics(copy.folder),
            math.inf if _changed_since_last_solve(history) else None,
        )
    if question.compute and question.refuses_slips and run.ok:
        gathered.refuse_wrong_names()
        basis.own_output(question).refuse_unknown(requests)
    return basis


def _latest_jobs(jobs: Sequence[Record]) -> list[Record]:
    """The tables are those of the folder, so its latest job vouches for them."""
    with open_records() as records:
        return [history_of(job, records)[-1] for job in jobs]


def _copies(jobs: Sequence[Record], scratch: Path, question: Question) -> tuple[dict[str, Requests], _Copies]:
    """Both by the jobs' tokens."""
    unique = {job.token: job for job in jobs}
    requests = {token: question.requests(Path(job.source), job) for token, job in unique.items()}

    def questions(group: Sequence[Record]) -> str:
        return questions_on([(job, requests[job.token]) for job in group])

    return requests, dict(zip(unique, copy_small_files(list(unique.values()), scratch, questions), strict=True))


def _learn_of_other_machines(jobs: Sequence[Record], copies: _Copies) -> bool:
    """Whether another machine has continued or updated one of the jobs. The records then say so too."""
    behind: dict[Cluster, list[str]] = {}
    with open_records() as records:
        for job in jobs:
            _, copy = copies[job.token]
            known = {each.token: len(each.inputs.changes) for each in records.having("folder", job.folder)}
            if isinstance(copy, SmallFiles) and any(known.get(token, -1) < count for token, count in copy.jobs.items()):
                behind.setdefault(job.cluster, []).append(job.folder)
        for cluster, folders in behind.items():
            with suppress(RunbackError):  # The second look says what is wrong.
                adopt(records, up_to_date(cluster), folders)
    return bool(behind)


def runs_meant(target: str, cluster: str | None) -> Sequence[Path | Target]:
    folder = user_path(target)
    if os.path.isdir(folder) and not _is_a_jobs_folder(folder):
        try:
            run = run_of_case(folder, cluster)
        except (RunbackError, OSError) as error:
            return [MonitorReport.of_error(error).named(case_path=str(folder))]
        if isinstance(run, Path):
            return [run]
        if run:
            return [Named(run)]
    jobs = by_name([target], cluster)
    return [folder] if os.path.isdir(folder) and not isinstance(jobs[0], Named) else jobs


def results_of(targets: Sequence[Path | Target], question: Question) -> list[ResultsReport]:
    jobs = [each.job for each in targets if isinstance(each, Named)]
    of_jobs = iter(job_results(jobs, question) if jobs else ())

    def report(target: Path | Target) -> ResultsReport:
        if isinstance(target, Path):
            return _own_results(target, question)
        if not isinstance(target, Named):
            return ResultsReport.like(target)
        found, warnings = next(of_jobs), list(target.warnings)
        if found.job_id != target.job.job_id:
            warnings.append(f"Job {found.job_id} went on from job {target.job.job_id}. These are the numbers after it.")
        return found.warned(warnings)

    return list(map(report, targets))


def history_of(job: Record, records: Records) -> list[Record]:
    started = {each.token: each for each in records.history(job) if each.job_id}
    return own_jobs(sorted({job.token: job, **started}.values(), key=lambda each: each.created))


def _failed_solve_before(history: Sequence[Record]) -> StatusReport | None:
    """A script over the results of a failed solve leaves its tables as bad as they were."""
    job = history[-1]
    took_steps = {each.resumes or each.token for each in history if (each.verdict or {}).get("progress")}
    solves = [each for each in history if each.token in took_steps]
    for attempt in (last_attempt(history, run) for run in (history[0], *solves[-1:])):
        if attempt.verdict and not attempt.has_finished:
            note = f"That was job {attempt.job_id}. Job {job.job_id} came later, but did not restart it."
            return CaseMonitorReport.model_validate(attempt.verdict).warned([note])
    return None


def _other_physics_until(history: Sequence[Record]) -> float | None:
    job = last_job_of_other_physics(history)
    before = history[: history.index(job) + 1] if job else ()
    times = (((each.verdict or {}).get("progress") or {}).get("time") for each in reversed(before))
    return next((time for time in times if time is not None), None)


def _changed_since_last_solve(history: Sequence[Record]) -> bool:
    """A script over the results may have come with other properties."""
    solves = [count for count, job in enumerate(history, start=1) if (job.verdict or {}).get("progress")]
    return bool(solves) and history[-1].verdict is not None and has_other_physics(history[: solves[-1]], history)


def _change_after(*times: float | None) -> ModelChange | None:
    known = [time for time in times if time is not None]
    return ModelChange(max(known)) if known else None


def _is_a_jobs_folder(folder: Path) -> bool:
    """On the cluster `local`, or on a login node. Its record knows more than its logs do."""
    if not os.path.isdir(folder / ".runback"):
        return False
    with open_records() as records:
        return bool(records.having("folder", folder.as_posix()))
