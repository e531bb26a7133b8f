"""The real agent clients with Runback installed, cut off from the network, with a scripted model."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import anyio
import pytest

from runback.onboarding.skills import SKILLS
from runback.server import build_server
from tests.foam.jobs.support import BY_RUN_FUNCTIONS, cavity
from tests.openfoam import run_in_case, setup_lines
from tests.support import ROOT, runback

pytestmark = pytest.mark.slow

BIN = ROOT / ".tools" / "clients" / "node_modules" / ".bin"
PROVIDER = '{name = "scripted", base_url = "http://127.0.0.1:PORT/v1", wire_api = "responses"}'
RUN_CASE = "upload_and_monitor_openfoam_case_on_hpccube"
COMMANDS = {
    "claude": ["-p", "Go.", "--allowedTools", "mcp__runback"],
    "codex": [
        *("exec", "--skip-git-repo-check", "-c", 'model_provider="scripted"'),
        *("-c", f"model_providers.scripted={PROVIDER}", "-m", "scripted"),
        # These run code, so a person would be asked. Drawing a case must need no approval.
        *("-c", 'mcp_servers.runback.tools.run_python.approval_mode="approve"'),
        *("-c", 'mcp_servers.runback.tools.recompute_and_read.approval_mode="approve"'),
        *("-c", f'mcp_servers.runback.tools.{RUN_CASE}.approval_mode="approve"'),
        "Go.",
    ],
}


@pytest.fixture
def calls(tmp_path):
    """One for each host, each with a picture."""
    project = shutil.copytree(
        ROOT / "examples" / "gridshell", tmp_path / "shell", ignore=shutil.ignore_patterns(".venv")
    )
    runback("gh", "recompute", "--project-root", project, "--headless", check=True)  # While packages can be had.
    run_in_case(cavity(tmp_path / "case"), "bash Allrun")
    picture = (ROOT / "docs" / "images" / "cavity.png").as_posix()
    code = f"import pathlib\npathlib.Path('plot.png').write_bytes(pathlib.Path({picture!r}).read_bytes())"
    calls = {
        "run_python": {"code": code, "cwd": str(tmp_path)},
        "recompute_and_read": {"project_root": str(project), "headless": True, "capture": True},
        "visualize_openfoam_case": {"local_path": str(tmp_path / "case"), "fields": ["U"]},
    }
    return list(calls.items())


def tool_results(request):
    """As text, in the order of the calls."""
    if "input" in request:
        return [json.dumps(item["output"]) for item in request["input"] if item.get("type") == "function_call_output"]
    blocks = [block for message in request["messages"] for block in message["content"] if isinstance(block, dict)]
    return [json.dumps(block["content"]) for block in blocks if block["type"] == "tool_result"]


@pytest.fixture
def environment(tmp_path):
    if not (BIN / "claude").exists() or os.geteuid() != 0:
        pytest.skip("needs root, and the clients that scripts/test.py --slow installs")
    (home := tmp_path / "home").mkdir()
    return {
        **{name: os.environ[name] for name in ("PATH", "RUNBACK_HOME")},
        "HOME": str(home),
        "ANTHROPIC_BASE_URL": "http://127.0.0.1:PORT",
        "ANTHROPIC_API_KEY": "not-a-key",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "MCP_CONNECT_TIMEOUT_MS": "120000",  # Other tests keep the machine busy.
    }


def offline(command, folder, environment):
    command = ["unshare", "--net", *command]
    done = subprocess.run(command, cwd=folder, env=environment, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def first_and_last_request(command, calls, folder, environment):
    (folder / "calls.json").write_text(json.dumps(calls))
    model = [sys.executable, Path(__file__).with_name("scripted_model.py"), "calls.json", "requests.json"]
    offline([*model, *command], folder, environment)
    first, *_, last = json.loads((folder / "requests.json").read_text())
    return first, last


@pytest.mark.parametrize("is_on_path", [True, False])
def test_the_plugin_gives_claude_code_every_tool_and_skill(is_on_path, environment, tmp_path):
    claude, scripts = BIN / "claude", Path(sys.executable).parent
    others = [folder for folder in environment["PATH"].split(":") if not Path(folder, "runback").exists()]
    environment["PATH"] = ":".join([str(scripts), *others] if is_on_path else others)
    told = [] if is_on_path else ["--config", f"command={scripts / 'runback'}"]
    offline([claude, "plugin", "install", "runback", "--marketplace", ROOT, *told], tmp_path, environment)

    calls = [("Skill", {"skill": "runback:runback-python"}), ("run_python", {"code": "print(6 * 7)"})]
    command = [claude, "-p", "Go.", "--allowedTools", "Skill,mcp__plugin_runback_runback"]
    first, last = first_and_last_request(command, calls, tmp_path, environment)

    ours = [tool for tool in first["tools"] if tool["name"].startswith("mcp__plugin_runback")]
    assert len(ours) == len(anyio.run(build_server().list_tools))
    assert not any(tool.get("defer_loading") for tool in ours)  # Then a name may have only 64 characters.
    assert all(f"runback:{skill.name}" in json.dumps(first) for skill in SKILLS.iterdir())
    assert "# Python with Runback" in json.dumps(last)
    assert "42" in tool_results(last)[-1]


@pytest.mark.parametrize("client", COMMANDS)
def test_the_model_gets_every_tool_and_skill_and_each_hosts_verdict_and_picture(client, environment, calls, tmp_path):
    runback("install", client, env=environment, check=True)
    first, last = first_and_last_request([BIN / client, *COMMANDS[client]], calls, tmp_path, environment)
    for tool in anyio.run(build_server().list_tools):
        assert f'{tool.name}"' in json.dumps(first["tools"])
    for skill in SKILLS.iterdir():
        assert skill.name in json.dumps(first)
    assert len(tool_results(last)) == len(calls)
    for result in tool_results(last):
        assert '\\"ok\\":true' in result.replace(" ", ""), result[:2000]
        assert "image/png" in result
        assert result.count('\\"verified\\":') == 1
        assert "error_category" not in result  # It got the short text, and not the structured report.


def test_under_codex_local_has_the_openfoam_that_was_loaded(environment, tmp_path):
    runback("install", "codex", env=environment, check=True)
    calls = [(RUN_CASE, {"case_path": str(cavity(tmp_path / "case", BY_RUN_FUNCTIONS)), "cluster": "local"})]
    command = ["bash", "-c", f'{setup_lines()}\nexec "$@"', "bash", BIN / "codex", *COMMANDS["codex"]]
    _, last = first_and_last_request(command, calls, tmp_path, environment)
    assert '\\"ok\\":true' in tool_results(last)[0].replace(" ", ""), tool_results(last)


def test_gemini_gives_the_server_the_ssh_agent_but_starts_it_only_in_a_trusted_folder(environment, tmp_path):
    runback("install", "gemini", env=environment, check=True)
    file, seen = Path(environment["HOME"], ".gemini", "settings.json"), tmp_path / "seen"
    settings = json.loads(file.read_text())
    entry = settings["mcpServers"]["runback"]
    telling = f'printenv SSH_AUTH_SOCK > {seen}; exec "$@"'
    entry.update(command="sh", args=["-c", telling, "sh", entry["command"], *entry["args"]])
    file.write_text(json.dumps(settings))
    command, environment = [BIN / "gemini", "mcp", "list"], {**environment, "SSH_AUTH_SOCK": "/run/agent"}

    offline(command, tmp_path, environment)
    assert not seen.exists()
    file.with_name("trustedFolders.json").write_text(json.dumps({str(tmp_path): "TRUST_FOLDER"}))
    assert "Connected" in offline(command, tmp_path, environment)
    assert seen.read_text() == "/run/agent\n"
