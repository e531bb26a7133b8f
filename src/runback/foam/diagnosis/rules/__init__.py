"""What messages mean, as tables. Files and rows are tried in order and the first that fits wins.

fatal/ explains OpenFOAM's fatal errors and signals, and lines/ what shells, MPI, Slurm and libraries print. A pattern
is a list of regular expressions, any of which may match. To add a rule, write its row there and its example in
tests/foam/diagnosis/examples.txt.
"""

import re
import tomllib
from collections import defaultdict
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import cache
from pathlib import Path
from typing import Any

from runback.wording import option, tool

_FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class FatalRule:
    """Every pattern that is given must be found. Letter case is ignored, and `.` matches line ends too."""

    name: str
    category: str
    advice: str = ""
    """With the placeholders of docs/dev/diagnosis-rules.md. Without it, the category's possible causes are given."""
    otherwise: str = ""
    """A second step: another cause, and the test that tells."""
    sure: bool = False
    """The message can have no other cause than the one in the advice."""
    adviser: str = ""
    """A function in advice/, as `module.function`, that looks at the case. What it answers replaces the advice."""
    exact: bool = False
    """Its advice is better than what the form of its message would give."""
    says: str = ""
    path: str = ""
    """The file and entry that the message blames."""
    origin: str = ""
    """The function and source file that raised it, and the stack."""
    app: str = ""
    before: str = ""
    """The step's output before the message."""
    started: bool | None = None
    """Whether the time loop had begun."""
    reading: bool | None = None
    """Whether it is a FOAM FATAL IO ERROR."""
    place: str | None = None
    """The file at fault, where the message names none. May hold the named groups too."""
    guess: bool = False
    """It fits many messages, so a remedy in the message comes before its advice."""


class Weight(StrEnum):
    """How much a line proves. Each has a file in lines/, whose first comment says."""

    CAUSE = auto()
    KILL = auto()
    HINT = auto()
    ECHO = auto()


@dataclass(frozen=True)
class LineRule:
    name: str
    category: str
    says: str
    advice: str = ""
    otherwise: str = ""
    sure: bool = False
    adviser: str = ""
    place: str | None = None
    following: int = 2
    """How many more lines to quote."""


def _load(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))


_SHARED = {name: "|".join(choices) for name, choices in _load(_FOLDER / "shared.toml").items()}


def _pattern(choices: list[str]) -> str:
    """Choices may use the same name for a group, which one regular expression may not. So each gets a number."""
    numbered = (re.sub(r"\(\?P<(\w+)>", rf"(?P<\1__{number}>", choice) for number, choice in enumerate(choices))
    return re.sub(r"(?<!\?P)<(\w+)>", lambda found: f"(?:{_SHARED[found[1]]})", "|".join(numbered))


def named_groups(found: re.Match[str]) -> dict[str, str]:
    """Those that took part in a match of a rule's pattern."""
    return {name.partition("__")[0]: text for name, text in found.groupdict().items() if text is not None}


def _rows(path: Path) -> list[dict[str, Any]]:
    return [
        {"name": name} | {key: _pattern(value) if isinstance(value, list) else value for key, value in row.items()}
        for name, row in _load(path).items()
    ]


HARMLESS = _SHARED["harmless"]
LINE_RULES = {weight: [LineRule(**row) for row in _rows(_FOLDER / f"lines/{weight}.toml")] for weight in Weight}


@cache
def fatal_rules() -> list[FatalRule]:
    """Most runs never need them."""
    paths = sorted(_FOLDER.glob("fatal/*.toml"))
    return [FatalRule(**row, guess=path.stem in ("4-origins", "5-guesses")) for path in paths for row in _rows(path)]


@cache
def _possible_causes() -> dict[str, dict[str, str]]:
    return _load(_FOLDER / "possible_causes.toml")


def steps_of(rule: FatalRule | LineRule, **words: str) -> tuple[str, ...]:
    """A rule that is not sure never names one cause alone: what it leaves unsaid comes from its category."""
    general = {} if rule.sure else _possible_causes()[rule.category]
    texts = (rule.advice or general.get("advice"), rule.otherwise or general.get("otherwise"))
    return tuple(_filled(text, words) for text in texts if text)


def _filled(advice: str, words: dict[str, str]) -> str:
    """A placeholder that has no word is left out."""
    options = {name: option(name) for name in ("continue_from", "extra_paths", "sbatch_args")}
    options["examples"] = tool("search_openfoam_tutorials")
    general = {"app": "the program", "model": "the program", "entry": "the entry"}
    text = advice.format_map(defaultdict(str, options | general | words))
    return re.sub(r"^the ", "The ", text)
