"""How callers name an entry and write its value."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from runback.errors import WrongCall
from runback.foam.dictionary import Kind
from runback.foam.dictionary.statements import outline_of
from runback.foam.dictionary.tokens import BeyondReading, BrokenSyntax

Value = str | int | float | bool | Sequence[float]

IF_IT_IS_NEW = "Correct the name. OpenFOAM ignores one that it doesn't know, so only a true name may be added with a +."
NEAR = 0.8
"""So like a name that the case has, another is taken for a typo. Added with a `+`, it would do nothing."""

_EXAMPLE = "system/controlDict:endTime"
_KEY = re.compile(r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"|[^\s"\';{}/$#\0]+')
_HARMLESS_DIRECTIVE = re.compile(r"#(eval|calc|codeStream|neg|s?include\w*)")


@dataclass(frozen=True)
class EntryName:
    file: str
    """Within the case, with forward slashes."""
    keys: tuple[str, ...]
    """As they are written, so a pattern has its quotes."""
    add: bool = False

    def __str__(self) -> str:
        """The same for every spelling of one entry, and without the `+`."""
        return f"{self.file}:{'/'.join(self.keys)}"


def parse_name(name: str) -> EntryName:
    """Read `FILE:KEY/KEY`. A `+` before the file or the first key allows the entry to be added."""
    file, _, path = (part.strip() for part in name.partition(":"))
    add = file.startswith("+") or path.startswith("+")
    within = PurePosixPath(file.removeprefix("+").replace("\\", "/"))
    path = path.removeprefix("+").strip("/")
    keys = _KEY.findall(path)
    if not within.parts or not keys or "/".join(keys) != path or "\0" in file:
        raise WrongCall(f"{name!r} does not name an entry.", f"Write the file, a colon and the keys: {_EXAMPLE}")
    if within.is_absolute() or ".." in within.parts:
        raise WrongCall(f"{file} is not inside the case.", f"Give the file's path from the case folder: {_EXAMPLE}")
    return EntryName(str(within), tuple(keys), add)


def parse_settings(settings: Sequence[str]) -> dict[str, str]:
    """Read `FILE:ENTRY=VALUE` arguments. The value stays text."""
    entries: dict[str, str] = {}
    for setting in settings:
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:
            raise WrongCall(f"{setting!r} gives no value.", f"Write FILE:ENTRY=VALUE, such as {_EXAMPLE}=5")
        parse_name(name)
        if entries.setdefault(name, value) != value:
            raise WrongCall(f"{name} is given two values.", "Set each entry once.")
    return entries


def value_text(name: EntryName, value: Value) -> str:
    """The value as OpenFOAM's text, sure to end where its entry ends."""
    text = _written(value).strip().removesuffix(";").rstrip()
    if problem := _problem(text):
        raise WrongCall(
            f"{text[:80]!r} can't be the value of {name}. {problem}",
            "Give a number, or OpenFOAM's text for one value, such as `uniform (2 0 0)` or `{ type slip; }`.",
        )
    return text


def _written(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, list | tuple):
        return f"({' '.join(map(_written, value))})"
    if isinstance(value, float) and math.isfinite(value):
        return repr(value).removesuffix(".0")  # OpenFOAM refuses 100.0 where it wants a whole number.
    if isinstance(value, str | int):
        return str(value)
    raise WrongCall(f"{value!r} can't be the value of an entry.", "Give a number, or OpenFOAM's own text.")


def _problem(text: str) -> str | None:
    if not text or "\0" in text:
        return "It is empty, or is not text."
    entry = f"it {text};"
    outline = outline_of(entry, Path())
    try:
        outline.require_whole()
    except (BrokenSyntax, BeyondReading) as error:
        return f"It is not one whole value ({str(error).rstrip('.')})."
    first, *others = outline.top.statements
    if others or first.value_end != len(entry) - 1 or first.value_start != len("it "):
        return "It is more than one value."
    directives = (token.text for token in outline.tokens if token.kind is Kind.DIRECTIVE)
    if others := [each for each in directives if not _HARMLESS_DIRECTIVE.fullmatch(each)]:
        return f"{others[0]} could change other entries."
    return None
