"""What a dictionary or a script says, without its comments and layout."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from runback.foam.dictionary import Dictionary, Entry, Kind, Reading, Token, read_dictionary
from runback.foam.dictionary.statements import WrittenScope, outline_of
from runback.foam.dictionary.tokens import GAP
from runback.text import as_text

Keys = tuple[str, ...]
_HEADER = "FoamFile"
_MOST_WORDS_OF_A_DICTIONARY = 60
_COMMENT = re.compile(r"""^\s*#(?!!).*|\s#[^'"]*$""")
_CODE_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


@dataclass(frozen=True)
class Setting:
    words: tuple[str, ...]
    meaning: tuple[str | float, ...]
    """Equal for two spellings of one value. It has an item for each word."""
    file: Path | None = None
    """The one that it is written in, which may be an include."""
    is_dictionary: bool = False

    @classmethod
    def saying(cls, text: str) -> "Setting":
        return cls((text,), (text,))

    @classmethod
    def of(cls, tokens: Sequence[Token], file: Path | None = None) -> "Setting":
        words = tuple(map(_word, tokens))
        numbers = (token.number for token in tokens)
        meaning = (word.strip('"') if number is None else number for word, number in zip(words, numbers, strict=True))
        return cls(words, tuple(meaning), file)

    @classmethod
    def from_text(cls, text: str) -> "Setting":
        return cls.of(outline_of(text, Path()).tokens)

    def text(self, start: int = 0) -> str:
        return re.sub(r"(?<=[(\[]) | (?=[)\];])", "", " ".join(self.words[start:]))


@dataclass(frozen=True)
class FileSettings:
    settings: dict[Keys, Setting]
    holds_more: bool
    """A long list of numbers was passed over."""


def settings_in(case: Path, name: str) -> FileSettings | None:
    """With includes and variables followed. None if it is no dictionary, or only OpenFOAM can tell its entries."""
    reading = read_dictionary(case / name, case)
    tokens = reading.outline.tokens
    has_branches = any(token.kind is Kind.DIRECTIVE and token.text.startswith("#if") for token in tokens)
    is_broken = any(fault.kind in ("semicolon", "brace") for fault in reading.faults)
    # Such as gmsh's input, in which the order of the statements counts.
    is_a_program = any(each.value and each.value[0].is_mark("=") for each in reading.outline.top.statements)
    if not reading.whole or not tokens or has_branches or is_broken or is_a_program:
        return None
    written = {each.first.offset: each.value for each in reading.outline.top.walk()}
    settings = dict(_flat(reading.top, (), case, name, written))
    settings |= _not_followed(reading.outline.top, (), reading)
    return FileSettings(settings, any(token.text == GAP for token in tokens))


def script_lines(content: bytes) -> list[str]:
    """The scheduler's lines go too: the record has the options that came of them."""
    lines = (" ".join(_COMMENT.sub("", line).split()) for line in as_text(content).splitlines())
    return [line for line in lines if line]


def _flat(
    dictionary: Dictionary, above: Keys, case: Path, name: str, written: dict[int, tuple[Token, ...]]
) -> Iterator[tuple[Keys, Setting]]:
    for entry in dictionary:
        keys, file = (*above, _key(entry)), Path(os.path.relpath(case / entry.place.file, case))
        if keys == (_HEADER,):
            continue
        if entry.dictionary is not None:
            words = tuple(islice(_all_words(entry.dictionary), _MOST_WORDS_OF_A_DICTIONARY))
            yield keys, Setting(words, ("{",), file, is_dictionary=True)
            yield from _flat(entry.dictionary, keys, case, name, written)
        else:
            # The reader drops what follows a directive such as #calc.
            has_directive = any(token.kind is Kind.UNKNOWN and re.match(r"#\w+$", token.text) for token in entry.tokens)
            as_written = written.get(entry.key.offset) if has_directive and file == Path(name) else None
            yield keys, Setting.of(as_written or entry.tokens, file)


def _not_followed(scope: WrittenScope, above: Keys, reading: Reading) -> dict[Keys, Setting]:
    """Directives that bring in something from elsewhere, such as #includeFunc. Each stands as a key."""
    followed = {place for place, _ in reading.includes}
    found: dict[Keys, Setting] = {}
    for each in scope.statements:
        if each.scope:
            found |= _not_followed(each.scope, (*above, _key(Entry(each.first))), reading)
        elif each.first.kind is Kind.DIRECTIVE and each.first.place not in followed:
            found[*above, Setting.of([each.first, *each.value]).text()] = Setting.saying("present")
    return found


def _all_words(dictionary: Dictionary) -> Iterator[str]:
    yield "{"
    for entry in dictionary:
        yield _key(entry)
        yield from _all_words(entry.dictionary) if entry.dictionary else (*map(_word, entry.tokens), ";")
    yield "}"


def _key(entry: Entry) -> str:
    return f'"{entry.name}"' if entry.is_pattern else entry.name


def _word(token: Token) -> str:
    if token.text == GAP:
        return "(…)"
    if token.kind is Kind.UNKNOWN:
        return " ".join(_CODE_COMMENT.sub(lambda found: found[1] or " ", token.text).split())
    return f'"{token.text}"' if token.kind is Kind.STRING else token.text
