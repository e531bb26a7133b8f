"""Diagnose a folder of logs on this machine."""

import os
import shutil
import time
from pathlib import Path
from typing import Any, ClassVar

from runback.brevity import drop
from runback.cluster.excerpts import ExcerptRequest, read_excerpts
from runback.errors import WrongCall
from runback.foam.case import Case
from runback.foam.diagnosis.evidence import FoamEvidence
from runback.foam.diagnosis.outcome import EndedBy, Progress
from runback.foam.diagnosis.requests import (
    ENDED_REQUESTS,
    LOG,
    may_solve_twice,
    with_logs_searched_whole,
    with_own_files,
)
from runback.foam.diagnosis.stacks import drop_stack
from runback.foam.diagnosis.verdict import diagnose
from runback.foam.facts.folders import KEPT_LOGS
from runback.foam.measuring import MEASURED_REQUEST
from runback.foam.physics.model import Physics
from runback.foam.script import CaseScript, UnreadableScript, script_candidates
from runback.folders import user_path
from runback.jobs.reports import StatusReport, abridge_log, lines_in_case

_SILENT_FOR_DEAD_S = 3_600
_NAME_THE_FOLDER = "Name the folder in which the job wrote its logs."


class DiagnosisReport(StatusReport):
    ONLY_IF_SET: ClassVar[frozenset[str]] = StatusReport.ONLY_IF_SET - {"cause_is_sure"}

    case_path: str
    queue_state: str | None = None
    progress: Progress | None = None
    ended_by: EndedBy | None = None
    physics: Physics | None = None
    log_tail: str | None = None
    case_summary: str | None = None

    def abridge(self, data: dict[str, Any]) -> None:
        super().abridge(data)
        abridge_log(self, data)
        drop_stack(data)
        if self.ok is False:
            drop(data, "progress.percent", "progress.remaining_s")
            if not (self.physics and self.physics.ranges):
                drop(data, "physics")

    def error_lines(self) -> str:
        return lines_in_case(self.case_path, self.error_location)


def diagnose_case(case_path: str | Path, state: str | None = None, exit_code: int | None = None) -> DiagnosisReport:
    """Also says what the case is, where the folder holds one."""
    from runback.foam.check import check_case

    report = diagnose_folder(case_path, state, exit_code)
    if report.status != "error" and (overview := check_case(report.case_path).whole_overview):
        report.case_summary = overview.gist(with_properties=True) or None
    return report


def diagnose_folder(case_path: str | Path, state: str | None = None, exit_code: int | None = None) -> DiagnosisReport:
    folder = user_path(case_path)
    try:
        return _report(folder, state, exit_code)
    except WrongCall as error:
        return DiagnosisReport.of_error(error, case_path=str(folder))


def evidence_in(folder: Path, state: str | None = None, exit_code: int | None = None) -> FoamEvidence:
    try:
        if not folder.is_dir():
            raise WrongCall(f"{folder} is not a folder.", _NAME_THE_FOLDER)
        script = _script(folder)
        excerpts = tuple(read_excerpts(folder, [*(_requests(script) if script else ENDED_REQUESTS), MEASURED_REQUEST]))
    except (OSError, ValueError) as error:
        raise WrongCall(f"The logs in {folder} can't be read: {error}.", _NAME_THE_FOLDER) from error
    written = [excerpt.modified for excerpt in excerpts if excerpt.kind == LOG]
    is_silent = bool(written) and time.time() - max(written) > _SILENT_FOR_DEAD_S
    continued = any(each.name.startswith(KEPT_LOGS) for each in excerpts)
    return FoamEvidence(
        excerpts,
        ended=True if is_silent and not state and exit_code is None else None,
        state=state,
        exit_code=exit_code,
        script_name=script.name if script else "Allrun",
        solver=script.solver.name if script and script.solver and not continued else None,
        other_paths=(str(folder), str(folder.resolve())),
        disk_full=shutil.disk_usage(folder).free == 0 and os.access(folder, os.W_OK),
    )


def _report(folder: Path, state: str | None, exit_code: int | None) -> DiagnosisReport:
    evidence = evidence_in(folder, state, exit_code)
    if not state and exit_code is None and not any(each.kind == LOG for each in evidence.excerpts):
        raise WrongCall(f"{folder} holds no logs: no file has a log's name or OpenFOAM's banner.", _NAME_THE_FOLDER)
    found = diagnose(evidence)
    return DiagnosisReport(
        ok=found.ok,
        status=found.status,
        summary=found.summary,
        error_category=found.category,
        error_location=found.location,
        cause_is_sure=found.cause_is_sure,
        error_log=found.error_log,
        error_summary=found.error_summary,
        next_steps=found.next_steps,
        warnings=found.warnings,
        case_path=str(folder),
        queue_state=state,
        progress=found.progress,
        ended_by=found.ended_by,
        physics=found.physics,
        log_tail=found.log_tail,
    )


def _script(folder: Path) -> CaseScript | None:
    """The script that must have run: Allrun, or else the only one in the folder."""
    case = Case(folder)
    scripts = ["Allrun"] if (folder / "Allrun").is_file() else script_candidates(case)
    scripts = [name for name in scripts if not name.startswith("../")]
    try:
        return CaseScript.read(case, folder / scripts[0]) if len(scripts) == 1 else None
    except UnreadableScript:
        return None


def _requests(script: CaseScript) -> list[ExcerptRequest]:
    called = (call.script.relative_to(script.case.path).as_posix() for call in script.calls)
    requests = with_own_files(ENDED_REQUESTS, script.logs, {script.name, *called})
    return with_logs_searched_whole(requests) if may_solve_twice(script) else requests
