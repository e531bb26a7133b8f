"""The OpenFOAM that a site has, as installations.sh finds it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from runback.cluster.modules import needs_in
from runback.cluster.shell import Message, assignments, script_text
from runback.foam.workload import OPENFOAM_PROBE


@dataclass(frozen=True)
class Installations:
    modules: list[str]
    """The newest first."""
    load_first: dict[str, str]
    version: str | None
    """Of the one that `setup` loads."""
    working_setup: str | None
    """Lines that were tried, where `setup` loads none."""
    its_version: str | None


def asking_for_installations() -> str:
    script = script_text("installations.sh", __package__)
    return assignments(works=OPENFOAM_PROBE) + script + "find_installations\n"


def installations_in(messages: Sequence[Message]) -> Installations:
    said = {message.kind: message.fields for message in messages}
    (modules, needs), (version,) = said["modules"], said.get("version", [""])
    setup, its_version = said.get("setup", ["", ""])
    return Installations(modules.split(), needs_in(needs), _named(version), setup or None, _named(its_version))


def _named(version: str) -> str | None:
    """Debian's package leaves out the v of openfoam.com's names."""
    return f"v{version}" if re.fullmatch(r"\d{4}", version) else version or None
