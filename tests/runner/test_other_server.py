"""`foam run --server`, against a server that is not ours."""

import json
import os
import shlex
import sys
import time
from pathlib import Path

import pytest
from typer.testing import CliRunner

from runback.cli import app
from runback.runner.protocol import actions
from runback.runner.protocol.actions import Tool
from runback.runner.protocol.judge import judge_file
from tests.runner.endpoint import act, careful, endpoint
from tests.runner.traces import block, trace


class Plain:
    def __init__(self, folder):
        self.log, self.trace = folder / "calls.jsonl", folder / "trace.json"

    def run(self, *args, without=()):
        server = shlex.join([sys.executable, str(Path(__file__).with_name("plain_server.py")), str(self.log), *without])
        command = ["foam", "run", *args, "--server", server, "--trace", str(self.trace), "--json"]
        done = CliRunner().invoke(app, command, catch_exceptions=False)
        return done.exit_code, [json.loads(line) for line in done.stdout.splitlines()]

    def calls(self, field="step"):
        return [json.loads(line)[field] for line in self.log.read_text().splitlines()] if self.log.exists() else []


@pytest.fixture
def plain(tmp_path):
    return Plain(tmp_path)


def test_polls_keep_to_the_servers_interval(plain, monkeypatch):
    monkeypatch.setenv("PLAIN_POLL_S", "0.3")
    status, (report,) = plain.run("/cases/good")
    assert status == 0
    assert report["ok"] is True
    assert report["verified"] is False
    assert report["local_path"] == "/here/remote/good"
    assert plain.calls() == ["submit", "monitor", "monitor", "download", "visualize"]
    submitted, first, second, *_ = plain.calls("at")
    assert min(first - submitted, second - first) >= 0.3
    assert judge_file(plain.trace).ok


def test_a_server_that_can_wait_is_asked_until_a_status_changes(plain, monkeypatch):
    monkeypatch.setenv("PLAIN_WAITS", "1")
    assert plain.run("/cases/good", "--no-download")[0] == 0
    assert plain.calls() == ["submit", *["wait 30"] * 4]
    steps = json.loads(plain.trace.read_text())["steps"]
    assert [step["observation"].get("status") for step in steps] == ["submitted", "running", "finished", None]


def test_blocking_mode_needs_no_other_tool(plain):
    absent = (Tool.SUBMIT, Tool.MONITOR, Tool.VISUALIZE)
    status, _ = plain.run("/cases/a", "/cases/bb", "--mode", "blocking", "--no-visualize", without=absent)
    assert status == 0
    assert plain.calls() == ["block", "download", "block", "download"]


@pytest.mark.parametrize("mode", ["batch", "split"])
def test_one_failure_stops_no_other_case_and_is_summed_up(plain, mode):
    status, (bad, good) = plain.run("/cases/bad", "/cases/good", "--mode", mode)
    assert status == 1
    assert bad["ok"] is False
    assert good["ok"] is True
    assert plain.calls().count("download") == 1
    for part in ("7003", "COMPLETED", "Cannot find patchField entry for outlet", "boundary_condition", "Next:"):
        assert part in bad["error_summary"]
    assert bad["error_summary"] in json.loads(plain.trace.read_text())["steps"][-1]["args"]["error_summary"]


def test_the_user_may_stop_at_the_first_failure(plain):
    status, (_, good) = plain.run("/cases/bad", "/cases/good", "--stop-on-failure")
    assert status == 1
    assert good["ok"] is None
    assert good["status"] == "running"
    assert plain.calls() == ["submit", "monitor"]
    assert judge_file(plain.trace).ok


@pytest.mark.parametrize(("flags", "named"), [((), Tool.DOWNLOAD), (("--no-download", "--script", "x"), "script")])
def test_what_the_server_lacks_is_named_before_any_submit(plain, flags, named):
    status, (report,) = plain.run("/cases/good", *flags, without=[Tool.DOWNLOAD])
    assert status == 2
    assert plain.calls() == []
    assert named in report["summary"]


@pytest.mark.parametrize("server", ["no-such-program", shlex.join([sys.executable, "-c", "pass"])])
def test_a_server_that_does_not_start(server):
    done = CliRunner().invoke(app, ["foam", "run", "case", "--server", server, "--json"], catch_exceptions=False)
    assert done.exit_code == 3
    assert json.loads(done.stdout)["error_category"] == "host_unreachable"
    assert "TaskGroup" not in done.stdout


def test_a_submit_that_may_have_made_a_job_is_not_repeated(plain):
    assert plain.run("/cases/crash")[0] == 3
    status, (report,) = plain.run()
    assert status == 2
    assert "during a submit" in report["summary"]


