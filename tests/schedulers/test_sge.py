import pytest

from runback.cluster.schedulers import ResourceRequest
from runback.cluster.schedulers.layout import SiteLayout
from runback.cluster.schedulers.sge import SCHEDULER
from runback.cluster.site import ask_layout
from runback.errors import WrongCall
from runback.settings import find_cluster
from tests.foam.jobs.support import SERIAL, UNTIL_TOLD, await_file, cavity, finished, monitor, remote, submit
from tests.support import eventually


def arguments(script="", configured=(), ranks=1):
    options = SCHEDULER.resources(ResourceRequest([], "Allrun", script, {}, configured, ranks, "case")).options
    return " ".join(SCHEDULER.arguments(options, "abc")).replace("-N case.abc", "").split()


@pytest.mark.parametrize(
    ("script", "configured", "ranks", "merged"),
    [
        ("", "-pe mpi", 4, "-pe mpi 4"),
        ("", "-pe mpi", 1, ""),
        ("#$ -pe smp 2-8", "-pe mpi 16", 4, "-pe smp 2-8"),
        ("#SBATCH -n 8", "-pe mpi 16", 4, "-pe mpi 8"),
        ("#$ -cwd -j y -S /bin/sh -p -10\n#$ a remark\n#$-V", "", 1, "-p -10 -V"),
        ("#$ -soft -l gpu -q a -hard -l arch=x", "-l h_vmem=2G", 1, "-l h_vmem=2G,arch=x -soft -l gpu -q a -hard"),
        ("#$ -l h_rt=1::,s_rt=0:50:0", "", 1, "-l h_rt=1::,s_rt=0:50:0 -v RUNBACK_TIME_LIMIT_S=3000"),
    ],
)
def test_options_merge(script, configured, ranks, merged):
    assert arguments(script, [configured], ranks) == merged.split()


def test_the_name_of_a_parallel_environment_is_never_guessed():
    with pytest.raises(WrongCall, match="4 tasks"):
        arguments(ranks=4)


def test_only_a_limit_on_the_number_of_jobs_is_worth_a_retry():
    assert SCHEDULER.is_submit_limit("job rejected: only 2 jobs are allowed per user (current job count: 2)")
    assert not SCHEDULER.is_submit_limit('job rejected: the requested project "x" does not exist')


@pytest.mark.parametrize(
    ("words", "cores"),
    [("-V", 1), ("-pe mpi 4-16", 16), ("-pe mpi 2,8", 8), ("-pe mpi 4-", None), ("-pe mpi 4 -l exclusive", None)],
)
def test_the_most_cores_that_a_job_may_get(words, cores):
    assert SCHEDULER.most_cores(SCHEDULER.parse_options([words], "here"), SiteLayout()) == cores


def test_a_refusal_is_quoted_with_its_limit():
    refusal = "Unable to run job: job rejected: too long\nThe limit for h_rt is 48 hours\nExiting.\n"
    assert SCHEDULER.refusal_reason(refusal) == "too long. The limit for h_rt is 48 hours"


@pytest.mark.slow
def test_queues_with_limits_of_their_own(sge_site, engine):
    closed = {"qname": "short.q", "hostlist": "localhost", "slots": 4, "pe_list": "NONE", "xuser_lists": "barred"}
    engine.run("qconf", "-au", "root", "barred")
    engine.add_queue(**closed, h_rt="0:10:0,[localhost=0:30:0]", initial_state="disabled")
    try:
        _, queue = ask_layout(find_cluster()).partitions
    finally:
        engine.run("qconf", "-dq", "short.q")
    assert (queue.name, queue.state, queue.allowed) == ("short.q", "disabled", False)
    assert (queue.max_seconds, queue.cpus_per_node) == (1800, 4)


@pytest.mark.slow
def test_a_job_that_only_waits_its_turn_is_not_given_up(sge_site, tmp_path):
    """Grid Engine's own test finds no queue for a job that asks for a value which the hosts report."""
    await_file(submit(cavity(tmp_path / "first", UNTIL_TOLD), sbatch_args=["-pe smp 32"]))
    jobs = [submit(cavity(tmp_path / name), sbatch_args=[f"-l {name}=1M"]) for name in ("mem_free", "h_fsize")]
    too_large = submit(cavity(tmp_path / "large"), sbatch_args=["-pe smp 33"])
    eventually(lambda: "can never start" in monitor(too_large)["summary"], 30)
    assert all("is waiting" in monitor(job)["summary"] for job in jobs)


@pytest.mark.slow
def test_a_job_in_error_says_why(sge_site, tmp_path):
    job = submit(cavity(tmp_path / "case"), sbatch_args=["-i /no/such/input"])
    eventually(lambda: " Eqw " in sge_site.run("qstat"), 60)
    report = monitor(job)
    assert report["status"] == "queued"
    assert "/no/such/input" in report["summary"]
    assert "qmod -cj" in report["next_steps"][0]


@pytest.mark.slow
def test_a_job_that_is_run_again_carries_on(sge_site, tmp_path):
    job = submit(cavity(tmp_path / "case", f"echo attempt\n{UNTIL_TOLD}\n{SERIAL}"), sbatch_args=["-r y"])
    await_file(job)
    sge_site.run("qmod", "-rj", job["job_id"])
    output = remote(job) / f"runback.o{job['job_id']}"
    eventually(lambda: output.read_text().count("attempt") == 2, 90)
    assert monitor(job)["ok"] is None
    (remote(job) / "go").touch()
    eventually(lambda: sge_site.run("qacct", "-j", job["job_id"]).count("ru_wallclock") == 2, 60)
    report = finished(job)
    assert report["attempts"] == 2
    assert "was requeued" in report["summary"]


@pytest.mark.slow
def test_a_soft_limit_and_someone_elses_qdel_are_told_apart(sge_site, tmp_path):
    deleted = submit(cavity(tmp_path / "deleted", UNTIL_TOLD))
    overdue = submit(cavity(tmp_path / "overdue", UNTIL_TOLD), sbatch_args=["-l s_rt=15"])
    await_file(deleted)
    sge_site.run("qdel", deleted["job_id"])
    sge_site.await_empty_queue()
    assert monitor(deleted)["queue_state"] == "CANCELLED"
    assert monitor(overdue)["queue_state"] == "TIMEOUT"
