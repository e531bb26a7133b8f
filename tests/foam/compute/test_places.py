"""Times, boxes, planes, flows and forces on a real channel, each against the case's files or the exact solution."""

import re

import pytest

from runback.foam.results.reading import folder_results
from tests.cluster.fixtures import write_config
from tests.foam.cases import example, write
from tests.openfoam import installed_builds, run_in_case, setup_lines

CELLS, SIDE = 20, 0.05
CENTRES = [((i + 0.5) * SIDE, (j + 0.5) * SIDE) for j in range(CELLS) for i in range(CELLS)]
HEADER = "FoamFile { version 2.0; format ascii; class %s; object %s; }\n"
MESH = """
vertices ((0 0 0) (1 0 0) (1 1 0) (0 1 0) (0 0 0.1) (1 0 0.1) (1 1 0.1) (0 1 0.1));
blocks (hex (0 1 2 3 4 5 6 7) (20 20 1) simpleGrading (1 1 1));
boundary (inlet { type patch; faces ((0 4 7 3)); } outlet { type patch; faces ((1 2 6 5)); }
    walls { type wall; faces ((3 7 6 2) (0 1 5 4)); } sides { type empty; faces ((0 3 2 1) (4 5 6 7)); });
"""
VELOCITY = """dimensions [0 1 -1 0 0 0 0]; internalField uniform (0 0 0); boundaryField {
inlet { type fixedValue; value uniform (1 0 0); } outlet { type zeroGradient; }
walls { type noSlip; } sides { type empty; } }
"""
PRESSURE = """dimensions [0 2 -2 0 0 0 0]; internalField uniform 0; boundaryField {
"inlet|walls" { type zeroGradient; } outlet { type fixedValue; value uniform 0; } sides { type empty; } }
"""
START = "regions (boxToCell { box (0 0 0) (0.25 1 1); fieldValues (volScalarFieldValue p 8); });"
OUTLET = """functions { p_outlet { type surfaceFieldValue; libs ("libfieldFunctionObjects.so"); regionType patch;
name outlet; operation areaAverage; writeFields false; fields (p); } }
"""
RIGHT_LOW = [[0.5, None, None], [None, 0.3, None]]
ENTRIES = {
    "start": {"field": "p", "op": "integral", "time": 0},
    "early": {"field": "p", "box": RIGHT_LOW, "time": 0.2},
    "late": {"field": "p", "box": RIGHT_LOW},
    "change": {"formula": "late - early"},
    "slowest": {"field": "U.x", "box": RIGHT_LOW, "op": "min"},
    "fastest": {"field": "U", "op": "max", "times": "all"},
    "wall_peak": {"field": "p", "patch": "walls", "op": "max"},
    "line_peak": {"field": "U.x", "line": [[0.9, 0, 0.05], [0.9, 1, 0.05]], "op": "max"},
    "flow": {"field": "phi", "plane": {"x": 0.5}},
    "cut": {"field": "p", "plane": {"x": 0.7}},
    "cut_peak": {"field": "U.x", "plane": {"x": 0.725}, "op": "max"},
    "bulk": {"field": "U.x", "plane": {"x": 0.725}, "op": "flow_mean"},
    "bulk_out": {"field": "U.x", "patch": "outlet", "op": "flow_mean"},
    "push": {"field": "force.x", "patch": "inlet"},
    "drag": {"field": "force.x", "patch": "walls"},
    "empty": {"field": "p", "box": [[5, 5, 5], [6, 6, 6]]},
    "slope": {"field": "grad(p).x", "patch": "outlet"},
    "no_flow": {"field": "p", "patch": "walls", "op": "flow_mean"},
}


def channel(tmp_path):
    case = example("cavity_parallel", tmp_path)
    write(case / "system/blockMeshDict", MESH)
    write(case / "system/setFieldsDict", START)
    (case / "0/U").write_text(HEADER % ("volVectorField", "U") + VELOCITY)
    (case / "0/p").write_text(HEADER % ("volScalarField", "p") + PRESSURE)
    with (case / "system/controlDict").open("a") as control:
        control.write(f"endTime 0.6; deltaT 0.01; writeInterval 0.2;\n{OUTLET}")
    return case


