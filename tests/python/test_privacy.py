"""What a script was given, or has read, reaches neither other users nor the report."""

import json
import os
import re
import sys
import tempfile

import psutil
import pytest

from runback.python.detached import start_run, stop_run
from runback.python.request import RunRequest
from tests.support import eventually

READS = """
import pathlib
lines = open("settings.env").read().splitlines()
settings = dict(line.split("=") for line in lines)
words, raw, place = set(lines), lines[0].encode(), pathlib.Path(settings["HOST"])
method = "fast"
cell = settings["SPAN"]
float(cell)
"""


@pytest.fixture
def settings(write):
    write("settings.env", "DB=hunter2\nHOST=vault.example\nSPAN=6 m\nLOAD=2,5e3")


def test_text_shows_only_if_it_stands_in_the_source_or_the_traceback(run, python, settings):
    report = run(READS, python=python)
    variables = report.error_values[0]["variables"]
    load = "<str of 5, a number with a comma>"
    assert variables["settings"] == {"DB": "<str of 7>", "HOST": "<str of 13>", "SPAN": "6 m", "LOAD": load}
    assert (variables["cell"], variables["method"]) == ("6 m", "fast")
    assert "hunter2" not in report.model_dump_json()
    assert "vault" not in report.model_dump_json()


def test_digits_that_were_read_stay_hidden_as_text_key_number_and_column(run, write):
    write("p.csv", "phone,card,pin,E,2024\n13800138123,4111222233334444,7391,2.05e11,0.5\n")
    source = """
import csv, pandas
row = next(csv.DictReader(open("p.csv")))
by_number = {row["phone"]: 1, row["phone"][::-1]: 2, f"card {row['card']}": 3, row["pin"]: 4}
table, headless = pandas.read_csv("p.csv"), pandas.read_csv("p.csv", skiprows=1)
pins, cards, phone, modulus = table.pin, table.card.to_numpy(), int(row["phone"]), float(row["E"])
row["nope"]
"""
    variables = run(source, python=sys.executable).error_values[0]["variables"]
    assert not re.search(r"3800|4\.?111|7391", json.dumps(variables))
    assert variables["row"]["pin"] == "<str of 4, a number>"
    assert list(variables["by_number"].values()) == [1, 2, 3, 4]
    assert (variables["phone"], variables["modulus"]) == ("<11 digits>", 2.05e11)
    assert "from 2.05e+11" in variables["table"]["columns"]["E"]
    assert "from 0.5" in variables["table"]["columns"]["2024"]


def test_show_text_gives_the_rest(run, settings):
    assert run(READS, show_text=True).error_values[0]["variables"]["lines"][0] == "DB=hunter2"


@pytest.mark.linux_only("getpass on a pipe")
@pytest.mark.parametrize("show_text", [False, True])
def test_an_answer_to_getpass_never_shows(run, show_text):
    report = run("import getpass\nanswer = getpass.getpass()\n1 / 0", stdin="4711\n", show_text=show_text)
    assert report.error_category == "runtime_error"
    assert "4711" not in json.dumps(report.error_values)


def test_arguments_arrive_as_they_were_given(run, python):
    args = ["", "a b", "挠度", "--", "line\nbreak", ""]
    assert (
        json.loads(run("import json, sys\nprint(json.dumps(sys.argv[1:]))", args=args, python=python).stdout_tail)
        == args
    )


def is_open_to_others(file, top):
    folders = [folder for folder in file.parents if folder.is_relative_to(top)]
    return bool(file.stat().st_mode & 0o044) and all(folder.stat().st_mode & 0o011 for folder in folders)


@pytest.mark.linux_only("file modes")
def test_a_detached_run_is_the_owners_alone(tmp_path, monkeypatch, request):
    old_mask = os.umask(0o022)
    request.addfinalizer(lambda: os.umask(old_mask))
    tmp_path.chmod(0o755)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("RUNBACK_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    code = "import sys, time\nprint(input(), sys.argv[1], 'hush-code')\nopen('up', 'w')\ntime.sleep(600)"
    run_id = start_run(RunRequest(code=code, cwd=tmp_path, args=["hush-argument"], stdin="hush-input\n"), 0).run_id

    def holding_secrets():
        files = [path for path in tmp_path.rglob("*") if path.is_file() and not path.is_symlink()]
        return [path for path in files if not path.name.startswith(".") and b"hush-" in path.read_bytes()]

    eventually((tmp_path / "up").exists, 120)
    command_lines = [" ".join(each.cmdline()) for each in psutil.Process().children(recursive=True)]
    assert any("script.py" in line for line in command_lines)
    assert not any("hush-" in line for line in command_lines)
    assert {"script.py", "arguments"} <= {path.name for path in holding_secrets()}
    assert [path for path in holding_secrets() if is_open_to_others(path, tmp_path)] == []
    assert stop_run(run_id).stdout_tail == "hush-input hush-argument hush-code\n"
    assert [path for path in holding_secrets() if is_open_to_others(path, tmp_path)] == []


def test_a_variable_is_hidden_as_a_number_when_quoted_and_line_by_line(run):
    source = """
import json, os, urllib.parse
word, key = os.environ["WORD"], os.environ["KEY"]
print(json.dumps(word), word.encode(), urllib.parse.quote(word), urllib.parse.urlencode({"a": word}), key.split())
pin, threads = int(os.environ["PIN"]), int(os.environ["THREADS"])
VALIDATION_REPORT = {"passed": False, "tolerance": float(pin)}
pin / 0
"""
    given = {"WORD": 'hush "ä"/x', "KEY": "hush-one\nhush-two\n", "PIN": "048151623", "THREADS": "2"}
    report = run(source, env_vars=given)
    assert "hush" not in report.model_dump_json()
    assert "48151623" not in report.model_dump_json()
    assert report.error_values[0]["variables"].items() >= {"pin": "<hidden>", "threads": 2}.items()
