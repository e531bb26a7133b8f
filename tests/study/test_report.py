"""From outcomes to the report, the CSV and the page."""

import csv
from html.parser import HTMLParser
from pathlib import Path

import pytest

from runback.cli.foam_study import _show_table
from runback.foam.numbers.quantities import Quantity
from runback.report import Cost
from runback.settings import Cluster
from runback.study.file import read_study
from runback.study.outcome import Outcome
from runback.study.publish import publish
from runback.study.report import report_on, row_of
from runback.study.state import Built
from runback.study.variants import variants_of
from tests.study.support import NU, study_file

SWEEP = f'[vary]\n"{NU}" = [1, 2]'


def finished(value, cells=100, verified=False, **more):
    quantity = Quantity(**{"name": "f/Cd", "last": value, "mean": value, "drift": 0, "settled": True, **more})
    return Outcome(status="finished", summary="Done.", cells=cells, verified=verified, quantities=[quantity])


def reported(folder, text, outcomes, files=False, is_transient=False):
    (folder / "case").mkdir(exist_ok=True)
    study = read_study(path := study_file(folder, text))
    rows = [
        row_of(
            study,
            variant,
            Built(key=variant.name, set_entries=variant.set_entries, dimensions=2, is_transient=is_transient),
            outcome,
        )
        for variant, outcome in zip(variants_of(study), outcomes, strict=True)
    ]
    report = report_on(study, rows, [])
    if files:
        report.cost = Cost(elapsed_s=5400, core_hours=12)
        publish(path, study, Cluster(name="local", remote_base_dir="/runs"), rows, report)
    return report


@pytest.mark.parametrize("wild", [finished(3e71), finished(4e13, mean=1e13, drift=0.999e13, settled=False)])
def test_a_value_that_blew_up_fails_its_variant_even_if_the_solver_ended(tmp_path, wild):
    report = reported(tmp_path, SWEEP, [finished(5e18), wild])
    assert report.ok is False
    assert report.variants[0].values == {"f/Cd": 5e18}
    assert report.variants[1].values == {}
    assert report.variants[1].error_category == "divergence"


def test_the_last_value_of_a_swing_is_unsettled_but_its_mean_is_not(tmp_path):
    swing = [finished(1.3, mean=1.0, oscillates=True, amplitude=0.3)]
    assert reported(tmp_path, "", swing).variants[0].unsettled == ["f/Cd"]
    (variant,) = reported(tmp_path, 'statistic = "mean"', swing).variants
    assert variant.values == {"f/Cd": 1.0}
    assert variant.unsettled == []


