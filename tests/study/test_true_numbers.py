"""A study gives a number only for the inputs that it ran with, and replaces only the files that it wrote."""

import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from runback.pages.own_files import replace_own_files
from runback.settings import find_cluster
from runback.study import launch
from runback.study.file import read_study
from runback.study.run import run_study
from tests.cluster.fixtures import write_config
from tests.foam.jobs.support import SERIAL, UNTIL_TOLD, await_file, finished, remote, submit
from tests.openfoam import setup_lines
from tests.study.support import NU, probed_cavity, study_file
from tests.support import RUNBACK, eventually

pytestmark = pytest.mark.usefixtures("local_cluster")


def one_variant(folder, nu=0.1, more=""):
    return study_file(folder, f'measure = "centre/U_0_x"\n{more}\n[vary]\n"{NU}" = [{nu}]')


def test_only_what_was_written_is_replaced(tmp_path):
    folder, note, warnings = tmp_path / "results", tmp_path / "note.json", []
    replace_own_files(folder, {"picture-1-U.png": b"1", "plot-1.png": b"1", "a.csv": b"1"}, note, warnings)
    for name in ("picture-1.png", "plot-1.png", "a.csv", "plot-2.png"):
        (folder / name).write_bytes(b"mine")
    replace_own_files(folder, {"a.csv": b"2", "plot-2.png": b"2"}, note, warnings)
    mine = dict.fromkeys(["picture-1.png", "plot-1.png", "a-kept-1.csv", "plot-2-kept-1.png"], b"mine")
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {**mine, "a.csv": b"2", "plot-2.png": b"2"}
    assert len(warnings) == 2


def test_a_study_file_that_would_take_gigabytes_is_refused(tmp_path):
    assert run_study(study_file(tmp_path, "a." * 20_000 + "a = 1")).status == "error"


@pytest.mark.slow
def test_an_input_that_looks_like_a_log_and_the_setup_are_part_of_a_variant(tmp_path, runback_home):
    case, path = probed_cavity(tmp_path), one_variant(tmp_path)
    (case / "inlet.log").write_text("1")
    first = run_study(path)
    (mine := Path(first.table_path).with_name("picture-1.png")).write_text("mine")
    (case / "inlet.log").write_text("2")
    second = run_study(path)
    write_config(runback_home / "config.toml", "local", {"setup": f"{setup_lines()}\nexport FOAM_SIGFPE=false"})
    assert len({report.variants[0].job_id for report in (first, second, run_study(path))}) == 3
    assert mine.read_text() == "mine"


@pytest.mark.slow
def test_a_variant_that_was_continued_with_an_added_dictionary_gives_no_number(tmp_path):
    case, path = probed_cavity(tmp_path), one_variant(tmp_path)
    (variant,) = run_study(path).variants
    (case / "constant" / "fvOptions").write_text("")
    finished(submit(case, continue_from=variant.remote_case_dir, set_entries={"system/controlDict:endTime": 0.75}))
    (case / "constant" / "fvOptions").unlink()
    (changed,) = run_study(path).variants
    assert changed.values == {}
    assert "constant/fvOptions" in changed.cause


@pytest.mark.slow
def test_a_file_that_is_saved_between_the_build_and_the_submit(tmp_path, monkeypatch):
    case, path = probed_cavity(tmp_path), one_variant(tmp_path)
    lid, real_submit = case / "0" / "U", launch.submit_now
    text = lid.read_text()

    def save_first(*args):
        lid.write_text(text.replace("(1 0 0)", "(2 0 0)"))
        return real_submit(*args)

    with monkeypatch.context() as patch:
        patch.setattr(launch, "submit_now", save_first)
        order = {"study": read_study(path).model_dump(), "cluster": find_cluster("local").model_dump()}
        result = launch.work({**order, "stamp": "new", "retry": [], "path": str(path)}, lambda _: None)
    assert "was saved" in result["error"]["message"]
    lid.write_text(text)
    (variant,) = run_study(path).variants
    assert "(1 0 0)" in Path(variant.remote_case_dir, "0", "U").read_text()


@pytest.mark.slow
def test_an_update_that_is_interrupted_still_counts(tmp_path):
    probed_cavity(tmp_path, f"{UNTIL_TOLD}\n{SERIAL}", runTimeModifiable="true")
    path = one_variant(tmp_path)
    job = run_study(path, wait_s=0).variants[0].model_dump()
    await_file(job)
    scheme = "system/fvSchemes:divSchemes/div(phi,U)"
    with subprocess.Popen(
        [*RUNBACK, "foam", "update", job["remote_case_dir"], "--set", f"{scheme}=Gauss upwind"]
    ) as run:
        eventually(lambda: "Gauss upwind" in (remote(job) / "system" / "fvSchemes").read_text(), 90)
        run.send_signal(signal.SIGINT)
    (remote(job) / "go").touch()
    (variant,) = run_study(path).variants
    assert variant.values == {}
    assert "fvSchemes" in variant.cause


@pytest.mark.slow
def test_an_older_call_does_not_overwrite_the_table_of_a_newer_one(tmp_path):
    probed_cavity(tmp_path, f"if grep -q 0.123 constant/transportProperties; then {UNTIL_TOLD}; fi\n{SERIAL}")
    path, newer = one_variant(tmp_path, 0.123), []

    def edit_and_run_again(rows):
        if not newer:
            newer.append(run_study(one_variant(tmp_path, 0.456)))
            Path(rows[0].outcome.remote_case_dir, "go").touch()

    older = run_study(path, watch=edit_and_run_again)
    assert older.summary.startswith("The study has changed")
    assert older.table_path is None
    for file in (newer[0].table_path, newer[0].page_path):
        assert "nu=0.456" in Path(file).read_text()


@pytest.mark.slow
def test_new_reference_data_in_the_case_or_outside_it_validate_again(tmp_path):
    case, path = probed_cavity(tmp_path), one_variant(tmp_path, more='download = "latest"')
    inside, outside = case / "reference.txt", tmp_path / "reference.txt"
    (case / "validate.py").write_text(
        f"from pathlib import Path\nfiles = [Path(__file__).with_name('reference.txt'), Path({str(outside)!r})]\n"
        "VALIDATION_REPORT = {'passed': all(file.read_text() == 'good' for file in files)}\n"
    )
    verdicts = []
    for here, there in [("good", "good"), ("good", "bad"), ("good", "good"), ("bad", "good")]:
        inside.write_text(here)
        outside.write_text(there)
        verdicts.append(run_study(path).verified)
    assert verdicts == [True, False, True, False]


def test_the_page_is_no_more_readable_than_the_study_and_its_case(tmp_path):
    def others_can_read():
        report = run_study(path)
        return {bool(Path(file).stat().st_mode & 0o044) for file in (report.page_path, report.table_path)}

    case, path = probed_cavity(tmp_path), one_variant(tmp_path)
    case.chmod(0o755)
    path.chmod(0o644)
    assert others_can_read() == {True}
    path.chmod(0o600)
    assert others_can_read() == {False}
    shutil.rmtree(tmp_path / "runback-results")
    path.chmod(0o644)
    case.chmod(0o700)
    assert others_can_read() == {False}
