"""The manual's commands work, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer.main

from runback.cli import app
from runback.onboarding.skills import SKILLS
from tests.openfoam import setup_lines
from tests.support import ROOT, RUNBACK, runback

PAGES = [*sorted(ROOT.glob("README*.md")), *sorted((ROOT / "docs").glob("*.md"))]
GUIDES = sorted((ROOT / "docs" / "guides").glob("*.md"))
FOR_CONTRIBUTORS = [ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs" / "dev").glob("*.md"))]
STEP = re.compile(
    r"(?P<how>[Ss]ave this as|Add this to the end of) `(?P<file>[^`]+)`:\n\n```\w+\n(?P<content>(?s:.*?))```"
    r"|In `(?P<edited>[^`]+)`, replace `(?P<old>[^`]+)` with `(?P<new>[^`]+)`"
    r"|(?<!-->\n)```sh\n(?P<commands>(?s:.*?))```(?:\n\n```text\n(?P<shown>(?s:.*?))```)?"
)


def commands_to_run(page):
    """A page's shell blocks, except those that say why they can't be run."""
    blocks = re.findall(r"(<!-- not run: .+ -->\n)?```sh\n((?s:.*?))```", page.read_text(encoding="utf-8"))
    return "".join(commands for excuse, commands in blocks if not excuse)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if commands_to_run(page)], ids=lambda page: page.name)
def test_the_commands_run(page, tmp_path, request):
    commands = commands_to_run(page)
    if "runback foam" in commands:
        request.getfixturevalue("hpc")
        commands = f"{setup_lines()}\n{commands}"
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("runback-results"))
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-exc", commands], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr


class Reader:
    """Follows a guide from a clone, without the `foam` extra. It knows only what PowerShell and sh both do."""

    def __init__(self, home):
        self.folder = home / "clone"
        shutil.copytree(ROOT / "examples" / "cavity", self.folder / "examples" / "cavity")
        (home / "sitecustomize.py").write_text("import sys\nsys.modules.update(vtk=None, matplotlib=None, openai=None)")
        self.env = {**os.environ, "PYTHONPATH": str(home), "PYTHONIOENCODING": "utf-8"}

    def type(self, line):
        assert re.fullmatch(r"[\w ./=-]+", line), "shells differ in how they read other characters"
        match line.split():
            case ["mkdir", name]:
                (self.folder / name).mkdir()
            case ["cd", name]:
                self.folder = (self.folder / name).resolve(strict=True)
            case ["cp", "-r", source, into]:
                shutil.copytree(self.folder / source, self.folder / into / Path(source).name)
            case ["runback", *words]:
                options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8", "timeout": 600}
                return subprocess.run([*RUNBACK, *words], cwd=self.folder, env=self.env, **options)
            case _:
                pytest.fail(f"not a command of every shell: {line}")
        return subprocess.CompletedProcess(line, 0, "")

    def write(self, name, text, mode="w"):
        with (self.folder / name).open(mode, encoding="utf-8") as file:
            file.write(text)


def comparable(text):
    """Without what differs between runs: times, job ids, column widths and a number's last digits."""
    text = re.sub(r"[\d.]+ s\b|(?<=job )\d+|(?<=cavity-)\d+|(?<=finished  )\d+", "N", text)
    return [" ".join(line.split()) for line in re.sub(r"(\.\d{3})\d+", r"\1", text).splitlines()]


def assert_shown(shown, printed):
    for line in comparable(shown):
        pattern = re.escape(line).replace(re.escape("..."), ".*")
        assert any(re.fullmatch(pattern, real) for real in comparable(printed)), f"{line}\n\n{printed}"


@pytest.mark.usefixtures("local_cluster")
@pytest.mark.parametrize("readme", ["README.md", "README.zh.md"])
def test_the_readmes_case_goes_from_its_mistake_to_a_verified_number(readme):
    session = re.search(r"```console\n(.*?)```", (ROOT / readme).read_text(encoding="utf-8"), re.DOTALL)[1]
    statuses = []
    for command, shown in re.findall(r"\$ runback (.*)\n([^$]*)", session.replace("\\\n", "")):
        done = runback(*shlex.split(command), cwd=ROOT)
        assert_shown(shown.strip(), done.stdout)
        statuses.append(done.returncode)
    assert statuses == [1, 0]


def test_the_users_manual_stays_short():
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in (*PAGES, *GUIDES)) <= 24_000


@pytest.mark.slow
@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.name)
def test_a_guide_shows_real_output_and_ends_verified(guide, tmp_path, request):
    text, reader, printed = guide.read_text(encoding="utf-8"), Reader(tmp_path), ""
    if "runback foam" in text:
        request.getfixturevalue("hpc").config.unlink()
    for step in STEP.finditer(text):
        if step["file"] == "config.toml":
            lab = tomllib.loads(step["content"])["clusters"]["lab"]
            readers_own = ("user_host", "remote_base_dir", "setup")
            assert set(readers_own) <= set(lab)
            request.getfixturevalue("hpc").configure(**{key: lab[key] for key in lab if key not in readers_own})
        elif step["file"]:
            reader.write(step["file"], step["content"], "a" if step["how"].startswith("Add") else "w")
        elif step["edited"]:
            before = (reader.folder / step["edited"]).read_text(encoding="utf-8")
            assert before.count(step["old"]) == 1
            reader.write(step["edited"], before.replace(step["old"], step["new"]))
        else:
            shown = step["shown"] or ""
            for line in step["commands"].splitlines():
                done = reader.type(line)
                printed = done.stdout
                assert done.returncode == (1 if "validation_error" in shown else 0), printed
            assert_shown(shown, printed)
    assert re.search(r"(?m)^verified ", printed), printed


@pytest.mark.parametrize(
    "page", [*PAGES, *GUIDES, *sorted(SKILLS.rglob("*.md"))], ids=lambda page: f"{page.parent.name}/{page.name}"
)
def test_every_command_and_flag_that_is_mentioned_exists(page):
    text = page.read_text(encoding="utf-8").replace("\\\n", "")
    for line in re.findall(r"(?m)(?:^|`|\$ |bin/)runback ([a-z][^`\n&]*)", text):
        command, words = typer.main.get_command(app), shlex.split(line.partition(" -- ")[0])
        while hasattr(command, "commands") and words:
            assert words[0] in command.commands, line
            command = command.commands[words.pop(0)]
        flags = {word.strip("[]").partition("=")[0] for word in words if word.lstrip("[").startswith("--")}
        assert flags <= {
            flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)
        }, line


@pytest.mark.parametrize("page", [*PAGES, *GUIDES, *FOR_CONTRIBUTORS], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], anchor


def test_the_users_part_stays_short():
    words = {page.name: len(page.read_text(encoding="utf-8").split()) for page in [*PAGES, *GUIDES]}
    assert sum(words.values()) <= 24_000, words
