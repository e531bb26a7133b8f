"""Run our shell scripts on a cluster, or on this machine, and read what they say.

The remote command is just `bash`, which any login shell can parse, and the script follows on its standard input.
Every message starts with a random marker, so the chatter of rc files is never taken for an answer.
"""

import contextvars
import posixpath
import shlex
import subprocess
import sys
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib import resources
from io import BufferedReader
from typing import IO

from runback import process
from runback.cluster import ssh
from runback.cluster.logins import logging_in
from runback.cluster.schedulers import scheduler_of
from runback.errors import RunbackError, Unreachable
from runback.settings import Cluster
from runback.text import as_text

Feed = Callable[[IO[bytes]], None]
"""Writes the data that a script reads from its descriptor 3."""

_ANSWER_TIMEOUT_S = 300
_DRAIN_S = 10
_SSH_FAILED = 255
# The empty line is a greeting. Profiles get no input to swallow, and `ps` shows nothing of the script.
_BOOTSTRAP = """echo; path_before=$PATH exec bash {login} -c 'IFS= read -rd "" s <&3 && eval "$s"' 3<&0 </dev/null\n"""


@dataclass(frozen=True)
class Message:
    kind: str
    fields: list[str]
    body: bytes

    def rows(self, width: int, errors: str = "surrogateescape") -> list[list[str]]:
        """Of a body in which a NUL ends each value."""
        values = self.body.decode(errors=errors).split("\0")[:-1]
        return [values[start : start + width] for start in range(0, len(values) - width + 1, width)]


@cache
def script_text(name: str, package: str = "runback.cluster") -> str:
    return (resources.files(package) / "scripts" / name).read_text(encoding="utf-8")


def assignments(**values: object) -> str:
    """Shell lines that set variables. A list becomes an array."""

    def quoted(value: object) -> str:
        return f"({' '.join(map(quoted, value))})" if isinstance(value, list | tuple) else shlex.quote(str(value))

    return "".join(f"{name}={quoted(value)}\n" for name, value in values.items())


def call(function: str, *args: object) -> str:
    """A shell line that calls one of our functions. Its arguments stay data, whatever they hold."""
    return shlex.join([function, *map(str, args)]) + "\n"


def ask(
    cluster: Cluster,
    scripts: Sequence[str],
    lines: str,
    *,
    feed: Feed | None = None,
    timeout_s: float | None = _ANSWER_TIMEOUT_S,
    on_interim: Callable[[list[Message]], None] = lambda _messages: None,
) -> list[Message]:
    """Load the scripts, run the lines, and return their messages. An answer that is cut short raises.

    The messages before each `say interim` go to `on_interim` at once, and are no part of the answer.
    """
    output = bytearray()
    with _started(cluster, scripts, lines, feed) as session:
        reading = (_collect, session, output, on_interim)
        reader = threading.Thread(target=contextvars.copy_context().run, args=reading, daemon=True)
        reader.start()
        if not process.wait(session.child, timeout_s):
            raise Unreachable(f"{cluster.user_host or cluster.name} did not answer in time.", "Try again later.")
        reader.join(_DRAIN_S)
    messages = session.messages(output)
    if not messages or messages[-1].kind != "end":
        raise session.failure(messages)
    return messages[:-1]


def absolute_base(cluster: Cluster) -> str:
    """The cluster's base folder. One given within the home folder costs a call."""
    base = cluster.remote_base_dir
    if not base.startswith("/"):
        base = posixpath.join(ask(cluster, [], 'say home "$HOME"\n')[0].fields[0], base.removeprefix("~").lstrip("/"))
    return posixpath.normpath(base)


@contextmanager
def streamed(cluster: Cluster, scripts: Sequence[str], lines: str, *, feed: Feed) -> Iterator[BufferedReader]:
    """The raw output that follows a script's `say data`. The reader raises EOFError if it ends too soon."""
    with _started(cluster, scripts, lines, feed) as session, session.stdout as output:
        if sys.platform == "linux":
            import fcntl

            with suppress(OSError):  # A larger pipe saves most of the switches between ssh and us.
                fcntl.fcntl(output, fcntl.F_SETPIPE_SZ, 1 << 20)
        try:
            if not any(session.marker + b"data" in line for line in output):
                raise EOFError
            yield output
        except EOFError:
            process.wait(session.child, _DRAIN_S)
            raise session.failure([]) from None


