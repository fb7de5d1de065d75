import asyncio
import concurrent.futures
import json
import logging
import re
import socket
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any

import anyio
import fastmcp
import httpx2
import pytest
import requests
from mcp import Client, MCPError, StdioServerParameters
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent
from pydantic import BaseModel, Field

from mcpinspect.guard import guarded, refuse_unknown_arguments

pytestmark = pytest.mark.anyio

NOTHING = "The tool ran and returned nothing."
SECRET = "ghp_" + "a1B2" * 9


class Order(BaseModel):
    quantity: int = Field(gt=0)


@pytest.fixture(params=["mcp", "fastmcp"])
def server(request):
    return MCPServer("shop") if request.param == "mcp" else fastmcp.FastMCP("shop", mask_error_details=True)


@pytest.fixture(params=["sync", "async"])
def guard(request):
    """`guarded`, for a handler written without arguments and sync, that is then run either way."""

    def apply(body, **options):
        def tool():
            return body()

        async def async_tool():
            return body()

        async_tool.__name__ = "tool"
        return guarded(**options)(tool if request.param == "sync" else async_tool)

    return apply


@pytest.fixture
def logged(capsys):
    def lines():
        out, err = capsys.readouterr()
        assert out == ""
        return [json.loads(line) for line in err.splitlines() if line.startswith('{"time"')]

    return lines


def connect(server, **options):
    """The SDK's client, which also checks each result against the tool's output schema."""
    return Client(server if isinstance(server, MCPServer) else server._mcp_server, **options)


async def call(server, handler, **arguments):
    server.tool()(handler)
    async with connect(server) as client:
        return await client.call_tool(handler.__name__, arguments)


def text(result):
    return "".join(block.text for block in result.content)


def raising(*errors):
    """Raises each error in turn, and then works."""
    pending = list(errors)

    def body():
        if pending:
            raise pending.pop(0)
        return "done"

    return body


def context_of(server):
    return Context if isinstance(server, MCPServer) else fastmcp.Context


async def test_definitions_and_healthy_results_are_unchanged(server):
    async def seen_by_client(server, decorate):
        def search(query: Annotated[str, Field(description="Words")], since: date | None = None) -> list[Order]:
            """Finds orders."""
            return [Order(quantity=len(query))]

        async def place(order: Order, context: context_of(server)) -> Order:
            return order

        for handler in (search, place):
            server.tool()(decorate(handler))
        async with connect(server) as client:
            found = await client.call_tool("search", {"query": "ab", "since": "2027-01-01"})
            placed = await client.call_tool("place", {"order": {"quantity": 2}})
            assert not found.is_error and not placed.is_error
            return (await client.list_tools()).tools, found, placed

    refuse_unknown_arguments(server)
    plain = await seen_by_client(type(server)("shop"), lambda handler: handler)
    assert await seen_by_client(server, guarded(reconnect=print, retries=1, timeout=5)) == plain


async def test_a_lost_connection_is_rebuilt_but_the_call_is_not_repeated(server, guard, logged):
    rebuilt = []
    body = raising(ConnectionResetError("db.internal:5432"))
    result = await call(server, guard(body, reconnect=lambda: rebuilt.append(1)))
    assert result.is_error and "Temporary failure" in text(result) and "db.internal" not in text(result)
    assert rebuilt == [1]
    assert [(line["outcome"], line["attempts"], line["kind"]) for line in logged()] == [("failure", 1, "connection")]


