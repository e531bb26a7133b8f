"""Every question of the form "is this the same?" is answered by the record of what was really sent."""

import hashlib
import os
import shutil
import sqlite3
import stat
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from runback.foam.results.reading import read_results
from runback.foam.workload.terms import note_update
from runback.jobs.history import sent_files
from runback.jobs.inputs import kept
from runback.jobs.records import open_records
from tests.foam.jobs.support import SERIAL, cavity, finished, remote, submit, tool, wrap_ssh
from tests.openfoam import setup_lines
from tests.study.support import NU, probed_cavity
from tests.support import reports

PARKED = ["--partition=parked"]
LATER = {"system/controlDict:endTime": 0.75}
PROPERTIES = "constant/transportProperties"


def record_of(job):
    with open_records() as records:
        return records.having("job_id", job["job_id"])[-1]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_the_record_has_the_hash_of_each_file_that_arrived_and_only_real_logs_stay_behind(hpc, tmp_path):
    case = cavity(tmp_path / "case")
    (case / "Allrun").write_bytes((case / "Allrun").read_bytes().replace(b"\n", b"\r\n"))
    inputs = {"0/alpha.o2": "oxygen", "data/log.csv": "t,u", "inlet.log": "0 1"}
    logs = {"log.blockMesh": "not found", "slurm-12.out": "", "old.log": "Exec   : icoFoam\n"}
    write(case, {**inputs, **logs, "../common/table": "1"})
    job = submit(case, set_entries={NU: 0.3}, extra_paths=[tmp_path / "common"], sbatch_args=PARKED)
    files = {name: file for name, file in sent_files([record_of(job)]).items() if (remote(job) / name).is_file()}
    assert {*inputs, "../common/table", "Allrun"} <= files.keys()
    assert not any((remote(job) / name).exists() for name in logs)
    for name, file in files.items():
        assert hashlib.sha256((remote(job) / name).read_bytes()).hexdigest() == file.digest
        assert file.is_still_here()
    assert b"0.3" in kept(files[PROPERTIES].digest)
    (tmp_path / "common" / "table").write_text("2")
    assert not files["../common/table"].is_still_here()


def test_a_log_that_is_still_being_written_makes_no_second_job(hpc, tmp_path):
    case = cavity(tmp_path / "case")
    with (case / "submit.log").open("w") as log:
        first = submit(case, sbatch_args=PARKED)
        print(first["summary"], file=log, flush=True)
        assert submit(case, sbatch_args=PARKED)["job_id"] == first["job_id"]
    assert "submit.log stayed behind" in first["warnings"][0]


def test_a_file_that_is_saved_between_its_hash_and_its_upload_makes_no_job(hpc, tmp_path, monkeypatch):
    case = cavity(tmp_path / "case")
    (case / "0" / "large").write_bytes(bytes(3_000_000))  # It fills the pipe, so the next file is read later.
    write(case, {"table": "1"})
    wrap_ssh(tmp_path / "spy", monkeypatch, f'printf 2 > {case}/table; exec "$real" "$@"')
    refused = submit(case, sbatch_args=PARKED)
    assert refused["status"] == "error"
    assert "changed during the upload" in refused["summary"]
    assert hpc.jobs() == []
    assert (remote(submit(case, sbatch_args=PARKED)) / "table").read_text() == "2"


def test_a_job_that_was_updated_or_has_another_setup_is_not_the_same_job(hpc, tmp_path, runback_home):
    case = cavity(tmp_path / "case")
    first = submit(case, sbatch_args=PARKED)
    assert submit(case, sbatch_args=PARKED)["is_repeat"]
    updated = tool("update_openfoam_job", remote_case_dir=remote(first), set_entries={NU: 0.02})
    assert updated["ok"], updated["summary"]
    second = submit(case, sbatch_args=PARKED)
    assert not second["is_repeat"]

    note_update(record_of(second), {NU: 0.03}, {PROPERTIES: b"nu 0.03;"})
    (runback_home / "jobs.sqlite").unlink()  # As on another machine.
    assert not submit(case, sbatch_args=PARKED)["is_repeat"]

    hpc.configure(setup=f"{setup_lines()}\nexport FOAM_SIGFPE=false")
    assert not submit(case, sbatch_args=PARKED)["is_repeat"]
    assert len(hpc.jobs()) == 4


