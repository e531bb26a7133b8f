"""Try the jobs of a submit before any is queued, all in one quick run."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace

from runback.cluster.evidence import FetchedEvidence, found_in, reader
from runback.cluster.schedulers import Resources, scheduler_of
from runback.cluster.shell import Message, assignments, call, script_text
from runback.cluster.upload import Item
from runback.cluster.wrapper import lending
from runback.errors import Unreachable
from runback.jobs.background import Data, Tell
from runback.jobs.places import extra_place
from runback.jobs.records import Record
from runback.jobs.submit.planning import Parcel, Planner
from runback.jobs.submit.quick import QuickWork, placed, quick_place, quick_run
from runback.jobs.workload import Trial, TrialEvidence, TrialOutcome
from runback.text import as_text

_ONE_S, _MANY_S = 300, 900


class TrialRun:
    """Each copy runs in a folder as deep as its job's, so that `../` leads to the same places."""

    def __init__(self, trials: Sequence[tuple[Parcel, Trial]], planner: Planner, *, until_one_passes: bool) -> None:
        self._trials, self._planner, self._until_one_passes = trials, planner, until_one_passes
        self._seconds = _ONE_S if len(trials) == 1 else _MANY_S
        self.token: str | None = None
        """Of the quick run, whose result is kept until a caller has been told."""

    def work(self) -> QuickWork:
        largest = max((parcel.job for parcel, _ in self._trials), key=_tasks)
        return QuickWork(
            "trial",
            self._script(),
            self._items(),
            seconds=self._seconds + 20,
            ranks=_tasks(largest),
            options=largest.options,
            questions=self._questions,
            answers=self._judged,
        )

    def outcomes(self, tell: Tell) -> list[TrialOutcome]:
        cluster = self._planner.cluster
        try:
            result = quick_run(self.work(), cluster, tell, keep=True)
        except Unreachable as error:
            if quick_place(cluster).name == cluster.name:
                raise
            return [trial.unfinished(f"could not be run. {str(error).rstrip('.')}") for _, trial in self._trials]
        self.token = result.token or None
        if not result.answers:
            return [trial.unfinished(result.obstacle or "left no result") for _, trial in self._trials]
        return [TrialOutcome.model_validate(outcome) for outcome in result.answers["outcomes"]]

    def _place(self, number: int) -> str:
        """Of a job's copy, below the copy of its root. The names of the jobs' own folders differ from call to call."""
        job = self._trials[number][0].job
        if job.root == job.folder:
            return "."
        return posixpath.relpath(job.folder, job.root).removesuffix(f"-{job.short_name}")

    def _items(self) -> list[Item]:
        items = []
        for number, (parcel, trial) in enumerate(self._trials):
            job = parcel.job
            for path, extra in self._planner.extras.items.items():
                place = posixpath.relpath(extra_place(path, job), job.root)
                items += [item.under(f"copies/{number}/{place}") for item in extra]
            folder = posixpath.normpath(f"copies/{number}/{self._place(number)}")
            items += [item.under(folder) for item in parcel.plan.items]
            files = {name: text.encode(errors="surrogateescape") for name, text in trial.files.items()}
            items += [Item(f"trials/{number}/{name}").holding(content) for name, content in files.items()]
        return [replace(item, mode=item.mode & 0o700) for item in items]

    def _script(self) -> str:
        places = [self._place(number) for number in range(len(self._trials))]
        settings = assignments(
            places=places,
            scripts=[parcel.job.script for parcel, _ in self._trials],
            tasks=[_tasks(parcel.job) for parcel, _ in self._trials],
            seconds=self._seconds,
            most_s=_ONE_S,
            until_one=self._until_one_passes,
        )
        return settings + lending(scheduler_of(quick_place(self._planner.cluster))) + script_text("trials.sh")

    def _questions(self, run: Record) -> str:
        lines = ""
        for number, (_, trial) in enumerate(self._trials):
            lines += reader(trial.wanted.ended, trial.wanted)
            lines += call("say", "notes", number) + call("cat", "--", f"{run.folder}/trials/{number}/notes")
            lines += call("evidence", f"{run.folder}-{number}/{self._place(number)}", f"trial{number}", False)
        return lines

    def _judged(self, run: Record, messages: list[Message], obstacle: str | None) -> Data:
        notes = {int(message.fields[0]): as_text(message.body) for message in messages if message.kind == "notes"}
        found = found_in(messages)
        outcomes = []
        for number, (parcel, trial) in enumerate(self._trials):
            folder = posixpath.normpath(f"{run.folder}-{number}/{self._place(number)}")
            own = found.get(f"trial{number}", FetchedEvidence())
            seen = TrialEvidence(notes[number], own, folder, obstacle, _tasks(run) == _tasks(parcel.job))
            try:
                outcomes.append(trial.judge(seen))
            except Exception as error:  # A fault of ours must not keep a job from the queue.
                outcomes.append(trial.unfinished(f"could not be judged: {error!r}"))
        return {"outcomes": [outcome.model_dump() for outcome in outcomes]}


