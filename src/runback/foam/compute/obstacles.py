"""Why an entry can't have a number, told before OpenFOAM starts: from the results, or at a submit from the case."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from runback.errors import did_you_mean
from runback.foam.compute.entries import ALONG_A_CURVE, Request, Requests, wrong_entry
from runback.foam.compute.fields import COMPONENTS, DERIVED, FieldName, gradient_of
from runback.foam.compute.store import Holdings, RegionContents
from runback.foam.facts.spelling import suggestion
from runback.foam.script import CaseScript

_MOST_LISTED = 20
_IN_WORDS = {"pressure": "p", "velocity": "U", "temperature": "T", "density": "rho", "flux": "phi"}
_OFTEN_WRITTEN = ("p", "phi", "rho", "nut", "alphat", "K", "Uf", "UMean", "pMean")


def obstacle_in_results(request: Request, held: Holdings) -> str | None:
    if held.time is None:
        return "The run has written no fields."
    if request.time is not None and held.time_for(request.time) is None:
        return _not_written(request.time, held.times)
    contents = held.regions.get(request.region or "")
    if contents is None:
        return _no_region(request.region, [name for name in held.regions if name])
    if request.patch and request.patch not in contents.patches:
        return _unknown("patch", request.patch, contents.patches)
    if request.zone and request.zone not in contents.zones:
        return _unknown("cell zone", request.zone, contents.zones)
    if request.patch and contents.patches[request.patch] == "empty":
        return f"{request.patch} is an empty patch, which has no values."
    return _obstacle_of_field(request, contents)


def _not_written(asked: float, times: Sequence[float]) -> str:
    nearest = sorted(sorted(times, key=lambda time: abs(time - asked))[:_MOST_LISTED])
    which = "The nearest that were" if len(nearest) < len(times) else "These were"
    return f"Time {asked:g} was not written. {which}: {', '.join(f'{time:g}' for time in nearest)}."


def _obstacle_of_field(request: Request, contents: RegionContents) -> str | None:
    field = request.field_name
    stored, derivation = contents.fields.get(field.name), DERIVED.get(field.name)
    known = stored or derivation
    if known is None and (base := gradient_of(field.name)):
        if base not in contents.fields:
            return _no_field(FieldName(base), contents.fields)
        known = replace(contents.fields[base], width=3 * contents.fields[base].width)
    if known is None:
        return _no_field(field, contents.fields)
    if field.component and field.component not in COMPONENTS.get(known.width, ()):
        return field.wrong_component(known.width)
    if stored and stored.on_faces and not request.is_a_total and (not request.patch or request.op in ALONG_A_CURVE):
        return f'{field.name} lies on the faces, so it can only be taken over a `patch`, as with op = "sum".'
    if field.name == "Qdot" and not stored and request.times == "all":
        return "The run did not write Qdot, and it can be made only for the latest time. Add `#includeFunc Qdot`."
    kind = contents.patches.get(request.patch or "", "")
    if derivation and derivation.on_walls and "wall" not in kind.lower():
        return f"{field.name} has values only on walls, and the type of {request.patch} is {kind}."
    return None


def refuse_what_the_case_lacks(requests: Requests, script: CaseScript, extra_paths: Sequence[Path]) -> list[str]:
    """A run may make more fields and patches than its case shows, so only a certain slip is refused. Gives warnings."""
    case, warnings = script.case, []
    for name, request in requests.items():
        if not request.field:
            continue
        start = [path for folder in case.path.glob("0*") for path in (folder / (request.region or "")).glob("*")]
        fields = {path.name.removesuffix(".gz").removesuffix(".orig") for path in start if path.is_file()}
        field = gradient_of(request.field_name.name) or request.field_name.name
        problem = _slip_in_region(request, case.regions, script) or _slip_in_field(FieldName(field), fields, script)
        if request.patch and not problem:
            problem = _slip_in_patch(request.patch, request.region or "", script, extra_paths)
        if problem:
            raise wrong_entry(name, f"{problem} Nothing was submitted.")
        if fields and field not in {*fields, *DERIVED, *_OFTEN_WRITTEN}:
            doubt = f"{name} will have a number only if the run writes {field}, which it does not start with."
            warnings.append(doubt + _gradient_meant(field, fields))
    return warnings


def _slip_in_region(request: Request, regions: Sequence[str], script: CaseScript) -> str | None:
    if request.region:
        is_slip = regions and request.region not in regions and request.region not in script.text
        return _no_region(request.region, regions) if is_slip else None
    has_only_regions = regions and script.solver and "Multi" in script.solver.name
    return _no_region(None, regions) if has_only_regions else None


def _slip_in_field(field: FieldName, fields: Collection[str], script: CaseScript) -> str | None:
    known = {*fields, *DERIVED, *_OFTEN_WRITTEN}
    if field.name in known or not fields or f" {field.name}" in script.text:
        return None
    is_plain_slip = field.name.lower() in _IN_WORDS or (field.name[:-1] == "U" and field.name[-1] in "xyz")
    if (is_plain_slip or suggestion(field.name, known)) and not _is_named_in_controls(field.name, script):
        return _no_field(field, fields)
    return None


def _is_named_in_controls(word: str, script: CaseScript) -> bool:
    """A function object may make the field."""
    entries = [entry for _, entry in script.case.control.walk()]
    has_components = any(entry.word == "components" for entry in entries) and word.startswith("U")
    return has_components or any(word in (entry.name, entry.word) for entry in entries)


def _slip_in_patch(patch: str, region: str, script: CaseScript, extra_paths: Sequence[Path]) -> str | None:
    from runback.foam.check.mesh import check_meshing, mesh_of
    from runback.foam.check.plan import make_plan
    from runback.foam.check.survey import Survey, TooLarge

    with suppress(TooLarge):
        survey = Survey(make_plan(script), extra_paths, frozenset(), None)
        mesh = mesh_of(survey, region, check_meshing(survey), needed=False)
        names = [each.name for each in mesh.patches]
        if names and patch not in names and (mesh.final or suggestion(patch, names)):
            return _unknown("patch", patch, names)
    return None


def _no_region(region: str | None, regions: Sequence[str]) -> str:
    if region:
        return _unknown("region", region, regions)
    return f"The case has several regions, so give `region`: {_listed(regions)}."


def _no_field(field: FieldName, fields: Collection[str]) -> str:
    name = field.name
    meant = f"U.{name[1]}" if name in ("Ux", "Uy", "Uz") else _IN_WORDS.get(name.lower())
    hint = f" Did you mean {meant!r}?" if meant else did_you_mean(name, [*DERIVED, *fields])
    hint = _gradient_meant(name, fields) or hint
    return f"There is no field {name}.{hint} There are {_listed(sorted(fields))}, and the derived {_listed(DERIVED)}."


def _gradient_meant(name: str, fields: Collection[str]) -> str:
    base = name.removeprefix("grad").lstrip("_")
    return f" The gradient is 'grad({base})'." if name.startswith("grad") and base in fields else ""


def _unknown(kind: str, name: str, known: Collection[str]) -> str:
    return f"There is no {kind} {name}.{did_you_mean(name, known)} There are {_listed(known) or 'none'}."


def _listed(names: Collection[str]) -> str:
    return ", ".join(list(names)[:_MOST_LISTED]) + (" and more" if len(names) > _MOST_LISTED else "")
