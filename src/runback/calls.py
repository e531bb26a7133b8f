"""The call in progress: how long work tells of its progress and learns that it was cancelled.

All host code is synchronous. The MCP server gives each call a thread and a `Call`; the command line has one for its
main thread, where Ctrl-C does the cancelling.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

_BEGAN = "RUNBACK_COMMAND_BEGAN"
COMMAND_BEGAN = float(os.environ.pop(_BEGAN, None) or time.time())
FOR_WORKERS = {_BEGAN: repr(COMMAND_BEGAN)}
"""The variables by which a worker counts as part of the command that started it."""


class Cancelled(BaseException):
    """The caller gave up. Like KeyboardInterrupt, it passes through `except Exception`."""


@dataclass(frozen=True)
class Call:
    on_progress: Callable[[str], None] = lambda _message: None
    cancelled: threading.Event = field(default_factory=threading.Event)


_UNWATCHED = Call()
_current: ContextVar[Call] = ContextVar("call", default=_UNWATCHED)
_after_reply: ContextVar[list[Callable[[], None]]] = ContextVar("after_reply")


@contextmanager
def within(call: Call) -> Iterator[None]:
    token = _current.set(call)
    try:
        yield
    finally:
        _current.reset(token)


def progress(message: str) -> None:
    _current.get().on_progress(message)


def pause(seconds: float) -> None:
    """Sleep, unless the call is cancelled. `pause(0)` only checks."""
    if _current.get().cancelled.wait(seconds):
        raise Cancelled


@contextmanager
def replying() -> Iterator[list[Callable[[], None]]]:
    """Collect what waits for the reply. Whoever sends the reply runs these once it has gone out."""
    token = _after_reply.set(actions := [])
    try:
        yield actions
    finally:
        _after_reply.reset(token)


def after_reply(action: Callable[[], None]) -> None:
    """Do this once the caller has the answer, and never if the answer is lost on its way."""
    _after_reply.get([]).append(action)
