"""What each release stored on the user's machine opens whole."""

import json
import shutil
from pathlib import Path

from runback.jobs.records import open_records
from tests.released.support import as_released, tool
from tests.support import reports


def test_every_job_is_listed_as_last_seen(stored):
    listed = as_released("jobs", tool("list_openfoam_jobs"))["jobs"]
    seen = {(Path(job["case_path"]).name, job.get("job_id")): job for job in listed}
    statuses = {}
    for job in stored.jobs:
        entry = seen[job["case"], job["job_id"]]
        assert entry["remote_case_dir"] == job["folder"]
        statuses.setdefault(job["case"], []).append(entry["status"])
    assert len(listed) == len(stored.jobs)
    assert statuses["finished"] == statuses["local"] == statuses["batched"] == ["finished"]
    assert statuses["failed"] == statuses["interrupted"] == ["failed"]
    assert statuses["continued"] == ["failed", "finished"]
    assert statuses["queued"] == statuses["running"] == statuses["unseen"] == ["submitted"]


def test_the_traces_are_judged_and_an_ended_one_repeats_its_report(stored):
    ended, still_open = (stored.root / "traces" / name for name in ("ended.json", "open.json"))
    _, verdicts = reports("foam", "judge", ended, still_open)
    assert [as_released("judge", verdict)["mistake"] for verdict in verdicts] == [None, "incomplete"]
    status, (report,) = reports("foam", "run", "--trace", ended)
    assert status == 0
    assert as_released("foam run", report)["verified"]
    assert report["job_id"] == stored.job("finished")["job_id"]


def test_an_evaluation_is_resumed_with_its_trials(stored):
    file = stored.root / "evaluation.json"
    before = json.loads(file.read_text())
    status, (report,) = reports("foam", "eval", "--limit", 3, "--resume", "--output", file)
    assert status == 0
    assert as_released("evaluation", report)["trials"] == 3
    assert json.loads(file.read_text())["results"][:2] == before["results"]


def test_a_grasshopper_project_replays_its_recorded_inputs_before_and_after_an_update(stored):
    project = stored.root / "project"
    own_files = [project / "runback.ghx", *project.glob("gh_scripts/*"), *project.glob("mymodules/*")]
    contents = [file.read_bytes() for file in own_files]

    def replayed():
        inputs = project / "_gh_debug" / "main.inputs.json"
        report = tool("recompute_and_read", project_root=project, headless=True, inputs_path=inputs)
        assert as_released("recompute", report)["ok"], report
        return [item["repr"] for branch in report["outputs_debug"][0]["paths_preview"] for item in branch["items"]]

    assert replayed() == ["4.0", "8.0"]
    assert reports("gh", "init", project)[0] == 0
    assert replayed() == ["4.0", "8.0"]
    assert [file.read_bytes() for file in own_files] == contents


def test_two_of_its_jobs_are_compared_as_far_as_their_records_go(stored):
    for job in stored.jobs:
        shutil.rmtree(job["folder"], ignore_errors=True)
    this, other = stored.job("continued"), stored.job("local")
    with open_records() as records:  # So that no cluster is asked.
        records.removed(records.having("folder", this["folder"]))
    report = tool("read_openfoam_results", remote_case_dir=this["folder"], compare_with=other["folder"], page=True)
    assert report["ok"], report
    assert {"entry": "continued", "this": "restarted", "other": "absent"} in report["differences"]
    assert f"Job {this['job_id']} is from an earlier release" in report["warnings"][0]
    assert "No start of this job is recorded" in Path(report["page_path"]).read_text(encoding="utf-8")
