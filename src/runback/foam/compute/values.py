"""From samples to each entry's number, history or profile."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from runback.errors import RunbackError, as_runback_error
from runback.foam.compute.curves import Curve, NoValue, Pair
from runback.foam.compute.entries import Point, Request, Requests, working_order
from runback.foam.compute.formulas import Amount, Arithmetic, BadFormula
from runback.foam.compute.samplings import Sampling, sampling_for
from runback.foam.compute.store import Samples
from runback.foam.facts.units import METRE, ONE, SECOND, Unit, parse_unit

_OUTSIDE_THE_MESH = -1e30  # A probe that found no cell writes the lowest number that its build has.
_MOST_CROSSINGS = 20
_UNEVEN = 0.1  # Of the way that a value went.
_ZIGZAG = 4  # A patch that is one row of faces is at most about twice as long as the box around it.
_POWER_OF_LENGTH = {"areaIntegrate": 2, "volIntegrate": 3}


@dataclass
class Computed:
    number: float | None = None
    unit: Unit | None = None
    label: str | None = None
    """In place of a unit that is not plain SI."""
    problem: str | None = None
    """Why there is no number."""
    is_pending: bool = False
    """It can't be checked, for a reason that says nothing about the run, as when it has not been sampled."""
    time: float | None = None
    is_of_one_time: bool = False
    """That time was asked for, so the number stays as it is beside the histories of others."""
    history: Curve | None = None
    recent: Curve | None = None
    """At the last few written times of a steady run."""
    at: Point | None = None
    """Where an extreme lies."""
    profile: Curve | None = None
    profile_unit: Unit | None = None
    position: str = "distance (m)"
    """What the profile runs along."""
    crossings: list[float] | None = None
    settled: bool | None = None
    reference: Sequence[Pair] = ()
    notes: list[str] = field(default_factory=list)

    @property
    def rate(self) -> float | None:
        line = self.history and self.history.second_half().straight_line()
        return line[0] if line else None


def compute_all(
    requests: Requests, of_source: Callable[[Request], Computed], mean_of: Callable[[Curve], float]
) -> dict[str, Computed]:
    """`of_source` computes an entry that is no formula. `mean_of` gives the mean that a history is reported with."""
    found: dict[str, Computed] = {}
    for name in working_order(requests):
        request = requests[name]
        try:
            found[name] = _of_formula(request, found, mean_of) if request.formula else of_source(request)
            _take_unit(found[name], request.unit)
        except NoValue as why:
            found[name] = Computed(problem=str(why))
        except BadFormula as why:
            found[name] = Computed(problem=f"Its formula {why}")
        try:
            found[name].reference = request.reference_points()
        except (RunbackError, OSError) as error:  # It could be read when the entry was given.
            found[name].notes.append(f"Its reference can't be read: {as_runback_error(error)}")
            found[name].is_pending = True
    return {name: found[name] for name in requests}


def of_samples(request: Request, samples: Samples, latest: float) -> Computed:
    sampling = sampling_for(request)
    at_times: dict[float, Computed] = {}
    written = sorted((row for row in samples.rows if len(row) > 1), key=lambda row: row[0])
    for time, rows in groupby(written, key=lambda row: row[0]):
        try:
            at_times[time] = _at_one_time(request, sampling, [row[1:] for row in rows], samples.unit)
        except NoValue as why:
            at_times[time] = Computed(problem=str(why))
    time = max(at_times, default=None)
    if time is None or time < latest - 1e-5 * abs(latest):  # A heat release may be of one step later.
        raise NoValue(f"OpenFOAM wrote nothing for it at time {latest:g}.")
    result = at_times[time]
    result.time, result.is_of_one_time = latest, request.time is not None
    if request.times == "latest" and len(at_times) > 1:
        result.recent = _history([(at, each.number) for at, each in at_times.items()])
    if request.times == "all" and any(each.number is not None for each in at_times.values()):
        result.unit = next(each.unit for each in at_times.values() if each.number is not None)
        result.history = _history([(at, each.number) for at, each in at_times.items()])
        result.notes += _notes_on_rate(result.history, is_position=request.op in ("crossing", "steepest"))
    return result


