"""The clusters that the user set up."""

from runback.settings.cluster import DEFAULT_POLL_SECONDS, IN_QUEUE, LOCAL, ON_LOGIN, SCHEDULERS, Cluster
from runback.settings.finding import (
    VARIABLES,
    budget_of,
    changed_cluster,
    check_default,
    cluster_names,
    find_cluster,
    keep_cluster,
    up_to_date,
)

__all__ = [
    "DEFAULT_POLL_SECONDS",
    "IN_QUEUE",
    "LOCAL",
    "ON_LOGIN",
    "SCHEDULERS",
    "VARIABLES",
    "Cluster",
    "budget_of",
    "changed_cluster",
    "check_default",
    "cluster_names",
    "find_cluster",
    "keep_cluster",
    "up_to_date",
]
