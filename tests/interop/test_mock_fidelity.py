import os

import pytest
from mcp import Client, StdioServerParameters

from tests.support.published import program
from tests.support.rig import MCPINSPECT
from tests.support.web import listening


def started(command, *args):
    return StdioServerParameters(command=command, args=list(args), env=dict(os.environ))


@pytest.mark.anyio
async def test_an_sdk_client_cannot_tell_the_mock_from_the_recorded_filesystem_server(tmp_path):
    (folder := tmp_path / "files").mkdir()
    log = {"path": str(folder / "log.txt")}
    calls = [
        ("read_text_file", log),
        ("write_file", log | {"content": "Left Åland at dawn.\r\n"}),
        ("read_text_file", log),
        ("edit_file", log | {"edits": [{"oldText": "dawn", "newText": "dusk"}]}),
        ("read_text_file", log),
        ("list_directory", {"path": str(folder)}),
        ("directory_tree", {"path": str(folder)}),
        ("read_text_file", {}),
    ]

    async def converse(server):
        (folder / "log.txt").unlink(missing_ok=True)
        async with Client(server) as client:
            hello = client.protocol_version, client.server_info, client.server_capabilities, client.instructions
            return [hello, await client.list_tools(), *[await client.call_tool(*call) for call in calls]]

    server = [*program("mcp-server-filesystem"), str(folder)]
    real = await converse(started(*server))
    assert real[2].is_error and "dusk" in real[6].content[0].text
    assert await converse(started(*MCPINSPECT, "proxy", "--record", "r.jsonl", "--", *server)) == real
    assert await converse(started(*MCPINSPECT, "serve", "r.jsonl")) == real
    with listening("serve", "r.jsonl") as mock:
        assert await converse(mock.url) == real
    assert list(folder.iterdir()) == []
