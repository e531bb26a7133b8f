"""Turn a case's tables into named quantities, each with its last value, its mean and whether it has settled."""

import math
import re
from array import array
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import islice, pairwise
from pathlib import Path

from pydantic import BaseModel, SerializerFunctionWrapHandler, model_serializer

from runback import calls
from runback.defaults import TOLERANCE
from runback.errors import some
from runback.foam.numbers.pieces import COPIED_WITHIN_S, Source, find_sources
from runback.foam.numbers.rereading import last_time_of_other_physics
from runback.foam.numbers.settling import Trend, grows, is_far_from_settled, size_as_peer, trend_of
from runback.foam.tables import LONGEST_LINE, MOST_COLUMNS, Column, Table

MOST_HISTORY_ROWS = 100_000
_OUTSIDE_THE_MESH = -1e30  # A probe that found no cell writes the lowest number that its build has.
_MOST_MAIN = 4
_ONLY_IF_SET = ("frequency", "time", "unit", "rate", "at", "history", "crossings", "table_path", "problem")
_MOST_WITNESSES = 60
_SHARE_THAT_GROWS = 0.1  # Among many noisy columns, one may grow by chance.
_LAG_OF_A_COPY = 0.01  # The tables of a running job are not all read at the same moment.
# What an engineer asks for first comes first.
_RANKS = (r".*/C[dl]", r".*/force_total_[xyz]", r".*/(Cm|CmPitch)")
_MINOR = re.compile(
    r".*/(C[dls]\([fr]\)|Cs|Cm(Roll|Yaw)|(force|moment)_.*|Area|Volume|volume|Local|Global|Cumulative"
    r"|min\(.*|.*_(initial|final|iters))|(residuals|wallShearStress).*"
)

# These say how the solver works, and not what the flow does.
_BOOKKEEPING = re.compile(r".*/(Local|Global|Cumulative|.*_(final|iters|converged)|cpu.*|clock.*)")
_A_FIELDS_OWN_VALUE = re.compile(r"/(\w*[aA]verage|min|max)\(|\(p(_rgh)?\)$")
_RESIDUAL = re.compile(r".*_initial|residuals.*")


class Quantity(BaseModel, defer_build=True):
    """What is not a finite number, or not known, is None."""

    name: str
    last: float | None
    mean: float | None = None
    drift: float | None = None
    settled: bool | None = None
    oscillates: bool = False
    amplitude: float | None = None
    frequency: float | None = None
    """Swings in a unit of time."""
    time: float | None = None
    """Of `last`, if its table ends before another."""
    unit: str | None = None
    rate: float | None = None
    """The slope of a computed history over its second half."""
    at: tuple[float, float, float] | None = None
    """Where a computed extreme lies."""
    history: list[tuple[float, float]] | None = None
    """A few times and values, if they were asked for or it has not settled."""
    crossings: list[float] | None = None
    table_path: str | None = None
    """The CSV file of a computed profile or history."""
    problem: str | None = None
    """Why a computed entry has no number."""

    def in_words(self) -> str:
        if self.last is None:
            return "not a number"
        if self.mean is None:
            return f"last {self.last:.5g}"
        state = "settled" if self.settled else "not settled"
        if self.oscillates:
            pace = f" at frequency {self.frequency:.4g}" if self.frequency else ""
            return f"mean {self.mean:.5g}, oscillates by {self.amplitude:.3g}{pace}, {state}"
        return f"last {self.last:.5g}, mean {self.mean:.5g}, {state}"

    @model_serializer(mode="wrap")
    def _brief(self, serialize: SerializerFunctionWrapHandler):  # noqa: ANN202 (it would replace the schema)
        hidden = () if self.oscillates else ("oscillates", "amplitude")
        unset = [name for name in _ONLY_IF_SET if getattr(self, name) is None]
        return {name: value for name, value in serialize(self).items() if name not in (*hidden, *unset)}


@dataclass
class Measurements:
    quantities: list[Quantity] = field(default_factory=list)
    histories: dict[str, Column] = field(default_factory=dict)
    """Thinned evenly to MOST_HISTORY_ROWS. The quantities come from all the rows."""
    all_names: list[str] = field(default_factory=list)
    creeping: list[str] = field(default_factory=list)
    growing: list[str] = field(default_factory=list)
    """Of all the tables, whether asked for or not."""
    warnings: list[str] = field(default_factory=list)


