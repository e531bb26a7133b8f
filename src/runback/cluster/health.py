"""Whether a cluster is ready for jobs, and which scheduler it has."""

from dataclasses import dataclass

from runback.cluster.modules import asking_for_wrong_modules, wrong_modules
from runback.cluster.schedulers import Options, ResourceRequest, Resources, Scheduler, all_schedulers, scheduler_of
from runback.cluster.schedulers.layout import SiteLayout
from runback.cluster.shared_disk import check_shared_disk
from runback.cluster.shell import Message, ask, call
from runback.cluster.site import asking_for_layout, closed_partitions, layout_in, what_is_allowed
from runback.errors import RunbackError, Unreachable, WrongCall
from runback.report import Check
from runback.settings import IN_QUEUE, Cluster
from runback.wording import tool

_REMEDIES = {
    "scheduler": "Make {program} work in a login shell there, for example by loading {scheduler} in ~/.bash_profile. "
    'For a machine with no scheduler, set scheduler = "direct".',
    "queue": "Correct the cluster's sbatch_args.",
    "quick runs": "Correct the cluster's quick_args.",
    "base folder": "Set remote_base_dir to a folder that you can write to, and that the compute nodes see.",
    "setup": "Put the lines that load the software, such as `module load openfoam`, in the cluster's `setup`. "
    f"{tool('configure_cluster')} looks for some that work.",
}
_CORRECT_SETUP = "Correct the cluster's `setup`."


class OtherScheduler(RunbackError):
    """The login lacks the scheduler that the settings name, and has another."""

    def __init__(self, named: Scheduler, found: Scheduler) -> None:
        remedy = f'Set scheduler = "{found.key}" for this cluster.'
        super().__init__(f"This login has {found.name}, and no {named.name}.", remedy)
        self.found = found


@dataclass(frozen=True)
class ClusterProbe:
    checks: list[Check]
    options: Options
    """Those of a job that asks for nothing itself."""
    layout: SiteLayout
    messages: list[Message]


def check_cluster(cluster: Cluster, probe_command: str) -> list[Check]:
    """Test the login, the scheduler, the configured queues, the base folder, and `probe_command` after the setup."""
    try:
        return probe_cluster(cluster, probe_command, may_run_a_job=True).checks
    except OtherScheduler as error:
        return [_login(cluster), Check(name="scheduler", ok=False, detail=str(error), remedy=error.remedy)]
    except RunbackError as error:
        name = "login" if isinstance(error, Unreachable) else "settings"
        return [Check(name=name, ok=False, detail=str(error), remedy=error.remedy)]


def probe_cluster(
    cluster: Cluster, probe_command: str, more_lines: str = "", *, may_write: bool = True, may_run_a_job: bool = False
) -> ClusterProbe:
    """The same in one call, except that a failed login, wrong settings and another scheduler raise."""
    scheduler = scheduler_of(cluster)
    try:
        usual, tried = _options_to_try(cluster)
    except WrongCall:
        _notice_another_scheduler(cluster)  # The options may be right for that one.
        raise
    lines = call("checked", "scheduler", "scheduler_answers")
    for name, options in tried.items():
        lines += call("checked", name, "try_options", *scheduler.arguments(options, "test"))
    lines += call("find_base", cluster.remote_base_dir)
    lines += call("checked", "base folder", "base_is_writable") if may_write else ""
    lines += call("checked", "setup", "probe", probe_command) + asking_for_wrong_modules(cluster.setup)
    lines += asking_for_layout(cluster, usual.site) + more_lines
    messages = ask(cluster, ["health.sh", "modules.sh"], lines)
    answers = {name: rest for name, *rest in (message.fields for message in messages if message.kind == "check")}
    if answers["scheduler"][0] != "0":
        _notice_another_scheduler(cluster)
        answers = {name: answer for name, answer in answers.items() if name not in tried}
    layout = layout_in(cluster, messages)
    checks = {"login": _login(cluster)}
    for name, (code, output) in answers.items():
        ok, detail = code == "0", output.strip().rpartition("\n")[2]
        if name in tried and not ok:
            allowed = what_is_allowed(scheduler, tried[name], layout)
            detail = f"{scheduler.refusal_reason(output).rstrip('.')}. {allowed}"
        elif name in tried and (closed := closed_partitions(scheduler, tried[name], layout)):
            ok, detail = False, closed
        elif name == "setup" and not ok:  # OpenFOAM's errors take several lines.
            detail = f"`{probe_command}` failed after it. {' '.join(output.split())}"
        checks[name] = Check(name=name, ok=True, detail=detail) if ok else _failed(name, detail, scheduler)
    if corrections := wrong_modules(messages):
        checks["setup"] = Check(name="setup", ok=False, detail=corrections.rstrip("."), remedy=_CORRECT_SETUP)
    login, folder = next(message.fields for message in messages if message.kind == "base")
    may_run_a_job = may_run_a_job and checks["base folder"].ok
    disk = check_shared_disk(cluster, usual.options, layout, login, folder, may_run_a_job=may_run_a_job)
    return ClusterProbe([*checks.values(), *([disk] if disk else [])], usual.options, layout, messages)


def _options_to_try(cluster: Cluster) -> tuple[Resources, dict[str, Options]]:
    """The usual ones, and by the name of its check each set that the user gave."""
    scheduler = scheduler_of(cluster)

    def with_args(args: tuple[str, ...]) -> Resources:
        return scheduler.resources(ResourceRequest(args, "", "", {}, cluster.sbatch_args, 1, "doctor"))

    usual, tried = with_args(()), {}
    if scheduler.has_queue and cluster.sbatch_args:
        tried["queue"] = usual.options
    if scheduler.has_queue and cluster.quick_args and cluster.quick_runs in (None, IN_QUEUE, cluster.name):
        scheduler.parse_options(cluster.quick_args, "the cluster's quick_args")
        tried["quick runs"] = with_args((*scheduler.words(scheduler.options_for(1, 60)), *cluster.quick_args)).options
    return usual, tried


def _failed(name: str, detail: str, scheduler: Scheduler) -> Check:
    remedy = _REMEDIES[name].format(program=scheduler.program, scheduler=scheduler.name)
    return Check(name=name, ok=False, detail=detail.strip(". ") or f"{scheduler.program} failed", remedy=remedy)


def _login(cluster: Cluster) -> Check:
    return Check(name="login", ok=True, detail=cluster.user_host or "this machine")


def _notice_another_scheduler(cluster: Cluster) -> None:
    """A scheduler that is there but doesn't answer may only be down, so it is never replaced."""
    named = scheduler_of(cluster)
    if not named.has_queue:
        return
    known = {each.key: each for each in all_schedulers() if each.has_queue}
    lines = "".join(call("look_for", key, each.sign) for key, each in known.items())
    found = [known[message.fields[0]] for message in ask(cluster, ["health.sh"], lines)]
    if found and named not in found:
        raise OtherScheduler(named, found[0])
