import json
import time

import pytest

from runback.errors import WrongCall
from runback.runner.evaluation.scenarios import BLOWN_UP, SCENARIOS, Fate, Scenario
from runback.runner.evaluation.trials import run_trial
from runback.runner.policies.by_model import by_model, parse_action
from runback.runner.policies.by_rules import by_rules
from runback.runner.policies.endpoint import RETRIES, Endpoint
from runback.runner.policies.prompt import case_files, instructions, situation
from runback.runner.protocol import actions
from runback.runner.protocol.actions import Action, Mistake
from tests.runner.endpoint import InBody, act, careful, cases_in, endpoint

RIGHT = '{"tool": "t", "args": {"path": "算例/{a}"}, "reason": "r"}'
DRAFT = '{"tool": "draft", "args": {}}'


def asking(model=None, **sampling):
    return by_model(Endpoint(model, **sampling))


@pytest.fixture
def slept(monkeypatch):
    """The pauses that were asked for, none of which takes time."""
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    return pauses


@pytest.mark.parametrize(
    "reply",
    [
        RIGHT,
        f"```json\n{RIGHT}\n```",
        f"<think>Perhaps {DRAFT}, or {{ not.</think>\n{RIGHT}",
        f"Perhaps {DRAFT}.</think>{RIGHT}",
        f'First {DRAFT}. No, rather:\n```\n{RIGHT}\n```\nThat gives {{"status": "ok"}}.',
        f'{{"broken": ... {RIGHT}',
    ],
)
def test_the_action_is_found_among_fences_and_thinking(reply):
    assert parse_action(reply) == Action("t", {"path": "算例/{a}"}, "r")


@pytest.mark.parametrize(
    "reply",
    ["", "Submit it.", RIGHT[:-9], f"<think>{DRAFT}", '{"tool": 1}', '{"tool": "t", "args": [1]}', '{"a":' * 2000],
)
def test_a_reply_without_an_action_is_a_mistake(reply):
    with pytest.raises(Mistake):
        parse_action(reply)


def prompts(scenario):
    seen = []

    def policy(this):
        seen.append(instructions(this.tools) + situation(this, lambda _case: ["system/controlDict"]))
        return by_rules(this)

    assert run_trial(scenario, 1, policy).success
    return seen


def test_the_prompt_holds_the_task_the_tools_the_rules_and_the_history():
    last = prompts(SCENARIOS[0])[-1]
    wanted = ('"case_path": "/cases/', '"script": "Allrun"', '"phase": "vis', "system/controlDict", "Never invent")
    assert all(text in last for text in (*wanted, *(f"- {tool}(" for tool in (*actions.TOOLS, actions.FINISH))))
    statuses = [entry["observation"]["status"] for entry in history_in(last)]
    assert statuses == ["submitted", "queued", "running", "finished", "downloaded", "launched"]


@pytest.mark.parametrize(
    "scenario",
    [
        Scenario("polls", "", (Fate(("running", "unknown") * 200, log_tail="x" * 5000),)),
        Scenario("cases", "", (Fate(), Fate(fault=BLOWN_UP)) * 100, "batch", visualize=False),
    ],
    ids=lambda scenario: scenario.name,
)
def test_the_prompt_stays_bounded_and_keeps_the_job(scenario):
    seen = prompts(scenario)
    assert max(map(len, seen)) < (12_000 if scenario.name == "polls" else 20_000)
    assert all('"job_id": "' in prompt.partition("Cases now:")[2] for prompt in seen[1:])


def history_in(prompt):
    return [json.loads(line) for line in prompt.splitlines() if '"observation"' in line]


def test_a_case_is_shown_by_its_last_step_and_answer_and_never_by_what_comes_next():
    seen = prompts(SCENARIOS[0])
    assert [(case["phase"], case["status"]) for prompt in seen for case in cases_in(prompt)] == [
        ("start", None),
        ("submit", "submitted"),
        *(("run", status) for status in ("queued", "running", "finished")),
        ("download", "downloaded"),
        ("visualizing", "launched"),
    ]
    assert all(f"In {mode} mode" in seen[0] for mode in actions.MODE_TOOLS)


def test_only_batch_polls_with_the_same_answer_are_merged():
    scenario = Scenario("polls", "", (Fate(("queued", "running", "running")),) * 2, "batch", download=False)
    polls = history_in(prompts(scenario)[-1])[1:]
    told = [(*poll["observation"]["grouped"], poll.get("times_in_a_row", 1)) for poll in polls]
    assert told == [("queued", 1), ("running", 2), ("finished", 1)]


def test_a_model_can_submit_sixty_cases_at_once(monkeypatch):
    with endpoint(monkeypatch, careful):
        result = run_trial(Scenario("sixty", "", (Fate(),) * 60, "batch", download=False), 1, asking())
    assert result.success
    assert len(result.trace.steps[0].args["case_paths"]) == 60


def test_a_small_batch_that_is_polled_by_its_id_is_not_rewritten(monkeypatch):
    with endpoint(monkeypatch, careful):
        result = run_trial(Scenario("two", "", (Fate(),) * 2, "batch", download=False), 1, asking())
    assert {tuple(step.args) for step in result.trace.steps[1:-1]} == {("batch_id",)}


