"""A site's facts, as a reply gives them."""

from dataclasses import asdict
from typing import Any, ClassVar

from runback.cluster.schedulers import clock_time
from runback.cluster.schedulers.layout import Partition, Qos, SiteLayout
from runback.foam.site.installations import Installations
from runback.jobs.reports import StatusReport

_NOT_SHOWN = ("has_mixed_nodes", "memory_per_cpu_mb")


class SiteReport(StatusReport):
    NEVER_CUT: ClassVar[frozenset[str]] = StatusReport.NEVER_CUT | {"offers"}

    cluster: dict[str, Any] | None = None
    """The settings in force."""
    site: dict[str, Any] | None = None
    offers: dict[str, str | list[str]] | None = None
    """Settings that would suit the site, by their names."""


def site_facts(layout: SiteLayout, found: Installations) -> dict[str, Any]:
    """What matters most comes first in each list, since a long one loses its end."""
    partitions = sorted(layout.partitions, key=lambda each: (each.allowed is False, not each.default))
    facts = {
        "partitions": [_limits(each) for each in partitions],
        "accounts": layout.accounts,
        "qos": [_limits(each) for each in sorted(layout.qos, key=lambda each: not each.default)],
        "openfoam_modules": found.modules,
        "load_first": {name: found.load_first[name] for name in found.modules if name in found.load_first},
        "openfoam_version": found.version,
    }
    return {name: value for name, value in facts.items() if value}


def _limits(place: Partition | Qos) -> dict[str, Any]:
    shown = {}
    for name, value in asdict(place).items():
        if name == "max_seconds" and value:
            shown["max_time"] = clock_time(value)
        elif name not in _NOT_SHOWN and not _is_blank(name, value):
            shown[name] = value
    return shown


def _is_blank(name: str, value: object) -> bool:
    """A limit of zero is a limit."""
    return value is None or value == [] or (value is False and name != "allowed")
