"""Short descriptions of what flows into and out of a component, of the same shape on both canvases."""

from __future__ import annotations

import reprlib
from collections.abc import Sequence
from typing import Any, Callable

from ..jsonsafe import json_safe, safe_text
from .shapes import XYZ, is_geometry, measure

Branch = tuple[str, list[Any]]

BRANCHES_SHOWN = 6
_ITEMS_SHOWN = 5
_SHORT_LIST = 25
_TEXT_CHARS = 160


class _ShortRepr(reprlib.Repr):
    def repr_instance(self, x: Any, level: int) -> str:
        """The repr of a .NET object is only its address."""
        return f"({text_of(x)})" if is_geometry(type(x)) else super().repr_instance(x, level)


def items_shown(count: int, branch_count: int) -> int:
    """Of a branch. One short list is shown whole, since any of its items may be the one in question."""
    return count if branch_count == 1 and count <= _SHORT_LIST else min(count, _ITEMS_SHOWN)


def tree_preview(branches: Sequence[Branch]) -> dict[str, Any]:
    """For Python's own values. The counts cover the whole tree; only the start of its first branches is shown."""
    return {
        "volatile_data_count": sum(len(items) for _, items in branches),
        "path_count": len(branches),
        "null_count": sum(item is None for _, items in branches for item in items),
        "paths_preview": [
            branch_preview(path, len(items), items[: items_shown(len(items), len(branches))], _python_item)
            for path, items in branches[:BRANCHES_SHOWN]
        ],
    }


def branch_preview(path: str, count: int, first: list[Any], describe: Callable[[Any], Any]) -> dict[str, Any]:
    items = [{"type": None, "repr": None} if item is None else describe(item) for item in first]
    return {"path": str(path), "count": count, "items": items, "omitted_count": count - len(first)}


def item_preview(type_name: str, text: str, value: object) -> dict[str, Any]:
    shown = safe_text(text[:_TEXT_CHARS], _TEXT_CHARS)
    preview: dict[str, Any] = {"type": type_name, "repr": shown if len(text) <= _TEXT_CHARS else f"{shown}..."}
    if measures := measure(value):
        sizes = {"length": measures.length, "vertices": measures.vertices, "faces": measures.faces}
        preview["geometry"] = {
            "type": type(value).__name__,
            "is_valid": measures.valid,
            "is_closed": measures.closed,
            "bounding_box": bounding_box(measures.corners),
            **{name: rounded(size) for name, size in sizes.items() if size is not None},
        }
    return preview


def bounding_box(corners: Sequence[XYZ]) -> dict[str, Any] | None:
    axes = list(zip(*corners))
    box = {"min": [rounded(min(axis)) for axis in axes], "max": [rounded(max(axis)) for axis in axes]}
    return box if axes else None


def brief(value: object) -> Any:
    """A value as a report names it: numbers as they are, all else as short text."""
    if value is None or isinstance(value, (bool, int, float)):
        return value
    return safe_text(text_of(value), 80)


def text_of(value: object) -> str:
    """Like str, but quick on a huge container, and safe from the user's own __str__."""
    try:
        text = _ShortRepr().repr(value) if isinstance(value, (list, tuple, dict, set, frozenset)) else str(value)
    except Exception:
        return f"<{type(value).__name__}>"
    return type(value).__name__ if text.startswith("<") and " object at 0x" in text else text


def rounded(number: float) -> Any:
    return number if isinstance(number, int) else json_safe(float(f"{number:.9g}"))


def _python_item(item: Any) -> dict[str, Any]:
    return item_preview(type(item).__name__, text_of(item), item)
