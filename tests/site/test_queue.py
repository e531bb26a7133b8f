"""On the real site: why a job waits, what interrupted it, and what it cost."""

import time
from datetime import datetime

import pytest

from tests.foam.jobs.support import SERIAL, UNTIL_TOLD, cavity, ended, monitor, monitor_many, submit, submit_many, tool
from tests.support import eventually, reports

pytestmark = pytest.mark.slow
HOLDS_200_MB = 'perl -e \'$held = "x" x shift; sleep 1 until -e "go"\' 200000000'


def folder(site, job):
    return site.home / job["remote_case_dir"].removeprefix("/home/alice/")


def await_start(site, *jobs):
    eventually(lambda: all((folder(site, job) / "waiting").exists() for job in jobs), 60)


def once_it_says(job, words):
    deadline = time.monotonic() + 30
    while words not in (report := monitor(job))["summary"]:
        assert time.monotonic() < deadline, report["summary"]
        time.sleep(0.3)
    return report


def accounted(site, job):
    """Seconds and core-hours, once the accounts have the job's end."""
    eventually(lambda: site.sacct(job["job_id"], "State")[-1]["State"] not in ("RUNNING", "PENDING"), 30)
    rows = site.sacct(job["job_id"], "ElapsedRaw", "CPUTimeRAW")
    return sum(int(row["ElapsedRaw"]) for row in rows), sum(int(row["CPUTimeRAW"]) for row in rows) / 3600


@pytest.fixture
def hide(real_site):
    """Makes one of the site's commands fail for its user, or print less."""
    profile = real_site.home / ".bash_profile"
    commands = real_site.home / "hidden"
    commands.mkdir(exist_ok=True)
    profile.write_text("PATH=~/hidden:$PATH\n")

    def replace(name, body="exit 1"):
        (commands / name).write_text(f"#!/bin/bash\n{body}\n")
        (commands / name).chmod(0o755)

    yield replace
    profile.unlink()
    for command in commands.iterdir():
        command.unlink()


def test_each_job_says_whether_it_can_start(real_site, tmp_path, hide):
    def waiting(name, *options):
        return submit(cavity(tmp_path / name, UNTIL_TOLD), sbatch_args=options)

    first = waiting("first", "--qos=small", "-n2")
    await_start(real_site, first, waiting("metered", "--qos=metered", "-t20"))
    real_site.admin("sacctmgr", "-i", "modify", "account", "teaching", "set", "GrpTRES=cpu=1")
    too_large = waiting("large", "--qos=small", "-n4")
    expected = {
        "can never start: it asks for 4 CPUs, and its QOS allows 2 at a time": too_large,
        "can never start: it asks for 2 CPUs, and the account teaching allows 1": waiting("group", "-Ateaching", "-n2"),
        "can never start: its time limit is above": waiting("long", "-pdebug", "-t60"),
        "can never start: it asks for more than its partition has": waiting("huge", "-n99"),
        "can never start: its partition is not open to your account": waiting("private", "-pprivate"),
        "starts when other jobs end (QOSMaxCpuPerUserLimit)": waiting("second", "--qos=small"),
        "starts when other jobs end (QOSGrpCPURunMinutesLimit)": waiting("minutes", "--qos=metered", "-t20"),
        "can never start: it asks for 60 cpu-minutes, and its QOS allows 30": waiting("hour", "--qos=metered", "-t60"),
        "can't start now: it is held": waiting("held", "--hold"),
    }
    for words, job in expected.items():
        report = once_it_says(job, words)
        never = "can never start" in report["summary"]
        assert (report["status"], report["ok"]) == ("queued", False if never else None)
        assert bool(report.get("next_poll_seconds")) != never
        assert report["next_steps"] or "other jobs" in words
    real_site.admin("scontrol", "requeuehold", first["job_id"])
    held = once_it_says(first, "it is held")
    assert "It was requeued" in held["summary"] and not held.get("starts_at")
    hide("sacctmgr")
    assert monitor(too_large)["ok"] is None  # With no proof, it is not called hopeless.


def test_no_wait_goes_on_for_a_job_that_can_never_start(real_site, tmp_path):
    case, options = cavity(tmp_path / "case"), ("--qos=small", "-n4")
    flags = [f"--sbatch-arg={option}" for option in options]
    study = tmp_path / "study.toml"
    study.write_text(f'case = "case"\nsbatch_args = {list(options)}\n[vary]\n"system/controlDict:endTime" = [0.25]\n')
    (tmp_path / "script.py").write_text("print(1)")
    script = ("py", "run", tmp_path / "script.py", "--cluster=lab", *flags)
    for command in (("foam", "run", case, *flags), ("foam", "study", study), script):
        code, (report,) = reports(*command)
        assert code == 1
        assert "can never start" in report["summary"]
    assert "can never start" in reports("foam", "study", study, "--retry-failed")[1][0]["summary"]
    assert len(real_site.admin("squeue", "--noheader").splitlines()) == 3
    study.write_text(study.read_text().replace("-n4", "-n1"))
    assert reports("foam", "study", study)[1][0]["ok"]
    assert reports("foam", "run", case, "--sbatch-arg=-n1")[1][0]["ok"]
    tried = submit(cavity(tmp_path / "tried"), sbatch_args=options, trial="only")
    assert "its QOS allows 2" in tried["summary"]
    queued = real_site.admin("squeue", "--noheader", "--format=%i").split()
    assert tool("remove_openfoam_job", job_id=queued[0])["status"] != "removed"


