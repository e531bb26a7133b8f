"""What a case's input files hold, beyond its overview."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from runback.foam.check.plan import make_plan
from runback.foam.dictionary import read_dictionary
from runback.foam.dictionary.files import dictionary_text
from runback.foam.dictionary.tokens import BeyondReading, BrokenSyntax
from runback.foam.facts.folders import RANK_NAME, TIME_NAME
from runback.foam.facts.logs import has_log_name
from runback.foam.overview.condensing import CUT, condensed, within
from runback.foam.overview.model import Overview
from runback.foam.overview.values import text_of
from runback.foam.script import CaseScript

_ROOM = 4_200
_LARGEST_FILE = 200_000
_MOST_FILES = 200
_DATA_FOLDERS = ("polyMesh", "triSurface", "geometry", "boundaryData", "extendedFeatureEdgeMesh")
_NO_INPUT = re.compile(r"\..*|Allclean|postProcessing|runback-results|0\.ori?g|system|constant|.*\.foam")
_PLAIN_BOUNDARY = re.compile(r"(?<=[;}])boundary \((?:\w+\{type \w+;faces \([\d() ]*\)\})*\);?")


def files_of(script: CaseScript, overview: Overview, *, knows_faces: bool) -> tuple[dict[str, str], list[str]]:
    """Each dictionary's text by its path, and the names of the inputs that are cut or left out."""
    case, start = script.case.path, make_plan(script).initial_folder
    texts: dict[str, str] = {}
    others: list[str] = []
    paths = [path for folder in ("system", "constant", start) for path in _inputs_in(case / folder)]
    for path in paths[:_MOST_FILES]:
        name = path.relative_to(case).as_posix()
        text = _text(path, case)
        if text is None:
            others.append(name)
        elif name == f"{start}/{path.name}" and path.name in overview.initial and not overview.left_out:
            texts[name] = _untold(path, case, overview, text)
        else:
            texts[name] = _PLAIN_BOUNDARY.sub("", text).removesuffix(";") if knows_faces else text
    shown = within(_once({name: text for name, text in texts.items() if text}), _ROOM)
    cut = [name for name, text in texts.items() if text and CUT in shown.get(name, CUT)]
    unread = [path.relative_to(case).as_posix() for path in paths[_MOST_FILES:]]
    beside = sorted(path.name for path in case.iterdir() if path != script.path and _may_be_input(path.name))
    return shown, [*cut, *others, *unread, *(name for name in beside if name != start)]


def _inputs_in(folder: Path) -> Iterator[Path]:
    """A folder of data, or a link to a folder, counts as one."""
    for parent, folders, names in os.walk(folder):
        whole = [name for name in folders if name in _DATA_FOLDERS or Path(parent, name).is_symlink()]
        folders[:] = sorted(set(folders).difference(whole))
        yield from (Path(parent, name) for name in sorted([*names, *whole]) if not name.startswith("."))


def _may_be_input(name: str) -> bool:
    return not (has_log_name(name) or any(each.fullmatch(name) for each in (_NO_INPUT, TIME_NAME, RANK_NAME)))


def _text(path: Path, case: Path) -> str | None:
    """None for what is no small dictionary of the case's own."""
    try:
        if not (path.is_file() and path.resolve().is_relative_to(case.resolve())):
            return None
        text = dictionary_text(path) if path.stat().st_size <= _LARGEST_FILE else ""
    except (OSError, BeyondReading, BrokenSyntax):
        return None
    is_dictionary = "FoamFile" in text or (not path.suffix and ";" in text and not text.startswith("#!"))
    return condensed(text) if is_dictionary and "\0" not in text else None


def _untold(field: Path, case: Path, overview: Overview, whole: str) -> str:
    """The settings of the field's conditions that the overview leaves out. Where that is not simple, the `whole`."""
    told = " ".join(patch.conditions.get(field.name, "") for patch in overview.patches)
    if "..." in told or re.search(r"(=|fixedValue )calculated", told):
        return whole
    patches: list[str] = []
    for patch in read_dictionary(field, case).top.sub("boundaryField") or ():
        settings = [each for each in patch.dictionary or () if each.name not in ("type", "value")]
        if any(each.dictionary or not each.known for each in settings):
            return whole
        if untold := [f"{each.name} {each.text}" for each in settings if f"{each.name}={text_of(each)}" not in told]:
            name = f'"{patch.name}"' if patch.is_pattern else patch.name
            patches.append(f"{name}{{{';'.join(untold)}}}")
    return f"boundaryField{{{''.join(patches)}}}" if patches else ""


def _once(texts: dict[str, str]) -> dict[str, str]:
    """Regions often have the same settings."""
    first: dict[str, str] = {}
    return {name: text if first.setdefault(text, name) == name else f"as {first[text]}" for name, text in texts.items()}
