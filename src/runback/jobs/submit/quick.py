"""A quick run: a short piece of work, placed by the cluster's `quick_runs` and `quick_args`.

It is sent as any job is, so a repeat after a break finds it and never starts a second. It runs in a folder of its own,
which goes as soon as the result is on this machine.
"""

import math
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field

from filelock import FileLock, Timeout
from pydantic import BaseModel

from runback import calls
from runback.cluster.schedulers import Options, Outlook, ResourceRequest, Resources, Wait, scheduler_of
from runback.cluster.shell import Message, absolute_base, ask, assignments, call, script_text
from runback.cluster.upload import Item, content_hash, hashed
from runback.errors import RunbackError, Unreachable
from runback.folders import state_dir
from runback.jobs.background import Data, Tell, request_key
from runback.jobs.monitor import no_queue
from runback.jobs.records import Record, new_token, open_records
from runback.jobs.sighting import ExitRecord, Phase, own_row, phase_of
from runback.jobs.submit.budget import OverBudget, require_budget
from runback.jobs.submit.planning import Parcel
from runback.jobs.submit.sending import Sender
from runback.jobs.workload import JobPlan
from runback.settings import IN_QUEUE, ON_LOGIN, Cluster, find_cluster, up_to_date
from runback.text import MB, as_text

PATIENCE_S = 600
"""How long a quick run may wait in the queue."""
MOST_RANKS_OUTSIDE_A_QUEUE = 8
_MEMORY_KB = 4_000_000
_MARGIN_S = 60
_FIRST_WATCH_S, _LONGEST_WATCH_S = 4, 30
_MOST_BYTES = 20 * MB
_FORSAKEN_S = 3_600
_TIMED_OUT = (124, 137)
_REQUEUED = 75


@dataclass(frozen=True)
class QuickWork:
    name: str
    """One plain word, for its folder and its name in the queue."""
    script: str
    """Bash. It starts in the run's folder, after `setup`. Its array `beside` holds the folders of those jobs."""
    items: Sequence[Item] = ()
    """What the folder holds."""
    beside: Sequence[Record] = ()
    """Ended jobs whose results it reads. It then runs on their cluster, whatever `quick_runs` names."""
    wanted: Sequence[str] = ()
    """Globs for the small files to bring back."""
    seconds: int = 300
    ranks: int = 1
    options: Options = field(default_factory=dict)
    """Those of the job that it serves, for their account, partition and memory."""
    questions: Callable[[Record], str] = lambda _run: ""
    """More to ask once it has ended: shell lines that may use evidence.sh."""
    answers: Callable[[Record, list[Message], str | None], Data] = lambda _run, _messages, _obstacle: {}
    """What to keep of the replies, as JSON."""


class QuickResult(BaseModel):
    token: str
    exit_code: int | None = None
    """None unless the script ended by itself."""
    obstacle: str | None = None
    """Why it did not, in words that follow "it", such as "ran out of its 300 s"."""
    output: str = ""
    """The end of what the script printed."""
    files: dict[str, str] = {}
    answers: Data = {}


def quick_place(cluster: Cluster, *, may_leave: bool = True) -> Cluster:
    """The cluster that takes this one's quick runs. A login node is a machine with no scheduler."""
    if may_leave and cluster.quick_runs not in (None, IN_QUEUE, ON_LOGIN, cluster.name):
        try:
            cluster = find_cluster(cluster.quick_runs)
        except RunbackError as error:
            problem = f"quick_runs of cluster {cluster.name!r} is neither `{IN_QUEUE}` nor `{ON_LOGIN}`. {error}"
            raise RunbackError(problem, "Correct it.") from None
    if cluster.quick_runs == ON_LOGIN:
        return cluster.model_copy(update={"scheduler": "direct", "sbatch_args": (), "quick_args": ()})
    return cluster


def placed(work: QuickWork, cluster: Cluster) -> tuple[Cluster, Resources]:
    """Where the work would run, and what it would ask for there."""
    place = quick_place(cluster, may_leave=not work.beside)
    return place, _resources(work, place, work.options if place.name == cluster.name else {})


