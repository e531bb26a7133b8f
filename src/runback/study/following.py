"""Follow the variants' jobs to their outcomes.

What a finished job gave is kept, so the table outlives the job's folder and needs the cluster only once.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from runback import calls
from runback.foam.compute.entries import from_stored
from runback.foam.results.reading import job_results
from runback.foam.results.report import Question, ResultsReport
from runback.jobs.background import request_key
from runback.jobs.history import deciding_job
from runback.jobs.monitor import observe, tell_after_reply
from runback.jobs.records import Record, open_records
from runback.study.downloads import downloaded, pictured, validated_again
from runback.study.file import Study
from runback.study.outcome import Outcome, as_variant
from runback.study.state import NOTE, folder_of, read_kept
from runback.wording import option

_MOST_PICTURED = 24
_READ_TOGETHER = 100


class _KeptOutcome(BaseModel):
    latest: str
    """The token of the folder's latest job. A continued job changes the numbers."""
    measured: Outcome
    computed: str | None = ""
    """Stands for the entries and their references. None if some are still without a number."""
    download_basis: str = ""
    downloaded: Outcome | None = None


class Follower:
    """Follows jobs for the length of one call. Each goes by the token of the job that the study submitted."""

    def __init__(self, path: Path, study: Study) -> None:
        self._folder, self._study = folder_of(path), study
        self._ended: dict[str, Outcome] = {}
        self._pictured = 0
        references = [each.reference_points() for each in from_stored(study.compute).values()]
        self._computed = request_key(study.compute, references) if study.compute else ""

    def of(self, tokens: Sequence[str], wait_s: float = 0) -> dict[str, Outcome]:
        """With `wait_s`, not before a job ends or the time is up."""
        found = {token: self._ended[token] for token in tokens if token in self._ended}
        with open_records() as records:
            first = {token: records.having("token", token) for token in tokens if token not in found}
            histories = {token: records.history(jobs[0]) if jobs else [] for token, jobs in first.items()}
        earlier = {token: each for token, history in histories.items() if (each := self._kept(token, history))}
        kept = {token: each for token, each in earlier.items() if each.computed == self._computed}
        kept |= {
            token: _not_computed(each) for token, each in earlier.items() if token not in kept and not histories[token]
        }
        unread = {token: history for token, history in histories.items() if history and token not in kept}
        found |= {token: _gone() for token in histories if token not in kept and token not in unread}
        tell_after_reply([job for jobs in first.values() for job in jobs])

        reports = observe([deciding_job(history) for history in unread.values()], wait_s)
        found |= {token: Outcome.of(report.given_up()) for token, report in zip(unread, reports, strict=True)}
        finished = [token for token in unread if found[token].status == "finished"]
        for start in range(0, len(finished), _READ_TOGETHER):
            group = finished[start : start + _READ_TOGETHER]
            calls.progress(f"Reading the numbers of {len(finished) - start} jobs.")
            latest = [unread[token][-1] for token in group]
            question = Question(compute=self._study.compute, files=False, refuses_slips=False)
            for token, results in zip(group, job_results(latest, question), strict=True):
                found[token] = _measured(found[token], results)
                if found[token].status == "finished":
                    computed = None if results.answers and results.answers.is_pending else self._computed
                    before = earlier.get(token) or _KeptOutcome(latest=unread[token][-1].token, measured=found[token])
                    kept[token] = before.model_copy(update={"measured": found[token], "computed": computed})
                    self._keep(token, kept[token])
                elif token in earlier and results.error_category == "missing_file":
                    kept[token] = _not_computed(earlier[token])
        with open_records() as records:  # A job may have been changed while we waited for it.
            histories |= {token: records.history(history[0]) for token, history in unread.items()}
        for token, each in kept.items():
            found[token] = as_variant(each.measured, histories[token])
            if found[token].status == "finished" and self._study.download != "none":
                found[token] = self._with_files(token, each, found[token], histories[token])
        self._ended |= {token: outcome for token, outcome in found.items() if outcome.has_ended}
        return found

    def _kept(self, token: str, history: Sequence[Record]) -> _KeptOutcome | None:
        kept = read_kept(_KeptOutcome, self._folder / f"{token}.json")
        return kept if kept and (not history or kept.latest == history[-1].token) else None

    def _keep(self, token: str, kept: _KeptOutcome) -> None:
        NOTE.write(self._folder / f"{token}.json", kept.model_dump(mode="json"))

    def _with_files(self, token: str, kept: _KeptOutcome, measured: Outcome, history: Sequence[Record]) -> Outcome:
        study = self._study
        assert study.download != "none"
        self._pictured += 1
        picture = study.picture.model_dump() if study.picture and self._pictured <= _MOST_PICTURED else None
        basis = request_key(study.download, picture)
        before = kept.downloaded if kept.downloaded and os.path.isdir(kept.downloaded.local_path or "") else None
        is_enough = before is not None and kept.download_basis == basis
        outcome = None if is_enough else downloaded(measured, history, study.download)
        if outcome is None:
            if before is None:
                gone = "Its folder on the cluster is gone, so it was not downloaded or validated."
                return measured.model_copy(update={"warnings": [*measured.warnings, gone]})
            outcome = validated_again(measured, history, before)
        if picture and outcome.status == "finished":
            outcome = pictured(outcome, picture, before.pictures if before and is_enough else [])
        self._keep(token, kept.model_copy(update={"download_basis": basis, "downloaded": outcome}))
        return outcome


def _measured(verdict: Outcome, results: ResultsReport) -> Outcome:
    outcome = Outcome.of(results)
    if outcome.status != "finished":
        return outcome.model_copy(update={"quantities": []})
    outcome.summary, outcome.next_steps = verdict.summary, []
    outcome.ended_by = verdict.ended_by
    outcome.cells = results.mesh.cells if results.mesh else None
    return outcome


def _not_computed(kept: _KeptOutcome) -> _KeptOutcome:
    """The job's folder is gone, so only what its own tables gave is still known to be what the study asks for."""
    changes = {
        "quantities": [each for each in kept.measured.quantities if "/" in each.name],
        "warnings": ["Its folder on the cluster is gone, so nothing could be computed.", *kept.measured.warnings],
        "verified": False,
        "validation": None,
    }
    return kept.model_copy(update={"measured": kept.measured.model_copy(update=changes), "computed": None})


def _gone() -> Outcome:
    summary = "Its job was removed before its numbers were read."
    steps = [f"Use {option('retry_failed')}."]
    return Outcome(status="failed", summary=summary, error_category="scheduler", next_steps=steps)
