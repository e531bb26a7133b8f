"""The skills are valid, and say nothing of the tools that isn't true."""

import json
import re

import anyio
import pytest
import skills_ref

from runback import __version__
from runback.guest.grasshopper.values import RHINO3DM, decode
from runback.onboarding.skills import SKILLS
from runback.runner.protocol.actions import FINISH, TOOLS
from runback.server import build_server
from tests.server.support import report_schema
from tests.support import reports

CONTRACTS = (SKILLS / "runback-openfoam" / "references" / "tool-contracts.md").read_text(encoding="utf-8")
GROUPS = {"runback-python": "py", "runback-grasshopper": "gh", "runback-openfoam": "foam"}


def tools(*groups):
    return anyio.run(build_server(groups).list_tools)


def names(text):
    return set(re.findall(r"`(\w+)`", text))


def teaching(skill):
    return "".join(page.read_text("utf-8") for page in (SKILLS / skill).rglob("*.md") if "contracts" not in page.name)


@pytest.mark.parametrize("skill", GROUPS)
def test_a_skill_is_valid_and_short_and_teaches_every_tool_of_its_host(skill):
    assert skills_ref.validate(SKILLS / skill) == []
    assert (SKILLS / skill / "SKILL.md").stat().st_size <= 6000
    assert {tool.name for tool in tools(GROUPS[skill])} <= names(teaching(skill))


@pytest.mark.parametrize("skill", GROUPS)
def test_a_skill_leads_to_each_of_its_references_and_no_link_is_dead(skill):
    def linked(page):
        return {(page.parent / link).resolve() for link in re.findall(r"\]\(([^)]+)\)", page.read_text("utf-8"))}

    folder = (SKILLS / skill).resolve()
    assert set(folder.glob("references/*")) <= linked(folder / "SKILL.md")
    assert all(file.is_file() for page in folder.rglob("*.md") for file in linked(page))


def test_the_plugin_has_the_packages_version():
    manifest = json.loads((SKILLS.parent / ".claude-plugin" / "plugin.json").read_text("utf-8"))
    assert manifest["version"] == __version__


def test_the_contracts_are_those_of_the_server():
    opening, *parts = re.split(r"(?m)^## (\w+)$", CONTRACTS)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    served = tools("foam")
    assert set(sections) == {tool.name for tool in served}
    for tool in served:
        lines = dict(re.findall(r"(?m)^- (Arguments|Status|Fields): (.*)", sections[tool.name]))
        fields = report_schema(tool.name)["properties"]
        assert names(lines["Arguments"]) == set(tool.input_schema["properties"]), tool.name
        assert set(re.findall(r"\*\*`(\w+)`", lines["Arguments"])) == set(tool.input_schema.get("required", ()))
        assert names(lines["Fields"]) == set(fields) - names(opening), tool.name
        assert names(lines.get("Status", "")) <= set(fields["status"]["anyOf"][0]["enum"]), tool.name


def test_the_contracts_trace_is_correct(tmp_path):
    (tmp_path / "trace.json").write_text(re.search(r"```json\n(.*?)```", CONTRACTS, re.DOTALL)[1])
    assert reports("foam", "judge", tmp_path / "trace.json")[0] == 0


def test_the_runners_tools_come_first_in_the_contracts():
    assert set(re.findall(r"(?m)^## (\w+)$", CONTRACTS)[:7]) == set(TOOLS) - {FINISH}


def test_the_grasshopper_skills_sample_values_are_read():
    text = teaching("runback-grasshopper")
    samples = [decode(json.loads(sample), RHINO3DM) for sample in re.findall(r'`(\{"\$type".*?)`', text)]
    assert [type(sample).__name__ for sample in samples] == ["Point3d", "Polyline", "Tree"]


def test_every_tool_says_what_it_may_do_and_has_a_plain_schema():
    for tool in tools(*GROUPS.values()):
        assert tool.annotations.read_only_hint is not None, tool.name
        assert tool.annotations.open_world_hint is not None, tool.name
        assert '"null"' not in json.dumps(tool.input_schema), tool.name
