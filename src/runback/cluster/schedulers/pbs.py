"""OpenPBS and PBS Professional: their options, states and refusals."""

import re

from runback.cluster.schedulers import SBATCH_ARGS, Options, Outlook, QueueState, Wait, clock_time
from runback.cluster.schedulers.qsub import Qsub

_LAYOUTS = ("l select", "l nodes", "l ncpus", "l mpiprocs")
_OF_A_CHUNK = ("l mem", "l vmem", "l ngpus", "l ompthreads", "l host", "l arch")
"""Given for the whole job, these can't stand beside `select`."""
_WAITS = {
    r"Can Never Run": Wait(
        Outlook.NEVER,
        "it asks for more than the cluster has",
        f"Cancel it and submit it with smaller {SBATCH_ARGS}.",
    ),
    r"too many failed attempts": Wait(
        Outlook.BLOCKED, "it failed to start many times", "Ask the site why, or cancel it."
    ),
    r"^held": Wait(
        Outlook.BLOCKED, "it is held, or waits for another job", "Release it with `qrls`, wait, or cancel it."
    ),
    r"Queue not started": Wait(
        Outlook.BLOCKED, "its queue is stopped", "Wait for the site, or submit it to another queue."
    ),
}
_SUBMIT_LIMIT = re.compile(r"Maximum number of jobs|would exceed .*limit|not answering")
_KILL_NOTICE = re.compile(r"PBS: job killed: (\w+)")
_LIMITS = {
    "walltime": QueueState.TIMEOUT,
    "cput": QueueState.TIMEOUT,
    "mem": QueueState.OUT_OF_MEMORY,
    "vmem": QueueState.OUT_OF_MEMORY,
}
_EXIT_STATES = {
    "0": QueueState.COMPLETED,
    **dict.fromkeys(("", "137", "143", "265", "271"), QueueState.CANCELLED),  # It never ran, or got KILL or TERM.
    **dict.fromkeys(("-4", "-14", "-20"), QueueState.NODE_FAIL),
    **dict.fromkeys(("-26", "-27"), QueueState.OUT_OF_MEMORY),
    **dict.fromkeys(("-28", "-29"), QueueState.TIMEOUT),
}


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
    }
    flags = ("f", "h", "V", "z", "I", "X")
    lists = {"l": r",(?=\s*[\w.-]+=)", "W": r",(?=\s*\w+=)", "v": ","}
    not_one_job = ("J", "t", "I", "X")
    ours = ("C", "f", "j", "k", "R", "S", "z", "W block", "W sandbox")
    places = ("o", "e", "d", "w")
    waits = _WAITS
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

    def task_count(self, options: Options) -> int | None:
        if select := options.get("l select"):
            return sum(_tasks_of(chunk, "mpiprocs", "ncpus") for chunk in select.split("+"))
        if nodes := options.get("l nodes"):
            return sum(_tasks_of(chunk, "mpiprocs", "ppn") for chunk in nodes.split("+"))
        count = options.get("l mpiprocs") or options.get("l ncpus") or "1"
        return int(count) if count.isdecimal() and options.keys() & _LAYOUTS else None

    def time_limit(self, options: Options, listed: str | None) -> str | None:
        return listed or options.get("l walltime")

    def refusal_reason(self, text: str) -> str:
        lines = [line.strip() for line in text.splitlines() if line.strip()] or [""]
        own = [line.removeprefix("qsub:").strip() for line in lines if line.startswith("qsub:")]
        return (own or [line for line in lines if not re.match(r"usage:|\[|qsub ", line)] or lines)[-1]

    def is_submit_limit(self, refusal: str) -> bool:
        return bool(_SUBMIT_LIMIT.search(refusal))

    def state_in_notice(self, notice: str) -> QueueState | None:
        limits = _KILL_NOTICE.findall(notice)
        return _LIMITS.get(limits[-1]) if limits else None

    def state_in_accounts(self, accounts: str, job_id: str, token: str) -> QueueState | None:
        row = re.search(rf"^{re.escape(job_id)}\|(\w+)\|(-?\d*)\|.*\.{token}$", accounts, re.MULTILINE)
        if row is None:
            return None
        return _EXIT_STATES.get(row[2], QueueState.FAILED) if row[1] == "FINISHED" else QueueState.OTHER


SCHEDULER = Pbs()


def _tasks_of(chunk: str, *names: str) -> int:
    """Of one part of `select`, such as 2:ncpus=8:mpiprocs=4. The first of the names that it has gives the tasks."""
    copies = re.match(r"(\d+)(:|$)", chunk)
    counts = (re.search(rf"\b{name}=(\d+)", chunk) for name in names)
    return int(copies[1] if copies else 1) * next((int(count[1]) for count in counts if count), 1)
