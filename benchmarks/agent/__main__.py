"""Does a model do an engineer's requests better with Runback than with a shell and ssh?

    python -m benchmarks.agent start NAME shell|runback [--requests FOLDER]... [--only NUMBER...]
    python -m benchmarks.agent score NAME [NAME]
    python -m benchmarks.agent show NAME
    python -m benchmarks.agent stop NAME

Method. Each file in requests/ holds a request, the set-up of its files, and an answer that was found without Runback.
A run gives the requests, one at a time, to one model with a fresh context. It has its own work folder, RUNBACK_HOME,
sshd and Slurm, with OpenFOAM v2412. `start` prints the model's instructions. The model acts only through one command,
which logs each call. One way has a shell with ssh. The other has Runback's skills, its MCP server, and a shell with
the `runback` command and no ssh. Both shells have a Python with NumPy, SciPy, pandas and Matplotlib. Neither way's
instructions ask to save calls or bytes.

A call is one shell script, one tool call or one file of a skill. Bytes read are the UTF-8 bytes of what comes back,
and bytes written those of what the model gave. The instructions, the requests and the answers are not counted.
Pictures from tools are counted apart. So is the tool list, which a client loads once. An answer is right if its
`Result:` line has each known number and its text matches each pattern. That check is coarse, so `score` also prints
the answers to be read.

Runback and its skills were tuned on requests 1 to 8. Requests 9 to 12 were first seen in the final run. Give those a
run of their own with `--only 9 10 11 12`, or the earlier ones pay for the skills.

It needs Linux, root, and the set-up that scripts/test.py does.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from benchmarks.agent import client, scores
from benchmarks.agent.instructions import instructions
from benchmarks.agent.runs import REQUESTS, Run, request_files
from tests.support import ROOT, eventually


def start(run: Run, way: str, requests: list[Path]) -> None:
    if run.folder.exists():
        sys.exit(f"{run.folder} exists. Choose another name.")
    if not requests:
        sys.exit("There is no such request.")
    run.create(way, requests)
    log = run.folder / "server.log"
    with log.open("wb") as output:
        command = [sys.executable, "-m", "benchmarks.agent.server", run.folder.name]
        server = subprocess.Popen(
            command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
    eventually(lambda: run.socket.exists() or server.poll() is not None, 600)
    if not run.socket.exists():
        sys.exit(log.read_text())
    print(instructions(run))


def stop(run: Run) -> None:
    if run.socket.exists():
        client.send(str(run.socket), None)
        eventually(lambda: not run.socket.exists(), 120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    starting = commands.add_parser("start")
    starting.add_argument("run", type=Run.named)
    starting.add_argument("way", choices=["shell", "runback"])
    starting.add_argument("--requests", type=Path, action="append", help="a folder to use in place of requests/")
    starting.add_argument("--only", type=int, nargs="+", help="the numbers that the requests' names start with")
    scoring = commands.add_parser("score")
    scoring.add_argument("runs", type=Run.named, nargs="+")
    scoring.add_argument("--only", type=int, nargs="+")
    for name in ("show", "stop"):
        commands.add_parser(name).add_argument("run", type=Run.named)
    args = parser.parse_args()
    match args.command:
        case "start":
            start(args.run, args.way, request_files(args.requests or [REQUESTS], args.only))
        case "score":
            scores.score(args.runs, args.only)
        case "show":
            scores.show(args.run)
        case "stop":
            stop(args.run)


if __name__ == "__main__":
    main()
