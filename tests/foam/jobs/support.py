"""Small cases, and the OpenFOAM tools as an MCP client sees them."""

import json
import os
import re
import shutil
from functools import cache, partial
from pathlib import Path

import anyio
import psutil
from mcp import Client

from runback.server import build_server
from tests.support import ROOT, eventually

SERIAL = "blockMesh > log.blockMesh 2>&1\nicoFoam > log.icoFoam 2>&1"
BY_RUN_FUNCTIONS = ". $WM_PROJECT_DIR/bin/tools/RunFunctions\nrunApplication blockMesh\nrunApplication icoFoam"
UNTIL_TOLD = "touch waiting; until [ -e go ]; do sleep 0.05; done"


def cavity(folder, allrun=SERIAL, *, example="cavity", **controls):
    """The example with a script of the test's own, cut down to twenty steps and without its validation."""
    shutil.copytree(ROOT / "examples" / example, folder, ignore=shutil.ignore_patterns("validate.py", "Allrun"))
    if allrun is not None:
        (folder / "Allrun").write_text(f"#!/bin/bash\n{allrun}\n")
    control = folder / "system" / "controlDict"
    text = control.read_text()
    for name, value in {"endTime": 0.5, "writeInterval": 0.25, **controls}.items():
        text = re.sub(rf"(?m)^{name} .*\n|\Z", f"{name} {value};\n", text, count=1)
    control.write_text(text)
    return folder


@cache
def _server():
    return build_server(["foam"])


def tool(name, **arguments):
    async def call():
        async with Client(_server()) as client:
            return await client.call_tool(name, json.loads(json.dumps(arguments, default=str)))

    result = anyio.run(call)
    assert result.structured_content, result.content
    return result.structured_content


def submit(case, **arguments):
    return tool("upload_and_submit_openfoam_case_on_hpccube", case_path=case, **{"check": False, **arguments})


def submit_many(cases, **arguments):
    return tool("upload_and_submit_openfoam_cases_on_hpccube", case_paths=cases, **{"check": False, **arguments})


def monitor(job, **arguments):
    names = {name: job[name] for name in ("remote_case_dir", "job_id")}
    return tool("monitor_openfoam_case_on_hpccube", **names, **arguments)


monitor_many = partial(tool, "monitor_openfoam_cases_on_hpccube")


def download(job, **arguments):
    return tool("download_openfoam_case_from_hpccube", remote_case_dir=job["remote_case_dir"], **arguments)


def ended(job):
    assert job["status"] == "submitted", job
    return monitor(job, wait_s=120)


def finished(job):
    report = ended(job)
    assert report["status"] == "finished", report
    return report


def all_ended(batch):
    while (report := monitor_many(batch_id=batch["batch_id"], wait_s=120))["ok"] is None:
        assert not report["grouped"]["unknown"], report
    return report


def remote(job):
    """The test cluster is this machine, so its folders can be looked at directly."""
    return Path(job["remote_case_dir"])


def await_file(job, name="waiting"):
    eventually((remote(job) / name).exists, 90)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        name: (folder / name).read_bytes()
        for f in files
        if not (name := str(f.relative_to(folder))).startswith(".runback")
    }


def wrap_ssh(folder, monkeypatch, body):
    """Put a shell script in place of this machine's ssh. `$real` is the real one, and `$here` the folder."""
    folder.mkdir(exist_ok=True)
    (folder / "ssh").write_text(f"#!/bin/bash\nreal={shutil.which('ssh', path=os.defpath)} here={folder}\n{body}\n")
    (folder / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return folder


def kill_workers(home):
    """End this test's detached transfers and their ssh, as a crash of the laptop would."""
    for note in home.glob("work/*/worker"):
        try:
            worker = psutil.Process(json.loads(note.read_text())["pid"])
            for process in [worker, *worker.children(recursive=True)]:
                process.kill()
        except psutil.NoSuchProcess:
            continue
