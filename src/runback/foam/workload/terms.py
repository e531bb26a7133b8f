"""OpenFOAM's own part of a request for a job, and of a later change to it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from runback.cluster.shell import ask, call, script_text
from runback.foam.inputs.details import CaseDetails
from runback.folders import user_path
from runback.jobs.lookup import keepsake
from runback.jobs.records import Record, open_records
from runback.jobs.workload import JobRequest
from runback.settings import up_to_date


class CaseChoices(BaseModel):
    script: str | None = None
    script_args: list[str] = []
    set_entries: dict[str, Any] = {}
    save_entries: bool = False
    files: dict[str, str] = {}
    """For a path within the case, the file or folder on this machine that the job gets there."""
    compute: dict[str, Any] = {}
    check: bool = True
    ignore: list[str] = []

    def for_case(self, case_path: str, label: str | None = None) -> JobRequest:
        script = [str(user_path(self.script, user_path(case_path)))] if self.script else []
        return JobRequest(source=case_path, label=label, choices=self.model_dump(), also_reads=script)


def note_update(job: Record, entries: Mapping[str, Any], files: Mapping[str, bytes]) -> int:
    """Call it before the files go to the live job. The entries then stay in force when the job is continued.

    Gives the update's place among the job's changes.
    """
    with open_records() as records, records.transaction():
        changed = records.changing(job, entries, files)
        details = CaseDetails.of(changed)
        details.note_entries(Path(job.source), entries)
        details.note_changed_files(files)
        touched = {"set_entries", "replaced", "overruled", "overview", "overview_warnings"}
        records.noted(job, details.model_dump(include=touched))
        history = [each for each in records.history(job) if each.created <= job.created]
    # Another machine takes the job up from this copy, and must not take it for the unchanged case.
    lines = script_text("inputs.sh", __package__) + call("replace_record", job.state_folder, keepsake(history))
    ask(up_to_date(job.cluster), [], lines)
    return len(changed.inputs.changes) - 1
