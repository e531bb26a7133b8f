"""What a report shows of a run: figures, files, values, warnings and versions."""

import json
import sys
import threading
from pathlib import Path

import pytest
from PIL import Image

from runback.python.pictures import scaled_copies
from tests.support import C_LIBRARY, eventually


def names(report):
    return sorted(Path(each.path).name for each in report.files_written)


def test_figures_come_back_once_each_with_their_warnings(run, tmp_path):
    source = """
        import matplotlib.pyplot as plt
        plt.plot([1, 2]); plt.title("挠度"); plt.show()
        plt.savefig("after_show.png")
        plt.plot([2, 1]); print(len(plt.gca().lines)); plt.savefig("only.pdf"); plt.close()
        plt.plot([3, 1]); plt.savefig("both.svg"); plt.savefig("both.png"); plt.show()
        plt.plot([4, 1]); plt.pause(0.001); plt.plot([5, 1]); plt.pause(0.001)
        plt.figure(); plt.plot([0, 0])
    """
    report = run(source, env=sys.prefix)
    assert report.stdout_tail == "1\n"
    assert [Path(path).name[:6] for path in report.images] == ["figure", "figure", "after_", "both.p"]
    assert all(len(Image.open(path).getcolors(10**6)) > 10 for path in report.images)
    assert names(report) == ["after_show.png", "both.png", "both.svg", "only.pdf"]
    assert len([each for each in report.warnings if "main.py:2: Glyph" in each]) == 1
    assert "non-interactive" not in str(report.warnings)
    assert {"matplotlib", "numpy"} <= set(report.package_versions)
    assert "pytest" not in report.package_versions


def test_pictures_are_scaled_for_a_model_and_a_damaged_one_is_passed_over(tmp_path):
    (tmp_path / "bad.png").write_text("not a picture")
    Image.new("RGBA", (3000, 1500)).save(tmp_path / "clear.png")
    Image.linear_gradient("L").convert("F").point(lambda value: value * 200).save(tmp_path / "field.tif")
    files = [str(tmp_path / name) for name in ("bad.png", "clear.png", *["field.tif"] * 5)]
    copies = [Image.open(path) for path in scaled_copies(files, tmp_path)]
    assert len(copies) == 4
    assert copies[0].size == (1200, 600)
    assert copies[0].getpixel((0, 0)) == (255, 255, 255)
    assert 100 < copies[1].getpixel((0, 128))[0] < 150


def test_files_written_are_those_that_it_changed(run, write, python):
    for name in ("read.txt", "untouched.txt", "appended.txt", "sibling.py"):
        write(name, "1")
    source = """
        import os, pathlib, shutil, sqlite3, subprocess, sys, tempfile, sibling
        open("read.txt").read(); open("untouched.txt", "a").close(); open("appended.txt", "a").write("2")
        left_open = open("挠度.csv", "w"); left_open.write("12345")
        tempfile.NamedTemporaryFile(dir=".").close()
        pathlib.Path("draft").write_text("x"); os.replace("draft", "renamed.txt")
        subprocess.run([sys.executable, "-c", "open('by_child.txt', 'w')"])
        sqlite3.connect("a.db").execute("create table t(x)")
        os.mkdir("part"); open("part/moved.txt", "w").close(); os.rename("part", "whole")
        os.mkdir("out"); os.chdir("out"); shutil.copy2("../read.txt", "copy.txt")
    """
    report = run(source, python=python)
    assert names(report) == ["a.db", "appended.txt", "by_child.txt", "copy.txt", "moved.txt", "renamed.txt", "挠度.csv"]
    assert {Path(each.path).name: each.bytes for each in report.files_written}["挠度.csv"] == 5


def test_what_native_code_writes_is_found_and_what_another_program_writes_is_not(run, tmp_path):
    source = f"""
        import ctypes, os, time
        def save(name): {C_LIBRARY}.fopen(name.encode(), b"w")
        for step in range(2):
            save(f"mesh_{{step}}.vtu")
        while not os.path.exists("other.log"):
            time.sleep(0.01)
    """

    def other_program():
        eventually((tmp_path / "mesh_1.vtu").exists)
        (tmp_path / "other.log").write_text("x")

    threading.Thread(target=other_program).start()
    assert names(run(source)) == ["mesh_0.vtu", "mesh_1.vtu"]


def test_files_and_warnings_survive_a_kill(run):
    report = run("import os, warnings\nopen('a.txt', 'w')\nwarnings.warn('no convergence')\nos.kill(os.getpid(), 9)")
    assert names(report) == ["a.txt"]
    assert report.warnings == ["UserWarning at main.py:3: no convergence"]


