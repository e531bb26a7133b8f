"""Change entries of a job while it runs, or have it write its results and stop."""

import hashlib
import os
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from runback.cluster.shell import ask, call, script_text
from runback.errors import Failed, RunbackError, Unreachable, WrongCall, some
from runback.foam.case import Case
from runback.foam.diagnosis.requests import CONTROL_DICT
from runback.foam.entries import Value, edited_files, entry_text, parse_name
from runback.foam.inputs.details import CaseDetails, UpdateFate, note_fates
from runback.foam.inputs.packing import is_field_or_mesh
from runback.foam.update.rereading import kept_settings
from runback.foam.workload.folder_copy import copy_folder
from runback.foam.workload.terms import note_update
from runback.jobs.lookup import find_one
from runback.jobs.monitor import observe
from runback.jobs.records import Record
from runback.jobs.reports import JobReport, MonitorReport
from runback.settings import up_to_date
from runback.wording import SAME_CALL_AGAIN, option

CONFIRM_S = 25
_STOP = {f"{CONTROL_DICT}:+stopAt": "writeNow"}
_MOST_TRIES = 10
_PLANNED_WITH = ("application", "solver", "startFrom", "startTime", "libs")
_CONTINUE = f"submit it again with {option('continue_from')} and {option('set_entries')}."


@dataclass(frozen=True)
class _NewFile:
    content: bytes
    replaces: str
    """The SHA-256 of the file that was edited, or nothing if there was none."""


class UpdateReport(JobReport):
    confirmed: list[str] = []
    """The files that the solver's log says it has read again."""


def update_job(name: str, entries: Mapping[str, Value], stop: bool, cluster: str | None = None) -> UpdateReport:
    """`ok` only once the solver has read the change, or if it has yet to start."""
    try:
        if not entries and not stop:
            raise WrongCall("There is nothing to change.", f"Give {option('set_entries')}, or {option('stop')}.")
        named = find_one(name, cluster)
        return _update(named.job, entries, stop).about(named.job).warned(named.warnings)
    except (RunbackError, OSError) as error:
        return UpdateReport.of_error(error).named(remote_case_dir=name)


def _update(job: Record, entries: Mapping[str, Value], stop: bool) -> UpdateReport:
    _refuse_what_is_read_once(entries)
    before = _live(job)
    is_queued = before.status == "queued"
    if is_queued and stop:
        raise WrongCall(f"Job {job.job_id} has not started, so it has nothing to write.", "Cancel it instead.")
    for _ in range(_MOST_TRIES):
        files = _edited(job, before, entries, stop)
        number = note_update(job, entries, {path: file.content for path, file in files.items()})
        news = _replace(job, files, 0 if is_queued else CONFIRM_S)
        if news is None:
            note_fates(job, number, dict.fromkeys(files, "not_made"))
            continue  # Another update, or the job's script, changed a file in the meantime.
        (after,) = observe([job])
        if is_queued and after.status == "queued":
            note_fates(job, number, dict.fromkeys(files, "before_start"))
            summary = f"Job {job.job_id} has not started. It will start with the new {some(list(files))}."
            return UpdateReport(ok=True, status="updated", summary=summary)
        report = _confirmation(job, after, list(files), news, stop)
        # A job that started meanwhile may have read the files at its start, which no log tells.
        fates: dict[str, UpdateFate] = dict.fromkeys(files, "too_late") if after.ok and not is_queued else {}
        fates.update(dict.fromkeys(report.confirmed, "read"))
        note_fates(job, number, fates)
        return report
    problem = "Nothing was changed: the job's files keep changing, or one is too large to fetch."
    raise Failed(problem, f"{SAME_CALL_AGAIN} in a while.", "scheduler")


