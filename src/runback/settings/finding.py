"""Which clusters there are: from `configure_cluster`, the environment and the config file, in that order."""

import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from runback.errors import RunbackError, WrongCall, did_you_mean
from runback.folders import config_file, state_dir
from runback.settings.cluster import FILE_KEYS, LOCAL, Cluster
from runback.settings.config import local_file, read_config
from runback.text import look_alike
from runback.wording import ask_user, either

VARIABLES = {
    "user_host": "METAOPENFOAM_HPC_USER_HOST",
    "remote_base_dir": "METAOPENFOAM_HPC_REMOTE_BASE",
    "port": "METAOPENFOAM_HPC_PORT",
    "key_path": "METAOPENFOAM_HPC_KEY",
}
_REQUIRED = ("user_host", "remote_base_dir")
_UNNAMED = "default"
_VARIABLE_AS_FOLDER = re.compile(r"(?:^|/)(\$[A-Z_]+|\$\{[A-Z_]+\})(?:/|$)")
_QUOTED_OR_COMMENT = re.compile(r"""'[^']*'|"[^"]*"|(?<![^ \t\n])#.*""")


_configured: dict[str, Cluster] = {}
"""What `configure_cluster` kept. The last is the default."""


def find_cluster(name: str | None = None) -> Cluster:
    """The named cluster, or the default one. `local` is never the default unless the user made it so."""
    return _validated(*_values(name))


def changed_cluster(name: str | None, changes: Mapping[str, Any]) -> Cluster:
    """A cluster with some settings replaced, or a new one. Nothing is kept until `keep_cluster`."""
    try:
        name, values = _values(name)
    except RunbackError as error:
        if not error.missing:
            raise
        name, values = name or _UNNAMED, {}
    if name not in _configured:  # The file's limit is read at each call, so that the user can change it meanwhile.
        values = {**values, "max_core_hours": None}
    if changes.get("user_host") and values.get("user_host") not in (None, changes["user_host"]):
        values = {}  # Another machine's folder, key and queue would be guesses.
    if name == LOCAL and changes.get("user_host"):
        name, values = _UNNAMED, {}
    cluster = _validated(name, {**values, **{key: value for key, value in changes.items() if value is not None}})
    budget = budget_of(cluster)
    if changes.get("max_core_hours") is not None and budget != cluster.max_core_hours:
        problem = f"max_core_hours can't be raised here: the user's config file sets it to {budget:g}."
        raise WrongCall(problem, f"{ask_user(f'change it in {config_file()}')}.")
    return cluster


def budget_of(cluster: Cluster) -> float | None:
    """The config file's limit holds whatever a tool was told, and also for a job that was sent before it was set.

    A login that the file doesn't know may be a known one under another name, so it gets the file's lowest limit.
    """
    tables = read_config()[1]
    own = tables.get(cluster.name)
    if own is not None and str(own.get("user_host", "")).strip() == cluster.user_host:
        tables = {cluster.name: own}
    elif cluster.scheduler == "direct":
        tables = {}
    limits = [_limit_in(name, table) for name, table in tables.items()]
    return min((limit for limit in (cluster.max_core_hours, *limits) if limit is not None), default=None)


def _limit_in(name: str, table: dict[str, Any]) -> float | None:
    """The rest of the table may be incomplete."""
    limit = table.get("max_core_hours")
    if limit is None:
        return None
    return _model(name, {"remote_base_dir": "/", "max_core_hours": limit}).max_core_hours


def keep_cluster(cluster: Cluster) -> None:
    _configured.pop(cluster.name, None)
    _configured[cluster.name] = cluster


def cluster_names() -> list[str]:
    """Every cluster that the user set up, completely or not."""
    default, tables = read_config()
    implied = [_UNNAMED] if _from_variables() else []
    if default == LOCAL:
        implied.append(LOCAL)
    return list(dict.fromkeys([*_configured, *implied, *tables]))


def check_default() -> None:
    """Raises if the file's `default_cluster` names none of its clusters."""
    if default := read_config()[0]:
        _values(default)


def up_to_date(recorded: Cluster) -> Cluster:
    """Today's settings for the place where a job went (a renewed key, say), or else those kept with the job."""
    with suppress(RunbackError):
        current = find_cluster(recorded.name)
        if current.address == recorded.address and current.scheduler == recorded.scheduler:
            return current
    return recorded


