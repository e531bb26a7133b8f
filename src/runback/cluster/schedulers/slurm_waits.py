"""Why a Slurm job waits, from its reason and from what slurm.sh's list_limits prints.

The name of a limit is built from its parts: whose it is (QOS, Assoc), whether it adds up over jobs (Grp, PerUser,
PerAccount) or holds for each (PerJob, PerNode, Min), and what it counts. So one rule serves each kind of limit.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache

from runback.cluster.schedulers import SBATCH_ARGS, Outlook, QueueRow, Wait
from runback.cluster.schedulers.layout import MB_OF
from runback.cluster.schedulers.slurm_layout import partitions_in, rows_by_kind
from runback.wording import tool

_AGAIN = "Cancel it, and submit it again with"
_SMALLER = f"{_AGAIN} smaller {SBATCH_ARGS}"
_ELSEWHERE = f"{_SMALLER}, or to another partition."
_OTHER_QOS = f"{_SMALLER}, or with another QOS."
_RELEASE = "Release it with `scontrol release` and its id, or cancel it."
_OTHER_JOBS = Wait(Outlook.IN_TURN, "a limit on your or your group's jobs is full, so it starts when other jobs end")
_NODE_COUNT = Wait(
    Outlook.BLOCKED, "its partition can't give it that many nodes", f"Wait if nodes are down. Else: {_ELSEWHERE}"
)
_SHARED = r"Grp|Per(User|Account)"

_WAITS = {
    r"Run(Minutes|Mins)|(Max|Grp)\w*Jobs|JobArrayTaskLimit|^(Association|QOS)(Job|Resource)Limit": _OTHER_JOBS,
    r"Grp\w*(Minutes|Wall)": Wait(
        Outlook.BLOCKED,
        "your allocation is used up, or has less left than this job asks for",
        "Ask the site for more, use another account, or ask for a shorter time.",
    ),
    r"Max\w*(Wall\w*|Minutes)PerJob": Wait(
        Outlook.NEVER, "it asks for more time than your QOS or account allows one job", _OTHER_QOS
    ),
    r"Max\w*Per(Job|Node)": Wait(Outlook.NEVER, "it is larger than your QOS or account allows one job", _OTHER_QOS),
    r"^QOSMin": Wait(
        Outlook.NEVER, "it is smaller than its QOS allows", f"{_AGAIN} more in {SBATCH_ARGS}, or another QOS."
    ),
    _SHARED: _OTHER_JOBS,
    r"PartitionTimeLimit": Wait(
        Outlook.NEVER, "its time limit is above its partition's", f"{_AGAIN} a shorter --time, or to another partition."
    ),
    r"(Account|QOS)NotAllowed|not.*permitted to use this partition": Wait(
        Outlook.NEVER,
        "its partition is not open to your account, group or QOS",
        f"{_AGAIN} another partition, account or QOS in {SBATCH_ARGS}. {tool('configure_cluster')} lists yours.",
    ),
    r"PartitionConfig": Wait(
        Outlook.NEVER, "it asks for more than its partition has, or you may not use that partition", _ELSEWHERE
    ),
    r"BadConstraints|MaxMemPerLimit": Wait(
        Outlook.NEVER, "no node of its partition can give what it asks for", _ELSEWHERE
    ),
    r"PartitionNodeLimit": _NODE_COUNT,
    r"DependencyNeverSatisfied": Wait(
        Outlook.NEVER, "a job that it depends on did not end as it must", f"{_AGAIN} another --dependency, or none."
    ),
    r"JobHeldAdmin": Wait(Outlook.BLOCKED, "it is held by the site", "Ask the site why, or cancel it.", is_held=True),
    r"JobHoldMaxRequeue|requeued held": Wait(
        Outlook.BLOCKED, "it is held, since it failed to start or was requeued too often", _RELEASE, is_held=True
    ),
    r"JobHeld|requeued in (held|special exit)": Wait(Outlook.BLOCKED, "it is held", _RELEASE, is_held=True),
    r"Reservation.*([Dd]eleted|[Ii]nvalid)": Wait(
        Outlook.BLOCKED, "its reservation is gone", f"{_AGAIN} another --reservation, or none."
    ),
    # Slurm also says this for a while when it has lost touch with its accounts.
    r"Invalid(Account|QOS)": Wait(
        Outlook.BLOCKED, "Slurm doesn't know its account or QOS", f"If that lasts, cancel it and correct {SBATCH_ARGS}."
    ),
    r"Partition(Down|Inactive)": Wait(
        Outlook.BLOCKED, "its partition is down", "Wait for the site, or submit it to another partition."
    ),
    r"Reserved for maintenance": Wait(
        Outlook.BLOCKED, "it would not end before the site's maintenance", "Wait, or ask for a shorter time."
    ),
    r"ReqNodeNotAvail|Nodes required|NodeDown": Wait(
        Outlook.IN_TURN, "the nodes that it needs are in use, reserved or down"
    ),
    r"^Priority": Wait(Outlook.IN_TURN, "other jobs are ahead of it"),
    r"^Resources": Wait(Outlook.IN_TURN, "the cores or memory that it needs are not free yet"),
    r"^Dependency": Wait(Outlook.IN_TURN, "it depends on another job"),
    r"^BeginTime": Wait(Outlook.IN_TURN, "its earliest start time has not come"),
    r"^Reservation": Wait(Outlook.IN_TURN, "its reservation has not begun, or is full"),
    r"^Licenses": Wait(Outlook.IN_TURN, "the licences that it needs are in use"),
    r"^(Prolog|Cleaning)": Wait(Outlook.IN_TURN, "its nodes are being made ready"),
}
_QOS_COLUMNS: list[str] = ["Flags", "Grp", "PerUser", "PerAccount", "RunMinutes", "UsageFactor", "LimitFactor"]
_NOUNS = {"cpu": "CPUs", "node": "nodes", "mem": "MB of memory"}


@dataclass(frozen=True)
class _ListedJob:
    state: str
    partition: str
    qos: str
    account: str
    asked: str
    least_time: str = ""


class _SiteLimits:
    """A site may hide any part of this."""

    def __init__(self, text: str) -> None:
        rows = rows_by_kind(text)
        listed = ("".join(cells).split() for cells in rows["job"])
        self.jobs = {words[0]: _ListedJob(*words[1:]) for words in listed if len(words) in (6, 7)}
        self.partitions = {each.get("PartitionName"): each for each in partitions_in(rows)}
        self.qos = {name: dict(zip(_QOS_COLUMNS, cells, strict=False)) for name, *cells in rows["qos"]}
        self.associations = [cells for cells in rows["association"] if len(cells) == 6]

    def limit(self, job: _ListedJob, reason: str, resource: str) -> float | None:
        """The shared limit that the reason names."""
        own = self.qos.get(job.qos, {})
        if reason.startswith("Assoc"):
            return None if own.get("LimitFactor") else self._limit_of_account(job, reason, resource)
        if job.partition not in self.partitions:
            return None
        ranked = [self.qos.get(self.partitions[job.partition].get("QoS", ""), {}), own]
        if "OverPartQOS" in own.get("Flags", ""):
            ranked.reverse()
        column = next(name for name in ("RunMinutes", "Grp", "PerUser", "PerAccount") if name in reason)
        limits = (_amounts(qos.get(column, "")) for qos in ranked)
        return next((each[resource] for each in limits if resource in each), None)

    def _limit_of_account(self, job: _ListedJob, reason: str, resource: str) -> float | None:
        """One database may serve several clusters, so only the most generous of them proves anything."""
        by_cluster: dict[str, list[float]] = defaultdict(list)
        for cluster, account, _, partition, at_a_time, minutes in self.associations:
            limits = minutes if "RunMinutes" in reason else at_a_time
            if account == job.account and partition in ("", job.partition):
                by_cluster[cluster].append(_amounts(limits).get(resource, float("inf")))
        return max(map(min, by_cluster.values()), default=None)


def wait_of(row: QueueRow, listed_limits: str, time_limit_s: int | None) -> Wait | None:
    """What the reason alone suggests, made as sure as the site's limits allow."""
    if (wait := _suggested_by(row.reason)) is None:
        return None
    site = _read(listed_limits)
    job = site.jobs.get(row.job_id)
    if job and "," in job.partition + job.qos:  # The reason is that of only one of its choices.
        return replace(wait, outlook=Outlook.BLOCKED) if wait.outlook is Outlook.NEVER else wait
    if job and wait is _NODE_COUNT:
        return _for_node_count(job, site.partitions.get(job.partition, {}))
    if job and time_limit_s and re.search(r"Grp\w*RunMinutes", row.reason):
        return _for_running_minutes(job, row.reason, site, time_limit_s / 60)
    if job and wait is _OTHER_JOBS and re.search(_SHARED, row.reason) and not re.search("Jobs|RunMin", row.reason):
        return _for_shared_limit(job, row.reason, site)
    if wait.outlook is Outlook.NEVER and not job and "Dependency" not in row.reason:
        return replace(wait, outlook=Outlook.BLOCKED)
    return wait


