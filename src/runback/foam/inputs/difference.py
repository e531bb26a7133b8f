"""One thing in which two runs differ, as a report tells it."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile
from typing import Any

from pydantic import BaseModel, SerializerFunctionWrapHandler, model_serializer

from runback.foam.inputs.written import Setting
from runback.guest.masking import HIDDEN

ABSENT = "absent"
_LONGEST_VALUE = 160
_WORDS_OF_CONTEXT = 4
_SECRET = re.compile(r"(?i)((?:key|token|secret|passw|auth|credential|licen[cs]e)[\w-]*[=: ]+).+|(://)[^/\s]+(?=@)")

Values = Sequence[Setting | None]
"""What one thing was in each stretch of a run. None where it was absent."""


class Difference(BaseModel, defer_build=True):
    entry: str
    this: str
    """What the run ended with."""
    other: str
    this_before: list[str] = []
    """What it ran with before an update or a continuation, oldest first."""
    other_before: list[str] = []

    @model_serializer(mode="wrap")
    def _without_blanks(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in dump(self).items() if value != []}


def difference_in(entry: str, this: Values, other: Values) -> Iterator[Difference]:
    """Nothing, if both runs had the same values in the same order."""
    ours, theirs = _changes_among(this), _changes_among(other)
    if [each and each.meaning for each in ours] == [each and each.meaning for each in theirs]:
        return
    start = _start_of_interest(ours[-1], theirs[-1])
    *this_before, this_last = (_said(each, start) for each in ours)
    *other_before, other_last = (_said(each, start) for each in theirs)
    yield Difference(entry=entry, this=this_last, other=other_last, this_before=this_before, other_before=other_before)


def _said(value: Setting | None, start: int) -> str:
    if value is None:
        return ABSENT
    return cut(f"… {value.text(start)}" if 0 < start < len(value.words) else value.text() or "present")


def _changes_among(values: Values) -> list[Setting | None]:
    return [next(same) for _, same in groupby(values, key=lambda value: value and value.meaning)]


def _start_of_interest(this: Setting | None, other: Setting | None) -> int:
    """Two long lists are shown from just before the place where they part."""
    if not this or not other or max(len(this.text()), len(other.text())) <= _LONGEST_VALUE:
        return 0
    same = takewhile(lambda pair: pair[0] == pair[1], zip(this.meaning, other.meaning, strict=False))
    return max(0, len(list(same)) - _WORDS_OF_CONTEXT)


def without_secrets(text: str) -> str:
    """Of a script's line or arguments, whatever follows a name such as TOKEN, and a login in an address."""
    return _SECRET.sub(lambda found: (found[1] or found[2]) + HIDDEN, text)


def cut(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…"