@dataclass(frozen=True)
class _ShellSession:
    cluster: Cluster
    child: subprocess.Popen[bytes]
    marker: bytes
    stdout: BufferedReader
    stderr: process.Tail

    def messages(self, output: bytearray) -> list[Message]:
        return [_parsed(bytes(part)) for part in output.split(self.marker)[1:]]

    def failure(self, messages: list[Message]) -> RunbackError:
        stderr = self.stderr.text()
        if messages and messages[-1].kind == "fail" and len(messages[-1].fields) == 3:
            return RunbackError(*messages[-1].fields[:2], log=messages[-1].fields[2])
        if self.child.returncode in range(1, _SSH_FAILED) and not messages:
            remedy = "Check that bash starts there, and that no rc file exits or starts another shell without a tty."
            return RunbackError("The cluster's shell stopped before it answered.", remedy, log=stderr[-1000:])
        return ssh.ssh_failure(self.cluster, stderr)


@contextmanager
def _started(cluster: Cluster, scripts: Sequence[str], lines: str, feed: Feed | None) -> Iterator[_ShellSession]:
    scheduler = scheduler_of(cluster)
    marker = uuid.uuid4().hex
    text = "".join(
        [
            _BOOTSTRAP.format(login="" if cluster.is_local else "-l"),
            assignments(marker=marker, setup=cluster.setup, **scheduler.variables(cluster)),
            script_text("common.sh"),
            scheduler.functions(),
            *map(script_text, scripts),
            lines,
            "say end\n\0",
        ]
    )
    failures: list[OSError] = []
    with ExitStack() as running:

        def start(*command: str) -> _ShellSession:
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            child = running.enter_context(process.spawn(command, env=ssh.ssh_environment(), **pipes))
            assert child.stdin and child.stderr and isinstance(child.stdout, BufferedReader)
            threading.Thread(target=_write, args=(child.stdin, text, feed, failures), daemon=True).start()
            return _ShellSession(cluster, child, marker.encode(), child.stdout, process.Tail(child.stderr, 1 << 14))

        yield start("bash") if cluster.is_local else _logged_in(cluster, start)
    if failures:
        raise failures[0]


def _logged_in(cluster: Cluster, start: Callable[..., _ShellSession]) -> _ShellSession:
    patience_s = _ANSWER_TIMEOUT_S if ssh.KEEPS_TIME else ssh.CONNECT_TIMEOUT_S
    with logging_in(cluster) as login:
        session = start(*ssh.ssh_command(cluster, *login.options), "bash")
        if not process.returns_in_time(session.stdout.peek, patience_s):
            raise ssh.no_greeting(cluster, patience_s)
        if session.stdout.peek():
            login.worked()
        elif process.wait(session.child, _DRAIN_S) and session.child.returncode == _SSH_FAILED:
            session.stdout.close()
            raise login.failure(session.stderr.text())
    return session


def _write(pipe: IO[bytes], text: str, feed: Feed | None, failures: list[OSError]) -> None:
    with suppress(OSError), pipe:
        try:
            pipe.write(text.encode(errors="surrogateescape"))
            pipe.flush()
            if feed:
                feed(pipe)
        except OSError as error:
            if error.filename:  # A file of ours. A broken pipe is explained by what ssh says.
                failures.append(error)


def _collect(session: _ShellSession, output: bytearray, on_interim: Callable[[list[Message]], None]) -> None:
    sign = session.marker + b"interim"
    with session.stdout:
        while chunk := session.stdout.read1():
            output += chunk
            while (end := output.find(sign, -len(chunk) - len(sign))) >= 0:
                messages = session.messages(output[:end])
                del output[: end + len(sign)]
                on_interim(messages)


def _parsed(part: bytes) -> Message:
    count, _, rest = part.partition(b"\0")
    kind, _, number = as_text(count).partition(" ")
    *fields, body = rest.split(b"\0", int(number) if number.isdigit() else 0)
    return Message(kind, [field.decode(errors="surrogateescape") for field in fields], body)
