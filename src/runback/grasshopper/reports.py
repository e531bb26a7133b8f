"""The reports of the Grasshopper tools."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ValidationError

from runback.brevity import drop, drop_lines, drop_usual, not_said, without_folder
from runback.errors import RunbackError
from runback.grasshopper.wire import Busy
from runback.guest.grasshopper.refusal import Refusal
from runback.guest.grasshopper.report import NEVER_CUT, REPORT_VERSION, RoundReport, amended, new_report
from runback.report import Check, ExitStatus, Report

_NO_VERDICT = {
    "target_not_found": ExitStatus.WRONG_CALL,
    "unsupported_target": ExitStatus.WRONG_CALL,
    "target_disabled": ExitStatus.WRONG_CALL,
    "project_mismatch": ExitStatus.WRONG_CALL,
    "run_in_progress": ExitStatus.WRONG_CALL,
    "input_error": ExitStatus.WRONG_CALL,
    "solver_locked": ExitStatus.UNREACHABLE,
    "no_document": ExitStatus.UNREACHABLE,
}
_POINTS = ("Point3d", "Vector3d")
_FOR_PROGRAMS = ("version", "captured_at_utc", "finished_at_utc", "last_error_path", "python_payload_path")
_ABOUT_THE_HOST = ("started_at_utc", "heartbeat_at_utc", "component", "gh_environment", "rhino_environment")


@contextmanager
def from_guest() -> Iterator[None]:
    """Around a call into the hosts' library, which has an error type of its own."""
    try:
        yield
    except Refusal as refusal:
        raise RunbackError(str(refusal), " ".join(refusal.next_steps), refusal.category) from None


class _GrasshopperReport(Report):
    def exit_status(self) -> ExitStatus:
        return _NO_VERDICT.get(self.error_category or "") or super().exit_status()


class Export(BaseModel, defer_build=True):
    path: str
    units: str | None = None
    objects: int | None = None
    triangles: int | None = None
    watertight: bool | None = None


class RecomputeReport(_GrasshopperReport):
    NEVER_CUT: ClassVar[frozenset[str]] = NEVER_CUT

    version: int = REPORT_VERSION
    request_id: str | None = None
    active_request_id: str | None = None
    phase: Literal["succeeded", "failed", "timeout", "host_unreachable"] = "failed"
    terminal: bool = True
    host: Literal["rhino", "headless"] | None = None
    host_status: Literal["alive", "busy", "unreachable"] | None = None
    failed_iteration: dict[str, Any] | None = None
    traceback_tail: str | None = None
    runtime_messages: list[dict[str, Any]] = []
    inputs_debug: list[dict[str, Any]] = []
    outputs_debug: list[dict[str, Any]] = []
    changed_outputs: list[str] | None = None
    exports: list[Export] = []
    python_debug: Any = None
    python_payload_fresh: bool = False
    stdout_tail: str | None = None
    stderr_tail: str | None = None
    module_name: str | None = None
    iterations: int | None = None
    elapsed_ms: float | None = None
    started_at_utc: str | None = None
    heartbeat_at_utc: str | None = None
    finished_at_utc: str | None = None
    captured_at_utc: str | None = None
    target_selector: str | None = None
    component: dict[str, Any] | None = None
    component_script: str | None = None
    inputs_path: str | None = None
    capture_path: str | None = None
    last_error_path: str | None = None
    python_payload_path: str | None = None
    gh_environment: dict[str, Any] | None = None
    rhino_environment: dict[str, Any] | None = None

    @classmethod
    def of_round(cls, report: RoundReport) -> "RecomputeReport":
        try:
            return cls.model_validate(report)
        except ValidationError as error:
            return cls.model_validate(amended(unreadable(error), {"request_id": report["request_id"]}))

    @classmethod
    def error_fields(cls, error: RunbackError) -> dict[str, Any]:
        return dict(refused_round(error))

    def exit_status(self) -> ExitStatus:
        if self.error_category == "input_error" and self.traceback_tail:
            return ExitStatus.CODE_FAILED  # The module turned its inputs down; the call was right.
        return super().exit_status()

    def abridge(self, data: dict[str, Any]) -> None:
        drop(data, *_FOR_PROGRAMS, "inputs_path")
        drop_usual(data, python_payload_fresh=True)
        if self.python_payload_fresh:  # The code has run, so the host is not in question.
            drop(data, *_ABOUT_THE_HOST)
        data["runtime_messages"] = [
            each for each in data["runtime_messages"] if not_said([each.get("text", "")], [self.summary])
        ]
        for parameter in (*data["inputs_debug"], *data["outputs_debug"]):
            _abridge_parameter(parameter)
        drop(data, "outputs_debug.source_count")
        drop_lines(data, "traceback_tail", r"Traceback \(most recent")
        if self.last_error_path:
            root = os.path.dirname(os.path.dirname(self.last_error_path))
            data["traceback_tail"] = without_folder(data["traceback_tail"], os.path.join(root, ""))


