"""A tool's answer, read once. Only this file allows for the ways in which other servers shape theirs."""

from typing import Annotated, Any

import pydantic
from pydantic import AliasChoices, AliasPath, BaseModel, BeforeValidator, Field, StrictBool, StrictFloat
from pydantic_core import PydanticUseDefault

from runback.guest.validation import judge_validation
from runback.report import Location
from runback.runner.protocol.actions import Json, identifier

Id = Annotated[str | None, BeforeValidator(identifier)]
Text = Annotated[str | None, BeforeValidator(lambda value: str(value) if value else None)]
Texts = list[Annotated[str, BeforeValidator(str)]]


class Observation(BaseModel, frozen=True):
    raw: Json = {}
    """The answer as it came, which is what a trace keeps and a model is shown."""
    status: Text = None
    ok: StrictBool | None = None
    verified: StrictBool = False
    retryable: StrictBool = False
    summary: Text = None
    case_summary: Text = None
    error_log: Text = None
    error: Text = None
    message: Text = None
    error_summary: str | None = None
    error_category: Text = None
    error_location: Location | None = None
    next_steps: Texts = []
    warnings: Texts = []
    missing: list[str] | None = None
    full_report: str | None = None
    validation: Json | None = None
    trial: Json | None = None
    case_path: str | None = None
    remote_case_dir: str | None = None
    job_id: Id = None
    batch_id: Id = None
    local_path: str | None = None
    local_case_dir: str | None = None
    images: list[str] = []
    queue_state: Text = None
    percent: StrictFloat | None = Field(
        default=None, validation_alias=AliasChoices(AliasPath("progress", "percent"), "percent")
    )
    next_poll_seconds: StrictFloat | None = Field(default=None, ge=0)
    submitted_at: pydantic.AwareDatetime | None = None
    counts: Json = {}
    jobs: list["Observation"] = []
    grouped: list["Observation"] = []
    """The entries of all the groups, each with the status of its group."""
    bare_name: Id = None
    """An entry that was only an id or a path."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _with_raw(cls, answer: Any) -> Any:
        return {**answer, "raw": answer} if isinstance(answer, dict) else answer or {}

    @pydantic.model_serializer
    def _as_it_came(self) -> Json:
        return self.raw

    @pydantic.field_validator("*", mode="wrap")
    @classmethod
    def _absent_unless_it_fits(cls, value: Any, read: pydantic.ValidatorFunctionWrapHandler) -> Any:
        """Another server may use one of our names for something else."""
        try:
            return read(value)
        except pydantic.ValidationError:
            raise PydanticUseDefault from None

    @pydantic.field_validator("jobs", mode="before")
    @classmethod
    def _only_objects(cls, jobs: Any) -> list[Json]:
        return [entry for entry in _list(jobs) if isinstance(entry, dict)]

    @pydantic.field_validator("grouped", mode="before")
    @classmethod
    def _ungrouped(cls, groups: Any) -> list[Json]:
        if not isinstance(groups, dict):
            return []
        entries = []
        for status, group in groups.items():
            for entry in _list(group):
                fields = entry if isinstance(entry, dict) else {"bare_name": entry}
                entries.append(fields if fields.get("status") == "failed" else {**fields, "status": status})
        return entries

    @property
    def operation_failed(self) -> bool:
        """The tool could not do its work, which says nothing about the job."""
        return self.status in ("error", "needs_input")

    @property
    def tells_of_failure(self) -> bool:
        if self.status == "unknown":  # Whatever went wrong, it was the poll and not the job.
            return False
        if self.status == "failed" or self.operation_failed or self.error_log or self.ok is False:
            return True
        if self.validation and self.verified:  # The server judged the whole report, and this may be a shortened copy.
            return self.validation.get("passed") is not True
        return bool(self.validation and judge_validation([("the answer", self.validation)])["failure"])


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
