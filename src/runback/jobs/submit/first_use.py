"""Look at the modules of a `setup` that has not been used yet, since a job would find a typo only after its wait."""

from contextlib import suppress

from runback.cluster.modules import asking_for_wrong_modules, opening_loads, wrong_modules
from runback.cluster.shell import ask
from runback.errors import RunbackError
from runback.folders import cache_dir
from runback.jobs.background import request_key
from runback.settings import Cluster


def setup_warnings(cluster: Cluster) -> list[str]:
    """No refusal, because some sites show a module only on the nodes that it was built for."""
    lines = asking_for_wrong_modules(opening_loads(cluster.setup))
    if not lines:
        return []
    with suppress(RunbackError, OSError):
        passed = cache_dir("setups") / request_key(cluster.address, lines)
        if passed.exists():
            return []
        if corrections := wrong_modules(ask(cluster, ["modules.sh"], lines)):
            return [f"The cluster's `setup` fails on the login node, so the job will probably fail. {corrections}"]
        passed.touch()
    return []
