"""Which validate.py judges a job's results. It is always a copy of the user's own, never one from the cluster."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from runback.cluster.upload import list_tree
from runback.foam.inputs.packing import VALIDATOR
from runback.foam.workload.computing import computed_check
from runback.folders import state_dir
from runback.jobs.history import restore_sent_files, sent_files
from runback.jobs.inputs import kept
from runback.jobs.records import Record
from runback.report import Report
from runback.text import as_text

_BULK = re.compile(r"processors?\d.*|polyMesh|triSurface|postProcessing|[\d.e+-]+|\..*|runback-results")
_LARGEST_COMPANION = 5_000_000


def validate(results: Path, history: Sequence[Record]) -> Report | None:
    """By validate.py, and by what `compute` expects. With both, both must pass."""
    if not history:
        return None
    reports = [report for report in (check_by_script(results, history), computed_check(history)) if report]
    if len(reports) < 2:
        return next(iter(reports), None)
    deciding = min(reports, key=lambda report: (bool(report.ok), report.verified))
    summary = " ".join(report.summary for report in reports) if deciding.ok else deciding.summary
    warnings = [*reports[0].warnings, *reports[1].warnings]
    return reports[0].model_copy(update={**dict(deciding), "summary": summary, "warnings": warnings})


def check_by_script(results: Path, history: Sequence[Record]) -> Report | None:
    """It runs as it is now, with the data beside it as they are now. Once it is gone, it runs as it was sent."""
    from runback.foam.validate import validate_results

    case = Path(history[-1].source)
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch)
        if (case / VALIDATOR).is_file():
            _copy_small_files(case, copy)
            sent = sent_files(history).get(VALIDATOR)
            is_changed = sent is not None and not _same_text(kept(sent.digest), (copy / VALIDATOR).read_bytes())
            notes = [f"{VALIDATOR} has changed since the submit. It ran as it is now."] if is_changed else []
        else:
            _restore(history, copy)
            notes = [f"{VALIDATOR} is gone from the case. The validation used it and its data as they were sent."]
        if not (copy / VALIDATOR).is_file():
            return None
        report = validate_results(copy / VALIDATOR, results)
    report.warnings = [*notes, *report.warnings]
    return report


def _copy_small_files(case: Path, to: Path) -> None:
    """validate.py may import or read the files beside it."""
    items, _ = list_tree(case, lambda path, _name: bool(_BULK.fullmatch(path.name)))
    for item in items:
        if (case / item.name).is_file() and item.size <= _LARGEST_COMPANION:
            (to / item.name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(case / item.name, to / item.name)


def _restore(history: Sequence[Record], to: Path) -> None:
    for job in history:
        earlier = state_dir() / "validators" / job.token  # Releases up to 0.1 kept a copy there.
        if not job.adopted and earlier.is_dir():
            shutil.copytree(earlier, to, dirs_exist_ok=True)
    restore_sent_files(history, to)


def _same_text(sent: bytes | None, now: bytes) -> bool:
    """The upload takes Windows' marks out of a script."""
    return sent is None or as_text(sent).splitlines() == as_text(now).splitlines()