def _abridge_parameter(parameter: dict[str, Any]) -> None:
    drop_usual(parameter, name=parameter.get("nickname"), access="item", source_count=1, null_count=0)
    drop_usual(parameter.get("totals") or {}, invalid_count=0, non_finite_count=0)
    branches = parameter.get("paths_preview") or []
    for branch in branches:
        if not branch.get("omitted_count"):
            drop(branch, "count", "omitted_count")
        branch["items"] = [_abridged_item(item) for item in branch.get("items", [])]
    if parameter.get("path_count") == 1 and branches and branches[0]["items"]:
        drop(parameter, "path_count", "volatile_data_count")


def item_text(item: dict[str, Any]) -> str:
    text = str(item.get("repr"))
    if item.get("type") not in _POINTS:
        return text
    shortened = re.sub(r"\d+\.\d{7,}(?![\deE])", lambda number: str(round(float(number[0]), 6)), text)
    return f"({shortened})"


def _abridged_item(item: dict[str, Any]) -> Any:
    """A number, a point or a null stands for itself."""
    if item.get("type") in (None, "int", "float", "bool"):
        return item.get("repr")
    if item["type"] in _POINTS:
        return item_text(item)
    drop_usual(item, repr=item["type"])
    drop_usual(item.get("geometry") or {}, type=item["type"], is_valid=True)
    return item


def refused_round(error: RunbackError) -> RoundReport:
    report = new_report(error_category=error.category, summary=str(error), next_steps=error.next_steps)
    if isinstance(error, Busy):
        report["active_request_id"] = error.request_id
    if error.category == "host_unreachable":
        report["phase"], report["host_status"] = "host_unreachable", "unreachable"
    return report


def unreadable(error: ValidationError) -> RoundReport:
    """What stands in for a host's report of the wrong shape."""
    problem = error.errors()[0]
    summary = f"The host's report can't be read: {'.'.join(map(str, problem['loc']))}: {problem['msg']}."
    return new_report(error_category="component_runtime_error", summary=summary)


class InspectReport(_GrasshopperReport):
    components: list[dict[str, Any]] = []
    component_count: int | None = None
    units: str | None = None
    tolerance: float | None = None


class EditReport(_GrasshopperReport):
    component: dict[str, Any] | None = None
    created: list[str] = []


class StopReport(_GrasshopperReport):
    request_id: str | None = None
    stopped: bool = False


class ProjectReport(_GrasshopperReport):
    project_root: str | None = None
    created: list[str] = []
    python_version: str | None = None
    dependencies: list[str] = []
    unresolved_imports: list[str] = []


class ServeReport(_GrasshopperReport):
    port: int | None = None
    python_version: str | None = None


class SelfTestReport(_GrasshopperReport):
    host: str | None = None
    checks: list[Check] = []
