"""The physics of a job that was stopped before it could measure: a quick run does that afterwards."""

import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from runback.errors import RunbackError
from runback.foam.compute.running import findings_file, measuring_work, script_that_ran
from runback.foam.measuring import Measured, measuring_script
from runback.foam.physics.facts import read_facts, repeated_warnings
from runback.foam.physics.measurement import PHYSICS, physics_measurement
from runback.foam.physics.model import Physics
from runback.foam.physics.reporting import physics_of
from runback.foam.reports import CaseMonitorReport
from runback.jobs.background import Data
from runback.jobs.records import Record, open_records
from runback.jobs.submit.quick import quick_run
from runback.settings import up_to_date

_PATIENCE_S = 10
"""Nobody asked for this, so it must not hold up the numbers that they did ask for."""


class _StillRunning(Exception):
    pass


def was_stopped(run: CaseMonitorReport) -> bool:
    is_measured = run.physics is not None and run.physics.time is not None
    has_solved = run.progress is not None and run.progress.time is not None
    return run.ok is False and run.queue_state not in ("COMPLETED", "FAILED") and has_solved and not is_measured


def physics_afterwards(history: Sequence[Record], run: CaseMonitorReport) -> Physics:
    """The facts from the log, which the job's report has, join those from the fields."""
    key = f"physics_at_{run.progress and run.progress.time}"  # After a requeue, it may have come further.
    try:
        kept = history[-1].details.get(key)
        measured = Physics.model_validate(kept) if kept else _measure(history, key)
    except _StillRunning:
        measured = Physics(not_checked=["the fields: a quick run is measuring them, so ask again"])
    except RunbackError as error:
        measured = Physics(not_checked=[f"the fields: {str(error).rstrip('.')}"])
    from_the_log = run.physics.model_dump(include={"models", "residuals", "courant"}) if run.physics else {}
    return measured.model_copy(update=from_the_log)


def _measure(history: Sequence[Record], key: str) -> Physics:
    job = history[-1]
    with tempfile.TemporaryDirectory() as scratch:
        script = script_that_ran(history, Path(scratch))
        text, ranks = measuring_script(script, [physics_measurement()]), script.ranks or script.case.subdomains or 1
    work, findings = measuring_work(PHYSICS, [(job, text)], ranks, job.options), findings_file(0, PHYSICS)
    deadline = time.monotonic() + _PATIENCE_S

    def lose_patience(_news: Callable[[], Data]) -> None:
        if time.monotonic() > deadline:
            raise _StillRunning

    result = quick_run(work, up_to_date(job.cluster), lose_patience)
    if result.obstacle:
        return Physics(not_checked=[f"the fields: the quick run {result.obstacle}"])
    physics = Physics(not_checked=["the fields: the job wrote none"])
    if findings in result.files:
        measured = Measured.parse(result.files[findings])
        physics = physics_of(read_facts(measured), None, measured.time, measured.troubles)
        physics.repeated_warnings = repeated_warnings(measured)
    with open_records() as records:
        records.noted(job, {key: physics.model_dump()})
    return physics
