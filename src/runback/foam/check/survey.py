"""One case under examination, and the dictionaries of it that were read."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from runback import calls
from runback.foam.check.faults import drop_swallowed, may_be_in_environment, sentence, stops_the_run
from runback.foam.check.plan import CasePlan
from runback.foam.check.presence import Presence
from runback.foam.check.problems import Problems
from runback.foam.check.rules import Category
from runback.foam.check.versions import CaseVersion
from runback.foam.dictionary import Dictionary, Entry, Fault, Kind, Place, Reading, Token, read_dictionary
from runback.foam.dictionary.references import is_windows_path
from runback.foam.dictionary.values import grouped
from runback.foam.facts.spelling import suggestion
from runback.foam.facts.switches import OFF_WORDS, ON_WORDS
from runback.foam.mesh.patches import ExpectedMesh
from runback.text import look_alike


class TooLarge(Exception):
    """A dictionary is past the reader's limits. Others may include it too, so the check ends here."""


class Survey:
    def __init__(
        self, plan: CasePlan, extra_paths: Sequence[Path], ignored: frozenset[str], openfoam: str | None
    ) -> None:
        self.plan = plan
        self.case = plan.script.case
        self.problems = Problems(self.case.path, only_warnings=plan.opaque, ignored=ignored)
        self.files = Presence(plan, extra_paths, self.problems)
        self.version = CaseVersion(plan, openfoam)
        self.sources: dict[Path, CheckedFile | None] = {}
        # By region, for the overview.
        self.meshes_as_made: dict[str, ExpectedMesh | None] = {}
        self.meshes: dict[str, ExpectedMesh] = {}
        self.fields: dict[str, dict[str, CheckedFile]] = {}

    def need(self, names: Sequence[str], reader: str, *, certain: bool = True) -> "CheckedFile | None":
        """Read the first of these files that exists, and report it when none does."""
        if found := self.files.find(*names):
            source = self.read(found, certain=certain) if self.files.is_spelt_right(found, certain=certain) else None
            if source:
                source.require_header()
            return source
        paths = [Path(os.path.normpath(self.case.path / name)) for name in names]
        may_be_made = any(self.files.is_written(path, if_absent=True) for path in paths)
        if self.files.is_spelt_right(paths[0], certain=certain) and not may_be_made:
            message = f"{reader} needs {self.files.name_of(paths[0])}, which does not exist."
            self.problems.add("missing-file", Place(paths[0]), message, certain=certain)
        return None

    def read_if_present(self, *names: str, certain: bool) -> "CheckedFile | None":
        path = self.files.find(*names)
        return self.read(path, certain=certain) if path else None

    def read(self, path: Path, *, certain: bool) -> "CheckedFile | None":
        """Read a dictionary and report its faults. `certain` says that the run is sure to read it too."""
        if path not in self.sources:
            calls.pause(0)
            self.sources[path] = self._first_read(path, certain)
        return self.sources[path]

    def _first_read(self, path: Path, certain: bool) -> "CheckedFile | None":
        reading = read_dictionary(path, self.case.path)
        if limit := next((fault for fault in reading.faults if fault.kind == "limit"), None):
            self.problems.add("too-large", limit.place, limit.subject, certain=certain)
            raise TooLarge
        if reading.faults and self.version.ignores_excess:
            drop_swallowed(reading.faults)
        self.problems.look_alikes += [fault for fault in reading.faults if fault.kind == "character"]
        written = any(map(self.files.is_written, [path, *(included for _, included in reading.includes)]))
        source = CheckedFile(self, path, reading, certain and not written)
        for place, included in reading.includes:
            self.files.require(place, self.files.name_of(included), included, certain=source.certain)
        if not written:  # What the script rewrites may well be a template, which is no dictionary yet.
            for fault in reading.faults:
                if certain or fault.kind != "unread":
                    source.report_fault(fault)
        return source if reading.whole else None


