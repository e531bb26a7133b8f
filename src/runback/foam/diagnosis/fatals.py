"""Take apart the message with which an OpenFOAM program died: a fatal error, or the stack trace of a signal."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from textwrap import shorten

_RANK = re.compile(r"^(?:\[\d+\] ?)+")
# Not the heading: a command that `set -x` shows, a sentence about it, and the imitation in tutorials' plot scripts.
_FATAL = re.compile(r"^(?!\++ ).*(?<!for )(?<![Nn]o )FOAM FATAL (?:IO )?ERROR(?!.*gnuplot)", re.M)
_SIGNAL = re.compile(
    r"^(?!\++ ).*(?:sig(?:Fpe|Segv)(?:::|\d+)sig\w*Handler|Floating[ -]point exception(?! trapping)|Segmentation fault"
    r"|signal:? (?:8|11)\b|SIG(?:FPE|SEGV)\b(?<!FOAM_SIGFPE)|浮点数例外|段错误)",
    re.M,
)
OWN_LIBRARY = " (not OpenFOAM's own)"
_FOAM_LIBRARY = re.compile(r'Foam::.* in "?([/~]\S*)/(lib[^/\s]+)\.so')
_FRAME = re.compile(r"#\d+ |\[ ?\d+\] /|^ *\d+ +\S+\(.*\) \[0x|^\s*_?ZNK?4Foam")
_SYSTEM_FRAME = re.compile(r"lib(?:c|pthread|stdc\+\+|gcc_s)\.so")
_NAMELESS_FRAME = re.compile(r"#\d+ +(?:\? at |_start )")
_EXIT = re.compile(r"FOAM (?:parallel run )?(?:exiting|aborting)")
_ORIGIN = re.compile(r"\s*(?:From |in file \S+\.[CHL]\w* at line )")
_FILE = re.compile(r'^\s*file: "?(.+?)"?(?: (?:at|from) line (\d{1,9})(?: to (?:line )?(\d{1,9}))?.*|\.?)$')
_NAMED_FILE = re.compile(
    r'(?:(?:file|dictionary|starting from) |^|in (?="\S+" near))"([^"]+)"(?: near line (\d{1,9}))?', re.M
)
_COMPLAINT = re.compile(
    r"^(?!.*continuity).*(?:\b(?:error|cannot|unknown|not found|undefined|singularity|supers?[sc]eded|diverged)\b"
    r"|has been removed|out of temperature range.* T = -)",
    re.I | re.M,
)
# Words too common to trust further from the end.
_REFUSAL = re.compile(
    r"^.*\b(?:fatal|failed|invalid|illegal|unable|could not|couldn't|can't|does not|doesn't|no such|requires|must"
    r"|missing|mismatch|replaced|unsupported|not (?:supported|available|implemented)|(?:in)?compatible|negative|nan)\b",
    re.I | re.M,
)
_ABORT = re.compile(r"^.*(?:Signal: (?:Aborted|Bus error)|Foam::error::printStack|Generating stack trace)", re.M)
_GENERAL_CLASS = re.compile(
    r"Foam|std|fv[cm]|(IO)?error|sig\w+|dictionary|\w*[eE]ntry|tmp|autoPtr|\w*List|HashTable|objectRegistry|regIOobject"
    r"|(Geometric|Dimensioned|Field)?(Boundary)?(Field)?|fv(Patch|sPatch)Field|dimension\w+|\w*[sS]tream|fvMatrix|fvMesh"
    r"|\w+ToTable|Time|\w*[fF]ileOperation"
)
_LINES_READ = 1_500
_COPIES_READ = 8
_LONGEST_RANGE = 12  # The first line of a longer range, such as a whole file, is not the place of the fault.


@dataclass(frozen=True)
class Fatal:
    at: int
    """Where it starts in the step's text."""
    says: tuple[str, ...]
    origin: tuple[str, ...] = ()
    """The function and source file that raised it, and the stack."""
    path: str = ""
    """The file and entry that it blames."""
    line: int | None = None
    quote: tuple[str, ...] = ()
    exited: bool = True
    """False where the program caught the error and may have gone on."""
    reading: bool = False
    """It is an IO error, which OpenFOAM raises about its input."""


def find_fatal(text: str) -> Fatal | None:
    """The error that ended the step, once, however many ranks printed it. Failing that, the first that was caught."""
    copies = [_parse(text, found.start()) for found in islice(_FATAL.finditer(text), _COPIES_READ)]
    if copies and not any(copy.exited for copy in copies) and _EXIT.search(text):
        copies.append(_parse(text, [found.start() for found in _FATAL.finditer(text)][-1]))
    best = max(copies, key=lambda copy: (copy.exited, bool(copy.says)), default=None)
    if best and best.exited and not (best.says or best.origin):  # Its words ran together with another rank's.
        return replace(next((copy for copy in copies if copy.says), best), exited=True)
    return best


def find_signal(text: str) -> Fatal | None:
    found = _SIGNAL.search(text)
    return _parse_stack(text, found.start()) if found else None


def find_abort(text: str) -> Fatal | None:
    """A stack trace that comes with neither a fatal error nor a signal that OpenFOAM handles."""
    found = _ABORT.search(text)
    return _parse_stack(text, found.start()) if found else None


