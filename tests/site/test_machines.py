"""The site is what the other tests take it for."""

import subprocess

import pytest

from tests.support import eventually

pytestmark = pytest.mark.slow


def test_only_home_is_shared(real_site):
    real_site.as_user("touch /tmp/private shared")
    assert real_site.as_user("srun -N2 ls /tmp/private shared 2>/dev/null", check=False).split() == ["shared"] * 2
    assert (real_site.home / "shared").exists()


def test_a_fresh_login_fails_and_is_counted(real_site):
    login = ["ssh", "-F", real_site.ssh_config, "-oBatchMode=yes", "hpc", "true"]
    before = real_site.failed_logins()
    assert subprocess.run(login).returncode == 0
    real_site.end_shared_login()
    assert subprocess.run(login).returncode == 255
    eventually(lambda: real_site.failed_logins() == before + 1)


def test_a_job_on_a_failed_node_runs_again(real_site):
    job = real_site.as_user("sbatch --parsable -N2 --wrap 'sleep 600'")
    eventually(lambda: real_site.sacct(job, "State") == [{"State": "RUNNING"}])
    real_site.fail_node("node2")
    real_site.boot_node("node2")
    eventually(lambda: [row["State"] for row in real_site.sacct(job, "State")] == ["NODE_FAIL", "RUNNING"], 90)
