"""Judge a script's run from its evidence."""

import re
import signal
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from runback import process
from runback.guest.printed import HID_A_DEATH, WORKER_DIED
from runback.python import advice, pictures, whereabouts
from runback.python.notebook import in_cell
from runback.python.plan import RunPlan
from runback.python.record import RunEvidence, Tests
from runback.python.reports import RunReport, WrittenFile
from runback.python.script import Script
from runback.report import Location

_WINDOWS_CRASHES = range(0xC0000000, 0xD0000000)
_WINDOWS_ABORT = 3
_WINDOWS_CAUSES = {
    _WINDOWS_ABORT: "abort()",
    0xC0000005: "an access violation",
    0xC00000FD: "a stack overflow",
    0xC0000135: "a missing DLL",
    0xC000013A: "Ctrl-C",
    0xC0000374: "a corrupted heap",
    0xC0000409: "abort()",
}
_PYTEST_FOUND_NONE = 5
_MOST_FILES = 40
_MOST_WARNINGS = 10
_WORKER_DIED = re.compile(f"{WORKER_DIED}|{HID_A_DEATH}")
_FRAME = re.compile(r'^  File "(.+)", line (\d+),? in ', re.MULTILINE)
_TRACEBACK_HEAD = re.compile(
    r"(?m)(?<!\| )(?<!Group )(?:  \+ Exception Group )?Traceback \(most recent call last\):\r?$"
)
_UNITTEST_TOTAL = re.compile(r"(?m)^Ran \d+ tests? in [\d.]+s\s+(OK|FAILED \(.*\))")
_CHAINED = ("another exception occurred:", "direct cause of the following exception:")


class _Failure(NamedTuple):
    category: str
    summary: str
    place: Location | None = None
    steps: Sequence[str] = ()


def judge(evidence: RunEvidence, plan: RunPlan, script: Script) -> RunReport:
    finished, end = evidence.finished, evidence.end or {}
    failure = _failure(evidence, plan, script)
    report = RunReport(
        ok=failure is None,
        summary=failure.summary if failure else "",
        exit_code=_exit_code(evidence),
        stdout_tail=finished.stdout,
        stderr_tail=finished.stderr,
        elapsed_ms=round(finished.elapsed_s * 1000),
        validation=end.get("validation"),
        python_debug=end.get("python_debug"),
        warnings=list(end.get("warnings", [])),
        failed_tests=[each.name for each in evidence.tests.failed] if evidence.tests else [],
    )
    if failure:
        report.error_category, report.error_location = failure.category, failure.place
        report.next_steps = list(failure.steps[:2])
        if _raised(evidence):
            _add_exception(report, end, plan)
    else:
        _add_success(report, evidence, script)
    _add_outputs(report, evidence)
    _add_whereabouts(report, evidence)
    if script.is_notebook:
        _add_cell(report, evidence)
    return report


def _add_whereabouts(report: RunReport, evidence: RunEvidence) -> None:
    finished, outputs = evidence.finished, evidence.outputs
    report.cpu_s = _largest(finished.cpu_s, outputs.get("cpu_s"), digits=3)
    report.peak_memory_mb = _largest(finished.peak_memory_mb, outputs.get("peak_memory_mb"), digits=1)
    was_stopped = finished.timed_out or finished.cancelled or outputs.get("terminated")
    whereabouts.add_whereabouts(report, outputs.get("stacks", []) if was_stopped else [], outputs.get("hot_lines", []))
    whereabouts.add_code(report)
    report.error_location = whereabouts.standing_at(report.stacks) or report.error_location
    report.summary += whereabouts.in_words(report.stacks, "was")
    if was_stopped and outputs.get("failed_tasks"):
        report.summary += f" {outputs['failed_tasks']}"


def _largest(*figures: float | None, digits: int) -> float | None:
    """The system's count and the script's own each miss something, and neither is ever too high."""
    return round(max(filter(None, figures), default=0), digits) or None


def _add_cell(report: RunReport, evidence: RunEvidence) -> None:
    report.error_values = [in_cell(frame) for frame in report.error_values]
    if report.error_location:
        report.error_location = Location.model_validate(in_cell(report.error_location.model_dump()))
    if not report.ok and (cell := evidence.outputs.get("cell")):
        report.failed_cell = cell
        report.summary = f"{report.summary.rstrip('.')}. That was in cell {cell}."


