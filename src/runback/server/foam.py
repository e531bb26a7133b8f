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
    from runback.foam.briefing.report import BriefingReport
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
    save_entries: bool = False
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
    """Check an OpenFOAM case and submit it as a job to monitor. Only on the user's word.

    Arguments as in upload_and_monitor_openfoam_case_on_hpccube. On `uploading` or a time-out, repeat the call: no job
    is made twice. On `needs_input`, ask the user for what is `missing`.
    """
    from runback.foam.workload.request import submit_request
    from runback.jobs.submit import submit

    return submit(submit_request([case_path], asdict(options)), cluster, wait_s)[0]


@with_options
def upload_and_submit_openfoam_cases_on_hpccube(
    case_paths: list[str], options: SubmitArguments, cluster: str | None = None, wait_s: float = WAIT_S
) -> "JobsReport":
    """Submit many cases as the single tool does, one job each, to monitor by `batch_id`.

    One bad case stops no other. The same call later submits those that are `retryable`.

    Args:
        continue_from: A batch_id, or remote folders.
    """
    from runback.foam.workload.request import submit_request
    from runback.jobs.batches import submit_batch_report
    from runback.jobs.submit import submit

    return submit_batch_report(submit(submit_request(case_paths, asdict(options)), cluster, wait_s))


def monitor_openfoam_case_on_hpccube(
    remote_case_dir: str | None = None, job_id: str | int | None = None, wait_s: float = 0, cluster: str | None = None
) -> "JobReport":
    """Tell how a job stands, and at its end its verdict and numbers.

    Until then, ask again after `next_poll_seconds`. Don't download a job that `failed`.

    Args:
        wait_s: Wait up to this long for its end.
    """
    from runback.foam.reports import CaseMonitorReport
    from runback.jobs.lookup import by_folder_and_id
    from runback.jobs.monitor import monitor

    if_slow(CaseMonitorReport, remote_case_dir=remote_case_dir, job_id=_text(job_id))
    return monitor(by_folder_and_id([(remote_case_dir, _text(job_id))], cluster), wait_s)[0]