@dataclass(frozen=True)
class CheckedFile:
    """A dictionary file. Its mistakes are errors only if the run will read it just as it is."""

    survey: Survey
    path: Path
    reading: Reading
    certain: bool

    @property
    def top(self) -> Dictionary:
        return self.reading.top

    def error(
        self, rule: str, place: Place, message: str, *, certain: bool = True, category: Category | None = None
    ) -> None:
        self.survey.problems.add(rule, place, message, certain=certain and self.certain, category=category)

    def require(
        self, scope: Dictionary, names: str, category: Category, *, certain: bool = True, usual: str = ""
    ) -> Entry | None:
        """The entry for one of the space-separated names, unless it is missing or ran into the next one.

        `usual` is a value to offer for a missing one.
        """
        keys = names.split()
        entry = scope.find(*keys)
        for fault in self.reading.faults:
            if fault.scope and fault.scope.place == scope.place and self._spoils(fault, scope, keys):
                self.error("syntax", fault.place, sentence(fault), certain=certain)
                return None
        if entry is None and scope.complete:
            owner = next((each.name for each in scope.parent or () if each.dictionary is scope), self.path.name)
            near = next((each for each in scope if suggestion(each.name, keys)), None)
            message = f"{owner} has no {keys[0]} entry." + (f" Is {near.name} meant to be it?" if near else "")
            unseen = next((each for each in scope if look_alike(each.name)), None)
            self.survey.problems.add(
                "missing-entry",
                (near or unseen or scope).place,
                message,
                certain=certain and self.certain,
                category=category,
                addition="" if unseen else self._addition(scope, keys[0], usual),
            )
        return entry

    def _addition(self, scope: Dictionary, key: str, value: str) -> str:
        owners = [each for inner, outer in pairwise(scope.scopes()) for each in outer if each.dictionary is inner]
        keys = [*(f'"{each.name}"' if each.is_pattern else each.name for each in reversed(owners)), key]
        if scope.scopes()[-1] is not self.top or "FoamFile" in keys:
            return ""
        return f"{self.survey.files.name_of(self.path)}:+{'/'.join(keys)}" + (f" = {value}" if value else "")

    def _spoils(self, fault: Fault, scope: Dictionary, keys: list[str]) -> bool:
        """Whether the fault is why an entry is missing, or can't be used."""
        entry = scope.find(*keys)
        if fault.kind == "semicolon" and entry:
            # On either fork, blockMesh ignores what follows its boundary list.
            return fault.key == entry.name and fault.key != "boundary" and not self.survey.version.ignores_excess
        if fault.kind == "semicolon":
            return fault.subject in keys
        if fault.kind == "merge":
            return entry is None and not may_be_in_environment(fault.subject)
        return fault.kind in ("comment", "brace") and scope.lacks(*keys)

    def optional(self, scope: Dictionary, name: str, category: Category = "dictionary") -> Entry | None:
        """An entry that the run reads if it is there."""
        return self.require(scope, name, category) if scope.find(name) else None

    def switch(self, scope: Dictionary, name: str) -> None:
        entry = self.optional(scope, name)
        if entry and entry.switch is None:
            self.choice(entry, (*ON_WORDS, *OFF_WORDS))

    def require_header(self) -> None:
        header = self.require(self.top, "FoamFile", "dictionary")
        if header and header.dictionary:
            for name in ("format", "class", "object"):
                self.require(header.dictionary, name, "dictionary")
            self.optional(header.dictionary, "version")

    def choice(self, entry: Entry | None, valid: Sequence[str], *, certain: bool = True) -> str | None:
        """The entry's word, which must be one of a closed set."""
        if entry and entry.known and entry.text not in valid:
            message = f"{entry.name} is {entry.text!r}, but must be one of {', '.join(valid)}."
            self.error("invalid-choice", entry.place, message, certain=certain)
        return entry.word if entry and entry.word in valid else None

    def number(self, entry: Entry | None, category: Category = "dictionary", *, named: bool = False) -> float | None:
        """Units in square brackets may stand beside the number and, if `named`, a word before it."""
        if entry is None or not entry.known:
            return None
        parts = [part for part in grouped(entry.tokens) if isinstance(part, Token) or part.opener.text != "["]
        kinds = [part.kind if isinstance(part, Token) else None for part in parts]
        if kinds != [Kind.NUMBER] and not (named and kinds == [Kind.WORD, Kind.NUMBER]):
            self.error(
                "not-a-number", entry.place, f"{entry.name} must be a number, not {entry.text!r}.", category=category
            )
        return entry.number

    def report_windows_path(self, place: Place, text: str, *, certain: bool = True) -> None:
        message = f"{text} is a Windows path, which the cluster can't follow."
        remedy = "Use forward slashes, and a path from the case, such as <case>/constant/name."
        self.survey.problems.add("windows-path", place, message, certain=certain and self.certain, remedy=remedy)

    def report_fault(self, fault: Fault) -> None:
        survey = self.survey
        if fault.kind == "include":
            self._report_include(fault)
        elif not (fault.kind in ("variable", "merge") and fault.subject.startswith(("FOAM_", "WM_"))):
            certain = stops_the_run(fault, survey.version, survey.plan.exported)
            self.error("syntax", fault.place, sentence(fault), certain=certain)

    def _report_include(self, fault: Fault) -> None:
        if fault.target:
            self.survey.files.require(fault.place, fault.subject, fault.target, certain=self.certain)
        elif is_windows_path(fault.subject):
            self.report_windows_path(fault.place, fault.subject)
        elif not fault.subject.startswith(("$WM_", "${WM_", "$FOAM_", "${FOAM_", "<")):
            message = f"{fault.subject} won't be uploaded, so it must be on the cluster under that very name."
            self.error("outside-case", fault.place, message, certain=False)
