"""Sum up the reports of many jobs in one short reply."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar

from runback.guest.shorten import fits
from runback.jobs.cost import total_cost
from runback.jobs.reports import (
    MAX_LISTED_JOBS,
    BatchReport,
    GroupedReport,
    JobEntry,
    JobReport,
    JobsReport,
    MonitorReport,
    SharedFailure,
    SubmitReport,
)
from runback.report import store_full_report

B = TypeVar("B", bound=BatchReport)

_STATUSES = ("queued", "running", "unknown", "finished", "failed")
_FAILED = ("failed", "error", "needs_input")
_SHARED_ANSWER = {
    *("ok", "status", "summary", "error_category", "next_steps", "missing"),
    *("cause_is_sure", "error_log", "error_summary", "next_poll_seconds"),
}
_LOG_CHARS = (600, 300, 120, 60)
_MOST_WARNINGS = 5
_MOST_FAILURES = 5
_MOST_WHOLE_TRIALS = 10


def submit_batch_report(reports: Sequence[SubmitReport]) -> JobsReport:
    """If no case was even tried, or all met the same error, the reply itself has that status."""
    first = reports[0]
    whole = JobsReport.like(overview(reports))
    whole.each = reports
    whole.batch_id = next((each.batch_id for each in reports if each.batch_id), None)
    if first.status in ("uploading", "needs_input", "error") and all(each.summary == first.summary for each in reports):
        whole = whole.model_copy(update=first.model_dump(include=_SHARED_ANSWER))
    return _fitted(reports, lambda entries: whole.model_copy(update={"jobs": entries}))


def monitor_batch_report(reports: Sequence[MonitorReport], batch_id: str | None = None) -> GroupedReport:
    """If no name led to a job, the reply itself has that error."""
    whole = GroupedReport.like(overview(reports))
    whole.batch_id, whole.each = batch_id, reports
    whole.result_bytes = sum(report.result_bytes or 0 for report in reports if report.ok) or None
    whole.cost = total_cost(report.cost for report in reports)
    if reports and not any(report.case_path for report in reports):
        whole = whole.model_copy(update=reports[0].model_dump(include=_SHARED_ANSWER))

    def build(entries: list[JobEntry]) -> GroupedReport:
        grouped: dict[str, list[JobEntry]] = {status: [] for status in _STATUSES}
        for entry in entries:
            grouped.setdefault(str(entry.status), []).append(entry.model_copy(update={"status": None}))
        return whole.model_copy(update={"grouped": grouped})

    return _fitted(reports, build)


def overview(reports: Sequence[JobReport]) -> BatchReport:
    counts = Counter(str(report.status) for report in reports)
    kinds = sorted(_by_failure(reports).values(), key=lambda same: -len(same))
    verdicts = {report.ok for report in reports}
    unreachable = bool(reports) and all(report.error_category == "host_unreachable" for report in reports)
    waiting = [report.next_poll_seconds for report in reports if report.next_poll_seconds]
    warnings: dict[str, list[JobReport]] = {}
    for report in reports:
        for warning in [report.summary] if report.status == "unknown" else report.warnings:
            warnings.setdefault(_general(warning, report), []).append(report)
    category = kinds[0][0].error_category if kinds and None not in verdicts else None
    return BatchReport(
        ok=None if None in verdicts or not reports else all(verdicts),
        summary=f"{tally(counts)}." if reports else "There is no unfinished job.",
        error_category="host_unreachable" if unreachable else category,
        next_steps=next((report.next_steps for report in reports if report.next_steps), []),
        warnings=[f"{_names(same)}: {text}" for text, same in list(warnings.items())[:_MOST_WARNINGS]],
        counts=counts,
        failures=[
            SharedFailure(
                count=len(same),
                error_category=same[0].error_category,
                cause_is_sure=same[0].cause_is_sure,
                error_summary=same[0].error_summary or same[0].summary,
            )
            for same in kinds[:_MOST_FAILURES]
        ],
        next_poll_seconds=min(waiting, default=None),
    )


def _fitted(reports: Sequence[JobReport], build: Callable[[list[JobEntry]], B]) -> B:
    """Error logs get shorter before anything else does."""
    entries: list[JobEntry] = []
    for log_chars in _LOG_CHARS:
        entries = _entries(reports, log_chars)
        if len(reports) > MAX_LISTED_JOBS or fits(build(entries).model_dump()):
            break
    shown = sorted(_entries(reports, _LOG_CHARS[1]), key=lambda entry: entry.status not in _FAILED)
    return _within_limit(entries, shown, build)


def _within_limit(entries: list[JobEntry], by_rank: list[JobEntry], build: Callable[[list[JobEntry]], B]) -> B:
    if len(entries) <= MAX_LISTED_JOBS:
        return build(entries)
    path = store_full_report(build(entries).model_dump())
    count = MAX_LISTED_JOBS
    while True:
        report = build(by_rank[:count])
        summary = f"{report.summary} {count} of the {len(entries)} jobs are listed here, and all in `full_report`."
        report = report.model_copy(update={"summary": summary, "full_report": path})
        if count == 1 or fits(report.model_dump()):
            return report
        count -= 1


def _entries(reports: Sequence[JobReport], log_chars: int) -> list[JobEntry]:
    first_of = {id(report): same[0] for same in _by_failure(reports).values() for report in same}
    entries: list[JobEntry] = []
    for report in reports:
        entry = JobEntry(
            case_path=report.case_path or "",
            remote_case_dir=report.remote_case_dir,
            job_id=report.job_id,
            status=report.status,
            retryable=getattr(report, "retryable", False) or None,
        )
        if isinstance(report, SubmitReport) and report.trial:
            shown = report.trial.keys() - {"summary"} if len(reports) <= _MOST_WHOLE_TRIALS else {"passed"}
            entry.trial = {name: value for name, value in report.trial.items() if name in shown}
        if isinstance(report, MonitorReport):
            entry.starts_at, entry.interruptions = report.starts_at, report.interruptions
        if isinstance(report, MonitorReport) and report.status != "finished":
            percent = report.percent if report.status == "running" else None
            entry.queue_state, entry.percent = report.queue_state, None if percent is None else round(percent)
        if report.status != "needs_input" and (first := first_of.get(id(report))):
            log = report.error_log or report.summary
            log = log if len(log) <= log_chars else report.summary[:log_chars]
            entry.error_category = report.error_category
            entry.error_log = log if first is report else f"As {_names([first])}."
        entries.append(entry)
    return entries


def _by_failure(reports: Sequence[JobReport]) -> dict[object, list[JobReport]]:
    kinds: dict[object, list[JobReport]] = {}
    for report in reports:
        if report.status in _FAILED or report.ok is False:
            # Numbers differ between the jobs of a sweep that fail in the same way: times, residuals, addresses.
            words = re.sub(r"\b\d[\w.:+-]*", "N", _general(report.summary, report))
            place = report.error_location and report.error_location.file
            kinds.setdefault((report.status, report.error_category, place, words), []).append(report)
    return kinds


def _general(text: str, report: JobReport) -> str:
    text = re.sub(rf"\b([Jj])ob {report.job_id}\b", lambda match: "The job" if match[1] == "J" else "a job", text)
    return text.replace(report.remote_case_dir, "its folder") if report.remote_case_dir else text


def _names(reports: Sequence[JobReport]) -> str:
    first = reports[0]
    name = (
        f"job {first.job_id}"
        if first.job_id
        else re.split(r"[\\/]", first.case_path or first.remote_case_dir or "")[-1]
    )
    return name + (f" and {len(reports) - 1} more" if len(reports) > 1 else "")


def tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {status}" for status, count in counts.most_common())
