"""What the user asks to have computed, and all that can be wrong with it before a case is looked at."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from runback.errors import WrongCall, did_you_mean
from runback.foam.compute.curves import Pair
from runback.foam.compute.fields import DERIVED, FieldName
from runback.foam.compute.formulas import PARTS, Arithmetic, BadFormula
from runback.foam.compute.references import read_reference
from runback.folders import user_path
from runback.stored import Format
from runback.text import read_toml

MOST_ENTRIES = 200
ALONG_A_CURVE = ("profile", "crossing", "steepest")
OF_A_HISTORY = ("last", "mean", "amplitude", "frequency")
_OF_A_PLACE = ("mean", "min", "max", "sum", "integral")
_OF_A_LINE = ("mean", "min", "max", "integral", *ALONG_A_CURVE)
_FILE = Format("file of entries to compute")
_SOURCES = ("field", "quantity", "formula")
_PLACES = ("patch", "zone", "box", "plane", "point", "line")
_WORD = r"^[\w.:+-]+$"  # These go into a dictionary, where other signs have a meaning.
_FIELD_WORD = r"^[^\W\d][\w.:+-]*(\([\w.,:+-]+\)[\w.:+-]*)?$"
_FORMS = {
    "point": "three numbers, such as [0.5, 0, 0]",
    "line": "two points, such as [[0, 0, 0], [1, 0, 0]]",
    "box": "two corners, with null or inf for an open side, such as [[0.3, null, null], [null, 0.1, null]]",
    "plane": 'one coordinate, such as {"x": 0.5}',
    "time": "one number, such as 0.5",
    "reference": "a file's path, or pairs such as [[0, 1.5], [0.1, 1.7]]",
    "tolerance": "a fraction above 0 and below 1, such as 0.03 for 3%",
    "field": "one field's name, such as p or U.x",
    **dict.fromkeys(("patch", "zone", "region"), "one plain name"),
}


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _no_switch(value: Any) -> Any:
    return None if isinstance(value, bool) else value


def _open_side(value: Any) -> Any:
    return None if isinstance(value, float) and math.isinf(value) else value


Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_no_switch)]
Point = tuple[Number, Number, Number]
Side = Annotated[Number | None, BeforeValidator(_open_side)]
Corner = tuple[Side, Side, Side]
Axis = Annotated[Literal["x", "y", "z"], BeforeValidator(_lower)]
Word = Annotated[str, Field(pattern=_WORD, max_length=200)]


class Request(BaseModel):
    """One entry of `compute`."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    field: Annotated[str, Field(pattern=_FIELD_WORD, max_length=200)] | None = None
    quantity: str | None = None
    formula: str | None = None
    patch: Word | None = None
    zone: Word | None = None
    box: tuple[Corner, Corner] | None = None
    plane: Annotated[dict[Axis, Number], Field(min_length=1, max_length=1)] | None = None
    point: Point | None = None
    line: tuple[Point, Point] | None = None
    region: Word | None = None
    op: Annotated[str | None, BeforeValidator(_lower)] = None
    level: Number = 0
    along: Axis | None = None
    points: Annotated[int, Field(ge=2, le=20_001)] = 1001
    times: Annotated[Literal["latest", "all"], BeforeValidator(_lower)] = "latest"
    time: Number | None = None
    unit: Annotated[str, Field(max_length=40)] | None = None
    expect: Number | None = None
    reference: str | Annotated[list[tuple[Number, Number]], Field(min_length=1)] | None = None
    tolerance: Annotated[Number, Field(gt=0, lt=1)] = 0.01
    margin: Annotated[Number, Field(gt=0)] | None = None
    norm: Annotated[Literal["max", "mean"], BeforeValidator(_lower)] = "max"

    @property
    def field_name(self) -> FieldName:
        return FieldName.parse(self.field or "")

    @property
    def is_a_total(self) -> bool:
        """A force, or the flow through a plane, which has no other `op` than `sum`."""
        return self.field_name.name == "force" or bool(self.plane and self.field == "phi")

    @property
    def is_checked(self) -> bool:
        return self.expect is not None or self.reference is not None

    def reference_points(self) -> list[Pair]:
        """A file is read as it is now."""
        return read_reference(Path(self.reference)) if isinstance(self.reference, str) else sorted(self.reference or [])


Requests = dict[str, Request]


def read_compute_file(path: Path) -> dict[str, Any]:
    """The entries, as the tools take them. A reference that lies beside the file gets its whole path."""
    if not os.path.isfile(path):
        raise WrongCall(f"There is no file {path}.", "Give a TOML file with a [compute] table.", "missing_file")
    document = _FILE.upgraded(read_toml(path), path)
    tables = [value for key, value in document.items() if key.strip().lower() == "compute"]
    entries = tables[0] if tables else {key: value for key, value in document.items() if key != "version"}
    if not entries or not isinstance(entries, dict) or len(tables) > 1:
        raise WrongCall(f"{path} must have one [compute] table, with entries.", 'Such as peak = { field = "T" }.')
    for entry in entries.values():
        for key in entry if isinstance(entry, dict) else ():
            if key.strip().lower() == "reference" and isinstance(entry[key], str):
                beside = _path(entry[key], path.parent)
                entry[key] = str(beside) if os.path.isfile(beside) else entry[key]
    return entries


