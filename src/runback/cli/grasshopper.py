"""`runback gh`: set up a Grasshopper project and recompute its components."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from runback.cli.output import JsonFlag, console, leave, live_progress, show, show_checks
from runback.guest.grasshopper import DEFAULT_PORT

if TYPE_CHECKING:
    from runback.grasshopper.reports import RecomputeReport

app = typer.Typer(help="Recompute, inspect and edit Grasshopper components.", no_args_is_help=True)

_ROOT_HELP = "The project's folder. Default: GH_AUTODEBUG_PROJECT_ROOT, or the project that you are in."
_SET_HELP = "An input's value for this run only, as JSON or as plain text."
_EXPORT_HELP = "A file in the project: .3dm, .stl, or .json as another entry's inputs. Or .py, one script."
_COMPONENT_HELP = "A GUID, or the name of a component, Group or entry."
Root = Annotated[Path | None, typer.Option("--project-root", metavar="DIR", help=_ROOT_HELP)]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The Grasshopper server's port.")]
Target = Annotated[str | None, typer.Option(help="The component to run: its name, its Group's name or its GUID.")]
Entry = Annotated[str | None, typer.Option(help="The file in gh_scripts/ to run. Default: main.")]
Inputs = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The inputs file. Default: gh_scripts/ENTRY.inputs.json.")
]


@app.command()
def init(root: Annotated[Path | None, typer.Argument(help=_ROOT_HELP)] = None, as_json: JsonFlag = False) -> None:
    """Set up a project, or update its copy of the library. Your own files are never changed."""
    from runback.grasshopper.scaffold import init_project

    report = init_project(root)
    show(report, as_json=as_json)
    if report.created and not as_json:
        console().print(f"  created: {', '.join(report.created)}")
    leave([report])


@app.command()
def env(
    packages: Annotated[list[str] | None, typer.Argument(help="More packages, such as numpy==1.26.4.")] = None,
    root: Root = None,
    python: Annotated[str | None, typer.Option(help="A version or a path. Default: Rhino's own, else 3.9.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Install the packages that the project imports. They go into its .venv, for Rhino's Python."""
    from runback.grasshopper.environment import build_environment

    with live_progress(as_json=as_json):
        report = build_environment(root, packages or (), python)
    show(report, as_json=as_json)
    leave([report])


@app.command()
def serve(
    root: Root = None, entry: Entry = None, inputs: Inputs = None, port: Port = DEFAULT_PORT, as_json: JsonFlag = False
) -> None:
    """Answer recomputes without Rhino, until Ctrl-C. Port 0 takes any free one."""
    from runback.grasshopper import headless

    report = headless.serve(root, entry, inputs, port, ready=lambda listening: show(listening, as_json=as_json))
    show(report, as_json=as_json)
    leave([report])


@app.command()
def recompute(
    root: Root = None,
    port: Port = DEFAULT_PORT,
    target: Target = None,
    wait_timeout: Annotated[float, typer.Option(help="Seconds to wait for the result.")] = 60,
    headless: Annotated[bool, typer.Option("--headless", help="Run without Rhino, on an inputs file.")] = False,
    entry: Entry = None,
    inputs: Inputs = None,
    settings: Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help=_SET_HELP)] = None,
    capture: Annotated[bool, typer.Option("--capture", help="Save a picture of the outputs.")] = False,
    export: Annotated[str | None, typer.Option(metavar="FILE", help=_EXPORT_HELP)] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run a component with your latest code, and show the result."""
    from runback.grasshopper import bridge

    values = dict(map(setting, settings or ()))
    call = bridge.Recompute(wait_timeout, port, root, target, headless, entry, inputs, capture, values, export)
    with live_progress(as_json=as_json):
        report = bridge.recompute(call)
    show(report, as_json=as_json)
    if not as_json:
        _show_details(report)
    leave([report])


@app.command()
def result(
    request_id: Annotated[str | None, typer.Argument(help="Which recompute. Default: the latest.")] = None,
    root: Root = None,
    port: Port = DEFAULT_PORT,
    wait_timeout: Annotated[float, typer.Option(help="Seconds to wait for the result.")] = 60,
    as_json: JsonFlag = False,
) -> None:
    """Show the result of an earlier recompute. Nothing runs again."""
    from runback.grasshopper import bridge

    with live_progress(as_json=as_json):
        report = bridge.read_result(request_id, wait_timeout, port, root)
    show(report, as_json=as_json)
    if not as_json:
        _show_details(report)
    leave([report])


@app.command()
def stop(root: Root = None, port: Port = DEFAULT_PORT, as_json: JsonFlag = False) -> None:
    """Stop a component's Python code while it runs."""
    from runback.grasshopper import bridge

    report = bridge.stop_run(port, root)
    show(report, as_json=as_json)
    leave([report])


@app.command()
def inspect(
    definition: Annotated[Path | None, typer.Argument(help="A saved .ghx file. Default: the live canvas.")] = None,
    component: Annotated[str | None, typer.Option(help=f"Only this one, with its script. {_COMPONENT_HELP}")] = None,
    root: Root = None,
    port: Port = DEFAULT_PORT,
    as_json: JsonFlag = False,
) -> None:
    """List a definition's components, parameters and errors."""
    from runback.grasshopper import wiring

    report = wiring.inspect(definition, component, root, port)
    show(report, as_json=as_json)
    if not as_json:
        if report.units:
            console().print(f"  units: {report.units}, tolerance: {report.tolerance}")
        for one in report.components:
            _show_component(one, with_script=bool(component))
    leave([report])


