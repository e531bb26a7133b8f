"""Change one entry in one file's bytes.

An entry that is written in the file is changed where it stands. One that comes from an include, a `$name;` or a
pattern is shared with others, so it stays, and the file gets a line that overrides it. The result is read again, and
refused unless OpenFOAM would take the entry from the new text.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from runback.errors import WrongCall, did_you_mean
from runback.foam.dictionary import Dictionary, Entry, read_dictionary
from runback.foam.dictionary.files import dictionary_text
from runback.foam.dictionary.statements import Statement, WrittenScope
from runback.foam.entries.names import IF_IT_IS_NEW, NEAR, EntryName
from runback.foam.entries.plain_text import plain_text

_BY_HAND = "Edit the file itself."
_NAMING_PATCHES = ("constant/polyMesh/boundary", "system/blockMeshDict")


class Document:
    """A file both as it is written and as OpenFOAM reads it."""

    def __init__(self, content: bytes, path: Path, case: Path) -> None:
        self.content, self._path, self._case = content, path, case
        self._reading = read_dictionary(path, case, text=plain_text(content))
        self._outline = self._reading.outline
        self._outline.require_whole()
        self._has_branches = any(each.first.text.startswith("#if") for each in self._outline.top.walk())

    def text_of(self, name: EntryName) -> str | None:
        if written := self._definitions(name):
            return self.content[written[-1].value_start : written[-1].value_end].decode(errors="replace").strip()
        found = self._found(name.keys)
        return _text(found[-1]) if len(found) == len(name.keys) else None

    def with_value(self, name: EntryName, value: str) -> "Document":
        if written := self._definitions(name):
            return self._replaced(name, written, value)
        found = self._found(name.keys)
        exists = len(found) == len(name.keys)
        if exists:
            self._refuse_flattening(name, found[-1].dictionary is not None, value)
        elif not name.add or self._is_path_with_dots(name):
            raise self._missing(name)
        elif found and found[-1].dictionary is None and not self._scopes(name.keys[:-1]):
            raise WrongCall(f"{name} can't be added, because {found[-1].name} is not a dictionary.", _BY_HAND)
        for depth, entry in enumerate(found):
            if entry.name != _bare(name.keys[depth]):
                self._refuse_guessing(name, depth, entry)
                if depth < len(name.keys) - 1:
                    return self._with_copy(name, depth, entry).with_value(name, value)
        is_inherited = exists and found[-1].name == _bare(name.keys[-1])
        if is_inherited:
            self._refuse_half_a_change(name, found[-1])
        return self._overridden(name, value, is_inherited)

    def _found(self, keys: Sequence[str]) -> list[Entry]:
        """What OpenFOAM finds for each key in turn, as far as it finds any."""
        found: list[Entry] = []
        scope: Dictionary | None = self._reading.top
        for key in keys:
            if scope is None or (entry := scope.find(_bare(key))) is None:
                break
            found.append(entry)
            scope = entry.dictionary
        return found

    def _written(self, keys: Sequence[str]) -> list[Statement]:
        scopes, statements = [self._outline.top], []
        for key in keys:
            listed = [each for outer in statements for each in outer.listed if each.first.text == _bare(key)]
            if len(listed) > 1:
                raise WrongCall(f"{key} is in its list {len(listed)} times.", "Set the whole list instead.")
            statements = [each for scope in scopes for each in scope.named(_bare(key))] + listed
            scopes = [each.scope for each in statements if each.scope]
        return statements

    def _scopes(self, keys: Sequence[str]) -> list[WrittenScope]:
        return [each.scope for each in self._written(keys) if each.scope] if keys else [self._outline.top]

    def _definitions(self, name: EntryName) -> list[Statement]:
        """The statements in this file that decide the entry's value."""
        written, found = self._written(name.keys), self._found(name.keys)
        if self._has_branches or not self._reading.whole:
            return written
        if len(found) < len(name.keys):
            return written if found and found[-1].dictionary is None else []  # The reader doesn't look into lists.
        return [each for each in written if self._is_source(each, found[-1])]

    def _is_source(self, statement: Statement, entry: Entry) -> bool:
        return self._case / entry.place.file == self._path and entry.key.offset == statement.start

    def _replaced(self, name: EntryName, written: list[Statement], value: str) -> "Document":
        content = self.content
        for statement in reversed(written):
            self._refuse_flattening(name, statement.scope is not None, value)
            if any(each.kind == "semicolon" and each.key == statement.first.text for each in self._reading.faults):
                raise WrongCall(f"{name} does not end with a semicolon.", "Add the semicolon.")
            if statement.scope and len(self._written(name.keys)) > 1:
                raise WrongCall(f"{name} is written in several parts.", "Set the entries inside it one by one.")
            start, end = statement.value_start, statement.value_end
            if value.startswith("{") and not statement.scope:
                end += 1
            gap = b"" if content[start - 1 : start].isspace() else b" "
            content = content[:start] + gap + self._encoded(value) + content[end:]
        return Document(content, self._path, self._case)

    def _with_copy(self, name: EntryName, depth: int, pattern: Entry) -> "Document":
        """Give a key its own copy of the pattern's dictionary, so that the pattern's other keys stay as they are."""
        sources = self._written([*name.keys[:depth], pattern.name])
        if len(sources) != 1 or not self._is_source(sources[0], pattern):
            raise WrongCall(
                f"{name} comes from a pattern that is not written in this file alone.",
                f"To change it for all that it matches, set {_with_key(name, depth, pattern)}",
            )
        body = self.content[sources[0].start + len(f'"{pattern.name}"') : sources[0].value_end]
        scope = self._scopes(name.keys[:depth])[-1]
        return self._inserted(scope, scope.end, name.keys[depth].encode() + body)[0]

    def _overridden(self, name: EntryName, value: str, is_inherited: bool) -> "Document":
        if self._reading.whole and not (is_inherited and self._has_branches):
            for depth, scope, position in self._places(name, is_inherited):
                line = self._encoded(_nested(name.keys[depth:], value))
                changed, start = self._inserted(scope, position, line)
                if any(start <= each.start < start + len(line) for each in changed._definitions(name)):
                    return changed
        raise WrongCall(f"{name} is put together in a way that can't be changed safely.", _BY_HAND)

    def _places(self, name: EntryName, is_inherited: bool) -> Iterator[tuple[int, WrittenScope, int]]:
        """Where a new line could go. An override goes right after its source, so that later `$name`s see it."""
        for depth in reversed(range(len(name.keys))):
            for scope in self._scopes(name.keys[:depth]):
                if is_inherited:
                    for before, after in zip(scope.statements, scope.statements[1:], strict=False):
                        if not before.is_entry:
                            yield depth, scope, after.start
                yield depth, scope, scope.end

    def _inserted(self, scope: WrittenScope, position: int, line: bytes) -> tuple["Document", int]:
        """The document with a line before `position`, and where the line starts."""
        newline = self._encoded("\n")
        margin = self._margin(position)
        if margin is not None:
            position -= len(margin)
            indent = self._margin(scope.statements[0].start) if scope.statements else None
            before, after = indent or b"", newline
        elif position == len(self.content):
            before, after = newline, newline
        else:
            before, after = b" ", b" "
        content = self.content[:position] + before + line + after + self.content[position:]
        return Document(content, self._path, self._case), position + len(before)

    def _margin(self, position: int) -> bytes | None:
        """The indentation before a position, or None if it isn't the first thing on its line."""
        margin = self.content[self.content.rfind(b"\n", 0, position) + 1 : position]
        return None if margin.strip() else margin

    def _encoded(self, text: str) -> bytes:
        newline = "\r\n" if re.match(rb"[^\n]*\r\n", self.content) else "\n"
        return text.replace("\r\n", "\n").replace("\n", newline).encode()

    def _missing(self, name: EntryName) -> WrongCall:
        paths = [each.encode("latin-1", "replace").decode(errors="replace") for each in _paths(self._reading.top)]
        found = self._found(name.keys)
        scope = found[-1].dictionary if found else self._reading.top
        reason = " It may come from a file that is not in the case." if scope and not scope.complete else ""
        path = "/".join(name.keys)
        problem = f"{name.file} has no entry {path}.{reason}{did_you_mean(path, paths)}"
        if self._is_path_with_dots(name):
            return WrongCall(problem, "Put / between the keys.")
        is_typo = did_you_mean(name.keys[len(found)], [each.name for each in scope or ()], NEAR)
        return WrongCall(problem, "Correct the name." if is_typo else IF_IT_IS_NEW)

    def _is_path_with_dots(self, name: EntryName) -> bool:
        """Added as one key, `solvers.p.relTol` would be read by nothing."""
        typed = "/".join(map(_bare, name.keys))
        if "." not in typed:
            return False
        paths = (path.replace('"', "") for path in _paths(self._reading.top))
        return any(
            path.count("/") > typed.count("/") and path.replace("/", ".") == typed.replace("/", ".") for path in paths
        )

    def _refuse_flattening(self, name: EntryName, is_dictionary: bool, value: str) -> None:
        if is_dictionary and not value.startswith("{"):
            raise WrongCall(f"{name} is a dictionary.", "Name an entry inside it, or give a whole `{ ... }`.")

    def _refuse_guessing(self, name: EntryName, depth: int, pattern: Entry) -> None:
        """A pattern such as ".*" matches a typo too, and the change would then do nothing."""
        key = _bare(name.keys[depth])
        is_spelled_out = re.search(rf"(?<!\w){re.escape(key)}(?!\w)", pattern.name.replace("\\", ""))
        if re.search(r"[*+]", pattern.name) and not is_spelled_out and not name.add:
            siblings = self._found(name.keys[:depth])[-1].dictionary if depth else self._reading.top
            if self._is_patch_or_field(key):
                near, alone = "", f"To change {name.keys[depth]} alone, set {name.file}:+{'/'.join(name.keys)}"
            else:
                near = did_you_mean(key, [each.name for each in siblings or () if not each.is_pattern], NEAR)
                alone = "Correct the name." if near else IF_IT_IS_NEW
            raise WrongCall(
                f'{name.file} has no {name.keys[depth]}, but only the pattern "{pattern.name}".{near}',
                f"To change all that it matches, set {_with_key(name, depth, pattern)}. {alone}",
            )

    def _is_patch_or_field(self, key: str) -> bool:
        if any((self._case / folder / key).is_file() for folder in ("0", "0.orig")):
            return True
        meshes = (self._case / file for file in _NAMING_PATCHES)
        return any(
            re.search(rf"\s{re.escape(key)}\s*[{{(]", dictionary_text(file)) for file in meshes if file.is_file()
        )

    def _refuse_half_a_change(self, name: EntryName, entry: Entry) -> None:
        """What an included file works out from its own entry would keep the old value."""
        source = self._case / entry.place.file
        if source != self._path and re.search(rf"\$[{{\[:/!.]*{re.escape(entry.name)}\b", dictionary_text(source)):
            shown = source.relative_to(self._case).as_posix() if source.is_relative_to(self._case) else source.name
            raise WrongCall(
                f"{name} comes from {shown}, where other entries depend on it.", f"Name the entry in {shown} instead."
            )


def _bare(key: str) -> str:
    """A key as it stands in `plain_text`."""
    return key.strip('"').encode().decode("latin-1")


def _with_key(name: EntryName, depth: int, pattern: Entry) -> EntryName:
    return EntryName(name.file, (*name.keys[:depth], f'"{pattern.name}"', *name.keys[depth + 1 :]))


def _nested(keys: Sequence[str], value: str) -> str:
    if len(keys) > 1:
        return f"{keys[0]} {{ {_nested(keys[1:], value)} }}"
    return f"{keys[0]} {value}" if value.startswith("{") else f"{keys[0]} {value};"


def _paths(dictionary: Dictionary) -> Iterator[str]:
    for entry in dictionary:
        key = f'"{entry.name}"' if entry.is_pattern else entry.name
        yield key
        if entry.dictionary:
            yield from (f"{key}/{path}" for path in _paths(entry.dictionary))


def _text(entry: Entry) -> str:
    if entry.dictionary is None:
        return entry.text
    return f"{{ {' '.join(_nested([inner.name], _text(inner)) for inner in entry.dictionary)} }}"
