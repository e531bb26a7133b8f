"""The overview, as a report gives it and a job's record keeps it."""

from typing import Any, ClassVar

from pydantic import BaseModel, Field, InstanceOf, SerializerFunctionWrapHandler, model_serializer

from runback.foam.mesh.shape import Shape

_MOST_PROPERTIES = 8


class _Sparse(BaseModel, defer_build=True):
    """What is empty is not sent, unless callers rely on finding it."""

    ALWAYS: ClassVar[tuple[str, ...]] = ()

    @model_serializer(mode="wrap")
    def _without_blanks(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in dump(self).items() if name in self.ALWAYS or value not in (None, [], {})}


class PatchOverview(BaseModel, defer_build=True):
    name: str
    type: str | None
    """None for a patch that only the fields name."""
    conditions: dict[str, str] = {}
    """By field: the type, and then its values. A patch such as an empty one, which allows no choice, has none."""


class Basis(_Sparse):
    """What the Reynolds, Mach and Courant numbers rest on, in SI units."""

    ALWAYS = ("speed", "length")

    speed: float | None = None
    speed_from: str | None = None
    length: float | None = None
    length_from: str | None = None
    nu: float | None = None
    sound_speed: float | None = None
    sound_speed_from: str | None = None
    cell: float | None = None
    courant_from: str | None = None


class RegionOverview(_Sparse):
    solver: str | None = None
    models: dict[str, str] = {}
    size: tuple[float, float, float] | None = None
    cells: int | None = None
    properties: dict[str, float] = {}
    initial: dict[str, str] = {}
    patches: list[PatchOverview] = []
    reynolds: float | None = None
    mach: float | None = None
    courant: float | None = None
    basis: Basis | None = None


class Overview(RegionOverview):
    ALWAYS = ("solver", "size", "cells", "properties", "patches", "reynolds", "mach", "courant", "basis")

    units: dict[str, str] = {}
    """Of the properties, and of the pressure."""
    time: dict[str, float | str] = {}
    regions: dict[str, RegionOverview] = {}
    notes: list[str] = []
    left_out: list[str] = []
    shape: InstanceOf[Shape] | None = Field(default=None, exclude=True)

    def gist(self, *, with_properties: bool = False) -> str:
        """One sentence."""
        flow = next((each for each in self.regions.values() if each.reynolds), self)
        facts = [self.models.get("time"), flow.models.get("turbulence")]
        if self.regions:
            facts.append(f"{len(self.regions)} regions")
        if self.size:
            facts.append("{:g} x {:g} x {:g} m".format(*self.size))
        if self.cells:
            facts.append(f"{self.cells:,} cells")
        if flow.basis and flow.basis.speed:
            facts.append(f"{flow.basis.speed:g} m/s")
        numbers = {
            "Re": flow.reynolds,
            "Mach": flow.mach if (flow.mach or 0) >= 0.01 else None,
            "Courant": flow.courant,
        }
        facts += [f"{name} {number:g}" for name, number in numbers.items() if number]
        if with_properties:
            facts += [f"{name} {value:g}" for name, value in flow.properties.items()][:_MOST_PROPERTIES]
        known = ", ".join(filter(None, facts))
        return f"The case is {self.solver}: {known}." if self.solver and known else ""