def test_a_copy_is_never_more_readable_than_its_source(hpc):
    def is_open(path):
        return bool(path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO))

    with tempfile.TemporaryDirectory(dir="/tmp") as top:
        case = cavity(Path(top, "case"))
        write(case, {"secret": "1", "closed/data": "2", "../hidden/data": "3"})
        (case / "link").symlink_to("../hidden/data")
        subprocess.run(["chmod", "-R", "a+rX", top], check=True)
        for name in ("secret", PROPERTIES, "closed", "../hidden"):
            (case / name).chmod(0o700)
        folder = remote(submit(case, set_entries={NU: 0.3}, sbatch_args=PARKED))
        assert all(map(is_open, [folder, folder / "system" / "controlDict"]))
        assert not any(is_open(folder / name) for name in ("secret", PROPERTIES, "closed/data", "link", ".runback"))

        os.chmod(top, 0o700)
        folder = remote(submit(case, sbatch_args=PARKED))
        assert not any(map(is_open, [folder, folder / "system" / "controlDict"]))


@pytest.mark.usefixtures("local_cluster")
class TestContinuing:
    def test_an_included_file_at_the_top_and_a_deleted_dictionary_reach_the_job(self, tmp_path, runback_home):
        case = cavity(tmp_path / "case")
        control = case / "system" / "controlDict"
        control.write_text(f'{control.read_text()}\n#include "../caseSettings"\n')
        write(case, {"caseSettings": "endTime 0.25;\n", "constant/fvOptions": "", "constant/old/table": ""})
        job = submit(case)
        finished(job)
        write(case, {"caseSettings": "endTime 0.5;\n"})
        (case / "constant" / "fvOptions").unlink()
        shutil.rmtree(case / "constant" / "old")
        shutil.rmtree(runback_home / "inputs")  # Another machine takes the list from the job's folder.
        again = submit(case, continue_from=job["job_id"])
        assert "Sent what you changed: caseSettings. Deleted what you deleted: constant/fvOptions" in again["summary"]
        finished(again)
        assert (remote(job) / "0.5" / "U").exists()
        assert not (remote(job) / "constant" / "fvOptions").exists()

    def test_what_the_job_wrote_is_neither_overwritten_nor_deleted(self, tmp_path):
        case = cavity(tmp_path / "case", f"{SERIAL}\necho result | tee table.csv > own.csv")
        write(case, {"table.csv": "input"})
        job = submit(case)
        finished(job)
        write(case, {"table.csv": "edited"})
        assert "would be lost" in submit(case, continue_from=job["job_id"], set_entries=LATER)["summary"]
        (case / "table.csv").unlink()
        write(case, {"own.csv": "from a run by hand", "log.tee": ""})
        again = submit(case, continue_from=job["job_id"], set_entries=LATER)
        assert "its own own.csv" in again["warnings"][0]
        assert "keeps what you deleted" in again["warnings"][1]
        finished(again)
        assert (remote(job) / "table.csv").read_text() == (remote(job) / "own.csv").read_text() == "result\n"
        assert not list(remote(job).rglob("log.tee"))


def test_what_a_refused_continuation_left_in_the_folder_is_put_right(hpc, tmp_path):
    case = cavity(tmp_path / "case")
    job = submit(case)
    finished(job)
    refused = submit(case, continue_from=job["job_id"], set_entries={**LATER, NU: 5}, sbatch_args=["--partition=no"])
    assert refused["status"] == "failed"
    again = submit(case, continue_from=job["job_id"], set_entries=LATER, sbatch_args=PARKED)
    assert again["status"] == "submitted", again
    assert (remote(job) / PROPERTIES).read_text() == (case / PROPERTIES).read_text()


