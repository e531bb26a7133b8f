"""Cancel jobs."""

from collections.abc import Sequence

from runback.cluster.shell import ask, call
from runback.errors import RunbackError, WrongCall
from runback.jobs.lookup import Named, Target
from runback.jobs.monitor import monitor, no_queue
from runback.jobs.records import Record, Stage
from runback.jobs.reports import MonitorReport
from runback.settings import Cluster, up_to_date


def cancel(targets: Sequence[Target]) -> list[MonitorReport]:
    """A job that has ended is left as it is, and keeps its verdict."""
    groups: dict[Cluster, list[Record]] = {}
    for target in targets:
        if isinstance(target, Named) and target.job.stage is not Stage.FINAL:
            groups.setdefault(target.job.cluster, []).append(target.job)
    cancelled: set[str] = set()
    errors: dict[str, MonitorReport] = {}
    for cluster, jobs in groups.items():
        try:
            cancelled |= _cancel_on(up_to_date(cluster), jobs)
        except (RunbackError, OSError) as error:
            errors |= {job.token: MonitorReport.of_error(error).about(job) for job in jobs}
    targets = [errors.get(each.job.token, each) if isinstance(each, Named) else each for each in targets]
    return [
        _after_cancel(report, target, target.job.token in cancelled) if isinstance(target, Named) else report
        for target, report in zip(targets, monitor(targets), strict=True)
    ]


def _cancel_on(cluster: Cluster, jobs: Sequence[Record]) -> set[str]:
    """The tokens of the jobs that were still there to be cancelled."""
    if any(job.is_being_sent for job in jobs):
        raise WrongCall("A submit is still under way, so nothing was cancelled.", "Cancel once it has ended.")
    lines = ""
    for site in {job.site for job in jobs}:
        lines += call(
            "cancel", site, *(word for job in jobs if job.site == site for word in (job.token, job.state_folder))
        )
    messages = ask(cluster, ["cancel.sh"], lines)
    for message in messages:
        if message.kind == "no_queue":
            raise no_queue(message)
    return {message.fields[0] for message in messages if message.kind == "cancelled"}


def _after_cancel(report: MonitorReport, target: Named, was_live: bool) -> MonitorReport:
    if not was_live or report.ok:
        return report.warned(["The job was not live, so nothing was cancelled."])
    summary = f"Job {report.job_id} is cancelled."
    done = MonitorReport(ok=True, status="cancelled", summary=summary, queue_state=report.queue_state)
    done.attempts, done.cost = report.attempts, report.cost
    done = done.warned(target.warnings)
    return done.named(case_path=report.case_path, remote_case_dir=report.remote_case_dir, job_id=report.job_id)
