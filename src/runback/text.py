"""Read text, TOML and JSON as people save them, within limits that keep a bad file from taking the machine."""

import io
import json
import re
import unicodedata
from pathlib import Path
from typing import Any

from runback.errors import WrongCall

MB = 10**6
_MOST_LEVELS = 100
_MOST_KEY_PARTS = 32  # tomllib's memory grows with the square of this.
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_LONG_KEY = rf"(?m)(?:^|[{{,\[])[ \t]*+(?:{_KEY_PART}[ \t]*+\.[ \t]*+){{{_MOST_KEY_PARTS}}}"
_LOOK_ALIKE = (
    "[\xa0\xad\u2000-\u2015\u2018\u2019\u201c\u201d\u2028\u2029\u202f\u2060\u2212\u3000\u3002\ufeff\uff01-\uff5e]"
)


class UnreadableText(WrongCall):
    """A file is too large, or does not hold what it should. The message names the file and the cause."""


def as_text(data: bytes) -> str:
    """What a program printed, or a part of a file."""
    return data.decode(errors="replace").removeprefix("\ufeff")


def read_text(path: Path, *, limit: int = 20 * MB, strict: bool = False) -> str:
    """A whole file in UTF-8, or in the UTF-16 that PowerShell writes, with Unix line ends.

    `strict` refuses other bytes in place of replacing them. An OSError is left to the caller.
    """
    with path.open("rb") as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise UnreadableText(f"{path} is larger than the limit of {limit / MB:g} MB.", "See if it is the right file.")
    try:
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), "strict" if strict else "replace").read()
    except UnicodeError:
        raise UnreadableText(f"{path} is not UTF-8 text.", "Save it again as UTF-8.") from None


def lines_around(path: Path, line: int, reach: int = 3) -> str:
    """A file's lines within `reach` of this one, numbered. Nothing if it can't be read."""
    try:
        lines = read_text(path, limit=MB).split("\n") if path.is_file() else []
    except (OSError, UnreadableText):
        return ""
    near = [(number, " ".join(text.split())) for number, text in enumerate(lines, 1) if abs(number - line) <= reach]
    return "\n".join(f"{number}: {text:.200}" for number, text in near if text)


def read_toml(path: Path, *, limit: int = MB) -> dict[str, Any]:
    return parse_toml(read_text(path, limit=limit, strict=True), path)


def read_json(path: Path, *, limit: int = 20 * MB) -> Any:
    return parse_json(read_text(path, limit=limit, strict=True), path)


def parse_toml(text: str, source: object) -> dict[str, Any]:
    import tomllib

    if re.search(_LONG_KEY, text):
        raise UnreadableText(f"{source} has a key of more than {_MOST_KEY_PARTS} dotted parts.", "Shorten that key.")
    try:
        return _shallow(tomllib.loads(text), source)
    except RecursionError:
        raise _too_deep(source) from None
    except ValueError as error:
        remedy = (
            "Correct that line. Text takes straight quotes, paths take forward slashes, true and false are lower "
            "case, and a key comes once."
        )
        raise _malformed(text, source, error, remedy) from None


def parse_json(text: str, source: object) -> Any:
    try:
        return _shallow(json.loads(text), source)
    except RecursionError:
        raise _too_deep(source) from None
    except ValueError as error:
        raise _malformed(text, source, error, "Correct that line.") from None


def look_alike(text: str) -> str | None:
    """Names the first character that only looks like a space, a sign or nothing: "a no-break space (U+00A0)"."""
    found = re.search(_LOOK_ALIKE, text)
    if not found:
        return None
    name = unicodedata.name(found[0]).lower()
    article = "an" if name[0] in "aeiou" else "a"
    return f"{article} {name} (U+{ord(found[0]):04X})"


def _malformed(text: str, source: object, error: ValueError, remedy: str) -> UnreadableText:
    problem = f"{source} can't be read: {error}."
    place = re.search(r"line (\d+),? column (\d+)", str(error))  # tomllib has no field for it before Python 3.14.
    if place:
        line = text.split("\n")[int(place[1]) - 1]
        if character := look_alike(line[int(place[2]) - 1 :][:1]):
            return UnreadableText(f"{problem} There is {character} at that place.", "Type that character again.")
    return UnreadableText(problem, remedy)


def _shallow(document: Any, source: object) -> Any:
    """What only just fits the parser's stack would overflow that of the next function to walk it."""
    level = [document]
    for _ in range(_MOST_LEVELS):
        children = []
        for value in level:
            if isinstance(value, dict):
                children.extend(value.values())
            elif isinstance(value, list):
                children.extend(value)
        if not children:
            return document
        level = children
    raise _too_deep(source)


def _too_deep(source: object) -> UnreadableText:
    return UnreadableText(f"{source} has brackets nested too deeply to read.", "Remove the extra brackets.")
