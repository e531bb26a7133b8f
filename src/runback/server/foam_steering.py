"""The tools that look into a job, change it while it runs, and free its folder."""

from typing import TYPE_CHECKING, Any

from runback.defaults import LINES_SHOWN
from runback.errors import WrongCall
from runback.server.threads import if_slow
from runback.server.tools import DESTROYS, READS, ServedTool

if TYPE_CHECKING:
    from runback.foam.update import UpdateReport
    from runback.jobs.files import FilesReport
    from runback.jobs.remove import RemovalReport


def read_job_files(
    remote_case_dir: str, path: str = "", search: str = "", lines: int = LINES_SHOWN, cluster: str | None = None
) -> "FilesReport":
    """List a job's folder on the cluster, or read a file there.

    Args:
        search: A regex, for a file or folder.
        lines: The last ones; if negative, the first.
    """
    from runback.jobs.files import FilesReport, read_files

    if_slow(FilesReport)
    return read_files(remote_case_dir, path, search, lines, cluster)


def update_openfoam_job(
    remote_case_dir: str, set_entries: dict[str, Any] | None = None, stop: bool = False, cluster: str | None = None
) -> "UpdateReport":
    """Change a running job. `ok` means that the solver's log confirmed it.

    Args:
        set_entries: {"system/controlDict:endTime": 900}
        stop: Write, then end.
    """
    from runback.foam.update import UpdateReport, update_job

    if_slow(UpdateReport)
    return update_job(remote_case_dir, set_entries or {}, stop, cluster)


def remove_openfoam_job(remote_case_dir: str, force: bool = False, cluster: str | None = None) -> "RemovalReport":
    """Delete an ended job's folder on the cluster, on the user's word.

    Args:
        force: Even results not downloaded.
    """
    from runback.jobs.lookup import by_name
    from runback.jobs.remove import RemovalReport, remove

    if_slow(RemovalReport)
    targets = by_name([remote_case_dir], cluster)
    if len(targets) > 1:
        return RemovalReport.of_error(WrongCall(f"{remote_case_dir} holds {len(targets)} jobs.", "Name one."))
    return remove(targets, force=force)[0]


TOOLS = [
    ServedTool(read_job_files, "Read a job's files", READS),
    ServedTool(update_openfoam_job, "Steer a job", DESTROYS),
    ServedTool(remove_openfoam_job, "Delete a job's folder", DESTROYS),
]
