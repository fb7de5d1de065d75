"""The variables that clients expand in an entry, and the environment files that they read."""

import os
import re
from pathlib import Path

from mcpinspect.errors import Problem

BRACED = r"\$\{(?P<variable>\w+)(?::-(?P<default>[^}]*))?\}"
SHELL = BRACED + r"|\$(?P<bare>[A-Za-z_]\w*)" + (r"|%(?P<percent>[A-Za-z_]\w*)%" if os.name == "nt" else "")
EDITOR = (
    r"\$\{(?:(?P<source>env|file|input|config|command):(?P<key>[^}]*)"
    r"|(?P<builtin>workspaceFolder|workspaceFolderBasename|userHome|pathSeparator|/))\}"
)

_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|([^#\n]*))""", re.MULTILINE
)


def expand(text: str, syntax: str | None, workspace: Path) -> str:
    """`text` as a client that writes placeholders in `syntax` would pass it on."""
    return re.sub(syntax, lambda match: _value(match, workspace), text) if syntax else text


def _value(match: re.Match[str], workspace: Path) -> str:
    parts = match.groupdict()
    if builtin := parts.get("builtin"):
        folders = {"workspaceFolder": workspace, "workspaceFolderBasename": workspace.name, "userHome": Path.home()}
        return str(folders.get(builtin, os.sep))
    if parts.get("source") == "env":
        return os.environ.get(parts["key"], "")
    if parts.get("source") == "file":
        return _read(workspace / os.path.expanduser(parts["key"])).strip()
    if parts.get("source"):
        raise Problem(f"only the client can fill in {match[0]}; give the server's command or URL instead of its name")
    name = parts["variable"] or parts.get("bare") or parts["percent"]
    value = {"CLAUDE_PROJECT_DIR": str(workspace), **os.environ}.get(name)
    if not value and parts["default"] is not None:
        return parts["default"]
    return match[0] if value is None else value


def read_env_file(path: Path) -> dict[str, str]:
    return {
        name: double.replace("\\n", "\n") or single or plain.strip()
        for name, double, single, plain in _ASSIGNMENT.findall(_read(path))
    }


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", "surrogateescape")
    except OSError as error:
        raise Problem(f"cannot read {path}: {error.strerror}") from None
