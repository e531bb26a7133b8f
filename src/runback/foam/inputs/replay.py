"""Lay a run's inputs out again from its record: as they were sent, and after each update and continuation."""

import os
import posixpath
import re
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

from runback.cluster.upload import FOLDER_DIGEST
from runback.errors import RunbackError
from runback.foam.case import Case
from runback.foam.entries import EntryName, edited_files, entry_text, parse_name
from runback.foam.inputs.details import CaseDetails, UpdateFate, fates_of_update
from runback.foam.inputs.written import FileSettings, Keys, Setting, settings_in
from runback.foam.script import CaseScript
from runback.foam.script.effects import (
    CHANGE_THE_MESH_BY_DICT,
    MESHERS,
    SET_FIELDS_BY_DICT,
    changed_arguments,
    edits_in_place,
)
from runback.foam.script.step import Step
from runback.jobs.history import users_files
from runback.jobs.inputs import SentFile, kept
from runback.jobs.records import Record

BY_THE_SCRIPT = "set by the script"
_READ_BEFORE_SOLVING = {f"{name}Dict" for name in (*MESHERS, *CHANGE_THE_MESH_BY_DICT, *SET_FIELDS_BY_DICT)}
"""A restart skips their programs, so a change to one never runs."""
_SUBSTITUTION = re.compile(r"\bs([/|#,])(.*?)\1")


@dataclass(frozen=True)
class InputChange:
    """Files that came into a job's folder at one time."""

    files: Mapping[str, SentFile]
    only: Mapping[str, Sequence[EntryName]] = field(default_factory=dict)
    """Of a file that was edited as the folder had it, these entries. The rest may be the script's doing."""
    deleted: Sequence[str] = ()
    job: Record | None = None
    """The job that started with it."""
    fate: UpdateFate | None = "read"
    is_the_scripts: bool = False
    """The files are as a script left them. Then `only` holds the entries that are not its doing."""


@dataclass
class InputState:
    """The inputs during one stretch of a run."""

    digests: dict[str, str]
    files: dict[str, FileSettings | None]
    """Those that were asked for. None if one's entries can't be told."""
    is_sure: bool
    """False after an update of which nobody saw whether OpenFOAM read it."""


def changes_of(history: Sequence[Record]) -> Iterator[InputChange]:
    waiting: list[InputChange] = []
    in_folder: dict[str, SentFile] = {}
    for count, job in enumerate(history):
        files = job.inputs.extra_files() | (job.inputs.files() or {})
        files = {name: file for name, file in files.items() if file.digest != FOLDER_DIGEST}
        if job.resumes and any(_has_solved(each) for each in history[:count]):
            files = {name: file for name, file in files.items() if posixpath.basename(name) not in _READ_BEFORE_SOLVING}
        before = users_files(history[:count])
        unedited = [name for name in files if name in before and job.inputs.originals.get(name) == before[name]]
        entries = _by_file(CaseDetails.of(job).set_entries, unedited)
        # What came too late for one job is in the folder when the next one starts.
        starting = [*waiting, InputChange(files, entries, job.inputs.deleted, job)]
        yield replace(starting[0], fate="read")
        yield from (replace(change, fate="before_start") for change in starting[1:])
        waiting = []
        in_folder |= files
        if by_script := _by_the_script(job, in_folder):
            yield by_script
        for number, update in enumerate(job.inputs.changes):
            fates, only = fates_of_update(job, number), _by_file(update.entries, update.files)
            for name in only:
                change = InputChange({name: SentFile(update.files[name], "")}, only, fate=fates.get(name))
                if change.fate == "too_late":
                    waiting.append(change)
                elif change.fate != "not_made":
                    yield change


def _by_the_script(job: Record, names: Collection[str]) -> InputChange | None:
    """What it made of 0/U stands for 0.orig/U, if that was sent."""
    rewritten = CaseDetails.of(job).rewritten
    digests = {name: rewritten.get(name_when_read(name), rewritten.get(name)) for name in names}
    files = {name: SentFile(digest, "") for name, digest in digests.items() if digest and kept(digest)}
    ours = [entry for update in job.inputs.changes for entry in update.entries]
    ours += ["system/controlDict:stopAt"] if job.inputs.changes else []
    ours += ["system/controlDict:startFrom"] if job.continued or len(job.attempts) > 1 else []
    return InputChange(files, _by_file(ours, files), fate="before_start", is_the_scripts=True) if files else None


def name_when_read(name: str) -> str:
    """A script copies 0.orig/U to 0/U."""
    return "/".join(part.removesuffix(".orig").removesuffix(".org") for part in name.split("/"))


def is_in_file(entry: EntryName, name: str) -> bool:
    """An entry of 0/U is set in each file that a run may read under that name, such as 0.orig/U."""
    return _plain(entry.file) == _plain(name)


def replayed(
    changes: Sequence[InputChange], names: Collection[str], contents: Mapping[str, bytes], withheld: Collection[str]
) -> list[InputState]:
    """With the entries of the files in `names`. `contents` go by their digests. The `withheld` files are left out."""
    above = max((name.count("../") for change in changes for name in change.files), default=0)
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch).resolve()
        return _Replay(top.joinpath(*["case"] * (above + 1)), top, contents, withheld).states(changes, names)


