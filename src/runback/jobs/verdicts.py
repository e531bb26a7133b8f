"""The report on a job that a poll has seen. Its workload judges what it did; all else is the same for any job."""

import time
from dataclasses import replace
from datetime import datetime

from runback.cluster.schedulers import Outlook, QueueState
from runback.cluster.shared_disk import SHARED_DISK
from runback.jobs import next_poll
from runback.jobs.attempts import attempts_of, story, with_peak
from runback.jobs.cost import cost_of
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
_FARTHEST_START_S = 180 * 86400  # Behind a job with no time limit, a scheduler names a day a year away.
_OUTLOOKS = {Outlook.IN_TURN: "is waiting", Outlook.BLOCKED: "can't start now", Outlook.NEVER: "can never start"}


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
    attempts = with_peak(attempts_of(seen), report.own_peak_mb)
    report.attempts, report.cost = len(attempts) or None, cost_of(attempts)
    if interruptions := [each.interruption for each in attempts if each.interruption]:
        report.interruptions = [each.value for each in interruptions]
        report.summary += " " + story(interruptions, len(attempts), waits=seen.phase is Phase.QUEUED)
    if report.ok is None and not report.never_starts:
        report.next_poll_seconds = _next_poll_seconds(seen, report)
    return replace(judgement, report=report, attempts=attempts)


def _next_poll_seconds(seen: Sighting, report: MonitorReport) -> int:
    if seen.error:
        return seen.job.cluster.poll_seconds
    if seen.phase in (Phase.QUEUED, Phase.UNSENT) or seen.is_suspended:
        return next_poll.while_queued(seen.job, _expected_start(seen))
    remaining_s = 0 if seen.phase is Phase.ENDING else report.remaining_s
    return next_poll.while_running(seen.job, seen.elapsed_s or 0, remaining_s, seen.time_limit_s)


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
        return _waiting(seen, seen.row.reason)
    if seen.phase is Phase.ENDING:
        awaited = "the scheduler has let go of it" if seen.is_still_queued else "the cluster's disk shows all its files"
        summary = f"{name} has stopped. It is judged once {awaited}."
        return kind(ok=None, status="running", summary=summary)
    if seen.is_suspended:
        summary = f"{name} is suspended. It goes on when the scheduler resumes it."
        return kind(ok=None, status="running", summary=summary)
    return kind(ok=None, status="running", summary=f"{name} is running.")


def _waiting(seen: Sighting, reason: str) -> MonitorReport:
    name, wait = _name(seen), seen.wait
    report = workload_named(seen.job.workload).report_type(ok=None, status="queued", summary="")
    named = f" ({reason})" if reason else ""
    if wait is None:
        report.summary = f"{name} is waiting in the queue{named}."
    else:
        report.summary = f"{name} {_OUTLOOKS[wait.outlook]}: {wait.why}{named}."
        report.next_steps = [wait.remedy] if wait.remedy else []
        report.warnings = [report.summary] if wait.outlook is Outlook.BLOCKED else []
        report.never_starts = wait.outlook is Outlook.NEVER
    if starts := _expected_start(seen):
        report.starts_at = datetime.fromtimestamp(starts).astimezone().isoformat()
    return report


def _expected_start(seen: Sighting) -> int | None:
    starts = seen.row.starts if seen.row and seen.phase is Phase.QUEUED else None
    is_stuck = seen.wait is not None and (seen.wait.outlook is Outlook.NEVER or seen.wait.is_held)
    return starts if starts and 0 < starts - time.time() < _FARTHEST_START_S and not is_stuck else None


def _failure_from_outside(seen: Sighting) -> tuple[str, str] | None:
    """A summary and a next step, for a job that was stopped by something which its logs can't explain."""
    name, has_run = _name(seen), seen.found.started is not None
    again = workload_named(seen.job.workload).restart_advice if has_run else "It never started. Submit it again."
    if seen.phase is Phase.PURGED:
        summary = f"{name} is over, and its folder {seen.job.folder} is gone: it was purged or deleted."
        return summary, "Submit the case again, and download it before the site's purge."
    if seen.phase is Phase.LOST and not has_run:
        summary = f"{name} left the queue before it started: it was deleted, or its node can't see its folder."
        return summary, f"Submit the case again if you need it. If nobody deleted it: {SHARED_DISK}"
    if seen.phase is Phase.LOST:
        return f"{name} is lost: the scheduler no longer knows it, and it left no exit record.", again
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
