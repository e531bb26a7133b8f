"""The OpenFOAM tools that check a case, and see its job through."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel

from runback.defaults import WAIT_S
from runback.errors import WrongCall
from runback.server.python import figures_of
from runback.server.threads import if_slow
from runback.server.tools import DESTROYS, READS, USES_CLUSTER, ServedTool
from runback.signatures import with_options

if TYPE_CHECKING:
    from runback.foam.check import CheckReport
    from runback.foam.diagnosis.folder import DiagnosisReport
    from runback.foam.examples import ExamplesReport
    from runback.foam.site.report import SiteReport
    from runback.jobs.reports import DownloadReport, GroupedReport, JobReport, JobsReport, SubmitReport


@dataclass(frozen=True)
class SubmitArguments:
    """Those of every tool that submits."""

    script: str | None = None
    script_args: list[str] | None = None
    set_entries: dict[str, str | int | float] | None = None
    compute: dict[str, dict[str, Any]] | None = None
    label: str | None = None
    sbatch_args: list[str] | None = None
    check: bool = True
    ignore: list[str] | None = None
    trial: Literal["before", "only", "no"] | None = None
    resubmit: bool = False
    extra_paths: list[str] | None = None
    continue_from: str | list[str] | None = None


@dataclass(frozen=True)
class ClusterChanges:
    user_host: str | None = None
    remote_base_dir: str | None = None
    port: int | None = None
    key_path: str | None = None
    ssh_config: str | None = None
    setup: str | None = None
    sbatch_args: list[str] | None = None
    quick_runs: str | None = None
    quick_args: list[str] | None = None
    max_core_hours: float | None = None
    poll_seconds: int | None = None
    download: bool | None = None
    visualize: bool | None = None
    scheduler: str | None = None


class JobName(BaseModel):
    remote_case_dir: str | None = None
    job_id: str | int | None = None


@with_options
def upload_and_submit_openfoam_case_on_hpccube(
    case_path: str, options: SubmitArguments, cluster: str | None = None, wait_s: float = WAIT_S
) -> "SubmitReport":
    """Check an OpenFOAM case, upload it and submit it as a job. This is a real run: call it only on the user's word.

    `submitted` gives `remote_case_dir` and `job_id` to monitor. On `uploading`, or after a time-out, make the same
    call again: no job is made twice unless `resubmit` is set. On `needs_input`, ask the user for what is `missing`.
    `cluster="local"` runs on this machine. `script` defaults to Allrun, and may lie outside the case.
    `set_entries`, such as {"system/controlDict:endTime": 5}, changes only the job's copy. `sbatch_args`, such as
    ["--time=48:00:00"], win over the script's own lines. `extra_paths` are files outside the case that it
    refers to by relative paths. `compute`, as in read_openfoam_results, comes with the finished job.
    `trial` first runs the solver's first steps in a copy, and queues no case that fails there. `only` never queues.
    `continue_from` is an ended job's `remote_case_dir`: alone, it restarts the solver from its last complete time
    step; with a `script`, it runs just that script over the results. Edited dictionaries and scripts are sent.
    """
    from runback.foam.workload.request import submit_request
    from runback.jobs.submit import submit

    return submit(submit_request([case_path], asdict(options)), cluster, wait_s)[0]


@with_options
def upload_and_submit_openfoam_cases_on_hpccube(
    case_paths: list[str], options: SubmitArguments, cluster: str | None = None, wait_s: float = WAIT_S
) -> "JobsReport":
    """Submit many cases as the single tool does, one job each. One bad case stops no other.

    Monitor them by `batch_id`. Entries that are `retryable` met the site's submit limit: the same call later submits
    just those, with no new upload. `continue_from` takes a `batch_id` or remote folders.
    """
    from runback.foam.workload.request import submit_request
    from runback.jobs.batches import submit_batch_report
    from runback.jobs.submit import submit

    return submit_batch_report(submit(submit_request(case_paths, asdict(options)), cluster, wait_s))


def monitor_openfoam_case_on_hpccube(
    remote_case_dir: str | None = None, job_id: str | int | None = None, wait_s: float = 0, cluster: str | None = None
) -> "JobReport":
    """Tell how a job stands. With `wait_s`, return as soon as it ends, or after that many seconds.

    On `queued`, `running` or `unknown`, ask again after `next_poll_seconds`. On `finished`, download. On `failed`,
    don't: pass on its `summary`. Cancelling this call leaves the job running.
    """
    from runback.foam.reports import CaseMonitorReport
    from runback.jobs.lookup import by_folder_and_id
    from runback.jobs.monitor import monitor

    if_slow(CaseMonitorReport, remote_case_dir=remote_case_dir, job_id=_text(job_id))
    return monitor(by_folder_and_id([(remote_case_dir, _text(job_id))], cluster), wait_s)[0]


def monitor_openfoam_cases_on_hpccube(
    jobs: list[JobName] | None = None, batch_id: str | None = None, wait_s: float = 0, cluster: str | None = None
) -> "GroupedReport":
    """Tell how many jobs stand, `grouped` by status: those in `jobs`, a batch, or with neither all that are unfinished.

    With `wait_s`, return as soon as one more ends. Identical failures are told once, in `failures`. Past 50 jobs,
    the file `full_report` lists them all.
    """
    from runback.jobs.batches import monitor_batch_report
    from runback.jobs.lookup import by_batch, by_folder_and_id
    from runback.jobs.monitor import monitor
    from runback.jobs.reports import GroupedReport

    if_slow(GroupedReport, batch_id=batch_id)
    named = [(job.remote_case_dir, _text(job.job_id)) for job in jobs or []]
    targets = by_folder_and_id(named, cluster) if named else by_batch(batch_id, cluster)
    return monitor_batch_report(monitor(targets, wait_s), batch_id)


@with_options
def upload_and_monitor_openfoam_case_on_hpccube(
    case_path: str, options: SubmitArguments, cluster: str | None = None
) -> "JobReport":
    """Submit a case and block until it has finished or failed. For a long job, submit and monitor separately.

    If the call is cancelled or times out, the job goes on, and the same call again picks it up.
    """
    from runback.foam.workload.request import submit_request
    from runback.jobs.submit import submit_and_wait

    return submit_and_wait(submit_request([case_path], asdict(options)), cluster)


def download_openfoam_case_from_hpccube(
    remote_case_dir: str,
    times: Literal["all", "latest"] = "all",
    destination: str | None = None,
    include: list[str] | str | None = None,
    wait_s: float = WAIT_S,
    cluster: str | None = None,
) -> "DownloadReport":
    """Download a job's results into a new folder, `local_path`, and run the case's validate.py on them.

    Look at monitor's `result_bytes` first: `times="latest"` skips earlier time steps, and `include` takes patterns
    such as "postProcessing/**". On `downloading`, or after a broken connection, make the same call again.
    Download a failed job only if the user asks; `ok` stays false.
    """
    from runback.jobs.download import download
    from runback.jobs.lookup import by_name
    from runback.jobs.reports import DownloadReport

    targets = by_name([remote_case_dir], cluster)
    if len(targets) > 1:
        return DownloadReport.of_error(WrongCall(f"{remote_case_dir} holds {len(targets)} jobs.", "Name one."))
    patterns = [include] if include and isinstance(include, str) else list(include or [])
    return next(download(targets, times=times, destination=destination, include=patterns, wait_s=wait_s))


def check_openfoam_case(
    case_path: str,
    script: str | None = None,
    script_args: list[str] | None = None,
    extra_paths: list[str] | None = None,
    ignore: list[str] | None = None,
    cluster: str | None = None,
) -> "CheckReport":
    """Say what a case is (`overview`), and find its mistakes. Nothing is run. `ignore` takes a problem's `rule`."""
    from runback.foam.check import check_case

    return check_case(
        case_path,
        script=script,
        script_args=script_args or (),
        extra_paths=extra_paths or (),
        ignore=ignore or (),
        cluster=cluster,
    )


