"""Where Runback keeps things on this machine."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

import platformdirs


def state_dir(*parts: str) -> Path:
    """A private folder for what must survive, such as job records. It is created if need be."""
    home = _home()
    return _made(home or _usual_folders()[0], *parts)


def cache_dir(*parts: str) -> Path:
    """A private folder for what can be made again, such as prepared environments. It is created if need be."""
    home = _home()
    return _made(home, "cache", *parts) if home else _made(_usual_folders()[1], *parts)


def config_file() -> Path:
    named = os.environ.get("RUNBACK_CONFIG")
    if named:
        return user_path(named)
    return (_home() or platformdirs.user_config_path("runback", appauthor=False)) / "config.toml"


def user_path(text: str | Path, base: Path | None = None) -> Path:
    """A path as a user typed it, made absolute. Links stay, since a venv's interpreter is one."""
    path = Path(os.path.abspath(os.path.join(base or "", os.path.expanduser(text))))
    return _as_on_disk(path) if sys.platform == "win32" else path


def _as_on_disk(path: Path) -> Path:
    """Windows takes a path in any letter case, and what is made from it must not depend on how it was typed."""
    real = Path(os.path.realpath(path)) if os.path.exists(path) else None
    if real and real == path:
        return real
    if path == path.parent:
        return Path(str(path).upper())
    # A link or a mapped drive is on the way, or the file is yet to be made.
    return _as_on_disk(path.parent) / (real.name if real and real.name.lower() == path.name.lower() else path.name)


def _home() -> Path | None:
    named = os.environ.get("RUNBACK_HOME")
    return user_path(named) if named else None


def _usual_folders() -> tuple[Path, Path]:
    """For state and for the cache. Whichever is asked for, neither stays open as an earlier release left it."""
    dirs = platformdirs.PlatformDirs("runback", appauthor=False)
    for folder in (dirs.user_state_path, dirs.user_cache_path):
        if os.path.isdir(folder):
            _private(folder)
    return dirs.user_state_path, dirs.user_cache_path


def _made(root: Path, *parts: str) -> Path:
    folder = _private(root)
    for part in parts:
        folder = _private(folder / part)
    return folder


def _private(folder: Path) -> Path:
    """The folder, made if need be, and closed to other users."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    mode = folder.stat().st_mode
    # RUNBACK_HOME may name /tmp or the home folder, which are not ours to close. Our folders in them still are.
    if sys.platform != "win32" and mode & 0o077 and not mode & stat.S_ISVTX and folder != Path.home():
        with suppress(OSError):  # It is another user's, or its file system has no modes.
            folder.chmod(stat.S_IMODE(mode) & ~0o077)
    return folder


def own_script() -> str | None:
    """The whole path of the `runback` command that was installed with this Python."""
    import shutil
    import sysconfig

    return shutil.which("runback", path=sysconfig.get_path("scripts"))
