"""The tests' own wrapper around mpirun."""

import pytest

from tests.openfoam import run_in_case


@pytest.mark.parametrize("path", ["$PATH", "/nowhere:$PATH", "$PATH:$PATH"])
def test_the_wrapper_finds_the_real_mpirun_wherever_it_stands_on_path(tmp_path, path):
    done = run_in_case(tmp_path, f'PATH="{path}" timeout 60 mpirun -np 1 ip -brief link')
    assert [line.split()[0] for line in done.stdout.splitlines() if "UP" in line] == ["lo"]
