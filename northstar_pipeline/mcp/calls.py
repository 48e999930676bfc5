"""What every tool call shares: the user, the project, a worker thread, progress, errors and the cap on the reply."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

from anyio import create_task_group, from_thread, to_thread
from mcp.server.mcpserver import Context
from mcp.types import CallToolResult, TextContent

from northstar_pipeline.mcp.arguments import Project
from northstar_pipeline.mcp.caps import as_text, capped
from northstar_pipeline.model.people import User
from northstar_pipeline.model.remedies import with_remedies
from northstar_pipeline.service import documents
from northstar_pipeline.service.caller import Caller, Progress, require_project
from northstar_pipeline.service.documents import Document
from northstar_pipeline.workspace.faults import as_northstar_error
from northstar_pipeline.workspace.workspace import Workspace

Tool = Callable[..., Document]


@dataclass(frozen=True)
class Host:
    """What the tools serve. `identify` gets each call's headers, so a lost right or token holds at once."""

    workspace: Workspace
    project: str
    identify: Callable[[Mapping[str, str]], User]

    def caller(self, headers: Mapping[str, str], project: str | None, progress: Progress) -> Caller:
        user = self.identify(headers)
        self.workspace.reload_settings()
        return Caller(self.workspace, user, require_project(self.workspace, project or self.project), "mcp", progress)


def handler(host: Host, tool: Tool) -> Callable[..., Awaitable[CallToolResult]]:
    """The tool as the SDK calls it: with its own arguments and `project`, in place of the caller."""

    async def handle(context: Context, project: str | None, **arguments: Any) -> CallToolResult:
        steps = count(1)

        def progress(what: str, done: int, total: int) -> None:
            # The protocol wants a number that only rises, and `done` starts again with each phase.
            from_thread.run_sync(reports.start_soon, context.report_progress, next(steps), None, what)

        def work() -> CallToolResult:
            try:
                return _result(tool(host.caller(context.headers or {}, project, progress), **arguments))
            except Exception as error:  # noqa: BLE001 - the assistant gets a message, never a traceback
                return _result(documents.error(as_northstar_error(error, host.workspace.home)))

        async with create_task_group() as reports:
            result = await to_thread.run_sync(work)
        return result  # noqa: RET504 - to mypy, a task group may swallow an error and fall through

    _, *own = inspect.signature(tool).parameters.values()
    parameters = [
        inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=Context),
        *own,
        inspect.Parameter("project", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Project),
    ]
    handle.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    handle.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return handle


def _result(document: Document) -> CallToolResult:
    """Wrap a document as a tool's reply. A dataset's own `error` comes with its name, and is no failure of the call."""
    failed = document.keys() == {"error"} or document.get("ok") is False or document.get("valid") is False
    reply = capped(with_remedies(document))
    return CallToolResult(content=[TextContent(text=as_text(reply))], structured_content=reply, is_error=failed)
