"""The report on a run's numbers. It is as good as the run that they came from, and no better."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, ClassVar

from runback.defaults import TOLERANCE
from runback.errors import RunbackError, WrongCall, did_you_mean
from runback.foam.case import Case
from runback.foam.compute.entries import Requests, from_stored, parse_requests
from runback.foam.compute.gathering import Gathered
from runback.foam.diagnosis.folder import DiagnosisReport
from runback.foam.inputs.details import CaseDetails
from runback.foam.inputs.difference import Difference
from runback.foam.numbers.quantities import Measurements, Quantity, advice_on_settling, main_quantities, measure
from runback.foam.physics.model import Physics
from runback.foam.reports import CaseMonitorReport, abridge_numbers
from runback.foam.results.changes import OtherRun
from runback.foam.results.computed import Answers, OwnOutput, answers_from_lines, answers_to, write_files
from runback.foam.results.folders import output_folder
from runback.foam.results.glance import add_histories
from runback.foam.results.history import write_csv, write_plot
from runback.foam.results.mesh import Mesh, read_mesh
from runback.foam.results.remote import SmallFiles
from runback.jobs.records import Record
from runback.jobs.reports import JobReport, StatusReport
from runback.report import Report
from runback.wording import CALL_AGAIN, option

Entries = Mapping[str, Any] | None
_PATHS = {"local_path", "images", "table_path", "page_path"}
_MOST_PLOTTED = 6
_MOST_WARNINGS = 12
_FIT_IN_A_REPLY = 50
_ADD_ONE = f"Ask for a number from the fields with {option('compute')}, or add a function object to controlDict."


class ResultsReport(JobReport):
    NEVER_CUT: ClassVar[frozenset[str]] = JobReport.NEVER_CUT | _PATHS | {"mesh"}
    ONLY_IF_SET: ClassVar[frozenset[str]] = JobReport.ONLY_IF_SET | {"differences", "compared", "page_path"}

    local_path: str | None = None
    time: float | None = None
    """Of the tables' last row."""
    quantities: list[Quantity] = []
    mesh: Mesh | None = None
    physics: Physics | None = None
    images: list[str] = []
    table_path: str | None = None
    differences: list[Difference] | None = None
    compared: OtherRun | None = None
    page_path: str | None = None
    _answers: Answers | None = None

    @property
    def answers(self) -> Answers | None:
        """What came of `compute`, for those who tell it in a report of their own."""
        return self._answers

    def keep(self, answers: Answers) -> None:
        self._answers = answers

    def abridge(self, data: dict[str, Any]) -> None:
        super().abridge(data)
        abridge_numbers(data)


@dataclass(frozen=True)
class Question:
    names: Sequence[str] = ()
    tolerance: float = TOLERANCE
    compute: Entries = None
    """They take the place of those that a job was submitted with."""
    files: bool = True
    """Whether plots and CSV files are made."""
    may_run: bool = True
    """Whether a quick run may take the samples that are missing."""
    refuses_slips: bool = True
    """Whether a wrong name in `compute` fails the call, and not only its own entry."""

    def requests(self, case: Path, job: Record | None = None) -> Requests:
        if not 0 < self.tolerance < 1:
            raise WrongCall("The tolerance must be a fraction between 0 and 1.", "For half a percent, give 0.005.")
        if self.compute is None:
            return from_stored(CaseDetails.of(job).compute) if job else {}
        return parse_requests(self.compute, [case, Path.cwd()])


@dataclass
class ReportBasis:
    """All that a report is made from."""

    copy: SmallFiles
    run: StatusReport | None
    folder: PurePath
    gathered: Gathered
    other_physics_until: float | None = None

    def own_output(self, question: Question) -> OwnOutput:
        return OwnOutput(self.copy.folder, self.gathered.requests, question.tolerance, self.other_physics_until)


def report_on(basis: ReportBasis, question: Question) -> ResultsReport:
    copy, run, names, requests = basis.copy, basis.run, question.names, basis.gathered.requests
    found = measure(copy.folder, Case(copy.folder).regions, names, question.tolerance, basis.other_physics_until)
    own = basis.own_output(question)
    if question.compute and question.refuses_slips and basis.gathered.hindrance and not (run and run.ok is False):
        raise RunbackError(basis.gathered.hindrance, f"Put that right, then {CALL_AGAIN}.")
    add_histories(found)
    answers = answers_to(requests, basis.gathered, own, question.tolerance) if requests else Answers()
    if question.files and not requests:
        answers = answers_from_lines(own, names)
    is_empty = not found.quantities and not found.warnings and not answers.quantities
    if found.all_names and is_empty and not (run and run.ok is False):
        owners = ", ".join(dict.fromkeys(name.partition("/")[0] for name in found.all_names))
        problem = f"No quantity fits {', '.join(names)}.{did_you_mean(names[0], found.all_names)}"
        raise WrongCall(problem, f"Leave the names out, or start them with a function object: {owners}.")
    mesh = read_mesh(copy.folder)
    if run is None and is_empty and not mesh:
        problem = "The folder holds no results: no tables in postProcessing/, no mesh and no logs."
        raise WrongCall(problem, "Name a case that has run, a downloaded job, or a job.", "missing_file")
    report = _judged(found, run, answers, is_asked=bool(question.compute))
    warnings = [*(run.warnings if run else ["There are no logs here, so nothing shows that the run ended well."])]
    warnings = [*answers.warnings, *warnings, *found.warnings]
    warnings += [f"{name} is very long, so its means come from a sample of its rows." for name in copy.thinned]
    if mesh:
        warnings += [f"The mesh: {problem}" for problem in mesh.problems[:2]]
    report.warnings = list(dict.fromkeys(warnings))[:_MOST_WARNINGS]
    first, second = (answers, found) if requests else (found, answers)
    report.quantities, report.mesh = [*first.quantities, *second.quantities], mesh
    report.time = max((history.times[-1] for history in found.histories.values()), default=answers.time)
    report.physics = run.physics if isinstance(run, CaseMonitorReport | DiagnosisReport) else None
    report.keep(answers)
    if answers.check and not (run and report.ok):  # A pass proves too little without logs that show a good end.
        answers.check.verified = False
    if answers.check and report.ok:
        add_check(report, answers.check)
    if question.files:
        _add_files(report, found, answers, basis.folder, [*names, *map(repr, requests.items())], bool(names))
    return report


