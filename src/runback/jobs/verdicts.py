"""The report on a job that a poll has seen. Its workload judges what it did; all else is the same for any job."""

import time
from dataclasses import replace

from runback.cluster.schedulers import Outlook, QueueState
from runback.cluster.shared_disk import SHARED_DISK
from runback.jobs.records import Record, Stage
from runback.jobs.reports import MonitorReport
from runback.jobs.sighting import Phase, Sighting
from runback.jobs.workload import Judgement, workload_named
from runback.wording import either

_AGAIN = (
    either("Make the same submit call again", "Run the same submit command again")
    + ". It looks for the job first, so nothing runs twice."
)
_SENDER_LINGERS_S = 120  # The cluster's side of a submit goes on for a while after ours has died.
_ENDING_POLL_S = 10


def kept_verdict(job: Record) -> MonitorReport:
    return workload_named(job.workload).report_type.model_validate(job.verdict)


def judge(seen: Sighting) -> Judgement:
    if failure := _failure_from_outside(seen):
        judgement = _with_progress(seen, *failure)
    elif seen.phase is Phase.ENDED or (seen.phase is Phase.RUNNING and seen.found.excerpts and not seen.is_suspended):
        judgement = workload_named(seen.job.workload).judge(seen)
    else:
        judgement = Judgement(_not_ended(seen), seen.job.details)
    report = judgement.report.about(seen.job)
    report.job_id, report.queue_state, report.result_bytes = seen.job_id, seen.queue_state, seen.found.size
    if report.ok is None and report.next_poll_seconds is None:
        report.next_poll_seconds = seen.job.cluster.poll_seconds
    return replace(judgement, report=report)


def _not_ended(seen: Sighting) -> MonitorReport:
    job, name = seen.job, _name(seen)
    kind = workload_named(job.workload).report_type
    if seen.error:
        summary = f"{seen.error} {name} may well be going on."
        steps = seen.error.next_steps
        return kind(ok=None, status="unknown", summary=summary, error_category="host_unreachable", next_steps=steps)
    if seen.phase is Phase.UNSENT:
        if job.is_being_sent or (job.stage is Stage.SENDING and time.time() - job.created < _SENDER_LINGERS_S):
            summary = "The case is not in the queue yet: its submit has not been confirmed."
            return kind(ok=None, status="unknown", summary=summary, next_steps=[_AGAIN])
        reason = "waits at the site's submit limit" if job.stage is Stage.OVER_LIMIT else "never reached the queue"
        return kind.failure("error", f"The case {reason}.", "scheduler", [_AGAIN])
    if seen.phase is Phase.QUEUED and seen.row:
        reason = seen.row.reason
        wait = job.scheduler.wait_of(seen.row)
        if wait and wait.outlook is not Outlook.IN_TURN:
            summary = f"{name} can't start now: {wait.why} ({reason})."
            return kind(ok=None, status="queued", summary=summary, next_steps=[wait.remedy], warnings=[summary])
        why = f" ({reason})" if reason else ""
        return kind(ok=None, status="queued", summary=f"{name} is waiting in the queue{why}.")
    if seen.phase is Phase.ENDING:
        awaited = "the scheduler has let go of it" if seen.is_still_queued else "the cluster's disk shows all its files"
        summary = f"{name} has stopped. It is judged once {awaited}."
        return kind(ok=None, status="running", summary=summary, next_poll_seconds=_ENDING_POLL_S)
    if seen.is_suspended:
        summary = f"{name} is suspended. It goes on when the scheduler resumes it."
        return kind(ok=None, status="running", summary=summary)
    return kind(ok=None, status="running", summary=f"{name} is running.")


def _failure_from_outside(seen: Sighting) -> tuple[str, str] | None:
    """A summary and a next step, for a job that was stopped by something which its logs can't explain."""
    name, has_run = _name(seen), seen.found.started is not None
    again = workload_named(seen.job.workload).restart_advice if has_run else "It never started. Submit it again."
    if seen.phase is Phase.PURGED:
        summary = f"{name} is over, and its folder {seen.job.folder} is gone: it was purged or deleted."
        return summary, "Submit the case again, and download it before the site's purge."
    if seen.phase is Phase.LOST:
        step = again if has_run else f"{again} If that happens again, the nodes may not see its folder. {SHARED_DISK}"
        return f"{name} is lost: the scheduler no longer knows it, and it left no exit record.", step
    if seen.phase is not Phase.ENDED:
        return None
    if seen.ending.no_room:
        summary = f"{name} could not write its files: the cluster's disk is full, or your quota there is used up."
        return summary, f"Free some space on the cluster. {again}"
    if _left_no_trace(seen):
        summary = f"{name} failed before it wrote anything: its node probably can't see {seen.job.folder}."
        return summary, f"{SHARED_DISK} `runback doctor` tests that from a node."
    if seen.state is QueueState.CANCELLED and not has_run:
        return f"{name} was cancelled before it started.", "Submit the case again if you need it."
    if seen.state is QueueState.CANCELLED and seen.ending.cancelled:
        return f"{name} was cancelled on request.", again
    return None


def _left_no_trace(seen: Sighting) -> bool:
    """A job marks its start before it runs anything of the user's."""
    has_output = any(each.name == seen.output_name for each in seen.found.excerpts)
    wrote = seen.found.started is not None or seen.ending.text or has_output
    return seen.state is QueueState.FAILED and seen.job.scheduler.has_queue and not wrote


def _with_progress(seen: Sighting, summary: str, step: str) -> Judgement:
    workload = workload_named(seen.job.workload)
    so_far = workload.judge(replace(seen, phase=Phase.RUNNING))
    report = workload.report_type.failure("failed", f"{summary} {so_far.report.how_far}".strip(), "scheduler", [step])
    report.error_summary = f"Job {seen.job_id}, {seen.queue_state or 'not in the queue'}\n{report.error_summary}"
    report.cause_is_sure = seen.phase is not Phase.LOST and not _left_no_trace(seen)
    report.log_tail, report.progress = so_far.report.log_tail, so_far.report.progress
    return Judgement(report, so_far.details)


def _name(seen: Sighting) -> str:
    return f"Job {seen.job_id}" if seen.job_id else "The job"
