"""The most CPUs that Slurm may allocate for a job's options."""

import math
import re

from runback.cluster.schedulers import Options
from runback.cluster.schedulers.layout import MB_OF, Partition

_COUNTED = (
    *("ntasks", "nodes", "ntasks-per-node", "cpus-per-task", "mincpus", "nodelist", "exclusive", "core-spec"),
    *("mem", "mem-per-cpu", "partition", "time"),
)
_NOT_COUNTABLE = ("cpus-per-gpu", "ntasks-per-gpu", "nodefile", "extra-node-info", "tres-per-task")


def most_cores(options: Options, partitions: list[Partition]) -> int | None:
    """The job may run in any of the partitions."""
    if any(map(_hides_cores, options)):
        return None
    try:
        counts = [_cores_in(partition, options) for partition in partitions or [Partition("")]]
    except ValueError:
        return None
    return None if None in counts else max(filter(None, counts))


def _hides_cores(name: str) -> bool:
    """sbatch also takes the mere start of an option's name."""
    return name not in _COUNTED and any(known.startswith(name) for known in (*_COUNTED, *_NOT_COUNTABLE))


def _cores_in(partition: Partition, options: Options) -> int | None:
    def number(name: str) -> int:
        if not (text := options.get(name) or "0").isdecimal():
            raise ValueError(text)
        return int(text)

    nodes = max(map(int, re.split("[-,]", options.get("nodes") or "0")))
    listed = 0 if nodes else _count_hosts(options.get("nodelist") or "")
    per_node, per_task = number("ntasks-per-node"), number("cpus-per-task") or 1
    tasks = max(number("ntasks"), nodes * per_node, nodes, listed * per_node, listed, 1)
    if per_node and not nodes:
        nodes = math.ceil(tasks / per_node)
    most_nodes, memory_per_cpu = nodes or tasks, _megabytes(options.get("mem-per-cpu"))
    if options.get("exclusive", "user") not in ("user", "mcs") or "core-spec" in options or partition.whole_nodes:
        if not partition.cpus_per_node:
            return None
        if not nodes and not partition.has_mixed_nodes:
            usable = partition.cpus_per_node
            if memory_per_cpu and partition.memory_mb:
                usable = min(usable, int(partition.memory_mb // memory_per_cpu))
            most_nodes = max(math.ceil(tasks / max(usable // per_task, 1)), listed)
        return most_nodes * partition.cpus_per_node
    least_per_node = number("mincpus")
    if share := partition.memory_per_cpu_mb:
        per_task *= max(math.ceil(memory_per_cpu / share), 1)
        if options.get("mem") == "0":  # All that the node has.
            least_per_node = partition.cpus_per_node or 0
        least_per_node = max(least_per_node, math.ceil(_megabytes(options.get("mem")) / share))
    return max(tasks * per_task, most_nodes * least_per_node)


def _count_hosts(nodelist: str) -> int:
    """Of a list such as login,node[1-4,7]. A job gets each of them."""
    if "/" in nodelist:  # It names a file.
        raise ValueError(nodelist)

    def size(ranges: str) -> int:
        ends = ([int(end) for end in part.split("-")] for part in ranges.split(","))
        return sum(abs(each[-1] - each[0]) + 1 for each in ends)

    names = re.findall(r"(?:\[.*?\]|[^,\s])+", nodelist)
    return sum(math.prod(map(size, re.findall(r"\[(.*?)\]", name))) for name in names)


def _megabytes(text: str | None) -> float:
    size = re.fullmatch(r"(\d+)([KMGT]?)B?", (text or "0").upper())
    if not size:
        raise ValueError(text)
    return int(size[1]) * MB_OF[size[2]]