def measure(
    case: Path,
    regions: Collection[str] = (),
    names: Sequence[str] = (),
    tolerance: float = TOLERANCE,
    other_physics_until: float | None = None,
) -> Measurements:
    """The quantities that fit any of the globs in `names`, the main ones first. One table is in memory at a time."""
    found = Measurements()
    written: dict[str, float] = {}
    ends: list[tuple[float, float]] = []
    sources = find_sources(case, regions)
    changed_at = last_time_of_other_physics(case) if sources else None
    if changed_at is not None:
        found.warnings.append(f"The rows up to time {changed_at:g} are left out, since the physics was changed there.")
    for whole in sources:
        calls.pause(0)
        source = whole if other_physics_until is None else whole.since_restart(other_physics_until)
        if source != whole:
            start = source.pieces[0].path.parent.name
            found.warnings.append(f"The rows before time {start} are left out, since the physics was changed there.")
        (table, stale), known, modified = source.read(), len(found.quantities), source.modified
        if changed_at is not None:
            table.drop_until(changed_at)
        if add_table(found, source, table, names, tolerance) and stale:
            starts = ", ".join(piece.path.parent.name for piece in stale)
            found.warnings.append(f"{source.owner}: the rows of an older run, from time {starts}, are left out.")
        written |= {each.name: modified for each in found.quantities[known:]}
        ends.append((modified, table.last_time))
        del table
    _mark_those_that_ended_early(found, written, ends)
    found.warnings[:0] = unsettle_by_growth(found)
    if found.creeping:
        found.warnings.append(f"A small drift, but hardly slowing down: {some(found.creeping)}.")
    main = [each.name for each in main_quantities(found.quantities)]
    found.quantities.sort(key=lambda each: main.index(each.name) if each.name in main else len(main) + _rank(each))
    return found


def unsettle_by_growth(found: Measurements) -> list[str]:
    """An instability changes all the flow in the end. Returns a warning if anything had seemed settled."""
    calm = [each for each in found.quantities if each.settled and each.drift] if found.growing else []
    for quantity in calm:
        quantity.settled = False
    if not calm:
        return []
    growing = min(found.growing, key=_rank_of_name)
    return [f"The flow is still changing, so its steady values have not settled: {growing} grows ever faster."]


def advice_on_settling(name: str, has_converged: bool) -> str:
    """`has_converged` says that the solver stopped by itself."""
    if has_converged:
        return (
            f"{name} still changed when `residualControl` stopped the run, so a later endTime won't help. "
            "Make its values in fvSolution 100 times smaller, and continue."
        )
    return f"If {name} should become steady, let the run go on: raise endTime and continue."


def main_quantities(quantities: Sequence[Quantity], most: int = _MOST_MAIN) -> list[Quantity]:
    """Drag and lift, or else the force, and then something of each other function object."""
    telling = sorted((each for each in quantities if each.last != 0 or each.mean), key=_rank) or list(quantities)
    major = [each for each in telling if not _MINOR.fullmatch(each.name) or _rank(each) < len(_RANKS)] or telling
    first = [each for each in major if _rank(each) == _rank(major[0]) < len(_RANKS)]
    one_of_each = {each.name.partition("/")[0]: each for each in reversed(major)}
    chosen = {each.name: each for each in (*first, *sorted(one_of_each.values(), key=_rank), *major)}
    return list(chosen.values())[:most]


def fits(name: str, globs: Sequence[str]) -> bool:
    """A glob may give the whole name, only the function object, or only what comes after it."""
    parts = (name, name.partition("/")[0], name.rpartition("/")[2])
    return any(fnmatchcase(part, glob) for glob in globs for part in parts)


def _rank(quantity: Quantity) -> int:
    return _rank_of_name(quantity.name)


def _rank_of_name(name: str) -> int:
    ranks = (rank for rank, pattern in enumerate(_RANKS) if re.fullmatch(pattern, name))
    return next(ranks, len(_RANKS) + bool(_MINOR.fullmatch(name)))


