"""What Runback needs of a scheduler. Each is a pair of files here, NAME.py and NAME.sh, which the settings name.

NAME.sh runs on the cluster. A SITE tells clusters apart where one login serves several, and is else empty.

    submit_job TOKEN OPTION...   In the job's folder: queue .runback/TOKEN/job.sh.
    try_options OPTION...        Succeed if a job with these options would be taken, and say so. Queue nothing.
    list_jobs SITE               Print ID|STATE|TIME LIMIT|REASON|NAME for the user's jobs. Fail if nobody answers.
                                 Before NAME may stand starts=SECONDS SINCE 1970|, for when a job is expected to start.
    list_limits SITE ROWS        Optional: print what wait_of needs to know beyond those rows.
    cancel_jobs SITE ID...
    past_jobs SITE IDS           Print what the accounts hold of these jobs, or nothing.
    describe_site SITE           Print the partitions, accounts and limits, for `site_layout`. Optional.
    run_at_once OPTION... -- COMMAND...   Run a command on a node, if one is free within seconds. Optional.
    id_line                      Matches the line of submit_job's reply whose second group is ID or ID;SITE.
    sure_refusal, lost_reply     Match a reply after which the job surely isn't queued, and one after which it may be.

It is also the start of job.sh, where `token` is set, so loading it must run nothing.

    enter_job                    Be in the job's folder. Set `id`, and `output` to the file that gets all output.
                                 Set `cores` too, unless the job has one core for each line of list_hosts.
    list_hosts                   Print the host of each task.

What the scheduler says of a job's end, outside its output, goes in the file .runback/TOKEN/notice.
"""

import importlib
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from functools import cache
from importlib import resources

from runback.cluster.schedulers.layout import SiteLayout
from runback.errors import WrongCall
from runback.settings import SCHEDULERS, Cluster
from runback.wording import option

Options = dict[str, str | None]
"""A scheduler's own options, by name."""
SBATCH_ARGS = option("sbatch_args")


class QueueState(StrEnum):
    """How a job stands with any scheduler. The words for the ends are also those that reports give."""

    WAITING = "WAITING"
    RUNNING = "RUNNING"
    SUSPENDED = "SUSPENDED"
    OTHER = "OTHER"
    """A word that we don't know. That is never an end."""
    COPY = "COPY"
    """A row that only says that another cluster of a federation took the job."""
    COMPLETED = "COMPLETED"
    FAILED = "FAILED"
    CANCELLED = "CANCELLED"
    TIMEOUT = "TIMEOUT"
    OUT_OF_MEMORY = "OUT_OF_MEMORY"
    NODE_FAIL = "NODE_FAIL"
    PREEMPTED = "PREEMPTED"
    BOOT_FAIL = "BOOT_FAIL"
    DEADLINE = "DEADLINE"

    @property
    def is_end(self) -> bool:
        return self not in (self.WAITING, self.RUNNING, self.SUSPENDED, self.OTHER, self.COPY)

    @property
    def may_be_requeued(self) -> bool:
        return self in (QueueState.NODE_FAIL, QueueState.PREEMPTED)


@dataclass(frozen=True)
class QueueRow:
    job_id: str
    state: QueueState
    word: str
    """The scheduler's own word for the state."""
    time_limit: str = ""
    reason: str = ""
    starts: int | None = None
    """In seconds since 1970."""


class Outlook(Enum):
    IN_TURN = auto()
    """The job starts by itself."""
    BLOCKED = auto()
    """It starts only after somebody has acted: the user, or the site."""
    NEVER = auto()
    """It can't start as it was submitted. Nothing waits for such a job, so this needs proof."""


@dataclass(frozen=True)
class Wait:
    """Why a job is still in the queue."""

    outlook: Outlook
    why: str
    """Follows "Job 12 is waiting:", "Job 12 can't start now:" or "Job 12 can never start:"."""
    remedy: str = ""
    is_held: bool = False


