"""From what a poll saw of a case's job to its report."""

import math
from collections.abc import Sequence

from runback.cluster.evidence import EvidenceRequests
from runback.foam.diagnosis.evidence import FoamEvidence
from runback.foam.diagnosis.requests import (
    CONTROL_DICT,
    ENDED_REQUESTS,
    LOG,
    RUNNING_REQUESTS,
    with_logs_searched_whole,
    with_own_files,
)
from runback.foam.facts.folders import KEPT_LOGS
from runback.foam.inputs.details import CaseDetails
from runback.foam.inputs.rewritten import REWRITTEN_REQUEST, note_rewritten, overruling
from runback.foam.installed import known_version, remember_version, version_in
from runback.foam.measuring import MEASURED_REQUEST
from runback.foam.reports import CaseMonitorReport
from runback.foam.results.glance import glance, tell_drift, with_longer_tables
from runback.foam.script import DEFAULT_SCRIPT
from runback.foam.script.environment import picks_its_openfoam
from runback.jobs.records import Record
from runback.jobs.sighting import Phase, Sighting
from runback.jobs.workload import Judgement


def wanted(jobs: Sequence[Record]) -> EvidenceRequests:
    details = [CaseDetails.of(job) for job in jobs]
    logs = tuple(dict.fromkeys(glob for each in details for glob in each.logs))
    scripts = {job.script for job in jobs}
    ended = with_longer_tables(with_own_files(ENDED_REQUESTS, logs, scripts), len(jobs))
    if any(each.may_solve_twice for each in details):
        ended = with_logs_searched_whole(ended)
    ended = [*ended, MEASURED_REQUEST, REWRITTEN_REQUEST]
    return EvidenceRequests(with_own_files(RUNNING_REQUESTS, logs), ended, KEPT_LOGS)


def judge(seen: Sighting) -> Judgement:
    from runback.foam.diagnosis.verdict import diagnose  # A submit needs none of it.

    details = CaseDetails.of(seen.job)
    evidence = _evidence(seen, details)
    diagnosis = diagnose(evidence)
    details.solver_seen = details.solver_seen or diagnosis.shows_solver
    details.openfoam_version = version_in(evidence.own(LOG))
    version = details.openfoam_version if evidence.ended else None
    if version not in (None, known_version(seen.job.cluster)) and _ran_the_setups_openfoam(evidence):
        remember_version(seen.job.cluster, version)
    report = CaseMonitorReport.of(diagnosis)
    note_rewritten(details, seen.job, seen.found.excerpts, restarted=evidence.continued)
    report.warnings = [*overruling(details), *report.warnings]
    if details.overview and (report.ok or report.error_category == "unphysical"):
        gist = details.overview.gist(with_properties=True)
        report.case_summary = f"{details.overview_caveat()} {gist}".strip() if gist else None
    if report.ok:
        updated = [file for change in seen.job.inputs.changes for file in change.files]
        report.quantities, warnings = glance(evidence, updated)
        report.warnings = [*report.warnings, *warnings]
        if report.ended_by == "converged" or (details.overview and details.overview.models.get("time") == "steady"):
            tell_drift(report)
    return Judgement(report, details.model_dump())


def _ran_the_setups_openfoam(evidence: FoamEvidence) -> bool:
    if evidence.script_name == CONTROL_DICT:
        return True
    return evidence.script is not None and not picks_its_openfoam(evidence.script)


def _evidence(seen: Sighting, details: CaseDetails) -> FoamEvidence:
    job, found = seen.job, seen.found
    ended = seen.phase is Phase.ENDED
    return FoamEvidence(
        found.excerpts,
        ended=ended,
        state=seen.queue_state,
        exit_code=seen.ending.exit_code if ended else None,
        job_id=seen.job_id,
        case_dir=job.folder,
        script_name=CONTROL_DICT if job.script == DEFAULT_SCRIPT else job.script,
        script_args=details.script_args,
        solver=None if details.solver_seen else details.solver,
        time_limit_s=seen.time_limit_s,
        elapsed_s=seen.elapsed_s,
        continued=job.continued or found.requeued,
        started=math.inf if found.started is None else found.started,
        output=seen.output_name,
        other_paths=(found.real_folder,) if found.real_folder else (),
        tasks=job.scheduler.task_count(job.options),
        overview=details.overview,
        overview_warnings=tuple(details.overview_warnings),
    )