@lru_cache
def _suggested_by(reason: str) -> Wait | None:
    """Some versions put underscores for the spaces of a reason in words."""
    return next((wait for pattern, wait in _WAITS.items() if re.search(pattern, reason.replace("_", " "))), None)


def _excess(job: _ListedJob, reason: str, site: _SiteLimits, minutes: float | None = None) -> str | None:
    """In words, if the job alone is above the shared limit that the reason names."""
    for resource, amount in _amounts(job.asked).items():
        asked = amount if minutes is None else amount * minutes
        unit = _NOUNS.get(resource, resource) if minutes is None else f"{resource}-minutes"
        is_named = resource.partition("/")[0] in reason.lower()
        if is_named and (limit := site.limit(job, reason, resource)) is not None and asked > limit:
            whose = f"the account {job.account}" if reason.startswith("Assoc") else "its QOS"
            return f"it asks for {asked:.0f} {unit}, and {whose} allows {limit:.0f} at a time"
    return None


def _for_shared_limit(job: _ListedJob, reason: str, site: _SiteLimits) -> Wait:
    if why := _excess(job, reason, site):
        return Wait(Outlook.NEVER, why, _OTHER_QOS)
    if "PerUser" in reason and all(each.state == "PENDING" for each in site.jobs.values()):
        why = "none of your jobs runs, so it may by itself be larger than your QOS allows"
        return Wait(Outlook.BLOCKED, why, f"If that lasts: {_OTHER_QOS}")
    return _OTHER_JOBS


