import subprocess

import pytest

from runback.cluster.schedulers import ResourceRequest
from runback.cluster.schedulers.pbs import SCHEDULER
from runback.errors import WrongCall
from tests.foam.jobs.support import UNTIL_TOLD, await_file, cavity, ended, monitor, remote, submit
from tests.support import eventually

LONG_FORM = """Job Id: 12.pbs01
    Job_Name = a_case_with_a_name_that_goes_on_for_a_long_time_and_longer.01234
\t56789abcdef
    job_state = Q
    Resource_List.walltime = 48:00:00
    Variable_List = PBS_O_HOME=/home/me,
\tjob_state = R
    comment = Can Never Run: Insufficient amount of resource: ncpus (R: 999 A: 6
\t4 T: 64)
"""


def arguments(script="", asked=(), configured=(), ranks=1):
    options = SCHEDULER.resources(ResourceRequest(asked, "Allrun", script, {}, configured, ranks, "case")).options
    return " ".join(SCHEDULER.arguments(options, "abc")).removeprefix("-N case.abc ").partition(" -v RUNBACK_CORES")[0]


def listing(qselect, qstat):
    script = f'timeout() {{ "${{@:2}}"; }}\nqselect() {{ {qselect}; }}\nqstat() {{ {qstat}; }}\n{SCHEDULER.functions()}'
    return subprocess.run(["bash", "-c", f"{script}\nlist_jobs"], capture_output=True, text=True)


@pytest.mark.parametrize(
    "words",
    [["-l walltime=10,mem=1gb -V"], ["-lwalltime=10", "-Vl", "mem=1gb"], ["-l", "walltime=10, mem=1gb", "-V"]],
)
def test_every_spelling_gives_the_same_options(words):
    assert SCHEDULER.parse_options(words, "here") == {"l walltime": "10", "l mem": "1gb", "V": None}


@pytest.mark.parametrize("words", [["--time=10"], ["-J 1-9"], ["-I"], ["other.sh"], ["-q"], ["-q -V"], ["-N 'a"]])
def test_what_is_not_an_option_of_one_job_is_refused(words):
    with pytest.raises(WrongCall):
        SCHEDULER.parse_options(words, "here")


@pytest.mark.parametrize(
    ("script", "configured", "ranks", "merged"),
    [
        ("", "-q workq", 4, "-q workq -l select=4:ncpus=1:mpiprocs=1"),
        ("", "-l mem=4gb", 4, "-l mem=4gb,ncpus=4,mpiprocs=4"),
        ("-l select=2:ncpus=8", "-l mem=4gb,ncpus=2,walltime=60", 4, "-l walltime=60,select=2:ncpus=8"),
        ("-l nodes=2:ppn=8", "-l select=1,place=excl", 4, "-l nodes=2:ppn=8"),
        ("-joe -o log -S /bin/csh -W depend=afterok:1,afterany:2", "", 1, "-W depend=afterok:1,afterany:2"),
    ],
)
def test_options_merge_to_a_request_that_pbs_takes(script, configured, ranks, merged):
    assert arguments(f"#PBS {script}\n", configured=[configured], ranks=ranks) == merged


@pytest.mark.parametrize(
    ("layout", "tasks"),
    [
        ("select=2:ncpus=8:mpiprocs=4+ncpus=3", 11),
        ("select=2", 2),
        ("nodes=2:ppn=8", 16),
        ("nodes=n01:ppn=4+n02:ppn=4", 8),
        ("ncpus=48", 48),
        ("mem=1gb", None),
    ],
)
def test_task_counts(layout, tasks):
    assert SCHEDULER.task_count(SCHEDULER.parse_options(["-l", layout], "here")) == tasks


def test_time_limits():
    limits = {"90": 90, "1:30": 90, "48:00:00": 172_800, "1::": 3600, "0:0:1.5": 1, "INFINITY": None, "": None}
    assert {text: SCHEDULER.seconds(text) for text in limits} == limits


@pytest.mark.parametrize(
    ("error", "code"), [("Unknown Job Id 13.pbs01", 153), ("13.pbs01 Job has finished, use -x or -H", 35)]
)
def test_long_lines_are_joined_and_a_job_may_end_during_the_query(error, code):
    done = listing("echo 12.pbs01; echo 13.pbs01", f"echo '{LONG_FORM}'; echo 'qstat: {error}' >&2; return {code}")
    (row,) = SCHEDULER.queue_rows(done.stdout)["0123456789abcdef"]
    assert done.returncode == 0
    assert row.state == "WAITING"
    assert row.time_limit == "48:00:00"
    assert SCHEDULER.wait_of(row)