def test_a_case_stands_for_its_newest_run_as_it_is(local_cluster, tmp_path):
    case = probed_cavity(tmp_path)
    subprocess.run(["bash", "-c", f"{setup_lines()}\nbash Allrun"], cwd=case, check=True)
    (by_hand,) = read_results([str(case)])
    assert by_hand.summary.endswith("These are the numbers of a run in the folder itself.")

    (case / PROPERTIES).write_text((case / PROPERTIES).read_text() + "\nnu 0.5;\n")
    os.utime(case / PROPERTIES, (0, (case / "log.icoFoam").stat().st_mtime + 5))
    assert f"from before a change to {PROPERTIES}" in read_results([str(case)])[0].summary
    job = submit(case)
    finished(job)
    variant = submit(case, set_entries={NU: 0.2})
    finished(variant)
    for report in (read_results([str(case)])[0].for_caller(), tool("read_openfoam_results", local_path=case)):
        assert report["summary"].endswith(f"These are the numbers of job {job['job_id']}.")
        assert report["quantities"][0]["last"] != by_hand.quantities[0].last
    assert f"job {variant['job_id']}, with {NU}=0.2." in read_results([variant["remote_case_dir"]])[0].summary

    control = case / "system" / "controlDict"
    control.write_text(control.read_text().replace("endTime 0.5;", "endTime 0.75;"))
    (refused,) = read_results([str(case)])
    assert not refused.quantities
    assert "No run is of the case as it is" in refused.summary
    longer = submit(case, continue_from=job["job_id"])
    finished(longer)
    assert read_results([str(case)])[0].job_id == longer["job_id"]


def copy_records(source, copy):
    """Under SQLite's own locks, since a worker may still be at them."""
    with closing(sqlite3.connect(source)) as one, closing(sqlite3.connect(copy)) as other:
        one.backup(other)


def test_what_another_machine_has_changed_is_named_with_the_numbers(local_cluster, tmp_path, runback_home):
    case = probed_cavity(tmp_path)
    job = submit(case)
    finished(job)
    records, as_before = runback_home / "jobs.sqlite", tmp_path / "before.sqlite"
    copy_records(records, as_before)
    note_update(record_of(job), {NU: 0.3}, {PROPERTIES: b"nu 0.3;"})
    copy_records(as_before, records)
    assert f"with a changed {NU}" in read_results([job["job_id"]])[0].summary

    longer = submit(case, continue_from=job["job_id"], set_entries=LATER)
    finished(longer)
    copy_records(as_before, records)
    assert f"numbers of job {longer['job_id']}, with" in read_results([job["job_id"]])[0].summary


def test_a_verdict_asked_for_by_case_tells_of_the_edits_that_its_job_lacks(local_cluster, tmp_path):
    case, trace = probed_cavity(tmp_path), tmp_path / "trace.json"
    (case / "Allrun").write_bytes((case / "Allrun").read_bytes().replace(b"\n", b"\r\n"))
    run = ("foam", "run", "--trace", trace)
    _, (first,) = reports(*run, case, "--no-download", "--set", "system/controlDict:endTime=0.25")
    assert first["warnings"] == reports("foam", "status", case)[1][0]["warnings"] == []

    (case / PROPERTIES).write_text((case / PROPERTIES).read_text() + "\nnu 0.5;\n")
    os.utime(case / PROPERTIES, (1, 1))  # As if it was edited while the job ran.
    for command in (("foam", "status", case), ("foam", "download", case), run):
        assert f"Changed since: {PROPERTIES}." in reports(*command)[1][0]["warnings"][0]
    status, (refused,) = reports(*run, case)
    assert (status, refused["ok"]) == (2, False)
    assert PROPERTIES in refused["summary"]


def test_rows_from_before_a_change_of_the_physics_are_not_among_a_jobs_numbers(local_cluster, tmp_path):
    def first_time(job):
        finished(job)
        (report,) = read_results([job["job_id"]])
        return float(Path(report.table_path).read_text().splitlines()[1].partition(",")[0]), report

    case = probed_cavity(tmp_path)
    job = submit(case, set_entries={NU: 0.02})
    finished(job)
    assert first_time(submit(case, continue_from=job["remote_case_dir"], set_entries=LATER))[0] < 0.5
    (case / PROPERTIES).write_text((case / PROPERTIES).read_text() + "\nnu 0.5;\n")
    for end in (1, 1.25):
        later = submit(case, continue_from=job["remote_case_dir"], set_entries={"system/controlDict:endTime": end})
        time, report = first_time(later)
        assert 0.75 <= time < 0.8
        assert "The rows before time 0.75 are left out" in report.warnings[0]
    assert report.summary.count("a changed") == 1
