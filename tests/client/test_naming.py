import shlex
from pathlib import Path

import pytest

from mcpinspect.client.naming import LONGEST, default_name
from mcpinspect.wire.target import Command, Url


def name_of(line, project=None, cwd=None):
    return default_name(Url(line, {}) if line.startswith("http") else Command(shlex.split(line), cwd=cwd), project)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("uvx mcp-server-git", "mcp-server-git"),
        ("uvx mcp-server-git==0.6.2", "mcp-server-git"),
        ("uvx --python 3.12 --from mcp-server-git@latest mcp-server-git", "mcp-server-git"),
        ("npx -y @acme/server-files@1.2.3 /srv/docs", "@acme/server-files /srv/docs"),
        ("cmd /c npx.cmd -y @acme/server-files", "@acme/server-files"),
        ("node /opt/app/node_modules/@acme/server-files/dist/index.js", "@acme/server-files"),
        ("/opt/app/node_modules/.bin/server-files", "server-files"),
        ("python3.12 -m weather_server", "weather_server"),
        ("env LEVEL=debug uvx weather", "weather"),
        ("docker run -i --rm -e TOKEN ghcr.io/acme/server:1.4", "ghcr.io/acme/server"),
        ("npx weather --api-key s3cr3t-s3cr3t --units metric", "weather --units metric"),
        ("npx weather --token=s3cr3t-s3cr3t", "weather"),
        ("npx bridge https://ada:s3cr3t@mcp.example.com/mcp", "bridge mcp.example.com/mcp"),
        ("ssh ada@north server", "ssh ada@north server"),
        ("ssh ada@10.0.0.1 server", "ssh ada@10.0.0.1 server"),
        ("https://mcp.example.com/mcp/", "mcp.example.com/mcp"),
        ("https://mcp.example.com:8443/mcp?team=red&api_key=s3cr3t-s3cr3t", "mcp.example.com:8443/mcp?team=red"),
    ],
)
def test_a_name_leaves_out_launcher_version_and_secrets(line, name):
    assert name_of(line) == name


@pytest.mark.parametrize("line", ["python server.py", "python -m server", "uv run server.py", "npm run serve"])
def test_two_projects_differ_and_two_checkouts_of_one_agree(tmp_path, line):
    folders = [tmp_path / "north", tmp_path / "south"]
    for folder in folders:
        folder.mkdir()
        (folder / "server.py").touch()
    assert len({name_of(line, None, folder) for folder in folders}) == 2
    assert len({name_of(line, folder, folder) for folder in folders}) == 1


def test_every_spelling_of_a_path_in_the_project_gives_one_name(tmp_path):
    Path("server.py").touch()
    lines = ["python server.py", "python ./server.py", f"python {tmp_path}/server.py"]
    assert {name_of(line, tmp_path) for line in lines} == {"server.py"}
    assert name_of(f"uvx files --root={tmp_path}/docs", tmp_path) == "files --root=docs"


@pytest.mark.parametrize("path", ["shop.db", "./data"])
def test_the_name_holds_once_the_server_has_created_its_file(path):
    before = name_of(f"uvx sqlite --db-path {path}")
    Path(path).touch()
    assert name_of(f"uvx sqlite --db-path {path}") == before


def test_long_names_are_cut_and_stay_distinct():
    first, second = (name_of(f"server {'word ' * 100}{last}") for last in "ab")
    assert (len(first), first == second) == (LONGEST, False)