def _add_success(report: RunReport, evidence: RunEvidence, script: Script) -> None:
    end, stderr = evidence.end or {}, evidence.finished.stderr
    if "Traceback (most recent call last):" in stderr:
        report.warnings.append("It exited with 0 but printed a traceback. See stderr_tail.")
    ran = f"{script.name} ran to its end in {evidence.finished.elapsed_s:.2f} s"
    if evidence.finished.interrupted:
        report.summary = f"{script.name} got a Ctrl-C and exited with 0, so it may not have done all its work."
    elif evidence.end is None:
        report.summary = f"{script.name} put another program in its place, which exited with 0."
    elif _WORKER_DIED.search(stderr):
        report.summary = f"{ran}, but one of its threads or processes died, so its result can't count as verified."
    elif failures := evidence.outputs.get("worker_failures"):
        report.summary = (
            f"{ran}, but some of its work failed or can't be seen, so it can't count as verified. See warnings."
        )
        report.warnings += failures
    elif "Task exception was never retrieved" in stderr:
        report.summary = f"{ran}, but one of its tasks died, so its result can't count as verified."
    elif end.get("doubt"):
        report.summary = f"{ran}, but its validation can't be trusted. See warnings."
    elif end.get("verified"):
        report.verified = True
        report.summary = f"{ran}, and its validation passed."
        if Path(end["source"]) not in (script.file, *script.sources):
            whose = Path(end["source"]).name
            report.summary = f"{ran}. The validation in {whose}, which it imports, passed. It has none of its own."
    elif evidence.tests and not evidence.tests.ran:
        report.summary = f"{ran}, but it ran no test."
    elif tests := evidence.tests:
        skipped = f", {tests.skipped} skipped" if tests.skipped else ""
        report.summary = f"{ran}: {_count(tests.passed, 'test')} passed{skipped}, and none failed."
    elif script.only_defines_tests():
        report.summary = f"{ran}, but it only defines tests, and none of them was run."
        report.next_steps = [advice.for_test_file(script)]
    else:
        report.summary = f"{ran}. It has no VALIDATION_REPORT, so nothing shows that it is right."


def _add_exception(report: RunReport, end: dict[str, Any], plan: RunPlan) -> None:
    module = end["missing_module"]
    report.traceback_tail = end["traceback_tail"]
    report.stderr_tail = _without_traceback(report.stderr_tail, end["traceback_tail"])
    report.error_values = end.get("error_values", [])
    report.unresolved_imports = (
        [module] if module and advice.is_unknown(module, plan) and not end.get("missing_extra") else []
    )


def _without_traceback(stderr: str, traceback: str) -> str:
    """Take out the last traceback, with those chained to it, if it is the one that `traceback_tail` holds."""
    heads = [found.start() for found in _TRACEBACK_HEAD.finditer(stderr)]
    known = set(traceback.splitlines())
    last_line = traceback.strip().rpartition("\n")[2][:200]
    if not heads or last_line not in stderr[heads[-1] :]:
        return stderr
    while len(heads) > 1 and stderr[: heads[-1]].rstrip().endswith(_CHAINED):
        heads.pop()
    ours = (" ", "Traceback (most", "During handling", "The above exception", last_line)
    lines = stderr[heads[-1] :].splitlines(keepends=True)
    rest = (line for line in lines if line.strip() and line.rstrip("\r\n") not in known and not line.startswith(ours))
    return stderr[: heads[-1]] + "".join(rest)


