"""What one poll saw of a job, and where the scheduler's word and the job's own record together put it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Self

from runback.cluster.evidence import FetchedEvidence
from runback.cluster.schedulers import Attempt, QueueRow, QueueState, Wait
from runback.errors import RunbackError
from runback.jobs.records import Record
from runback.text import MB


class Phase(Enum):
    UNKNOWN = auto()
    UNSENT = auto()
    QUEUED = auto()
    RUNNING = auto()
    ENDING = auto()
    """The script has stopped, but it is too early to call that a failure."""
    ENDED = auto()
    LOST = auto()
    PURGED = auto()


@dataclass(frozen=True)
class ExitRecord:
    """A job's exit record, with the marks of a full disk and of our own cancel."""

    text: str = ""
    exit_code: int | None = None
    elapsed_s: int | None = None
    signalled: bool = False
    is_earned: bool = False
    """The script had ended by itself. Whatever stopped the job came during the step after it."""

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.match(r"(-?\d+) (\d+) ([01])", text)  # bash's `wait` can give -1 when a signal arrives.
        return cls(text, int(match[1]), int(match[2]), match[3] == "1") if match else cls(text)

    def as_earned(self, earned: str) -> Self:
        return replace(self.parse(earned), text=self.text, is_earned=True)

    @property
    def cancelled(self) -> bool:
        return "/cancelled" in self.text

    @property
    def no_room(self) -> bool:
        return "/no_room" in self.text

    @property
    def state(self) -> QueueState | None:
        if (self.signalled or self.cancelled) and not self.is_earned:
            return QueueState.CANCELLED
        if self.no_room or self.exit_code:
            return QueueState.FAILED
        return None if self.exit_code is None else QueueState.COMPLETED


@dataclass(frozen=True)
class MeterReading:
    """What meter.sh wrote of one attempt."""

    attempt: Attempt
    output_from: int
    """How long the job's output was when the attempt began."""
    is_closed: bool
    """The attempt is over, and the meter lived to say so."""


def meter_readings(text: str) -> list[MeterReading]:
    rows = (map(int, row) for row in re.findall(r"(\d+) +(\d+) +(\d+) +(\d+) ([01]),", text))
    return [
        MeterReading(Attempt(seconds, cores, round(peak_kb * 1024 / MB) or None), output_from, bool(closed))
        for seconds, cores, peak_kb, output_from, closed in rows
    ]


@dataclass(frozen=True)
class Sighting:
    job: Record
    phase: Phase
    job_id: str | None = None
    row: QueueRow | None = None
    state: QueueState | None = None
    """How it ended, by the best witness."""
    ending: ExitRecord = field(default_factory=ExitRecord)
    elapsed_s: int | None = None
    found: FetchedEvidence = field(default_factory=FetchedEvidence)
    last_sizes: dict[str, int] = field(default_factory=dict)
    """Of the job's newest files, as the compute node saw them at the end."""
    error: RunbackError | None = None
    wait: Wait | None = None
    measured: Sequence[MeterReading] = ()
    accounts: str = ""
    """What past_jobs printed, of this job and others."""
    last_words: dict[int, str] = field(default_factory=dict)
    """The end of the output of some attempts, by their index."""

    @property
    def queue_state(self) -> str | None:
        if self.state:
            return self.state.value
        return self.row.word if self.row else None

    @property
    def output_name(self) -> str:
        return self.job.scheduler.output_name(str(self.job_id))

    @property
    def time_limit_s(self) -> int | None:
        return self.job.scheduler.seconds(self.row.time_limit if self.row else self.job.time_limit)

    @property
    def is_still_queued(self) -> bool:
        return self.row is not None and not self.row.state.is_end

    @property
    def has_no_reason(self) -> bool:
        return self.phase is Phase.QUEUED and self.row is not None and not self.row.reason

    @property
    def is_suspended(self) -> bool:
        return self.row is not None and self.row.state is QueueState.SUSPENDED

    @property
    def lacks_evidence(self) -> bool:
        """The script ended well, or may have, but a shared disk doesn't show all that it wrote yet."""
        if self.row is None and self.state is None:
            return self.job.scheduler.forgets_at_once and self.found.started is not None
        read = (each for each in self.found.excerpts if each.modified)  # A mere name has no time.
        is_short = any(each.size < self.last_sizes.get(each.name, 0) for each in read)
        return self.state is QueueState.COMPLETED and (self.ending.exit_code is None or is_short)


def own_row(rows: Sequence[QueueRow], job_id: str | None, ending: ExitRecord) -> QueueRow | None:
    """A copy in a federation shows that the job exists, and counts only while nothing tells more."""
    ours = [row for row in rows if job_id in (None, row.job_id)]
    telling = [row for row in ours if row.state is not QueueState.COPY]
    if not telling and ending.state is None:
        telling = ours
    return telling[0] if telling else None


def phase_of(row: QueueRow | None, ending: ExitRecord, *, has_folder: bool, has_id: bool) -> Phase:
    if row is None and not has_id:
        return Phase.UNSENT
    if row is None or row.state.is_end:
        if not has_folder:
            return Phase.PURGED
        return Phase.ENDED if row or ending.state else Phase.LOST
    if row.state in (QueueState.WAITING, QueueState.COPY):
        return Phase.QUEUED
    if ending.state is None or row.state is not QueueState.RUNNING:
        return Phase.RUNNING
    # The record may be that of an attempt which a requeue killed, so only the scheduler can call it a failure.
    return Phase.ENDED if ending.state is QueueState.COMPLETED else Phase.ENDING
