"""Keep an overview within its size. What matters least goes first, and `left_out` names it."""

import json
from collections.abc import Callable, Iterator

from runback.errors import some
from runback.foam.overview.model import Overview, PatchOverview, RegionOverview

MOST_BYTES = 2_950
_ALWAYS_SHOWN = ("U", "p", "p_rgh", "T")
_SHOWN_FIRST = ("U", "p_rgh", "p", "T", "alpha", "nut", "k", "epsilon", "omega", "nuTilda")
_LONGEST_TEXT = 200


def by_importance(field: str) -> tuple[int, str]:
    kind = field.partition(".")[0]
    return _SHOWN_FIRST.index(kind) if kind in _SHOWN_FIRST else len(_SHOWN_FIRST) + (kind == "alphat"), field


def shortened(whole: Overview, most_bytes: int = MOST_BYTES) -> Overview:
    if _size(whole) <= most_bytes:
        return whole
    overview = whole.model_copy(update={"shape": None}).model_copy(deep=True)
    left_out: dict[str, str] = {}
    for _ in _cuts(overview, left_out):
        overview.left_out = list(left_out.values())
        if _size(overview) <= most_bytes:
            return overview
    name = whole.solver and whole.solver[:_LONGEST_TEXT]
    return Overview(solver=name, size=whole.size, cells=whole.cells, left_out=["all else, which is too long"])


def _size(overview: Overview) -> int:
    return len(json.dumps(overview.model_dump()))


def _cuts(overview: Overview, left_out: dict[str, str]) -> Iterator[None]:
    """Makes one cut after another."""
    parts = [overview, *overview.regions.values()]
    for part in parts:
        part.patches = _joined(part.patches)
    yield
    named = {field for part in parts for patch in part.patches for field in patch.conditions}
    minor = sorted(named.difference(_ALWAYS_SHOWN), key=by_importance)
    for kept in _fewer(len(minor), down_to=0):
        for part in parts:
            for patch in part.patches:
                patch.conditions = {
                    field: text for field, text in patch.conditions.items() if field not in minor[kept:]
                }
            part.patches = _joined(part.patches)
        left_out["conditions"] = f"the conditions of {some(minor[kept:])}"
        yield
    longest = max(
        len(each) for part in parts for each in (part.initial, part.patches, part.properties, overview.regions)
    )
    for kept in _fewer(longest, down_to=1):
        for part in parts:
            _keep_first(part, kept, lambda what, count=kept: left_out.update({what: f"{what} after the first {count}"}))
        if len(overview.regions) > max(kept, 4):
            overview.regions = dict(list(overview.regions.items())[: max(kept, 4)])
            left_out["regions"] = f"regions after the first {len(overview.regions)}"
        yield


def _fewer(count: int, down_to: int) -> Iterator[int]:
    while count > down_to:
        count = min(count - 1, count * 3 // 4)
        yield max(count, down_to)


def _keep_first(part: RegionOverview, count: int, note: Callable[[str], None]) -> None:
    if len(part.initial) > count:
        part.initial = dict(list(part.initial.items())[:count])
        note("initial values")
    if len(part.patches) > count:
        part.patches = part.patches[:count]
        note("patches")
    if len(part.properties) > 2 * count + 6:
        part.properties = dict(list(part.properties.items())[: 2 * count + 6])
        note("properties")


def _joined(patches: list[PatchOverview]) -> list[PatchOverview]:
    """Patches that differ only in name become one entry."""
    alike: dict[object, list[PatchOverview]] = {}
    for patch in patches:
        alike.setdefault((patch.type, *patch.conditions.items()), []).append(patch)
    return [group[0].model_copy(update={"name": _names(group)}) for group in alike.values()]


def _names(patches: list[PatchOverview]) -> str:
    names = [patch.name for patch in patches]
    return ", ".join(names) if sum(map(len, names)) <= _LONGEST_TEXT else some(names)
