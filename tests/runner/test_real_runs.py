"""`foam run` with our own server, real OpenFOAM, and the real test cluster."""

import json
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from runback.runner.protocol import actions
from runback.runner.protocol.actions import Tool
from runback.runner.protocol.judge import judge_file
from tests.foam.jobs.support import SERIAL, cavity
from tests.openfoam import run_in_case
from tests.runner.endpoint import act, careful, cases_in, endpoint
from tests.support import ROOT, RUNBACK, eventually, reports, runback

pytestmark = pytest.mark.slow


def example(name, case):
    return Path(shutil.copytree(ROOT / "examples" / name, case))


def gated(folder):
    """A case whose job runs until the returned file exists."""
    gate = folder / "gate"
    return cavity(folder / "gated", f"until [ -e {shlex.quote(str(gate))} ]; do sleep 0.1; done\n{SERIAL}"), gate


def start(*args):
    command = [*RUNBACK, "foam", "run", *map(str, args), "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def steps(trace):
    return json.loads(trace.read_text())["steps"] if trace.exists() else []


def test_a_batch_from_submit_to_picture(hpc, tmp_path):
    refused = cavity(tmp_path / "refused")
    (refused / "0" / "p").unlink()
    dies = cavity(tmp_path / "dies", f"rm 0/U\n{SERIAL}")
    cases = [cavity(tmp_path / "方腔 1"), refused, dies, example("cavity_parallel", tmp_path / "two-ranks")]
    options = ("--times", "latest", "--sbatch-arg=--time=9", "--destination", tmp_path / "out")
    status, found = reports("foam", "run", *cases, *options)
    assert status == 1
    assert [each["case_path"] for each in found] == [*map(str, cases)]
    assert [each["ok"] for each in found] == [True, False, False, True]
    assert [each["verified"] for each in found] == [False, False, False, True]
    assert found[3]["validation"]["passed"]
    assert not list(Path(found[3]["local_path"]).rglob("5"))
    for report in found[0], found[3]:
        assert Path(report["local_path"]).parent == tmp_path / "out"
        assert Path(report["images"][0]).read_bytes().startswith(b"\x89PNG")
    for report, file in (found[1], "0/p"), (found[2], "0/U"):
        assert report["error_category"] == "missing_file"
        assert report["error_location"]["file"] == file
        assert report["next_steps"]
        assert report["local_path"] is None
    assert found[2]["job_id"] in found[2]["error_summary"]
    assert hpc.slurm("squeue", "-h", "-t", "all", "-j", found[0]["job_id"], "-o", "%l").strip() == "9:00"
    assert judge_file(Path(found[0]["trace"])).ok


def test_a_wrong_call_gets_the_verdict_of_a_submit(hpc, tmp_path):
    status, (report,) = reports("foam", "run", cavity(tmp_path / "case"), "--set", "system/controlDict:endtime=1")
    assert (status, report["status"], report["error_category"]) == (2, "error", None)


def test_a_batch_past_the_jobs_that_a_reply_lists(hpc, tmp_path):
    healthy = cavity(tmp_path / "healthy")
    assert run_in_case(healthy, SERIAL).returncode == 0
    copy_logs = f"cp -r {shlex.quote(str(healthy))}/{{log.*,0.5}} ."  # Quicker than fifty real runs.
    cases = [cavity(tmp_path / f"case{number}", copy_logs if number % 20 else "exit 3") for number in range(53)]
    status, found = reports("foam", "run", *cases, "--no-check", "--no-download")
    assert status == 1
    assert [each["ok"] for each in found] == [number % 20 != 0 for number in range(53)]
    assert sorted(each["job_id"] for each in found) == sorted(hpc.jobs())
    assert all(each["job_id"] in each["error_summary"] for each in found[::20])
    trace = Path(found[0]["trace"])
    assert list(steps(trace)[1]["args"]) == ["batch_id"]
    assert judge_file(trace).ok


def test_cases_over_the_submit_limit_go_in_as_jobs_end(hpc, tmp_path):
    refusal = "echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1"
    gate = shlex.quote(str(tmp_path / "refused"))
    hpc.wrap("sbatch", f'if [ -n "$(squeue -h -t PD,R)" ]; then touch {gate}; {refusal}; fi\nexec $real "$@"')
    cases = [cavity(tmp_path / name, f"until [ -e {gate} ]; do sleep 0.1; done\n{SERIAL}") for name in "ab"]
    status, found = reports("foam", "run", *cases, "--no-download")
    assert status == 0
    assert [each["job_id"] for each in found] == hpc.jobs()
    assert [step["tool"] for step in steps(Path(found[0]["trace"]))].count(Tool.SUBMIT_BATCH) == 2


def test_each_case_that_sbatch_refuses_gets_the_reason(hpc, tmp_path):
    _, found = reports("foam", "run", cavity(tmp_path / "a"), cavity(tmp_path / "b"), "--sbatch-arg=--partition=none")
    assert [(each["ok"], "invalid partition" in each["error_log"]) for each in found] == [(False, True)] * 2


def test_a_script_runs_over_an_earlier_jobs_results(local_cluster, tmp_path):
    case = cavity(tmp_path / "case")
    _, (first,) = reports("foam", "run", case, "--no-download")
    (case / "Allrun_postprocessing").write_text("#!/bin/sh\nls -d 0.* > times.txt\n")
    again = ("--script", "Allrun_postprocessing", "--continue-from", first["remote_case_dir"])
    results = ("--include", "times.txt", "--destination", tmp_path / "out", "--no-visualize")
    status, (report,) = reports("foam", "run", case, *again, *results)
    assert status == 0
    assert Path(report["local_path"]).is_relative_to(tmp_path / "out")
    assert Path(report["local_path"], "times.txt").read_text().split() == ["0.25", "0.5"]


def test_a_file_outside_the_case_goes_along_only_when_named(local_cluster, tmp_path):
    (tmp_path / "inputs").mkdir()
    (tmp_path / "inputs" / "end").write_text("endTime 0.25;\n")
    case = cavity(tmp_path / "case")
    with (case / "system" / "controlDict").open("a") as control:
        control.write('\n#include "../../inputs/end"\n')
    status, (report,) = reports("foam", "run", "case", cwd=tmp_path)
    assert status == 1
    assert report["job_id"] is None
    assert report["error_category"] == "missing_file"
    status, (report,) = reports("foam", "run", "case", "--extra-path", "inputs", "--no-visualize", cwd=tmp_path)
    assert status == 0
    assert [time.name for time in Path(report["local_path"]).glob("0.*")] == ["0.25"]


def test_a_model_that_makes_mistakes_on_the_way(hpc, tmp_path, monkeypatch):
    case, trace = example("cavity", tmp_path / "cavity"), tmp_path / "trace.json"
    tried = set()

    def careless(prompt):
        (now,) = cases_in(prompt)
        errors = {
            None: [429, "I will now submit it.", act(Tool.SUBMIT, case_path=str(tmp_path))],
            "submitted": [
                act(Tool.SUBMIT, case_path=str(case), resubmit=True),
                act(Tool.DOWNLOAD, remote_case_dir=now.get("remote_case_dir")),
                act(Tool.MONITOR, remote_case_dir=now.get("remote_case_dir"), job_id="999999"),
            ],
            "finished": [500, act(actions.FINISH, status="success")],
        }
        for number, error in enumerate(errors.get(now["status"], [])):
            if (now["status"], number) not in tried:
                tried.add((now["status"], number))
                return error
        return f"<think>Carefully now.</think>\n```json\n{json.dumps(careful(prompt))}\n```"

    with endpoint(monkeypatch, careless) as requests:
        status, (report,) = reports("foam", "run", case, "--policy", "llm", "--trace", trace)
    assert status == 0
    assert report["verified"] is True
    assert hpc.jobs() == [report["job_id"]]
    assert Path(report["images"][0]).is_file()
    assert judge_file(trace).ok
    assert [each["mistake"] for each in json.loads(trace.read_text())["refused"]] == [
        *("no_action", "invented_path", "submitted_twice"),
        *("downloaded_too_early", "invented_id", "finished_too_early"),
    ]
    assert "system/blockMeshDict" in requests[0]["messages"][1]["content"]


def test_ctrl_c_leaves_the_job_running_and_the_trace_picks_it_up(hpc, tmp_path):
    (case, gate), trace = gated(tmp_path), tmp_path / "trace.json"
    hpc.configure(download=False)
    with start(case, "--trace", trace) as runner:
        try:
            eventually(lambda: steps(trace), 90)
            assert "Another Runner" in runback("foam", "run", "--trace", trace).stdout
            runner.send_signal(signal.SIGINT)
            output, errors = runner.communicate(timeout=20)
        finally:
            runner.kill()
    left = json.loads(output)
    assert runner.returncode == 130
    assert left["ok"] is None
    assert errors == ""
    (case / "constant" / "added").write_text("nu 1;")
    status, (refused,) = reports("foam", "run", case, "--trace", trace)
    assert status == 2
    assert "constant/added" in refused["summary"]
    gate.touch()
    status, (report,) = reports(*shlex.split(left["next_steps"][0].partition("runback")[2]))
    assert status == 0
    assert report["ok"] is True
    assert report["local_path"] is None
    assert hpc.jobs() == [left["job_id"]]
    assert judge_file(trace).ok


def test_a_runner_killed_in_a_blocking_call_finds_its_ended_job(hpc, tmp_path):
    (case, gate), trace = gated(tmp_path), tmp_path / "trace.json"
    server = shlex.join([*RUNBACK, "mcp", "--tools", "foam"])
    with start(case, "--mode", "blocking", "--no-download", "--trace", trace) as runner:
        try:
            (job_id,) = eventually(hpc.jobs, 90)
        finally:
            runner.kill()
    gate.touch()
    eventually(lambda: reports("foam", "status")[1][0]["ok"], 90)
    status, (report,) = reports("foam", "run", "--trace", trace, "--server", server)
    assert status == 0
    assert report["job_id"] == job_id
    assert hpc.jobs() == [job_id]
    assert judge_file(trace).ok


def test_a_wrong_result_fails_and_is_not_drawn(local_cluster, tmp_path):
    case = cavity(tmp_path / "case")
    (case / "validate.py").write_text("VALIDATION_REPORT = {'passed': False, 'max_error': 0.5}")
    status, (report,) = reports("foam", "run", case, "--cluster", "local")
    assert status == 1
    assert report["error_category"] == "validation_error"
    assert report["validation"]["max_error"] == 0.5
    assert Path(report["local_path"]).is_dir()
    assert report["images"] == []


@pytest.mark.parametrize("names", [["a"], ["a", "b"]])
def test_missing_settings_are_asked_for_and_local_is_no_fallback(tmp_path, names):
    status, found = reports("foam", "run", *(cavity(tmp_path / name) for name in names))
    assert status == 2
    assert [(each["status"], each["missing"]) for each in found] == [
        ("needs_input", ["user_host", "remote_base_dir"])
    ] * len(names)
