"""What a real site offers, what it refuses, and a budget there."""

import json
import re

import pytest

from runback.cluster.health import check_cluster
from runback.foam.workload import OPENFOAM_PROBE
from runback.settings import find_cluster
from tests.foam.jobs.support import cavity, ended, submit, tool, wrap_ssh
from tests.site.fixtures import configure_site
from tests.support import reports, runback

pytestmark = pytest.mark.slow
MODULES = "/etc/lmod/modules"


def doctor():
    return {check.name: check for check in check_cluster(find_cluster(), OPENFOAM_PROBE)}


def queued(site):
    return site.admin("squeue", "--noheader", "--format=%i").split()


def test_the_site_is_told_in_one_call_that_changes_nothing(real_site, runback_home, tmp_path, monkeypatch):
    configure_site(real_site, runback_home, remote_base_dir="not/made")
    wrap_ssh(tmp_path, monkeypatch, f'[[ $* == *bash ]] && echo call >> {tmp_path}/calls\nexec "$real" "$@"')
    files, jobs = set(real_site.home.rglob("*")), real_site.admin("sacct", "--allusers", "--format=JobID")
    status, (report,) = reports("foam", "site")
    assert (status, report["warnings"]) == (0, [])
    assert (tmp_path / "calls").read_text() == "call\n"
    assert files == set(real_site.home.rglob("*")) and jobs == real_site.admin("sacct", "--allusers", "--format=JobID")
    site = report["site"]
    size = {"state": "up", "nodes": 2, "cpus_per_node": 2, "memory_mb": 2000}
    assert site["partitions"][0] == {
        "name": "compute",
        "default": True,
        "allowed": True,
        "max_time": "48:00:00",
        **size,
    }
    assert site["partitions"][-1] == {"name": "private", "allowed": False, **size}
    assert site["accounts"] == ["aero", "teaching"]
    assert site["qos"][:2] == [{"name": "normal", "default": True}, {"name": "small", "max_cpus": 2}]
    assert (site["openfoam_modules"], site["openfoam_version"]) == (["openfoam/v2412", "openfoam/v1912"], "v2412")
    assert "private: state up, closed to you" in runback("foam", "site").stdout


def test_the_offers_work_and_are_taken_only_when_asked_for(real_site, runback_home, tmp_path, monkeypatch):
    (runback_home / "config.toml").unlink()
    wrap_ssh(tmp_path, monkeypatch, f'[[ $* == *bash ]] && echo call >> {tmp_path}/calls\nexec "$real" "$@"')
    first = tool("configure_cluster", user_host="hpc", ssh_config=real_site.ssh_config, remote_base_dir="runs")
    assert (tmp_path / "calls").read_text() == "call\n"
    assert first["offers"] == {
        "setup": "module load openfoam/v2412",
        "quick_args": ["--partition=debug", "--time=00:10:00"],
    }
    assert first["cluster"]["quick_args"] == [] and "openfoam_version" not in first["site"]
    second = tool("configure_cluster", **first["offers"])
    assert (second["warnings"], second["offers"], second["site"]["openfoam_version"]) == ([], None, "v2412")
    assert submit(cavity(tmp_path / "case"), trial="only")["trial"]["passed"]


def test_an_account_is_offered_where_the_default_one_will_not_do(real_site):
    real_site.admin("scontrol", "update", "PartitionName=compute", "AllowAccounts=teaching")
    try:
        offers = tool("configure_cluster")["offers"]
        assert offers["sbatch_args"] == ["--account=teaching"]
        assert tool("configure_cluster", **offers)["warnings"] == []
        (warning, *_) = tool("configure_cluster", sbatch_args=["-A aero"])["warnings"]
        assert "takes only these of your accounts: teaching" in warning
    finally:
        real_site.admin("scontrol", "update", "PartitionName=compute", "AllowAccounts=ALL")


def test_a_hierarchy_is_loaded_in_order_and_a_broken_module_is_passed_over(real_site, runback_home):
    files = {
        f"{MODULES}/gcc/12.lua": 'prepend_path("MODULEPATH", "/opt/gcc")',
        "/opt/gcc/mpich/4.lua": 'prepend_path("MODULEPATH", "/opt/mpich")',
        "/opt/mpich/OpenFOAM/v2506.lua": 'setenv("FOAM_BASH", "/opt/bashrc")',
        "/opt/mpich/OpenFOAM/v2512.lua": 'whatis("It loads nothing")',
        "/opt/bashrc": "export WM_PROJECT_DIR=/usr/share/openfoam WM_PROJECT_VERSION=v2506",
    }
    for path, text in files.items():
        real_site.admin("bash", "-c", 'mkdir -p "${1%/*}" && echo "$2" > "$1"', "-", path, text)
    try:
        report = tool("configure_cluster", setup="module load OpenFOAM/v2506")
        assert "needs others first: `module load gcc/12 mpich/4 OpenFOAM/v2506`" in report["warnings"][0]
        assert report["site"]["load_first"] == dict.fromkeys(["OpenFOAM/v2512", "OpenFOAM/v2506"], "gcc/12 mpich/4")
        assert report["offers"]["setup"] == 'module load gcc/12 mpich/4 OpenFOAM/v2506\nsource "$FOAM_BASH"'
        assert tool("configure_cluster", setup=report["offers"]["setup"])["site"]["openfoam_version"] == "v2506"
    finally:
        real_site.admin("rm", "-r", f"{MODULES}/gcc")


