import csv
import json
import os
import shutil

import pytest
from PIL import Image

from runback.foam.results import remote
from runback.foam.results.mesh import read_mesh
from runback.foam.results.reading import folder_results, named_results
from tests.foam.diagnosis.logs import solver_log
from tests.foam.jobs import support
from tests.foam.jobs.support import SERIAL, UNTIL_TOLD, await_file, cavity, finished, submit, tool, wrap_ssh
from tests.support import reports, runback

FUNCTIONS = """
functions
{
    lid { type forces; libs (forces); patches (lid); rho rhoInf; rhoInf 1; CofR (0 0 0); }
    middle { type probes; libs (sampling); fields (p U); probeLocations ((0.5 0.5 0.01)); }
}
"""
CHECKED = """Mesh stats
    cells:            {cells}
    Max aspect ratio = 41.2 OK.
    Mesh non-orthogonality Max: 81.3 average: 9.9
   *Number of severely non-orthogonal (> 70 degrees) faces: 3.
 ***Max skewness = 9.5, 13 highly skew faces detected which may impair the quality of the results
 ***Error in face pyramids: 2 faces are incorrectly oriented.
Failed 2 mesh checks.
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def table(case, name, rows, heading="Cd\tCl", modified=None):
    path = case / "postProcessing" / name
    write(path, f"# Time\t{heading}\n" + "".join("\t".join(map(str, row)) + "\n" for row in rows))
    if modified:
        os.utime(path, (modified, modified))


def steady(case, **options):
    table(case, "drag/0/coefficient.dat", [(time, 0.5, 0.25) for time in range(1, 51)], **options)


def by_name(report):
    return {each.name: each for each in report.quantities}


def history(report):
    with open(report.table_path, encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_the_command_gives_numbers_a_plot_and_a_csv_and_leaves_the_folder_alone(tmp_path):
    case = tmp_path / "算例"
    steady(case)
    write(case / "log.icoFoam", solver_log())
    before = sorted(case.rglob("*"))
    status, [report] = reports("foam", "results", case, "--name", "drag/C[d]")
    assert status == 0
    assert report["quantities"] == [{"name": "drag/Cd", "last": 0.5, "mean": 0.5, "drift": 0, "settled": True}]
    with Image.open(report["images"][0]) as plot:
        assert len(plot.getcolors(10**6)) > 20
    assert sorted(case.rglob("*")) == before
    assert "drag/Cl" in runback("foam", "results", case).stdout


def test_restarts_are_joined_in_the_order_of_time(tmp_path):
    table(tmp_path, "f/0/force.dat", [(1, -1)], "total_x")
    table(tmp_path, "f/0/force_0.dat", [(1, 1), (2, 2), (3, -3)], "total_x")
    table(tmp_path, "f/2/force.dat", [(3, 3), (10, 10)], "total_x")
    table(tmp_path, "f/10/force.dat", [(11, 11)], "total_x")
    table(tmp_path, "probes/0/p", [(2, 7)], "0")
    assert history(folder_results(tmp_path)) == [
        ["time", "f/force_total_x", "probes/p_0"],
        ["1.0", "1.0", ""],
        ["2.0", "2.0", "7.0"],
        ["3.0", "3.0", ""],
        ["10.0", "10.0", ""],
        ["11.0", "11.0", ""],
    ]


def test_an_older_runs_restart_does_not_outlast_a_new_run(tmp_path):
    table(tmp_path, "drag/50/coefficient.dat", [(60, 9, 9)], modified=1000)
    steady(tmp_path, modified=2000)
    report = folder_results(tmp_path)
    assert by_name(report)["drag/Cd"].last == 0.5
    assert "older run" in report.warnings[-1]


def test_a_name_starts_with_the_function_object_in_a_region_too(tmp_path):
    write(tmp_path / "system/air/fvSchemes", "")
    table(tmp_path, "air/hot/0/volFieldValue.dat", [(1, 1)], "max(T)")
    table(tmp_path, "one/air/0/T", [(1, 1)], "0")
    table(tmp_path, "air/two/0/T", [(1, 1)], "0")
    assert set(by_name(folder_results(tmp_path))) == {"hot/air/max(T)", "one/air/T_0", "two/air/T_0"}


def test_a_failed_runs_numbers_are_never_settled(tmp_path):
    steady(tmp_path)
    write(tmp_path / "log.icoFoam", solver_log(end="--> FOAM FATAL ERROR:\nMaximum number of iterations exceeded\n"))
    report = folder_results(tmp_path)
    assert report.ok is False
    assert report.summary.startswith("The run failed")
    assert not any(each.settled for each in report.quantities)


@pytest.mark.parametrize("last", ["nan", "-inf"])
def test_a_table_that_ends_in_no_number_is_a_failure(tmp_path, last):
    table(
        tmp_path, "drag/0/coefficient.dat", [(time, 1, last if time > 45 else 10.0 ** (6 * time)) for time in range(50)]
    )
    report = folder_results(tmp_path)
    assert report.error_category == "divergence"
    assert not any(each.settled for each in report.quantities)
    assert json.dumps(report.for_caller(), allow_nan=False)


def test_what_is_no_measurement_is_not_passed_off_as_one(tmp_path):
    table(tmp_path, "zero/0/force.dat", [(time, 0) for time in range(20)], "total_x")
    table(tmp_path, "lost/0/p", [(time, -1e300) for time in range(20)], "0")
    table(tmp_path, "bins/0/histogram.dat", [(time // 4, time) for time in range(20)], "count")
    report = folder_results(tmp_path)
    assert {each.name: each.settled for each in report.quantities} == {"zero/force_total_x": False}
    assert "only zeros" in " ".join(report.warnings)
    assert "outside the mesh" in " ".join(report.warnings)


def test_an_outlets_pressure_of_zero_is_a_measurement(tmp_path):
    table(tmp_path, "dp%3Aoutlet/0/surfaceFieldValue.dat", [(time, 0) for time in range(20)], "areaAverage(p)")
    table(tmp_path, "dye/0/surfaceFieldValue.dat", [(time, 0) for time in range(20)], "areaAverage(s)")
    report = folder_results(tmp_path)
    assert by_name(report)["dp:outlet/areaAverage(p)"].settled
    assert "only zeros" not in " ".join(report.warnings)


def probes(case, start, end, places):
    comments = "".join(f"# Probe {number} ({place} 0 0)\n" for number, place in enumerate(places))
    rows = "".join(f"{time} {' '.join(places)}\n" for time in range(start + 1, end + 1))
    write(
        case / f"postProcessing/probes/{start}/p", f"{comments}# Time {' '.join(map(str, range(len(places))))}\n{rows}"
    )


def test_a_probe_that_was_moved_is_not_joined_with_its_old_place(tmp_path):
    probes(tmp_path, 0, 200, ["1", "2", "3"])
    probes(tmp_path, 200, 215, ["2", "3"])
    report = folder_results(tmp_path)
    assert {each.name: each.mean for each in report.quantities} == {"probes/p_0": 2, "probes/p_1": 3}
    assert "earlier rows are left out" in report.warnings[-1]


def test_a_value_that_ended_before_the_run_is_not_settled(tmp_path):
    probes(tmp_path, 0, 200, ["1", "2"])
    probes(tmp_path, 200, 215, ["1.000000"])
    steady(tmp_path)
    table(tmp_path, "seldom/0/yPlus.dat", [(time, 1) for time in range(20, 201, 20)], "max")
    report = folder_results(tmp_path)
    assert {each.name for each in report.quantities if each.settled} == {"probes/p_0", "seldom/max"}
    assert len(history(report)) == 1 + 215
    assert "probes/p_1: the last value is from time 200, but the run went on to 215." in report.warnings
    assert not folder_results(tmp_path, ["Cd"]).quantities[0].settled


def test_an_earlier_solvers_times_do_not_count_against_a_later_one(tmp_path):
    table(tmp_path, "first/0/p", [(time, 1) for time in range(1000)], "0", modified=1000)
    steady(tmp_path, modified=2000)
    assert by_name(folder_results(tmp_path))["drag/Cd"].settled


@pytest.mark.parametrize(
    ("file", "heading", "others", "moving"),
    [
        ("coefficient.dat", "Cd Cl", lambda time: [1000], "f/Cd"),
        ("force.dat", "total_x total_z viscous_x", lambda time: [1e5, 0.1], "f/force_total_x"),
        ("coefficient.dat", "Cl CmPitch", lambda time: [1.2**time], "f/Cl"),
    ],
)
def test_neither_a_buoyancy_nor_a_runaway_makes_a_moving_force_near_zero(tmp_path, file, heading, others, moving):
    table(tmp_path, f"f/0/{file}", [(time, 1 + time / 1000, *others(time)) for time in range(100)], heading)
    assert not by_name(folder_results(tmp_path))[moving].settled


def test_a_temperature_that_still_climbs_gets_a_warning(tmp_path):
    table(tmp_path, "room/0/T", [(time, 300 + time / 20) for time in range(100)], "0")
    assert "hardly slowing down: room/T_0" in folder_results(tmp_path).warnings[-1]


def test_a_reply_with_many_quantities_fits_and_starts_with_the_drag(tmp_path):
    table(tmp_path, "a/0/p", [(1, *range(1, 401))], " ".join(map(str, range(400))))
    steady(tmp_path)
    reply = folder_results(tmp_path).for_caller()
    assert len(json.dumps(reply)) <= 10_000
    assert reply["quantities"][0]["name"] == "drag/Cd"


def test_wrong_calls(tmp_path):
    assert "no results" in folder_results(tmp_path).summary
    assert folder_results(tmp_path / "absent").exit_status() == 2
    steady(tmp_path)
    assert "Did you mean 'drag/Cd'" in folder_results(tmp_path, ["dreg/Cd"]).summary
    assert tool("read_openfoam_results")["status"] == "error"


def test_a_bad_mesh_is_said_in_words(tmp_path):
    write(tmp_path / "log.checkMesh", CHECKED.format(cells=900).replace("\n", "\r\n"))
    layers = "patch faces layers overall thickness\nroad 500 3 0.1 95\nwing 900 0.4 0.01 12.5\n"
    write(
        tmp_path / "log.snappyHexMesh", f"Added 40 out of 100 cells (40%).\n{layers}Layer mesh : cells:900  faces:1\n"
    )
    mesh = read_mesh(tmp_path)
    assert mesh.model_dump(exclude={"problems"}) == {
        "cells": 900,
        "ok": False,
        "max_non_orthogonality": 81.3,
        "mean_non_orthogonality": 9.9,
        "max_skewness": 9.5,
        "max_aspect_ratio": 41.2,
        "layer_coverage": 40,
    }
    for said, problem in zip(["81 degrees", "9.5", "face pyramids", "missing on wing"], mesh.problems, strict=True):
        assert said in problem


def test_a_check_of_the_background_mesh_says_nothing_of_the_final_one(tmp_path):
    write(tmp_path / "log.checkMesh", CHECKED.format(cells=100))
    for folder, cells in ((".", 100), ("processor0", 400), ("processor1", 500)):
        write(tmp_path / folder / "constant/polyMesh/owner", f'note "nPoints:1  nCells:{cells}";')
    mesh = read_mesh(tmp_path)
    assert mesh.cells == 900
    assert mesh.max_skewness is None
    assert "another mesh" in mesh.problems[0]


def measured_cavity(folder, allrun):
    case = cavity(folder, allrun)
    with (case / "system/controlDict").open("a") as control:
        control.write(FUNCTIONS)
    return case


@pytest.mark.linux_only("a shell script in place of ssh")
def test_a_jobs_numbers_are_those_of_its_folder_and_take_one_call(hpc, tmp_path, monkeypatch):
    job = submit(measured_cavity(tmp_path / "case", f"{SERIAL}\ncheckMesh > log.checkMesh\n{UNTIL_TOLD}"))
    await_file(job)
    calls = wrap_ssh(tmp_path / "bin", monkeypatch, 'echo >> "$here/calls"; exec "$real" "$@"') / "calls"
    running = tool("read_openfoam_results", remote_case_dir=job["remote_case_dir"])
    assert running["status"] == "running"
    assert running["ok"] is None
    assert calls.read_text() == "\n"

    (support.remote(job) / "go").touch()
    main = finished(job)["quantities"]
    calls.unlink()
    status, [ended] = reports("foam", "results", job["job_id"])
    assert calls.read_text() == "\n"
    assert status == 0
    assert ended["mesh"]["cells"] == 33 * 33
    assert ended["mesh"]["ok"] is True
    last_row = (support.remote(job) / "postProcessing/lid/0/force.dat").read_text().splitlines()[-1]
    assert ended["quantities"][0]["name"] == "lid/force_total_x"
    assert ended["quantities"][0]["last"] == float(last_row.replace("(", " ").split()[1])
    assert main == ended["quantities"][:4]
    assert ended["quantities"] == running["quantities"]
    assert ended["quantities"] == tool("read_openfoam_results", local_path=job["remote_case_dir"])["quantities"]

    with (support.remote(job) / "postProcessing/middle/0/p").open("a") as probe:
        probe.write("0.6 1.5e")
    monkeypatch.setattr(remote, "LARGEST_TABLE", 400)
    [thinned] = named_results(job["job_id"], ["middle/p_0"])
    assert 2 < len(history(thinned)) < 20
    assert thinned.quantities[0].last == next(q["last"] for q in ended["quantities"] if q["name"] == "middle/p_0")
    assert "sample of its rows" in " ".join(thinned.warnings)

    shutil.rmtree(support.remote(job))
    assert "not on the cluster" in named_results(job["job_id"])[0].summary


def test_a_script_over_a_failed_run_does_not_make_its_numbers_good(local_cluster, tmp_path):
    case = measured_cavity(tmp_path / "case", f"{SERIAL}\nexit 3")
    write(case / "Allpost", "#!/bin/bash\nls > files.txt\n")
    failed = submit(case)
    assert support.ended(failed)["status"] == "failed"
    later = submit(case, continue_from=failed["remote_case_dir"], script="Allpost")
    finished(later)
    [report] = named_results(failed["job_id"])
    assert report.ok is False
    assert {each.settled for each in report.quantities} == {False}
    assert f"That was job {failed['job_id']}." in " ".join(report.warnings)
    assert f"Job {later['job_id']} went on from" in report.warnings[-1]
