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
_NUMBER_IN_KEY = re.compile(r"^\s*\d{4,}\s*$|\d(?:[ -]?\d){6,}")
_YEAR_OR_DATE = re.compile(r"(19|20)\d\d(-\d\d-\d\d( \d\d)?)?")
# From so many digits on, a whole number may be a phone or an account. A table was read, so there it may be a PIN too.
_PRIVATE_DIGITS, _PRIVATE_DIGITS_IN_TABLE = 9, 4
_NOT_DATA = (types.ModuleType, types.FunctionType, types.BuiltinFunctionType, types.MethodType, type)


class _TextRule:
    """Decides how much of a text is shown, or of a number that may have been one."""

    def __init__(self, secrets: list[str], known: str | None) -> None:
        """`known` is the source and the traceback. With None, any text may show."""
        self._secrets, self._known = secrets, known

    def value(self, text: str, kind: type) -> str:
        if self._may_show(text):
            return self._without_secrets(text)
        looks = "" if not _is_number(text) else ", a number with a comma" if "," in text else ", a number"
        return f"<{kind.__name__} of {len(text)}{looks}>"

    def key(self, text: str) -> str:
        """Keys may be data too: those of a lookup by account, or the first row of a table without a header."""
        return _NUMBER_IN_KEY.sub(self._digits_in_key, self._without_secrets(text))

    def hidden_number(self, number: float, least_digits: int) -> str | None:
        """What stands for a number that may identify someone. A round one, such as 2.05e11, is a measurement."""
        if not 10 ** (least_digits - 1) <= number < 1e19 or number % 1:
            return None
        digits = str(int(number))
        is_round = len(digits.rstrip("0")) <= len(digits) / 2
        return None if is_round or self._may_show(digits) else f"<{len(digits)} digits>"

    def _digits_in_key(self, found: re.Match[str]) -> str:
        if self._may_show(found[0]) or _YEAR_OR_DATE.fullmatch(found[0].strip()):
            return found[0]
        return f"<{sum(map(str.isdigit, found[0]))} digits>"

    def _may_show(self, text: str) -> bool:
        return self._known is None or text in self._known or repr(text[:4000])[1:-1] in self._known

    def _without_secrets(self, text: str) -> str:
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
    if kind in (int, float):
        return rule.hidden_number(value, _PRIVATE_DIGITS) or json_safe(value)
    if value is None or kind in (bool, complex, range):
        return json_safe(value)
    if kind is str or library == "pathlib":
        return rule.value(str(value), kind)
    if kind in (bytes, bytearray):
        return f"<{kind.__name__} of {len(value)}>"
    if library in ("datetime", "decimal", "fractions"):
        return safe_text(str(value), _TEXT_CHARS)
    if library == "numpy":
        if value.shape == ():
            return _described(value.item(), rule, 0)
        return _array(kind.__name__, value, rule, _PRIVATE_DIGITS)
    if library == "pandas" and hasattr(value, "columns"):
        return _table(value, rule)
    if library == "pandas":
        return _array(kind.__name__, value.to_numpy(), rule, _PRIVATE_DIGITS_IN_TABLE)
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
    shown: dict[str, Any] = {}
    for key, item in entries:
        if not _is_secret(key) and (fields is value or not key.startswith("_")):
            name = rule.key(key) if type(key) is str else str(_described(key, rule, 0))
            shown[_unused(name, shown)] = _described(item, rule, levels - 1)
    if hidden := sum(map(_is_secret, itertools.islice(dict.keys(fields), _ITEMS * 2))):
        shown["<hidden>"] = f"<{hidden} named like a secret>"
    if dict.__len__(fields) > _ITEMS * 2:
        shown["…"] = f"<{dict.__len__(fields)} in all>"
    return shown if fields is value else {f"<{kind.__name__}>": shown} if shown else f"<{kind.__name__}>"


def _unused(name: str, taken: dict[str, Any]) -> str:
    """Keys that are hidden look alike."""
    return f"{name} #{len(taken) + 1}" if name in taken else name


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


def _array(name: str, array: Any, rule: _TextRule, private_digits: int) -> str:
    numpy = sys.modules["numpy"]
    head = f"{name}, shape {array.shape}, {array.dtype}"
    if array.dtype.kind not in "fiubc" or not array.size:
        return head
    if array.size > _MOST_ELEMENTS or name == "memmap":
        return f"{head}, too large to look through"
    nans = f"{int(numpy.isnan(array).sum())} NaN"
    if array.dtype.kind == "c":
        return f"{head}, {nans}"
    return f"{head}, {_span(numpy.nanmin(array), numpy.nanmax(array), rule, private_digits)}, {nans}"


def _span(least: Any, most: Any, rule: _TextRule, private_digits: int) -> str:
    ends = (rule.hidden_number(end, private_digits) or f"{end:.6g}" for end in (float(least), float(most)))
    return "from {} to {}".format(*ends)


def _table(table: Any, rule: _TextRule) -> dict[str, Any]:
    columns: dict[str, str] = {}
    for index, name in enumerate(table.columns[: _ITEMS * 2]):
        column = table.iloc[:, index]
        if _is_secret(name) or table.size > _MOST_ELEMENTS:
            facts = str(column.dtype)
        elif column.dtype.kind in "fiu" and column.notna().any():
            span = _span(column.min(), column.max(), rule, _PRIVATE_DIGITS_IN_TABLE)
            facts = f"{column.dtype}, {span}, {int(column.isna().sum())} NaN"
        else:
            facts = f"{column.dtype}, {int(column.isna().sum())} NaN{_not_numbers(column)}"
        columns[_unused(safe_text(rule.key(str(name)), 60), columns)] = facts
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
