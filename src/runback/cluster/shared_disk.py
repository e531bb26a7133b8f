"""Whether the nodes that run jobs can see the base folder."""

from runback.cluster.schedulers import Options, scheduler_of
from runback.cluster.schedulers.layout import SiteLayout
from runback.cluster.shell import ask, call
from runback.cluster.site import only_names
from runback.report import Check
from runback.settings import Cluster

SHARED_DISK = "Set remote_base_dir to a folder on a disk that all the nodes share, such as your scratch or work folder."
_NAME = "shared disk"
_OF_ONE_HOST = ("/tmp/", "/var/tmp/", "/dev/shm/", "/run/")


def check_shared_disk(
    cluster: Cluster, options: Options, layout: SiteLayout, login: str, folder: str, *, may_run_a_job: bool
) -> Check | None:
    """None where jobs run on the login itself, or nothing tells."""
    if not {_short(host) for host in layout.hosts} - {_short(login), "localhost"}:
        return None
    if may_run_a_job and (seen := _look_from_a_node(cluster, options, folder)):
        node, is_there = seen
        if is_there:
            return Check(name=_NAME, ok=True, detail=f"{node} sees {folder}")
        return Check(name=_NAME, ok=False, detail=f"The node {node} can't see {folder}", remedy=SHARED_DISK)
    if f"{folder}/".startswith(_OF_ONE_HOST):
        detail = f"The nodes probably can't see {folder}, since each machine has a disk of its own there"
        return Check(name=_NAME, ok=False, detail=detail, remedy=SHARED_DISK)
    return None


def _look_from_a_node(cluster: Cluster, options: Options, folder: str) -> tuple[str, bool] | None:
    scheduler = scheduler_of(cluster)
    words = scheduler.words(only_names(scheduler, options) | scheduler.options_for(1, 60))
    for message in ask(cluster, ["health.sh"], call("look_from_a_node", folder, *words)):
        return message.fields[0], message.fields[1] == "0"
    return None


def _short(host: str) -> str:
    return host.partition(".")[0].lower()
