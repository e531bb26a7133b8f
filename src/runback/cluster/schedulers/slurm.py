"""Slurm: its options, states and refusals."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain

from runback.cluster.schedulers import (
    Attempt,
    Interruption,
    NotOneJob,
    Options,
    QueueRow,
    QueueState,
    ResourceRequest,
    Resources,
    Scheduler,
    Wait,
    clock_time,
    slurm_cores,
    slurm_layout,
    slurm_waits,
)
from runback.cluster.schedulers.layout import SiteLayout
from runback.errors import WrongCall, did_you_mean

_LONG_NAMES = {
    "a": "array", "A": "account", "b": "begin", "B": "extra-node-info", "c": "cpus-per-task", "C": "constraint",
    "d": "dependency", "D": "chdir", "e": "error", "F": "nodefile", "G": "gpus", "h": "help", "H": "hold",
    "i": "input", "J": "job-name", "k": "no-kill", "L": "licenses", "m": "distribution", "M": "clusters",
    "n": "ntasks", "N": "nodes", "o": "output", "O": "overcommit", "p": "partition", "q": "qos", "Q": "quiet",
    "s": "oversubscribe", "S": "core-spec", "t": "time", "v": "verbose", "V": "version", "w": "nodelist", "W": "wait",
    "x": "exclude", "cluster": "clusters", "tasks-per-node": "ntasks-per-node", "workdir": "chdir", "out": "output",
    "err": "error",
}  # fmt: skip
_EXCLUSIVE = (("mem", "mem-per-cpu", "mem-per-gpu"), ("requeue", "no-requeue"), ("exclusive", "oversubscribe"))
_OURS = ("output", "error", "open-mode", "chdir", "parsable", "quiet", "wait")
_NOT_ONE_JOB = ("array", "wrap", "test-only", "help", "usage", "version")
_OPTION = re.compile(r"--([a-z][\w-]*)(?:(?:=|\s+)(.*))?|-([A-Za-z])[=\s]*(.+)?", re.DOTALL)
_LAYOUT = ("ntasks", "nodes", "ntasks-per-node")

_WAITING = (
    *("PENDING", "CONFIGURING", "EXPEDITING", "LAUNCH_FAILED", "POWER_UP_NODE", "RECONFIG_FAIL", "REQUEUED"),
    *("REQUEUE_FED", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT"),
)
_SUBMIT_LIMIT = re.compile(r"MaxSubmit|GrpSubmit|submit limit|MaxJobCount|temporarily un|not answering", re.IGNORECASE)
_NAMED_LIMIT = re.compile(r"\b(?:QOS|Assoc|Max)[A-Z][a-z]\w+")
_KILL_NOTICE = re.compile(r"JOB \d+ ON \S+ CANCELLED AT \S+ (?:DUE TO (TIME LIMIT|PREEMPTION|NODE FAILURE))?")
_KILL_STATES = {
    "TIME LIMIT": QueueState.TIMEOUT,
    "PREEMPTION": QueueState.PREEMPTED,
    "NODE FAILURE": QueueState.NODE_FAIL,
}
_INTERRUPTIONS = {
    "NODE_FAIL": Interruption.NODE_FAILURE,
    "BOOT_FAIL": Interruption.NODE_FAILURE,
    "PREEMPTED": Interruption.PREEMPTION,
    "REQUEUED": Interruption.REQUEUE,
}


class Slurm(Scheduler):
    name = "Slurm"
    program = "sbatch"
    sign = "type -P sbatch && sbatch --version"
    directive = "#SBATCH"
    launcher = "srun"
    own_variables = r"SLURM_\w+"
    not_inherited = ("begin", "deadline", "dependency")
    not_for_quick_runs = ("hold", "requeue", "signal", "time-min", "exclusive", "mail-type", "mail-user", "job-name")
    name_options = {"partition": "partition", "account": "account", "qos": "qos"}
    how_to_count_cores = (
        "plain numbers for --nodes, --ntasks and --cpus-per-task, with full names, a --partition, and no file of nodes"
    )
    states = {
        **{state.value: state for state in QueueState if state.is_end},
        **dict.fromkeys(_WAITING, QueueState.WAITING),
        "RUNNING": QueueState.RUNNING,
        "COMPLETING": QueueState.RUNNING,
        "SUSPENDED": QueueState.SUSPENDED,
        "STOPPED": QueueState.SUSPENDED,
        "REVOKED": QueueState.COPY,
    }

    def parse_options(self, words: Iterable[str], source: str) -> Options:
        """Take any usual form: `--time=10`, `-t10`, `-t 10`, or a name and a value as two words."""
        options: Options = {}
        name = None
        for word in (each for text in words for each in _apart(text.strip()) if each):
            if "\0" in word:
                raise WrongCall(f"{source} holds a NUL character.", "Remove it.")
            if match := _OPTION.fullmatch(word):
                name = match[1] or match[3]
                name = _LONG_NAMES.get(name, name)
                options[name] = match[2] if match[1] else match[4]
            elif name and options[name] is None:
                options[name] = word
            else:
                raise WrongCall(f"{word!r} in {source} is not an sbatch option.", "Write each as --name=value.")
        if refused := [name for name in options if name in _NOT_ONE_JOB]:
            raise NotOneJob(f"--{refused[0]}", source)
        return options

    def words(self, options: Options) -> list[str]:
        return [f"--{name}" if value is None else f"--{name}={value}" for name, value in options.items()]

    def options_for(self, tasks: int | None, seconds: int | None) -> Options:
        options: Options = {"ntasks": str(tasks)} if tasks else {}
        return options | ({"time": clock_time(seconds)} if seconds else {})

    def merged(self, layers: Sequence[Options], request: ResourceRequest) -> Resources:
        merged: Options = {"job-name": request.job_name}
        for layer in layers:
            replaced = [rival for group in _EXCLUSIVE if layer.keys() & group for rival in group]
            if self.task_count(layer) is not None:
                replaced += _LAYOUT
            elif "ntasks-per-node" in layer:
                replaced.append("ntasks")
            merged = {name: value for name, value in merged.items() if name not in replaced} | layer
        if self.task_count(merged) is None:
            merged["ntasks"] = str(max(request.ranks, _number(merged, "nodes"), _number(merged, "ntasks-per-node")))
        warnings = []
        if dropped := ", ".join(f"--{name}" for name in merged if name in _OURS):
            warnings.append(f"Ignored {dropped}: the job runs in its own folder, and writes slurm-ID.out there.")
        options = {name: value for name, value in merged.items() if name not in _OURS}
        return Resources(options, options.get("clusters") or "", warnings)

    def arguments(self, options: Options, token: str) -> list[str]:
        job_name = " ".join((options.get("job-name") or "job").split())
        return self.words({**options, "job-name": f"{job_name[:40]}.{token}"})

    def task_count(self, options: Options) -> int | None:
        if "ntasks" in options:
            return _number(options, "ntasks")
        return _number(options, "nodes") * _number(options, "ntasks-per-node") or None

    def time_limit(self, options: Options, listed: str | None) -> str | None:
        asked = options.get("time")
        return asked if asked and ":" in asked else listed or asked

    def seconds(self, time_limit: str | None) -> int | None:
        """Slurm writes M, M:S, H:M:S, D-H, D-H:M and D-H:M:S."""
        days, dash, clock = (time_limit or "").rpartition("-")
        with suppress(ValueError):
            parts = [int(part) for part in clock.split(":")]
            units = (3600, 60, 1) if dash or len(parts) == 3 else (60, 1)
            return int(days or 0) * 86400 + sum(part * unit for part, unit in zip(parts, units, strict=False)) or None
        return None

    def output_name(self, job_id: str) -> str:
        return f"slurm-{job_id}.out"

    def refusal_reason(self, text: str) -> str:
        """A site's wrapper puts its reason among lines of its own checks and a frame."""
        lines = [line.strip(" ->*=") for line in text.splitlines() if "sbatch --help" not in line]
        lines = [line for line in lines if line]
        errors = [line for line in lines if re.search(r"error|fail|invalid|denied", line, re.IGNORECASE)]
        reason = (errors or lines or [""])[-1].removeprefix("sbatch: ").removeprefix("error: ")
        if limits := [limit for limit in _NAMED_LIMIT.findall(text) if limit not in reason]:
            # The general sentence on policies lists every kind of limit, and the one at fault has a line of its own.
            return f"{reason.partition(' (job submit limit')[0]} ({', '.join(dict.fromkeys(limits))})"
        return reason

    def right_spelling(self, refusal: str) -> str:
        if unknown := re.search(r"unrecognized option .(--[\w-]+)", refusal):
            known = [f"--{name}" for name in (*_LONG_NAMES.values(), *_LAYOUT, *chain(*_EXCLUSIVE))]
            return did_you_mean(unknown[1], known, 0.7).strip() or "`sbatch --help` lists the options."
        return "Write it as in --time=02:00:00 or --time=1-12:00:00." if "Invalid --time" in refusal else ""

    def is_submit_limit(self, refusal: str) -> bool:
        """Any other limit refuses a job only for its own size or time, which waiting doesn't change."""
        return bool(_SUBMIT_LIMIT.search(" ".join(_NAMED_LIMIT.findall(refusal)) or refusal))

    def site_layout(self, described: str) -> SiteLayout:
        return slurm_layout.read_layout(described, self.seconds)

    def most_cores(self, options: Options, layout: SiteLayout) -> int | None:
        return slurm_cores.most_cores(options, layout.partitions_named(self.names_in(options, "partition")))

    def wait_of(self, row: QueueRow, limits: str = "") -> Wait | None:
        return slurm_waits.wait_of(row, limits, self.seconds(row.time_limit))

    def state_in_output(self, output: str) -> QueueState | None:
        reasons = _KILL_NOTICE.findall(output)
        return _KILL_STATES.get(reasons[-1], QueueState.CANCELLED) if reasons else None

    def state_in_accounts(self, accounts: str, job_id: str, token: str) -> QueueState | None:
        """None if the id now names another job. A step that ran out of memory comes first."""
        state = None
        ours = False
        rows = re.findall(rf"^{re.escape(job_id)}(\.[^|\n]*)?\|(\w+)[^|\n]*\|(.*)$", accounts, re.MULTILINE)
        for step, word, name in rows:
            if not step:
                ours = name.endswith(f".{token}") and word != "REVOKED"
            if ours and (not step or word == QueueState.OUT_OF_MEMORY):
                state = self.states.get(word, QueueState.OTHER)
        return state

    def attempts_in_accounts(self, accounts: str, job_id: str, token: str) -> list[Attempt]:
        """The time that a requeued job spends waiting has a row too, with no seconds."""
        rows = re.findall(rf"^{re.escape(job_id)}\|(\w+)[^|\n]*\|(\d+)\|(\d+)\|.*\.{token}$", accounts, re.MULTILINE)
        return [
            Attempt(int(seconds), int(cores), interruption=_INTERRUPTIONS.get(word))
            for word, seconds, cores in rows
            if word not in ("PENDING", "REVOKED") and (word, seconds) != ("CANCELLED", "0")
        ]


SCHEDULER = Slurm()


def _apart(text: str) -> list[str]:
    """Several options may come as one string, as they would be typed. A comment or a name keeps its dashes."""
    if not text.startswith("-") or re.match(r"--comment|--job-name|-J", text):
        return [text]
    return re.split(r"\s+(?=--?[A-Za-z])", text)


def _number(options: Options, name: str) -> int:
    match = re.match(r"\d+", options.get(name) or "")
    return int(match[0]) if match else 0
