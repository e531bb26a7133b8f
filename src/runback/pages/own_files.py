"""Write into a folder that the user can write to as well. Only what Runback wrote is ever replaced or deleted."""

import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

from pydantic import BaseModel, ValidationError

from runback.cluster.upload import digest_of, file_digest
from runback.stored import Format

_NOTE = Format("note on written files")


class _OwnFiles(BaseModel):
    digests: dict[str, str] = {}
    """By file name."""


def replace_own_files(
    folder: Path, files: Mapping[str, bytes], note: Path, warnings: list[str], mode: int = 0o666
) -> None:
    """`files` take the place of what was written last time. Whatever else has one of their names is moved aside.

    No file gives a right that `mode` does not.
    """
    written = _OwnFiles()
    with suppress(FileNotFoundError, ValidationError):  # With no note, nothing counts as ours.
        written = _OwnFiles.model_validate(_NOTE.read(note))

    def is_ours(name: str, *digests: str) -> bool:
        path = folder / name
        is_file = path.is_file() and not path.is_symlink()
        return is_file and file_digest(str(path)) in (written.digests.get(name), *digests)

    folder.mkdir(parents=True, exist_ok=True)
    try:
        for name in written.digests.keys() - files.keys():
            if is_ours(name):
                (folder / name).unlink()
            del written.digests[name]
        for name, content in files.items():
            path, digest = folder / name, digest_of(content)
            if os.path.lexists(path) and not is_ours(name, digest):
                aside = _free_name(path)
                path.rename(aside)
                warnings.append(f"{name} may hold changes of yours, so it is kept as {aside.name}.")
            path.touch(mode)
            if too_much := path.stat().st_mode & 0o777 & ~mode:
                with suppress(PermissionError):  # Its file system has no modes.
                    path.chmod(stat.S_IMODE(path.stat().st_mode) & ~too_much)
            path.write_bytes(content)
            written.digests[name] = digest
    finally:
        _NOTE.write(note, written.model_dump())


def _free_name(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}-kept-{number}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))
