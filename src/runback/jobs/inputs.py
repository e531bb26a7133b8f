"""The one record of what a job ran. Every question of the form "is this the same?" asks it.

It is written before the upload, which fails if it meets other bytes, and each later change is noted before it is made.
The lists of files, and the content of small files, lie beside the job records, each under its own hash.
"""

import os
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict

from runback.cluster.upload import Item, digest_of, file_digest
from runback.errors import RunbackError
from runback.folders import state_dir
from runback.stored import Format, write_private

_LIST = Format("list of a job's files")
_DIGEST = re.compile(r"[0-9a-f]{64}")
_CLOCK_SLACK_S = 60
_LARGEST_READ = 200_000


class SentFile(NamedTuple):
    digest: str
    """The SHA-256 of the bytes that were sent. For a folder or a link, see `Item.digest`."""
    origin: str
    """Its path on this machine, if it has one."""

    def content(self) -> bytes | None:
        """The bytes that were sent: the kept copy, or a small file of the user's that is still the same."""
        content = kept(self.digest)
        with suppress(OSError):
            if content is None and os.path.isfile(self.origin) and os.path.getsize(self.origin) <= _LARGEST_READ:
                own = Path(self.origin).read_bytes()
                return own if digest_of(own) == self.digest else None
        return content

    def is_still_here(self) -> bool:
        """Whether this machine has the same bytes, in the user's file or in the kept copy."""
        with suppress(OSError):
            return kept(self.digest) is not None or (bool(self.origin) and file_digest(self.origin) == self.digest)
        return False


class LiveChange(BaseModel):
    """One that was made to a live job's files, or may have been."""

    model_config = ConfigDict(frozen=True)

    entries: tuple[str, ...] = ()
    files: dict[str, str] = {}
    """The digest that each changed file was to have."""


class JobInputs(BaseModel):
    model_config = ConfigDict(frozen=True)

    listing: str | None = None
    """Names the list of what was sent into the job's folder. The jobs of releases up to 0.1 have none."""
    extras: dict[str, str] = {}
    """The same for each extra path, by its place as seen from the job's folder."""
    originals: dict[str, str] = {}
    """What a file's digest began with in the user's folder, where the list doesn't tell. Empty if it was not there."""
    deleted: tuple[str, ...] = ()
    """What a continued job took out of the folder."""
    setup: str | None = None
    """The digest of the cluster's `setup`, which itself may hold secrets."""
    changes: tuple[LiveChange, ...] = ()

    def files(self) -> dict[str, SentFile] | None:
        """By their names from the job's folder. None if this machine has no list."""
        return read_listing(self.listing)

    def extra_files(self) -> dict[str, SentFile]:
        return {
            posixpath.normpath(f"{place}/{name}"): file
            for place, listing in self.extras.items()
            for name, file in (read_listing(listing) or {}).items()
        }


def may_have_changed(path: str, since: float) -> bool:
    """It saves reading a large file. A copy may bring its old time along, but not its old `ctime`."""
    with suppress(OSError):
        found = os.stat(path)
        return max(found.st_mtime, found.st_ctime) > since - _CLOCK_SLACK_S
    return False


def from_earlier_release(record: Mapping[str, Any]) -> dict[str, Any]:
    """A record of version 2 had short digests of a case's dictionaries and scripts, and the updated entries."""
    details = record.get("details", {})
    setup = setup_digest(record["cluster"].get("setup", "")) if "cluster" in record else None
    changes = [{"entries": details["updated"]}] if details.get("updated") else []
    return {"originals": details.get("sent", {}), "setup": setup, "changes": changes}


def setup_digest(setup: str) -> str:
    return digest_of(setup.encode(errors="backslashreplace"))


def keep_listing(items: Sequence[Item]) -> str:
    return keep(listing_text(items).encode())


def listing_text(items: Sequence[Item]) -> str:
    """The items must be hashed."""
    return _LIST.dumps({"files": {item.name: [item.digest, item.path] for item in items}})


def read_listing(digest: str | None) -> dict[str, SentFile] | None:
    text = kept(digest) if digest else None
    with suppress(RunbackError, KeyError, TypeError):
        if text is not None:
            return {name: SentFile(*file) for name, file in _LIST.loads(text, digest)["files"].items()}
    return None


def keep(content: bytes) -> str:
    digest = digest_of(content)
    path = state_dir("inputs") / digest
    if not path.exists():
        write_private(path, content)
    return digest


def keep_items(items: Iterable[Item]) -> None:
    """The items must be hashed. Those that an earlier job had are not read."""
    folder = state_dir("inputs")
    for item in items:
        if not os.path.exists(os.path.join(folder, item.digest)):
            keep(item.content())


def kept(digest: str) -> bytes | None:
    """A digest may come from a record on the cluster, so it is no path until it has been looked at."""
    path = Path(state_dir("inputs"), digest)
    if not _DIGEST.fullmatch(digest) or not path.is_file():
        return None
    content = path.read_bytes()
    return content if digest_of(content) == digest else None
