"""`runback foam study`."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from runback import calls
from runback.cli.foam_options import TrialFlag, TrialOnlyFlag, trial_mode
from runback.cli.output import JsonFlag, console, for_people, leave, show
from runback.wording import file_keys

if TYPE_CHECKING:
    from rich.table import Table

    from runback.study.report import Row, StudyReport
    from runback.study.run import Watch

app = typer.Typer()

_MOST_ROWS = 30
_MOST_QUANTITIES = 4
_COLOURS = {"finished": "green", "failed": "red", "running": "cyan"}


@app.command()
def study(
    file: Annotated[str, typer.Argument(metavar="FILE", help="The study's TOML file.")],
    cluster: Annotated[str | None, typer.Option(metavar="NAME", help="The cluster to run on.")] = None,
    wait: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, help="Wait only this long. The jobs go on.", show_default=False)
    ] = math.inf,
    retry_failed: Annotated[bool, typer.Option("--retry-failed", help="Run the failed variants again.")] = False,
    text: Annotated[str | None, typer.Option(metavar="TOML", help="Save this as FILE first.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Let --text replace a file of yours.")] = False,
    trial: TrialFlag = None,
    trial_only: TrialOnlyFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Run a parameter sweep or a mesh study. The same command again runs only what is new or has changed."""
    from runback.study.file import Study
    from runback.study.run import run_study

    file_keys.set(Study.model_fields.keys() - {"cluster"})
    rows: list[Row] = []
    with _live(rows, as_json=as_json) as watch:
        report = run_study(
            file,
            cluster,
            wait,
            text=text,
            overwrite=overwrite,
            retry_failed=retry_failed,
            trial=trial_mode(trial, trial_only),
            watch=watch,
        )
    if report.variants and not as_json:
        _show_table(rows)
    show(report, as_json=as_json)
    if not as_json:
        _show_rest(report)
    leave([report])


@contextmanager
def _live(rows: "list[Row]", *, as_json: bool) -> "Iterator[Watch]":
    """Keeps `rows` up to date, and shows them above the latest news where a person is watching."""
    from rich.console import Group
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    from runback.study.report import tally

    out, news = console(stderr=True), Spinner("dots")
    live = Live(news, console=out, transient=True, refresh_per_second=4)

    def watch(latest: "Sequence[Row]") -> None:
        rows[:] = latest
        live.update(Group(_table(rows, max(1, out.height - 8)), Text(tally(rows)), news))

    if as_json or not out.is_terminal:
        yield watch
        return
    with live, calls.within(calls.Call(lambda message: news.update(text=Text(for_people(message))))):
        yield watch


def _show_table(rows: "Sequence[Row]") -> None:
    """A row is one line, however long: a number that is cut in two reads as another number."""
    out = console()
    out.width = 10_000
    out.print(_table(rows, _MOST_ROWS), soft_wrap=False)


def _table(rows: "Sequence[Row]", most: int) -> "Table":
    """Where not all fit, the variants that failed or are running come first."""
    from rich.table import Column, Table
    from rich.text import Text

    from runback.study.report import quantity_names

    quantities = quantity_names(rows)[:_MOST_QUANTITIES]
    numbers = (Column(Text(name), justify="right", no_wrap=True) for name in ("cells", *quantities))
    table = Table(Column("variant", overflow="fold"), "status", "job", *numbers, box=None, pad_edge=False)
    shown = rows
    if len(rows) > most:
        shown = sorted(rows, key=lambda row: row.outcome.status not in ("failed", "running"))[:most]
    for row in shown:
        outcome = row.outcome
        detail = outcome.error_category or (
            f"{outcome.percent:.0f}%" if outcome.status == "running" and outcome.percent else ""
        )
        values = [f"{row.values[name]:.6g}" if name in row.values else "" for name in quantities]
        marked = [f"* {text}" if name in row.unsettled else text for name, text in zip(quantities, values, strict=True)]
        status = Text(f"{outcome.status} {detail}".strip(), _COLOURS.get(outcome.status, "yellow"))
        table.add_row(Text(row.variant.name), status, outcome.job_id, f"{outcome.cells or ''}", *marked)
    notes = ["* not settled"] if any(set(row.unsettled) & set(quantities) for row in shown) else []
    notes += [f"and {len(rows) - most} more"] if len(rows) > most else []
    table.caption, table.caption_justify = "; ".join(notes) or None, "left"
    return table


def _show_rest(report: "StudyReport") -> None:
    for key, found in list((report.convergence or {}).items())[:_MOST_ROWS]:
        if f"{key}: {found.summary}" not in report.summary:
            typer.echo(f"  {key}: {found.summary}")
    for label, path in (("table", report.table_path), ("page", report.page_path)):
        if path:
            typer.echo(f"  {label}: {path}")
