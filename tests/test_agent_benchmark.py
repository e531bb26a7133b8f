"""The agent benchmark counts what the model wrote and read, and nothing else."""

import asyncio
from collections import Counter
from types import SimpleNamespace

from mcp import Client

from benchmarks.agent.instructions import SKILLS
from benchmarks.agent.runs import REQUESTS, Run, request_files
from benchmarks.agent.scores import count, misses
from benchmarks.agent.server import Desk
from runback.server import build_server


def test_calls_and_bytes_are_counted_and_answers_are_checked(tmp_path):
    run = Run(tmp_path / "run")
    run.create("runback", request_files([REQUESTS], [3]))
    shell = SimpleNamespace(run=lambda script: ("好", 2))

    async def act():
        async with Client(build_server(["foam"])) as mcp:
            desk = Desk(run, shell, mcp)
            calls = [["tools"], ["sh", "ls"], ["skill", "runback-python"], ["tool", "list_openfoam_jobs", "{}"]]
            return [await desk.handle(words) for words in calls]

    tools, _, _, jobs = asyncio.run(act())
    assert "list_openfoam_jobs" in tools
    assert "Error" not in jobs
    skill = (SKILLS / "runback-python" / "SKILL.md").stat().st_size
    read, written = 3 + skill + len(jobs.encode()), len("ls" + "runback-python" + "list_openfoam_jobs {}")
    assert count(run.calls()) == Counter(calls=3, read=read, written=written, skills=skill, ssh=2)

    (request,) = run.requests()
    assert not misses(request, "The scale was off.\nResult: 3,040 Pa")
    assert len(misses(request, "The scale is fine, though theory has 3001 Pa.\nResult: 304 Pa")) == 1
    assert misses(request, "Result: 3040") == ["scale"]
