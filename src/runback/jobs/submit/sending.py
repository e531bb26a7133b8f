"""One call uploads and submits all the jobs. If its answer is lost, the next finds out how far it got."""

import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

from rich.filesize import decimal

from runback.cluster.schedulers import scheduler_of
from runback.cluster.schedulers.layout import SiteLayout
from runback.cluster.shell import Message, ask, call
from runback.cluster.site import ask_layout, what_is_allowed
from runback.cluster.ssh import NoLogin
from runback.cluster.upload import Item, each_file_once, write_archive
from runback.cluster.wrapper import wrapper_files
from runback.errors import Failed, RunbackError, Unreachable, as_runback_error
from runback.jobs.background import Tell
from runback.jobs.inputs import listing_text
from runback.jobs.lookup import adopt, keepsake
from runback.jobs.places import extra_place
from runback.jobs.records import Record, open_records
from runback.jobs.submit.planning import Parcel
from runback.settings import Cluster
from runback.wording import SAME_CALL_AGAIN, option

_ROUNDS = 4
_TOO_MUCH = re.compile(r"Max\w+Per|exceed")


class Sender:
    def __init__(self, cluster: Cluster, extras: Mapping[Path, list[Item]], resubmit: bool, tell: Tell) -> None:
        self._cluster, self._scheduler = cluster, scheduler_of(cluster)
        self._extras, self._resubmit, self._tell = extras, resubmit, tell

    def send(self, parcels: list[Parcel]) -> None:
        """A parcel that doesn't reach the queue gets its `obstacle`."""
        uploads = [parcel for parcel in parcels if parcel.is_new]
        errors: list[RunbackError] = []
        for _ in range(_ROUNDS):
            if not parcels:
                return
            try:
                parcels = uploads = self._round(parcels, uploads)
            except (RunbackError, OSError) as raised:
                error = as_runback_error(raised)
                errors.append(error)
                uploads = []
                if len(errors) > 1 or not _may_have_happened(error):
                    break
        error = errors[-1] if errors else Unreachable("The upload did not arrive whole.", f"{SAME_CALL_AGAIN}.")
        with open_records() as records:
            for parcel in parcels:
                parcel.obstacle = error
                if parcel.is_new and not any(map(_may_have_happened, errors)):  # Or it counts as unfinished for ever.
                    parcel.job = records.held(parcel.job)

    def _round(self, parcels: list[Parcel], uploads: list[Parcel]) -> list[Parcel]:
        """Upload some of the parcels and submit all. Returns those whose files turn out to be absent."""
        jobs = [parcel.job for parcel in parcels]
        sites = {job.site for job in jobs}
        lines = "" if self._resubmit else self._look_for_twins(uploads, sites)
        lines += call("open_base", jobs[0].base)
        lines += "".join(call("claim", job.folder, job.token, not job.continued) for job in jobs)
        if uploads:
            lines += call("unpack", jobs[0].base, *(parcel.job.state_folder for parcel in uploads))
        for job in jobs:
            lines += call("submit", job.folder, job.token, job.site, *self._scheduler.arguments(job.options, job.token))
        lines += "".join(call("report_queue", site) for site in sites)
        feed = partial(self._feed, uploads) if uploads else None
        messages = ask(self._cluster, ["submit.sh"], lines, feed=feed, timeout_s=None)
        if twins := dict(message.fields for message in messages if message.kind == "twin"):
            return self._without_twins(parcels, twins)
        return self._noted(parcels, messages)

    def _look_for_twins(self, parcels: list[Parcel], sites: Collection[str]) -> str:
        """Another machine may have sent the same job, or this one before it lost its records."""
        keys = {parcel.job.key for parcel in parcels if parcel.is_new}
        if not keys:
            return ""
        with open_records() as records:
            known = " ".join(records.own_tokens(keys))
        return "".join(call("look_for_twins", parcels[0].job.base, site, known, *keys) for site in sites)

    def _without_twins(self, parcels: list[Parcel], folders: dict[str, str]) -> list[Parcel]:
        with open_records() as records:
            adopted = adopt(records, self._cluster, list(folders.values()))
            for twin in (job for job in adopted if job.token in folders and job.adopted and job.job_id):
                alike = [each for each in parcels if each.job.key == twin.key and not each.job.job_id]
                if alike and not twin.inputs.changes:
                    parcel = next((each for each in alike if each.job.source == twin.source), alike[0])
                    parcel.job, parcel.is_new = records.replaced_by_twin(parcel.job, twin), False
        return [parcel for parcel in parcels if not parcel.job.job_id]

    def _feed(self, parcels: list[Parcel], pipe: IO[bytes]) -> None:
        places = {(extra_place(path, each.job), path) for each in parcels for path in self._extras}
        items = [item.under(place) for place, path in sorted(places) for item in self._extras[path]]
        items += each_file_once([(each.job.folder, each.job.state_folder, each.plan.items) for each in parcels])
        for parcel in parcels:
            job = parcel.job
            wrapper = wrapper_files(self._scheduler, job.token, job.script)
            own = {**parcel.plan.run_files, **wrapper, "record": keepsake([*parcel.history, job]), "room": ""}
            own["inputs"] = listing_text(parcel.plan.items)
            if job.inputs.deleted:
                own["deleted"] = "".join(f"{name}\0" for name in job.inputs.deleted)
            items += [Item(name).holding(os.fsencode(text)).under(job.state_folder) for name, text in own.items()]
        items += [Item("sent").under(parcel.job.state_folder) for parcel in parcels]
        total, done = sum(item.size for item in items), 0

        def count(size: int) -> None:
            nonlocal done
            done += size
            self._tell(lambda: {"summary": f"Uploaded {decimal(done)} of {decimal(total)}."})

        base = parcels[0].job.base
        write_archive(pipe, (replace(item, name=item.name.removeprefix(base).lstrip("/")) for item in items), count)

    def _noted(self, parcels: list[Parcel], messages: list[Message]) -> list[Parcel]:
        scheduler = self._scheduler
        rows = scheduler.queue_rows("\n".join(message.fields[1] for message in messages if message.kind == "queue"))
        answers = {message.fields[0]: message for message in messages}
        absent, layouts = [], self._layouts(parcels, answers)
        with open_records() as records, records.transaction():
            for parcel in parcels:
                job, answer = parcel.job, answers[parcel.job.token]
                match answer.kind, answer.fields[1:]:
                    case "job", [reply]:
                        job_id, _, site = reply.partition(";")
                        listed = rows[job.token][0].time_limit if job.token in rows else None
                        parcel.job = records.accepted(job, job_id, site, scheduler.time_limit(job.options, listed))
                    case "refused", [text]:
                        parcel.job = records.held(job, over_limit=scheduler.is_submit_limit(text))
                        parcel.obstacle = _refusal(job, text, layouts.get(job.site, SiteLayout()))
                    case "unsure", [text]:
                        remedy = f"{SAME_CALL_AGAIN} later: it looks for the job first, and uploads nothing."
                        parcel.obstacle = Unreachable("The scheduler did not confirm the job.", remedy, log=text)
                    case "purged", []:
                        parcel.job = records.held(job)
                        problem = f"{job.folder} is gone: it was purged."
                        parcel.obstacle = Failed(problem, "Submit the case as a new job.", "scheduler")
                    case _:
                        absent.append(parcel)
        return absent

    def _layouts(self, parcels: list[Parcel], answers: dict[str, Message]) -> dict[str, SiteLayout]:
        """Of the sites that refused a job for good, to say what they would take."""
        sites = {
            parcel.job.site
            for parcel in parcels
            if (answer := answers[parcel.job.token]).kind == "refused"
            and not self._scheduler.is_submit_limit(answer.fields[1])
        }
        with suppress(RunbackError):
            return {site: ask_layout(self._cluster, site) for site in sites}
        return {}


def _may_have_happened(error: RunbackError) -> bool:
    return isinstance(error, Unreachable) and not isinstance(error, NoLogin)


def _refusal(job: Record, text: str, layout: SiteLayout) -> RunbackError:
    program = job.scheduler.program
    if re.search(rf"{program}\W*: (No such file|command not found)", text):
        remedy = f"Make {program} work in a login shell there, or set `scheduler`. `runback doctor` tells which."
        return RunbackError(f"The cluster has no {program}.", remedy, "environment", log=text)
    reason = job.scheduler.refusal_reason(text)
    remedy = f"Correct {option('sbatch_args')} or the script's {job.scheduler.directive} lines, and submit it again."
    if _TOO_MUCH.search(reason):
        remedy = f"It can never start with these options. {remedy}"
    allowed = job.scheduler.right_spelling(text) or what_is_allowed(job.scheduler, job.options, layout)
    problem = f"{job.scheduler.name} refused the job: {reason.rstrip('.')}. {allowed}"
    return Failed(problem.strip(), remedy, "scheduler", log=text)
