import json

import pytest

from mcpinspect.contracts.lockfile import Lockfile
from tests.support.rig import Stub, report, text, tool
from tests.support.screens import inspecting

pytestmark = pytest.mark.anyio
HOSTILE = "[/] list[str] [@click=app.quit]here[/] \x1b]52;c;aGk=\x07 \u202eevil"
SHOWN = "[/] list[str] [@click=app.quit]here[/] ␛]52;c;aGk=␇ ‹U+202E›evil"


@pytest.fixture
def shop(tmp_path):
    stub = Stub(tmp_path / "stub", [tool("get", read_only=True), tool("rates")])
    with stub.proxy() as client:
        client.tools()
        for name, words in [
            ("get", '{"order": 17, "name": "長靴 🎉"}'),
            ("rates", "Error: API rate limit exceeded"),
            ("get", " "),
        ]:
            stub.write("answers.json", {name: {"result": text(words)}})
            client.call(name)
        client.call("get", do={"sleep": 0.3, "size": 200_000})
    return stub


async def test_live_sessions_share_one_list_whichever_started_first(tmp_path):
    first, second = (Stub(tmp_path / name, [tool("get")], name) for name in ("alpha", "beta"))
    with first.proxy() as early:
        early.call("get", n=1)
        async with inspecting("watch") as user:
            await user.sees("n=1 → ok")
            with second.proxy() as late:
                late.call("get", n=2)
                early.start_call("get", do={"hang": True})
                await user.sees("SERVER", "2 servers", "n=2 → ok", "…")
                assert [line.split()[1] for line in user.lines if "→ ok" in line] == ["alpha", "beta"]
                ticking = user.cursor_line
                await user.until(lambda: user.cursor_line != ticking)


async def test_moving_up_pauses_following_and_G_resumes_it(tmp_path):
    stub = Stub(tmp_path / "stub", [tool("get")])
    with stub.proxy() as client:
        async with inspecting("watch") as user:
            for n in (1, 2):
                client.call("get", n=n)
            await user.until(lambda: "n=2 → ok" in user.cursor_line)
            await user.press("k")
            paused_on = user.cursor_line
            client.call("get", n=3)
            await user.sees("1 new")
            assert user.cursor_line == paused_on
            await user.press("G")
            client.call("get", n=4)
            await user.until(lambda: "n=4" in user.cursor_line)


async def test_the_detail_pane_explains_a_finding_and_marks_its_evidence(shop):
    async with inspecting("replay", shop.recording) as user:
        await user.sees("4 calls", "2 silent failures", "MISFLAGGED", "BLANK")
        await user.press("g", "n")
        await user.sees("misflagged (error)", "Fix:")
        payload = user.app.screen.detail.payload
        segments = [segment for y in range(payload.height) for segment in payload.render_line(y)]
        assert "rate limit exceeded" in "".join(segment.text for segment in segments if segment.style.underline)


async def test_filter_sort_and_search(shop):
    async with inspecting("replay", shop.recording) as user:
        await user.press(*"/latency:fast")
        await user.sees("latency: needs > or <")
        await user.press("escape", *"/finding:blank", "enter")
        await user.sees("1 of ", "BLANK")
        assert "MISFLAGGED" not in user.screen
        await user.press("escape", *"/tool:get", "enter", "s")
        await user.until(lambda: "A narrow boat" in user.cursor_line and user.cursor_line == user.lines[3])
        await user.press("escape", *"/長靴", "enter")
        await user.sees('"order": 17,', '  "name": "長靴 🎉"')
        await user.press("y")
        assert json.loads(user.app.clipboard) == {"order": 17, "name": "長靴 🎉"}
        await user.press("enter", *"/absent", "enter")
        await user.sees("absent is not in this tab")


async def test_muting_is_kept_in_the_lockfile_where_report_honours_it(shop):
    def kinds():
        return {f["kind"] for line in report(shop.recording, "--lock", shop.lock) for f in line["findings"]}

    async with inspecting("connect", shop.recording) as user:
        await user.sees("MISFLAGGED")
        await user.press("g", "n", "m")
        await user.stops_seeing("MISFLAGGED")
        assert "1 silent failure" in user.screen
        assert Lockfile(shop.lock).read()["stub"].muted == {"rates": ["misflagged"]}
        assert "misflagged" not in kinds()
        await user.press("z")
        await user.sees("MISFLAGGED")
    assert "misflagged" in kinds()


