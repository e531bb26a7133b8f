"""system/fvSchemes."""

from collections import deque

from runback.foam.check.linear_solvers import solves_energy, solves_flow
from runback.foam.check.names import check_name
from runback.foam.check.physics import ModelNeeds
from runback.foam.check.regions import Region
from runback.foam.check.survey import CheckedFile, Survey
from runback.foam.dictionary import Dictionary, Entry, Kind
from runback.foam.facts.solvers import Solver

_TIME, _GRADIENT, _DIVERGENCE, _LAPLACIAN = "time scheme", "gradient scheme", "divergence scheme", "Laplacian scheme"
_INTERPOLATION, _NORMAL = "interpolation scheme", "normal gradient scheme"
_NUMBER, _FIELD = "number", "gradient's name"
_REQUIRED_SECTIONS = ("ddtSchemes", "gradSchemes", "divSchemes", "laplacianSchemes")
_FIRST_WORD = {
    "ddtSchemes": _TIME,
    "gradSchemes": _GRADIENT,
    "divSchemes": _DIVERGENCE,
    "laplacianSchemes": _LAPLACIAN,
    "interpolationSchemes": _INTERPOLATION,
    "snGradSchemes": _NORMAL,
}
# What must follow a word. A scheme is read up to the first word that is not listed here.
_FOLLOWERS: dict[tuple[str, str], tuple[str, ...]] = {
    (_TIME, "bounded"): (_TIME,),
    (_TIME, "CrankNicolson"): (_NUMBER,),
    **{(_GRADIENT, f"{place}Limited"): (_GRADIENT, _NUMBER) for place in ("cell", "cellMD", "face", "faceMD")},
    (_GRADIENT, "Gauss"): (_INTERPOLATION,),
    (_GRADIENT, "leastSquares"): (),
    (_DIVERGENCE, "bounded"): (_DIVERGENCE,),
    (_DIVERGENCE, "Gauss"): (_INTERPOLATION,),
    (_LAPLACIAN, "Gauss"): (_INTERPOLATION, _NORMAL),
    (_NORMAL, "limited"): (_NUMBER,),
    **{(_INTERPOLATION, name): () for name in ("linear", "harmonic", "cubic", "midPoint")},
    **{(_INTERPOLATION, name): (_FIELD,) for name in ("linearUpwind", "linearUpwindV", "LUST")},
    **{(_INTERPOLATION, name): (_NUMBER,) for name in ("limitedLinear", "limitedLinearV", "limitedLinear01", "Gamma")},
}


def check_schemes(survey: Survey, region: Region, needs: ModelNeeds) -> None:
    schemes = survey.need([region.file("system", "fvSchemes")], region.reader)
    if schemes is None or schemes.top.find("select"):
        return
    solver = region.solver
    used: list[Entry | None] = []
    if solver and solver.algorithm:
        for name in _REQUIRED_SECTIONS:
            schemes.require(schemes.top, name, "numerics_setup")
        if solves_flow(survey, region):
            used = _used_defaults(schemes, solver, _sections(solver)) + _used_terms(schemes, region, solver, needs)
    elif solver and solver.fields and survey.plan.modular:
        used = _used_defaults(schemes, solver, ["ddtSchemes"])
    if solver and solver.algorithm in ("PISO", "PIMPLE") and not survey.plan.modular:
        _check_transient(schemes, region)
    if needs.wall_distance and not survey.version.is_old:
        section = schemes.require(schemes.top, "wallDist", "numerics_setup", usual="{ method meshWave; }")
        if section and section.dictionary:
            method = schemes.require(section.dictionary, "method", "numerics_setup", usual="meshWave")
            check_name(schemes, method, "wall distance method", "numerics_setup")
    for name, kind in _FIRST_WORD.items():
        for entry in schemes.top.sub(name) or ():
            if entry.known and entry.tokens and entry.text != "none":
                _check_scheme(schemes, entry, kind, certain=any(entry is each for each in used))


def _sections(solver: Solver) -> list[str]:
    """Those that it is sure to use, besides divSchemes."""
    names = ["gradSchemes", "laplacianSchemes", "interpolationSchemes"]
    if solver.algorithm != "SIMPLE":
        names.append("ddtSchemes")
    if "p_rgh" in solver.fields:
        names.append("snGradSchemes")
    return names


