"""Build a study's variants and submit those that have no job, in a process of its own that outlives the call.

Only this process writes the study's state, under a lock. If it dies before it has noted a job, the next submit finds
that job again, because a job that nobody was told of is never made twice.
"""

from collections.abc import Collection
from pathlib import Path

from filelock import FileLock

from runback.errors import RunbackError, as_runback_error
from runback.foam.inputs.details import NAME
from runback.jobs.background import Data, Task, Tell, attend, request_key
from runback.jobs.inputs import setup_digest
from runback.jobs.records import open_records
from runback.jobs.reports import StatusReport, SubmitReport
from runback.jobs.submit import submit_now
from runback.jobs.submit.quick import forget
from runback.jobs.workload import JobRequest, SubmitRequest, TrialMode
from runback.settings import Cluster, budget_of
from runback.study.build import build_all, key_of, order_for, stamp_of
from runback.study.file import Study
from runback.study.state import Run, StudyState, folder_of, read_state, write_state
from runback.study.variants import variants_of
from runback.wording import SAME_CALL_AGAIN

_FIRST_TOP_UP = 8


def launch(
    path: Path, study: Study, cluster: Cluster, trial: TrialMode | None = None, retry: Collection[str] = ()
) -> StudyState:
    """`retry` holds the tokens of failed jobs. Variants that never became jobs are always tried again."""
    stamp, state = stamp_of(study, cluster), read_state(path)
    if state.stamp == stamp and not retry and not state.without_job():
        return state
    return StudyState.model_validate(_in_the_background(path, study, cluster, stamp, trial, retry)["state"])


def try_only(path: Path, study: Study, cluster: Cluster) -> SubmitReport:
    return SubmitReport.model_validate(
        _in_the_background(path, study, cluster, stamp_of(study, cluster), "only")["tried"]
    )


def _in_the_background(
    path: Path, study: Study, cluster: Cluster, stamp: str, trial: TrialMode | None, retry: Collection[str] = ()
) -> Data:
    order = {
        "study": study.model_dump(),
        "cluster": cluster.model_dump(),
        "stamp": stamp,
        "trial": trial,
        "retry": sorted(retry),
    }
    task = Task(f"study-{request_key(str(path), order)}", work, {**order, "path": str(path)})
    result = attend(task, None, lambda _result: False).result or {}
    if error := result.get("error"):
        raise RunbackError(**error)
    return result


def work(order: Data, tell: Tell) -> Data:
    """What the background process does."""
    path, study, cluster = Path(order["path"]), Study(**order["study"]), Cluster(**order["cluster"])
    try:
        with FileLock(folder_of(path) / "launch.lock"):
            state = read_state(path)
            if state.stamp != order["stamp"]:
                state.built, state.warnings = build_all(
                    path, study, cluster, tell, earlier_keys=bool(state.earlier_runs)
                )
                state.stamp, state.trial = order["stamp"], None
                _take_over_earlier_runs(state, cluster)
            _retire(state, set(order["retry"]))
            write_state(path, state)
            if order.get("trial") == "only":
                receipts = submit_now(_request(study, list(_orders(study, state).values()), "only"), cluster, tell)
                _forget_trials(receipts)
                return {"tried": receipts[0].model_dump()}
            _submit_lacking(path, study, cluster, state, order.get("trial"), tell)
    except (RunbackError, OSError) as raised:
        error = as_runback_error(raised)
        details = {"remedy": error.remedy, "category": error.category, "log": error.log, "missing": error.missing}
        return {"error": {"message": str(error), **details}}
    return {"state": state.model_dump(mode="json")}


def _take_over_earlier_runs(state: StudyState, cluster: Cluster) -> None:
    with open_records() as records:
        for built in state.built:
            if run := state.earlier_runs.get(built.earlier_key or ""):
                jobs = records.having("token", run.token or "")
                if all(job.inputs.setup in (None, setup_digest(cluster.setup)) for job in jobs):
                    state.runs.setdefault(built.key, state.earlier_runs.pop(built.earlier_key or ""))


