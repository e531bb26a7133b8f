"""A submit, from the call to the queue: plan each job, try it, record it, send it, and give a receipt.

The work runs in the background, and can be repeated after a break at any point. No job is lost or run twice.
"""

import math
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from runback import calls
from runback.defaults import PICK_UP_S
from runback.errors import RunbackError, WrongCall
from runback.folders import user_path
from runback.jobs.background import Data, Task, Tell, attend, request_key
from runback.jobs.lookup import Named, find_job, find_named
from runback.jobs.monitor import monitor, observe, tell_after_reply
from runback.jobs.records import Record, open_records
from runback.jobs.reports import MonitorReport, SubmitReport
from runback.jobs.submit.budget import OverBudget, require_budget
from runback.jobs.submit.first_use import first_use_warnings
from runback.jobs.submit.planning import Parcel, Planner
from runback.jobs.submit.quick import forget
from runback.jobs.submit.receipts import receipt, stop_before_the_queue
from runback.jobs.submit.recording import not_yet_queued, record_all, without_twin
from runback.jobs.submit.sending import Sender
from runback.jobs.submit.trying import trial_resources, try_parcels
from runback.jobs.workload import SubmitRequest, workload_named
from runback.settings import Cluster, budget_of, find_cluster, up_to_date
from runback.wording import CALL, CALL_AGAIN, PICK_UP, option

MAX_JOBS = 2_000
_MOST_FILES_COMPARED = 50_000


def submit(
    request: SubmitRequest, cluster: str | None, wait_s: float | None, *, tell: bool = True
) -> list[SubmitReport]:
    """A report for each order, in order. With `wait_s` None, the call lasts as long as the upload.

    Without `tell` the jobs stay untold, for a caller that has more to do before it replies.
    """
    reports, jobs = _attend(request, cluster, wait_s)
    tell_after_reply(jobs if tell else [])
    return reports


def submit_and_wait(request: SubmitRequest, cluster: str | None) -> MonitorReport:
    """The job stays untold until its end, so that a repeat of a call that timed out finds it."""
    (report,), _ = _attend(request, cluster, None)
    if report.status != "submitted":
        return MonitorReport.like(report)
    calls.progress(f"Job {report.job_id}: submitted. If this {CALL} ends early, {CALL_AGAIN}.")
    with open_records() as records:
        job = find_job(records, report.remote_case_dir, report.job_id).job
    return monitor([Named(job, tuple(report.warnings))], math.inf)[0]


def _attend(request: SubmitRequest, name: str | None, wait_s: float | None) -> tuple[list[SubmitReport], list[Record]]:
    sources = [_source(order.source) for order in request.orders]
    try:
        if not sources or not all(sources) or len(sources) > MAX_JOBS:
            raise WrongCall(f"A submit takes the paths of 1 to {MAX_JOBS} cases.", "Give the path of each case.")
        extras = list(dict.fromkeys(_extra(path, Path(sources[0])) for path in request.extra_paths))
        orders = [
            order.model_copy(update={"source": path}) for order, path in zip(request.orders, sources, strict=True)
        ]
        request = request.model_copy(update={"orders": orders, "extra_paths": extras})
        given = {"request": request.model_dump(), "cluster": _cluster(request, name).model_dump()}
        paths = dict.fromkeys([*sources, *extras, *(path for order in orders for path in order.also_reads)])
        task = Task(f"submit-{request_key(given, last_changes(list(paths)))}", work, given)
        attended = attend(task, wait_s, partial(_is_current, request))
        if attended.result is None:
            uploading = _uploading(task.news(), attended.outdated).warned(task.warnings())
            return [uploading.named(case_path=source) for source in sources], []
        reports = [SubmitReport.model_validate(each) for each in attended.result["reports"]]
        if token := attended.result.get("trial_token"):
            calls.after_reply(partial(forget, token))
        for report in reports:
            if report.is_repeat:
                report.warnings.insert(0, workload_named(request.workload).repeat_warning.format(report.job_id))
        return reports, _jobs_in(attended.result)
    except (RunbackError, OSError) as error:
        return [SubmitReport.of_error(error).named(case_path=source) for source in sources or [None]], []


