import json
import os
import shutil
import stat
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters

from runback.onboarding import jsonc
from runback.onboarding import skills as installer
from runback.onboarding.install import install
from tests.support import reports

JSON_SETTINGS = """// My servers
{
  "url": "http://127.0.0.1/a//b", /* 注释 */
  "mcpServers": {
    "other": {"command": "x"}, // keep me
  },
}
"""
TOML_SETTINGS = '# Mine\nmodel = "m"  # 注释\n\n[mcp_servers.other]\ncommand = "x"\n\n[profiles.a]\nb = 1\n'


@pytest.mark.parametrize(
    ("client", "for_project", "skills", "settings"),
    [
        ("claude", True, ".claude/skills", ".mcp.json"),
        ("claude", False, ".claude/skills", ".claude.json"),
        ("codex", True, ".agents/skills", ".codex/config.toml"),
        ("codex", False, ".agents/skills", ".codex/config.toml"),
        ("cursor", True, ".cursor/skills", ".cursor/mcp.json"),
        ("cursor", False, ".cursor/skills", ".cursor/mcp.json"),
        ("gemini", True, ".gemini/skills", ".gemini/settings.json"),
        ("gemini", False, ".gemini/skills", ".gemini/settings.json"),
    ],
)
def test_each_client_gets_them_where_it_looks(tmp_path, monkeypatch, client, for_project, skills, settings):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "elsewhere" if for_project else tmp_path))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)
    assert install(client, str(tmp_path) if for_project else None).ok
    assert len(list((tmp_path / skills).glob("*/SKILL.md"))) == 3
    assert "runback" in (tmp_path / settings).read_text()
    assert not (tmp_path / "elsewhere").exists()


@pytest.mark.anyio
async def test_the_entry_starts_the_server(tmp_path):
    assert reports("install", "claude", "--dir", tmp_path)[0] == 0
    entry = json.loads((tmp_path / ".mcp.json").read_text())["mcpServers"]["runback"]
    server = StdioServerParameters(command=entry["command"], args=entry["args"], env={**os.environ, "PATH": ""})
    async with Client(server) as client:
        assert "run_python" in [tool.name for tool in (await client.list_tools()).tools]


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    ("client", "name", "text", "parse", "section"),
    [
        ("cursor", ".cursor/mcp.json", JSON_SETTINGS, jsonc.loads, "mcpServers"),
        ("codex", ".codex/config.toml", TOML_SETTINGS, tomllib.loads, "mcp_servers"),
    ],
)
def test_the_users_settings_stay_and_repeating_changes_nothing(tmp_path, saved, client, name, text, parse, section):
    file = tmp_path / name
    file.parent.mkdir()
    file.write_bytes(saved(text).encode())

    assert install(client, str(tmp_path)).ok
    once = file.read_bytes()
    assert install(client, str(tmp_path)).ok

    assert file.read_bytes() == once
    lines = iter(once.splitlines(keepends=True))
    assert all(line in lines for line in saved(text).encode().splitlines(keepends=True))
    settings = parse(once.decode("utf-8-sig"))
    assert settings[section].pop("runback")["args"] == ["mcp"]
    assert settings == parse(text)


@pytest.mark.parametrize(
    "text", ['mcp_servers = {other = {command = "x"}}\n', 'mcp_servers.other.command = "x"\nmodel = "m"\n']
)
def test_other_ways_to_write_toml(tmp_path, text):
    file = tmp_path / ".codex" / "config.toml"
    file.parent.mkdir()
    file.write_text(text)
    assert install("codex", str(tmp_path)).ok
    settings = tomllib.loads(file.read_text())
    assert settings["mcp_servers"].pop("runback")["args"] == ["mcp"]
    assert settings == tomllib.loads(text)


def test_what_the_user_added_to_our_entry_stays(tmp_path):
    old = {"command": "/gone/runback", "args": ["mcp", "--tools", "py"], "env": {"A": "1"}}
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": {"runback": old}}))
    install("claude", str(tmp_path))
    entry = json.loads((tmp_path / ".mcp.json").read_text())["mcpServers"]["runback"]
    assert entry["args"] == old["args"]
    assert entry["env"] == old["env"]
    assert os.path.exists(entry["command"])