@pytest.mark.parametrize("get", [httpx2.get, requests.get, urllib.request.urlopen])
@pytest.mark.parametrize("listening", [False, True])
def test_http_clients_errors_are_temporary(get, listening, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as back_end:
        back_end.bind(("127.0.0.1", 0))
        if listening:
            back_end.listen()
        tool = guarded(lambda: get(f"http://127.0.0.1:{back_end.getsockname()[1]}", timeout=0.05))
        with pytest.raises(ToolError, match="timed out" if listening else "Temporary failure"):
            tool()


@pytest.mark.parametrize(("status", "said"), [(429, "Temporary failure.*HTTP 429"), (401, "fault in the server")])
def test_a_busy_service_is_temporary_without_a_reconnect(status, said):
    rebuilt = []
    error = urllib.error.HTTPError("http://shop.example", status, "No", {}, None)
    with pytest.raises(ToolError, match=said):
        guarded(reconnect=lambda: rebuilt.append(1))(raising(error))()
    assert not rebuilt


async def test_retries_back_off_and_cover_the_authors_types(server, guard, logged):
    body = raising(KeyError("pool closed"), ExceptionGroup("", [TimeoutError()]))
    assert text(await call(server, guard(body, retries=2, temporary=KeyError))) == "done"
    (line,) = logged()
    assert (line["outcome"], line["attempts"]) == ("retried", 3) and line["latency_ms"] >= 300


async def test_retries_end_and_a_failed_reconnect_is_logged(server, guard, logged):
    async def reconnect():
        sys.exit("still down")

    result = await call(server, guard(raising(*[ConnectionError()] * 3), retries=1, reconnect=reconnect))
    (line,) = logged()
    assert result.is_error and (line["outcome"], line["attempts"]) == ("failure", 2)
    assert "still down" in line["reconnect_error"]


async def test_concurrent_failures_of_several_tools_reconnect_once(server):
    rebuilt, all_in = [], threading.Barrier(8, timeout=10)

    def query():
        if not rebuilt:
            all_in.wait()
            raise ConnectionError
        return "done"

    def reconnect():
        time.sleep(0.02)
        rebuilt.append(1)

    @server.tool()
    @guarded(reconnect=reconnect, retries=1)
    def first():
        return query()

    @server.tool()
    @guarded(reconnect=reconnect, retries=1)
    async def second():
        return await anyio.to_thread.run_sync(query)

    async with connect(server) as client:
        results = await asyncio.gather(*(client.call_tool(name) for name in ["first", "second"] * 4))
    assert [text(result) for result in results] == ["done"] * 8 and rebuilt == [1]


async def test_timeouts_answer_stuck_handlers(server):
    release = threading.Event()

    @guarded(timeout=0.05)
    def stuck():
        release.wait(30)

    @guarded(timeout=0.05)
    async def stuck_async():
        await anyio.sleep_forever()

    for handler in (stuck, stuck_async):
        result = await call(server, handler)
        assert result.is_error and "timed out" in text(result) and "may already have happened" in text(result)
    release.set()


async def test_a_sync_handler_with_a_timeout_can_still_report_progress(server):
    @server.tool()
    @guarded(timeout=10)
    def work(context: context_of(server)):
        anyio.from_thread.run(context.report_progress, 1, 2)
        return "done"

    async with connect(server) as client:
        assert text(await client.call_tool("work")) == "done"


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        (lambda day: date.fromisoformat(day), "Invalid argument `day`: Invalid isoformat string: 'soon'."),
        (lambda day: json.loads(day), "Invalid argument `day`: Expecting value"),
        (lambda day: Order(quantity=0), "`quantity`: Input should be greater than 0"),
        (
            lambda day: raising(ValueError("limit must be 1 to 50"))(),
            "Invalid argument `limit`: limit must be 1 to 50.",
        ),
        (lambda day: json.loads("<html>"), "fault in the server"),
    ],
)
async def test_bad_arguments_are_named_with_what_was_expected(mistake, said, server):
    @guarded(retries=3)
    def book(day: str, limit: int):
        return mistake(day)

    result = await call(server, book, day="soon", limit=99)
    assert result.is_error and said in text(result)


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
async def test_unknown_arguments_are_refused_with_the_nearest_name(mode, server, logged):
    refuse_unknown_arguments(server)

    @server.tool()
    def search(query: str = "everything") -> str:
        return query

    async with connect(server, mode=mode) as client:
        refused = await client.call_tool("search", {"querry": "boots"})
        assert refused.is_error and "Unknown argument `querry`. Did you mean `query`?" in text(refused)
        assert text(await client.call_tool("search", {"query": "boots"})) == "boots"
        assert "Unknown tool" in text(await client.call_tool("other", {"a": 1}))
    assert [(line["tool"], line["attempts"]) for line in logged()] == [("search", 0)]


