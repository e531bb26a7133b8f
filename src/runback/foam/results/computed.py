"""The entries of `compute` as quantities, with their files and their validation."""

import glob
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from runback.errors import did_you_mean, some
from runback.foam.case import Case
from runback.foam.compute.checks import validation_of
from runback.foam.compute.curves import Curve, NoValue
from runback.foam.compute.entries import OF_A_HISTORY, Request, Requests, wrong_entry
from runback.foam.compute.gathering import Gathered
from runback.foam.compute.values import Computed, compute_all, of_curve
from runback.foam.facts.units import METRE, NEWTON, ONE, SECOND, Unit
from runback.foam.numbers.quantities import Measurements, Quantity, fits, measure
from runback.foam.numbers.settling import Trend, trend_of
from runback.foam.results.curve_files import CurvePanel, plot_curves, write_curve
from runback.foam.results.sampled_lines import SampledLine, sampled_lines
from runback.foam.tables import Column
from runback.report import Report

_MOST_PANELS = 6
_MOST_IN_THE_SUMMARY = 10
_FEWEST_TO_SETTLE = 10
_SHORTEST_SPAN = 0.1  # Of a steady run. Over less, any value hardly moves.
_OF_A_FIELD = re.compile(r"(?:areaAverage|volAverage|average|sum|min|max)\((?:mag\()?([^()]+)\)+(?:_[xyz]+)?")
_OF_A_PROBE = re.compile(r"(.+)_\d+(?:_[xyz]+)?")


class OwnOutput:
    """What the case's own function objects wrote. Each part is read only if an entry names a quantity."""

    def __init__(self, folder: Path, requests: Requests, tolerance: float, other_physics_until: float | None) -> None:
        self._folder, self._tolerance, self._until = folder, tolerance, other_physics_until
        self._names = [glob.escape(each.quantity) for each in requests.values() if each.quantity]

    @cached_property
    def tables(self) -> Measurements:
        return measure(self._folder, Case(self._folder).regions, self._names, self._tolerance, self._until)

    @cached_property
    def lines(self) -> dict[str, SampledLine]:
        return sampled_lines(self._folder, Case(self._folder).regions)

    def whole_name(self, typed: str) -> str:
        known = [*self.tables.all_names, *self.lines]
        names = [typed] if typed in known else [name for name in known if fits(name, [glob.escape(typed)])]
        if len(names) > 1:
            raise NoValue(f"{typed} may be {some(names)}. Give the whole name.")
        if not names:
            raise NoValue(f"The case has written no quantity {typed}.{did_you_mean(typed, known)}")
        return names[0]

    def refuse_unknown(self, requests: Requests) -> None:
        for name, request in requests.items():
            try:
                if request.quantity:
                    self.whole_name(request.quantity)
            except NoValue as why:
                raise wrong_entry(name, str(why)) from None


@dataclass
class Answers:
    quantities: list[Quantity] = field(default_factory=list)
    panels: list[CurvePanel] = field(default_factory=list)
    """Of the profiles and histories."""
    time: float | None = None
    check: Report | None = None
    warnings: list[str] = field(default_factory=list)
    is_pending: bool = False
    """Asking again may give a number that is missing now."""
    sentence: str = ""


