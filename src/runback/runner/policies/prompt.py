"""What a model is shown each round: facts, from which it has to work out the next step by the rules.

Only the list of cases to submit grows with the task. All else has a bound, whatever the number of polls and cases.
"""

import itertools
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

from runback.jobs.reports import MAX_LISTED_JOBS
from runback.runner.failures import error_summary, last_step
from runback.runner.policies import Round
from runback.runner.protocol.actions import FINISH, MONITORS, Json, ToolSummary
from runback.runner.protocol.state import CasePhase, RunnerState, TrackedCase
from runback.runner.protocol.trace import TraceStep

FileLister = Callable[[str], list[str]]

_HISTORY_CHARS = 6_000
_STEP_CHARS = 4_000
_TEXT_CHARS = 600
_LIST_ITEMS = 6
_CASES_WITH_FILES = 3
_FAILURES_EXPLAINED = 5
_FILES_A_FOLDER = 12
_TELLING_THE_ERROR = ("summary", "error_log", "error_summary", "next_steps", "log_tail")

# Cases that wait for the policy come first, so that a long batch hides none of them for good.
_ORDER = (
    CasePhase.UPLOADING,
    CasePhase.DOWNLOADING,
    CasePhase.DOWNLOADED,
    CasePhase.FINISHED,
    CasePhase.HELD,
    CasePhase.ACTIVE,
    CasePhase.FAILED,
    CasePhase.DONE,
)


def instructions(tools: Mapping[str, ToolSummary]) -> str:
    rules = resources.files("runback.runner.policies").joinpath("instructions.txt").read_text(encoding="utf-8")
    listed = [f"- {name}({', '.join(tool.parameters)}): {_first_sentence(tool)}" for name, tool in tools.items()]
    return "\n".join([rules, "Tools:", *listed, f"- {FINISH}(status, error_summary): End the run."])


def situation(this: Round, list_files: FileLister) -> str:
    task = this.state.task
    asked = {
        "mode": task.preferred_mode,
        "script": (task.options or {}).get("script", "Allrun"),
        "download": task.download,
        "visualize": task.download and task.visualize,
        "stop_on_failure": task.stop_on_failure,
    }
    files = [f"Files of {path}: {_json(list_files(path))}" for path in task.case_paths[:_CASES_WITH_FILES]]
    refused = [f"Not executed ({(each.tool or 'no action')[:80]}): {each.why}" for each in this.refusals]
    sections = (
        [f"Task: {_json(asked)}", *files],
        ["Earlier rounds:", *(_history(this.steps) or ["none"])],
        ["Cases now:", *_cases(this.state)],
        [*refused, 'Choose the next action. Reply with only its JSON object, which has "tool", "args" and "reason".'],
    )
    return "\n\n".join("\n".join(lines) for lines in sections)


def case_files(case_path: str) -> list[str]:
    """The names at the top of a case and in its three standard folders."""
    case = Path(case_path)
    found = (sorted((case / folder).glob("[!.]*"))[:_FILES_A_FOLDER] for folder in (".", "system", "constant", "0"))
    return [path.relative_to(case).as_posix() for path in itertools.chain(*found)]


def _history(steps: Sequence[TraceStep]) -> list[str]:
    lines: list[str] = []
    shown = 0
    for step, times in _newest_first(steps):
        entry = {"tool": step.tool, "args": _brief(step.args), "observation": _brief(step.observation.raw)}
        line = _json({"times_in_a_row": times, **entry} if times > 1 else entry)[:_STEP_CHARS]
        if sum(map(len, lines)) + len(line) > _HISTORY_CHARS:
            lines.append(f"({len(steps) - shown} older rounds are left out.)")
            break
        lines.append(line)
        shown += times
    return lines[::-1]


def _newest_first(steps: Sequence[TraceStep]) -> Iterator[tuple[TraceStep, int]]:
    """Each step with a count. Of a run of polls with one answer, the last stands for all."""

    def sameness(step: TraceStep) -> object:
        if step.tool not in MONITORS:
            return id(step)
        each = [(entry.job_id or entry.bare_name, entry.status) for entry in step.observation.grouped]
        return step.args, step.observation.status, each

    for _, run in itertools.groupby(reversed(steps), sameness):
        alike = list(run)
        yield alike[0], len(alike)


def _cases(state: RunnerState) -> list[str]:
    new = [case.case_path for case in state.in_phase(CasePhase.NEW)]
    begun = sorted(state.in_phase(*_ORDER), key=lambda case: _ORDER.index(case.phase))
    explained = {case.case_path for case in state.in_phase(CasePhase.FAILED, CasePhase.HELD)[:_FAILURES_EXPLAINED]}
    lines = [_json({"phase": "start", "case_paths": new})] if new else []
    for case in begun[:MAX_LISTED_JOBS]:
        names = {name: getattr(case, name) for name in ("remote_case_dir", "job_id", "batch_id", "local_path")}
        error = error_summary(case) if case.case_path in explained else None
        lines.append(_json(_brief({"case_path": case.case_path, **_standing(state, case), **names, "error": error})))
    for standing, hidden in itertools.groupby(begun[MAX_LISTED_JOBS:], lambda case: _standing(state, case)):
        lines.append(_json({"more_cases": len(list(hidden)), **standing}))
    return lines


def _standing(state: RunnerState, case: TrackedCase) -> Json:
    """The last step that reached the case, and its answer. Our own `CasePhase` would give the next step away."""
    standing: Json = {"phase": last_step(case), "status": case.latest.status}
    if case.phase is CasePhase.FAILED:
        standing["ok"] = False
    if case.phase is CasePhase.HELD:
        standing |= {"retryable": True, "jobs_ended_since": state.jobs_ended - case.held_at}
    return standing


def _brief(value: Any) -> Any:
    if isinstance(value, dict):
        told_with_the_case = _TELLING_THE_ERROR if value.get("error_log") and value.get("status") != "unknown" else ()
        parts = {name: part for name, part in value.items() if name not in told_with_the_case}
        return {name: _brief(part) for name, part in parts.items() if part not in (None, "", [], {})}
    if isinstance(value, list):
        more = [f"({len(value) - _LIST_ITEMS} more)"] if len(value) > _LIST_ITEMS else []
        return [*map(_brief, value[:_LIST_ITEMS]), *more]
    if isinstance(value, str) and len(value) > _TEXT_CHARS:
        return f"{value[: _TEXT_CHARS // 2]} … {value[-_TEXT_CHARS // 2 :]}"
    return value


def _first_sentence(tool: ToolSummary) -> str:
    return " ".join(tool.description.split()).partition(". ")[0][:200].rstrip(".") + "."


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