class _Replay:
    def __init__(self, case: Path, top: Path, contents: Mapping[str, bytes], withheld: Collection[str]) -> None:
        self._case, self._top, self._contents, self._withheld = case, top, contents, withheld
        self._digests: dict[str, str] = {}
        self._overwritten: list[str] = []
        self._edited: list[tuple[str, Step]] = []
        """Each file that a script edits in place, with that command."""
        self._set_later: set[tuple[str, Keys]] = set()

    def states(self, changes: Sequence[InputChange], names: Collection[str]) -> list[InputState]:
        states: list[InputState] = []
        for change in changes:
            if change.fate == "before_start":
                states.pop()
            self._apply(change, has_started=bool(states))
            if change.job:
                self._note_edits_by_script(change.job)
            read = self._digests.keys() & {*names, *(name for name, _ in self._edited)}
            files = {name: self._settings(name) for name in read}
            states.append(InputState(dict(self._digests), files, is_sure=change.fate is not None))
        return states

    def _apply(self, change: InputChange, *, has_started: bool) -> None:
        for name in change.deleted:
            if self._digests.pop(name, None) and (path := self._path(name)):
                path.unlink(missing_ok=True)
        for name, file in change.files.items():
            self._digests[name] = file.digest
            if name in self._withheld or not (path := self._path(name)):
                continue
            entries = change.only.get(name, ())
            before = path.read_bytes() if entries and path.is_file() else None
            path.parent.mkdir(parents=True, exist_ok=True)
            content = self._contents[file.digest]
            if before is not None:
                base, donor = (content, before) if change.is_the_scripts else (before, content)
                content = self._with_entries(entries, name, base, donor) or content
            path.write_bytes(content)
            self._set_later |= {(name, entry.keys) for entry in entries if has_started and not change.is_the_scripts}
        if change.is_the_scripts:  # What was seen needs no guess from the script's text.
            self._overwritten = [name for name in self._overwritten if name not in change.files]
            self._edited = [(name, step) for name, step in self._edited if name not in change.files]

    def _with_entries(self, entries: Sequence[EntryName], name: str, base: bytes, donor: bytes) -> bytes | None:
        path = self._case / name
        with suppress(RunbackError):
            path.write_bytes(donor)
            texts = {f"+{entry}": entry_text(self._case, str(entry)) for entry in entries}
            path.write_bytes(base)
            return edited_files(self._case, {entry: text for entry, text in texts.items() if text}).get(name)
        return None

    def _path(self, name: str) -> Path | None:
        """A list of files may have come from the cluster, so no name may lead out."""
        path = Path(os.path.normpath(self._case / name))
        return path if path.is_relative_to(self._top) else None

    def _note_edits_by_script(self, job: Record) -> None:
        script = self._path(job.script)
        if not script or not script.is_file():
            return
        with suppress(RunbackError):
            for step in CaseScript.read(Case(self._case), script, CaseDetails.of(job).script_args).steps:
                if edits_in_place(step):
                    globs = [_plain(step.in_case(word)) for word in step.operands]
                    self._edited += [(name, step) for name in self._digests if _fits(_plain(name), globs)]
                else:
                    globs = [step.in_case(path) for path in (*step.writes, *changed_arguments(step))]
                    self._overwritten += [name for name in self._digests if _fits(name, globs)]

    def _settings(self, name: str) -> FileSettings | None:
        if name in self._withheld or name in self._overwritten or not self._path(name):
            return None
        found = settings_in(self._case, name)
        if found is None:
            return None
        steps = [step for file, step in self._edited if file == name]
        for keys, setting in found.settings.items():
            if (name, keys) not in self._set_later and any(_may_change(step, keys, setting) for step in steps):
                found.settings[keys] = Setting((BY_THE_SCRIPT,), (BY_THE_SCRIPT, *setting.meaning))
        return found


def _has_solved(job: Record) -> bool:
    return ((job.verdict or {}).get("progress") or {}).get("time") is not None


def _may_change(step: Step, keys: Keys, setting: Setting) -> bool:
    """Whether an edit in place names the entry, or searches for a number or a placeholder in its value."""
    if setting.is_dictionary:
        return False
    if entry := step.option("-entry"):
        named = tuple(re.split(r"[./]", entry.strip("/")))
        return tuple(re.split(r"[./]", "/".join(keys)))[: len(named)] == named
    sought = " ".join(found[2] for word in step.args for found in _SUBSTITUTION.finditer(word)).replace("\\", "")
    marks = {word for word in setting.words if word.isupper() or word[0].isdigit()}
    is_named = keys[-1] in re.findall(r"\w+", " ".join(step.args))
    return is_named or not marks.isdisjoint(re.findall(r"[\w@%-]+(?:\.\d[\w-]*)?", sought))


def _fits(name: str, globs: Sequence[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


def _by_file(entries: Collection[str], files: Collection[str]) -> dict[str, list[EntryName]]:
    names = [parse_name(entry) for entry in entries]
    found = {file: [name for name in names if is_in_file(name, file)] for file in files}
    return {file: own for file, own in found.items() if own}


def _plain(name: str) -> str:
    return name_when_read(name.removesuffix(".gz"))
