"""Ask a site for its partitions, accounts and QOS, and hold a job's options against them."""

from collections.abc import Sequence

from runback.cluster.schedulers import Options, Scheduler, clock_time, scheduler_of
from runback.cluster.schedulers.layout import Partition, Qos, SiteLayout
from runback.cluster.shell import Message, ask, call
from runback.errors import did_you_mean, some
from runback.settings import Cluster

_MOST_NAMED = 20
_WORDS = {"partition": "partition", "account": "account", "qos": "QOS"}


def asking_for_layout(cluster: Cluster, site: str = "") -> str:
    if not scheduler_of(cluster).has_queue:
        return ""
    return "say layout\n" + call("describe_site", site).rstrip() + " 2>/dev/null\n"


def layout_in(cluster: Cluster, messages: Sequence[Message]) -> SiteLayout:
    bodies = (message.body.decode(errors="replace") for message in messages if message.kind == "layout")
    return scheduler_of(cluster).site_layout(next(bodies, ""))


def ask_layout(cluster: Cluster, site: str = "") -> SiteLayout:
    return layout_in(cluster, ask(cluster, [], asking_for_layout(cluster, site)))


def usable_names(layout: SiteLayout) -> dict[str, list[str]]:
    return {
        "partition": [each.name for each in layout.partitions if each.allowed is not False],
        "account": layout.accounts,
        "qos": [each.name for each in layout.qos],
    }


def only_names(scheduler: Scheduler, options: Options) -> Options:
    """The options that name a partition, an account or a QOS."""
    return {name: value for name, value in options.items() if name in scheduler.name_options.values()}


def account_of(scheduler: Scheduler, options: Options, layout: SiteLayout) -> str | None:
    """The one that would pay."""
    return next((name.lower() for name in (*scheduler.names_in(options, "account"), *layout.accounts)), None)


def what_is_allowed(scheduler: Scheduler, options: Options, layout: SiteLayout) -> str:
    """For options that were refused: the right names, or else the limits. Empty if the site tells neither."""
    return " ".join(_corrections(scheduler, options, layout) or _limits(scheduler, options, layout))


def closed_partitions(scheduler: Scheduler, options: Options, layout: SiteLayout) -> str:
    """What to say if none of the job's partitions is open to it. Slurm may take such a job, and never start it."""
    account = account_of(scheduler, options, layout)
    partitions = layout.partitions_named(scheduler.names_in(options, "partition"))
    if not partitions or any(each.takes(account) for each in partitions):
        return ""
    return " ".join(_corrections(scheduler, options, layout))


def _corrections(scheduler: Scheduler, options: Options, layout: SiteLayout) -> list[str]:
    sentences = []
    closed = [each.name for each in layout.partitions if each.allowed is False]
    for kind, usable in usable_names(layout).items():
        names = scheduler.names_in(options, kind)
        if kind == "partition":
            names = names or [each.name for each in layout.partitions_named([])]
        else:
            names = [name for name in names if name.lower() not in map(str.lower, usable)]
        if usable and (wrong := next((name for name in names if name not in usable), None)):
            if kind == "partition" and wrong in closed:
                problem = f"The partition {wrong!r} is closed to you."
            else:
                problem = f"You have no {_WORDS[kind]} {wrong!r}.{did_you_mean(wrong, usable, 0.7)}"
            sentences.append(f"{problem} You may use: {some(usable, _MOST_NAMED)}.")
    if sentences:
        return sentences
    account = account_of(scheduler, options, layout)
    return [
        f"The partition {each.name!r} takes only these of your accounts: {some(each.accounts, _MOST_NAMED)}."
        for each in layout.partitions_named(scheduler.names_in(options, "partition"))
        if each.accounts and not each.takes(account)
    ]


def _limits(scheduler: Scheduler, options: Options, layout: SiteLayout) -> list[str]:
    named = [name.lower() for name in scheduler.names_in(options, "qos")]
    chosen: list[tuple[str, Partition | Qos]] = [
        *(("QOS", each) for each in layout.qos if (each.name in named if named else each.default)),
        *(("partition", each) for each in layout.partitions_named(scheduler.names_in(options, "partition"))),
    ]
    limits = [(kind, each.name, ", ".join(_words(each))) for kind, each in chosen]
    return [f"The {kind} {name!r} allows at most {words}." for kind, name, words in limits if words]


def _words(limited: Partition | Qos) -> list[str]:
    amounts: dict[str, object] = {
        "{} CPUs": limited.max_cpus,
        "{} nodes": limited.max_nodes,
        "a time of {}": limited.max_seconds and clock_time(limited.max_seconds),
    }
    if isinstance(limited, Partition):
        amounts["{} nodes"] = limited.max_nodes or limited.nodes
        amounts |= {"{} CPUs a node": limited.cpus_per_node, "{} MB a node": limited.memory_mb}
    return [words.format(amount) for words, amount in amounts.items() if amount]
