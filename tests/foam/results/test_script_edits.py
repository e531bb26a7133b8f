"""Whichever program edits a case's inputs during its job, no reply gives a value that never ran."""

from pathlib import Path

import pytest

from tests.foam.cases import write
from tests.foam.jobs.support import SERIAL, cavity, finished, submit, tool

pytestmark = pytest.mark.slow

NU, LID, END = "constant/transportProperties:nu", "0/U:boundaryField/lid/value", "system/controlDict:endTime"


def edited_by(tmp_path, lines, after=""):
    case = cavity(tmp_path / "case", SERIAL.replace("\n", f"\n{lines}\n") + f"\n{after}")
    write(case / "constant/transportProperties", "nu 0.01;")
    return case


def compared(this, other):
    report = tool("read_openfoam_results", job_id=this["job_id"], compare_with=other["job_id"], page=True)
    return report, {row["entry"]: (row["this"], row["other"]) for row in report["differences"]}


def test_a_program_that_nobody_knows_changes_a_property(local_cluster, tmp_path):
    case = edited_by(tmp_path, "perl -pi -e 's/0[.]01/0.05/' constant/transportProperties")
    plain, thinner = submit(case, check=True), submit(case, set_entries={NU: 0.03})
    caveat = f"The script changed {NU} to 0.05"
    assert finished(plain)["case_summary"].startswith(caveat)
    assert "script" not in " ".join(finished(thinner)["warnings"])
    report, rows = compared(plain, thinner)
    assert rows == {NU: ("0.05", "0.03")}
    assert caveat in Path(report["page_path"]).read_text()


def test_entries_that_the_script_overrules_are_named_also_after_a_continuation(local_cluster, tmp_path):
    case = edited_by(
        tmp_path, "cp -r 0.orig 0\nchangeDictionary > log.change\ncp system/controlDict.run system/controlDict"
    )
    (case / "0").rename(case / "0.orig")
    (case / "system/controlDict.run").write_text((case / "system/controlDict").read_text())
    write(case / "system/changeDictionaryDict", "U { boundaryField { lid { value uniform (0.5 0 0); } } }")
    plain, other = submit(case), submit(case, set_entries={LID: "uniform (0.8 0 0)", END: 10})
    finished(plain)
    assert f"the script changed {LID} to uniform (0.5 0 0), {END} to 0.5." in finished(other)["warnings"][0]
    report, rows = compared(other, plain)
    assert rows == {}
    assert f"{END}=0.5 from its script, in place of your 10" in report["summary"]
    longer = submit(case, continue_from=other["remote_case_dir"], set_entries={END: 1})
    warning = finished(longer)["warnings"][0]
    assert LID in warning and END not in warning
    assert compared(longer, plain)[1] == {END: ("1", "0.5"), "continued": ("restarted", "absent")}


@pytest.mark.parametrize(
    ("before", "after"),
    [("", "cp kept constant/transportProperties"), ("printf '// %40000s' . >> constant/transportProperties", "")],
    ids=["put back after the solver", "too large to keep"],
)
def test_what_the_solver_read_is_not_guessed_at(local_cluster, tmp_path, before, after):
    lines = "cp constant/transportProperties kept\nperl -pi -e 's/0[.]0./0.05/' constant/transportProperties"
    case = edited_by(tmp_path, f"{lines}\n{before}", after)
    plain, other = submit(case), submit(case, set_entries={NU: 0.03})
    finished(plain)
    assert f"Whether {NU} ran as you set it is not known" in finished(other)["warnings"][0]
    assert "rewrote constant/transportProperties" in " ".join(compared(other, plain)[0]["warnings"])
