"""A site may ban a user after a few failed logins, so one that was refused is not repeated.

Every process of Runback reads the same note of a refusal. It holds until something has changed that the login rests on:
the SSH config, a key, the agent, a Kerberos ticket or the shared login. Meanwhile only the shared login is used.
"""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from runback import calls
from runback.cluster import ssh
from runback.cluster.ssh_setup import SshSetup, read_setup
from runback.errors import RunbackError, Unreachable
from runback.folders import cache_dir
from runback.settings import Cluster
from runback.stored import Format
from runback.wording import ask_user, either

_NOTE = Format("note on a failed login")
_LONGEST_TURN_S = 5
_NOT_REPEATED = (
    "Sites ban those who keep failing, so Runback won't repeat this login as it is; "
    f"{either('configure_cluster', '`runback doctor`')} tries once more."
)


class LoginRefused(ssh.NoLogin):
    """Only the user can put it right, so waiting is of no use."""


class Login:
    """One attempt, for which ssh gets the `options`."""

    def __init__(self, cluster: Cluster) -> None:
        self.options: list[str] = []
        self._cluster = cluster
        self._follows_unheard_failure = False

    def heed_note(self) -> None:
        """Raises if the site has refused this very login."""
        if not (note := self._read_note()):
            return
        setup = read_setup(self._cluster)
        if not ssh.is_refusal(note["stderr"]):
            self._follows_unheard_failure = True
            self.options = [] if setup.open_login else ["-oControlPath=none"]  # Then the jump host can be heard.
        elif not _still_holds(note, setup):
            forget(self._cluster)
        elif setup.open_login:
            # If the shared login is full, ssh would fall back on a new one. Its proxy now leads nowhere.
            self.options = ["-S", setup.control_path, "-oControlMaster=no", "-oProxyCommand=false"]
        else:
            error = _refusal(self._cluster, note["stderr"], setup)
            calls.progress(f"{error} {error.remedy}")  # A study or `foam run` goes on waiting, for the user to act.
            raise error

    def worked(self) -> None:
        if self._follows_unheard_failure:
            forget(self._cluster)

    def failure(self, stderr: str) -> Unreachable:
        if ssh.is_refusal(stderr):
            setup = read_setup(self._cluster)
            self._write_note(stderr, setup)
            if not (setup.open_login and ssh.SHARED_LOGIN_IS_FULL in stderr):
                return _refusal(self._cluster, stderr, setup)
        elif ssh.proxy_gave_up(stderr) and not self.options and (setup := read_setup(self._cluster)).mutes_proxy:
            self._write_note(stderr, setup)
        return ssh.ssh_failure(self._cluster, stderr)

    def _read_note(self) -> dict[str, Any] | None:
        try:
            return _NOTE.read(_note_of(self._cluster))
        except (OSError, RunbackError):
            return None

    def _write_note(self, stderr: str, setup: SshSetup) -> None:
        note = {"time": time.time(), "stderr": stderr, "means": setup.means, "open_login": setup.open_login}
        with suppress(OSError):  # A full disk must not hide the refusal.
            _NOTE.write(_note_of(self._cluster), note)


@contextmanager
def logging_in(cluster: Cluster) -> Iterator[Login]:
    """Logins take turns, or calls made side by side would each be refused. Nobody waits long for a slow one."""
    with ExitStack() as turn:
        with suppress(OSError):  # The lock's timeout is one too.
            lock = FileLock(_note_of(cluster).with_suffix(".lock"))
            turn.enter_context(lock.acquire(_LONGEST_TURN_S, poll_interval=0.005))
        login = Login(cluster)
        login.heed_note()
        yield login


def forget(cluster: Cluster) -> None:
    """Allow one more try."""
    with suppress(OSError):
        _note_of(cluster).unlink()


def _note_of(cluster: Cluster) -> Path:
    login = (cluster.user_host, cluster.port, cluster.key_path, cluster.ssh_config, os.environ.get("SSH_AUTH_SOCK"))
    return cache_dir("logins") / hashlib.sha256(repr(login).encode()).hexdigest()[:16]


def _still_holds(note: dict[str, Any], setup: SshSetup) -> bool:
    if setup.means != note["means"] or setup.open_login not in ("", note["open_login"]):
        return False
    # With no shared login to show it, we can't see that the site has put things right. So each command gets one try.
    return bool(setup.control_path) or note["time"] >= calls.COMMAND_BEGAN


def _refusal(cluster: Cluster, stderr: str, setup: SshSetup) -> LoginRefused:
    plain = ssh.ssh_failure(cluster, stderr.replace(ssh.SHARED_LOGIN_IS_FULL, ""))
    problem, remedy = str(plain), plain.remedy
    if setup.control_path and not setup.open_login:
        problem = f"The shared login has ended, or was never opened. {problem}"
        reopen = ask_user(f"run `{ssh.login_command(cluster)}` in a terminal")
        if setup.lacking:
            reopen += f", with {' and '.join(f'`{line}`' for line in setup.lacking)} in the SSH config"
        remedy = f"{reopen}." if ssh.wants_typing(stderr) else f"{reopen}. If the key alone should do: {remedy}"
    return LoginRefused(problem, f"{remedy} {_NOT_REPEATED}", log=plain.log)
