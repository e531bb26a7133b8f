"""A moment in the past, as people type one."""

import re
import unicodedata
from contextlib import suppress
from datetime import datetime, timedelta

from runback.errors import WrongCall

_FORMS = "Write it as 2026-03-14, `2026-03-14 09:30`, today, yesterday, monday, or an age such as 3d or 12h."
_DAYS_BACK = {"today": 0, "今天": 0, "yesterday": 1, "昨天": 1}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_AGE = re.compile(r"(?:last )?(\d{1,5}(?:\.\d+)?)? ?([a-z]+?)(?:ute)?s?(?: ago)?")
_HOURS_IN = {"min": 1 / 60, "hour": 1, "h": 1, "day": 24, "d": 24, "week": 168, "w": 168, "month": 744}
_CLOCK = re.compile(r"(.*?)[ t]?(?<!\d)(\d{1,2}:\d\d(?::\d\d)?)")
_DAY_FORMATS = ("%Y %m %d", "%Y %m", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


def moment(typed: str, now: datetime) -> datetime:
    """In this machine's time zone, unless it names one. A day stands for its start."""
    try:
        return _read(typed, now).astimezone()
    except (ValueError, OverflowError):
        raise WrongCall(f"{typed[:80]!r} is not a date.", _FORMS) from None


def _read(typed: str, now: datetime) -> datetime:
    text = " ".join(unicodedata.normalize("NFKC", typed).casefold().split())
    with suppress(ValueError):
        return datetime.fromisoformat(text.upper())
    if (age := _AGE.fullmatch(text)) and age[2] in _HOURS_IN:
        return now - timedelta(hours=float(age[1] or 1) * _HOURS_IN[age[2]])
    with_clock = _CLOCK.fullmatch(text)
    day, clock = with_clock.groups() if with_clock else (text, "0:00")
    days = _days_meant(day or ("today" if with_clock else ""), now)
    if len(days) > 1:
        raise WrongCall(f"{typed} may be {days[0]:%Y-%m-%d} or {days[1]:%Y-%m-%d}.", "Write the one that you mean.")
    if not days:
        raise ValueError(text)
    hour, minute, second, *_ = map(int, f"{clock}:0".split(":"))
    return days[0].replace(hour=hour, minute=minute, second=second, microsecond=0)


def _days_meant(text: str, now: datetime) -> list[datetime]:
    if text in _DAYS_BACK:
        return [now - timedelta(days=_DAYS_BACK[text])]
    if text in _WEEKDAYS:
        return [now - timedelta(days=(now.weekday() - _WEEKDAYS.index(text)) % 7)]
    words = " ".join(re.split(r"[-/., 年月日]+", text)).strip()
    days = set()
    for form in _DAY_FORMATS:
        with suppress(ValueError):
            days.add(datetime.strptime(words, form))
    return sorted(days)
