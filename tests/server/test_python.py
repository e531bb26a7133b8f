"""The Python tools, through a real client on real stdio."""

import base64
import io
import json

import anyio
import anyio.to_thread
import pytest
from PIL import Image

from tests.support import eventually, is_alive, stdio_client

pytestmark = pytest.mark.anyio


async def test_a_run_gives_typed_output_and_progress(tmp_path):
    messages = []

    async def on_progress(_done, _total, message):
        messages.append(message)

    async with stdio_client("--tools", "py") as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        arguments = {"code": "import six, sys; print(repr(sys.stdin.read()))", "cwd": str(tmp_path)}
        result = await client.call_tool("run_python", arguments, progress_callback=on_progress)
        failed = await client.call_tool("run_python", {"code": "1 / 0", "save_as": str(tmp_path / "a.py")})
        absent = await client.call_tool("list_python_dependencies", {"script_path": str(tmp_path / "b.py")})

    assert set(tools) == {"run_python", "read_python_result", "stop_python_run", "list_python_dependencies"}
    assert tools["list_python_dependencies"].annotations.read_only_hint
    assert json.loads(result.content[0].text).items() < result.structured_content.items()
    assert result.structured_content["stdout_tail"].strip() == "''"
    assert "Installing six" in messages
    assert failed.is_error is False
    assert failed.structured_content["ok"] is False
    assert absent.is_error is True
    assert absent.structured_content["error_category"] == "input_error"


async def test_cancelling_a_call_ends_the_script(tmp_path):
    marker = tmp_path / "pid"
    code = "import os, pathlib, time; pathlib.Path('pid').write_text(str(os.getpid())); time.sleep(99)"
    async with stdio_client("--tools", "py") as client:
        async with anyio.create_task_group() as group:
            group.start_soon(client.call_tool, "run_python", {"code": code, "cwd": str(tmp_path)})
            pid = int(await anyio.to_thread.run_sync(eventually, lambda: marker.exists() and marker.read_text()))
            group.cancel_scope.cancel()
        await anyio.to_thread.run_sync(eventually, lambda: not is_alive(pid))
        after = await client.call_tool("run_python", {"code": "", "cwd": str(tmp_path)})
    assert after.structured_content["ok"]


async def test_a_misspelt_argument_is_refused(tmp_path):
    async with stdio_client("--tools", "py") as client:
        arguments = {"code": "open('ran', 'w')", "cwd": str(tmp_path), "timeout": 1}
        result = await client.call_tool("run_python", arguments)
    assert result.is_error
    assert "'timeout_s'" in result.content[0].text
    assert not list(tmp_path.iterdir())


async def test_a_run_outlives_the_server_and_its_picture_comes_back(tmp_path):
    Image.new("RGB", (2400, 100), "red").save(tmp_path / "source", "png")
    code = "import os, shutil, time\nprint('step 1')\nwhile not os.path.exists('go'): time.sleep(0.02)\n"
    code += "shutil.copy('source', 'plot.png')"
    async with stdio_client("--tools", "py") as client:
        started = (
            await client.call_tool("run_python", {"code": code, "cwd": str(tmp_path), "wait_s": 0})
        ).structured_content
        assert "anyOf" not in json.dumps([tool.input_schema for tool in (await client.list_tools()).tools])
    assert started["ok"] is None
    assert started["status"] == "running"

    async def on_progress(_done, _total, message):
        if "step 1" in message:
            (tmp_path / "go").touch()

    async with stdio_client("--tools", "py") as client:
        arguments = {"run_id": started["run_id"], "wait_s": 60}
        result = await client.call_tool("read_python_result", arguments, progress_callback=on_progress)
        stopped = await client.call_tool("stop_python_run", {"run_id": started["run_id"]})
        arguments = {"code": code, "cwd": str(tmp_path), "module": None}
        (tmp_path / "go").unlink()
        direct = await client.call_tool("run_python", arguments, progress_callback=on_progress)
    for each in (result, direct):
        assert each.structured_content["status"] == "finished"
        assert each.structured_content["images"] == [str(tmp_path / "plot.png")]
        assert Image.open(io.BytesIO(base64.b64decode(each.content[1].data))).size == (1200, 50)
    assert stopped.structured_content["ok"]