@app.command()
def edit(
    component: Annotated[str | None, typer.Option(help=_COMPONENT_HELP)] = None,
    create: Annotated[str | None, typer.Option(metavar="ENTRY", help="Add one that runs gh_scripts/ENTRY.py.")] = None,
    adopt: Annotated[str | None, typer.Option(metavar="ENTRY", help="Move its code to gh_scripts/ENTRY.py.")] = None,
    inputs: Annotated[
        list[str] | None, typer.Option("--input", help="Add NAME or NAME:HINT:ACCESS, or rename OLD=NEW.")
    ] = None,
    outputs: Annotated[list[str] | None, typer.Option("--output", help="Add NAME, or rename OLD=NEW.")] = None,
    sliders: Annotated[list[str] | None, typer.Option("--slider", help="Feed an input: NAME=MIN:VALUE:MAX.")] = None,
    wires: Annotated[list[str] | None, typer.Option("--wire", help="Feed an input: OBJECT[.OUTPUT]=INPUT.")] = None,
    root: Root = None,
    port: Port = DEFAULT_PORT,
    as_json: JsonFlag = False,
) -> None:
    """Create or change a Python component in Rhino. Give it a file, parameters, sliders and wires."""
    from runback.grasshopper import wiring
    from runback.guest.grasshopper.edits import EditRequest

    request = EditRequest(None, adopt, create, inputs or (), outputs or (), sliders or (), wires or ())
    report = wiring.edit(component, request, root, port)
    show(report, as_json=as_json)
    if report.component and not as_json:
        _show_component(report.component, with_script=False)
    leave([report])


@app.command()
def doctor(root: Root = None, port: Port = DEFAULT_PORT, target: Target = None, as_json: JsonFlag = False) -> None:
    """Test the connection to Grasshopper. It recomputes once. Add its output to a bug report."""
    from runback.grasshopper.doctor import examine

    with live_progress(as_json=as_json):
        report = examine(root, port, target)
    if not as_json:
        show_checks(report.checks)
    show(report, as_json=as_json)
    leave([report])


def setting(typed: str) -> tuple[str, Any]:
    """`NAME=VALUE`. The value is JSON if it reads as JSON, else text."""
    name, equals, text = (part.strip() for part in typed.partition("="))
    if not (name and equals):
        raise typer.BadParameter(f"{typed!r} is not NAME=VALUE.", param_hint="--set")
    try:
        return name, json.loads({"true": "true", "false": "false", "none": "null"}.get(text.lower(), text))
    except (ValueError, RecursionError) as error:
        if text.startswith(("[", "{")):
            raise typer.BadParameter(f"The value of {name} is not JSON: {error}.", param_hint="--set") from None
    # JSON does not allow `.5`, `5.` or `+5`.
    return name, float(text) if re.fullmatch(r"[+-]?(\d+\.\d*|\.\d+|[1-9]\d*)([eE][+-]?\d+)?", text) else text


def _show_component(one: dict[str, Any], *, with_script: bool) -> None:
    def described(parameter: dict[str, Any]) -> str:
        notes = [parameter.get("type_hint"), parameter.get("access"), parameter.get("mapping")]
        return ":".join([parameter["name"], *(note for note in notes if note not in (None, "object", "item"))])

    inputs, outputs = (", ".join(map(described, one[side])) for side in ("inputs", "outputs"))
    parts = [one["guid"], one["nickname"] or one["name"]]
    if inputs or outputs:
        parts.append(f"({inputs}) -> {outputs}")
    if "value" in one:
        parts.append(f"= {one['value']!r:.60}")
    if "script" in one:
        parts.append(f"[runs gh_scripts/{one['entry']}.py]" if "entry" in one else f"[{one['language'] or 'script'}]")
    out = console()
    out.print(f"  {'  '.join(parts)}")
    for message in one["messages"]:
        out.print(f"    {message['level']}: {message['text']}")
    if with_script and one.get("script"):
        out.print(one["script"].rstrip(), style="dim")


def _show_details(report: "RecomputeReport") -> None:
    from runback.grasshopper.reports import item_text

    out = console()
    for output in report.outputs_debug if report.ok or report.validation else ():
        shown = [item for branch in output.get("paths_preview", ()) for item in branch["items"]]
        items = [item_text(item) for item in (shown if output.get("path_count") == 1 else shown[:5])]
        count, paths = output.get("volatile_data_count", 0), output.get("path_count", 1)
        branches = f" in {paths:,} branches" if paths > 1 else ""
        more = f", … ({count:,} items{branches})" if count > len(items) else ""
        out.print(f"  {output.get('nickname')} = {', '.join(items)}{more}")
    if report.changed_outputs is not None:
        out.print(f"  changed since the round before: {', '.join(report.changed_outputs) or 'nothing'}")
    if report.capture_path:
        out.print(f"  picture: {report.capture_path}")
    for export in report.exports:
        notes = [export.units, "watertight" if export.watertight else None]
        out.print(f"  exported: {', '.join([export.path, *filter(None, notes)])}")
    for text in (report.stdout_tail, report.stderr_tail, report.traceback_tail, report.component_script):
        if text:
            out.print(text.rstrip(), style="dim")
