"""Read what sge.sh's describe_site prints."""

import re
from collections.abc import Callable

from runback.cluster.schedulers.layout import MB_OF, Partition, SiteLayout

_INSTANCE = re.compile(r"^instance\|([^|]+)\|([^|]+)\|(\d+)\|([^|]*)\|(\w*)$", re.MULTILINE)
"""A queue on one host: the queue, the host, its slots, the host's memory, and the letters of its state."""


def read_layout(text: str, seconds: Callable[[str | None], int | None]) -> SiteLayout:
    instances = _INSTANCE.findall(text)
    permitted = set(re.findall(r"^permitted\|(.*)@", text, re.MULTILINE))
    queues = []
    for name, *time_limits in re.findall(r"^queue\|([^|\n]+)\|([^|\n]*)\|(.*)", text, re.MULTILINE):
        own = [(int(slots), memory, state) for queue, _, slots, memory, state in instances if queue == name]
        limits = (_longest(limit, seconds) for limit in time_limits)
        queue = Partition(
            name=name,
            state=_state([state for _, _, state in own]),
            allowed=name in permitted if permitted else None,
            max_seconds=min(filter(None, limits), default=None),
            nodes=len(own) or None,
            cpus_per_node=max((slots for slots, _, _ in own), default=None),
            memory_mb=max(filter(None, (_megabytes(memory) for _, memory, _ in own)), default=None),
            has_mixed_nodes=len({slots for slots, _, _ in own}) > 1,
        )
        queues.append(queue)
    return SiteLayout(partitions=queues, hosts=list(dict.fromkeys(host for _, host, *_ in instances)))


def _longest(setting: str, seconds: Callable[[str | None], int | None]) -> int | None:
    """Some hosts may have a value of their own: 1:00:00,[@big=INFINITY]."""
    limits = [seconds(part.strip("[] ").rpartition("=")[2]) for part in setting.split(",")]
    return None if None in limits else max(filter(None, limits))


def _state(letters: list[str]) -> str | None:
    """A host that is only busy, or suspended in favour of another queue, still counts as up."""
    if any(not set(each) & set("dDuEco") for each in letters):
        return "up"
    if not letters:
        return None
    return "disabled" if all("d" in each.lower() for each in letters) else "down"


def _megabytes(text: str) -> int | None:
    size = re.fullmatch(r"([\d.]+)([KMGT])", text)
    return round(float(size[1]) * MB_OF[size[2]]) if size else None
