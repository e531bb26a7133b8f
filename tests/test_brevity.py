"""The text that a model reads is short, and keeps every fact that it acts on."""

import json

import pytest

from runback.brevity import not_said
from runback.foam.check import check_case
from runback.foam.numbers.quantities import Quantity
from runback.foam.reports import CaseMonitorReport, abridge_numbers
from runback.grasshopper.reports import RecomputeReport
from runback.guest.grasshopper.previews import branch_preview, item_preview
from runback.python.request import RunRequest
from runback.python.run import run_script
from runback.report import Location, Report
from tests.foam.jobs.support import cavity

LOG = "\n".join(f"Time = {step}, with the residuals of that step" for step in range(12))


def read(report, **arguments):
    whole = report.for_caller()
    text = report.for_model(whole, arguments)
    assert whole == report.for_caller()
    return text


def test_the_verdict_is_always_there_and_the_summary_leads():
    assert list(read(Report(ok=None, summary="Wait.")).items()) == [
        ("summary", "Wait."),
        ("ok", None),
        ("verified", False),
    ]


def test_a_line_is_a_repeat_only_with_its_whole_numbers():
    lines = ["Its fields are of time 1.", "Its fields are of time 10.", "Its fields are of time 10.5.", "End"]
    assert not_said(lines, ["Warning: its fields are of time 10.5. End"]) == [lines[0], lines[1], "End"]


def test_a_failure_is_told_once():
    report = CaseMonitorReport.failure("failed", "The mesh has no patch outlet.", "mesh", ["Add it."])
    text = json.dumps(read(report.warned([report.summary])))
    assert text.count("no patch outlet") == text.count("Add it") == 1


@pytest.mark.parametrize(
    ("fields", "lines"),
    [
        ({"ok": True}, 0),
        ({"ok": None}, 4),
        ({"ok": False, "cause_is_sure": True}, 0),
        ({"ok": False, "cause_is_sure": False}, 12),
    ],
)
def test_the_log_is_for_a_running_job_and_an_unknown_cause(fields, lines):
    text = read(CaseMonitorReport(summary="So.", log_tail=LOG, **fields))
    assert text.get("log_tail", "").splitlines() == LOG.splitlines()[12 - lines :]


def test_numbers_keep_their_worth_and_what_is_no_number_shows():
    values = [0.00204668762375, 5401234.56789, 41.0, 0.0, 1.23456789e300, None]
    quantities = [Quantity(name="q", last=value, settled=False) for value in values]
    told = read(CaseMonitorReport(ok=True, summary="So.", quantities=quantities))["quantities"]
    assert [each["last"] for each in told] == [0.002046688, 5401234.568, 41, 0, 1.23456789e300, None]
    assert told[0] == {"name": "q", "last": 0.002046688, "settled": False}


def test_the_users_own_data_stays_as_it_is():
    own = {"rows": [], "found": None, "sum": 0.1 + 0.2}
    text = read(RecomputeReport(ok=True, summary="So.", python_debug=own, changed_outputs=[]))
    assert (text["python_debug"], text["changed_outputs"]) == (own, [])


def test_an_output_shows_its_items_and_how_many_are_missing():
    def output(count, items):
        branch = branch_preview("{0}", count, items, lambda item: item_preview("int", repr(item), item))
        return {"name": "a", "nickname": "a", "volatile_data_count": count, "path_count": 1, "paths_preview": [branch]}

    report = RecomputeReport(ok=True, summary="So.", outputs_debug=[output(9, [3, None]), output(0, [])])
    long, empty = read(report)["outputs_debug"]
    assert long["paths_preview"] == [{"path": "{0}", "count": 9, "items": ["3", None], "omitted_count": 7}]
    assert empty["volatile_data_count"] == 0


def test_a_broken_case_shows_its_faulty_line(tmp_path):
    case = cavity(tmp_path / "case")
    (case / "0/U").write_text((case / "0/U").read_text().replace("lid", "lidd"))
    text = read(check_case(str(case)), case_path=str(case))
    assert f"{text['error_location']['line']}: lidd" in text["error_lines"]
    assert json.dumps(text).count("no condition for patch") == 1
    assert "case_path" not in text


def test_a_short_file_is_quoted_whole_where_the_line_is_not_known(tmp_path):
    case = cavity(tmp_path / "case")
    report = CaseMonitorReport(ok=False, summary="So.", case_path=str(case), error_location=Location(file="0/U"))
    lines = read(report)["error_lines"]
    assert "dimensions" in lines.partition("\n")[0]
    assert "type empty;" in lines
    (case / "0/U").write_text((case / "0/U").read_text() + "more 1;\n" * 100)
    assert "error_lines" not in read(report)


@pytest.mark.parametrize("file", ["../secret", "system/../../secret", "{outside}", "Allrun"])
def test_only_the_cases_dictionaries_are_quoted(tmp_path, file):
    case = cavity(tmp_path / "case")
    (outside := tmp_path / "secret").write_text("key\n")
    place = Location(file=file.format(outside=outside), line=1)
    assert "error_lines" not in read(
        CaseMonitorReport(ok=False, summary="So.", case_path=str(case), error_location=place)
    )


def test_a_hung_script_shows_its_line_and_names_its_folder_once(tmp_path):
    (script := tmp_path / "hang.py").write_text("import queue\nqueue.Queue().get()  # hunter2222\n")
    report = run_script(RunRequest(script_path=str(script), timeout_s=3, env_vars={"KEY": "hunter2222"}))
    text = read(report, script_path=str(script))
    assert text["stacks"][0]["frames"][0]["code"] == "queue.Queue().get() # <hidden>"
    assert json.dumps(text).count(tmp_path.name) == 1
    assert "stderr_tail" not in text


@pytest.mark.parametrize("own", [{"name": "mass", "error": None}, {"error": 0.1}, "no error in the mass balance"])
def test_a_check_in_the_users_own_shape_is_passed_over(own):
    checks = [own, {"name": "dp", "error": 0.012}]
    data = {"ok": True, "summary": "Done.", "verified": True, "validation": {"passed": True, "checks": checks}}
    abridge_numbers(data)
    assert data["validation"] == "passed, off by: dp 1.2%"
