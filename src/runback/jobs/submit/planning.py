"""Decide what each job runs, with which files and resources, and in which folder."""

import os
import secrets
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from runback.cluster.schedulers import ResourceRequest, Resources, scheduler_of
from runback.cluster.shell import absolute_base
from runback.cluster.upload import Item, content_hash, hashed
from runback.errors import RunbackError, WrongCall
from runback.jobs.background import Process, request_key
from runback.jobs.inputs import JobInputs, keep_items, keep_listing, setup_digest
from runback.jobs.lookup import adopt, find_named
from runback.jobs.monitor import observe_surely
from runback.jobs.places import places_beside, plain_name
from runback.jobs.records import Record, new_token, open_records
from runback.jobs.reports import SubmitReport
from runback.jobs.workload import JobPlan, JobRequest, SubmitRequest, TrialOutcome, Workload, workload_named
from runback.settings import Cluster
from runback.wording import option


@dataclass
class Parcel:
    """A planned job on its way to the queue. Its record is a draft until it is recorded."""

    plan: JobPlan
    resources: Resources
    job: Record
    history: list[Record]
    is_new: bool = True
    """No earlier call can have sent it."""
    obstacle: RunbackError | None = None
    outcome: TrialOutcome | None = None
    """Of the trial that this call ran for it."""


class ExtraPaths:
    """What the jobs of one call share, outside their own folders."""

    def __init__(self, workload: Workload, paths: Sequence[str], sources: Sequence[str]) -> None:
        self.items: dict[Path, list[Item]] = {}
        self.warnings: list[str] = []
        for path in map(Path, paths):
            items, warnings = workload.pack_extra(path, set(map(Path, sources)))
            self.items[path] = hashed(items)
            self.warnings += warnings
        self._listings = {path: keep_listing(items) for path, items in self.items.items()}
        self.digest = content_hash(self.all_items())

    def all_items(self) -> list[Item]:
        return [item.under(path.name) for path, items in self.items.items() for item in items]

    def listings_from(self, source: str) -> dict[str, str]:
        try:
            return {Path(os.path.relpath(path, source)).as_posix(): each for path, each in self._listings.items()}
        except ValueError:
            problem = f"{source} and {option('extra_paths')} are on different drives."
            raise WrongCall(problem, "Move them to one.") from None


def inputs_of(plan: JobPlan, source: str, extras: ExtraPaths, cluster: Cluster) -> JobInputs:
    items = hashed(plan.items)
    keep_items(item for item in items if item.name in plan.kept)
    return JobInputs(
        listing=keep_listing(items),
        extras=extras.listings_from(source),
        originals=plan.originals,
        deleted=plan.deleted,
        setup=setup_digest(cluster.setup),
    )


