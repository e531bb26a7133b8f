"""`runback foam diagnose`."""

from pathlib import Path
from typing import Annotated

import typer

from runback.cli.output import JsonFlag, console, for_people, leave, show

app = typer.Typer()


@app.command()
def diagnose(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Folders that hold a run's logs.")],
    state: Annotated[str | None, typer.Option(help="Slurm's state for the job, such as TIMEOUT.")] = None,
    exit_code: Annotated[int | None, typer.Option(help="The exit code of the job's script.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Find out from its logs why a run failed. For other runs, say how far they got."""
    from runback.foam.diagnosis.folder import diagnose_case

    reports = []
    for folder in folders:
        report = diagnose_case(folder, state, exit_code)
        reports.append(report)
        if len(folders) > 1 and not as_json:
            console().print(str(folder), style="bold")
        show(report, as_json=as_json)
        if report.status == "failed" and not as_json:
            console().print(for_people(f"\n{report.error_log}\n"), style="dim")
    leave(reports)
