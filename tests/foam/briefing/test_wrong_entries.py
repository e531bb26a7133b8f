"""A `+` is offered only for a name that OpenFOAM would then read."""

import shutil
from pathlib import Path

import pytest

from runback.errors import WrongCall
from runback.foam.entries import edited_files
from tests.foam.cases import edit


@pytest.fixture
def case(tmp_path):
    case = shutil.copytree(Path(__file__).parents[3] / "examples/cavity", tmp_path / "case")
    (case / "system/blockMeshDict").write_text("boundary ( movingWall { } fixedWalls { } );")
    (case / "0/U").write_text('boundaryField { movingWall { type slip; } "(fixed.*)" { type noSlip; } }')
    return case


def refusal(case, entry):
    with pytest.raises(WrongCall) as raised:
        edited_files(case, {entry: "slip"})
    return raised.value


@pytest.mark.parametrize(
    "entry",
    [
        "system/fvSolution:solvers.p.relTol",
        "system/fvSolution:+solvers.p.relTol",
        "system/fvSolution:solvers/p.relTol",
        "system/fvSolution:solver/p/relTol",
        "system/controlDict:endtime",
        "system/controldict:endTime",
    ],
)
def test_a_name_that_is_nearly_right_is_corrected_and_not_added(case, entry):
    error = refusal(case, entry)
    assert "Did you mean" in str(error)
    assert "+" not in error.remedy


def test_a_patch_under_a_pattern_is_offered_only_if_the_mesh_has_it(case):
    error = refusal(case, "0/U:boundaryField/fixedWalls/type")
    assert "Did you mean" not in str(error)
    assert error.remedy.endswith("0/U:+boundaryField/fixedWalls/type")
    assert ":+" not in refusal(case, "0/U:boundaryField/fixedWals/type").remedy
    edit(case / "0/U", "(fixed.*)", ".*")
    assert "Did you mean 'movingWall'" in str(refusal(case, "0/U:boundaryField/movingWal/type"))


def test_a_name_with_a_dot_of_its_own_can_be_added(case):
    assert b"p.water" in edited_files(case, {"system/fvSolution:+solvers/p.water": "{ }"})["system/fvSolution"]
