"""The settings of one cluster."""

import re
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

LOCAL = "local"
IN_QUEUE, ON_LOGIN = "queue", "login"
DEFAULT_POLL_SECONDS = 1200
FILE_KEYS = ("key_path", "ssh_config")
SchedulerName = Literal["slurm", "pbs", "sge", "direct"]
"""Each names a pair of files in cluster/schedulers."""
SCHEDULERS: tuple[str, ...] = get_args(SchedulerName)


class Cluster(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True)

    name: str
    transport: Literal["ssh", "local"] = "ssh"
    scheduler: SchedulerName = "slurm"
    user_host: str = ""
    remote_base_dir: str
    port: int | None = Field(None, ge=1, le=65535)
    key_path: str | None = None
    ssh_config: str | None = None
    setup: str = ""
    sbatch_args: tuple[str, ...] = ()
    quick_runs: str | None = None
    """`queue`, `login`, or another cluster's name."""
    quick_args: tuple[str, ...] = ()
    max_core_hours: float | None = Field(None, ge=0, allow_inf_nan=False)
    """The most that one call may ask for. Read it with `budget_of`."""
    poll_seconds: int = Field(DEFAULT_POLL_SECONDS, ge=1)
    download: bool = True
    visualize: bool = True

    @property
    def is_local(self) -> bool:
        return self.transport == LOCAL

    @property
    def address(self) -> str:
        """Equal for two settings that lead to the same folder on the same machine."""
        return repr((self.user_host, self.port, self.ssh_config, self.remote_base_dir))

    @model_validator(mode="before")
    @classmethod
    def _local_needs_no_settings(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("name") == LOCAL:
            return {"scheduler": "direct", **values, "transport": LOCAL}
        return values

    @field_validator("transport", "scheduler", mode="before")
    @classmethod
    def _in_any_letter_case(cls, word: Any) -> Any:
        return word.strip().lower() if isinstance(word, str) else word

    @field_validator("quick_runs")
    @classmethod
    def _a_place(cls, word: str | None) -> str | None:
        """Only a cluster's own name keeps its letter case."""
        return word.lower() if word and word.lower() in (IN_QUEUE, ON_LOGIN, LOCAL) else word or None

    @field_validator("user_host")
    @classmethod
    def _only_a_name(cls, text: str) -> str:
        if re.fullmatch(r"[^:]*:\d+", text):
            raise ValueError("must not hold the port, which has a setting of its own")
        if text and not re.fullmatch(r"(\w[\w.@+\\:-]*@)?[\w:][\w.:%-]*", text):
            raise ValueError("must be user@host, a host, or an alias from the SSH config")
        return text

    @field_validator("remote_base_dir")
    @classmethod
    def _only_a_path(cls, text: str) -> str:
        if re.match(r"[$\\]|~[^/]|[A-Za-z]:[\\/]", text) or re.search(r"[\0\n]", text):
            raise ValueError("must be a path on the cluster that starts with / or ~/ (variables are not expanded)")
        return text.rstrip("/") or "/"

    @field_validator(*FILE_KEYS)
    @classmethod
    def _never_a_key(cls, text: str | None) -> str | None:
        if text and re.search(r"PRIVATE KEY|[\0\n]|^[A-Za-z0-9+/= ]{300,}$|b3BlbnNzaC1rZXk", text):
            raise ValueError("must be the path of a file, never its content")
        return text

    @field_validator("port", "poll_seconds", "max_core_hours", mode="before")
    @classmethod
    def _only_a_number(cls, value: Any) -> Any:
        if isinstance(value, bool):
            raise ValueError("must be a number")
        return value

    @field_validator("sbatch_args", "quick_args", mode="before")
    @classmethod
    def _as_typed(cls, options: Any) -> Any:
        """One string is taken apart later, as a command line is."""
        return [options] if isinstance(options, str) else options

    @field_validator("setup", mode="before")
    @classmethod
    def _unix_lines(cls, lines: Any) -> Any:
        text = "\n".join(map(str, lines)) if isinstance(lines, list) else lines
        return text.replace("\r\n", "\n") if isinstance(text, str) else text
