"""A poll, from the caller's wait down to the cluster and back: look, examine what has ended, judge, keep."""

import contextvars
import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, replace

from runback import calls
from runback.cluster.evidence import FetchedEvidence, found_in, reader
from runback.cluster.logins import LoginRefused
from runback.cluster.schedulers import QueueRow, Wait
from runback.cluster.shell import Message, ask, assignments, call
from runback.errors import RunbackError, Unreachable
from runback.jobs.attempts import is_worth_asking_why
from runback.jobs.lookup import Named, Target
from runback.jobs.past import measured_in, past_lines, with_best_state, with_past
from runback.jobs.records import QueueHint, Record, Stage, open_records
from runback.jobs.reports import MAX_LISTED_JOBS, MonitorReport
from runback.jobs.sighting import ExitRecord, Phase, Sighting, own_row, phase_of
from runback.jobs.verdicts import judge, kept_verdict
from runback.jobs.workload import Judgement, workload_named
from runback.settings import up_to_date
from runback.text import as_text

QUERY_EVERY_S = 30
EVIDENCE_GRACE_S = 90
"""How long a shared disk may take to show what a job wrote."""
_JUDGING_S = 25  # Past this, a reply gives the verdicts that it has.
_CHUNK = 100
_MOST_RUNNING_READ = 50
_GLANCE_S = 3
_SOON_S = 4  # Slurm weighs a new job within three seconds.
_OVER = (Phase.ENDED, Phase.LOST)
_NO_NEWS = (Phase.UNKNOWN, Phase.LOST, Phase.PURGED)


@dataclass(frozen=True)
class Rider:
    """More to ask about the jobs that a poll looks at, in the same call."""

    lines: Callable[[Sequence[Record]], str]
    answered: Callable[[Sequence[Message]], None]


def monitor(targets: Sequence[Target], wait_s: float = 0) -> list[MonitorReport]:
    """A report for each target, in order, for a caller who will see them."""
    named = [target for target in targets if isinstance(target, Named)]
    jobs = [each.job for each in named]
    reports = observe(jobs, wait_s, judging_s=_JUDGING_S)
    for name in {job.workload for job in jobs}:
        own = [index for index, job in enumerate(jobs) if job.workload == name]
        told = workload_named(name).for_caller([jobs[index] for index in own], [reports[index] for index in own])
        for index, report in zip(own, told, strict=True):
            reports[index] = report
    tell_after_reply([each.job for each, report in zip(named, reports, strict=True) if report.job_id])
    in_order = iter(reports)
    return [next(in_order).given_up().warned(each.warnings) if isinstance(each, Named) else each for each in targets]


def tell_after_reply(jobs: Sequence[Record]) -> None:
    """Once a caller has learnt a job's id, a submit after the job's end is no longer a retry."""

    def tell() -> None:
        with suppress(RunbackError, OSError), open_records() as records:  # Untold, a job is only found once more.
            records.told(untold)

    if untold := [job for job in jobs if not job.told]:
        calls.after_reply(tell)


def observe(
    jobs: Sequence[Record], wait_s: float = 0, judging_s: float = math.inf, rider: Rider | None = None
) -> list[MonitorReport]:
    """A report for each job, in order. With `wait_s`, not before a job ends that had not, or the time is up.

    Nobody is kept waiting for jobs that can never start.
    """
    reports = {job.token: kept_verdict(job) for job in jobs if job.stage is Stage.FINAL}
    groups: dict[object, dict[str, Record]] = {}
    for job in jobs:
        if job.stage is not Stage.FINAL:
            groups.setdefault((job.cluster, job.workload), {})[job.token] = job
    polls = [_Poll(list(group.values()), wait_s, judging_s, reports, rider) for group in groups.values()]
    if len(polls) == 1:
        polls[0].run()
    elif polls:
        _run_together(polls)
    return [reports[job.token] for job in jobs]


def observe_surely(jobs: Sequence[Record]) -> list[MonitorReport]:
    """For a caller who acts on the answer, and so can't do with a cluster that is silent."""
    reports = observe(jobs)
    for report in reports:
        if report.error_category == "host_unreachable":
            raise Unreachable(report.summary, " ".join(report.next_steps))
    return reports


