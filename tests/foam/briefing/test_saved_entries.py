"""A fix and its run in one call."""

import os
import re
from pathlib import Path

import pytest

from runback.errors import WrongCall
from runback.foam.workload import saving
from runback.foam.workload.planning import plan_first_job
from runback.foam.workload.terms import CaseChoices
from tests.foam.cases import edit
from tests.foam.jobs.support import cavity, contents, finished, submit

END, NU = "system/controlDict:endTime", "constant/transportProperties:nu"


@pytest.fixture
def case(tmp_path):
    return cavity(tmp_path / "case")


def save(case, entries, **more):
    choices = CaseChoices(set_entries=entries, save_entries=True, **more)
    return saving.plan_and_save(case, choices, lambda chosen: plan_first_job(case, chosen, []))


def test_one_call_saves_and_runs_and_its_repeat_finds_the_job(hpc, tmp_path):
    case = cavity(tmp_path / "case", "until [ -e go ]; do sleep 0.05; done\nblockMesh > log.m\nicoFoam > log.icoFoam")
    call = {"set_entries": {END: 0.25, "system/fvSchemes:+wallDist": "{ method meshWave; }"}, "save_entries": True}
    job, again = (submit(case, check=True, **call) for _ in range(2))
    Path(job["remote_case_dir"], "go").touch()
    assert f"{END} 0.5 -> 0.25" in job["warnings"][0]
    assert again["job_id"] == job["job_id"]
    assert "at time 0.25" in finished(job)["summary"]
    assert "continue_from" in submit(case, check=True, continue_from=job["remote_case_dir"], **call)["summary"]


def test_entries_are_saved_only_once_the_trial_has_passed(hpc, case):
    call = {"check": True, "trial": "before", "save_entries": True}
    before = contents(case)
    refusal = submit(case, set_entries={"0/U:boundaryField/lid/value": "uniform (1000 0 0)"}, **call)
    assert (refusal["trial"]["passed"], contents(case)) == (False, before)
    assert any("No entry was saved" in warning for warning in refusal["warnings"])

    job = submit(case, set_entries={END: 0.25}, **call)
    assert job["trial"]["passed"]
    assert f"{END} 0.5 -> 0.25" in job["warnings"][0]
    assert not any("No entry" in warning for warning in job["warnings"])
    assert "endTime 0.25" in (case / "system/controlDict").read_text()
    assert "at time 0.25" in finished(job)["summary"]


def test_only_the_value_changes_and_the_old_file_is_kept(case):
    control = case / "system/controlDict"
    before = b"\xef\xbb\xbf" + control.read_bytes().replace(b"0.5;", "0.5; // 秒".encode()).replace(b"\n", b"\r\n")
    control.write_bytes(before)
    control.chmod(0o640)
    plan = save(case, {END: 2})
    assert control.read_bytes() == before.replace(b"endTime 0.5", b"endTime 2")
    assert control.stat().st_mode & 0o777 == 0o640
    assert Path(re.search(r"are in (.*)\.$", plan.changed_source)[1], "system/controlDict").read_bytes() == before
    assert plan.identity == plan_first_job(case, CaseChoices(), []).identity


def test_a_case_that_fails_the_check_stays_and_the_reply_has_the_entries_to_add(case):
    edit(case / "system/fvSchemes", "div(phi,U)", "div(phi,other)")
    edit(case / "system/fvSolution", "PISO", "OTHER")
    before = contents(case)
    refusal = save(case, {END: 2})
    assert contents(case) == before
    assert "No entry was saved." in refusal.warnings
    assert "system/fvSchemes:+divSchemes/div(phi,U)" in refusal.next_steps[0]
    with pytest.raises(WrongCall, match="the check"):
        save(case, {END: 2}, check=False)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_shared_file_stops_the_whole_edit(case, link):
    shared = (case / "constant/transportProperties").rename(case.parent / "shared")
    link(shared, case / "constant/transportProperties")
    before = contents(case)
    with pytest.raises(WrongCall, match="shared through a link"):
        save(case, {END: 2, NU: 0.02})
    assert contents(case) == before


def test_a_write_that_fails_undoes_the_others(case, monkeypatch):
    before, write = contents(case), saving.write_private

    def full_disk(path, content):
        if path == case / "constant/transportProperties":
            raise OSError("full")
        write(path, content)

    monkeypatch.setattr(saving, "write_private", full_disk)
    with pytest.raises(OSError, match="full"):
        save(case, {END: 2, "system/new:+a": 1, NU: 0.02})
    assert contents(case) == before
