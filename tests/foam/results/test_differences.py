"""How two jobs differ, from their records. The jobs are planned and recorded as a submit does it, and never sent."""

import json
import shutil
from itertools import count
from pathlib import Path

import pytest

from runback.cluster.schedulers import Attempt, Interruption
from runback.foam.entries import edited_files
from runback.foam.inputs.two_runs import differences_between
from runback.foam.results.recap import Recap
from runback.foam.results.report import ResultsReport
from runback.foam.workload import WORKLOAD
from runback.foam.workload.planning import plan_first_job
from runback.foam.workload.terms import CaseChoices
from runback.jobs.inputs import JobInputs, LiveChange, keep
from runback.jobs.records import Record, Stage, open_records
from runback.jobs.submit.planning import ExtraPaths, inputs_of
from runback.settings import Cluster
from tests.foam.cases import edit, grow_field, write
from tests.foam.jobs.support import SERIAL, cavity, tool

NU, LID = "constant/transportProperties:nu", "0/U:boundaryField/lid/value"
CORRECTORS = "system/fvSolution:PISO/nCorrectors"
IDS = count(1)


@pytest.fixture
def case(tmp_path):
    case = cavity(tmp_path / "case")
    write(case / "constant/transportProperties", "nu 0.01;")
    return case


def job_of(case, *, options=None, setup="", cluster="lab", extras=(), **choices):
    site = Cluster(name=cluster, user_host=cluster, remote_base_dir="/scratch", setup=setup)
    plan = plan_first_job(case, CaseChoices(check=False, **choices), extras)
    number = next(IDS)
    return Record(
        **dict.fromkeys(("base", "folder", "root", "fingerprint", "upload"), ""),
        token=f"{number:016}",
        job_id=str(number),
        workload="foam",
        details=plan.details,
        cluster=site,
        source=str(case),
        script=plan.script,
        inputs=inputs_of(plan, str(case), ExtraPaths(WORKLOAD, extras, [str(case)]), site),
        options=options or {},
    )


def updated(job, entries, fate):
    files = {name: keep(content) for name, content in edited_files(Path(job.source), entries).items()}
    inputs = job.inputs.model_copy(update={"changes": (LiveChange(entries=tuple(entries), files=files),)})
    details = job.details | {"update_0": dict.fromkeys(files, fate) if fate else {}}
    return job.model_copy(update={"inputs": inputs, "details": details})


def told(this, other):
    rows, _ = differences_between([this], [other])
    return {
        row.entry: (">".join([*row.this_before, row.this]), ">".join([*row.other_before, row.other])) for row in rows
    }


def test_entries_are_told_after_the_case_is_edited_and_deleted(case):
    first = job_of(case, set_entries={NU: 0.02})
    edit(case / "0/U", "(1 0 0)", "(2 0 0)")
    second = job_of(case)
    write(case / "constant/transportProperties", "nu 7;")
    expected = {LID: ("uniform (2 0 0)", "uniform (1 0 0)"), NU: ("0.01", "0.02")}
    assert told(second, first) == expected
    shutil.rmtree(case)
    assert told(second, first) == expected
    assert told(first, second) == {entry: values[::-1] for entry, values in expected.items()}