@pytest.mark.parametrize("mode", actions.MODE_TOOLS)
def test_an_error_is_told_once(mode):
    last = prompts(Scenario("blown", "", (Fate(fault=BLOWN_UP),), mode))[-1]
    assert last.count(json.dumps(BLOWN_UP.key_line)[1:-1]) == 1


def test_case_files_are_listed_within_a_bound(tmp_path):
    for name in ("Allrun", ".git/HEAD", "system/controlDict", *(f"0/species{number}" for number in range(300))):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    names = case_files(str(tmp_path))
    assert names[:4] == ["0", "Allrun", "system", "system/controlDict"]
    assert len(names) == 16


def test_rate_limits_and_server_errors_are_retried(monkeypatch):
    troubles = iter([429, 503, 500])
    with endpoint(monkeypatch, lambda prompt: next(troubles, None) or careful(prompt)) as requests:
        assert run_trial(SCENARIOS[0], 1, asking(thinking="low", temperature=0)).success
    assert {key: requests[0][key] for key in requests[0] if key != "messages"} == {
        "model": "tiny",
        "reasoning_effort": "low",
        "temperature": 0,
    }


@pytest.mark.parametrize(("limit", "streams"), [(429, False), (InBody(429), False), (InBody(429), True)])
def test_a_rate_limit_that_names_no_time_is_waited_out_for_a_minute(monkeypatch, slept, limit, streams):
    def limited(prompt):
        return careful(prompt) if sum(slept) >= 60 else limit

    with endpoint(monkeypatch, limited, retry_after=False, streams=streams):
        assert run_trial(SCENARIOS[0], 1, asking()).success


@pytest.mark.parametrize(("code", "tries"), [(429, 6), (502, 6), (402, 1)])
def test_a_lasting_error_behind_http_200_is_quoted(monkeypatch, slept, code, tries):
    with endpoint(monkeypatch, lambda _prompt: InBody(code)) as requests:
        result = run_trial(SCENARIOS[0], 1, asking())
    assert result.success is None
    assert "The provider is busy." in result.endpoint_error
    assert len(requests) == tries


def test_a_model_that_only_streams_is_refused_once(monkeypatch):
    with endpoint(monkeypatch, careful, streams=True) as requests:
        assert run_trial(SCENARIOS[0], 1, asking()).success
    assert [request.get("stream") for request in requests] == [None, *[True] * (len(requests) - 1)]


def test_a_refusal_for_another_reason_is_not_hidden_by_the_try_at_streaming(monkeypatch):
    with endpoint(monkeypatch, lambda _prompt: 400, streams=False):
        assert "Refused" in run_trial(SCENARIOS[0], 1, asking()).endpoint_error


def test_an_outage_is_reported_without_the_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    with endpoint(monkeypatch, lambda _prompt: 503) as requests:
        result = run_trial(SCENARIOS[0], 1, asking())
    assert result.success is None
    assert len(requests) == RETRIES + 1
    assert "Bearer [OPENAI_API_KEY]" in result.endpoint_error


def test_neither_the_endpoint_nor_the_model_is_guessed(monkeypatch):
    with pytest.raises(WrongCall) as no_endpoint:
        asking("some-model")
    with endpoint(monkeypatch, careful, models=("small", "large")), pytest.raises(WrongCall) as no_model:
        asking()
    assert no_endpoint.value.missing == ["OPENAI_BASE_URL"]
    assert no_model.value.missing == ["OPENAI_MODEL"]


def test_an_endpoint_need_not_list_its_models(monkeypatch):
    with endpoint(monkeypatch, careful, models=()):
        assert run_trial(SCENARIOS[0], 1, asking()).success


@pytest.mark.parametrize("reply", ["Invalid key sk-secret", act("sk-secret", key="sk-secret")])
def test_a_key_that_comes_back_as_the_reply_is_not_recorded(monkeypatch, reply):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    with endpoint(monkeypatch, lambda _prompt: reply):
        recorded = run_trial(SCENARIOS[0], 1, asking()).model_dump_json()
    assert "[OPENAI_API_KEY]" in recorded
    assert "sk-secret" not in recorded


def test_a_stand_in_key_may_be_part_of_a_path(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "cases")
    with endpoint(monkeypatch, careful):
        assert run_trial(SCENARIOS[0], 1, asking()).success


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OPENAI_BASE_URL", "http://127.0.0.1:PORT/v1"),
        ("OPENAI_BASE_URL", "http://[::1/v1"),
        ("OPENAI_API_KEY", "“sk-secret”"),
        ("OPENAI_API_KEY", "sk-secret\nmore"),
    ],
)
def test_a_mistyped_setting_is_named_and_not_quoted(monkeypatch, name, value):
    with endpoint(monkeypatch, careful), pytest.raises(WrongCall) as stopped:
        monkeypatch.setenv(name, value)
        asking()
    assert stopped.value.missing == [name]
    assert value not in str(stopped.value)


def test_a_reply_in_parts(monkeypatch):
    def in_parts(prompt):
        return [{"type": "thinking", "thinking": DRAFT}, {"type": "text", "text": json.dumps(careful(prompt))}]

    with endpoint(monkeypatch, in_parts):
        assert run_trial(SCENARIOS[0], 1, asking()).success
