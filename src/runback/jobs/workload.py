"""What a kind of work, such as a simulation or a script, must tell `jobs` so that it can be run as a job."""

import importlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from pydantic import BaseModel, ConfigDict

from runback.cluster.evidence import EvidenceRequests, FetchedEvidence
from runback.cluster.fetch import RemoteFile
from runback.cluster.schedulers import Attempt
from runback.cluster.upload import Item
from runback.jobs.records import Record
from runback.jobs.reports import MonitorReport, SubmitReport
from runback.jobs.sighting import Sighting
from runback.report import Report
from runback.settings import Cluster

TrialMode = Literal["before", "only", "no"]


class JobRequest(BaseModel):
    """One job that a caller wants."""

    model_config = ConfigDict(frozen=True)

    source: str
    """The folder or file on this machine that it is made from."""
    label: str | None = None
    choices: dict[str, Any] = {}
    """In the workload's own terms."""
    also_reads: list[str] = []
    """Files outside that folder on which the job depends."""


class SubmitRequest(BaseModel):
    model_config = ConfigDict(frozen=True)

    workload: str
    orders: list[JobRequest]
    sbatch_args: list[str] = []
    resubmit: bool = False
    extra_paths: list[str] = []
    continue_from: list[str] = []
    """Remote folders, job ids or batch ids. Among several jobs, each order continues its own."""
    trial: TrialMode | None = None
    """None leaves it to the cluster's settings."""
    are_variants: bool = False
    """The orders differ little, so one's trial serves for all."""

    def wants_trial(self, cluster: Cluster) -> bool:
        return self.trial != "no" if self.trial else bool(cluster.quick_runs or cluster.quick_args)


@dataclass(frozen=True)
class TrialEvidence:
    notes: str
    """What the trial's run.sh wrote into its file `notes`, after a line with its `real_folder`."""
    found: FetchedEvidence
    folder: str
    obstacle: str | None
    """Why the whole quick run did not end by itself."""
    has_its_tasks: bool
    """Whether the quick run had as many tasks as the job will have."""


class TrialOutcome(BaseModel):
    passed: bool | None
    """None if the trial could not finish, or proves nothing."""
    summary: str
    facts: dict[str, Any] = {}
    """In the workload's own terms, with `estimated_s` for the job's time."""
    warnings: list[str] = []
    refusal: SubmitReport | None = None

    def shown(self) -> dict[str, Any]:
        return {"passed": self.passed, "summary": self.summary, **self.facts}


class Trial(Protocol):
    """A short run of a job, in a copy of its folder, before the queue."""

    objection: SubmitReport | None
    """Why the job may not run, unless its trial passes."""
    untried: str | None
    """Why there can be no trial, in words for `unfinished`."""
    files: dict[str, str]
    """Kept in a folder OWN. `bash OWN/run.sh OWN TOP_OF_THE_COPY SECONDS` runs in the copy, and fails if it did."""
    wanted: EvidenceRequests

    def judge(self, seen: TrialEvidence) -> TrialOutcome: ...

    def unfinished(self, why: str) -> TrialOutcome:
        """`why` follows the words "The trial"."""
        ...


@dataclass(frozen=True)
class JobPlan:
    script: str
    action: str
    """Completes "Job 12 ...", as "runs Allrun" does."""
    items: list[Item]
    """What is uploaded, named from the job's folder."""
    run_files: dict[str, str]
    """Kept in the job's state folder. The job runs `bash STATE/run.sh STATE JOB_ID REQUEUED` in its folder.

    Then comes `bash STATE/after.sh STATE SECONDS`, if there is one, whose failure is not the job's.
    If `watched` names files, each with a NUL after it, the job notes what its script did to them: see rewritten.sh.
    """
    identity: tuple[object, ...]
    """A name, a `content_hash`, and whatever else tells two jobs apart. It is stored, so it must not drift."""
    originals: dict[str, str] = field(default_factory=dict)
    deleted: tuple[str, ...] = ()
    """Both as in `JobInputs`."""
    kept: Collection[str] = ()
    """The names of the items whose content is also kept on this machine."""
    ranks: int = 1
    ranks_are_fixed: bool = True
    """False if the script fits itself to the tasks that the job gets."""
    directives: str = ""
    """The text in which the scheduler looks for its own lines."""
    details: dict[str, Any] = field(default_factory=dict)
    for_a_repeat: dict[str, Any] = field(default_factory=dict)
    """The details that an earlier job takes on, if this plan turns out to repeat it."""
    resumes: Record | None = None
    """The job that began the run which this one carries on. Its resources are inherited."""
    changed_source: str = ""
    """What the planning has changed in the user's own files, as a sentence."""
    once_tried: "Callable[[], JobPlan | SubmitReport] | None" = None
    """Changes the user's own files, and plans the job anew. It waits for the trial to pass."""
    note: str = ""
    """More for the receipt's summary."""
    warnings: list[str] = field(default_factory=list)
    workload: str | None = None
    """Set if the plan may be handed on by another workload than the one that judges the job."""
    trial: Trial | None = None


@dataclass(frozen=True)
class Judgement:
    report: MonitorReport
    details: dict[str, Any]
    """Replaces the record's, once the job has ended."""
    attempts: tuple[Attempt, ...] = ()
    """A workload leaves this out."""


class Workload(Protocol):
    restart_advice: str
    repeat_warning: str
    """With a `{}` for the id of the job that a repeated call has found."""

    @property
    def report_type(self) -> type[MonitorReport]: ...

    def plan(
        self, order: JobRequest, request: SubmitRequest, history: Sequence[Record], cluster: Cluster
    ) -> JobPlan | SubmitReport:
        """`history` holds the jobs of the folder that is continued, if any. A report tells why the job can't run."""
        ...

    def pack_extra(self, path: Path, sources: Collection[Path]) -> tuple[list[Item], list[str]]:
        """The items of one of the `extra_paths`, and warnings."""
        ...

    def wanted(self, jobs: Sequence[Record]) -> EvidenceRequests: ...

    def judge(self, seen: Sighting) -> Judgement:
        """How far a running job is, or the verdict on one that ended by itself."""
        ...

    def for_caller(self, jobs: Sequence[Record], reports: Sequence[MonitorReport]) -> list[MonitorReport]:
        """The reports, with whatever is added anew each time and is no part of a job's stored verdict."""
        ...

    def only_latest(self, files: Sequence[RemoteFile]) -> list[RemoteFile]:
        """The files without the earlier states of the results."""
        ...

    def validate(self, results: Path, history: Sequence[Record]) -> Report | None:
        """None if the user gave no check."""
        ...


def workload_named(name: str) -> Workload:
    """A record names its workload, which stands above this package and so can't be imported at the top."""
    return importlib.import_module(f"runback.{name}.workload").WORKLOAD
