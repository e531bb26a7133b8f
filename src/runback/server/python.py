"""The Python tools."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from runback.defaults import SCRIPT_TIMEOUT_S
from runback.server.tools import ADDS_FILES, DESTROYS, READS, RUNS_ANYTHING, ServedTool

if TYPE_CHECKING:
    from runback.jobs.reports import DownloadReport
    from runback.python.reports import DependencyReport, RunReport


def run_python(
    script_path: str | None = None,
    code: str | None = None,
    module: str | None = None,
    save_as: str | None = None,
    overwrite: bool = False,
    args: list[str] | None = None,
    stdin: str | None = None,
    with_packages: list[str] | None = None,
    python: str | None = None,
    project: str | None = None,
    env: str | None = None,
    isolated: bool = False,
    cwd: str | None = None,
    timeout_s: Annotated[float | None, Field(json_schema_extra={"default": SCRIPT_TIMEOUT_S})] = None,
    wait_s: float | None = None,
    cluster: str | None = None,
    sbatch_args: list[str] | None = None,
    extra_paths: list[str] | None = None,
    show_text: bool = False,
    env_vars: dict[str, str] | None = None,
    profile: bool = False,
) -> "RunReport":
    """Run a script, `code` or `module` with the packages it needs, with the user's rights. Gives a verdict, figures,
    files written, and the variables at an error.

    For `verified`, set VALIDATION_REPORT = {"passed": bool, "checks": [...], "method_summary": "..."} from an
    independent check.

    Args:
        script_path: .py or .ipynb, never modified.
        save_as: Keeps `code`.
        with_packages: Never a name from unresolved_imports: ask the user.
        env: A venv or conda folder. By default the project's, else an isolated one.
        cwd: By default the script's folder.
        timeout_s: Then it is stopped, and you learn where it hung. None with wait_s.
        wait_s: A longer run goes on, and gives a run_id.
        cluster: Run there as a job.
        extra_paths: That job's data.
        show_text: Show text in variables at an error.
        profile: Find the slow lines.
    """
    from runback.python.detached import start_run
    from runback.python.request import RunRequest
    from runback.python.run import run_script

    is_one_call = wait_s is None and not cluster
    request = RunRequest(
        script_path=script_path,
        code=code,
        module=module,
        save_as=save_as,
        overwrite=overwrite,
        args=args or (),
        stdin=stdin,
        with_packages=with_packages or (),
        python=python,
        project=project,
        env=env,
        isolated=isolated,
        cwd=cwd,
        timeout_s=SCRIPT_TIMEOUT_S if timeout_s is None and is_one_call else timeout_s,
        show_text=show_text,
        env_vars=env_vars or {},
        profile=profile,
        cluster=cluster or None,
        sbatch_args=sbatch_args or (),
        extra_paths=extra_paths or (),
    )
    return run_script(request) if wait_s is None else start_run(request, wait_s)


def read_python_result(run_id: str | None = None, wait_s: float = 0) -> "RunReport":
    """The verdict of a run that gave a `run_id`, or its output and stacks so far."""
    from runback.python.detached import read_run

    return read_run(run_id, wait_s)


def stop_python_run(run_id: str) -> "RunReport":
    """End a run that gave a `run_id`, and its child processes."""
    from runback.python.detached import stop_run

    return stop_run(run_id)


def list_python_dependencies(script_path: str) -> "DependencyReport":
    """List the packages that a script needs, and the imports that none provides. Nothing is run."""
    from runback.python.run import list_dependencies

    return list_dependencies(script_path)


def figures_of(report: "RunReport | DownloadReport") -> Iterator[Path]:
    from runback.python.pictures import scaled_copies

    if report.images:
        with tempfile.TemporaryDirectory(prefix="runback-") as folder:
            yield from scaled_copies(report.images, Path(folder))


TOOLS = [
    ServedTool(run_python, "Run Python", RUNS_ANYTHING, figures_of),
    # It brings a job's small files back, and keeps a copy of any that they replace.
    ServedTool(read_python_result, "Read a Python run", ADDS_FILES, figures_of),
    ServedTool(stop_python_run, "Stop a Python run", DESTROYS),
    ServedTool(list_python_dependencies, "List a script's packages", READS),
]
