"""Answer a `setup` that names a wrong module with the right ones."""

import difflib
import re
from collections.abc import Sequence
from itertools import takewhile

from runback.cluster.shell import Message, call
from runback.errors import some

_MOST_NAMED = 12
_LOADS = re.compile(r"\b(module|ml) ")
_HAS_NO_EFFECT_OUTSIDE = re.compile(r"(#.*|(module|ml|export)( +[\w./:=+@${}\"'~-]+)*( +#.*)?)?")


def opening_loads(setup: str) -> str:
    """The start of a setup, as far as it only loads modules and sets variables. A login node can safely run that."""
    commands = (command.strip() for command in re.split(r"\n|;|&&", re.sub(r"(?m)^\s*#.*", "", setup)))
    return "\n".join(takewhile(_HAS_NO_EFFECT_OUTSIDE.fullmatch, commands))


def asking_for_wrong_modules(lines: str) -> str:
    """For modules.sh. It is empty if the lines load none."""
    return call("find_wrong_modules", lines) if _LOADS.search(lines) else ""


def wrong_modules(messages: Sequence[Message]) -> str | None:
    """Sentences on the modules that could not be loaded."""
    for message in messages:
        if message.kind == "wrong_modules":
            wrong, known, needs = message.fields
            return " ".join(_correction(name, known.split(), needs_in(needs)) for name in wrong.split())
    return None


def needs_in(rows: str) -> dict[str, str]:
    """From module_needs: for each module, those to load first."""
    return dict(re.findall(r"^([^|\s]+)\|([\w.+@/~ -]+)$", rows, re.MULTILINE))


def _correction(name: str, known: list[str], needs: dict[str, str]) -> str:
    if name in needs:
        return f"The module {name} needs others first: `module load {needs[name]} {name}`."
    families: dict[str, list[str]] = {}
    for module in known:
        families.setdefault(_family(module), []).append(module)
    nearest = difflib.get_close_matches(_family(name), families, cutoff=0.7)
    alike = [module for family in nearest for module in families[family]]
    alike.sort(key=lambda module: -difflib.SequenceMatcher(None, name.lower(), module.lower()).ratio())
    right = f"The site has {some(alike, _MOST_NAMED)}." if alike else "The site has none with a similar name."
    return f"The module {name} can't be loaded. {right}"


def _family(module: str) -> str:
    return re.split(r"/|-?v?\d", module.lower())[0]
