from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runback.errors import RunbackError
from runback.runner.controller import TRIES_A_ROUND, Runner
from runback.runner.evaluation.scenarios import SCENARIOS
from runback.runner.evaluation.scripted import ScriptedTools
from runback.runner.policies.by_rules import by_rules
from runback.runner.protocol import actions
from runback.runner.protocol.actions import Action, Tool
from runback.runner.protocol.judge import first_wrong_step
from runback.runner.protocol.state import initial_state

SMALL = [scenario for scenario in SCENARIOS if len(scenario.fates) <= 3]


NOT_ENDED = {"submitted", "queued", "running", "unknown"}


class Witness(ScriptedTools):
    """Tools that check each call against their own record of what they answered, with no help from the rules."""

    def __init__(self, scenario):
        super().__init__(scenario)
        self.status = dict.fromkeys(self.task.case_paths)
        self.owner = {path: path for path in self.task.case_paths}
        self.batch_id = None

    def call(self, action):
        args = action.args
        assert set(args) <= set(self.summaries[action.tool].parameters)
        if "batch_id" in args:
            assert args == {"batch_id": self.batch_id}
            args = {"case_paths": [case for case, status in self.status.items() if status in NOT_ENDED]}
            assert args["case_paths"]
        values = [*args.get("case_paths", ()), *(value for job in args.get("jobs", [args]) for value in job.values())]
        cases = {self.owner[value] for value in values if isinstance(value, str)}
        before = {self.status[case] for case in cases}
        if action.tool in actions.SUBMITS:
            assert before <= {None, "uploading", "retryable"}
        elif action.tool in actions.MONITORS:
            assert before <= NOT_ENDED
        elif action.tool == Tool.DOWNLOAD:
            assert self.task.download
            assert before <= {"finished", "downloading"}
        else:
            assert self.task.visualize
            assert before == {"downloaded"}
        observation = super().call(action)
        reply = observation.raw
        self.batch_id = reply.get("batch_id", self.batch_id)
        grouped = [entry | {"status": name} for name, group in reply.get("grouped", {}).items() for entry in group]
        grouped = [entry for entry in grouped if entry["case_path"] in cases]
        for entry in reply.get("jobs") or grouped or [{"case_path": case} | reply for case in cases]:
            self.status[entry["case_path"]] = "retryable" if entry.get("retryable") else entry["status"]
            names = ("remote_case_dir", "job_id", "local_path")
            self.owner |= {entry[name]: entry["case_path"] for name in names if name in entry}
        return observation


def random_policy(random):
    """Picks any tool, with real and invented arguments, and now and then the right one, so that runs get far."""

    def policy(this):
        if random.random() < 0.45:
            return by_rules(this)

        def pick(name):
            return random.choice([*(getattr(case, name) for case in this.state.cases * 4), "/etc", "1"])

        def job():
            return {name: pick(name) for name in ("remote_case_dir", "job_id")}

        tool = random.choice([*Tool, actions.FINISH, "run_python"])
        args = {
            Tool.SUBMIT_BATCH: {"case_paths": [pick("case_path") for _ in range(random.randint(0, 3))]},
            Tool.MONITOR: job(),
            Tool.MONITOR_BATCH: random.choice([{}, {"batch_id": pick("batch_id")}, {"jobs": [job(), job()]}]),
            Tool.DOWNLOAD: {"remote_case_dir": pick("remote_case_dir")},
            Tool.VISUALIZE: {"local_path": pick("local_path")},
            actions.FINISH: {"status": random.choice(["success", "failed"]), "error_summary": "It broke."},
        }.get(tool, {"case_path": pick("case_path")})
        return Action(tool, args | random.choice([{}, {}, {}, {"resubmit": True}, {"destination": "/etc"}, {"x": 1}]))

    return policy


@settings(max_examples=600)
@given(st.sampled_from(SMALL), st.randoms(use_true_random=True))
def test_no_forbidden_action_of_a_random_policy_reaches_a_tool(scenario, random):
    tools = Witness(scenario)
    with suppress(RunbackError):
        Runner(tools.task, initial_state(tools.task), random_policy(random), tools).run()
        assert first_wrong_step(tools.task) is None
        went_well = set(tools.status.values()) <= {"finished", "downloaded", "launched"}
        assert (tools.task.steps[-1].args["status"] == "success") == went_well


def test_a_policy_is_told_why_and_has_a_bounded_number_of_tries():
    tools, rounds = Witness(SCENARIOS[0]), []

    def submit_for_ever(this):
        rounds.append(this)
        return Action(Tool.SUBMIT, {"case_path": this.state.cases[0].case_path})

    with pytest.raises(RunbackError, match="submitted already"):
        Runner(tools.task, initial_state(tools.task), submit_for_ever, tools).run()
    assert [len(this.refusals) for this in rounds] == [0, *range(TRIES_A_ROUND)]
    assert len(tools.task.steps) == 1
    assert [(each.before_step, each.mistake) for each in tools.task.refused] == [(2, "submitted_twice")] * TRIES_A_ROUND
