"""`runback foam submit | status | download | cancel | jobs`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from runback.brevity import not_said
from runback.cli.foam_options import ClusterName, SubmitFlags
from runback.cli.output import INTERRUPTED, JsonFlag, console, for_people, leave, live_progress, show
from runback.errors import WrongCall
from runback.signatures import with_options

if TYPE_CHECKING:
    from runback.jobs.reports import JobEntry, JobReport

app = typer.Typer()

JOB_HELP = "A job's id, its remote folder, its case, or a batch's id."
Patience = Annotated[
    float | None,
    typer.Option("--wait", metavar="SECONDS", min=0, help="Wait only this long. The transfer goes on."),
]


@app.command()
@with_options
def submit(
    cases: Annotated[list[str], typer.Argument(metavar="CASE...", help="A case's folder, which holds `system`.")],
    options: SubmitFlags,
    cluster: ClusterName = None,
    wait: Patience = None,
    as_json: JsonFlag = False,
) -> None:
    """Upload cases and submit them, one job each. It does not wait for the jobs."""
    submit_cases(cases, options, cluster, wait, as_json)


def submit_cases(
    cases: list[str], options: SubmitFlags, cluster: str | None, wait: float | None, as_json: bool
) -> NoReturn:
    from runback.foam.workload.request import submit_request
    from runback.jobs.reports import SubmitReport
    from runback.jobs.submit import submit

    try:
        request = submit_request(cases, options.as_arguments(cases))
    except WrongCall as error:
        _finish([SubmitReport.of_error(error)], as_json)
    with _interruptible("The submit goes on. Run the same command to follow it. No second job starts.", as_json):
        reports = submit(request, cluster, wait)
    batch_id = next((report.batch_id for report in reports if report.job_id), None)
    follow = batch_id if len(reports) > 1 else reports[0].job_id
    _finish(reports, as_json, f"Follow it with: runback foam status {follow}" if follow else None)


@app.command()
def status(
    jobs: Annotated[list[str] | None, typer.Argument(metavar="[JOB]...", help=JOB_HELP)] = None,
    wait: Annotated[float, typer.Option(metavar="SECONDS", min=0, help="Wait up to this long for a job to end.")] = 0,
    cluster: ClusterName = None,
    as_json: JsonFlag = False,
) -> None:
    """Show whether jobs wait, run, finished or failed. With no JOB, show all unfinished ones."""
    from runback.foam.results.whose import jobs_named
    from runback.jobs.lookup import by_batch
    from runback.jobs.monitor import monitor

    with _interruptible("The jobs go on. Follow them with: runback foam status", as_json):
        reports = monitor(jobs_named(jobs, cluster) if jobs else by_batch(None, cluster), wait)
    _finish(reports, as_json, None if reports else "No job is unfinished. `runback foam jobs` lists them all.")


@app.command()
def download(
    jobs: Annotated[list[str], typer.Argument(metavar="JOB...", help=JOB_HELP)],
    times: Annotated[str, typer.Option(help="`all`, or only the `latest` time step.")] = "all",
    destination: Annotated[str | None, typer.Option(help="The folder for the results.")] = None,
    include: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help='Only what matches, such as "postProcessing/**".')
    ] = None,
    wait: Patience = None,
    cluster: ClusterName = None,
    as_json: JsonFlag = False,
) -> None:
    """Download a job's results into a new folder, and validate them."""
    from runback.foam.results.whose import jobs_named
    from runback.jobs.download import download

    reports = []
    with _interruptible("The download goes on. Run the same command to follow it.", as_json):
        targets = jobs_named(jobs, cluster)
        for report in download(targets, times=times, destination=destination, include=include or [], wait_s=wait):
            show(report, as_json=as_json)
            reports.append(report)
    leave(reports)


@app.command()
def cancel(
    jobs: Annotated[list[str], typer.Argument(metavar="JOB...", help=JOB_HELP)],
    cluster: ClusterName = None,
    as_json: JsonFlag = False,
) -> None:
    """Cancel jobs. Their files stay on the cluster."""
    from runback.jobs.lookup import by_name
    from runback.jobs.manage import cancel

    _finish(cancel(by_name(jobs, cluster)), as_json)


@app.command("jobs")
def list_(
    case: Annotated[str | None, typer.Option(metavar="DIR", help="Only of this case, or the cases in it.")] = None,
    label: Annotated[str | None, typer.Option(metavar="GLOB", help='Only with such a label, such as "fine*".')] = None,
    status: Annotated[str | None, typer.Option(metavar="S", help="Only `submitted`, `finished` or `failed`.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Such as 2026-03-14, yesterday or 3d.")] = None,
    skip: Annotated[int, typer.Option(metavar="N", help="Leave out the newest N, to see the next ones.")] = 0,
    cluster: ClusterName = None,
    as_json: JsonFlag = False,
) -> None:
    """List the jobs submitted from this machine, newest first. It does not ask the cluster for news."""
    from runback.jobs.listing import list_jobs

    report = list_jobs(cluster, case_path=case, label=label, status=status, since=since, skip=skip)
    if report.jobs and not as_json:
        console().print("\n".join(map(_listed, report.jobs)))
    show(report, as_json=as_json)
    leave([report])


@contextmanager
def _interruptible(how_to_pick_up: str, as_json: bool) -> Iterator[None]:
    try:
        with live_progress(as_json=as_json):
            yield
    except KeyboardInterrupt:
        console(stderr=True).print(how_to_pick_up)
        raise typer.Exit(INTERRUPTED) from None


def _finish(reports: "Sequence[JobReport]", as_json: bool, hint: str | None = None) -> NoReturn:
    if as_json:
        for report in reports:
            show(report, as_json=True)
        leave(reports)
    if len(reports) == 1:
        show(reports[0], as_json=False)
        if log := not_said((reports[0].error_log or "").splitlines(), [reports[0].summary]):
            console().print(for_people("\n".join(log)), style="dim")
    elif reports:
        from runback.jobs.batches import overview

        rows = [(each.case_path or each.remote_case_dir, each.job_id, each.status, _state(each)) for each in reports]
        _table(("case", "job", "status", "queue state or error"), rows)
        show(overview(reports), as_json=False)
    if hint:
        console().print(hint)
    leave(reports)


def _listed(job: "JobEntry") -> str:
    """Not a table: paths and entries are too long for columns."""
    from rich.filesize import decimal

    results = []
    if job.removed:
        results.append("removed")
    elif job.result_bytes:
        results.append(decimal(job.result_bytes))
    if job.downloaded:
        results.append("downloaded")
    elif job.partly_downloaded:
        results.append("partly downloaded")
    changes = [" ".join(f"{name}={value}".split()) for name, value in (job.set_entries or {}).items()]
    submitted = (job.submitted_at or "")[:16].replace("T", " ")
    facts = (
        f"job {job.job_id or '-'}",
        job.status,
        submitted,
        _from_here(job.case_path),
        job.label,
        ", ".join(results),
    )
    return "\n    ".join(["  ".join(filter(None, facts)), *changes])


def _from_here(path: str | None) -> str:
    return (path or "").removeprefix(os.getcwd() + os.sep)


def _state(report: "JobReport") -> str | None:
    return (
        report.summary
        if report.ok is False or report.status in ("running", "tried")
        else getattr(report, "queue_state", None)
    )


def _table(headings: Sequence[str], rows: Sequence[Sequence[str | None]]) -> None:
    """The first column holds paths, which are shown from the working folder where they lie within it."""
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for path, *cells in rows:
        table.add_row(_from_here(path), *(for_people(cell or "") for cell in cells))
    console().print(table, soft_wrap=False)
