"""The `physics` field of a report."""

import re
from typing import Any

from pydantic import BaseModel, SerializerFunctionWrapHandler, model_serializer

from runback.brevity import drop

_OF_TURBULENCE = ("nut", "nuTilda", "alphat", "k", "epsilon", "omega")
Point = tuple[float, float, float]
_SENT_EVEN_IF_EMPTY = (
    *("time", "ranges", "flows", "flow_unit", "imbalance", "heat_flows", "heat_release", "y_plus", "not_checked"),
    *("min", "max"),
)


class _WithoutBlanks(BaseModel, defer_build=True):
    @model_serializer(mode="wrap")
    def _serialize(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        data = dump(self).items()
        return {name: value for name, value in data if name in _SENT_EVEN_IF_EMPTY or value not in (None, [], {})}


class FieldRange(_WithoutBlanks):
    """Of a vector, by its magnitude. A value that is not a number is None."""

    min: float | None
    max: float | None
    mean: float | None = None
    unit: str | None = None
    min_at: Point | None = None
    max_at: Point | None = None


class YPlus(BaseModel, defer_build=True):
    min: float
    mean: float
    max: float


class RegionPhysics(_WithoutBlanks):
    ranges: dict[str, FieldRange] = {}
    flows: dict[str, float] = {}
    """Out of the domain."""
    flow_unit: str | None = None
    imbalance: float | None = None
    heat_flows: dict[str, float] = {}
    """Into the domain, in watts."""
    heat_release: float | None = None
    y_plus: dict[str, YPlus] = {}


class Physics(RegionPhysics):
    time: float | None = None
    regions: dict[str, RegionPhysics] = {}
    models: dict[str, str] = {}
    """Those that the solver said it selected."""
    residuals: dict[str, float] = {}
    courant: float | None = None
    repeated_warnings: dict[str, int] = {}
    not_checked: list[str] = []


def abridge_physics(physics: dict[str, Any] | None, doubts: str | None) -> None:
    """Beside a summary that has its gist. A field is told in full if `doubts` names it, or is None: a failed run."""
    if not physics:
        return
    drop(physics, "residuals", "courant")
    for region in (physics, *physics.get("regions", {}).values()):
        ranges = region.get("ranges", {})
        for name in list(ranges) if doubts is not None else ():
            if not re.search(rf"(?<![\w.]){re.escape(name)}(?!\w)", doubts or ""):
                drop(ranges[name], "min_at", "max_at")
                ranges[name] = {key: _four_digits(value) for key, value in ranges[name].items()}
                if name in _OF_TURBULENCE:
                    del ranges[name]
        region["flows"] = {patch: flow for patch, flow in region.get("flows", {}).items() if flow}
        if not region["flows"]:
            drop(region, "flow_unit")


def _four_digits(value: Any) -> Any:
    return float(f"{value:.4g}") if isinstance(value, float) else value
