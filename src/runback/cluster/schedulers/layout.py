"""What a scheduler tells of its site. Whatever it can't tell, and a limit that isn't set, is None or empty."""

from dataclasses import dataclass, field

MB_OF = {"K": 2**-10, "": 1, "M": 1, "G": 2**10, "T": 2**20, "P": 2**30}
"""By the letter after a size."""


@dataclass(frozen=True)
class Partition:
    """PBS and Grid Engine call it a queue."""

    name: str
    default: bool = False
    state: str | None = None
    """`up` if it starts jobs. Else the scheduler's own word, in lower case."""
    allowed: bool | None = None
    """Whether this user may use it."""
    accounts: list[str] = field(default_factory=list)
    """Those of the user's that it takes, if it doesn't take them all."""
    max_seconds: int | None = None
    nodes: int | None = None
    max_nodes: int | None = None
    """For one job, as `max_cpus` is."""
    max_cpus: int | None = None
    cpus_per_node: int | None = None
    memory_mb: int | None = None
    """Of its largest node, as `cpus_per_node` is."""
    has_mixed_nodes: bool = False
    whole_nodes: bool = False
    """Every job gets its nodes to itself."""
    memory_per_cpu_mb: int | None = None
    """A job that asks for more is given more CPUs."""

    def takes(self, account: str | None) -> bool:
        """As far as is known."""
        return self.allowed is not False and (not self.accounts or account in self.accounts)


@dataclass(frozen=True)
class Qos:
    name: str
    default: bool = False
    max_seconds: int | None = None
    max_nodes: int | None = None
    max_cpus: int | None = None
    max_running_jobs: int | None = None
    max_submitted_jobs: int | None = None


@dataclass(frozen=True)
class SiteLayout:
    partitions: list[Partition] = field(default_factory=list)
    accounts: list[str] = field(default_factory=list)
    """This user's, the default first."""
    qos: list[Qos] = field(default_factory=list)
    """Those that this user may ask for."""
    hosts: list[str] = field(default_factory=list)
    """The nodes that run jobs."""

    def partitions_named(self, names: list[str]) -> list[Partition]:
        """With no names, the default one."""
        return [each for each in self.partitions if (each.name in names if names else each.default)]