async def test_the_listed_rows_are_saved_as_a_recording(shop, tmp_path):
    async with inspecting("replay", shop.recording) as user:
        await user.press(*"/finding:misflagged", "enter")
        await user.sees("1 of ")
        await user.press("S", "enter")
        await user.sees("Saved")
    calls = [line for line in report(tmp_path / "excerpt.jsonl") if line["method"] == "tools/call"]
    assert [(line["tool"], line["findings"][0]["kind"]) for line in calls] == [("rates", "misflagged")]


async def test_the_tools_view_has_rates_and_leads_to_a_tools_calls(shop):
    async with inspecting("replay", shop.recording) as user:
        await user.sees("4 calls")
        await user.press("t")
        await user.sees("P99", "33%", "100%")
        assert user.cursor_line.split()[:5] == ["▌get", "pinned", "3", "33%", "33%"]
        await user.press("j", "enter")
        await user.sees("match tool:rates")


async def test_replay_shows_each_moment_as_it_was(shop):
    async with inspecting("replay", shop.recording) as user:
        await user.sees("4 calls")
        await user.press("0")
        await user.sees("0 calls")
        await user.press("n")
        await user.sees("2 calls", "1 silent failure")
        assert "BLANK" not in user.screen
        while user.workspace.view.tally().calls < 4:
            await user.press("full_stop")
        await user.sees("4 calls")
        await user.until(lambda: "…" in user.cursor_line.split("get")[-1][:24])
        assert "A narrow boat" not in user.screen
        await user.press("space")
        await user.sees("A narrow boat")


async def test_a_damaged_recording_says_what_it_skipped(shop):
    lines = shop.recording.read_bytes().splitlines(keepends=True)
    shop.recording.write_bytes(b"".join([*lines[:3], b"\x00garbage\n", *lines[3:]]))
    async with inspecting("replay", shop.recording) as user:
        await user.sees("skipped 1 unreadable line", "4 calls")


async def test_wire_text_stays_text_on_every_screen(tmp_path):
    def hostile(description):
        return [
            tool(
                HOSTILE, description, read_only=True, **{HOSTILE: {"enum": [HOSTILE]}, "[b]": {"description": HOSTILE}}
            )
        ]

    stub = Stub(tmp_path / "stub", hostile(HOSTILE), name="[/]\x1b[2J")
    stub.write("answers.json", {HOSTILE: {"result": text(f"Error: {HOSTILE}"), "stderr": f"{HOSTILE}\n"}})
    with stub.proxy() as client:
        client.call(HOSTILE)
        async with inspecting("watch", size=(175, 60)) as user:

            async def look(*keys):
                await user.press(*keys)
                await user.sees(SHOWN)
                assert all(line.isprintable() for line in user.lines)

            await user.press(*"/method:tools/call", "enter")
            await user.sees("1 of")
            for keys in (["right_square_bracket"] * 2, ["l"], ["l"]):
                await look(*keys)
            await user.press("t")
            await user.sees("[@click=app.quit]here")
            await user.press("escape", "c", "y")
            await user.sees("Call a tool")
            await look()
            await look("enter")
            await user.sees("form/JSON")
            await look("enter")
            await user.press("escape", "escape")
            stub.set_tools(hostile(f"{HOSTILE} and more"))
            client.tools()
            await user.sees("d to review")
            await look("d")
            await user.decide("i")
            await user.sees("is ignored from now on")
            assert user.app.is_running


async def test_a_filter_typed_in_one_burst_is_not_taken_for_commands(shop):
    async with inspecting("replay", shop.recording) as user:
        await user.sees("4 calls")
        await user.burst("slash", *"tool", "colon", *"rates", "enter")
        await user.sees("match tool:rates")


async def test_an_empty_list_is_not_offered_for_saving(shop):
    async with inspecting("replay", shop.recording) as user:
        await user.press(*"/absent", "enter")
        await user.sees("Nothing matches")
        await user.press("S")
        await user.sees("no rows to save")
