"""How the record that an earlier release stored becomes today's."""

from pathlib import Path
from typing import Any

from runback.jobs.inputs import from_earlier_release
from runback.jobs.records.record import Stage
from runback.stored import Format


def _from_version_1(old: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had flags beside the stage, and one workload, whose data stood among the rest."""
    stage, program = old["stage"], old.get("main_program")
    details = {"solver": program, "logs": old.get("logs", []), "solver_seen": stage == "ended" and not program}
    if old.get("final"):
        stage = Stage.FINAL
    elif stage == "held" and old.get("at_limit"):
        stage = Stage.OVER_LIMIT
    return {**old, "stage": stage, "workload": "foam", "details": details}


def _from_version_2(old: dict[str, Any]) -> dict[str, Any]:
    """The first release kept no list of a job's downloads, and the second looked for them in the usual place."""
    source, downloads = Path(old["source"]), old.get("downloads", [])
    usual = str(source.parent / "runback-results" / f"{source.name}-{old.get('job_id')}")
    return {**old, "inputs": from_earlier_release(old), "downloads": list(dict.fromkeys([*downloads, usual]))}


RECORD = Format("job record", [_from_version_1, _from_version_2])