def _values(name: str | None) -> tuple[str, dict[str, Any]]:
    name = name or next(reversed(_configured), None)
    if name in _configured:
        return name, _configured[name].model_dump(exclude={"name"})
    variables = _from_variables()
    if name in (None, _UNNAMED) and "user_host" in variables:
        return _UNNAMED, variables
    default, tables = read_config()
    remote = [each for each in tables if each != LOCAL]
    name = name or default or (remote[0] if len(remote) == 1 and not variables else None)
    if name == LOCAL or name in tables:
        return name, tables.get(name, {})
    if name == _UNNAMED or (name is None and (variables or not remote)):
        return _UNNAMED, variables
    known = [*dict.fromkeys([*_configured, *tables, LOCAL])]
    problem = f"There is no cluster named {name!r}.{did_you_mean(name, known)}" if name else "No cluster was named."
    raise RunbackError(
        problem, f"Name one of: {', '.join(known)}. To add one, edit {config_file()}.", missing=["cluster"]
    )


def _from_variables() -> dict[str, Any]:
    return {key: value for key, variable in VARIABLES.items() if (value := os.environ.get(variable, "").strip())}


def _validated(name: str, values: dict[str, Any]) -> Cluster:
    if name == LOCAL or values.get("transport") == LOCAL:
        if values.get("user_host"):
            raise RunbackError("`local` is this machine, and has no user_host.", "Give that cluster another name.")
        if sys.platform != "linux":
            remedy = "Use a cluster over SSH, or run Runback inside WSL or a container."
            raise RunbackError("The cluster `local` needs Linux.", remedy)
        values = {"remote_base_dir": state_dir("runs"), **values}
        values = {**values, "remote_base_dir": local_file(str(values["remote_base_dir"]))}
    elif missing := [key for key in _REQUIRED if not str(values.get(key, "")).strip()]:
        raise _lacking(name, missing)
    # It would become a folder of that very name, beside the one that the user meant.
    if variable := _VARIABLE_AS_FOLDER.search(str(values["remote_base_dir"])):
        problem = f"remote_base_dir of cluster {name!r} holds {variable[1]}, and variables are not expanded."
        raise RunbackError(problem, "Write the path out in full, or start it with ~/.")
    cluster = _model(name, values)
    _refuse_look_alikes(cluster)
    paths = {key: local_file(path) for key in FILE_KEYS if (path := getattr(cluster, key))}
    return cluster.model_copy(update=paths)


def _model(name: str, values: dict[str, Any]) -> Cluster:
    try:
        return Cluster(name=name, **values)
    except ValidationError as error:  # Its own text would repeat the value, which may be a pasted key.
        first = error.errors()[0]
        reason = first["msg"].replace("Value error, ", "it ").replace("Input", "it").replace("tuple", "list")
        raise RunbackError(f"{first['loc'][0]} of cluster {name!r} is wrong: {reason}.", "Correct it.") from None


def _refuse_look_alikes(cluster: Cluster) -> None:
    """Lines pasted from a site's web page bring these, and the shell's complaint would not show them."""
    pasted = {"setup": [cluster.setup], "sbatch_args": cluster.sbatch_args, "quick_args": cluster.quick_args}
    for key, lines in pasted.items():
        for line in lines:
            if character := look_alike(_QUOTED_OR_COMMENT.sub("", line)):
                raise RunbackError(f"{key} of cluster {cluster.name!r} holds {character}.", "Type that line again.")


def _lacking(name: str, missing: list[str]) -> RunbackError:
    keys = " and ".join(missing)
    if name != _UNNAMED:  # The variables make a cluster of their own, and fill no gap in this one.
        by_tool = either(", or pass the user's values to configure_cluster", "")
        remedy = f"Put {keys} under [clusters.{name}] in {config_file()}{by_tool}."
        return RunbackError(f"The settings of cluster {name!r} lack {keys}.", remedy, missing=missing)
    variables = " and ".join(VARIABLES[key] for key in missing)
    by_tool = either(" Or ask the user, and then call configure_cluster.", "")
    remedy = f"Put them in {config_file()}, under a heading such as [clusters.lab]. Or set {variables}.{by_tool}"
    return RunbackError(f"The cluster is not set up yet: Runback needs {keys}.", remedy, missing=missing)
