"""The Grasshopper tools."""

from typing import TYPE_CHECKING, Any

from runback.guest.grasshopper import DEFAULT_PORT
from runback.server.tools import DESTROYS, INSTALLS, READS, ServedTool

if TYPE_CHECKING:
    from runback.grasshopper.reports import EditReport, InspectReport, ProjectReport, RecomputeReport, StopReport


def recompute_and_read(
    wait_timeout_s: float = 60,
    port: int = DEFAULT_PORT,
    project_root: str | None = None,
    target: str | None = None,
    headless: bool = False,
    entry: str | None = None,
    inputs_path: str | None = None,
    capture: bool = False,
    inputs: dict[str, Any] | None = None,
    export: str | None = None,
) -> "RecomputeReport":
    """Recompute a Grasshopper Python component on the code now in gh_scripts/ and mymodules/.

    `verified` needs a VALIDATION_REPORT from an independent cross-check.

    Args:
        target: A GUID or name. By default the one grouped with the server.
        headless: Run gh_scripts/ENTRY.py without Rhino, on ENTRY.inputs.json: {"outputs": ["a"], "inputs": {"x": 3}}
        capture: Add a picture.
        inputs: Other values for this round.
        export: A .3dm, .stl, inputs .json or stand-alone .py path.
    """
    from runback.grasshopper import bridge

    call = bridge.Recompute(
        wait_timeout_s, port, project_root, target, headless, entry, inputs_path, capture, inputs, export
    )
    return bridge.recompute(call)


def read_grasshopper_result(
    request_id: str | None = None,
    wait_timeout_s: float = 60,
    port: int = DEFAULT_PORT,
    project_root: str | None = None,
) -> "RecomputeReport":
    """Collect an earlier recompute (by default the latest), as after a `timeout`."""
    from runback.grasshopper import bridge

    return bridge.read_result(request_id, wait_timeout_s, port, project_root)


def stop_grasshopper_run(port: int = DEFAULT_PORT, project_root: str | None = None) -> "StopReport":
    """Interrupt the Python code that the host is running."""
    from runback.grasshopper import bridge

    return bridge.stop_run(port, project_root)


def prepare_grasshopper_project(
    project_root: str | None = None, packages: list[str] | None = None, python: str | None = None
) -> "ProjectReport":
    """Set up or update a Grasshopper project, and its .venv with what the code imports. Safe to repeat.

    Args:
        packages: Never a name from unresolved_imports: ask the user.
    """
    from runback.grasshopper.environment import prepare_project

    return prepare_project(project_root, packages or (), python)


def inspect_grasshopper(
    definition_path: str | None = None,
    component: str | None = None,
    project_root: str | None = None,
    port: int = DEFAULT_PORT,
) -> "InspectReport":
    """Outline the live canvas or a saved .ghx: parameters, wires, errors, scripts, units."""
    from runback.grasshopper import wiring

    return wiring.inspect(definition_path, component, project_root, port)


def edit_grasshopper(
    component: str | None = None,
    adopt: str | None = None,
    create: str | None = None,
    inputs: list[str] | None = None,
    outputs: list[str] | None = None,
    sliders: list[str] | None = None,
    wires: list[str] | None = None,
    project_root: str | None = None,
    port: int = DEFAULT_PORT,
) -> "EditReport":
    """Edit or create a live Python component, in one undo step.

    Args:
        adopt: Move its code to gh_scripts/ADOPT.py.
        create: A new one that runs gh_scripts/CREATE.py.
        inputs: Add z or z:float:list (hint, access), or rename: old=new
        sliders: z=MIN:VALUE:MAX
        wires: OBJECT.OUTPUT=z
    """
    from runback.grasshopper import wiring
    from runback.guest.grasshopper.edits import EditRequest

    request = EditRequest(None, adopt, create, inputs or (), outputs or (), sliders or (), wires or ())
    return wiring.edit(component, request, project_root, port)


def _picture(report: "RecomputeReport") -> list[str]:
    return [report.capture_path] if report.capture_path else []


TOOLS = [
    ServedTool(recompute_and_read, "Recompute a component", DESTROYS, _picture),
    ServedTool(read_grasshopper_result, "Read a recompute", READS),
    ServedTool(inspect_grasshopper, "Inspect a canvas", READS),
    ServedTool(edit_grasshopper, "Edit a component", DESTROYS),
    ServedTool(stop_grasshopper_run, "Stop a recompute", DESTROYS),
    ServedTool(prepare_grasshopper_project, "Prepare a project", INSTALLS),
]
