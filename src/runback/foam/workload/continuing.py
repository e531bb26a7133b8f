"""Plan a job in an ended job's folder: a restart of its run, or a script over its results.

The plan is made from the scripts and dictionaries that the folder holds now, with the user's edits since.
"""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from runback.cluster.upload import Item, content_hash, hashed
from runback.errors import Failed, WrongCall
from runback.foam.case import Case
from runback.foam.diagnosis.requests import may_solve_twice
from runback.foam.entries import Value, edited_files, parse_name
from runback.foam.inputs import packing
from runback.foam.inputs.comparing import worth_keeping
from runback.foam.inputs.details import CaseDetails
from runback.foam.inputs.rewritten import watch_list
from runback.foam.restart import JobFiles, job_files, solves_over_results
from runback.foam.script import OWN_RESTART, CaseScript, choose_script
from runback.foam.workload.afterwards import files_for_afterwards
from runback.foam.workload.computing import plan_entries
from runback.foam.workload.edits import edits_to_send
from runback.foam.workload.folder_copy import FolderCopy, copy_folder, write_into
from runback.foam.workload.planning import refuse_a_run_at_home
from runback.foam.workload.terms import CaseChoices
from runback.jobs.history import interrupted_run, last_attempt, users_files
from runback.jobs.records import Record
from runback.jobs.workload import JobPlan
from runback.wording import CALL_AGAIN, option

_LARGEST_READ = 20_000_000


def plan_continuation(source: Path, choices: CaseChoices, history: Sequence[Record]) -> JobPlan:
    with tempfile.TemporaryDirectory() as top:
        return _plan(source, choices, history, copy_folder(history[-1], Path(top).resolve(), history))


def _plan(source: Path, choices: CaseChoices, history: Sequence[Record], folder: FolderCopy) -> JobPlan:
    # A repeated call finds its own job at the end of the history, and must come to the same plan.
    latest = next((job for job in reversed(history) if job.has_ended), history[0])
    before, old_end = CaseDetails.of(latest), Case(folder.path).control.number("endTime")
    warnings: list[str] = []
    chosen = choose_script(Case(source), choices.script) if choices.script else None
    given = CaseScript.read(Case(source), chosen, choices.script_args) if chosen else None
    named = hashed([packing.script_item(chosen, given.name)] if chosen and given else [])

    edits = edits_to_send(source, history, folder, warnings)
    if edits.own:
        before.drop_entries_changed_in(source)
    items = hashed(_apply(folder, [*edits.items, *named], before.set_entries, choices))

    run = interrupted_run(history)
    if given and run and (run.continued or run.script != given.name):
        run = None  # Only the script that was interrupted is restarted: from its top it would mesh over the results.
    goes_on = run is None and (given is None or _is_first_run(given, history))
    if goes_on:
        run = history[0]
        _require_more_to_do(last_attempt(history, run), Case(folder.path), old_end, bool(items or edits.deleted))

    details = CaseDetails.of(last_attempt(history, run)) if run else CaseDetails()
    name = given.name if given else run.script if run else ""
    if not (folder.path / name).is_file():
        raise Failed(f"{name} is no longer in {latest.folder}.", f"Name the {option('script')} to run.", "missing_file")
    args = given.args if given and (given.args or not run) else tuple(choices.script_args) or details.script_args
    script = CaseScript.read(Case(folder.path), folder.path / name, args)
    refuse_a_run_at_home(script)
    if run is None and folder.has_results and solves_over_results(script, choices.set_entries):
        problem = f"{name} would start the solver at an early time, and write over the results."
        raise WrongCall(problem, "Set system/controlDict:startFrom to latestTime, or submit the case as a new job.")
    files = job_files(script, continued=run is None or run.continued, resumes=run and run.token, goes_on=goes_on)
    notes = [f"Sent what you changed: {_listed([item.name for item in items])}."] if len(items) > len(named) else []
    if edits.deleted:
        notes.append(f"Deleted what you deleted: {_listed(edits.deleted)}.")
    if run:
        notes.append(_restart_note(script, files, folder, run, items, warnings, goes_on=goes_on))

    details.outside_script = before.outside_script
    entries = plan_entries(source, choices, script, before=before)
    details.compute = entries.stored
    details.script_args = script.args
    details.set_entries, details.replaced = before.set_entries, before.replaced
    details.rewritten, details.overruled = {}, before.overruled
    details.note_entries(source, choices.set_entries)
    details.note_changed_files([*(item.name for item in items), *edits.deleted])
    if goes_on or not run:
        details.solver, details.logs, details.solver_seen = script.solver and script.solver.name, script.logs, False
        details.may_solve_twice = may_solve_twice(script)
    asked = [*choices.set_entries.items(), *choices.script_args]
    in_case = users_files(history) | {item.name: item.digest for item in edits.own}
    return JobPlan(
        script=name,
        action="goes on with the run" if goes_on else "restarts the run" if run else f"runs {name}",
        items=items,
        run_files=files.files | files_for_afterwards(script, entries.measurements) | watch_list(in_case),
        identity=(given and given.name, content_hash([*named, *edits.own]), *asked),
        originals={item.name: in_case.get(item.name, "") for item in items},
        deleted=tuple(edits.deleted),
        kept=worth_keeping(items),
        ranks=script.ranks or script.case.subdomains or 1,
        ranks_are_fixed=script.ranks is not None,
        directives=script.text if given else "",
        details=details.model_dump(),
        for_a_repeat=entries.for_a_repeat,
        resumes=run,
        note=" ".join(filter(None, notes)),
        warnings=warnings,
    )