def test_comments_layout_line_ends_and_spellings_of_a_number_are_no_differences(case):
    write(case / "constant/more", "a 1e-5; b (1 2); c #eval{ 1 + 2 }; d { e 1; }\n#if true\nf 1;\n#endif")
    (case / "constant/table.csv").write_bytes(b"t,u\n0,1\n")
    first = job_of(case, set_entries={NU: "1e-5"})
    write(
        case / "constant/more", "/* Mine. */ a 0.00001; b ( 1.0\n2 ); c #eval{ 1  + 2 };d{e 1;}\n#if true\nf 1;\n#endif"
    )
    write(case / "constant/transportProperties", "nu\t0.00001; // 水")
    for path in (*case.glob("system/*"), case / "constant/table.csv", case / "0/U"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    edit(case / "Allrun", "blockMesh >", "# The mesh.\n\nblockMesh   >")
    assert told(job_of(case), first) == {}


def test_a_value_is_that_which_includes_and_variables_give(case, tmp_path):
    write(case / "constant/transportProperties", 'nu 1; rho $water; #include "../../common/fluid"')
    edit(case / "constant/transportProperties", "nu 1;", "water 998; nu 1;")
    write(tmp_path / "common/fluid", "nu 0.01;")
    write(case / "0/start", "speed 1;")
    edit(case / "0/U", "dimensions", '#include "start"\ndimensions')
    edit(case / "0/U", "(1 0 0)", "($speed 0 0)")
    first = job_of(case, extras=[str(tmp_path / "common")])
    edit(case / "constant/transportProperties", "nu 1;", "nu 2;")
    write(case / "0/start", "speed 3;")
    write(tmp_path / "common/fluid", "nu 0.03;")
    assert told(job_of(case, extras=[str(tmp_path / "common")]), first) == {
        LID: ("uniform (3 0 0)", "uniform (1 0 0)"),
        "../common/fluid:nu": ("0.03", "0.01"),
        "0/start:speed": ("3", "1"),
    }


def test_a_new_dictionary_is_one_row_and_a_long_list_is_shown_where_it_parts(case):
    write(case / "system/more", f'points ({"(0 0 0) " * 90} (1 2 3)); n #calc "1+1"; functions {{ }}')
    first = job_of(case)
    functions = 'functions { "p.*" { type probes; } #includeFunc yPlus\n }'
    write(case / "system/more", f'points ({"(0 0 0) " * 90} (1 2 4)); n #calc "1+2"; {functions}')
    assert told(job_of(case), first) == {
        "system/more:points": ("… ) (1 2 4))", "… ) (1 2 3))"),
        "system/more:n": ('#calc "1+2"', '#calc "1+1"'),
        'system/more:functions/"p.*"': ("{ type probes; }", "absent"),
        "system/more:functions/#includeFunc yPlus": ("present", "absent"),
    }


def test_of_data_and_large_fields_only_what_is_known_is_said(case):
    grow_field(case / "0/U", "(0 0 0)", 40_000)
    (case / "constant/wing.stl").write_text("solid a")
    (case / "wing.geo").write_text("size = 1; Point(1) = {size}; size = 5;")
    first = job_of(case)
    faster = job_of(case, set_entries={LID: "uniform (5 0 0)"})
    assert told(faster, first) == {LID: ("uniform (5 0 0)", "uniform (1 0 0)")}
    edit(case / "0/U", "(1 0 0)", "(2 0 0)")
    (case / "constant/wing.stl").write_text("solid b")
    edit(case / "wing.geo", "1;", "2;")
    for name in ("points", "faces", "owner", "neighbour"):
        write(case / "constant/polyMesh" / name, "0()")
    found = told(job_of(case), faster)
    assert found.pop(LID) == ("not known", "uniform (5 0 0)")
    assert found.pop("constant/polyMesh/") == ("differs in 4 files", "absent")
    assert {name: values[0].split()[0] for name, values in found.items()} == dict.fromkeys(
        ("0/U", "constant/wing.stl", "wing.geo"), "differs"
    )


@pytest.mark.parametrize(
    "line",
    [
        "foamDictionary constant/transportProperties -entry nu -set 5",
        "sed -i 's/^nu .*/nu 5;/' constant/transportProperties",
        r"sed -i 's/0\.01/5/; s/0.02/5/' constant/trans*",
    ],
)
def test_a_value_that_the_script_replaces_is_not_shown(case, line):
    (case / "Allrun").write_text(f"#!/bin/bash\n{line}\n{SERIAL}\n")
    found = told(job_of(case, set_entries={NU: 0.02, CORRECTORS: 9}), job_of(case))
    assert found == {NU: ("set by the script", "set by the script"), CORRECTORS: ("9", "2")}


@pytest.mark.parametrize(
    ("fate", "shown"),
    [("read", "2>5"), ("before_start", "5"), (None, "2>perhaps 5"), ("too_late", None), ("not_made", None)],
)
def test_an_update_counts_as_far_as_it_was_read(case, fate, shown):
    found = told(updated(job_of(case), {CORRECTORS: 5}, fate), job_of(case))
    assert found == ({CORRECTORS: (shown, "2")} if shown else {})


def test_two_runs_that_end_alike_differ_in_how_they_began(case):
    found = told(updated(job_of(case), {CORRECTORS: 5}, "read"), job_of(case, set_entries={CORRECTORS: 5}))
    assert found == {CORRECTORS: ("2>5", "5")}


def test_scripts_resources_and_clusters_are_told_without_secrets(case):
    first = job_of(case, options={"ntasks": "2", "job-name": "a", "export": "A=hunter1"}, setup="export B=hunter2")
    edit(case / "Allrun", "icoFoam >", "export API_TOKEN=hunter3\nrenumberMesh\nicoFoam >")
    options = {"ntasks": "4", "job-name": "b", "export": "A=hunter4", "exclusive": None}
    second = job_of(case, options=options, cluster="other", script_args=["fine", "--password", "hunter5"])
    found = told(second, first)
    assert "hunter" not in repr(found)
    assert found.pop("setup")[0].startswith("differs")
    assert found == {
        "Allrun": ("export API_TOKEN=<hidden>\nrenumberMesh", "no such line"),
        "script_args": ("fine --password <hidden>", "absent"),
        "cluster": ("other", "lab"),
        "sbatch_args:ntasks": ("4", "2"),
        "sbatch_args:export": ("<hidden>", "<hidden>"),
        "sbatch_args:exclusive": ("present", "absent"),
    }


def test_a_job_of_an_earlier_release_says_what_is_not_known(case):
    old = job_of(case, set_entries={NU: 0.02})
    short = {name: file.digest[:12] for name, file in job_of(case).inputs.files().items() if name.startswith("system/")}
    old = old.model_copy(update={"inputs": JobInputs(originals=short)})
    edit(case / "system/fvSchemes", "Euler", "backward")
    new = job_of(case)
    found = told(old, new)
    assert found.keys() == {NU, "system/fvSchemes"} and found[NU] == ("0.02", "not known")
    assert f"Job {old.job_id} is from an earlier release" in differences_between([old], [new])[1][0]


def removed(job, *attempts, **verdict):
    """As a job that has finished, and of which only the record is left."""
    verdict = {"ok": True, "status": "finished", "summary": "It finished.", **verdict}
    ended = {"stage": Stage.FINAL, "verdict": verdict, "removed": True, "folder": f"/scratch/{job.job_id}"}
    with open_records() as records:
        return records.add(job.model_copy(update={**ended, "attempts": attempts}))


def test_numbers_and_cost_stand_beside_the_differences_and_on_the_page(case):
    def swinging(last, mean):
        return [{"name": "Cl", "last": last, "mean": mean, "oscillates": True, "settled": True}]

    first = removed(job_of(case), Attempt(1800, 4, 900), quantities=swinging(9, 2))
    attempts = Attempt(600, 8, interruption=Interruption.NODE_FAILURE), Attempt(3900, 8, 1200)
    second = removed(job_of(case, set_entries={NU: 2}), *attempts, quantities=swinging(-9, 3))
    report = tool("read_openfoam_results", remote_case_dir=second.folder, compare_with=first.job_id, page=True)
    assert {row["name"]: (row["change"], row["percent"]) for row in report["compared"]["numbers"]} == {
        "Cl (mean)": (1, 50),
        "cost/elapsed_s": (2700, 150),
        "cost/core_hours": (8, 400),
        "cost/peak_memory_mb": (300, 33.3),
    }
    page = Path(report["page_path"]).read_text(encoding="utf-8")
    assert all(text in page for text in ("ended by a node failure", "1 h 5 min", "1 h 15 min", "1,200 MB"))


def test_hundreds_of_differences_fit_in_a_reply_and_a_file_has_them_all(case):
    jobs = []
    for value in (1, 2):
        write(case / "constant/more", "\n".join(f"名{number} {value};" for number in range(300)))
        jobs.append(removed(job_of(case), quantities=[{"name": f"q{each}", "last": value} for each in range(200)]))
    report = tool("read_openfoam_results", remote_case_dir=jobs[1].job_id, compare_with=jobs[0].job_id)
    assert len(json.dumps(report)) <= 10_000 and "300 differences" in report["summary"]
    assert report["differences"][0] == {"entry": "constant/more:名0", "this": "2", "other": "1"}
    assert len(json.loads(Path(report["full_report"]).read_text(encoding="utf-8"))["differences"]) == 300


def test_the_memory_of_a_short_job_is_not_compared(case):
    for seconds, is_compared in ((1, False), (60, True)):
        job = job_of(case).model_copy(update={"attempts": (Attempt(seconds, 1, peak_memory_mb=50),)})
        facts = Recap(ResultsReport(ok=True, status="finished", summary=""), [job]).facts()
        assert ("cost/peak_memory_mb" in facts) == is_compared