def quick_run(work: QuickWork, cluster: Cluster, tell: Tell = lambda _news: None, *, keep: bool = False) -> QuickResult:
    """Run the work, or pick up the same work, and wait for it. If this raises, a repeat goes on from there.

    With `keep`, a repeat gets the same result until `forget` is called, for a caller whose own reply may get lost.
    """
    place, resources = placed(work, cluster)
    plan = _plan(work, place)
    key = request_key(place.address, place.scheduler, place.setup, plan.identity, resources.options)
    with _alone(key):
        _sweep(place, key)
        earlier = _earlier(key)
        try:
            require_budget(place, [], [] if earlier and (earlier.job_id or earlier.verdict) else [resources])
        except OverBudget as error:
            return QuickResult(token="", obstacle=f"could not start. {str(error).rstrip('.')}")
        run, is_new = earlier or _recorded(work, place, resources, key), earlier is None
        if run.verdict:
            result = QuickResult.model_validate(run.verdict)
        else:
            result = _result(work, Parcel(plan, resources, run, [], is_new), place, tell)
            with open_records() as records:
                run = records.ended(run, records.get(run.token).job_id, result.model_dump(), {})
        _clear_away(run, place)
        if not keep:
            forget(run.token)
    return result


def forget(token: str) -> None:
    """The result has reached its reader. A run whose folder is still there keeps its record for a later sweep."""
    with suppress(RunbackError, OSError), open_records() as records:
        run = records.get(token)
        if run.removed:
            records.forget(run)
        else:
            records.told([run])


def _resources(work: QuickWork, place: Cluster, of_the_job: Options) -> Resources:
    scheduler = scheduler_of(place)
    if not scheduler.has_queue:
        ranks = min(work.ranks, MOST_RANKS_OUTSIDE_A_QUEUE)
        return scheduler.resources(ResourceRequest((), "", "", {}, (), ranks, work.name))
    usual = of_the_job or scheduler.parse_options(place.sbatch_args, "the cluster's sbatch_args")
    left_out = (*scheduler.not_inherited, *scheduler.not_for_quick_runs)
    has_its_layout = scheduler.task_count(usual) == work.ranks
    layers = (
        {name: value for name, value in usual.items() if name not in left_out},
        scheduler.options_for(None if has_its_layout else work.ranks, work.seconds + _MARGIN_S),
        scheduler.parse_options(place.quick_args, "the cluster's quick_args"),
    )
    return scheduler.merged(layers, ResourceRequest((), "", "", {}, (), work.ranks, f"runback-{work.name}"))


def _plan(work: QuickWork, place: Cluster) -> JobPlan:
    limits = assignments(limit_s=work.seconds, limit_kb="" if scheduler_of(place).has_queue else _MEMORY_KB)
    script = assignments(beside=[job.folder for job in work.beside]) + work.script
    items = hashed(work.items)
    identity = (work.name, content_hash(items), script, list(work.wanted))
    return JobPlan(work.name, "", items, {"run.sh": limits + script_text("quick_job.sh"), "work.sh": script}, identity)


def _lock(key: str) -> FileLock:
    return FileLock(state_dir("work", f"quick-{key}") / "lock", blocking=False)


@contextmanager
def _alone(key: str) -> Generator[None]:
    lock = _lock(key)
    while not lock.is_locked:
        try:
            lock.acquire()
        except Timeout:
            calls.pause(0.2)
    try:
        yield
    finally:
        lock.release()


def _sweep(place: Cluster, own_key: str) -> None:
    """Clear away the runs that nobody came back for."""
    with open_records() as records:
        runs = [run for run in records.quick_runs() if run.cluster.address == place.address]
    for run in runs:
        if run.told or time.time() - run.created > _FORSAKEN_S:
            with suppress(Timeout), nullcontext() if run.fingerprint == own_key else _lock(run.fingerprint):
                _clear_away(run, up_to_date(run.cluster))
                forget(run.token)


def _earlier(key: str) -> Record | None:
    with open_records() as records:
        return next((run for run in reversed(records.quick_runs()) if run.fingerprint == key and not run.told), None)


def _recorded(work: QuickWork, place: Cluster, resources: Resources, key: str) -> Record:
    token, base = new_token(key), absolute_base(place)
    run = Record(
        token=token,
        workload=work.name,
        is_quick=True,
        cluster=place,
        source="",
        base=base,
        folder="",
        root="",
        script=f".runback/{token}/run.sh",
        fingerprint=key,
        upload=token,
        options=resources.options,
        site=resources.site,
    )
    folder = f"{base.rstrip('/')}/runback-{work.name}-{run.short_name}"
    with open_records() as records:
        return records.add(run.model_copy(update={"folder": folder, "root": folder}))


