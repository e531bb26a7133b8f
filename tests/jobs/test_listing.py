"""Finding one job among many."""

import json
import re
import shutil
import time
from datetime import UTC, datetime

import pytest

from runback.errors import WrongCall
from runback.jobs.dates import moment
from runback.jobs.listing import list_jobs
from runback.jobs.records import Record, Stage, open_records
from runback.settings import Cluster
from tests.foam.jobs.support import tool
from tests.support import reports

DAY = 86_400
NOW = datetime(2026, 3, 18, 15, 30)  # A Wednesday.


def recorded(*jobs):
    """Each is a job's case, and its other fields. They get the ids 1, 2 and so on."""
    cluster = Cluster(name="lab", user_host="lab", remote_base_dir="/scratch")
    with open_records() as records, records.transaction():
        for number, (case, fields) in enumerate(jobs, 1):
            folder = f"/scratch/case-{number:08}"
            places = {"source": str(case), "base": "/scratch", "folder": folder, "root": folder}
            rest = {"workload": "foam", "script": "Allrun", "fingerprint": "", "upload": "", "options": {}}
            fields = {"stage": Stage.SUBMITTED, **places, **rest, **fields}
            records.add(Record(token=f"{number:016}", job_id=str(number), cluster=cluster, **fields))


def ended(status):
    return {"stage": Stage.FINAL, "verdict": {"status": status, "result_bytes": 1}}


def ids(**filters):
    report = list_jobs(**filters)
    assert report.ok, report.summary
    return [int(job.job_id) for job in report.jobs]


def test_any_of_2000_jobs_of_one_case_and_day_is_reached_within_the_limit(tmp_path):
    recorded(*[(tmp_path, {"label": f"网格 {number}"}) for number in range(1, 2001)])
    first = tool("list_openfoam_jobs", case_path=tmp_path, since="1h")
    shown = len(first["jobs"])
    assert f"{2000 - shown} are left out" in first["summary"]
    skip = int(re.search(r"`skip` (\d+)", first["next_steps"][0])[1])
    second, last = tool("list_openfoam_jobs", skip=skip), tool("list_openfoam_jobs", skip=1995)
    listed = [int(job["job_id"]) for job in (*first["jobs"], *second["jobs"])]
    assert listed == list(range(2000, 2000 - len(listed), -1)) and len(listed) > shown > 20
    assert [job["job_id"] for job in last["jobs"]] == list("54321") and not last["next_steps"]
    assert all(len(json.dumps(reply)) <= 10_000 for reply in (first, second, last))
    assert ids(label="网格 7") == [7]


def test_long_entries_and_labels_are_cut_to_fit(tmp_path):
    entries = {f"system/fvSolution:key{number}": "(0 1 2) " * 500 for number in range(30)}
    recorded(*[(tmp_path, {"label": "长" * 3000, "details": {"set_entries": entries}})] * 3)
    reply = list_jobs().for_caller()
    assert len(reply["jobs"]) == 3 and len(json.dumps(reply)) <= 10_000
    assert reply["jobs"][0]["set_entries"]["…"] == "24 more"


def test_a_case_is_found_by_any_of_its_paths(tmp_path, monkeypatch):
    wing, gone = tmp_path / "runs" / "机翼", tmp_path / "runs" / "gone"
    for folder in (wing, gone, tmp_path / "runs" / "机翼2"):
        folder.mkdir(parents=True)
    (tmp_path / "link").symlink_to(wing)
    recorded((wing, {}), (tmp_path / "link", {}), (gone, {}), (tmp_path / "runs" / "机翼2", {}))
    shutil.rmtree(gone)
    monkeypatch.chdir(tmp_path)
    for typed in (str(wing), "runs/机翼/", "./runs/../runs/机翼", "link"):
        assert ids(case_path=typed) == [2, 1], typed
    assert ids(case_path="runs/gone") == ids(case_path="gone") == [3]
    assert ids(case_path="runs") == [4, 3, 2, 1]
    assert ids(case_path="机") == []
    assert str(gone) in list_jobs(case_path="other").summary


def test_a_label_is_a_glob_in_any_letter_case(tmp_path):
    recorded(*[(tmp_path, {"label": label}) for label in ("Fine Mesh", "细网格", "nu[0]", None, "fine")])
    assert ids(label="FINE*") == [5, 1]
    assert ids(label="fine") == [5]
    assert ids(label="＊网格") == [2]
    assert ids(label="nu[0]") == ids(label="nu[0]*") == [3]
    assert list_jobs(label="mesh").next_steps == ["To find it within a label, give *mesh*"]


def test_filters_combine_and_a_wrong_status_is_answered_with_the_right_ones(tmp_path):
    old = {"created": time.time() - 9 * DAY}
    recorded((tmp_path, ended("failed") | old), (tmp_path, ended("failed")), (tmp_path, ended("finished")), ("/b", {}))
    assert ids(status="Failed") == [2, 1]
    assert ids(status="failed, finished", since="last week") == [3, 2]
    assert ids(status="running") == [4]
    assert "may wait, run or have ended" in list_jobs(status="finished").warnings[0]
    code, (listed,) = reports("foam", "jobs", "--case", tmp_path, "--status", "failed", "--since", "8d")
    assert (code, [job["job_id"] for job in listed["jobs"]]) == (0, ["2"])
    code, (wrong,) = reports("foam", "jobs", "--status", "faild")
    assert code == 2 and "'failed'?" in wrong["summary"] and "submitted, finished, failed" in wrong["next_steps"][0]


@pytest.mark.parametrize(
    ("meant", "spellings"),
    [
        (datetime(2026, 3, 14), ["2026-03-14", "20260314", "2026/3/14", " 2026.3.14 ", "2026年3月14日", "Saturday"]),
        (datetime(2026, 3, 14), ["14.03.2026", "3/14/2026", "14 Mar 2026", "March 14, 2026"]),
        (datetime(2026, 3, 14, 9, 5), ["2026-03-14T09:05", "2026-03-14 9:05", "2026/3/14 09:05:00"]),
        (datetime(2026, 3, 14, 9, tzinfo=UTC), ["2026-03-14T09:00:00Z", "2026-03-14T17:00+08:00"]),
        (datetime(2026, 3, 17), ["yesterday", "昨天"]),
        (datetime(2026, 3, 18, 9), ["9:00", "today 09:00", "6.5h"]),
        (datetime(2026, 3, 11, 15, 30), ["7d", "7 days ago", "1w", "last week"]),
        (datetime(2026, 3, 1), ["2026-03"]),
    ],
)
def test_a_date_is_read_as_people_type_it(meant, spellings):
    assert {typed: moment(typed, NOW) for typed in spellings} == dict.fromkeys(spellings, meant.astimezone())


@pytest.mark.parametrize("typed", ["soon", "2026-02-30", "7", "25:00", "99999 months"])
def test_what_is_no_date_is_refused(typed):
    with pytest.raises(WrongCall, match="is not a date"):
        moment(typed, NOW)


def test_a_date_that_can_be_read_in_two_ways_is_refused():
    with pytest.raises(WrongCall, match="2026-02-03 or 2026-03-02"):
        moment("2/3/2026", NOW)


def test_running_is_said_to_count_as_submitted(tmp_path):
    recorded((tmp_path, ended("failed")))
    assert "No job is submitted (which stands for queued and running)" in list_jobs(status="running").summary