def parse_requests(entries: Mapping[str, Any], folders: Sequence[Path]) -> Requests:
    """A reference's path counts from the first of the folders that has it. It is read, so that a bad one shows now."""
    if list(entries) == ["compute"] and isinstance(inner := entries["compute"], dict) and not inner.keys() & _SOURCES:
        entries = inner
    if len(entries) > MOST_ENTRIES:
        raise WrongCall(f"`compute` has {len(entries)} entries, and the limit is {MOST_ENTRIES}.", "Ask in parts.")
    requests = {name: _with_reference(name, _request(name, entry), folders) for name, entry in entries.items()}
    measured = {name for name, request in requests.items() if not request.formula}
    for name in working_order(requests):
        if measured.intersection(_names_used(name, requests)):
            measured.add(name)
        if requests[name].is_checked and name not in measured:
            raise wrong_entry(name, "its formula uses nothing from the run, so it can verify nothing.")
    return requests


def as_stored(requests: Requests) -> dict[str, Any]:
    return {name: request.model_dump(mode="json", exclude_defaults=True) for name, request in requests.items()}


def from_stored(entries: Mapping[str, Any]) -> Requests:
    return {name: Request.model_validate(entry) for name, entry in entries.items()}


def working_order(requests: Requests) -> list[str]:
    """Each formula comes after the names that it uses. Raises if one uses a name that it can't."""
    uses = {name: _names_used(name, requests) for name in requests}
    try:
        return list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        circle = " uses ".join(reversed(error.args[1]))
        raise WrongCall(f"In `compute`, the formulas go in a circle: {circle}.", "Correct one of them.") from None


def wrong_entry(name: str, problem: str, remedy: str = "Correct that entry.") -> WrongCall:
    return WrongCall(f"In `compute`, {name}: {problem}", remedy)


def _names_used(name: str, requests: Requests) -> list[str]:
    text = requests[name].formula
    used = []
    for written in Arithmetic(text).names if text else ():
        other, _, part = written.partition(".")
        if written == "pi" and other not in requests:
            continue
        if other not in requests:
            hint = did_you_mean(other, [each for each in requests if each != name])
            raise wrong_entry(name, f"its formula uses {other}, which is no entry's name.{hint}")
        if part and part not in PARTS:
            raise wrong_entry(name, f"its formula uses {written}, but only {' or '.join(PARTS)} may follow the dot.")
        if requests[other].op == "profile":
            raise wrong_entry(name, f"its formula uses {other}, which is a profile and not one number.")
        if part and requests[other].field and requests[other].times != "all":
            raise wrong_entry(name, f"{written} needs a history.", f'Give {other} times = "all".')
        used.append(other)
    return used


def _request(name: str, entry: Any) -> Request:
    if not re.fullmatch(r"\w[\w.+ -]{0,59}", name):
        raise wrong_entry(repr(name[:60]), "a name has up to 60 letters, digits and underscores.", "Rename it.")
    if not isinstance(entry, dict):
        raise wrong_entry(name, f"{str(entry)[:40]!r} is no table.", f'Write it as {name} = {{ field = "p" }}.')
    keys = _known_keys(name, entry)
    try:
        request = Request.model_validate(keys)
    except ValidationError as error:
        first = error.errors()[0]
        key = str(first["loc"][0])
        reason = f"it should be {_FORMS[key]}" if key in _FORMS else first["msg"].replace("Input", "it")
        raise wrong_entry(name, f"`{key}` is {str(keys[key])[:60]!r}, but {reason}.") from None
    if fault := _fault(request):
        raise wrong_entry(name, fault)
    if request.is_a_total:
        return request.model_copy(update={"op": "sum"})
    if request.op is None and request.field and not request.point:
        wants_profile = request.reference is not None and request.times == "latest"
        return request.model_copy(update={"op": "profile" if wants_profile else "mean"})
    return request


def _known_keys(name: str, entry: dict[str, Any]) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    for typed, value in entry.items():
        key = str(typed).strip().lower()
        if key not in Request.model_fields:
            problem = f"{typed!r} is no key.{did_you_mean(key, Request.model_fields)}"
            raise wrong_entry(name, problem, f"The keys are {', '.join(Request.model_fields)}.")
        if key in keys:
            raise wrong_entry(name, f"it has `{key}` twice.")
        if value is not None:
            keys[key] = value.strip() if isinstance(value, str) else value
    return keys


