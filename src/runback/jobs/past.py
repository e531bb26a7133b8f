"""What became of a job that has stopped, where the queue no longer tells: from its accounts, notice and output."""

from dataclasses import replace

from runback.cluster.schedulers import QueueState
from runback.cluster.shell import Message, call
from runback.errors import Unreachable
from runback.jobs.attempts import attempts_of, state_of, unexplained
from runback.jobs.sighting import MeterReading, Phase, Sighting, meter_readings
from runback.text import as_text


def past_lines(sightings: list[Sighting]) -> str:
    """Ask for the jobs' accounts, and for what each requeued attempt wrote last."""
    lines = ""
    for site in {seen.job.site for seen in sightings}:
        ids = ",".join(str(seen.job_id) for seen in sightings if seen.job.site == site)
        lines += call("say", "accounts") + call("past_jobs", site, ids)
    for seen in sightings:
        bounds = [each.output_from for each in seen.measured]
        for index in unexplained(seen):
            output = f"{seen.job.folder}/{seen.output_name}"
            lines += call("last_words", seen.job.token, index, output, *bounds[index : index + 2])
    return lines


def with_past(sightings: list[Sighting], messages: list[Message]) -> list[Sighting]:
    accounts = "\n".join(as_text(each.body) for each in messages if each.kind == "accounts")
    measured = measured_in(messages)
    words: dict[str, dict[int, str]] = {seen.job.token: {} for seen in sightings}
    for each in messages:
        if each.kind == "last_words":
            words[each.fields[0]][int(each.fields[1])] = as_text(each.body)
    return [
        replace(
            seen,
            accounts=accounts,
            last_words=words[seen.job.token],
            measured=measured.get(seen.job.token, seen.measured),
        )
        for seen in sightings
    ]


def measured_in(messages: list[Message]) -> dict[str, list[MeterReading]]:
    return {each.fields[0]: meter_readings(each.fields[1]) for each in messages if each.kind == "attempts"}


def with_best_state(seen: Sighting, notice: str) -> Sighting:
    """Where the queue no longer tells how a job ended, its notice, the accounts or its output may."""
    scheduler, accounts = seen.job.scheduler, seen.accounts
    accounted = scheduler.state_in_accounts(accounts, str(seen.job_id), seen.job.token) if accounts else None
    if seen.ending.is_earned and (seen.state is QueueState.COMPLETED or accounted is not QueueState.OUT_OF_MEMORY):
        return seen
    if accounted is QueueState.OUT_OF_MEMORY:
        return replace(seen, phase=Phase.ENDED, state=accounted)
    if seen.state is not QueueState.COMPLETED and (limit := scheduler.state_in_notice(notice)):
        return replace(seen, phase=Phase.ENDED, state=limit)
    if seen.row or seen.state is QueueState.COMPLETED:
        return seen
    attempts = attempts_of(seen)
    is_cancelled = seen.ending.cancelled or accounted is QueueState.CANCELLED
    goes_on = accounted is not None and not accounted.is_end
    if attempts and not is_cancelled and not goes_on and (taken := state_of(attempts[-1])):
        return replace(seen, phase=Phase.ENDED, state=taken)  # To the job itself it looked like a cancel or a crash.
    if seen.state is QueueState.FAILED:
        return seen
    if goes_on and seen.phase is Phase.LOST:
        error = Unreachable("The queue doesn't list the job, but the accounts say that it goes on.", "Ask again later.")
        return replace(seen, phase=Phase.UNKNOWN, error=error)
    if seen.ending.cancelled and accounted in (QueueState.COMPLETED, QueueState.FAILED) and seen.ending.signalled:
        return seen  # Some accounts know only the exit code.
    output = "".join(each.text() for each in seen.found.excerpts if each.name == seen.output_name)
    state = accounted if accounted and accounted.is_end else scheduler.state_in_output(output) or seen.state
    if seen.ending.cancelled and state and state.may_be_requeued:
        return seen  # That had put it back in the queue, where we cancelled it.
    return replace(seen, phase=Phase.ENDED, state=state) if state else seen
