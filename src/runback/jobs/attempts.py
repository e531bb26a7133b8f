"""Each time that a job started: what it used, and what cut it short. The job, the accounts and the record all tell."""

from collections.abc import Sequence
from dataclasses import replace

from runback.cluster.schedulers import Attempt, Interruption, QueueState
from runback.jobs.sighting import Phase, Sighting

_BY_STATE = {QueueState.NODE_FAIL: Interruption.NODE_FAILURE, QueueState.PREEMPTED: Interruption.PREEMPTION}
_WORDS = {
    Interruption.NODE_FAILURE: "lost a node",
    Interruption.PREEMPTION: "was preempted",
    Interruption.REQUEUE: "was requeued",
    Interruption.SUDDEN_STOP: "stopped without warning (as when a node fails)",
}


def attempts_of(seen: Sighting) -> tuple[Attempt, ...]:
    job = seen.job
    if not seen.measured or len(seen.measured) < len(job.attempts):
        return job.attempts
    accounted = job.scheduler.attempts_in_accounts(seen.accounts, str(seen.job_id), job.token) if seen.accounts else []
    attempts = []
    for index, own in enumerate(seen.measured):
        witnesses = [own.attempt, *job.attempts[index : index + 1]]
        if len(accounted) == len(seen.measured):
            witnesses.append(accounted[index])
        attempts.append(
            Attempt(
                elapsed_s=max(each.elapsed_s for each in witnesses),
                cores=max(each.cores for each in witnesses),
                peak_memory_mb=max(each.peak_memory_mb or 0 for each in witnesses) or None,
                interruption=_interruption(seen, index, [each.interruption for each in witnesses]),
            )
        )
    if len(accounted) > len(attempts) and seen.phase is Phase.ENDED:
        # Some attempts were over before the job's script began, and only the accounts know of those.
        peak = max(each.peak_memory_mb or 0 for each in attempts) or None
        earlier = [replace(each, interruption=each.interruption or Interruption.REQUEUE) for each in accounted[:-1]]
        return (*earlier, replace(attempts[-1], peak_memory_mb=peak))
    return tuple(attempts)


def unexplained(seen: Sighting) -> list[int]:
    """The attempts that were put back in the queue, and of which the record doesn't know why."""
    explained = [index for index, each in enumerate(seen.job.attempts) if each.interruption in _BY_STATE.values()]
    return [index for index in range(_requeues(seen)) if index not in explained]


def is_worth_asking_why(seen: Sighting) -> bool:
    """About a live job. The accounts may lag, so it is asked for as long as it waits, and once if it runs again."""
    told = sum(each.interruption is not None for each in seen.job.attempts)
    return bool(unexplained(seen)) and (seen.phase is Phase.QUEUED or told < _requeues(seen))


def state_of(attempt: Attempt) -> QueueState | None:
    """How the job ended, if this was its last attempt and the scheduler took its nodes."""
    return next((state for state, cause in _BY_STATE.items() if cause is attempt.interruption), None)


def with_peak(attempts: tuple[Attempt, ...], peak_mb: float | None) -> tuple[Attempt, ...]:
    """The meter looks only now and then, so a workload may know of a higher peak."""
    if not attempts or round(peak_mb or 0) <= (attempts[-1].peak_memory_mb or 0):
        return attempts
    return (*attempts[:-1], replace(attempts[-1], peak_memory_mb=round(peak_mb or 0)))


def story(interruptions: Sequence[Interruption], attempts: int, *, waits: bool) -> str:
    """Such as "It lost a node, and was started again." Empty for a job that nothing has interrupted."""
    if not interruptions:
        return ""
    counts = {cause: interruptions.count(cause) for cause in interruptions}
    events = " and ".join(_WORDS[cause] + (f" {count} times" if count > 1 else "") for cause, count in counts.items())
    if waits:
        return f"It {events}, and is back in the queue."
    return f"It {events}, and was started again." if attempts > len(interruptions) else f"It {events}."


def _requeues(seen: Sighting) -> int:
    return len(seen.measured) - (seen.phase is not Phase.QUEUED)


def _interruption(seen: Sighting, index: int, told: list[Interruption | None]) -> Interruption | None:
    is_requeued = index < _requeues(seen)
    state = seen.job.scheduler.state_in_output(seen.last_words.get(index, "")) if is_requeued else seen.state
    if state and state in _BY_STATE:
        return _BY_STATE[state]
    if not is_requeued and state is QueueState.COMPLETED:
        return None
    if cause := next((each for each in told if each in _BY_STATE.values()), None):
        return cause
    has_vanished = seen.phase is Phase.LOST and not seen.measured[index].is_closed
    if not (is_requeued or has_vanished or any(told)):
        return None
    had_warning = seen.measured[index].is_closed or state is not None or Interruption.REQUEUE in told
    return Interruption.REQUEUE if had_warning else Interruption.SUDDEN_STOP
