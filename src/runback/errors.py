"""The one error that Runback raises for its users: what went wrong, what to do about it, and of which kind it is."""

from collections.abc import Collection, Sequence

from runback.wording import CALL_AGAIN


class RunbackError(Exception):
    """Every host turns it into a report. A subclass exists only where a caller must tell it apart."""

    default_category: str | None = None

    def __init__(
        self, message: str, remedy: str = "", category: str | None = None, *, log: str = "", missing: Sequence[str] = ()
    ) -> None:
        super().__init__(message)
        self.remedy = remedy
        self.category = category or self.default_category
        self.log = log
        """What the program that failed printed."""
        self.missing = list(missing)
        """The arguments or settings that the caller has yet to give."""

    @property
    def next_steps(self) -> list[str]:
        return [self.remedy] if self.remedy else []


class WrongCall(RunbackError):
    """The call itself is wrong, so nothing ran."""


class Unreachable(RunbackError):
    """No connection, or one that broke. What was asked may have happened all the same."""

    default_category = "host_unreachable"


class Failed(RunbackError):
    """The call was right, but the user's case or job is not."""


def did_you_mean(word: str, known: Collection[str], cutoff: float = 0.5) -> str:
    """A question that offers the nearest known word, to put after a sentence. It is empty if none is near."""
    import difflib

    spellings = {each.lower(): each for each in known}
    matches = difflib.get_close_matches(word.lower(), spellings, n=1, cutoff=cutoff)
    return f" Did you mean {spellings[matches[0]]!r}?" if matches else ""


def as_runback_error(error: RunbackError | OSError) -> RunbackError:
    if isinstance(error, RunbackError):
        return error
    place = f"{error.filename}: " if error.filename else ""
    return RunbackError(f"{place}{error.strerror or error}.", f"Put that right, then {CALL_AGAIN}.")


def some(names: Sequence[str], most: int = 3) -> str:
    """The first few of many names, for a message."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
