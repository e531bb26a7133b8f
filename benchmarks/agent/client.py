"""The model's one command: client.py SOCKET COMMAND [ARGUMENT]... It imports little, so that it starts at once."""

import json
import socket
import sys


def send(address: str, words: list[str] | None) -> bytes:
    """None ends the run."""
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        server.sendall(json.dumps(words).encode())
        server.shutdown(socket.SHUT_WR)
        return server.makefile("rb").read()


if __name__ == "__main__":
    words = sys.argv[2:]
    if words in (["sh"], ["answer"]) or (words[:1] == ["tool"] and len(words) == 2):
        words.append(sys.stdin.buffer.read().decode(errors="replace"))
    sys.stdout.buffer.write(send(sys.argv[1], words) + b"\n")
