"""OpenPBS and PBS Professional: their options, states and refusals."""

import re

from runback.cluster.schedulers import Attempt, Options, Outlook, QueueRow, QueueState, Wait, clock_time
from runback.cluster.schedulers.layout import SiteLayout
from runback.cluster.schedulers.pbs_layout import PbsQueue, queues_reached, read_layout
from runback.cluster.schedulers.pbs_requests import amount, chunks, total
from runback.cluster.schedulers.qsub import ASK_FOR_LESS, COMMON_WAITS, Qsub

_LAYOUTS = ("l select", "l nodes", "l ncpus", "l mpiprocs")
_OF_A_CHUNK = ("l mem", "l vmem", "l ngpus", "l ompthreads", "l host", "l arch")
"""Given for the whole job, these can't stand beside `select`."""
_ASK_THE_SITE = "Ask the site why, or cancel it."
_WAITS = {
    r"^Can Never Run: (Insuff|Not enough|can't fit)": Wait(
        Outlook.NEVER, "it asks for more than its queue's nodes have", ASK_FOR_LESS
    ),
    r"^Can Never Run": Wait(Outlook.NEVER, "PBS has found no way to run it", _ASK_THE_SITE),
    r"too many failed attempts": Wait(Outlook.BLOCKED, "it failed to start many times", _ASK_THE_SITE),
    r"^held by the site": Wait(Outlook.BLOCKED, "the site holds it", _ASK_THE_SITE),
    **COMMON_WAITS,
    r"^start time": Wait(Outlook.IN_TURN, "it was told to start later"),
    r"Queue not started": Wait(
        Outlook.BLOCKED, "its queue is stopped", "Wait for the site, or submit it to another queue."
    ),
    r"limit (has been )?reached|has reached|would exceed": Wait(
        Outlook.IN_TURN, "running jobs fill a limit of the site's, so some have to end first"
    ),
    r"[Dd]edicated time|reservation|primetime": Wait(Outlook.IN_TURN, "the nodes are reserved for part of its time"),
    r"top job|strict sorted order": Wait(Outlook.IN_TURN, "other jobs come first"),
    r"Insufficient amount|Not enough|too few free|No available": Wait(Outlook.IN_TURN, "too few nodes are free"),
}
_ABOVE_A_LIMIT = Wait(Outlook.NEVER, "it alone asks for more than a limit of the site's allows", ASK_FOR_LESS)
_MEASURED_LIMIT = re.compile(r"on resource (\w+).*\(limit (\w*), asked ([^)]*)\)")
"""pbs.sh adds the numbers, which PBS leaves out. For a refusal, what was asked is the job's whole `-l`."""
_SUBMIT_LIMIT = re.compile(r"Maximum number of jobs|would exceed .*limit|not answering")
_NO_OTHER_JOB = "You have no other job"
_KILL_NOTICE = re.compile(r"PBS: job killed: (\w+)")
_LIMITS = {
    "walltime": QueueState.TIMEOUT,
    "cput": QueueState.TIMEOUT,
    "mem": QueueState.OUT_OF_MEMORY,
    "vmem": QueueState.OUT_OF_MEMORY,
    "node": QueueState.NODE_FAIL,
}
_EXIT_STATES = {
    "0": QueueState.COMPLETED,
    **dict.fromkeys(("", "137", "143", "265", "271"), QueueState.CANCELLED),  # It never ran, or got KILL or TERM.
    **dict.fromkeys(("-4", "-14", "-20"), QueueState.NODE_FAIL),
    **dict.fromkeys(("-26", "-27"), QueueState.OUT_OF_MEMORY),
    **dict.fromkeys(("-28", "-29"), QueueState.TIMEOUT),
}
_DELETED = "91"
"""The substate of a job that was deleted. Its exit status may still be 0."""


