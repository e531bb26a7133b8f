"""The numbers of two runs, side by side."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import BaseModel, SerializerFunctionWrapHandler, model_serializer

from runback.foam.numbers.quantities import Quantity
from runback.foam.physics.model import Physics

_DIGITS = 6


class NumberChange(BaseModel, defer_build=True):
    name: str
    this: float | None
    other: float | None
    change: float | None = None
    """This minus the other."""
    percent: float | None = None
    """Of the other's size."""
    settled: bool | None = None
    """False if either was still changing."""

    @classmethod
    def of(cls, name: str, this: float | None, other: float | None) -> "NumberChange":
        row = cls(name=name, this=_rounded(this, _DIGITS), other=_rounded(other, _DIGITS))
        if this is not None and other is not None:
            row.change = _rounded(this - other, 4)
            row.percent = _rounded(100 * (this - other) / abs(other), 3) if other else None
        return row

    @model_serializer(mode="wrap")
    def _without_blanks(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in dump(self).items() if value is not None or name in ("this", "other")}


class OtherRun(BaseModel, defer_build=True):
    job_id: str | None
    label: str | None
    folder: str | None
    status: str | None
    numbers: list[NumberChange]


def quantity_changes(this: Sequence[Quantity], other: Sequence[Quantity]) -> Iterator[NumberChange]:
    """The last value of a swing is chance, so there the means are compared."""
    ours, theirs = ({each.name: each for each in side} for side in (this, other))
    for name in ours | theirs:
        pair = ours.get(name), theirs.get(name)
        known = [each for each in pair if each]
        by_mean = any(each.oscillates for each in known) and all(each.mean is not None for each in known)
        values = (each and (each.mean if by_mean else each.last) for each in pair)
        row = NumberChange.of(f"{name} (mean)" if by_mean else name, *values)
        row.settled = False if any(each.settled is False for each in known) else None
        yield row


def fact_changes(this: Mapping[str, float | None], other: Mapping[str, float | None]) -> list[NumberChange]:
    """Only those that both runs have, and that differ."""
    rows = (NumberChange.of(name, value, other.get(name)) for name, value in this.items())
    return [row for row in rows if row.change]


def physics_numbers(physics: Physics) -> dict[str, float | None]:
    numbers: dict[str, float | None] = {"physics/time": physics.time}
    for region, part in {"": physics, **physics.regions}.items():
        own: dict[str, float | None] = {"imbalance": part.imbalance, "heat_release": part.heat_release}
        for name, each in part.ranges.items():
            own |= {f"{name}/min": each.min, f"{name}/max": each.max}
        own |= {f"flows/{patch}": flow for patch, flow in part.flows.items()}
        own |= {f"heat_flows/{patch}": heat for patch, heat in part.heat_flows.items()}
        own |= {f"y_plus/{patch}": each.mean for patch, each in part.y_plus.items()}
        lead = f"physics/{region}/" if region else "physics/"
        numbers |= {lead + name: value for name, value in own.items()}
    return numbers


def _rounded(number: float | None, digits: int) -> float | None:
    return float(f"{number:.{digits}g}") if number is not None and math.isfinite(number) else None
