"""Ask the jobs' records how a case, or the later jobs in a folder, differ from what first ran there."""

import os
import tarfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from runback.cluster.upload import FOLDER_DIGEST, Item, hashed
from runback.foam.entries import parse_name
from runback.foam.inputs import packing
from runback.foam.inputs.details import CaseDetails
from runback.jobs.history import own_jobs, users_files
from runback.jobs.inputs import keep_items, may_have_changed
from runback.jobs.records import Record

_LARGEST_SETTING = 200_000
_LARGEST_FOR_VALIDATION = 5_000_000
_MOST_OF_AN_EXTRA_PATH = 200
_PHYSICS = ("constant/", "system/fvOptions", "system/fvConstraints")
_HOW_FAR = ("endTime", "stopAt", "startFrom", "startTime", "purgeWrite", "runTimeModifiable")


def originals(own: Sequence[Item], sent: Sequence[Item]) -> dict[str, str]:
    """For `JobInputs.originals`. Both lists must be hashed."""
    here, there = ({item.name: item.digest for item in items} for items in (own, sent))
    return {name: here.get(name, "") for name in here | there if here.get(name) != there.get(name)}


def worth_keeping(items: Sequence[Item]) -> set[str]:
    """What tells later how two jobs differed, and what a validate.py may need once the case is gone."""
    has_validator = any(item.name == packing.VALIDATOR for item in items)
    largest = _LARGEST_FOR_VALIDATION if has_validator else _LARGEST_SETTING
    files = [item for item in items if item.kind == tarfile.REGTYPE]
    names = may_be_kept(item.name for item in files)
    limits = {name: _LARGEST_SETTING if packing.is_field_or_mesh(name) else largest for name in names}
    return {item.name for item in files if item.size <= limits.get(item.name, -1)}


def keep_dictionaries(items: Sequence[Item]) -> None:
    """Of an extra path, which a case may include. It may also hold any amount of data. The items must be hashed."""
    small = (item for item in items if item.kind == tarfile.REGTYPE and item.size <= _LARGEST_SETTING)
    keep_items(item for item in islice(small, _MOST_OF_AN_EXTRA_PATH) if b";" in item.content())


def may_be_kept(names: Iterable[str]) -> set[str]:
    """All but meshes, output, and the fields after the first time."""
    times = {name: packing.time_of(name) for name in names if not packing.is_output(name)}
    first = min((time for time in times.values() if time is not None), default=0)
    return {name for name, time in times.items() if time == first or not packing.is_field_or_mesh(name)}


@dataclass(frozen=True)
class CaseEdits:
    """What the user has done to a case since its files were last sent. validate.py has no part in a run."""

    own: list[Item]
    """All that the case holds now."""
    changed: list[Item]
    added: list[Item]
    deleted: list[str]

    @classmethod
    def since(cls, history: Sequence[Record], own: Sequence[Item], case: Path) -> "CaseEdits":
        """`own` holds the case's hashed items."""
        first, known = history[0], users_files(history)
        has_list = first.inputs.files() is not None
        own = [item for item in own if takes_part(item.name)]
        changed = [item for item in own if item.name in known and not item.digest.startswith(known[item.name])]
        unknown = [item for item in own if item.name not in known]
        # Where there is no list of what was sent, only its time tells that a file is new.
        added = [item for item in unknown if has_list or (item.path and os.path.getmtime(item.path) > first.created)]
        gone = {name for name, digest in known.items() if digest != FOLDER_DIGEST} - {item.name for item in own}
        deleted = sorted(name for name in gone if takes_part(name) and not os.path.lexists(case / name))
        return cls(own, changed, added, deleted)


def takes_part(name: str) -> bool:
    """Whether a run may read the file."""
    return name != packing.VALIDATOR and not packing.is_output(name)


def files_of_case(case: Path, first: Record) -> list[Item]:
    """As a job would get them now, with the script that the first job took from elsewhere."""
    details = CaseDetails.of(first)
    items, _ = packing.pack_case(case, first.script, programs=details.programs or [details.solver or ""])
    outside = details.outside_script
    if outside and os.path.isfile(outside):
        items.append(packing.script_item(Path(outside), first.script))
    return items