def _used_defaults(schemes: CheckedFile, solver: Solver, names: list[str]) -> list[Entry | None]:
    """A default is sure to be used where it stands alone, or for the gradient of the pressure."""
    used: list[Entry | None] = []
    for name in names:
        section = schemes.top.sub(name)
        if section is None or not section.complete:
            continue
        if name == "gradSchemes" and "p_rgh" not in solver.fields:
            used.append(_scheme_for(schemes, section, "grad(p)"))
        elif not any(entry.name == "default" or "(" in entry.name or entry.is_pattern for entry in section):
            # openfoam.com fills in the default of the other sections.
            certain = name in _REQUIRED_SECTIONS or schemes.survey.plan.modular
            schemes.require(section, "default", "numerics_setup", certain=certain)
        elif list(section.entries) == ["default"]:
            used.append(default := section.entries["default"])
            if default.text == "none":
                message = f"{name} names no scheme, but the solver needs one."
                schemes.error("missing-scheme", default.place, message)
    return used


def _used_terms(schemes: CheckedFile, region: Region, solver: Solver, needs: ModelNeeds) -> list[Entry | None]:
    section = schemes.top.sub("divSchemes")
    if section is None:
        return []
    terms = [f"div({solver.flux},U)", *solver.terms.split()]
    terms += [f"div(phi,{name}) div({solver.flux},{name})" for name in needs.turbulence_equations]
    # Since openfoam.org 11, the stress is worked out on the faces, with no scheme.
    if needs.effective_viscosity and not schemes.survey.version.is_old and not schemes.survey.version.is_org:
        terms.append("div((nuEff*dev2(T(grad(U)))))" if solver.kinematic else "div(((rho*nuEff)*dev2(T(grad(U)))))")
    if region.reader == "multicomponentFluid":
        terms.append("div(phi,Yi_h)")
    elif solves_energy(schemes.survey, region, needs):
        terms += [f"div(phi,{needs.energy})", "div(phi,K) div(phi,Ekp)"]
    used = [_scheme_for(schemes, section, names) for names in terms]
    if gradients := schemes.top.sub("gradSchemes"):  # A scheme such as linearUpwind names the gradient that it takes.
        named = [entry.tokens[-1].text for entry in used if entry and entry.tokens]
        used += [gradients.entries.get(name) for name in named + (["grad(U)"] if needs.effective_viscosity else [])]
    return used


def _check_transient(schemes: CheckedFile, region: Region) -> None:
    entries = list(schemes.top.sub("ddtSchemes") or ())
    if schemes.certain and len(entries) == 1 and entries[0].word == "steadyState" and not region.name:
        message = f"{region.reader} is a transient solver, and with steadyState its times mean nothing. Use Euler."
        schemes.error("steady-scheme", entries[0].place, message, certain=False)


def _scheme_for(schemes: CheckedFile, section: Dictionary, names: str) -> Entry | None:
    default = section.find("default")
    if default is None or default.text.split()[:1] == ["none"] or section.find(*names.split()):
        return schemes.require(section, names, "numerics_setup", usual=_like_its_kind(section, names))
    return default if section.complete else None


def _like_its_kind(section: Dictionary, names: str) -> str:
    """A turbulence model's fields are usually all carried by one scheme."""
    terms = [f"div(phi,{name})" for name in ("k", "epsilon", "omega", "nuTilda")]
    model = section.find(*terms) if names.split()[0] in terms else None
    return model.text if model and model.known and "grad(" not in model.text else ""


def _check_scheme(schemes: CheckedFile, entry: Entry, first: str, *, certain: bool) -> None:
    words, wanted = deque(entry.tokens), deque([first])
    while wanted:
        kind = wanted.popleft()
        if not words:
            if entry.tokens[-1].text != "Gauss" or first != _GRADIENT:  # There, linear is implied.
                message = f"{entry.name} is {entry.text!r}, but the {kind} that must follow is missing."
                schemes.error("missing-scheme", entry.place, message, certain=certain)
            return
        word = words.popleft()
        if kind in (_NUMBER, _FIELD) or word.kind is not Kind.WORD:
            return
        name = check_name(schemes, word, kind, "numerics_setup", certain=certain)
        if (followers := _FOLLOWERS.get((kind, name or ""))) is None:
            return
        wanted.extendleft(reversed(followers))