def test_many_files_are_counted_and_the_last_is_listed(run):
    source = """
        import os, time
        for n in range(2500):
            if n == 1000: time.sleep(1.2); held = b"x" * 50_000_000; time.sleep(1.2)  # The watcher notes this growth.
            if n == 2490: os.mkdir("next"); os.chdir("next")
            open(f"{n}.txt", "w")
    """
    report = run(source)
    assert report.files_written[20].path.endswith("2480.txt")
    assert len(report.files_written) == 40
    assert report.files_written[-1].path.endswith("2499.txt")
    assert "about 2500 files" in report.warnings[0]


def test_the_values_at_an_error_and_the_warnings_before_it(run):
    source = """
        import sys, warnings, numpy as np
        API_KEY = "sk-0123456789"
        config = {"password": "hunter2", "header": "Key " + API_KEY, "span": 6.0, "db": "pg://me:hunter2@host"}
        def solve(loads):
            unused = "first"
            for _ in range(3): stiffness = np.sqrt(np.array([[4.0, -1.0], [9.0, 16.0]]))
            with warnings.catch_warnings(record=True): warnings.warn("handled")
            print("noise\\n" * 100_000, file=sys.stderr)
            last = None
            return stiffness @ loads
        solve(np.ones(3))
    """
    report = run(source, env=sys.prefix)
    inner, outer = report.error_values
    assert inner["function"] == "solve"
    assert list(inner["variables"]) == ["stiffness", "loads", "last", "unused"]
    assert inner["variables"]["stiffness"] == "ndarray, shape (2, 2), float64, from 2 to 4, 1 NaN"
    assert outer["variables"]["config"]["span"] == 6.0
    assert outer["variables"]["config"]["<hidden>"] == "<1 named like a secret>"
    assert "hunter2" not in json.dumps(report.error_values)
    assert "sk-0" not in json.dumps(report.error_values)
    assert report.for_caller()["warnings"] == ["RuntimeWarning at main.py:6: invalid value encountered in sqrt"]


def test_a_table_is_described_by_its_columns(run):
    report = run("import pandas as pd\ntable = pd.DataFrame({'load': [1, None, 3]})\ntable['lod']")
    assert report.error_values[0]["variables"]["table"] == {
        "type": "DataFrame, shape (3, 1)",
        "columns": {"load": "float64, from 1 to 3, 1 NaN"},
    }


def test_a_table_tells_of_repeated_labels_and_of_marks_among_its_numbers(run):
    columns = "{'flow': ['1', '-' * 3, '3'], 'note': ['1', '2', 'WORD'.lower()]}"
    report = run(f"import pandas as pd\ntable = pd.DataFrame({columns}, index=[1, 1, 2])\ntable.reindex([1, 2])")
    table = report.error_values[0]["variables"]["table"]
    assert table["type"] == "DataFrame, shape (3, 2), 1 repeats in its index"
    assert table["columns"]["flow"].endswith("1 of 3 are not numbers, such as '---'")
    assert table["columns"]["note"].endswith("1 of 3 are not numbers")
    read = report.for_model(report.for_caller(), {})
    assert "site-packages" in report.traceback_tail
    assert read["traceback_tail"].splitlines()[1:] == ["    table.reindex([1, 2])"]
    assert [*read["package_versions"]] == ["pandas"]


def test_describing_a_value_runs_none_of_its_code(run, python):
    source = """
        import os
        class Beam:
            def __init__(self): self.depth = 0
            def __repr__(self): os._exit(0)
            def __getattr__(self, name): os._exit(0)
        beam, huge, loop = Beam(), list(range(10**6)), []
        loop.append(loop)
        1 / beam.depth
    """
    report = run(source, python=python)
    assert report.error_category == "runtime_error"
    assert next(iter(report.error_values[0]["variables"].items())) == ("beam.depth", 0)
    assert len(json.dumps(report.error_values)) < 1000


@pytest.mark.parametrize("ending", ["raise KeyError('two\\nlines')", "raise ExceptionGroup('all', [error])"])
def test_the_traceback_is_sent_once(run, ending):
    source = f"""
        import atexit, sys
        print("before", file=sys.stderr); atexit.register(print, "after", file=sys.stderr)
        try:
            int("x")
        except ValueError as error:
            {ending}
    """
    report = run(source)
    assert report.stderr_tail == "before\nafter\n"
    assert "ValueError" in report.traceback_tail


def test_the_scripts_children_get_no_encoding_from_us(run, monkeypatch):
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    monkeypatch.setattr("locale.getencoding", lambda: "cp936")
    source = "import os\nprint('m²', os.getenv('PYTHONIOENCODING'))\nos.write(1, '挠度'.encode('gbk'))"
    assert run(source).stdout_tail == "m² None\n挠度"
