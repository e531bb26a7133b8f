"""The commands and the tools, from outside."""

import asyncio
import json
import shutil

import pytest
from mcp import Client

from runback.cli.grasshopper import setting
from runback.grasshopper.doctor import check_host
from runback.server import build_server
from tests.grasshopper.support import HELD, Workshop, gh_serve
from tests.support import ROOT, eventually, is_alive, reports, runback, stdio_client


def test_a_newcomer_gets_a_verdict_from_two_commands(tmp_path):
    assert runback("gh", "init", cwd=tmp_path).returncode == 0
    done = runback("gh", "recompute", "--headless", cwd=tmp_path)
    assert done.returncode == 0
    assert done.stdout.split()[0] == "verified"
    assert "a = 0.00231" in done.stdout


def test_an_entry_and_inputs_file_of_ones_own(shop, tmp_path):
    shop.entry("b = 1 / n", name="other")
    (tmp_path / "in.json").write_text('{"outputs": ["b"], "iterations": [{"n": 0}]}')
    options = ("--project-root", shop.root, "--headless", "--entry", "other.py", "--inputs", "in.json")
    status, (report,) = reports("gh", "recompute", *options, cwd=tmp_path)
    assert status == 1
    assert report["error_location"] == {"file": "other.py", "line": 1}


def test_the_only_entry_needs_no_name_and_a_short_list_of_points_is_shown_whole(tmp_path):
    (entries := tmp_path / "gh_scripts").mkdir()
    (entries / "posts.py").write_text("from Rhino.Geometry import *\na = [Point3d(i / 3, 0, 0) for i in range(20)]")
    (entries / "posts.inputs.json").write_text('{"outputs": ["a"], "inputs": {}}')
    printed = runback("gh", "recompute", "--project-root", tmp_path, "--headless", check=True).stdout
    assert "(0.333333,0,0)" in printed
    assert "(6.333333,0,0)" in printed


def test_serve_answers_the_doctor_and_leaves_no_host_when_it_is_killed(shop):
    with gh_serve(shop.root) as (command, shop.port):
        where = ("--project-root", shop.root, "--port", shop.port)
        assert check_host(shop.root, shop.port).ok
        done = runback("gh", "doctor", *where)
        assert done.returncode == 0
        assert "recompute the target" in done.stdout
        assert reports("gh", "serve", *where)[0] == 2
        assert reports("gh", "result", *where)[1][0]["verified"]
        assert reports("gh", "stop", *where)[1][0]["summary"] == "Nothing was running."
        host = shop.recompute().rhino_environment["process_id"]
        command.kill()
        eventually(lambda: not is_alive(host))
    assert reports("gh", "doctor", *where)[0] == 3
    assert check_host(shop.root, shop.port).ok is False
    assert check_host(shop.root.parent, shop.port) is None


@pytest.mark.anyio
async def test_the_gridshell_is_verified_with_a_picture_and_a_model(tmp_path):
    shutil.copytree(ROOT / "examples/gridshell", tmp_path, ignore=shutil.ignore_patterns(".venv"), dirs_exist_ok=True)
    call = {"project_root": str(tmp_path), "headless": True, "capture": True, "export": "shell.3dm"}
    async with Client(build_server(["gh"])) as client:
        reply = await client.call_tool("recompute_and_read", {**call, "inputs": {"rise": 5}})
        report = reply.structured_content
        assert report["verified"], report["summary"]
        assert report["warnings"] == []
        assert report["outputs_debug"][0]["totals"]["bounding_box"]["max"][2] == pytest.approx(5)
        assert reply.content[1].mime_type == "image/png"
        form = tmp_path / "mymodules/form.py"
        form.write_text(form.read_text().replace("SWEEPS = 400", "SWEEPS = 20"))
        unsettled = await client.call_tool("recompute_and_read", call)
    assert unsettled.structured_content["error_category"] == "validation_error"


@pytest.mark.parametrize(
    ("typed", "value"),
    [("3", 3), (".5", 0.5), ("False", False), ("[1, 2]", [1, 2]), ("a=b", "a=b"), ("007", "007"), ('"3"', "3")],
)
def test_a_value_on_the_command_line(typed, value):
    assert repr(setting(f"x={typed}")) == repr(("x", value))


@pytest.mark.anyio
async def test_the_hanging_chain_goes_from_wrong_to_verified_on_python_3_9(tmp_path):
    example, shop = ROOT / "examples/hanging_chain", Workshop(tmp_path / "chain")
    shutil.copytree(example, shop.root, ignore=shutil.ignore_patterns(".venv"))
    shutil.copy(example / "first_version/chain.py", shop.project.modules)
    async with stdio_client("--tools", "gh") as client:

        async def call(tool, **arguments):
            return (await client.call_tool(tool, {"project_root": str(shop.root), **arguments})).structured_content

        prepared = await call("prepare_grasshopper_project")
        assert prepared["dependencies"] == ["rhino3dm"], prepared["summary"]
        with gh_serve(shop.root) as (_, port):
            wrong = await call("recompute_and_read", port=port)
            shutil.copy(example / "mymodules/chain.py", shop.project.modules)
            right = await call("recompute_and_read", port=port)
    assert wrong["error_category"] == "validation_error"
    assert "lies on the catenary" in wrong["summary"]
    assert right["verified"]
    assert right["rhino_environment"]["python_version"][:4] == "3.9."
    chain = right["outputs_debug"][0]["paths_preview"][0]["items"][0]["geometry"]
    assert chain["type"] == "PolylineCurve"
    assert chain["is_valid"]
    assert chain["is_closed"] is False
    assert chain["bounding_box"]["min"][2] == pytest.approx(-1.1773, abs=1e-3)


@pytest.mark.anyio
async def test_a_slow_run_through_the_tools(served):
    served.entry(HELD)
    where = {"project_root": str(served.root), "port": served.port}
    async with stdio_client("--tools", "gh") as client:
        tools = [
            tool.model_dump(exclude={"output_schema"}, exclude_none=True) for tool in (await client.list_tools()).tools
        ]
        assert len(json.dumps(tools)) < 4500
        slow = await client.call_tool("recompute_and_read", {**where, "wait_timeout_s": 0})
        eventually((served.root / "began").exists)
        # The first call waits until the second has done its work, so a wait must block no other call.
        calls = (client.call_tool(name, where) for name in ("read_grasshopper_result", "stop_grasshopper_run"))
        late, stop = await asyncio.gather(*calls)
        served.host.child.kill()
        served.host.child.wait()
        gone = await client.call_tool("recompute_and_read", where)
    assert slow.structured_content["phase"] == "timeout"
    assert stop.structured_content["stopped"]
    assert late.structured_content["phase"] == "failed"
    assert late.structured_content["request_id"] == slow.structured_content["request_id"]
    assert [reply.is_error for reply in (slow, stop, late, gone)] == [False, False, False, True]
