"""Put the overview of a case together."""

from runback.foam.dictionary import Dictionary
from runback.foam.mesh.shape import extent
from runback.foam.overview.flow import flow_of
from runback.foam.overview.laws import impossible_properties, impossible_start, too_fast, wrong_turbulence
from runback.foam.overview.materials import UNITS, Contents, Material, contents_of, density
from runback.foam.overview.model import Basis, Overview, RegionOverview
from runback.foam.overview.models import models_in_vain, models_of
from runback.foam.overview.setup import Doubt, RegionSetup
from runback.foam.overview.start import boundaries_of, initial_values, set_values
from runback.foam.overview.values import rounded, shown, size_of, text_of, value_of

_CLOCK = ("startFrom", "startTime", "stopAt", "endTime", "deltaT", "writeControl", "writeInterval", "purgeWrite")
_ADJUSTING = ("adjustTimeStep", "maxCo", "maxAlphaCo", "maxDeltaT")
_AS_USUAL = {"startFrom": "startTime", "stopAt": "endTime", "purgeWrite": 0}


def describe(
    solver: str | None, control: Dictionary, whole: RegionSetup, regions: list[RegionSetup], notes: list[str]
) -> tuple[Overview, list[Doubt]]:
    """`whole` is the case's main mesh. `regions` is empty if the solver works on that."""
    doubts: list[Doubt] = []
    parts = {each.name: _region(each, control, doubts) for each in regions}
    main = _mesh_only(whole) if regions else _region(whole, control, doubts)
    overview = Overview(
        **dict(main), regions=parts, time=_clock(control, regions[0] if regions else whole), notes=notes
    )
    overview.solver, overview.basis, overview.shape = solver, main.basis or Basis(), whole.shape
    for part in parts.values():
        if time := part.models.pop("time", None):
            overview.models["time"] = time
    names = (name.rpartition(".")[2] for part in (main, *parts.values()) for name in part.properties)
    overview.units = {name: UNITS[name] for name in names if UNITS[name]}
    if whole.solver and whole.solver.kinematic:
        overview.units["p"] = "m2/s2"
    return overview, doubts


def _mesh_only(setup: RegionSetup) -> RegionOverview:
    x, y, z = (rounded(each, 4) or 0 for each in extent(setup.shape.bounds)) if setup.shape else (0, 0, 0)
    return RegionOverview(size=(x, y, z) if x and y and z else None, cells=setup.cells)


def _region(setup: RegionSetup, control: Dictionary, doubts: list[Doubt]) -> RegionOverview:
    contents, boundaries, settings = contents_of(setup), boundaries_of(setup), set_values(setup)
    flow = flow_of(setup, control, contents, boundaries, settings)
    surroundings, gravity = _surroundings(setup, contents)
    region = _mesh_only(setup)
    region.solver = setup.reader if setup.name and "MultiRegion" not in setup.reader else None
    region.models = models_of(setup, contents) | gravity
    region.properties = _properties(setup, [*contents.phases, surroundings])
    region.initial = initial_values(setup, settings)
    region.patches = [each.overview() for each in boundaries]
    region.reynolds, region.mach, region.courant = flow.reynolds, flow.mach, flow.courant
    region.basis = flow.basis if flow.basis != Basis() else None
    if contents.source and not setup.is_changed(contents.source):
        doubts += impossible_properties([*contents.phases, *contents.species, surroundings])
        doubts += impossible_start(setup, contents, boundaries, settings)
        doubts += too_fast(setup, control, contents, flow)
        if len(contents.phases) == 1:
            doubts += wrong_turbulence(setup, boundaries, flow, region.models.get("turbulence", ""))
    doubts += models_in_vain(setup, contents)
    return region


def _surroundings(setup: RegionSetup, contents: Contents) -> tuple[Material, dict[str, str]]:
    """The constants that belong to no one material, and the direction of gravity."""
    shared = Material("")
    if len(contents.phases) > 1:
        shared.take(contents.source, "sigma")
    is_read = setup.solver is None or ("g",) in setup.solver.constants or "p_rgh" in setup.fields
    file = setup.read("constant", "g") if is_read else None
    entry = file and file.find("value")
    if not entry or not (vector := value_of(entry)):
        return shared, {}
    shared.constants["g"], shared.places["g"] = size_of(entry) or 0, entry.place
    return shared, {"gravity": shown(vector)}


def _properties(setup: RegionSetup, materials: list[Material]) -> dict[str, float]:
    """Those of a gas are at its initial temperature and pressure."""
    properties: dict[str, float] = {}
    for material in materials:
        constants = material.constants | ({"rho": density(material, setup)} if material.is_gas else {})
        for name, value in constants.items():
            if (number := rounded(value, 6)) is not None:
                properties[f"{material.name}.{name}" if material.name else name] = number
    return properties


def _clock(control: Dictionary, setup: RegionSetup) -> dict[str, float | str]:
    names = (*_CLOCK, *(_ADJUSTING if control.switch("adjustTimeStep") else ()))
    entries = filter(None, map(control.find, names))
    clock = {each.name: text_of(each) if each.number is None else each.number for each in entries}
    clock = {name: value for name, value in clock.items() if _AS_USUAL.get(name) != value}
    solution = setup.read("system", "fvSolution")
    algorithm = solution and solution.sub("SIMPLE")
    limits = [each for each in (algorithm and algorithm.sub("residualControl")) or () if each.number is not None]
    if limits:
        clock["residualControl"] = ", ".join(f"{each.name} {each.text}" for each in limits)
    return clock
