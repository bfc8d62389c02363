"""Call a stdio MCP server with the official SDK: sdk_client.py CALLS PROGRAM [ARGUMENT...]."""

import asyncio
import json
import os
import sys

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.types import TextContent


async def main(calls: str, program: str, *arguments: str) -> None:
    ours = {name: os.environ[name] for name in ("RECKON_NOW", "RECKON_LEDGER")}
    server = StdioServerParameters(command=program, args=list(arguments), env=ours)
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        tools = [tool.name for tool in (await session.list_tools()).tools]
        results = []
        for name, values in json.loads(calls):
            result = await session.call_tool(name, values)
            parts = [part for part in result.content if isinstance(part, TextContent)]
            results.append({"failed": result.is_error, "text": parts[0].text})
    print(json.dumps({"tools": tools, "results": results}))


asyncio.run(main(*sys.argv[1:]))
