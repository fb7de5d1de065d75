import asyncio
import json
import re

import pytest

from mcpinspect.cli.demo import demo_setup
from mcpinspect.demo.agent import Agent
from mcpinspect.session.exchange import Exchange
from tests.support.rig import Stub, report, run, tool
from tests.support.screens import connected, inspecting

pytestmark = pytest.mark.anyio


def findings_of(session):
    rows = [Exchange(session, row) for row in range(len(session.table))]
    return [
        (row.id, row.shape.tool, [(f.kind, f.severity, f.message) for f in row.findings])
        for row in rows
        if row.findings
    ]


async def test_the_demo_shows_each_fault_and_live_view_replay_and_report_agree(tmp_path):
    async with connected(demo_setup(tmp_path / "demo"), size=(140, 70)) as user:
        agent = asyncio.create_task(Agent(user.connection, pause=0.4).run())
        await user.sees("Order 17", "true", "BLANK", "MISFLAGGED", "export_report", "HELD", "3 tools changed")
        await user.press("d", "g")
        await user.sees("`query` renamed to `q`")
        await user.decide("a")
        await user.sees("no longer accepts `overnight`")
        await user.decide("x")
        await user.sees("`Max results` became `Page index`")
        await user.decide("a")
        await user.press("escape")
        await user.until(lambda: re.search(r" q=\w+ → \w+ (boots|socks|tent)", user.screen))
        await user.sees("limit=0 → Page 0", "change rejected", "BLOCKED")
        agent.cancel()
        user.connection.link.relay.stop()
        await user.sees("○ ended")
        live = findings_of(user.workspace.session)
    async with inspecting("replay", user.connection.recording) as viewer:
        await viewer.until(lambda: not viewer.workspace.session.is_live)
        replayed = findings_of(viewer.workspace.session)
    lines = [line for line in report(user.connection.recording) if line["findings"]]
    reported = [(x["id"], x["tool"], [(f["kind"], f["severity"], f["message"]) for f in x["findings"]]) for x in lines]
    assert {"blank", "misflagged", "drift"} <= {finding[0] for _, _, found in live for finding in found}
    assert live == replayed == reported


async def test_the_start_screen_offers_servers_and_recordings_and_asks_about_a_projects_command(tmp_path):
    stub = Stub(tmp_path / "stub", [tool("get")], name="yesterday")
    with stub.proxy() as client:
        client.call("get")
    (tmp_path / ".mcp.json").write_text(
        json.dumps({"mcpServers": {"theirs": {"command": "run-me", "args": ["--now"]}}})
    )
    async with inspecting("watch") as user:
        await user.sees("mcpinspect wrap", "connect theirs", "replay  yesterday", "the demo")
        await user.press("enter")
        await user.sees("Start this server?", "run-me --now")
        await user.press("n", "j", "enter")
    assert user.app.return_value == ["replay", str(stub.recording)]


async def test_help_the_palette_and_the_key_bar_offer_what_applies(tmp_path):
    stub = Stub(tmp_path / "stub", [tool("get")])
    with stub.proxy() as client:
        client.call("get")
    async with inspecting("replay", stub.recording, size=(80, 50)) as user:
        await user.sees("space play", "? help", "q quit")
        assert "d review" not in user.screen
        await user.press("question_mark", "G")
        await user.sees("Play faster", "finding:blank")
        await user.press("escape", "colon", *"figures")
        await user.sees("Figures for each tool")
        await user.press("enter")
        await user.sees("P95")


async def test_the_mouse_picks_rows_tabs_and_keys(tmp_path):
    stub = Stub(tmp_path / "stub", [tool("get")])
    with stub.proxy() as client:
        client.call("get", n=1)
        client.call("get", n=2)
    async with inspecting("replay", stub.recording) as user:

        async def click(words):
            y = next(y for y, line in enumerate(user.lines) if words in line)
            await user.pilot.click(offset=(user.lines[y].index(words), y))

        await user.sees("n=2")
        await click("n=1")
        await click("Arguments")
        await user.sees('"n": 1')
        await click("t tools")
        await user.sees("P95")


@pytest.mark.parametrize("words", [[], ["demo"], ["connect", "--", "cat"]])
def test_with_no_terminal_it_names_a_headless_command(words):
    done = run(*words)
    assert done.returncode == 2
    assert "needs a terminal" in done.stderr
    assert re.search("`mcpinspect (report|call)", done.stderr)