def test_a_large_site_fits_a_reply_and_keeps_what_matters(real_site):
    partitions = [f"PartitionName=institute-of-mechanics-{number}" for number in range(60)]
    real_site.admin("bash", "-c", "for p; do scontrol create $p Nodes=ALL MaxTime=60; done", "-", *partitions)
    real_site.admin("bash", "-c", f"mkdir {MODULES}/OPENFOAM; touch {MODULES}/OPENFOAM/{{1..200}}-foss-2023a-int64.lua")
    try:
        report = tool("configure_cluster", setup="")
    finally:
        real_site.admin("bash", "-c", f"rm -r {MODULES}/OPENFOAM; for p; do scontrol delete $p; done", "-", *partitions)
    assert len(json.dumps(report)) <= 10_000
    assert report["site"]["partitions"][0]["name"] == "compute"
    assert report["site"]["openfoam_modules"][0] == "openfoam/v2412" and report["offers"]["setup"]
    assert "64 partitions and 202 OpenFOAM modules" in report["summary"]
    with open(report["full_report"], encoding="utf-8") as file:
        assert len(json.load(file)["site"]["partitions"]) == 64


@pytest.mark.parametrize(
    ("option", "right"),
    [
        ("--partition=comput", "Did you mean 'compute'? You may use: compute, debug, urgent."),
        ("--account=staff", "You may use: aero, teaching."),
        ("--qos=long", "You may use: normal, small, metered."),
    ],
)
def test_a_wrong_name_is_answered_with_the_right_ones(real_site, tmp_path, option, right):
    assert right in submit(cavity(tmp_path / "case"), sbatch_args=[option])["summary"]
    assert right in tool("configure_cluster", quick_args=[option])["warnings"][0]


@pytest.mark.parametrize(("option", "right"), [("--partiton=debug", "'--partition'?"), ("--time=2h", "=02:00:00")])
def test_a_misspelt_option_is_answered_with_its_spelling(real_site, tmp_path, option, right):
    summary = submit(cavity(tmp_path / "case"), sbatch_args=[option])["summary"]
    assert right in summary and "allows at most" not in summary


def test_a_job_that_died_of_a_wrong_module_names_it(real_site, runback_home, tmp_path):
    configure_site(real_site, runback_home, setup="module load OpenFOAM/2412")
    assert '"OpenFOAM/2412"' in ended(submit(cavity(tmp_path / "case")))["summary"]


def test_a_wrong_module_and_a_closed_partition_are_answered_with_the_right_ones(real_site, runback_home, tmp_path):
    configure_site(real_site, runback_home, setup="module purge; module load OpenFoam/2412", sbatch_args=["-p private"])
    right = "The site has openfoam/v2412, openfoam/v1912"
    checks = doctor()
    assert right in checks["setup"].detail
    assert "'private' is closed to you. You may use: compute" in checks["queue"].detail
    closed, module = submit(cavity(tmp_path / "case"))["warnings"]
    assert "'private' is closed to you. You may use: compute" in closed and right in module


def test_a_refusal_for_good_names_its_limit_and_is_not_retryable(real_site, runback_home, tmp_path):
    real_site.admin("sacctmgr", "--immediate", "modify", "qos", "small", "set", "Flags=DenyOnLimit", "MaxSubmitJobs=1")
    case = cavity(tmp_path / "case")
    report = submit(case, sbatch_args=["-n4", "--qos=small"])
    assert (report["status"], report["retryable"]) == ("failed", False)
    assert "(QOSMaxCpuPerUserLimit). The QOS 'small' allows at most 2 CPUs." in report["summary"]
    assert "can never start" in report["next_steps"][0]
    assert submit(case, sbatch_args=["-n2", "--qos=small", "--hold"])["status"] == "submitted"
    assert submit(cavity(tmp_path / "second"), sbatch_args=["--qos=small"])["retryable"]
    real_site.reset()
    configure_site(real_site, runback_home, sbatch_args=["-n4", "--qos=small"])
    assert "QOSMaxCpuPerUserLimit" in doctor()["queue"].detail


def test_nodes_that_cannot_see_the_base_folder_are_named(real_site, runback_home, tmp_path):
    assert doctor()["shared disk"].ok
    real_site.admin("install", "-d", "-o", "alice", "/opt/login-only")
    for node in ("node1", "node2"):
        real_site.admin("mount", "-t", "tmpfs", "tmpfs", "/opt/login-only", host=node)
    configure_site(real_site, runback_home, remote_base_dir="/opt/login-only/runs")
    check = doctor()["shared disk"]
    assert not check.ok and re.fullmatch(r"The node node\d can't see /opt/login-only/runs", check.detail)
    report = ended(submit(cavity(tmp_path / "case")))
    assert "can't see /opt/login-only/runs" in report["summary"]
    assert "a disk that all the nodes share" in report["next_steps"][0]
    assert "probably can't see /tmp/runs" in tool("configure_cluster", remote_base_dir="/tmp/runs")["warnings"][0]


@pytest.mark.parametrize(
    "options",
    ["-n1 -c2", "-N2 --ntasks-per-node=2", "-n3 --exclusive", "-p whole", "-w node1,node2"],
)
def test_the_budget_counts_the_cores_that_slurm_allocates(real_site, runback_home, tmp_path, options):
    real_site.admin("scontrol", "create", "PartitionName=whole", "Nodes=ALL", "OverSubscribe=EXCLUSIVE")
    try:
        configure_site(real_site, runback_home, max_core_hours=0.5)
        refusal = submit(cavity(tmp_path / "case"), sbatch_args=[options, "-t 60"])["summary"]
        assert queued(real_site) == []
        allocated = real_site.as_user(f"salloc -Q {options} -t 60 sh -c 'squeue -h -j $SLURM_JOB_ID -o %C'")
        assert f"it may cost {allocated} core-hours" in refusal
    finally:
        real_site.reset()
        real_site.admin("scontrol", "delete", "PartitionName=whole")
