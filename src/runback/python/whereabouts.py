"""From a script's stacks and profile to a report's fields, and to the line at which it stands."""

import re
from pathlib import Path
from typing import Any

from runback.python.notebook import in_cell
from runback.python.reports import Frame, HotLine, RunFacts, Stack
from runback.report import Location
from runback.text import lines_around

_WAITS_FOR_OTHERS = re.compile(r"(threading|queue)\.join|(_base|thread|runners|base_events)\.\w+")


def add_whereabouts(report: RunFacts, stacks: list[dict[str, Any]], hot_lines: list[dict[str, Any]]) -> None:
    report.stacks = [Stack(**{**each, "frames": [Frame(**in_cell(at)) for at in each["frames"]]}) for each in stacks]
    report.hot_lines = [HotLine(**in_cell(each)) for each in hot_lines]


def add_code(report: RunFacts) -> None:
    """Quote each hot line, and the line at which each thread stands, as a traceback would."""
    for place in (*report.hot_lines, *(stack.frames[0] for stack in report.stacks)):
        if not place.cell:
            place.code = lines_around(Path(place.file), place.line, reach=0).partition(": ")[2] or None


def _telling(stacks: list[Stack]) -> Stack | None:
    """The main thread's, unless that only waits for the others."""
    return next(filter(_is_busy, stacks), stacks[0] if stacks else None)


def _is_busy(stack: Stack) -> bool:
    is_idle_worker = stack.inside == "queue.get" and stack.thread != "MainThread"
    return not (is_idle_worker or _WAITS_FOR_OTHERS.fullmatch(stack.inside or ""))


def standing_at(stacks: list[Stack]) -> Location | None:
    stack = _telling(stacks)
    return Location(file=stack.frames[0].file, line=stack.frames[0].line) if stack else None


def in_words(stacks: list[Stack], verb: str) -> str:
    """A sentence to add to a summary, or nothing."""
    stack = _telling(stacks)
    if stack is None:
        return ""
    who = "It" if stack.thread == "MainThread" else stack.thread
    inside = f", in {stack.inside}" if stack.inside else ""
    return f" {who} {verb} at {named(stack.frames[0])}{inside}."


def named(place: Frame | HotLine) -> str:
    return f"line {place.line} of cell {place.cell}" if place.cell else f"{Path(place.file).name}:{place.line}"
