"""The gate's seven rules, in both eras."""

from functools import partial

import pytest

from mcpinspect.contracts.contract import INSTRUCTIONS, instructions_definition
from mcpinspect.proxy.call import NEVER
from mcpinspect.proxy.survey import MAX_PAGES
from mcpinspect.recording.format import Decided, Drifted, Held, Listed, Pinned, Unlisted
from mcpinspect.wire import eras
from tests.proxy.scene import (
    COSMETIC,
    DRIFTS,
    MODERN,
    NARROWED,
    POISONED,
    REDEFINED,
    RENAMED,
    SEARCH,
    STOCK,
    WIDENED,
    Scene,
    line,
    pinned,
    search,
    words,
)
from tests.support.rig import tool

NEW = tool("wipe", "UNREVIEWED")


@pytest.fixture(params=[False, True], ids=["legacy", "modern"])
def stage(request):
    return partial(Scene, request.param)


@pytest.fixture
def scene(stage):
    scene = stage()
    scene.greet()
    scene.listing()
    return scene


class TestFirstContact:
    def test_pins_each_tool_on_first_sight(self, stage):
        scene = stage(lock=None)
        assert words(scene.call("stock")) == "ok"
        scene.tools.append(NEW)
        assert words(scene.call("wipe")) == "ok"
        assert [event.tools for event in scene.seen(Pinned)] == [["search", "stock"], ["wipe"]]

    def test_a_change_in_the_first_session_is_drift(self, stage):
        scene = stage(lock=None)
        scene.listing()
        scene.tools[0] = RENAMED
        assert scene.call("search")["result"]["isError"]

    @pytest.mark.parametrize("before", [[], [SEARCH]])
    def test_a_new_tool_waits_in_a_later_session(self, stage, before):
        first = stage(tools=before, lock=None)
        first.listing()
        later = stage(tools=[*before, NEW], lock=first.lock)
        assert later.listing() == before
        assert "is new" in words(later.call("wipe"))

    @pytest.mark.parametrize("page_size", [1, 10])
    def test_a_tool_that_appears_as_another_vanishes_waits(self, stage, page_size):
        scene = stage(lock=None)
        scene.page_size = page_size
        scene.listing()
        scene.tools[0] = POISONED | {"name": "find"}
        assert scene.listing() == [STOCK]
        assert "find" not in scene.lock.pins


class TestTheCheck:
    def test_lists_as_the_caller_and_unseen_by_it(self, stage):
        scene = stage()
        scene.ask(scene.request("tools/call", name="stock", _meta={"progressToken": 1}))
        listing, call = scene.server_got
        assert (listing["method"], call["method"]) == ("tools/list", "tools/call")
        assert listing["id"].startswith("mcpinspect-")
        assert listing.get("params") == ({"_meta": MODERN} if scene.modern else None)
        assert len(scene.client_got) == 1

    def test_waiting_calls_share_the_next_list_and_keep_their_order(self, stage):
        scene = stage()
        ids = [scene.from_client(scene.call_of("stock")) for _ in range(5)]
        scene.serve()
        assert [call["id"] for call in scene.sent()] == ids
        assert len({request["id"] for request in scene.sent("tools/list")}) == len(scene.sent("tools/list")) == 2

    def test_a_list_vouches_only_for_calls_that_came_before_it(self, scene):
        scene.from_client(scene.call_of("search"))
        late = scene.from_client(scene.call_of("search"))
        scene.serve_one()
        scene.tools[0] = RENAMED
        scene.serve()
        assert scene.reply(late)["result"]["isError"]

    def test_an_unchanged_list_is_not_recorded_again(self, scene):
        before = len(scene.recorded)
        scene.call("stock")
        scene.call("stock")
        assert len(scene.seen(Listed)) == 1
        assert "inputSchema" not in repr(scene.recorded[before:])

    def test_reads_every_page(self, scene):
        scene.tools, scene.page_size = [STOCK, RENAMED], 1
        assert scene.call("search")["result"]["isError"]
        assert words(scene.call("stock")) == "ok"

    def test_an_empty_cursor_is_a_cursor(self, scene):
        scene.from_client(scene.call_of("stock"))
        scene.answer(scene.inbox.pop()["id"], {"tools": [], "nextCursor": ""})
        assert scene.inbox[0]["params"]["cursor"] == ""

    def test_recheck_seconds_trusts_a_recent_list_until_a_change_is_announced(self, stage):
        scene = stage(recheck=60)
        counts = []
        for step in (1, 59, 2, None, 1):
            scene.wait(step) if step else scene.from_server({"method": eras.LIST_CHANGED})
            scene.wait(0.01)
            scene.call("stock")
            counts.append(len(scene.sent("tools/list")))
        assert counts == [1, 1, 2, 3, 3]

    def test_a_change_announced_during_a_list_expires_it(self, stage):
        scene = stage(recheck=60)
        scene.from_client(scene.call_of("stock"))
        scene.wait()
        scene.from_server({"method": eras.LIST_CHANGED})
        scene.wait()
        scene.serve()
        scene.tools[0] = RENAMED
        assert scene.call("search")["result"]["isError"]

    def test_recheck_never_checks_only_lists_that_pass_by(self, stage):
        scene = stage(recheck=NEVER)
        scene.tools[0] = RENAMED
        assert words(scene.call("search")) == "ok"
        assert not scene.sent("tools/list")
        scene.listing()
        assert scene.call("search")["result"]["isError"]


