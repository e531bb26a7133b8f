"""Start the headless host, in the project's own environment if it has one."""

import json
import os
import re
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runback import process
from runback.errors import RunbackError, Unreachable, WrongCall
from runback.grasshopper.project import entry_or_default, find_file, locate_existing
from runback.grasshopper.reports import ServeReport, from_guest
from runback.grasshopper.wire import Host, own_tokens
from runback.guest.errors import TAIL_CHARS
from runback.guest.grasshopper import library
from runback.guest.grasshopper.failures import error_location, missing_entry
from runback.guest.grasshopper.layout import Project
from runback.guest.grasshopper.tokens import withdraw_token
from runback.python.interpreter import python_in
from runback.python.uv import EnvironmentFailure

_ESCAPE = re.compile(r"\\x[0-9a-f]{2}|\\u[0-9a-f]{4}")  # The crash handler writes ASCII only.
_MAKE_AGAIN = "Delete .venv and run `runback gh env`."


@dataclass(frozen=True)
class StartedHost:
    host: Host
    project: Project
    child: subprocess.Popen[bytes]
    stderr: process.Tail

    def last_words(self) -> dict[str, Any]:
        """What a host that has died left on standard error. After a crash that is the Python stack, innermost first."""
        text = self.stderr.text()
        stack = _ESCAPE.sub(lambda found: chr(int(found[0][2:], 16)), text.rpartition("Current thread")[2])
        frames = re.findall(r'File "(.+)", line (\d+)', stack)
        own = tuple(f"{folder}{os.sep}" for folder in (self.project.modules, self.project.entries))
        places = (error_location(file, int(line), self.project) for file, line in frames if file.startswith(own))
        return {"stderr_tail": text[-TAIL_CHARS:], "error_location": next(places, None)}


@contextmanager
def start_host(
    project: Project,
    entry: str | None,
    inputs: str | Path | None,
    port: int,
    *,
    echo: bool = False,
    shared: bool = True,
) -> Iterator[StartedHost]:
    """Port 0 takes any free one. The host ends with the block, or with this process.

    Other programs of this user can reach it if it is `shared`.
    """
    # Isolated, as Rhino's interpreter is, so that code which needs PYTHONPATH fails in both.
    command = [_python(project), "-I", library.__file__, project.root, entry_or_default(project, entry)]
    command += [find_file(project, inputs) if inputs else "", str(port), "shared" if shared else ""]
    with _spawn(command, project.root) as child:
        assert child.stdin and child.stdout and child.stderr
        stderr = process.Tail(child.stderr, 4 * TAIL_CHARS, sys.stderr.buffer if echo else None)
        with child.stdout:
            said = next((json.loads(line) for line in child.stdout if line.startswith(b'{"')), None)
        if said is None:
            cause = (stderr.text().strip().splitlines() or ["it gave no reason"])[-1]
            raise Unreachable(f"The headless host did not start: {cause}", _MAKE_AGAIN)
        if "error" in said:
            raise WrongCall(f"Can't listen on port {port}: {said['error']}.", "Give another port.", "input_error")
        host = Host(said["port"], "headless", str(project.root), said["library_version"], said["python_version"])
        own_tokens[host.port] = said["token"]
        try:
            yield StartedHost(host, project, child, stderr)
        finally:
            own_tokens.pop(host.port, None)
            withdraw_token(host.port, said["token"])


def serve(
    root: str | Path | None, entry: str | None, inputs: Path | None, port: int, ready: Callable[[ServeReport], None]
) -> ServeReport:
    """Serve until interrupted. It returns only when the host can't start or has died."""
    try:
        project = locate_existing(root)
        name = entry_or_default(project, entry)
        if not os.path.isfile(project.entry(name)) and (entry or not project.entry_names()):
            with from_guest():
                raise missing_entry(project, project.entry(name))
        if inputs and not os.path.isfile(find_file(project, inputs)):
            raise WrongCall(f"There is no inputs file {inputs}.", category="input_error")
        with start_host(project, name, inputs, port, echo=True) as started:
            host = started.host
            summary = (
                f"Serving the entries in {project.entries} on port {host.port}, with Python {host.python_version}."
            )
            ready(ServeReport(ok=None, summary=summary, port=host.port, python_version=host.python_version))
            process.wait(started.child)
    except RunbackError as error:
        return ServeReport.of_error(error)
    summary = f"The host died, with status {started.child.returncode}."
    place = started.last_words()["error_location"]
    return ServeReport(ok=False, summary=summary, error_category="host_unreachable", error_location=place)


@contextmanager
def _spawn(command: process.Command, folder: Path) -> Iterator[subprocess.Popen[bytes]]:
    """Its workers end when it does: forked ones hold its sockets open, so a dead host would seem merely busy."""

    def end_workers() -> None:
        child.wait()
        process.end_group(child)

    watcher = threading.Thread(target=end_workers, daemon=True)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    try:
        with process.spawn(command, cwd=folder, **pipes) as child:
            watcher.start()
            yield child
    finally:
        if watcher.is_alive():
            watcher.join()


def _python(project: Project) -> Path:
    if not (project.venv / "pyvenv.cfg").exists():
        return Path(sys.executable)
    try:
        return python_in(project.venv)
    except EnvironmentFailure as failure:
        raise Unreachable(f"The headless host can't start: {failure}", _MAKE_AGAIN) from None