def _run_together(polls: list["_Poll"]) -> None:
    """Look at every cluster, then wait on all of them at once."""
    shared = calls.Call()
    with calls.within(shared):
        contexts = [contextvars.copy_context() for _ in polls]
    with ThreadPoolExecutor(len(polls)) as pool:
        try:
            runs = [pool.submit(each.run, poll.run, True) for each, poll in zip(contexts, polls, strict=True)]
            while True:
                done, pending = wait(runs, timeout=0)
                ended = [run.result() for run in done]  # Each may raise.
                if not pending or (any(ended) and all(poll.has_looked for poll in polls)):
                    return
                calls.pause(0.05)
        finally:
            shared.cancelled.set()


class _Poll:
    """One cluster's jobs. A look is one call and one query of the scheduler, and another call if some have stopped."""

    def __init__(
        self,
        jobs: list[Record],
        wait_s: float,
        judging_s: float,
        reports: dict[str, MonitorReport],
        rider: Rider | None,
    ) -> None:
        self.has_looked = False
        self._rider = rider
        self._jobs = {job.token: job for job in jobs}
        self._reports = reports
        self._cluster = up_to_date(jobs[0].cluster)
        self._scheduler = jobs[0].scheduler
        self._wanted = workload_named(jobs[0].workload).wanted(jobs)
        self._deadline = time.monotonic() + wait_s
        self._judging_deadline = time.monotonic() + max(wait_s, judging_s)
        self._endings: dict[str, str] = {}

    def run(self, at_once: bool = False) -> bool:
        """Look until a live job has ended, or the time is up. The answer is whether one has."""
        awaited = [token for token, job in self._jobs.items() if job.is_live]
        rested = at_once or not awaited or time.time() - min(job.polled for job in self._jobs.values()) >= QUERY_EVERY_S
        watch_s = 0 if rested else self._next_watch()
        settling_s = 0.25
        while True:
            began = time.monotonic()
            phases = set()
            for sightings in self._examined(self._look(watch_s)):
                phases |= self._keep(sightings)
            self.has_looked = True
            ended = any(self._reports[token].ok is not None for token in awaited)
            may_end = any(not self._reports[token].never_starts for token in awaited)
            if ended or not may_end or time.monotonic() >= self._deadline:
                return ended
            for token in awaited[:MAX_LISTED_JOBS]:
                calls.progress(progress_line(self._reports[token]))
            watch_s = self._next_watch()
            if Phase.ENDING in phases:
                calls.pause(min(settling_s, watch_s))
                watch_s, settling_s = 0, settling_s * 1.5
            elif phases == {Phase.UNKNOWN}:  # Nothing is watching over there, and a site may ban hasty logins.
                calls.pause(max(0, min(began + QUERY_EVERY_S / 3, self._deadline) - time.monotonic()))
                watch_s = self._next_watch()

    def _next_watch(self) -> int:
        """A last stretch of under a minute is one piece, so that no two queries come close together."""
        left = max(0, self._deadline - time.monotonic())
        if all(job.queue_hint for job in self._jobs.values() if job.is_live):
            return math.ceil(min(_SOON_S, left))
        return QUERY_EVERY_S if left >= 2 * QUERY_EVERY_S else math.ceil(left)

    def _look(self, watch_s: int) -> list[Sighting]:
        """First the cluster watches the exit records for up to `watch_s`, and only then asks its scheduler."""
        jobs = list(self._jobs.values())
        looking = "".join(call("look", job.folder, job.token).rstrip() + ' "$1"\n' for job in jobs)
        lines = reader(self._wanted.running, self._wanted) + assignments(reads_left=_MOST_RUNNING_READ)
        lines += f"look_at_all() {{\n{looking}}}\n"
        if watch_s:
            known = [
                text for job in jobs if job.is_live for text in (job.state_folder, self._endings.get(job.token, ""))
            ]
            lines += call("watch", watch_s, max(_GLANCE_S, len(jobs)), *known)
        lines += "".join(call("attempts", job.folder, job.token) for job in jobs)
        lines += "".join(call("report_waits", site) for site in {job.site for job in jobs})
        lines += call("look_at_all", len(jobs) == 1)
        if left_open := [f"{job.folder}/.runback" for job in jobs if job.inputs.listing is None]:
            lines += call("chmod", "-f", "go=", "--", *left_open)  # An earlier release made them.
        lines += self._rider.lines(jobs) if self._rider else ""
        try:
            messages = ask(self._cluster, ["poll.sh", "evidence.sh"], lines, on_interim=self._tell_progress)
        except RunbackError as error:
            if isinstance(error, LoginRefused) and self._deadline < math.inf:
                self._deadline = 0  # The caller must hear of it now.
            return [Sighting(job, Phase.UNKNOWN, job.job_id, error=error) for job in jobs]
        if self._rider:
            self._rider.answered(messages)
        queues = {each.fields[0]: self._queue(each) for each in messages if each.kind in ("queue", "no_queue")}
        looks = {each.fields[0]: each.fields[1:] for each in messages if each.kind == "job"}
        found = found_in(messages)
        sightings = [
            _sighting(job, queues[job.site], found.get(job.token, FetchedEvidence()), *looks[job.token]) for job in jobs
        ]
        self._endings = {seen.job.token: seen.ending.text for seen in sightings}
        limits = {each.fields[0]: as_text(each.body) for each in messages if each.kind == "queue"}
        measured = measured_in(messages)
        return [
            replace(seen, wait=self._wait(seen, limits), measured=measured.get(seen.job.token, ()))
            for seen in sightings
        ]

    def _wait(self, seen: Sighting, limits: dict[str, str]) -> Wait | None:
        if seen.phase is Phase.QUEUED and seen.row:
            return self._scheduler.wait_of(seen.row, limits[seen.job.site])
        return None

    def _tell_progress(self, messages: list[Message]) -> None:
        for token, found in found_in(messages).items():
            if found.excerpts:
                job = self._jobs[token]
                calls.progress(progress_line(judge(Sighting(job, Phase.RUNNING, job.job_id, found=found)).report))

    def _queue(self, message: Message) -> dict[str, list[QueueRow]] | RunbackError:
        return self._scheduler.queue_rows(message.fields[1]) if message.kind == "queue" else no_queue(message)

    def _examined(self, sightings: list[Sighting]) -> Iterator[list[Sighting]]:
        """The sightings a few at a time, with the evidence on the jobs that are over, for as long as there is time."""
        live = [seen for seen in sightings if seen.phase not in _OVER]
        for start in range(0, len(live), _CHUNK):
            yield self._with_causes(live[start : start + _CHUNK])
        over = sorted((seen for seen in sightings if seen.phase in _OVER), key=lambda seen: seen.job.has_ended)
        for start in range(0, len(over), _CHUNK):
            if start and time.monotonic() > self._judging_deadline:
                self._reports |= {seen.job.token: _unjudged(seen) for seen in over[start:]}
                return
            yield self._with_evidence(over[start : start + _CHUNK])

    def _with_causes(self, sightings: list[Sighting]) -> list[Sighting]:
        """With what tells why some of these live jobs were put back in the queue."""
        if not (requeued := [seen for seen in sightings if is_worth_asking_why(seen)]):
            return sightings
        try:
            return with_past(sightings, ask(self._cluster, ["poll.sh"], past_lines(requeued)))
        except RunbackError:
            return sightings

    def _with_evidence(self, sightings: list[Sighting]) -> list[Sighting]:
        lines = reader(self._wanted.ended, self._wanted) + past_lines(sightings)
        for seen in sightings:
            job = seen.job
            lines += call("last_sizes", job.folder, job.token) + call("notice", job.folder, job.token)
            lines += call("attempts", job.folder, job.token) + call("evidence", job.folder, job.token, True)
        try:
            messages = ask(self._cluster, ["poll.sh", "evidence.sh"], lines)
        except RunbackError as error:
            return [replace(seen, phase=Phase.UNKNOWN, error=error) for seen in sightings]
        sizes = {each.fields[0]: _sizes(each.fields[1]) for each in messages if each.kind == "sizes"}
        notices = {each.fields[0]: each.fields[1] for each in messages if each.kind == "notice"}
        found = found_in(messages)
        return [
            with_best_state(
                replace(seen, found=found.get(seen.job.token, FetchedEvidence()), last_sizes=sizes[seen.job.token]),
                notices.get(seen.job.token, ""),
            )
            for seen in with_past(sightings, messages)
        ]

    def _keep(self, sightings: list[Sighting]) -> set[Phase]:
        """Judge first, so that the records are locked only to be written. Gives the phases that the jobs are in."""
        judged = [_judged(seen) for seen in sightings]
        self._reports |= {seen.job.token: judgement.report for seen, judgement in judged}
        try:
            with open_records() as records, records.transaction():
                for seen, judgement in judged:
                    job, report = records.get(seen.job.token), judgement.report
                    if job.verdict and (job.stage is Stage.FINAL or seen.phase in _NO_NEWS):
                        self._reports[job.token] = kept_verdict(job)
                    elif report.status in ("finished", "failed"):
                        learnt = {k: v for k, v in judgement.details.items() if v != seen.job.details.get(k)}
                        job = records.ended(job, seen.job_id, report.model_dump(), learnt, judgement.attempts)
                        job = records.settled(job) if _is_certain(seen, report) else job
                    elif report.status == "error" and job == seen.job and job.stage is Stage.SENDING:
                        job = records.held(job)
                    elif seen.job_id and seen.phase is not Phase.UNKNOWN:
                        since = (job.first_seen_over or time.time()) if seen.lacks_evidence else None
                        job = records.seen_live(job, seen.job_id, judgement.attempts, since, _hint(seen, report))
                    self._jobs[job.token] = job
        except RunbackError as error:
            warning = f"This answer was not kept. {error} {error.remedy}"
            for seen in sightings:
                self._reports[seen.job.token] = self._reports[seen.job.token].warned([warning])
        return {seen.phase for seen, _ in judged}


