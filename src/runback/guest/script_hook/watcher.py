"""One thread beside the script. It flushes the output, says where the script is, and samples it for a profile.

`threading` does not list it, and it takes none of the script's signals. `stacks.py` is the side that asks.
"""

from __future__ import annotations

import _signal  # pyright: ignore[reportMissingImports]  # `signal` would import `enum` and more.
import _thread
import faulthandler
import os
import sys
import warnings
from io import FileIO
from os import F_OK, access, getpid, remove, times
from time import monotonic

from . import journal, printing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

_FIRST_LOOK_S = 0.01
_LOOK_EVERY_S = 0.1
_SAMPLE_EVERY_S = 0.005
_NOTE_EVERY_S = 1.0
_MOST_FRAMES = 100
_MOST_TASKS = 50
_DUMP_DESCRIPTOR = 250  # So high that the script's own files get the numbers that they would have had.

_MAIN = _thread.get_ident()
_busy = _thread.RLock()  # pyright: ignore[reportAttributeAccessIssue]
_staying, _running, _starting = _thread.allocate_lock(), _thread.allocate_lock(), _thread.allocate_lock()
_noted_peak = 0.0
_sampler: Any = None


def start(*, profile: bool) -> None:
    global _sampler
    if profile:
        from .sampler import Sampler

        _sampler = Sampler(_MAIN)
    _staying.acquire()
    _running.acquire()
    _starting.acquire()
    if sys.platform == "win32":
        _thread.start_new_thread(_watch, ())
        return
    # Compiled code may keep every other thread from running. The fault handler needs no turn, only a signal.
    dump = os.open(journal.path_of("dump.txt"), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    faulthandler.register(_signal.SIGURG, os.dup2(dump, _DUMP_DESCRIPTOR, inheritable=False))
    os.close(dump)
    os.register_at_fork(before=_before_fork, after_in_parent=_busy.release, after_in_child=_in_child)
    mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals() - {_signal.SIGURG})
    try:
        _thread.start_new_thread(_watch, ())
    except RuntimeError:  # The limit on processes is reached.
        _running.release()
    else:
        _starting.acquire(timeout=5)  # A script that goes straight into compiled code would give the thread no turn.
    _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)


def stop() -> None:
    """Python aborts if it shuts down while another thread holds a stream."""
    if getpid() == journal.PID and _staying.locked():
        _staying.release()
        _running.acquire(timeout=5)


def _watch() -> None:
    gap, look_at, note_at = _FIRST_LOOK_S, 0.0, 0.0
    try:  # noqa: SIM105
        journal.replace("watcher.txt", (getpid(), _thread.get_native_id(), _MAIN, journal.NOT_THE_USERS))
    except Exception:
        pass
    _starting.release()
    while not _staying.acquire(timeout=_SAMPLE_EVERY_S if _sampler else gap):
        with _busy:
            try:
                now = monotonic()
                if _sampler:
                    _sampler.sample(now)
                if now >= look_at:
                    look_at, gap = now + gap, min(gap * 1.3, _LOOK_EVERY_S)
                    _look()
                if now >= note_at:
                    note_at = now + _NOTE_EVERY_S
                    note_cost(only_if_grown=True)
            except Exception:  # Such as a full disk, or no memory left. Neither is ours to report.
                pass
    _running.release()


def _look() -> None:
    printing.look()
    if _OWN_FORK_WARNING in warnings.filters:
        warnings.filters.remove(_OWN_FORK_WARNING)  # pyright: ignore[reportAttributeAccessIssue]
    if access(journal.path_of("where"), F_OK):
        note_stacks()
        note_cost()
        remove(journal.path_of("where"))
    if sys.platform == "win32" and access(journal.path_of("stop"), F_OK):  # Windows can't send SIGTERM.
        remove(journal.path_of("stop"))
        has_handler = callable(_signal.getsignal(_signal.SIGTERM))
        _signal.raise_signal(_signal.SIGTERM if has_handler else _signal.SIGINT)


def note_stacks() -> None:
    threads = dict(getattr(sys.modules.get("threading"), "_active", {}))
    stacks = []
    for ident, top in sys._current_frames().items():
        name = "MainThread" if ident == _MAIN else getattr(threads.get(ident), "name", f"{ident:#x}")
        stacks.append((name, _places(_callers(top))))
    if "asyncio.tasks" in sys.modules:
        stacks += [(task.get_name(), _places(_awaited(task))) for task in _tasks()]
    journal.replace("stacks.txt", stacks)
    if "_runback_guest.pools" in sys.modules:  # A script often hangs because it waits for a task that has died.
        journal.replace("failed_tasks.txt", journal.guest("pools").failed_tasks())


def _callers(frame: FrameType | None) -> list[FrameType]:
    frames = []
    while frame and len(frames) < _MOST_FRAMES:
        frames.append(frame)
        frame = frame.f_back
    return frames


def _tasks() -> list[Any]:
    """A coroutine that waits is on no thread's stack."""
    names = vars(sys.modules["asyncio.tasks"])
    tasks = list(names.get("_scheduled_tasks") or names.get("_all_tasks") or ())
    return [task for task in tasks if not task.done() and not getattr(task.get_coro(), "cr_running", 1)][:_MOST_TASKS]


def _awaited(task: Any) -> list[FrameType]:
    frames, coroutine = [], task.get_coro()
    while getattr(coroutine, "cr_frame", None):
        frames.insert(0, coroutine.cr_frame)
        coroutine = coroutine.cr_await
    return frames


def _places(frames: list[FrameType]) -> list[tuple[str, int, str]]:
    return [(frame.f_code.co_filename, journal.line_of(frame), frame.f_code.co_name) for frame in frames]


def note_cost(*, only_if_grown: bool = False) -> None:
    global _noted_peak
    if _sampler:
        journal.replace("profile.txt", _sampler.totals())
    peak = _peak_mb()
    if not only_if_grown or peak > 1.1 * _noted_peak:
        _noted_peak = peak
        journal.replace("cost.txt", (sum(times()[:4]), peak))


def _peak_mb() -> float:
    """On Linux, the figure that a parent gets for its child is never below the parent's own size. This one is."""
    if sys.platform != "linux":
        return 0.0
    try:
        with FileIO("/proc/self/status") as status:
            return int(status.readall().partition(b"VmHWM:")[2].split()[0]) / 1024
    except (OSError, IndexError):
        return 0.0


class _ForkWithOnlyOurThread:
    """From 3.12 on, Python warns of a fork beside other threads. Ours is at rest then, so it is no reason."""

    def match(self, message: str) -> bool:
        return "is multi-threaded, use of fork" in message and _thread._count() <= 1


_OWN_FORK_WARNING = ("ignore", _ForkWithOnlyOurThread(), DeprecationWarning, None, 0)


def _before_fork() -> None:
    _busy.acquire()
    printing.flush()
    if sys.version_info >= (3, 12) and getpid() == journal.PID and warnings.filters[:1] != [_OWN_FORK_WARNING]:
        warnings.filters.insert(0, _OWN_FORK_WARNING)  # pyright: ignore[reportAttributeAccessIssue]


def _in_child() -> None:
    _busy.release()
    printing.keep_whole_lines()
    if _OWN_FORK_WARNING in warnings.filters:
        warnings.filters.remove(_OWN_FORK_WARNING)  # pyright: ignore[reportAttributeAccessIssue]
