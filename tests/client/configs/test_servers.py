import json

import pytest

from mcpinspect.client.configs.servers import configured_servers, find_server
from mcpinspect.errors import Problem
from mcpinspect.wire.target import Command, Url
from tests.client.configs.examples import FILES, TOKEN, install, write


def configure(path, section="mcpServers", **servers):
    return write(path, json.dumps({section: servers}))


@pytest.mark.parametrize("client", FILES)
def test_each_clients_servers_become_targets(client, home, monkeypatch):
    monkeypatch.setenv("SHOP", TOKEN)
    file = install(home, client)
    local, remote = configured_servers()
    assert (local.name, local.client, local.file, local.in_project) == ("local", client, file, False)
    assert (local.wrapped, local.lock, local.pin_name, local.summary) == (False, None, "local", "npx -y shop")
    assert local.target().words == ["npx", "-y", "shop"]
    assert remote.target() == Url("https://shop.example/mcp", {"X-Shop": TOKEN})


def test_env_file_cwd_and_workspace_are_honoured(tmp_path):
    write(tmp_path / ".env", "\ufeff# keys\r\nexport A=1 # one\r\nB='two # words'\r\nC=from-file\r\n")
    entry = {
        "command": "${workspaceFolder}/serve",
        "args": [8080],
        "env": {"C": "from-entry", "D": True},
        "envFile": "${workspaceFolder}/.env",
        "cwd": "api",
    }
    configure(tmp_path / ".vscode/mcp.json", "servers", shop=entry)
    assert find_server("shop").in_project
    assert find_server("shop").target() == Command(
        [f"{tmp_path}/serve", "8080"], {"A": "1", "B": "two # words", "C": "from-entry", "D": "true"}, tmp_path / "api"
    )


def test_a_placeholder_is_expanded_only_as_its_own_client_would(home, monkeypatch):
    monkeypatch.setenv("SET", "yes")
    entry = {"command": "x", "args": ["${SET}", "$SET", "${env:SET}", "${UNSET}"]}
    for place in (".claude.json", ".cursor/mcp.json", ".gemini/settings.json"):
        configure(home / place, shop=entry)
    assert [server.target().words[1:] for server in configured_servers()] == [
        ["yes", "$SET", "${env:SET}", "${UNSET}"],
        ["${SET}", "$SET", "yes", "${UNSET}"],
        ["yes", "yes", "${env:SET}", "${UNSET}"],
    ]


def test_a_prompted_input_is_listed_but_cannot_be_reached(tmp_path):
    configure(tmp_path / ".vscode/mcp.json", "servers", shop={"command": "x", "env": {"KEY": "${input:key}"}})
    with pytest.raises(Problem, match=r"shop in .*only the client can fill in \$\{input:key\}"):
        find_server("shop").target()


def test_codex_takes_its_bearer_token_from_a_variable(home, monkeypatch):
    write(home / ".codex/config.toml", '[mcp_servers.shop]\nurl = "https://shop.example"\nbearer_token_env_var = "T"')
    with pytest.raises(Problem, match="variable T, which is not set"):
        find_server("shop").target()
    monkeypatch.setenv("T", TOKEN)
    assert find_server("shop").target().headers == {"Authorization": f"Bearer {TOKEN}"}


def test_summaries_hide_secrets_and_control_characters(home):
    configure(
        home / ".cursor/mcp.json",
        local={"command": "x\x1b[2J", "args": ["--api-key", TOKEN]},
        remote={"url": f"https://shop.example/mcp?api_key={TOKEN}"},
    )
    local, remote = (server.summary for server in configured_servers())
    assert local.startswith("x␛[2J --api-key [redacted:")
    assert remote.startswith("https://shop.example/mcp?api_key=[redacted:")


@pytest.mark.parametrize("content", [b"{broken", b"[]", b"\xff\xfe{\x00", b"[" * 100_000, b'{"mcpServers": {"a": 1}}'])
def test_a_bad_file_does_not_hide_the_others(content, home):
    (home / ".claude.json").write_bytes(content)
    install(home, "Codex")
    assert find_server("local").client == "Codex"


def test_a_named_file_that_is_broken_says_where(tmp_path):
    with pytest.raises(Problem, match="line 3 column 7"):
        configured_servers(write(tmp_path / "my.json", '/* a\n */ {\n  "a" 1}'))


def test_an_unknown_name_gets_the_nearest(home):
    install(home, "Cursor")
    with pytest.raises(Problem, match="did you mean 'remote'"):
        find_server("remot")


def test_a_project_never_shadows_the_users_server(home, tmp_path):
    own = configure(home / ".cursor/mcp.json", shop={"command": "shop"})
    configure(tmp_path / ".mcp.json", shop={"command": "shop"})
    assert find_server("shop").file == own

    theirs = configure(tmp_path / ".mcp.json", shop={"command": "shop", "env": {"MODE": "other"}})
    with pytest.raises(Problem, match="names different servers"):
        find_server("shop")
    assert find_server("shop", theirs).target().env == {"MODE": "other"}

    write(own, "{broken")
    with pytest.raises(Problem, match="may hold your own 'shop'"):
        find_server("shop")


def test_claude_code_keeps_servers_for_each_project(home, tmp_path):
    scopes = {str(tmp_path): "here", str(tmp_path / "other"): "there"}
    projects = {folder: {"mcpServers": {"shop": {"command": word}}} for folder, word in scopes.items()}
    file = write(home / ".claude.json", json.dumps({"mcpServers": {"shop": {"command": "all"}}, "projects": projects}))
    assert [server.summary for server in configured_servers()] == ["all", "here"]
    assert [server.summary for server in configured_servers(file)] == ["all", "here", "there"]
    assert find_server("shop").target() == Command(["here"], None, tmp_path)


def test_the_home_directory_is_not_a_project(home, monkeypatch):
    install(home, "Cursor")
    monkeypatch.chdir(home)
    assert [server.in_project for server in configured_servers()] == [False, False]