def monitor_openfoam_cases_on_hpccube(
    jobs: list[JobName] | None = None, batch_id: str | None = None, wait_s: float = 0, cluster: str | None = None
) -> "GroupedReport":
    """Tell how many jobs stand, `grouped` by status: `jobs`, a batch, or else all that are unfinished.

    Args:
        wait_s: Wait up to this long for one more to end.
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
    """Check an OpenFOAM case, run it and wait: one call gives its verdict and numbers. Only on the user's word.

    For a long job, submit and monitor instead. After a time-out, the same call picks the job up.

    Args:
        script: Allrun by default. It may lie outside the case.
        set_entries: For the job's copy only: {"system/controlDict:endTime": 5}. A + adds one:
            "system/fvSchemes:+wallDist/method"
        save_entries: Also write set_entries into the user's files, if check and trial pass.
        compute: Numbers to take, by name. Each is {field: "U.x", patch|zone|point|line|plane: {x: 0.5}|box:
            [[0.3,null,null],[null,null,null]], op: mean|min|max|sum|integral|flow_mean|profile|crossing|steepest,
            level, along: "x", region, time: 0|times: "all"}, or {quantity: "forceCoeffs/Cl", op:
            mean|amplitude|frequency}, or {formula: "900*(a-b)", unit}. Fields include phi (flow rate: sum), force,
            grad(T), wallShearStress, wallHeatFlux, yPlus, vorticity, Q, Ma, Qdot. Add expect or reference (a CSV
            file), and tolerance, to verify.
        sbatch_args: They win over the script's own: ["--time=48:00:00"]
        ignore: Rules of the check to pass over.
        trial: Try the first steps in a copy, and queue no case that fails there. `only` never queues.
        resubmit: Make a second job of the same case.
        extra_paths: Files outside the case that it refers to.
        continue_from: An ended job's remote_case_dir. Restarts its solver, or runs just `script` over its results.
            Edits are sent.
        cluster: `local` is this machine.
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

    Mind the monitor's `result_bytes`. On `downloading` or a broken connection, repeat the call.

    Args:
        include: Only these, such as postProcessing/**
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
) -> "BriefingReport":
    """Read a case, in place of listing or opening its files: all its settings, its mistakes, how its last run ended.

    Nothing is run. A submit checks too.

    Args:
        ignore: Problems' rules.
    """
    from runback.foam.briefing import brief_case

    return brief_case(
        case_path,
        script=script,
        script_args=script_args or (),
        extra_paths=extra_paths or (),
        ignore=ignore or (),
        cluster=cluster,
    )


def search_openfoam_tutorials(search: str, cluster: str | None = None) -> "ExamplesReport":
    """Show how the tutorials of the cluster's own OpenFOAM write an entry.

    Args:
        search: A regex.
    """
    from runback.foam.examples import ExamplesReport, search_tutorials

    if_slow(ExamplesReport)
    return search_tutorials(search, cluster)


def diagnose_openfoam_case(case_path: str, state: str | None = None, exit_code: int | None = None) -> "DiagnosisReport":
    """Judge the logs in a local folder: did the run finish, and if not, why.

    Args:
        state: Slurm's, if known.
    """
    from runback.foam.diagnosis.folder import diagnose_case

    return diagnose_case(case_path, state, exit_code)


@with_options
def configure_cluster(options: ClusterChanges, cluster: str | None = None) -> "SiteReport":
    """Test a login, and keep it as the default cluster while this server runs. Gives the `site`'s partitions, accounts
    and modules, and `offers` of settings.

    Use only what the user gave. Settings left out stay as they are.

    Args:
        key_path: Never a key's content.
        setup: Shell lines that load OpenFOAM.
        sbatch_args: The scheduler's own options.
        quick_runs: Where trials run: queue, login or a cluster.
        max_core_hours: For one call. It can't exceed the config file's.
        scheduler: Noticed by itself: slurm, pbs, sge, or direct for none.
        cluster: A name for these settings.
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
    """List the jobs submitted from this machine, newest first, as last seen.

    Args:
        label: A glob.
        status: submitted, finished or failed
        since: A date, or an age such as 3d.
    """
    from runback.jobs.listing import list_jobs

    return list_jobs(cluster, case_path=case_path, label=label, status=status, since=since, skip=skip)


def cancel_openfoam_job(
    remote_case_dir: str | None = None, job_id: str | int | None = None, cluster: str | None = None
) -> "JobReport":
    """Cancel a job, on the user's word. Its files stay."""
    from runback.foam.reports import CaseMonitorReport
    from runback.jobs.lookup import by_folder_and_id
    from runback.jobs.manage import cancel

    if_slow(CaseMonitorReport)
    return cancel(by_folder_and_id([(remote_case_dir, _text(job_id))], cluster))[0]


def _text(job_id: str | int | None) -> str | None:
    return None if job_id is None else str(job_id)


TOOLS = [
    ServedTool(upload_and_submit_openfoam_case_on_hpccube, "Submit a case", USES_CLUSTER),
    ServedTool(upload_and_submit_openfoam_cases_on_hpccube, "Submit many cases", USES_CLUSTER),
    ServedTool(monitor_openfoam_case_on_hpccube, "Monitor a job", READS),
    ServedTool(monitor_openfoam_cases_on_hpccube, "Monitor many jobs", READS),
    ServedTool(upload_and_monitor_openfoam_case_on_hpccube, "Run a case to its end", USES_CLUSTER),
    ServedTool(download_openfoam_case_from_hpccube, "Download results", USES_CLUSTER, figures_of),
    ServedTool(check_openfoam_case, "Check a case", READS),
    ServedTool(search_openfoam_tutorials, "Search tutorials", READS),
    ServedTool(diagnose_openfoam_case, "Diagnose logs", READS),
    ServedTool(configure_cluster, "Set up a cluster", USES_CLUSTER),
    ServedTool(list_openfoam_jobs, "List jobs", READS),
    ServedTool(cancel_openfoam_job, "Cancel a job", DESTROYS),
]
