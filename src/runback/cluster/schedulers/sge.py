"""Grid Engine and its descendants: their options, states and refusals."""

import re

from runback.cluster.schedulers import Attempt, Interruption, Options, Outlook, QueueState, Wait, clock_time, sge_layout
from runback.cluster.schedulers.layout import SiteLayout
from runback.cluster.schedulers.qsub import ASK_FOR_LESS, COMMON_WAITS, Qsub
from runback.errors import WrongCall

_SOFT = "soft-"
"""Starts the name of a request that followed -soft."""
_TIME_LIMITS = ("l h_rt", "l s_rt")
_WAITS = {
    r"^error": Wait(
        Outlook.BLOCKED,
        "Grid Engine failed to start it",
        "Remove the cause and run `qmod -cj` with its id, or cancel it.",
    ),
    r"^no suitable queues": Wait(
        Outlook.NEVER, "no queue or quota would allow it, even with the cluster empty", ASK_FOR_LESS
    ),
    **COMMON_WAITS,
}
_SUBMIT_LIMIT = re.compile(r"jobs are allowed|rejected temporarily|temporarily rejected|not answering", re.IGNORECASE)
_RESCHEDULED, _ENFORCED_LIMIT, _SIGNALLED, _KILLED = "25", "37", "100", "137"


