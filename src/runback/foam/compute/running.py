"""Have samples taken of results that exist already: in one quick run beside the jobs, or here for a local folder."""

import posixpath
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from runback import calls
from runback.cluster.schedulers import Options
from runback.cluster.shell import ask, call
from runback.cluster.upload import Item
from runback.errors import RunbackError
from runback.foam.case import Case
from runback.foam.compute.samplings import LONGEST_S, MEASUREMENT, STORE, Sampling, compute_measurement
from runback.foam.compute.store import Holdings, asking_for, store_functions
from runback.foam.inputs.details import CaseDetails
from runback.foam.measuring import Measured, measuring_script
from runback.foam.script import CaseScript, choose_script
from runback.jobs.history import restore_sent_files
from runback.jobs.records import Record
from runback.jobs.submit.quick import QuickWork, quick_run
from runback.settings import find_cluster, up_to_date
from runback.text import read_text

_LEAST_S = 300  # A short limit starts sooner, and fits a debug partition.
_MOST_S = 1_700
_BYTES_PER_S = 5_000_000
_MEASURE_IN = 'here=$PWD\nmeasure_in() { mkdir "$1" && (cd -- "${beside[$1]}" && bash "$here/$1.sh" "$here/$1"); }\n'


@dataclass(frozen=True)
class Errand:
    job: Record
    """The folder's latest."""
    script: CaseScript
    """It tells the solver, and how its ranks are started."""
    samplings: Sequence[Sampling]
    ranks: int


def store_of(job: Record) -> str:
    """A continuation is another job, so it never finds the samples of the results before it."""
    return posixpath.join(job.state_folder, STORE)


def sample_beside(errands: Sequence[Errand]) -> list[str | None]:
    """The jobs are of one cluster. For each, why OpenFOAM did not get to the samplings, if it did not."""
    scripts = [
        (each.job, measuring_script(each.script, [compute_measurement(each.samplings, store_of(each.job))]))
        for each in errands
    ]
    widest = max(errands, key=lambda errand: errand.ranks)
    size = sum((errand.job.verdict or {}).get("result_bytes") or 0 for errand in errands)
    seconds = min(_LEAST_S + 5 * len(errands) + size // _BYTES_PER_S, _MOST_S)
    work = replace(measuring_work(MEASUREMENT, scripts, widest.ranks, widest.job.options), seconds=seconds)
    result = quick_run(work, up_to_date(widest.job.cluster), lambda news: calls.progress(news()["summary"]))
    if result.obstacle:
        return [f"The quick run {result.obstacle}."] * len(errands)
    return [_trouble(result.files.get(findings_file(number, MEASUREMENT))) for number in range(len(errands))]


def measuring_work(name: str, scripts: Sequence[tuple[Record, str]], ranks: int, options: Options) -> QuickWork:
    """A quick run in which each measuring script runs in its job's folder."""
    return QuickWork(
        name=name,
        script=_MEASURE_IN + "".join(call("measure_in", number) for number in range(len(scripts))),
        items=[Item(f"{number}.sh").holding(script.encode()) for number, (_, script) in enumerate(scripts)],
        beside=[job for job, _ in scripts],
        wanted=[findings_file("*", name)],
        ranks=ranks,
        options=options,
    )


def findings_file(number: int | str, name: str) -> str:
    """Of one script of a `measuring_work`."""
    return f"{number}/measured/{name}"


def holdings_here(folder: Path, store: Path, samplings: Sequence[Sampling]) -> Holdings:
    lines = store_functions() + asking_for(samplings, str(folder), str(store))
    return Holdings.of(ask(find_cluster("local"), [], lines))


def sample_here(folder: Path, store: Path, samplings: Sequence[Sampling]) -> str | None:
    """With the OpenFOAM that is loaded, or that the `setup` of the cluster `local` loads."""
    cluster = find_cluster("local")
    script = measuring_script(script_in(folder), [compute_measurement(samplings, str(store))])
    calls.progress("OpenFOAM is sampling the results.")
    with tempfile.TemporaryDirectory(dir=store) as scratch:
        state = Path(scratch)
        (state / "setup.sh").write_text(cluster.setup, encoding="utf-8")
        (state / "measure.sh").write_text(script, encoding="utf-8")
        # The results may have more ranks than this machine has cores.
        lines = "export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe\n"
        lines += call("cd", "--", folder) + call("bash", state / "measure.sh", state).rstrip() + " >/dev/null\n"
        ask(cluster, [], lines, timeout_s=2 * LONGEST_S)
        findings = state / "measured" / MEASUREMENT
        measured = Measured.parse(read_text(findings)) if findings.is_file() else None
        if measured and measured.word("time") and not measured.word("fork"):
            return "OpenFOAM is not loaded here. Load it, or name the job and not its download."
        return _trouble(read_text(findings) if measured else None)


def script_that_ran(history: Sequence[Record], scratch: Path) -> CaseScript:
    """From the record's copy of what was sent. A job that has none here is told by the user's case."""
    job = next((each for each in reversed(history) if CaseDetails.of(each).solver), history[0])
    restore_sent_files(history, scratch)
    folder = scratch if (scratch / "system" / "controlDict").is_file() else Path(job.source)
    return script_in(folder, job.script, CaseDetails.of(job).script_args)


def script_in(folder: Path, name: str | None = None, args: Sequence[str] = ()) -> CaseScript:
    """Where no script can be read, controlDict still names the solver."""
    case = Case(folder)
    try:
        script = folder / name if name and (folder / name).is_file() else choose_script(case, None)
        return CaseScript.read(case, script, args)
    except (RunbackError, OSError):
        return CaseScript.read(case, None)


def _trouble(findings: str | None) -> str | None:
    troubles = (
        Measured.parse(findings).troubles if findings else ["the folder has no system/controlDict, or no results"]
    )
    return f"It was not sampled: {troubles[-1]}." if troubles else None
