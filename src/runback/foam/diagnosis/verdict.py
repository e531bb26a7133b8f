"""Weigh the evidence, and put the verdict into words."""

from dataclasses import replace

from runback.foam.diagnosis.controls import Controls, read_controls
from runback.foam.diagnosis.ending import SolverEnding, ending_of
from runback.foam.diagnosis.evidence import FoamEvidence
from runback.foam.diagnosis.full_disk import full_disk
from runback.foam.diagnosis.job_logs import JobLogs, read_logs
from runback.foam.diagnosis.logged_run import LoggedRun
from runback.foam.diagnosis.outcome import Diagnosis, Progress
from runback.foam.diagnosis.physical import PhysicalVerdict, judge_physics
from runback.foam.diagnosis.places import relative_paths
from runback.foam.diagnosis.progress import measure_progress
from runback.foam.diagnosis.quoting import LINE_CHARS, ended_solver, error_log
from runback.foam.diagnosis.root_cause import ranked_symptoms
from runback.foam.diagnosis.run_warnings import (
    duration,
    finished_warnings,
    instability,
    later_success,
    mesh_warnings,
    running_warnings,
    unmet_criteria,
)
from runback.foam.diagnosis.silent_failures import silent_failure, unseen_steps
from runback.foam.diagnosis.states import ENDED_STATES, full_state
from runback.foam.diagnosis.symptoms import Symptom, last_lines
from runback.foam.diagnosis.written import ran_in_a_subfolder
from runback.foam.physics.reporting import gist
from runback.report import Location
from runback.wording import option

_NOT_KNOWN = "The cause is not known for sure."
_MOST_WARNINGS = 8
_SIGNS_IN_SUMMARY = 2
_PLAIN_WORDS = ("the ", "a ", "no ", "its ", "every ", "each ", "in ", "nothing ", "mass ", "heat ", "backflow")
_CONTINUE = (
    f"Submit again with {option('continue_from')} set to this job's remote_case_dir: it resumes at the last written "
    "time."
)
_ENDINGS = {
    "time-limit": "was killed at its time limit",
    "out-of-memory": "was killed for lack of memory",
    "requeued": "was stopped by a requeue",
    "cancelled": "was cancelled",
}


def diagnose(evidence: FoamEvidence) -> Diagnosis:
    evidence = _settled(evidence)
    logs = read_logs(evidence)
    in_a_subfolder = logs.solver is not None and ran_in_a_subfolder(logs.solver, evidence)
    controls = Controls() if in_a_subfolder else read_controls(evidence.files)
    progress = measure_progress(logs, controls)
    reached = logs.solver.time_reached if logs.solver else None
    programs = logs.programs or logs.everything
    tail = "\n".join(line[:160] for line in last_lines(programs[-1].text, 12)) if programs else ""
    warnings = list(mesh_warnings(logs))

    judged = evidence if evidence.ended else replace(evidence, state=None, exit_code=None)
    symptoms = ranked_symptoms(logs, judged, last_may_be_running=not evidence.ended)
    under_way = bool(programs) and not programs[-1].reached_end and not symptoms
    if evidence.ended is False or (evidence.ended is None and under_way):
        warnings += running_warnings(logs, evidence, progress)
        warnings += [
            f"The job is still running, but it has failed. {_headline(symptom, logs)}" for symptom in symptoms[:1]
        ]
        verdict = Diagnosis("running", _running_summary(progress))
    elif symptoms := _completed(symptoms, logs, evidence):
        verdict = _failed(symptoms, logs, evidence, reached)
        if logs.solver and verdict.category != "divergence":
            warnings += instability(logs.solver)
        warnings += later_success(symptoms[0], logs)
        verdict = replace(verdict, physics=judge_physics(logs, evidence, controls).physics)
    elif (physical := judge_physics(logs, evidence, controls)).impossible:
        verdict = _unphysical(physical, logs, evidence)
        warnings = verdict.warnings + warnings
    else:
        verdict = _finished(logs, evidence, controls, physical)
        warnings = verdict.warnings + warnings
    if evidence.disk_full and not (symptoms and symptoms[0].rule == "disk-full"):
        warnings.insert(0, "The disk that holds the job's folder is full, so some output may be missing.")
    warnings = list(dict.fromkeys(warnings))[:_MOST_WARNINGS]
    shows_solver = logs.solver is not None
    return replace(
        verdict, warnings=warnings, log_tail=tail, progress=progress, last_time=reached, shows_solver=shows_solver
    )


def _settled(evidence: FoamEvidence) -> FoamEvidence:
    state, ended = full_state(evidence.state), evidence.ended
    if ended is None and (state or evidence.exit_code is not None):
        ended = state is None or state in ENDED_STATES
    if ended and state not in ENDED_STATES:
        state = None
    return replace(evidence, state=state, ended=ended)


def _running_summary(progress: Progress | None) -> str:
    if progress is None:
        return "The job has written no log yet."
    summary = f"{_capital(progress.step)} is running"
    if progress.time is not None:
        summary += f", at time {progress.time:g}"
    if progress.percent is not None and progress.end_time is not None:
        summary += f" of {progress.end_time:g} ({progress.percent:g}%)"
    if progress.remaining_s:
        summary += f", with about {duration(progress.remaining_s)} to go"
    return summary + "."


def _completed(symptoms: list[Symptom], logs: JobLogs, evidence: FoamEvidence) -> list[Symptom]:
    """What the logs say, and what only shows in what they lack."""
    if not symptoms and (silent := silent_failure(logs, evidence)):
        symptoms = [silent]
    disk = full_disk(logs, evidence, symptoms[0] if symptoms else None)
    return [disk, *symptoms] if disk else symptoms


