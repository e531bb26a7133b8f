"""Read what slurm.sh's describe_site prints."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass

from runback.cluster.schedulers.layout import Partition, Qos, SiteLayout

Seconds = Callable[[str | None], int | None]


@dataclass(frozen=True)
class _SlurmUser:
    groups: list[str]
    associations: list[list[str]]
    """Each has an account, a partition or none, its QOS, and the default among those."""
    parents: dict[str, list[str]]
    """Of each account. A partition that names one of them means that account too."""

    def may_use(self, partition: dict[str, str]) -> bool:
        if partition.get("RootOnly") == "YES" and "root" not in self.groups:
            return False
        if not _admits(partition, "Groups", self.groups) and "root" not in self.groups:
            return False
        return not self.associations or bool(self.accounts_in(partition))

    def accounts_in(self, partition: dict[str, str]) -> list[str]:
        admitted = (
            account
            for account, only, qos, _ in self.associations
            if only in ("", partition["PartitionName"])
            and _admits(partition, "Accounts", [account, *self.parents.get(account, [])])
            and _admits(partition, "Qos", qos.split(","))
        )
        return list(dict.fromkeys(admitted))


def rows_by_kind(text: str) -> dict[str, list[list[str]]]:
    """Each row starts with its kind. A kind that was not printed has no rows."""
    rows: dict[str, list[list[str]]] = defaultdict(list)
    for kind, *cells in (line.split("|") for line in text.splitlines()):
        rows[kind].append(cells)
    return rows


def partitions_in(rows: dict[str, list[list[str]]]) -> list[dict[str, str]]:
    return [dict(re.findall(r"(\w+)=(\S*)", "|".join(cells))) for cells in rows["partition"]]


def read_layout(text: str, seconds: Seconds) -> SiteLayout:
    rows = rows_by_kind(text)
    config = dict(re.findall(r"^config\|(\w+) *= *(.*)", text, re.MULTILINE))
    default_account = next((cells[0] for cells in rows["default"]), None)
    of_every_cluster = [cells for cells in rows["association"] if len(cells) == 5]
    associations = [cells for cluster, *cells in of_every_cluster if cluster == config.get("ClusterName")]
    associations.sort(key=lambda cells: cells[0] != default_account)
    parents = {cells[0]: cells[1].strip("/").split("/")[:-1] for cells in rows["lineage"] if len(cells) == 2}
    user = _SlurmUser([name for cells in rows["groups"] for name in cells[0].split()], associations, parents)
    nodes = [cells for cells in rows["node"] if len(cells) == 4]
    own_qos = {name for _, _, names, _ in associations for name in names.split(",")}
    default_qos = _default_qos(*associations[0][2:]) if associations else ""
    every_qos = {cells[0]: _qos(cells, default_qos, seconds) for cells in rows["qos"] if len(cells) == 6}
    return SiteLayout(
        partitions=[
            _partition(each, nodes, config, user, every_qos.get(each.get("QoS", "")), seconds)
            for each in partitions_in(rows)
            if "PartitionName" in each
        ],
        accounts=list(dict.fromkeys(cells[0] for cells in associations)),
        qos=[qos for name, qos in every_qos.items() if name in own_qos],
        hosts=list(dict.fromkeys(cells[1] for cells in nodes)),
    )


def _partition(
    told: dict[str, str],
    nodes: list[list[str]],
    config: dict[str, str],
    user: _SlurmUser,
    qos: Qos | None,
    seconds: Seconds,
) -> Partition:
    """A partition's own QOS limits every job in it."""
    name, qos = told["PartitionName"], qos or Qos("")
    sizes = {(_count(cpus) or 0, _count(memory) or 0) for partition, _, cpus, memory in nodes if partition == name}
    accounts = user.accounts_in(told)
    return Partition(
        name=name,
        default=told.get("Default") == "YES",
        state=told.get("State", "").lower() or None,
        allowed=user.may_use(told),
        accounts=accounts if set(accounts) != {cells[0] for cells in user.associations} else [],
        max_seconds=_least(seconds(told.get("MaxTime")), qos.max_seconds),
        nodes=_count(told.get("TotalNodes")),
        max_nodes=_least(_count(told.get("MaxNodes")), qos.max_nodes),
        max_cpus=qos.max_cpus,
        cpus_per_node=max((cpus for cpus, _ in sizes), default=None),
        memory_mb=max((memory for _, memory in sizes if memory > 1), default=None),  # Unset, it is 1.
        has_mixed_nodes=len({cpus for cpus, _ in sizes}) > 1,
        whole_nodes=told.get("OverSubscribe") == "EXCLUSIVE" or config.get("SelectType") == "select/linear",
        memory_per_cpu_mb=_count(told.get("MaxMemPerCPU") or config.get("MaxMemPerCPU")),
    )


def _default_qos(allowed: str, named: str) -> str:
    return named or ("normal" if "," in allowed else allowed)


def _qos(cells: list[str], default: str, seconds: Seconds) -> Qos:
    """No job can be larger than all of its user's jobs may be together."""
    name, wall, per_job, per_user, running, submitted = cells

    def most(resource: str) -> int | None:
        return _least(*map(int, re.findall(rf"(?:^|,){resource}=(\d+)(?=,|$)", f"{per_job},{per_user}")))

    return Qos(name, name == default, seconds(wall), most("node"), most("cpu"), _count(running), _count(submitted))


def _admits(partition: dict[str, str], kind: str, names: Collection[str]) -> bool:
    """Slurm reads the list of those denied only where all are allowed."""
    allowed = partition.get(f"Allow{kind}", "ALL")
    if allowed != "ALL":
        return bool(set(names) & set(allowed.split(",")))
    return not names or bool(set(names) - set(partition.get(f"Deny{kind}", "").split(",")))


def _count(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() else None


def _least(*limits: int | None) -> int | None:
    return min((limit for limit in limits if limit is not None), default=None)
