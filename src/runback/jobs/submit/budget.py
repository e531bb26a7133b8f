"""Hold what a call may cost against the cluster's `max_core_hours`, before anything is queued."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from runback.cluster.schedulers import SBATCH_ARGS, ResourceRequest, Resources, clock_time, scheduler_of
from runback.cluster.site import ask_layout, what_is_allowed
from runback.errors import WrongCall, some
from runback.settings import Cluster, budget_of
from runback.wording import ask_user


class OverBudget(WrongCall):
    default_category = "scheduler"


@dataclass(frozen=True)
class _Claim:
    """What one job may take."""

    kind: str
    cores: int
    seconds: int


def require_budget(cluster: Cluster, jobs: Sequence[Resources], quick_runs: Sequence[Resources] = ()) -> None:
    """It takes a call, since only the site knows which jobs get whole nodes."""
    budget, scheduler = budget_of(cluster), scheduler_of(cluster)
    asked = [("job", each) for each in jobs] + [("quick run", each) for each in quick_runs if scheduler.has_queue]
    if budget is None or not asked:
        return
    limit = f"max_core_hours is {budget:g} for cluster {cluster.name!r}"
    if not scheduler.has_queue:
        problem = f"{limit}, but with no scheduler its jobs have no time limit."
        raise OverBudget(problem, f"{ask_user('remove max_core_hours from that cluster')}.")
    times = [scheduler.seconds(scheduler.time_limit(resources.options, None)) for _, resources in asked]
    if None in times:
        example = " ".join(scheduler.words(scheduler.options_for(None, 3600)))
        problem = f"The call was refused: a job has no time limit, so it may cost any amount, and {limit}."
        raise OverBudget(problem, f"Give one in {SBATCH_ARGS}, such as `{example}`.")
    layouts = {site: ask_layout(cluster, site) for site in {resources.site for _, resources in asked}}
    claims: Counter[_Claim] = Counter()
    for (kind, resources), seconds in zip(asked, times, strict=True):
        layout = layouts[resources.site]
        cores = scheduler.most_cores(resources.options, layout)
        if cores is None:
            problem = f"The call was refused: a {kind}'s options don't tell how many cores it would get, and {limit}."
            allowed = what_is_allowed(scheduler, resources.options, layout)
            raise OverBudget(problem, f"In {SBATCH_ARGS}, give {scheduler.how_to_count_cores}. {allowed}".strip())
        claims[_Claim(kind, cores, seconds or 0)] += 1
    hours = sum(count * claim.cores * claim.seconds for claim, count in claims.items()) / 3600
    if hours > budget:
        terms = some([_term(claim, count) for claim, count in claims.items()])
        rounded_up = math.ceil(round(hours * 1000, 6)) / 1000
        problem = f"The call was refused: it may cost {rounded_up:.10g} core-hours ({terms}), and {limit}."
        raise OverBudget(problem, f"{ask_user('raise the limit')}, or ask for less time or fewer cores.")


def require_budget_before_planning(cluster: Cluster, asked: Sequence[str], script_name: str, script_text: str) -> None:
    """For a workload that has to upload something in order to plan a job of one rank."""
    if budget_of(cluster) is not None:
        request = ResourceRequest(asked, script_name, script_text, {}, cluster.sbatch_args, 1, script_name)
        require_budget(cluster, [scheduler_of(cluster).resources(request)])


def _term(claim: _Claim, count: int) -> str:
    return f"{_counted(count, claim.kind)} of {_counted(claim.cores, 'core')} for {clock_time(claim.seconds)}"


def _counted(number: int, thing: str) -> str:
    return f"{number} {thing}{'' if number == 1 else 's'}"
