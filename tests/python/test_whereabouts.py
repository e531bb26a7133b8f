"""Where a script hangs, what it cost, and what else a report must say."""

import json
import sys
from pathlib import Path

import pytest

from runback.python.detached import read_run, start_run, stop_run
from runback.python.request import RunRequest
from tests.python.workload.support import wheel
from tests.support import WINDOWS, eventually, reports, runback

DEADLOCK = """
import queue, threading
first, second, both = threading.Lock(), threading.Lock(), threading.Barrier(3)
def take(one, other):
    with one:
        both.wait()
        other.acquire()
threading.Thread(target=take, args=(first, second), name="left", daemon=True).start()
threading.Thread(target=take, args=(second, first), name="right", daemon=True).start()
both.wait(); print("ready")
queue.Queue().get()
"""
DEAD_WORKER = """
import os, queue, signal, threading
from concurrent.futures import ThreadPoolExecutor, wait, FIRST_EXCEPTION
todo = queue.Queue()
def work():
    while True:
        1 / todo.get()
        todo.task_done()
signal.signal(signal.SIGTERM, lambda *_: os._exit(1))
pool = ThreadPoolExecutor(3)
workers = [pool.submit(work) for _ in range(3)]
todo.put(0); wait(workers, return_when=FIRST_EXCEPTION); print("ready")
todo.join()
"""
HUNGRY = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (300 << 20, 300 << 20))
rows = []
while True:
    rows.append(bytearray(10**8))
