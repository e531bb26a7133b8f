"""Where each case stands. `rules` says which actions that allows, and `transitions` what an observation changes."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import PureWindowsPath
from typing import Any

from runback.runner.protocol.actions import TOOLS, Action, Json, Tool, identifier
from runback.runner.protocol.observation import Observation
from runback.runner.protocol.trace import Trace

NAMING_ARGUMENTS = ("case_path", "remote_case_dir", "job_id", "local_path")
_SILENCE = Observation()


class CasePhase(StrEnum):
    NEW = "not submitted"
    UPLOADING = "uploading"
    HELD = "held by the submit limit"
    ACTIVE = "job not ended"
    FINISHED = "job finished, not downloaded"
    DOWNLOADING = "downloading"
    DOWNLOADED = "downloaded, not visualized"
    DONE = "done"
    FAILED = "failed"


@dataclass(frozen=True)
class TrackedCase:
    case_path: str
    phase: CasePhase = CasePhase.NEW
    job_id: str | None = None
    remote_case_dir: str | None = None
    batch_id: str | None = None
    local_path: str | None = None
    cluster: str | None = None
    queue_state: str | None = None
    known_as: str | None = None
    """The server's spelling of the case's path, where it is another."""
    call: Action | None = None
    """The last call that reached this case. While a transfer goes on, the same call picks it up."""
    held_at: int = 0
    """How many jobs had ended when the submit limit refused it."""
    seen: dict[str, Observation] = field(default_factory=dict)
    """What each tool last said of it, the latest last."""

    @property
    def latest(self) -> Observation:
        return next(reversed(self.seen.values()), _SILENCE)

    @property
    def verified(self) -> bool:
        """A validation that did not pass has failed the case by now. A download has the last word."""
        judged = self.seen.get(Tool.DOWNLOAD, self.latest)
        return self.phase is CasePhase.DONE and judged.verified and bool(judged.validation)

    def names(self, argument: str) -> set[str]:
        """The values that the argument may have, if it is about this case."""
        known = {
            "case_path": (self.case_path, self.known_as),
            "remote_case_dir": (self.remote_case_dir,),
            "job_id": (self.job_id,),
            "local_path": (self.local_path, self.seen.get(Tool.DOWNLOAD, _SILENCE).local_case_dir),
        }
        return {name for value in known[argument] if (name := identifier(value))}


@dataclass(frozen=True)
class RunnerState:
    task: Trace
    """Only what the user asked for is read from it, never its steps."""
    cases: tuple[TrackedCase, ...]
    tools: frozenset[str] = TOOLS
    """Those that the server offers now. Earlier steps may have used others."""
    jobs_ended: int = 0
    over: bool = False

    def in_phase(self, *phases: CasePhase) -> list[TrackedCase]:
        return [case for case in self.cases if case.phase in phases]

    def named(self, argument: str, value: Any) -> list[TrackedCase]:
        return self._by_name.get((argument, identifier(value)), [])

    def in_batch(self, batch_id: Any) -> list[TrackedCase]:
        return [case for case in self.cases if case.batch_id and case.batch_id == identifier(batch_id)]

    def may_be_submitted(self, case: TrackedCase) -> bool:
        return case.phase is CasePhase.NEW or (case.phase is CasePhase.HELD and self.jobs_ended > case.held_at)

    def options_for(self, case: TrackedCase) -> Json | None:
        """The user's options. Several cases each get a folder of their own within the destination."""
        options = self.task.options
        if not (options and options.get("destination") and len(self.cases) > 1):
            return options
        name = PureWindowsPath(case.case_path).name  # It splits at either slash, so a trace reads the same anywhere.
        return options | {"destination": f"{options['destination']}/{name}-{case.job_id}"}

    @property
    def must_stop(self) -> bool:
        return self.task.stop_on_failure and bool(self.in_phase(CasePhase.FAILED))

    @cached_property
    def _by_name(self) -> dict[tuple[str, str | None], list[TrackedCase]]:
        index: dict[tuple[str, str | None], list[TrackedCase]] = {}
        for case in self.cases:
            for argument in NAMING_ARGUMENTS:
                for name in case.names(argument):
                    index.setdefault((argument, name), []).append(case)
        return index


def initial_state(task: Trace) -> RunnerState:
    paths = {identifier(path): path for path in task.case_paths}
    return RunnerState(task, tuple(TrackedCase(path) for path in paths.values()))