def add_table(
    found: Measurements, source: Source, table: Table, globs: Sequence[str] = (), tolerance: float = TOLERANCE
) -> bool:
    """Returns whether the table holds histories that were asked for."""
    columns = {source.prefix + name: column for name, column in table.columns().items()}
    if not columns.keys().isdisjoint(found.all_names):
        prefix = f"{source.owner}/{Path(source.file).stem}_"
        columns = {prefix + name.removeprefix(source.prefix): column for name, column in columns.items()}
    where = f"{source.owner}/{source.file}"
    if table.is_too_wide:
        limits = f"{LONGEST_LINE:,} characters a line, or {MOST_COLUMNS:,} columns"
        found.warnings.append(f"{where} is past the limit of {limits}. Those lines are left out.")
    if not table.has_heading or any(map(_is_a_profile, columns.values())):
        return False
    found.all_names += columns
    found.growing += _growing(columns)
    wanted = [name for name in columns if not globs or fits(name, globs)]
    if globs and not wanted and not fits(source.prefix, globs):
        return False
    found.warnings += _flaws(table, where, columns)
    if outside := [name for name in wanted if _is_outside(columns[name])]:
        found.warnings.append(f"{', '.join(outside[:3])}: the probe is outside the mesh, so it has no value.")
    inside = {name: column for name, column in columns.items() if not _is_outside(column)}
    _add_quantities(found, inside, [name for name in wanted if name in inside], tolerance)
    return True


def _add_quantities(found: Measurements, columns: dict[str, Column], wanted: list[str], tolerance: float) -> None:
    sizes, is_all_zero = _peers_sizes(columns), _is_all_zero(columns)
    shared_times: dict[int, Sequence[float]] = {}
    known = len(found.quantities)
    for name in wanted:
        column = columns[name]
        trend = trend_of(column, sizes[name], tolerance)
        quantity = _quantity(name, trend)
        if trend.creeps:
            found.creeping.append(name)
        if is_all_zero:
            quantity.settled = False
        found.quantities.append(quantity)
        if id(column.times) not in shared_times:
            shared_times[id(column.times)] = _thinned(column.times)
        found.histories[name] = Column(shared_times[id(column.times)], _thinned(column.values))

    _unsettle_by_neighbours(found, found.quantities[known:], columns, sizes, tolerance)


