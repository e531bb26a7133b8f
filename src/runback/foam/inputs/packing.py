"""What of a case goes to the cluster, and in what shape."""

import codecs
import os
import re
import sys
import tarfile
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from runback.cluster.upload import Item, list_tree
from runback.foam.facts.folders import KEPT_LOGS, RANK_NAME, TIME_NAME
from runback.foam.facts.logs import has_log_name, is_log
from runback.jobs.marker import MARKER, original_names

_NEVER_SENT = re.compile(rf"\.runback.*|runback-results|{KEPT_LOGS}.*|\.git|__pycache__|\.venv")
_OUTPUT = re.compile(r"(.*/)?(postProcessing|dynamicCode|VTK)(/.*)?")
_SCRIPT_NAME = re.compile(r"(.*/)?(All[a-z][\w.-]*|[^/]*\.(sh|bash|slurm|sbatch|pbs|sge))")
_MESH = re.compile(r"(^|/)(polyMesh|triSurface|geometry|extendedFeatureEdgeMesh|boundaryData)/")
_LARGEST_REPAIRED = 1_000_000
_LOG_HEAD_BYTES = 4096
VALIDATOR = "validate.py"


def pack_case(
    case: Path, script: str, stale: Collection[str] = (), programs: Collection[str] = ()
) -> tuple[list[Item], list[str]]:
    """The case's files without old logs, the `stale` folders and our earlier results, and warnings.

    `programs` are those that the script runs. An old log of one would make the script skip it.
    """

    growing: list[str] = []

    def stays(path: Path, name: str) -> bool:
        if name == script:
            return False
        if name in stale or _is_ours(path) or _is_old_log(path, name, programs):
            return True
        # Such as this very command's output, which would make each repeat of it a new job.
        if "/" not in name and has_log_name(name) and os.path.realpath(path) in _being_written(int(time.time())):
            growing.append(name)
        return name in growing

    items, warnings = list_tree(case, stays)
    warnings += [f"{name} stayed behind as a log, since a program is writing it." for name in growing]
    original = original_names(case)
    return [repaired(replace(item, name=original(item.name)), item.name == script) for item in items], warnings


def _is_old_log(path: Path, name: str, programs: Collection[str]) -> bool:
    if not has_log_name(name) or not path.is_file():
        return False
    with path.open("rb") as file:
        return is_log(name, file.read(_LOG_HEAD_BYTES), programs)


@lru_cache(maxsize=1)
def _being_written(_second: int) -> set[str]:
    """Only Linux tells how a file is open. The answer serves all the cases that are packed in that second."""
    if sys.platform != "linux":
        return set()
    import psutil

    files = (file for each in psutil.process_iter(["open_files"]) for file in each.info["open_files"] or ())
    return {file.path for file in files if file.mode in ("w", "a")}


def pack_extra(path: Path, cases: Collection[Path]) -> tuple[list[Item], list[str]]:
    items, warnings = list_tree(path, lambda child, _name: child in cases or _is_ours(child))
    return [repaired(item) for item in items], warnings


def repaired(item: Item, is_script: bool = False) -> Item:
    """Undo what Windows does to a script (BOM, CRLF, no run bit) and to a dictionary (BOM)."""
    if not item.path or item.size > _LARGEST_REPAIRED:
        return replace(item, mode=item.mode | 0o100) if is_script else item
    saved = Path(item.path).read_bytes()
    text = saved.removeprefix(codecs.BOM_UTF8)
    if (is_script or text.startswith(b"#!") or has_script_name(item.name)) and b"\0" not in text:
        return replace(item, mode=item.mode | 0o100).holding(text.replace(b"\r\n", b"\n"))
    return item.holding(text) if text != saved and b"FoamFile" in text else item


def script_item(path: Path, name: str) -> Item:
    return repaired(Item(name, path=str(path), size=path.stat().st_size), is_script=True)


def with_files(items: Sequence[Item], files: Mapping[str, str]) -> list[Item]:
    """Each file or folder takes the place of all that the case has under its name."""
    kept = [item for item in items if not any(f"{item.name}/".startswith(f"{name}/") for name in files)]
    return kept + [item.under(name) for name, path in files.items() for item in pack_extra(Path(path), ())[0]]


def with_edits(items: Sequence[Item], edits: Mapping[str, bytes]) -> list[Item]:
    """An edited link becomes a file, so that what it led to stays as it is."""
    modes = {item.name: item.mode for item in items if item.kind == tarfile.REGTYPE}
    edited = [
        Item(name, mode=modes.get(name, 0o600)).holding(data.removeprefix(codecs.BOM_UTF8))
        for name, data in edits.items()
    ]
    return [item for item in items if item.name not in edits] + edited


def is_field_or_mesh(name: str) -> bool:
    top = _top(name)
    is_mesh = _MESH.search(name) is not None and not name.endswith("Dict")
    return bool(TIME_NAME.fullmatch(top) or RANK_NAME.fullmatch(top)) or is_mesh


def time_of(name: str) -> float | None:
    """Of a file in one of the case's time folders, such as 0.orig/U."""
    return float(_top(name)) if TIME_NAME.fullmatch(_top(name)) else None


def _top(name: str) -> str:
    return name.partition("/")[0].removesuffix(".orig").removesuffix(".org")


def has_script_name(name: str) -> bool:
    return _SCRIPT_NAME.fullmatch(name) is not None


def is_output(name: str) -> bool:
    return _OUTPUT.fullmatch(name) is not None


def is_setting(name: str) -> bool:
    """Whether it is a dictionary or a script, by its place or its name."""
    is_script = has_script_name(name) or name.endswith(".py")
    return is_script or (name.startswith(("system/", "constant/")) and not is_field_or_mesh(name))


def earlier_results(items: Sequence[Item]) -> list[str]:
    """Top-level folders that look like the output of an earlier run. A case may also need them as input."""
    folders = [item.name for item in items if item.kind == tarfile.DIRTYPE]
    times = sorted((name for name in folders if TIME_NAME.fullmatch(name)), key=float)
    return [*times[1:], *(name for name in folders if name == "postProcessing")]


def _is_ours(path: Path) -> bool:
    return bool(_NEVER_SENT.fullmatch(path.name)) or os.path.exists(path / MARKER)
