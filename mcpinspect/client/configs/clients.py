"""Where each client keeps its servers, and how it spells them."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from mcpinspect.client.configs import placeholders


class Client(NamedTuple):
    name: str
    section: str = "mcpServers"
    project_file: str | None = None
    placeholder: str | None = None
    url_keys: tuple[str, ...] = ("url",)
    headers_key: str = "headers"


class ConfigFile(NamedTuple):
    """`project` is the folder that the file belongs to, or None for the user's own."""

    path: Path
    client: Client
    project: Path | None = None


CLAUDE_DESKTOP = Client("Claude Desktop")
CLAUDE_CODE = Client("Claude Code", project_file=".mcp.json", placeholder=placeholders.BRACED)
CURSOR = Client("Cursor", project_file=".cursor/mcp.json", placeholder=placeholders.EDITOR)
VS_CODE = Client("VS Code", "servers", ".vscode/mcp.json", placeholders.EDITOR)
CODEX = Client("Codex", "mcp_servers", ".codex/config.toml", headers_key="http_headers")
GEMINI = Client("Gemini CLI", "mcpServers", ".gemini/settings.json", placeholders.SHELL, ("httpUrl", "url"))
WINDSURF = Client("Windsurf", placeholder=placeholders.EDITOR, url_keys=("serverUrl", "url"))
ZED = Client("Zed", "context_servers", ".zed/settings.json")
CLIENTS = (CLAUDE_DESKTOP, CLAUDE_CODE, CURSOR, VS_CODE, CODEX, GEMINI, WINDSURF, ZED)
OTHER = Client(
    "MCP client", placeholder=f"{placeholders.EDITOR}|{placeholders.BRACED}", url_keys=("url", "serverUrl", "httpUrl")
)


def user_files() -> Iterator[ConfigFile]:
    home, settings = Path.home(), platformdirs.user_config_path(roaming=True)
    yield ConfigFile(settings / "Claude/claude_desktop_config.json", CLAUDE_DESKTOP)
    yield ConfigFile(Path(os.environ.get("CLAUDE_CONFIG_DIR") or home, ".claude.json"), CLAUDE_CODE)
    yield ConfigFile(home / ".cursor/mcp.json", CURSOR)
    yield ConfigFile(settings / "Code/User/mcp.json", VS_CODE)
    yield ConfigFile(Path(os.environ.get("CODEX_HOME") or home / ".codex", "config.toml"), CODEX)
    yield ConfigFile(home / ".gemini/settings.json", GEMINI)
    yield ConfigFile(home / ".codeium/windsurf/mcp_config.json", WINDSURF)
    yield ConfigFile((home / ".config" if sys.platform == "darwin" else settings) / "zed/settings.json", ZED)


def project_files(project: Path) -> Iterator[ConfigFile]:
    return (ConfigFile(project / client.project_file, client, project) for client in CLIENTS if client.project_file)


def known_files() -> list[ConfigFile]:
    """The user's files, then the working directory's. In the home directory, a file that is both is the user's."""
    by_real_path: dict[str, ConfigFile] = {}
    for file in (*user_files(), *project_files(Path.cwd())):
        by_real_path.setdefault(os.path.realpath(file.path), file)
    return list(by_real_path.values())


def identify(path: Path, settings: dict[str, Any]) -> ConfigFile:
    """Whose file `path` is: by its place, else by its name, else by the section that holds its servers."""
    for file in (*user_files(), *project_files(path.parent), *project_files(path.parent.parent)):
        if os.path.realpath(file.path) == os.path.realpath(path):
            return file._replace(path=path)
    by_name = {"claude_desktop_config.json": CLAUDE_DESKTOP, ".claude.json": CLAUDE_CODE}
    by_section = next((client for client in (OTHER, CODEX, ZED, VS_CODE) if client.section in settings), OTHER)
    return ConfigFile(path, by_name.get(path.name, by_section))