def _sighting(
    job: Record,
    queue: dict[str, list[QueueRow]] | RunbackError,
    found: FetchedEvidence,
    folder: str,
    noted_id: str,
    ending_text: str,
    age: str,
    earned: str,
) -> Sighting:
    ending = ExitRecord.parse(ending_text)
    job_id = noted_id.partition(";")[0] or job.job_id
    if isinstance(queue, RunbackError):
        return Sighting(job, Phase.UNKNOWN, job_id, ending=ending, error=queue)
    row = own_row(queue.get(job.token, []), job_id, ending)
    job_id = row.job_id if row else job_id
    if earned and (row is None or row.state.is_end):
        ending = ending.as_earned(earned)
    phase = phase_of(row, ending, has_folder=folder == "present", has_id=job_id is not None)
    if phase in _OVER:
        state = row.state if row and row.state.is_end and not ending.is_earned else ending.state
        return Sighting(job, phase, job_id, row, state, ending, ending.elapsed_s)
    return Sighting(job, phase, job_id, row, None, ending, int(age) if age else None, found)


def _judged(seen: Sighting) -> tuple[Sighting, Judgement]:
    """A failure is not called one while the scheduler holds the job, or while evidence may be on its way."""
    judgement = judge(seen)
    is_early = seen.is_still_queued or (seen.lacks_evidence and not _grace_is_over(seen.job))
    if seen.phase in (Phase.ENDED, Phase.LOST) and judgement.report.ok is False and is_early:
        seen = replace(seen, phase=Phase.ENDING)
        return seen, judge(seen)
    return seen, judgement


