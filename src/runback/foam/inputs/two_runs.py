"""How two runs differ in what they ran. It asks their records alone, so it holds whatever became of the cases."""

import difflib
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from runback.errors import some
from runback.foam.dictionary.statements import outline_of
from runback.foam.dictionary.tokens import BrokenSyntax
from runback.foam.entries import EntryName, parse_name
from runback.foam.entries.names import value_text
from runback.foam.inputs import packing
from runback.foam.inputs.circumstances import how_they_ran
from runback.foam.inputs.comparing import may_be_kept, takes_part
from runback.foam.inputs.details import CaseDetails
from runback.foam.inputs.difference import ABSENT, Difference, Values, cut, difference_in, without_secrets
from runback.foam.inputs.replay import InputChange, InputState, changes_of, is_in_file, replayed
from runback.foam.inputs.written import Keys, Setting, script_lines
from runback.foam.script import DEFAULT_SCRIPT
from runback.jobs.history import users_files
from runback.jobs.records import Record

NOT_KNOWN = "not known"
_MOST_FILES_OF_A_FOLDER = 3


@dataclass
class _ComparedRun:
    history: Sequence[Record]
    changes: list[InputChange]
    states: list[InputState] = field(default_factory=list)

    @property
    def is_listed(self) -> bool:
        return all(job.inputs.files() is not None for job in self.history)

    def digests(self, name: str) -> list[str | None]:
        return _in_turn(state.digests.get(name) for state in self.states)

    def set_entries(self) -> dict[EntryName, Any]:
        entries = CaseDetails.of(self.history[-1]).set_entries
        return {replace(parse_name(name), add=False): value for name, value in entries.items()}


class _FilesAtHand:
    """What this machine has of the files of two runs."""

    def __init__(self, changes: Sequence[InputChange]) -> None:
        sent = Counter((name, file.digest) for change in changes for name, file in change.files.items())
        small = may_be_kept(name for name, _ in sent)
        files = {file for change in changes for name, file in change.files.items() if name in small}
        self.contents = {file.digest: content for file in files if (content := file.content()) is not None}
        self.names = sorted({name for name, _ in sent if takes_part(name) and name != DEFAULT_SCRIPT})
        self.withheld = {name for name, digest in sent if digest not in self.contents}
        """If only one run had such a file to include, its entries would seem to differ."""
        self.unlike = {name for (name, _), count in sent.items() if count == 1}
        self.including = {name for name, digest in sent if b"include" in self.contents.get(digest, b"")}
        self.scripts = {name for name, digest in sent if _is_shell_script(name, self.contents.get(digest))}


def differences_between(this: Sequence[Record], other: Sequence[Record]) -> tuple[list[Difference], list[str]]:
    """For two histories: the entries, then how the jobs ran, then the files. Sentences tell what is not known."""
    runs = [_ComparedRun(history, list(changes_of(history))) for history in (this, other)]
    if all(run.is_listed for run in runs):
        entries, files = _from_the_lists(*runs)
    else:
        entries, files = _from_older_records(*runs)
    found = [*entries, *how_they_ran(this, other), *_by_folder(files)]
    return found, list(dict.fromkeys(_not_known(runs)))


def _from_the_lists(this: _ComparedRun, other: _ComparedRun) -> tuple[list[Difference], list[Difference]]:
    at_hand = _FilesAtHand([*this.changes, *other.changes])
    later = {name for run in (this, other) for change in run.changes[1:] for name in change.files}
    worth_reading = (at_hand.unlike | at_hand.including | later) - at_hand.scripts
    for run in (this, other):
        run.states = replayed(run.changes, worth_reading, at_hand.contents, at_hand.withheld)
    entries: list[Difference] = []
    files: list[Difference] = []
    for name in at_hand.names:
        told, is_all = _within(name, this, other, at_hand)
        entries += told
        if not is_all:
            files += _file(name, this.digests(name), other.digests(name))
    return entries, files


