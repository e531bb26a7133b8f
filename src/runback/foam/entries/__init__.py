"""Read and change dictionary entries by name, such as `0/U:boundaryField/inlet/value`. Nothing here writes a file."""

import gzip
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from runback.errors import WrongCall, did_you_mean
from runback.foam.dictionary import existing
from runback.foam.dictionary.tokens import BeyondReading, BrokenSyntax
from runback.foam.entries.editing import Document
from runback.foam.entries.names import IF_IT_IS_NEW, NEAR, EntryName, Value, parse_name, parse_settings, value_text

__all__ = ["EntryName", "Value", "edited_files", "entry_text", "parse_name", "parse_settings"]

_LARGEST_FILE = 500_000_000
_FIRST_FIELDS = ("0.orig", "0.org", "0")
_NEW_FILE = "FoamFile\n{{\n    version 2.0;\n    format ascii;\n    class dictionary;\n    object {};\n}}\n\n"


def edited_files(case: Path, entries: Mapping[str, Value]) -> dict[str, bytes]:
    """The new content of each file that the entries are in, by its path within the case.

    Raises WrongCall, with the nearest name or the reason, if any entry can't be set.
    """
    documents: dict[str, Document] = {}
    values: dict[str, str] = {}
    for written, value in entries.items():
        name = parse_name(written)
        text = value_text(name, value)
        if values.setdefault(str(name), text) != text:
            raise WrongCall(f"{name} is given two values.", "Set each entry once.")
        files = _copies(case, name.file)
        if not files and not name.add and name.file not in documents:
            raise _missing_file(case, name)
        for file in files or [name.file]:
            with _explained(file):
                document = documents.get(file) or _opened(case, file)
                documents[file] = document.with_value(EntryName(file, name.keys, name.add), text)
    return {
        file: gzip.compress(document.content, 6, mtime=0) if file.endswith(".gz") else document.content
        for file, document in documents.items()
    }


def entry_text(case: Path, entry: str) -> str | None:
    """The entry's value as it is written, or None if the case has no such file or entry."""
    name = parse_name(entry)
    files = _copies(case, name.file)
    if not files:
        return None
    with _explained(files[0]):
        return _opened(case, files[0]).text_of(name)


def _copies(case: Path, file: str) -> list[str]:
    """Every file that a run may read under this name, templates first: a script may copy 0.orig over 0, or may not."""
    folder, _, rest = file.partition("/")
    if folder in _FIRST_FIELDS:
        names = [f"{each}/{rest}{suffix}" for each in _FIRST_FIELDS for suffix in (".orig", "")]
    else:
        names = [file]
    found = (existing(case / name) for name in names)
    return list(dict.fromkeys(path.relative_to(case).as_posix() for path in found if path))


def _opened(case: Path, file: str) -> Document:
    path = case / file
    if not existing(path):
        return Document(_NEW_FILE.format(path.name).encode(), path, case)
    with gzip.open(path) if file.endswith(".gz") else path.open("rb") as stream:
        content = stream.read(_LARGEST_FILE + 1)
    if len(content) > _LARGEST_FILE:
        raise BeyondReading(f"it is larger than {_LARGEST_FILE // 10**6} MB")
    return Document(content, path, case)


@contextmanager
def _explained(file: str) -> Iterator[None]:
    try:
        yield
    except BrokenSyntax as error:
        raise WrongCall(f"{file}, line {error.place.line}: {error}", "Fix the file first.") from error
    except (BeyondReading, OSError, EOFError, zlib.error, RecursionError) as error:
        raise WrongCall(f"The entries of {file} can't be read: {error}.", "Edit the file itself.") from error


def _missing_file(case: Path, name: EntryName) -> WrongCall:
    folders = {"system", "constant", *_FIRST_FIELDS, str(PurePosixPath(name.file).parent)}
    paths = (path for folder in folders for pattern in ("*", "*/*") for path in (case / folder).glob(pattern))
    known = [path.relative_to(case).as_posix() for path in paths if path.is_file()]
    is_typo = did_you_mean(PurePosixPath(name.file).name, [PurePosixPath(file).name for file in known], NEAR)
    return WrongCall(
        f"The case has no file {name.file}.{did_you_mean(name.file, known)}",
        "Correct the name." if is_typo else IF_IT_IS_NEW,
    )
