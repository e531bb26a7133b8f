"""`max_core_hours` holds for every way to queue work."""

import pytest

from runback.jobs.submit.quick import QuickWork, quick_run
from runback.settings import find_cluster
from tests.cluster.fixtures import write_config
from tests.foam.jobs.support import cavity, ended, submit, submit_many, tool
from tests.study.support import NU, probed_cavity, study_file
from tests.support import reports

AN_HOUR = ["--time=60", "--partition=parked"]


@pytest.fixture
def lab(hpc):
    hpc.configure(max_core_hours=2, sbatch_args=AN_HOUR)
    return hpc


def is_untouched(hpc):
    return not hpc.jobs() and not list(hpc.base.iterdir())


def test_a_case_is_refused_with_the_sum_and_its_own_directives_count(lab, tmp_path):
    case = cavity(tmp_path / "case", "#SBATCH -n 2 -c 2\nicoFoam")
    report = submit(case)
    assert (report["ok"], report["retryable"]) == (False, False)
    assert "may cost 4 core-hours (1 job of 4 cores for 01:00:00), and max_core_hours is 2" in report["summary"]
    status, (ran, *_) = reports("foam", "run", case, "--no-check")
    assert status and "4 core-hours" in str(ran)
    assert is_untouched(lab)
    assert submit(case, sbatch_args=["--time=30"])["status"] == "submitted"


@pytest.mark.parametrize(
    ("options", "said"),
    [([], "no time limit"), (["-t 0"], "no time limit"), (["-t 1", "--cpus-per-gpu=8"], "how many cores")],
)
def test_a_cost_that_cannot_be_known_is_refused(hpc, tmp_path, options, said):
    hpc.configure(max_core_hours=1000)
    report = submit(cavity(tmp_path / "case"), sbatch_args=options)
    assert said in report["summary"] and "`sbatch_args`" in report["next_steps"][0]
    assert is_untouched(hpc)


def test_a_batch_is_summed_and_jobs_found_again_are_free(lab, tmp_path):
    cases = [cavity(tmp_path / name) for name in "abcde"]
    assert "3 jobs of 1 core" in str(submit_many(cases[:3])) and is_untouched(lab)
    assert submit_many(cases[:2])["counts"] == {"submitted": 2}
    assert submit_many(cases)["counts"] == {"submitted": 2, "error": 3}
    assert submit_many(cases[:4])["counts"] == {"submitted": 4}
    assert len(lab.jobs()) == 4


def test_a_study_is_summed(lab, tmp_path):
    probed_cavity(tmp_path)
    study = study_file(tmp_path, f'[vary]\n"{NU}" = [0.01, 0.02, 0.03]')
    status, (report,) = reports("foam", "study", study)
    assert status and "3 core-hours" in report["summary"] and is_untouched(lab)


def test_a_continuation_is_held_to_a_limit_that_was_set_since(hpc, tmp_path):
    case = cavity(tmp_path / "case", "exit 1")
    job = ended(submit(case, sbatch_args=["--time=180"]))
    hpc.configure(max_core_hours=2, remote_base_dir="elsewhere")
    assert "3 core-hours" in submit(case, continue_from=job["job_id"], sbatch_args=["--time=180"])["summary"]
    assert len(hpc.jobs()) == 1


@pytest.mark.parametrize("code", ["print(1)", "import numpy"])
def test_python_is_refused_before_its_packages_are_sent(lab, tmp_path, code):
    (tmp_path / "work.py").write_text(f"#SBATCH --cpus-per-task=3\n{code}\n")
    status, (report,) = reports("py", "run", tmp_path / "work.py", "--cluster", "lab")
    assert status and "3 core-hours" in report["summary"]
    assert not lab.jobs() and not list(lab.base.rglob("numpy"))


def test_trials_and_quick_runs_count(lab, tmp_path):
    report = submit(cavity(tmp_path / "case"), sbatch_args=["--time=120"], trial="before")
    assert "1 job of 1 core for 02:00:00, 1 quick run of 1 core for 00:06:20" in report["summary"]
    long_work = QuickWork("test", "true", seconds=3540, ranks=3)
    assert "3 core-hours" in quick_run(long_work, find_cluster()).obstacle
    assert is_untouched(lab)
    lab.configure(max_core_hours=2, quick_runs="login")
    assert quick_run(long_work, find_cluster()).exit_code == 0


def test_a_tool_can_lower_the_files_limit_and_never_raise_it(lab, tmp_path):
    assert "can't be raised" in tool("configure_cluster", max_core_hours=3)["summary"]
    assert tool("configure_cluster", max_core_hours=1)["cluster"]["max_core_hours"] == 1
    assert tool("configure_cluster", max_core_hours=2)["cluster"]["max_core_hours"] == 2
    login = {"ssh_config": lab.daemons.ssh_config, "remote_base_dir": lab.base}
    for renamed in ({"cluster": "other", "user_host": "hpc"}, {"cluster": "lab", "user_host": "root@hpc"}):
        assert tool("configure_cluster", **login, **renamed)["cluster"]["max_core_hours"] == 2
        assert "3 core-hours" in submit(cavity(tmp_path / renamed["cluster"]), sbatch_args=["-t 180"])["summary"]


def test_the_user_can_raise_the_limit_while_the_server_runs(lab, tmp_path):
    tool("configure_cluster")
    lab.configure(max_core_hours=3)
    assert submit(cavity(tmp_path / "case"), sbatch_args=["-t 180"])["status"] == "submitted"


def test_a_machine_with_no_scheduler_cannot_keep_a_budget(runback_home, tmp_path):
    write_config(runback_home / "config.toml", "local", {"max_core_hours": 5})
    assert "no time limit" in submit(cavity(tmp_path / "case"), cluster="local", sbatch_args=["-t 1"])["summary"]


@pytest.mark.parametrize("value", [-1, True, "lots", "nan"])
def test_a_limit_must_be_a_number(runback_home, value):
    write_config(runback_home / "config.toml", "local", {"max_core_hours": value})
    assert "max_core_hours of cluster 'local' is wrong" in reports("foam", "site")[1][0]["summary"]


def test_a_sum_just_above_the_limit_does_not_read_as_the_limit(lab, tmp_path):
    assert "may cost 2.001 core-hours" in submit(cavity(tmp_path / "case"), sbatch_args=["-t2:00:01"])["summary"]