def _within(name: str, this: _ComparedRun, other: _ComparedRun, at_hand: _FilesAtHand) -> tuple[list[Difference], bool]:
    """The entries or lines in which a file differs, and whether those are all."""
    digests = this.digests(name), other.digests(name)
    if [None] in digests:
        return [], False
    readings = [state.files.get(name) for run in (this, other) for state in run.states if name in state.digests]
    if all(readings):
        return list(_entries(name, this.states, other.states)), not any(each and each.holds_more for each in readings)
    if digests[0] == digests[1]:
        return [], True
    if name in at_hand.withheld:
        given = list(_set_entries(this, other, name))
        return given, bool(given) and _had_the_same(this, other, name)
    is_script = name in at_hand.scripts
    texts = [[at_hand.contents[each] if each else None for each in side] for side in digests]
    lines = list(_script(name, *texts)) if is_script else []
    gists = [_in_turn(text and _gist(text, is_script=is_script) for text in side) for side in texts]
    return lines, bool(lines) or gists[0] == gists[1]


def _from_older_records(this: _ComparedRun, other: _ComparedRun) -> tuple[list[Difference], list[Difference]]:
    """They have the entries that were set, and perhaps short digests of the user's dictionaries and scripts."""
    files = sorted({entry.file for run in (this, other) for entry in run.set_entries()})
    ours, theirs = users_files(this.history), users_files(other.history)
    changed = [name for name in sorted(ours.keys() & theirs.keys()) if not _had_the_same(this, other, name)]
    return (
        [row for name in files for row in _set_entries(this, other, name)],
        [row for name in changed if takes_part(name) for row in _file(name, [ours[name]], [theirs[name]])],
    )


def _entries(name: str, this: Sequence[InputState], other: Sequence[InputState]) -> Iterator[Difference]:
    sides = [[file.settings if (file := state.files.get(name)) else {} for state in side] for side in (this, other)]
    told_whole: set[Keys] = set()
    for keys in dict.fromkeys(keys for side in sides for settings in side for keys in settings):
        ours, theirs = ([settings.get(keys) for settings in side] for side in sides)
        origins = {each and each.file for each in (*ours, *theirs)} - {None}
        is_of_an_include = len(origins) == 1 and origins != {Path(name)} and all((*ours, *theirs))
        if is_of_an_include or any(keys[:length] in told_whole for length in range(len(keys))):
            continue
        if not any(ours) or not any(theirs):
            told_whole.add(keys)
        yield from difference_in(f"{name}:{'/'.join(keys)}", _doubted(ours, this), _doubted(theirs, other))


def _doubted(values: Values, states: Sequence[InputState]) -> Values:
    return [
        replace(value, words=("perhaps", *value.words)) if value and not state.is_sure else value
        for value, state in zip(values, states, strict=True)
    ]


def _set_entries(this: _ComparedRun, other: _ComparedRun, name: str) -> Iterator[Difference]:
    """Of a file whose content is not at hand."""
    for entry in this.set_entries() | other.set_entries():
        if is_in_file(entry, name):
            values = [_set_value(run, beside, entry, name) for run, beside in ((this, other), (other, this))]
            yield from difference_in(f"{name}:{'/'.join(entry.keys)}", values[:1], values[1:])


def _set_value(run: _ComparedRun, beside: _ComparedRun, entry: EntryName, file: str) -> Setting | None:
    if entry in run.set_entries():
        value = Setting.from_text(value_text(entry, run.set_entries()[entry]))
        updated = {str(parse_name(name)) for change in run.history[-1].inputs.changes for name in change.entries}
        return replace(value, words=("perhaps", *value.words)) if str(entry) in updated else value
    first = beside.history[0]
    if not first.inputs.changes and _had_the_same(run, beside, file):
        for name, text in CaseDetails.of(first).replaced.items():
            if str(parse_name(name)) == str(entry):
                return None if text is None else Setting.from_text(text)
    return Setting.saying(NOT_KNOWN)


def _had_the_same(this: _ComparedRun, other: _ComparedRun, name: str) -> bool:
    """Whether the user's own file was the same for both, before any entry was set."""
    ours, theirs = (users_files(run.history).get(name) for run in (this, other))
    return bool(ours and theirs and (ours.startswith(theirs) or theirs.startswith(ours)))


