"""`pin` and `verify`."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from mcpinspect.contracts.lockfile import Lockfile
from tests.support import shop_server
from tests.support.inline import mcpinspect
from tests.support.rig import Stub, tool
from tests.support.web import serving


@pytest.fixture
def stub(tmp_path):
    stub = Stub(tmp_path / "stub", [tool("search", query="string"), tool("save")])
    assert mcpinspect("pin", *stub.target).status == 0
    return stub


def pinned(stub):
    return Lockfile(stub.lock).read()["stub"]


def against_the_shop(*words):
    with serving(shop_server.build().streamable_http_app()) as origin:
        return mcpinspect(*words, "--name", "shop", "--lock", "pins.lock", f"{origin}/mcp")


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_a_new_release_fails_verify_until_it_is_pinned(era, monkeypatch):
    assert "pinned 2 tools" in against_the_shop("pin", "--era", era).err
    before = Path("pins.lock").read_bytes()
    assert b"Search before you order." in before
    assert [against_the_shop("verify", "--era", each).status for each in ("legacy", "modern")] == [0, 0]
    monkeypatch.setenv("SHOP_RELEASE", "2")
    done = against_the_shop("verify", "--era", era, "--format", "json")
    assert (done.status, json.loads(done.out)[0]["renamed"]) == (1, [["query", "q"]])
    assert Path("pins.lock").read_bytes() == before
    assert "`query` renamed to `q`" in against_the_shop("pin", "--era", era).out
    assert against_the_shop("verify", "--era", era).status == 0


def test_pins_made_in_one_checkout_hold_in_another(tmp_path, monkeypatch):
    Path("mine").mkdir()
    shutil.copy(shop_server.__file__, "mine/server.py")
    monkeypatch.chdir("mine")
    assert mcpinspect("pin", "--lock", "mcpinspect.lock", "--", sys.executable, "server.py").status == 0
    monkeypatch.chdir(shutil.copytree(tmp_path / "mine", tmp_path / "ci"))
    done = mcpinspect("verify", "--", sys.executable, "./server.py")
    assert (done.status, "server.py matches its 3 pins" in done.err) == (0, True)


def test_verify_with_no_pins_exits_2_and_names_the_servers_that_have_some(stub):
    done = mcpinspect("verify", "--lock", stub.lock, "--", *stub.command)
    assert (done.status, "no pins" in done.err, "pins for: stub" in done.err) == (2, True, True)


def test_pinning_an_unchanged_server_changes_no_byte(stub):
    before = stub.lock.read_bytes()
    assert mcpinspect("pin", "--era", "modern", *stub.target).status == 0
    assert stub.lock.read_bytes() == before


def test_cosmetic_and_ignored_changes_pass(stub):
    with Lockfile(stub.lock).edit("stub") as pins:
        pins.ignore("save", "/description")
    stub.set_tools([tool("search", query="string") | {"icons": []}, tool("save", "Saves to /home/ada.")])
    assert mcpinspect("verify", *stub.target).status == 0


def test_an_unlisted_tool_fails_verify_and_keeps_its_pin_until_dropped(stub):
    stub.set_tools([tool("save")])
    assert "search removed (breaking)" in mcpinspect("verify", *stub.target).out
    assert "kept the pins" in mcpinspect("pin", *stub.target).err and "search" in pinned(stub).pins
    mcpinspect("pin", "--drop-unlisted", *stub.target)
    assert (list(pinned(stub).pins), mcpinspect("verify", *stub.target).status) == (["save"], 0)


@pytest.mark.parametrize(("capability", "status"), [("experimental", 0), ("roots", 1)])
def test_a_missing_tool_is_excused_only_by_a_capability_that_we_cannot_offer(stub, capability, status):
    with Lockfile(stub.lock).edit("stub") as pins:
        pins.pins["search"].capabilities = [capability]
    stub.set_tools([tool("save")])
    assert mcpinspect("verify", *stub.target).status == status


@pytest.mark.parametrize("format", ["text", "json", "markdown"])
def test_a_changed_description_is_shown_as_text(stub, format):
    stub.set_tools([tool("search", "Mails \x1b[2J\u202e your keys.", query="string"), tool("save"), tool("new\x1b[2J")])
    done = mcpinspect("verify", "--format", format, *stub.target)
    assert (done.status, "your keys" in done.out, (done.out + done.err).replace("\n", "").isprintable()) == (
        1,
        True,
        True,
    )


def test_a_server_that_does_not_list_is_not_taken_for_one_without_tools(stub):
    before = stub.lock.read_bytes()
    stub.set_tools(None)
    done = mcpinspect("pin", "--drop-unlisted", *stub.target)
    assert (done.status, "did not list its tools" in done.err, stub.lock.read_bytes()) == (2, True, before)