def _is_current(request: SubmitRequest, result: Data) -> bool:
    """Whether a submit made now would come to the same."""
    unsent = (report for report in result["reports"] if report["status"] != "submitted")
    if not all(report["error_location"] or _ended_with_its_trial(report) for report in unsent):
        return False
    jobs = _jobs_in(result)
    told = [job for job in jobs if job.told]
    if (told and request.resubmit) or any(job.inputs.changes for job in jobs):
        return False
    return all(report.ok is None and report.error_category != "host_unreachable" for report in observe(told))


def _ended_with_its_trial(report: Data) -> bool:
    return bool(report.get("trial")) and not report["remote_case_dir"]


def _jobs_in(result: Data) -> list[Record]:
    with open_records() as records:
        return [job for job in records.in_batch(result["batch_id"]) if job.job_id]


def _uploading(news: Data | None, outdated: Data | None) -> SubmitReport:
    before = [report["summary"] for report in (outdated or {}).get("reports", []) if report["ok"] is False]
    return SubmitReport(
        ok=None,
        status="uploading",
        summary=f"The submit goes on in the background. {news['summary'] if news else ''}".strip(),
        next_steps=[f"{PICK_UP} Nothing is submitted twice."],
        warnings=[f"The attempt before this one failed: {summary}" for summary in before[:1]],
        next_poll_seconds=PICK_UP_S,
    )


def _source(typed: str) -> str:
    """Windows' "Copy as path" puts quotes around a path."""
    if not os.path.exists(typed) and len(typed) > 1 and typed[0] == typed[-1] == '"':
        typed = typed[1:-1]
    return str(user_path(typed)) if typed.strip() else ""


def _extra(typed: str, source: Path) -> str:
    """Over MCP nobody knows the working folder, so a relative path may also start from the case."""
    for path in (user_path(typed), user_path(typed, source)):
        if typed.strip() and os.path.exists(path):
            return str(path)
    raise WrongCall(f"The extra path {typed} does not exist.", f"Correct {option('extra_paths')}.", "missing_file")


def _cluster(request: SubmitRequest, name: str | None) -> Cluster:
    """A continued job runs where its folder is."""
    if not request.continue_from:
        return find_cluster(name)
    with open_records() as records:
        jobs = [named.job for each in request.continue_from for named in find_named(records, each, name)]
    if len({(job.cluster.address, job.base) for job in jobs}) > 1:
        problem = f"The jobs in {option('continue_from')} are on different clusters."
        raise WrongCall(problem, "Continue each cluster's jobs on their own.")
    return up_to_date(jobs[0].cluster)


def last_changes(paths: Sequence[str]) -> list[tuple[str, int, int]]:
    """Cheap to take, and enough to tell a call on edited files from a repeat."""
    changes: list[tuple[str, int, int]] = []
    for top in paths:
        folders = os.walk(top) if os.path.isdir(top) else [("", [], [top])]
        for folder, _, names in folders:
            for name in sorted(names):
                with suppress(OSError, ValueError):
                    found = os.stat(os.path.join(folder, name))
                    changes.append((name, found.st_size, found.st_mtime_ns))
            if len(changes) > _MOST_FILES_COMPARED:
                return changes
    return changes


def work(given: Data, tell: Tell) -> Data:
    """What the background process does."""
    request = SubmitRequest.model_validate(given["request"])
    reports = submit_now(request, Cluster.model_validate(given["cluster"]), tell)
    batch_id = next((report.batch_id for report in reports if report.batch_id), "")
    token = next((report.trial_token for report in reports if report.trial_token), None)
    if token and all(report.job_id for report in reports):  # A repeat finds the jobs, and needs no trial.
        forget(token)
    return {"batch_id": batch_id, "trial_token": token, "reports": [report.model_dump() for report in reports]}


def submit_now(request: SubmitRequest, cluster: Cluster, tell: Tell) -> list[SubmitReport]:
    """A report for each job asked for, for a caller that is in the background already."""
    keys = [request_key(order.model_dump()) for order in request.orders]
    distinct = dict(zip(keys, request.orders, strict=True))
    reports: dict[str, SubmitReport] = {}
    changed: dict[str, str] = {}
    try:
        planner = Planner(request, cluster)
        changed = planner.changed_sources
        parcels: dict[str, Parcel] = {}
        for number, (key, order) in enumerate(distinct.items(), 1):
            summary = f"Preparing {Path(order.source).name} ({number} of {len(distinct)})."
            tell(partial(dict, summary=summary))
            try:
                planned = planner.parcel(order, is_alone=len(distinct) == 1)
            except (RunbackError, OSError) as error:
                planned = SubmitReport.of_error(error)
            if isinstance(planned, Parcel):
                parcels[key] = planned
            else:
                reports[key] = planned.named(case_path=order.source)
        if parcels:
            reports.update(zip(parcels, _submit_planned(list(parcels.values()), planner, request, tell), strict=True))
    except (RunbackError, OSError) as error:
        for key, order in distinct.items():
            reports.setdefault(key, SubmitReport.of_error(error).named(case_path=order.source))
    for key, order in distinct.items():
        if order.source in changed:  # However the submit has ended.
            reports[key].warnings = [changed[order.source], *reports[key].warnings]
    return [reports[key] for key in keys]


