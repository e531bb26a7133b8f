"""Monitoring, on the real cluster: each way in which a job, a scheduler or a connection can go wrong."""

import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest

from tests.foam.jobs.support import (
    SERIAL,
    UNTIL_TOLD,
    await_file,
    cavity,
    download,
    ended,
    finished,
    monitor,
    monitor_many,
    remote,
    submit,
    submit_many,
    tool,
    wrap_ssh,
)
from tests.support import RUNBACK, eventually, reports, stdio_client

WAITS = f"{UNTIL_TOLD}\n{SERIAL}"


@pytest.fixture
def running(hpc, tmp_path):
    job = submit(cavity(tmp_path / "case", WAITS))
    await_file(job)
    return job


def forget_ended_jobs(hpc):
    """As Slurm does after MinJobAge. One test below waits for the real thing."""
    eventually(lambda: not hpc.slurm("squeue", "-h"))
    hpc.wrap("squeue", 'exec "$real" "$@" --states=PENDING,RUNNING,COMPLETING')


def test_verdicts_hold_after_slurm_has_forgotten_the_jobs(hpc, tmp_path):
    scripts = {"good": SERIAL, "bad": f"{SERIAL}\nexit 4", "killed": WAITS, "lost": WAITS}
    batch = submit_many([cavity(tmp_path / name, script) for name, script in scripts.items()])
    good, bad, killed, lost = batch["jobs"]
    await_file(killed), await_file(lost)
    hpc.slurm("scancel", killed["job_id"])
    hpc.slurm("scancel", "--batch", "--signal=KILL", lost["job_id"])
    eventually(lambda: not hpc.slurm("squeue", "-h"))
    (remote(lost) / f"slurm-{lost['job_id']}.out").write_text("")
    hpc.daemons.configure_slurm(min_job_age=2)
    hpc.slurm("scontrol", "reconfigure")
    try:
        eventually(lambda: not hpc.jobs(), 120)
    finally:
        hpc.daemons.configure_slurm()
        hpc.slurm("scontrol", "reconfigure")
    assert [monitor(job)["status"] for job in batch["jobs"]] == ["finished", "failed", "failed", "failed"]
    assert "exit code 4" in monitor(bad)["error_summary"]
    assert monitor(killed)["queue_state"] == "CANCELLED"
    assert monitor(killed)["error_category"] == "scheduler"
    assert "lost" in monitor(lost)["summary"]
    assert monitor(lost)["error_category"] == "scheduler"
    hpc.daemons.stop("sshd")
    assert monitor(good)["status"] == "finished"
    (remote(lost) / "go").touch()  # Only the job's own shell was killed, so its Allrun still waits.


def test_a_stopped_sshd_is_unknown_and_never_an_end(hpc, running):
    hpc.daemons.stop("sshd")
    code, (report,) = reports("foam", "status")
    assert code == 3
    assert report["status"] == "unknown"
    assert report["ok"] is None
    assert "error_log" not in report
    hpc.daemons.start_sshd()
    hpc.config.unlink()  # The record has its own settings.
    assert monitor(running)["status"] == "running"


def test_someone_elses_job_with_our_id_is_neither_judged_nor_cancelled(hpc, running):
    hpc.slurm("scontrol", "update", f"JobId={running['job_id']}", "JobName=theirs")
    hpc.wrap("sacct", f"echo '{running['job_id']}|COMPLETED|theirs'")
    assert tool("cancel_openfoam_job", job_id=running["job_id"])["status"] == "failed"
    assert hpc.slurm("squeue", "-h", "-o", "%T") == "RUNNING"


def test_a_step_that_ran_out_of_memory_fails_a_completed_job(hpc, running):
    name = hpc.slurm("squeue", "-h", "-o", "%j")
    hpc.wrap("sacct", f"echo '{running['job_id']}|COMPLETED|{name}\n{running['job_id']}.0|OUT_OF_MEMORY|icoFoam'")
    (remote(running) / "go").touch()
    report = ended(running)
    assert report["status"] == "failed"
    assert report["queue_state"] == "OUT_OF_MEMORY"