def _result(work: QuickWork, parcel: Parcel, place: Cluster, tell: Tell) -> QuickResult:
    if not parcel.job.job_id:
        Sender(place, {}, True, tell).send([parcel])
    run, error = parcel.job, parcel.obstacle
    if error and (isinstance(error, Unreachable) or not run.is_held):
        raise error
    if error:
        return QuickResult(token=run.token, obstacle=f"could not start. {str(error).rstrip('.')}")
    waits_since, watch_s, failures = time.monotonic(), _FIRST_WATCH_S, 0
    while True:
        try:
            messages = ask(place, ["poll.sh", "evidence.sh", "quick.sh"], _waiting_lines(work, run, watch_s))
            phase, ending, wait = _standing(run, messages)
        except Unreachable:
            if (failures := failures + 1) > 2:
                raise
            calls.pause(failures - 1)
            continue
        if any(message.kind == "output" for message in messages):
            return _collected(work, run, ending, messages)
        if obstacle := _obstacle(phase, wait, time.monotonic() - waits_since, work.seconds):
            return QuickResult(token=run.token, obstacle=obstacle)
        doing = "waits in the queue" if phase is Phase.QUEUED else "is running"
        tell(lambda doing=doing: {"summary": f"The {work.name} {doing}."})
        watch_s, failures = min(2 * watch_s, _LONGEST_WATCH_S), 0


def _waiting_lines(work: QuickWork, run: Record, watch_s: int) -> str:
    waiting = call("await", run.folder, run.token, run.site, watch_s)
    bringing = call("bring_back", run.folder, run.token, _MOST_BYTES, *work.wanted)
    return f"if {waiting}then\n{bringing}{work.questions(run)}fi\n"


def _standing(run: Record, messages: list[Message]) -> tuple[Phase, ExitRecord, Wait | None]:
    """With the reason for which it waits."""
    by_kind = {message.kind: message for message in reversed(messages)}
    _, folder, _, ending_text, *_ = by_kind["job"].fields
    ending = ExitRecord.parse(ending_text)
    if "no_queue" in by_kind and not ending_text:
        raise no_queue(by_kind["no_queue"])
    rows = run.scheduler.queue_rows(by_kind["queue"].fields[1]) if "queue" in by_kind else {}
    row = own_row(rows.get(run.token, []), None, ending)
    phase = phase_of(row, ending, has_folder=folder == "present", has_id=True)
    return phase, ending, run.scheduler.wait_of(row, as_text(by_kind["queue"].body)) if row else None


def _obstacle(phase: Phase, wait: Wait | None, waited_s: float, seconds: int) -> str | None:
    if phase not in (Phase.QUEUED, Phase.RUNNING, Phase.ENDING):
        return "was ended by the scheduler"
    if phase is Phase.QUEUED and wait and wait.outlook is not Outlook.IN_TURN:
        return f"could not start: {wait.why}"
    if phase is Phase.QUEUED and waited_s > PATIENCE_S:
        return f"had not started after {math.ceil(PATIENCE_S / 60)} minutes in the queue"
    return "did not end in time" if waited_s > PATIENCE_S + seconds + 2 * _MARGIN_S else None


def _collected(work: QuickWork, run: Record, ending: ExitRecord, messages: list[Message]) -> QuickResult:
    obstacle = None
    if ending.no_room:
        obstacle = "found the cluster's disk full"
    elif ending.signalled or ending.exit_code == _REQUEUED:
        obstacle = "was ended by the scheduler"
    elif ending.exit_code in _TIMED_OUT:
        obstacle = f"ran out of its {work.seconds} s, or of memory"
    return QuickResult(
        token=run.token,
        exit_code=None if obstacle else ending.exit_code,
        obstacle=obstacle,
        output=next(as_text(message.body) for message in messages if message.kind == "output"),
        files={message.fields[0]: as_text(message.body) for message in messages if message.kind == "brought"},
        answers=work.answers(run, messages, obstacle),
    )


def _clear_away(run: Record, place: Cluster) -> None:
    """What can't go now goes with a later sweep."""
    has_ended = run.verdict is not None and run.verdict["exit_code"] is not None
    lines = "" if has_ended else call("cancel", run.site, run.token, run.state_folder)
    lines += call("clear_away", run.folder, run.token)
    for _ in range(0 if run.removed else 2):
        with suppress(RunbackError):
            if any(message.kind == "no_queue" for message in ask(place, ["cancel.sh", "quick.sh"], lines)):
                continue
            with open_records() as records:
                records.removed([run])
            return
