"""An MCP server on the official SDK: on stdio, or with `http` on a loopback port that it prints."""

import socket
import sys

import uvicorn
from mcp.server.mcpserver import MCPServer

server = MCPServer("wiki", log_level="ERROR")


@server.tool()
def look_up(topic: str) -> str:
    """Read the wiki."""
    return f"Notes on {topic}"


@server.tool()
def delete_page(topic: str) -> str:
    """Not on the allow list."""
    return f"Deleted {topic}"


if sys.argv[1:] == ["http"]:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    config = uvicorn.Config(server.streamable_http_app(), log_level="error")
    uvicorn.Server(config).run(sockets=[listener])
else:
    server.run()