def _witnesses(columns: dict[str, Column]) -> list[str]:
    """The columns that tell how the flow changes. Of a wide table a sample does."""
    names = [name for name in columns if not _BOOKKEEPING.fullmatch(name)]
    return names[:: len(names) // _MOST_WITNESSES + 1]


def _growing(columns: dict[str, Column]) -> list[str]:
    witnesses = _witnesses(columns)
    growing = [name for name in witnesses if grows(columns[name])]
    return growing if len(growing) >= _SHARE_THAT_GROWS * len(witnesses) else []


def _unsettle_by_neighbours(
    found: Measurements, own: list[Quantity], columns: dict[str, Column], sizes: dict[str, float], tolerance: float
) -> None:
    """One table's columns are of one body or one field. While one moves much, another may only be at a turn."""
    calm = [each for each in own if each.settled and each.drift]
    if not calm:
        return
    settled = {each.name for each in own if each.settled}
    others = [name for name in _witnesses(columns) if name not in settled and not _RESIDUAL.fullmatch(name)]
    moving = [name for name in others if is_far_from_settled(columns[name], sizes[name], tolerance)]
    if moving and len(moving) >= _SHARE_THAT_GROWS * len(_witnesses(columns)):
        for quantity in calm:
            quantity.settled = False
        if major := [each.name for each in calm if _rank(each) <= len(_RANKS)]:
            found.warnings.append(f"Steady for now, but not settled while {moving[0]} still changes: {some(major)}.")


def _is_all_zero(columns: dict[str, Column]) -> bool:
    """A field may be fixed at zero on a patch, and be measured there all the same, as for a pressure drop."""
    is_a_reading = all(map(_A_FIELDS_OWN_VALUE.search, columns))
    return not is_a_reading and not any(any(column.values) for column in columns.values())


def _flaws(table: Table, where: str, columns: dict[str, Column]) -> list[str]:
    flaws = []
    if not columns:
        flaws.append(f"{where} has no values.")
    elif _is_all_zero(columns):
        flaws.append(f"{where} holds only zeros. Check the patch and field names of its function object.")
    if any(len(column.times) > MOST_HISTORY_ROWS for column in columns.values()):
        flaws.append(f"The CSV has only some rows of {where}, which is very long. The numbers use them all.")
    if table.misfit_headings and columns:
        flaws.append(
            f"The rows of {where} don't fit its headings ({' '.join(table.misfit_headings)}), so its columns are "
            "numbered. A field that was not found can cause this."
        )
    if table.subject_changed:
        flaws.append(f"The place or the reference values of {where} were changed, so its earlier rows are left out.")
    if table.damaged_rows:
        flaws.append(f"Rows of {where} that can't be read are left out: {table.damaged_rows}.")
    return flaws


def _mark_those_that_ended_early(
    found: Measurements, written: dict[str, float], ends: list[tuple[float, float]]
) -> None:
    """Their values are not those of the run's end. `ends` holds when each table was written, and its last time.

    An older table says nothing of where the run ended: it may be of an earlier solver, with times of its own.
    """
    reached = {when: max(end for at, end in ends if at >= when - COPIED_WITHIN_S) for when in set(written.values())}
    early: dict[tuple[float, float], list[str]] = {}
    for quantity in found.quantities:
        times, latest = found.histories[quantity.name].times, reached[written[quantity.name]]
        quantity.time = times[-1] if times[-1] < latest else None
        step = max((after - before for before, after in pairwise(times[-5:])), default=abs(times[-1]))
        if latest - times[-1] > max(2 * step, _LAG_OF_A_COPY * abs(latest)):
            quantity.settled = False
            early.setdefault((times[-1], latest), []).append(quantity.name)
    for (end, latest), names in early.items():
        found.warnings.append(f"{some(names)}: the last value is from time {end:g}, but the run went on to {latest:g}.")


def _is_a_profile(column: Column) -> bool:
    """A histogram, say, has many rows for each time."""
    steps = list(islice(pairwise(column.times), 20))
    return bool(steps) and sum(before == after for before, after in steps) * 2 >= len(steps)


def _is_outside(column: Column) -> bool:
    return column.values[0] == column.values[-1] < _OUTSIDE_THE_MESH and math.isfinite(column.values[0])


def kind_of(name: str) -> str:
    """Quantities of one kind have the same unit: a vector's components, a force's parts, the coefficients."""
    owner, _, column = name.rpartition("/")
    if match := re.match(r"force_|moment_|C(?=[dlsm])", column):
        return f"{owner}/{match[0]}"
    return re.sub(r"_[xyz]{1,2}$", "", name)


def _peers_sizes(columns: dict[str, Column]) -> dict[str, float]:
    """For each quantity, the size beside which it may be near zero.

    The drag never is. Buoyancy, or the ambient pressure on a half model, can make another force far larger.
    """
    own = {name: size_as_peer(column) for name, column in columns.items()}
    largest: dict[str, float] = {}
    for name, size in own.items():
        largest[kind_of(name)] = max(largest.get(kind_of(name), 0), size)
    frictions = [name for name, size in own.items() if size and re.search(r"/force_viscous_[xyz]$", name)]
    drags = ["/Cd"]
    if frictions:  # The flow goes the way of the largest friction.
        drags.append(f"/force_total_{max(frictions, key=own.__getitem__)[-1]}")
    return {name: 0 if name.endswith(tuple(drags)) else largest[kind_of(name)] for name in columns}


def _quantity(name: str, trend: Trend) -> Quantity:
    return Quantity(
        name=name,
        last=_rounded(trend.last, 15),
        mean=_rounded(trend.mean, 12),
        drift=_rounded(trend.drift, 6),
        settled=trend.settled,
        oscillates=trend.amplitude is not None,
        amplitude=_rounded(trend.amplitude, 6),
        frequency=_rounded(trend.frequency, 6),
    )


def _rounded(value: float | None, digits: int) -> float | None:
    return float(f"{value:.{digits}g}") if value is not None and math.isfinite(value) else None


def _thinned(values: Sequence[float]) -> Sequence[float]:
    stride = math.ceil(len(values) / MOST_HISTORY_ROWS)
    return array("d", values[(len(values) - 1) % stride :: stride])
