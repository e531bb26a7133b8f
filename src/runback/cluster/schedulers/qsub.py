"""What PBS and Grid Engine share: both take qsub's kind of options, which POSIX laid down."""

import re
import shlex
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence

from runback.cluster.schedulers import (
    SBATCH_ARGS,
    NotOneJob,
    Options,
    Outlook,
    ResourceRequest,
    Resources,
    Scheduler,
    Wait,
)
from runback.errors import WrongCall

ASK_FOR_LESS = f"Cancel it and submit it with smaller {SBATCH_ARGS}, or to another queue."
COMMON_WAITS = {
    r"^held": Wait(Outlook.BLOCKED, "it is held", "Release it with `qrls`, or cancel it.", is_held=True),
    r"^dependency": Wait(Outlook.IN_TURN, "another job has to end first"),
}
"""For the reasons that pbs.sh and sge.sh both give."""
_LONGEST_REASON = 500


class Qsub(Scheduler):
    """An option's name has no dash. Each item of a list is an option of its own: `-l a=1,b=2` gives "l a" and "l b"."""

    program = "qsub"
    forgets_at_once = True
    example: str
    """Options as they should be written."""
    flags: tuple[str, ...]
    """The options that take no value."""
    lists: Mapping[str, str]
    """The options that take a list, and a pattern for what parts its items."""
    not_one_job: tuple[str, ...]
    ours: tuple[str, ...]
    """The options that submit_job decides."""
    places: tuple[str, ...]
    """Likewise, but they would have moved the job or its output, so the user is told."""

    @abstractmethod
    def overlaid(self, below: Options, above: Options) -> Options: ...

    @abstractmethod
    def with_tasks(self, options: Options, ranks: int) -> Options:
        """The options, with as many tasks as the script has ranks unless they name a number."""

    def directive_lines(self, text: str) -> list[str]:
        return re.findall(rf"^{re.escape(self.directive)}[ \t]*(-.*)", text, re.MULTILINE)

    def parse_options(self, words: Iterable[str], source: str) -> Options:
        options: Options = {}
        rest = _apart(words, source)
        while rest:
            word = rest.pop(0)
            if not re.match(r"-[A-Za-z@]", word):
                problem = f"{word!r} in {source} is not an option of {self.name}'s qsub."
                raise WrongCall(problem, f"Write them as in `{self.example}`.")
            name, value = self.take_option(word[1:], rest)
            if name in self.not_one_job:
                raise NotOneJob(f"-{name}", source)
            if not value and name not in self.flags:
                raise WrongCall(f"-{name} in {source} has no value.", f"Write it as in `{self.example}`.")
            options |= self.named(name, value, options)
        return options

    def take_option(self, name: str, rest: list[str]) -> tuple[str, str | None]:
        """The option's name and value. What belongs to it is taken from `rest`."""
        has_value = name not in self.flags and rest and not re.match(r"-\D", rest[0])
        return name, rest.pop(0) if has_value else None

    def named(self, name: str, value: str | None, earlier: Options) -> Options:
        if name not in self.lists:
            return {name: value}
        items = (item.strip().partition("=") for item in re.split(self.lists[name], value or ""))
        return {f"{name} {key}": text if equals else None for key, equals, text in items if key}

    def words(self, options: Options) -> list[str]:
        values: dict[str, list[str]] = {}
        for key, value in options.items():
            name, _, item = key.partition(" ")
            values.setdefault(name, []).append("=".join(part for part in (item or None, value) if part is not None))
        return [word for name, items in values.items() for word in (f"-{name}", ",".join(items)) if word]

    def merged(self, layers: Sequence[Options], request: ResourceRequest) -> Resources:
        merged: Options = {"N": request.job_name}
        for layer in layers:
            merged = self.overlaid(merged, layer)
        warnings = []
        if dropped := ", ".join(f"-{name}" for name in merged if name in self.places):
            output = self.output_name("ID")
            warnings.append(f"Ignored {dropped}: the job runs in its own folder, and writes {output} there.")
        options = {name: value for name, value in merged.items() if name not in (*self.ours, *self.places)}
        return Resources(self.with_tasks(options, request.ranks), warnings=warnings)

    def arguments(self, options: Options, token: str) -> list[str]:
        """Both refuse most signs in a name, and Grid Engine a name that starts with a digit."""
        name = re.sub(r"[^A-Za-z0-9+-]+", "_", options.get("N") or "")[:40]
        return self.words({**options, "N": f"{name if name[:1].isalpha() else 'job' + name}.{token}"})

    def refusal_reason(self, text: str) -> str:
        """A site's own check may take several lines, of which qsub marks only the first."""
        text = re.sub(r"(?ms)^usage:.*", "", text).strip() or text.strip().partition("\n")[0]
        if marked := re.search(r"(?m)^(\S*qsub|Unable to run job):", text):
            limits_above = re.findall(r"(?im)^.*\b(?:limit|quota|exceed).*\n", text[: marked.start()])
            text = "".join(limits_above) + text[marked.start() :]
        text = re.sub(r"(?m)^(\S*qsub|Unable to run job): *(job rejected: |denied: |error: )?|^Exiting\.$", "", text)
        lines = [line.strip(" \t-*=") for line in text.splitlines() if re.search(r"\w", line)]
        sentences = " ".join(line if line[-1] in ".:;,!?" else f"{line}." for line in lines)
        return sentences.rstrip(".")[:_LONGEST_REASON]

    def seconds(self, time_limit: str | None) -> int | None:
        """[[H:]M:]S, where an empty part is zero."""
        if not re.fullmatch(r"(\d*:){0,2}\d*(\.\d*)?", time_limit or "-"):
            return None
        parts = str(time_limit).partition(".")[0].split(":")
        return sum(int(part or 0) * 60**power for power, part in enumerate(reversed(parts))) or None

    def output_name(self, job_id: str) -> str:
        return f"runback.o{job_id.partition('.')[0]}"


def _apart(texts: Iterable[str], source: str) -> list[str]:
    """Several options may come as one string, as they would be typed. A value that comes alone stays whole."""
    words: list[str] = []
    for text in map(str.strip, texts):
        if "\0" in text:
            raise WrongCall(f"{source} holds a NUL character.", "Remove it.")
        try:
            if text.startswith("-"):
                words += shlex.split(text)
            elif text:
                words.append(text)
        except ValueError as error:
            raise WrongCall(f"`{text}` in {source} can't be read: {error}.", "Correct it.") from None
    return words
