"""Find jobs in this machine's records, and list as many as a reply holds."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from runback.errors import RunbackError, WrongCall, did_you_mean, some
from runback.folders import user_path
from runback.guest.shorten import fits
from runback.jobs.batches import tally
from runback.jobs.copies import copies_of
from runback.jobs.dates import moment
from runback.jobs.download.request import holds_everything
from runback.jobs.records import Record, Stage, open_records
from runback.jobs.reports import MAX_LISTED_JOBS, JobEntry, JobsReport, Status
from runback.report import store_full_report
from runback.wording import either, option, tool

_STATUSES = ("submitted", "finished", "failed", "unknown", "error")
_STATUS_OF_STAGE: dict[Stage, Status] = {Stage.SENDING: "unknown", Stage.SUBMITTED: "submitted"}
_ONLY_THE_CLUSTER_TELLS = ("queued", "running")
_LONGEST_TEXT = 80
_MOST_ENTRIES = 6
_MOST_DAMAGED = 3


class _NoneFits(Exception):
    """It tells which filter left no job."""

    def __init__(self, summary: str, *next_steps: str) -> None:
        self.report = JobsReport(ok=True, summary=summary, next_steps=list(next_steps))


def list_jobs(
    cluster: str | None = None,
    *,
    case_path: str | None = None,
    label: str | None = None,
    status: str | None = None,
    since: str | None = None,
    skip: int = 0,
) -> JobsReport:
    """Newest first, from the records alone. A job must fit every filter. `skip` leaves out so many of the newest."""
    try:
        statuses = _statuses(status or "")
        start = moment(since, datetime.now()) if since and since.strip() else None
        if skip < 0:
            raise WrongCall(f"{option('skip')} is a count of jobs, so it can't be negative.")
        with open_records() as records:
            everything = records.all()[::-1]
    except (RunbackError, OSError) as error:
        return JobsReport.of_error(error)
    damaged = records.damaged[:_MOST_DAMAGED]
    warnings = [f"The record of the job in {lost.folder} is damaged. Ask for its status." for lost in damaged]
    try:
        if not everything:
            raise _NoneFits("No job has been submitted from here.")
        jobs = _on_cluster(everything, cluster) if cluster else everything
        jobs = _of_case(jobs, case_path) if case_path else jobs
        jobs = _labelled(jobs, label) if label else jobs
        jobs = _since(jobs, start) if start else jobs
        if statuses:
            warnings += _about_live_jobs(jobs)
            jobs = _in_status(jobs, statuses)
    except _NoneFits as none:
        return none.report.warned(warnings)
    tokens: dict[str, list[str]] = {}
    for job in everything:
        tokens.setdefault(job.folder, []).append(job.token)
    return _page([_entry(job, tokens[job.folder]) for job in jobs], skip, warnings)


def _statuses(typed: str) -> set[str]:
    words = re.findall(r"[^\s,]+", _plain(typed))
    statuses = {"submitted" if word in _ONLY_THE_CLUSTER_TELLS else word for word in words}
    if wrong := sorted(statuses.difference(_STATUSES)):
        problem = f"{wrong[0][:_LONGEST_TEXT]!r} is no status of a listed job.{did_you_mean(wrong[0], _STATUSES, 0.7)}"
        raise WrongCall(problem, f"Give one of: {', '.join(_STATUSES)}. A cancelled job counts as failed.")
    return statuses


def _on_cluster(jobs: list[Record], name: str) -> list[Record]:
    if found := [job for job in jobs if job.cluster.name == name]:
        return found
    raise _NoneFits(f"No job went to {name}. The others went to {some(_once([job.cluster.name for job in jobs]))}.")


def _of_case(jobs: list[Record], typed: str) -> list[Record]:
    """The folder itself by any of its paths, or else the cases within it, or else those whose path ends so."""
    folder, ending = user_path(typed), Path(typed).parts
    meant = {folder, Path(os.path.realpath(folder))}
    sources = _once([job.source for job in jobs])
    paths = {source: {Path(source), Path(os.path.realpath(source))} for source in sources}
    itself = {source for source in sources if paths[source] & meant}
    within = {source for source in sources if any(meant.intersection(path.parents) for path in paths[source])}
    # The caller may work in another folder than the server does.
    elsewhere = {source for source in sources if Path(source).parts[-len(ending) :] == ending and not folder.exists()}
    if chosen := itself or within or elsewhere:
        return [job for job in jobs if job.source in chosen]
    raise _NoneFits(f"No job was made from {folder}. The newest are of {some(sources)}.")


def _labelled(jobs: list[Record], typed: str) -> list[Record]:
    pattern = _plain(typed)
    labels = {job.label: _plain(job.label) for job in jobs if job.label}
    globs = (pattern, pattern.replace("[", "[[]"))  # Brackets may be part of the label.
    chosen = {label for label, plain in labels.items() if any(fnmatchcase(plain, glob) for glob in globs)}
    if chosen:
        return [job for job in jobs if job.label in chosen]
    summary = f"No job has the label {_cut(typed)!r}."
    if any(pattern in plain for plain in labels.values()):
        raise _NoneFits(summary, f"To find it within a label, give *{_cut(typed.strip())}*")
    raise _NoneFits(f"{summary} The newest labels: {some([_cut(label) for label in labels]) or 'none'}.")


def _since(jobs: list[Record], start: datetime) -> list[Record]:
    if found := [job for job in jobs if job.created >= start.timestamp()]:
        return found
    since = start.isoformat(timespec="seconds")
    raise _NoneFits(f"No job was submitted since {since}. The newest is of {_submitted_at(jobs[0])}.")


def _in_status(jobs: list[Record], statuses: set[str]) -> list[Record]:
    if found := [job for job in jobs if _status(job) in statuses]:
        return found
    note = " (which stands for queued and running)" if "submitted" in statuses else ""
    raise _NoneFits(
        f"No job is {' or '.join(sorted(statuses))}{note}. As last seen: {tally(Counter(map(_status, jobs)))}."
    )


def _about_live_jobs(jobs: Sequence[Record]) -> list[str]:
    live = sum(job.stage is Stage.SUBMITTED for job in jobs)
    news = either("monitor_openfoam_cases_on_hpccube", tool("monitor_openfoam_case_on_hpccube"))
    return [f"{live} last seen as `submitted` may wait, run or have ended. {news} asks the cluster."] if live else []


def _page(entries: list[JobEntry], skip: int, warnings: list[str]) -> JobsReport:
    counts = Counter(str(entry.status) for entry in entries)
    summary = f"As last seen: {tally(counts)}."
    whole = JobsReport(ok=True, summary=summary, counts=counts, jobs=entries, each=entries, warnings=warnings)
    if not skip and len(entries) <= MAX_LISTED_JOBS and fits(whole.model_dump()):
        return whole
    if skip >= len(entries):
        return whole.model_copy(update={"jobs": [], "summary": f"{summary} None is left after the newest {skip}."})
    whole.full_report = store_full_report(whole.model_dump())
    rows = [_short(entry) for entry in entries[skip : skip + MAX_LISTED_JOBS]]
    while True:
        end = skip + len(rows)
        filters = ", ".join(map(option, ("label", "status", "since")))
        on = f"For the next ones, add {either(f'`skip` {end}', f'`--skip {end}`')}. Or narrow the list: {filters}."
        page = whole.model_copy(update={"jobs": rows, "next_steps": [on] if end < len(entries) else []})
        page.summary += f" Listed: {skip + 1} to {end} of {len(entries)}, so {len(entries) - len(rows)} are left out."
        if len(rows) == 1 or fits(page.model_dump()):
            return page
        rows = rows[:-1]


def _entry(job: Record, tokens_in_folder: Sequence[str]) -> JobEntry:
    copies = copies_of(job) if job.has_ended else []
    is_whole = any(holds_everything(copy, tokens_in_folder) for copy in copies)
    return JobEntry(
        case_path=job.source,
        remote_case_dir=job.folder,
        job_id=job.job_id,
        status=_status(job),
        submitted_at=_submitted_at(job),
        label=job.label,
        set_entries=job.details.get("set_entries") or None,
        result_bytes=job.verdict["result_bytes"] if job.verdict and not job.removed else None,
        downloaded=is_whole if job.has_ended else None,
        partly_downloaded=True if copies and not is_whole else None,
        removed=job.removed or None,
        retryable=job.stage is Stage.OVER_LIMIT or None,
    )


def _short(entry: JobEntry) -> JobEntry:
    entries = list((entry.set_entries or {}).items())
    shown: dict[str, Any] = {
        _cut(name): value if len(str(value)) <= _LONGEST_TEXT else _cut(str(value))
        for name, value in entries[:_MOST_ENTRIES]
    }
    if more := len(entries) - len(shown):
        shown["…"] = f"{more} more"
    return entry.model_copy(update={"label": entry.label and _cut(entry.label), "set_entries": shown or None})


def _status(job: Record) -> Status:
    return job.verdict["status"] if job.verdict else _STATUS_OF_STAGE.get(job.stage, "error")


def _submitted_at(job: Record) -> str:
    return datetime.fromtimestamp(job.created).astimezone().isoformat(timespec="seconds")


def _plain(text: str) -> str:
    """The same in any letter case, and from a keyboard that types wide letters and stars."""
    return unicodedata.normalize("NFKC", text).casefold().strip()


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"


def _once(names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(names))