def test_gemini_is_told_to_pass_on_the_variables_that_it_takes_for_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("SSH_AUTH_SOCK", "agent")
    monkeypatch.setenv("METAOPENFOAM_HPC_KEY", "my key")
    for name in ("SSL_CERT_FILE", "XAUTHORITY"):
        monkeypatch.delenv(name, raising=False)
    file = tmp_path / ".gemini" / "settings.json"
    file.parent.mkdir()
    file.write_text('{"mcpServers": {"runback": {"env": {"A": "1" /* mine */}}}}')
    assert "trust the folder" in install("gemini", str(tmp_path)).next_steps[0]
    assert "/* mine */" in file.read_text()
    assert jsonc.loads(file.read_text())["mcpServers"]["runback"]["env"] == {
        "A": "1",
        "SSH_AUTH_SOCK": "${SSH_AUTH_SOCK}",
        "METAOPENFOAM_HPC_KEY": "${METAOPENFOAM_HPC_KEY}",
    }


@pytest.mark.parametrize("content", [b'{"a": ', b"[]", b'{"mcpServers": []}', "{}".encode("utf-16")])
def test_settings_that_cannot_be_parsed_are_left_alone(tmp_path, content):
    (tmp_path / ".mcp.json").write_bytes(content)
    report = install("claude", str(tmp_path))
    assert report.exit_status() == 2
    assert (tmp_path / ".mcp.json").read_bytes() == content
    assert "left alone" in report.summary


def claude_entry(project, old):
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": {"runback": old}}))
    report = install("claude", str(project))
    return report, json.loads((project / ".mcp.json").read_text())["mcpServers"]["runback"]


@pytest.mark.parametrize(
    "old",
    [
        {"command": "bash", "args": ["-lc", "module load python; runback mcp"]},
        {"command": "wsl", "args": ["/home/me/.venv/bin/runback", "mcp"]},
        {"command": "ssh", "args": ["lab", "./serve"]},
        {"command": "/home/me/bin/serve.sh"},
        {"command": "C:\\tools\\runback.cmd", "args": ["mcp"]},
        {"command": "${HOME}/bin/runback", "args": ["mcp"]},
        {"command": "/gone/uvx", "args": ["--with", "mcp", "runback", "mcp"]},
        {"command": "python3", "args": ["wrapper.py", "-m", "runback", "mcp"]},
        {"httpUrl": "http://127.0.0.1:1/mcp"},
        {"type": "http", "url": "http://127.0.0.1:1/mcp"},
    ],
)
def test_the_users_own_way_to_start_the_server_is_kept(tmp_path, old):
    report, entry = claude_entry(tmp_path, old)
    assert report.ok is True
    assert entry == old
    assert "was kept" in report.warnings[0]


@pytest.mark.parametrize(
    ("command", "args"),
    [("/gone/runback", ["mcp"]), ("D:\\gone\\runback.exe", ["mcp"]), ("/gone/python3", ["-P", "-m", "runback", "mcp"])],
)
def test_an_entry_of_ours_is_brought_up_to_date(tmp_path, command, args):
    report, entry = claude_entry(tmp_path, {"command": command, "args": args, "disabled": True})
    assert entry["args"] == ["mcp"]
    assert entry["disabled"] is True
    assert entry["command"] != command and "turned off" in report.warnings[0]


def test_a_wrapper_that_bears_our_name_is_kept(tmp_path):
    (wrapper := tmp_path / "runback").write_text('#!/bin/sh\nmodule load python\nexec python -m runback "$@"\n')
    old = {"command": str(wrapper), "args": ["mcp"]}
    report, entry = claude_entry(tmp_path, old)
    assert entry == old
    assert "was kept" in report.warnings[0]


def test_repeating_an_install_gives_no_warning(tmp_path):
    assert [install("claude", str(tmp_path)).warnings for _ in range(2)] == [[], []]


@pytest.mark.parametrize(
    ("client", "name", "text", "cause"),
    [
        ("cursor", ".cursor/mcp.json", '{"a":' * 100_000 + "1" + "}" * 100_000, "nested too deeply"),
        ("cursor", ".cursor/mcp.json", "/* " * 100_000, "can't be read"),
        ("cursor", ".cursor/mcp.json", '{"a":\xa01}', "no-break space"),
        ("codex", ".codex/config.toml", "a = " + "[" * 100_000 + "]" * 100_000, "nested too deeply"),
        ("codex", ".codex/config.toml", "a." * 20_000 + "b = 1", "dotted parts"),
        ("codex", ".codex/config.toml", "a\xa0= 1", "no-break space"),
    ],
    ids=range(6),
)
def test_the_cause_is_named_where_settings_cannot_be_read(tmp_path, client, name, text, cause):
    (file := tmp_path / name).parent.mkdir()
    file.write_text(text, encoding="utf-8")
    report = install(client, str(tmp_path))
    assert report.ok is False
    assert cause in report.summary
    assert file.read_text(encoding="utf-8") == text


