"""Real jobs that end with exit code 0, judged by what they left. benchmarks/useless_results.toml has many more."""

import pytest

from runback.foam.diagnosis.folder import diagnose_folder
from runback.foam.diagnosis.residuals import residual_history
from tests.foam.diagnosis.tiny_cases import run_tiny

CAVITY = "blockMesh > log.blockMesh; icoFoam > log.icoFoam"
FLOW_THROUGH_WALLS = (
    "function_object outflow fieldFunctionObjects "
    "'type surfaceFieldValue; regionType patch; name walls; operation sum; fields (phi); writeFields false;'"
)
FORCES = "function_object drag forces 'type forces; patches ({}); rho rhoInf; rhoInf 1; CofR (0 0 0);'"
UNTIL = "function_object halt utilityFunctionObjects 'type runTimeControl; conditions {{ enough {{ {} }} }}'"
CRITERIA = "echo 'SIMPLE { residualControl { p 1e-3; U 1e-3; } }' >> system/fvSolution"


@pytest.fixture
def judged(tmp_path):
    def judged(changes, script=CAVITY):
        assert run_tiny(tmp_path / "case", changes, script) == 0
        return diagnose_folder(tmp_path / "case", "COMPLETED", 0)

    return judged


@pytest.mark.parametrize(
    ("changes", "script"),
    [
        (f"cavity; {FORCES.format('lid')}", CAVITY),
        ("dam", "blockMesh; setFields; interFoam"),
        ("building", "blockMesh; snappyHexMesh -overwrite; icoFoam"),
    ],
)
def test_a_healthy_run_gets_no_warning(judged, changes, script):
    report = judged(changes, script)
    assert report.status == "finished"
    assert report.warnings == []
    assert report.ended_by == "end_time"


def test_a_step_that_died_counts_whatever_its_file_is_called(judged):
    report = judged("dam; rm system/setFieldsDict", "mkdir logs; blockMesh; setFields &> logs/setFields.txt; interFoam")
    assert report.status == "failed"
    assert report.summary.startswith("setFields failed")


def test_a_log_may_be_packed(judged, tmp_path):
    assert judged("cavity", f"{CAVITY}; gzip log.icoFoam").status == "finished"
    assert len(residual_history(tmp_path / "case")["p"]) == 10


def test_a_run_of_another_folder_has_failed(judged):
    report = judged("cavity; mkdir ../old; (cd ../old; cavity)", "cd ../old; blockMesh; icoFoam")
    assert report.status == "failed"
    assert "ran in another folder" in report.summary


@pytest.mark.parametrize("back", ["cp -r 0.* ../case", "cp -r . ../case/results", "tar czf ../case/all.tar.gz 0.*"])
def test_a_script_may_work_in_a_scratch_folder(judged, back):
    assert judged("cavity", f"cp -r . ../scratch; cd ../scratch; rm slurm-1.out; blockMesh; icoFoam; {back}").ok


@pytest.mark.parametrize(
    ("changes", "script", "says"),
    [
        ("cavity; controls 'writeInterval 0.3;'", CAVITY, "holds no field written after time 0"),
        (f"cavity; {FORCES.format('lidd')}", CAVITY, 'all zero; icoFoam warned: "Cannot find any patch'),
        (f"cavity; {FLOW_THROUGH_WALLS}", CAVITY, "the output of outflow is all zero"),
        ("steady", "blockMesh; simpleFoam > log; postProcess -func yPlus -latestTime", "yPlus"),
        ("building; surface building 1000", "blockMesh; snappyHexMesh -overwrite; icoFoam", "building is not in the"),
        ("building", "blockMesh; snappyHexMesh; icoFoam", "building is not in the mesh"),
        ("dam", "blockMesh; interFoam", "alpha.water is 0 everywhere"),
        ("cavity", "blockMesh", "no solver ran"),
    ],
    ids=["no field", "forces", "a wall", "yPlus", "millimetres", "not overwritten", "no water", "mesh only"],
)
def test_an_empty_result_gets_a_warning_in_the_summary(judged, changes, script, says):
    report = judged(changes, script)
    assert report.status == "finished"
    assert says in report.summary.partition("Warning: ")[2]
    assert report.warnings
    assert report.next_steps


@pytest.mark.parametrize(
    ("changes", "ended_by", "says"),
    [
        (CRITERIA, "converged", "simpleFoam converged at time"),
        ("controls 'stopAt writeNow;'", "request", "stopped by stopAt writeNow at time 1, before its endTime of 200"),
        (f"{CRITERIA}; {UNTIL.format('type maxDuration; duration 5;')}", "request", "enough of runTimeControl"),
        (UNTIL.format("type equationInitialResidual; fields (p); value 0.01; mode minimum;"), "converged", "enough"),
    ],
    ids=["residuals", "stopAt", "time is up", "condition"],
)
def test_the_summary_says_what_ended_the_run(judged, changes, ended_by, says):
    report = judged(f"steady; {changes}", "blockMesh; simpleFoam")
    assert report.ended_by == ended_by
    assert says in report.summary
    assert (report.progress.percent == 100) is (ended_by == "converged")
    assert not any("reached endTime" in warning for warning in report.warnings)


def test_the_only_script_of_a_folder_tells_which_solver_must_have_run(judged, tmp_path):
    judged("cavity", "blockMesh > log.blockMesh\n[ -f never ] || exit 0\nicoFoam")
    (tmp_path / "case" / "Allrun").rename(tmp_path / "case" / "run.slurm")
    assert (
        diagnose_folder(tmp_path / "case", exit_code=0).summary
        == "run.slurm failed: no log shows that its icoFoam ran."
    )


@pytest.mark.parametrize("then", ["true", "postProcess -latestTime -func 'mag(U)' || true"])
@pytest.mark.parametrize("size", [0, 1024])
def test_a_field_that_was_cut_off_points_to_a_full_disk(judged, size, then):
    report = judged("cavity", f"{CAVITY}; truncate -s {size} 0.25/U; {then}")
    assert report.status == "failed"
    assert "0.25/U was cut off" in report.summary
    assert "quota" in report.next_steps[0]


def test_an_earlier_try_that_was_renamed_or_packed_is_not_judged(judged, tmp_path):
    tries = "icoFoam &> first_try.txt; gzip < first_try.txt > log.icoFoam.1.gz"
    judged("cavity", f"{tries}; {CAVITY}")
    (tmp_path / "case" / "todo.txt").write_text("Ask about this:\n--> FOAM FATAL ERROR:\nno mesh\nFOAM exiting\n")
    assert diagnose_folder(tmp_path / "case", exit_code=0).status == "finished"


@pytest.mark.parametrize("log", ["log.icoFoam", "../log.icoFoam"], ids=["its log", "its fields"])
def test_a_disk_that_was_full_for_a_while_is_found_out(tmp_path, log):
    """The script works on a tiny disk of its own, and what it wrote there is copied to one with room."""
    script = f"""blockMesh > log.blockMesh; mkdir ../tiny; export home=$PWD
    unshare -m bash -c 'mount -t tmpfs -o size=400k none ../tiny; cp -r . ../tiny; cd ../tiny
        cat /dev/zero > filler 2>/dev/null; truncate -s -8K filler; icoFoam > {log}; rm filler slurm-1.out
        cp -r {log} . "$home"' 2>/dev/null; true"""
    run_tiny(tmp_path / "case", "cavity; controls 'writeInterval 0.25;'", script)
    report = diagnose_folder(tmp_path / "case", "COMPLETED", 0)
    assert report.status == "failed"
    assert "the disk was probably full" in report.summary