def _is_first_run(script: CaseScript, history: Sequence[Record]) -> bool:
    """Users repeat their first command, `script` and all. From its top it would solve again over the results."""
    args = CaseDetails.of(last_attempt(history, history[0])).script_args
    return script.name == history[0].script and script.solver is not None and script.args in ((), tuple(args))


def _apply(
    folder: FolderCopy, edited: Sequence[Item], entries: Mapping[str, Value], choices: CaseChoices
) -> list[Item]:
    """Make the copy what the folder will be, and give the files that have to go there."""
    for name in choices.set_entries:
        if packing.is_field_or_mesh(file := parse_name(name).file):
            problem = f"{file} is not read again, since the run goes on from its latest results."
            raise WrongCall(problem, "To change it, submit the case as a new job.")
    items = list({item.name: item for item in edited}.values())
    for item in items:
        if item.path and item.size <= _LARGEST_READ:
            write_into(folder.path, item.name, item.content())
    names = {item.name for item in items}
    again = {name: value for name, value in entries.items() if parse_name(name).file in names}
    for settings in (again, choices.set_entries):
        edits = edited_files(folder.path, settings)
        for name, content in edits.items():
            write_into(folder.path, name, content)
        items = packing.with_edits(items, edits)
    return items


def _require_more_to_do(job: Record, case: Case, old_end: float | None, has_edits: bool) -> None:
    verdict = job.verdict or {}
    end, reached = case.control.number("endTime"), (verdict.get("progress") or {}).get("time")
    is_later = end is not None and old_end is not None and end > old_end
    is_short = end is not None and reached is not None and end - reached >= (case.control.number("deltaT") or 0) > 0
    ended_by = verdict.get("ended_by")  # The progress is that of the last program, which may be no solver.
    if is_later or ended_by == "request" or (has_edits if ended_by == "converged" else is_short):
        return
    remedy = f"To go on, set a later `endTime`. Or name another {option('script')} to run over its results."
    raise WrongCall(f"Job {job.job_id} finished, so there is nothing to restart.", remedy)


def _restart_note(
    script: CaseScript,
    files: JobFiles,
    folder: FolderCopy,
    run: Record,
    items: Sequence[Item],
    warnings: list[str],
    *,
    goes_on: bool,
) -> str:
    """Says what the restart will do, adds the doubts to the warnings, and refuses what can't work."""
    if (folder.path / OWN_RESTART).is_file() and not run.continued:
        return f"It runs the case's own {OWN_RESTART}."
    if files.obstacle and folder.has_results and not run.continued:
        raise Failed(f"The run can't be restarted. {files.obstacle}", f"Then {CALL_AGAIN}.", "scheduler")
    if script.solvers or not run.continued:
        warnings += files.doubts
    if not folder.has_results:
        return "It skips the steps that have ended."
    if not folder.has_ranks and script.solvers and all(step.parallel for step in script.solvers):
        problem = "The ranks' folders are gone, so the solver can't go on."
        remedy = f"add an {OWN_RESTART} that runs `decomposePar -latestTime` first."
        if goes_on:
            raise Failed(problem, f"In the case, {remedy}", "missing_file")
        warnings.append(f"{problem} If it has to, {remedy}")
    for item in items:
        if (program := PurePosixPath(item.name).name.removesuffix("Dict")) in files.skipped:
            warnings.append(f"The change to {item.name} has no effect, since a restart skips {program}.")
    note = f"It skips {_listed(files.skipped)}." if files.skipped else ""
    if len(script.solvers) > 1:
        note += " It also skips the earlier solver runs, and the steps between them."
    return note.strip()


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:12]) + (f" and {len(names) - 12} more" if len(names) > 12 else "")