@pytest.mark.parametrize("timeout", [None, 5])
@pytest.mark.parametrize("error", [KeyError("private"), SystemExit("private"), asyncio.CancelledError("private")])
async def test_anything_else_gets_a_reference_to_the_log(error, timeout, server, guard, logged):
    server.tool()(guard(raising(error), timeout=timeout))
    async with connect(server) as client:
        result = await client.call_tool("tool")
        (line,) = logged()
        assert result.is_error and line["ref"] in text(result) and "private" not in text(result)
        assert "Traceback" in line["traceback"] and "private" in line["traceback"]
        assert text(await client.call_tool("tool")) == "done"


async def test_secrets_reach_neither_the_client_nor_the_log(server, monkeypatch, capsys):
    monkeypatch.setenv("SHOP_PASSWORD", "from-env-77")

    @guarded
    def login(user: str, api_key: str):
        raise ValueError(f"user is locked; tried {api_key}, from-env-77 and {SECRET}")

    result = await call(server, login, user="ann", api_key="given-1234")
    everything = text(result) + capsys.readouterr().err
    assert "user is locked" in text(result) and '"user":"ann"' in everything
    assert not any(secret in everything for secret in ("given-1234", "from-env-77", SECRET))


async def test_the_frameworks_own_errors_pass_through(server, guard):
    own = ToolError if isinstance(server, MCPServer) else fastmcp.exceptions.ToolError
    result = await call(server, guard(raising(ExceptionGroup("", [own("Order 17 is closed")]))))
    assert result.is_error and "Order 17 is closed" in text(result)


async def test_protocol_errors_pass_through(guard):
    server = MCPServer("shop")
    server.tool()(guard(raising(MCPError(-32042, "Sign in first"))))
    async with connect(server) as client:
        with pytest.raises(MCPError, match="Sign in first"):
            await client.call_tool("tool")


async def test_real_cancellation_passes_through(logged):
    @guarded(retries=3, timeout=30)
    async def wait():
        await anyio.sleep_forever()

    @guarded
    def wait_in_thread():
        anyio.from_thread.run(anyio.sleep_forever)

    with anyio.move_on_after(0.01) as scope:
        await wait()
    task = asyncio.create_task(wait())
    await anyio.sleep(0.01)
    task.cancel()
    await asyncio.wait([task])
    with anyio.move_on_after(0.2), pytest.raises((asyncio.CancelledError, concurrent.futures.CancelledError)):
        await anyio.to_thread.run_sync(wait_in_thread)
    assert scope.cancelled_caught and task.cancelled()
    assert [line["kind"] for line in logged()] == ["cancelled"] * 3


UNANNOTATED = "unannotated"


@pytest.mark.parametrize(
    ("annotation", "value", "is_error"),
    [
        *((UNANNOTATED, value, False) for value in (None, " \n", [], [""], b"", TextContent(type="text", text=""))),
        (Any, None, False),
        (None, None, False),
        (str, "\u200b ", False),
        (str, None, False),
        (str | None, None, False),
        (Annotated[str, Field(max_length=3)], "", False),
        (int | None, None, False),
        (Order | None, None, False),
        (dict[str, int] | None, None, False),
        (list[str], [], False),
        (list[Order], [], False),
        (list, [], False),
        (list[TextContent], [TextContent(type="text", text=" ")], False),
        (CallToolResult, CallToolResult(content=[]), False),
        (int, None, True),
        (list[str], None, True),
        (dict[str, int], None, True),
        (Order, None, True),
    ],
    ids=repr,
)
async def test_nothing_is_said_in_words_that_fit_the_output_schema(annotation, value, is_error, server):
    def tool():
        return value

    if annotation is not UNANNOTATED:
        tool.__annotations__["return"] = annotation
    result = await call(server, guarded(tool))
    assert result.is_error == is_error
    assert NOTHING in text(result) if is_error else text(result) == NOTHING


async def test_fastmcps_own_empty_result_is_put_in_words():
    @guarded
    def tool():
        return fastmcp.tools.ToolResult(content=[])

    assert text(await call(fastmcp.FastMCP("shop"), tool)) == NOTHING


async def test_methods_and_postponed_annotations_work(server, logged):
    class Shop:
        @guarded
        def find(self, since: "date") -> "Order | None":
            return Order(quantity=since.day) if since.day > 1 else None

    server.tool()(Shop().find)
    async with connect(server) as client:
        assert text(await client.call_tool("find", {"since": "2027-01-01"})) == NOTHING
        found = await client.call_tool("find", {"since": "2027-01-04"})
    assert found.structured_content == {"result": {"quantity": 4}}
    assert logged()[0]["arguments"] == {"since": "2027-01-01"}


