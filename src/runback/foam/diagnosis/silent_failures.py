"""Why a job in which no step reported an error still can't be called finished."""

import re
from dataclasses import replace

from runback.foam.diagnosis.evidence import FoamEvidence
from runback.foam.diagnosis.job_logs import JobLogs
from runback.foam.diagnosis.requests import CONTROL_DICT
from runback.foam.diagnosis.symptoms import Symptom, plain_symptom
from runback.foam.diagnosis.written import has_results, ran_elsewhere
from runback.foam.facts.programs import is_solver
from runback.foam.script import Step
from runback.foam.script.effects import is_hidden_utility
from runback.report import Location


def silent_failure(logs: JobLogs, evidence: FoamEvidence) -> Symptom | None:
    for look in (_unseen_solver, _another_case, _no_time_step, _nothing_ran):
        if found := look(logs, evidence):
            return found
    return None


def _unseen_solver(logs: JobLogs, evidence: FoamEvidence) -> Symptom | None:
    logged = " ".join(f"{run.app} {run.log}" for run in logs.runs)
    for run in logs.runs:
        if run.announced and run.announced[0] not in logged and is_solver(run.announced[0]):
            advice = "Keep the solver's log in the case's folder."
            return plain_symptom("no-log", "unknown", run, f"{run.announced[0]} was started but left no log", advice)
    if not (solver := evidence.solver) or logs.solver:
        return None
    advice = f"See that the script reaches {solver}, waits for it, and keeps its output, as in `> log.{solver} 2>&1`."
    key_line = f"no log shows that its {solver} ran"
    return Symptom(
        "no-log", "scheduler", "", key_line, (), (advice,), evidence.script_name, Location(file=evidence.script_name)
    )


def _another_case(logs: JobLogs, evidence: FoamEvidence) -> Symptom | None:
    """A script may work in a scratch folder or a container, as long as its results come back."""
    solver = logs.solver
    if not solver or not ran_elsewhere(solver, evidence) or has_results(logs, evidence):
        return None
    key_line = f"its {solver.name} ran in another folder, {solver.case}, and no result came back to this one"
    advice = (
        f"Remove the `cd` or `-case` that leads to {solver.case}: the script starts in the case's folder.",
        "If it is meant to work there, copy the case there first, and copy the results back at the end.",
    )
    quote = (f"Exec   : {solver.header('Exec')}", f"Case   : {solver.case}")
    script = evidence.script_name
    return Symptom("another-case", "environment", solver.log, key_line, quote, advice, script, Location(file=script))


def _no_time_step(logs: JobLogs, evidence: FoamEvidence) -> Symptom | None:
    solvers = [run for run in logs.runs if "Starting time loop" in run.text]
    if not solvers or evidence.continued or not all(run.took_no_step for run in solvers):
        return None
    advice = "Make endTime later than the start time; with `startFrom latestTime`, remove the old results first."
    key_line = "the solver ended without one time step"
    symptom = plain_symptom("no-time-step", "dictionary", solvers[-1], key_line, advice)
    return replace(symptom, location=Location(file=CONTROL_DICT), sure=True)


def _nothing_ran(logs: JobLogs, evidence: FoamEvidence) -> Symptom | None:
    if (evidence.exit_code == 0 and evidence.works_on_results) or any(run.reached_end for run in logs.programs):
        return None
    run = logs.everything[-1] if logs.everything else None
    advice = "Check that the script runs the solver, and keeps its output in the case's folder or on standard output."
    return plain_symptom("no-output", "unknown", run, "no log shows an OpenFOAM program running to its end", advice)


def unseen_steps(logs: JobLogs, evidence: FoamEvidence) -> list[str]:
    """The utilities that surely ran, and whose errors went where no log shows them: /dev/null, or a lost file."""
    if evidence.continued or any(map(_stops_at_errors, evidence.commands)):
        return []
    seen = {run.app for run in logs.runs}
    searched = {run.log for run in logs.everything if run.end_unseen}  # Their middle held no error.
    unseen: list[str] = []
    for step in filter(is_hidden_utility, evidence.commands):
        if step.name not in seen and not any(step.in_case(path) in searched for path in step.writes):
            unseen.append(step.name)
    return list(dict.fromkeys(unseen))


def _stops_at_errors(step: Step) -> bool:
    return step.name == "set" and any(re.fullmatch(r"-\w*e\w*|errexit", arg) for arg in step.args)
