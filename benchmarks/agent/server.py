"""The process behind a run. It holds the cluster and the MCP session, and carries out and logs the model's calls."""

import asyncio
import base64
import json
import subprocess
import sys
import tempfile
import time
from contextlib import AsyncExitStack, suppress

from mcp import Client, StdioServerParameters
from mcp.types import ImageContent, TextContent

from benchmarks.agent.instructions import SKILLS
from benchmarks.agent.runs import HERE, Call, Request, Run
from benchmarks.agent.shell import CALL_SECONDS, Shell, install_python, install_runback, user_environment
from tests.cluster.daemons import running_cluster
from tests.cluster.fixtures import Site
from tests.openfoam import setup_lines
from tests.support import RUNBACK

LIFETIME_SECONDS = 4 * 3600


class Desk:
    def __init__(self, run: Run, shell: Shell, mcp: Client | None) -> None:
        self._run, self._shell, self._mcp = run, shell, mcp
        self._waiting = run.requests()
        self._current: Request | None = None

    async def handle(self, words: list[str]) -> str:
        command, *arguments = words or [""]
        call = Call(self._current.name if self._current else "", command, " ".join(arguments))
        started = time.monotonic()
        try:
            call.read = await self._carry_out(call, words)
        except Exception as error:  # A client shows the model a failed call too.
            call.read = f"{type(error).__name__}: {error}"
        call.seconds = round(time.monotonic() - started, 1)
        self._run.log(call)
        return "\n".join([call.read, *(f"[picture: {path}]" for path in call.pictures)])

    async def _carry_out(self, call: Call, words: list[str]) -> str:
        match words:
            case ["next"]:
                return self._next()
            case ["answer", _, *_] if self._current:
                self._current = None
                return "Sent."
            case ["sh", script]:
                output, call.ssh = await asyncio.to_thread(self._shell.run, script)
                return output
            case ["skill", name, *file] if self._mcp:
                return _skill(name, *file)
            case ["tools"] if self._mcp:
                return await _tool_list(self._mcp)
            case ["tool", name, arguments] if self._mcp:
                return await self._tool(self._mcp, name, arguments, call)
        return "That is not a command here, or there is no request to answer."

    def _next(self) -> str:
        if self._current:
            return f"This one still needs your answer:\n{self._current.ask}"
        if not self._waiting:
            return "There are no more requests."
        script = f". {self._run.openfoam}\n. {HERE}/setup.sh\nset -e\n{self._waiting[0].setup}"
        script += "\nfind . -exec touch -d '1 day ago' {} +"  # The files' times must not show which were edited.
        if subprocess.run(["bash", "-c", script], cwd=self._run.work).returncode:
            return "The next request could not be set up. Stop here, and say so."
        self._current = self._waiting.pop(0)
        return self._current.ask

    async def _tool(self, mcp: Client, name: str, arguments: str, call: Call) -> str:
        async with asyncio.timeout(CALL_SECONDS):
            reply = await mcp.call_tool(name, json.loads(arguments.strip() or "{}"))
        for part in reply.content:
            if isinstance(part, ImageContent):
                number = len(list(self._run.pictures.iterdir())) + 1
                picture = self._run.pictures / f"{number}.{part.mime_type.partition('/')[2]}"
                picture.write_bytes(base64.b64decode(part.data))
                call.pictures.append(str(picture))
        return "\n".join(part.text for part in reply.content if isinstance(part, TextContent))


def _skill(name: str, file: str = "SKILL.md") -> str:
    path = (SKILLS / name / file).resolve()
    return path.read_text() if path.is_relative_to(SKILLS) and path.is_file() else "There is no such skill or file."


async def _tool_list(mcp: Client) -> str:
    """What a client puts before the model: the server's instructions, and each tool's name, description and schema."""
    lines = [mcp.instructions or ""]
    for tool in (await mcp.list_tools()).tools:
        lines += [f"{tool.name}: {tool.description}", json.dumps(tool.input_schema, separators=(",", ":"))]
    return "\n".join(lines)


async def listen(run: Run, desk: Desk) -> None:
    stopped = asyncio.Event()

    async def reply(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if (words := json.loads(await reader.read())) is None:
            stopped.set()
        else:
            writer.write((await desk.handle(words)).encode())
        writer.close()

    server = await asyncio.start_unix_server(reply, run.socket)
    with suppress(TimeoutError):
        await asyncio.wait_for(stopped.wait(), LIFETIME_SECONDS)
    server.close()


async def serve(run: Run) -> None:
    install_python(run)
    run.openfoam.write_text(f'{setup_lines("v2412")}\nexport FOAM_TUTORIALS="$WM_PROJECT_DIR/tutorials"\n')
    run.command.write_text(f'#!/bin/sh\nexec {sys.executable} -IS {HERE}/client.py {run.socket} "$@"\n')
    run.command.chmod(0o755)
    tempfile.tempdir = str(run.folder)  # The cluster's keys and state go there too.
    async with AsyncExitStack() as stack:
        stack.callback(run.socket.unlink, missing_ok=True)
        cluster = stack.enter_context(running_cluster())
        shell = Shell(run, cluster.ssh_config)
        stack.callback(shell.end)
        mcp = None
        if run.way == "runback":
            Site(cluster, run.remote, run.home / "config.toml").configure(setup=f"source {run.openfoam}")
            install_runback(run)
            environment = {**user_environment(run), "RUNBACK_HOME": str(run.home)}
            program, *arguments = [*RUNBACK, "mcp"]
            server = StdioServerParameters(command=program, args=arguments, env=environment, cwd=run.work)
            mcp = await stack.enter_async_context(Client(server))
        await listen(run, Desk(run, shell, mcp))


if __name__ == "__main__":
    asyncio.run(serve(Run.named(sys.argv[1])))