def _fault(request: Request) -> str | None:
    """A key that would have no effect is a fault, since the user meant something by it."""
    sources = [key for key in _SOURCES if getattr(request, key)]
    if len(sources) != 1:
        return "it needs exactly one of `field`, `quantity` and `formula`."
    places = [key for key in _PLACES if getattr(request, key)]
    if len(places) > 1:
        return f"it has both `{places[0]}` and `{places[1]}`."
    operations = _operations(request)
    if request.op and operations and request.op not in operations:
        hint = did_you_mean(request.op, operations)
        return f"`op` is {request.op!r}, but here it is one of {', '.join(operations)}.{hint}"
    if idle := sorted(request.model_fields_set - _keys_in_use(request) - {*sources}):
        return f"`{idle[0]}` has no effect here. {_USE_OF.get(idle[0], 'It belongs to a `field`.')}"
    if request.expect == 0 and request.margin is None:
        return "no tolerance is a fraction of 0. Give `margin`, the largest difference in the value's own unit."
    if request.formula:
        try:
            Arithmetic(request.formula)
        except BadFormula as error:
            return f"its formula {error}"
    return _fault_of_field(request) if request.field else None


_USE_OF = {
    "op": "A point and a formula have just one value.",
    "level": 'It belongs to op = "crossing".',
    "along": "It belongs to a line, or to a patch's profile, crossing or steepest place.",
    "points": "It belongs to a `line`.",
    "unit": "A field's unit comes from its dimensions. To convert it, use a formula.",
    "expect": "A profile is compared with a `reference`.",
    "reference": 'It belongs to a profile, or to a history: times = "all".',
    "tolerance": "It belongs to `expect` or `reference`, and `margin` takes its place.",
    "margin": "It belongs to `expect` or `reference`.",
    "norm": "It belongs to `reference`.",
}


def _operations(request: Request) -> tuple[str, ...]:
    if request.quantity:
        return tuple(dict.fromkeys((*OF_A_HISTORY, *_OF_A_LINE)))
    if request.formula or request.point:
        return ()
    if request.line:
        return _OF_A_LINE
    if request.is_a_total:
        return ("sum", "integral")
    if request.plane:
        return ("mean", "min", "max", "integral", "flow_mean")
    return (*_OF_A_PLACE, "flow_mean", *ALONG_A_CURVE) if request.patch else _OF_A_PLACE


def _keys_in_use(request: Request) -> set[str]:
    is_curve = bool(request.line or request.along)
    may_be_profile = request.op == "profile" or (request.op is None and is_curve)
    in_use = {
        "op": bool(_operations(request)) or request.op == "mean",
        "level": request.op == "crossing",
        "along": bool(request.line or (request.patch and (request.op in ALONG_A_CURVE or _is_profile(request)))),
        "points": bool(request.line),
        "unit": not request.field,
        "expect": request.op != "profile" and not (request.field and _is_profile(request)),
        "reference": not request.field or may_be_profile or request.times == "all",
        "tolerance": request.is_checked and request.margin is None,
        "margin": request.is_checked,
        "norm": request.reference is not None,
        **dict.fromkeys((*_PLACES, "region", "times", "time"), bool(request.field)),
    }
    return {key for key, is_used in in_use.items() if is_used}


def _is_profile(request: Request) -> bool:
    return request.op is None and request.reference is not None and request.times == "latest"


def _fault_of_field(request: Request) -> str | None:
    field = request.field_name
    if request.line and request.line[0] == request.line[1]:
        return "the two ends of its line are the same point."
    if request.line and request.along and len({end["xyz".index(request.along)] for end in request.line}) == 1:
        return f"{request.along} does not change along its line."
    if request.patch and request.op in ALONG_A_CURVE and not request.along:
        return f'a patch\'s {request.op} needs the direction, such as along = "x".'
    if request.op == "profile" and request.times == "all":
        return "a profile is of one time alone."
    if request.time is not None and request.times == "all":
        return 'it has both `time` and times = "all".'
    if field.name == "force" and not request.patch:
        return "a force needs the `patch` that it acts on."
    if request.op == "flow_mean" and field.name == "phi":
        return 'the flow itself is op = "sum".'
    if field.name in DERIVED and DERIVED[field.name].on_walls and not request.patch:
        return f"{field.name} has values only on walls, so it needs a `patch`."
    return None


def _with_reference(name: str, request: Request, folders: Sequence[Path]) -> Request:
    if not isinstance(typed := request.reference, str):
        return request
    paths = [_path(typed, folder) for folder in folders]
    path = next((path for path in paths if os.path.isfile(path)), None)
    if path is None:
        beside = os.listdir(paths[0].parent) if os.path.isdir(paths[0].parent) else []
        problem = f"In `compute`, {name}: there is no reference {paths[0]}.{did_you_mean(paths[0].name, beside, 0.7)}"
        raise WrongCall(problem, "Correct its path.", "missing_file")
    read_reference(path)
    return request.model_copy(update={"reference": str(path)})


def _path(typed: str, folder: Path) -> Path:
    return user_path(typed.replace("\\", "/"), folder)
