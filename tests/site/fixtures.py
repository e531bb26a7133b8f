"""`real_site` gives a slow test the whole site, set up as its default cluster `lab`."""

import pytest

from runback import settings
from tests.cluster.fixtures import write_config
from tests.site.machines import running_site, why_unavailable


def configure_site(site, runback_home, **changes):
    """Write the config of a user who knows the site. A change to None leaves that setting out."""
    values = {
        "user_host": "hpc",
        "ssh_config": str(site.ssh_config),
        "remote_base_dir": "/home/alice/runs",
        "setup": "module load openfoam/v2412",
    }
    write_config(runback_home / "config.toml", "lab", {**values, **changes})


@pytest.fixture(scope="module")
def site_machines():
    if reason := why_unavailable():
        pytest.skip(reason)
    with running_site() as site:
        yield site


@pytest.fixture
def real_site(site_machines, runback_home, monkeypatch):
    monkeypatch.setattr(settings.finding, "_configured", {})
    configure_site(site_machines, runback_home)
    yield site_machines
    site_machines.reset()