def test_jobs_that_cannot_start_stay_queued_and_say_why(hpc, tmp_path):
    too_large = submit(cavity(tmp_path / "large"), sbatch_args=["--ntasks=999"])
    report = eventually(lambda: (seen := monitor(too_large))["next_steps"] and seen)
    assert report["status"] == "queued"
    assert "more than its partition has" in report["summary"]
    assert tool("cancel_openfoam_job", job_id=too_large["job_id"])["status"] == "cancelled"
    assert "before it started" in monitor(too_large)["summary"]


def test_a_batch_is_cancelled_in_one_go(hpc, tmp_path):
    batch = submit_many([cavity(tmp_path / name) for name in "abc"], sbatch_args=["--hold"])
    hpc.wrap("scancel", f'echo "$@" >> {tmp_path}/calls; exec "$real" "$@"')
    assert [report["status"] for report in reports("foam", "cancel", batch["batch_id"])[1]] == ["cancelled"] * 3
    assert len((tmp_path / "calls").read_text().splitlines()) == 1
    assert hpc.slurm("squeue", "-h") == ""


def test_a_cancel_by_the_case_tells_of_its_other_live_job(hpc, tmp_path):
    case = cavity(tmp_path / "case")
    earlier = submit(case, sbatch_args=["--hold"])
    submit(case, sbatch_args=["--hold"], resubmit=True)
    (report,) = reports("foam", "cancel", case)[1]
    assert report["status"] == "cancelled"
    assert earlier["remote_case_dir"] in report["warnings"][0]
    assert hpc.slurm("squeue", "-h", "-o", "%i") == earlier["job_id"]


def test_a_requeued_job_is_not_over_and_carries_on(hpc, tmp_path):
    job = submit(
        cavity(tmp_path / "case", f"echo attempt\nblockMesh > log.blockMesh\n{UNTIL_TOLD}\nicoFoam > log.icoFoam")
    )
    await_file(job)
    meshed = (remote(job) / "log.blockMesh").read_bytes()
    hpc.slurm("scontrol", "requeue", job["job_id"])
    assert monitor(job)["ok"] is None
    eventually(lambda: hpc.slurm("squeue", "-h", "-o", "%T") == "PENDING")
    assert monitor(job)["summary"].endswith("It was requeued, and is back in the queue.")
    (remote(job) / "go").touch()
    hpc.start_requeued(job["job_id"])
    assert finished(job)["attempts"] == 2
    assert (remote(job) / "log.blockMesh").read_bytes() == meshed
    assert (remote(job) / f"slurm-{job['job_id']}.out").read_text().count("attempt") == 2


def test_a_suspended_job_is_told_as_such(hpc, running):
    hpc.slurm("scontrol", "suspend", running["job_id"])
    assert "is suspended" in monitor(running)["summary"]
    hpc.slurm("scontrol", "resume", running["job_id"])


def test_a_purged_folder_is_reported_as_such(hpc, tmp_path):
    seen, unseen = submit_many([cavity(tmp_path / "seen"), cavity(tmp_path / "unseen")])["jobs"]
    finished(seen)
    forget_ended_jobs(hpc)
    shutil.rmtree(hpc.base)
    report = monitor(unseen)
    assert report["status"] == "failed"
    assert report["error_category"] == "scheduler"
    assert "purged" in report["summary"]
    assert monitor(seen)["status"] == "finished"
    assert "results are gone" in download(seen)["summary"]


