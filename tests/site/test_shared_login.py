"""A login that the site refused is never repeated, by anything. The site's own sshd does the counting."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from runback.cluster.shell import ask
from runback.errors import Unreachable
from runback.settings import find_cluster
from tests.foam.jobs.support import SERIAL, UNTIL_TOLD, cavity, download, finished, monitor, submit, tool
from tests.site.fixtures import configure_site
from tests.support import RUNBACK, eventually, reports

pytestmark = pytest.mark.slow

FOR_EVER = "blockMesh > log.blockMesh\nsleep 600\n"


@contextmanager
def failing(site, times, log="sshd.log"):
    before = site.failed_logins(log)
    yield
    eventually(lambda: site.failed_logins(log) >= before + times)
    assert site.failed_logins(log) == before + times


def log_in():
    """What went wrong, if anything."""
    try:
        ask(find_cluster(), [], "")
    except Unreachable as error:
        return error
    return None


def test_once_the_shared_login_has_ended_all_calls_together_try_once(real_site, tmp_path):
    job = submit(cavity(tmp_path / "case", FOR_EVER))
    real_site.end_shared_login()
    with failing(real_site, 1):
        status, (report,) = reports("foam", "status", job["job_id"], "--wait", 600, timeout=120)
        others = [monitor(job, wait_s=600), download(job), submit(cavity(tmp_path / "next"))]
    assert (status, report["ok"], report["status"]) == (3, None, "unknown")
    assert all("The shared login has ended" in each["summary"] for each in [report, *others])
    assert report["next_steps"][0].startswith(f"Run `ssh -F {real_site.ssh_config} hpc` in a terminal. ")
    assert "Control" not in report["next_steps"][0]

    with failing(real_site, 1):
        assert "The shared login has ended" in tool("configure_cluster")["summary"]
    real_site.open_shared_login()
    assert monitor(job)["status"] in ("queued", "running")


def test_with_no_login_no_job_is_said_to_run_and_with_a_new_one_it_is_followed_to_its_end(real_site, tmp_path):
    case = cavity(tmp_path / "case", f"{UNTIL_TOLD}\n{SERIAL}")
    job = submit(case)
    real_site.end_shared_login()
    repeat = submit(case)
    assert repeat["ok"] is False and "The shared login has ended" in repeat["summary"]
    assert monitor(job)["status"] == "unknown"
    real_site.open_shared_login()
    assert submit(case)["job_id"] == job["job_id"]
    real_site.as_user(f"touch {job['remote_case_dir']}/go")
    finished(job)


def test_calls_side_by_side_try_once(real_site):
    real_site.end_shared_login()
    with failing(real_site, 1), ThreadPoolExecutor(5) as pool:
        assert all(pool.map(lambda _: log_in(), range(5)))


def test_the_runner_tells_of_the_ended_login_and_tries_once(real_site, tmp_path):
    command = [*RUNBACK, "foam", "run", cavity(tmp_path / "case", FOR_EVER), "--no-check"]
    output = tmp_path / "output"
    with output.open("w") as file, failing(real_site, 1):
        process = subprocess.Popen(command, stdout=file, stderr=file, cwd=tmp_path)
        try:
            eventually(lambda: "(job " in output.read_text(), 90)
            real_site.end_shared_login()
            eventually(lambda: "The shared login has ended" in output.read_text(), 90)
        finally:
            process.terminate()
            process.wait()


def test_a_study_tells_of_the_ended_login_and_tries_once(real_site, tmp_path):
    cavity(tmp_path / "case", FOR_EVER)
    study = tmp_path / "study.toml"
    study.write_text('case = "case"\n[vary]\n"constant/transportProperties:nu" = [0.01, 0.02]\n')
    eventually(lambda: tool("run_openfoam_study", study_path=study, wait_s=1).get("variants"), 90)
    real_site.end_shared_login()
    with failing(real_site, 1):
        _, (report,) = reports("foam", "study", study, "--wait", 2)
    assert "The shared login has ended" in " ".join([report["summary"], *report["warnings"]]), report


def test_a_full_shared_login_is_named_and_used_again_once_it_has_room(real_site):
    hold = ["ssh", "-F", real_site.ssh_config, "hpc", "echo; cat"]
    terminals = [subprocess.Popen(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(10)]
    with failing(real_site, 1):
        for terminal in terminals:
            terminal.stdout.readline()
        for _ in range(2):
            assert "is full" in str(log_in())
        terminals.pop().communicate()
        eventually(lambda: not log_in())
        real_site.end_shared_login()
        assert "has ended" in str(log_in())
    for terminal in terminals:
        terminal.communicate()


def test_the_advice_names_only_the_settings_that_are_missing(real_site, runback_home, tmp_path):
    (tmp_path / "config").write_text(f"ControlPersist no\n{real_site.ssh_config.read_text()}")
    configure_site(real_site, runback_home, ssh_config=str(tmp_path / "config"))
    real_site.end_shared_login()
    assert ", with `ControlPersist 12h` in the SSH config." in log_in().remedy


def test_a_refusal_by_the_jump_host_is_heard_at_the_second_try(real_site):
    keys = real_site.home / ".ssh" / "authorized_keys"
    real_site.end_shared_login()
    keys.rename(keys.with_suffix(".off"))
    try:
        with failing(real_site, 2, "jump.log"):
            errors = [str(log_in()) for _ in range(4)]
    finally:
        keys.with_suffix(".off").rename(keys)
    assert "jump host" in errors[0]
    assert all("refused the key" in error for error in errors[1:])


def test_a_fault_beyond_the_jump_host_is_no_refusal(real_site):
    real_site.end_shared_login()
    real_site.admin("sh", "-c", "kill $(cat /run/sshd.pid)")
    try:
        eventually(lambda: not real_site.admin("ss", "-Hltn", "sport = 22"))
        tries = (real_site.folder / "log" / "jump.log").read_text().count("Accepted")
        assert all("did not get through" in str(log_in()) for _ in range(3))
        assert (real_site.folder / "log" / "jump.log").read_text().count("Accepted") == tries + 3
    finally:
        real_site.admin("/usr/sbin/sshd", "-E", "/var/log/sshd.log")
        eventually(lambda: real_site.admin("ss", "-Hltn", "sport = 22"))
    real_site.open_shared_login()
    assert log_in() is None
