"""The Python host's reports."""

import os
import re
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, Field

from runback.brevity import drop, drop_lines, drop_usual, without_folder
from runback.errors import RunbackError, WrongCall
from runback.python.requirements import name_of
from runback.report import Cost, ExitStatus, Report

EnvironmentKind = Literal["project", "isolated", "existing"]
_LONG_MS, _LARGE_MB = 10_000, 500
"""Below these, what a run has cost is no news."""
_NAME_SOURCE_FILES = ("traceback_tail", "stderr_tail", "warnings", "stacks", "hot_lines", "error_values")
_LIBRARY_FRAME = r'(?m)^  File ".*[/\\](?:site-packages|dist-packages|[lL]ib[/\\]python3\.\d+)[/\\].*\n?(?:    .*\n?)*'
_STOPPED_BY_RUNBACK = r"Traceback \(most recent call last\):\n(?: .*\n)+KeyboardInterrupt\n?\Z"


class DependencyReport(Report):
    script_path: str | None = None
    environment: EnvironmentKind | None = None
    dependencies: list[str] = []
    unresolved_imports: list[str] = []
    wrong_call: bool = Field(default=False, exclude=True)

    @classmethod
    def error_fields(cls, error: RunbackError) -> dict[str, Any]:
        wrong_call = {"error_category": "input_error", "wrong_call": True} if isinstance(error, WrongCall) else {}
        return {**super().error_fields(error), **wrong_call}

    def exit_status(self) -> ExitStatus:
        return ExitStatus.WRONG_CALL if self.wrong_call else super().exit_status()


class LockReport(DependencyReport):
    lock_path: str | None = None


class WrittenFile(BaseModel, defer_build=True):
    path: str
    bytes: int


class _SourceLine(BaseModel, defer_build=True):
    file: str
    line: int
    cell: int | None = None
    code: str | None = None


class Frame(_SourceLine):
    function: str


class HotLine(_SourceLine):
    percent: float


class Stack(BaseModel, defer_build=True):
    thread: str
    inside: str | None = None
    """The library's function that the innermost frame has called."""
    frames: list[Frame]


class RunFacts(DependencyReport):
    """What any report on a run holds, whichever tool gives it."""

    NEVER_CUT = Report.NEVER_CUT | {"run_id"}

    run_id: str | None = None
    python_version: str | None = None
    exit_code: int | None = None
    stdout_tail: str = ""
    stderr_tail: str = ""
    traceback_tail: str | None = None
    python_debug: Any = None
    elapsed_ms: int | None = None
    cpu_s: float | None = None
    peak_memory_mb: float | None = None
    stacks: list[Stack] = []
    hot_lines: list[HotLine] = []
    failed_cell: int | None = None
    images: list[str] = []
    files_written: list[WrittenFile] = []
    error_values: list[dict[str, Any]] = []
    failed_tests: list[str] = []
    package_versions: dict[str, str] = {}

    def abridge(self, data: dict[str, Any]) -> None:
        super().abridge(data)
        drop_usual(data, exit_code=0)
        data["traceback_tail"] = re.sub(_LIBRARY_FRAME, "", data["traceback_tail"] or "")
        drop_lines(data, "traceback_tail", r"Traceback \(most recent| +[~^]+$")
        if data["dependencies"] and data["package_versions"]:  # The script's own packages say enough of the rest.
            own = set(map(name_of, data.pop("dependencies")))
            data["package_versions"] = {
                name: number for name, number in data["package_versions"].items() if name in own
            }
        data["stacks"] = _alike_as_one(data["stacks"])
        if self.stacks:  # They tell the same as the traceback that stopping the script has caused.
            data["stderr_tail"] = re.sub(_STOPPED_BY_RUNBACK, "", data["stderr_tail"])
        elif not self.hot_lines and (self.elapsed_ms or 0) < _LONG_MS and (self.peak_memory_mb or 0) < _LARGE_MB:
            drop(data, "cpu_s", "peak_memory_mb")
        data["error_values"] = [frame for frame in data["error_values"] if frame.get("variables")]
        written = {each.get("path") for each in data["files_written"]}
        data["images"] = [image for image in data["images"] if image not in written]
        if self.script_path:
            folder = os.path.join(os.path.dirname(self.script_path), "")
            data |= without_folder({name: data[name] for name in _NAME_SOURCE_FILES}, folder)


def _alike_as_one(stacks: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The workers of a pool often stand at the same line."""
    threads: dict[str, list[dict[str, Any]]] = {}
    for stack in stacks:
        threads.setdefault(repr([stack.get("inside"), stack.get("frames")]), []).append(stack)
    return [
        {**first, "thread": f"{first['thread']} and {len(others)} more"} if others else first
        for first, *others in threads.values()
    ]


class RunReport(RunFacts):
    NEVER_CUT = RunFacts.NEVER_CUT | {"remote_case_dir"}
    ONLY_FOR_JOBS: ClassVar[tuple[str, ...]] = (
        "job_id",
        "remote_case_dir",
        "next_poll_seconds",
        "files_on_cluster",
        "starts_at",
        "attempts",
        "interruptions",
        "cost",
    )

    status: Literal["queued", "running", "finished", "failed"] = "failed"
    job_id: str | None = None
    remote_case_dir: str | None = None
    next_poll_seconds: int | None = None
    starts_at: str | None = None
    attempts: int | None = None
    interruptions: list[str] | None = None
    cost: Cost | None = None
    files_on_cluster: list[str] | None = None
    """Those of `files_written` that did not come back."""

    def for_caller(self) -> dict[str, Any]:
        data = super().for_caller()
        return {name: value for name, value in data.items() if value is not None or name not in self.ONLY_FOR_JOBS}
