"""Keep a crash's stack from a model, unless it is what there is to go by."""

import re
from typing import Any

from runback.foam.diagnosis.fatals import OWN_LIBRARY

_FRAME = re.compile(r"(?:\[\d+\] ?)?(?:#\d+ |\s*\d+ +\S+\(.*\) \[0x|=+ backtrace|=+$)|\[\S+\] \[ ?\d+\] |.*\[0x\w+\]$")
_FOLDERS_OF_A_LIBRARY = re.compile(r"(?<= in )\"?/\S*/(?=lib[^/\s]+\.so)")


def drop_stack(data: dict[str, Any]) -> None:
    """`error_log` has the telling frames, so `log_tail` needs none."""
    if data.get("ok") is not False:
        return
    frames = "\n".join(filter(_FRAME.match, (data.get("error_log") or "").splitlines()))
    is_needed = OWN_LIBRARY in frames or data.get("error_category") in (None, "unknown")
    if frames or not is_needed:
        data["log_tail"] = _without_frames(data.get("log_tail"))
    if is_needed:
        data["error_log"] = _FOLDERS_OF_A_LIBRARY.sub("", data.get("error_log") or "")
    else:
        data["error_log"] = _without_frames(data.get("error_log"))


def _without_frames(text: str | None) -> str:
    return "\n".join(line for line in (text or "").splitlines() if not _FRAME.match(line))
