"""What ssh would log in with on this machine. Finding out opens no connection."""

import hashlib
import os
import sys
from contextlib import suppress
from dataclasses import dataclass

from runback import process
from runback.cluster import ssh
from runback.settings import Cluster

_PATIENCE_S = 10


@dataclass(frozen=True)
class SshSetup:
    means: str
    """A digest of the settings, the key files, the agent's keys and the Kerberos tickets."""
    control_path: str
    open_login: str
    """Tells one shared login from the next. It is empty while there is none."""
    lacking: list[str]
    """The lines that the SSH config needs for a shared login that lasts."""
    mutes_proxy: bool
    """With ControlPersist, ssh throws away what the ssh to a jump host says."""


def read_setup(cluster: Cluster) -> SshSetup:
    listed = _output(ssh.ssh_command(cluster, "-G"))
    rows = [(name, value) for name, _, value in (line.partition(" ") for line in listed.splitlines())]
    settings = dict(rows)
    keys = [_stamp(path) for name, path in rows if name in ("identityfile", "certificatefile")]
    means = (listed, keys, _output(["ssh-add", "-L"]), _output(["klist"]))
    control_path = "" if sys.platform == "win32" else settings.get("controlpath", "")
    persists = settings.get("controlpersist", "no") != "no"
    needed = {"ControlMaster auto": settings.get("controlmaster") != "false", "ControlPersist 12h": persists}
    return SshSetup(
        means=hashlib.sha256(repr(means).encode()).hexdigest(),
        control_path=control_path,
        open_login=_master(cluster) if control_path else "",
        lacking=[line for line, is_set in needed.items() if not is_set],
        mutes_proxy=bool(control_path) and persists and bool({"proxyjump", "proxycommand"} & settings.keys()),
    )


def _master(cluster: Cluster) -> str:
    """ssh answers with the id of the process that holds the shared login."""
    done = process.run(ssh.ssh_command(cluster, "-O", "check"), timeout_s=_PATIENCE_S)
    return process.last_line(done.stderr) if done.exit_code == 0 else ""


def _output(command: list[str]) -> str:
    try:
        return process.run(command, env=ssh.ssh_environment(), timeout_s=_PATIENCE_S).stdout
    except OSError:  # It is not installed.
        return ""


def _stamp(key: str) -> list[int]:
    """Changes when the key or its certificate is replaced, or has its permissions mended."""
    stamps = []
    for path in (key, f"{key}-cert.pub"):
        with suppress(OSError):
            status = os.stat(os.path.expanduser(path))
            stamps += [status.st_mtime_ns, status.st_mode]
    return stamps
