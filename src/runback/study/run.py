"""One call on a study: submit what has no job, wait, and report. The same call again goes on from there."""

import math
import secrets
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock

from runback import calls
from runback.errors import RunbackError, some
from runback.folders import user_path
from runback.jobs.cost import total_cost
from runback.jobs.monitor import QUERY_EVERY_S, observe
from runback.jobs.records import open_records
from runback.jobs.workload import TrialMode
from runback.report import Cost
from runback.settings import Cluster, find_cluster
from runback.stored import write_private
from runback.study.build import build_all, stamp_of
from runback.study.file import Study, read_study
from runback.study.following import Follower
from runback.study.launch import launch, try_only
from runback.study.outcome import Outcome
from runback.study.publish import publish
from runback.study.report import Row, StudyReport, report_on, row_of, tally
from runback.study.saving import save_study
from runback.study.state import Run, StudyState, folder_of, read_state
from runback.study.variants import Variant, variants_of
from runback.text import read_text
from runback.wording import CALL, SAME_CALL_AGAIN

Watch = Callable[[Sequence[Row]], None]


def run_study(
    study_path: str | Path,
    cluster: str | None = None,
    wait_s: float = math.inf,
    *,
    text: str | None = None,
    overwrite: bool = False,
    retry_failed: bool = False,
    trial: TrialMode | None = None,
    watch: Watch = lambda _rows: None,
) -> StudyReport:
    """`wait_s` limits the wait for jobs to end. Uploads and downloads take as long as they need."""
    try:
        if text:
            save_study(user_path(study_path), text, overwrite=overwrite)
        return _run(user_path(study_path), cluster, time.monotonic() + wait_s, retry_failed, trial, watch)
    except (RunbackError, OSError) as error:
        return StudyReport.of_error(error)


def _run(
    path: Path, cluster_name: str | None, deadline: float, retry_failed: bool, trial: TrialMode | None, watch: Watch
) -> StudyReport:
    study = read_study(path)
    variants = variants_of(study)
    cluster = find_cluster(cluster_name or study.cluster)
    if trial == "only":
        return StudyReport.like(try_only(path, study, cluster))
    follower = Follower(path, study)
    last_call, this_call = folder_of(path) / "last-call", secrets.token_hex(8)
    write_private(last_call, this_call)

    def look(state: StudyState, wait_s: float = 0) -> list[Row]:
        rows = _rows(study, variants, state, follower, wait_s)
        calls.progress(tally(rows))
        watch(rows)
        return rows

    # New options for the scheduler, such as more time, change no result, but they may be what a failed job needs.
    before = read_state(path)
    earlier = [*before.runs.values(), *before.earlier_runs.values()]
    may_retry = {run.token for run in earlier if run.token and (retry_failed or run.sbatch_args != study.sbatch_args)}
    state = launch(path, study, cluster, trial)
    rows = look(state)
    failed = (state.runs[row.built.key].token for row in rows if row.outcome.status == "failed")
    if retry := {token for token in failed if token and token in may_retry}:
        state = launch(path, study, cluster, trial, retry)
        rows = look(state)
    while not all(row.outcome.has_ended for row in rows) and time.monotonic() < deadline:
        until = min(time.monotonic() + QUERY_EVERY_S, deadline)
        ended_before = sum(row.outcome.has_ended for row in rows)
        rows = look(state, until - time.monotonic())
        if sum(row.outcome.has_ended for row in rows) == ended_before:
            calls.pause(max(0, until - time.monotonic()))  # With no job in the queue, the look did not wait.
        if any(row.outcome.status == "waiting" for row in rows):
            if not _is_current(path, study, cluster, state):
                break
            state = launch(path, study, cluster, trial)
            rows = look(state)
    if study.download != "none" and read_text(last_call) != this_call:
        follower = Follower(path, study)  # A later call may have validated against other data.
        rows = look(state)
    report = report_on(study, rows, [*_left_running(state), *state.warnings])
    report.trial, report.cost = state.trial, _cost(state)
    if report.ok is None:
        report.next_poll_seconds = min(row.outcome.next_poll_seconds or cluster.poll_seconds for row in rows)
    with FileLock(folder_of(path) / "publish.lock"):
        if _is_current(path, study, cluster, state):
            publish(path, study, cluster, rows, report)
        else:
            lead = f"The study has changed since this {CALL} began, so nothing was written. As it was before:"
            report.summary = f"{lead} {report.summary}"
            report.next_steps = [f"{SAME_CALL_AGAIN}, for the study as it is now."]
    return report


def _is_current(path: Path, study: Study, cluster: Cluster, state: StudyState) -> bool:
    """Whether the study's files, and the jobs that stand for its variants, are still those that this call follows."""
    latest = read_state(path)
    if [each.key for each in latest.built] != [each.key for each in state.built]:
        return False
    if any(token in latest.retired for token in state.tokens()):
        return False
    try:
        if read_study(path) != study:
            return False
        if stamp_of(study, cluster) == state.stamp:
            return True
        built, _ = build_all(path, study, cluster, lambda _news: None)
    except (RunbackError, OSError):
        return False
    return [each.key for each in built] == [each.key for each in state.built]


def _rows(study: Study, variants: Sequence[Variant], state: StudyState, follower: Follower, wait_s: float) -> list[Row]:
    runs = [state.runs.get(built.key, Run()) for built in state.built]
    found = follower.of(state.tokens(), wait_s)

    def outcome(run: Run) -> Outcome:
        if run.token:
            warnings = list(dict.fromkeys([*found[run.token].warnings, *run.warnings]))
            return found[run.token].model_copy(update={"warnings": warnings})
        if run.refusal:
            return Outcome.of(run.refusal)
        return Outcome(status="waiting", summary="It waits at the site's submit limit.")

    together = zip(variants, state.built, runs, strict=True)
    return [row_of(study, variant, built, outcome(run)) for variant, built, run in together]


def _cost(state: StudyState) -> Cost | None:
    """Of the variants' jobs, with those that continued them."""
    with open_records() as records:
        first = [job for token in set(state.tokens()) for job in records.having("token", token)]
        return total_cost(each.cost for job in first for each in records.history(job))


def _left_running(state: StudyState) -> list[str]:
    """A job is never cancelled unasked, though its variant has changed or is gone."""
    keys = {built.key for built in state.built}
    runs = state.earlier_runs | state.runs
    tokens = [run.token for key, run in runs.items() if run.token and key not in keys]
    with open_records() as records:
        live = [job for token in tokens for job in records.having("token", token) if job.is_live]
    ids = [str(report.job_id) for report in observe(live) if report.status in ("queued", "running")]
    return [f"Jobs of earlier variants still go on: {some(ids)}. Cancel them if you don't need them."] if ids else []
