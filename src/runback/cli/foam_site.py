"""`runback foam site`."""

import json
from typing import Any

import typer

from runback.cli.foam_options import ClusterName
from runback.cli.output import JsonFlag, console, leave, show

app = typer.Typer()


@app.command()
def site(cluster: ClusterName = None, as_json: JsonFlag = False) -> None:
    """Show a cluster's partitions, accounts and OpenFOAM modules."""
    from runback.foam.site import describe_site

    report = describe_site(cluster)
    show(report, as_json=as_json)
    if not as_json:
        for line in _lines(report.site or {}, report.offers or {}):
            console().print(line)
    leave([report])


def _lines(facts: dict[str, Any], offers: dict[str, Any]) -> list[str]:
    first = facts.get("load_first", {})
    sections = {
        "Partitions": [_limits(each) for each in facts.get("partitions", [])],
        "Accounts": facts.get("accounts", []),
        "QOS": [_limits(each) for each in facts.get("qos", [])],
        "OpenFOAM modules": [
            f"{name}, after {first[name]}" if name in first else name for name in facts.get("openfoam_modules", [])
        ],
        "Your setup loads": [f"OpenFOAM {facts['openfoam_version']}"] if "openfoam_version" in facts else [],
        "Offers, as lines for the config file": [f"{name} = {json.dumps(value)}" for name, value in offers.items()],
    }
    return [f"\n{heading}:\n  " + "\n  ".join(rows) for heading, rows in sections.items() if rows]


def _limits(place: dict[str, Any]) -> str:
    words = []
    for name, value in place.items():
        label = name.replace("_", " ")
        if name == "allowed":
            words += [] if value else ["closed to you"]
        elif value is True:
            words.append(label)
        elif name != "name":
            words.append(f"{label} {' '.join(value) if isinstance(value, list) else value}")
    return f"{place['name']}: {', '.join(words)}" if words else place["name"]
