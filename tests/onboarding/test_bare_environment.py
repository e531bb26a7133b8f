"""Some agent clients start the server with little more than PATH."""

import os

import pytest

from tests.foam.jobs.support import BY_RUN_FUNCTIONS, SERIAL, cavity, ended, submit
from tests.openfoam import setup_lines

pytestmark = pytest.mark.linux_only("the cluster `local`")


@pytest.mark.parametrize("allrun", [SERIAL, BY_RUN_FUNCTIONS])
def test_without_openfoams_variables_the_advice_names_setup(tmp_path, monkeypatch, allrun):
    setup_lines("v1912")  # Its programs are on every PATH.
    for name in [name for name in os.environ if name.startswith(("WM_", "FOAM_"))]:
        monkeypatch.delenv(name)
    report = ended(submit(cavity(tmp_path / "case", allrun), cluster="local", check=True))
    assert report["error_category"] == "environment"
    assert "`setup`" in report["next_steps"][0]
