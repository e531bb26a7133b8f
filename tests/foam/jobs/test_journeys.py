"""Whole runs on the real cluster, from submit to picture, as an agent and a person make them."""

import json
import shutil
from pathlib import Path

import pytest

from runback.foam.compute.entries import read_compute_file
from tests.foam.jobs.support import (
    SERIAL,
    all_ended,
    cavity,
    contents,
    download,
    finished,
    monitor,
    remote,
    submit,
    submit_many,
    tool,
)
from tests.support import ROOT, reports, runback, stdio_client


@pytest.mark.anyio
@pytest.mark.parametrize(("example", "tasks"), [("cavity", 1), ("cavity_parallel", 2)])
async def test_an_example_goes_from_submit_to_picture(hpc, tmp_path, example, tasks):
    case = shutil.copytree(ROOT / "examples" / example, tmp_path / example)
    before = contents(case)
    async with stdio_client("--tools", "foam") as client:

        async def call(name, **arguments):
            return (await client.call_tool(name, arguments)).structured_content

        job = await call("upload_and_submit_openfoam_case_on_hpccube", case_path=str(case))
        assert job["status"] == "submitted"
        assert job["ok"] is None
        assert job["tasks"] == tasks
        assert 30 <= job["next_poll_seconds"] < 300
        assert "error_log" not in job
        assert hpc.slurm("squeue", "-h", "-t", "all", "-j", job["job_id"], "-o", "%C") == str(tasks)
        names = {name: job[name] for name in ("remote_case_dir", "job_id")}
        end = await call("monitor_openfoam_case_on_hpccube", **names, wait_s=200)
        assert end["status"] == "finished", end
        assert end["ok"] is True, end
        assert end["verified"] is False, end
        assert end["result_bytes"] > 100_000
        results = await call("download_openfoam_case_from_hpccube", remote_case_dir=job["remote_case_dir"], wait_s=200)
        assert results["status"] == "downloaded", results
        assert results["verified"] is True, results
        picture = await client.call_tool("visualize_openfoam_case", {"local_path": results["local_path"]})
    assert picture.structured_content["status"] == "launched"
    assert "image" in {block.type for block in picture.content}
    assert contents(case) == before
    assert not Path(results["local_path"]).is_relative_to(case)


def test_in_a_batch_one_bad_case_stops_no_other(hpc, tmp_path):
    good = cavity(tmp_path / "good")
    # Each returns 0 over its dead solver.
    dead = [cavity(tmp_path / f"dead{n}", f"rm 0/p\n{SERIAL}\ntrue") for n in range(3)]
    refused = cavity(tmp_path / "refused", f"#SBATCH -p nowhere\n{SERIAL}")
    batch = submit_many([good, tmp_path / "absent", refused, *dead])
    assert [job["status"] for job in batch["jobs"]] == ["submitted", "error", "failed", *["submitted"] * 3]
    assert "partition" in batch["jobs"][2]["error_log"]
    end = all_ended(batch)
    assert [job["case_path"] for job in end["grouped"]["finished"]] == [str(good)]
    first, *others = end["grouped"]["failed"]
    assert "0/p" in first["error_log"]
    assert {job["error_log"] for job in others} == {f"As job {first['job_id']}."}
    assert end["failures"][0]["count"] == 3
    assert end["failures"][0]["error_category"] == "missing_file"
    results = download(end["grouped"]["finished"][0])
    assert tool("visualize_openfoam_case", local_path=results["local_path"], fields=["U"])["status"] == "launched"


def test_the_flame_and_its_mechanism_go_from_check_to_profile(hpc, tmp_path):
    case = shutil.copytree(ROOT / "examples" / "flame", tmp_path / "my flames" / "flame")
    mechanisms = shutil.copytree(ROOT / "examples" / "mechanisms", tmp_path / "my flames" / "mechanisms")
    job = submit(case, check=True, extra_paths=[mechanisms], compute=read_compute_file(case / "compute.toml"))
    finished(job)
    results = download(job, wait_s=200)
    assert results["verified"], results
    assert tool("visualize_openfoam_case", local_path=results["local_path"])["images"]


def test_the_check_stops_a_submit_unless_it_is_turned_off(hpc, tmp_path):
    case = cavity(tmp_path / "case")
    (case / "0" / "U").unlink()
    refusal = submit(case, check=True)
    assert refusal["status"] == "failed"
    assert refusal["error_category"] == "missing_file"
    assert hpc.jobs() == []
    assert submit(case, check=False)["status"] == "submitted"


def test_the_blocking_tool_runs_a_case_without_allrun(hpc, tmp_path):
    end = tool("upload_and_monitor_openfoam_case_on_hpccube", case_path=cavity(tmp_path / "case", None))
    assert end["status"] == "finished", end
    assert {"log.blockMesh", "log.icoFoam", "0.5"} <= {path.name for path in remote(end).iterdir()}


def test_output_that_goes_only_to_the_slurm_file_is_evidence(hpc, tmp_path):
    job = submit(cavity(tmp_path / "case", "blockMesh\nicoFoam"))
    assert finished(job)["progress"]["time"] == 0.5
    assert monitor(job)["ok"] is True


def test_the_command_line_gives_one_report_for_each_target_in_order(hpc, tmp_path):
    cases = [cavity(tmp_path / "b"), tmp_path / "absent", cavity(tmp_path / "a", "exit 3")]
    code, jobs = reports("foam", "submit", *cases, "--no-check", "--sbatch-arg=--time=00:07:00")
    assert code == 2
    assert [job["case_path"] for job in jobs] == list(map(str, cases))
    assert jobs[0]["time_limit"] == "00:07:00"
    all_ended(jobs[0])
    code, ends = reports("foam", "status", jobs[2]["job_id"], "999999", jobs[0]["remote_case_dir"])
    assert code == 2
    assert [end["status"] for end in ends] == ["failed", "error", "finished"]
    table = runback("foam", "status", jobs[0]["batch_id"], cwd=tmp_path)
    assert table.returncode == 1
    assert table.stdout.split()[:3] == ["case", "job", "status"]
    code, (results,) = reports("foam", "download", cases[0], "--include", "log.*", "--destination", tmp_path / "logs")
    assert code == 0
    assert sorted(contents(Path(results["local_path"]))) == ["log.blockMesh", "log.icoFoam"]
    listing = json.loads(runback("foam", "jobs", "--json").stdout)
    assert [job["status"] for job in listing["jobs"]] == ["failed", "finished"]
