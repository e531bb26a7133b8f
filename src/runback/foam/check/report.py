"""What a check answers."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel, Field

from runback.brevity import drop
from runback.foam.check.rules import ABOUT_PHYSICS, Category
from runback.foam.overview.model import Overview
from runback.foam.overview.shortening import shortened
from runback.jobs.reports import StatusReport, lines_in_case
from runback.report import Location
from runback.wording import option

_QUOTED = 8


class Problem(BaseModel, frozen=True):
    severity: Literal["error", "warning"]
    rule: str
    error_category: Category
    file: str
    line: int | None
    message: str
    remedy: str = Field(default="", exclude=True)
    """Given where correcting the file is not what helps."""

    addition: str = Field(default="", exclude=True)
    """For a missing entry, its name in `set_entries`, with a usual value if there is one."""

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


class CheckReport(StatusReport):
    case_path: str
    problems: list[Problem] = []
    overview: Overview | None = None
    whole_overview: Overview | None = Field(default=None, exclude=True)
    """Before anything was left out."""

    @property
    def physical_warnings(self) -> list[str]:
        """Those that still hold when the run has ended well."""
        return [str(problem) for problem in self.problems if problem.rule in ABOUT_PHYSICS][:_QUOTED]

    def abridge(self, data: dict[str, Any]) -> None:
        super().abridge(data)
        if self.problems:
            drop(data, "error_log", "problems.error_category")
            quoted = {str(problem) for problem in self.problems}
            data["warnings"] = [warning for warning in self.warnings if warning not in quoted]
        if self.ok is False:
            drop(data.get("problems", [])[:1], "file", "line", "message")  # The summary has them.

    def error_lines(self) -> str:
        return lines_in_case(self.case_path, self.error_location)


def report_of(case_path: str, found: Iterable[Problem], overview: Overview | None = None) -> CheckReport:
    report = _verdict(case_path, found)
    report.overview, report.whole_overview = overview and shortened(overview), overview
    return report


def _verdict(case_path: str, found: Iterable[Problem]) -> CheckReport:
    problems = sorted(dict.fromkeys(found), key=lambda problem: problem.severity)
    errors = [problem for problem in problems if problem.severity == "error"]
    doubts = [str(problem) for problem in problems[len(errors) :]]
    if not errors:
        summary = "Nothing was found that is certain to stop the run" + (
            f", but see {_count(doubts, 'warning')}." if doubts else "."
        )
        return CheckReport(ok=True, summary=summary, case_path=case_path, problems=problems, warnings=doubts[:_QUOTED])
    first = errors[0]
    summary = f"{_count(errors, 'error')} would stop the run. {first}"
    return CheckReport(
        ok=False,
        status="failed",
        summary=summary,
        case_path=case_path,
        problems=problems,
        warnings=doubts[:_QUOTED],
        error_category=first.error_category,
        error_location=Location(file=first.file, line=first.line),
        error_log="\n".join(map(str, errors[:_QUOTED])),
        error_summary=summary,
        next_steps=[first.remedy or f"Correct {first.place}, and check again.{_additions(errors)}"],
    )


def _additions(errors: list[Problem]) -> str:
    missing = list(dict.fromkeys(each.addition for each in errors if each.addition))[:_QUOTED]
    return f" {option('set_entries')} can add: {'; '.join(missing)}" if missing else ""


def _count(things: list[str] | list[Problem], noun: str) -> str:
    return f"1 {noun}" if len(things) == 1 else f"{len(things)} {noun}s"
