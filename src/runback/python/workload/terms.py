"""Python's own part of an order for a job, of the job's record, and of its report."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from runback.cluster.fetch import RemoteFile
from runback.jobs.records import Record
from runback.jobs.reports import MonitorReport
from runback.python.reports import RunFacts
from runback.python.script import Script

NAME = "python"


def run_id_of(job: Record) -> str:
    return f"py-{job.token}"


class ScriptEntry(BaseModel):
    """What is run, by its paths on this machine."""

    cwd: str
    file: str | None = None
    is_code: bool = False
    """The file is our own copy of code that came with the call."""
    module: str | None = None
    tests: list[str] = []

    @classmethod
    def of(cls, script: Script) -> Self:
        return cls(
            cwd=str(script.cwd.resolve()),
            file=script.file and str(script.file.resolve()),
            is_code=script.temporary,
            module=script.module,
            tests=[str(each.resolve()) for each in script.tests],
        )

    @property
    def script(self) -> Script:
        file = Path(self.file) if self.file else None
        return Script(Path(self.cwd), file, self.is_code, self.module, [*map(Path, self.tests)])


class ScriptChoices(BaseModel):
    entry: ScriptEntry
    args: list[str] = []
    stdin: str = ""
    with_packages: list[str] = []
    python: str | None = None
    first_python: str | None = None
    """A command on the cluster that is tried before the usual ones."""
    project: str | None = None
    env: str | None = None
    isolated: bool = False
    timeout_s: float | None = None
    show_text: bool = False
    profile: bool = False
    variables: str = ""
    """The key to the run's own variables: see variables.py."""
    extra_paths: list[str] = []


class ScriptDetails(BaseModel):
    """Stored with the job, so a new field needs a default that is true of older jobs."""

    entry: ScriptEntry
    top: str
    """The folder on this machine that the job's folder stands for."""
    sources: dict[str, str]
    """For each of the user's modules, by its name in the job's folder, its path here."""
    python_version: tuple[int, int, int]
    dependencies: list[str]
    unresolved: list[str]
    host_only: dict[str, str]
    warnings: list[str]
    left_behind: list[str] = []
    """Files here that the script names, and that were not sent."""
    small_outputs: list[RemoteFile] = []
    """What is to come back, named from the job's folder."""
    overwritten: list[str] = []
    """Those of them that the script would have replaced, had they been there."""
    extra_paths: list[str] = []
    has_variables: bool = False
    """Then only the job can hide their values, so its output is shown only as the job hands it on."""
    real_folder: str = ""
    """The job's folder as the script saw it, without links."""

    @classmethod
    def of(cls, job: Record) -> Self:
        return cls.model_validate(job.details)


class ScriptJobReport(MonitorReport, RunFacts):
    """A script's verdict as the tools for jobs give it. The files that it names are on the cluster."""

    NEVER_CUT = MonitorReport.NEVER_CUT | RunFacts.NEVER_CUT

    @property
    def own_peak_mb(self) -> float | None:
        return self.peak_memory_mb
