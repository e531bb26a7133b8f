"""An OpenFOAM case as a job: what is sent and run, how it is judged, and which of its files are results."""

from collections.abc import Collection, Sequence
from pathlib import Path

from runback.cluster.evidence import EvidenceRequests
from runback.cluster.fetch import RemoteFile
from runback.cluster.upload import Item, hashed
from runback.errors import WrongCall
from runback.foam.inputs import packing
from runback.foam.inputs.comparing import keep_dictionaries
from runback.foam.reports import CaseMonitorReport
from runback.foam.workload import beside, computing, continuing, judging, planning, saving, selection, validation
from runback.foam.workload.terms import CaseChoices
from runback.jobs.records import Record
from runback.jobs.reports import MonitorReport, SubmitReport
from runback.jobs.sighting import Sighting
from runback.jobs.workload import JobPlan, JobRequest, Judgement, SubmitRequest, Workload
from runback.report import Report
from runback.settings import Cluster
from runback.wording import option

# Debian's programs are on the PATH, yet die at once until their environment is loaded.
OPENFOAM_PROBE = "command -v blockMesh && blockMesh -help >/dev/null"


class _CaseWorkload:
    report_type = CaseMonitorReport
    restart_advice = (
        "Restart it from its last complete time step: "
        f"submit the case with {option('continue_from')} set to this folder."
    )
    repeat_warning = (
        f"This case was already submitted as job {{}}, so no other was made. {option('resubmit')} makes one."
    )

    def plan(
        self, order: JobRequest, request: SubmitRequest, history: Sequence[Record], cluster: Cluster
    ) -> JobPlan | SubmitReport:
        source, choices = Path(order.source), CaseChoices.model_validate(order.choices)
        if history and request.trial in ("before", "only"):
            raise WrongCall(
                f"A trial can't go with {option('continue_from')}: it starts from the case's beginning.",
                "Leave one of them out.",
            )
        if history and choices.save_entries:
            raise WrongCall(f"{option('save_entries')} can't go with {option('continue_from')}.", "Leave it out.")
        if history and (script := beside.python_script(source, choices, history)):
            return beside.plan_script(script, source, choices, request, history, cluster)
        if history:
            return continuing.plan_continuation(source, choices, beside.case_jobs(history))

        def first_job(chosen: CaseChoices) -> JobPlan | SubmitReport:
            tries = request.wants_trial(cluster)
            return planning.plan_first_job(source, chosen, request.extra_paths, cluster, tries=tries)

        return saving.plan_and_save(source, choices, first_job) if choices.save_entries else first_job(choices)

    def pack_extra(self, path: Path, sources: Collection[Path]) -> tuple[list[Item], list[str]]:
        items, warnings = packing.pack_extra(path, sources)
        items = hashed(items)
        keep_dictionaries(items)
        return items, warnings

    def wanted(self, jobs: Sequence[Record]) -> EvidenceRequests:
        return judging.wanted(jobs)

    def judge(self, seen: Sighting) -> Judgement:
        return judging.judge(seen)

    def for_caller(self, jobs: Sequence[Record], reports: Sequence[MonitorReport]) -> list[MonitorReport]:
        return computing.with_computed(jobs, reports)

    def only_latest(self, files: Sequence[RemoteFile]) -> list[RemoteFile]:
        return selection.only_latest(files)

    def validate(self, results: Path, history: Sequence[Record]) -> Report | None:
        return validation.validate(results, history)


WORKLOAD: Workload = _CaseWorkload()
