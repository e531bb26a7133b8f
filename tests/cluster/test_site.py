"""Sites unlike the one in tests/site: no accounting, no scheduler, other modules, other nodes."""

import pytest

from runback.cluster.health import ClusterProbe
from runback.cluster.modules import opening_loads
from runback.cluster.schedulers.layout import Partition, SiteLayout
from runback.cluster.schedulers.slurm import SCHEDULER
from runback.foam.site.installations import Installations
from runback.foam.site.offers import offers_for
from runback.settings import Cluster
from tests.foam.jobs.support import tool
from tests.support import reports

NODES = SiteLayout(
    [
        Partition("cpu", default=True, cpus_per_node=64, memory_mb=256_000),
        Partition("whole", cpus_per_node=128, whole_nodes=True),
        Partition("mixed", cpus_per_node=48, has_mixed_nodes=True),
        Partition("lean", cpus_per_node=64, memory_per_cpu_mb=2048),
    ]
)


def test_what_a_site_cannot_tell_is_left_out(hpc):
    report = tool("configure_cluster")
    assert set(report["site"]) == {"partitions", "openfoam_version"}
    assert [(each["name"], each["state"]) for each in report["site"]["partitions"]] == [
        ("debug", "up"),
        ("parked", "down"),
    ]


def test_this_machine_has_only_a_version(local_cluster):
    status, (report,) = reports("foam", "site")
    assert (status, set(report["site"]), report["offers"]) == (0, {"openfoam_version"}, None)


def test_an_account_is_offered_where_a_site_demands_one():
    cluster = Cluster(name="lab", remote_base_dir="runs", sbatch_args=("-t 5",))
    probe = ClusterProbe([], {}, SiteLayout(accounts=["aero", "teaching"]), [])
    nothing = Installations([], {}, None, None, None)
    assert offers_for(cluster, probe, nothing, "") == []
    (offer,) = offers_for(cluster, probe, nothing, "sbatch: error: You must specify an account")
    assert offer.value == ["-t 5", "--account=aero"] and "aero, teaching" in offer.why


@pytest.mark.parametrize(
    ("options", "cores"),
    [
        ("-n 8 -c 4", 32),
        ("-N 2-4 --ntasks-per-node=10", 40),
        ("-n 65 --exclusive", 128),
        ("-n 8 --exclusive --mem-per-cpu=64000", 128),
        ("-n 8 --exclusive=user", 8),
        ("-n 1 -p cpu,whole", 128),
        ("-n 2 -N 2 -p mixed --exclusive", 96),
        ("-n 2 -p mixed --exclusive", 96),
        ("-n 2 -p lean --mem-per-cpu=5G", 6),
        ("-n 1 -p lean --mem=20G", 10),
        ("-n 1 -p lean --mem=0", 64),
        ("-n 1 -p unknown --exclusive", None),
        ("-n 1 --excl", None),
        ("-n 1 -w node[1-9]", None),
        ("-n 1k", None),
        ("-n 1 -c -4", None),
    ],
)
def test_the_most_cores_of_a_job(options, cores):
    assert SCHEDULER.most_cores(SCHEDULER.parse_options([options], "here"), NODES) == cores


@pytest.mark.parametrize(
    ("setup", "safe"),
    [
        (
            "# Ours; new\nmodule purge && ml a/1\nexport X=$HOME/y\nrm -r old\nml b",
            "\nmodule purge\nml a/1\nexport X=$HOME/y",
        ),
        ("source more-modules.sh\nmodule load a", ""),
        ("export X=$(date)\nmodule load a", ""),
    ],
)
def test_a_submit_tries_only_the_lines_that_load_modules(setup, safe):
    assert opening_loads(setup) == safe
