"""A user's first day on a site, through a real MCP client alone, with nothing known but the login."""

import re

import anyio
import pytest

from tests.foam.jobs.support import cavity
from tests.support import ROOT, stdio_client

pytestmark = [pytest.mark.slow, pytest.mark.anyio]

# The solver waits after its third step, so that the node fails in mid-run however fast the machine is.
HALFWAY = """
functions
{
    halfway
    {
        type systemCall;
        libs (utilityFunctionObjects);
        timeStart 0.075;
        executeCalls ("until [ -e ~/go ]; do sleep 0.1; done");
    }
}
"""


@pytest.fixture
def case(tmp_path):
    allrun = (ROOT / "examples" / "cavity_parallel" / "Allrun").read_text()
    folder = cavity(tmp_path / "case", allrun, example="cavity_parallel", endTime=0.125, writeInterval=0.125)
    with (folder / "system" / "controlDict").open("a") as file:
        file.write(HALFWAY)
    return folder


async def test_a_case_runs_across_two_nodes_outlives_one_and_costs_what_sacct_says(site_machines, case):
    site = site_machines
    async with stdio_client() as client:

        async def tool(name, **arguments):
            return (await client.call_tool(name, arguments)).structured_content

        async def monitor_until(condition):
            with anyio.fail_after(240):
                while not condition(report := await tool("monitor_openfoam_case_on_hpccube", **job, wait_s=2)):
                    assert report["ok"] is None, report
            return report

        login = {"user_host": "hpc", "ssh_config": str(site.ssh_config), "remote_base_dir": "~/runs"}
        found = await tool("configure_cluster", **login)
        partition = next(each["name"] for each in found["site"]["partitions"] if each.get("default"))
        account = found["site"]["accounts"][-1]
        options = [f"--partition={partition}", f"--account={account}"]
        ready = await tool("configure_cluster", **found["offers"], sbatch_args=options)
        assert (ready["site"]["openfoam_version"], ready["warnings"]) == ("v2412", [])

        submit = {"case_path": str(case), "sbatch_args": ["--nodes=2", "--ntasks=2", "--time=10"]}
        while (receipt := await tool("upload_and_submit_openfoam_case_on_hpccube", **submit))["status"] == "uploading":
            pass
        assert receipt["status"] == "submitted", receipt
        job = {name: receipt[name] for name in ("job_id", "remote_case_dir")}

        await monitor_until(lambda report: (report.get("progress") or {}).get("percent"))
        site.fail_node("node2")
        waiting = await monitor_until(lambda report: report["status"] == "queued")
        (site.home / "go").touch()
        site.boot_node("node2")
        report = await monitor_until(lambda report: report["ok"] is not None)
        log = await tool("read_job_files", remote_case_dir=job["remote_case_dir"], path="log.icoFoam", search=r"node\d")

    attempts = site.sacct(job["job_id"], "State", "Partition", "Account", "CPUTimeRAW")
    assert report["ok"], report
    assert set(re.findall(r"node\d", log["text"])) == {"node1", "node2"}
    assert [each["State"] for each in attempts] == ["NODE_FAIL", "COMPLETED"]
    assert {(each["Partition"], each["Account"]) for each in attempts} == {("compute", "teaching")}
    assert all("lost a node" in each["summary"] for each in (waiting, report))
    assert report["attempts"] == 2
    billed = sum(int(each["CPUTimeRAW"]) for each in attempts) / 3600
    assert report["cost"]["core_hours"] == pytest.approx(billed, rel=0.1)
