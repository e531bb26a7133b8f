"""Settings that would suit a site. They are offered, and never taken without the user's word."""

import re
from dataclasses import dataclass

from runback.cluster.health import ClusterProbe
from runback.cluster.schedulers import Options, Scheduler, scheduler_of
from runback.cluster.schedulers.layout import Partition, Qos
from runback.cluster.site import account_of
from runback.errors import some
from runback.foam.site.installations import Installations
from runback.settings import Cluster

_FOR_SHORT_RUNS = re.compile(r"debug|dev(el)?(?![a-z])|development|(?<![a-z])test|express|quick|short", re.IGNORECASE)
_LEAST_S, _AMPLE_S = 300, 3_600
"""A place for quick runs must allow a trial's time. Below the second, they must be told to ask for no more."""


@dataclass(frozen=True)
class Offer:
    setting: str
    value: str | list[str]
    why: str


def offers_for(cluster: Cluster, probe: ClusterProbe, found: Installations, refusal: str) -> list[Offer]:
    """`refusal` is the scheduler's answer to a job with the usual options, if it would not take one."""
    offers = (_setup(cluster, probe, found), _account(cluster, probe, refusal), _quick_args(cluster, probe))
    return [offer for offer in offers if offer]


def _setup(cluster: Cluster, probe: ClusterProbe, found: Installations) -> Offer | None:
    if not found.working_setup or any(check.name == "setup" and check.ok for check in probe.checks):
        return None
    loaded = f"OpenFOAM {found.its_version or ''}".strip()
    keep = " Add to it any other lines of yours that are still needed." if cluster.setup else ""
    return Offer("setup", found.working_setup, f"The offered setup was tried, and loads {loaded}.{keep}")


def _account(cluster: Cluster, probe: ClusterProbe, refusal: str) -> Offer | None:
    scheduler, layout = scheduler_of(cluster), probe.layout
    if scheduler.names_in(probe.options, "account") or "account" not in scheduler.name_options:
        return None
    partitions = layout.partitions_named(scheduler.names_in(probe.options, "partition"))
    accounts = next((each.accounts for each in partitions if each.accounts), layout.accounts)
    if not accounts or (accounts[0] == layout.accounts[0] and not re.search("account|project", refusal, re.IGNORECASE)):
        return None
    choice = f" Choose the one that should pay: {some(accounts, 10)}." if len(accounts) > 1 else ""
    words = scheduler.words({scheduler.name_options["account"]: accounts[0]})
    return Offer("sbatch_args", [*cluster.sbatch_args, *words], f"Jobs here must name an account.{choice}")


def _quick_args(cluster: Cluster, probe: ClusterProbe) -> Offer | None:
    """Only a name tells that a place is meant for tests. A short one may as well cost more, or stop others' jobs."""
    if cluster.quick_args or cluster.quick_runs:
        return None
    scheduler = scheduler_of(cluster)
    account = account_of(scheduler, probe.options, probe.layout)
    partitions = [each for each in probe.layout.partitions if each.state in ("up", None) and each.takes(account)]
    options = _for_short_runs(scheduler, "partition", partitions) or _for_short_runs(scheduler, "qos", probe.layout.qos)
    if not options:
        return None
    return Offer("quick_args", scheduler.words(options), "With the offered quick_args, each submit has a trial first.")


def _for_short_runs(scheduler: Scheduler, kind: str, places: list[Partition] | list[Qos]) -> Options:
    fit = [
        each
        for each in places
        if _FOR_SHORT_RUNS.search(each.name)
        and "gpu" not in each.name.lower()
        and (each.max_seconds or _AMPLE_S) >= _LEAST_S
    ]
    if not fit or kind not in scheduler.name_options:
        return {}
    place = min(fit, key=lambda each: each.max_seconds or float("inf"))
    seconds = place.max_seconds if place.max_seconds and place.max_seconds < _AMPLE_S else None
    return {scheduler.name_options[kind]: place.name, **scheduler.options_for(None, seconds)}