class Pbs(Qsub):
    name = "PBS"
    sign = "qstat --version 2>&1 | grep pbs_version"
    directive = "#PBS"
    launcher = "pbsdsh"
    own_variables = r"PBS_\w+"
    example = "-q workq -l select=2:ncpus=32:mpiprocs=32 -l walltime=02:00:00"
    # pbs.sh puts words for PBS's letters. No job that has ended is listed.
    states = {
        **dict.fromkeys(("QUEUED", "HELD", "WAITING", "TRANSITING"), QueueState.WAITING),
        **dict.fromkeys(("RUNNING", "EXITING"), QueueState.RUNNING),
        "SUSPENDED": QueueState.SUSPENDED,
    }
    flags = ("f", "h", "V", "z", "I", "X")
    lists = {"l": r",(?=\s*[\w.-]+=)", "W": r",(?=\s*\w+=)", "v": ","}
    not_one_job = ("J", "t", "I", "X")
    ours = ("C", "f", "j", "k", "R", "S", "z", "W block", "W sandbox")
    places = ("o", "e", "d", "w")
    waits = _WAITS
    name_options = {"partition": "q", "account": "A"}
    how_to_count_cores = "plain numbers in `-l select`, and a queue whose nodes are alike"
    not_inherited = ("a", "W depend")
    not_for_quick_runs = ("h", "r", "m", "M", "N")

    def take_option(self, name: str, rest: list[str]) -> tuple[str, str | None]:
        """Every name is one letter, so `-joe` is `-j oe`, and `-Vh` is two flags."""
        letter, attached = name[0], name[1:]
        if attached and letter not in self.flags:
            return letter, attached
        if attached:
            rest.insert(0, f"-{attached}")
        return super().take_option(letter, rest)

    def options_for(self, tasks: int | None, seconds: int | None) -> Options:
        options: Options = {"l select": f"{tasks}:ncpus=1:mpiprocs=1"} if tasks else {}
        return options | ({"l walltime": clock_time(seconds)} if seconds else {})

    def overlaid(self, below: Options, above: Options) -> Options:
        replaced = _LAYOUTS if above.keys() & _LAYOUTS else ()
        if "l select" in above:
            replaced += _OF_A_CHUNK
        elif replaced:
            replaced += ("l place",)
        return {name: value for name, value in below.items() if name not in replaced} | above

    def with_tasks(self, options: Options, ranks: int) -> Options:
        if options.keys() & _LAYOUTS or ranks == 1:
            return options
        if options.keys() & _OF_A_CHUNK:
            return options | {"l ncpus": str(ranks), "l mpiprocs": str(ranks)}
        return options | self.options_for(ranks, None)

    def arguments(self, options: Options, token: str) -> list[str]:
        """A job can see its tasks, and not its cores."""
        if (cores := total(options, "ncpus") or 1) > 1:
            options = options | {"v RUNBACK_CORES": str(cores)}
        return super().arguments(options, token)

    def task_count(self, options: Options) -> int | None:
        if not options.keys() & _LAYOUTS:
            return None
        tasks = [(copies, amount(asked.get("mpiprocs", asked.get("ncpus", "1")))) for copies, asked in chunks(options)]
        return sum(copies * (each or 0) for copies, each in tasks) or None

    def site_layout(self, described: str) -> SiteLayout:
        return read_layout(described, self.seconds)

    def most_cores(self, options: Options, layout: SiteLayout) -> int | None:
        queues = queues_reached(layout, self.names_in(options, "partition"))
        counts = [_most_cores_in(queue, options) for queue in queues]
        return None if None in counts or not total(options, "ncpus") else max(filter(None, counts))

    def time_limit(self, options: Options, listed: str | None) -> str | None:
        return listed or options.get("l walltime")

    def refusal_reason(self, text: str) -> str:
        reason = super().refusal_reason(text)
        if _SUBMIT_LIMIT.search(text) and not self.is_submit_limit(text):
            return f"it can never start, since it alone {reason}"
        return reason

    def is_submit_limit(self, refusal: str) -> bool:
        """PBS has the same words for a limit that other jobs fill, and for one that this job alone is above."""
        if measured := _MEASURED_LIMIT.search(refusal):
            resource, limit, request = measured.groups()
            if _is_above(total(self.named("l", request, {}), resource), limit):
                return False
        return bool(_SUBMIT_LIMIT.search(refusal)) and _NO_OTHER_JOB not in refusal

    def wait_of(self, row: QueueRow, limits: str = "") -> Wait | None:
        measured = _MEASURED_LIMIT.search(row.reason)
        if measured and _is_above(amount(measured[3]), measured[2]):
            return _ABOVE_A_LIMIT
        return super().wait_of(row, limits)

    def state_in_notice(self, notice: str) -> QueueState | None:
        limits = _KILL_NOTICE.findall(notice)
        return _LIMITS.get(limits[-1], QueueState.FAILED) if limits else None

    def state_in_accounts(self, accounts: str, job_id: str, token: str) -> QueueState | None:
        if not (row := _history_of(accounts, job_id, token)):
            return None
        word, status, substate, *_ = row
        if word != "FINISHED":
            return QueueState.OTHER
        state = _EXIT_STATES.get(status, QueueState.FAILED)
        is_own_end = state in (QueueState.COMPLETED, QueueState.FAILED)
        return QueueState.CANCELLED if is_own_end and substate == _DELETED else state

    def attempts_in_accounts(self, accounts: str, job_id: str, token: str) -> list[Attempt]:
        """PBS keeps only the figures of a job's last start."""
        match _history_of(accounts, job_id, token):
            case ["FINISHED", _, _, "1", walltime, cores] if walltime and cores.isdecimal():
                return [Attempt(self.seconds(walltime) or 0, int(cores))]
        return []


SCHEDULER = Pbs()


def _most_cores_in(queue: PbsQueue, options: Options) -> int | None:
    place = options.get("l place") or ""
    if queue.whole_nodes or "excl" in place or "#excl" in (options.get("l nodes") or ""):
        nodes = 1 if "pack" in place else total(options, "nodect") or 1  # Any chunk may get a node of its own.
        return nodes * queue.cpus_per_node if queue.cpus_per_node else None
    return sum(copies * (amount(asked.get("ncpus")) or queue.default_cpus or 1) for copies, asked in chunks(options))


def _is_above(asked: int | None, limit: str) -> bool:
    allowed = amount(limit)
    return asked is not None and allowed is not None and asked > allowed


def _history_of(accounts: str, job_id: str, token: str) -> list[str]:
    """The cells of its row of past_jobs, between the id and the name."""
    row = re.search(rf"^{re.escape(job_id)}\|((?:[^|\n]*\|){{6}}).*\.{token}$", accounts, re.MULTILINE)
    return row[1].split("|")[:-1] if row else []
