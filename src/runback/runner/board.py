"""The table that people watch: a row a case, with a progress bar while its job runs."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from runback.runner.failures import failure
from runback.runner.protocol.state import CasePhase, RunnerState, TrackedCase

_STYLES = {"failed": "bold red", "done": "green", "verified": "bold green", "running": "cyan", "unknown": "yellow"}
_STATUSES = {
    CasePhase.NEW: "new",
    CasePhase.HELD: "held",
    CasePhase.FINISHED: "finished",
    CasePhase.DOWNLOADED: "downloaded",
}


@dataclass(frozen=True)
class BoardRow:
    status: str
    percent: float | None = None
    note: str = ""


class Board:
    def __init__(self, console: Console | None) -> None:
        self._console = console
        self._cases: tuple[TrackedCase, ...] = ()
        self._rows: dict[str, tuple[TrackedCase, BoardRow]] = {}
        self._message = ""

    def on_state(self, state: RunnerState) -> None:
        self._cases, self._message = state.cases, ""
        for case in state.cases:
            if case.case_path not in self._rows or self._rows[case.case_path][0] is not case:
                self._set(case, _row(case))

    def on_progress(self, message: str) -> None:
        """The server's latest words, which stand under the table."""
        self._message = message

    @contextmanager
    def shown(self) -> Iterator[None]:
        if self._console is None or not self._console.is_terminal:
            yield
            return
        with Live(console=self._console, get_renderable=self._live_view, transient=True):
            yield

    def table(self, most_rows: int | None = None) -> Table:
        rows = list(self._rows.values())
        table = Table("case", "job", "status", "progress", "queue state or error", box=None, header_style="dim")
        if most_rows and len(rows) > most_rows:
            counts = Counter(row.status for _, row in rows)
            table.caption = ", ".join(f"{count} {status}" for status, count in counts.items())
            rows = sorted(rows, key=lambda each: (each[1].status != "failed", each[1].percent is None))[:most_rows]
        names = Counter(Path(case.case_path).name for case in self._cases)
        for case, row in rows:
            name = Path(case.case_path).name
            table.add_row(
                Text(name if names[name] == 1 else case.case_path, overflow="fold"),
                Text(case.job_id or ""),
                Text(row.status, _STYLES.get(row.status, "")),
                _bar(row.percent),
                Text(row.note[:300]),
            )
        return table

    def _live_view(self) -> RenderableType:
        height = self._console.height if self._console else 0
        return Group(self.table(most_rows=max(height - 6, 3)), Text(self._message, "dim"))

    def _set(self, case: TrackedCase, row: BoardRow) -> None:
        _, before = self._rows.get(case.case_path, (case, BoardRow("new")))
        self._rows[case.case_path] = case, row
        if self._console and not self._console.is_terminal and row.status != before.status:
            job = f" (job {case.job_id})" if case.job_id else ""
            why = f". {row.note}" if row.status == "unknown" and row.note else ""
            self._console.print(f"{case.case_path}{job}: {row.status}{why}")


def _row(case: TrackedCase) -> BoardRow:
    said = case.latest
    if case.phase in (CasePhase.FAILED, CasePhase.HELD):
        return BoardRow(_STATUSES.get(case.phase, "failed"), note=said.summary or failure(case).key_line)
    if case.phase is CasePhase.DONE:
        return BoardRow("verified" if case.verified else "done", 100)
    if said.status == "unknown":
        return BoardRow("unknown", note=" ".join(filter(None, [said.summary, *said.next_steps])))
    note = said.summary if said.status == "running" else said.queue_state
    return BoardRow(_STATUSES.get(case.phase) or str(said.status), said.percent, note or said.queue_state or "")


def _bar(percent: float | None) -> RenderableType:
    if percent is None:
        return ""
    bar = Table.grid(padding=(0, 1))
    bar.add_row(ProgressBar(completed=percent, width=16), f"{percent:3.0f}%")
    return bar
