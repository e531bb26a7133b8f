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
