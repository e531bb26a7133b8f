"""The engineer's computer, as the model's shell scripts see it."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import uv

from benchmarks.agent.runs import Run
from tests.support import RUNBACK

CALL_SECONDS = 540
MOST_CHARACTERS = 30_000
PACKAGES = ("numpy", "scipy", "pandas", "matplotlib")


def cut(text: str) -> str:
    mark = "\n[... the middle of the output was cut ...]\n"
    kept = (MOST_CHARACTERS - len(mark)) // 2
    return text if len(text) <= MOST_CHARACTERS else text[:kept] + mark + text[-kept:]


def install_python(run: Run) -> None:
    subprocess.run([uv.find_uv_bin(), "venv", "-q", "--seed", "--python", sys.executable, run.python], check=True)
    subprocess.run([uv.find_uv_bin(), "pip", "install", "-q", "--python", run.python, *PACKAGES], check=True)


def install_runback(run: Run) -> None:
    """The command, on the model's PATH. Unlike the model, it gets the real ssh."""
    command = run.python / "bin" / "runback"
    variables = f"RUNBACK_HOME={run.home} PATH={user_environment(run)['PATH']}"
    command.write_text(f'#!/bin/sh\n{variables} exec {shlex.join(map(str, RUNBACK))} "$@"\n')
    command.chmod(0o755)


def user_environment(run: Run) -> dict[str, str]:
    return {**os.environ, "PATH": f"{run.python}/bin:/usr/bin:/bin"}


class Shell:
    def __init__(self, run: Run, ssh_config: Path) -> None:
        self._run = run
        self._started: list[subprocess.Popen[bytes]] = []
        self._visible = [run.work, run.bin, run.python, ssh_config.parent]
        self._visible += [run.home, run.pictures] if run.way == "runback" else []
        for name in ("ssh", "scp", "sftp"):
            allowed = f'exec {shutil.which(name)} -F {ssh_config} "$@"'
            action = allowed if run.way == "shell" else "echo 'This shell has no ssh.' >&2; exit 255"
            (run.bin / name).write_text(f'#!/bin/sh\necho >> "$SSH_USES"\n{action}\n')
            (run.bin / name).chmod(0o755)

    def run(self, script: str) -> tuple[str, int]:
        """The output, and how many times the script used ssh."""
        with tempfile.TemporaryDirectory(dir=self._run.bin) as folder:
            file, uses, output = (Path(folder, name) for name in ("script", "uses", "output"))
            file.write_text(script)
            uses.touch()
            environment = user_environment(self._run)
            environment |= {"PATH": f"{self._run.bin}:{environment['PATH']}", "SSH_USES": str(uses)}
            command = ["timeout", "-k5", str(CALL_SECONDS), "unshare", "--mount", "bash", "-ec", self._entry(file)]
            with output.open("wb") as out:
                process = subprocess.Popen(
                    command, env=environment, stdin=subprocess.DEVNULL, stdout=out, stderr=out, start_new_session=True
                )
            self._started.append(process)
            # It is left unreaped, so that its id is still ours when `end` stops what it left running.
            ended = os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
            status = f"\n[exit status {ended.si_status}]" if ended and ended.si_status else ""
            return cut(output.read_text(errors="replace").rstrip() + status), uses.stat().st_size

    def end(self) -> None:
        for process in self._started:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    def _entry(self, script: Path) -> str:
        """Cover the known answers, the other runs and the cluster's disk, and then run the script."""
        run = self._run
        covered = {run.folder.parent, *(file.parent for file in run.request_files)}
        steps = [["cd", run.folder], *(["mount", "-t", "tmpfs", "none", folder] for folder in covered)]
        for folder in self._visible:
            steps += [["mkdir", "-p", folder], ["mount", "--no-canonicalize", "--bind", folder.name, folder]]
        steps += [["cd", run.work], ["exec", "bash", script]]
        return "\n".join(shlex.join(map(str, step)) for step in steps)
