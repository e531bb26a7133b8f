"""The OpenFOAM tool that runs a study."""

from typing import TYPE_CHECKING, Literal

from runback.defaults import WAIT_S
from runback.server.threads import if_slow
from runback.server.tools import USES_CLUSTER, ServedTool

if TYPE_CHECKING:
    from runback.study.report import StudyReport

_MOST_IMAGES = 4


def run_openfoam_study(
    study_path: str,
    text: str | None = None,
    overwrite: bool = False,
    cluster: str | None = None,
    wait_s: float = WAIT_S,
    retry_failed: bool = False,
    trial: Literal["before", "only", "no"] | None = None,
) -> "StudyReport":
    """Run a parameter sweep or mesh study, one real job a variant: only on the user's word.

    While `running`, call again: only new or changed variants run. Don't rely on `unsettled` values.

    Args:
        study_path: A TOML file: case = "dir"; measure = ["forceCoeffs/Cd"]; refine = [1, 1.5, 2.25]; [compute]; [vary]
            "0/U:internalField" = [values]; [[variant]] with name, parameters, set_entries, files.
        text: The TOML itself, to save as study_path.
        overwrite: Let it replace a file of the user's.
        wait_s: It returns sooner if all have ended.
    """
    from runback.errors import RunbackError
    from runback.folders import user_path
    from runback.jobs.submit import last_changes
    from runback.study.report import StudyReport
    from runback.study.run import run_study
    from runback.study.saving import save_study

    try:
        if text:  # First, or our own saving would pass for an edit during the call.
            save_study(user_path(study_path), text, overwrite=overwrite)
    except (RunbackError, OSError) as error:
        return StudyReport.of_error(error)
    as_it_was = last_changes([study_path])
    if_slow(StudyReport, lambda: last_changes([study_path]) == as_it_was, status="running")
    return run_study(study_path, cluster, wait_s, retry_failed=retry_failed, trial=trial)


def _plots(report: "StudyReport") -> list[str]:
    return [] if report.ok is None else report.images[:_MOST_IMAGES]


TOOLS = [ServedTool(run_openfoam_study, "Run a study", USES_CLUSTER, _plots)]
