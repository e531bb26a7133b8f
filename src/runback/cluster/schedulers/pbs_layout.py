"""Read what pbs.sh's describe_site prints."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from runback.cluster.schedulers.layout import Partition, SiteLayout
from runback.cluster.schedulers.pbs_requests import amount

Attributes = dict[str, str]
_SIZES_OF_A_CHUNK = ("ncpus", "mem", "mpiprocs", "ompthreads")


@dataclass(frozen=True)
class PbsQueue(Partition):
    default_cpus: int | None = None
    """What a chunk gets if it names no number of CPUs, unless that is one."""
    routes_to: list[str] = field(default_factory=list)
    """The queues that it passes its jobs on to."""


@dataclass(frozen=True)
class _PbsHost:
    name: str
    queue: str
    """The only one that may use it, if there is such a one."""
    cpus: int
    memory_mb: int
    is_exclusive: bool


def read_layout(text: str, seconds: Callable[[str | None], int | None]) -> SiteLayout:
    names: list[str] = re.findall(r"^(?:user|group)\|(.*)", text, re.MULTILINE)
    user, *groups = names or [""]
    hosts = _hosts(text)
    server = next(iter(_blocks(text, "Server").values()), {})
    queues: list[Partition] = []
    for name, own in _blocks(text, "Queue").items():
        told = server | own  # What a queue doesn't set, the server does.
        usable, is_sure = _hosts_of(name, told, hosts)
        sizes = {(host.cpus, host.memory_mb) for host in usable}
        knows_sizes = is_sure or len(sizes) == 1
        unasked = (amount(told.get(f"{default}.ncpus")) or 1 for default in ("default_chunk", "resources_default"))
        queue = PbsQueue(
            name=name,
            default=server.get("default_queue") == name,
            state=_state(own),
            allowed=_admits(server, user, groups) and _admits(own, user, groups),
            max_seconds=seconds(told.get("resources_max.walltime")),
            nodes=len(usable) if is_sure and usable else None,
            max_nodes=amount(told.get("resources_max.nodect")),
            max_cpus=_most_cpus(own, server, user),
            cpus_per_node=max((cpus for cpus, _ in sizes), default=None) if knows_sizes else None,
            memory_mb=max((memory for _, memory in sizes if memory), default=None) if knows_sizes else None,
            has_mixed_nodes=len({cpus for cpus, _ in sizes}) > 1,
            whole_nodes="excl" in told.get("resources_default.place", "")
            or bool(usable and all(host.is_exclusive for host in usable)),
            default_cpus=max((cpus for cpus in unasked if cpus > 1), default=None),
            routes_to=list(filter(None, own.get("route_destinations", "").split(","))),
        )
        queues.append(queue)
    return SiteLayout(partitions=queues, hosts=[host.name for host in hosts])


def queues_reached(layout: SiteLayout, names: list[str]) -> list[PbsQueue]:
    """The queues in which a job that is sent to these may run. One that the site doesn't show counts as plain."""
    known = {queue.name: queue for queue in layout.partitions if isinstance(queue, PbsQueue)}
    reached = list(names or [queue.name for queue in layout.partitions_named([])] or [""])
    for name in reached:
        reached += [each for each in known.get(name, PbsQueue(name)).routes_to if each not in reached]
    queues = [known.get(name, PbsQueue(name)) for name in reached]
    return [queue for queue in queues if not queue.routes_to] or queues


def _blocks(text: str, kind: str) -> dict[str, Attributes]:
    """A limit has a line for each user that it names."""
    blocks: dict[str, Attributes] = {}
    for name, lines in re.findall(rf"^{kind}: (\S+)\n((?:    .*\n)*)", text.replace("\n\t", "") + "\n", re.MULTILINE):
        attributes = blocks[name] = {}
        for key, value in re.findall(r"(\S+) = (.*)", lines):
            attributes[key] = f"{attributes[key]},{value}" if key in attributes else value
    return blocks


def _hosts(text: str) -> list[_PbsHost]:
    """A host may be split into several of PBS's nodes."""
    parts: dict[str, list[list[str]]] = {}
    for name, *cells in re.findall(r"^node\|([^|\n]+)\|([^|\n]*)\|(\d*)\|(\w*)\|(\w*)$", text, re.MULTILINE):
        parts.setdefault(name, []).append(cells)
    return [
        _PbsHost(
            name,
            queue=next((queue for queue, _, _, _ in rows if queue), ""),
            cpus=sum(amount(cpus) or 0 for _, cpus, _, _ in rows),
            memory_mb=sum(amount(memory) or 0 for _, _, memory, _ in rows) // 1024**2,
            is_exclusive=any(re.match("(force|default)_excl", sharing) for _, _, _, sharing in rows),
        )
        for name, rows in parts.items()
    ]


def _hosts_of(queue: str, told: Attributes, hosts: list[_PbsHost]) -> tuple[list[_PbsHost], bool]:
    """Those that a queue may use, and whether it uses them all. A site may choose by a resource of its own."""
    if told.get("queue_type") == "Route":
        return hosts, False
    defaults = [key.removeprefix("default_chunk.") for key in told if key.startswith("default_chunk.")]
    usable = [host for host in hosts if host.queue == queue] or [host for host in hosts if not host.queue]
    return usable, all(resource in _SIZES_OF_A_CHUNK for resource in defaults)


def _state(queue: Attributes) -> str:
    if queue.get("enabled") != "True":
        return "disabled"
    return "up" if queue.get("started") == "True" else "stopped"


def _most_cpus(queue: Attributes, server: Attributes, user: str) -> int | None:
    """No job can be larger than all of its user's jobs may be together."""
    limits = [amount((server | queue).get("resources_max.ncpus"))]
    for told in (queue, server):
        for kind in ("max_run_res", "max_queued_res", "queued_jobs_threshold_res"):
            by_whom = dict(re.findall(r"\[([^=\]]+)=(\d+)\]", told.get(f"{kind}.ncpus", "")))
            own = by_whom.get(f"u:{user}") or by_whom.get("u:PBS_GENERIC")
            limits += [amount(own), amount(by_whom.get("o:PBS_ALL"))]
    return min((limit for limit in limits if limit is not None), default=None)


def _admits(told: Attributes, user: str, groups: list[str]) -> bool:
    if told.get("from_route_only") == "True":
        return False
    return all(
        told.get(f"acl_{kind}_enable") != "True" or any(_is_on(told.get(f"acl_{kind}s", ""), name) for name in names)
        for kind, names in (("user", [user]), ("group", groups))
    )


def _is_on(access_list: str, name: str) -> bool:
    """The first entry that matches decides. A minus denies, and a sign alone stands for everyone else."""
    entries = access_list.split(",")
    own = (entry for entry in entries if fnmatchcase(name, entry.lstrip("+-").partition("@")[0]))
    return next((not entry.startswith("-") for entry in own), "+" in entries)
