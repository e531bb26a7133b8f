"""What a policy can do, and what it is told when it may not."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from runback.errors import RunbackError

Json = dict[str, Any]
Mode = Literal["split", "batch", "blocking"]


class Tool(StrEnum):
    SUBMIT = "upload_and_submit_openfoam_case_on_hpccube"
    SUBMIT_BATCH = "upload_and_submit_openfoam_cases_on_hpccube"
    SUBMIT_AND_WAIT = "upload_and_monitor_openfoam_case_on_hpccube"
    MONITOR = "monitor_openfoam_case_on_hpccube"
    MONITOR_BATCH = "monitor_openfoam_cases_on_hpccube"
    DOWNLOAD = "download_openfoam_case_from_hpccube"
    VISUALIZE = "visualize_openfoam_case"


FINISH = "finish_runner"
TOOLS: frozenset[str] = frozenset(Tool)
SUBMITS = (Tool.SUBMIT, Tool.SUBMIT_BATCH, Tool.SUBMIT_AND_WAIT)
MONITORS = (Tool.MONITOR, Tool.MONITOR_BATCH)
MODE_TOOLS: dict[Mode, tuple[Tool, ...]] = {
    "split": (Tool.SUBMIT, Tool.MONITOR),
    "batch": (Tool.SUBMIT_BATCH, Tool.MONITOR_BATCH),
    "blocking": (Tool.SUBMIT_AND_WAIT,),
}

# The tool arguments that are the user's to choose and never a policy's, and the values that change nothing.
PATH_OPTIONS = ("extra_paths", "continue_from", "destination")
USER_OPTIONS = (
    *PATH_OPTIONS,
    "cluster",
    "script",
    "script_args",
    "set_entries",
    "save_entries",
    "compute",
    "label",
    "sbatch_args",
    "check",
    "ignore",
    "trial",
    "resubmit",
    "times",
    "include",
    "viewer",
)
OPTION_DEFAULTS: Json = {
    "script": "Allrun",
    "check": True,
    "save_entries": False,
    "resubmit": False,
    "times": "all",
    "viewer": "png",
}


@dataclass(frozen=True)
class Action:
    tool: str
    args: Annotated[Json, BeforeValidator(lambda args: {} if args is None else args)] = field(default_factory=dict)
    reason: Annotated[str, BeforeValidator(lambda reason: reason or "")] = ""


@dataclass(frozen=True)
class ToolSummary:
    description: str
    parameters: tuple[str, ...]


class Mistake(RunbackError):
    """A step that is not correct. An evaluation counts mistakes by `kind`."""

    def __init__(self, kind: str, why: str, reply: str = "") -> None:
        super().__init__(why, log=reply)
        self.kind = kind


def identifier(value: Any) -> str | None:
    """A path or an id in the form in which two are compared: 42 is "42", and `case/` is `case`."""
    if isinstance(value, bool) or not isinstance(value, str | int):
        return None
    return str(value).rstrip("/\\") or str(value) or None
