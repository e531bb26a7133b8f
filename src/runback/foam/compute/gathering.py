"""Get the samples that entries need: those that lie ready, and by one more run of OpenFOAM those that don't."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from runback.cluster.shell import ask
from runback.errors import RunbackError
from runback.foam.compute.curves import NoValue
from runback.foam.compute.entries import Request, Requests, wrong_entry
from runback.foam.compute.fields import DERIVED
from runback.foam.compute.obstacles import obstacle_in_results
from runback.foam.compute.running import Errand, holdings_here, sample_beside, sample_here, script_that_ran, store_of
from runback.foam.compute.samplings import Sampling, sampling_for, samplings_for, search_for
from runback.foam.compute.store import Holdings, Samples, asking_for, store_functions
from runback.foam.compute.values import Computed, of_samples, place_of_extreme
from runback.foam.facts.units import Unit
from runback.jobs.records import Record
from runback.settings import Cluster, up_to_date
from runback.wording import option


@dataclass(frozen=True)
class ModelChange:
    """OpenFOAM derives a field with today's properties and models, which is wrong for times from before a change."""

    after: float
    """The last time that the old ones gave."""
    what: str = "the physics"
    hint: str = ""


@dataclass
class Gathered:
    """What is in hand for the entries that are asked of one folder."""

    requests: Requests
    held: Holdings = field(default_factory=Holdings)
    hindrance: str | None = None
    """Why samples that could be taken were not."""
    has_ended: bool = True
    error: RunbackError | None = None
    """The cluster could not be asked."""
    model_change: ModelChange | None = None

    def computed(self, request: Request) -> Computed:
        if not self.has_ended:
            return Computed(problem="Fields are sampled only once the job has ended.", is_pending=True)
        if obstacle := obstacle_in_results(request, self.held):
            if self.held.time is None and self.hindrance:
                return Computed(problem=self.hindrance, is_pending=True)
            raise NoValue(obstacle)
        samples = self.held.samples.get(sampling_for(request).key)
        if samples is None or samples.trouble:
            unsampled = f"These results have not been sampled for it. Read them with {option('compute')}."
            return Computed(problem=self.hindrance or (samples and samples.trouble) or unsampled, is_pending=True)
        found = self._of_samples(request, samples)
        search = search_for(request)
        if search and found.number is not None and search.key in self.held.samples:
            found.at = place_of_extreme(request, found.number, self.held.samples[search.key])
        return found

    def _of_samples(self, request: Request, samples: Samples) -> Computed:
        time, change = self.held.time_for(request.time), self.model_change
        assert time is not None
        if change is None or not self._needs_models(request):
            return of_samples(request, samples, time)
        rows = [row for row in samples.rows if row and row[0] > change.after]
        if time <= change.after:
            problem = f"It depends on {change.what}, which changed after the fields were written."
            return Computed(problem=f"{problem} Run the solver again. {change.hint}".strip(), is_pending=True)
        found = of_samples(request, replace(samples, rows=rows), time)
        if len(rows) < len(samples.rows) and request.times == "all":
            found.notes.append(f"The times up to {change.after:g} are left out, since {change.what} changed there.")
        return found

    def _needs_models(self, request: Request) -> bool:
        name = request.field_name.name
        is_read = name == "Qdot" and name in self.held.regions[request.region or ""].fields
        return name in DERIVED and DERIVED[name].needs_models and not is_read

    def unit_of(self, name: str, region: str) -> Unit | None:
        contents = self.held.regions.get(region)
        return contents.fields[name].unit if contents and name in contents.fields else None

    def refuse_wrong_names(self) -> None:
        for name, request in self.requests.items():
            can_tell = request.field and self.has_ended and self.held.time is not None
            if can_tell and (obstacle := obstacle_in_results(request, self.held)):
                raise wrong_entry(name, obstacle)

    def lacking(self) -> list[Sampling]:
        """One that OpenFOAM could not take is tried again, since the cause may have been put right."""
        possible = [each for each in self.requests.values() if each.field and not obstacle_in_results(each, self.held)]
        good = {key for key, samples in self.held.samples.items() if not samples.trouble}
        return samplings_for(each for each in possible if self.has_ended and sampling_for(each).key not in good)


def questions_on(asked: Sequence[tuple[Record, Requests]]) -> str:
    """Shell lines, whose answers make each job's `Holdings`."""
    lines = [
        asking_for(samplings_for(requests.values()), job.folder, store_of(job), job.token)
        for job, requests in asked
        if requests
    ]
    return store_functions() + "".join(lines) if lines else ""


def complete_beside(folders: Sequence[tuple[Sequence[Record], Gathered]]) -> None:
    """Each folder comes with the history of its jobs. It takes one quick run on each cluster that lacks samples."""
    groups: dict[Cluster, list[tuple[Sequence[Record], Gathered]]] = {}
    for history, gathered in folders:
        if gathered.lacking():
            groups.setdefault(history[-1].cluster, []).append((history, gathered))
    for cluster, group in groups.items():
        with tempfile.TemporaryDirectory() as scratch:
            errands = [
                Errand(
                    history[-1], script_that_ran(history, Path(scratch, str(number))), each.lacking(), each.held.ranks
                )
                for number, (history, each) in enumerate(group)
            ]
            try:
                hindrances = sample_beside(errands)
                answers = ask(
                    up_to_date(cluster), [], questions_on([(jobs[-1], each.requests) for jobs, each in group])
                )
            except RunbackError as error:
                for _, gathered in group:
                    gathered.error = error
                continue
        for (history, gathered), hindrance in zip(group, hindrances, strict=True):
            gathered.held = Holdings.of(each for each in answers if each.fields[:1] == [history[-1].token])
            gathered.hindrance = hindrance


def gathered_here(folder: Path, store: Path, requests: Requests) -> Gathered:
    gathered = Gathered(requests)
    samplings = samplings_for(requests.values())
    if requests and os.name != "posix":
        gathered.hindrance = "OpenFOAM does not run on this machine. Name the job and not its download."
    elif requests:
        gathered.held = holdings_here(folder, store, samplings)
        gathered.refuse_wrong_names()
        if lacking := gathered.lacking():
            gathered.hindrance = sample_here(folder, store, lacking)
            gathered.held = holdings_here(folder, store, samplings)
    return gathered
