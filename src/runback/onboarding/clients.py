"""Where each agent client looks for skills and MCP servers."""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

# Codex starts a server with almost no environment, unless the variables are named.
_FORWARDED = [
    *("SSH_AUTH_SOCK", "RUNBACK_HOME", "RUNBACK_CONFIG", "GH_AUTODEBUG_PROJECT_ROOT"),
    *("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "KRB5CCNAME", "DISPLAY", "XAUTHORITY", "PYENV_ROOT"),
    *(f"METAOPENFOAM_HPC_{name}" for name in ("KEY", "USER_HOST", "PORT", "REMOTE_BASE")),
    *("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_CACHE_DIR", "SSL_CERT_FILE"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
]
# With these and PATH, `local` has the OpenFOAM that was loaded when Codex started.
_OPENFOAM = [
    *(f"WM_{name}" for name in ("PROJECT", "PROJECT_DIR", "PROJECT_VERSION", "PROJECT_USER_DIR", "OPTIONS", "MPLIB")),
    *(f"FOAM_{name}" for name in ("API", "ETC", "MPI", "APPBIN", "LIBBIN", "USER_APPBIN", "USER_LIBBIN", "TUTORIALS")),
    *("FOAM_SIGFPE", "FOAM_SETNAN", "MPI_BUFFER_SIZE", "OPAL_PREFIX", "LD_LIBRARY_PATH"),
]
# Gemini CLI keeps these from a server for the AUTH, KEY or CERT in their names.
_TAKEN_FOR_SECRETS = [name for name in _FORWARDED if any(word in name for word in ("AUTH", "KEY", "CERT"))]


@dataclass(frozen=True)
class ClientPlaces:
    skills: Path
    settings: Path
    defaults: dict[str, object] = field(default_factory=dict)
    """Further keys of our entry, set only where the user hasn't."""
    afterwards: str = "Restart the client."
    strict_json: bool = False
    """Whether the client can't read a file with comments or trailing commas."""


def _claude(project: Path | None) -> ClientPlaces:
    defaults: dict[str, object] = {"type": "stdio", "alwaysLoad": True}  # Or the first request goes without our tools.
    if project:
        afterwards = "Restart Claude Code, and approve the project's server when it asks."
        skills = project / ".claude" / "skills"
        return ClientPlaces(skills, project / ".mcp.json", defaults, afterwards, strict_json=True)
    moved = os.environ.get("CLAUDE_CONFIG_DIR")
    skills = Path(moved or Path.home() / ".claude", "skills")
    return ClientPlaces(skills, Path(moved or Path.home(), ".claude.json"), defaults, strict_json=True)


def _codex(project: Path | None) -> ClientPlaces:
    folder = project / ".codex" if project else Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    return ClientPlaces(
        (project or Path.home()) / ".agents" / "skills",
        folder / "config.toml",
        # Codex waits only a second for a server that is not required, and then starts without its tools.
        {"required": True, "startup_timeout_sec": 60, "tool_timeout_sec": 900, "env_vars": _FORWARDED + _OPENFOAM},
        "Restart Codex." + (" It reads a project's settings only once you trust the project." if project else ""),
    )


def _cursor(project: Path | None) -> ClientPlaces:
    folder = (project or Path.home()) / ".cursor"
    return ClientPlaces(folder / "skills", folder / "mcp.json", {"type": "stdio"})


def _gemini(project: Path | None) -> ClientPlaces:
    folder = Path(project or os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini")
    # A variable that is not set would arrive as an empty one, which hides the usual certificates or Windows' SSH agent.
    in_use = {*os.environ, *([] if sys.platform == "win32" else ["SSH_AUTH_SOCK"])}
    defaults = {"timeout": 900_000, "env": {name: f"${{{name}}}" for name in _TAKEN_FOR_SECRETS if name in in_use}}
    afterwards = "Restart Gemini CLI, and trust the folder when it asks: it starts no server in any other."
    return ClientPlaces(folder / "skills", folder / "settings.json", defaults, afterwards)


CLIENTS = {"claude": _claude, "codex": _codex, "cursor": _cursor, "gemini": _gemini}
