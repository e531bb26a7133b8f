"""A scripted OpenAI-compatible endpoint on loopback."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from runback.runner.protocol import actions
from runback.runner.protocol.actions import Tool


@dataclass
class InBody:
    """An error that comes with HTTP 200, as a gateway sends it."""

    code: int


@contextmanager
def endpoint(monkeypatch, answer, models=("tiny",), retry_after=True, streams=None):
    """Serve `answer(prompt)`: an action, a text, its parts, an `InBody`, or an HTTP status to fail with.

    With `streams` true or false, a call of the other kind is refused. Yields the requests.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send(200 if models else 404, {"data": [{"id": name} for name in models]})

        def do_POST(self):
            requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            streaming = requests[-1].get("stream", False)
            if streams not in (None, streaming):
                return self.send(400, {"error": {"message": f"This model needs stream={streams}."}})
            reply = answer(requests[-1]["messages"][-1]["content"])
            if isinstance(reply, int):
                return self.send(reply, {"error": {"message": f"Refused {self.headers['Authorization']}"}})
            if isinstance(reply, InBody):
                error = {"error": {"code": reply.code, "message": "The provider is busy."}}
                return self.stream(error) if streaming else self.send(200, error)
            content = reply if isinstance(reply, str | list) else json.dumps(reply)
            if streaming:
                deltas = [
                    {"reasoning_content": "Hm.", "content": None},
                    {"content": content[:9]},
                    {"content": content[9:]},
                ]
                return self.stream(*({"choices": [{"delta": delta}]} for delta in deltas), {"choices": [], "usage": {}})
            return self.send(200, {"choices": [{"index": 0, "message": {"role": "assistant", "content": content}}]})

        def stream(self, *chunks):
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write("".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"]).encode())

        def send(self, status, body):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            if retry_after:
                self.send_header("Retry-After", "0.001")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        try:
            yield requests
        finally:
            server.shutdown()


def act(tool, **args):
    return {"tool": tool, "args": args, "reason": "scripted"}


def cases_in(prompt):
    rows = [json.loads(line) for line in prompt.partition("Cases now:")[2].splitlines() if line.startswith("{")]
    new = [{"case_path": path, "phase": "start", "status": None} for row in rows for path in row.get("case_paths", ())]
    return [*new, *(row for row in rows if "case_paths" not in row)]


def careful(prompt):
    """A model that makes no mistake, and knows only what the prompt tells it."""
    task, cases = json.loads(prompt.splitlines()[0].removeprefix("Task: ")), cases_in(prompt)
    going_on = [case for case in cases if case.get("ok") is not False and "case_path" in case]

    def those(*answers, phase=None):
        return [case for case in going_on if case["status"] in answers and phase in (None, case["phase"])]

    failed = any(case.get("ok") is False for case in cases)
    if not (failed and task["stop_on_failure"]):
        waiting = those(None, "uploading") or [case for case in going_on if case.get("jobs_ended_since")]
        if waiting and task["mode"] == "batch":
            return act(Tool.SUBMIT_BATCH, case_paths=[case["case_path"] for case in waiting])
        for case in waiting:
            return act(actions.MODE_TOOLS[task["mode"]][0], case_path=case["case_path"])
        for case in those("finished", "downloading") if task["download"] else ():
            return act(Tool.DOWNLOAD, remote_case_dir=case["remote_case_dir"])
        for case in those("downloaded") + those("unknown", phase="visualizing") if task["visualize"] else ():
            return act(Tool.VISUALIZE, local_path=case["local_path"])
        for case in those("submitted", "queued", "running", "unknown"):
            if task["mode"] == "batch":
                return act(Tool.MONITOR_BATCH, batch_id=case["batch_id"])
            return act(Tool.MONITOR, remote_case_dir=case["remote_case_dir"], job_id=case["job_id"])
    return (
        act(actions.FINISH, status="failed", error_summary="See the log.")
        if failed
        else act(actions.FINISH, status="success")
    )
