"""`runback foam results | render`."""

from typing import TYPE_CHECKING, Annotated

import typer

from runback.cli.output import JsonFlag, for_people, leave, live_progress, show
from runback.defaults import TOLERANCE
from runback.errors import RunbackError
from runback.folders import user_path

if TYPE_CHECKING:
    from collections.abc import Sequence

    from runback.foam.inputs.difference import Difference
    from runback.foam.physics.model import Physics
    from runback.foam.results.changes import OtherRun
    from runback.foam.results.report import ResultsReport

app = typer.Typer()

Box = tuple[float, float, float, float, float, float]


@app.command()
def results(
    targets: Annotated[
        list[str],
        typer.Argument(metavar="(JOB | DIR)...", help="A job's id, its case, a batch's id, or a local folder."),
    ],
    name: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help='Only these quantities, such as "forceCoeffs/C*".')
    ] = None,
    tolerance: Annotated[
        float, typer.Option(metavar="FRACTION", help="A value that changes less than this has settled.")
    ] = TOLERANCE,
    compute: Annotated[
        str | None, typer.Option(metavar="FILE.toml", help="Numbers to compute from the fields, and to check.")
    ] = None,
    compare: Annotated[
        str | None, typer.Option(metavar="OTHER", help="Show how another job differs, in what ran and in its numbers.")
    ] = None,
    page: Annotated[bool, typer.Option("--page", help="Write the run as one HTML page.")] = False,
    cluster: Annotated[str | None, typer.Option(metavar="NAME", help="The cluster that the job is on.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show a run's forces, probes and mesh quality. It needs no download."""
    from runback.foam.compute.entries import read_compute_file
    from runback.foam.page import look_back
    from runback.foam.results.reading import read_results
    from runback.foam.results.report import Question, ResultsReport

    with live_progress(as_json=as_json):
        try:
            entries = read_compute_file(user_path(compute)) if compute else None
            if compare or page:
                question = Question(name or (), tolerance, entries)
                reports = look_back(targets, question, cluster, compare_with=compare, page=page)
            else:
                reports = read_results(targets, name or (), tolerance=tolerance, cluster=cluster, compute=entries)
        except (RunbackError, OSError) as error:
            reports = [ResultsReport.of_error(error)]
    for report in reports:
        if len(reports) > 1 and not as_json:
            typer.echo(report.local_path or report.remote_case_dir)
        show(report, as_json=as_json)
        if not as_json:
            _show_numbers(report)
    leave(reports)


@app.command()
def render(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A folder with results, such as a download.")],
    field: Annotated[list[str] | None, typer.Option(help="A field to draw, if not the main ones.")] = None,
    viewer: Annotated[str, typer.Option(help="png for pictures, or paraview to open ParaView.")] = "png",
    plane: Annotated[str | None, typer.Option(help="Where to cut a 3D case, such as z=1.5.")] = None,
    patch: Annotated[list[str] | None, typer.Option(help="Draw this patch or group. It may hold a *.")] = None,
    bounds: Annotated[Box | None, typer.Option(metavar="X0 X1 Y0 Y1 Z0 Z1", help="Show only this box.")] = None,
    time: Annotated[str | None, typer.Option(help="The time to draw, if not the latest.")] = None,
    mesh: Annotated[bool, typer.Option("--mesh", help="Add the lines of the mesh.")] = False,
    animate: Annotated[bool, typer.Option("--animate", help="Make a GIF of all the times.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Draw a case's results and its residuals. It needs the `foam` extra."""
    from runback.foam.render import visualize

    with live_progress(as_json=as_json):
        report = visualize(
            folder, field, viewer, plane=plane, patches=patch, bounds=bounds, time=time, mesh=mesh, animate=animate
        )
    show(report, as_json=as_json)
    if not as_json:
        for image in report.images:
            typer.echo(f"  {image}")
    leave([report])


def _show_numbers(report: "ResultsReport") -> None:
    width = max((len(each.name) for each in report.quantities), default=0)
    if report.quantities:
        typer.echo(f"  {'':{width}} {'last':>13} {'mean':>13} {'drift':>13}")
    for each in report.quantities:
        numbers = ("-" if value is None else f"{value:.6g}" for value in (each.last, each.mean, each.drift))
        rate = each.rate is not None and f"rate {each.rate:.6g}"
        settled = each.settled is not None and ("settled" if each.settled else "not settled")
        swings = each.frequency and f"oscillates at frequency {each.frequency:.5g}"
        remarks = (each.unit != "1" and each.unit, rate, settled, swings)
        state = ", ".join(str(remark) for remark in remarks if remark)
        typer.echo(f"  {each.name:{width}} {' '.join(f'{number:>13}' for number in numbers)}  {state}")
    if report.physics:
        _show_physics(report.physics)
    if report.mesh:
        facts = report.mesh.model_dump(exclude={"problems", "ok"}, exclude_none=True)
        typer.echo(f"  mesh: {', '.join(f'{name} {value:.10g}' for name, value in facts.items())}".replace("_", " "))
    if report.compared:
        _show_comparison(report.differences or [], report.compared)
    tables = [report.table_path, *(each.table_path for each in report.quantities)]
    for path in dict.fromkeys(filter(None, [*report.images, *tables, report.page_path])):
        typer.echo(f"  {path}")


def _show_comparison(differences: "Sequence[Difference]", other: "OtherRun") -> None:
    name = f"job {other.job_id}" if other.job_id else "other"
    for each in differences:
        typer.echo(f"  {each.entry}")
        for whose, values in (("this", [*each.this_before, each.this]), (name, [*each.other_before, each.other])):
            typer.echo(f"    {whose + ':':{len(name) + 2}}" + ", then ".join(values).replace("\n", "; "))
    width = max((len(each.name) for each in other.numbers), default=0)
    if other.numbers:
        typer.echo(f"  {'':{width}} {'this':>13} {name:>13} {'change':>13}")
    for each in other.numbers:
        numbers = ("-" if value is None else f"{value:.6g}" for value in (each.this, each.other, each.change))
        remarks = (each.percent is not None and f"{each.percent:+g}%", each.settled is False and "not settled")
        state = ", ".join(remark for remark in remarks if remark)
        typer.echo(f"  {each.name:{width}} {' '.join(f'{number:>13}' for number in numbers)}  {state}")


def _show_physics(physics: "Physics") -> None:
    for region, part in {"": physics, **physics.regions}.items():
        lines = {
            "ranges": [f"{name} {each.min} to {each.max} [{each.unit}]" for name, each in part.ranges.items()],
            "flows out": [f"{patch} {flow:g} {part.flow_unit}" for patch, flow in part.flows.items() if flow],
            "heat in": [f"{patch} {heat:g} W" for patch, heat in part.heat_flows.items() if heat],
            "y+": [f"{patch} {each.min:g} to {each.max:g}" for patch, each in part.y_plus.items()],
        }
        for title, facts in lines.items():
            if facts:
                typer.echo(f"  {f'{region} {title}'.strip()}: {', '.join(facts)}")
    if physics.not_checked:
        typer.echo(for_people(f"  not checked: {'; '.join(physics.not_checked)}"))
