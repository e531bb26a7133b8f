"""What must hold on both PBS and Grid Engine, which forget a job as it ends."""

import pytest

from tests.foam.jobs.support import (
    SERIAL,
    UNTIL_TOLD,
    await_file,
    cavity,
    finished,
    monitor,
    remote,
    submit,
    submit_many,
    tool,
)
from tests.support import eventually

pytestmark = pytest.mark.slow


@pytest.fixture(params=["pbs", "sge"])
def site(request):
    return request.getfixturevalue(f"{request.param}_site")


def test_a_job_that_is_deleted_while_it_waits_is_told_as_deleted_at_once(site, tmp_path):
    job = submit(cavity(tmp_path / "case"), sbatch_args=[site.hold])
    site.run("qdel", job["job_id"])
    site.await_empty_queue()
    report = monitor(job)
    assert report["status"] == "failed"
    assert "before it started: it was deleted" in report["summary"]


def test_a_suspended_job_and_one_that_depends_on_it_are_told_as_such(site, tmp_path):
    job = submit(cavity(tmp_path / "case", f"{UNTIL_TOLD}\n{SERIAL}"))
    await_file(job)
    dependent = submit(cavity(tmp_path / "dependent"), sbatch_args=[site.after.format(job["job_id"])])
    site.suspend(job["job_id"])
    eventually(lambda: monitor(job)["queue_state"] == "SUSPENDED", 30)
    assert "suspended" in monitor(job)["summary"]
    assert "another job has to end first" in monitor(dependent)["summary"]
    site.resume(job["job_id"])
    (remote(job) / "go").touch()
    finished(job)


def test_the_cost_is_what_the_scheduler_counts_and_is_known_without_its_accounts(site, tmp_path):
    if site.key == "pbs":
        site.set("job_history_enable", True)
    cases = [cavity(tmp_path / name, f"sleep 2\n{SERIAL}") for name in ("counted", "measured")]
    counted, measured = submit_many(cases, sbatch_args=[site.cores.format(3)])["jobs"]
    site.await_empty_queue()
    eventually(lambda: site.seconds_used(counted["job_id"]) and site.seconds_used(measured["job_id"]), 30)
    costs = [finished(counted)["cost"]]
    site.hide_accounts()
    costs.append(finished(measured)["cost"])
    assert costs[0]["elapsed_s"] - site.seconds_used(counted["job_id"]) in (0, 1)  # Both count whole seconds.
    assert 2 <= costs[1]["elapsed_s"] <= site.seconds_used(measured["job_id"]) + 1
    assert [round(3600 * cost["core_hours"] / cost["elapsed_s"], 1) for cost in costs] == [3, 3]


def test_the_queues_are_told_and_a_wrong_name_is_answered_with_the_right_ones(site, tmp_path):
    queue, *_ = tool("configure_cluster")["site"]["partitions"]
    assert queue.pop("memory_mb") > 100
    queue.pop("default", None)
    assert queue == {"name": site.queue, "state": "up", "allowed": True, "nodes": 1, "cpus_per_node": 32}
    report = submit(cavity(tmp_path / "case"), sbatch_args=[site.wrong_queue])
    assert f"You may use: {site.queue}" in " ".join([report["summary"], *report["next_steps"]])


def test_a_budget_counts_cores_and_not_tasks(site, tmp_path):
    site.configure(max_core_hours=0.05)
    report = submit(cavity(tmp_path / "case"), sbatch_args=[site.cores.format(8), site.time_limit])
    assert "1 job of 8 cores" in report["summary"]
    assert site.live_jobs() == []