def test_a_repeated_submit_tells_what_it_left_as_it_was(real_site, tmp_path):
    case = cavity(tmp_path / "case")
    hopeless = submit(case, sbatch_args=["-pprivate"])
    once_it_says(hopeless, "can never start")
    assert "can never start" in " ".join(submit(case, sbatch_args=["-pprivate"])["warnings"])
    corrected = submit(case, sbatch_args=["-pcompute", "--hold"])
    assert corrected["job_id"] != hopeless["job_id"]
    again = submit(case, sbatch_args=["-pcompute", "-t5"])
    assert again["job_id"] == corrected["job_id"]
    assert "keeps its own time, hold" in " ".join(again["warnings"])


def test_a_job_with_a_start_time_gives_it(real_site, tmp_path):
    job = submit(cavity(tmp_path / "case"), sbatch_args=["--begin=now+2hours"])
    report = eventually(lambda: (seen := monitor(job)).get("starts_at") and seen)
    assert datetime.fromisoformat(report["starts_at"]).utcoffset() is not None
    assert datetime.fromisoformat(report["starts_at"]).timestamp() == pytest.approx(time.time() + 7200, abs=300)


def test_a_job_survives_a_node_failure_and_costs_what_the_accounts_say(real_site, tmp_path):
    script = f"touch waiting\n{HOLDS_200_MB}\n{SERIAL}"
    job = submit(cavity(tmp_path / "case", script), sbatch_args=["--nodes=2", "--ntasks=2", "--cpus-per-task=2"])
    eventually(lambda: ((monitor(job).get("cost") or {}).get("peak_memory_mb") or 0) > 200, 60)
    eventually(lambda: monitor(job)["cost"]["elapsed_s"] >= 3, 60)
    real_site.fail_node("node1")
    report = once_it_says(job, "It lost a node, and is back in the queue.")
    assert (report["status"], report["attempts"]) == ("queued", 1)
    real_site.boot_node("node1")
    (folder(real_site, job) / "go").touch()
    report = ended(job)
    assert (report["status"], report["attempts"], report["interruptions"]) == ("finished", 2, ["node_failure"])
    assert "It lost a node, and was started again." in report["summary"]
    assert "step failed" not in report["summary"]
    seconds, core_hours = accounted(real_site, job)
    # The last attempt may be judged in the second before Slurm lets go of it.
    assert report["cost"]["elapsed_s"] == pytest.approx(seconds, rel=0.1, abs=1)
    assert report["cost"]["core_hours"] == pytest.approx(core_hours * report["cost"]["elapsed_s"] / seconds, rel=0.01)
    assert report["cost"]["peak_memory_mb"] > 200


def test_interruptions_and_cost_are_known_with_no_accounts(real_site, tmp_path, hide):
    hide("sacct")
    cases = [cavity(tmp_path / name, UNTIL_TOLD) for name in ("requeued", "ended", "lost")]
    requeued = submit(cases[0], sbatch_args=["--nodelist=node1"])
    once = submit(cases[1], sbatch_args=["--nodelist=node1", "--no-requeue"])
    lost = submit(cases[2], sbatch_args=["--nodelist=node2", "-c2"])
    eventually(lambda: (monitor(lost).get("cost") or {}).get("elapsed_s", 0) >= 2, 60)
    await_start(real_site, requeued, once)
    real_site.as_user("sbatch -p urgent -n2 --nodelist=node1 -o /dev/null --wrap='sleep 100'")
    real_site.fail_node("node2")
    once_it_says(requeued, "It was preempted, and is back in the queue.")
    report = once_it_says(lost, "stopped without warning (as when a node fails), and is back in the queue.")
    assert report["cost"]["core_hours"] == pytest.approx(report["cost"]["elapsed_s"] * 2 / 3600, rel=0.01)
    assert tool("cancel_openfoam_job", job_id=requeued["job_id"])["status"] == "cancelled"
    for _ in ("while Slurm knows them", "and after it forgot"):
        report = ended(once)
        assert (report["status"], report["queue_state"]) == ("failed", "PREEMPTED")
        assert "It was preempted." in report["summary"]
        assert "cancelled" not in report["summary"] + " ".join(report["next_steps"])
        assert "cancelled on request" in monitor(requeued)["summary"]
        hide("squeue", 'exec /usr/bin/squeue "$@" --states=PENDING,RUNNING,COMPLETING')


def test_memory_is_that_of_the_accounts_and_a_batch_has_a_total(real_site, tmp_path):
    batch = submit_many([cavity(tmp_path / name, f"srun {HOLDS_200_MB}\n{SERIAL}") for name in "ab"])
    jobs = batch["jobs"]
    eventually(lambda: all((monitor(job).get("cost") or {}).get("elapsed_s", 0) >= 4 for job in jobs), 60)
    for job in jobs:
        (folder(real_site, job) / "go").touch()
    costs = [ended({**job, "status": "submitted"})["cost"] for job in jobs]
    accounted(real_site, jobs[0])
    steps = real_site.admin("sacct", f"--jobs={jobs[0]['job_id']}", "--noheader", "--units=K", "--format=MaxRSS%20")
    held_mb = max(float(size.rstrip("K")) for size in steps.split()) * 1024 / 1e6
    assert costs[0]["peak_memory_mb"] == pytest.approx(held_mb, rel=0.1)
    total = monitor_many(batch_id=batch["batch_id"])["cost"]
    assert total["core_hours"] == pytest.approx(sum(cost["core_hours"] for cost in costs), rel=0.001)


def test_a_script_with_no_limit_on_its_wait_is_waited_for(real_site, tmp_path):
    (tmp_path / "script.py").write_text("print(1)")
    code, (report,) = reports("py", "run", tmp_path / "script.py", "--cluster=lab")
    assert (code, report["ok"]) == (0, True), report
