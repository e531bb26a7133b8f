"""Start a script on a cluster, read its result and stop it. Each answers with the report of any Python run."""

import hashlib
import math
import os
import re
import shlex
import time
from contextlib import suppress
from pathlib import Path

from runback import calls
from runback.cluster.schedulers import QueueState
from runback.cluster.upload import file_digest
from runback.defaults import WAIT_S
from runback.errors import RunbackError, WrongCall, as_runback_error, some
from runback.folders import state_dir, user_path
from runback.jobs.history import sent_files
from runback.jobs.inputs import may_have_changed
from runback.jobs.lookup import Named, find_job
from runback.jobs.manage import cancel
from runback.jobs.monitor import observe, tell_after_reply
from runback.jobs.records import Record, open_records
from runback.jobs.reports import JobReport, StatusReport
from runback.jobs.submit import submit
from runback.jobs.workload import JobRequest, SubmitRequest
from runback.python import advice
from runback.python.reports import RunReport
from runback.python.request import RunRequest
from runback.python.script import Script, place_script
from runback.python.workload import variables
from runback.python.workload.judging import how_to_fetch, with_plan
from runback.python.workload.returning import bring_back
from runback.python.workload.terms import NAME, ScriptChoices, ScriptDetails, ScriptEntry, run_id_of
from runback.wording import either, option

_STOP_PATIENCE_S = 20
_STATUSES = {"uploading": "queued", "submitted": "queued", "queued": "queued", "finished": "finished"}


def start_job(request: RunRequest, wait_s: float | None) -> RunReport:
    """With no `wait_s`, the call lasts as long as the job. A call that is repeated after a break finds its job."""
    deadline = time.monotonic() + (math.inf if wait_s is None else wait_s)
    try:
        order = _order(request)
    except WrongCall as error:
        return RunReport.of_error(error)
    submit_request = SubmitRequest(workload=NAME, orders=[order], sbatch_args=list(request.sbatch_args))
    submit_wait_s = None if wait_s is None else max(wait_s, WAIT_S)
    (receipt,) = submit(submit_request, request.cluster, submit_wait_s, tell=False)
    if receipt.status != "uploading":
        variables.release(order.choices["variables"])
    if receipt.status != "submitted":
        return _as_run(receipt).model_copy(update={"script_path": order.choices["entry"]["file"]})
    with open_records() as records:
        job = find_job(records, receipt.remote_case_dir, receipt.job_id).job
    if wait_s == 0 and job.is_live:
        tell_after_reply([job])
        report = _of_job(receipt, job)
    else:
        calls.progress(f"Job {job.job_id} is submitted, as the run {run_id_of(job)}.")
        report = read_job(job, max(deadline - time.monotonic(), 0))
    return report.model_copy(update={"warnings": list(dict.fromkeys([*receipt.warnings, *report.warnings]))})


def read_job(job: Record, wait_s: float) -> RunReport:
    (seen,) = observe([job], wait_s)
    with open_records() as records:
        job = records.get(job.token)
    report = _of_job(seen.given_up(), job)
    if seen.ok is not None:
        _add_files(report, job)
        if edited := _edited_inputs(job, {file.path for file in report.files_written}):
            report.warnings.insert(0, f"This run is not of the files as they are now. Changed since: {some(edited)}.")
    tell_after_reply([job])
    return report


def stop_job(job: Record) -> RunReport:
    """A job that has ended already keeps its verdict."""
    (answer,) = cancel([Named(job)])
    if answer.status == "error":
        return _of_job(answer, job).model_copy(update={"ok": None, "status": "running"})
    return read_job(job, _STOP_PATIENCE_S)


def find_run(name: str) -> Record | None:
    """The job that a run's id, a job's id or a remote folder names. None if the name is none of these."""
    name = name.strip()
    with open_records() as records:
        if token := re.fullmatch(r"py-([0-9a-f]{16})", name.lower()):
            return next(iter(records.having("token", token[1])), None)
        if not (name.startswith("/") or records.having("job_id", name)):
            return None
        job = (find_job(records, name) if name.startswith("/") else find_job(records, None, name)).job
    if job.workload != NAME:
        raise WrongCall(f"Job {job.job_id} does not run a Python script.", f"Use `runback foam status {job.job_id}`.")
    return job


def latest_job() -> Record | None:
    with open_records() as records:
        return next((job for job in reversed(records.all()) if job.workload == NAME and job.job_id), None)


