"""What a model reads of a finished job's numbers."""

from runback.foam.compute.curves import Curve
from runback.foam.numbers.quantities import Quantity
from runback.foam.physics.model import FieldRange, Physics
from runback.foam.reports import CaseMonitorReport
from runback.foam.results.glance import tell_drift

RANGE = FieldRange(min=0.1234567, max=7654.321, min_at=(0, 0, 0), max_at=(1, 0, 0))
PHYSICS = Physics(ranges={"U": RANGE, "k": RANGE, "omega": RANGE}, flows={"outlet": 2, "wall": 0}, flow_unit="m3/s")


def read(**fields):
    report = CaseMonitorReport(**{"ok": True, "summary": "It ended.", **fields})
    return report.for_model(report.for_caller(), {})


def test_a_number_that_the_summary_tells_is_not_repeated():
    quantities = [
        Quantity(name="drop", last=6.800036, unit="Pa"),
        Quantity(name="top", last=2, history=[(1, 1), (2, 2)], rate=1),
        Quantity(name="op", last=6.800036),
    ]
    told = read(summary="drop: 6.8 Pa; top: 2. It ended.", quantities=quantities)["quantities"]
    assert told == [{"name": "top", "history": [[1, 1], [2, 2]]}, {"name": "op", "last": 6.800036}]


def test_only_a_field_in_doubt_is_told_in_full():
    physics = read(physics=PHYSICS, warnings=["omega is too large."])["physics"]
    assert physics["ranges"] == {
        "U": {"min": 0.1235, "max": 7654},
        "omega": {"min": 0.1234567, "max": 7654.321, "min_at": [0, 0, 0], "max_at": [1, 0, 0]},
    }
    assert physics["flows"] == {"outlet": 2}
    assert "max_at" in read(physics=PHYSICS, ok=False, error_category="unphysical")["physics"]["ranges"]["k"]


def test_a_passed_validation_is_one_line_and_only_a_large_result_tells_its_size():
    validation = {"passed": True, "checks": [{"name": "drop", "error": 0.00344, "passed": True}]}
    told = read(verified=True, validation=validation, result_bytes=5_000_000)
    assert told["validation"] == "passed, off by: drop 0.34%"
    assert "result_bytes" not in told
    assert read(result_bytes=500_000_000)["result_bytes"] == 500_000_000


def test_the_summary_tells_that_a_converged_runs_number_still_drifts():
    drifting = Quantity(name="inlet/p", last=-5.5, mean=-5.6, drift=-0.17, settled=False)
    report = CaseMonitorReport(ok=True, summary="It converged.", ended_by="converged", quantities=[drifting])
    tell_drift(report)
    assert "inlet/p has not settled: it drifted by 3.0%" in report.summary
    assert "residualControl" in report.next_steps[0]


def test_a_short_history_keeps_the_ends_and_the_peak():
    outline = Curve([(time, 9 if time == 33 else 1 / 3) for time in range(100)]).outline()
    assert len(outline) <= 10
    assert {(0, 0.33333), (33, 9), (99, 0.33333)} <= set(outline)
