"""An MCP server on the official SDK, for the tests in mcp.rs.

With no argument it speaks on stdio. With `http TOKEN` it prints its loopback port and serves HTTP there;
`old-http TOKEN` does the same as a server that knows only the protocol's older handshake.
"""

import os
import socket
import sys
from typing import Any

import anyio
import uvicorn
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

PAGE_SIZE = 3
ODD_NAMES = ["notes.read", "notes/read", "notes_read", "3d.view", "long" * 20]
NAMES = ["echo", "mixed", "structured", "fail", "refuse", "hang", "hanging"]
NAMES += ["variable", "pid", "exit", *ODD_NAMES]

hanging: list[None] = []


def text(value: object) -> types.TextContent:
    return types.TextContent(text=str(value))


async def list_tools(
    _: ServerRequestContext[Any], params: types.PaginatedRequestParams | None
) -> types.ListToolsResult:
    start = int(params.cursor) if params and params.cursor else 0
    end = start + PAGE_SIZE
    schema = {"type": "object", "properties": {"text": {"type": "string"}}}
    return types.ListToolsResult(
        tools=[types.Tool(name=name, description=f"Does {name}.", input_schema=schema) for name in NAMES[start:end]],
        next_cursor=str(end) if end < len(NAMES) else None,
    )


async def call_tool(_: ServerRequestContext[Any], params: types.CallToolRequestParams) -> types.CallToolResult:
    given = (params.arguments or {}).get("text", "")
    match params.name:
        case "mixed":
            return types.CallToolResult(
                content=[
                    text("one"),
                    text("two"),
                    types.ImageContent(data="cG5n", mime_type="image/png"),
                    types.ImageContent(data="c3Zn", mime_type="image/svg+xml"),
                    types.ResourceLink(name="notes", uri="notes://1"),
                ]
            )
        case "structured":
            return types.CallToolResult(content=[], structured_content={"sum": 5})
        case "fail":
            return types.CallToolResult(content=[text(f"no {given}")], is_error=True)
        case "refuse":
            raise MCPError(types.INVALID_PARAMS, f"bad {given}")
        case "hang":
            hanging.append(None)
            try:
                await anyio.sleep_forever()
            finally:
                hanging.pop()
        case "exit":
            os._exit(1)
    answers = {
        "echo": given,
        "hanging": len(hanging),
        "variable": os.environ.get(given, "unset"),
        "pid": os.getpid(),
    }
    return types.CallToolResult(content=[text(answers.get(params.name, params.name))])


server = Server("tests", on_list_tools=list_tools, on_call_tool=call_tool)


async def serve_stdio() -> None:
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def serve_http(token: str, is_old: bool) -> None:
    app = server.streamable_http_app()

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            sent = headers.get("authorization", "").removeprefix("Bearer ")
            if sent != token:
                refusal = PlainTextResponse(f"unknown token {sent}", 403)
                return await refusal(scope, receive, send)
            if is_old and headers.get("mcp-protocol-version", "") >= "2026":
                refusal = PlainTextResponse("unsupported version", 400)
                return await refusal(scope, receive, send)
        await app(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(guarded, log_level="critical")).run([listener])


if len(sys.argv) == 1:
    anyio.run(serve_stdio)
else:
    serve_http(token=sys.argv[2], is_old=sys.argv[1] == "old-http")
