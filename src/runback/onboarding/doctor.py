"""Check that this machine, its clusters and its Grasshopper host are ready, with a remedy for whatever is not."""

import sys
from collections.abc import Iterator

from runback import calls, settings
from runback.cluster import logins
from runback.cluster.health import check_cluster
from runback.errors import RunbackError
from runback.extras import EXTRAS, as_typed, missing_extra
from runback.foam.render import rendering_problem
from runback.foam.workload import OPENFOAM_PROBE
from runback.folders import cache_dir, config_file, state_dir
from runback.grasshopper.doctor import check_host
from runback.python.uv import run_uv, uv_failure
from runback.report import Check, Report


class MachineReport(Report):
    checks: list[Check] = []


def examine(port: int) -> MachineReport:
    extras = {extra: missing_extra(extra) for extra in EXTRAS}
    checks = [_uv(), _folders()]
    checks += [Check(name=f"{extra} extra", ok=True, detail="installed") for extra in EXTRAS if not extras[extra]]
    if not extras["foam"]:
        checks.append(_rendering())
    checks += _clusters()
    # What is optional and was never set up is no failure, but the user should know that it wasn't checked.
    warnings = [advice for advice in extras.values() if advice]
    if host := check_host(port=port):
        checks.append(host)
    else:
        warnings.append("Grasshopper was not checked, because this folder is not a Grasshopper project.")
    failed = [check for check in checks if not check.ok]
    verdict = f"{len(failed)} failed: {', '.join(check.name for check in failed)}" if failed else "all passed"
    return MachineReport(
        ok=not failed,
        summary=f"Of {len(checks)} checks, {verdict}.",
        error_category="environment" if failed else None,
        next_steps=list(dict.fromkeys(check.remedy for check in failed if check.remedy)),
        warnings=warnings,
        checks=checks,
    )


def _uv() -> Check:
    try:
        done = run_uv("--version")
        # A command that reads the user's uv settings, as every install will.
        done = done if (listed := run_uv("cache", "dir")).exit_code == 0 else listed
    except OSError as error:
        remedy = f"Install it again: {as_typed(sys.executable)} -m pip install --force-reinstall uv"
        return Check(name="uv", ok=False, detail=str(error), remedy=remedy)
    if done.exit_code != 0:
        return Check(name="uv", ok=False, detail=uv_failure(done), remedy="Correct uv.toml or the UV_ variables.")
    return Check(name="uv", ok=True, detail=done.stdout.strip())


def _folders() -> Check:
    try:
        for folder in (state_dir(), cache_dir()):
            (folder / ".writable").touch()
            (folder / ".writable").unlink(missing_ok=True)
    except OSError as error:
        return Check(name="folders", ok=False, detail=str(error), remedy="Set RUNBACK_HOME to a folder of your own.")
    return Check(name="folders", ok=True, detail=f"state in {state_dir()}, cache in {cache_dir()}")


def _rendering() -> Check:
    calls.progress("Starting the renderer")
    if problem := rendering_problem():
        return Check(name="rendering", ok=False, detail="Pictures can't be drawn.", remedy=problem)
    return Check(name="rendering", ok=True, detail="pictures can be drawn without a display")


def _config(names: list[str]) -> Check:
    try:
        settings.check_default()
    except RunbackError as error:
        return Check(name="config", ok=False, detail=f"default_cluster is wrong. {error}", remedy=error.remedy)
    file = str(config_file()) if config_file().exists() else f"no file yet at {config_file()}"
    return Check(name="config", ok=True, detail=f"{file}; clusters: {', '.join(names) or 'none'}")


def _clusters() -> Iterator[Check]:
    try:
        names = settings.cluster_names()
    except RunbackError as error:
        yield Check(name="config", ok=False, detail=str(error), remedy=error.remedy)
        return
    yield _config(names)
    for name in names:
        calls.progress(f"Checking the cluster {name}")
        try:
            cluster = settings.find_cluster(name)
            logins.forget(cluster)
            checks = check_cluster(cluster, OPENFOAM_PROBE)
        except RunbackError as error:
            checks = [Check(name="settings", ok=False, detail=str(error), remedy=error.remedy)]
        yield from (check.model_copy(update={"name": f"{name}: {check.name}"}) for check in checks)