def _is_shell_script(name: str, content: bytes | None) -> bool:
    return content is not None and (packing.has_script_name(name) or re.match(rb"#!.*sh\b", content) is not None)


def _gist(content: bytes, *, is_script: bool) -> object:
    """Of a file whose entries can't be told. It is equal where only line ends, or comments and layout, differ."""
    if is_script:
        return script_lines(content)
    if b"FoamFile" in content and b"\0" not in content:
        outline = outline_of(content.decode("latin-1"), Path())
        setting = Setting.of(outline.tokens)
        if outline.tokens and "(…)" not in setting.words and not isinstance(outline.error, BrokenSyntax):
            return setting.meaning
    return content.replace(b"\r\n", b"\n")


def _script(name: str, this: Sequence[bytes | None], other: Sequence[bytes | None]) -> Iterator[Difference]:
    """The lines that only one of them has."""
    if this[-1] is None or other[-1] is None:
        return
    ours, theirs = script_lines(this[-1]), script_lines(other[-1])
    edits = [each for each in difflib.SequenceMatcher(None, ours, theirs).get_opcodes() if each[0] != "equal"]
    if edits:
        only_ours = [line for _, start, end, _, _ in edits for line in ours[start:end]]
        only_theirs = [line for _, _, _, start, end in edits for line in theirs[start:end]]
        texts = [cut("\n".join(map(without_secrets, lines))) or "no such line" for lines in (only_ours, only_theirs)]
        yield Difference(entry=name, this=texts[0], other=texts[1])


def _file(name: str, this: Sequence[str | None], other: Sequence[str | None]) -> list[Difference]:
    is_in_both = any(this) and any(other)

    def said(digest: str | None) -> Setting | None:
        text = f"differs ({(digest or '')[:8]})" if is_in_both else "present"
        return None if digest is None else Setting((text,), (digest if is_in_both else text,))

    return list(difference_in(name, [*map(said, this)], [*map(said, other)]))


def _by_folder(files: Sequence[Difference]) -> Iterator[Difference]:
    """A mesh, or the fields of one time, is one difference."""
    folders: dict[str, list[Difference]] = {}
    for file in files:
        top = file.entry.partition("/")[0]
        is_bulk = packing.is_field_or_mesh(f"{top}/")
        folders.setdefault(top if is_bulk else posixpath.dirname(file.entry), []).append(file)
    for folder, rows in folders.items():
        if folder in ("", "system", "constant") or len(rows) <= _MOST_FILES_OF_A_FOLDER:
            yield from rows
        else:
            counts = sum(row.this != ABSENT for row in rows), sum(row.other != ABSENT for row in rows)
            this, other = (f"differs in {count} files" if count else ABSENT for count in counts)
            yield Difference(entry=f"{folder}/", this=this, other=other)


def _not_known(runs: Sequence[_ComparedRun]) -> Iterator[str]:
    for run in runs:
        job = run.history[-1]
        if not run.is_listed:
            whose = "another machine" if any(each.adopted for each in run.history) else "an earlier release"
            rest = "fields, meshes and added files are" if users_files(run.history) else "its files are"
            yield f"Job {job.job_id} is from {whose}. Whether {rest} the same is not known, nor are their entries."
        elif not all(state.is_sure for state in run.states):
            yield f"`perhaps` marks an update of job {job.job_id} that OpenFOAM was not seen to read."
        rewritten = {name: digest for each in run.history for name, digest in CaseDetails.of(each).rewritten.items()}
        if unseen := [name for name, digest in rewritten.items() if not digest]:
            yield f"The script of job {job.job_id} rewrote {some(unseen)}. Only what was sent of that is compared."
    jobs = [run.history[-1] for run in runs]
    is_alike = len({(job.cluster.address, job.inputs.setup) for job in jobs}) == 1
    for job in () if is_alike else jobs:
        if not job.has_ended or not CaseDetails.of(job).openfoam_version:
            yield f"Which OpenFOAM job {job.job_id} ran is not known."


def _in_turn(values: Iterable[Any]) -> list[Any]:
    return [value for value, _ in groupby(values)]
