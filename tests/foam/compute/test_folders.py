"""Real results in a local folder: the examples, each build's own files, and ranks."""

import os
import shutil
from pathlib import Path

import pytest

from runback.foam.compute.entries import read_compute_file
from runback.foam.results.reading import folder_results
from runback.foam.results.sampled_lines import sampled_lines
from tests.cluster.fixtures import write_config
from tests.foam.cases import example, write
from tests.openfoam import installed_builds, run_in_case, setup_lines

FROM_VERSION_10 = Path(__file__).with_name("version_10")
OWN_LINES = """
line { type uniform; start (0.01 0.005 0.005); end (0.99 0.005 0.005); nPoints 50; }
sampling { type sets; libs ("libsampling.so"); writeControl writeTime; interpolationScheme cell; fields (p T U); }
functions
{
    raw { $sampling; setFormat raw; sets (the_axis { $line; axis x; }); }
    xyz { $sampling; setFormat raw; sets (the_axis { $line; axis xyz; }); }
    csv { $sampling; setFormat csv; sets (the_axis { $line; axis distance; }); }
}
"""


def load(build, home):
    write_config(home / "config.toml", "local", {"setup": setup_lines(build)})


def values(report):
    return {each.name: each.last for each in report.quantities}


def assert_the_tubes_lines(folder):
    lines = sampled_lines(folder, ())
    for function, start in (("raw", 0), ("xyz", 0.01), ("csv", 0.01)):
        assert lines[f"{function}/the_axis/p"].curve.at(0.75 - start) == pytest.approx(30313, rel=0.01)
        assert lines[f"{function}/the_axis/U_x"].curve.at(0.75 - start) == pytest.approx(293.3, rel=0.01)
    assert len(lines) == 15


@pytest.mark.parametrize("build", installed_builds() or [None])
def test_the_shock_tube_is_verified_and_its_own_lines_are_read(local_cluster, runback_home, tmp_path, build):
    load(build, runback_home)
    case = example("shock_tube", tmp_path)
    with (case / "system" / "controlDict").open("a") as control:
        control.write(OWN_LINES)
    run_in_case(case, "./Allrun", build).check_returncode()
    assert_the_tubes_lines(case)
    own = {"own": {"quantity": "raw/the_axis/p", "op": "steepest", "expect": 0.8324, "tolerance": 0.02}}
    report = folder_results(case, compute=read_compute_file(case / "compute.toml") | own)
    assert report.verified, report
    assert values(report)["speed"] == pytest.approx(554.1, rel=0.002)
    unasked = folder_results(case, ["raw"])
    assert (len(unasked.quantities), len(unasked.images)) == (5, 1)


def test_the_lines_that_version_10_wrote_are_read():
    assert_the_tubes_lines(FROM_VERSION_10)


def test_ranks_give_a_history_and_an_entry_that_openfoam_refuses_costs_no_other(local_cluster, tmp_path):
    case = example("cavity_parallel", tmp_path)
    zone = "name low; type cellZoneSet; action new; source boxToCell; box (0 0 0) (1 0.5 1);"
    write(case / "system" / "topoSetDict", f"actions ({{ {zone} }});")
    with (case / "system" / "controlDict").open("a") as control:
        control.write("endTime 0.3; writeInterval 0.1;\n")
    steps = "blockMesh && topoSet && decomposePar && mpirun -np 2 icoFoam -parallel > log.icoFoam"
    run_in_case(case, f"{steps} && reconstructPar -latestTime").check_returncode()
    centre = {"field": "U.x", "point": [0.4, 0.8, 0.05]}
    entries = {
        "serial": centre,
        "ranks": {**centre, "times": "all"},
        "low": {"field": "U", "zone": "low", "op": "max"},
        "heat": {"field": "wallHeatFlux", "patch": "lid"},
        "stress": {"field": "wallShearStress.x", "patch": "lid"},
    }
    report = folder_results(case, compute=entries)
    found = values(report)
    assert found["ranks"] == pytest.approx(found["serial"], rel=1e-6)
    assert len(Path(report.table_path).read_text().splitlines()) == 1 + 3
    assert 0 < found["low"] < 0.2
    assert found["stress"] > 0.1
    assert found["heat"] is None
    assert "OpenFOAM could not sample it" in report.warnings[0]
    assert "Did you mean 'low'?" in folder_results(case, compute={"a": {"field": "p", "zone": "lwo"}}).summary
    assert "It is a scalar" in folder_results(case, compute={"a": {"field": "p.x"}}).summary


