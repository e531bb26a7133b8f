"""A local folder has no record of its runs, so its files' dates must show whether fields, mesh and models fit."""

import math
import os
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from runback.errors import WrongCall, some
from runback.foam.case import Case
from runback.foam.compute.gathering import ModelChange
from runback.foam.inputs.packing import is_field_or_mesh
from runback.foam.results.whose import CLOCK_SLACK_S, solver_logs
from runback.jobs.marker import Marker

_IF_ONLY_COPIED = "If it is the same as in the run, as after a copy that lost the dates, `touch` the solver's log."


class WrittenTimes:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._dates: dict[float, float] = {}
        for part in (folder, *Case(folder).rank_folders[:1]):  # The ranks wrote first, so their dates win.
            for time, path in Case(part).times.items():
                if time and (date := _newest(path.glob("uniform/time*"))):
                    self._dates[time] = date
        self._logged = _newest([folder / "log", *solver_logs(folder)])
        self._ended = max([self._logged, *self._dates.values()])

    def refuse_leftovers(self, reached: float | None) -> None:
        """`reached` is where the solver's log ends. A shorter run leaves the later times of the one before it."""
        if not self._dates:
            return
        latest = max(self._dates)
        if reached is not None and reached < latest and not math.isclose(reached, latest, rel_tol=1e-5):
            last_run = max([self._logged, *(date for time, date in self._dates.items() if time <= reached)])
            if last_run > self._dates[latest]:
                problem = f"Time {latest:g} is left from an earlier run. The last run ended at time {reached:g}."
                raise WrongCall(problem, f"Move or delete the time folders after {reached:g}.")
        points = [*self._folder.glob("constant/polyMesh/points*"), *self._folder.glob("constant/*/polyMesh/points*")]
        if self._changed(points, self._ended):
            problem = "The mesh is newer than the fields, so they may not belong to it."
            raise WrongCall(problem, f"Run the solver again. {_IF_ONLY_COPIED}")

    def models_changed(self) -> ModelChange | None:
        files = [file for file in self._folder.glob("constant/**/*") if not is_field_or_mesh(self._name(file))]
        dates = sorted(self._dates.items())
        if dates and (names := self._changed(files, self._ended)):
            return ModelChange(math.inf, some(names), _IF_ONLY_COPIED)
        if all(before[1] <= after[1] for before, after in pairwise(dates)):  # A copy's dates are in any order.
            last_edit = _newest(files)
            for time, date in reversed(dates[:-1]):
                if date < last_edit <= dates[-1][1] and (names := self._changed(files, date)):
                    return ModelChange(time, some(names))
        return None

    def _changed(self, files: Iterable[Path], since: float) -> list[str]:
        marker = Marker.read(self._folder)
        as_brought = {name: each[2] for name, each in marker.files.items()} if marker else {}
        newer = [file for file in files if _newest([file]) > since + CLOCK_SLACK_S]
        return sorted(self._name(file) for file in newer if as_brought.get(self._name(file)) != file.stat().st_mtime_ns)

    def _name(self, file: Path) -> str:
        return file.relative_to(self._folder).as_posix()


def _newest(files: Iterable[Path]) -> float:
    return max((os.path.getmtime(file) for file in files if os.path.isfile(file)), default=0)
