"""Name a tool or an option in a sentence, for whichever face shows it: the MCP tools or the command line.

Whoever builds a sentence can't know its reader. A worker's answer or a stored verdict may be fetched through either
face. So the sentence carries both names, and the face picks its own as the report goes out.
"""

import re
from collections.abc import Collection
from contextvars import ContextVar
from enum import Enum
from typing import Any

# Unicode keeps these noncharacters for a program's inner use, so users' text is never taken for one of our names.
_OPEN, _OR, _CLOSE = "\ufdd0\ufdef", "\ufdd1", "\ufdd2"
_BOTH = re.compile(f"{_OPEN}(?P<tools>[^\ufdd0-\ufdd2]*){_OR}(?P<commands>[^\ufdd0-\ufdd2]*){_CLOSE}")

_COMMANDS = {
    "read_python_result": "py status",
    "stop_python_run": "py stop",
    "recompute_and_read": "gh recompute",
    "prepare_grasshopper_project": "gh env",
    "read_grasshopper_result": "gh result",
    "stop_grasshopper_run": "gh stop",
    "inspect_grasshopper": "gh inspect",
    "edit_grasshopper": "gh edit",
    "configure_cluster": "foam site",
    "check_openfoam_case": "foam check",
    "search_openfoam_tutorials": "foam examples",
    "diagnose_openfoam_case": "foam diagnose",
    "monitor_openfoam_case_on_hpccube": "foam status",
    "download_openfoam_case_from_hpccube": "foam download",
    "list_openfoam_jobs": "foam jobs",
    "read_job_files": "foam files",
    "read_openfoam_results": "foam results",
    "update_openfoam_job": "foam update",
    "cancel_openfoam_job": "foam cancel",
    "remove_openfoam_job": "foam remove",
}
_FLAGS = {
    "set_entries": "--set",
    "script_args": "--script-arg",
    "sbatch_args": "--sbatch-arg",
    "extra_paths": "--extra-path",
    "env_vars": "--env-var",
}
"""Those that are not simply the argument's name with dashes."""


class Face(Enum):
    TOOLS = "tools"
    COMMANDS = "commands"


current_face: ContextVar[Face] = ContextVar("face", default=Face.TOOLS)
"""The face through which reports go out."""
file_keys: ContextVar[Collection[str]] = ContextVar("file_keys", default=())
"""The options that the running command takes from a file, where they have the tools' names."""


def either(for_tools: str, for_commands: str) -> str:
    """A part of a sentence that differs by face."""
    return _OPEN + worded(for_tools, Face.TOOLS) + _OR + worded(for_commands, Face.COMMANDS) + _CLOSE


def tool(name: str, words: str = "") -> str:
    """A tool, or its command followed by `words`."""
    command = f"runback {_COMMANDS[name]} {words}".strip()
    return either(name, f"`{command}`")


def option(name: str) -> str:
    """A tool's argument, or its flag."""
    flag = _FLAGS.get(name) or "--" + name.replace("_", "-")
    return either(f"`{name}`", f"`{flag}`")


def ask_user(deed: str) -> str:
    """The start of a sentence, for what an agent must leave to its user, and a person simply does."""
    return either(f"Ask the user to {deed}", deed[0].upper() + deed[1:])


def worded(value: Any, face: Face) -> Any:
    """A text, or all the texts in lists and dicts, with the names that this face uses."""
    if isinstance(value, str):
        return _BOTH.sub(lambda both: _pick(both, face), value)
    if isinstance(value, list):
        return [worded(item, face) for item in value]
    if isinstance(value, dict):
        return {key: worded(item, face) for key, item in value.items()}
    return value


def _pick(both: re.Match[str], face: Face) -> str:
    return both["tools"] if both["tools"].strip("`") in file_keys.get() else both[face.value]


CALL = either("call", "command")
CALL_AGAIN = either("call again", "run the command again")
SAME_CALL_AGAIN = either("Make the same call again", "Run the same command again")
PICK_UP = f"{SAME_CALL_AGAIN} to get the result."
