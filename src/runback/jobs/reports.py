"""What the tools for jobs answer. A "case" is the folder on this machine that a job is made from."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, SerializerFunctionWrapHandler, field_validator, model_serializer

from runback.brevity import drop, drop_lines, drop_usual
from runback.errors import Failed, RunbackError
from runback.report import Cost, ExitStatus, Location, Report
from runback.text import lines_around

if TYPE_CHECKING:
    from runback.jobs.records import Record

MAX_ERROR_LOG = 2_000
MAX_LISTED_JOBS = 50
_LINES_OF_A_RUNNING_LOG = 4
_SHORT_FILE = 600
_HEADER = r"(?s)\A.*?FoamFile.*?\}[^\n]*\n"
_DICTIONARIES = r"(system|constant|\d[^/]*)/"
_IN_A_PROGRAMS_SOURCE = r"\s+From \S|\s+in file \S+ at line \d|#\d+ "

Status = Literal[
    "needs_input",
    "error",
    "failed",
    "uploading",
    "tried",
    "submitted",
    "queued",
    "running",
    "unknown",
    "finished",
    "cancelled",
    "downloading",
    "downloaded",
    "launched",
    "configured",
    "updated",
    "removed",
]


class StatusReport(Report):
    """`failed` blames the case or its job, `error` the operation. A report on many things may have no status."""

    NEVER_CUT: ClassVar[frozenset[str]] = Report.NEVER_CUT | {"case_path", "remote_case_dir"}
    ONLY_IF_SET: ClassVar[frozenset[str]] = frozenset({"missing", "cause_is_sure", "error_log", "error_summary"})
    """Callers take the mere presence of `error_log` for a failure."""

    status: Status | None = None
    missing: list[str] | None = None
    cause_is_sure: bool | None = None
    """For a job that failed: whether the evidence proves the cause that the next steps name."""
    error_log: str | None = None
    error_summary: str | None = None

    @field_validator("error_log")
    @classmethod
    def _short(cls, log: str | None) -> str | None:
        return log if log is None or len(log) <= MAX_ERROR_LOG else log[: MAX_ERROR_LOG - 1] + "…"

    @classmethod
    def failure(cls, status: Status, summary: str, category: str | None, steps: list[str], log: str = "") -> Self:
        return cls(
            ok=False,
            status=status,
            summary=summary,
            error_category=category,
            next_steps=steps,
            error_log=log.strip() or summary,
            error_summary=f"{summary}\nNext: {' '.join(steps)}",
        )

    @classmethod
    def error_fields(cls, error: RunbackError) -> dict[str, Any]:
        if error.missing:
            fields = super().error_fields(error)
            return {**fields, "status": "needs_input", "missing": error.missing, "error_category": None}
        status = "failed" if isinstance(error, Failed) else "error"
        return StatusReport.failure(status, str(error), error.category, error.next_steps, error.log).model_dump()

    @classmethod
    def like(cls, other: "StatusReport") -> Self:
        """The same answer, from another tool."""
        return cls.model_validate(other.model_dump())

    def warned(self, warnings: Sequence[str]) -> Self:
        return self.model_copy(update={"warnings": list(dict.fromkeys([*self.warnings, *warnings]))})

    def exit_status(self) -> ExitStatus:
        if self.error_category != "host_unreachable" and self.status in ("needs_input", "error"):
            return ExitStatus.WRONG_CALL
        return super().exit_status()

    def for_caller(self) -> dict[str, Any]:
        data = super().for_caller()
        return {name: value for name, value in data.items() if value is not None or name not in self.ONLY_IF_SET}

    def abridge(self, data: dict[str, Any]) -> None:
        super().abridge(data)
        drop(data, "error_summary")  # It is the summary, the place and the next steps once more.
        if self.cause_is_sure:
            drop_lines(data, "error_log", _IN_A_PROGRAMS_SOURCE)


class JobReport(StatusReport):
    ONLY_IF_SET: ClassVar[frozenset[str]] = StatusReport.ONLY_IF_SET | {"trial"}

    case_path: str | None = None
    remote_case_dir: str | None = None
    job_id: str | None = None
    next_poll_seconds: int | None = None
    trial: dict[str, Any] | None = None
    """What the trial before the job found."""

    def about(self, job: "Record") -> Self:
        named = self.named(case_path=job.source, remote_case_dir=job.folder, job_id=job.job_id)
        named.trial = job.trial
        return named

    def named(
        self, *, case_path: str | None = None, remote_case_dir: str | None = None, job_id: str | None = None
    ) -> Self:
        return self.model_copy(update={"case_path": case_path, "remote_case_dir": remote_case_dir, "job_id": job_id})

    def abridge(self, data: dict[str, Any]) -> None:
        super().abridge(data)
        drop(data, "trial.summary")

    def error_lines(self) -> str:
        return lines_in_case(self.case_path, self.error_location)


class SubmitReport(JobReport):
    tasks: int | None = None
    time_limit: str | None = None
    batch_id: str | None = None
    is_repeat: bool = False
    """An earlier call made this job."""
    retryable: bool = False
    """The site took no more jobs. The case is uploaded, and the same call again submits it."""
    trial_token: str | None = Field(default=None, exclude=True)
    """Of the quick run that is kept until this report has reached its reader."""

    def abridge(self, data: dict[str, Any]) -> None:
        super().abridge(data)
        drop(data, "tasks", "time_limit", "batch_id")
        drop_usual(data, is_repeat=False, retryable=False)


class MonitorReport(JobReport):
    ONLY_IF_SET: ClassVar[frozenset[str]] = JobReport.ONLY_IF_SET | {"interruptions"}

    queue_state: str | None = None
    starts_at: str | None = None
    """When the scheduler expects a waiting job to start."""
    attempts: int | None = None
    """How many times it has started."""
    interruptions: list[str] | None = None
    """What cut each attempt short."""
    cost: Cost | None = None
    progress: Any = None
    """In the workload's own terms."""
    log_tail: str | None = None
    result_bytes: int | None = None
    never_starts: bool = Field(default=False, exclude=True)

    def given_up(self) -> Self:
        """For a caller who would wait for ever. To all other code, a job that is in the queue is live, with no `ok`."""
        if not self.never_starts:
            return self
        failure = StatusReport.failure("queued", self.summary, "scheduler", self.next_steps)
        return self.model_copy(update={**failure.model_dump(exclude_unset=True), "cause_is_sure": True})

    @property
    def percent(self) -> float | None:
        return None

    @property
    def remaining_s(self) -> float | None:
        return None

    @property
    def own_peak_mb(self) -> float | None:
        """The most memory that the workload knows itself to have used."""
        return None

    @property
    def how_far(self) -> str:
        """A sentence for the verdict on a job that was stopped."""
        return ""

    def abridge(self, data: dict[str, Any]) -> None:
        super().abridge(data)
        drop(data, "interruptions")  # The summary tells them.
        drop_usual(data, attempts=1, queue_state="COMPLETED")
        abridge_log(self, data)


