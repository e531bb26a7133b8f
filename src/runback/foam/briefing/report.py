"""What the check's tool and command answer."""

import re
from typing import Any

from runback.brevity import drop
from runback.foam.check import CheckReport
from runback.foam.overview.condensing import CUT


class BriefingReport(CheckReport):
    extents: dict[str, str] = {}
    """Where the domain and its patches lie, in metres."""
    steps: str | None = None
    files: dict[str, str] = {}
    """Each dictionary on one line. Of a field, only what the overview leaves out."""
    not_shown: str | None = None
    """The input files that are cut or left out."""
    last_run: str | None = None
    """How the run ended whose logs or results lie in the folder."""

    def abridge(self, data: dict[str, Any]) -> None:
        super().abridge(data)
        overview = data.get("overview")
        if not isinstance(overview, dict) or data.get("full_report"):
            return
        if CUT not in self.files.get("system/controlDict", CUT):
            drop(overview, "time")
        if self.extents:
            drop(overview, "size")
        drop(overview.get("units"), *(name for name in overview.get("units", ()) if name != "p"))
        if "gravity" in overview.get("models", ()):
            drop(data.get("files"), "constant/g")
            drop(overview, "properties.g")
        written = " ".join(text for name, text in self.files.items() if name.startswith("constant/"))
        for part in (overview, *overview.get("regions", {}).values()):
            part["patches"] = _by_conditions(part.get("patches", []))
            basis = part.pop("basis", None) or {}
            if part.get("reynolds"):
                part["basis"] = {name: basis.get(name) for name in ("speed", "length")}
            part["properties"] = {
                name: value for name, value in part.get("properties", {}).items() if not _has(written, name, value)
            }


def _has(text: str, name: str, value: float) -> bool:
    numbers = re.findall(rf"\b{re.escape(name.rpartition('.')[2])} (?:\[[^]]*\] )?(\d+\.?\d*(?:e[-+]?\d+)?)", text)
    return value in map(float, numbers)


def _by_conditions(patches: list[dict[str, Any]]) -> dict[str, str]:
    """Patches that are alike are named together, and so are a patch's fields."""
    alike: dict[str, list[str]] = {}
    for patch in patches:
        fields: dict[str, list[str]] = {}
        for field, condition in patch["conditions"].items():
            fields.setdefault(condition, []).append(field)
        conditions = [f"{','.join(names)} {condition}" for condition, names in fields.items()]
        alike.setdefault("; ".join(filter(None, [patch["type"], *conditions])), []).append(patch["name"])
    return {", ".join(names): text or "unknown" for text, names in alike.items()}
