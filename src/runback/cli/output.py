"""Show reports: as JSON lines for programs, or in colour for people."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from runback import calls
from runback.brevity import not_said
from runback.wording import Face, worded

if TYPE_CHECKING:
    from rich.console import Console

    from runback.report import Check, Report

INTERRUPTED = 130
JsonFlag = Annotated[bool, typer.Option("--json", help="Print only JSON, one report on each line.")]


def console(*, stderr: bool = False) -> "Console":
    """A console that never reads the user's text as markup."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def for_people(text: str) -> str:
    """For whatever a command prints of a report by itself."""
    return worded(text, Face.COMMANDS)


def show(report: "Report", *, as_json: bool, stderr: bool = False) -> None:
    if as_json:
        print(json.dumps(report.for_caller(), allow_nan=False), flush=True)
        return
    # Not through rich, whose import would be a sixth of a short script's whole run.
    word, colour = _verdict(report)
    lines = [f"{typer.style(word, fg=colour, bold=True)} {report.summary}"]
    if place := report.error_location:
        lines.append(f"  at {place.file}" + (f":{place.line}" if place.line else ""))
    lines += [f"    {line}" for line in report.error_lines().splitlines()]
    if (sure := getattr(report, "cause_is_sure", None)) is not None:
        lines.append(f"  cause: {'sure' if sure else 'not sure'}")
    if case := getattr(report, "case_summary", None):
        lines.append(f"  {case}")
    warnings = not_said(report.warnings, [report.summary])
    lines += [f"  {typer.style('warning:', fg='yellow')} {warning}" for warning in warnings]
    lines += [f"  {typer.style('next:', fg='cyan')} {step}" for step in report.next_steps]
    if fields := _fields_named(report):
        lines.append(f"  Add --json to see {', '.join(fields)}.")
    typer.echo(for_people("\n".join(lines)), err=stderr)


def show_checks(checks: "Iterable[Check]") -> None:
    for check in checks:
        mark = typer.style("pass", fg="green") if check.ok else typer.style("FAIL", fg="red", bold=True)
        typer.echo(f"{mark}  {check.name}: {for_people(check.detail)}")
        if check.remedy and not check.ok:
            typer.echo(f"      {for_people(check.remedy)}")


def leave(reports: "Iterable[Report]") -> NoReturn:
    """Exit with the highest status among the reports."""
    raise typer.Exit(max((int(report.exit_status()) for report in reports), default=0))


@contextmanager
def live_progress(*, as_json: bool) -> Iterator[None]:
    """Show the latest progress message beside a spinner, where a person is watching."""
    out = None if as_json else console(stderr=True)
    if out is None or not out.is_terminal:
        yield
        return
    from rich.text import Text

    def tell(message: str) -> None:
        status.update(Text(for_people(message)))

    with out.status("") as status, calls.within(calls.Call(tell)):
        yield


def _fields_named(report: "Report") -> list[str]:
    """The report's fields that the advice sends its reader to. A plain word counts only as code."""
    words = re.findall(r"\b[a-z]+_[a-z_]+\b|(?<=`)validation(?=`)", for_people(" ".join(report.next_steps)))
    return [word for word in dict.fromkeys(words) if word in type(report).model_fields]


def _verdict(report: "Report") -> tuple[str, str]:
    if report.verified:
        return "verified", "green"
    if report.ok is None:
        return "pending", "yellow"
    if report.ok:
        return "ok", "green"
    return report.error_category or getattr(report, "status", None) or "failed", "red"
