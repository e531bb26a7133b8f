"""The report that every host returns, and how it is kept short enough for a model to read whole."""

import copy
import json
import os
import time
from collections.abc import Mapping
from enum import IntEnum
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, field_validator, model_validator

from runback.brevity import drop_usual, tightened
from runback.errors import RunbackError, as_runback_error
from runback.folders import cache_dir
from runback.guest.jsonsafe import json_safe
from runback.guest.shorten import fits, shorten
from runback.stored import write_private
from runback.wording import current_face, worded

STORED_VERSION = 1
EACH = "runback/each"
"""A program that sets this in a call's `_meta` also gets a batch's `each`, which no model could read whole."""
FACE = "runback/face"
"""One that sets this to `commands` gets advice that names commands and flags."""
_FULL_REPORTS_KEPT = 200


class ExitStatus(IntEnum):
    OK = 0
    CODE_FAILED = 1
    WRONG_CALL = 2
    UNREACHABLE = 3


class Location(BaseModel, defer_build=True):
    file: str
    line: int | None = None


class Check(BaseModel, defer_build=True):
    """One line of a doctor's findings."""

    name: str
    ok: bool
    detail: str
    remedy: str | None = None


class Cost(BaseModel, defer_build=True):
    """What a job has used of a cluster."""

    elapsed_s: int
    """Without the time in the queue."""
    core_hours: float
    """Of the cores that were allocated, busy or not."""
    peak_memory_mb: int | None = None
    """Of all of a job's processes on its first node. None if it ended before it was measured."""


class Report(BaseModel):
    """The core fields. Each host adds its own in a subclass."""

    model_config = ConfigDict(defer_build=True)

    NEVER_CUT: ClassVar[frozenset[str]] = frozenset({"error_location", "full_report"})
    """Fields that a caller acts on, and that would be wrong if shortened."""

    ok: bool | None
    verified: bool = False
    summary: str
    error_category: str | None = None
    error_location: Location | None = None
    next_steps: list[str] = []
    validation: dict[str, Any] | None = None
    warnings: list[str] = []
    full_report: str | None = None

    @field_validator("next_steps")
    @classmethod
    def _at_most_two(cls, steps: list[str]) -> list[str]:
        return steps[:2]

    @model_validator(mode="after")
    def _verified_needs_evidence(self) -> Self:
        if self.verified and not (self.ok and self.validation and self.validation.get("passed") is True):
            raise ValueError("only a run that is ok and passed its validation can be verified")
        return self

    @classmethod
    def of_error(cls, error: RunbackError | OSError, **fields: Any) -> Self:
        """The one way in which an error becomes a report. `fields` are those that only the caller knows."""
        return cls.model_validate({**cls.error_fields(as_runback_error(error)), **fields})

    @classmethod
    def error_fields(cls, error: RunbackError) -> dict[str, Any]:
        """A subclass adds those of its own fields that an error fills."""
        return {"ok": False, "summary": str(error), "error_category": error.category, "next_steps": error.next_steps}

    def exit_status(self) -> ExitStatus:
        if self.error_category == "host_unreachable":
            return ExitStatus.UNREACHABLE
        return ExitStatus.CODE_FAILED if self.ok is False else ExitStatus.OK

    def for_caller(self) -> dict[str, Any]:
        """The report as strict JSON within the size limit. If anything is cut, `full_report` names the whole."""
        data = worded(json_safe(self.model_dump(), max_values=10**7, max_text=10**7), current_face.get())
        if not fits(data):
            data["full_report"] = data["full_report"] or store_full_report(data)
            shorten(data, self.NEVER_CUT)
        return data

    def for_model(self, whole: dict[str, Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
        """What a model reads of `whole`, which is `for_caller`'s answer. It knows the paths that it has just given."""
        data = copy.deepcopy(whole)
        self.abridge(data)
        data["error_lines"] = self.error_lines()
        drop_usual(data, **{name: value for name, value in arguments.items() if name.endswith("_path")})
        return tightened(data)

    def abridge(self, data: dict[str, Any]) -> None:
        """A subclass takes out what only programs need, and what its other fields tell. `data` may have been cut."""

    def error_lines(self) -> str:
        """The user's own lines around `error_location`, where no other field shows them."""
        return ""


def store_full_report(data: dict[str, Any]) -> str:
    """Write what is too long for a reply to a file, and return its path. The oldest such files make room."""
    folder = cache_dir("reports")
    for old in sorted(folder.iterdir())[:-_FULL_REPORTS_KEPT]:
        old.unlink(missing_ok=True)
    path = folder / f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(4).hex()}.json"
    whole = worded({"version": STORED_VERSION, **data}, current_face.get())
    write_private(path, json.dumps(whole, ensure_ascii=False, indent=1))
    return str(path)