def _tasks(job: Record) -> int:
    return job.scheduler.task_count(job.options) or 1


def try_parcels(parcels: Sequence[Parcel], planner: Planner, one_for_all: bool, tell: Tell) -> str | None:
    """Give each its `outcome`. The answer is the token of the quick run, if there was one."""
    token = _try(parcels, planner, one_for_all, tell)
    for parcel in parcels:
        if parcel.outcome:
            parcel.job = parcel.job.model_copy(update={"trial": parcel.outcome.shown()})
    return token


def trial_resources(parcels: Sequence[Parcel], planner: Planner, one_for_all: bool) -> list[Resources]:
    """Those of the quick run that `try_parcels` would put in the jobs' own queue, if any."""
    if not (chosen := _chosen(parcels, one_for_all)):
        return []
    place, resources = placed(TrialRun(chosen, planner, until_one_passes=one_for_all).work(), planner.cluster)
    return [resources] if place == planner.cluster else []


def _chosen(parcels: Sequence[Parcel], one_for_all: bool) -> list[tuple[Parcel, Trial]]:
    trials = [(parcel, trial) for parcel in parcels if (trial := parcel.plan.trial) and not trial.untried]
    return [trials[0], trials[-1]] if one_for_all and len(trials) > 1 else trials


def _try(parcels: Sequence[Parcel], planner: Planner, one_for_all: bool, tell: Tell) -> str | None:
    trials = [(parcel, parcel.plan.trial) for parcel in parcels if parcel.plan.trial]
    for parcel, trial in trials:
        if trial.untried:
            parcel.outcome = trial.unfinished(trial.untried)
    trials = [(parcel, trial) for parcel, trial in trials if not trial.untried]
    if not trials:
        return None
    chosen = _chosen(parcels, one_for_all)
    tell(lambda: {"summary": "The trial is under way."})
    run = TrialRun(chosen, planner, until_one_passes=one_for_all)
    outcomes = run.outcomes(tell)
    if one_for_all and len(trials) > 1:
        _share(trials, *outcomes)
    else:
        for (parcel, _), outcome in zip(chosen, outcomes, strict=True):
            parcel.outcome = outcome
    return run.token


def _share(variants: Sequence[tuple[Parcel, Trial]], first: TrialOutcome, last: TrialOutcome) -> None:
    """One variant's fault may be its own. It stops the others only if the last variant has the same."""
    first_parcel, first_trial = variants[0]
    first_parcel.outcome = first
    if first.passed and first_trial.objection:
        overruled = first_trial.objection.error_log
        for parcel, trial in variants[1:]:
            if trial.objection and trial.objection.error_log == overruled:
                parcel.outcome = TrialOutcome(passed=True, summary="The first variant passed its trial.")
    elif first.refusal and last.refusal:
        faults = {(each.error_category, str(each.error_location)) for each in (first.refusal, last.refusal)}
        is_common = len(faults) == 1 and first.refusal.error_category != "divergence"
        for parcel, _ in variants[1:-1] if is_common else ():
            parcel.outcome = first
        variants[-1][0].outcome = last
    elif first.refusal:
        variants[-1][0].outcome = last
