"""The loop: each round a policy picks an action, the guard vets it, and a tool answers."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from runback.errors import RunbackError
from runback.guest.jsonsafe import json_safe, safe_text
from runback.report import ExitStatus
from runback.runner.policies import Policy, Round
from runback.runner.protocol.actions import FINISH, SUBMITS, Action, Mistake, Tool, ToolSummary
from runback.runner.protocol.observation import Observation
from runback.runner.protocol.rules import vet
from runback.runner.protocol.state import CasePhase, RunnerState
from runback.runner.protocol.targets import naming_arguments, targets
from runback.runner.protocol.trace import OpenSubmit, RefusedStep, Trace, TraceStep
from runback.runner.protocol.transitions import advance

TRIES_A_ROUND = 5
INTERRUPTED = "interrupted"
_EXIT_STATUSES = {INTERRUPTED: 130, "gave_up": ExitStatus.CODE_FAILED, "host_unreachable": ExitStatus.UNREACHABLE}


def exit_status(stopped: RunbackError) -> int:
    return _EXIT_STATUSES.get(stopped.category or "", ExitStatus.WRONG_CALL)


class Tools(Protocol):
    @property
    def summaries(self) -> Mapping[str, ToolSummary]: ...

    def call(self, action: Action) -> Observation: ...


@dataclass
class Runner:
    trace: Trace
    state: RunnerState
    policy: Policy
    tools: Tools
    on_change: Callable[["Runner"], None] = lambda _runner: None

    def run(self) -> None:
        while not self.state.over:
            call = self._rebuilt(self._allowed_action())
            if call.tool in SUBMITS and not self.trace.open_submit:
                self.trace.open_submit = OpenSubmit(
                    step=TraceStep(call.tool, call.args, call.reason), sent_at=time.time()
                )
                self.on_change(self)
            self.record(call, Observation() if call.tool == FINISH else self.tools.call(call))

    def record(self, call: Action, observation: Observation) -> None:
        self.trace.steps.append(TraceStep(call.tool, call.args, call.reason, observation))
        self.state = advance(self.state, call, observation)
        if not self.state.in_phase(CasePhase.UPLOADING):
            self.trace.open_submit = None
        self.on_change(self)

    def _allowed_action(self) -> Action:
        refusals: list[RefusedStep] = []
        while len(refusals) < TRIES_A_ROUND:
            action = None
            try:
                action = self.policy(Round(self.state, self.trace.steps, self.tools.summaries, tuple(refusals)))
                vet(self.state, action)
                return action
            except Mistake as mistake:
                refused = RefusedStep(
                    before_step=len(self.trace.steps) + 1,
                    tool=safe_text(action.tool, 200) if action else None,
                    args=json_safe(action.args if action else {}, max_values=200, max_text=500),
                    mistake=mistake.kind,
                    why=str(mistake),
                    reply=mistake.log or None,
                )
            refusals.append(refused)
            self.trace.refused.append(refused)
            self.on_change(self)
        why = f"The model chose no allowed action in {TRIES_A_ROUND} tries. The last: {refusals[-1].why}"
        raise RunbackError(why, "Try another model, or --policy rules, which needs none.", "gave_up")

    def _rebuilt(self, action: Action) -> Action:
        """The call, made from what the user and the observations gave, so that no word of a model's reaches a tool."""
        if action.tool == FINISH:
            verdict = {name: action.args[name] for name in ("status", "error_summary") if action.args.get(name)}
            return Action(FINISH, verdict, action.reason)
        cases, parameters = targets(self.state, action), self.tools.summaries[action.tool].parameters
        for case in cases:
            if case.phase is CasePhase.UPLOADING and case.call and case.call.tool == action.tool:
                return Action(action.tool, case.call.args, action.reason)
        if action.tool != Tool.MONITOR_BATCH:
            args = naming_arguments(action.tool, cases)
        elif action.args.get("batch_id") and not action.args.get("jobs") and "batch_id" in parameters:
            args = {"batch_id": cases[0].batch_id}
        else:
            args = naming_arguments(action.tool, [case for case in cases if case.phase is CasePhase.ACTIVE])
        if action.tool == Tool.VISUALIZE and "local_path" not in parameters and "local_case_dir" in parameters:
            args = {"local_case_dir": args["local_path"]}
        options = self.state.options_for(cases[0]) or {}
        return Action(
            action.tool, args | {name: options[name] for name in options if name in parameters}, action.reason
        )