def test_a_restart_retries_a_tool_that_failed_and_then_runs_nothing_more(plain, monkeypatch):
    monkeypatch.setenv("PLAIN_DISK_FULL", "1")
    _, (report,) = plain.run("/cases/good")
    assert report["ok"] is False
    assert report["status"] == "error"
    monkeypatch.delenv("PLAIN_DISK_FULL")
    assert plain.run()[0] == 0
    status, (report,) = plain.run("/cases/good")
    assert status == 0
    assert "nothing was run" in report["warnings"][0]
    assert plain.calls() == ["submit", "monitor", "monitor", "download", "visualize"]
    before = plain.trace.read_bytes()
    assert plain.run("/cases/other")[0] == 2
    assert plain.run("--no-download")[0] == 2
    assert plain.trace.read_bytes() == before


def test_a_trace_without_a_job_starts_afresh(plain):
    assert plain.run("/cases/good", "/cases/good/", "--no-download", "--policy", "llm")[1][1]["missing"]
    status, (report, twin) = plain.run()
    assert report == twin
    assert status == 0
    assert report["case_path"] == "/cases/good"
    assert plain.calls() == ["submit", "monitor", "monitor"]


def test_another_runners_trace_is_picked_up_though_the_server_lacks_a_tool_that_it_used(plain):
    plain.trace.write_text(json.dumps(trace(block("running", next_poll_seconds=0))))
    status, _ = plain.run(without=[Tool.SUBMIT_AND_WAIT])
    assert status == 0
    assert plain.calls() == ["monitor", "monitor", "download", "visualize"]


def test_an_outage_of_the_model_loses_no_job(plain, monkeypatch):
    with endpoint(monkeypatch, lambda prompt: 503 if '"job_id"' in prompt else careful(prompt)):
        status, (report,) = plain.run("/cases/good", "--policy", "llm")
    assert status == 3
    assert report["ok"] is None
    assert report["job_id"] == "7004"
    assert f"runback foam run --trace {plain.trace}" in report["next_steps"][0]
    assert plain.run()[0] == 0
    assert plain.calls().count("submit") == 1


def test_a_model_cannot_call_a_failure_a_success(plain, monkeypatch):
    lie = act(actions.FINISH, status="success")
    with endpoint(monkeypatch, lambda prompt: lie if '"ok": false' in prompt else careful(prompt)):
        status, (report,) = plain.run("/cases/bad", "--policy", "llm")
    assert status == 1
    assert report["ok"] is False
    assert report["error_category"] == "boundary_condition"
    assert actions.FINISH not in [step["tool"] for step in json.loads(plain.trace.read_text())["steps"]]


@pytest.mark.parametrize("content", ['{"version": 2, "case_paths": ["a"], "steps": []}', "my notes"])
def test_a_file_that_is_not_our_trace_is_left_untouched(plain, content):
    plain.trace.write_text(content)
    assert plain.run("/cases/good")[0] == 2
    assert plain.trace.read_text() == content
    assert plain.calls() == []


def test_an_option_that_is_not_utf8_is_refused(plain):
    status, (report,) = plain.run("/cases/good", "--script", "All\udcff")
    assert status == 2
    assert plain.calls() == []
    assert "not UTF-8" in report["summary"]


def test_a_trace_that_the_runner_did_not_write_is_copied_before_it_is_replaced(plain):
    by_hand = '{"case_paths": ["/cases/mine"], "note": "For the judge.", "steps": []}'
    plain.trace.write_text(by_hand)
    status, (report,) = plain.run("/cases/good", "--no-download")
    assert status == 0
    assert plain.trace.with_name("trace.earlier-1.json").read_text() == by_hand
    assert "trace.earlier-1.json" in report["warnings"][0]


def test_the_runners_own_trace_is_continued_in_place(plain):
    assert plain.run("/cases/good", "--no-download", without=[Tool.MONITOR])[0] == 2
    assert plain.run("/cases/good", "--no-download")[0] == 0
    assert [path.name for path in plain.trace.parent.glob("trace*")] == ["trace.json"]


def test_an_ended_trace_gives_no_verdict_on_a_case_that_has_changed(plain, tmp_path):
    (case := tmp_path / "good").mkdir()
    (case / "Allrun").write_text("icoFoam")
    assert plain.run(str(case), "--no-download")[0] == plain.run(str(case), "--no-download")[0] == 0
    (case / "Allrun").write_text("pisoFoam")
    os.utime(case / "Allrun", (time.time() + 5,) * 2)
    status, (report,) = plain.run(str(case), "--no-download")
    assert (status, report["ok"]) == (2, False)
    assert "has changed since" in report["summary"]
    assert plain.run()[0] == 0