class Planner:
    def __init__(self, request: SubmitRequest, cluster: Cluster) -> None:
        self._request, self.cluster = request, cluster
        self._workload = workload_named(request.workload)
        self._upload = secrets.token_hex(4)
        self.extras = ExtraPaths(self._workload, request.extra_paths, [order.source for order in request.orders])
        self.changed_sources: dict[str, str] = {}
        self._histories = _histories(request.continue_from, cluster)

    def parcel(self, order: JobRequest, *, is_alone: bool) -> Parcel | SubmitReport:
        """A report tells why the job can't run."""
        history = _own_history(order.source, self._histories, is_alone=is_alone)
        plan = self._workload.plan(order, self._request, history, self.cluster)
        return self._parcel_of(plan, order, history) if isinstance(plan, JobPlan) else plan

    def after_trials(self, parcels: list[Parcel]) -> dict[int, SubmitReport]:
        """Carry out what has waited for a trial. The answer tells, by a parcel's `id`, why it can't go on."""
        stopped: dict[int, SubmitReport] = {}
        for parcel in parcels:
            if not parcel.plan.once_tried or (parcel.outcome and not parcel.outcome.passed):
                continue
            order = JobRequest(source=parcel.job.source, label=parcel.job.label)
            try:
                plan = parcel.plan.once_tried()
            except (RunbackError, OSError) as error:
                plan = SubmitReport.of_error(error)
            if isinstance(plan, SubmitReport):
                stopped[id(parcel)] = plan.named(case_path=order.source)
                continue
            anew = self._parcel_of(plan, order, parcel.history)
            parcel.plan, parcel.resources = anew.plan, anew.resources
            parcel.job = anew.job.model_copy(update={"trial": parcel.job.trial})
        if not all(parcel.job.folder for parcel in parcels):
            self.place(parcels)
        return stopped

    def _parcel_of(self, plan: JobPlan, order: JobRequest, history: list[Record]) -> Parcel:
        request, cluster = self._request, self.cluster
        if plan.changed_source:
            self.changed_sources[order.source] = plan.changed_source
        plan = replace(plan, items=hashed(plan.items))
        name = plain_name(Path(order.source).name)
        resources = self._resources(plan, history, name)
        inputs = inputs_of(plan, order.source, self.extras, cluster)
        identity = (history[-1].folder if history else None, plan.identity, self.extras.digest, inputs.setup)
        job = Record(
            token=new_token(request_key(cluster.remote_base_dir, name, identity)),
            workload=plan.workload or request.workload,
            details=plan.details,
            label=order.label,
            cluster=cluster,
            source=order.source,
            base="",
            folder="",
            root="",
            script=plan.script,
            inputs=inputs,
            fingerprint=request_key(cluster.address, identity),
            upload=self._upload,
            options=resources.options,
            site=resources.site,
            continued=bool(history),
            resumes=plan.resumes.token if plan.resumes else None,
            forced=request.resubmit,
            sender=Process.of(os.getpid()),
        )
        return Parcel(plan, resources, job, history)

    def _resources(self, plan: JobPlan, history: list[Record], name: str) -> Resources:
        scheduler = scheduler_of(self.cluster)
        attempts = [job for job in history if plan.resumes and plan.resumes.token in (job.token, job.resumes)]
        inherited = attempts[-1].options if attempts else {}
        asked, configured = self._request.sbatch_args, self.cluster.sbatch_args
        resources = scheduler.resources(
            ResourceRequest(asked, plan.script, plan.directives, inherited, configured, plan.ranks, name)
        )
        tasks = scheduler.task_count(resources.options) or plan.ranks
        if tasks < plan.ranks and plan.ranks_are_fixed and not inherited:
            resources.warnings.append(
                f"The script starts {plan.ranks} ranks, but the options ask for only {tasks} tasks."
            )
        return resources

    def place(self, parcels: list[Parcel]) -> None:
        """Give each draft its folder."""
        base = parcels[0].history[-1].base if parcels[0].history else absolute_base(self.cluster)
        sources = [Path(parcel.job.source) for parcel in parcels]
        uses = Counter(sources)
        extras = list(self.extras.items)
        beside = places_beside(extras, list(uses)) if extras and not parcels[0].history else {}
        for parcel, source in zip(parcels, sources, strict=True):
            if parcel.history:
                root, folder = parcel.history[-1].root, parcel.history[-1].folder
            elif beside:
                root = f"{base.rstrip('/')}/set-{self._upload}"
                folder = f"{root}/{beside[source]}"
                if uses[source] > 1:
                    folder += f"-{parcel.job.short_name}"
            else:
                root = folder = f"{base.rstrip('/')}/{plain_name(source.name)}-{parcel.job.short_name}"
            parcel.job = parcel.job.model_copy(update={"base": base, "root": root, "folder": folder})


def _histories(names: Sequence[str], cluster: Cluster) -> list[list[Record]]:
    """The jobs of each named folder, as they stand now. Another machine may have started one there too."""
    if not names:
        return []
    with open_records() as records:
        origins = {named.job.folder: named.job for name in names for named in find_named(records, name, cluster.name)}
        adopt(records, cluster, list(origins))
        observe_surely([job for origin in origins.values() for job in records.history(origin) if job.is_live])
        histories = [records.history(origin) for origin in origins.values()]
    if not all(histories):
        raise WrongCall(f"{option('continue_from')} names a job that never ran.", "Submit its case without it.")
    return histories


def _own_history(source: str, histories: list[list[Record]], *, is_alone: bool) -> list[Record]:
    if not histories:
        return []
    for history in reversed(histories):
        if any(job.source == source for job in history):
            return history
    with open_records() as records:
        own = [job for job in records.having("source", source) if job.job_id and not job.continued]
    # A case that has no job of its own may have been moved since. One that has is named with a wrong id.
    if is_alone and len(histories) == 1 and (not own or histories[0][0].adopted):
        return histories[0]
    remedy = f"Name that case's job there. Its latest is {own[-1].job_id}." if own else "Name that case's job there."
    raise WrongCall(f"No job in {option('continue_from')} was made from {source}.", remedy)
