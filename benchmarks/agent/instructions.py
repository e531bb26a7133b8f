"""What the model is told. The two ways differ only in how they reach the cluster."""

import yaml

from benchmarks.agent.runs import Run
from tests.support import ROOT

SKILLS = ROOT / "src" / "runback" / "skills"

BOTH = """\
An engineer has some requests for you. Do the work well, as for a colleague. They are away, so decide for yourself, and
say what you assumed. They allow real runs on the cluster, uploads and downloads, and edits to their files.

Act only through {do}, with one use of it in each bash call and nothing piped after it.
A call may take up to 9 minutes, so set your own timeout above that. You may open pictures with your image viewer.

  {do} next    gives the next request. Go on until there is none.
  {do} answer <<'END'    takes your reply to the engineer from standard input. End it with one line that
      starts with `Result:` and has just the final numbers that they asked for, in their units.
  {do} sh <<'END'    runs a bash script from standard input on their computer, starting in {work}.
      Its python3 has NumPy, SciPy, pandas and Matplotlib.

OpenFOAM v2412 is on the cluster only. Solvers must run through its Slurm, where the default partition will do, and
no account is needed. The cluster shares no files with their computer.
"""

SHELL = """\
From `sh`, `ssh hpc` and scp reach the cluster. There is no rsync. Work there in {remote}.
This line loads OpenFOAM there: source {openfoam}"""

RUNBACK = """\
You have the MCP server `runback`. The cluster is set up in it as the default, with its folder and the line that loads
OpenFOAM. `sh` is for local work, and has no ssh to the cluster.

  {do} tools    lists the server's tools. Call it once, first of all.
  {do} tool NAME 'JSON'    calls a tool. Without JSON, the arguments come from standard input.
  {do} skill NAME [FILE]    loads a skill, or a file that it names. When a skill fits a request, load it first.

Skills:
"""


def instructions(run: Run) -> str:
    text = BOTH + (SHELL if run.way == "shell" else RUNBACK)
    text = text.format(do=run.command, work=run.work, remote=run.remote, openfoam=run.openfoam)
    if run.way == "shell":
        return text
    headers = [yaml.safe_load(file.read_text().split("---\n")[1]) for file in sorted(SKILLS.glob("*/SKILL.md"))]
    return text + "\n".join(f"- {header['name']}: {header['description']}" for header in headers)