def differences_from_case(history: Sequence[Record], items: Sequence[Item]) -> list[str]:
    """The files and entries by which a folder's run is not that of the case as it is. `items` are `files_of_case`."""
    history = own_jobs(history)
    first = history[0]
    at_first = {str(parse_name(name)): parse_name(name).file for name in CaseDetails.of(first).set_entries}
    in_force = [str(parse_name(name)) for name in CaseDetails.of(history[-1]).set_entries]
    entries = [name for name in in_force if name in at_first or not _only_sets_length(name)]
    replaced = first.inputs.originals.keys() - {first.script, *at_first.values()} if first.inputs.listing else ()
    return list(dict.fromkeys([*entries, *sorted(replaced), *_edited(history, items)]))


def edited_since_sent(history: Sequence[Record]) -> list[str]:
    """The inputs that the user has changed, added or deleted in the case. Only files with a new time are read."""
    history = own_jobs(history)
    first, case = history[0], Path(history[0].source)
    if not case.is_dir():
        return []
    items = files_of_case(case, first)
    return _edited(history, [item for item in items if not item.path or may_have_changed(item.path, first.created)])


def _edited(history: Sequence[Record], items: Sequence[Item]) -> list[str]:
    """A new file counts if it is among the settings. Elsewhere it is a note, a plot, or the output of a run by hand."""
    known = users_files(history)
    relevant = [item for item in items if item.name in known or _is_dictionary(item)]
    edits = CaseEdits.since(history, hashed(relevant), Path(history[0].source))
    return [*(item.name for item in (*edits.changed, *edits.added) if not _asks_for_numbers(item)), *edits.deleted]


def _asks_for_numbers(item: Item) -> bool:
    """A file of entries to compute may lie in the case, but has no part in its run."""
    return item.name.endswith(".toml") and item.kind == tarfile.REGTYPE and b"[compute" in item.content().lower()


def _is_dictionary(item: Item) -> bool:
    is_file = item.kind == tarfile.REGTYPE
    return is_file and item.name.startswith(("system/", "constant/")) and not packing.is_field_or_mesh(item.name)


def _only_sets_length(change: str) -> bool:
    """Whether a change says how far the run goes, and nothing of what it computes."""
    file, _, key = change.partition(":")
    return file == "system/controlDict" and key in _HOW_FAR


def changes_since_submit(history: Sequence[Record]) -> list[str]:
    """What `update` or a continuation has changed in a job's folder: entries as FILE:KEY, files, and `setup`."""
    history = own_jobs(history)
    first = history[0]
    changes: list[str] = []
    for count, job in enumerate(history, 1):
        if count > 1:
            changes += _changed_by_continuing(history[:count])
        for change in job.inputs.changes:
            changes += [str(parse_name(name)) for name in change.entries]
            if not change.entries:
                changes += [f"{file}:stopAt" for file in change.files]
        if None not in (job.inputs.setup, first.inputs.setup) and job.inputs.setup != first.inputs.setup:
            changes.append("setup")
    return list(dict.fromkeys(changes))


def last_job_of_other_physics(history: Sequence[Record]) -> Record | None:
    """The latest job whose run was continued with other properties, models or sources."""
    for count in range(len(history) - 1, 0, -1):
        before, after = history[:count], history[: count + 1]
        if after[-1].resumes and has_other_physics(before, after):
            return before[-1]
    return None


def has_other_physics(before: Sequence[Record], after: Sequence[Record]) -> bool:
    return _physics(before) != _physics(after)


def _physics(history: Sequence[Record]) -> dict[str, object]:
    entries = {str(parse_name(name)): value for name, value in CaseDetails.of(history[-1]).set_entries.items()}
    files = users_files(history) if history[0].inputs.listing else {}
    return {name: each for name, each in (files | entries).items() if name.startswith(_PHYSICS)}


def _changed_by_continuing(history: Sequence[Record]) -> list[str]:
    first, job = history[0], history[-1]
    at_first, now = CaseDetails.of(first), CaseDetails.of(job)
    entries = [name for name, value in now.set_entries.items() if at_first.set_entries.get(name) != value]
    entries += [name for name in at_first.set_entries if name not in now.set_entries]
    known, sent = users_files([first]), job.inputs.files()
    files = []
    for name, digest in users_files(history).items():
        if name in known:
            is_changed = not digest.startswith(known[name])
        else:
            is_changed = bool(known) if sent is None else name in sent
        if is_changed and takes_part(name) and (name != job.script or job.resumes):
            files.append(name)
    if now.solver and not job.resumes:
        files.append(job.script)  # It has solved anew.
    extras = first.inputs.extra_files()
    for name, file in job.inputs.extra_files().items():
        if name not in extras or extras[name].digest != file.digest:
            files.append(name)
    return [*(str(parse_name(name)) for name in entries), *files, *job.inputs.deleted]
