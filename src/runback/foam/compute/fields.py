"""A field as the user names it, and the fields that OpenFOAM can derive from the stored ones."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from runback.foam.compute.curves import NoValue

COMPONENTS = {
    3: ("x", "y", "z"),
    6: ("xx", "xy", "xz", "yy", "yz", "zz"),
    9: ("xx", "xy", "xz", "yx", "yy", "yz", "zx", "zy", "zz"),
}
"""By how many numbers a value has."""


@dataclass(frozen=True)
class Derivation:
    function: str
    """The type of the function object that makes the field. It is the same on both forks."""
    needs_models: bool
    """Only the solver itself loads the turbulence, the thermodynamics and the chemistry."""
    width: int = 1
    on_walls: bool = False


DERIVED = {
    "wallShearStress": Derivation("wallShearStress", needs_models=True, width=3, on_walls=True),
    "wallHeatFlux": Derivation("wallHeatFlux", needs_models=True, on_walls=True),
    "yPlus": Derivation("yPlus", needs_models=True, on_walls=True),
    "force": Derivation("forces", needs_models=True, width=3),
    "Ma": Derivation("MachNo", needs_models=True),
    "Qdot": Derivation("Qdot", needs_models=True),
    "vorticity": Derivation("vorticity", needs_models=False, width=3),
    "Q": Derivation("Q", needs_models=False),
}
_GRADIENT = Derivation("grad", needs_models=False, width=3)
_OTHER_NAMES = {"y+": "yPlus", "mach": "Ma", "machno": "Ma", "heatrelease": "Qdot", "heat_release": "Qdot"}


def gradient_of(name: str) -> str | None:
    """The T of `grad(T)`."""
    found = re.fullmatch(r"grad\((.+)\)", name)
    return found and found[1]


def derivation_of(name: str) -> Derivation | None:
    return _GRADIENT if gradient_of(name) else DERIVED.get(name)


@dataclass(frozen=True)
class FieldName:
    name: str
    component: str | None = None

    @classmethod
    def parse(cls, text: str) -> "FieldName":
        """A vector with no component stands for its magnitude, so `U`, `U.mag` and `mag(U)` are the same."""
        text = re.sub(r"^mag\((.+)\)$|^(.+)\.mag$", lambda found: found[1] or found[2], text)
        name, _, last = text.rpartition(".")
        is_component = name and last.lower() in (*COMPONENTS[3], *COMPONENTS[9])
        name, component = (name, last.lower()) if is_component else (text, None)
        return cls(_OTHER_NAMES.get(name.lower(), name), component)

    def pick(self, numbers: Sequence[float]) -> float:
        """The component, or the magnitude, of one value."""
        names = COMPONENTS.get(len(numbers), ())
        if self.component is None:
            mirrored = [numbers[index] for index in (1, 2, 4)] if len(numbers) == 6 else []
            return math.hypot(*numbers, *mirrored) if names else numbers[0]
        if self.component not in names:
            raise NoValue(self.wrong_component(len(numbers)))
        return numbers[names.index(self.component)]

    def wrong_component(self, width: int) -> str:
        has = f"It has {', '.join(COMPONENTS[width])}." if width in COMPONENTS else "It is a scalar."
        return f"{self.name} has no component {self.component}. {has}"
