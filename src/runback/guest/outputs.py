"""Once a script's process is gone, work out what it wrote and which packages it used, into `outputs.json`.

It runs where the script ran, and only then, since a file that was left open has its size only after the exit.
"""

from __future__ import annotations

import ast
import glob
import itertools
import json
import os
import re
import stat
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from . import stacks

VERSION = 1
_MOST_FILES = 2000
_MOST_MOVES = 200
_MOST_LOOKED_AT = 20_000
_MOST_SOURCES = 20
_MOST_WORKER_FAILURES = 3
_LONGEST_SOURCE = 200_000
_CACHES = {"__pycache__", ".pytest_cache", ".cache", ".matplotlib", ".ipython", ".pyxbld", "site-packages"}
_WRITES = re.compile(r"(?i)save|write|export|dump|screenshot|^to_|^create|SetFileName")
_WRITING_MODE = re.compile(r"[wax][bs+-]?|r\+")
_METADATA = re.compile(r"([^-]+)-([^-]+?)(?:-py[\d.]+)?\.(?:dist|egg)-info")


def hide_arguments(record: str, arguments: Sequence[str]) -> list[str]:
    """Leave a script's arguments for the hook, and return what stands for them on the command line."""
    if not arguments:
        return []
    with open(os.path.join(record, "arguments"), "wb") as file:
        file.write("\0".join(arguments).encode("utf-8", "surrogatepass"))
    return ["--arguments-kept-private"]


def write_outputs(record: str, cwd: str, sources: Sequence[str]) -> None:
    with open(os.path.join(record, "outputs.json"), "w", encoding="utf-8") as file:
        json.dump(outputs(record, cwd, sources), file)