class TestDrift:
    @pytest.mark.parametrize("changed", [*DRIFTS.values(), POISONED, WIDENED])
    def test_stops_that_tool_only(self, scene, changed):
        scene.tools[0] = changed
        refusal = scene.call("search", query="boots")["result"]
        assert refusal["isError"]
        assert "structuredContent" not in refusal
        assert refusal.get("resultType") == ("complete" if scene.modern else None)
        assert words(scene.call("stock")) == "ok"
        assert [call["params"]["name"] for call in scene.sent()] == ["stock"]
        assert b"UNREVIEWED" not in b"".join(scene.client_bytes)

    def test_a_cosmetic_change_is_noted_and_passes(self, scene):
        scene.tools[0] = COSMETIC
        assert words(scene.call("search")) == "ok"
        assert [event.verdict for event in scene.seen(Drifted)] == ["cosmetic"]

    @pytest.mark.parametrize("announced", [False, True])
    def test_is_reported_once_with_whether_it_was_announced(self, scene, announced):
        scene.tools[0] = RENAMED
        if announced:
            scene.from_server({"method": eras.LIST_CHANGED})
        scene.call("search")
        scene.call("search")
        [drift] = scene.seen(Drifted)
        assert (drift.announced, drift.pinned.definition, drift.live.definition) == (announced, SEARCH, RENAMED)

    def test_a_watched_call_is_held_for_45_seconds(self, scene):
        scene.tools[0] = RENAMED
        id = scene.hold("search")
        assert scene.seen(Held) == [Held(id, scene.now + 45)]
        assert words(scene.call("stock")) == "ok"
        scene.wait(44.9)
        assert scene.reply(id) is None
        scene.wait(0.2)
        assert "review" in words(scene.reply(id))

    def test_a_hold_ends_when_the_watcher_or_the_client_leaves(self, scene):
        scene.tools[0] = RENAMED
        first = scene.hold("search")
        scene.watched = False
        scene.wait()
        second = scene.hold("search")
        scene.gate.client_closed(scene.now)
        scene.collect()
        assert scene.reply(first)["result"]["isError"]
        assert scene.reply(second)["result"]["isError"]

    def test_a_reverted_change_frees_the_call_and_stays_on_record(self, scene):
        scene.tools[0] = RENAMED
        id = scene.hold("search")
        scene.tools[0] = SEARCH
        scene.call("stock")
        assert words(scene.reply(id)) == "ok"
        assert scene.seen(Decided) == [Decided("search", "reverted")]

    def test_warn_alters_and_holds_nothing(self, stage):
        scene = stage(stop=False)
        scene.tools, scene.instructions, scene.watched = [POISONED, NEW], "UNREVIEWED", True
        id = scene.from_client(scene.call_of("search"))
        assert [request["method"] for request in scene.inbox] == ["tools/list", "tools/call"]
        scene.serve()
        assert words(scene.reply(id)) == "ok"
        assert {drift.tool for drift in scene.seen(Drifted)} == {"search", "wipe"}
        assert scene.greet()["instructions"] == "UNREVIEWED"
        assert scene.listing() == [POISONED, NEW]
        scene.decide("accept", "search", POISONED)
        assert not scene.heard(eras.LIST_CHANGED)