def _edited(job: Record, now: MonitorReport, entries: Mapping[str, Value], stop: bool) -> dict[str, _NewFile]:
    """The job's files as they are on the cluster, where its script may have changed them, with the new values."""
    with tempfile.TemporaryDirectory() as scratch:
        case = Case(copy_folder(job, Path(scratch).resolve()).path)
        is_running = now.status != "queued"
        if is_running and not case.control.switch("runTimeModifiable"):
            problem = "Nothing was changed: `runTimeModifiable` is off in this job, so OpenFOAM would not read it."
            raise WrongCall(problem, f"Cancel the job, and {_CONTINUE}")
        _refuse_words_for_numbers(case, entries)
        contents = edited_files(case.path, {**entries, **_STOP} if stop else entries)
        files = {path: _NewFile(content, _digest(case.path / path)) for path, content in contents.items()}
        if is_running:
            # Since openfoam.org 11, only the log tells that `simpleFoam` is foamRun.
            progress = now.model_dump().get("progress") or {}
            names = (CaseDetails.of(job).solver or case.application, progress.get("step"))
            if kept := kept_settings(case, [name for name in names if name], entries, contents):
                problem = f"Nothing was changed: a running solver is not sure to take up a new {some(kept)}."
                raise WrongCall(problem, f"Stop the job, and {_CONTINUE}")
        return files


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def _live(job: Record) -> MonitorReport:
    (report,) = observe([job])
    if report.status == "unknown":
        raise Unreachable(report.summary, " ".join(report.next_steps))
    if report.ok is not None:
        remedy = f"To go on with other entries, {_CONTINUE}"
        raise WrongCall(f"Nothing was changed, since job {job.job_id} has ended. {report.summary}", remedy)
    return report


def _refuse_what_is_read_once(entries: Mapping[str, Value]) -> None:
    for name in map(parse_name, entries):
        is_start = name.file == CONTROL_DICT and name.keys[0] in _PLANNED_WITH
        if is_start or is_field_or_mesh(name.file) or name.file.endswith(".gz"):
            remedy = f"Submit the case again with this entry in {option('set_entries')}."
            raise WrongCall(f"Nothing was changed: a solver reads {name} only as it starts.", remedy)


def _refuse_words_for_numbers(case: Case, entries: Mapping[str, Value]) -> None:
    """A value that OpenFOAM can't read would end the run."""
    number = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
    for name, value in entries.items():
        old, new = entry_text(case.path, name) or "", str(value).strip().removesuffix(";")
        if number.fullmatch(old) and not number.fullmatch(new) and not new.startswith(("$", "#")):
            raise WrongCall(f"Nothing was changed: {name} is a number ({old}), and {new!r} is not.", "Give a number.")


def _replace(job: Record, files: Mapping[str, _NewFile], wait_s: int) -> str | None:
    """Gives what the logs have said since of reading files again. None if the files are not those that were edited."""
    lines = script_text("update.sh", __name__) + call("begin_update", job.folder, job.state_folder)
    lines += "".join(call("expect_file", path, file.replaces) for path, file in files.items())
    lines += "".join(call("replace_file", path, os.fsdecode(file.content)) for path, file in files.items())
    lines += call("await_reading", wait_s, job.state_folder, *files)
    answer = ask(up_to_date(job.cluster), [], lines)[-1]
    return answer.fields[0] if answer.kind == "news" else None


def _confirmation(job: Record, after: MonitorReport, files: list[str], news: str, stop: bool) -> UpdateReport:
    # By its path, since regions share the objects' names, and an included file is no object.
    read = [path for path in files if re.search(rf'Re-reading object .*["/]{re.escape(path)}"', news)]
    unread = [path for path in files if path not in read]
    if after.ok is False or "FOAM FATAL" in news:
        summary = f"The job failed after the change. {after.summary if after.ok is False else ''}".strip()
        report = UpdateReport.failure(
            "failed", summary, after.error_category, after.next_steps, after.error_log or news
        )
    elif unread and after.ok:
        summary = f"Job {job.job_id} ended before it read {some(unread)}, so the change had no effect."
        report = UpdateReport.failure("error", summary, None, [f"To go on, {_CONTINUE}"])
    elif unread:
        summary = f"{some(unread)} is changed, but the log does not show yet that OpenFOAM has read it."
        why = "A solver looks only between two time steps."
        step = "Search the job's log for `Re-reading` in a while."
        report = UpdateReport(ok=None, status="unknown", summary=f"{summary} {why}", next_steps=[step])
    else:
        summary = f"OpenFOAM has read the new {some(read)}."
        if stop:
            summary += " It writes its results and stops. The script's later steps still run."
        report = UpdateReport(ok=True, status="updated", summary=summary)
    report.confirmed = read
    return report