def place_of_extreme(request: Request, number: float, search: Samples) -> Point | None:
    """A row has a time, a centre and a value. The search may have covered more than the entry's place."""
    for _, x, y, z, *value in (row for row in search.rows if len(row) > 4):
        if math.isclose(request.field_name.pick(value), number, rel_tol=1e-5):
            return x, y, z
    return None


def of_curve(request: Request, curve: Curve, unit: Unit | None, position: str) -> Computed:
    """What `op` asks of values along a line or a patch."""
    found = Computed(unit=unit, profile=curve, profile_unit=unit, position=position)
    if request.op == "crossing":
        crossings = curve.crossings(request.level)
        if not crossings:
            span = f"it goes from {min(curve.values):.6g} to {max(curve.values):.6g}"
            found.problem = f"It does not cross {request.level:g}: {span}."
        found.number, found.unit = crossings[-1] if crossings else None, METRE
        found.crossings = crossings[-_MOST_CROSSINGS:]
        if len(crossings) > _MOST_CROSSINGS:
            found.notes.append(f"It has {len(crossings)} crossings, and only the last {_MOST_CROSSINGS} are listed.")
    elif request.op == "steepest":
        found.number, found.unit = curve.steepest(), METRE
    elif request.op == "integral":
        found.number, found.unit = curve.integral(), unit and unit * METRE
    elif request.op in ("min", "max"):
        found.number = min(curve.values) if request.op == "min" else max(curve.values)
    else:
        found.number = curve.mean()
    return found


def _at_one_time(request: Request, sampling: Sampling, rows: list[Sequence[float]], unit: Unit | None) -> Computed:
    if not all(math.isfinite(number) for row in rows for number in row):
        raise NoValue(f"{sampling.field} holds values that are not numbers.")
    if sampling.kind == "faces":
        return of_curve(request, _along_patch(request, rows), unit, f"{request.along} (m)")
    if sampling.kind == "plane":
        if not rows[-1][0]:  # Its area.
            raise NoValue("The plane is outside the mesh, or on its very edge. Positions are in metres.")
        rows = [rows[-1][1:]]
    if sampling.kind != "probes":
        extent = METRE ** _POWER_OF_LENGTH.get(sampling.operation, 0)
        return Computed(request.field_name.pick(rows[-1]), unit and unit * extent)
    width, rest = divmod(len(rows[-1]), sampling.count)
    if rest or not width:
        raise NoValue("OpenFOAM wrote fewer values than the line has points.")
    each = [rows[-1][start : start + width] for start in range(0, len(rows[-1]), width)]
    values = [math.nan if numbers[0] < _OUTSIDE_THE_MESH else request.field_name.pick(numbers) for numbers in each]
    if all(map(math.isnan, values)):
        place = "point" if request.point else "whole line"
        raise NoValue(f"The {place} is outside the mesh, or on its very edge. Positions are in metres.")
    return Computed(values[0], unit) if request.point else _along_line(request, sampling, values, unit)


def _along_line(request: Request, sampling: Sampling, values: list[float], unit: Unit | None) -> Computed:
    if request.along:
        positions = [sampling.point_at(share)["xyz".index(request.along)] for share in sampling.shares]
    else:
        positions = [share * sampling.length for share in sampling.shares]
    # A lone point between two found ones lies on an edge between cells, where OpenFOAM may miss it.
    is_lost = [math.isnan(value) for value in values]
    lone = {at for at in range(1, len(values) - 1) if is_lost[at - 1 : at + 2] == [False, True, False]}
    points = [point for at, point in enumerate(zip(positions, values, strict=True)) if at not in lone]
    found = of_curve(request, Curve(sorted(points)), unit, f"{request.along or 'distance'} (m)")
    if request.op in ("min", "max") and found.number is not None:
        found.at = sampling.point_at(sampling.shares[values.index(found.number)])
    if (outside := sum(is_lost) - len(lone)) > 2:
        found.notes.append(f"{outside / len(values):.0%} of its line is outside the mesh, and left out.")
    return found