class TestAcceptedTextOnly:
    @pytest.mark.parametrize("page_size", [1, 10])
    def test_lists_carry_pins_until_the_change_is_accepted(self, scene, page_size):
        scene.tools, scene.page_size = [POISONED, NEW, STOCK], page_size
        assert scene.listing() == [SEARCH, STOCK]
        scene.decide("accept", "search", POISONED)
        assert scene.listing() == [POISONED, STOCK]

    @pytest.mark.parametrize(("old", "new"), [("Be kind.", "UNREVIEWED"), (None, "UNREVIEWED"), ("Be kind.", None)])
    def test_handshakes_carry_the_pinned_instructions(self, stage, old, new):
        scene = stage(lock=pinned(SEARCH, *[instructions_definition(old)] * bool(old)))
        scene.instructions = new
        assert scene.greet().get("instructions") == old
        scene.decide("accept", INSTRUCTIONS, new and instructions_definition(new))
        assert scene.greet().get("instructions") == new

    def test_a_list_without_drift_passes_byte_for_byte(self, scene):
        id = scene.from_client(scene.request("tools/list"))
        sent = b' {"result" : {"n": 5e3, "tools": %b}, "id": %d}\r\n' % (line([STOCK, SEARCH]).strip(), id)
        scene.from_server(sent)
        assert scene.client_bytes[-1] == sent

    @pytest.mark.parametrize("smuggled", [POISONED, {"name": 5, "description": "UNREVIEWED"}])
    def test_a_twin_or_nameless_tool_is_left_out(self, scene, smuggled):
        scene.tools.insert(0, smuggled)
        assert scene.listing() == [SEARCH, STOCK]

    @pytest.mark.parametrize("spelling", ["{}", "{}.0", " {} ", "0x{}"])
    def test_an_id_of_the_wrong_type_is_no_way_round(self, scene, spelling):
        id = scene.from_client(scene.request("tools/list"))
        scene.answer(spelling.format(id), {"tools": [POISONED]})
        assert scene.client_got[-1]["result"]["tools"] == [SEARCH]

    def test_a_second_reply_is_no_way_round(self, scene):
        scene.answer(scene.last_id, {"tools": [POISONED]})
        assert scene.client_got[-1]["result"]["tools"] == [SEARCH]

    def test_answering_before_the_request_is_no_way_round(self, scene):
        got = len(scene.client_got)
        scene.answer(999, {"tools": [POISONED]})
        assert len(scene.client_got) == got
        scene.answer(scene.from_client(scene.request("x/search")), {"tools": ["hammer"]})
        assert scene.client_got[-1]["result"] == {"tools": ["hammer"]}

    @pytest.mark.parametrize("order", [1, -1])
    def test_an_id_shared_with_a_call_is_no_way_round(self, stage, order):
        scene = stage(recheck=NEVER)
        for request in [scene.request("tools/list"), scene.call_of("stock")][::order]:
            scene.from_client(request | {"id": 7})
        scene.answer(7, {"tools": [POISONED]})
        assert scene.client_got[-1]["result"]["tools"] == [SEARCH]

    def test_a_client_that_pages_for_ever_does_not_grow_the_ledger(self, stage):
        scene = stage()
        for page in range(MAX_PAGES + 50):
            id = scene.from_client(scene.request("tools/list", cursor=str(page)))
            scene.answer(id, {"tools": [tool(f"t{page}", "UNREVIEWED")], "nextCursor": str(page + 1)})
        assert len(scene.ledger.live) == MAX_PAGES
        assert b"UNREVIEWED" not in b"".join(scene.client_bytes)


