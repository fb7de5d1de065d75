"""Batches, cancellation, questions from the server, calls in several legs, tasks and frames beyond the limit."""

import json

import pytest

from mcpinspect.proxy.call import NEVER
from mcpinspect.proxy.gate import MAX_WAITING
from mcpinspect.wire import eras
from mcpinspect.wire.framing import Framer
from tests.proxy.scene import POISONED, RENAMED, SEARCH, STOCK, WIDENED, Scene, line, words
from tests.support.rig import text


@pytest.fixture(params=[False, True], ids=["legacy", "modern"])
def scene(request):
    return Scene(request.param)


def test_a_batch_loses_only_its_drifted_calls(scene):
    scene.tools[0] = RENAMED
    batch = [scene.call_of("search"), scene.request("ping"), scene.call_of("stock")]
    scene.from_client(batch)
    scene.serve_one()
    assert scene.inbox == batch[1:]
    [refusal] = json.loads(scene.client_bytes[0])
    assert (refusal["id"], refusal["result"]["isError"]) == (1, True)


def test_a_list_inside_a_batch_of_replies_is_checked(scene):
    scene.from_client([scene.request("ping"), scene.request("tools/list")])
    scene.from_server([{"id": 1, "result": {}}, {"id": 2, "result": {"tools": [POISONED]}}])
    assert [reply["result"] for reply in json.loads(scene.client_bytes[0])] == [{}, {"tools": [SEARCH]}]


@pytest.mark.parametrize(
    "call",
    [
        b'\xef\xbb\xbf{"id":1,"method":"tools/call","params":{"name":"search"}}\r\n',
        b'{"id":1,"method":"tools\\/call","params":{"name":"s\\u0065arch","arguments":{"a":"\\ud800","b":NaN}}}\n',
        b'{"id":1,"method":"tools/call","params":{"name":"search","arguments":%b}}\n' % (b"[" * 9999 + b"]" * 9999),
        b'{"method":"tools/call","params":{"name":"search"}}\n',
    ],
    ids=["bom", "escapes", "deep", "no id"],
)
def test_an_oddly_written_call_is_still_gated(scene, call):
    scene.tools[0] = RENAMED
    scene.from_client(call)
    scene.serve()
    assert [request["method"] for request in scene.server_got] == ["tools/list"]


@pytest.mark.parametrize("held", [False, True])
def test_a_cancelled_call_is_never_sent_or_answered(scene, held):
    scene.tools[0] = WIDENED if held else SEARCH
    id = scene.hold("search") if held else scene.from_client(scene.call_of("search"))
    scene.cancel(id)
    scene.decide("accept", "search", scene.tools[0])
    assert [request["method"] for request in scene.server_got] == ["tools/list"]
    assert (scene.reply(id), scene.gate.has_waiting_calls) == (None, False)


def test_cancelling_a_sent_call_reaches_the_server(scene):
    id = scene.from_client(scene.call_of("stock"))
    scene.serve_one()
    scene.cancel(id)
    assert scene.inbox[-1]["method"] == eras.CANCELLED
    assert not scene.gate.has_open_calls


def test_the_servers_questions_and_their_answers_pass_while_a_call_is_held():
    scene = Scene()
    scene.tools[0] = RENAMED
    id = scene.hold("search")
    question, answer = {"id": id, "method": "roots/list"}, {"id": id, "result": {"roots": []}}
    scene.from_server(question)
    scene.from_client(answer)
    assert (scene.client_got, scene.inbox, scene.gate.has_waiting_calls) == ([question], [answer], True)


def test_every_leg_of_a_call_is_gated():
    scene = Scene(modern=True)
    id = scene.from_client(scene.call_of("search", query="boots"))
    scene.serve_one()
    more = {"resultType": "input_required", "requestState": "s1"}
    scene.answer(scene.inbox.pop()["id"], more)
    assert scene.reply(id)["result"] == more
    scene.tools[0] = RENAMED
    assert scene.ask(scene.request("tools/call", name="search", requestState="s1"))["result"]["isError"]
    assert len(scene.sent()) == 1


def test_a_refused_task_gets_a_protocol_error_and_running_tasks_go_on():
    scene = Scene()
    scene.tools[0] = RENAMED
    error = scene.ask(scene.request("tools/call", name="search", task={"ttl": 1000}))["error"]
    assert not -32768 <= error["code"] <= -32000
    assert "contract changed" in error["message"]
    assert words(scene.ask(scene.request("tasks/result", taskId="t1"))) == "ok"


def test_waiting_calls_fill_the_gate_and_free_it_again():
    scene = Scene()
    for _ in range(MAX_WAITING + 1):
        scene.from_client(scene.call_of("stock"))
    assert scene.gate.is_full
    scene.serve()
    assert not scene.gate.is_full


@pytest.mark.parametrize(
    ("sender", "message", "told"),
    [
        ("client", {"id": 4, "method": "tools/call", "params": {"name": "x" * 2000}}, "client_got"),
        ("client", {"id": 4, "result": text("x" * 2000)}, "server_got"),
        ("server", {"result": text("x" * 2000), "jsonrpc": "2.0", "id": 4}, "client_got"),
        ("server", {"id": 4, "method": "sampling/createMessage", "params": text("x" * 2000)}, "server_got"),
    ],
)
def test_whoever_would_wait_for_an_oversize_frame_gets_an_error(sender, message, told):
    scene = Scene(recheck=NEVER)
    getattr(scene.gate, f"from_{sender}")(Framer(1000).feed(line(message)), scene.now)
    scene.collect()
    [error] = getattr(scene, told)
    assert (error["id"], len(scene.client_got + scene.server_got)) == (4, 1)
    assert "limit" in error["error"]["message"]


def test_an_oversize_list_fails_the_check(scene):
    id = scene.from_client(scene.call_of("stock"))
    listing = line({"id": scene.inbox.pop()["id"], "result": {"tools": [STOCK] * 50}})
    scene.gate.from_server(Framer(1000).feed(listing), scene.now)
    scene.collect()
    assert "limit" in words(scene.reply(id))


@pytest.mark.parametrize("depth", [150, 450, 5000])
def test_a_deeply_nested_definition_is_compared_without_failing(scene, depth):
    id = scene.from_client(scene.request("tools/list"))
    schema = b'{"items":' * depth + b"{}" + b"}" * depth
    scene.from_server(b'{"id":%d,"result":{"tools":[{"name":"search","inputSchema":%b}]}}\n' % (id, schema))
    assert scene.reply(id)["result"]["tools"] == [SEARCH]
