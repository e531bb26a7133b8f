"""Write a study's CSV, plots and page into runback-results/, beside its file."""

import csv
import io
import shutil
import stat
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from runback import __version__, calls
from runback.errors import as_runback_error
from runback.extras import missing_extra
from runback.jobs.background import request_key
from runback.pages import filled
from runback.pages.own_files import replace_own_files
from runback.settings import Cluster
from runback.study.file import Study
from runback.study.report import Row, StudyReport, quantity_names, tally
from runback.study.state import NOTE, folder_of, read_kept
from runback.study.variants import in_words, short_labels
from runback.text import read_text
from runback.wording import Face, worded

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_MOST_COLUMNS_SHOWN = 12


class _Drawn(BaseModel):
    basis: str = ""
    plots: dict[str, str] = {}
    """Each file, and what it shows."""


def publish(path: Path, study: Study, cluster: Cluster, rows: Sequence[Row], report: StudyReport) -> None:
    """Adds the files' paths to the report. A file that can't be written, as while Excel has it, costs no numbers."""
    folder = path.parent / "runback-results" / path.stem
    page, table = f"{path.stem}.html", f"{path.stem}.csv"
    notes: list[str] = []
    try:
        plots = _plots(path, study, rows, report)
        images = {Path(file).name: file for file in plots}
        pictures = {}
        for number, row in enumerate(rows, 1):
            for file in row.outcome.pictures:
                images[f"picture-{number}-{Path(file).name}"] = file
                pictures[file] = row.variant.name
        files = {name: Path(file).read_bytes() for name, file in images.items()}
        files[page] = _page(path, study, cluster, rows, report, plots, pictures)
        files[table] = csv_table(rows)
        replace_own_files(folder, files, folder_of(path) / "written.json", notes, _mode_for(path, Path(study.case)))
        report.images = [str(folder / name) for name in images]
        report.page_path, report.table_path = str(folder / page), str(folder / table)
    except OSError as error:
        notes.insert(0, f"Not all the study's files were written. {as_runback_error(error)}")
    report.warnings = [*notes, *report.warnings]


def _mode_for(path: Path, case: Path) -> int:
    """The page holds the study's file and pictures of the case, so it is for those who can read both."""
    mode = 0o666
    for source in (path.resolve(), case.resolve()):
        # Those folders that the results lie in as well guard them already.
        above = [folder for folder in source.parents if not path.parent.resolve().is_relative_to(folder)]
        for reads, enters, rights in ((stat.S_IRGRP, stat.S_IXGRP, 0o060), (stat.S_IROTH, stat.S_IXOTH, 0o006)):
            if not (source.stat().st_mode & reads and all(folder.stat().st_mode & enters for folder in above)):
                mode &= ~rights
    return mode


def parameter_names(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row.variant.parameters))


def csv_table(rows: Sequence[Row]) -> bytes:
    parameters, quantities = parameter_names(rows), quantity_names(rows)
    after = ["unsettled", "verified", "cause", "warnings", "job_id", "remote_case_dir"]
    own = {"name", "status", "cells", *quantities, *after}
    headings = [f"{name} (parameter)" if name in own else name for name in parameters]
    table: list[list[object]] = [["name", *headings, "status", "cells", *quantities, *after]]
    for row in rows:
        outcome, cause = row.outcome, row.outcome.summary if row.outcome.status == "failed" else ""
        cells = [row.variant.name, *map(row.variant.parameters.get, parameters), outcome.status, outcome.cells]
        cells += [*map(row.values.get, quantities), " ".join(row.unsettled), outcome.verified, cause]
        table.append([*cells, " ".join(outcome.warnings), outcome.job_id, outcome.remote_case_dir])
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows([_cell(each) for each in cells] for cells in table)
    # Excel reads a file as UTF-8 only if it starts with a BOM, which other programs would rather not see.
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig", "replace")


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if value is None or (isinstance(value, int | float) and not isinstance(value, bool)):
        return value
    text = worded(in_words(value), Face.COMMANDS)
    return f"'{text}" if text.startswith(_FORMULA_STARTS) or text.lstrip().startswith(_FORMULA_STARTS) else text


def _plots(path: Path, study: Study, rows: Sequence[Row], report: StudyReport) -> dict[str, str]:
    """They are drawn beside the study's state, and again only if what they show has changed."""
    folder = folder_of(path) / "plots"
    note = folder / "plots.json"
    drawn = read_kept(_Drawn, note) or _Drawn()
    shown = [(row.variant.name, row.values, row.unsettled, row.outcome.status == "failed") for row in rows]
    bands = {key: found.band for key, found in (report.convergence or {}).items()}
    basis = request_key(__version__, study.model_dump(), shown, bands)
    if drawn.basis == basis and all(Path(file).exists() for file in drawn.plots):
        return drawn.plots
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(exist_ok=True)
    if not quantity_names(rows):
        return {}
    if advice := missing_extra("foam"):
        report.warnings.append(f"There are no plots. {advice}")
        return {}
    from runback.study.plots import draw_plots

    calls.progress("Drawing the plots.")
    drawn = _Drawn(basis=basis, plots=draw_plots(study, rows, report.convergence or {}, folder))
    NOTE.write(note, drawn.model_dump())
    return drawn.plots


def _page(
    path: Path,
    study: Study,
    cluster: Cluster,
    rows: Sequence[Row],
    report: StudyReport,
    plots: dict[str, str],
    pictures: dict[str, str],
) -> bytes:
    quantities = quantity_names(rows)
    return filled(
        "runback.study",
        {"in_words": in_words},
        title=study.title or f"Study of {Path(study.case).name}",
        study=study,
        report=report,
        rows=rows,
        tally=tally(rows),
        parameters=short_labels(parameter_names(rows)),
        quantities=quantities[:_MOST_COLUMNS_SHOWN],
        hidden_quantities=len(quantities[_MOST_COLUMNS_SHOWN:]),
        plots=plots,
        pictures=pictures,
        file_name=path.name,
        file_text=read_text(path),
        cluster=cluster.name,
    )
