"""The record of one job."""

import secrets
import time
from enum import StrEnum
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from runback.cluster.schedulers import Attempt, Options, Scheduler, scheduler_of
from runback.jobs.background import Process
from runback.jobs.cost import cost_of
from runback.jobs.inputs import JobInputs
from runback.report import Cost
from runback.settings import Cluster

HALF_A_TOKEN = 8


class Stage(StrEnum):
    SENDING = "sending"
    """The scheduler may have it."""
    HELD = "held"
    """The scheduler doesn't have it."""
    OVER_LIMIT = "over_limit"
    """Held, and uploaded, because the site takes no more jobs for now."""
    SUBMITTED = "submitted"
    ENDED = "ended"
    """It has a verdict, which a requeue or late evidence may still change."""
    FINAL = "final"


class QueueHint(StrEnum):
    """With either, no long wait for the job may begin."""

    NOT_WEIGHED = "not_weighed"
    """It is new, and the scheduler has not yet said why it waits."""
    NEVER_STARTS = "never_starts"


def new_token(key: str) -> str:
    return secrets.token_hex(HALF_A_TOKEN // 2) + key[:HALF_A_TOKEN]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    token: str
    """Its `short_name`, then its `key`. Its name in the queue ends with it."""
    workload: str
    details: dict[str, Any] = {}
    """The workload's own."""
    label: str | None = None
    cluster: Cluster
    source: str
    """The folder on this machine that the job was made from."""
    base: str
    folder: str
    root: str
    """The top of what was uploaded: the folder, or the one that it shares with its extra paths."""
    script: str
    inputs: JobInputs = JobInputs()
    fingerprint: str
    """Equal for the same inputs, sent to the same place to be run in the same way."""
    upload: str
    """Shared by the jobs that one call made."""
    options: Options
    continued: bool = False
    resumes: str | None = None
    """The token of the job that began the run which this one carries on."""
    forced: bool = False
    """It was made with `resubmit`."""
    adopted: bool = False
    """This record was taken from the job's folder."""
    is_quick: bool = False
    """A quick run is none of the user's jobs. Its record goes once its result has been taken."""
    trial: dict[str, Any] | None = None
    """What the trial before it found."""
    created: float = Field(default_factory=time.time)

    stage: Stage = Stage.SENDING
    sender: Process | None = None
    job_id: str | None = None
    site: str = ""
    """Which cluster took the job, where one login serves several."""
    time_limit: str | None = None
    told: bool = False
    """Whether a reply with the job's id has gone out to any caller."""
    polled: float = 0
    queue_hint: QueueHint | None = None
    """What the last poll found."""
    first_seen_over: float | None = None
    verdict: dict[str, Any] | None = None
    attempts: tuple[Attempt, ...] = ()
    """Each time that it has started, as of the last poll. The jobs of earlier releases have none."""
    downloads: tuple[str, ...] = ()
    """The folders on this machine that its results were brought to."""
    removed: bool = False
    """We have freed its folder on the cluster."""

    @property
    def short_name(self) -> str:
        """Random digits, for the name of its folder."""
        return self.token[:HALF_A_TOKEN]

    @property
    def key(self) -> str:
        """Of what the job runs. By it another machine finds the same job in the queue."""
        return self.token[HALF_A_TOKEN:]

    @property
    def scheduler(self) -> Scheduler:
        return scheduler_of(self.cluster)

    @property
    def cost(self) -> Cost | None:
        return cost_of(self.attempts)

    @property
    def state_folder(self) -> str:
        return f"{self.folder}/.runback/{self.token}"

    @property
    def is_being_sent(self) -> bool:
        return self.stage is Stage.SENDING and self.sender is not None and self.sender.is_alive()

    @property
    def is_held(self) -> bool:
        return self.stage in (Stage.HELD, Stage.OVER_LIMIT)

    @property
    def is_live(self) -> bool:
        return self.stage in (Stage.SENDING, Stage.SUBMITTED)

    @property
    def never_starts(self) -> bool:
        return self.is_live and self.queue_hint is QueueHint.NEVER_STARTS

    @property
    def has_ended(self) -> bool:
        return self.stage in (Stage.ENDED, Stage.FINAL)

    @property
    def has_finished(self) -> bool:
        return self.verdict is not None and self.verdict["status"] == "finished"
