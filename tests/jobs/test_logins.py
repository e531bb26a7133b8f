"""Logins that fail, against the real sshd, and settings that come by other ways than the config file."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from runback.cluster.health import check_cluster
from runback.foam.workload import OPENFOAM_PROBE
from runback.settings import find_cluster
from tests.foam.jobs.support import cavity, finished, monitor, submit, tool, wrap_ssh
from tests.openfoam import setup_lines
from tests.support import reports


def configure(hpc, ssh_config, **settings):
    hpc.config.unlink(missing_ok=True)
    return tool("configure_cluster", user_host="hpc", remote_base_dir=hpc.base, ssh_config=ssh_config, **settings)


def edited_config(hpc, tmp_path, first_lines):
    (tmp_path / "ssh_config").write_text(f"{first_lines}\n{hpc.daemons.ssh_config.read_text()}")
    return tmp_path / "ssh_config"


def test_a_tested_login_becomes_the_default(hpc, tmp_path):
    report = configure(hpc, hpc.daemons.ssh_config, poll_seconds=20)
    assert report["status"] == "configured"
    assert tool("configure_cluster", setup=setup_lines())["warnings"] == []
    job = submit(cavity(tmp_path / "case"))
    assert job["next_poll_seconds"] == 20
    finished(job)


@pytest.mark.parametrize(("known", "words"), [(False, "not known"), (True, "has changed")])
def test_host_keys_are_checked_whatever_the_ssh_config_says(hpc, tmp_path, known, words):
    another_key = hpc.daemons.key.with_suffix(".pub").read_text()
    (tmp_path / "hosts").write_text(f"[127.0.0.1]:{hpc.daemons.port} {another_key}" if known else "")
    report = configure(
        hpc, edited_config(hpc, tmp_path, f"StrictHostKeyChecking no\nUserKnownHostsFile {tmp_path}/hosts")
    )
    assert report["status"] == "error"
    assert report["error_category"] == "host_unreachable"
    assert words in report["summary"]
    assert submit(tmp_path)["status"] == "needs_input"


def test_a_refused_key_gets_the_hint_about_expiry_and_is_never_shown(hpc, tmp_path, runback_home):
    hpc.daemons.start_sshd("AuthorizedKeysFile none")
    hpc.configure(key_path=str(hpc.daemons.key))
    report = submit(cavity(tmp_path / "case"))
    assert "expired" in report["summary"]
    secret = hpc.daemons.key.read_text().splitlines()[3]
    pasted = tool("configure_cluster", key_path=hpc.daemons.key.read_text())
    assert pasted["status"] == "error"
    assert secret not in json.dumps([report, pasted])
    assert not any(secret.encode() in path.read_bytes() for path in runback_home.rglob("*") if path.is_file())


@pytest.mark.parametrize(("name", "remedy"), [("key.pub", "without `.pub`"), ("key", "Unix line ends")])
def test_a_key_file_that_ssh_cannot_use_is_named_as_such(hpc, tmp_path, name, remedy):
    (tmp_path / "key").write_bytes(hpc.daemons.key.read_bytes().replace(b"\n", b"\r\n"))
    (tmp_path / "key").chmod(0o600)
    if name.endswith(".pub"):
        (tmp_path / name).write_text(hpc.daemons.key.with_suffix(".pub").read_text())
    config = tmp_path / "ssh_config"
    config.write_text(re.sub(r"(?m)^\s*IdentityFile .*", "", hpc.daemons.ssh_config.read_text()))
    assert remedy in configure(hpc, config, key_path=str(tmp_path / name))["next_steps"][0]


def test_a_site_with_a_second_factor_works_through_the_users_own_connection(hpc, tmp_path):
    config = edited_config(hpc, tmp_path, f"ControlPath {hpc.daemons.folder}/master")
    master = ["ssh", "-F", config, "hpc"]
    subprocess.run([*master, "-M", "-N", "-f"], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        hpc.daemons.start_sshd("PasswordAuthentication yes", "AuthenticationMethods publickey,password")
        refused = configure(hpc, hpc.daemons.ssh_config)
        assert "2FA" in refused["summary"]
        assert "ControlMaster" in refused["next_steps"][0]
        assert configure(hpc, config)["status"] == "configured"
    finally:
        subprocess.run([*master, "-O", "exit"], capture_output=True)


def test_the_variables_alone_give_a_cluster_whose_bashrc_loads_openfoam(hpc, tmp_path, monkeypatch):
    hpc.config.unlink()
    (hpc.daemons.home / ".bashrc").write_text(setup_lines())
    wrap_ssh(
        tmp_path / "bin",
        monkeypatch,
        f'exec "$real" -F /dev/null -oUserKnownHostsFile={hpc.daemons.folder}/known_hosts "$@"',
    )
    for name, value in {"USER_HOST": "root@127.0.0.1", "PORT": hpc.daemons.port, "KEY": hpc.daemons.key}.items():
        monkeypatch.setenv(f"METAOPENFOAM_HPC_{name}", str(value))
    case = cavity(tmp_path / "case")
    assert submit(case)["missing"] == ["remote_base_dir"]
    monkeypatch.setenv("METAOPENFOAM_HPC_REMOTE_BASE", str(hpc.base))
    finished(submit(case))


def test_each_thing_that_a_cluster_lacks_comes_with_its_remedy(hpc):
    def lacking():
        return [check.name for check in check_cluster(find_cluster(), OPENFOAM_PROBE) if not check.ok and check.remedy]

    assert lacking() == []
    hpc.configure(remote_base_dir="/proc/runs", setup="PATH=/nowhere")
    hpc.wrap("squeue", "exit 1")
    assert lacking() == ["scheduler", "base folder", "setup"]
    assert "/proc/runs" in check_cluster(find_cluster(), OPENFOAM_PROBE)[2].detail
    hpc.daemons.stop("sshd")
    assert lacking() == ["login"]


def test_slurm_may_come_from_the_setup_lines(hpc, tmp_path):
    (tmp_path / "tools").mkdir()
    for program in Path("/usr/bin").iterdir():
        if program.name not in ("sbatch", "squeue"):
            (tmp_path / "tools" / program.name).symlink_to(program)
    for name in (".bashrc", ".bash_profile"):
        (hpc.daemons.home / name).write_text(f"PATH={tmp_path}/tools\n")
    case = cavity(tmp_path / "case")
    hpc.configure(setup="")
    assert "no sbatch" in submit(case)["summary"]
    hpc.configure(setup=f"PATH=/usr/bin\n{setup_lines()}")
    finished(submit(case))


def failed_logins(hpc):
    return (hpc.daemons.folder / "sshd.log").read_text().count(" authenticating user ")


def test_a_refused_key_is_tried_again_only_once_it_has_changed_or_by_a_new_command(hpc, tmp_path):
    job = submit(cavity(tmp_path / "case", "sleep 600\n"))
    hpc.daemons.start_sshd("AuthorizedKeysFile none")
    before = failed_logins(hpc)
    for report in (monitor(job, wait_s=600), monitor(job), submit(cavity(tmp_path / "next"))):
        assert "refused the key" in report["summary"]
    assert failed_logins(hpc) == before + 1

    hpc.daemons.start_sshd()
    assert "configure_cluster tries once more" in monitor(job)["next_steps"][0]
    hpc.daemons.key.touch()
    assert monitor(job)["status"] in ("queued", "running")

    hpc.daemons.start_sshd("AuthorizedKeysFile none")
    assert monitor(job)["status"] == "unknown"
    hpc.daemons.start_sshd()
    assert reports("foam", "status", job["job_id"])[1][0]["status"] in ("queued", "running")


def test_a_quiet_ssh_config_hides_no_refusal(hpc, tmp_path):
    hpc.daemons.start_sshd("AuthorizedKeysFile none")
    assert "refused the key" in configure(hpc, edited_config(hpc, tmp_path, "LogLevel QUIET"))["summary"]


def test_a_wait_outlasts_a_network_fault(hpc, tmp_path, monkeypatch):
    job = submit(cavity(tmp_path / "case"))
    monkeypatch.setattr("runback.jobs.monitor.QUERY_EVERY_S", 3)
    once = 'mkdir "$here/failed" 2>/dev/null && set -- -oProxyCommand=false "$@"\nexec "$real" "$@"'
    folder = wrap_ssh(tmp_path / "bin", monkeypatch, once)
    finished(job)
    assert (folder / "failed").exists()
