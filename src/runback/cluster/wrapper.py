"""The script that a scheduler runs for a job, around the job's own."""

from runback.cluster.schedulers import Scheduler
from runback.cluster.schedulers.foreign import LENT_VARIABLES, SUBMIT_FOLDERS, TESTED
from runback.cluster.shell import assignments, script_text


def wrapper_files(scheduler: Scheduler, token: str, script: str) -> dict[str, str]:
    """job.sh, and whatever else the scheduler's submit_job needs, by their names in the job's state folder."""
    parts = ["#!/bin/bash\n", assignments(token=token, job_script=script), lending(scheduler)]
    parts += [script_text(name) for name in ("meter.sh", "rewritten.sh", "job.sh")]
    return {"job.sh": "".join(parts), **scheduler.launch_files()}


def lending(scheduler: Scheduler) -> str:
    """The shell lines after which `lend_variables SCRIPT` works in a job."""
    lent = [f"{name}={meaning}" for meaning, names in LENT_VARIABLES.items() for name in names]
    settings = assignments(submit_folders=SUBMIT_FOLDERS, lent=lent, tested=TESTED)
    return settings + scheduler.functions() + script_text("variables.sh")
