"""The OpenFOAM tools that give a run's numbers and pictures."""

from typing import TYPE_CHECKING, Any, Literal

from runback.defaults import TOLERANCE
from runback.errors import WrongCall
from runback.server.threads import if_slow
from runback.server.tools import ADDS_FILES, USES_CLUSTER, ServedTool

if TYPE_CHECKING:
    from runback.foam.render import PictureReport
    from runback.foam.results.report import ResultsReport


def read_openfoam_results(
    remote_case_dir: str | None = None,
    local_path: str | None = None,
    names: list[str] | None = None,
    tolerance: float = TOLERANCE,
    compute: dict[str, dict[str, Any]] | None = None,
    cluster: str | None = None,
    compare_with: str | int | None = None,
    page: bool = False,
    job_id: str | int | None = None,
) -> "ResultsReport":
    """Read the numbers, physics and mesh quality of a running or ended job, or of a local folder. It needs no download.

    `mean` is over the last fifth of the run. Rely on a value only if `ok` and `settled`.

    Args:
        names: Globs, such as forceCoeffs/C[dl]
        tolerance: The drift that counts as settled.
        compute: As in upload_and_monitor_openfoam_case_on_hpccube: {"dp": {"field": "p", "patch": "inlet"}}. It may
            start a short job.
        compare_with: Another job: its id, folder or case.
        page: Write the run as HTML.
    """
    from runback.foam.page import look_back
    from runback.foam.results.reading import folder_results, named_results
    from runback.foam.results.report import Question, ResultsReport

    if_slow(ResultsReport, remote_case_dir=remote_case_dir, local_path=local_path)
    job = remote_case_dir or str(job_id or "")
    name, entries = job or local_path, compute or None
    if not name or (job and local_path):
        reports = []
    elif compare_with or page:
        question = Question(names or (), tolerance, entries)
        reports = look_back([name], question, cluster, compare_with=str(compare_with or ""), page=page)
    elif local_path:
        reports = [folder_results(name, names or (), tolerance=tolerance, compute=entries)]
    else:
        reports = named_results(name, names or (), tolerance=tolerance, cluster=cluster, compute=entries)
    if len(reports) == 1:
        return reports[0]
    return ResultsReport.of_error(
        WrongCall("Name one job or one folder.", "Give job_id, remote_case_dir or local_path.")
    )


def visualize_openfoam_case(
    local_path: str,
    fields: list[str] | None = None,
    viewer: Literal["png", "paraview"] = "png",
    plane: str | None = None,
    patches: list[str] | None = None,
    bounds: list[float] | None = None,
    time: float | str | None = None,
    mesh: bool = False,
    animate: bool = False,
) -> "PictureReport":
    """Draw downloaded results: by default the latest time, cut through the body, and the residuals.

    Args:
        plane: Such as z=1.5
        patches: Globs or groups.
        bounds: x0 x1 y0 y1 z0 z1
    """
    from runback.foam.render import PictureReport, visualize

    if_slow(PictureReport, local_path=local_path)
    return visualize(
        local_path, fields, viewer, plane=plane, patches=patches, bounds=bounds, time=time, mesh=mesh, animate=animate
    )


def _still_pictures(report: "PictureReport | ResultsReport") -> list[str]:
    return [image for image in report.images if image.endswith(".png")]


TOOLS = [
    ServedTool(read_openfoam_results, "Read results", USES_CLUSTER, _still_pictures),
    ServedTool(visualize_openfoam_case, "Draw results", ADDS_FILES, _still_pictures),
]