def _submit_planned(parcels: list[Parcel], planner: Planner, request: SubmitRequest, tell: Tell) -> list[SubmitReport]:
    planner.place(parcels)
    tokens = [parcel.job.token for parcel in parcels]  # A parcel that repeats a job is about to take its token.
    reports = _over_budget(parcels, planner, request)
    going = {token: parcel for token, parcel in zip(tokens, parcels, strict=True) if token not in reports}
    if going:
        reports.update(zip(going, _try_and_deliver(list(going.values()), planner, request, tell), strict=True))
    if started := [token for token in going if _has_started_work(reports[token])]:
        warnings = first_use_warnings(planner.cluster, [going[token].resources for token in started])
        reports |= {token: reports[token].warned(own) for token, own in zip(started, warnings, strict=True)}
    return [reports[token] for token in tokens]


def _has_started_work(report: SubmitReport) -> bool:
    return not report.is_repeat and bool(report.job_id or report.trial)


def _try_and_deliver(parcels: list[Parcel], planner: Planner, request: SubmitRequest, tell: Tell) -> list[SubmitReport]:
    if not any(parcel.plan.trial for parcel in parcels):
        return _deliver(parcels, planner, request.resubmit, tell)
    only_tries = request.trial == "only"
    new = parcels if only_tries else without_twin(parcels, planner.extras, request.resubmit)
    token = try_parcels(new, planner, request.are_variants, tell)
    unsaved = planner.after_trials(parcels)
    stopped = {id(parcel): stop_before_the_queue(parcel, only_tries=only_tries) for parcel in new} | unsaved
    going = [parcel for parcel in parcels if not stopped.get(id(parcel))]
    delivered = iter(_deliver(going, planner, request.resubmit, tell) if going else ())
    reports = [stopped.get(id(parcel)) or next(delivered) for parcel in parcels]
    return [report.model_copy(update={"trial_token": token}) for report in reports]


def _over_budget(parcels: list[Parcel], planner: Planner, request: SubmitRequest) -> dict[str, SubmitReport]:
    """Refusals by the drafts' tokens: for all that would be queued, or for none. A job that is found again is free."""
    if budget_of(planner.cluster) is None:
        return {}
    only_tries = request.trial == "only"
    new = tried = parcels if only_tries else not_yet_queued(parcels, planner.extras, request.resubmit)
    if not only_tries and any(parcel.plan.trial for parcel in new):
        tried = without_twin(new, planner.extras, request.resubmit)
    jobs = [] if only_tries else [parcel.resources for parcel in new]
    try:
        require_budget(planner.cluster, jobs, trial_resources(tried, planner, request.are_variants))
    except OverBudget as error:
        return {parcel.job.token: SubmitReport.of_error(error).named(case_path=parcel.job.source) for parcel in new}
    return {}


def _deliver(parcels: list[Parcel], planner: Planner, resubmit: bool, tell: Tell) -> list[SubmitReport]:
    refusals = record_all(parcels, planner.extras, resubmit)
    recorded = [parcel for parcel in parcels if parcel.job.token not in refusals]
    unsent = [parcel for parcel in recorded if not parcel.job.job_id]
    Sender(planner.cluster, planner.extras.items, resubmit, tell).send(unsent)
    with open_records() as records:
        batch_id = records.name_batch([parcel.job.token for parcel in recorded])
    reports = []
    for parcel in parcels:
        if refusal := refusals.get(parcel.job.token):
            report = SubmitReport.of_error(refusal).named(case_path=parcel.job.source)
        else:
            warnings = [*parcel.plan.warnings, *parcel.resources.warnings, *planner.extras.warnings]
            report = receipt(parcel).warned(warnings)
            report.batch_id = batch_id
        reports.append(report)
    return reports
