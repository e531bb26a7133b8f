"""Count a run's calls and bytes, and hold its answers against the known ones."""

import re
import textwrap
from collections import Counter

from benchmarks.agent.runs import Call, Request, Run, number_of

FREE = ("next", "answer", "tools")
COLUMNS = ("right", "calls", "read", "written", "skills", "ssh", "pictures")
NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")


def count(calls: list[Call]) -> Counter[str]:
    """`read` includes `skills`."""
    totals: Counter[str] = Counter()
    for call in calls:
        if call.command not in FREE:
            read = len(call.read.encode())
            totals.update(calls=1, read=read, written=len(call.written.encode()))
            totals.update(skills=read if call.command == "skill" else 0, ssh=call.ssh, pictures=len(call.pictures))
    return totals


def misses(request: Request, answer: str) -> list[str]:
    result = answer.rpartition("Result:")[2] if "Result:" in answer else ""
    result = re.sub(r"(?<=\d),(?=\d{3}\b)", "", result.replace("\N{MINUS SIGN}", "-"))
    given = list(map(float, NUMBER.findall(result)))
    numbers = [
        f"{known['value']} +- {known['tolerance']}"
        for known in request.numbers
        if not any(abs(number - known["value"]) <= known["tolerance"] for number in given)
    ]
    return numbers + [pattern for pattern in request.patterns if not re.search(pattern, answer, re.IGNORECASE)]


def score_one(run: Run, only: list[int] | None) -> Counter[str]:
    calls = run.calls()
    requests = [request for request in run.requests() if not only or number_of(request.name) in only]
    rows: dict[str, Counter[str]] = {}
    print(f"==== {run.folder.name}, with {run.way}")
    for request in requests:
        own = [call for call in calls if call.request == request.name]
        answer = "".join(call.written for call in own if call.command == "answer").strip()
        missed = misses(request, answer)
        rows[request.name] = count(own)
        rows[request.name]["right"] = int(not missed)
        print(f"\n{request.name} ({request.kind}): {'WRONG, lacks ' + '; '.join(missed) if missed else 'right'}")
        print(f"  Known: {request.known}\n  Given:\n{textwrap.indent(answer or 'no answer', '    ')}")
    if between := count([call for call in calls if not call.request]):
        rows["between requests"] = between
    total = rows["all"] = sum(rows.values(), Counter())
    print(f"\n{'':24}" + "".join(f"{column:>9}" for column in COLUMNS))
    for name, row in rows.items():
        print(f"{name:24}" + "".join(f"{row[column]:9}" for column in COLUMNS))
    total["tool list"] = sum(len(call.read.encode()) for call in calls if call.command == "tools")
    print(f"{'tool list':42}{total['tool list']:9}\n")
    return total


def score(runs: list[Run], only: list[int] | None) -> None:
    runs = sorted(runs, key=lambda run: run.way)  # Runback's comes first, and so is the numerator.
    totals = [score_one(run, only) for run in runs]
    if len(runs) != 2:
        return
    first, second = totals
    print(f"==== {runs[0].folder.name} / {runs[1].folder.name}: {first['right']} right against {second['right']}")
    if runs[0].requests() != runs[1].requests():
        print("The two runs had different requests.")
    for columns in (["calls"], ["read"], ["written"], ["read", "written"], ["read", "written", "tool list"]):
        above, below = (sum(total[column] for column in columns) for total in totals)
        print(f"{' + '.join(columns):28}{above:9} /{below:9} = {above / below if below else float('nan'):.2f}")


def show(run: Run) -> None:
    for call in run.calls():
        print(f"\n==== {call.request} {call.command}: {len(call.read.encode())} bytes read, {call.seconds} s")
        print(textwrap.indent(call.written.rstrip(), "> "))
        if call.command not in ("tools", "skill"):
            print(call.read, *call.pictures, sep="\n")
