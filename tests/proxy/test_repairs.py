import pytest

from mcpinspect.proxy import wording
from mcpinspect.proxy.repairs import PATIENCE
from mcpinspect.wire import eras
from tests.proxy.scene import Scene, line, words
from tests.support.rig import text

FAILURE = "Error: API rate limit exceeded (HTTP 429)"


@pytest.fixture(params=[False, True], ids=["legacy", "modern"])
def scene(request):
    return Scene(request.param, repair=True, timeout=5)


def sent_call(scene, **params):
    scene.from_client(scene.request("tools/call", name="stock", arguments={"sku": "a"}, **params))
    scene.serve_one()
    return scene.inbox.pop()["id"]


def repaired(scene, result):
    scene.answer(id := sent_call(scene), result)
    return scene.reply(id)["result"]


def test_is_off_by_default():
    scene = Scene()
    assert repaired(scene, text(FAILURE)) == text(FAILURE)
    assert words(scene.call("stock", skew=1)) == "ok"
    id = sent_call(scene)
    scene.wait(10_000)
    assert scene.reply(id) is None


def test_flags_a_sure_failure_and_records_both_results(scene):
    assert repaired(scene, text(FAILURE)) == text(FAILURE, isError=True)
    (_, server, original), (_, gate, instead) = scene.recorded[-2:]
    assert (b'"server"' in server, b"isError" in original.data) == (True, False)
    assert (b'"repair"' in gate, b"isError" in instead.data) == (True, True)


def test_a_structured_failure_moves_into_text(scene):
    result = repaired(scene, {"content": [], "structuredContent": {"success": False, "error": FAILURE}})
    assert result["isError"]
    assert FAILURE in result["content"][0]["text"]
    assert "structuredContent" not in result


@pytest.mark.parametrize("blank", [{"content": []}, text(" \n"), text("null"), None])
def test_replaces_a_blank(scene, blank):
    assert repaired(scene, blank) == text(wording.RETURNED_NOTHING)


@pytest.mark.parametrize(
    "result",
    [
        text("12 in stock"),
        text("[]"),
        text("", isError=True),
        text("The log says: error rate is 2%"),
        {"resultType": "input_required", "requestState": "s"},
        {"resultType": "task", "taskId": "t"},
        {"task": {"taskId": "t", "status": "working"}},
    ],
)
def test_other_results_pass_byte_for_byte(scene, result):
    scene.from_server(sent := line({"id": sent_call(scene), "result": result}))
    assert scene.client_bytes[-1] == sent


def test_a_suspected_failure_is_left_alone(scene, monkeypatch):
    from mcpinspect.checks.finding import Finding

    suspicion = Finding("misflagged", "warning", "It may be a failure.", "Look.")
    monkeypatch.setattr("mcpinspect.proxy.repairs.check_result", lambda *_: [suspicion])
    assert repaired(scene, text(FAILURE)) == text(FAILURE)


@pytest.mark.parametrize(("arguments", "hint"), [({"querry": "x"}, "`query`"), ({"sort": "size"}, "price")])
def test_refuses_bad_arguments_precisely(scene, arguments, hint):
    assert hint in words(scene.call("search", **arguments))
    assert not scene.sent()


@pytest.mark.parametrize("spelling", [int, str])
def test_answers_a_hung_call_cancels_it_and_drops_the_late_reply(scene, spelling):
    id = sent_call(scene)
    scene.wait(4.9)
    assert scene.reply(id) is None
    scene.wait(0.2)
    assert "may still have happened" in words(scene.reply(id))
    assert [notice["params"]["requestId"] for notice in scene.sent(eras.CANCELLED)] == [id]
    scene.answer(spelling(id), text("late"))
    assert len(scene.client_got) == 1
    assert b"late" in scene.recorded[-1][2].data


def test_a_call_that_times_out_waiting_for_the_check_is_never_sent(scene):
    id = scene.from_client(scene.call_of("stock"))
    scene.from_client({"method": "tools/call", "params": {"name": "search"}})
    scene.wait(6)
    scene.serve()
    assert scene.reply(id)["result"]["isError"]
    assert [call["params"]["name"] for call in scene.sent()] == ["search"]


def test_progress_restarts_the_timeout_but_not_for_ever(scene):
    id, began = sent_call(scene, _meta={"progressToken": "p"}), scene.now
    while scene.reply(id) is None:
        scene.from_server({"method": eras.PROGRESS, "params": {"progressToken": "p", "progress": scene.now}})
        scene.wait(4)
    assert scene.now - began == 5 * PATIENCE


def test_the_timeout_pauses_while_the_server_waits_for_the_client(scene):
    id = sent_call(scene)
    scene.from_server({"id": "q", "method": "elicitation/create"})
    scene.wait(60)
    scene.from_client({"id": "q", "result": {"action": "decline"}})
    scene.wait(4)
    assert scene.reply(id) is None
    scene.wait(2)
    assert scene.reply(id)["result"]["isError"]