class GridEngine(Qsub):
    name = "Grid Engine"
    sign = "type -P qconf && qstat -help | grep -e -explain"
    directive = "#$"
    launcher = "qrsh"
    own_variables = r"SGE_\w+|PE_HOSTFILE"
    example = "-q all.q -pe mpi 32 -l h_rt=02:00:00"
    # sge.sh puts words for Grid Engine's letters. No job that has ended is listed.
    states = {
        **dict.fromkeys(("QUEUED", "HELD", "ERROR"), QueueState.WAITING),
        **dict.fromkeys(("RUNNING", "DELETING"), QueueState.RUNNING),
        "SUSPENDED": QueueState.SUSPENDED,
    }
    flags = ("clear", "cwd", "h", "hard", "help", "notify", "soft", "terse", "V", "verify")
    lists = dict.fromkeys(("l", "v", "ac", f"{_SOFT}l"), ",")
    not_one_job = ("t", "tc", "help", "verify")
    ours = ("b", "C", "clear", "cwd", "hard", "j", "S", "shell", "soft", "sync", "terse", "w")
    places = ("o", "e", "wd")
    waits = _WAITS
    name_options = {"partition": "q", "account": "P"}
    how_to_count_cores = "a number of slots in -pe, and no request for whole hosts"
    not_inherited = ("a", "dl", "hold_jid", "ar")
    not_for_quick_runs = ("h", "r", "m", "M", "N", "l s_rt")

    def take_option(self, name: str, rest: list[str]) -> tuple[str, str | None]:
        name, value = super().take_option(name, rest)
        if name in ("pe", "binding") and rest and not re.match(r"-\D", rest[0]):
            value = f"{value} {rest.pop(0)}"
        return name, value

    def named(self, name: str, value: str | None, earlier: Options) -> Options:
        if name in ("soft", "hard"):  # "soft" holds which of the two came last.
            return {"soft": name}
        is_soft = earlier.get("soft") == "soft" and name in ("l", "q")
        return super().named(_SOFT + name if is_soft else name, value, earlier)

    def words(self, options: Options) -> list[str]:
        soft = {name.removeprefix(_SOFT): value for name, value in options.items() if name.startswith(_SOFT)}
        pairs = {name: value or "" for name, value in options.items() if name in ("pe", "binding")}
        plain = {name: value for name, value in options.items() if name not in pairs and not name.startswith(_SOFT)}
        words = [word for name, value in pairs.items() for word in (f"-{name}", *value.split())] + super().words(plain)
        return [*words, "-soft", *super().words(soft), "-hard"] if soft else words

    def options_for(self, tasks: int | None, seconds: int | None) -> Options:
        options: Options = {"pe": str(tasks)} if tasks else {}
        return options | ({"l h_rt": clock_time(seconds)} if seconds else {})

    def overlaid(self, below: Options, above: Options) -> Options:
        """The name of the parallel environment and its slots may come from different layers."""
        parts = [new or old for old, new in zip(_environment(below), _environment(above), strict=True)]
        return below | above | ({"pe": " ".join(parts).strip()} if any(parts) else {})

    def with_tasks(self, options: Options, ranks: int) -> Options:
        name, slots = _environment(options)
        if name and slots:
            return options
        if (slots := slots or str(ranks)) == "1":
            return {key: value for key, value in options.items() if key != "pe"}
        if not name:
            problem = f"The job has {slots} tasks, and Grid Engine runs them only in a parallel environment."
            raise WrongCall(problem, "Name one in sbatch_args, as in `-pe mpi`. `qconf -spl` there lists the site's.")
        return options | {"pe": f"{name} {slots}"}

    def arguments(self, options: Options, token: str) -> list[str]:
        if limit := self.seconds(self.time_limit(options, None)):
            options = options | {"v RUNBACK_TIME_LIMIT_S": str(limit)}
        return super().arguments(options, token)

    def task_count(self, options: Options) -> int | None:
        """Of a range, the fewest."""
        fewest = re.match(r"\d+", _environment(options)[1])
        return int(fewest[0]) if fewest else None

    def time_limit(self, options: Options, listed: str | None) -> str | None:
        limits = [self.seconds(text) for text in (*map(options.get, _TIME_LIMITS), listed)]
        return clock_time(min(filter(None, limits))) if any(limits) else None

    def site_layout(self, described: str) -> SiteLayout:
        return sge_layout.read_layout(described, self.seconds)

    def most_cores(self, options: Options, layout: SiteLayout) -> int | None:
        """Of a range, the most. Nothing tells beforehand how many hosts a job will have to itself."""
        exclusive = (value or "true" for name, value in options.items() if name.startswith("l excl"))
        if any(value.lower() in ("true", "1") for value in exclusive):
            return None
        tops = [part.rpartition("-")[2] for part in (_environment(options)[1] or "1").split(",")]
        return max(map(int, tops)) if all(tops) else None

    def is_submit_limit(self, refusal: str) -> bool:
        return bool(_SUBMIT_LIMIT.search(refusal))

    def state_in_notice(self, notice: str) -> QueueState | None:
        return QueueState.TIMEOUT if "time limit" in notice else None

    def state_in_accounts(self, accounts: str, job_id: str, token: str) -> QueueState | None:
        """Only a kill, which leaves no exit record, is news. Each attempt of a job has a row."""
        rows = _history_of(accounts, job_id, token)
        failure, status, _, _, requests = rows[-1] if rows else ("",) * 5
        if failure == _ENFORCED_LIMIT:  # One number stands for time and memory alike.
            return QueueState.FAILED if "h_vmem" in requests or "h_rt" in requests else QueueState.TIMEOUT
        return QueueState.CANCELLED if failure == _SIGNALLED and status == _KILLED else None

    def attempts_in_accounts(self, accounts: str, job_id: str, token: str) -> list[Attempt]:
        return [
            Attempt(int(elapsed), int(slots), interruption=Interruption.REQUEUE if failure == _RESCHEDULED else None)
            for failure, _, elapsed, slots, _ in _history_of(accounts, job_id, token)
        ]


SCHEDULER = GridEngine()


def _history_of(accounts: str, job_id: str, token: str) -> list[tuple[str, ...]]:
    """The cells of its rows of past_jobs, between the id and the name."""
    row = rf"^{re.escape(job_id)}\|(\d+)\|(\d+)\|(\d+)[^|\n]*\|(\d+)\|(.*)\|.*\.{token}$"
    return re.findall(row, accounts, re.MULTILINE)


def _environment(options: Options) -> tuple[str, str]:
    """The name and the slots in -pe. Unlike qsub, we take either alone."""
    words = (options.get("pe") or "").split()
    slots = words.pop() if words and re.fullmatch(r"[\d,-]+", words[-1]) else ""
    return " ".join(words), slots
