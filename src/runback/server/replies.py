"""Run a tool, and turn its report into a reply."""

import asyncio
import base64
import json
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import Context
from mcp.types import CallToolResult, ContentBlock, ImageContent, TextContent

from runback import calls
from runback.errors import RunbackError
from runback.report import EACH, FACE, ExitStatus, Report
from runback.server.threads import Answer, carry
from runback.server.tools import ServedTool
from runback.wording import Face, current_face, worded

_WRITING_S = 0.02
_SHOW_STRUCTURED = ("claude-code", "codex")
"""Given a structured report, these clients show it to their model in place of the short text."""


class RefusedCall(Report):
    """A call that came to no report of its tool's own kind."""

    status: str = "error"

    def exit_status(self) -> ExitStatus:
        return ExitStatus.WRONG_CALL


async def call(tool: ServedTool, arguments: dict[str, Any], ctx: Context, warnings: Sequence[str]) -> CallToolResult:
    async def progress(count: int, message: str) -> None:
        await ctx.report_progress(count, message=worded(message, _face(ctx)))

    key = repr([tool.name, {name: value for name, value in arguments.items() if name != "wait_s"}])
    answer = await carry(key, partial(_work, tool, arguments), arguments.get("wait_s") or 0, progress)
    if answer.after_reply and (task := asyncio.current_task()):
        task.add_done_callback(partial(_once_sent, answer.after_reply))
    report = answer.report.model_copy(update={"warnings": [*warnings, *answer.report.warnings]})
    return reply(report, arguments, answer.pictures, ctx)


def reply(report: Report, arguments: Mapping[str, Any], pictures: Sequence[bytes], ctx: Context) -> CallToolResult:
    current_face.set(_face(ctx))  # For this call's task only. A command may hold the server, as the Runner does.
    data = report.for_caller()
    text = model_text(report.for_model(data, arguments))
    content: list[ContentBlock] = [TextContent(type="text", text=text)]
    for picture in pictures:
        content.append(ImageContent(type="image", data=base64.b64encode(picture).decode(), mime_type="image/png"))
    each = getattr(report, "each", None)
    if each is not None and (ctx.request_context.meta or {}).get(EACH):
        data["each"] = worded([one.model_dump(mode="json", exclude_none=True) for one in each], _face(ctx))
    # A verdict against the user's code is the tool doing its job; only a call that got no verdict is an error.
    no_verdict = report.ok is False and report.exit_status() in (ExitStatus.WRONG_CALL, ExitStatus.UNREACHABLE)
    structured = None if _client_name(ctx).startswith(_SHOW_STRUCTURED) else data
    return CallToolResult(content=content, structured_content=structured, is_error=no_verdict)


def model_text(data: dict[str, Any]) -> str:
    """JSON with letters as they are. What can't be seen, such as a BOM in a key, is escaped: it may be the fault."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in text)


def _work(tool: ServedTool, arguments: dict[str, Any]) -> Answer:
    try:
        with calls.replying() as after_reply:
            report = tool.function(**arguments)
    except (RunbackError, OSError) as error:  # The SDK would keep the cause from the client.
        return Answer(RefusedCall.of_error(error))
    return Answer(report, [Path(picture).read_bytes() for picture in tool.pictures(report)], after_reply)


def _face(ctx: Context) -> Face:
    is_for_commands = (ctx.request_context.meta or {}).get(FACE) == Face.COMMANDS.value
    return Face.COMMANDS if is_for_commands else Face.TOOLS


def _client_name(ctx: Context) -> str:
    client = ctx.session.client_params
    return client.client_info.name if client else ""


def _once_sent(actions: list[Callable[[], None]], task: asyncio.Task[object]) -> None:
    """The SDK's task for a call ends once it has handed the reply to its writer."""
    if task.cancelled():
        return
    for action in actions:
        threading.Timer(_WRITING_S, action).start()