def find_complaint(text: str) -> Fatal | None:
    """An error in the last lines that lacks OpenFOAM's heading, as third-party code prints them."""
    for words, reach in (_COMPLAINT, 15), (_REFUSAL, 2):
        last_lines = "\n".join(text.rstrip().rsplit("\n", reach)[-reach:])
        if found := words.search(text, len(text.rstrip()) - len(last_lines)):
            return _parse(text, found.start())
    return None


def model_in(origin: Sequence[str]) -> str | None:
    """The first class in the stack that is particular to the case, such as a model or a boundary condition."""
    for frame in origin:
        found = re.search(r"(\w+)::(?:~?\w+|operator\S+?)\(", _without_templates(frame))
        if found and not _GENERAL_CLASS.fullmatch(found[1]):
            return re.sub(r"(Fv|Point)Patch\w*Field$", "", found[1])
    return None


def _without_templates(frame: str) -> str:
    count = 1
    while count:
        frame, count = re.subn(r"<[^<>]*>", "", frame)
    return frame


def _short_frame(frame: str) -> str:
    """The function and its library say where it was. Template arguments and folders would crowd them out."""
    without_arguments = re.sub(r"\([^()]{30,}\)", "(...)", _without_templates(frame))
    return re.sub(r'(?<= in )"?/\S*/([^\s"]+)"?', r"\1", without_arguments)[:150]


def without_rank(line: str) -> str:
    return _RANK.sub("", line)


def _parse(text: str, at: int) -> Fatal:
    heading, *lines = _one_ranks_lines(text[at:].split("\n", _LINES_READ)[:_LINES_READ])
    inline = re.sub(r".*?ERROR *:? *(\(openfoam.*?\))? *|--> FOAM.*", "", without_rank(heading), count=1)
    heading = without_rank(heading)
    says = [inline] if inline.strip() else []
    origin: list[str] = []
    blame = None
    exited = False
    for line in lines:
        if _EXIT.search(line):
            exited = True
        elif _FATAL.match(line):
            if says or origin:
                break
        elif _ORIGIN.match(line) or _FRAME.search(line):
            origin.append(line)
        elif origin and not exited and origin[0].strip() == "From function" and "in file " not in origin[-1]:
            origin.append(line)  # Old releases spread the function's signature over several lines.
        elif line.startswith("file: ") and not origin:
            blame = line
        elif origin and not exited and len(origin) > 1:
            break
        elif not (origin or blame or (exited and says)):
            says.append(line)
    path, number = _blamed_file(blame, "\n".join(says[:6]))
    quote = [heading, *_abridged(says), *filter(None, [blame]), *(line[:200] for line in origin[:2])]
    return Fatal(at, tuple(says), tuple(origin[:12]), path, number, tuple(quote), exited, "IO ERROR" in heading)


def _parse_stack(text: str, at: int) -> Fatal:
    lines = [without_rank(line).rstrip() for line in text[at:].split("\n")[:200]]
    frames = [line for line in dict.fromkeys(lines[1:]) if _FRAME.search(line) and not _SYSTEM_FRAME.search(line)]
    notices = [line for line in dict.fromkeys(lines[1:]) if _SIGNAL.match(line) and line not in frames]
    handler = [line for line in lines if "Handler" in line][:1]
    own = _in_other_libraries(lines)
    named = dict.fromkeys(
        _short_frame(frame) + (OWN_LIBRARY if frame in own else "")
        for frame in frames
        if not _NAMELESS_FRAME.search(frame)
    )
    quote = [lines[0], *handler, *list(named)[:6], *notices[:2]]
    return Fatal(at, (lines[0].strip(), *notices[:3]), tuple(frames[:12]), quote=tuple(quote))


def _in_other_libraries(frames: list[str]) -> set[str]:
    """A user's library, or a coded condition's, does not lie with libOpenFOAM."""
    found = {frame: match for frame in frames if (match := _FOAM_LIBRARY.search(frame))}
    home = next((match[1] for match in found.values() if match[2] == "libOpenFOAM"), "")
    return {frame for frame, match in found.items() if not match[1].startswith(home)}


def _one_ranks_lines(lines: list[str]) -> list[str]:
    """Ranks print at once. Keep the lines of the one that came first, and those that name no rank."""
    labels = [re.findall(r"\d+", found[0]) if (found := _RANK.match(line)) else [] for line in lines]
    # The heading may have lost its label. Where labels ran together, the text may be that of any of them.
    first = next((ranks[-1] for ranks in labels if ranks), None)
    kept = (line for line, ranks in zip(lines, labels, strict=True) if not ranks or first in ranks)
    own = (without_rank(line).rstrip() for line in kept)
    return [line for line in own if line]


def _blamed_file(blame: str | None, message: str) -> tuple[str, int | None]:
    if blame and (found := _FILE.match(blame)) and re.search(r"[/\\]|^(IOstream)?\.", found[1]):
        first, last = int(found[2] or 0), int(found[3] or 0)
        return found[1], first if first and last - first <= _LONGEST_RANGE else None
    named = _NAMED_FILE.search(message)
    return (named[1], int(named[2]) if named[2] else None) if named else ("", None)


def _abridged(says: list[str]) -> list[str]:
    """A list of valid choices can run to hundreds of lines."""
    if len(says) <= 12:
        return says
    lines: list[str] = []
    for is_word, group in groupby(says, key=lambda line: len(line.split()) == 1):
        said = list(group)
        lines += [shorten(" ".join(said), 280, placeholder=" ...")] if is_word else said
    return lines if len(lines) <= 12 else [*lines[:9], f"[{len(lines) - 9} more lines]"]