class Transferred(BaseModel):
    done_bytes: int = 0
    total_bytes: int | None = None
    percent: float = 0


class ValidationReport(Report):
    """The verdict of a user's own check, with what it has printed and drawn."""

    stdout_tail: str = ""
    images: list[str] = []


class DownloadReport(JobReport):
    NEVER_CUT: ClassVar[frozenset[str]] = JobReport.NEVER_CUT | {"local_path", "local_case_dir"}
    ONLY_IF_SET: ClassVar[frozenset[str]] = JobReport.ONLY_IF_SET | {"physics"}

    local_path: str | None = None
    local_case_dir: str | None = None
    result_bytes: int | None = None
    progress: Transferred | None = None
    physics: Any = None
    """That of the job's own report, if its workload gives one."""
    renamed: dict[str, str] = {}
    """Each name on the cluster that this machine can't hold, and the name that it has here."""
    stdout_tail: str = ""
    images: list[str] = []
    """Both are the validation's."""

    def abridge(self, data: dict[str, Any]) -> None:
        super().abridge(data)
        drop(data, "case_path", "local_case_dir", "physics")  # The monitor has told the physics.


class JobEntry(BaseModel):
    """One job of many. Fields without a value are left out."""

    model_config = ConfigDict(defer_build=True)

    case_path: str
    remote_case_dir: str | None = None
    job_id: str | None = None
    status: Status | None = None
    queue_state: str | None = None
    percent: int | None = None
    starts_at: str | None = None
    interruptions: list[str] | None = None
    submitted_at: str | None = None
    label: str | None = None
    set_entries: dict[str, Any] | None = None
    result_bytes: int | None = None
    downloaded: bool | None = None
    partly_downloaded: bool | None = None
    removed: bool | None = None
    retryable: bool | None = None
    trial: dict[str, Any] | None = None
    error_category: str | None = None
    error_log: str | None = None

    @model_serializer(mode="wrap")
    def _without_blanks(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in serialize(self).items() if value is not None}


class SharedFailure(BaseModel):
    """The jobs of a batch that failed in the same way."""

    count: int
    error_category: str | None
    cause_is_sure: bool | None = None
    error_summary: str


class BatchReport(StatusReport):
    """Past MAX_LISTED_JOBS, entries are left out, and `full_report` holds them all in the same shape."""

    NEVER_CUT: ClassVar[frozenset[str]] = StatusReport.NEVER_CUT | {"jobs", "grouped", "counts"}

    batch_id: str | None = None
    counts: dict[str, int] = {}
    failures: list[SharedFailure] = []
    each: Sequence[BaseModel] = Field(default=(), exclude=True)
    """Every job's own report or entry, uncut."""
    next_poll_seconds: int | None = None


class JobsReport(BatchReport):
    """The answer to a batch submit, and to a listing."""

    jobs: list[JobEntry] = []


class GroupedReport(BatchReport):
    """The answer to a batch monitor. The five statuses of a job are always keys."""

    grouped: dict[str, list[JobEntry]] = {}
    result_bytes: int | None = None
    """Of all the finished jobs together."""
    cost: Cost | None = None
    """Of all the jobs together, so far."""


def abridge_log(report: StatusReport, data: dict[str, Any]) -> None:
    """The end of a log is for watching a run, and for finding a cause that is not known."""
    if report.ok is None:
        data["log_tail"] = "\n".join((data.get("log_tail") or "").splitlines()[-_LINES_OF_A_RUNNING_LOG:])
    elif report.ok or report.cause_is_sure or report.error_category in ("unphysical", "validation_error"):
        drop(data, "log_tail")


def lines_in_case(case: str | None, place: Location | None) -> str:
    """What comes from a cluster may name any file here, and a script may hold a key. So only dictionaries count.

    Where the line is not known, a short file is given whole.
    """
    if not (case and place and os.path.isfile(os.path.join(case, "system", "controlDict"))):
        return ""
    folder = Path(case).resolve()
    file = (folder / place.file).resolve()
    if folder not in file.parents or not re.match(_DICTIONARIES, file.relative_to(folder).as_posix()):
        return ""
    if place.line:
        return lines_around(file, place.line)
    body = re.sub(_HEADER, "", lines_around(file, 1, reach=_SHORT_FILE))
    return body if len(body) <= _SHORT_FILE else ""