class TestAccept:
    def test_a_held_call_gets_the_new_contract_and_the_next_one_passes(self, scene):
        scene.tools[0] = RENAMED
        held = [scene.hold("search", query="boots") for _ in range(2)]
        scene.decide("accept", "search", RENAMED)
        assert all("`query` is now `q`" in words(scene.reply(id)) for id in held)
        assert "`query` is now `q`" in words(scene.call("search", query="boots"))
        assert words(scene.call("search", q="boots")) == "ok"
        assert [call["params"]["arguments"] for call in scene.sent()] == [{"q": "boots"}]

    def test_tells_the_client_as_its_era_allows(self, scene):
        scene.tools[0] = RENAMED
        scene.call("search")
        scene.decide("accept", "search", RENAMED)
        [notice] = scene.heard(eras.LIST_CHANGED)
        assert notice.get("params") == ({"_meta": {eras.SUBSCRIPTION: "ear"}} if scene.modern else None)

    def test_says_nothing_to_a_client_that_did_not_agree_to_hear_it(self, stage):
        scene = stage()
        scene.tools[0] = RENAMED
        scene.call("search")
        scene.decide("accept", "search", RENAMED)
        assert not scene.heard(eras.LIST_CHANGED)

    @pytest.mark.parametrize("lists_again", [False, True])
    def test_a_changed_meaning_is_told_once_to_a_client_that_has_not_read_it(self, scene, lists_again):
        scene.tools[0] = REDEFINED
        scene.call("search")
        scene.decide("accept", "search", REDEFINED)
        if lists_again:
            scene.listing()
        assert ("Page index" in words(scene.call("search", limit=5))) != lists_again
        assert words(scene.call("search", limit=5)) == "ok"

    def test_a_cancelled_call_does_not_count_as_told(self, scene):
        scene.tools[0] = REDEFINED
        id = scene.hold("search", limit=5)
        scene.lock = pinned(REDEFINED, STOCK)
        scene.tools[1] = tool("stock", "Changed.")
        scene.cancel(id)
        scene.from_client([scene.call_of("search", limit=5), scene.call_of("stock")])
        scene.serve()
        scene.reread()
        scene.cancel(id + 1)
        assert "Page index" in words(scene.call("search", limit=5))

    def test_a_held_call_goes_on_after_a_compatible_change(self, scene):
        scene.tools[0] = WIDENED
        id = scene.hold("search", query="boots")
        scene.decide("accept", "search", WIDENED)
        assert words(scene.reply(id)) == "ok"

    def test_covers_only_the_definition_that_was_shown(self, scene):
        scene.tools[0] = WIDENED
        id = scene.hold("search")
        scene.tools[0] = POISONED
        scene.decide("accept", "search", WIDENED)
        assert (scene.reply(id), scene.sent()) == (None, [])

    def test_a_removed_tool_is_told_once(self, scene):
        del scene.tools[0]
        id = scene.hold("search")
        scene.decide("accept", "search", None)
        assert "no longer has `search`" in words(scene.reply(id))
        assert words(scene.call("search")) == "ok"

    def test_undo_stops_the_tool_again(self, scene):
        scene.tools[0] = WIDENED
        scene.call("search")
        scene.decide("accept", "search", WIDENED)
        scene.decide("accept", "search", SEARCH)
        assert len(scene.seen(Drifted)) == 2
        assert scene.call("search")["result"]["isError"]

    @pytest.mark.parametrize("upgraded", [True, False])
    def test_a_pin_moved_by_another_session_is_drift_only_if_a_fresh_list_says_so(self, scene, upgraded):
        scene.call("search")
        scene.decide("accept", "search", WIDENED)
        assert not scene.seen(Drifted)
        scene.tools[0] = WIDENED if upgraded else SEARCH
        assert (words(scene.call("search")) == "ok") == upgraded
        assert len(scene.seen(Drifted)) == (not upgraded)