def age(folder, seconds=60):
    for file in folder.rglob("*"):
        os.utime(file, (file.stat().st_mtime - seconds,) * 2)


def test_fields_are_never_mixed_with_another_runs_times_mesh_or_viscosity(local_cluster, tmp_path):
    case = example("cavity", tmp_path)

    def append(name, text):
        age(case)
        with (case / name).open("a") as file:
            file.write(text)

    stress = {"field": "wallShearStress.x", "patch": "lid", "times": "all"}
    entries = {"stress": stress, "lid": {"field": "U.x", "patch": "lid", "expect": 1}}
    append("system/controlDict", "endTime 0.1; writeInterval 0.05; startFrom latestTime;")
    run_in_case(case, "./Allrun").check_returncode()
    append("constant/transportProperties", "nu 0.1;")
    report = folder_results(case, compute=entries)
    assert values(report) == {"stress": None, "lid": 1}
    assert "depends on constant/transportProperties" in report.warnings[0]

    append("system/controlDict", "endTime 0.2;")
    run_in_case(case, "icoFoam > log.icoFoam").check_returncode()
    report = folder_results(case, compute=entries)
    assert [row.split(",")[0] for row in Path(report.table_path).read_text().split()[-2:]] == ["0.15", "0.2"]
    assert "times up to 0.1 are left out" in report.warnings[0]

    append("system/controlDict", "endTime 0.05; startFrom startTime;")
    run_in_case(case, "icoFoam > log.icoFoam").check_returncode()
    assert "Time 0.2 is left from an earlier run" in folder_results(case, compute=entries).summary

    for time in ("0.1", "0.15", "0.2"):
        shutil.rmtree(case / time)
    age(case)
    (case / "constant/polyMesh/points").touch()
    assert "mesh is newer than the fields" in folder_results(case, compute=entries).summary
    (case / "log.icoFoam").touch()
    assert folder_results(case, compute={"lid": entries["lid"]}).verified


def test_a_steady_runs_numbers_are_judged_by_their_own_last_written_times(local_cluster, tmp_path):
    case = example("heated_cavity", tmp_path)
    with (case / "system" / "controlDict").open("a") as control:
        control.write("endTime 8; writeInterval 1;\n")
    run_in_case(case, "./Allrun").check_returncode()
    entries = {
        "peak": {"field": "U", "op": "max"},
        "twice": {"formula": "2 * peak"},
        "hot": {"field": "T", "patch": "hot"},
    }
    found = folder_results(case, compute=entries).quantities
    assert [each.settled for each in found[:3]] == [False, False, True]
    assert [time for time, _ in found[1].history] == [6, 7, 8]
    for time in "67":
        shutil.rmtree(case / time)
    assert [each.settled for each in folder_results(case, compute=entries).quantities[:3]] == [None] * 3


def test_without_openfoam_the_call_fails_and_says_so(local_cluster, runback_home, tmp_path):
    case = example("shock_tube", tmp_path)
    shutil.copytree(case / "0", case / "1")
    write_config(runback_home / "config.toml", "local", {"setup": "unset WM_PROJECT_DIR"})
    report = folder_results(case, compute={"peak": {"field": "p", "op": "max"}})
    assert (report.ok, report.status) == (False, "error")
    assert "OpenFOAM is not loaded" in report.summary


@pytest.mark.slow
def test_the_heated_cavity_has_its_nusselt_number(local_cluster, tmp_path):
    case = example("heated_cavity", tmp_path)
    run_in_case(case, "./Allrun").check_returncode()
    assert folder_results(case, compute=read_compute_file(case / "compute.toml")).verified
