"""Which files are logs. Names are paths from the case, with forward slashes."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase

from runback.foam.facts.folders import TIME_NAME
from runback.foam.facts.programs import is_solver

LOG_GLOBS = ("log", "log[._-]*", "*.log", "*.out", "*.err", "*.o[0-9]*", "*.e[0-9]*")
"""The names that people and schedulers give to logs. Inputs have them too, as `inlet.log` and `alpha.o2` show."""

JOB_OUTPUT = re.compile(r"slurm-([0-9]+)\.(out|err)|[^/]*\.[oe]([0-9]+)")
"""A scheduler's own file, at the top of the case. It is for `fullmatch`, and is also right for `grep -Ex`."""

BANNER = "Exec   : "
"""Begins a line near the top of all that an OpenFOAM program prints."""

_PROGRAM_OF_LOG = re.compile(r"log[._-]([^.]+).*|([^.]+)\.log")
_OPENFOAM_STYLE = re.compile(r"[a-z]+[0-9]?[A-Z]\w+|[A-Z]\w*(Foam|Mesh|Fields)")
_LOGGED_LINE = re.compile(rb"^Exec +: \S|^Running \S+ .*on /|^--> FOAM FATAL", re.MULTILINE)
_SCRIPT_ENDINGS = (".py", ".sh")


def has_log_name(name: str) -> bool:
    """Whether the file is worth a look, when logs are searched for."""
    last = name.rpartition("/")[2]
    return any(fnmatchcase(last, glob) for glob in LOG_GLOBS) and not last.endswith(_SCRIPT_ENDINGS)


def program_of_log(name: str) -> str | None:
    """blockMesh, for `log.blockMesh.fluid` or `blockMesh.log`."""
    found = _PROGRAM_OF_LOG.fullmatch(name.rpartition("/")[2])
    return (found[1] or found[2]) if found else None


def is_solver_log(name: str) -> bool:
    """By its name alone, such as `log.simpleFoam.2` or `foamRun.log`."""
    return has_log_name(name) and is_solver(program_of_log(name) or "")


def job_of_output(name: str) -> str | None:
    """The job's id in the name of a scheduler's own file."""
    found = JOB_OUTPUT.fullmatch(name)
    return (found[1] or found[3]) if found else None


def is_log(name: str, head: bytes, programs: Collection[str] = ()) -> bool:
    """Whether the file is surely a log, and so no input. `head` is its start, and `programs` are those of the script.

    A log's name is not enough. It must read like a log, or have the very name that a run of the case would write.
    """
    top, _, below = name.partition("/")
    if not has_log_name(name) or head.startswith(b"#!"):
        return False
    if below and (top in ("constant", "system") or TIME_NAME.fullmatch(top.removesuffix(".orig"))):
        return False
    if _LOGGED_LINE.search(head):
        return True
    last = name.rpartition("/")[2]
    if job := job_of_output(last):
        return last.startswith("slurm-") or (not below and len(job) > 2)  # `species.o2` is oxygen.
    program = program_of_log(name) or ""
    is_by_run_functions = last.startswith("log.") and _OPENFOAM_STYLE.fullmatch(program) is not None
    return program in programs or (is_by_run_functions and not below)