def _hint(seen: Sighting, report: MonitorReport) -> QueueHint | None:
    if report.never_starts:
        return QueueHint.NEVER_STARTS
    return QueueHint.NOT_WEIGHED if seen.has_no_reason and not seen.job.polled else None


def _is_certain(seen: Sighting, report: MonitorReport) -> bool:
    """Whether nobody need ask again."""
    if seen.ending.state is None or (seen.state and seen.state.may_be_requeued):
        return False
    return bool(report.ok) or _grace_is_over(seen.job)


def _grace_is_over(job: Record) -> bool:
    return job.first_seen_over is not None and time.time() - job.first_seen_over > EVIDENCE_GRACE_S


def _unjudged(seen: Sighting) -> MonitorReport:
    if seen.job.verdict:
        return kept_verdict(seen.job)
    summary = f"Job {seen.job_id} has ended, and there was no time yet to read its logs."
    report = MonitorReport(ok=None, status="unknown", summary=summary, next_steps=["Ask again."], next_poll_seconds=1)
    return report.about(seen.job)


def _sizes(text: str) -> dict[str, int]:
    rows = (line.split(" ", 2) for line in text.splitlines())
    return {row[2]: int(row[1]) for row in rows if len(row) == 3 and row[1].isdecimal()}


def no_queue(message: Message) -> Unreachable:
    return Unreachable("The scheduler did not answer.", "Ask again later.", log=message.fields[1][-1000:])


def progress_line(report: MonitorReport) -> str:
    share = "" if report.percent is None else f", {report.percent:.0f}%"
    news = " ".join(dict.fromkeys([report.summary, *report.warnings]))
    return f"Job {report.job_id or report.case_path}: {report.status}{share}, {news}"
