"""Decide what a script's job runs and with which files, and see that the cluster has its packages."""

import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from runback import guest, process
from runback.cluster.shell import assignments, script_text
from runback.cluster.upload import content_hash
from runback.errors import Failed, WrongCall
from runback.guest.cluster_run import VARIABLES
from runback.jobs import workload as jobs
from runback.jobs.records import Record
from runback.jobs.reports import SubmitReport
from runback.jobs.submit.budget import require_budget_before_planning
from runback.python import advice, launch
from runback.python.interpreter import find_interpreter
from runback.python.plan import RunPlan, make_plan_elsewhere, python_wanted, versions_here
from runback.python.record import PYTEST_RESULTS
from runback.python.request import RunRequest
from runback.python.script import Script
from runback.python.syntax import syntax_failure
from runback.python.uv import EnvironmentFailure
from runback.python.watching import watching_variables
from runback.python.workload import packing, variables
from runback.python.workload.environments import ClusterPython, Kept, Packages, Store
from runback.python.workload.terms import NAME, ScriptChoices, ScriptDetails, ScriptEntry
from runback.report import Report
from runback.settings import Cluster
from runback.text import read_text


def plan_job(
    choices: ScriptChoices, cluster: Cluster, sbatch_args: Sequence[str], history: Sequence[Record]
) -> jobs.JobPlan | SubmitReport:
    """With a `history`, the script runs in that folder, beside what the earlier jobs left."""
    try:
        return _plan(choices, cluster, sbatch_args, history)
    except EnvironmentFailure as error:
        remedy = error.remedy or " ".join(advice.for_environment_failure(str(error)))
        raise Failed(f"Not submitted. {error}", remedy, "dependency_error") from error
    except WrongCall as error:
        raise WrongCall(str(error), error.remedy, "input_error") from error


def plan_beside(
    file: Path,
    folder: Path,
    args: Sequence[str],
    cluster: Cluster,
    sbatch_args: Sequence[str],
    history: Sequence[Record],
    first_python: str | None,
) -> jobs.JobPlan | SubmitReport:
    """For another workload: run a script in the folder that its jobs made from `folder`."""
    choices = ScriptChoices(entry=ScriptEntry.of(Script(folder, file)), args=list(args), first_python=first_python)
    return plan_job(choices, cluster, sbatch_args, history)


def _plan(
    choices: ScriptChoices, cluster: Cluster, sbatch_args: Sequence[str], history: Sequence[Record]
) -> jobs.JobPlan | SubmitReport:
    script = choices.entry.script
    given = variables.held(choices.variables)
    request = RunRequest(env_vars=given, **choices.model_dump(include={"with_packages", "project", "env", "isolated"}))
    base = history[-1].base if history else cluster.remote_base_dir
    store = Store(cluster, base, choices.python or python_wanted(script), choices.first_python)
    packages, kept = _look(store, request, script)
    plan = packages.plan
    if refusal := _syntax_refusal(script, plan):
        return refusal
    extras = [Path(path) for path in choices.extra_paths]
    cargo = packing.pack_beside(script, plan) if history else packing.pack(script, plan, extras)
    text = read_text(script.file) if script.file and not script.is_notebook else ""
    if packages.key and not kept:
        require_budget_before_planning(cluster, sbatch_args, cargo.script, text)
        kept = store.send(packages)
    warnings = [*plan.warnings, *cargo.warnings]
    if kept and kept.warning:
        warnings.append(kept.warning)

    settings = {
        "script": cargo.script,
        "start": _start(script),
        "args": choices.args,
        "cwd": cargo.cwd,
        "search_paths": cargo.search_paths,
        "timeout_s": choices.timeout_s,
        "packages": packages.key and f"{store.folder}/{packages.key}/site-packages",
    }
    scheduler_options = [*cluster.sbatch_args, *sbatch_args, *re.findall(r"(?m)^#SBATCH.*", text)]
    watching = watching_variables(
        script, plan.scan.local_files, given=given, show_text=choices.show_text, profile=choices.profile
    )
    # An identity is stored, so each of these shows in it only where it is used.
    wishes = filter(None, (choices.show_text and "RUNBACK_SHOW_TEXT", choices.profile and "profile", choices.variables))
    launching = {
        **settings,
        "sources": list(cargo.sources),
        "made_for": [packages.python.platform, *packages.python.version[:2]],
        "variables": watching,
        "clean_up_s": process.CLEAN_UP_S,
        "tests": PYTEST_RESULTS,
        "has_own_folder": not history,
        "may_rerun": any("--requeue" in each for each in scheduler_options),
    }
    details = ScriptDetails(
        entry=choices.entry,
        top=str(cargo.top),
        sources={name: str(path) for name, path in cargo.sources.items()},
        python_version=packages.python.version,
        dependencies=plan.dependencies,
        unresolved=plan.scan.unresolved,
        host_only=plan.scan.host_only,
        warnings=warnings,
        left_behind=cargo.left_behind,
        extra_paths=choices.extra_paths,
        has_variables=bool(given),
    )
    return jobs.JobPlan(
        script=cargo.script or script.name,
        action=f"runs {script.name} with Python {plan.interpreter.version_text}",
        items=cargo.items,
        run_files={
            **_guest_files(),
            "run.sh": assignments(python=packages.python.executable) + script_text("run.sh", __package__),
            "launch.json": json.dumps(launching),
            **({VARIABLES: json.dumps(given)} if given else {}),
            "stdin": choices.stdin.encode(errors="replace").decode(),
            "environment": f"{packages.key}\n",
        },
        identity=(NAME, content_hash(cargo.items), settings, choices.stdin, choices.python, *wishes),
        directives=text,
        details=details.model_dump(),
        warnings=warnings,
        workload=NAME,
    )


def _look(store: Store, request: RunRequest, script: Script) -> tuple[Packages, Kept | None]:
    """The packages that fit the cluster's Python, and their environment if it is there. Mostly that takes one call."""

    def packages_for(python: ClusterPython) -> Packages:
        plan = make_plan_elsewhere(request, script, python.interpreter)
        return Packages(python, plan, script, versions_here(request, script))

    if guess := store.last_seen():
        try:
            packages = packages_for(guess)
            key = packages.key
        except EnvironmentFailure:  # The cluster may have another Python by now.
            packages, key = None, ""
        python, kept = store.look(key)
        if packages and python == guess:
            return packages, kept
    else:
        python, _ = store.look()
    packages = packages_for(python)
    return packages, store.look(packages.key)[1] if packages.key else None


def _syntax_refusal(script: Script, plan: RunPlan) -> SubmitReport | None:
    """Our own Python judges, unless the cluster's is newer and may know more syntax. Then the job does."""
    if plan.interpreter.version[:2] > sys.version_info[:2]:
        return None
    failure = syntax_failure(Report, script, plan._replace(interpreter=find_interpreter(None)))
    if failure is None:
        return None
    refusal = SubmitReport.failure("failed", failure.summary, failure.error_category, failure.next_steps)
    return refusal.model_copy(update={"error_location": failure.error_location})


def _start(script: Script) -> list[str]:
    """The interpreter's arguments, with blanks for the paths that only the job knows."""
    words = launch.interpreter_arguments(script, Path("{record}"))
    return ["{script}" if word == str(script.file) else word.replace("{record}\\", "{record}/") for word in words]


def _guest_files() -> dict[str, str]:
    folder = Path(guest.__file__).parent
    files = sorted([*folder.glob("*.py"), *folder.glob("script_hook/*.py")])
    return {f"guest/{file.relative_to(folder).as_posix()}": file.read_text(encoding="utf-8") for file in files}