def _add_outputs(report: RunReport, evidence: RunEvidence) -> None:
    outputs = evidence.outputs
    files = [WrittenFile(**each) for each in outputs.get("files", [])]
    written = [each.path for each in files if each.path.lower().endswith(pictures.SUFFIXES) and each.bytes]
    report.images = [*(str(evidence.folder / name) for name in outputs.get("figures", [])), *written][:_MOST_FILES]
    report.package_versions = outputs.get("packages", {})
    report.warnings += [_warning(**each) for each in outputs.get("warnings", [])[:_MOST_WARNINGS]]
    report.warnings += [f"A figure was not kept: {why}" for why in dict.fromkeys(outputs.get("figures_lost", []))]
    if outputs.get("pages"):
        report.warnings.append("A plotly figure is no picture. Its page is in files_written, to open in a browser.")
    report.files_written = files
    if len(files) > _MOST_FILES:
        report.files_written = [*files[: _MOST_FILES // 2], *files[-_MOST_FILES // 2 :]]
        count = len(files) + outputs["more_files"]
        report.warnings.append(f"It wrote about {count} files. files_written has the first and the last of them.")


def _warning(category: str, message: str, place: dict[str, Any] | None) -> str:
    where = f" at {Path(place['file']).name}:{place['line']}" if place else ""
    return f"{category}{where}: {' '.join(message.split())}"


def _exit_code(evidence: RunEvidence) -> int | None:
    """None if we stopped the script. Another's SIGTERM counts as its end, however the clean-up went."""
    finished = evidence.finished
    if finished.timed_out or finished.cancelled:
        return None
    return -signal.SIGTERM if evidence.outputs.get("terminated") else finished.exit_code


def _raised(evidence: RunEvidence) -> bool:
    """Whether an exception ended it. pytest leaves that of its last failed test in the same place."""
    code, outputs = _exit_code(evidence), evidence.outputs
    is_exit = (code or (code == 0 and outputs.get("uncaught"))) and not _crashed(evidence)
    return bool(is_exit) and "error_category" in (evidence.end or {}) and not evidence.tests


def _crashed(evidence: RunEvidence) -> bool:
    code = _exit_code(evidence) or 0
    if code in process.ENDED_BY_CTRL_C and evidence.outputs.get("uncaught"):  # Python's way to end on that exception.
        return False
    aborted = code == _WINDOWS_ABORT and "Fatal Python error: Aborted" in evidence.finished.stderr
    return code < 0 or code in _WINDOWS_CRASHES or (aborted and evidence.end is None)


def _failure(evidence: RunEvidence, plan: RunPlan, script: Script) -> _Failure | None:
    finished, end = evidence.finished, evidence.end or {}
    place = Location(**end["error_location"]) if end.get("error_location") else None
    last_line = process.last_line(finished.stderr)[:300]
    if finished.cancelled:
        summary = f"{script.name} was stopped on request after {finished.elapsed_s:.1f} s, with its child processes."
        return _Failure("cancelled", summary, place)
    if finished.timed_out:
        summary = f"{script.name} was stopped after {finished.elapsed_s:.1f} s, together with its child processes."
        first = advice.FOR_DEAD_WORKER if _WORKER_DIED.search(finished.stderr) else []
        return _Failure("timeout", summary, place, [*first, *advice.BY_CATEGORY["timeout"]])
    if _crashed(evidence):
        return _crash(evidence, place, plan, script)
    if evidence.tests and (failure := _failed_tests(evidence.tests, finished.exit_code, plan)):
        return failure
    if _raised(evidence):
        return _exception(end, place, plan, script)
    if end.get("failure"):
        place = place or Location(file=end["source"])
        return _Failure("validation_error", end["failure"], place, advice.BY_CATEGORY["validation_error"])
    if not evidence.tests and (failure := _tests_run_by_script(evidence, plan, script)):
        return failure
    if evidence.end is None and (steps := advice.for_full_disk(finished.stderr[-2000:])):
        summary = f"The disk is full, so nothing shows how {script.name} ended. Its status was {finished.exit_code}."
        return _Failure("runtime_error", summary, steps=steps)
    if finished.exit_code != 0 and script.module and "No module named" in last_line:
        steps = advice.for_missing_package(script.module, last_line, plan)
        return _Failure("import_error", f"{script.name} can't be run: {last_line.partition(': ')[2]}", steps=steps)
    if finished.exit_code != 0:
        summary = f"{script.name} exited with status {finished.exit_code}" + (f": {last_line}" if last_line else ".")
        return _Failure("runtime_error", summary, place)
    if lost := evidence.outputs.get("status_lost"):
        return _Failure(
            "runtime_error", f"{script.name} exited with {lost[0]}, which the system cuts down to 0.", place
        )
    if evidence.end is None and not evidence.outputs.get("replaced_itself"):
        summary = f"{script.name} gave status 0 without Python shutting down, so it may not have reached its end."
        return _Failure("runtime_error", summary, steps=advice.FOR_SILENT_END)
    return None


def _exception(end: dict[str, Any], place: Location | None, plan: RunPlan, script: Script) -> _Failure:
    category, message = end["error_category"], end["error_message"]
    summary = f"{script.name} failed with {' '.join(message.split())}"
    if steps := advice.for_package_run_as_script(message, end["missing_module"], script):
        return _Failure("import_error", summary, place, steps)
    extra = advice.for_missing_extra(end.get("missing_extra"))
    if steps := [*extra, *advice.for_missing_package(end["missing_module"], message, plan)]:
        return _Failure("import_error", summary, place, extra or steps)
    if re.match(r"\w*MemoryError", message):
        return _Failure(category, summary, place, advice.FOR_MEMORY)
    steps = advice.for_full_disk(message) or advice.for_undecodable(message)
    return _Failure(category, summary, place, steps or advice.BY_CATEGORY.get(category, advice.FOR_ANY_EXCEPTION))


def _failed_tests(tests: Tests, exit_code: int, plan: RunPlan) -> _Failure | None:
    if exit_code == _PYTEST_FOUND_NONE:
        return _Failure("input_error", "pytest found no test to run.", steps=advice.FOR_NO_TESTS)
    if tests.skipped and not tests.ran:
        return _Failure("input_error", "pytest skipped every test, so none was run.", steps=advice.FOR_SKIPPED_TESTS)
    if not tests.failed:
        return None
    first = tests.failed[0]
    summary = f"{_count(len(tests.failed), 'test')} failed, and {tests.passed} passed. {first.name}: {first.message}"
    missing = re.search(r"No module named '([\w.]+)'", first.message)
    if missing and (steps := advice.for_missing_package(missing[1], first.message, plan)):
        return _Failure("import_error", summary, first.place, steps)
    return _Failure("validation_error", summary, first.place, advice.FOR_FAILED_TESTS)


def _tests_run_by_script(evidence: RunEvidence, plan: RunPlan, script: Script) -> _Failure | None:
    """`pytest.main()` and unittest's runners return their failures, and a script may go on to exit with 0."""
    stderr = evidence.finished.stderr
    totals = [*evidence.outputs.get("tests_failed", []), *_UNITTEST_TOTAL.findall(stderr)[-1:]]  # The last of a child.
    if not totals or totals[0] == "OK":
        return None
    summary = f"The tests that {script.name} ran did not pass: {totals[0]}."
    return _Failure("validation_error", summary, _first_own_frame(stderr, plan, script), advice.FOR_TESTS_IN_SCRIPT)


def _first_own_frame(frames: str, plan: RunPlan, script: Script) -> Location | None:
    own = {str(file) for file in (script.file, *script.sources, *plan.scan.local_files)}
    # The fault handler writes paths with escapes.
    files = {spelling: file for file in own for spelling in (file, file.encode("ascii", "backslashreplace").decode())}
    for file, line in _FRAME.findall(frames):
        path, cell = re.findall(r"(.*?)(#\d+|)$", file)[0]
        if path in files:
            return Location(file=files[path] + cell, line=int(line))
    return None


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def _crash(evidence: RunEvidence, place: Location | None, plan: RunPlan, script: Script) -> _Failure:
    code = _exit_code(evidence) or 0
    causes = {-each: each.name for each in signal.Signals} | _WINDOWS_CAUSES
    cause = causes.get(code, f"status {code:#x}")
    newest_first = evidence.finished.stderr.rpartition("Fatal Python error")[2]
    steps = advice.BY_SIGNAL.get(cause, advice.BY_CATEGORY["crash"])
    if cause != "SIGTERM":  # Only after that does Python shut down, and tell the place itself.
        place = _first_own_frame(newest_first, plan, script)
    return _Failure("crash", f"{script.name} was killed by {cause}.", place, steps)