def test_an_upgrade_replaces_only_the_skill_files_that_runback_wrote(tmp_path, monkeypatch):
    shipped = shutil.copytree(installer.SKILLS, tmp_path / "shipped")
    monkeypatch.setattr(installer, "SKILLS", shipped)
    for file in shipped.glob("*/SKILL.md"):
        file.write_text("Before the upgrade\n")
    install("cursor", str(tmp_path))
    skills = tmp_path / ".cursor" / "skills"
    (skills / "runback-python" / "SKILL.md").write_text("My own rules\n")
    (skills / "runback-openfoam" / "SKILL.md").write_bytes(b"Before the upgrade\r\n")
    for file in shipped.glob("*/SKILL.md"):
        file.write_text("After the upgrade\n")

    for _ in range(2):
        (warning,) = install("cursor", str(tmp_path)).warnings
        assert "runback-python/SKILL.md" in warning
    assert (skills / "runback-python" / "SKILL.md").read_text() == "My own rules\n"
    assert (skills / "runback-openfoam" / "SKILL.md").read_text() == "After the upgrade\n"


def test_a_read_only_file_stays_and_the_entry_is_offered(tmp_path):
    file = tmp_path / ".mcp.json"
    file.write_text("{}")
    file.chmod(0o444)
    report = install("claude", str(tmp_path))
    assert report.ok is False
    assert file.read_text() == "{}"
    assert "read-only" in report.summary and '"args": ["mcp"]' in report.next_steps[0]
    assert (tmp_path / ".claude/skills/runback-python/SKILL.md").is_file()


def test_a_linked_file_stays_linked_and_private(tmp_path):
    real = tmp_path / "dotfile.json"
    real.touch(0o600)
    (tmp_path / ".mcp.json").symlink_to(real)
    assert install("claude", str(tmp_path)).ok
    assert "runback" in real.read_text() and stat.S_IMODE(real.stat().st_mode) == 0o600


def test_skills_bring_neither_bytecode_nor_permissions(tmp_path, monkeypatch):
    shipped = shutil.copytree(installer.SKILLS, tmp_path / "shipped")
    (shipped / "__pycache__").mkdir(exist_ok=True)
    (shipped / "__pycache__" / "entry.pyc").touch()
    monkeypatch.setattr(installer, "SKILLS", shipped)
    (skills := tmp_path / ".cursor" / "skills").mkdir(0o700, parents=True)
    mode = skills.stat().st_mode
    assert install("cursor", str(tmp_path)).ok
    assert list(skills.rglob("*.pyc")) == []
    assert skills.stat().st_mode == mode


def test_an_empty_folder_name_is_not_the_user(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    assert install("cursor", "").ok is False
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("client", "name", "text", "kept"),
    [
        ("cursor", ".cursor/mcp.json", "// None yet", "// None yet\n{"),
        ("cursor", ".cursor/mcp.json", '{\n\t"mcpServers": { // Mine\n\t}\n}', '{ // Mine\n\t\t"runback": {\n\t\t\t"c'),
        ("cursor", ".cursor/mcp.json", '{\r\n"a": 1,\n"b": 2\r\n}', '\r\n"a": 1,\n"b": 2\r\n}'),
        ("codex", ".codex/config.toml", "[mcp_servers.runback]\nenabled = true\n# Next\n[next]\n", "# Next\n[next]\n"),
    ],
)
def test_comments_indentation_and_line_ends_keep_their_places(tmp_path, client, name, text, kept):
    (file := tmp_path / name).parent.mkdir()
    file.write_bytes(text.encode())
    assert install(client, str(tmp_path)).ok
    after = file.read_bytes().decode()
    servers = tomllib.loads(after)["mcp_servers"] if client == "codex" else jsonc.loads(after)["mcpServers"]
    assert kept in after and servers["runback"]["args"] == ["mcp"]


def test_comments_earn_a_warning_where_the_client_reads_strict_json(tmp_path):
    (tmp_path / ".mcp.json").write_text(JSON_SETTINGS, encoding="utf-8")
    assert "comments" in install("claude", str(tmp_path)).warnings[0]


TEXT = st.text('a/*",}\\ \n', max_size=6)
VALUES = st.recursive(
    TEXT | st.none(), lambda parts: st.lists(parts, max_size=3) | st.dictionaries(TEXT, parts, max_size=3)
)


@given(st.dictionaries(TEXT, VALUES, max_size=4), TEXT, VALUES)
def test_setting_a_value_changes_only_that_value(settings, key, value):
    assert json.loads(jsonc.with_value(json.dumps(settings), [key], value)) == {**settings, key: value}
