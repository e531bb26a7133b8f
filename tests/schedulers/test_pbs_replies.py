"""What OpenPBS 23.06 really printed, less the attributes that nothing reads. A job's name there says what it shows."""

import subprocess
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from runback.cluster.schedulers import Attempt, Outlook
from runback.cluster.schedulers.pbs import SCHEDULER
from tests.schedulers.pbs import REPLIES

PLAYBACK = """
timeout() { "${@:2}"; }
id() { echo $ME; }
qselect() { echo 25.pbs01; }
pbsnodes() { cat nodes.txt; }
qstat() {
    case $* in
    *-B*) cat server.txt ;;
    *-Q*) cat queues.txt ;;
    '-x -E'*) cat history.txt ;;
    -E*) cat jobs.txt ;; # Without -E, PBS connects once for each job.
    esac
}
"""


def printed(command, user="alice"):
    script = f"export TZ=UTC ME={user}\n{PLAYBACK}\n{SCHEDULER.functions()}\n{command}"
    return subprocess.run(["bash", "-c", script], cwd=REPLIES, capture_output=True, text=True, check=True).stdout


def queues(user="alice"):
    return {queue.name: queue for queue in SCHEDULER.site_layout(printed("describe_site", user)).partitions}


@pytest.mark.parametrize(
    ("name", "outlook", "why"),
    [
        ("alone", Outlook.NEVER, "it alone asks for more"),
        ("huge", Outlook.NEVER, "more than its queue's nodes have"),
        ("held", Outlook.BLOCKED, "it is held"),
        ("stopped", Outlook.BLOCKED, "its queue is stopped"),
        ("top", Outlook.IN_TURN, "too few nodes are free"),
        ("dependent", Outlook.IN_TURN, "another job"),
        ("later", Outlook.IN_TURN, "start later"),
    ],
)
def test_why_a_job_waits(name, outlook, why):
    (row,) = SCHEDULER.queue_rows(printed("list_jobs"))[name]
    wait = SCHEDULER.wait_of(row)
    assert (row.state, wait.outlook) == ("WAITING", outlook)
    assert why in wait.why


def test_states_and_starts():
    rows = {name: row for name, (row,) in SCHEDULER.queue_rows(printed("list_jobs")).items()}
    assert [rows[name].state for name in ("running", "suspended")] == ["RUNNING", "SUSPENDED"]
    assert rows["later"].starts == datetime(2027, 1, 1, 23, 59, tzinfo=UTC).timestamp()
    assert rows["estimated"].starts == datetime(2027, 1, 1, 4, 41, 45, tzinfo=UTC).timestamp()
    assert rows["huge"].starts is None


def test_a_deleted_job_is_cancelled_though_its_exit_status_is_zero():
    history = printed("past_jobs '' 23.pbs01")
    jobs = [("23.pbs01", "deleted"), ("24.pbs01", "overdue"), ("34.pbs01", "unstarted"), ("23.pbs01", "theirs")]
    assert [SCHEDULER.state_in_accounts(history, *job) for job in jobs] == ["CANCELLED", "TIMEOUT", "CANCELLED", None]
    assert [SCHEDULER.attempts_in_accounts(history, *job) for job in jobs] == [[Attempt(4, 2)], [Attempt(3, 1)], [], []]


def test_other_ends_in_the_history():
    history = "8.a|FINISHED|-27|93|2|00:00:09|1|case.abc\n9.a|MOVED||92||||case.abc"
    assert SCHEDULER.state_in_accounts(history, "8.a", "abc") == "OUT_OF_MEMORY"
    assert SCHEDULER.state_in_accounts(history, "9.a", "abc") == "OTHER"
    assert SCHEDULER.attempts_in_accounts(history, "8.a", "abc") == []


def test_the_queues_and_their_limits():
    found = queues()
    work, small = found["workq"], found["small"]
    assert (work.default, work.nodes, work.cpus_per_node, work.memory_mb, work.max_cpus) == (True, 1, 32, 24102, None)
    assert (small.default, small.max_seconds, small.max_cpus) == (False, 3600, 2)
    assert [found[name].state for name in ("workq", "closed", "stopped")] == ["up", "disabled", "stopped"]
    assert [name for name, queue in found.items() if not queue.allowed] == ["staff"]
    assert found["route"].nodes is None


