"""Real runs, compared and shown as a page."""

import os
import shutil
import socket
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import pytest

from runback.foam import render
from tests.foam.cases import edit
from tests.foam.jobs.support import SERIAL, UNTIL_TOLD, await_file, download, ended, finished, remote, submit, tool
from tests.study.support import probed_cavity
from tests.support import eventually, reports, runback

pytestmark = pytest.mark.slow

NU, END, CORRECTORS = (
    "constant/transportProperties:nu",
    "system/controlDict:endTime",
    "system/fvSolution:PISO/nCorrectors",
)


def compared(this, other):
    report = tool("read_openfoam_results", remote_case_dir=this["job_id"], compare_with=int(other["job_id"]))
    return report, {row.pop("entry"): row for row in report["differences"]}


def test_two_jobs_are_compared_after_a_continuation_and_after_all_else_is_gone(local_cluster, tmp_path):
    case = probed_cavity(tmp_path)
    first, second = submit(case, label="thin"), submit(case, set_entries={NU: 0.05})
    probes = [finished(job)["quantities"][0] for job in (second, first)]
    report, rows = compared(second, first)
    assert rows == {NU: {"this": "0.05", "other": "0.01"}}
    numbers = {row["name"]: row for row in report["compared"]["numbers"]}
    assert numbers[probes[0]["name"]]["change"] == pytest.approx(probes[0]["last"] - probes[1]["last"], rel=1e-3)
    assert numbers["physics/p/max"]["change"] and report["compared"]["label"] == "thin"

    longer = submit(
        case, continue_from=second["remote_case_dir"], set_entries={END: 1, "system/blockMeshDict:+scale": 2}
    )
    finished(longer)
    later = {
        END: {"this": "1", "other": "0.5", "this_before": ["0.5"]},
        "continued": {"this": "restarted", "other": "absent"},
    }
    assert compared(longer, first)[1] == rows | later
    report, own = compared(longer, second)
    assert own == later
    assert "includes that of the earlier jobs" in " ".join(report["warnings"])
    assert {"name": "physics/time", "this": 1, "other": 0.5, "change": 0.5, "percent": 100} in report["compared"][
        "numbers"
    ]

    copy = download(first)["local_path"]
    assert tool("remove_openfoam_job", remote_case_dir=first["remote_case_dir"])["ok"]
    shutil.rmtree(remote(second))
    shutil.rmtree(case)
    report, still = compared(longer, first)
    assert report["ok"] and still == rows | later
    assert "record of its end" in " ".join(report["warnings"])
    assert report["compared"]["numbers"][0]["other"] == pytest.approx(probes[1]["last"], rel=1e-5)
    shown = runback("foam", "results", copy, "--compare", second["job_id"])
    assert shown.returncode == 0 and f"{NU}\n" in shown.stdout and "physics/p/max" in shown.stdout
    code, (wrong,) = reports("foam", "results", first["job_id"], "--compare", "987654321")
    assert code == 2 and "no record of job 987654321" in wrong["summary"]


def test_an_update_is_told_without_what_the_script_did_to_its_file(local_cluster, tmp_path):
    script = f"sed -i 's/pRefValue .*/pRefValue 3;/' system/fvSolution\n[ $1 = run ] || exit\n{SERIAL}"
    case = probed_cavity(tmp_path, script, endTime=100_000, writeInterval=100_000, runTimeModifiable="true")
    job, plain = submit(case, script_args=["run"]), submit(case, script_args=["stop"])
    ended(plain)
    log = remote(job) / "log.icoFoam"
    eventually(lambda: log.exists() and "ExecutionTime" in log.read_text())
    changed = tool(
        "update_openfoam_job", remote_case_dir=job["remote_case_dir"], set_entries={CORRECTORS: 1}, stop=True
    )
    ended(job)
    assert changed["ok"], changed
    report, rows = compared(job, plain)
    assert rows == {
        CORRECTORS: {"this": "1", "other": "2", "this_before": ["2"]},
        "script_args": {"this": "run", "other": "stop"},
        "stopped": {"this": "on request", "other": "absent"},
    }
    assert report["compared"]["status"] == "failed"