def answers_to(requests: Requests, gathered: Gathered, own: OwnOutput, tolerance: float) -> Answers:
    def of_source(request: Request) -> Computed:
        return _of_quantity(request, own, gathered) if request.quantity else gathered.computed(request)

    if gathered.error:
        raise gathered.error
    found = compute_all(requests, of_source, lambda history: _trend(history, tolerance).mean)
    answers = Answers(check=validation_of(requests, found), is_pending=any(each.is_pending for each in found.values()))
    problems: dict[str, list[str]] = {}
    for name, computed in found.items():
        if gathered.held.is_steady and computed.settled is None and computed.number is not None:
            computed.settled = _stands_still(computed.recent or computed.history, tolerance)
        quantity = _quantity(name, requests[name], computed, tolerance)
        answers.quantities.append(quantity)
        answers.warnings += [f"{name}: {note}" for note in computed.notes]
        if computed.problem:
            problems.setdefault(computed.problem, []).append(name)
        elif requests[name].is_checked and computed.settled is False:
            answers.warnings.append(f"{name} has not settled, so its check may come out otherwise in a longer run.")
        if panel := _panel(quantity, requests[name], computed):
            answers.panels.append(panel)
    answers.warnings[:0] = [f"No number for {some(names)}. {problem}" for problem, names in problems.items()]
    answers.panels.sort(key=lambda panel: not panel.reference)
    answers.time = max((each.time for each in found.values() if each.time is not None), default=None)
    told = [_in_words(each, requests[each.name], found[each.name]) for each in answers.quantities]
    answers.sentence = "; ".join(told[:_MOST_IN_THE_SUMMARY]) + "."
    return answers


def answers_from_lines(own: OwnOutput, names: Sequence[str]) -> Answers:
    """The lines that the case samples, where nothing else was asked. Each has its mean as its number."""
    answers = Answers()
    for name, line in own.lines.items():
        if not names or fits(name, names):
            answers.quantities.append(Quantity(name=name, last=_rounded(line.curve.mean())))
            answers.panels.append(CurvePanel(name, None, line.position, line.curve, remark=f"time {line.time:g}"))
            answers.time = line.time
    if answers.panels:
        answers.sentence = f"Sampled lines: {some([each.name for each in answers.panels])}."
    return answers


def write_files(answers: Answers, folder: Path) -> list[str]:
    """A CSV file for each curve, which its quantity then names, and the plot of the first few."""
    by_name = {quantity.name: quantity for quantity in answers.quantities}
    for number, panel in enumerate(answers.panels, start=1):
        path = folder / f"{number}-{re.sub(r'[^A-Za-z0-9_-]', '_', panel.name)[:60]}.csv"
        write_curve(panel, path)
        by_name[panel.name].table_path = str(path)
    if not answers.panels:
        return []
    plot_curves(answers.panels[:_MOST_PANELS], folder / "curves.png")
    return [str(folder / "curves.png")]


def _of_quantity(request: Request, own: OwnOutput, gathered: Gathered) -> Computed:
    name = own.whole_name(request.quantity or "")
    if line := own.lines.get(name):
        if request.op in OF_A_HISTORY and request.op != "mean":
            raise NoValue(f"{name} is a sampled line, which has no {request.op}.")
        computed = of_curve(request, line.curve, gathered.unit_of(line.field, line.region), line.position)
        computed.time = line.time
        return computed
    if request.op not in (None, *OF_A_HISTORY):
        raise NoValue(f"{name} is a history, so `op` is one of {', '.join(OF_A_HISTORY)}.")
    quantity = next((each for each in own.tables.quantities if each.name == name), None)
    if quantity is None or quantity.last is None:
        raise NoValue(f"{name} has no value: its probe is outside the mesh, or the run blew up.")
    number = getattr(quantity, request.op or "last")
    if number is None:
        raise NoValue(f"{name} does not swing, or has not made two whole swings in the last two fifths of the run.")
    column = own.tables.histories[name]
    unit = ONE / SECOND if request.op == "frequency" else _unit_of_column(name.rpartition("/")[2], gathered)
    if request.op not in (None, "last"):
        return Computed(number, unit, settled=quantity.settled)
    history = Curve(list(zip(column.times, column.values, strict=True)))
    settled = quantity.settled and not quantity.oscillates  # The last value of a swing is wherever the run stopped.
    return Computed(number, unit, time=column.times[-1], history=history, settled=settled)


