"""Describe the variables of the user's frames at an exception.

None of the user's code is called, not even a `__repr__`, so describing can't hang or change anything. Text that the
script has read may be anyone's secret, so by default only what the reader of a report has already is shown.
"""

from __future__ import annotations

import itertools
import linecache
import os
import re
import sys
import traceback
import types
import warnings
from typing import Any, Callable

from .jsonsafe import json_safe, safe_text

_FRAMES = 4
_VARIABLES = 12
_ITEMS = 6
_TEXT_CHARS = 120
_MOST_ELEMENTS = 20_000_000
_MOST_TEXTS = 100_000
_SECRET_NAME = re.compile(
    r"(?i:passw|passphrase|secret|token(?!s|iz)|credential|(api|access|private|license|ssh)_?key|authoriz|cookie|bearer)"
    r"|(?i:(^|[_-])(pwd|pw|pass|auth|dsn)($|[_-]))|(^|_)KEY$"
)
_PASSWORD_IN_ADDRESS = re.compile(r"(?<=://)[^/\s@]+(?=@)")
_ANSWER_TO_GETPASS = re.compile(r"\b(\w+) *= *(?:getpass\.)?getpass\(")
_NOT_DATA = (types.ModuleType, types.FunctionType, types.BuiltinFunctionType, types.MethodType, type)


class _TextRule:
    """Decides how much of a text is shown."""

    def __init__(self, secrets: list[str], known: str | None) -> None:
        """`known` is the source and the traceback. With None, any text may show."""
        self._secrets, self._known = secrets, known

    def value(self, text: str, kind: type) -> str:
        if self._known is None or _is_number(text) or text in self._known or repr(text[:4000])[1:-1] in self._known:
            return self.key(text)
        return f"<{kind.__name__} of {len(text)}>"

    def key(self, text: str) -> str:
        text = text[:10_000]
        for secret in self._secrets:
            text = text.replace(secret, "<hidden>")
        return safe_text(_PASSWORD_IN_ADDRESS.sub("<hidden>", text), _TEXT_CHARS)


def describe_frames(
    error: BaseException, is_users_file: Callable[[str], bool], traceback_text: str, *, show_text: bool
) -> list[dict[str, Any]]:
    """The deepest frame comes first, and in each the variables that its line names."""
    frames = [each for each in traceback.walk_tb(error.__traceback__) if is_users_file(each[0].f_code.co_filename)]
    files = {frame.f_code.co_filename for frame, _line in frames}
    source = "".join(line for file in files for line in linecache.getlines(file))
    answers = _ANSWER_TO_GETPASS.findall(source)
    spaces = [os.environ, *(space for frame, _line in frames[-50:] for space in (frame.f_locals, frame.f_globals))]
    secrets = [
        value
        for space in spaces
        for name, value in list(space.items())
        if type(value) is str and value and name not in ("PWD", "OLDPWD")
        if name in answers or (len(value) >= 8 and _is_secret(name))
    ]
    rule = _TextRule(secrets, None if show_text else f"{source}\n{traceback_text}")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [_frame(frame, line, rule) for frame, line in reversed(frames[-_FRAMES:])]


def _frame(frame: types.FrameType, line: int, rule: _TextRule) -> dict[str, Any]:
    file, own = frame.f_code.co_filename, dict(frame.f_locals)
    values = {**frame.f_globals, **own}
    on_line = re.findall(r"(?<![\w.])([^\W\d]\w*)(?:\.(\w+))?", linecache.getline(file, line)[:1000])
    for owner, field in on_line:
        if field in _fields(values.get(owner)):
            values[f"{owner}.{field}"] = _fields(values[owner])[field]
    named = [f"{owner}.{field}" if f"{owner}.{field}" in values else owner for owner, field in on_line]
    others = [name for name in reversed(own) if isinstance(name, str) and not name.startswith(("_", "."))]
    names = (
        name
        for name in dict.fromkeys([*named, *others])
        if name in values and not _is_secret(name.rpartition(".")[2]) and not issubclass(type(values[name]), _NOT_DATA)
    )
    variables = {name: _described(values[name], rule, 2) for name in itertools.islice(names, _VARIABLES)}
    return {"file": safe_text(file, 4096), "line": line, "function": frame.f_code.co_name, "variables": variables}


def _described(value: Any, rule: _TextRule, levels: int) -> Any:
    try:
        return _by_type(value, rule, levels)
    except Exception:
        return f"<{type(value).__name__}>"


