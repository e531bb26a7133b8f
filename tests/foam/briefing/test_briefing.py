"""The check's tool tells what the files hold, and names what it leaves out."""

import json
import os
import time

from runback.foam.briefing import brief_case
from runback.foam.diagnosis.folder import diagnose_case
from runback.foam.overview.condensing import condensed, within
from tests.foam.cases import edit
from tests.foam.jobs.support import cavity

DIVERGED = """Exec   : icoFoam
Starting time loop
Time = 0.01
Courant Number mean: 0.7 max: 10.6
smoothSolver:  Solving for Ux, Initial residual = 0.2, Final residual = 7.3e+160, No Iterations 1000
#0  Foam::error::printStack(Foam::Ostream&) in /opt/foam/lib/libOpenFOAM.so
#1  Foam::sigFpe::sigHandler(int) in /opt/foam/lib/libOpenFOAM.so
#3  Foam::PCG::solve(Foam::Field<double>&) const in {}.so
Floating point exception
"""


def read(report):
    return report.for_model(report.for_caller(), {"case_path": report.case_path})


def test_an_ordinary_case_is_told_whole_and_briefly(tmp_path):
    text = read(brief_case(cavity(tmp_path / "case")))
    assert text["steps"] == "blockMesh; icoFoam"
    assert "(33 33 1)" in text["files"]["system/blockMeshDict"]
    assert "PISO{" in text["files"]["system/fvSolution"]
    assert text["extents"]["lid"] == "y 1"
    assert "U fixedValue (1 0 0)" in text["overview"]["patches"]["lid"]
    assert "last_run" not in text
    assert len(json.dumps(text, separators=(",", ":"))) < 2_200


def test_any_dictionary_is_shown_and_all_else_is_named(tmp_path):
    case = cavity(tmp_path / "case", "curl -u me:secret x\nblockMesh\nicoFoam")
    (case / "constant/heater").write_text('FoamFile { object heater; }\r\n// note\r\nzone { file "a//b  c"; }\r\n')
    (case / "constant/long").write_text("".join(f"key{n} {n};\n" for n in range(2_000)))
    (case / "constant/table.csv").write_text("1;2")
    (tmp_path / "private").write_text("key secret;")
    (case / "system/linked").symlink_to(tmp_path / "private")
    edit(case / "0/U", "noSlip;", "noSlip; phi other;")
    report = brief_case(case)
    assert report.files["constant/heater"] == 'zone{file "a//b  c"}'
    assert "{phi other}" in report.files["0/U"]
    assert {"Allrun", "constant/long", "constant/table.csv", "system/linked"} <= set(report.not_shown.split(", "))
    assert "secret" not in json.dumps(report.for_caller())


def test_long_lists_and_long_files_give_way_to_short_ones():
    assert condensed(f"points ({'(1 2 3) ' * 500}); n 2;").endswith("...);n 2")
    assert within({"a": "x" * 900, "b": "y" * 100}, 500) == {"a": "x" * 400 + " ...", "b": "y" * 100}


def test_an_earlier_run_is_told_and_leaves_the_verdict_alone(tmp_path):
    case = cavity(tmp_path / "case")
    (case / "log.icoFoam").write_text(DIVERGED.format("/opt/foam/lib/libOpenFOAM"))
    (case / "postProcessing/lift/0").mkdir(parents=True)
    (case / "postProcessing/lift/0/surfaceFieldValue.dat").write_text("# Time\tsum(p)\n1\t2\n2\t3.5\n")
    report = brief_case(case)
    assert report.ok
    assert all(words in report.last_run for words in ("diverged", "deltaT", "lift/sum(p) 3.5"))
    os.utime(case / "system/controlDict", (time.time() + 60,) * 2)
    later = brief_case(case).last_run
    assert "Edited since: system/controlDict" in later
    assert "deltaT" not in later


def test_a_stack_is_shown_only_for_a_library_of_the_users(tmp_path):
    case = cavity(tmp_path / "case")
    (case / "log.icoFoam").write_text(DIVERGED.format("/opt/foam/lib/libOpenFOAM"))
    text = read(diagnose_case(case))
    assert text["error_category"] == "divergence"
    assert ".so" not in json.dumps(text)
    assert "icoFoam: transient" in text["case_summary"]
    assert "deltaT" in text["error_lines"]
    (case / "log.icoFoam").write_text(DIVERGED.format("/home/me/lib/libMine"))
    assert "libMine.so (not OpenFOAM's own)" in read(diagnose_case(case))["error_log"]
