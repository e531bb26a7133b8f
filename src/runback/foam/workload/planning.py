"""Decide what a case's first job runs, and with which files. Nothing is sent or recorded here."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from runback.cluster.upload import Item, content_hash, hashed
from runback.errors import Failed, WrongCall, some
from runback.foam.case import Case
from runback.foam.diagnosis.requests import may_solve_twice
from runback.foam.inputs import packing
from runback.foam.inputs.comparing import originals, worth_keeping
from runback.foam.inputs.details import CaseDetails
from runback.foam.inputs.rewritten import watch_list
from runback.foam.restart import job_files
from runback.foam.script import DEFAULT_SCRIPT, CaseScript, choose_script
from runback.foam.workload.afterwards import files_for_afterwards
from runback.foam.workload.checking import check_before_submit
from runback.foam.workload.computing import plan_entries
from runback.foam.workload.terms import CaseChoices
from runback.foam.workload.variant import as_edited
from runback.jobs.reports import SubmitReport
from runback.jobs.workload import JobPlan, Trial
from runback.settings import Cluster
from runback.wording import option


def plan_first_job(
    source: Path,
    choices: CaseChoices,
    extra_paths: Sequence[str],
    cluster: Cluster | None = None,
    *,
    tries: bool = False,
) -> JobPlan | SubmitReport:
    """With `tries`, the plan has a trial, and what the check objects to waits for that."""
    if not source.is_dir():
        raise WrongCall(f"There is no folder {source}.", "Give the path of the case's folder.", "missing_file")
    chosen = choose_script(Case(source), choices.script)
    outside = chosen if chosen and not chosen.is_relative_to(source) else None
    with as_edited(source, choices, [*map(Path, extra_paths), *([outside] if outside else [])]) as variant:
        view = variant.view
        case = Case(view(source))
        script = CaseScript.read(case, chosen and view(chosen), choices.script_args)
        refuse_a_run_at_home(script)
        warnings = _about_a_run_in_the_source(script, source, cluster)
        extras = [view(Path(path)) for path in extra_paths]
        checked = check_before_submit(script, extras, choices, cluster, warnings)
        refusal = checked.refusal
        trial = _trial(script, extras, cluster, refusal) if cluster and tries else None
        if refusal and (trial is None or trial.untried):
            return refusal
        if chosen is None and case.application is None:
            problem = "The case has no Allrun, and no `application` in system/controlDict."
            raise Failed(problem, f"Add either, or name the {option('script')} to run.", "missing_file")
        name, stale, run = script.name, script.stale, job_files(script)
        entries = plan_entries(source, choices, script, [view(Path(path)) for path in extra_paths])
        warnings += entries.warnings
        afterwards = files_for_afterwards(script, entries.measurements)
        ranks = script.ranks or case.subdomains or 1
        programs = tuple(dict.fromkeys(step.name for step in script.steps))

    own, link_warnings = packing.pack_case(source, name, set(stale), programs)
    if outside:
        own.append(packing.script_item(outside, name))
    own = hashed(own)
    default = [] if chosen else [Item(DEFAULT_SCRIPT).holding(script.text.encode())]
    items = hashed(packing.with_edits(packing.with_files([*own, *default], choices.files), variant.edits))
    details = CaseDetails(
        solver=script.solver and script.solver.name,
        logs=script.logs,
        may_solve_twice=may_solve_twice(script),
        script_args=script.args,
        programs=programs,
        compute=entries.stored,
        overview=checked.overview,
        overview_warnings=checked.lasting_warnings,
        outside_script=outside and str(outside),
    )
    details.note_entries(source, choices.set_entries)
    if stale:
        warnings.append(
            f"An earlier run's results stayed behind, since this one starts from the beginning: {some(stale)}. "
            "To go on from them, set `startFrom latestTime`."
        )
    if earlier := packing.earlier_results(items):
        warnings.append(f"The case holds what may be an earlier run's results, which went along: {some(earlier)}.")
    if run.obstacle and re.search(r"^#SBATCH.* --requeue", script.text, re.MULTILINE):
        warnings.append(f"A requeue would end the job. {run.obstacle}")
    return JobPlan(
        script=name,
        action=f"runs {name if chosen else details.solver}",
        items=items,
        run_files=run.files | afterwards | watch_list(item.name for item in items),
        identity=(name, content_hash(items), *script.args),
        originals=originals(own, items),
        kept=worth_keeping(items),
        ranks=ranks,
        ranks_are_fixed=script.ranks is not None,
        directives=script.text,
        details=details.model_dump(),
        note=checked.overview.gist() if checked.overview else "",
        for_a_repeat=entries.for_a_repeat,
        warnings=list(dict.fromkeys([*warnings, *link_warnings])),
        trial=trial,
    )


def refuse_a_run_at_home(script: CaseScript) -> None:
    """`cd $1` without an argument leads to the home folder."""
    for step in script.steps:
        if step.program == "cd" and not step.args and "$" in step.written and not step.conditional and not script.args:
            problem = f"Line {step.line} of {step.file.name} is `{step.written}`, but the script was given no argument."
            remedy = f"Give its arguments in {option('script_args')}. For the case's own folder, that is `.`"
            raise WrongCall(problem, remedy, missing=["script_args"])


def _about_a_run_in_the_source(script: CaseScript, source: Path, cluster: Cluster | None) -> list[str]:
    """A script that was only ever run by hand may name the user's own folder. Another machine may not have that."""
    for step in script.solvers:
        folder = Path(step.folder, step.option("-case") or ".")
        if folder.is_absolute() and Path(os.path.realpath(folder)).is_relative_to(os.path.realpath(source)):
            problem = f"{step.file.name} runs {step.name} in {folder}, your own folder, and not in the job's copy."
            remedy = 'Leave that path out, or use `cd "${0%/*}"`.'
            if cluster and cluster.transport == "local":
                raise WrongCall(problem, remedy)
            return [f"{problem} {remedy}"]
    return []


def _trial(script: CaseScript, extra_paths: Sequence[Path], cluster: Cluster, objection: SubmitReport | None) -> Trial:
    from runback.foam.trial.case import CaseTrial

    return CaseTrial(script, extra_paths, cluster, objection)
