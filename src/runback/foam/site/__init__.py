"""Set up a cluster for the life of this process, and tell what its site offers."""

from collections.abc import Mapping
from typing import Any

from runback.cluster import logins
from runback.cluster.health import ClusterProbe, OtherScheduler, probe_cluster
from runback.cluster.schedulers import scheduler_of
from runback.cluster.shell import call
from runback.errors import RunbackError
from runback.foam.site.installations import asking_for_installations, installations_in
from runback.foam.site.offers import offers_for
from runback.foam.site.report import SiteReport, site_facts
from runback.foam.workload import OPENFOAM_PROBE
from runback.guest.shorten import fits
from runback.settings import Cluster, budget_of, changed_cluster, find_cluster, keep_cluster
from runback.wording import either

_TAKE_OFFERS = either(
    "Show the user `offers`, and pass those that they want to configure_cluster.",
    "Put the offers that you want in the cluster's settings.",
)


def configure(name: str | None, changes: Mapping[str, Any]) -> SiteReport:
    """Nothing is kept unless the login works. What else is wrong is a warning. A scheduler left out is noticed."""
    noticed = ""
    try:
        cluster = changed_cluster(name, changes)
        logins.forget(cluster)
        try:
            probe = _probe(cluster, may_write=True)
        except OtherScheduler as error:
            if changes.get("scheduler"):
                raise
            cluster = changed_cluster(name, {**changes, "scheduler": error.found.key})
            probe, noticed = _probe(cluster, may_write=True), f" It has {error.found.name}."
    except (RunbackError, OSError) as error:
        return SiteReport.of_error(error)
    keep_cluster(cluster)
    summary = f"The login to {cluster.user_host or 'this machine'} works.{noticed} It is now the default cluster."
    # The setup lines are left out, since they may hold a licence key.
    settings = cluster.model_dump(exclude={"setup"}) | {"max_core_hours": budget_of(cluster)}
    return _report(cluster, probe, summary).model_copy(update={"status": "configured", "cluster": settings})


def describe_site(name: str | None) -> SiteReport:
    try:
        cluster = find_cluster(name)
        probe = _probe(cluster, may_write=False)
    except (RunbackError, OSError) as error:
        return SiteReport.of_error(error)
    scheduler = scheduler_of(cluster)
    has = scheduler.name if scheduler.has_queue else "no scheduler"
    return _report(cluster, probe, f"The cluster {cluster.name!r} has {has}.")


def _probe(cluster: Cluster, *, may_write: bool) -> ClusterProbe:
    lines = asking_for_installations()
    if not cluster.sbatch_args:
        lines += call("say_refusal")
    return probe_cluster(cluster, OPENFOAM_PROBE, lines, may_write=may_write)


def _report(cluster: Cluster, probe: ClusterProbe, summary: str) -> SiteReport:
    found = installations_in(probe.messages)
    refusals = [message.fields[0] for message in probe.messages if message.kind == "refusal"]
    refusals += [check.detail for check in probe.checks if check.name == "queue" and not check.ok]
    offers = offers_for(cluster, probe, found, " ".join(refusals))
    facts = site_facts(probe.layout, found)
    if not fits(facts):
        summary += f" Of its {len(probe.layout.partitions)} partitions and {len(found.modules)} OpenFOAM modules, "
        summary += "full_report lists all."
    return SiteReport(
        ok=True,
        summary=" ".join([summary, *(offer.why for offer in offers)]),
        next_steps=[_TAKE_OFFERS] if offers else [],
        warnings=[f"{check.name}: {check.detail}. {check.remedy}" for check in probe.checks if not check.ok],
        site=facts,
        offers={offer.setting: offer.value for offer in offers} or None,
    )
