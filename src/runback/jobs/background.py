"""Work that outlives its call. It runs in a process of its own, and the same call again picks it up.

A worker may outlive an upgrade too. So its command line, its folder's files and each work's name must not drift.
"""

import hashlib
import json
import math
import os
import pkgutil
import shutil
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from runback import calls, process
from runback.errors import RunbackError
from runback.folders import state_dir
from runback.stored import Format
from runback.text import as_text
from runback.wording import PICK_UP

Data = dict[str, Any]
Tell = Callable[[Callable[[], Data]], None]
"""Leaves news of the work, which has a `summary`. The news is made only as often as anyone could read it."""
Work = Callable[[Data, Tell], Data]
"""A function at the top of a module, since the worker finds it by its name."""


_HELD = (
    "The program that started Runback may end this work when it closes (it holds a Windows Job Object). "
    "Keep it open until the work is done."
)
_NOTE = Format("note on background work")
_REPLY_S = 1.5  # Of the caller's wait, this is kept back for the reply.
_KEPT_S = 7 * 86400
_TELL_EVERY_S = 0.25


def request_key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Attended:
    result: Data | None
    """None while the work goes on."""
    outdated: Data | None = None
    """What the attempt before this one came to, if nobody was told."""


def attend(task: "Task", wait_s: float | None, is_current: Callable[[Data], bool]) -> Attended:
    """Start the work or join it, and wait. A result that has been lying ready counts only if it `is_current`."""
    deadline = math.inf
    if wait_s is not None:
        deadline = time.monotonic() + (wait_s - _REPLY_S if wait_s > 10 else wait_s)
    earlier = task.take_promised()
    if earlier is not None and is_current(earlier):
        return Attended(earlier)
    while True:
        is_ours = task.start()
        if not task.wait(deadline - time.monotonic()):
            task.promise()
            return Attended(None, earlier)
        if (result := task.result()) is not None:
            task.take_promised()
            return Attended(result)
        # A call that joined another's worker is already the repeat, and so starts one.
        if is_ours and task.wait(0):  # Otherwise another call has just started anew, which took the result away.
            raise RunbackError("The work in the background was stopped before its end.", PICK_UP, log=task.log())


@dataclass(frozen=True)
class Process:
    """A process on this machine. Its start time tells it from a later one with the same id."""

    pid: int
    started: float

    @classmethod
    def of(cls, pid: int) -> Self:
        import psutil

        return cls(pid, psutil.Process(pid).create_time())

    def is_alive(self) -> bool:
        import psutil

        try:
            found = psutil.Process(self.pid)
            return abs(found.create_time() - self.started) < 2 and found.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False


class Task:
    """One piece of work, kept for a week in a folder of its own. One worker at a time holds the lock there."""

    def __init__(self, name: str, work: Work | None = None, order: Data | None = None) -> None:
        self.folder = state_dir("work", name)
        self._work, self._order = work, order
        self._gate = FileLock(self.folder / "gate")  # Held only while someone looks at the lock or starts a worker.
        self._lock = FileLock(self.folder / "lock")

    def start(self, variables: dict[str, str] | None = None) -> bool:
        """False if a worker is at it already. `variables` are for what must not be stored, as the order is."""
        assert self._work
        _prune(self.folder)
        with self._gate:
            if self.is_running():
                return False
            for name in ("result", "news", "worker", "promised", "held", "log"):
                with suppress(FileNotFoundError, PermissionError):  # Windows keeps the log until its writer is gone.
                    (self.folder / name).unlink()
            attempt = uuid.uuid4().hex
            work = f"{self._work.__module__}:{self._work.__name__}"
            _NOTE.write(self.folder / "order", {"attempt": attempt, "work": work, "order": self._order})
            command = [sys.executable, "-P", "-m", __name__, self.folder.name, attempt]
            environment = {**os.environ, **calls.FOR_WORKERS, **(variables or {})}
            pid = process.detach(command, log=self.folder / "log", env=environment)
            self._note_worker(pid)
            if process.is_held(pid):
                (self.folder / "held").touch()
        return True

    def is_running(self) -> bool:
        with self._gate:
            if (self.folder / "result").exists():
                return False
            try:
                with self._lock.acquire(blocking=False):
                    worker = self.worker()  # It may be starting up.
                    return worker is not None and worker.is_alive()
            except Timeout:
                return True

    def wait(self, seconds: float | None) -> bool:
        """Whether the worker ended in time. Its news goes to the caller as progress."""
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        told = None
        while self.is_running():
            if (news := self.news()) and news != told:
                calls.progress(news["summary"])
                told = news
            if time.monotonic() >= deadline:
                return False
            calls.pause(0.03)
        return True

    def worker(self) -> Process | None:
        noted = self._read("worker")
        return Process(**noted) if noted else None

    def news(self) -> Data | None:
        return self._read("news")

    def warnings(self) -> list[str]:
        """For a caller who is told that the work goes on."""
        return [_HELD] if (self.folder / "held").exists() else []

    def result(self) -> Data | None:
        return self._read("result")

    def log(self) -> str:
        return as_text((self.folder / "log").read_bytes())[-1500:]

    def promise(self) -> None:
        """Note that a caller was told to come back for the result."""
        (self.folder / "promised").touch()

    def take_promised(self) -> Data | None:
        with self._gate:
            result = self.result() if (self.folder / "promised").exists() else None
            if result is not None:
                (self.folder / "promised").unlink()
            return result

    def serve(self, attempt: str) -> None:
        """The worker's side."""
        told = -math.inf

        def tell(news: Callable[[], Data]) -> None:
            nonlocal told
            if time.monotonic() - told > _TELL_EVERY_S:
                with suppress(PermissionError):  # Windows can't replace a file while it is being read.
                    _NOTE.write(self.folder / "news", news())
                told = time.monotonic()

        with self._lock:
            with self._gate:
                order = _NOTE.read(self.folder / "order")
                if order["attempt"] != attempt:  # Our caller died before it had noted us, and another took over.
                    return
                self._note_worker(os.getpid())
            _NOTE.write(self.folder / "result", pkgutil.resolve_name(order["work"])(order["order"], tell))

    def _note_worker(self, pid: int) -> None:
        import psutil

        with suppress(psutil.NoSuchProcess):  # It was killed at once, which the wait for it finds out.
            _NOTE.write(self.folder / "worker", vars(Process.of(pid)))

    def _read(self, name: str) -> Data | None:
        try:
            return _NOTE.read(self.folder / name)
        except (FileNotFoundError, PermissionError):
            return None


def _prune(ours: Path) -> None:
    for folder in ours.parent.iterdir():
        with suppress(OSError):
            if folder != ours and time.time() - folder.stat().st_mtime > _KEPT_S and not Task(folder.name).is_running():
                shutil.rmtree(folder)


if __name__ == "__main__":
    Task(sys.argv[1]).serve(sys.argv[2])