def _unphysical(physical: PhysicalVerdict, logs: JobLogs, evidence: FoamEvidence) -> Diagnosis:
    found = [f"{_capital(breach.says)}." for breach in (*physical.impossible, *physical.unlikely)]
    name = _capital(logs.solver.name) if logs.solver else "The job"
    summary = f"{name} ended without an error, but its result is unphysical: {physical.impossible[0].says}."
    steps = [physical.impossible[0].next_step, "Its results can still be downloaded, to see what went wrong."]
    lines = [evidence.job_id and f"Job {evidence.job_id}", summary, f"Next: {steps[0]}"]
    return Diagnosis(
        "failed",
        summary,
        "unphysical",
        error_log="\n".join(found[: len(physical.impossible)]),
        error_summary="\n".join(filter(None, lines)),
        next_steps=steps,
        warnings=found,
        cause_is_sure=False,
        physics=physical.physics,
    )


def _finished(logs: JobLogs, evidence: FoamEvidence, controls: Controls, physical: PhysicalVerdict) -> Diagnosis:
    from runback.foam.diagnosis.empty_results import EmptySign, signs_of_empty_result

    ending = ending_of(logs.solver, controls) if logs.solver else None
    signs = signs_of_empty_result(logs, evidence, controls)
    signs += [EmptySign(breach.says, breach.next_step) for breach in physical.unlikely]
    how = _how_it_ended(logs.solver, ending, controls) if logs.solver else "The script ran to its end"
    warnings = [f"{_capital(sign.says)}." for sign in signs]
    if ending and ending.by == "request":
        warnings.append(f"{how}.")
    if unseen := " or ".join(unseen_steps(logs, evidence)[:3]):
        warnings.append(f"No log shows how {unseen} ended. Have the script keep that output in the case's folder.")
    if signs:
        summary = f"{how}. Warning: {'; '.join(sign.says for sign in signs[:_SIGNS_IN_SUMMARY])}."
    elif unseen:
        summary = f"{how}, but no log shows how {unseen} ended."
    elif logs.solver and any(unmet_criteria(logs.solver, ending)):
        summary = f"{how}. {'It' if evidence.continued else 'No step failed, but it'} has not converged."
    else:
        summary = f"{how}." if evidence.continued else f"{how}, and no step failed."
    end = logs.solver.time_reached if logs.solver else None
    return Diagnosis(
        "finished",
        f"{summary} {gist(physical.physics, end)}".strip() if physical.physics else summary,
        next_steps=list(dict.fromkeys(sign.next_step for sign in signs))[:2],
        warnings=[*warnings, *finished_warnings(logs, evidence, ending)],
        ended_by=ending.by if ending else None,
        physics=physical.physics,
    )


def _how_it_ended(solver: LoggedRun, ending: SolverEnding | None, controls: Controls) -> str:
    name = _capital(solver.name)
    if solver.ranks > 1:
        name += f", on {solver.ranks} ranks,"
    at_time = "" if solver.time_reached is None else f" at time {solver.time_reached:g}"
    if ending is None or ending.by == "end_time":
        return f"{name} ran to its end,{at_time}" if at_time else f"{name} ran to its end"
    if ending.by == "converged":
        return f"{name} converged{at_time}, by {ending.through}" if ending.through else f"{name} converged{at_time}"
    stopped = f"was stopped by {ending.through}" if ending.through else "stopped"
    too_early = "" if controls.end_time is None else f", before its endTime of {controls.end_time:g}"
    return f"{name} {stopped}{at_time}{too_early}"


def _failed(symptoms: list[Symptom], logs: JobLogs, evidence: FoamEvidence, reached: float | None) -> Diagnosis:
    from runback.foam.diagnosis.advice import advise

    root = advise(symptoms[0], logs, evidence)
    location = Location(file=evidence.script_name) if root.location == Location(file="Allrun") else root.location
    summary = _headline(root, logs)
    if root.rule in _ENDINGS:
        summary = f"{root.program or 'The job'} {_ENDINGS[root.rule]}."
    if reached is not None and root.category == "scheduler" and logs.solver and not logs.solver.reached_end:
        summary += f" It had reached time {reached:g}."
    if solver := ended_solver(root, logs):
        summary += f" {_capital(solver.name)} had already ended, at time {solver.time_reached:g}."
    steps = list(root.next_steps)
    if reached is not None and root.rule == "time-limit" and not solver:
        steps.insert(0, _CONTINUE)
    if not root.sure:
        steps[0] = f"{_NOT_KNOWN} {steps[0]}"
    place = f", in {location.file}" if location else ""
    if location and location.line:
        place += f", line {location.line}"
    job = [evidence.job_id and f"Job {evidence.job_id}", evidence.state]
    job.append(None if evidence.exit_code is None else f"exit code {evidence.exit_code}")
    lines = [
        ", ".join(filter(None, job)),
        summary,
        f"Key line: {root.key_line[:LINE_CHARS]}" if root.rule in _ENDINGS else "",
        f"{'Cause' if root.sure else 'Possible cause'}: {root.category}{place}.",
        f"Next: {' '.join(steps[:2])}",
    ]
    return Diagnosis(
        "failed",
        summary,
        root.category,
        location,
        cause_is_sure=root.sure,
        error_log=error_log(symptoms, logs),
        error_summary="\n".join(filter(None, lines)),
        next_steps=steps[:2],
    )


def _headline(symptom: Symptom, logs: JobLogs) -> str:
    key_line = relative_paths(symptom.key_line, logs.roots)
    return f"{symptom.program or 'The job'} failed: {' '.join(key_line.split())[:200].rstrip('.')}."


def _capital(words: str) -> str:
    """The names of programs and fields keep their case."""
    return words[0].upper() + words[1:] if words.startswith(_PLAIN_WORDS) else words