class Interruption(StrEnum):
    """What took a job's nodes from it."""

    NODE_FAILURE = "node_failure"
    PREEMPTION = "preemption"
    REQUEUE = "requeue"
    """The job was put back in the queue, and nothing tells why."""
    SUDDEN_STOP = "sudden_stop"
    """It got no signal first, and nothing tells why."""


@dataclass(frozen=True)
class Attempt:
    """One start of a job. It is part of the job's stored record."""

    elapsed_s: int
    cores: int
    peak_memory_mb: int | None = None
    interruption: Interruption | None = None


@dataclass(frozen=True)
class ResourceRequest:
    """All that has a say in a job's resources, the strongest first."""

    asked: Iterable[str]
    script_name: str
    script_text: str
    inherited: Options
    """Of the job that this one restarts."""
    configured: Iterable[str]
    ranks: int
    """How many the script starts."""
    job_name: str


@dataclass(frozen=True)
class Resources:
    options: Options
    site: str = ""
    warnings: list[str] = field(default_factory=list)


class NotOneJob(WrongCall):
    def __init__(self, flag: str, source: str) -> None:
        remedy = "Remove it. To run many cases, submit them as a batch."
        super().__init__(f"{flag} in {source} can't be used: each case is one ordinary job.", remedy)


class Scheduler(ABC):
    name: str
    program: str
    """The command that takes jobs."""
    sign: str
    """A shell command that succeeds where this scheduler is installed."""
    states: Mapping[str, QueueState]
    directive: str
    """What its lines in a script start with."""
    launcher: str
    """Its own command for starting tasks."""
    own_variables: str
    """A pattern for the names of the variables that it sets in a job."""
    not_inherited: tuple[str, ...]
    """The options that a restart doesn't take over."""
    not_for_quick_runs: tuple[str, ...]
    """Those that a quick run leaves out as well: they would hold it back, repeat it, or send mail."""
    name_options: Mapping[str, str] = {}
    """The options that name a `partition`, an `account` and a `qos`, by those words."""
    how_to_count_cores = "the number of tasks and of nodes"
    """What to give when `most_cores` can't tell."""
    waits: Mapping[str, Wait]
    """Patterns for the reasons of list_jobs, and what each means. The first that is found counts."""
    has_queue = True
    forgets_at_once = False
    """Whether a job leaves the listing as it ends, when a shared disk may not show its exit record yet."""

    @property
    def key(self) -> str:
        """Its name in the settings."""
        return type(self).__module__.rpartition(".")[2]

    @abstractmethod
    def parse_options(self, words: Iterable[str], source: str) -> Options: ...

    @abstractmethod
    def words(self, options: Options) -> list[str]:
        """The options as a command line."""

    @abstractmethod
    def options_for(self, tasks: int | None, seconds: int | None) -> Options:
        """Those that ask for so many tasks and so much time."""

    @abstractmethod
    def merged(self, layers: Sequence[Options], request: ResourceRequest) -> Resources:
        """A job's options. Each layer wins over those before it."""

    @abstractmethod
    def arguments(self, options: Options, token: str) -> list[str]:
        """For submit_job. They give the job a name that ends in a dot and the token."""

    @abstractmethod
    def task_count(self, options: Options) -> int | None: ...

    @abstractmethod
    def time_limit(self, options: Options, listed: str | None) -> str | None:
        """As it was asked for, or else as the queue `listed` it."""

    @abstractmethod
    def seconds(self, time_limit: str | None) -> int | None: ...

    @abstractmethod
    def output_name(self, job_id: str) -> str:
        """The file in the job's folder that gets its output and errors."""

    @abstractmethod
    def refusal_reason(self, text: str) -> str: ...

    def right_spelling(self, refusal: str) -> str:
        """A sentence, if the scheduler could not even read an option."""
        return ""

    def directive_lines(self, text: str) -> list[str]:
        """Unlike the schedulers themselves, this also finds those that follow the first command."""
        return re.findall(rf"^{re.escape(self.directive)}[ \t]+(.*)", text, re.MULTILINE)

    def script_options(self, text: str, name: str) -> Options:
        words: list[str] = []
        for line in self.directive_lines(text):
            try:
                words += shlex.split(re.sub(r"(^|\s)#.*", "", line))
            except ValueError as error:
                problem = f"The line `{self.directive} {line}` of {name} can't be read: {error}."
                raise WrongCall(problem, "Correct it.") from None
        return self.parse_options(words, f"the {self.directive} lines of {name}")

    def resources(self, request: ResourceRequest) -> Resources:
        from runback.cluster.schedulers.foreign import script_options_for

        scripted, warnings = script_options_for(self, request)
        layers = (
            self.parse_options(request.configured, "the cluster's sbatch_args"),
            {name: value for name, value in request.inherited.items() if name not in self.not_inherited},
            scripted,
            self.parse_options(request.asked, SBATCH_ARGS),
        )
        resources = self.merged(layers, request)
        resources.warnings.extend(warnings)
        return resources

    def launch_files(self) -> dict[str, str]:
        """What submit_job needs beside job.sh."""
        return {}

    def site_layout(self, described: str) -> SiteLayout:
        """From what describe_site printed."""
        return SiteLayout()

    def names_in(self, options: Options, kind: str) -> list[str]:
        """The partitions, accounts or QOS that the options name. qsub may add a server or host after an @."""
        names = options.get(self.name_options.get(kind, "")) or ""
        return [name.partition("@")[0] for name in names.split(",") if name]

    def most_cores(self, options: Options, layout: SiteLayout) -> int | None:
        """The most that such a job may be charged for, with the idle cores of whole nodes. None if unknown."""
        return None

    def is_submit_limit(self, refusal: str) -> bool:
        """Whether the same job will be taken once others have ended."""
        return False

    def wait_of(self, row: QueueRow, limits: str = "") -> Wait | None:
        """None if its reason is not known here. `limits` is what list_limits printed."""
        return next((wait for pattern, wait in self.waits.items() if re.search(pattern, row.reason)), None)

    def state_in_output(self, output: str) -> QueueState | None:
        """How the job was killed, if its output tells. That is there long after the queue forgot."""
        return None

    def state_in_notice(self, notice: str) -> QueueState | None:
        """The limit that the job ran into, if its notice tells."""
        return None

    def state_in_accounts(self, accounts: str, job_id: str, token: str) -> QueueState | None:
        """From what past_jobs printed."""
        return None

    def attempts_in_accounts(self, accounts: str, job_id: str, token: str) -> list[Attempt]:
        """From what past_jobs printed, oldest first. They correct what the job measured itself."""
        return []

    def variables(self, cluster: Cluster) -> dict[str, object]:
        """What is set before NAME.sh is loaded."""
        return {"program": self.program, "ended_words": [word for word, state in self.states.items() if state.is_end]}

    def functions(self) -> str:
        return shell_file(f"{self.key}.sh")

    def queue_rows(self, text: str) -> dict[str, list[QueueRow]]:
        """The rows of list_jobs, by the token that ends each job's name."""
        rows: dict[str, list[QueueRow]] = {}
        for job_id, word, limit, reason, starts, token in _ROW.findall(text):
            state = self.states.get(word, QueueState.OTHER)
            row = QueueRow(job_id, state, word, limit, "" if reason == "None" else reason, int(starts or 0) or None)
            rows.setdefault(token, []).append(row)
        return rows


_ROW = re.compile(r"^ *([^|\s]+)\|(\w+)\|([^|\n]*)\|([^|\n]*)\|(?:starts=(\d+)\|)?.*\.(\w+) *$", re.MULTILINE)


def scheduler_of(cluster: Cluster) -> Scheduler:
    return _named(cluster.scheduler)


def all_schedulers() -> list[Scheduler]:
    return [_named(key) for key in SCHEDULERS]


def _named(key: str) -> Scheduler:
    return importlib.import_module(f"{__name__}.{key}").SCHEDULER


def clock_time(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


@cache
def shell_file(name: str) -> str:
    return (resources.files(__name__) / name).read_text(encoding="utf-8")
