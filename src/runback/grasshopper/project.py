"""Find the project that a call is about."""

import os
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from runback.errors import WrongCall
from runback.folders import user_path
from runback.guest.grasshopper.layout import Project


def named_root(root: str | Path | None) -> Path | None:
    named = root or os.environ.get("GH_AUTODEBUG_PROJECT_ROOT")
    return user_path(named) if named else None


def locate(root: str | Path | None) -> Project:
    """The root that is given, else the one in the environment, else the project that holds the working folder."""
    if named := named_root(root):
        return Project(named)
    here = Path.cwd()
    return next(filter(is_project, map(Project, [here, *here.parents])), Project(here))


def locate_existing(root: str | Path | None) -> Project:
    project = locate(root)
    if not os.path.isdir(project.root):
        step = "Give the project's folder, or make one with `runback gh init`."
        raise WrongCall(f"The project root {project.root} is not a folder.", step, "input_error")
    return project


def is_project(project: Project) -> bool:
    return any(map(os.path.isdir, (project.entries, project.modules)))


def entry_name(entry: str) -> str:
    """`main`, also when it is given as `main.py` or `gh_scripts/main.py`."""
    return re.split(r"gh_scripts[/\\]", entry)[-1].removesuffix(".py")


def entry_or_default(project: Project, entry: str | None) -> str:
    present = project.entry_names()
    return entry_name(entry) if entry else present[0] if len(present) == 1 else "main"


def find_file(project: Project, typed: str | Path) -> Path:
    """A relative path counts from the working folder, or else from the project."""
    spellings = (typed, str(typed).replace("\\", "/"))
    paths = [user_path(spelling, base) for spelling in spellings for base in (None, project.root)]
    return next(filter(os.path.exists, paths), paths[1])


def edited_since(project: Project, moment: str | None) -> list[str]:
    """The entries and modules that were saved after a time that a report gives."""
    with suppress(OSError, ValueError):
        since = datetime.fromisoformat(moment or "").timestamp()
        files = [file for folder in (project.modules, project.entries) for file in folder.rglob("[!.]*.py")]
        return sorted(project.shown(file) for file in files if file.stat().st_mtime > since)
    return []
