"""Ask a folder of results what it holds, and for the samples that were taken of it as it is now."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from runback.cluster.shell import Message, assignments, call, script_text
from runback.foam.compute.samplings import Sampling
from runback.foam.facts.folders import TIME_NAME
from runback.foam.facts.units import Unit, parse_unit
from runback.text import MB, as_text

_LARGEST_SAMPLES = 110 * MB
_WIDTHS = {"Scalar": 1, "Vector": 3, "SymmTensor": 6, "SphericalTensor": 1, "Tensor": 9}


@dataclass(frozen=True)
class StoredField:
    width: int
    """How many numbers a value has."""
    on_faces: bool
    unit: Unit | None


@dataclass(frozen=True)
class RegionContents:
    fields: dict[str, StoredField]
    patches: dict[str, str]
    """The type of each that has faces."""
    zones: list[str]


@dataclass(frozen=True)
class Samples:
    unit: Unit | None = None
    rows: Sequence[Sequence[float]] = ()
    """Each starts with its time."""
    trouble: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Samples":
        heading, *lines = text.split("\n")
        if heading.startswith("trouble"):
            return cls(trouble=f"OpenFOAM could not sample it: {heading.removeprefix('trouble').strip(' .')}.")
        try:
            rows = [[float(word) for word in line.split()] for line in lines if line]
        except ValueError:
            return cls(trouble="OpenFOAM wrote something that is not a number for it.")
        return cls(parse_unit(heading), rows)


@dataclass
class Holdings:
    time: float | None = None
    """The latest that has fields."""
    times: list[float] = field(default_factory=list)
    """All that were written, in order."""
    is_steady: bool = False
    ranks: int = 1
    """How many it takes to read the results."""
    regions: dict[str, RegionContents] = field(default_factory=dict)
    """The name of a case's only mesh is empty."""
    samples: dict[str, Samples] = field(default_factory=dict)
    """By the keys of their samplings."""

    @classmethod
    def of(cls, answers: Iterable[Message]) -> "Holdings":
        found = cls()
        for message in answers:
            match message.kind, message.fields[1:]:
                case "latest_results", [time, ranks] if time:
                    found.time, found.ranks = float(time), int(ranks)
                case "written_times", [names]:
                    found.times = sorted(set(map(float, names.split())))
                case "steady_run", _:
                    found.is_steady = True
                case "region_holds", [region, fields, patches, zones]:
                    types = {words[0]: words[1] for words in map(str.split, patches.splitlines()) if len(words) > 1}
                    found.regions[region] = RegionContents(_fields(fields), types, zones.split())
                case "samples", [key]:
                    text = zlib.decompressobj(wbits=31).decompress(message.body, _LARGEST_SAMPLES)
                    found.samples[key] = Samples.parse(as_text(text))
                case _:
                    pass
        return found

    def time_for(self, asked: float | None) -> float | None:
        """The written time that is meant, if there is one. store.sh has the same rule."""
        if asked is None:
            return self.time
        near = [time for time in self.times if abs(time - asked) <= 1e-5 * abs(asked)]
        return min(near, key=lambda time: abs(time - asked), default=None)


def store_functions() -> str:
    """Shell lines that must come before those of `asking_for`."""
    scripts = script_text("results.sh", "runback.foam.measuring") + script_text("store.sh", __package__)
    return assignments(time_name=TIME_NAME.pattern) + scripts


def asking_for(samplings: Sequence[Sampling], folder: str, store: str, token: str = "") -> str:
    asked = {each.times for each in samplings} - {"latest"}
    times = "one" if asked - {"all"} else "all" if asked else "latest"
    return f"( {call('send_samples', folder, token, store, times, *(each.key for each in samplings))})\n"


def _fields(listing: str) -> dict[str, StoredField]:
    fields = {}
    for line in listing.splitlines():
        name, kind, dimensions = (*line.split(maxsplit=2), "", "")[:3]
        width = next((width for word, width in _WIDTHS.items() if word in kind), 1)
        fields[name] = StoredField(width, kind.startswith("surface"), parse_unit(dimensions))
    return fields