@pytest.mark.parametrize(
    ("qselect", "qstat"),
    [
        ("echo 'qselect: cannot connect to server pbs01 (errno=0)' >&2", ":"),
        ("echo 12.pbs01", "echo 'qstat: cannot connect to server pbs01 (errno=15010)' >&2; return 255"),
        ("echo 12.pbs01", "echo 'qstat: Unknown Job Id 12.pbs01' >&2; return 124"),
    ],
)
def test_a_failed_query_is_never_an_empty_queue(qselect, qstat):
    assert listing(qselect, qstat).returncode == 1


def test_only_a_limit_on_what_is_queued_is_worth_a_retry():
    assert SCHEDULER.is_submit_limit("qsub: would exceed queue workq's per-user limit")
    assert SCHEDULER.is_submit_limit("qsub: Maximum number of jobs for user me already in complex")
    assert not SCHEDULER.is_submit_limit("qsub: Job violates queue and/or server resource limits")


def test_a_job_that_left_no_record_is_waited_for_until_the_history_explains_it(pbs_site, tmp_path):
    pbs_site.set("job_history_enable", True)
    pbs_site.hide_accounts()
    job = submit(cavity(tmp_path / "case", UNTIL_TOLD))
    await_file(job)
    pbs_site.run("qdel", job["job_id"])
    pbs_site.await_empty_queue()
    for record in remote(job).glob(".runback/*/exit"):
        record.unlink()
    assert "the cluster's disk shows all its files" in monitor(job)["summary"]
    pbs_site.unwrap("qstat")
    assert monitor(job)["queue_state"] == "CANCELLED"


def reason_of(job):
    """PBS says why a job waits only after its scheduler's next round."""
    eventually(lambda: "Run" in monitor(job)["summary"], 30)
    return monitor(job)["summary"]


@pytest.mark.slow
def test_a_submit_that_is_alone_above_a_limit_is_told_from_one_that_other_jobs_keep_out(pbs_site, tmp_path):
    pbs_site.set("max_queued_res.ncpus", "[u:PBS_GENERIC=4]")
    assert submit(cavity(tmp_path / "first"), sbatch_args=["-h -l ncpus=3"])["status"] == "submitted"
    assert submit(cavity(tmp_path / "fits"), sbatch_args=["-l select=2:ncpus=2"])["retryable"]
    report = submit(cavity(tmp_path / "large"), sbatch_args=["-l select=3:ncpus=2"])
    assert not report["retryable"]
    assert "can never start" in report["summary"]
    assert "per-user limit on resource ncpus in complex (limit 4, asked select=3:ncpus=2)" in report["summary"]


@pytest.mark.slow
def test_a_limit_that_is_not_shown_is_not_waited_out_by_a_user_with_no_other_job(pbs_site, tmp_path):
    pbs_site.set("max_queued_res.ncpus", "[u:PBS_GENERIC=4]")
    pbs_site.wrap("qstat", "exit 1")
    report = submit(cavity(tmp_path / "large"), sbatch_args=["-l ncpus=6"])
    assert not report["retryable"]
    assert "can never start" in report["summary"]


@pytest.mark.slow
def test_a_waiting_job_that_is_alone_above_a_limit_is_told_from_one_that_waits_its_turn(pbs_site, tmp_path):
    pbs_site.set("max_run_res.ncpus", "[u:PBS_GENERIC=4]")
    await_file(submit(cavity(tmp_path / "first", UNTIL_TOLD), sbatch_args=["-l ncpus=3"]))
    fits = reason_of(submit(cavity(tmp_path / "fits"), sbatch_args=["-l ncpus=4"]))
    assert "never" not in fits
    assert "some have to end first" in fits
    large = reason_of(submit(cavity(tmp_path / "large"), sbatch_args=["-l ncpus=5"]))
    assert "can never start" in large
    assert "(limit 4, asked 5)" in large


@pytest.mark.slow
def test_a_job_that_is_larger_than_the_cluster_can_never_start(pbs_site, tmp_path):
    job = submit(cavity(tmp_path / "case"), sbatch_args=["-l select=999"])
    assert "can never start: it asks for more than its queue's nodes have" in reason_of(job)
    assert monitor(job)["ok"] is False


@pytest.mark.slow
@pytest.mark.parametrize("keep", ["-koed", "-koe"])
def test_a_kill_for_time_is_known_wherever_the_site_keeps_the_output(pbs_site, tmp_path, keep):
    pbs_site.set("default_qsub_arguments", keep)
    job = submit(cavity(tmp_path / "case", UNTIL_TOLD), sbatch_args=[pbs_site.time_limit])
    await_file(job)
    pbs_site.use_up_time(job["job_id"])
    report = ended(job)
    assert report["queue_state"] == "TIMEOUT"
    assert "time limit" in report["summary"]
