"""Notice the errors of tasks that nobody reads, in a pool or under asyncio. Python drops them, or only logs them."""

from __future__ import annotations

import functools
import gc
import os
import sys
from collections import deque
from typing import Any, Callable

from .errors import location, message_line

MODULES = ("concurrent.futures._base", "multiprocessing.pool", "asyncio.base_events")
_MARK = "_runback_error"

_unread: dict[object, str] = {}
_never_read: dict[object, dict[str, Any]] = {}  # The attributes of each `imap` that has given no result yet.
_is_users_file: Callable[[str], bool] = bool


def _failed(mark: object, error: object) -> None:
    # A library may drop errors of its own on purpose, so only those from the user's lines count.
    if isinstance(error, BaseException) and (place := location(error, _is_users_file)):
        _unread[mark] = f"{message_line(error)} at {os.path.basename(place['file'])}:{place['line']}"


class _Watched:
    """Stands for the attribute that holds an error. Unlike a wrapper, it adds no frame to a traceback."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __set__(self, outcome: object, value: object) -> None:
        if isinstance(value, BaseException):
            _failed(vars(outcome).setdefault(_MARK, object()), value)
        vars(outcome)[self._name] = value

    def __get__(self, outcome: object, _kind: type | None = None) -> object:
        if outcome is None:
            return self
        _unread.pop(vars(outcome).get(_MARK), None)
        return vars(outcome).get(self._name)  # `dir` lists it from the start, and a manager reads all that is listed.


class _ImapQueue(deque):
    """The queue of an `imap`. Each item is whether a task succeeded, and its value or its error."""

    def append(self, item: Any) -> None:
        if not item[0]:
            _failed(vars(item[1]).setdefault(_MARK, object()), item[1])
        super().append(item)

    def popleft(self) -> Any:
        _never_read.pop(vars(self).get(_MARK), None)
        item = super().popleft()
        if not item[0]:
            _unread.pop(vars(item[1]).get(_MARK), None)
        return item


class _WatchedQueue:
    def __set__(self, iterator: object, items: Any) -> None:
        results = vars(iterator)["_items"] = _ImapQueue(items)
        _never_read[vars(results).setdefault(_MARK, object())] = vars(iterator)


def _runback_callback_failed(record: Any) -> bool:
    """A filter for the log, which is where the error of a future's callback ends."""
    _failed(object(), record.exc_info and record.exc_info[1])
    return True


def adapt(module: Any, is_users_file: Callable[[str], bool]) -> None:
    """It may be done again, also by another copy of this library. The last one sees the errors."""
    global _is_users_file
    _is_users_file = is_users_file
    if module.__name__ == "concurrent.futures._base":
        module.Future._exception = _Watched("_exception")
        ours = _runback_callback_failed
        others = [each for each in module.LOGGER.filters if getattr(each, "__name__", "") != ours.__name__]
        module.LOGGER.filters = [ours, *others]
    elif module.__name__ == "multiprocessing.pool":
        module.ApplyResult._value = _Watched("_value")
        module.IMapIterator._items = _WatchedQueue()
    else:
        log = vars(module).setdefault("_runback_log", module.BaseEventLoop.default_exception_handler)

        @functools.wraps(log)
        def default_exception_handler(loop: object, context: dict[str, Any]) -> None:
            _failed(object(), context.get("exception"))
            log(loop, context)

        module.BaseEventLoop.default_exception_handler = default_exception_handler


def start_anew(is_users_file: Callable[[str], bool]) -> None:
    """For the next run in an interpreter that lives on."""
    _unread.clear()
    _never_read.clear()
    for name in MODULES:
        if name in sys.modules:
            adapt(sys.modules[name], is_users_file)


def unread_error() -> str | None:
    """At the end of a script."""
    if "asyncio" in sys.modules:  # It logs a task's error only once the task is collected.
        future = sys.modules["asyncio"].Future
        for task in [each for each in gc.get_objects() if issubclass(type(each), future)]:
            if task._log_traceback:
                _failed(object(), task._exception)
    return unread_so_far()


def unread_so_far() -> str | None:
    """A sentence on the first of them."""
    is_cut_short = any(each.get("_index") != each.get("_length") for each in list(_never_read.values()))
    _never_read.clear()
    if is_cut_short and not _unread:
        return "A pool was ended before its `imap` was through, and the script never asked for the results."
    return failed_tasks()


def failed_tasks() -> str | None:
    """It changes nothing, so a script that is still running may be asked."""
    if not (errors := list(_unread.values())):
        return None
    tasks = "A task" if len(errors) == 1 else f"The first of {len(errors)} tasks that failed"
    return f"{tasks} raised {errors[0]}, and the script never asked for its result."