def test_a_user_whom_the_site_names_has_limits_of_their_own():
    found = queues("other")
    assert found["staff"].allowed
    assert found["small"].max_cpus == 4


@pytest.mark.parametrize(
    ("request_", "of_the_queue", "cores"),
    [
        ("walltime=60", {}, 1),
        ("select=2:ncpus=8:mpiprocs=1+ncpus=3", {}, 19),
        ("nodes=2:ppn=4:cpp=2", {}, 16),
        ("ncpus=6,mpiprocs=2", {}, 6),
        ("select=2:ncpus=4,place=scatter:excl", {}, 64),
        ("select=2:ncpus=4,place=pack:exclhost", {}, 32),
        ("select=2:ncpus=4", {"whole_nodes": True}, 64),
        ("select=2:ncpus=4,place=excl", {"cpus_per_node": None}, None),
        ("select=2+ncpus=1", {"default_cpus": 16}, 33),
        ("select=2:ncpus=many", {}, None),
    ],
)
def test_the_most_cores_that_a_job_may_be_charged_for(request_, of_the_queue, cores):
    layout = SCHEDULER.site_layout(printed("describe_site"))
    layout = replace(layout, partitions=[replace(queue, **of_the_queue) for queue in layout.partitions])
    assert SCHEDULER.most_cores(SCHEDULER.parse_options(["-l", request_], "here"), layout) == cores


def test_a_routed_job_is_charged_as_in_the_queue_that_runs_it():
    layout = SCHEDULER.site_layout(printed("describe_site"))
    layout = replace(layout, partitions=[replace(each, whole_nodes=each.name == "small") for each in layout.partitions])
    assert [SCHEDULER.most_cores({"q": name}, layout) for name in ("route", "workq", "elsewhere")] == [32, 1, 1]


@pytest.mark.parametrize(
    ("refusal", "reason"),
    [
        ("qsub: Unauthorized Request \n", "Unauthorized Request"),
        ("qsub: illegal -N value\nusage: qsub [-a date_time]\n\t[-C directive_prefix]\n", "illegal -N value"),
        (
            "qsub: Job refused by the site.\nThe limit for project poor is 100 core hours.\nSee the user guide.\n",
            "Job refused by the site. The limit for project poor is 100 core hours. See the user guide",
        ),
        ("Welcome\n=====\nwalltime limit: 24 h\nqsub: Job rejected\n", "walltime limit: 24 h. Job rejected"),
    ],
)
def test_a_refusal_is_quoted_with_its_limit(refusal, reason):
    """The last is typed, as a site's wrapper might print it."""
    assert SCHEDULER.refusal_reason(refusal) == reason


@pytest.mark.parametrize(
    ("command", "reply", "code"),
    [
        ("qsub -f -N a -q nowhere job.sh", "qsub: Unknown queue", 170),
        ("qsub -f -N a -q closed job.sh", "qsub: Queue is not enabled", 173),
        ("qsub -f -N a -l foo=1 job.sh", "qsub: Unknown resource Resource_List.foo", 187),
        ("qstat -Qf nowhere", "qstat: Unknown queue nowhere", 170),
        ("qstat -f 9999.pbs01", "qstat: Unknown Job Id 9999.pbs01", 153),
        ("qstat -x -f 9999.pbs01", "qstat: PBS is not configured to maintain job history 9999.pbs01", 0),
        ("qdel 9999.pbs01", "qdel: Unknown Job Id 9999.pbs01", 153),
    ],
)
def test_the_stand_in_answers_as_pbs_did(pbs_commands, tmp_path, command, reply, code):
    (tmp_path / "job.sh").write_text("true\n")
    name, *args = command.split()
    done = subprocess.run([pbs_commands / name, *args], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stderr.strip(), done.returncode) == (reply, code)