def _order(request: RunRequest) -> JobRequest:
    request.check()
    script = _kept(place_script(request))
    choices = ScriptChoices(
        entry=ScriptEntry.of(script),
        args=list(request.args),
        stdin=request.stdin or "",
        with_packages=list(request.with_packages),
        python=request.python,
        project=None if request.project is None else str(request.project),
        env=None if request.env is None else str(request.env),
        isolated=request.isolated,
        timeout_s=request.timeout_s,
        show_text=request.show_text,
        profile=request.profile,
        variables=variables.hold(request.env_vars),
        extra_paths=[_extra(path, script) for path in request.extra_paths],
    )
    source = choices.entry.file or choices.entry.cwd
    return JobRequest(source=source, choices=choices.model_dump(), also_reads=choices.extra_paths)


def _kept(script: Script) -> Script:
    """Code gets a place that its text decides, so that the same call again is the same job."""
    if not (script.temporary and script.file):
        return script
    source = script.file.read_bytes()
    script.discard()
    file = state_dir("code", hashlib.sha256(source).hexdigest()[:16]) / script.file.name
    if not file.is_file() or file.read_bytes() != source:
        file.write_bytes(source)
    return script._replace(file=file)


def _extra(typed: str, script: Script) -> str:
    for path in (user_path(typed, script.cwd), user_path(typed, script.folder)):
        if typed.strip() and os.path.exists(path):
            return str(path.parent.resolve() / path.name)
    raise WrongCall(f"The extra path {typed} does not exist.", f"Correct {option('extra_paths')}.")


def _as_run(report: StatusReport) -> RunReport:
    status = _STATUSES.get(str(report.status), "failed" if report.ok is False else "running")
    run = RunReport.model_validate({**report.model_dump(), "status": status})
    if report.status in ("error", "needs_input") and report.error_category != "host_unreachable":
        run.wrong_call, run.error_category = True, report.error_category or "input_error"
    if not (run.stdout_tail or run.stderr_tail or run.traceback_tail):
        run.stdout_tail = getattr(report, "log_tail", None) or ""
        run.stderr_tail = report.error_log if report.error_log and report.error_log != report.summary else ""
    return run


def _of_job(report: JobReport, job: Record) -> RunReport:
    run = with_plan(_as_run(report), job)
    if getattr(report, "queue_state", None) == QueueState.CANCELLED and run.error_category == "scheduler":
        run.error_category = "cancelled"
    if run.ok is None:
        run.next_steps = run.next_steps or [advice.for_run_in_progress(run_id_of(job))]
    else:
        run.next_steps = [step for step in run.next_steps if step != how_to_fetch(job)]
    return run


def _edited_inputs(job: Record, brought_back: set[str]) -> list[str]:
    edited = []
    for name, (digest, origin) in sent_files([job]).items():
        if origin not in brought_back and os.path.isfile(origin) and may_have_changed(origin, job.created):
            with suppress(OSError):
                if not os.path.islink(origin) and file_digest(origin) != digest:
                    edited.append(name)
    return edited


def _add_files(report: RunReport, job: Record) -> None:
    """Name each file by its path here if it came back, and say how to get the others."""
    folder = f"{ScriptDetails.of(job).real_folder}/"
    try:
        returned = bring_back(job)
    except (RunbackError, OSError) as error:
        report.warnings.append(f"Its files have not come back: {as_runback_error(error)} Read this run's result again.")
        report.images, report.files_on_cluster = [], [each.path for each in report.files_written]
        return
    here = {folder + name: path for name, path in returned.places.items()}
    report.images = [here[path] for path in report.images if path in here]
    report.files_on_cluster = [each.path for each in report.files_written if each.path not in here]
    for file in report.files_written:
        file.path = here.get(file.path, file.path)
    report.warnings += returned.warnings
    if names := [path.removeprefix(folder) for path in report.files_on_cluster if path.startswith(folder)]:
        # The call's own tools may not include the download, so an agent is given the command too.
        command = f"`runback foam download {job.job_id} --include {shlex.quote(names[0])}`"
        step = f"Still on the cluster: {some([Path(name).name for name in names])}. To fetch one, run {command}"
        step += either(", or call download_openfoam_case_from_hpccube.", ".")
        report.next_steps = [*report.next_steps[:1], step]
