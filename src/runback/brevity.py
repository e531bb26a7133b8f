"""Make a report, already plain JSON, as short as a reader can have it without losing a fact to act on."""

import math
import re
from collections.abc import Iterable
from typing import Any

_ALWAYS = ("summary", "ok", "verified")
_USERS_OWN = frozenset({"validation", "python_debug", "variables", "inputs", "parameters", "set_entries"})
"""What these hold is the user's data, in which an empty list or a last digit may be the very point."""
_NULL_IS_NOT_A_NUMBER = frozenset({"last", "min", "max", "residuals"})
_EMPTY_IS_NEWS = frozenset({"changed_outputs"})
_DIGITS = 7
_DECIMALS = 3  # A coordinate on a site's grid needs them, however large it is.
_SHORTEST_REPEAT = 12  # A shorter line, such as `End`, stands in other sentences by chance.


def tightened(data: dict[str, Any]) -> dict[str, Any]:
    """The summary first, and then only what is neither empty nor said before."""
    said = [data["summary"], *data.get("next_steps", ())]
    data = {**data, "warnings": not_said(data.get("warnings", ()), said)}
    said += data["warnings"]
    for name in ("error_log", "traceback_tail", "stderr_tail", "log_tail"):
        lines = not_said((data.get(name) or "").splitlines(), said)
        data[name] = "\n".join(lines)
        said += lines
    return {name: data[name] for name in _ALWAYS} | _lean({k: v for k, v in data.items() if k not in _ALWAYS})


def not_said(lines: Iterable[str], said: Iterable[str]) -> list[str]:
    """The lines that add something to what was said."""
    before = "\n".join(map(_bare, said))
    return [line for line in lines if not _stands_in(_bare(line), before)]


def drop(data: Any, *paths: str) -> None:
    """Remove fields by their paths, such as `physics.ranges.*.min_at`. A path passes through lists."""
    for path in paths:
        name, _, rest = path.partition(".")
        if isinstance(data, list):
            for each in data:
                drop(each, path)
        elif isinstance(data, dict) and rest:
            drop(list(data.values()) if name == "*" else data.get(name), rest)
        elif isinstance(data, dict):
            data.pop(name, None)


def drop_usual(data: dict[str, Any], **usual: Any) -> None:
    """Remove the fields that are news only when they hold something else."""
    drop(data, *(name for name, value in usual.items() if data.get(name) == value))


def drop_lines(data: dict[str, Any], name: str, pattern: str) -> None:
    """Remove a field's lines that start with the pattern."""
    data[name] = "\n".join(line for line in (data.get(name) or "").splitlines() if not re.match(pattern, line))


def without_folder(value: Any, folder: str) -> Any:
    """With the paths into this folder, which ends in its separator, made relative."""
    if isinstance(value, str):
        return re.sub(rf'(?:^|(?<=[\s"])){re.escape(folder)}(?=\w)', "", value)
    if isinstance(value, list):
        return [without_folder(each, folder) for each in value]
    if isinstance(value, dict):
        return {name: each if name in _USERS_OWN else without_folder(each, folder) for name, each in value.items()}
    return value


def _stands_in(line: str, text: str) -> bool:
    """As whole words and numbers: `at time 1` is not told by `at time 10`."""
    if len(line) < _SHORTEST_REPEAT or line not in text:
        return False
    return re.search(rf"(?<![\w.-]){re.escape(line)}(?!\.?\w)", text) is not None


def _bare(line: str) -> str:
    return " ".join(line.lower().split()).rstrip(".")


def _lean(value: Any, *, keeps_null: bool = False) -> Any:
    if isinstance(value, float):
        return _rounded(value)
    if isinstance(value, list):
        return [_lean(each) for each in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for name, each in value.items():
        is_number = name in _NULL_IS_NOT_A_NUMBER
        lean = each if name in _USERS_OWN else _lean(each, keeps_null=is_number)
        is_news = (keeps_null or is_number) if each is None else name in _EMPTY_IS_NEWS
        if is_news or lean not in (None, "", [], {}):
            kept[name] = lean
    return kept


def _rounded(number: float) -> float:
    if number:
        number = round(number, max(_DECIMALS, _DIGITS - 1 - math.floor(math.log10(abs(number)))))
    return int(number) if number.is_integer() and abs(number) < 10**_DIGITS else number