class Shown(HTMLParser):
    """A page as the browser has built it."""

    def __init__(self, page, profile):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        browser = shutil.which("chromium") or pytest.skip("no chromium")
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--dump-dom"]
        flags += ["--disable-background-networking", "--disable-component-update", f"--user-data-dir={profile}"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        built = subprocess.run([browser, *flags, page.as_uri()], capture_output=True, encoding="utf-8", timeout=120)
        self.feed(built.stdout)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def test_in_a_browser_users_text_stays_text_and_nothing_is_fetched(local_cluster, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        trap = f"<script>alert(1)</script><img src=//127.0.0.1:{server.getsockname()[1]} onerror=alert(2)>{{{{7*7}}}}"
        case = probed_cavity(tmp_path / "<u>网格")
        for name in ("system/blockMeshDict", "0/U", "0/p"):
            (case / name).write_text((case / name).read_text().replace("lid", "lid<i>"))
        good = submit(case, label=trap, check=True)
        edit(case / "Allrun", "icoFoam >", f"echo '{trap}' >&2\nicoFoam >")
        bad = submit(case, set_entries={"system/fvSchemes:ddtSchemes/default": "Euler<q>"}, label=trap)
        finished(good)
        failure = ended(bad)
        download(good)
        pages = []
        for this, other in ((good, bad), (bad, good)):
            _, (report,) = reports("foam", "results", this["job_id"], "--page", "--compare", other["job_id"])
            pages.append(Shown(Path(report["page_path"]), tmp_path / "profile"))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    for page in pages:
        assert not {"script", "u", "i", "q", "link", "iframe", "a"}.intersection(page.tags)
        assert all(value.startswith("data:image/png") for name, value in page.attributes if name in ("src", "href"))
        assert not [name for name, _ in page.attributes if name.startswith("on")]
        assert all(text in page.text for text in (trap, "<u>网格", "Euler<q>", "Core-hours"))
    assert "lid<i>" in pages[0].text and pages[0].tags.count("img") >= 3
    assert f"system/fvSchemes, line {failure['error_location']['line']}" in pages[1].text
    assert f"runback foam download {bad['job_id']}" in pages[1].text


def test_a_page_is_private_and_replaces_only_itself(local_cluster, tmp_path):
    job = submit(probed_cavity(tmp_path, UNTIL_TOLD))
    await_file(job)

    def page():
        return tool("read_openfoam_results", remote_case_dir=job["remote_case_dir"], page=True)

    path = Path(page()["page_path"])
    (remote(job) / "go").touch()
    assert path == tmp_path / "runback-results" / f"case-{job['job_id']}.html"
    assert path.stat().st_mode & 0o777 == 0o600 and "the run so far" in path.read_text()
    ended(job)
    page()
    assert list(path.parent.iterdir()) == [path] and "the run so far" not in path.read_text()
    path.write_text("My notes")
    assert "is kept as" in " ".join(page()["warnings"])
    assert path.with_stem(f"{path.stem}-kept-1").read_text() == "My notes"


def test_a_page_has_the_verdict_of_the_cases_own_check(local_cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(render, "missing_extra", lambda _extra: "Install the foam extra.")
    case = probed_cavity(tmp_path)
    job = submit(case)
    finished(job)
    download(job)
    for passed, badge in ((True, "verified"), (False, "failed")):
        (case / "validate.py").write_text(f"VALIDATION_REPORT = {{'passed': {passed}, 'checks': {{'drag': {passed}}}}}")
        report = tool("read_openfoam_results", remote_case_dir=job["remote_case_dir"], page=True)
        page = Path(report["page_path"]).read_text()
        assert (report["ok"], report["verified"]) == (passed, passed), report
        assert f'class="badge {badge}"' in page and "Install the foam extra." in page
