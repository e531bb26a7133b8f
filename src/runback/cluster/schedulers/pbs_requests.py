"""How much of a resource a PBS job asks for."""

import re

from runback.cluster.schedulers import Options

Chunk = tuple[int, dict[str, str]]
"""A part of a job that fits on one node: how many copies, and what each asks for."""

_BYTES_OF = {unit: 1024**power for power, unit in enumerate(("", "k", "m", "g", "t", "p"))}


def amount(text: str | None) -> int | None:
    """A count, or a size such as 2gb in bytes."""
    match = re.fullmatch(r"(\d+)([kmgtp]?)b?", (text or "").lower())
    return int(match[1]) * _BYTES_OF[match[2]] if match else None


def chunks(options: Options) -> list[Chunk]:
    """All of PBS's ways to lay out a job, as `select` would say it."""
    if select := options.get("l select"):
        return [_chunk(part) for part in select.split("+")]
    if nodes := options.get("l nodes"):
        return [_from_nodes(*_chunk(part)) for part in nodes.split("+")]
    return [(1, {name[2:]: value for name, value in options.items() if name.startswith("l ") and value})]


def total(options: Options, resource: str) -> int | None:
    """The least that the job asks for: a site may give a chunk more than one CPU unasked. None if it is no number."""
    if resource == "nodect":
        return sum(copies for copies, _ in chunks(options))
    if whole := options.get(f"l {resource}"):
        return amount(whole)
    unasked = "1" if resource == "ncpus" else "0"
    parts = [(copies, amount(asked.get(resource, unasked))) for copies, asked in chunks(options)]
    return None if any(each is None for _, each in parts) else sum(copies * (each or 0) for copies, each in parts)


def _chunk(text: str) -> Chunk:
    copies = re.match(r"(\d+)(:|$)", text)
    return int(copies[1] if copies else 1), dict(re.findall(r"(\w+)=([^:#]*)", text))


def _from_nodes(copies: int, asked: dict[str, str]) -> Chunk:
    """In the old form, a node has `ppn` processes, and `cpp` or `ncpus` counts the CPUs of each."""
    processes = amount(asked.get("ppn")) or 1
    cpus = processes * (amount(asked.get("cpp") or asked.get("ncpus")) or 1)
    return copies, {"mpiprocs": str(processes), **asked, "ncpus": str(cpus)}
