"""The `runback` entry in a client's settings: what it should hold, and how to write that as JSON or TOML."""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from runback.folders import own_script
from runback.onboarding import jsonc
from runback.text import parse_toml

Entry = Mapping[str, Any]

_TOML_HEADER = re.compile(r"^[ \t]*\[mcp_servers\.runback\].*\n", re.MULTILINE)


def read_json(text: str, source: Path) -> Entry:
    return _found(jsonc.loads(jsonc.or_empty_object(text), source), "mcpServers")


def read_toml(text: str, source: Path) -> Entry:
    return _found(parse_toml(text, source), "mcp_servers")


def write_json(text: str, changes: Entry, place: tuple[str, ...] = ("mcpServers", "runback")) -> str:
    text = jsonc.or_empty_object(text)
    for key, value in reversed(list(changes.items())):
        if isinstance(value, Mapping):  # One by one, so that the user's own stay, with their comments.
            text = write_json(text, value, (*place, key))
        else:
            text = jsonc.with_value(text, [*place, key], value)
    return text


def write_toml(text: str, changes: Entry) -> str:
    document: Any = tomlkit.parse(text)
    servers = document.get("mcp_servers", {})
    if "runback" not in servers and not isinstance(servers, InlineTable):
        # At the very end: beside dotted keys, tomlkit would put our table's header above the user's next keys.
        gap = "\n" if text else ""
        return text + gap + tomlkit.dumps({"mcp_servers": {"runback": changes}})
    entry = servers.setdefault("runback", tomlkit.inline_table())
    # Right under the header: tomlkit would put new keys below the comment that opens the user's next table.
    new = {key: value for key, value in changes.items() if key not in entry and _TOML_HEADER.search(text)}
    entry.update({key: value for key, value in changes.items() if key not in new})
    return _TOML_HEADER.sub(lambda header: header[0] + tomlkit.dumps(new), tomlkit.dumps(document), count=1)


def changes_for(entry: Entry, defaults: Entry) -> Entry:
    """What to set. Whatever the user added to the entry, `--tools` included, stays."""
    # A whole path, since a desktop client doesn't have the shell's PATH.
    script = own_script()
    command = script or sys.executable
    before_mcp = [] if script else ["-P", "-m", "runback"]
    old = _args(entry)
    options = old[old.index("mcp") + 1 :] if "mcp" in old else []
    wanted = {"command": command, "args": [*before_mcp, "mcp", *options]}
    return {key: value for key, value in wanted.items() if entry.get(key) != value} | _missing(entry, defaults)


def _missing(found: Entry, defaults: Entry) -> dict[str, Any]:
    missing = {key: value for key, value in defaults.items() if key not in found}
    for key, value in defaults.items():
        if isinstance(value, Mapping) and isinstance(found.get(key), Mapping):
            missing[key] = _missing(found[key], value)
    return {key: value for key, value in missing.items() if value != {}}


def own_launcher(entry: Entry) -> str | None:
    """How the user starts the server, if not directly: through `wsl`, `ssh` or a script, say. It is theirs to keep."""
    if any(key.lower().endswith("url") for key in entry):
        return "a URL"
    command = str(entry.get("command", ""))
    return f"`{command}`" if command and not _starts_runback_directly(command, _args(entry)) else None


def _starts_runback_directly(command: str, args: list[str]) -> bool:
    program = PureWindowsPath(command).name.lower().removesuffix(".exe")  # It knows both separators.
    if re.fullmatch(r"python[\d.]*", program):
        return args[:3] == ["-m", "runback", "mcp"] or args[:4] == ["-P", "-m", "runback", "mcp"]
    if program != "runback" or args[:1] != ["mcp"]:
        return False
    found = command if os.path.isfile(command) else shutil.which(command)
    if found:
        return b"from runback.cli import main" in Path(found).read_bytes()  # A wrapper may bear our name.
    # Runback has moved, unless this is a path that only the client can work out, such as ${HOME}/bin/runback.
    return command == "runback" or bool(PureWindowsPath(command).root)


def is_turned_off(entry: Entry) -> bool:
    return entry.get("enabled") is False or entry.get("disabled") is True


def _args(entry: Entry) -> list[str]:
    args = entry.get("args")
    return list(map(str, args)) if isinstance(args, list) else []


def _found(settings: Any, section: str) -> Entry:
    servers = _named_settings(settings, "the file").get(section, {})
    entry = _named_settings(servers, f"`{section}`").get("runback", {})
    return _named_settings(entry, "`runback`")


def _named_settings(value: Any, name: str) -> Entry:
    if not isinstance(value, Mapping):
        raise ValueError(f"{name} does not hold named settings")
    return value
