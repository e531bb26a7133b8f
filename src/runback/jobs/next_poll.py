"""How long a caller should leave a job alone: no longer than the job still needs."""

import time

from runback.jobs.records import Record

SHORTEST_S = 30


def while_queued(job: Record, starts: float | None = None) -> int:
    """A start may come earlier than the scheduler expects, so the wait so far is a bound too."""
    waited = time.time() - job.created
    wait = min(waited, starts - time.time()) if starts else waited
    run = _estimate(job) or 0
    return _bounded(job, wait + min(run, job.scheduler.seconds(job.time_limit) or run))


def while_running(job: Record, elapsed_s: int, remaining_s: float | None, limit_s: int | None) -> int:
    """With nothing else to go by, a job needs as long again as it has run."""
    if remaining_s is None:
        estimate = _estimate(job) or 0
        remaining_s = estimate - elapsed_s if estimate > elapsed_s else elapsed_s
    return _bounded(job, min(remaining_s, limit_s - elapsed_s) if limit_s else remaining_s)


def _estimate(job: Record) -> float | None:
    return (job.trial or {}).get("estimated_s")


def _bounded(job: Record, needed_s: float) -> int:
    return round(min(job.cluster.poll_seconds, max(SHORTEST_S, needed_s)))