def _unit_of_column(column: str, gathered: Gathered) -> Unit | None:
    if re.fullmatch(r"C([dlsm]|mRoll|mPitch|mYaw)(\([fr]\))?", column):
        return ONE
    if column.startswith(("force_", "moment_")):
        return NEWTON if column.startswith("force_") else NEWTON * METRE
    named = _OF_A_FIELD.fullmatch(column) or _OF_A_PROBE.fullmatch(column)
    return gathered.unit_of(named[1], "") if named else None


def _trend(history: Curve, tolerance: float) -> Trend:
    points = [point for point in history.points if not math.isnan(point[1])]
    return trend_of(Column([time for time, _ in points], [value for _, value in points]), tolerance=tolerance)


def _stands_still(written: Curve | None, tolerance: float) -> bool | None:
    """By a steady run's last written times. None if they can't tell."""
    if written is None:
        return None
    end, last = written.points[-1]
    late = [(time, value) for time, value in written.points if 0.7 * end <= time < end]
    if any(not abs(value - last) <= tolerance * abs(last) for _, value in late):
        return False
    return True if late and end - late[0][0] >= _SHORTEST_SPAN * end else None


def _quantity(name: str, request: Request, computed: Computed, tolerance: float) -> Quantity:
    quantity = Quantity(name=name, last=_rounded(computed.number), settled=computed.settled, problem=computed.problem)
    if computed.number is None:
        return quantity
    quantity.unit = request.unit or (
        "Hz" if request.op == "frequency" else computed.label or (computed.unit and str(computed.unit))
    )
    quantity.crossings = computed.crossings and [float(f"{each:.8g}") for each in computed.crossings]
    if computed.at:
        x, y, z = (float(f"{round(each, 12):.5g}") + 0.0 for each in computed.at)
        quantity.at = x, y, z
    if computed.history and (not request.quantity or computed.settled is False):
        quantity.history = computed.history.outline()
    elif computed.recent and computed.settled is False:
        quantity.history = computed.recent.outline()
    if computed.history:
        trend = _trend(computed.history, tolerance)
        quantity.mean = _rounded(trend.mean)
        quantity.rate = None if request.quantity else _rounded(computed.rate)
        if request.field and request.op != "steepest" and len(computed.history.points) >= _FEWEST_TO_SETTLE:
            quantity.drift = _rounded(trend.drift)
            quantity.settled = trend.settled if computed.settled is None else computed.settled
    return quantity


def _panel(quantity: Quantity, request: Request, computed: Computed) -> CurvePanel | None:
    reference = computed.reference
    if computed.history and (request.field or request.reference):
        remark = "" if computed.rate is None else f"rate {computed.rate:.5g}"
        return CurvePanel(quantity.name, quantity.unit, "time", computed.history, reference, remark=remark)
    if computed.profile is None or (request.op in ("mean", "min", "max", "integral") and not reference):
        return None
    is_position = request.op in ("crossing", "steepest")
    marks = computed.crossings or ([computed.number] if is_position and computed.number is not None else [])
    unit = computed.profile_unit and str(computed.profile_unit)
    remark = f"{request.field or request.quantity} at time {computed.time:g}"
    return CurvePanel(quantity.name, unit, computed.position, computed.profile, reference, marks, remark)


def _in_words(quantity: Quantity, request: Request, computed: Computed) -> str:
    """A transient need not settle, and only a front's rate is of interest without a formula that asks for it."""
    if quantity.last is None:
        return f"{quantity.name}: no number"
    unit = "" if quantity.unit in (None, "1") else f" {quantity.unit}"
    text = f"{quantity.name}: {'a profile with the mean ' if request.op == 'profile' else ''}{quantity.last:.5g}{unit}"
    if quantity.at:
        text += f" at ({' '.join(f'{each:.4g}' for each in quantity.at)})"
    if quantity.rate is not None and request.op in ("crossing", "steepest"):
        text += f", rate {quantity.rate:.5g}{unit} per s"
    return text + {True: ", settled", False: ", not settled", None: ""}[computed.settled]


def _rounded(number: float | None) -> float | None:
    return float(f"{number:.10g}") if number is not None and math.isfinite(number) else None