@pytest.mark.parametrize("value", [0, False, {}, [0], "0", CallToolResult(content=[], structured_content={"n": 0})])
def test_falsy_answers_are_answers(value):
    assert guarded(lambda: value)() is value


async def test_each_call_logs_one_line_of_json(server, logged, caplog):
    @guarded
    def place(order: Order, day: date, tags: list[str], context: context_of(server)):
        tags.clear()
        return "placed"

    with caplog.at_level(logging.INFO):
        await call(server, place, order={"quantity": 2}, day="2027-01-04", tags=["100%s\n\x1b"])
    (line,) = logged()
    assert datetime.fromisoformat(line.pop("time")).tzinfo and line.pop("latency_ms") >= 0
    arguments = {"order": {"quantity": 2}, "day": "2027-01-04", "tags": ["100%s\n\x1b"], "context": "<Context>"}
    assert line == {"tool": "place", "arguments": arguments, "attempts": 1, "outcome": "success"}


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: guarded(retries=-1),
        lambda: guarded(timeout=0),
        lambda: guarded(reconnect="db"),
        lambda: guarded(temporary=[KeyError()]),
        lambda: guarded(lambda: (yield)),
        lambda: guarded(fastmcp.FastMCP().tool(raising())),
    ],
)
def test_misuse_is_refused_at_once(misuse):
    with pytest.raises((TypeError, ValueError), match=r"retries|timeout|reconnect|temporary|generator|under the tool"):
        misuse()


DOOMED = """
import sys
from contextlib import asynccontextmanager
from mcpinspect.guard import FatalError, guarded

framework, where = sys.argv[1:]
if framework == "mcp":
    from mcp.server.mcpserver import MCPServer as Server
else:
    from fastmcp import FastMCP as Server

def need_settings(place):
    if place == where:
        raise FatalError("SHOP_URL is not set")

@asynccontextmanager
async def lifespan(server):
    need_settings("lifespan")
    yield

need_settings("import")
server = Server("shop", lifespan=lifespan)

@server.tool()
@guarded
def tool():
    need_settings("handler")

server.run(**({"show_banner": False} if framework == "fastmcp" else {}))
"""


@pytest.mark.parametrize(
    ("framework", "where"),
    [("mcp", "import"), ("mcp", "lifespan"), ("mcp", "handler"), ("fastmcp", "lifespan"), ("fastmcp", "handler")],
)
def test_a_fatal_error_ends_the_process_while_its_input_is_still_open(framework, where):
    meta = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "tool", "_meta": meta}}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", DOOMED, framework, where], text=True, **pipes) as process:
        if where == "handler":
            print(json.dumps(request), file=process.stdin, flush=True)
        assert process.wait(30) == 1
        line = json.loads(process.stderr.read().splitlines()[-1])
        assert line["kind"] == "fatal" and "SHOP_URL is not set" in line["error"]
        assert process.stdout.read() == ""


def test_the_guard_imports_nothing_of_the_inspector():
    script = "import sys, mcpinspect.guard; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {name.split(".")[1] for name in modules if name.startswith("mcpinspect.")} == {"guard", "text"}
    assert not {"textual", "fastmcp"} & set(modules)


async def test_the_manuals_example_answers_as_the_manual_says(tmp_path):
    page = (Path(__file__).parents[1] / "docs/cures.md").read_text()
    (tmp_path / "shop.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    (tmp_path / "orders").mkdir()
    (tmp_path / "orders/17.txt").write_text("Shipped on Monday")
    (tmp_path / "orders/18.txt").write_text("")
    rows = re.findall(r"^\| `(\{.*\})` \| (true|false) \| (.*) \|$", page, re.MULTILINE)
    assert len(rows) == 5
    shop = StdioServerParameters(command=sys.executable, args=["shop.py"], env={"ORDERS": "orders"}, cwd=tmp_path)
    async with Client(shop) as client:
        for arguments, is_error, said in rows:
            result = await client.call_tool("order_notes", json.loads(arguments))
            assert result.is_error == json.loads(is_error) and said.partition("…")[0] in text(result)
