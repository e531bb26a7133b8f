"""Whether the function objects measured anything."""

import io
import math
import re
from collections import defaultdict
from collections.abc import Iterator

from runback.cluster.excerpts import Excerpt
from runback.foam.diagnosis.controls import Controls
from runback.foam.diagnosis.empty_results.sign import EmptySign
from runback.foam.diagnosis.evidence import FoamEvidence
from runback.foam.diagnosis.job_logs import JobLogs
from runback.foam.diagnosis.requests import TABLE
from runback.foam.diagnosis.written import is_whole_case, ran_in_a_subfolder
from runback.foam.tables import Table

_WRITES_FILES = {
    *("forces", "forceCoeffs", "probes", "patchProbes", "sets", "surfaces", "streamLine", "streamlines"),
    *("volFieldValue", "surfaceFieldValue", "fieldMinMax", "residuals", "solverInfo", "interfaceHeight"),
}
_OUTSIDE_THE_MESH = -1e30  # What a probe writes there is the lowest number of the build's precision.
_FOUND_ITS_PLACE = re.compile(rb"^# (Faces|Cells)\s*:\s*[1-9]", re.M)


def table_signs(logs: JobLogs, evidence: FoamEvidence, controls: Controls) -> Iterator[EmptySign]:
    by_function: dict[str, list[Excerpt]] = defaultdict(list)
    for file in sorted(evidence.own(TABLE), key=lambda file: file.name):
        by_function["/".join(file.name.split("/")[1:-2])].append(file)
    for name, files in by_function.items():
        if trouble := _trouble(files):
            advice = f"Check the patches, fields and places that {name} is given against those of the case."
            yield EmptySign(f"the output of {name} {trouble}", advice)
    yield from _silent_functions(logs, evidence, controls)


def _trouble(files: list[Excerpt]) -> str | None:
    values: list[float] = []
    for file in files:
        table = Table()
        table.add(io.StringIO(file.text()))
        columns = table.columns()
        if file.size == 0 or (table.has_heading and file.is_whole and not columns and not _has_words(file)):
            return f"is empty ({file.name})"
        if any(all(value <= _OUTSIDE_THE_MESH for value in column.values) for column in columns.values()):
            return "has a probe that lies outside the mesh"
        if columns and all(math.isnan(column.values[-1]) for column in columns.values()):
            return "ends in values that are not numbers"
        # A wave may pass a probe in the part of its table that was not fetched.
        if not columns or (not file.is_whole and b"# Probe" in file.head):
            values.append(math.nan)
        values += [value for column in columns.values() for value in column.values]
    # Zeros hint at a place that was not found. Where it was, they are a reading, as of a pressure that is fixed at 0.
    # But nobody measures a flow where none can pass.
    is_a_reading = all(_FOUND_ITS_PLACE.search(file.head) and b"sum(phi)" not in file.head for file in files)
    return None if any(values) or is_a_reading else "is all zero"


def _has_words(file: Excerpt) -> bool:
    """Some row holds more than its time."""
    return any(len(line.split()) > 1 and not line.startswith("#") for line in file.text().splitlines())


def _silent_functions(logs: JobLogs, evidence: FoamEvidence, controls: Controls) -> Iterator[EmptySign]:
    solver = logs.solver
    if not solver or solver.time_reached is None or not is_whole_case(evidence) or ran_in_a_subfolder(solver, evidence):
        return
    folders = {part for name in evidence.files.names("postProcessing/*") for part in name.split("/")}
    for name, settings in controls.functions.items():
        if settings.switch("enabled") is False or settings.switch("writeToFile") is False or not settings.complete:
            continue
        start = settings.number("timeStart")
        if start is not None and start > solver.time_reached:
            advice = f"Lower timeStart of {name} in system/controlDict, or run for longer."
            yield EmptySign(f"the function object {name} never started: its timeStart is {start:g}", advice)
        elif settings.word("type") in _WRITES_FILES and name not in folders:
            advice = f"Check the fields and places of {name}, and that its writeControl comes due before the end."
            if "-noFunctionObjects" in solver.arguments:
                advice = f"Start {solver.name} without -noFunctionObjects."
            yield EmptySign(f"the function object {name} wrote nothing to postProcessing", advice)
