"""What a job's script did to its inputs. The job itself tells, so it doesn't matter which program made the edit."""

import math
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from runback.cluster.excerpts import Excerpt, ExcerptRequest
from runback.cluster.upload import digest_of
from runback.errors import RunbackError, some
from runback.foam.entries import entry_text, parse_name
from runback.foam.entries.names import value_text
from runback.foam.facts.logs import is_solver_log
from runback.foam.inputs import packing
from runback.foam.inputs.comparing import may_be_kept, takes_part
from runback.foam.inputs.details import CaseDetails, bears_on_overview
from runback.foam.inputs.difference import ABSENT, cut
from runback.foam.inputs.replay import is_in_file, name_when_read
from runback.foam.inputs.written import Setting, settings_in
from runback.jobs.history import restore_sent_files, sent_files
from runback.jobs.inputs import keep
from runback.jobs.records import Record

REWRITTEN_REQUEST = ExcerptRequest((".runback/*/rewritten",), 400_000, tail_bytes=0, newest=1, kind="rewritten")
_MOST_WATCHED = 1000
_CONTROLS = "system/controlDict"
_AS_OPENFOAM_ROUNDS = 1e-5


def watch_list(names: Iterable[str]) -> dict[str, str]:
    """For a plan's `run_files`, from the names of what the job's folder has been sent."""
    inputs = [name for name in may_be_kept(names) if takes_part(name) and not packing.has_script_name(name)]
    watched = sorted({*inputs, *map(name_when_read, inputs)}, key=lambda name: (not packing.is_setting(name), name))
    return {"watched": "".join(f"{name}\0" for name in watched[:_MOST_WATCHED])}


def note_rewritten(details: CaseDetails, job: Record, excerpts: Sequence[Excerpt], *, restarted: bool) -> None:
    """Once the job has ended. What can't be read or kept costs no verdict."""
    with suppress(RunbackError, OSError, ValueError):
        ours = {name for change in job.inputs.changes for name in change.files} | ({_CONTROLS} if restarted else set())
        if not (left := _as_left(job, excerpts, ours)):
            return
        details.rewritten = {name: keep(content) if content else None for name, content in left.items()}
        sent = {name_when_read(name): file.digest for name, file in sent_files([job]).items()}
        changed = {name: content for name, content in left.items() if sent.get(name) != digest_of(content)}
        if changed:
            _note_entries(details, job, changed)


def overruling(details: CaseDetails) -> list[str]:
    """Warnings on the entries that were set, and that the script has had the last word on."""
    known = [f"{entry} to {value}" for entry, value in details.overruled.items() if value]
    unsure = [entry for entry, value in details.overruled.items() if not value]
    warnings = [f"What you set did not last: the script changed {some(known)}."] if known else []
    if unsure:
        warnings.append(f"Whether {some(unsure)} ran as you set it is not known: the script rewrote that file.")
    return warnings


def _as_left(job: Record, excerpts: Sequence[Excerpt], ours: Collection[str]) -> dict[str, bytes]:
    """Empty for a file that is too large, or that was written after the solver, which then read something else."""
    note = next((each.head for each in excerpts if each.name == f".runback/{job.token}/rewritten"), b"")
    solved = max((each.modified for each in excerpts if is_solver_log(Path(each.name).name)), default=math.inf)
    fields = note.split(b"\0")[:-1]
    sent = {each for name in sent_files([job]) for each in (name, name_when_read(name))}
    left = {}
    for written, path, content in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
        name = path.decode(errors="replace")
        if name in sent or (job.continued and not Path(name).is_absolute() and ".." not in Path(name).parts):
            left[name] = content if float(written) < solved or name in ours else b""
    return left


def _note_entries(details: CaseDetails, job: Record, changed: Mapping[str, bytes]) -> None:
    entries = [entry for entry in details.set_entries if any(is_in_file(parse_name(entry), name) for name in changed)]
    physical = [name for name in changed if details.overview and bears_on_overview(name)]
    if not entries and not physical:
        return
    with tempfile.TemporaryDirectory() as scratch:
        before, after = Path(scratch).resolve() / "before", Path(scratch).resolve() / "after"
        for case in (before, after):
            restore_sent_files([job], case)
            for path in [path for path in case.rglob("*") if path.is_file()]:
                _move(path, case / name_when_read(path.relative_to(case).as_posix()))
        for name, content in changed.items():
            (after / name).parent.mkdir(parents=True, exist_ok=True)
            (after / name).write_bytes(content)
        for entry in entries:
            name = parse_name(entry)
            is_known = all(content for file, content in changed.items() if is_in_file(name, file))
            value = (entry_text(after, entry) or ABSENT) if is_known else None
            wanted = entry_text(before, entry) or value_text(name, details.set_entries[entry])
            if value is None or not _are_alike(Setting.from_text(value), Setting.from_text(wanted)):
                details.overruled[str(name)] = value and cut(Setting.from_text(value).text())
        found = [edit for name in physical for edit in _edits(name, before, after)]
        details.changed_since_overview = list(dict.fromkeys([*details.changed_since_overview, *found]))


def _move(path: Path, to: Path) -> None:
    to.parent.mkdir(parents=True, exist_ok=True)
    path.replace(to)


def _edits(name: str, before: Path, after: Path) -> Iterator[str]:
    """Programs fill the first fields with values and spell out their patches, which changes nothing of an overview."""
    is_field = packing.is_field_or_mesh(name)
    old, new = (settings_in(case, name) if (case / name).is_file() else None for case in (before, after))
    if old is None or new is None:
        if not is_field and packing.is_setting(name):
            yield name
        return
    for keys in old.settings | new.settings:
        was, now = old.settings.get(keys), new.settings.get(keys)
        if was and now:
            if not _are_alike(was, now) and "nonuniform" not in now.words:
                yield f"{name}:{'/'.join(keys)} to {cut(now.text())}"
        elif not is_field:
            yield name


def _are_alike(one: Setting, other: Setting) -> bool:
    return len(one.meaning) == len(other.meaning) and all(
        a == b
        or (not isinstance(a, str) and not isinstance(b, str) and math.isclose(a, b, rel_tol=_AS_OPENFOAM_ROUNDS))
        for a, b in zip(one.meaning, other.meaning, strict=True)
    )
