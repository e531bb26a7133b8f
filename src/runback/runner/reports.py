"""One report a case, made from the tools' observations. Nothing that a model said goes into it."""

from functools import partial
from typing import Any, ClassVar, get_args

from runback.errors import RunbackError, Unreachable
from runback.jobs.reports import Status, StatusReport
from runback.runner.controller import INTERRUPTED
from runback.runner.failures import error_summary, failure
from runback.runner.protocol.actions import MONITORS, Tool
from runback.runner.protocol.state import CasePhase, TrackedCase


class RunnerReport(StatusReport):
    NEVER_CUT: ClassVar[frozenset[str]] = StatusReport.NEVER_CUT | {"local_path", "local_case_dir", "images", "trace"}
    ONLY_IF_SET: ClassVar[frozenset[str]] = StatusReport.ONLY_IF_SET | {"trial"}

    case_path: str
    remote_case_dir: str | None = None
    job_id: str | None = None
    queue_state: str | None = None
    trial: dict[str, Any] | None = None
    local_path: str | None = None
    local_case_dir: str | None = None
    images: list[str] = []
    trace: str | None = None


def case_report(case: TrackedCase, trace: str | None, stopped: RunbackError | None, pick_up: str) -> RunnerReport:
    problem = stopped if stopped and stopped.category != INTERRUPTED else None
    newest_first = list(reversed(case.seen.values()))
    warnings = list(dict.fromkeys(warning for said in case.seen.values() for warning in said.warnings))
    if problem and case.phase in (CasePhase.DONE, CasePhase.FAILED):
        warnings.append(str(problem))
    report = partial(
        RunnerReport,
        case_path=case.case_path,
        remote_case_dir=case.remote_case_dir,
        job_id=case.job_id,
        queue_state=case.queue_state,
        local_path=case.local_path,
        local_case_dir=case.local_path,
        images=next((said.images for said in newest_first if said.images), []),
        validation=next((said.validation for said in newest_first if said.validation), None),
        trial=next((said.trial for said in newest_first if said.trial), None),
        warnings=warnings,
        trace=trace,
    )
    if case.phase is CasePhase.DONE:
        return report(ok=True, verified=case.verified, status="finished", summary=_success(case))
    if case.phase in (CasePhase.FAILED, CasePhase.HELD):
        return _failed(report, case, pick_up)
    if case.phase is CasePhase.NEW and problem:
        return _never_submitted(report, problem)
    return _unfinished(report, case, stopped, pick_up)


def _success(case: TrackedCase) -> str:
    ended = next((case.seen[tool].summary for tool in (*MONITORS, Tool.SUBMIT_AND_WAIT) if tool in case.seen), None)
    summary = ended or f"Job {case.job_id} finished."
    if case.verified and case.local_path:
        return f"{summary} The results passed their validation and are in {case.local_path}"
    return f"{summary} The results are in {case.local_path}" if case.local_path else summary


def _failed(report: partial[RunnerReport], case: TrackedCase, pick_up: str) -> RunnerReport:
    said, found = case.latest, failure(case)
    summary, next_steps = said.summary or f"The {found.step} failed: {found.key_line}", found.next_steps
    if found.category in ("validation_error", "unphysical"):  # The cause is in what the case is, not in a log.
        summary = " ".join([summary, *(each.case_summary for each in case.seen.values() if each.case_summary)][:2])
    if case.phase is CasePhase.HELD:
        next_steps = ["Run the case again when the site takes more jobs."]
    elif case.job_id and said.operation_failed:
        next_steps = [next_steps[0], f"Then pick it up with: {pick_up}"]
    if said.status == "needs_input":
        return report(ok=False, status="needs_input", summary=summary, next_steps=next_steps, missing=said.missing)
    return report(
        ok=False,
        status="error" if said.operation_failed else "failed",
        summary=summary,
        next_steps=next_steps,
        error_category=said.error_category if said.operation_failed else found.category,
        error_location=said.error_location,
        error_log=said.error_log or found.key_line,
        error_summary=error_summary(case),
        full_report=said.full_report,
    )


def _never_submitted(report: partial[RunnerReport], problem: RunbackError) -> RunnerReport:
    category = problem.category if isinstance(problem, Unreachable) else None
    return RunnerReport.of_error(problem, error_category=category, **report.keywords)


def _unfinished(
    report: partial[RunnerReport], case: TrackedCase, stopped: RunbackError | None, pick_up: str
) -> RunnerReport:
    standing = {
        CasePhase.NEW: "No job is on record for this case.",
        CasePhase.UPLOADING: "The upload goes on.",
        CasePhase.ACTIVE: f"Job {case.job_id} is left running.",
    }.get(case.phase, f"Job {case.job_id} finished, and its results are still to be collected.")
    report = partial(
        report, ok=None, status=next((each for each in get_args(Status) if each == case.latest.status), None)
    )
    if stopped:
        return report(summary=f"{stopped} {standing}", next_steps=[f"Pick it up with: {pick_up}", *stopped.next_steps])
    by_hand = f"See it with `runback foam status {case.job_id}`; `download` and `cancel` take the same id."
    return report(
        summary=f"The run stopped at the first failure. {standing}", next_steps=[by_hand] if case.job_id else []
    )
