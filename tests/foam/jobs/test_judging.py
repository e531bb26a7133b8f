"""The monitor judges a real job by what came out of it, as `foam diagnose` does."""

import pytest

from runback.foam.diagnosis.folder import diagnose_folder
from tests.foam.jobs.support import SERIAL, cavity, download, ended, finished, remote, submit

pytestmark = pytest.mark.usefixtures("local_cluster")


@pytest.mark.parametrize(
    ("script", "controls", "status", "says"),
    [
        (f"mkdir out; {SERIAL}; setFields &> out/a.txt; true", {}, "failed", "setFields failed"),
        ("mkdir out; blockMesh; setFields > out/2 2>&1; icoFoam", {}, "failed", "setFields failed"),
        ("blockMesh; setFields &> /dev/null; icoFoam", {}, "failed", "setFields failed"),
        ("{ blockMesh; setFields; } > /dev/null 2>&1; icoFoam", {}, "failed", "setFields failed"),
        ("blockMesh &> /dev/null; if setFields &> /dev/null; then :; fi; icoFoam", {}, "finished", "no step failed"),
        (f"{SERIAL}; gzip log.icoFoam", {"stopAt": "writeNow"}, "finished", "stopped by stopAt writeNow"),
        (SERIAL, {"writeInterval": 1}, "finished", "holds no field"),
        ("blockMesh; [ -f never ] || exit 0; icoFoam", {}, "failed", "no log shows that its icoFoam ran"),
    ],
    ids=[
        "any name",
        "a number",
        "silenced",
        "a silenced block",
        "only asked",
        "packed and stopped",
        "no field",
        "no solver",
    ],
)
def test_the_monitor_and_the_folder_agree(tmp_path, script, controls, status, says):
    job = submit(cavity(tmp_path / "case", script, **controls))
    report = ended(job)
    assert report["status"] == status
    assert says in report["summary"]
    folder = diagnose_folder(remote(job), "COMPLETED", 0)
    assert folder.summary == report["summary"]
    assert folder.cause_is_sure is report["cause_is_sure"]
    assert folder.ended_by == report["ended_by"]


def test_a_run_that_died_in_the_middle_of_a_long_log_is_found(tmp_path):
    noise = "yes 'some output of a function object' | head -n 100000"
    script = f"blockMesh; (icoFoam; {noise}; icoFoam -case none; {noise}; icoFoam) &> log.icoFoam"
    report = ended(submit(cavity(tmp_path / "case", script, endTime=5)))
    assert report["status"] == "failed"
    assert "none" in report["error_log"]


def test_a_script_that_runs_another_case_has_failed(tmp_path):
    other = cavity(tmp_path / "oldcase")
    report = ended(submit(cavity(tmp_path / "case", f"elsewhere={other}; cd $elsewhere; blockMesh; icoFoam")))
    assert report["status"] == "failed"
    assert f"ran in another folder, {other}" in report["summary"]


def test_a_script_may_stage_its_work_in_a_scratch_folder(tmp_path):
    staging = f'home=$PWD; cp -r . {tmp_path}/work; cd {tmp_path}/work; {SERIAL}; cp -r 0.* log.* "$home"'
    assert finished(submit(cavity(tmp_path / "case", staging)))["warnings"] == []


def test_a_validation_that_was_added_or_edited_after_the_submit_runs(tmp_path):
    case = cavity(tmp_path / "case")
    job = submit(case)
    finished(job)
    (case / "validate.py").write_text('VALIDATION_REPORT = {"passed": True}')
    assert download(job, wait_s=120)["verified"]
    job = submit(case, resubmit=True)
    finished(job)
    (case / "validate.py").write_text('VALIDATION_REPORT = {"passed": False}')
    results = download(job, wait_s=120)
    assert results["error_category"] == "validation_error"
    assert "validate.py has changed since the submit" in results["warnings"][0]
    (case / "validate.py").unlink()
    results = download(job, wait_s=120)
    assert results["verified"]
    assert "as they were sent" in results["warnings"][0]
