"""A check that also tells what the case's files hold, so that nobody needs to open them. A submit needs none of it."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from runback.errors import RunbackError, some
from runback.foam.briefing.files import files_of
from runback.foam.briefing.report import BriefingReport
from runback.foam.case import Case
from runback.foam.check import check_case
from runback.foam.diagnosis.folder import evidence_in
from runback.foam.diagnosis.requests import LOG
from runback.foam.diagnosis.verdict import diagnose
from runback.foam.facts.programs import is_solver
from runback.foam.mesh.hexahedra import Bounds
from runback.foam.overview.condensing import CUT
from runback.foam.overview.model import Overview
from runback.foam.results.glance import glance
from runback.foam.script import CaseScript, ScriptNeeded, Step, choose_script
from runback.foam.script.effects import PROGRAMS, loads_an_environment

_MOST_STEPS = 30
_MOST_EXTENTS = 12
_MOST_NAMED = 12
_COPYING_S = 10
"""The files of a folder that was copied may be this far apart in time."""


def brief_case(
    case_path: str | Path,
    *,
    script: str | None = None,
    script_args: Sequence[str] = (),
    extra_paths: Sequence[str | Path] = (),
    ignore: Sequence[str] = (),
    cluster: str | None = None,
) -> BriefingReport:
    """The verdict is that of `check_case`, whatever else can or can't be read."""
    check = check_case(
        case_path, script=script, script_args=script_args, extra_paths=extra_paths, ignore=ignore, cluster=cluster
    )
    report = BriefingReport.model_construct(check.model_fields_set, **dict(check))
    if check.overview is None or check.whole_overview is None:
        return report
    case = Case(Path(check.case_path))
    report.extents = _extents(check.whole_overview)
    with suppress(RunbackError, OSError):
        read = CaseScript.read(case, _likeliest_script(case, script), script_args)
        report.steps = _steps(read)
        report.files, others = files_of(read, check.overview, knows_faces=bool(report.extents))
        if read.path and (read.unparsed or CUT in report.steps):
            others.insert(0, read.name)
        report.not_shown = some(others, _MOST_NAMED) or "nothing"
    with suppress(RunbackError, OSError):
        report.last_run = _last_run(case.path)
    return report


def _likeliest_script(case: Case, name: str | None) -> Path | None:
    try:
        return choose_script(case, None if name == "Allrun" else name)
    except ScriptNeeded as needed:
        return choose_script(case, needed.candidates[0]) if needed.candidates else None


def _steps(script: CaseScript) -> str:
    steps = [step for step in script.steps if step.name != "cd" and not _only_loads(step)]
    shown = "; ".join(_step_text(step, script.case.application) for step in steps[:_MOST_STEPS])
    return shown + (CUT if len(steps) > _MOST_STEPS else "")


def _only_loads(step: Step) -> bool:
    return step.name in (".", "source", "exit", "set") or loads_an_environment(step)


def _step_text(step: Step, application: str | None) -> str:
    """A script may hold a key, so only OpenFOAM's own programs are shown with their arguments."""
    is_openfoams = (step.name in PROGRAMS and not step.name.islower()) or is_solver(step.program, application)
    text = " ".join([step.name, *step.args])[:100] if is_openfoams or not step.args else step.name + CUT
    if step.parallel and "-parallel" not in text:
        text += " -parallel"
    return f"maybe {text}" if step.conditional else text


def _extents(overview: Overview) -> dict[str, str]:
    """A patch is told only along the axes where it does not span the domain."""
    if not (shape := overview.shape):
        return {}
    whole = _spans(shape.bounds)
    own = {name: [span for span in _spans(patch.bounds) if span not in whole] for name, patch in shape.patches.items()}
    placed = [(name, spans) for name, spans in own.items() if spans][:_MOST_EXTENTS]
    return {name: ", ".join(spans) for name, spans in [("(all)", whole), *placed]}


def _spans(bounds: Bounds) -> list[str]:
    ends = (dict.fromkeys(f"{round(end, 12) + 0.0:g}" for end in pair) for pair in zip(*bounds, strict=True))
    return [f"{axis} {'..'.join(each)}" for axis, each in zip("xyz", ends, strict=True)]


def _last_run(folder: Path) -> str | None:
    evidence = evidence_in(folder)
    sentences: list[str] = []
    if logs := evidence.own(LOG):
        found = diagnose(evidence)
        since = max(log.modified for log in logs) + _COPYING_S
        inputs = (path for pattern in ("system/*", "constant/*", "0/*", "0.orig/*") for path in folder.glob(pattern))
        edited = [
            path.relative_to(folder).as_posix() for path in inputs if path.is_file() and path.stat().st_mtime > since
        ]
        # Advice is worked out from the files as they are now, which that run never saw.
        sentences += [found.summary, *([f"Edited since: {some(sorted(edited))}."] if edited else found.next_steps[:1])]
    if values := [f"{each.name} {each.last:g}" for each in glance(evidence)[0] if each.last is not None]:
        sentences.append(f"Last values: {some(values, 6)}.")
    return " ".join(sentences) or None
