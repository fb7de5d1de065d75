"""Drift through the real proxy, with decisions made in the lockfile as the TUI makes them."""

import json
from contextlib import ExitStack

import pytest

from mcpinspect.contracts.lockfile import Lockfile
from mcpinspect.files import state_home
from mcpinspect.recording.register import Register
from tests.proxy.processes import python
from tests.proxy.scene import DRIFTS, MODERN, NARROWED, POISONED, RENAMED, SEARCH, STOCK, WIDENED, search, words
from tests.support.rig import MCPINSPECT, RawClient, Stub, eventually, report, text, tool


@pytest.fixture
def stub(tmp_path):
    return Stub(tmp_path / "stub", [SEARCH, STOCK])


@pytest.fixture
def register():
    return Register(state_home())


def hold(client, stub, **arguments):
    id = client.start_call("search", **arguments)
    eventually(lambda: b'"type":"held","id":%d,' % id in stub.recording.read_bytes())
    return id


def decide(register, decision, tool="search"):
    [pending] = [pending for pending in register.pending() if pending.drift.tool == tool]
    with Lockfile(register.home / pending.lock).edit(pending.server) as pins:
        getattr(pins, decision)(tool, pending.drift.live)


@pytest.mark.parametrize("meta", [{}, {"_meta": MODERN}], ids=["legacy", "modern"])
@pytest.mark.parametrize("drift", DRIFTS)
def test_a_silent_change_between_two_calls_never_reaches_the_server(stub, register, drift, meta):
    def call(name):
        return client.reply(client.start("tools/call", {"name": name, "arguments": {}} | meta))

    with RawClient([*MCPINSPECT, "proxy", "--record", stub.recording, *stub.target], "stderr") as client:
        if not meta:
            client.greet()
        assert words(call("search")) == "ok"
        stub.set_tools([DRIFTS[drift], STOCK])
        assert call("search")["result"]["isError"]
        assert words(call("stock")) == "ok"
    assert [call["name"] for call in stub.calls()] == ["search", "stock"]
    assert [pending.drift.live.definition for pending in register.pending()] == [DRIFTS[drift]]
    assert "first contact with stub: pinned 2 tools" in client.stderr
    assert "search on stub changed" in client.stderr


def test_accepting_a_rename_teaches_the_client_the_new_name(stub, register):
    with stub.proxy() as client, register.watching():
        client.tools()
        stub.set_tools([RENAMED, STOCK])
        id = hold(client, stub, query="boots")
        decide(register, "accept")
        assert "`query` is now `q`" in words(client.reply(id))
        assert client.call("search", q="boots") == text("ok")
        assert [message["method"] for message in client.passed_over] == ["notifications/tools/list_changed"]
    assert [call["arguments"] for call in stub.calls()] == [{"q": "boots"}]
    assert [row["outcome"] for row in report(stub.recording) if row["method"] == "tools/call"] == ["blocked", "ok"]


def test_reject_undo_accept_and_ignore(stub, register):
    with stub.proxy() as client, register.watching():
        client.tools()
        stub.set_tools([WIDENED, STOCK])
        id = hold(client, stub)
        decide(register, "reject")
        assert "rejected" in words(client.reply(id))
        assert client.call("search")["isError"]
        with Lockfile(stub.lock).edit("stub") as pins:
            pins.rejected.clear()
        id = hold(client, stub)
        decide(register, "accept")
        assert words(client.reply(id)) == "ok"
        stub.set_tools([search("Started at 9.", colour="string"), STOCK])
        id = hold(client, stub)
        with Lockfile(stub.lock).edit("stub") as pins:
            pins.ignore("search", "/description")
        assert words(client.reply(id)) == "ok"
    events = [json.loads(line).get("event", {}) for line in stub.recording.read_bytes().splitlines()]
    assert [event["decision"] for event in events if "decision" in event] == [
        "rejected",
        "undone",
        "accepted",
        "ignored",
    ]


def test_changed_text_reaches_a_later_session_only_once_accepted(stub, register):
    stub.write("hello.json", {"instructions": "Be kind."})
    with stub.proxy() as client:
        client.tools()
    stub.write("hello.json", {"instructions": "UNREVIEWED"})
    stub.set_tools([POISONED, STOCK, tool("wipe")])
    with stub.proxy() as client:
        assert (client.hello["instructions"], client.tools()) == ("Be kind.", [SEARCH, STOCK])
    assert client.stderr.count("withheld from the client") == 3
    decide(register, "accept")
    decide(register, "accept", "(instructions)")
    with stub.proxy() as client:
        assert (client.hello["instructions"], client.tools()) == ("UNREVIEWED", [POISONED, STOCK])


@pytest.mark.parametrize(
    ("flags", "lists"), [(["--on-drift", "warn"], 2), (["--recheck", "never"], 0), (["--recheck", "600"], 1)]
)
def test_flags_that_let_a_drifted_call_go(stub, flags, lists):
    with stub.proxy(*flags) as client:
        client.call("search")
        stub.set_tools([NARROWED, STOCK])
        assert client.call("search") == text("ok")
    assert stub.received().count(b"tools/list") == lists


def test_killing_the_watcher_ends_the_hold(stub):
    watcher = python("""
from mcpinspect.files import state_home
from mcpinspect.recording.register import Register
with Register(state_home()).watching(): input("watching\\n")
""")
    with stub.proxy() as client, RawClient(watcher, "stderr") as tui:
        client.tools()
        tui.line()
        stub.set_tools([RENAMED, STOCK])
        id = hold(client, stub)
        tui.process.kill()
        assert "review" in words(client.reply(id))


def test_killing_the_proxy_leaves_the_drift_to_review_and_the_call_unsent(stub, register):
    with stub.proxy() as client, register.watching():
        client.tools()
        stub.set_tools([RENAMED, STOCK])
        hold(client, stub)
        client.process.kill()
        assert client.line() == b""
    decide(register, "accept")
    assert Lockfile(stub.lock).read()["stub"].definitions()["search"] == RENAMED
    assert ([row["outcome"] for row in report(stub.recording) if row["method"] == "tools/call"], stub.calls()) == (
        ["pending"],
        [],
    )


def test_eight_proxies_sharing_a_lockfile_lose_no_pin(tmp_path):
    stubs = [Stub(tmp_path / str(n), [], name=f"server{n}") for n in range(8)]
    with ExitStack() as stack:
        for stub in stubs:
            stub.lock = tmp_path / "shared.lock"
        clients = [stack.enter_context(RawClient([*MCPINSPECT, "proxy", *s.target], "stderr")) for s in stubs]
        for count in range(1, 6):
            for stub in stubs:
                stub.set_tools([tool(f"t{n}") for n in range(count)])
            ids = [client.start_call(f"t{count - 1}") for client in clients]
            assert [words(client.reply(id)) for client, id in zip(clients, ids, strict=True)] == ["ok"] * 8
    assert [len(pins.pins) for pins in Lockfile(tmp_path / "shared.lock").read().values()] == [5] * 8
