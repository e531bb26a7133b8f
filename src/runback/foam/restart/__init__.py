"""What a job runs: the case's script, or after an interruption a copy of it that skips what was done."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from runback.cluster.shell import assignments, script_text
from runback.foam.facts.folders import KEPT_LOGS, RANK_GLOBS, TIME_NAME
from runback.foam.facts.logs import JOB_OUTPUT, LOG_GLOBS
from runback.foam.facts.programs import NOT_SOLVING_OPTIONS
from runback.foam.restart.plan import RestartPlan
from runback.foam.restart.rewriting import restart_scripts
from runback.foam.script import OWN_RESTART, CaseScript
from runback.foam.script.effects import is_hidden_utility

_SHELL_FILES = ("run.sh", "logs.sh", "stages.sh", "times.sh", "guard.sh")
_ADVICE = f"Add an {OWN_RESTART} to the case that starts the solver again."


@dataclass(frozen=True)
class JobFiles:
    files: dict[str, str]
    """By their paths in the job's state folder. The job's wrapper runs run.sh."""
    skipped: list[str]
    """The steps that a restart of the solver leaves out."""
    doubts: list[str]
    obstacle: str | None
    """Why the solver can't be restarted, if it can't."""


def job_files(
    script: CaseScript, *, continued: bool = False, resumes: str | None = None, goes_on: bool = False
) -> JobFiles:
    """`continued`: the script runs over an earlier job's results. `resumes`: the token of the job to carry on.

    `goes_on`: that job's solver ran to its end, and now has further to go.
    """
    plan = RestartPlan(script)
    obstacle = f"{plan.obstacle} {_ADVICE}" if plan.obstacle else None
    copies = {} if obstacle else restart_scripts(plan)
    needs_python = script.name.lower().endswith(".py") and not script.text.startswith("#!")
    settings = {
        "script": script.name,
        "interpreter": ["python3"] if needs_python else [],
        "arguments": list(script.args),
        "continued": str(continued).lower(),
        "resumes": resumes or "",
        "goes_on": str(goes_on).lower(),
        "own_restart": "" if continued else OWN_RESTART,
        "obstacle": obstacle or "",
        "advice": _ADVICE,
        "solvers": plan.solver_names,
        "solver_steps": str(len(script.solvers)),
        "last_preparation": plan.last_preparation or "",
        "solver_logs": list(script.solver_logs),
        "blocking_logs": plan.blocking_logs,
        "host_files": plan.host_files_to_empty,
        "has_stages": str(plan.has_stages).lower(),
        "done_once": plan.done_once,
        "uncountable": plan.uncountable_programs,
        "log_globs": list(LOG_GLOBS),
        "job_output": JOB_OUTPUT.pattern,
        "rank_globs": list(RANK_GLOBS),
        "not_solving": " ".join(NOT_SOLVING_OPTIONS),
        "kept_logs": KEPT_LOGS,
        "time_name": TIME_NAME.pattern,
    }
    files = {name: script_text(name, __name__) for name in _SHELL_FILES}
    for step in filter(is_hidden_utility, script.commands):
        if step.writes in ((), ("/dev/null",)):
            files[f"silenced/{step.name}"] = script_text("silenced.sh", __name__)
    return JobFiles({"plan.sh": assignments(**settings), **files, **copies}, plan.skipped, plan.doubts, obstacle)


def solves_over_results(script: CaseScript, set_entries: Iterable[str]) -> bool:
    """Whether a script that runs from its top would solve from an early time, though nobody asked for that start."""
    in_place = [step for step in script.solvers if step.in_case(step.option("-case") or ".") == "."]
    if not in_place or script.case.control.word("startFrom") == "latestTime":
        return False
    words = [*set_entries, *(word for step in script.steps for word in step.args)]
    copies = (step for step in script.steps if step.name in ("cp", "mv", "ln"))
    has_own_controls = any(word.endswith("controlDict") for step in copies for word in step.operands[-1:])
    return not has_own_controls and not re.search("startFrom|startTime", " ".join(words))
