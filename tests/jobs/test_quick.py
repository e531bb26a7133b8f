"""Quick runs, on the real Slurm and on its login node."""

import pytest

from runback.cluster.upload import Item
from runback.errors import RunbackError, Unreachable
from runback.jobs.listing import list_jobs
from runback.jobs.records import open_records
from runback.jobs.submit import quick
from runback.jobs.submit.quick import QuickWork, forget, quick_run
from runback.settings import find_cluster
from tests.foam.jobs.support import cavity, contents, finished, remote, submit

GREETING = QuickWork(
    "test",
    'cat given >"out 1.txt"; echo "in job ${SLURM_JOB_ID:-none}"; exit 3',
    items=[Item("given").holding("你好".encode())],
    wanted=["out *"],
)


def is_all_gone(hpc):
    with open_records() as records:
        return not records.quick_runs() and not list(hpc.base.glob("runback-*"))


def test_a_quick_run_goes_through_the_queue_and_leaves_nothing(hpc):
    hpc.configure(sbatch_args=["--hold", "--time=48:00:00"], quick_args="--comment=short")
    result = quick_run(GREETING, find_cluster())
    (job_id,) = hpc.jobs()
    assert (result.exit_code, result.output, result.files) == (3, f"in job {job_id}\n", {"out 1.txt": "你好"})
    assert hpc.slurm("squeue", "-h", "-t", "all", "-j", job_id, "-o", "%l %k").split() == ["6:00", "short"]
    assert is_all_gone(hpc)


def test_the_login_node_is_used_on_request_and_with_limits(hpc):
    hpc.configure(quick_runs="Login")
    result = quick_run(QuickWork("test", "ulimit -d; sleep 60", seconds=1), find_cluster())
    assert (result.exit_code, result.output) == (None, "4000000\n")
    assert "ran out of its 1 s" in result.obstacle
    assert not hpc.jobs() and is_all_gone(hpc)


def test_a_repeat_after_a_break_finds_the_same_run_which_no_list_shows(hpc, monkeypatch):
    def broken(*_):
        raise Unreachable("The connection broke.")

    with monkeypatch.context() as patch, pytest.raises(Unreachable):
        patch.setattr(quick, "ask", broken)
        quick_run(GREETING, find_cluster())
    assert not list_jobs().jobs
    first = quick_run(GREETING, find_cluster(), keep=True)
    assert quick_run(GREETING, find_cluster(), keep=True) == first
    forget(first.token)
    assert len(hpc.jobs()) == 1 and is_all_gone(hpc)


@pytest.mark.parametrize(("option", "words"), [("--hold", "it is held"), ("--partition=none", "refused the job")])
def test_a_run_that_cannot_start_says_why_and_is_cleared_away(hpc, monkeypatch, option, words):
    monkeypatch.setattr(quick, "_FIRST_WATCH_S", 0)
    hpc.configure(quick_args=[option])
    assert words in quick_run(GREETING, find_cluster()).obstacle
    assert not hpc.slurm("squeue", "-h").strip() and is_all_gone(hpc)


def test_work_beside_results_stays_on_their_cluster(hpc, tmp_path):
    job = submit(cavity(tmp_path / "case"))
    finished(job)
    before = contents(remote(job))
    hpc.configure(quick_runs="local")
    with open_records() as records:
        beside = records.all()
    result = quick_run(QuickWork("test", 'tail -n 2 "${beside[0]}/log.icoFoam"', beside=beside), find_cluster())
    assert result.output.strip() == "End" and len(hpc.jobs()) == 2
    assert contents(remote(job)) == before and len(list_jobs().jobs) == 1


def test_a_place_that_does_not_exist_is_named(hpc):
    hpc.configure(quick_runs="debug")
    with pytest.raises(RunbackError, match="no cluster named 'debug'"):
        quick_run(GREETING, find_cluster())
