"""What the server offers, and what it does with a call that doesn't fit."""

import json
import subprocess
import sys
from dataclasses import fields

import pytest
from mcp import Client

from runback.cli.foam_options import SubmitFlags
from runback.runner.protocol.actions import USER_OPTIONS
from runback.server import build_server
from runback.server.foam import SubmitArguments
from tests.foam.jobs.support import cavity
from tests.support import RUNBACK, stdio_client

pytestmark = pytest.mark.anyio

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def test_the_whole_tool_list_as_it_is_sent_is_small():
    with subprocess.Popen([*RUNBACK, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def send(**message):
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            server.stdin.flush()

        send(id=1, method="initialize", params=HELLO)
        server.stdout.readline()
        send(method="notifications/initialized")
        send(id=2, method="tools/list")
        sent = server.stdout.readline()
    tools = json.loads(sent)["result"]["tools"]
    print(len(sent), "bytes")
    assert len(sent) < 30_000
    assert 20 < len(tools) <= 28
    assert max(len(tool["description"]) for tool in tools) <= 2_000
    assert not any("outputSchema" in tool for tool in tools)


def test_listing_the_tools_imports_no_host():
    code = "import sys, runback.server; runback.server.build_server(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    hosts = ("runback.python", "runback.grasshopper", "runback.study", "runback.cluster", "runback.foam.script")
    assert [name for name in loaded if name.startswith(hosts)] == []


def test_both_faces_and_the_runner_know_the_same_submit_options():
    arguments = {field.name: field.default for field in fields(SubmitArguments)}
    assert {field.name: field.default for field in fields(SubmitFlags)} == {**arguments, "trial_only": False}
    assert arguments.keys() <= set(USER_OPTIONS)


async def test_a_tool_of_a_group_that_was_left_out_is_neither_listed_nor_run():
    async with stdio_client("--tools", "gh,gh") as client:
        names = [tool.name for tool in (await client.list_tools()).tools]
        result = await client.call_tool("run_python", {"code": "print(1)"})
    assert names == [tool.name for tool in await build_server(["gh"]).list_tools()]
    assert result.is_error
    assert "Unknown tool" in result.content[0].text


async def test_every_tool_that_acts_refuses_an_argument_that_it_lacks():
    async with Client(build_server()) as client:
        acting = [tool.name for tool in (await client.list_tools()).tools if not tool.annotations.read_only_hint]
        assert len(acting) > 12
        for name in acting:
            result = await client.call_tool(name, {"dry_run": True})
            assert result.is_error
            assert result.structured_content["summary"].startswith(f"{name} has no argument 'dry_run', so nothing was")


async def test_a_dry_run_starts_no_job_and_no_script(tmp_path):
    submit = {"case_path": str(cavity(tmp_path / "case")), "cluster": "local", "dry_run": True}
    run = {"code": "open('ran', 'w')", "cwd": str(tmp_path), "dry_run": True}
    async with Client(build_server()) as client:
        submitted = await client.call_tool("upload_and_submit_openfoam_case_on_hpccube", submit)
        ran = await client.call_tool("run_python", run)
        listed = await client.call_tool("list_openfoam_jobs", {})
    assert (submitted.structured_content["ok"], ran.structured_content["ok"]) == (False, False)
    assert listed.structured_content["jobs"] == []
    assert not (tmp_path / "ran").exists()


async def test_a_tool_that_only_reads_warns_of_an_argument_that_it_lacks():
    async with Client(build_server()) as client:
        warned = await client.call_tool("list_openfoam_jobs", {"verbose": True})
        misspelt = await client.call_tool("list_openfoam_jobs", {"clutser": "lab"})
    assert warned.structured_content["warnings"] == ["list_openfoam_jobs has no argument 'verbose', and ignored it."]
    assert misspelt.is_error


async def test_the_argument_that_gemini_adds_to_every_call_is_no_reason_to_refuse(tmp_path):
    async with Client(build_server()) as client:
        result = await client.call_tool("run_python", {"code": "", "cwd": str(tmp_path), "wait_for_previous": True})
    assert result.structured_content["ok"]


async def test_each_tool_has_its_own_title_and_an_arguments_text_is_with_the_argument():
    tools = {tool.name: tool for tool in await build_server().list_tools()}
    assert len({tool.title for tool in tools.values() if tool.title}) == len(tools)
    assert not any("Args:" in tool.description for tool in tools.values())
    arguments = tools["upload_and_monitor_openfoam_case_on_hpccube"].input_schema["properties"]
    assert arguments["compute"]["description"].startswith("Numbers to take")
    assert arguments["compute"]["description"].endswith("to verify.")
    assert "description" not in arguments["case_path"]
