"""Wrapped entries, started as a desktop client would: from the root, with only the entry's own variables."""

import json
import os
import socket
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters

from tests.client.configs.examples import TOKEN, command, write

pytestmark = [pytest.mark.anyio, pytest.mark.skipif(os.name == "nt", reason="starts programs with `env -i`")]

SERVER = """
import os, sys, uvicorn
from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("shop", log_level="ERROR")

@server.tool()
def credential(context: Context) -> str:
    request = context.request_context.request
    return request.headers["X-Shop"] if request else os.environ["SHOP"]

if sys.argv[1:]:
    uvicorn.run(server.streamable_http_app(), fd=int(sys.argv[1]), log_level="error")
else:
    server.run()
"""


async def check_launch(entry, tmp_path):
    file = write(tmp_path / "my.json", json.dumps({"mcpServers": {"shop": entry}}))
    command("wrap", "shop", "--config", file, "--lock", "my pins.lock")
    wrapped = json.loads(file.read_text())["mcpServers"]["shop"]
    variables = [f"{name}={value}" for name, value in wrapped["env"].items()]
    words = ["-i", *variables, wrapped["command"], *wrapped["args"]]
    async with Client(StdioServerParameters(command="env", args=words, cwd="/")) as client:
        assert (await client.call_tool("credential")).content[0].text == TOKEN
    pins = (tmp_path / "my pins.lock").read_text()
    assert '"shop"' in pins and '"credential"' in pins
    assert any(b"credential" in path.read_bytes() for path in (tmp_path / "state").rglob("*") if path.is_file())


async def test_a_wrapped_command_runs_and_is_pinned_and_recorded(tmp_path):
    await check_launch({"command": sys.executable, "args": ["-c", SERVER], "env": {"SHOP": TOKEN}}, tmp_path)


async def test_a_wrapped_url_is_reached_with_its_headers(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = subprocess.Popen([sys.executable, "-c", SERVER, str(listener.fileno())], pass_fds=[listener.fileno()])
        try:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
            await check_launch({"type": "http", "url": url, "headers": {"X-Shop": TOKEN}}, tmp_path)
        finally:
            server.kill()
            server.wait()
