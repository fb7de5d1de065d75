import asyncio
import shlex
import sys
from pathlib import Path

import pytest

from mcpinspect.files import state_home
from mcpinspect.proxy.desk import Setup
from mcpinspect.wire.target import Command
from tests.support.rig import Stub, run, text, tool
from tests.support.screens import connected, inspecting

pytestmark = pytest.mark.anyio
WORKSHOP = Path(__file__).parents[1] / "support" / "workshop.py"


@pytest.fixture
def workshop(tmp_path):
    (tmp_path / "about").write_text("Quote a delivery.")
    command = Command([sys.executable, str(WORKSHOP), str(tmp_path / "about")])
    return Setup(command, "workshop", tmp_path / "pins.lock", state_home())


async def test_a_form_sends_nested_optional_and_enum_arguments(workshop):
    async with connected(workshop) as user:
        await user.choose("c", "Call a tool", "quote")
        await user.sees("to.city *", "to.floor", "slow | fast")
        await user.type("Oslo")
        await user.press("tab", "enter", "down", "down", "enter", "tab", "x", "ctrl+s")
        await user.sees("to.floor is not a number")
        await user.press("backspace", "tab", *"a, b", "ctrl+r")
        await user.sees('"city": "Oslo"')
        await user.press("ctrl+s")
        await user.sees("fast to Oslo, floor None, tags ['a', 'b'], gift False")

        await user.press("e")
        await user.sees("to.city *  Oslo")
        await user.type("Lima")
        await user.press("enter")
        await user.sees("The result differs.")
        assert any("to Oslo" in line and "to Lima" in line for line in user.lines)


async def test_invalid_arguments_are_pointed_out_once_and_then_sent(workshop):
    async with connected(workshop) as user:
        await user.choose("c", "Call a tool", "quote")
        await user.sees("to.city *")
        await user.press("enter")
        await user.sees("Send again")
        await user.press("enter")
        await user.until(lambda: "quote" in user.cursor_line and "true" in user.cursor_line)


async def test_progress_and_stderr_show_and_a_slow_call_can_be_cancelled(workshop):
    async with connected(workshop) as user:
        await user.choose("c", "Call a tool", "slow")
        await user.sees("no arguments")
        await user.press("enter")
        await user.sees("warming up", "x cancel")
        await user.press("l")
        await user.sees("the kettle is on")
        await user.press("x")
        await user.sees("CANCELLED")


@pytest.mark.parametrize("era", ["legacy", "auto"])
async def test_an_elicitation_is_put_to_the_user(workshop, era):
    async with connected(workshop, era=era) as user:
        await user.choose("c", "Call a tool", "greet")
        await user.sees("no arguments")
        await user.press("enter")
        await user.sees("Who is there?")
        await user.press(*"Ada", "enter")
        await user.sees("Hello, Ada")
        if era == "legacy":
            await user.sees('"name": "Ada"')


async def test_resources_prompts_and_images(workshop, tmp_path):
    async with connected(workshop) as user:
        await user.choose("b", "Resources and prompts", "today")
        await user.sees("Buy nails")
        for name, value, expected in [("{day}", "may", "Nothing on may"), ("summ", "cats", "Summarise cats")]:
            await user.choose("b", "Resources and prompts", name)
            await user.sees("form/JSON")
            await user.press(*value, "enter")
            await user.sees(expected)
        await user.choose("c", "Call a tool", "photo")
        await user.sees("no arguments")
        await user.press("enter")
        await user.sees("image/png", "D saves it")
        await user.press("D")
        await user.sees("Save 15 B as")
        await user.press("enter")
        await user.sees("Saved")
    assert [path.read_bytes() for path in tmp_path.glob("photo-*.png")] == [b"\x89PNG not really"]


async def test_restarting_after_an_edit_shows_the_difference(workshop, tmp_path):
    async with connected(workshop) as user:
        await user.connection.listing("tools")
        await user.sees("first contact")
        (tmp_path / "about").write_text("Quote a delivery, in euros.")
        await user.press("R")
        await user.sees("quote changed its contract (meaning)")
        await user.press("d")
        await user.sees("in euros")


async def test_a_replay_asks_before_it_runs_a_command_or_repeats_a_write(tmp_path):
    stub = Stub(tmp_path / "stub", [tool("pay", amount="integer")])
    with stub.proxy() as client:
        client.call("pay", amount=5)
    stub.write("answers.json", {"pay": {"result": text("")}})
    lock = stub.lock.read_bytes()
    async with inspecting("replay", stub.recording) as user:
        await user.sees("amount=5")
        await user.press(*"/tool:pay", "enter")
        await user.until(lambda: "amount=5" in user.cursor_line)
        await user.press("r")
        await user.sees("This runs a copy of the server", "stub_server.py")
        await user.press("enter", "n")
        assert stub.received().count(b'initialize"') == 1
        await user.press("r", "y")
        await user.sees("not marked read-only")
        assert len(stub.calls()) == 1
        await user.press("y")
        await user.sees("It got worse", "BLANK")
    assert [call["arguments"] for call in stub.calls()] == [{"amount": 5}] * 2
    assert stub.lock.read_bytes() == lock


async def test_a_copied_command_repeats_the_call(tmp_path):
    stub, words = Stub(tmp_path / "stub", [tool("find", query="string")]), "it's $(x) `y`\n\x1b[31m"
    with stub.proxy() as client:
        client.call("find", query=words)
    async with inspecting("replay", stub.recording) as user:
        await user.press(*"/tool:find", "enter")
        await user.until(lambda: "find" in user.cursor_line)
        await user.press("Y")
        command = user.app.clipboard
    assert command.isprintable()
    assert run(*shlex.split(command)[1:]).returncode == 0
    assert [call["arguments"] for call in stub.calls()] == [{"query": words}] * 2


async def test_a_repeated_key_opens_one_picker_and_a_quick_enter_takes_what_was_typed(workshop):
    async with connected(workshop) as user:
        await user.burst("c", "c", "t", "c")
        await user.sees("Quote a delivery")
        await user.press("escape")
        assert len(user.app.screen_stack) == 1
        await user.press("c")
        await user.sees("Quote a delivery")
        await user.burst(*"photo", "enter", "enter")
        await user.sees("─ photo ─")


async def test_a_name_typed_while_the_server_is_busy_lands_in_the_picker(tmp_path):
    stub = Stub(tmp_path / "stub", [tool("get"), tool("query")])
    async with connected(Setup(Command(stub.command), "stub", stub.lock, state_home())) as user:
        slow = asyncio.create_task(user.connection.call("get", {"do": {"sleep": 2}}))
        await user.until(stub.calls)
        await user.press("c")
        await user.sees("Asking the server")
        await user.type("query")
        await slow
        await user.sees("▌query")


async def test_a_crash_at_start_up_is_shown_until_the_mended_server_restarts(workshop, tmp_path):
    async with connected(workshop) as user:
        (tmp_path / "about").unlink()
        await user.press("R")
        await user.sees("FileNotFoundError", "ended, R restarts")
        (tmp_path / "about").write_text("Quote a delivery.")
        await user.burst("R", "R", "R")
        await user.sees("Restarted.", "● live")
        assert "FileNotFoundError" not in user.screen
        assert len(user.workspace.session.origins) == 2
