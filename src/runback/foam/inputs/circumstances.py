"""How two runs differ outside their files: script, resources, cluster, OpenFOAM and continuations."""

import shlex
from collections.abc import Iterator, Sequence

from runback.cluster.schedulers import Options
from runback.foam.inputs.details import CaseDetails
from runback.foam.inputs.difference import Difference, difference_in, without_secrets
from runback.foam.inputs.written import Setting
from runback.foam.script import DEFAULT_SCRIPT
from runback.guest.masking import HIDDEN
from runback.jobs.records import Record

_JOB_NAMES = ("job-name", "N")
_NOT_ALWAYS_KNOWN = ("openfoam_version", "setup")
_EXPORTS = ("export", "v")


def how_they_ran(this: Sequence[Record], other: Sequence[Record]) -> Iterator[Difference]:
    sides = [[_circumstances(job) for job in history if not job.continued or job.resumes] for history in (this, other)]
    for history, side in zip((this, other), sides, strict=True):
        for facts in side:
            facts |= _whole_run(history)
    for name in dict.fromkeys(name for side in sides for facts in side for name in facts):
        ours, theirs = ([facts.get(name) for facts in side] for side in sides)
        if name in _NOT_ALWAYS_KNOWN:
            ours, theirs = [*filter(None, ours)], [*filter(None, theirs)]
        if ours and theirs:
            yield from difference_in(name, ours, theirs)


def shown_options(job: Record) -> Options:
    """The variables that a job is given may hold secrets."""
    options = {name: value for name, value in job.options.items() if name not in _JOB_NAMES}
    return options | {name: HIDDEN for name in _EXPORTS if name in options}


def _circumstances(job: Record) -> dict[str, Setting]:
    """A `setup` may hold secrets too, so only its digest is told."""
    details = CaseDetails.of(job)
    facts = {
        "script": "the default steps" if job.script == DEFAULT_SCRIPT else job.script,
        "script_args": without_secrets(shlex.join(details.script_args)),
        "cluster": job.cluster.name,
        "openfoam_version": details.openfoam_version if job.has_ended else None,
        "setup": job.inputs.setup and f"differs ({job.inputs.setup[:8]})",
    }
    settings = {name: Setting.saying(text) for name, text in facts.items() if text}
    for name, shown in shown_options(job).items():
        settings[f"sbatch_args:{name}"] = Setting((shown or "present",), (job.options[name] or "",))
    return settings


def _whole_run(history: Sequence[Record]) -> dict[str, Setting]:
    later = [
        "restarted" if job.resumes else f"ran {shlex.join([job.script, *CaseDetails.of(job).script_args])}"
        for job in history[1:]
    ]
    is_stopped = any((job.verdict or {}).get("ended_by") == "request" for job in history)
    facts = {"continued": without_secrets(", then ".join(later)), "stopped": "on request" if is_stopped else ""}
    return {name: Setting.saying(text) for name, text in facts.items() if text}
