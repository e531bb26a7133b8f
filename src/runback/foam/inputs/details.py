"""OpenFOAM's own part of a job's record."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel

from runback.errors import some
from runback.foam.entries import entry_text, parse_name
from runback.foam.overview.model import Overview
from runback.jobs.records import Record, open_records

NAME = "foam"
_CHECKING_KEYS = ("expect", "reference", "tolerance", "margin", "norm")

UpdateFate = Literal["not_made", "before_start", "read", "too_late"]
"""What became of one file of an update. `too_late`: it was written, but the job ended before it read it."""


def note_fates(job: Record, number: int, fates: Mapping[str, UpdateFate]) -> None:
    """Of the job's update with this place among its `changes`. A file whose fate nobody saw is left out."""
    with open_records() as records:
        records.noted(job, {f"update_{number}": dict(fates)})


def fates_of_update(job: Record, number: int) -> dict[str, UpdateFate]:
    return job.details.get(f"update_{number}", {})


def bears_on_overview(name: str) -> bool:
    """An overview outlasts only changes to the numerics and the clock."""
    return not name.startswith(("system/controlDict", "system/fvS", "system/decomposePar"))


def without_checks(compute: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    return {
        name: {key: value for key, value in entry.items() if key not in _CHECKING_KEYS}
        for name, entry in compute.items()
    }


class CaseDetails(BaseModel):
    """Stored with the job, so a new field needs a default that is true of older jobs."""

    solver: str | None = None
    """What the script is there to run."""
    logs: tuple[str, ...] = ()
    """Globs for the files that the script sends the solver's output, or any step's errors, to."""
    may_solve_twice: bool = True
    solver_seen: bool = False
    """Until a log has shown the solver, neither the job nor its restart has finished."""
    script_args: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()
    """Those that the first script runs. Their logs in the case are no inputs."""
    outside_script: str | None = None
    """The script's path on this machine, if it is not in the case."""
    set_entries: dict[str, Any] = {}
    """Those that are in force."""
    compute: dict[str, dict[str, Any]] = {}
    """The entries that were asked for at the submit."""
    replaced: dict[str, str | None] = {}
    """The text that each of them had in the user's case when it was set."""
    overview: Overview | None = None
    """From the check. None if the job had none, or if its physics may have changed since."""
    overview_warnings: list[str] = []
    """Those of the check that still hold if the run ends well."""
    openfoam_version: str | None = None
    """By the banner of its logs, once it has ended."""
    rewritten: dict[str, str | None] = {}
    """The inputs that were written during the job, each with the digest of what the solver found, if that is kept."""
    overruled: dict[str, str | None] = {}
    """The set entries that a script has changed, with their values. None if only the file is known to differ."""
    changed_since_overview: list[str] = []
    """By a script, in words."""

    @classmethod
    def of(cls, job: Record) -> Self:
        details = cls.model_validate(job.details)
        if job.adopted and any(isinstance(entry.get("reference"), str) for entry in details.compute.values()):
            details.compute = without_checks(details.compute)  # A record from the cluster may name any file here.
        return details

    def note_entries(self, case: Path, entries: Mapping[str, Any]) -> None:
        """They take the place of earlier values, however the entry was spelled then."""
        names = {str(parse_name(name)) for name in entries}
        earlier = {name: value for name, value in self.set_entries.items() if str(parse_name(name)) not in names}
        self.set_entries = {**earlier, **entries}
        self.overruled = {name: value for name, value in self.overruled.items() if name not in names}
        self.replaced = self.replaced | {name: entry_text(case, name) for name in entries}

    def note_changed_files(self, names: Iterable[str]) -> None:
        if any(map(bears_on_overview, names)):
            self.overview, self.overview_warnings = None, []

    def overview_caveat(self) -> str:
        """It must come before whatever is told of the overview."""
        edits = self.changed_since_overview
        return f"The script changed {some(edits)}, and what follows is from before that." if edits else ""

    def drop_entries_changed_in(self, case: Path) -> None:
        """An entry that the user has changed in the case since it was set is theirs again."""
        changed = {name for name, text in self.replaced.items() if entry_text(case, name) != text}
        self.set_entries = {name: value for name, value in self.set_entries.items() if name not in changed}
