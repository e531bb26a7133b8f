"""`runback foam`, whose commands are in the files beside this one."""

import typer

from runback.cli import (
    foam_case,
    foam_diagnose,
    foam_eval,
    foam_jobs,
    foam_results,
    foam_runner,
    foam_site,
    foam_steering,
    foam_study,
)

app = typer.Typer(help="Check and run OpenFOAM cases, and read their results.", no_args_is_help=True)
for commands in (
    foam_runner,
    foam_jobs,
    foam_results,
    foam_steering,
    foam_study,
    foam_diagnose,
    foam_case,
    foam_site,
    foam_eval,
):
    app.add_typer(commands.app)