def search_openfoam_tutorials(search: str, cluster: str | None = None) -> "ExamplesReport":
    """Show how the cluster's own OpenFOAM tutorials write an entry, so that a fix fits that version. Takes a regex."""
    from runback.foam.examples import ExamplesReport, search_tutorials

    if_slow(ExamplesReport)
    return search_tutorials(search, cluster)


def diagnose_openfoam_case(case_path: str, state: str | None = None, exit_code: int | None = None) -> "DiagnosisReport":
    """Judge the logs in any local folder: did the run finish, and if not, why. Give Slurm's `state` if it is known."""
    from runback.foam.diagnosis.folder import diagnose_folder

    return diagnose_folder(case_path, state, exit_code)


@with_options
def configure_cluster(options: ClusterChanges, cluster: str | None = None) -> "SiteReport":
    """Test a login, and keep it as the default cluster while this server runs. Settings left out stay as they are.

    Use only what the user gave. `key_path` is a path, never a key's content. `setup` holds shell lines that load
    OpenFOAM. `cluster` names these settings. `scheduler` (slurm, pbs, sge) is noticed; direct means none.
    `sbatch_args` are always that scheduler's own options. Gives the `site`'s partitions, accounts and modules, and
    `offers` of settings. `max_core_hours` limits one call's cost, and can't exceed the config file's.
    """
    from runback.foam.site import configure
    from runback.foam.site.report import SiteReport

    if_slow(SiteReport)
    return configure(cluster, asdict(options))


