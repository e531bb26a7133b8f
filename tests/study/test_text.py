"""A study in one call."""

import pytest

from runback.errors import WrongCall
from runback.study.saving import save_study
from tests.foam.jobs.support import tool
from tests.study.support import NU, probed_cavity


def test_only_our_own_unchanged_file_is_replaced_unasked(tmp_path):
    path = tmp_path / "study.toml"
    for text in ('case = "a"', 'case = "b"'):
        save_study(path, text, overwrite=False)
    assert path.read_text() == 'case = "b"'
    path.write_text('case = "mine"')
    with pytest.raises(WrongCall, match="left as it is"):
        save_study(path, 'case = "c"', overwrite=False)
    assert path.read_text() == 'case = "mine"'
    save_study(path, 'case = "c"', overwrite=True)
    assert path.read_text() == 'case = "c"'


def test_a_study_from_text_gives_all_that_it_computes_and_leads_with_what_it_could_not(hpc, tmp_path):
    probed_cavity(tmp_path)
    text = f"""case = "case"
    measure = ["centre/*"]
    vary = {{ "{NU}" = [0.01] }}
    [compute]
    top = {{ field = "U.x", op = "max" }}
    never = {{ formula = "1 / (top - top)" }}"""
    report = tool("run_openfoam_study", study_path=tmp_path / "study.toml", text=text, wait_s=120)
    (variant,) = report["variants"]
    assert report["summary"].startswith("No number for never: "), report
    assert variant["values"]["top"] > 0
    assert (variant["ended_by"], variant["time"]) == ("end_time", 0.5)
