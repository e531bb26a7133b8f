"""Sites unlike the one in tests/site: no accounting, no scheduler, other modules, other nodes."""

import pytest

from runback.cluster.health import ClusterProbe
from runback.cluster.modules import opening_loads
from runback.cluster.schedulers.layout import Partition, SiteLayout
from runback.cluster.schedulers.slurm import SCHEDULER
from runback.foam.site.installations import Installations
from runback.foam.site.offers import offers_for
from runback.settings import Cluster
from tests.cluster.fixtures import write_config
from tests.foam.jobs.support import tool
from tests.openfoam import setup_lines
from tests.support import reports

# It can't be installed beside Lmod. These are the replies of its version 5.2.
ENVIRONMENT_MODULES = r"""() {
    case "$*" in
    "-t avail") printf '/modules:\ngcc/12\nOpenFOAM/7(default)\nOpenFOAM/v1912\n' >&2 ;;
    "show OpenFOAM/v1912") printf '/modules/OpenFOAM/v1912:\n\nprereq\t\tgcc/12\n' >&2 ;;
    "load gcc/12 OpenFOAM/v1912") export WM_PROJECT_DIR=/usr/share/openfoam ;;
    load*) echo "ERROR: Unable to locate a modulefile for '$2'" >&2 && return 1 ;;
    esac
}"""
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


def test_environment_modules_are_read(runback_home, monkeypatch):
    setup_lines("v1912")
    monkeypatch.setenv("BASH_FUNC_module%%", ENVIRONMENT_MODULES)
    for variable in ("LMOD_CMD", "BASH_ENV", "WM_PROJECT_DIR"):
        monkeypatch.delenv(variable, raising=False)
    write_config(runback_home / "config.toml", "local", {"setup": "module load openfoam/1912"})
    (report,) = reports("foam", "site")[1]
    assert report["site"] == {
        "openfoam_modules": ["OpenFOAM/v1912", "OpenFOAM/7"],
        "load_first": {"OpenFOAM/v1912": "gcc/12"},
    }
    assert "The site has OpenFOAM/v1912, OpenFOAM/7" in report["warnings"][0]
    assert report["offers"] == {"setup": "module load gcc/12 OpenFOAM/v1912"}
    assert "loads OpenFOAM v1912" in report["summary"]


def test_a_partition_that_names_a_parent_account_takes_its_children():
    described = (
        "config|ClusterName = c\nassociation|c|aero||normal|\nassociation|other|bio||normal|\n"
        "lineage|aero|/engineering/aero/0-alice/\n"
        "partition|PartitionName=ours AllowAccounts=engineering\npartition|PartitionName=theirs AllowAccounts=bio\n"
    )
    assert [each.allowed for each in SCHEDULER.site_layout(described).partitions] == [True, False]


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
        ("-n 1 -w node[1-9]", 9),
        ("-n 1 -w a,b[01-02,7] --exclusive", 256),
        ("-n 8 -w a,b", 8),
        ("-n 1 -w ./hosts", None),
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