def test_a_narrow_terminal_cuts_no_number(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    (tmp_path / "case").mkdir()
    study = read_study(study_file(tmp_path, SWEEP))
    built = Built(key="", set_entries={}, dimensions=2, is_transient=False)
    _show_table([row_of(study, variant, built, finished(-6.27903e-06)) for variant in variants_of(study)])
    assert [line.split()[-1] for line in capsys.readouterr().out.splitlines()] == ["f/Cd", *["-6.27903e-06"] * 2]


def test_a_study_is_verified_only_if_every_variant_is(tmp_path):
    assert reported(tmp_path, SWEEP, [finished(1, verified=True), finished(2, verified=True)]).verified
    assert not reported(tmp_path, SWEEP, [finished(1, verified=True), finished(2)]).verified


def test_a_quantity_that_no_run_has_is_named_with_its_nearest_match(tmp_path):
    report = reported(tmp_path, f'measure = ["f/Cdd"]\n{SWEEP}', [finished(1), finished(2)])
    assert report.ok is False
    assert "Did you mean 'f/Cd'?" in report.summary


def test_each_refined_variant_has_a_convergence_of_its_own(tmp_path):
    meshes = [finished(1 + 100 / cells, cells) for cells in (100, 400, 1600)]
    failed = Outcome(status="failed", summary="It diverged.")
    found = reported(tmp_path, f"refine = [1, 2, 4]\n{SWEEP}", [*meshes, *meshes[:2], failed]).convergence
    assert found["nu=1: f/Cd"].extrapolated == pytest.approx(1)
    assert found["nu=2: f/Cd"].gci is None


def test_the_noise_of_a_lift_that_is_zero_asks_for_no_finer_mesh(tmp_path):
    meshes = [finished(1 + 100 / cells, cells) for cells in (100, 400, 1600)]
    for mesh, lift in zip(meshes, (-3.2e-11, -3.3e-11, 6e-10), strict=True):
        mesh.quantities += finished(lift, name="f/Cl").quantities
    report = reported(tmp_path, "refine = [1, 2, 4]", meshes)
    assert report.convergence["f/Cl"].kind == "unchanged"
    assert report.next_steps == []


def test_variants_with_their_own_meshes_form_a_mesh_study_only_if_asked(tmp_path):
    variants = "".join(f'[[variant]]\nname = "{name}"\n' for name in ("coarse", "medium", "fine"))
    meshes = [finished(1 + 100 / cells, cells) for cells in (100, 400, 1600)]
    assert reported(tmp_path, variants, meshes).convergence is None
    assert reported(tmp_path, f"mesh_study = true\n{variants}", meshes).convergence["f/Cd"].order == pytest.approx(2)


def test_a_mistyped_value_leaves_the_others_on_an_axis_of_numbers(tmp_path, monkeypatch):
    figures = []
    monkeypatch.setattr("runback.study.plots._save", lambda figure, file: (figures.append(figure), file.touch()))
    outcomes = [finished(1), Outcome(status="failed", summary="Not a number."), finished(2)]
    reported(tmp_path, f'[vary]\n"{NU}" = [0.1, "0,02", 0.01]', outcomes, files=True)
    assert figures[0].axes[0].lines[0].get_xydata().tolist() == [[0.01, 2], [0.1, 1]]


def test_a_plot_is_drawn_again_when_only_its_band_has_changed(tmp_path):
    def plot(counts):
        meshes = [finished(value, cells) for value, cells in zip((1.5, 1.1, 1.0), counts, strict=True)]
        return Path(reported(tmp_path, "refine = [1, 2, 4]", meshes, files=True).images[0]).read_bytes()

    assert plot((100, 400, 1600)) != plot((100, 900, 8100))


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.names, self.links, self.text = set(), [], ""
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.names.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_users_text_stays_text_and_unsettled_values_are_marked(tmp_path):
    names = ["=1+1", "<script>alert(1)</script>", "风 $\\frac{$ {{ 7*7 }}"]
    text = "".join(f"[[variant]]\nname = '{name}'\nparameters = {{ '@x' = '{name}', aoa = -4 }}\n" for name in names)
    outcomes = [finished(-1.5), finished(2, settled=False), Outcome(status="failed", summary="<b>No mesh</b>")]
    report = reported(tmp_path, f"title = '</title><i>'\n{text}", outcomes, files=True)

    with open(report.table_path, encoding="utf-8-sig", newline="") as file:
        table = list(csv.DictReader(file))
    assert [row["name"] for row in table] == ["'=1+1", *names[1:]]
    assert table[0]["'@x"] == "'=1+1"
    assert table[0]["aoa"] == "-4"
    assert [row["f/Cd"] for row in table] == ["-1.5", "2.0", ""]
    assert [row["unsettled"] for row in table] == ["", "f/Cd", ""]
    assert table[2]["cause"] == "<b>No mesh</b>"

    page = Tags(Path(report.page_path).read_text(encoding="utf-8"))
    assert page.names.isdisjoint({"script", "b", "i", "link"})
    assert [link[:22] for link in page.links] == ["data:image/png;base64,"]
    for shown in (*names, "<b>No mesh</b>", "* 2", "12 core-hours, in 1 h 30 min"):
        assert shown in page.text


def test_a_table_that_cannot_be_written_costs_no_numbers(tmp_path):
    (tmp_path / "runback-results").write_text("in the way")
    report = reported(tmp_path, "", [finished(1)], files=True)
    assert report.variants[0].values == {"f/Cd": 1}
    assert report.table_path is None
    assert "Not all the study's files were written" in report.warnings[0]


def test_values_of_one_moment_of_a_transient_get_a_band(tmp_path):
    def study(times, is_transient=True):
        meshes = [
            finished(value, cells, mean=56000, drift=-9000, settled=False).model_copy(update={"time": time})
            for value, cells, time in zip((51933, 51647, 51551), (100, 400, 1600), times, strict=True)
        ]
        return reported(tmp_path, "refine = [1, 2, 4]", meshes, is_transient=is_transient)

    report = study([0.007] * 3)
    low, high = report.convergence["f/Cd"].band
    assert low < 51554 < high
    assert "at time 0.007" in report.summary
    assert report.next_steps == report.warnings == []
    assert study([0.007, 0.007, 0.006]).convergence["f/Cd"].kind == "unsettled"
    assert study([500] * 3, is_transient=False).convergence["f/Cd"].kind == "unsettled"


@pytest.mark.parametrize("flows", [(1.00001e-3, 0.999996e-3, 1e-3), (1e-3, 1.0000002e-3, 1.0000001e-3)])
def test_a_flow_rate_that_differs_by_round_off_is_unchanged(tmp_path, flows):
    meshes = [finished(flow, cells, mean=flow + 1e-8) for flow, cells in zip(flows, (100, 400, 1600), strict=True)]
    report = reported(tmp_path, "refine = [1, 2, 4]", meshes)
    assert report.convergence["f/Cd"].kind == "unchanged"
    assert report.next_steps == []


@pytest.mark.parametrize(
    ("text", "moved"),
    [("refine = [1, 2, 4]", 0.5), ("refine = [1, 2, 4]", 0.001), (f'[vary]\n"{NU}" = [1, 2, 3]', 0.001)],
)
def test_runs_that_stopped_on_their_residuals_are_not_told_to_run_longer(tmp_path, text, moved):
    runs = [finished(1 + 100 / cells, cells, mean=1 + 100 / cells + moved, settled=False) for cells in (100, 400, 1600)]
    [step] = reported(tmp_path, text, [run.model_copy(update={"ended_by": "converged"}) for run in runs]).next_steps
    assert "`residualControl`" in step


def test_a_sweep_over_one_component_of_a_vector_has_an_axis_of_numbers(tmp_path, monkeypatch):
    figures = []
    monkeypatch.setattr("runback.study.plots._save", lambda figure, file: (figures.append(figure), file.touch()))
    sweep = '[vary]\n"0/U:internalField" = ["uniform (8 0 0)", "uniform (2 0.0 0)", "uniform (10 0 0)"]'
    reported(tmp_path, sweep, [finished(64), finished(4), finished(100)], files=True)
    assert figures[0].axes[0].lines[0].get_xydata().tolist() == [[2, 4], [8, 64], [10, 100]]