def cells(path):
    """The values of a scalar, or the first components of a vector."""
    rows = re.search(r"internalField[^(]*\(\n(.*?)\n\)", path.read_text(), re.S)[1].splitlines()
    return dict(zip(CENTRES, (float(row.strip("()").split()[0]) for row in rows), strict=True))


def within(values, holds):
    return [value for (x, y), value in values.items() if holds(x, y)]


def mean(values):
    return sum(values) / len(values)


def files(case):
    return {path: path.read_bytes() for path in case.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("build", "ranks"), [*((build, 1) for build in installed_builds()), pytest.param(None, 2, marks=pytest.mark.slow)]
)
def test_each_place_and_time_agrees_with_the_files(local_cluster, runback_home, tmp_path, build, ranks):
    write_config(runback_home / "config.toml", "local", {"setup": setup_lines(build)})
    case = channel(tmp_path)
    write(
        case / "system/topoSetDict",
        "actions ({ name own; type cellZoneSet; action new; source nearestToCell; points ((0 0 0)); });",
    )
    solve = "icoFoam" if ranks == 1 else "decomposePar && mpirun -np 2 icoFoam -parallel"
    run_in_case(case, f"blockMesh && topoSet && setFields && {solve} > log.icoFoam", build).check_returncode()
    before = files(case)
    report = folder_results(case, compute=ENTRIES)
    assert report.ok, report.summary
    assert files(case) == before
    assert "These were: 0, 0.2, 0.4, 0.6." in folder_results(case, compute={"a": {"field": "p", "time": 0.3}}).summary
    if ranks > 1:
        run_in_case(case, "reconstructPar", build).check_returncode()

    found = {each.name: each for each in report.quantities}
    p, u = cells(case / "0.6/p"), cells(case / "0.6/U")
    early, late = (mean(within(each, lambda x, y: x > 0.5 and y < 0.3)) for each in (cells(case / "0.2/p"), p))
    column, last = within(u, lambda x, _: 0.7 < x < 0.75), within(u, lambda x, _: x > 0.95)
    expected = {
        "start": (8 * 0.25 * 0.1, 1e-6),
        "early": (early, 1e-6),
        "change": (late - early, 1e-4),
        "slowest": (min(within(u, lambda x, y: x > 0.5 and y < 0.3)), 1e-6),
        "flow": (0.1, 1e-3),
        "cut": (mean(within(p, lambda x, _: 0.65 < x < 0.75)), 2e-3),
        "cut_peak": (max(column), 1e-6),
        "bulk": (sum(each**2 for each in column) / sum(column), 1e-6),
        "bulk_out": (sum(each**2 for each in last) / sum(last), 1e-3),
        "push": (-0.1 * mean(within(p, lambda x, _: x < SIDE)), 0.02),
        "drag": (0.01 * 0.1 * 2 * sum(within(u, lambda _, y: not SIDE < y < 1 - SIDE)), 0.01),
        "slope": (-mean(within(p, lambda x, _: x > 0.95)) / (SIDE / 2), 1e-5),
    }
    assert {name: found[name].last for name in expected} == {
        name: pytest.approx(value, rel=share) for name, (value, share) in expected.items()
    }, report.warnings
    assert [found[name].unit for name in ("flow", "bulk", "drag")] == ["m3/s", "m/s", "m4/s2"]

    for name, values in (("slowest", u), ("fastest", u), ("cut_peak", u), ("wall_peak", p)):
        x, y, _ = found[name].at
        nearest = min(CENTRES, key=lambda centre: abs(centre[0] - x) + abs(centre[1] - y))
        assert values[nearest] == pytest.approx(found[name].last, rel=1e-3), name
    assert found["line_peak"].at[0] == 0.9
    assert [time for time, _ in found["fastest"].history] == [0.2, 0.4, 0.6]
    assert "settled" not in report.summary
    assert not any("zero" in warning for warning in report.warnings)
    assert "no cell has its centre" in found["empty"].problem
    assert "no net flow" in found["no_flow"].problem
    if ranks == 1:
        assert folder_results(case, compute={"a": {"field": "p", "plane": {"x": 5}}}).quantities[0].last is None
