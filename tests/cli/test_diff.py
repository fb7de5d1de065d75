import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from mcpinspect.cli import run
from mcpinspect.contracts.contract import INSTRUCTIONS, instructions_definition
from mcpinspect.contracts.lockfile import Lockfile
from mcpinspect.contracts.pins import Pin
from mcpinspect.errors import Problem
from mcpinspect.recording.format import Listed, Start
from mcpinspect.recording.writer import Recorder
from mcpinspect.text.redaction import Redactor

OLD, NEW = ({"name": "search", "inputSchema": {"properties": {name: {"type": "string"}}}} for name in ("query", "q"))
RENAME = {
    "tool": "search",
    "status": "changed",
    "verdict": "breaking",
    "renamed": [["query", "q"]],
    "changes": [{"path": "/inputSchema/properties/query", "summary": "parameter `query` renamed to `q`"}],
}


def saved(name, value, encoding="utf-8"):
    Path(name).write_text(json.dumps(value, indent=1), encoding, newline="\r\n")
    return name


def locked(name, ignore=(), **servers):
    for server, tools in servers.items():
        with Lockfile(Path(name)).edit(server) as pins:
            for tool in tools:
                pins.accept(tool["name"], Pin.of(tool))
            for path in ignore:
                pins.ignore("search", path)
    return name


def recorded(name, server, tools):
    recorder = Recorder(Path(name), Start(server), Redactor(), print)
    recorder.add(Listed(tools))
    recorder.close()
    return name


@pytest.fixture
def diff(capsys):
    def diff(*words):
        status = run(["diff", *words, "--format", "json"])
        return status, json.loads(capsys.readouterr().out)

    return diff


@pytest.mark.parametrize("value", [[NEW], {"tools": [NEW]}, {"jsonrpc": "2.0", "id": 1, "result": {"tools": [NEW]}}])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_of_tools_is_read_however_it_was_saved(diff, value, encoding):
    assert diff(saved("old.json", [OLD]), saved("new.json", value, encoding)) == (1, [RENAME])


def test_no_difference_is_an_empty_list(diff):
    assert diff(saved("old.json", [OLD]), "old.json") == (0, [])


def test_a_cosmetic_change_is_listed_and_passes(diff):
    status, (entry,) = diff(saved("old.json", [OLD]), saved("new.json", [OLD | {"annotations": {}}]))
    assert (status, entry["verdict"]) == (0, "cosmetic")


def test_a_recording_picks_its_own_server_from_a_lockfile(diff):
    assert diff(locked("a.lock", mail=[NEW], shop=[OLD]), recorded("b.jsonl", "shop", [NEW])) == (1, [RENAME])


def test_name_picks_a_server_and_is_asked_for_when_needed(diff):
    sides = locked("a.lock", mail=[NEW], shop=[OLD]), saved("new.json", [NEW])
    assert diff(*sides, "--name", "shop") == (1, [RENAME])
    with pytest.raises(Problem, match="has several servers: pass --name with one of mail, shop"):
        diff(*sides)
    with pytest.raises(Problem, match="has no server named 'shoe'"):
        diff(*sides, "--name", "shoe")


def test_two_lockfiles_are_compared_server_by_server(diff):
    sides = locked("a.lock", mail=[OLD], shop=[OLD]), locked("b.lock", docs=[OLD], mail=[OLD], shop=[NEW])
    _, (changed, added) = diff(*sides)
    assert changed == {"server": "shop"} | RENAME
    assert (added["server"], added["status"]) == ("docs", "added")
    assert diff(*sides, "--name", "mail") == (0, [])


def test_only_the_old_lockfile_can_ignore_a_field(diff):
    ignoring = locked("a.lock", ["/description"], shop=[OLD | {"description": "Started at noon."}])
    plain = locked("b.lock", shop=[OLD])
    assert (diff(ignoring, plain)[0], diff(plain, ignoring)[0]) == (0, 1)


def test_instructions_count_only_where_both_sides_can_hold_them(diff):
    lock = locked("a.lock", shop=[OLD, instructions_definition("Be brief.")])
    assert diff(lock, saved("new.json", [OLD])) == (0, [])
    assert diff(lock, recorded("b.jsonl", "shop", [OLD]))[1][0]["tool"] == INSTRUCTIONS


def test_one_page_of_a_longer_list_gets_a_warning(capsys):
    run(["diff", saved("old.json", [OLD]), saved("new.json", {"tools": [OLD], "nextCursor": "2"})])
    assert "new.json is one page of a longer list" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b'{"tools": [', "is not JSON"),
        (b"\xff\xd8\xff", "is not JSON"),
        (b'{"error": {"code": -32601}}', "is not a tools/list result"),
        (b'[{"name": "a"}, {"title": "b"}]', "tool number 2 has no name"),
        (b'{"version": 1, "servers": []}', "is damaged"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(diff, data, cause):
    Path("bad.json").write_bytes(data)
    with pytest.raises(Problem, match=f"bad.json.* {cause}"):
        diff(saved("old.json", [OLD]), "bad.json")


def test_a_missing_file_is_an_error_and_not_an_empty_lockfile(diff):
    with pytest.raises(FileNotFoundError):
        diff("missing.lock", saved("new.json", [NEW]))


@pytest.mark.skipif(os.name == "nt", reason="Windows has no /dev/stdin")
def test_a_lockfile_can_come_through_a_pipe():
    command = [sys.executable, "-m", "mcpinspect", "diff", "/dev/stdin", saved("new.json", [NEW]), "--format", "json"]
    done = subprocess.run(command, input=Path(locked("a.lock", shop=[OLD])).read_bytes(), capture_output=True)
    assert (done.returncode, json.loads(done.stdout)) == (1, [RENAME])
