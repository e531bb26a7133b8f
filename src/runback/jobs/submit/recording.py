"""Before anything is sent, each parcel gets a new record, or that of the job that it repeats."""

import os
from collections.abc import Collection, Sequence

from runback import calls
from runback.cluster.upload import earlier_content_hash
from runback.errors import WrongCall
from runback.jobs.background import Process, request_key
from runback.jobs.monitor import observe_surely
from runback.jobs.places import extra_place
from runback.jobs.records import Record, Records, Stage, open_records
from runback.jobs.submit.planning import ExtraPaths, Parcel


def record_all(parcels: list[Parcel], extras: ExtraPaths, resubmit: bool) -> dict[str, WrongCall]:
    """By the tokens of their drafts, why some may not start."""
    keys = _with_news(parcels, extras, resubmit)
    while True:
        # In one transaction, so that of two calls at once only one makes the job, and the other waits for it.
        with open_records() as records, records.transaction():
            candidates = _same_jobs(records, parcels, keys)
            same = [job for each in candidates for job in each]
            if not any(job.is_being_sent for job in same):
                incomplete = _incomplete_uploads(same)
                refusals = {}
                for parcel, each in zip(parcels, candidates, strict=True):
                    try:
                        _record(records, parcel, _twin(each, incomplete, resubmit), extras)
                    except WrongCall as error:
                        refusals[parcel.job.token] = error
                return refusals
        calls.pause(0.2)


def without_twin(parcels: list[Parcel], extras: ExtraPaths, resubmit: bool) -> list[Parcel]:
    """Those that don't repeat a job which an earlier call let through."""
    twins = _twins(parcels, extras, resubmit)
    return [parcel for parcel, twin in zip(parcels, twins, strict=True) if not twin or _is_refused_untried(twin)]


def not_yet_queued(parcels: list[Parcel], extras: ExtraPaths, resubmit: bool) -> list[Parcel]:
    """Those that this call would put in the queue, and not merely find there."""
    twins = _twins(parcels, extras, resubmit)
    return [parcel for parcel, twin in zip(parcels, twins, strict=True) if not (twin and twin.job_id)]


def _twins(parcels: list[Parcel], extras: ExtraPaths, resubmit: bool) -> list[Record | None]:
    keys = _with_news(parcels, extras, resubmit)
    with open_records() as records:
        candidates = _same_jobs(records, parcels, keys)
    incomplete = _incomplete_uploads([job for each in candidates for job in each])
    return [_twin(each, incomplete, resubmit) for each in candidates]


def _with_news(parcels: list[Parcel], extras: ExtraPaths, resubmit: bool) -> list[list[str]]:
    """The parcels' fingerprints, once the records tell whether the jobs that have them are still live."""
    with open_records() as records:
        keys = _fingerprints(records, parcels, extras)
        same = [job for each in _same_jobs(records, parcels, keys) for job in each]
    if not resubmit:
        observe_surely([job for job in same if job.stage is Stage.SUBMITTED and job.told])
    return keys


def _is_refused_untried(job: Record) -> bool:
    return job.stage is Stage.HELD and job.trial is None


def _incomplete_uploads(jobs: Sequence[Record]) -> set[str]:
    return {job.upload for job in jobs if job.stage in (Stage.SENDING, Stage.OVER_LIMIT)}


def _record(records: Records, parcel: Parcel, twin: Record | None, extras: ExtraPaths) -> None:
    draft = parcel.job
    if twin and twin.job_id:
        parcel.job = records.noted(twin, parcel.plan.for_a_repeat) if parcel.plan.for_a_repeat else twin
        parcel.is_new = False
        return
    if parcel.history:
        _require_room(records, parcel.history[-1], twin, extras)
        if twin and twin.is_held and records.having("folder", twin.folder)[-1].token != twin.token:
            twin = None  # A later upload has written over its files.
    if twin:
        parcel.job = records.resent(twin, draft.cluster, draft.options, draft.site, Process.of(os.getpid()))
        parcel.is_new = False
    else:
        parcel.history = [records.settled(job) for job in parcel.history]  # Their logs are about to move.
        records.add(draft)


def _require_room(records: Records, origin: Record, twin: Record | None, extras: ExtraPaths) -> None:
    for job in records.history(origin):
        if job.is_live and job != twin:
            problem = f"{job.folder} has a live job ({job.job_id or 'being submitted'}), so no other may start there."
            raise WrongCall(problem, "Wait for it to end, or cancel it.")
    for extra in extras.items:
        if not extra_place(extra, origin).startswith(f"{origin.root}/"):
            raise WrongCall(f"{extra} lies outside what the first job uploaded.", "Move it into the case.")


def _fingerprints(records: Records, parcels: Sequence[Parcel], extras: ExtraPaths) -> list[list[str]]:
    """Each parcel's own, after the one that releases up to 0.1 gave it, if one of them made a job of its source."""
    sources = {parcel.job.source for parcel in parcels}
    old_sources = {
        job.source
        for source in sources
        for job in records.having("source", source)
        if job.inputs.listing is None and not job.removed
    }
    extras_hash = earlier_content_hash(extras.all_items()) if old_sources else ""
    keys = []
    for parcel in parcels:
        keys.append([parcel.job.fingerprint])
        if parcel.job.source in old_sources:
            lead, _, *rest = parcel.plan.identity
            folders = [job.folder for job in parcel.history[-1:]]
            files_hash = earlier_content_hash(parcel.plan.items)
            keys[-1].insert(0, request_key(parcel.job.cluster.address, *folders, lead, files_hash, *rest, extras_hash))
    return keys


def _same_jobs(records: Records, parcels: Sequence[Parcel], keys: Sequence[list[str]]) -> list[list[Record]]:
    """For each parcel, the earlier jobs that ran the same. Many parcels may have one source."""
    draft = parcels[0].job
    earlier: dict[tuple[str, str], list[Record]] = {}
    for source in {parcel.job.source for parcel in parcels}:
        for job in records.having("source", source):
            # An upload that waits for another scheduler is of no use, since its job.sh differs.
            is_of_use = job.job_id or job.cluster.scheduler == draft.cluster.scheduler
            if is_of_use and not job.inputs.changes and job.inputs.setup in (None, draft.inputs.setup):
                earlier.setdefault((source, job.fingerprint), []).append(job)
    return [
        [job for key in own for job in earlier.get((parcel.job.source, key), []) if not _replaces(parcel.job, job)]
        for parcel, own in zip(parcels, keys, strict=True)
    ]


def _replaces(draft: Record, earlier: Record) -> bool:
    """Other options don't make another job, unless the first can never start with its own."""
    return earlier.never_starts and draft.options != earlier.options


def _twin(same: list[Record], incomplete: Collection[str], resubmit: bool) -> Record | None:
    """The job that a repeated call means. Repeating a batch that got only partly in must rerun none of it."""
    for job in reversed(same):
        if job.is_held:
            return job
        if resubmit and not job.forced:
            continue
        if job.upload in incomplete or not job.told or (job.is_live and not resubmit):
            return job
    return None