def add_check(report: JobReport, check: Report) -> None:
    """Give the report of a run that ended well the verdict of its validation."""
    report.validation, report.verified = check.validation, check.verified
    report.warnings = list(dict.fromkeys([*report.warnings, *check.warnings]))
    if check.ok:
        report.summary += f" {check.summary}"
        return
    failure = StatusReport.failure("failed", check.summary, check.error_category, check.next_steps)
    report.summary = f"{check.summary} {report.summary}"
    for name in ("ok", "status", "error_category", "next_steps", "error_log", "error_summary"):
        setattr(report, name, getattr(failure, name))


def _judged(found: Measurements, run: StatusReport | None, answers: Answers, *, is_asked: bool) -> ResultsReport:
    """Takes `settled` from the quantities of a run that failed."""
    broken = [each.name for each in found.quantities if each.last is None]
    own_words = "" if is_asked or (answers.sentence and not found.quantities) else _in_words(found)
    summary = f"{answers.sentence} {own_words}".strip()
    if run and _was_cut_short(run) and not broken and (found.quantities or answers.quantities):
        report = ResultsReport.model_validate(run.model_dump(include=set(StatusReport.model_fields)))
        report.summary = f"The run was stopped before its end. Its numbers so far: {summary} {report.summary}"
        return report
    if (run and run.ok is False) or broken:
        for quantity in (*found.quantities, *answers.quantities):
            quantity.settled = False
        if run and run.ok is False:
            report = ResultsReport.model_validate(run.model_dump(include=set(StatusReport.model_fields)))
        else:
            step = "Find where the values begin to grow, in the plot and in the solver's log."
            report = ResultsReport.failure("failed", f"{broken[0]} is no longer a number.", "divergence", [step])
        has_numbers = found.quantities or answers.quantities
        lead = "The run failed, so don't rely on its numbers." if has_numbers else "The run failed."
        report.summary = f"{lead} {report.summary}"
        return report
    report = ResultsReport(ok=run.ok if run else True, status=run.status if run else None, summary=summary)
    if report.ok is None:
        report.summary = f"The run has not ended. {report.summary}"
        report.next_poll_seconds = run.next_poll_seconds if isinstance(run, JobReport) else None
    elif is_asked:
        report.next_steps = []
    elif not found.quantities:
        report.next_steps = [] if found.warnings or answers.quantities else [_ADD_ONE]
    elif unsettled := [each.name for each in main_quantities(found.quantities) if not each.settled]:
        report.next_steps = [advice_on_settling(unsettled[0], getattr(run, "ended_by", None) == "converged")]
    if len(found.quantities) > _FIT_IN_A_REPLY:
        report.next_steps.append("Only the main quantities fit in a reply. Ask for others by their names.")
    return report


def _was_cut_short(run: StatusReport) -> bool:
    """By a time limit, a cancel or a lost node, which say nothing against the steps that the solver took."""
    progress = run.model_dump().get("progress")
    return run.error_category == "scheduler" and bool(progress) and (progress["percent"] or 0) < 100


def _in_words(found: Measurements) -> str:
    if not found.quantities:
        return "No function object has written a number."
    main = "; ".join(f"{each.name}: {each.in_words()}" for each in main_quantities(found.quantities))
    settled = sum(bool(each.settled) for each in found.quantities)
    return f"{main}. Settled: {settled} of {len(found.quantities)}."


def _add_files(
    report: ResultsReport, found: Measurements, answers: Answers, case: PurePath, asked: Sequence[str], is_named: bool
) -> None:
    if not found.quantities and not answers.panels:
        return
    folder = output_folder("results", case, *asked)
    curves = write_files(answers, folder)
    if found.quantities:
        write_csv({each.name: found.histories[each.name] for each in found.quantities}, folder / "history.csv")
        plotted = found.quantities[:_MOST_PLOTTED] if is_named else main_quantities(found.quantities)
        title = f"History: {case.name}" if case.name.isascii() else "History"
        title += " (the run FAILED)" if report.ok is False and report.validation is None else ""
        write_plot(plotted, found.histories, title, folder / "history.png")
    # What was asked for comes first.
    tables = [
        each.table_path or str(folder / "history.csv")
        for each in report.quantities
        if each.table_path or each.name in found.histories
    ]
    history = [str(folder / "history.png")] if found.quantities else []
    report.table_path = tables[0]
    report.images = [*history, *curves] if report.quantities[0].name in found.histories else [*curves, *history]
