"""Write a submit's `set_entries` into the user's own case, and run the case as it then is."""

import os
import stat
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from runback.errors import WrongCall, some
from runback.foam.entries import edited_files, entry_text, parse_name
from runback.foam.entries.names import value_text
from runback.foam.inputs.details import CaseDetails
from runback.foam.workload.terms import CaseChoices
from runback.folders import state_dir
from runback.jobs.reports import SubmitReport
from runback.jobs.workload import JobPlan
from runback.stored import write_private
from runback.wording import option

_LONGEST_VALUE = 40
_MOST_TOLD = 8
_LEAVE_IT_OUT = f"Leave out {option('save_entries')}, and only the job's copy changes."


def plan_and_save(
    case: Path, choices: CaseChoices, plan: Callable[[CaseChoices], JobPlan | SubmitReport]
) -> JobPlan | SubmitReport:
    """The job is that of the saved case, so a repeat finds it, with or without the entries."""
    if not choices.set_entries or not choices.check:
        problem = f"{option('save_entries')} needs {option('set_entries')}, and the check."
        raise WrongCall(problem, "Give the entries, and leave the check on.")
    edited = _passed(plan(choices))
    if isinstance(edited, SubmitReport):
        return edited.warned(["No entry was saved."])
    if CaseDetails.model_validate(edited.details).overview is None:
        raise WrongCall("The check could not read the whole case, so no entry was saved.", _LEAVE_IT_OUT)
    if edited.trial and not edited.trial.untried and _to_write(case, edited_files(case, choices.set_entries)):
        until_then = [*edited.warnings, "No entry was saved, since the trial has not passed."]
        return replace(edited, warnings=until_then, once_tried=partial(_save, case, choices, plan))
    return _save(case, choices, plan)


def _save(
    case: Path, choices: CaseChoices, plan: Callable[[CaseChoices], JobPlan | SubmitReport]
) -> JobPlan | SubmitReport:
    changes = _changes(case, choices)
    files = _to_write(case, edited_files(case, choices.set_entries))
    note = "The case already had these entries."
    if files:
        note = f"Saved in the case: {some(changes, _MOST_TOLD)}. The old files are in {_backed_up(case, files)}."
    with ExitStack() as undo:
        for path, content in files.items():
            _write(path, content, undo)
        saved = _passed(plan(choices.model_copy(update={"set_entries": {}})))
        if isinstance(saved, SubmitReport):
            return saved.warned(["No entry was saved."])
        undo.pop_all()
    return replace(saved, changed_source=note)


def _passed(plan: JobPlan | SubmitReport) -> JobPlan | SubmitReport:
    """A trial may overrule the check for a job, but not for the user's files."""
    return plan.trial.objection if isinstance(plan, JobPlan) and plan.trial and plan.trial.objection else plan


def _changes(case: Path, choices: CaseChoices) -> list[str]:
    changes: list[str] = []
    for written, value in choices.set_entries.items():
        name = parse_name(written)
        changes.append(f"{name} {_brief(entry_text(case, written) or '(none)')} -> {_brief(value_text(name, value))}")
    return changes


def _brief(value: str) -> str:
    text = " ".join(value.split())
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."


def _to_write(case: Path, edits: Mapping[str, bytes]) -> dict[Path, bytes]:
    """By their real paths. A link may lead only to a file that gets the same edit, as from 0 to 0.orig."""
    named = {case.resolve() / name: content for name, content in edits.items()}
    files: dict[Path, bytes] = {}
    for name, content in edits.items():
        path = (case / name).resolve()
        if path.exists() and path.read_bytes() == content:
            continue
        if named.get(path) != content or (path.exists() and path.stat().st_nlink > 1):
            raise WrongCall(f"{name} is shared through a link, so no entry was saved.", _LEAVE_IT_OUT)
        if path.exists() and not path.stat().st_mode & stat.S_IWUSR:
            raise WrongCall(f"{name} is read-only, so no entry was saved.", _LEAVE_IT_OUT)
        files[path] = content
    return files


def _backed_up(case: Path, files: Mapping[Path, bytes]) -> Path:
    folder = state_dir("replaced", f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}")
    for path in filter(Path.exists, files):
        copy = folder / path.relative_to(case.resolve())
        copy.parent.mkdir(parents=True, exist_ok=True)
        write_private(copy, path.read_bytes())
    return folder


def _write(path: Path, content: bytes, undo: ExitStack) -> None:
    if path.exists():
        before = path.read_bytes()
        _replace(path, content)
        undo.callback(_replace, path, before)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        undo.callback(path.unlink, missing_ok=True)
        path.write_bytes(content)


def _replace(path: Path, content: bytes) -> None:
    mode = stat.S_IMODE(path.stat().st_mode)
    write_private(path, content)
    path.chmod(mode)