"""
SLOW = """
import json, time
def busy(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: json.dumps(list(range(999)))
held = b"x" * (150 << 20)
busy(0.6)
time.sleep(0.1)
"""


def lines(report):
    return {stack.thread: [frame.line for frame in stack.frames] for stack in report.stacks}


def running(script, **options):
    run_id = start_run(RunRequest(script_path=script, **options), 0).run_id
    eventually(lambda: "ready" in read_run(run_id).stdout_tail, 120)
    return run_id


def test_a_running_and_a_stopped_script_say_where_each_thread_stands(write, python):
    run_id = running(write("主.py", DEADLOCK), python=python)
    eventually(lambda: lines(read_run(run_id)) == {"MainThread": [10], "left": [6], "right": [6]})
    assert "It is at 主.py:10, in queue.get." in read_run(run_id).summary
    stopped = stop_run(run_id)
    assert lines(stopped) == {"MainThread": [10], "left": [6], "right": [6]}
    assert (Path(stopped.error_location.file).name, stopped.error_location.line) == ("主.py", 10)


def test_a_time_out_names_the_thread_that_the_main_one_waits_for(run):
    report = run(
        DEADLOCK.replace("queue.Queue().get()", "threading.enumerate()[1].join()"), timeout_s=15 if WINDOWS else 4
    )
    assert (report.error_category, report.error_location.line) == ("timeout", 6)
    assert "endless" not in report.next_steps[0]


def test_a_script_that_waits_for_a_dead_worker_is_told_what_killed_that(write):
    stopped = stop_run(running(write("main.py", DEAD_WORKER)))
    assert "It was at main.py:12, in queue.join." in stopped.summary
    assert "ZeroDivisionError: division by zero at main.py:6" in stopped.summary
    read = stopped.for_model(stopped.for_caller(), {})
    assert [stack["thread"].endswith(" and 1 more") for stack in read["stacks"]] == [False, True]


def test_a_waiting_coroutine_has_a_stack(write):
    source = (
        "import asyncio\nasync def main():\n    print('ready')\n    await asyncio.Event().wait()\nasyncio.run(main())"
    )
    assert stop_run(running(write("main.py", source))).error_location.line == 4


@pytest.mark.linux_only("signals")
@pytest.mark.parametrize("library", ["CDLL", "PyDLL"], ids=["lets threads run", "holds the interpreter"])
def test_a_wait_in_compiled_code_is_found_and_not_disturbed(write, python, library):
    source = f"import ctypes\ndef solve():\n    print('ready')\n    ctypes.{library}(None).sleep(600)\nsolve()"
    run_id = running(write("主.py", source), python=python)
    assert lines(read_run(run_id)) == {"MainThread": [4, 5]}
    assert read_run(run_id, 0.3).status == "running"
    assert stop_run(run_id).error_location.line == 4


@pytest.mark.linux_only("signals")
def test_compiled_code_that_must_be_killed_is_found(run, monkeypatch):
    monkeypatch.setattr("runback.process.CLEAN_UP_S", 0.1)
    report = run("print('begun')\nsum(range(10**15))", timeout_s=4)
    assert (report.error_category, report.error_location.line, report.stdout_tail) == ("timeout", 2, "begun\n")


def test_every_run_gives_its_cost_and_a_profile_its_hot_lines(run, python):
    report = run(SLOW, profile=True, python=python)
    assert 0.6 <= report.cpu_s < 10
    assert 150 < report.peak_memory_mb < 220
    assert (Path(report.hot_lines[0].file).name, report.hot_lines[0].line) == ("main.py", 4)
    assert 7 in [each.line for each in report.hot_lines]
    assert 98 < sum(each.percent for each in report.hot_lines) < 101
    small = run("pass", python=python)
    assert 1 < small.peak_memory_mb < 40  # And not that of the process which started it.
    assert (small.hot_lines, small.stacks) == ([], [])


@pytest.mark.linux_only("limits")
def test_a_memory_error_under_a_limit_has_its_line(run, python):
    report = run(HUNGRY, python=python)
    assert "MemoryError" in report.summary
    assert report.error_location.line == 5
    assert "memory" in report.next_steps[0]


def test_a_progress_bar_leaves_its_last_state(run):
    report = run("print('answer 42')\nfor n in range(50_000): print(f'\\r{n} done', end='', flush=True)\nprint()")
    assert report.stdout_tail == "answer 42\n49999 done\n"


def test_a_flood_keeps_both_ends_and_says_what_was_cut(run):
    shown = run("print('first')\nprint('123456789\\n' * 100_000, end='last')").for_caller()["stdout_tail"]
    start, _, rest = shown.partition("\n[… ")
    cut, _, end = rest.partition(" bytes cut …]\n")
    assert start.startswith("first\n")
    assert end.endswith("last")
    assert WINDOWS or len(start) + int(cut) + len(end) == 1_000_010


def test_text_that_looks_like_a_number_is_shown_as_text(write):
    shown = runback("py", "run", write("main.py", "modulus, span = '2e12', 6.0\nmodulus * span")).stderr
    assert "modulus = '2e12'" in shown
    assert "span = 6.0" in shown


def test_a_plotly_figure_that_is_shown_is_kept(run):
    report = run("import plotly.graph_objects as go\ngo.Figure(go.Bar(y=[31337])).show()", timeout_s=120)
    (page,) = report.files_written
    assert "31337" in Path(page.path).read_text(encoding="utf-8")
    assert "plotly" in report.warnings[0]


@pytest.mark.parametrize(
    "failing", ["import zz_mesher", "raise RuntimeError('Please install beamlib[mesh], or evil[mesh].')"]
)
def test_a_librarys_missing_optional_package_names_its_extra(run, tmp_path, failing):
    needs = "".join(
        f"Requires-Dist: {name}; extra == '{extra}'\n"
        for name, extra in [("zz-mesher", "all"), ("zz-other", "all"), ("zz-mesher", "mesh")]
    )
    library = wheel(tmp_path, "beamlib", source=f"def mesh():\n    {failing}", metadata=needs)
    report = run("import beamlib\nbeamlib.mesh()", with_packages=[str(library)])
    assert report.error_category == "import_error"
    assert "beamlib[mesh]" in report.next_steps[0]
    assert report.unresolved_imports == []


def test_the_advice_on_an_environment_yml_says_how_to_make_the_environment(run, write):
    write("environment.yml", "dependencies: [python=3.11]")
    assert "conda env create --file environment.yml --prefix .conda" in run("pass").warnings[0]


def test_a_runs_own_variables_arrive_and_are_neither_reported_nor_stored(write, runback_home):
    source = """
        import os, time, warnings, helper
        key, pin = os.environ["ACCESS"], os.environ["PIN"]
        print(key, len(key), pin[::-1], "ready"); warnings.warn(key)
        while not os.path.exists("go"): time.sleep(0.05)
        raise ValueError(key)
    """
    helpers = write("lib/helper.py", "").parent
    variables = {"ACCESS": "hush-hush", "PIN": "4711", "PYTHONPATH": str(helpers)}
    run_id = running(write("main.py", source), env_vars=variables, show_text=True)
    assert read_run(run_id).stdout_tail == "<hidden> 9 1174 ready\n"
    write("go", "")
    report = read_run(run_id, 60)
    assert report.error_category == "value_error"
    assert "hush" not in report.model_dump_json()
    assert "4711" not in json.dumps(report.error_values)
    files = [path for path in runback_home.rglob("*") if path.is_file() and not path.is_symlink()]
    assert [path for path in files if b"hush-hush" in path.read_bytes()] == []


def test_the_flags(write, monkeypatch):
    monkeypatch.setenv("MINE", "2")
    script = write("main.py", "import os, time\nprint(os.environ['A'], os.environ['MINE']); time.sleep(0.3)")
    _, [report] = reports("py", "run", script, "--env-var", "A=b=c", "--env-var", "MINE", "--profile")
    assert report["stdout_tail"] == "b=c 2\n"
    assert report["hot_lines"][0]["line"] == 2
    refused = runback("py", "run", script, "--env-var", "hush hush=1")
    assert refused.returncode == 2
    assert "hush" not in refused.stderr


@pytest.mark.parametrize("text", ["3.9\n", "\ufeff# Old.\r\n\r\n3.9\r\n"])
def test_a_python_version_file_is_followed(run, write, text):
    write(".python-version", text)
    assert run("pass", "below/main.py").python_version.startswith("3.9.")
    assert not run("pass", python=sys.executable).python_version.startswith("3.9.")
    write(".python-version", "my-virtualenv")
    assert "my-virtualenv" in run("pass").warnings[0]


@pytest.mark.linux_only("old interpreters")
def test_an_old_pin_gets_a_python_that_has_its_wheel(run, write, tmp_path):
    (tmp_path / "links").mkdir()
    wheel(tmp_path / "links", "zz_old", "cp39-none-any")
    write("requirements.txt", "--no-index\n--find-links links\nzz-old==1.0")
    report = run("import zz_old")
    assert report.ok, report
    assert report.python_version.startswith("3.9.")
    assert "zz-old==1.0 has no wheel" in report.summary
    assert "Python 3.9, which can't read" in run("import zz_old\nmatch 1:\n    case 1: pass").warnings[0]


def test_a_project_that_requires_another_uv_runs(run, write):
    project = '[project]\nname = "p"\nversion = "1"\nrequires-python = ">=3.9"\n'
    write("pyproject.toml", f'{project}[tool.uv]\nrequired-version = "==0.14.0"')
    report = run("pass")
    assert (report.ok, report.environment) == (True, "project"), report
