"""The problems that a check has found so far."""

import os
from pathlib import Path

from runback.foam.check.report import Problem
from runback.foam.check.rules import RULES, Category
from runback.foam.dictionary import Fault, Place
from runback.foam.dictionary.references import parts_in

_LONGEST_MESSAGE = 400


def name_in(case: Path, path: Path) -> str:
    """A file's path from the case. A script may lie on another drive, to which no relative path leads."""
    if parts := parts_in(case, path):
        return "/".join(parts)
    return (Path(os.path.relpath(path, case)) if path.drive == case.drive else path).as_posix()


class Problems:
    def __init__(self, case: Path, *, only_warnings: bool, ignored: frozenset[str]) -> None:
        self._case, self._only_warnings, self._ignored = case, only_warnings, ignored
        self.found: list[Problem] = []
        self.look_alikes: list[Fault] = []
        """Characters such as a no-break space. Nobody sees one, so an error that it may cause names it."""

    def add(
        self,
        rule: str,
        place: Place,
        message: str,
        *,
        certain: bool,
        remedy: str = "",
        addition: str = "",
        category: Category | None = None,
    ) -> None:
        if rule in self._ignored:
            return
        self.found.append(
            Problem(
                severity="error" if certain and not self._only_warnings else "warning",
                rule=rule,
                error_category=category or RULES[rule],
                file=name_in(self._case, self._case / place.file),
                line=place.line,
                message=f"{message} {remedy}".strip()[:_LONGEST_MESSAGE] + self._hidden_cause(place, certain),
                remedy=remedy,
                addition=addition,
            )
        )

    def distinct(self) -> list[Problem]:
        """A mistake that one check only suspects, another may prove."""
        proven = {(each.place, each.message) for each in self.found if each.severity == "error"}
        return [each for each in self.found if each.severity == "error" or (each.place, each.message) not in proven]

    def _hidden_cause(self, place: Place, certain: bool) -> str:
        in_file = [fault for fault in self.look_alikes if self._case / fault.place.file == self._case / place.file]
        if not certain or not in_file:
            return ""
        nearest = min(in_file, key=lambda fault: abs((fault.place.line or 0) - (place.line or 0)))
        return f" Line {nearest.place.line} has {nearest.subject}. Type that character again."
