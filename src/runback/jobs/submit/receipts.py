"""What a submit answers for a job that it has planned."""

import os
from datetime import timedelta

from runback.errors import some
from runback.jobs import next_poll
from runback.jobs.background import Process
from runback.jobs.reports import SubmitReport
from runback.jobs.submit.planning import Parcel
from runback.wording import SAME_CALL_AGAIN, option


def receipt(parcel: Parcel) -> SubmitReport:
    job, plan, obstacle = parcel.job, parcel.plan, parcel.obstacle
    if obstacle and job.scheduler.is_submit_limit(obstacle.log):
        summary = "The site takes no more jobs for now (its submit limit), so the case waits there, uploaded."
        step = f"{SAME_CALL_AGAIN} once some jobs have ended. Nothing is uploaded or run twice."
        report = SubmitReport.failure("error", summary, "scheduler", [step], obstacle.log).about(job)
        report.retryable, report.next_poll_seconds = True, job.cluster.poll_seconds
        return report
    if obstacle:
        return SubmitReport.of_error(obstacle).about(job)
    tasks = job.scheduler.task_count(job.options)
    limit = job.scheduler.time_limit(job.options, job.time_limit)
    task_words = {None: "", 1: " on 1 task"}.get(tasks, f" on {tasks} tasks")
    limit_words = {None: "its queue's time limit", "UNLIMITED": "no time limit"}.get(limit, f"a time limit of {limit}")
    tried = job.trial["summary"] if job.trial and job.trial["passed"] else ""
    news = f"{plan.note} {tried}".strip()
    return SubmitReport(
        ok=None,
        status="submitted",
        summary=f"Job {job.job_id} {plan.action}{task_words}, with {limit_words}. {news}".strip(),
        warnings=[*_repeat_warnings(parcel), *_trial_warnings(parcel, limit)],
        is_repeat=job.sender != Process.of(os.getpid()),
        tasks=tasks,
        time_limit=limit,
        next_poll_seconds=next_poll.while_queued(job),
    ).about(job)


def stop_before_the_queue(parcel: Parcel, *, only_tries: bool) -> SubmitReport | None:
    """For a job that gets no further than its trial."""
    job, outcome, objection = parcel.job, parcel.outcome, _objection(parcel)
    if outcome and outcome.refusal:
        report = outcome.refusal.warned(parcel.plan.warnings)
        if objection:
            report = report.warned([f"The check says: {objection.error_log}"])
    elif objection and not (outcome and outcome.passed):
        report = objection.warned([outcome.summary] if outcome else [])
    elif only_tries:
        summary = outcome.summary if outcome else "Another variant was tried in its place."
        report = SubmitReport(ok=outcome and outcome.passed, status="tried", summary=f"{summary} No job was submitted.")
        limit = job.scheduler.time_limit(job.options, None)
        report = report.warned([*_trial_warnings(parcel, limit), *parcel.plan.warnings])
    else:
        return None
    return report.named(case_path=job.source).model_copy(update={"trial": job.trial})


def _repeat_warnings(parcel: Parcel) -> list[str]:
    """A job that is found again stays as it was first submitted."""
    job, asked = parcel.job, parcel.resources.options
    if job.never_starts:
        return [f"Job {job.job_id} can never start. Its status tells why. Cancel it, and give other options."]
    unused = [name for name in asked | job.options if asked.get(name, "") != job.options.get(name, "")]
    if unused and job.is_live:
        return [f"Job {job.job_id} keeps its own {some(unused)}. To change that, cancel it and submit again."]
    return []


def _objection(parcel: Parcel) -> SubmitReport | None:
    return parcel.plan.trial.objection if parcel.plan.trial else None


def _trial_warnings(parcel: Parcel, time_limit: str | None) -> list[str]:
    trial, objection = parcel.job.trial, _objection(parcel)
    if not trial:
        return []
    warnings = [] if trial["passed"] or not parcel.job.job_id else [f"{trial['summary']} The job goes ahead."]
    needed, allowed = trial.get("estimated_s"), parcel.job.scheduler.seconds(time_limit)
    if needed and allowed and needed > allowed:
        warnings.append(
            f"At the trial's pace the run needs about {timedelta(seconds=round(min(needed, 1e12)))}, beyond its time "
            f"limit of {time_limit}. Ask for more in {option('sbatch_args')}, or restart it with "
            f"{option('continue_from')} once it is killed."
        )
    if objection and trial["passed"]:
        warnings.append(
            f"The trial overrules the check, but it ran only the start. The check says: {objection.error_log}"
        )
    return warnings + (parcel.outcome.warnings if parcel.outcome else [])
