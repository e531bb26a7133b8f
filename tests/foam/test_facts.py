import pytest

from runback.foam.dictionary import read_dictionary
from runback.foam.facts.logs import is_log, is_solver_log, job_of_output, program_of_log
from runback.foam.facts.spelling import is_typo, nearest, suggestion
from tests.foam.cases import example
from tests.openfoam import run_in_case

BANNER = b"Build  : v2412\nExec   : icoFoam -parallel\nDate   : Jan 01 2025\n"


def switch(tmp_path, value, default=None):
    return read_dictionary(tmp_path / "d", tmp_path, f"a {value};" if value else "").top.switch("a", default)


@pytest.mark.parametrize("value", ["on", "y", "t", "any", "2", "off", "f", "none", "0", "On", "0.5", "enabled"])
def test_a_switch_is_read_as_openfoam_reads_it(tmp_path, value):
    case = example("cavity", tmp_path)
    (case / "system" / "controlDict").write_text(
        (case / "system" / "controlDict").read_text() + f"\nrunTimeModifiable {value};\n"
    )
    ran = run_in_case(case, "blockMesh 2>&1")
    assert (switch(tmp_path, value) is None) == ("FOAM FATAL" in ran.stdout)
    if switch(tmp_path, value) is not None:
        assert switch(tmp_path, value) is (value in ("on", "y", "t", "any", "2"))


def test_only_a_missing_switch_has_its_default(tmp_path):
    assert switch(tmp_path, "", default=True) is True
    assert switch(tmp_path, "$unknown", default=True) is None


@pytest.mark.parametrize(
    ("name", "head", "expected"),
    [
        ("log.blockMesh", b"", True),
        ("log.icoFoam.2", b"", True),
        ("log.gmsh", b"Info: meshing", True),
        ("slurm-7.out", b"", True),
        ("cavity.o48211", b"", True),
        ("logs/solver.log", BANNER, True),
        ("log", BANNER, True),
        ("0/alpha.o2", b"FoamFile", False),
        ("0.orig/log.blockMesh", b"", False),
        ("species.o2", b"1 2", False),
        ("data/log.csv", b"t,u", False),
        ("log.csv", b"t,u", False),
        ("inlet.log", b"0 1.5", False),
        ("constant/wind.log", BANNER, False),
        ("log_reader.py", BANNER, False),
        ("notes.txt", BANNER, False),
    ],
)
def test_only_a_real_log_is_a_log(name, head, expected):
    assert is_log(name, head, programs=["gmsh"]) is expected


def test_a_logs_name_tells_its_program_or_job():
    assert program_of_log("a/log.blockMesh.fluid") == program_of_log("blockMesh.log") == "blockMesh"
    assert job_of_output("slurm-12.out") == job_of_output("run.e12") == "12"


@pytest.mark.parametrize("word", ["fixedvalue", "fixedVaue", "fixedVallue", "fixedVaule", "fixedValie", "fixedValues"])
def test_one_slip_is_a_typo(word):
    assert is_typo(word, "fixedValue")
    assert suggestion(word, ["fixedValue", "zeroGradient"]) == "fixedValue"


def test_a_name_of_ones_own_is_suggested_only_when_it_is_known_to_be_wrong():
    assert suggestion("icoTFoam", ["icoFoam"]) is None
    assert nearest("icoTFoam", ["icoFoam", "pisoFoam"]) == "icoFoam"
    assert nearest("kOmegaSst", ["kOmega", "kOmegaSST"]) == "kOmegaSST"
    assert nearest("T", ["U", "p"]) is None


def test_a_solvers_log_is_known_by_its_name():
    solvers = ["log.icoFoam", "log.simpleFoam.2", "log.foamRun", "pimpleFoam.log"]
    others = ["log.blockMesh", "log.gmshToFoam", "log.potentialFoam", "icoFoam"]
    assert [name for name in solvers + others if is_solver_log(name)] == solvers
