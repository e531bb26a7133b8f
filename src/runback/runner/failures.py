"""The short account of a failed case: job, queue state, key line, likely place and next steps."""

from dataclasses import dataclass

from runback.cluster.excerpts import Excerpt
from runback.foam.diagnosis.evidence import FoamEvidence
from runback.foam.diagnosis.verdict import diagnose
from runback.runner.protocol.actions import MONITORS, Tool
from runback.runner.protocol.state import TrackedCase
from runback.runner.protocol.transitions import NEXT_PHASE

_CASES_EXPLAINED = 5
_SUMMARY_CHARS = 1_200
_STEP_NAMES: dict[str, str] = {
    **dict.fromkeys((*MONITORS, Tool.SUBMIT_AND_WAIT), "run"),
    Tool.DOWNLOAD: "download",
    Tool.VISUALIZE: "visualizing",
}
_RETRY = {
    "submit": "Fix what the message names, and run the case again.",
    "run": "Read the end of the job's logs in its remote folder.",
    "download": "The results are still on the cluster: fetch them with `runback foam download`.",
    "visualizing": "The results are downloaded: draw them with `runback foam render`.",
}


@dataclass(frozen=True)
class CaseFailure:
    step: str
    key_line: str
    category: str
    next_steps: list[str]


def last_step(case: TrackedCase) -> str:
    return _STEP_NAMES.get(case.call.tool if case.call else "", "submit")


def failure(case: TrackedCase) -> CaseFailure:
    """What the server said. Where it gave only a log, the log is diagnosed here."""
    said, tool = case.latest, case.call.tool if case.call else ""
    step = last_step(case)
    log = said.error_log or said.error or said.summary or said.message or _unexplained(tool, said.status)
    category, next_steps = said.error_category, said.next_steps
    if step == "run" and said.status != "error" and not category:
        raw = log.encode(errors="replace")
        found = diagnose(
            FoamEvidence((Excerpt("log", len(raw), 0, raw),), ended=True, state=said.queue_state, exit_code=1)
        )
        log, category, next_steps = found.error_log or log, found.category, next_steps or list(found.next_steps)
    return CaseFailure(step, " ".join(log.split())[:400], category or "unknown", next_steps[:2] or [_RETRY[step]])


def error_summary(case: TrackedCase) -> str:
    if (given := case.latest.error_summary) and given.strip():
        named = not case.job_id or case.job_id in given
        return (given if named else f"Job {case.job_id}: {given}")[:_SUMMARY_CHARS]
    found = failure(case)
    queue_state = f" ({case.queue_state})" if case.queue_state else ""
    job = f"Job {case.job_id}{queue_state}" if case.job_id else "No job"
    return (
        f"{job}: the {found.step} failed. Key line: {found.key_line.rstrip('.')}. Likely place: {found.category}. "
        f"Next: {' '.join(found.next_steps)}"
    )[:_SUMMARY_CHARS]


def run_error_summary(failed: list[TrackedCase]) -> str:
    lines = [f"{case.case_path}: {error_summary(case)}" for case in failed[:_CASES_EXPLAINED]]
    if rest := failed[_CASES_EXPLAINED:]:
        jobs = ", ".join(case.job_id or case.case_path for case in rest)
        lines.append(f"{len(rest)} more failed: {jobs}"[:_SUMMARY_CHARS])
    return "\n".join(lines)


def _unexplained(tool: str, status: object) -> str:
    if str(status) in NEXT_PHASE.get(tool, ()):
        return f"The server answered {status}, without the path, id or passed validation that must come with it"
    return f"The server answered {status}, and gave no reason"