def _retire(state: StudyState, tokens: set[str]) -> None:
    """Once a job that has ended is told, the same submit makes a new one."""
    with open_records() as records:
        records.told([job for token in tokens for job in records.having("token", token)])
    state.runs = {key: run for key, run in state.runs.items() if run.token not in tokens}
    state.retired = sorted(tokens.union(state.retired))


def _orders(study: Study, state: StudyState) -> dict[str, JobRequest]:
    orders: dict[str, JobRequest] = {}
    for variant, built in zip(variants_of(study), state.built, strict=True):
        orders.setdefault(built.key, order_for(study, variant, built))
    return orders


def _request(study: Study, orders: list[JobRequest], trial: TrialMode | None) -> SubmitRequest:
    return SubmitRequest(
        workload=NAME,
        orders=orders,
        sbatch_args=study.sbatch_args,
        extra_paths=study.extra_paths,
        trial=trial,
        are_variants=True,
    )


def _forget_trials(receipts: list[SubmitReport]) -> None:
    for token in {receipt.trial_token for receipt in receipts if receipt.trial_token}:
        forget(token)


def _submit_lacking(
    path: Path, study: Study, cluster: Cluster, state: StudyState, trial: TrialMode | None, tell: Tell
) -> None:
    """New variants go up together. Those that wait at the limit are offered a few at a time, until one is refused."""
    orders = _orders(study, state)

    def submit_some(keys: list[str]) -> bool:
        receipts = submit_now(_request(study, [orders[key] for key in keys], trial), cluster, tell)
        state.trial = next((receipt.trial for receipt in receipts if receipt.trial), state.trial)
        as_built = _note(path, state, study, cluster, dict(zip(keys, receipts, strict=True)))
        write_state(path, state)
        _forget_trials(receipts)
        if not as_built:
            problem = "A file of the study was saved while its variants were being submitted."
            raise RunbackError(problem, f"{SAME_CALL_AGAIN}. Each job counts only for the files that it got.")
        if obstacle := next(filter(_is_obstacle, receipts), None):
            remedy, log = " ".join(obstacle.next_steps), obstacle.error_log or ""
            raise RunbackError(
                obstacle.summary, remedy, obstacle.error_category, log=log, missing=obstacle.missing or ()
            )
        return not any(receipt.retryable for receipt in receipts)

    lacking = state.without_job()
    waiting = [key for key in lacking if key in state.runs and not state.runs[key].refusal]
    if budget_of(cluster) is not None:  # It must see the sum.
        waiting = []
    count = _FIRST_TOP_UP
    if fresh := [key for key in lacking if key not in waiting]:
        submit_some(fresh)
    while waiting and submit_some(waiting[:count]):
        waiting, count = waiting[count:], 2 * count


def _is_obstacle(receipt: SubmitReport) -> bool:
    """Something that is no fault of the variant, such as a cluster out of reach."""
    return receipt.status in ("error", "needs_input") and not receipt.retryable


def _note(path: Path, state: StudyState, study: Study, cluster: Cluster, receipts: dict[str, SubmitReport]) -> bool:
    """Each job goes under the key that its own record gives. False if that is not the key of its variant."""
    as_built = True
    with open_records() as records:
        for key, receipt in receipts.items():
            if _is_obstacle(receipt):
                continue
            run, real_key = Run(sbatch_args=study.sbatch_args), key
            if receipt.status == "failed":
                run.refusal = StatusReport.like(receipt)
            elif receipt.status == "submitted":
                jobs = records.having("folder", str(receipt.remote_case_dir))
                jobs = [job for job in jobs if job.job_id == receipt.job_id]
                stuck = [job.token for job in jobs if job.never_starts]  # A retry with the same options finds it again.
                state.retired = [token for token in state.retired if token not in stuck]
                jobs = [job for job in jobs if job.token not in state.retired]
                run.warnings = receipt.warnings
                if jobs:
                    run.token = jobs[-1].token
                    # A job of an earlier release or another machine has no list here, and was found by its content.
                    if jobs[-1].inputs.files() is not None:
                        real_key = key_of(jobs[-1].inputs, jobs[-1].script, path, study, cluster)
            if real_key == key:
                state.runs[key] = run
            else:
                state.runs.setdefault(real_key, run)
                as_built = False
    return as_built
