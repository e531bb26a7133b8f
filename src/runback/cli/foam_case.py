"""`runback foam check | examples`."""

from typing import TYPE_CHECKING, Annotated

import typer

from runback.cli.foam_options import ClusterName
from runback.cli.output import JsonFlag, console, for_people, leave, show

if TYPE_CHECKING:
    from runback.foam.check import CheckReport

app = typer.Typer()


@app.command()
def check(
    cases: Annotated[list[str], typer.Argument(metavar="CASE...", help="A case's folder, which holds `system`.")],
    script: Annotated[str | None, typer.Option(help="The script that will run the case, if not Allrun.")] = None,
    script_arg: Annotated[list[str] | None, typer.Option(help="An argument for the script.")] = None,
    extra_path: Annotated[
        list[str] | None, typer.Option(help="A file or folder outside the case that will be uploaded with it.")
    ] = None,
    ignore: Annotated[list[str] | None, typer.Option(metavar="RULE", help="Turn off one rule of the check.")] = None,
    cluster: ClusterName = None,
    as_json: JsonFlag = False,
) -> None:
    """Say what a case is, and find its mistakes before the queue."""
    from runback.cli.foam_overview import show_overview
    from runback.foam.briefing import brief_case

    reports: list[CheckReport] = []
    for case in cases:
        report = brief_case(
            case,
            script=script,
            script_args=script_arg or (),
            extra_paths=extra_path or (),
            ignore=ignore or (),
            cluster=cluster,
        )
        reports.append(report)
        if as_json or report.status in ("error", "needs_input"):
            show(report, as_json=as_json)
        else:
            _show_problems(case, report)
            if report.whole_overview and len(cases) == 1:
                show_overview(report.whole_overview, {"steps": report.steps, "last run": report.last_run})
            elif report.overview and (gist := report.overview.gist()):
                typer.echo(f"  {gist}")
    leave(reports)


@app.command()
def examples(
    search: Annotated[str, typer.Argument(metavar="REGEX", help="What to look for, such as totalPressure.")],
    cluster: ClusterName = None,
    as_json: JsonFlag = False,
) -> None:
    """Show how the cluster's own tutorials write an entry."""
    from runback.foam.examples import search_tutorials

    report = search_tutorials(search, cluster)
    if report.text and not as_json:
        typer.echo(report.text)
    show(report, as_json=as_json, stderr=True)
    leave([report])


def _show_problems(case: str, report: "CheckReport") -> None:
    from rich.text import Text

    out = console()
    verdict = ("ok", "green") if report.ok else ("refused", "bold red")
    out.print(Text.assemble(verdict, f" {case}", f": {for_people(report.summary)}" if report.ok else ""))
    for problem in report.problems:
        colour = "red" if problem.severity == "error" else "yellow"
        message = for_people(problem.message)
        lead, rule = (f"  {problem.severity} ", colour), (f" [{problem.rule}]", "dim")
        out.print(Text.assemble(lead, (problem.place, "bold"), f": {message}", rule))
