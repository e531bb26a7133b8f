"""Looking back on a run: beside another one, and as a page to keep or to pass on."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from runback.errors import RunbackError, as_runback_error
from runback.foam.inputs.circumstances import shown_options
from runback.foam.inputs.details import CaseDetails
from runback.foam.inputs.rewritten import overruling
from runback.foam.render import visualize
from runback.foam.results.recap import Recap, compare, other_run, recaps_of
from runback.foam.results.report import Question, ResultsReport, add_check
from runback.foam.workload.validation import check_by_script
from runback.folders import cache_dir, state_dir
from runback.jobs.download.request import folder_name
from runback.jobs.records import Record
from runback.pages import filled
from runback.pages.own_files import replace_own_files
from runback.report import Report
from runback.wording import Face, worded


def look_back(
    names: Sequence[str],
    question: Question,
    cluster: str | None = None,
    *,
    compare_with: str | None = None,
    page: bool = False,
) -> list[ResultsReport]:
    """A report for each run. A batch stands for its jobs."""
    try:
        other = other_run(compare_with, replace(question, files=False), cluster) if compare_with else None
        recaps = [recap for name in names for recap in recaps_of(name, question, cluster)]
        for recap in recaps:
            verdict = recap.verdict  # Before the comparison adds to the summary.
            if page and (check := _validation(recap)):
                add_check(recap.report, check)
                recap.report.error_location = check.error_location
                verdict = f"{verdict} {check.summary}" if check.ok else f"{check.summary} {verdict}"
            if other and (recap.has_verdict or recap.history):
                compare(recap, other)
            if page and recap.has_verdict:
                _publish(recap, verdict)
    except (RunbackError, OSError) as error:
        return [ResultsReport.of_error(error)]
    return [recap.report for recap in recaps]


def _validation(recap: Recap) -> Report | None:
    """A page is passed on, so it must not speak well of a run that the case's validate.py refuses."""
    if not (recap.report.ok and recap.folder and recap.history):
        return None
    check = check_by_script(recap.folder, recap.history)
    if check and check.validation is None:  # It may have missed files that the download left out.
        recap.report.warnings.append(f"Not verified. {check.summary}")
        return None
    return check


def _publish(recap: Recap, verdict: str) -> None:
    """A page that can't be written costs no numbers."""
    report, path = recap.report, _place(recap)
    # Two clusters may give two jobs of a case the same id, and then neither page may pass for the other's.
    whose = ascii((str(path), [job.token for job in recap.history[-1:]]))
    note = state_dir("pages") / hashlib.sha256(whose.encode()).hexdigest()[:16]
    try:
        replace_own_files(path.parent, {path.name: _page(recap, verdict)}, note, report.warnings, 0o600)
        report.page_path = str(path)
    except (RunbackError, OSError) as error:
        report.warnings.insert(0, f"The page was not written. {as_runback_error(error)}")


def _place(recap: Recap) -> Path:
    """Beside the downloads, which are beside the case."""
    job = recap.history[-1] if recap.history else None
    case = Path(job.source if job else str(recap.folder))
    name = f"{folder_name(job) if job else case.name}.html"
    if not os.access(case.parent, os.W_OK):
        return cache_dir("pages") / name
    return case.parent / name if case.parent.name == "runback-results" else case.parent / "runback-results" / name


def _page(recap: Recap, verdict: str) -> bytes:
    job = recap.history[-1] if recap.history else None
    details = CaseDetails.of(job) if job else CaseDetails()
    drawn = visualize(recap.folder) if recap.folder else None
    case = Path(job.source if job else str(recap.folder)).name
    return filled(
        __name__,
        {"number": _number, "point": _point, "date": _date, "parts": _parts},
        title=f"{case}: {recap.label}" if recap.label else case,
        lead=verdict,
        recap=recap,
        report=recap.report,
        job=job,
        details=details,
        overruling=overruling(details),
        drawn=drawn,
        resources=_resources(job) if job else "",
    )


def _resources(job: Record) -> str:
    return " ".join(job.scheduler.words(shown_options(job)))


def _number(value: float | None, digits: int = 6) -> str:
    if value is None:
        return "\N{EN DASH}"
    return f"{value:,.0f}" if 10**5 <= abs(value) < 10**10 else f"{value:.{digits}g}"


def _point(point: tuple[float, ...] | None) -> str:
    return "({})".format(" ".join(f"{each:.4g}" for each in point)) if point else ""


def _parts(sentence: str) -> list[str]:
    """Every second one stood between backticks."""
    return re.split(r"`([^`]+)`", worded(sentence, Face.COMMANDS))


def _date(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"
