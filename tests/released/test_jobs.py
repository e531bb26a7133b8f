"""Each release's jobs, in every stage, go on under today's Runback on the real cluster."""

import tomllib
from pathlib import Path

import pytest

from tests.released.support import as_released, tool
from tests.support import eventually, reports

pytestmark = pytest.mark.slow


def submit(case, **arguments):
    return as_released("submit", tool("upload_and_submit_openfoam_case_on_hpccube", case_path=case, **arguments))


def monitor(job_id, **arguments):
    return as_released("monitor", tool("monitor_openfoam_case_on_hpccube", job_id=job_id, **arguments))


def download(folder):
    return as_released("download", tool("download_openfoam_case_from_hpccube", remote_case_dir=folder))


def assert_finishes(job_id):
    report = monitor(job_id, wait_s=120)
    assert report["status"] == "finished", report
    return report


def assert_verified(folder):
    report = download(folder)
    assert report["verified"], report
    assert report["validation"]["method_summary"] == "Kept."
    return Path(report["local_path"])


def jobs_in_slurm(hpc, stored):
    rows = hpc.slurm("squeue", "-h", "-t", "all", "-o", "%i %Z").splitlines()
    return sorted(row.split()[0] for row in rows if f" {stored.root}/" in row)


def assert_restarted_from(folder, time):
    """The solver went on from that time step, and did not start again."""
    log = (Path(folder) / "log.icoFoam").read_text()
    assert f"Create mesh for time = {time}\n" in log


def test_a_queued_job_is_found_monitored_continued_downloaded_and_validated(hpc, upgraded):
    case, folder = upgraded.case("queued"), Path(upgraded.job("queued")["folder"])
    job_id = upgraded.hand_to_slurm(hpc, "queued")
    assert monitor(job_id)["status"] == "queued"
    assert submit(case, sbatch_args=["--begin=now+1day"])["job_id"] == job_id
    assert jobs_in_slurm(hpc, upgraded) == [job_id]

    (upgraded.root / "hang").touch()
    hpc.slurm("scontrol", "release", job_id)
    log = folder / "log.icoFoam"
    eventually(lambda: log.exists() and "\nTime = 0.4\n" in log.read_text(), 90)
    (upgraded.root / "hang").unlink()
    assert monitor(job_id)["status"] == "running"
    assert tool("cancel_openfoam_job", job_id=job_id)["status"] == "cancelled"
    assert monitor(job_id, wait_s=120)["status"] == "failed"

    assert_finishes(submit(case, continue_from=job_id)["job_id"])
    assert_restarted_from(folder, "0.2")
    assert_verified(folder)


def test_an_interrupted_job_is_continued(upgraded):
    job = upgraded.job("interrupted")
    assert_finishes(submit(upgraded.case("interrupted"), continue_from=job["job_id"])["job_id"])
    assert_restarted_from(job["folder"], "0.2")
    assert_verified(job["folder"])


def test_a_running_job_that_is_requeued_ends_with_the_scripts_that_it_was_given(hpc, upgraded):
    job_id = upgraded.hand_to_slurm(hpc, "running")
    hpc.slurm("scontrol", "release", job_id)
    assert assert_finishes(job_id)["cost"] is None  # Those scripts measure nothing.
    assert_restarted_from(upgraded.job("running")["folder"], "0.2")


def test_a_submit_whose_answer_was_lost_finds_its_job(hpc, upgraded):
    job_id = upgraded.hand_to_slurm(hpc, "sending")
    assert submit(upgraded.case("sending"))["job_id"] == job_id
    assert jobs_in_slurm(hpc, upgraded) == [job_id]


def test_repeating_a_batch_submits_only_the_case_that_the_limit_held(hpc, upgraded):
    cases, extra = [upgraded.case("batched"), upgraded.case("held")], upgraded.case("common")
    batch = tool("upload_and_submit_openfoam_cases_on_hpccube", case_paths=cases, extra_paths=[extra])
    first, second = as_released("jobs", batch)["jobs"]
    assert first["job_id"] == upgraded.job("batched")["job_id"]
    assert second["remote_case_dir"] == upgraded.job("held")["folder"]
    assert jobs_in_slurm(hpc, upgraded) == [second["job_id"]]
    assert_finishes(second["job_id"])
    both = as_released("grouped", tool("monitor_openfoam_cases_on_hpccube", batch_id=upgraded.batch_id))
    assert both["counts"] == {"finished": 2}


def test_ended_jobs_keep_their_verdicts_and_their_results(upgraded):
    failed = monitor(upgraded.job("failed")["job_id"])
    assert failed["status"] == "failed"
    assert failed["error_category"] == "missing_file"
    for name in ("unseen", "continued", "local"):  # Slurm has forgotten the first, which ended after the last poll.
        job = upgraded.job(name)
        (upgraded.case(name) / "validate.py").unlink()
        assert_finishes(job["job_id"])
        assert_verified(job["folder"])


def test_a_download_is_known_by_its_marker(upgraded):
    (earlier,) = upgraded.root.glob("cases/runback-results/finished-*")
    assert assert_verified(upgraded.job("finished")["folder"]) == earlier


def test_an_open_trace_is_picked_up(hpc, upgraded):
    job_id = upgraded.hand_to_slurm(hpc, "traced")
    hpc.slurm("scontrol", "release", job_id)
    _, (report,) = reports("foam", "run", "--trace", upgraded.root / "traces" / "open.json")
    assert as_released("foam run", report)["verified"], report
    assert jobs_in_slurm(hpc, upgraded) == [job_id]


def test_the_config_gives_the_same_settings(upgraded):
    written = tomllib.loads((upgraded.home / "config.toml").read_text())["clusters"]["lab"]
    del written["setup"]  # No report shows it. Without it, the other tests here would find no OpenFOAM.
    in_force = as_released("cluster", tool("configure_cluster"))["cluster"]
    assert {name: in_force[name] for name in written} == written


def test_a_look_at_a_job_closes_runbacks_own_folder_to_other_users(upgraded):
    own = Path(upgraded.job("unseen")["folder"], ".runback")
    own.chmod(0o755)
    assert_finishes(upgraded.job("unseen")["job_id"])
    assert own.stat().st_mode & 0o077 == 0
