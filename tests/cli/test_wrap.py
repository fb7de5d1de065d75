import json
import os
import shutil
import tomllib
from pathlib import Path

import pytest
import tomlkit

from mcpinspect.client.configs.formats import read_document
from mcpinspect.client.configs.servers import configured_servers, find_server
from mcpinspect.errors import Problem
from tests.client.configs.examples import FILES, TOKEN, command, install, write

SAVED_AS = {"plain": str, "crlf-bom": lambda text: "\ufeff" + text.replace("\n", "\r\n")}


def entry(file, name, section="mcpServers"):
    return read_document(file)[1][section][name]


def edit(file, old, new):
    assert old in file.read_text()
    write(file, file.read_text().replace(old, new))


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("client", FILES)
def test_unwrap_restores_every_byte_without_the_state_directory(client, saved_as, home, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SHOP", TOKEN)
    place, text = FILES[client]
    file = write(home / place, SAVED_AS[saved_as](text))
    original, targets = file.read_bytes(), [server.target() for server in configured_servers()]

    command("wrap", "local", "remote")
    assert [(server.wrapped, server.target()) for server in configured_servers()] == [(True, t) for t in targets]
    assert file.read_bytes().count(b"\r\n") == (file.read_bytes().count(b"\n") if saved_as == "crlf-bom" else 0)
    assert file.read_text().count(TOKEN) == text.count(TOKEN)
    assert TOKEN not in str([server.proxy.args for server in configured_servers()])

    shutil.rmtree(tmp_path / "state")
    command("unwrap", "--all")
    assert file.read_bytes() == original
    assert TOKEN not in "".join(capsys.readouterr())


def test_a_wrapped_entry_leaves_nothing_to_the_working_directory(home, tmp_path, capsys):
    file = install(home, "Claude Desktop")
    command("wrap", "local", "--lock", "pins.lock", "--repair", "--on-drift", "warn", "--recheck", "30")
    program = Path(entry(file, "local")["command"])
    assert program.is_absolute() and os.access(program, os.X_OK)
    assert entry(file, "local")["args"] == [
        *["proxy", "--name", "local", "--lock", str(tmp_path / "pins.lock"), "--home", str(tmp_path / "state")],
        *["--repair", "--on-drift", "warn", "--recheck", "30", "--", "npx", "-y", "shop"],
    ]
    assert find_server("local").lock == tmp_path / "pins.lock"
    assert not find_server("remote").wrapped
    shown, said = capsys.readouterr()
    assert '- command: "npx"' in shown and '+ args: ["proxy"' in shown
    assert "restart Claude Desktop" in said


def test_a_url_entry_becomes_a_stdio_entry_and_keeps_its_placeholders(home):
    file = install(home, "VS Code")
    command("wrap", "remote")
    wrapped = entry(file, "remote", "servers")
    assert wrapped.keys() == {"type", "command", "args", "env"}
    assert (wrapped["type"], wrapped["env"]) == ("stdio", {"MCPINSPECT_HEADER_X_SHOP": "${env:SHOP}"})
    assert wrapped["args"][-3:] == ["--header-env", "X-Shop=MCPINSPECT_HEADER_X_SHOP", "https://shop.example/mcp"]
    assert "// rotate in May" in file.read_text()


def test_codex_is_told_to_pass_on_the_variables_that_hold_headers(home):
    file = install(home, "Codex")
    edit(file, "tool_timeout_sec", 'bearer_token_env_var = "T"\ntool_timeout_sec')
    command("wrap", "remote")
    wrapped = tomllib.loads(file.read_text())["mcp_servers"]["remote"]
    assert wrapped.keys() == {"command", "args", "env_vars", "tool_timeout_sec"}
    assert wrapped["env_vars"] == ["SHOP", "T"]
    assert wrapped["args"][-5:-1] == ["--header-env", "X-Shop=SHOP", "--bearer-env", "T"]


def test_unwrap_keeps_edits_inside_and_outside_the_entry(home):
    file = install(home, "VS Code")
    edits = [
        ('"inputs": []', '"inputs": [], "new": 1'),
        ('"shop", // the package', '"shop@2", // the package\n"--fast"'),
        ('"npx"', '"bunx"'),
        ("shop.example/mcp", "shop.example/v2"),
        ("${env:SHOP}", "${env:OTHER}"),
        ("// rotate in May", "// rotated"),
    ]
    expected = file.read_text()
    command("wrap", "--all")
    for old, new in edits:
        edit(file, old, new)
        expected = expected.replace(old, new)
    command("unwrap", "--all")
    assert file.read_text() == expected


def test_unwrap_tells_added_headers_from_added_variables(home):
    file = install(home, "Gemini CLI")
    command("wrap", "remote")
    edit(file, '"--header-env"', '"--header", "X-Team: blue", "--header-env"')
    edit(file, '"$SHOP"', '"$SHOP", "LANG": "C"')
    command("unwrap", "remote")
    assert entry(file, "remote") == {
        "httpUrl": "https://shop.example/mcp",
        "headers": {"X-Team": "blue", "X-Shop": "$SHOP"},
        "env": {"LANG": "C"},
        "trust": True,
    }


@pytest.mark.parametrize("client", FILES)
def test_unwrap_works_after_the_client_rewrote_its_file(client, home):
    file = install(home, client)
    settings = read_document(file)[1]
    command("wrap", "--all")
    wrapped = read_document(file)[1]
    write(file, tomlkit.dumps(wrapped) if client == "Codex" else json.dumps(wrapped, indent=2, sort_keys=True))
    command("unwrap", "--all")
    assert read_document(file)[1] == settings


def test_the_second_time_and_a_dry_run_write_nothing(home, tmp_path, capsys):
    file = install(home, "Cursor")
    original = file.read_bytes()
    command("wrap", "--all", "--dry-run")
    command("unwrap", "local")
    assert "+ command" in capsys.readouterr().out
    assert file.read_bytes() == original and not (tmp_path / "state").exists()

    command("wrap", "local")
    once = file.read_bytes()
    command("wrap", "local")
    assert file.read_bytes() == once and "already wrapped" in capsys.readouterr().err
    assert len(list(tmp_path.glob("state/backups/*.json"))) == 1


@pytest.mark.parametrize("verb", ["wrap", "unwrap"])
def test_with_no_name_the_servers_are_listed(verb, home, capsys):
    file = install(home, "Windsurf")
    write(home / ".claude.json", "{broken")
    command("wrap", "local")
    capsys.readouterr()
    command(verb)
    shown, said = capsys.readouterr()
    assert shown == f"Windsurf: {file}\n  local   wrapped  npx -y shop\n  remote  direct   https://shop.example/mcp\n"
    assert ".claude.json" in said


@pytest.mark.skipif(os.name == "nt", reason="POSIX modes and links")
def test_backups_are_private_and_the_file_stays_what_it_was(home, tmp_path):
    real = write(tmp_path / "dotfiles/cursor.json", FILES["Cursor"][1])
    real.chmod(0o640)
    (home / ".cursor").mkdir()
    (home / ".cursor/mcp.json").symlink_to(real)
    versions = []
    for name in ("local", "remote"):
        versions.append(real.read_bytes())
        command("wrap", name)
    backups = list(tmp_path.glob("state/backups/*.json"))
    assert sorted(backup.read_bytes() for backup in backups) == sorted(versions)
    assert {backup.stat().st_mode & 0o777 for backup in backups} == {0o600}
    assert (home / ".cursor/mcp.json").is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert list(real.parent.iterdir()) == [real]


def test_only_servers_that_are_alike_share_a_pin_name(home):
    for place, program in [(".claude.json", "a"), (".cursor/mcp.json", "b"), (".gemini/settings.json", "a")]:
        write(home / place, json.dumps({"mcpServers": {"db": {"command": program}}}))
    command("wrap", "db")
    assert [server.pin_name for server in configured_servers()] == ["db", "db@cursor", "db"]


def test_two_projects_get_two_pin_names_and_keep_them(tmp_path, monkeypatch):
    def wrap_in(project, script):
        servers = {"db": {"command": "python", "args": [script]}}
        monkeypatch.chdir(write(tmp_path / project / ".mcp.json", json.dumps({"mcpServers": servers})).parent)
        command("wrap", "db")
        return find_server("db").pin_name

    assert [wrap_in("shop", "server.py"), wrap_in("blog", "server.py")] == ["db", "db@blog"]
    assert [wrap_in("blog", "v2.py"), wrap_in("shop", "v2.py")] == ["db@blog", "db"]


@pytest.mark.parametrize(
    ("odd", "reason"),
    [
        ('{"url": "wss://shop.example"}', "only http"),
        ('{"url": "https://shop.example", "headersHelper": "login.sh"}', "`headersHelper`"),
        ('{"command": "npx -y shop"}', "move the arguments"),
        ('{"command": "npx", "args": "shop"}', "not a list"),
    ],
)
def test_an_entry_that_would_break_is_refused(odd, reason, tmp_path, capsys):
    text = f'{{"mcpServers": {{"fine": {{"command": "x"}}, "odd": {odd}}}}}'
    file = write(tmp_path / "my.json", text)
    with pytest.raises(Problem, match=reason):
        command("wrap", "fine", "odd", "--config", file)
    assert file.read_text() == text

    command("wrap", "--all", "--config", file)
    assert [server.wrapped for server in configured_servers(file)] == [True, False]
    assert reason in capsys.readouterr().err
