"""What the OpenFOAM tools add to the reports on any job."""

import re
from typing import Any, ClassVar, Self

from runback.brevity import drop
from runback.foam.diagnosis.outcome import Diagnosis, EndedBy, Progress
from runback.foam.diagnosis.run_warnings import NOT_CONVERGED
from runback.foam.diagnosis.stacks import drop_stack
from runback.foam.numbers.quantities import Quantity
from runback.foam.physics.model import Physics, abridge_physics
from runback.jobs import reports
from runback.text import MB

_LARGE_RESULT = 100 * MB


class CaseMonitorReport(reports.MonitorReport):
    ONLY_IF_SET: ClassVar[frozenset[str]] = reports.MonitorReport.ONLY_IF_SET - {"cause_is_sure"}

    progress: Progress | None = None
    ended_by: EndedBy | None = None
    physics: Physics | None = None
    quantities: list[Quantity] = []
    case_summary: str | None = None
    """What the case is, so that a run which has ended well on wrong numbers shows."""

    @classmethod
    def of(cls, diagnosis: Diagnosis) -> Self:
        return cls(
            ok=diagnosis.ok,
            status=diagnosis.status,
            summary=diagnosis.summary,
            next_steps=diagnosis.next_steps,
            warnings=diagnosis.warnings,
            error_category=diagnosis.category,
            error_location=diagnosis.location,
            error_log=diagnosis.error_log,
            error_summary=diagnosis.error_summary,
            log_tail=diagnosis.log_tail,
            progress=diagnosis.progress,
            ended_by=diagnosis.ended_by,
            cause_is_sure=diagnosis.cause_is_sure,
            physics=diagnosis.physics,
        )

    @property
    def percent(self) -> float | None:
        return self.progress.percent if self.progress else None

    @property
    def remaining_s(self) -> float | None:
        return self.progress.remaining_s if self.progress else None

    @property
    def how_far(self) -> str:
        time = self.progress.time if self.progress else None
        return "" if time is None else f"It had reached time {time:g}."

    def abridge(self, data: dict[str, Any]) -> None:
        super().abridge(data)
        drop_stack(data)
        if self.ok is None:  # The summary says how far it is.
            drop(data.get("progress"), "step", "time", "end_time", "percent", "remaining_s")
        elif self.ok or self.error_category == "unphysical":
            drop(data, "progress", "ended_by")
            abridge_numbers(data)
        elif not (self.physics and self.physics.ranges):
            drop(data, "physics")
        if (self.result_bytes or 0) < _LARGE_RESULT:
            drop(data, "result_bytes")


def abridge_numbers(data: dict[str, Any]) -> None:
    """Leave of `physics`, `quantities` and `validation` what the summary has not told, and what is in doubt."""
    doubts = " ".join(each for each in data.get("warnings", ()) if not each.endswith(NOT_CONVERGED))
    abridge_physics(data.get("physics"), None if data["ok"] is False else doubts)
    quantities = [_untold(each, data["summary"]) for each in data.get("quantities", ())]
    data["quantities"] = [each for each in quantities if each.keys() != {"name"}]
    for each in data["quantities"]:
        if (problem := each.get("problem")) and problem in doubts:
            drop(each, "problem")
    if data["verified"] and (checks := data["validation"].get("checks")):
        errors = [f"{each['name']} {100 * each['error']:.2g}%" for each in checks if _has_error(each)]
        data["validation"] = f"passed, off by: {', '.join(errors)}" if errors else "passed"


def _has_error(check: Any) -> bool:
    """The checks of a user's own validate.py may have any shape."""
    return isinstance(check, dict) and "name" in check and isinstance(check.get("error"), int | float)


def _untold(quantity: Any, summary: str) -> Any:
    last = quantity.get("last")
    if last is None or not re.search(r"(^|[;:.] )" + re.escape(f"{quantity['name']}: {last:.5g}") + "[ ,;.]", summary):
        return quantity
    told = ("last", "unit", "at", "rate", "drift", "settled")
    return {name: value for name, value in quantity.items() if name not in told and value is not None}
