"""What jobs have used of a cluster."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from runback.report import Cost

if TYPE_CHECKING:
    from runback.cluster.schedulers import Attempt


def cost_of(attempts: Sequence["Attempt"]) -> Cost | None:
    return total_cost(
        Cost(
            elapsed_s=each.elapsed_s, core_hours=each.elapsed_s * each.cores / 3600, peak_memory_mb=each.peak_memory_mb
        )
        for each in attempts
    )


def total_cost(costs: Iterable[Cost | None]) -> Cost | None:
    """Times add up, and the memory is the largest. None if no cost is known."""
    known = [cost for cost in costs if cost]
    if not known:
        return None
    return Cost(
        elapsed_s=sum(cost.elapsed_s for cost in known),
        core_hours=float(f"{sum(cost.core_hours for cost in known):.4g}"),
        peak_memory_mb=max((cost.peak_memory_mb for cost in known if cost.peak_memory_mb), default=None),
    )