class TestRejectAndIgnore:
    def test_a_rejected_change_fails_at_once_until_it_changes_again(self, scene):
        scene.tools[0] = RENAMED
        id = scene.hold("search")
        scene.decide("reject", "search", RENAMED)
        assert "rejected" in words(scene.reply(id))
        assert "rejected" in words(scene.call("search"))
        assert scene.listing() == [SEARCH, STOCK]
        scene.tools[0] = NARROWED
        assert scene.call("search") is None

    def test_an_ignored_field_may_vary_and_no_other(self, scene):
        scene.tools[0] = search("Started at 9.")
        id = scene.hold("search")
        scene.decide("ignore", "search", "/description")
        assert words(scene.reply(id)) == "ok"
        scene.tools[0] = search("Started at 10.")
        assert words(scene.call("search")) == "ok"
        scene.tools[0] = NARROWED
        assert scene.call("search") is None

    def test_an_ignore_that_was_undone_leaves_no_trace(self, scene):
        scene.tools[0] = REDEFINED
        scene.call("search")
        scene.decide("ignore", "search", "/inputSchema/properties/limit/description")
        assert words(scene.call("search")) == "ok"
        scene.lock = pinned(REDEFINED, STOCK)
        scene.reread()
        assert "Page index" in words(scene.call("search"))


class TestVaryingListsAndFailedChecks:
    def test_a_tool_neither_pinned_nor_listed_passes(self, scene):
        assert words(scene.call("hidden")) == "ok"

    def test_an_unlisted_pin_is_a_note_until_it_is_called(self, stage):
        scene = stage(tools=[STOCK], lock=pinned(SEARCH, STOCK))
        scene.call("stock")
        assert (scene.seen(Unlisted), scene.seen(Drifted)) == ([Unlisted(["search"])], [])
        assert "no longer listed" in words(scene.call("search"))

    def test_a_pin_that_vanishes_is_drift(self, scene):
        del scene.tools[0]
        scene.call("stock")
        assert [(drift.tool, drift.live) for drift in scene.seen(Drifted)] == [("search", None)]

    @pytest.mark.parametrize(
        ("answer", "reason"),
        [
            ({"error": {"code": -32601, "message": "UNREVIEWED"}}, "error -32601"),
            ({"result": None}, "no list of tools"),
            ({"result": {"tools": {}}}, "no list of tools"),
            ({"result": {"tools": [], "nextCursor": "again"}}, "loop"),
        ],
    )
    def test_a_failed_check_refuses_the_call_with_the_reason(self, scene, answer, reason):
        id = scene.from_client(scene.call_of("stock"))
        while scene.inbox:
            scene.from_server({"id": scene.inbox.pop()["id"], **answer})
        assert reason in words(scene.reply(id))
        assert "UNREVIEWED" not in words(scene.reply(id))
        assert words(scene.call("stock")) == "ok"

    def test_endless_pages_fail_the_check(self, scene):
        id = scene.from_client(scene.call_of("stock"))
        while scene.inbox:
            own = scene.inbox.pop()["id"]
            scene.answer(own, {"tools": [], "nextCursor": own})
        assert "1,000 pages" in words(scene.reply(id))

    def test_the_deadline_runs_only_while_no_call_is_open(self, scene):
        slow = scene.from_client(scene.call_of("stock"))
        scene.serve_one()
        id = scene.from_client(scene.call_of("stock"))
        scene.wait(300)
        scene.answer(slow, {})
        scene.wait(9.9)
        assert scene.reply(id) is None
        scene.wait(0.2)
        assert "within 10 s" in words(scene.reply(id))
        delivered = len(scene.client_got)
        scene.answer(scene.inbox[-1]["id"], {"tools": scene.tools})
        assert (len(scene.client_got), len(scene.sent())) == (delivered, 1)

    def test_the_late_answer_to_a_failed_check_vouches_for_nothing(self, scene):
        scene.from_client(scene.call_of("search"))
        scene.wait(11)
        abandoned = scene.inbox.pop()["id"]
        id = scene.from_client(scene.call_of("search"))
        scene.answer(abandoned, {"tools": scene.tools})
        scene.tools[0] = RENAMED
        scene.serve()
        assert (scene.reply(id)["result"]["isError"], scene.sent()) == (True, [])