def outputs(record: str, cwd: str, sources: Sequence[str]) -> dict[str, Any]:
    journal = _journal(record)
    opened = _read(record, "written.bin").split("\0")
    touched = list(zip(opened[0::2], opened[1::2]))
    unseen = max(len(touched) - _MOST_FILES, 0)
    del touched[_MOST_FILES // 2 : _MOST_FILES // 2 + unseen]
    candidates = [(os.path.normpath(os.path.join(folder[1:], path)), folder[0] == "!") for folder, path in touched]
    overwritten = {path for path, replaced in candidates if replaced}
    overwritten -= {path for path, replaced in candidates if not replaced}
    for old, new in journal["folder moved"][:_MOST_MOVES]:
        candidates += [
            (new + path[len(old) :], False) for path, _ in candidates[:_MOST_FILES] if path.startswith(old + os.sep)
        ]
    # Python doesn't see what native code and other programs open, so the names that they were given are looked at.
    candidates += [(path, False) for path in _named_to_commands(journal["command"])]
    is_audited = all(audited for (audited,) in journal["began"])
    for source in sources[:_MOST_SOURCES]:
        candidates += [(path, False) for path in _named_to_writers(source, cwd, is_audited)]
    if not is_audited:
        candidates += [(path, False) for path in itertools.islice(files_below(cwd), _MOST_LOOKED_AT)]
    cpu_s, peak_memory_mb = stacks.noted(record, "cost.txt") or (None, None)
    kept = [os.path.join(record, name) for (name,) in (*journal["notebook"], *journal["page"])]
    failures = [why for (why,) in journal["worker failed"]] + list(_reports_of_commands(journal["command"]))
    replaced = {name for (name,) in journal["figure replaced"]}
    return {
        "version": VERSION,
        "files": [{"path": path, "bytes": os.path.getsize(path)} for path in kept] + _changed(candidates, record, cwd),
        "overwritten": sorted(overwritten),
        "terminated": bool(journal["terminated"]),
        "more_files": unseen + sum(count for (count,) in journal["more files"]),
        "figures": [name for (name,) in journal["figure"] if name not in replaced],
        "figures_lost": [why for (why,) in journal["figure lost"]],
        "warnings": [{"category": kind, "message": text, "place": place} for kind, text, place in journal["warning"]],
        "worker_failures": list(dict.fromkeys(failures))[:_MOST_WORKER_FAILURES],
        "tests_failed": [how_many for (how_many,) in journal["tests failed"]][:1],
        "uncaught": bool(journal["uncaught"]),
        "status_lost": [status for (status,) in journal["status lost"]],
        "replaced_itself": len(journal["replaced itself"]) >= max(len(journal["began"]), 1),
        "pages": len(journal["page"]),
        "cell": stacks.noted(record, "cell.txt"),
        "stacks": stacks.stacks(record),
        "failed_tasks": stacks.noted(record, "failed_tasks.txt"),
        "hot_lines": stacks.hot_lines(record),
        "cpu_s": cpu_s,
        "peak_memory_mb": peak_memory_mb,
        "packages": _versions(*journal["imported"][-1]) if journal["imported"] else {},
    }


def _read(folder: str, name: str) -> str:
    try:
        with open(os.path.join(folder, name), "rb") as file:
            return os.fsdecode(file.read())
    except (OSError, ValueError):
        return ""


def _journal(record: str) -> dict[str, list[Any]]:
    events: dict[str, list[Any]] = defaultdict(list)
    for line in _read(record, "journal.txt").splitlines():
        with suppress(SyntaxError, ValueError):  # A kill or a full disk can cut a line short.
            kind, *details = ast.literal_eval(line)
            events[kind].append(details)
    return events


def _changed(candidates: Iterable[tuple[str, bool]], record: str, cwd: str) -> list[dict[str, Any]]:
    sizes: dict[str, int] = {}
    with suppress(FileNotFoundError):
        started = os.stat(os.path.join(record, "started")).st_mtime
        for given, surely in candidates:
            path = os.path.normpath(given)
            inner = path[len(cwd) :] if path.startswith(os.path.join(cwd, "")) else path
            if path.startswith((record, "/dev/", "/proc/", "/sys/")) or _CACHES.intersection(inner.split(os.sep)):
                continue
            with suppress(OSError, ValueError):
                found = os.stat(path)
                coarse = 2 if found.st_mtime.is_integer() else 0  # Some disks keep whole seconds.
                if stat.S_ISREG(found.st_mode) and (surely or found.st_mtime + coarse >= started):
                    sizes[path] = found.st_size
    return [{"path": path, "bytes": size} for path, size in sizes.items()]


def files_below(folder: str) -> Iterator[str]:
    """Those nearest to the folder first. Hidden folders and caches are passed over."""
    folders = [folder]
    for each in folders:
        with suppress(OSError):
            for entry in sorted(os.scandir(each), key=lambda entry: entry.name):
                if not entry.is_dir():
                    yield entry.path
                elif not (entry.name.startswith(".") or entry.name in _CACHES or entry.is_symlink()):
                    folders.append(entry.path)


def _reports_of_commands(commands: list[Any]) -> Iterator[str]:
    """Another Python is not watched, and exits with 0 whatever its report says."""
    for path in _named_to_commands(
        [each for each in commands if re.search(r"(?i)python|^\S+\.py\b", " ".join(each[1]))]
    ):
        if path.endswith(".py") and re.search(r"(?m)^\s*VALIDATION_REPORT\b.*=", _read(*os.path.split(path))):
            advice = "Import that file, or run it with runpy.run_path."
            yield f"{os.path.basename(path)} ran as another process, so its VALIDATION_REPORT can't be seen. {advice}"


def _named_to_commands(commands: list[Any]) -> Iterator[str]:
    for folder, arguments in commands:
        words = (word for argument in arguments for word in (argument, *re.findall(r"""[^\s"'<>|;=(),]+""", argument)))
        yield from (os.path.join(folder, word) for word in dict.fromkeys(words))


def _named_to_writers(source: str, cwd: str, is_audited: bool) -> Iterator[str]:
    """The files that calls such as `mesh.save(out / "wing.vtu")` and `h5py.File(name, "w")` may mean."""
    text = _read(*os.path.split(source))
    if len(text) > _LONGEST_SOURCE:
        return
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            nodes = list(ast.walk(ast.parse(os.fsencode(text))))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    assigned = {getattr(node.targets[0], "id", ""): node.value for node in nodes if isinstance(node, ast.Assign)}
    patterns = {
        _pattern(argument, assigned, 0)
        for node in nodes
        if isinstance(node, ast.Call) and _is_writer(node, is_audited)
        for argument in (*node.args, *(keyword.value for keyword in node.keywords))
    }
    for pattern in sorted(patterns):
        pattern = re.sub(r"^\*/", "", pattern)  # Mostly the script's own folder.
        name = os.path.basename(pattern)
        # A name that is all wildcard would take in other programs' files.
        if re.fullmatch(r".*\w.*\.\w+", name) and "*" not in os.path.dirname(pattern) and "\0" not in pattern:
            for folder in dict.fromkeys((cwd, os.path.dirname(source))):
                yield from itertools.islice(glob.iglob(os.path.join(glob.escape(folder), pattern)), _MOST_FILES)


def _name_called(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _is_writer(call: ast.Call, is_audited: bool) -> bool:
    name = _name_called(call)
    modes = (*call.args[1:2], *(keyword.value for keyword in call.keywords if keyword.arg == "mode"))
    has_mode = any(isinstance(mode, ast.Constant) and _WRITING_MODE.fullmatch(str(mode.value)) for mode in modes)
    is_pythons_own = name in ("open", "savefig", "write_text")
    return not (is_pythons_own and is_audited) and (has_mode or bool(_WRITES.search(name)))


def _pattern(node: ast.AST, assigned: dict[str, ast.expr], depth: int) -> str:
    """A path's expression as a glob, with `*` for what only the run knew."""

    def joined(separator: str, parts: Sequence[ast.AST]) -> str:
        return re.sub(r"\*+", "*", separator.join(_pattern(part, assigned, depth + 1) for part in parts))

    if depth > 6:
        return "*"
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return re.sub(r"%[\d.]*[dsfg]|\{[^}]*\}", "*", glob.escape(node.value[:500]))
    if isinstance(node, ast.Name) and node.id in assigned:
        return joined("", [assigned[node.id]])
    if isinstance(node, ast.JoinedStr):
        return joined("", node.values)
    if isinstance(node, ast.FormattedValue):
        return joined("", [node.value])
    if isinstance(node, ast.BinOp):
        parts = [node.left] if isinstance(node.op, ast.Mod) else [node.left, node.right]
        return joined("/" if isinstance(node.op, ast.Div) else "", parts)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "format":
        return joined("", [node.func.value])
    if isinstance(node, ast.Call) and _name_called(node) in ("str", "Path", "join"):
        return joined("/", node.args)
    return "*"


def _versions(modules: list[str], search_path: list[str]) -> dict[str, str]:
    """The installed distributions that provide these top-level modules."""
    imported = {name.lower() for name in modules if not name.startswith("_")}
    versions: dict[str, str] = {}
    for folder in (each for each in search_path if each.endswith("-packages") and os.path.isdir(each)):
        for entry in os.listdir(folder):
            named = _METADATA.fullmatch(entry)
            if named and (named[1].lower() in imported or imported & _modules_of(os.path.join(folder, entry))):
                versions.setdefault(re.sub(r"[_.]+", "-", named[1]).lower(), named[2])
    return dict(sorted(versions.items()))


@lru_cache(maxsize=4096)
def _modules_of(metadata: str) -> frozenset[str]:
    listed = _read(metadata, "top_level.txt") or _read(metadata, "RECORD")
    return frozenset(re.findall(r"(?m)^(\w+)(?=/|\.py|\.cp|\r?$)", listed.lower()))
