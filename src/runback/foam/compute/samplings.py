"""What OpenFOAM must sample for an entry: one function object, written so that every fork and version reads it.

Entries that need the same numbers share a sampling, and a sampling that was made once is kept under its key.
"""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import astuple, dataclass

from runback.cluster.shell import assignments, call, script_text
from runback.foam.compute.entries import ALONG_A_CURVE, Corner, Point, Request
from runback.foam.compute.fields import derivation_of
from runback.foam.measuring import Measurement

VERSION = 1
"""Of a sampling's file. It is part of the key, so one of another version is made again."""
STORE = "computed"
"""The folder for them, in the state folder of the job whose results they are of."""
MEASUREMENT = "compute"
LONGEST_S = 3_600

_OVER_A_PATCH = {"mean": "areaAverage", "integral": "areaIntegrate"}
_OVER_CELLS = {"mean": "volAverage", "integral": "volIntegrate"}
_SAMPLING_LIBRARY = 'libs ("libsampling.so");'
_INSET = 1e-6  # Of a line's length. A point right on the boundary may be found in no cell.
_FAR = 1e30


@dataclass(frozen=True)
class Sampling:
    region: str
    times: str
    """latest, all or a number."""
    field: str
    kind: str
    """patch, cells, box, plane, force, probes, faces, or extreme_ and then cells, faces or plane."""
    place: str = ""
    """A patch, a zone, or a box or a plane as OpenFOAM reads it."""
    operation: str = ""
    of_magnitude: bool = False
    """A mean of magnitudes can't be had from the mean of the vectors."""
    line: tuple[Point, Point] | None = None
    count: int = 1
    """Of the points on the line. A single point is a line with both ends there."""

    @property
    def key(self) -> str:
        return "s" + hashlib.sha256(repr((VERSION, astuple(self))).encode()).hexdigest()[:16]

    @property
    def shares(self) -> list[float]:
        """How far along the line each point is, from 0 to 1."""
        return [index / max(self.count - 1, 1) for index in range(self.count)]

    @property
    def length(self) -> float:
        return math.dist(*self.line) if self.line else 0

    def point_at(self, share: float) -> Point:
        assert self.line
        x, y, z = (start + share * (end - start) for start, end in zip(*self.line, strict=True))
        return x, y, z


def sampling_for(request: Request) -> Sampling:
    field = request.field_name
    what = request.region or "", _when(request, request.times), field.name
    if request.point:
        return Sampling(*what, "probes", line=(request.point, request.point))
    if request.line:
        return Sampling(*what, "probes", line=request.line, count=request.points)
    assert request.op
    if request.patch and request.op in ALONG_A_CURVE:
        return Sampling(*what, "faces", request.patch)
    if field.name == "force":
        return Sampling(*what, "force", _place(request), "areaIntegrate")
    kind = "patch" if request.patch else "plane" if request.plane else "box" if request.box else "cells"
    names = _OVER_A_PATCH if request.patch or request.plane else _OVER_CELLS
    return Sampling(*what, kind, _place(request), names.get(request.op, request.op), field.component is None)


def search_for(request: Request) -> Sampling | None:
    """It finds where an extreme lies. The number does not depend on it."""
    if request.op not in ("min", "max") or request.line or request.field == "phi":
        return None
    field = request.field_name
    kind = "extreme_faces" if request.patch else "extreme_plane" if request.plane else "extreme_cells"
    what = request.region or "", _when(request, "latest"), field.name
    return Sampling(*what, kind, _place(request), of_magnitude=field.component is None)


def samplings_for(requests: Iterable[Request]) -> list[Sampling]:
    needed = (each for request in requests if request.field for each in (sampling_for(request), search_for(request)))
    return list(dict.fromkeys(filter(None, needed)))


def _when(request: Request, otherwise: str) -> str:
    return otherwise if request.time is None else f"{request.time:.12g}"


def _place(request: Request) -> str:
    if request.box:
        return _box(*request.box)
    if request.plane:
        ((axis, position),) = request.plane.items()
        normal = [float(each == axis) for each in "xyz"]
        # A plane that lies right in a layer of faces may cut the cells on both sides, or on neither.
        point = [each * (position + 1e-8 * abs(position) + 1e-10) for each in normal]
        return f"{axis} point {_vector(point)}; normal {_vector(normal)};"
    return request.patch or request.zone or ""


def _box(first: Corner, second: Corner) -> str:
    sides = [
        sorted((-_FAR if low is None else low, _FAR if high is None else high))
        for low, high in zip(first, second, strict=True)
    ]
    return " ".join(map(_vector, zip(*sides, strict=True)))


def _vector(numbers: Iterable[float]) -> str:
    return f"({' '.join(f'{number:.12g}' for number in numbers)})"


def compute_measurement(samplings: Iterable[Sampling], store: str = "") -> Measurement:
    """Without a `store`, the samples go to that of the job at whose end it runs."""
    parts = [script_text(name, __package__) for name in ("store.sh", "places.sh", "sampling.sh")]
    script = "".join([assignments(store=store, store_name=STORE), *parts, *map(_declared, samplings), "sample_all\n"])
    return Measurement(MEASUREMENT, script, LONGEST_S)


def _declared(sampling: Sampling) -> str:
    derivation = derivation_of(sampling.field)
    source = "stored" if derivation is None else "solver" if derivation.needs_models else "derived"
    return call(
        "sampling",
        sampling.key,
        sampling.region,
        sampling.times,
        sampling.field,
        source,
        derivation.function if derivation else "",
        str(sampling.of_magnitude).lower(),
        sampling.kind,
        sampling.place,
        _settings(sampling),
    )


def _settings(sampling: Sampling) -> str:
    if sampling.kind == "probes":
        inside = (sampling.point_at(min(max(share, _INSET), 1 - _INSET)) for share in sampling.shares)
        locations = " ".join(map(_vector, inside))
        return f"{_SAMPLING_LIBRARY} interpolationScheme cellPoint; probeLocations ({locations});"
    if sampling.kind == "faces":
        surface = f"faces {{ type patch; patches ({sampling.place}); interpolate false; triangulate false; }}"
        return f"{_SAMPLING_LIBRARY} surfaceFormat raw; interpolationScheme cell; surfaces ({surface});"
    return sampling.operation
