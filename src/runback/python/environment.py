"""Prepare the environment that a plan calls for."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from runback import calls
from runback.python import cache, project
from runback.python.installer import install
from runback.python.interpreter import Interpreter, inspect, python_in
from runback.python.needs import beyond
from runback.python.plan import RunPlan
from runback.python.requirements import in_words, name_of, stamped
from runback.python.script import Script
from runback.python.sources import from_installed
from runback.python.uv import user_settings, uv_output


@contextmanager
def prepared(plan: RunPlan, script: Script) -> Iterator[Path]:
    """The interpreter to run the script with. Its environment stays in place while the block runs."""
    with ExitStack() as held:
        if plan.kind == "isolated":
            yield held.enter_context(_cached(plan, script, plan.interpreter, beneath=None))
            return
        python = held.enter_context(_synced(plan.sync)) if plan.sync else plan.interpreter.executable
        if plan.to_install:
            base = inspect(python)
            python = held.enter_context(_cached(plan, script, base, beneath=base))
        yield python


@contextmanager
def _synced(plan: project.SyncPlan) -> Iterator[Path]:
    if not plan.would_replace:
        if not plan.up_to_date:
            project.sync(plan)
        yield plan.python
        return
    identity = [plan.project.folder, plan.interpreter.executable]
    with cache.environment(identity, lambda folder: project.sync(plan, folder)) as folder:
        project.sync(plan, folder)
        yield python_in(folder)


@contextmanager
def _cached(plan: RunPlan, script: Script, interpreter: Interpreter, beneath: Interpreter | None) -> Iterator[Path]:
    """An environment with the plan's requirements; with `beneath`, a layer that also sees that one's packages."""
    # A layer must not swap the versions beneath it, except those that the caller named.
    constraints = beyond(plan.to_install, installed_versions(beneath)) if beneath else plan.needs.constraints
    sources = plan.needs.sources.then(from_installed([beneath.packages] if beneath else []))
    settings_folder = plan.sync.project.folder if plan.sync else script.folder

    def build(folder: Path) -> None:
        _create(folder, interpreter)
        if plan.to_install:
            calls.progress(f"Installing {in_words(dict.fromkeys(name_of(each) or each for each in plan.to_install))}")
            install(plan.to_install, sources, constraints, [f"--python={python_in(folder)}"], settings_folder)
        if beneath:
            layer = f"import site; site.addsitedir({str(beneath.packages)!a})"
            (inspect(python_in(folder)).packages / "zz_runback_layer.pth").write_text(layer)

    identity = {
        "python": [interpreter.executable, interpreter.version, beneath is not None],
        "requirements": sorted(map(stamped, plan.to_install)),
        "constraints": sorted(constraints),
        "sources": sources,
        "settings": user_settings(settings_folder),
    }
    with cache.environment(identity, build) as folder:
        yield python_in(folder)


def _create(folder: Path, interpreter: Interpreter) -> None:
    uv_output("venv", "--no-project", "--no-config", f"--python={interpreter.executable}", folder, cwd=folder.parent)


def installed_versions(environment: Interpreter) -> list[str]:
    return cache.versions_in(environment.packages)
