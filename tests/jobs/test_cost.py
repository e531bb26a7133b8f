"""What a job costs where no scheduler keeps accounts. tests/site/test_queue.py compares with real ones."""

import os
import signal
import subprocess
import time

import pytest

from runback.cluster.shell import script_text
from runback.jobs.records import open_records
from runback.jobs.sighting import meter_readings
from tests.foam.jobs.support import SERIAL, UNTIL_TOLD, cavity, finished, monitor, remote, submit, tool
from tests.python.workload import support as python
from tests.support import eventually, reports


def once_it_has_run(job, seconds):
    return eventually(lambda: ((report := monitor(job))["cost"] or {}).get("elapsed_s", 0) >= seconds and report)


def test_the_cost_outlives_the_folder(local_cluster, tmp_path):
    holds = 'perl -e \'$held = "x" x shift; sleep 1 until -e "go"\' 100000000'
    job = submit(cavity(tmp_path / "case", f"{holds} & {holds}\n{SERIAL}"))
    eventually(lambda: (once_it_has_run(job, 1)["cost"]["peak_memory_mb"] or 0) > 200)
    (remote(job) / "go").touch()
    report = finished(job)
    assert report["attempts"] == 1
    assert report["cost"]["core_hours"] == pytest.approx(report["cost"]["elapsed_s"] / 3600, rel=0.001)
    assert 200 < report["cost"]["peak_memory_mb"] < 400
    assert reports("foam", "remove", job["job_id"], "--force")[1][0]["status"] == "removed"
    assert monitor(job)["cost"] == report["cost"]
    with open_records() as records:
        assert records.all()[0].cost.model_dump() == report["cost"]


def test_a_job_that_is_killed_outright_has_a_cost(local_cluster, tmp_path):
    job = submit(cavity(tmp_path / "case", UNTIL_TOLD))
    running = once_it_has_run(job, 1)
    assert running["next_poll_seconds"] < 100
    os.killpg(int(job["job_id"]), signal.SIGKILL)
    report = eventually(lambda: (seen := monitor(job))["ok"] is False and seen)
    assert report["cost"]["elapsed_s"] >= running["cost"]["elapsed_s"]
    assert report["interruptions"] == ["sudden_stop"]


def test_a_cancel_tells_the_cost(local_cluster, tmp_path):
    job = submit(cavity(tmp_path / "case", UNTIL_TOLD))
    once_it_has_run(job, 1)
    assert tool("cancel_openfoam_job", job_id=job["job_id"])["cost"]["elapsed_s"] >= 1


def test_a_study_gives_the_total(local_cluster, tmp_path):
    cavity(tmp_path / "case", f"sleep 1\n{SERIAL}")
    (tmp_path / "study.toml").write_text('case = "case"\n[vary]\n"system/controlDict:endTime" = [0.25, 0.5]\n')
    (report,) = reports("foam", "study", tmp_path / "study.toml")[1]
    seconds = [monitor(variant)["cost"]["elapsed_s"] for variant in report["variants"]]
    assert report["cost"]["elapsed_s"] == sum(seconds) >= 2


def test_a_scripts_short_peak_is_not_missed(local_cluster, tmp_path):
    (tmp_path / "brief.py").write_text("held = b'x' * 200_000_000\n")
    report = python.tool("run_python", script_path=tmp_path / "brief.py", cluster="local")
    assert report["attempts"] == 1
    assert report["cost"]["peak_memory_mb"] > 200


@pytest.mark.slow
def test_the_meter_leaves_out_the_time_that_a_job_is_suspended(tmp_path):
    file = tmp_path / "attempts"
    began = time.monotonic()
    command = ["bash", "-c", script_text("meter.sh") + 'meter "$0" 4 0 2>/dev/null', file]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as meter:
        eventually(lambda: file.exists() and file.read_text())
        meter.send_signal(signal.SIGSTOP)
        time.sleep(5)
        meter.send_signal(signal.SIGCONT)
    (reading,) = meter_readings(file.read_text())
    assert reading.is_closed
    assert reading.attempt.elapsed_s < time.monotonic() - began - 3
