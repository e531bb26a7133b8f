"""What can be read from values along a line or over time."""

import math
import statistics
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

Pair = tuple[float, float]
_ROUND_OFF = 1e-9
_WIDEST_FRONT = 0.8  # Of the whole line.
_MOST_IN_AN_OUTLINE = 10


class NoValue(Exception):
    """The message says why an entry has no number."""


@dataclass(frozen=True)
class Curve:
    points: Sequence[Pair]
    """In the order of their positions. A value is NaN in a gap, as where a line passes through a body."""

    @property
    def values(self) -> list[float]:
        return [value for _, value in self.points if not math.isnan(value)]

    def segments(self) -> Iterator[tuple[Pair, Pair]]:
        for start, end in pairwise(self.points):
            if end[0] > start[0] and not math.isnan(start[1]) and not math.isnan(end[1]):
                yield start, end

    def integral(self) -> float:
        return math.fsum((x1 - x0) * (y0 + y1) / 2 for (x0, y0), (x1, y1) in self.segments())

    def mean(self) -> float:
        length = math.fsum(end[0] - start[0] for start, end in self.segments())
        return self.integral() / length if length else statistics.fmean(self.values)

    def at(self, position: float) -> float:
        """NaN outside the curve. Its ends reach a little further, since positions are typed with few digits."""
        first, last = self.points[0], self.points[-1]
        slack = 1e-3 * (last[0] - first[0])
        if not first[0] < position < last[0]:
            end = first if position <= first[0] else last
            return end[1] if abs(position - end[0]) <= slack else math.nan
        index = bisect_left(self.points, position, key=lambda point: point[0])
        (x0, y0), (x1, y1) = self.points[index - 1], self.points[index]
        return y1 if position == x1 else y0 + (y1 - y0) * (position - x0) / (x1 - x0)

    def crossings(self, level: float) -> list[float]:
        """Where it passes from one side of the level to the other. To touch it, as at a wall, is not to cross it."""
        found: list[float] = []
        noise = _ROUND_OFF * max(abs(value - level) for value in self.values)
        before: Pair | None = None
        for position, value in self.points:
            height = value - level
            if math.isnan(height):
                before = None
            elif abs(height) > noise:
                if before and (before[1] > 0) != (height > 0):
                    found.append(before[0] + (position - before[0]) * before[1] / (before[1] - height))
                before = position, height
        return found

    def steepest(self) -> float:
        """The middle of the stretch that is over half as steep as the steepest, so a front moves smoothly in a cell."""
        values, segments = self.values, list(self.segments())
        if not segments or max(values) - min(values) <= _ROUND_OFF * max(map(abs, values)):
            raise NoValue(f"It is {values[0]:.6g} all along, so no place is the steepest.")
        slopes = [(y1 - y0) / (x1 - x0) for (x0, y0), (x1, y1) in segments]
        peak = max(range(len(slopes)), key=lambda index: abs(slopes[index]))
        excess = [slope / (slopes[peak] or 1) - 0.5 for slope in slopes]
        first = last = peak
        while first > 0 and excess[first - 1] > 0 and segments[first - 1][1] == segments[first][0]:
            first -= 1
        while last + 1 < len(slopes) and excess[last + 1] > 0 and segments[last][1] == segments[last + 1][0]:
            last += 1
        if segments[last][1][0] - segments[first][0][0] > _WIDEST_FRONT * (self.points[-1][0] - self.points[0][0]):
            raise NoValue("Its slope is much the same all along, so no place is the steepest.")
        front = segments[first : last + 1]
        weights = [(end[0] - start[0]) * excess[index] for index, (start, end) in enumerate(front, first)]
        return statistics.fmean([(start[0] + end[0]) / 2 for start, end in front], weights)

    def outline(self) -> list[Pair]:
        """A few rounded points, for a reply. They are evenly spread, and hold both ends and both extremes."""
        points = [point for point in self.points if math.isfinite(point[1])]
        if len(points) > _MOST_IN_AN_OUTLINE:
            steps = _MOST_IN_AN_OUTLINE - 3
            spread = (points[round(step * (len(points) - 1) / steps)] for step in range(steps + 1))
            extremes = (pick(points, key=lambda point: point[1]) for pick in (min, max))
            points = sorted({*spread, *extremes})
        return [(float(f"{position:.6g}"), float(f"{value:.5g}")) for position, value in points]

    def second_half(self) -> "Curve":
        """At least its last two points."""
        first, last = self.points[0][0], self.points[-1][0]
        middle = (first + last) / 2 - _ROUND_OFF * (last - first)
        later = [point for point in self.points if point[0] >= middle]
        return Curve(later if len(later) > 1 else self.points[-2:])

    def straight_line(self) -> tuple[float, float] | None:
        """The slope of the best straight line, and how far a point lies from it at most. None with gaps."""
        if len(self.points) < 2 or len(self.values) < len(self.points):
            return None
        slope, offset = statistics.linear_regression([x for x, _ in self.points], self.values)
        return slope, max(abs(y - slope * x - offset) for x, y in self.points)
