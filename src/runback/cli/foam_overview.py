"""A case's overview, for people."""

from collections.abc import Iterator

import typer

from runback.foam.overview.model import Overview, RegionOverview

_Row = tuple[str, str]


def show_overview(overview: Overview, more: dict[str, str | None]) -> None:
    rows = list(_rows(overview, overview.units))
    if overview.time:
        rows.append(("time", ", ".join(f"{name} {_plain(value)}" for name, value in overview.time.items())))
    rows += [(label, text) for label, text in more.items() if text]
    _show(rows, "  ")
    for name, region in overview.regions.items():
        typer.secho(f"  region {name}", bold=True)
        _show(list(_rows(region, overview.units)), "    ")
    _show([("note", note) for note in overview.notes], "  ")


def _show(rows: list[_Row], indent: str) -> None:
    width = max((len(label) for label, _ in rows), default=0)
    for label, text in rows:
        typer.echo(f"{indent}{typer.style(label.ljust(width), fg='cyan')}  {text}")


def _rows(part: RegionOverview, units: dict[str, str]) -> Iterator[_Row]:
    models = dict(part.models)
    if solver := ", ".join(filter(None, (part.solver, models.pop("time", None)))):
        yield "solver", solver
    yield from ((name.replace("_", " "), model) for name, model in models.items())
    mesh = [
        "{:g} x {:g} x {:g} m".format(*part.size) if part.size else "",
        f"{part.cells:,} cells" if part.cells else "",
    ]
    if any(mesh):
        yield "mesh", ", ".join(filter(None, mesh))
    amounts = [
        f"{name} {value:g} {units.get(name.rpartition('.')[2], '')}".strip() for name, value in part.properties.items()
    ]
    if amounts:
        yield "properties", ", ".join(amounts)
    yield from _numbers(part)
    yield from _listed("initial", [f"{name} {text}" for name, text in part.initial.items()])
    lines: list[str] = []
    for patch in part.patches:
        lines.append(f"{patch.name} ({patch.type})" if patch.type else patch.name)
        fields_by_text: dict[str, list[str]] = {}
        for field, text in patch.conditions.items():
            fields_by_text.setdefault(text, []).append(field)
        lines += [f"  {', '.join(fields)}: {text}" for text, fields in fields_by_text.items()]
    yield from _listed("patches", lines)


def _numbers(part: RegionOverview) -> Iterator[_Row]:
    if not (basis := part.basis):
        return
    if basis.speed:
        yield "speed", f"{basis.speed:g} m/s ({basis.speed_from})"
    if part.reynolds:
        yield "Reynolds", f"{part.reynolds:g}, over {basis.length:g} m ({basis.length_from})"
    if part.mach:
        guess = f" ({basis.sound_speed_from})" if basis.sound_speed_from else ""
        yield "Mach", f"{part.mach:g}, with sound at {basis.sound_speed:g} m/s{guess}"
    if part.courant:
        yield "Courant", f"{part.courant:g}, from {basis.courant_from}"


def _listed(label: str, lines: list[str]) -> Iterator[_Row]:
    return (("" if index else label, line) for index, line in enumerate(lines))


def _plain(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:g}"