def _by_type(value: Any, rule: _TextRule, levels: int) -> Any:
    kind = type(value)
    library = str(kind.__module__).partition(".")[0]
    if value is None or kind in (bool, int, float, complex, range):
        return json_safe(value)
    if kind is str or library == "pathlib":
        return rule.value(str(value), kind)
    if kind in (bytes, bytearray):
        return f"<{kind.__name__} of {len(value)}>"
    if library in ("datetime", "decimal", "fractions"):
        return safe_text(str(value), _TEXT_CHARS)
    if library == "numpy":
        return _described(value.item(), rule, 0) if value.shape == () else _array(kind.__name__, value)
    if library == "pandas" and hasattr(value, "columns"):
        return _table(value)
    if library == "pandas":
        return _array(kind.__name__, value.to_numpy())
    if library in ("scipy", "torch", "xarray", "polars", "jax", "jaxlib", "cupy"):
        return f"{kind.__name__}, shape {tuple(value.shape)}, {getattr(value, 'dtype', 'a table')}"
    if kind in (list, tuple, set, frozenset) or (library == "collections" and kind.__name__ == "deque"):
        if not levels:
            return f"<{kind.__name__} of {len(value)}>"
        items = [_described(item, rule, levels - 1) for item in itertools.islice(value, _ITEMS)]
        return items if len(value) <= _ITEMS else [*items, f"<{len(value)} in all>"]
    fields = value if issubclass(kind, dict) else _fields(value)
    if not levels or not (fields or fields is value):
        return f"<{kind.__name__}>"
    entries = itertools.islice(dict.items(fields), _ITEMS * 2)
    shown = {
        rule.key(key) if type(key) is str else str(_described(key, rule, 0)): _described(item, rule, levels - 1)
        for key, item in entries
        if not _is_secret(key) and (fields is value or not key.startswith("_"))
    }
    if hidden := sum(map(_is_secret, itertools.islice(dict.keys(fields), _ITEMS * 2))):
        shown["<hidden>"] = f"<{hidden} named like a secret>"
    if dict.__len__(fields) > _ITEMS * 2:
        shown["…"] = f"<{dict.__len__(fields)} in all>"
    return shown if fields is value else {f"<{kind.__name__}>": shown} if shown else f"<{kind.__name__}>"


def _fields(value: object) -> dict[str, Any]:
    """The attributes of an object of the user's own. Those of a library's object say little, at length."""
    kind = type(value)
    file = vars(sys.modules.get(str(kind.__module__), sys)).get("__file__") or ""
    is_library = "-packages" in file or file.startswith(os.path.dirname(os.__file__))
    if issubclass(kind, _NOT_DATA) or (is_library and kind.__name__ != "Namespace"):
        return {}
    try:
        return object.__getattribute__(value, "__dict__")
    except AttributeError:
        return {}


def _array(name: str, array: Any) -> str:
    numpy = sys.modules["numpy"]
    head = f"{name}, shape {array.shape}, {array.dtype}"
    if array.dtype.kind not in "fiubc" or not array.size:
        return head
    if array.size > _MOST_ELEMENTS or name == "memmap":
        return f"{head}, too large to look through"
    nans = f"{int(numpy.isnan(array).sum())} NaN"
    if array.dtype.kind == "c":
        return f"{head}, {nans}"
    return f"{head}, from {float(numpy.nanmin(array)):.6g} to {float(numpy.nanmax(array)):.6g}, {nans}"


def _table(table: Any) -> dict[str, Any]:
    columns = {}
    for index, name in enumerate(table.columns[: _ITEMS * 2]):
        column = table.iloc[:, index]
        if _is_secret(name) or table.size > _MOST_ELEMENTS:
            facts = str(column.dtype)
        elif column.dtype.kind in "fiu" and column.notna().any():
            facts = f"{column.dtype}, from {column.min():.6g} to {column.max():.6g}, {int(column.isna().sum())} NaN"
        else:
            facts = f"{column.dtype}, {int(column.isna().sum())} NaN{_not_numbers(column)}"
        columns[safe_text(str(name), 60)] = facts
    repeats = int(table.index.duplicated().sum()) if table.size <= _MOST_ELEMENTS else 0
    index = f", {repeats} repeats in its index" if repeats else ""
    return {"type": f"DataFrame, shape {table.shape}{index}", "columns": columns}


def _not_numbers(column: Any) -> str:
    """What made text of a column of numbers. A mark with no letter or digit, such as `---`, is nobody's secret."""
    texts = [each for each in column.iloc[:_MOST_TEXTS].tolist() if type(each) is str]
    others = [text for text in texts if not _is_number(text)]
    if not 0 < len(others) < len(texts) / 2:
        return ""
    example = f", such as {others[0]!r}" if re.fullmatch(r"\W{0,5}", others[0]) else ""
    return f", {len(others)} of {len(texts)} are not numbers{example}"


def _is_number(text: str) -> bool:
    try:
        float(text.replace(",", "."))
    except ValueError:
        return False
    return True


def _is_secret(name: object) -> bool:
    return isinstance(name, str) and bool(_SECRET_NAME.search(name[:200]))
