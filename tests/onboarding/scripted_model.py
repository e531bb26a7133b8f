"""Run an agent client against a model that makes a fixed list of tool calls. Meant for a namespace with only loopback.

    python scripted_model.py CALLS.json REQUESTS.json COMMAND...

PORT in the command or the environment becomes the model's port. The requests show what a real model would have seen.
"""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def anthropic_events(call, number, request):
    block = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": "Done."}
    if call:
        name = next(tool["name"] for tool in request["tools"] if tool["name"].rpartition("__")[2] == call[0])
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "scripted", "content": []}
    return [
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai_events(call, number, _request):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    if call:
        names = {"namespace": "mcp__runback", "name": call[0]}
        item = {"type": "function_call", "call_id": f"call_{number}", **names, "arguments": json.dumps(call[1])}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number}"}},
    ]


def main(calls_file, requests_file, *command):
    calls, requests = json.loads(Path(calls_file).read_text()), []

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            call = None
            if request.get("tools") and "count_tokens" not in self.path:  # The others ask for a title or the like.
                call = calls[len(requests)] if len(requests) < len(calls) else None
                requests.append(request)
            events = (openai_events if "responses" in self.path else anthropic_events)(call, len(requests), request)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write("".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events).encode())

        def log_message(self, *_):
            pass

    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    port = f":{server.server_port}"
    environment = {name: value.replace(":PORT", port) for name, value in os.environ.items()}
    done = subprocess.run([word.replace(":PORT", port) for word in command], env=environment, timeout=500)
    Path(requests_file).write_text(json.dumps(requests))
    return done.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