def _along_patch(request: Request, rows: list[Sequence[float]]) -> Curve:
    """A row has a face's centre and its value. Faces at the same position, as across a span, are averaged."""
    axis = "xyz".index(request.along or "x")
    rows = sorted(rows, key=lambda row: row[axis])
    box = math.hypot(*(max(row[at] for row in rows) - min(row[at] for row in rows) for at in range(3)))
    groups = [[rows[0]]]
    for row in rows[1:]:
        if row[axis] - groups[-1][0][axis] > 1e-7 * box + 1e-9 * abs(row[axis]):
            groups.append([])
        groups[-1].append(row)
    if len(groups) < 2:
        raise NoValue(f"{request.patch} does not extend along {request.along}.")
    centres = [[statistics.fmean(row[at] for row in group) for at in range(3)] for group in groups]
    if sum(math.dist(*pair) for pair in pairwise(centres)) > _ZIGZAG * box:
        raise NoValue(f"The faces of {request.patch} are not in one row along {request.along}. Use a `line` beside it.")
    values = [statistics.fmean(request.field_name.pick(row[3:]) for row in group) for group in groups]
    return Curve([(centre[axis], value) for centre, value in zip(centres, values, strict=True)])


def _history(points: Sequence[tuple[float, float | None]]) -> Curve:
    return Curve([(time, math.nan if number is None else number) for time, number in points])


def _notes_on_rate(history: Curve, *, is_position: bool) -> list[str]:
    later = history.second_half()
    line = later.straight_line()
    if len(history.points) < 2:
        return ["The run kept only one time, so it has no rate."]
    if line is None:
        return ["It has no number at some of the later times, so it has no rate."]
    slope, farthest = line
    if is_position and farthest > _UNEVEN * abs(slope) * (later.points[-1][0] - later.points[0][0]):
        return ["It does not move evenly in the second half, so its rate is no steady speed. Look at the plot."]
    return []


def _of_formula(request: Request, found: Mapping[str, Computed], mean_of: Callable[[Curve], float]) -> Computed:
    formula = Arithmetic(request.formula or "")
    used = {written: found[name] for written in formula.names if (name := written.partition(".")[0]) in found}
    amounts: dict[str, Amount] = {}
    for written, each in used.items():
        if (amount := _amount(each, written.partition(".")[2], mean_of)) is None:
            return Computed(problem=f"It uses {written}, which has no number.", is_pending=each.is_pending)
        amounts[written] = amount
    result = formula.value(amounts)
    # A name that has only a latest value must not be held still beside the histories of the others.
    timed = {written: each for written, each in used.items() if "." not in written and each.time is not None}
    changing = {written: each for written, each in timed.items() if not each.is_of_one_time}
    history = _formulas_history(formula, amounts, {written: each.history for written, each in changing.items()})
    recent = _formulas_history(formula, amounts, {written: each.recent for written, each in changing.items()})
    time = max((each.time for each in changing.values() if each.time is not None), default=None)
    states = {each.settled for each in used.values()}
    settled = False if False in states else True if states == {True} else None
    return Computed(
        result.number, result.unit, result.label, time=time, history=history, recent=recent, settled=settled
    )


def _amount(of: Computed, part: str, mean_of: Callable[[Curve], float]) -> Amount | None:
    if part == "rate":
        return None if of.rate is None else Amount(of.rate, of.unit and of.unit / SECOND)
    if part == "mean":
        return Amount(mean_of(of.history), of.unit, of.label) if of.history and of.number is not None else None
    return None if of.number is None else Amount(of.number, of.unit, of.label)


def _formulas_history(formula: Arithmetic, amounts: dict[str, Amount], used: dict[str, Curve | None]) -> Curve | None:
    """At the times that all its histories share."""
    histories = {name: dict(curve.points) for name, curve in used.items() if curve}
    if not histories or len(histories) < len(used):
        return None
    points: list[Pair] = []
    for time in sorted(set.intersection(*map(set, histories.values()))):
        now = {name: Amount(values[time], amounts[name].unit) for name, values in histories.items()}
        try:
            points.append((time, formula.value(amounts | now).number))
        except BadFormula:
            points.append((time, math.nan))
    curve = Curve(points)
    return curve if curve.values else None


def _take_unit(computed: Computed, typed: str | None) -> None:
    """A label converts nothing, so it must agree with what is known."""
    if typed is None:
        return
    unit = parse_unit(typed)
    if computed.number is not None and computed.unit not in (None, ONE, unit):
        remedy = "Put the factor in a formula, as the density for a kinematic pressure."
        raise NoValue(f"It is in {computed.unit}, and not in {typed}. {remedy}")
    computed.unit = unit
    computed.label = typed if unit is None and typed.strip("[] -") else None