def _for_running_minutes(job: _ListedJob, reason: str, site: _SiteLimits, minutes: float) -> Wait:
    """A QOS may weight the time, and Slurm may shorten that of a job with --time-min."""
    factor = site.qos.get(job.qos, {}).get("UsageFactor")
    if not factor or re.search("[1-9]", job.least_time):
        return _OTHER_JOBS
    if why := _excess(job, reason, site, minutes * float(factor)):
        return Wait(Outlook.NEVER, why, f"{_AGAIN} a shorter --time, fewer cores, or another QOS.")
    return _OTHER_JOBS


def _for_node_count(job: _ListedJob, partition: dict[str, str]) -> Wait:
    """Slurm gives the same reason while nodes are down."""
    asked = _amounts(job.asked).get("node")
    most = [int(partition[name]) for name in ("MaxNodes", "TotalNodes") if partition.get(name, "").isdecimal()]
    fewest = int(partition.get("MinNodes", 0))
    if asked and most and asked > min(most):
        return Wait(Outlook.NEVER, f"it asks for {asked:.0f} nodes, and its partition allows {min(most)}", _ELSEWHERE)
    if asked and asked < fewest:
        why = f"its partition takes only jobs of at least {fewest} nodes"
        return Wait(Outlook.NEVER, why, f"{_AGAIN} more --nodes, or to another partition.")
    return _NODE_COUNT


@lru_cache(maxsize=1)
def _read(listed_limits: str) -> _SiteLimits:
    """Once for all the jobs of a poll."""
    return _SiteLimits(listed_limits)


def _amounts(text: str) -> dict[str, float]:
    """Of a list such as cpu=4,mem=2G. Memory is in MB."""
    found = re.findall(r"([\w/:.-]+)=([\d.]+)([KMGTP]?)", text)
    return {name: float(number) * MB_OF[unit] for name, number, unit in found}
