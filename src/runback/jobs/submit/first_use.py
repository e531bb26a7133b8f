"""Look at modules and partitions when they are first used, since the scheduler takes a job with wrong ones.

These are warnings and no refusals: a module may exist only on the nodes, and a site may move a job elsewhere.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from runback.cluster.modules import asking_for_wrong_modules, opening_loads, wrong_modules
from runback.cluster.schedulers import Options, Resources, scheduler_of
from runback.cluster.shell import ask
from runback.cluster.site import ask_layout, closed_partitions, only_names
from runback.errors import RunbackError
from runback.folders import cache_dir
from runback.jobs.background import request_key
from runback.settings import Cluster


def first_use_warnings(cluster: Cluster, jobs: Iterable[Resources]) -> list[list[str]]:
    """For each job."""
    of_setup = _setup_warnings(cluster)
    return [[*of_partition, *of_setup] for of_partition in _partition_warnings(cluster, jobs)]


def _setup_warnings(cluster: Cluster) -> list[str]:
    lines = asking_for_wrong_modules(opening_loads(cluster.setup))
    if not lines:
        return []
    wrong = _until_passed(cluster, lines, lambda: wrong_modules(ask(cluster, ["modules.sh"], lines)))
    return [f"The cluster's `setup` fails on the login node, so the job will probably fail. {wrong}"] if wrong else []


def _partition_warnings(cluster: Cluster, jobs: Iterable[Resources]) -> list[list[str]]:
    scheduler = scheduler_of(cluster)
    found: dict[str, str | None] = {}
    warnings = []
    for job in jobs:
        names = only_names(scheduler, job.options)
        key = repr((job.site, names))
        if names and key not in found:
            found[key] = _until_passed(cluster, key, partial(_closed, cluster, job.site, names))
        warnings.append([f"The job will probably never start. {found[key]}"] if found.get(key) else [])
    return warnings


def _closed(cluster: Cluster, site: str, names: Options) -> str:
    return closed_partitions(scheduler_of(cluster), names, ask_layout(cluster, site))


def _until_passed(cluster: Cluster, what: str, find_fault: Callable[[], str | None]) -> str | None:
    """What has passed once costs no later submit a call."""
    with suppress(RunbackError, OSError):
        passed = cache_dir("passed") / request_key(cluster.address, what)
        if passed.exists():
            return None
        if fault := find_fault():
            return fault
        passed.touch()
    return None