def test_many_jobs_cost_one_call_and_one_query(hpc, tmp_path, monkeypatch):
    batch = submit_many([cavity(tmp_path / f"case{n}", WAITS) for n in range(5)])
    for job in batch["jobs"]:
        await_file(job)
    wrap_ssh(tmp_path / "bin", monkeypatch, f'echo ssh >> {tmp_path}/calls; exec "$real" "$@"')
    for command in ("squeue", "sacct", "scontrol"):
        hpc.wrap(command, f'echo {command} >> {tmp_path}/calls; exec "$real" "$@"')
    assert monitor_many(jobs=batch["jobs"])["counts"] == {"running": 5}
    assert (tmp_path / "calls").read_text().split() == ["ssh", "squeue"]
    # A wait watches the exit records, and asks again only once there is one.
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(monitor_many, wait_s=3600)
        eventually(lambda: (tmp_path / "calls").read_text().count("ssh") == 2)
        (remote(batch["jobs"][3]) / "go").touch()
    assert waiting.result()["counts"] == {"running": 4, "finished": 1}
    assert (tmp_path / "calls").read_text().count("squeue") <= 3


@pytest.mark.slow
def test_200_jobs_cost_one_call_even_if_limits_hold_them_back(hpc, tmp_path, monkeypatch):
    batch = submit_many([cavity(tmp_path / f"case{n}") for n in range(200)], sbatch_args=["-n999"], wait_s=600)
    wrap_ssh(tmp_path / "bin", monkeypatch, f'echo ssh >> {tmp_path}/calls; exec "$real" "$@"')
    for command in ("squeue", "sacct", "scontrol"):
        hpc.wrap(command, f'echo {command} >> {tmp_path}/calls; exec "$real" "$@"')
    report = monitor_many(batch_id=batch["batch_id"])
    assert report["counts"] == {"queued": 200}
    assert "can never start" in report["failures"][0]["error_summary"]
    assert (tmp_path / "calls").read_text().split() == ["ssh", "squeue", "squeue", "scontrol"]


def test_a_wait_covers_several_clusters(hpc, running, tmp_path):
    here = submit(cavity(tmp_path / "here", "exit 1"), cluster="local")
    assert monitor_many(jobs=[running, here], wait_s=3600)["counts"] == {"running": 1, "failed": 1}


def test_a_running_job_tells_its_progress(hpc, tmp_path):
    job = submit(cavity(tmp_path / "case", endTime=100_000, writeInterval=100_000))
    report = eventually(lambda: (seen := monitor(job))["progress"] and seen["progress"]["time"] and seen, 90)
    assert report["status"] == "running"
    assert report["progress"]["end_time"] == 100_000
    assert report["queue_state"] == "RUNNING"
    assert report["result_bytes"] > 0
    assert report["log_tail"]


@pytest.mark.anyio
async def test_a_long_wait_sends_progress_and_cancelling_it_leaves_the_job(hpc, tmp_path):
    arguments = {"case_path": str(cavity(tmp_path / "case", WAITS)), "check": False}
    async with stdio_client("--tools", "foam") as client:
        with anyio.fail_after(90), anyio.CancelScope() as scope:

            async def on_progress(_done, _total, message):
                if ": running" in message or ": queued" in message:
                    scope.cancel()

            await client.call_tool(
                "upload_and_monitor_openfoam_case_on_hpccube", arguments, progress_callback=on_progress
            )
        (folder,) = hpc.base.iterdir()
        (folder / "go").touch()
        eventually(lambda: not hpc.slurm("squeue", "-h"))
        again = await client.call_tool("upload_and_monitor_openfoam_case_on_hpccube", arguments)
    assert again.structured_content["status"] == "finished"
    assert len(hpc.jobs()) == 1


def test_ctrl_c_leaves_the_job_and_says_how_to_pick_it_up(hpc, running, tmp_path, monkeypatch):
    wrap_ssh(tmp_path / "bin", monkeypatch, 'touch "$here/called"; exec "$real" "$@"')
    command = [*RUNBACK, "foam", "status", "--wait", "600"]
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731 (a background pytest ignores SIGINT)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=restore) as client:
        eventually((tmp_path / "bin" / "called").exists)
        os.kill(client.pid, signal.SIGINT)
        assert "runback foam status" in client.communicate()[1]
    assert monitor(running)["status"] == "running"
