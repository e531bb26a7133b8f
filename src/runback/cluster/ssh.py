"""The system's OpenSSH client: how it is called, and what its failures mean."""

import os
import re
import shlex
import shutil
import subprocess
import sys

from runback.errors import RunbackError, Unreachable
from runback.settings import Cluster


class NoLogin(Unreachable):
    """ssh never got as far as a shell, so nothing ran."""


CONNECT_TIMEOUT_S = 90
KEEPS_TIME = sys.platform != "win32"
"""Windows' ssh before 8.6 waits out its whole ConnectTimeout, even once it is connected."""

# No Control* option: Windows' ssh breaks on them, and elsewhere the user's own shared connection is picked up.
_OPTIONS = (
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    *([f"ConnectTimeout={CONNECT_TIMEOUT_S}"] if KEEPS_TIME else []),
    "ServerAliveInterval=15",
    "ServerAliveCountMax=4",
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
    "LogLevel=INFO",  # Under QUIET, a refusal would look like a broken connection.
)

SHARED_LOGIN_IS_FULL = "Session open refused by peer"
_PROXY_GAVE_UP = r"(?s:(kex_exchange_identification|banner exchange).* UNKNOWN port)"
_REFUSED = r"Permission denied \(|Too many authentication failures"
_WANTS_TYPING = r"Permission denied \((keyboard-interactive|password)|partial success"
_CHECK_THE_NETWORK = "Check the network, the VPN and the port, then try again."
_FAILURES: tuple[tuple[str, type[Unreachable], str, str], ...] = (
    (
        r"HOST IDENTIFICATION HAS CHANGED|host key for .* has changed",
        NoLogin,
        "The host key of {host} has changed.",
        "Ask the site whether it replaced the key. Only then remove the old one from known_hosts and run `{login}`.",
    ),
    (
        r"Host key verification failed",
        NoLogin,
        "The host key of {host} is not known on this machine.",
        "Run `{login}` once in a terminal, compare the fingerprint with the site's, and accept it.",
    ),
    (
        rf"{SHARED_LOGIN_IS_FULL}(?s:.*)({_REFUSED}|{_PROXY_GAVE_UP})",
        NoLogin,
        "The shared login to {host} is full: the site limits the sessions on one connection (MaxSessions).",
        "Close some of the terminals, editors or transfers that use it, or let other calls end. Then try again.",
    ),
    (
        r'Load key ".*\.pub"',
        NoLogin,
        "The key file is the public half of a key, and no agent holds the private half.",
        "Name the file without `.pub`.",
    ),
    (
        r"Load key .*(invalid format|error in libcrypto)",
        NoLogin,
        "ssh can't read the key file.",
        "Save the key again in OpenSSH's format, with Unix line ends and a final newline. PuTTYgen converts a .ppk.",
    ),
    (
        r"UNPROTECTED PRIVATE KEY|bad permissions",
        NoLogin,
        "ssh ignores the key file, because others can read it.",
        "Make the key readable only by you: with chmod 600, or on Windows under Properties > Security.",
    ),
    (
        _WANTS_TYPING,
        NoLogin,
        "{host} asks for a password or a second factor (2FA), and Runback never prompts.",
        "Set `ControlMaster auto`, a `ControlPath` and `ControlPersist 12h` for it in your SSH config, then run "
        "`{login}` once in a terminal; Runback shares that connection. On Windows this needs WSL.",
    ),
    (
        _REFUSED,
        NoLogin,
        "{host} refused the key: it is wrong, has expired, or has a passphrase.",
        "Renew the key if the site's keys expire, or add it to the agent with ssh-add; `{login}` must work without "
        "a prompt. If the site wants a password or a second factor (2FA), keep a ControlMaster connection open.",
    ),
    (
        r"Bad configuration option|terminating, \d+ bad configuration|Bad owner or permissions",
        NoLogin,
        "ssh rejects its config file.",
        "Correct the SSH config until `{login}` works.",
    ),
    (
        r"Could not resolve hostname",
        NoLogin,
        "The name of {host} could not be resolved.",
        "Check the spelling of user_host, the network and the VPN.",
    ),
    (
        r"connect to host",
        NoLogin,
        "{host} could not be reached.",
        _CHECK_THE_NETWORK,
    ),
    (
        _PROXY_GAVE_UP,
        Unreachable,
        "The jump host or proxy did not get through to {host}.",
        "Check the network, the VPN, and that `{login}` works. Then try again.",
    ),
    (r"", Unreachable, "The connection to {host} broke.", "Check that `{login}` works, then try again."),
)


def ssh_command(cluster: Cluster, *flags: str) -> list[str]:
    """Everything up to the remote command."""
    program = shutil.which("ssh")
    if program is None:
        raise RunbackError("There is no `ssh` on this machine's PATH.", "Install the OpenSSH client.")
    for setting, path in (("key_path", cluster.key_path), ("ssh_config", cluster.ssh_config)):
        if path and not os.path.exists(path):
            raise RunbackError(f"The {setting} {path} does not exist.", f"Correct {setting}.")
    options = [*_OPTIONS, *(["IdentitiesOnly=yes"] if cluster.key_path else [])]
    flags += (*(f"-o{option}" for option in options), *_login_flags(cluster))
    return [program, "-T", *flags, "--", cluster.user_host]


def ssh_environment() -> dict[str, str] | None:
    """Without ProgramData, which some MCP clients don't pass on, Windows' ssh exits and gives no reason."""
    if sys.platform != "win32" or os.environ.get("PROGRAMDATA"):
        return None
    return {**os.environ, "PROGRAMDATA": os.environ.get("SYSTEMDRIVE", "C:") + "\\ProgramData"}


def no_greeting(cluster: Cluster, seconds: float) -> Unreachable:
    """For when our own timer has run out. That is no `NoLogin`, since the greeting may have been lost on its way."""
    problem = f"{cluster.user_host} could not be reached within {seconds} s."
    return Unreachable(problem, _CHECK_THE_NETWORK)


def ssh_failure(cluster: Cluster, stderr: str) -> Unreachable:
    kind, message, remedy = next(row[1:] for row in _FAILURES if re.search(row[0], stderr))
    words = {"host": cluster.user_host or "the local shell", "login": login_command(cluster)}
    return kind(message.format(**words), remedy.format(**words), log=stderr.strip()[-1000:])


def is_refusal(stderr: str) -> bool:
    """Whether the site has counted a failed login."""
    return bool(re.search(_REFUSED, stderr))


def proxy_gave_up(stderr: str) -> bool:
    return bool(re.search(_PROXY_GAVE_UP, stderr))


def wants_typing(stderr: str) -> bool:
    return bool(re.search(_WANTS_TYPING, stderr))


def login_command(cluster: Cluster) -> str:
    """As the user would type it."""
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join(["ssh", *_login_flags(cluster), cluster.user_host])


def _login_flags(cluster: Cluster) -> list[str]:
    flags = {"-F": cluster.ssh_config, "-p": cluster.port, "-i": cluster.key_path}
    return [str(word) for flag, value in flags.items() if value for word in (flag, value)]