def list_openfoam_jobs(
    cluster: str | None = None,
    case_path: str | None = None,
    label: str | None = None,
    status: str | None = None,
    since: str | None = None,
    skip: int = 0,
) -> "JobsReport":
    """List the jobs submitted from this machine, newest first, as last seen. No cluster is asked.

    `label` is a glob. `status`: submitted, finished or failed. `since`: a date, or an age such as 3d.
    """
    from runback.jobs.listing import list_jobs

    return list_jobs(cluster, case_path=case_path, label=label, status=status, since=since, skip=skip)


def cancel_openfoam_job(
    remote_case_dir: str | None = None, job_id: str | int | None = None, cluster: str | None = None
) -> "JobReport":
    """Cancel a job, on the user's word. Its files stay on the cluster."""
    from runback.foam.reports import CaseMonitorReport
    from runback.jobs.lookup import by_folder_and_id
    from runback.jobs.manage import cancel

    if_slow(CaseMonitorReport)
    return cancel(by_folder_and_id([(remote_case_dir, _text(job_id))], cluster))[0]


def _text(job_id: str | int | None) -> str | None:
    return None if job_id is None else str(job_id)


TOOLS = [
    ServedTool(upload_and_submit_openfoam_case_on_hpccube, USES_CLUSTER),
    ServedTool(upload_and_submit_openfoam_cases_on_hpccube, USES_CLUSTER),
    ServedTool(monitor_openfoam_case_on_hpccube, READS),
    ServedTool(monitor_openfoam_cases_on_hpccube, READS),
    ServedTool(upload_and_monitor_openfoam_case_on_hpccube, USES_CLUSTER),
    ServedTool(download_openfoam_case_from_hpccube, USES_CLUSTER, figures_of),
    ServedTool(check_openfoam_case, READS),
    ServedTool(search_openfoam_tutorials, READS),
    ServedTool(diagnose_openfoam_case, READS),
    ServedTool(configure_cluster, USES_CLUSTER),
    ServedTool(list_openfoam_jobs, READS),
    ServedTool(cancel_openfoam_job, DESTROYS),
]
