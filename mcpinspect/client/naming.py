"""A server's default name: what it is, without how it is launched, its version or its secrets."""

import hashlib
import os
import re
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from mcpinspect.text.redaction import PLACEHOLDER, Redactor, is_secret_name
from mcpinspect.wire.target import Command, Target

LONGEST = 160

_LAUNCHER = re.compile(
    r"(?:env|cmd|npx|bunx|bun|pnpm|pnpx|npm|yarn|node|deno|tsx|ts-node|uvx|uv|pipx|poetry|pdm|py|python[\d.]*|docker"
    r"|podman|ruby|java|dotnet|go|cargo|bash|sh)(?:\.exe|\.cmd)?"
)
_LAUNCHER_VERBS = {"run", "exec", "dlx", "tool", "x", "/c"}
_DIRECTORY_FLAGS = {"--directory", "--project", "--prefix", "--cwd"}
_FLAGS_WITH_VALUES = {
    *("-p", "--package", "--from", "--with", "--python", "--spec", "--index", "--index-url", "--registry", "--extra"),
    *("-e", "--env", "--env-file", "-v", "--volume", "--mount", "--name", "--network", "-w", "--user", "--platform"),
    *("--pull", "--with-requirements", "--with-editable", "--import", "--require", "-r", "-X", "-W"),
}
# These run whatever the project in the working directory defines.
_PROJECT_RUNNERS = {"npm", "yarn", "pnpm", "uv", "poetry", "pdm", "cargo", "dotnet", "bun"}
_VERSION = re.compile(r"(?<=\w)(?:\[[\w,-]+\])?(?:@[\w.^~+:-]+|[=~<>]=[\w.*,<>=!+-]+)$")
# In an argument, what follows an @ may as well be a host.
_PLAIN_VERSION = re.compile(r"(?<=\w)(?:@|==)(?:latest|next|[\^~v]?\d+(?:\.\d+){0,2}(?:-[\w.]+)?)$")
# A server may create these, and its name must be the same before and after.
_SURELY_A_PATH = re.compile(r"\.{0,2}[/\\].*|[^:@]+\.(?:db|sqlite3?|duckdb|jsonl?|log)")


def default_name(target: Target, project: Path | None) -> str:
    """`project` is the folder of a project's lockfile. Paths inside it count from there, so the name holds in CI."""
    redactor = Redactor()
    name = " ".join(_command_words(target, project, redactor)) if isinstance(target, Command) else _url(target.address)
    if len(name) <= LONGEST:
        return name
    return f"{name[: LONGEST - 9]}…{hashlib.sha256(os.fsencode(name)).hexdigest()[:8]}"


def _url(address: str) -> str:
    parts = urlsplit(PLACEHOLDER.sub("_", Redactor().url(address)))
    query = "&".join(f"{name}={value}" for name, value in sorted(parse_qsl(parts.query)) if value != "_")
    return parts.netloc.rpartition("@")[2] + parts.path.rstrip("/") + (f"?{query}" if query else "")


def _command_words(command: Command, project: Path | None, redactor: Redactor) -> list[str]:
    words, folder = list(command.words), Path(command.cwd or Path.cwd())
    launchers: list[str] = []
    while len(words) > 1:
        flag, _, value = words[0].partition("=")
        if _LAUNCHER.fullmatch(program := Path(words[0]).name) or (launchers and words[0] in _LAUNCHER_VERBS):
            launchers.append(program)
        elif not launchers or not (flag.startswith("-") or (value and flag.isupper())):
            break
        elif flag in _DIRECTORY_FLAGS | _FLAGS_WITH_VALUES and len(words) > 2 - bool(value):
            value = value or words.pop(1)
            folder = folder / value if flag in _DIRECTORY_FLAGS else folder
        del words[0]
    subject, *arguments = (
        _url(word) if word.startswith(("http://", "https://")) else redacted
        for word, redacted in zip(words, redactor.command(words), strict=True)
    )
    kept = [
        _argument(word, folder, project)
        for word in arguments
        if not PLACEHOLDER.search(word) and not (word.startswith("-") and is_secret_name(word))
    ]
    return [_subject(PLACEHOLDER.sub("_", subject), launchers, folder, project), *kept]


def _argument(word: str, folder: Path, project: Path | None) -> str:
    flag, _, value = word.partition("=")
    if flag.startswith("-") and value:
        return f"{flag}={_path(value, folder, project) or value}"
    return _path(word, folder, project) or _PLAIN_VERSION.sub("", word)


def _subject(word: str, launchers: list[str], folder: Path, project: Path | None) -> str:
    if {"docker", "podman"} & set(launchers):
        return re.sub(r"(?::[\w.-]+)?(?:@sha256:\w+)?$", "", word)
    if package := re.search(r".*node_modules[/\\]((?:@[^/\\]+[/\\])?[^/\\.][^/\\]*)", word):
        return package[1].replace("\\", "/")
    place = Path(word).parent
    is_installed = place.name == ".bin" or str(place) in os.get_exec_path() or os.path.exists(place / "../pyvenv.cfg")
    if place.name and is_installed:
        return Path(word).name
    module = word.partition(".")[0]
    is_local_module = any(name.startswith("py") for name in launchers) and any(
        os.path.exists(folder / name) for name in (module, f"{module}.py")
    )
    is_project_script = bool(_PROJECT_RUNNERS & set(launchers)) and not {"dlx", "tool", "x", "exec"} & set(launchers)
    if path := _path(word, folder, project):
        return path
    return _relative(folder / word, project) if is_local_module or is_project_script else _VERSION.sub("", word)


def _path(word: str, folder: Path, project: Path | None) -> str | None:
    is_one = _SURELY_A_PATH.fullmatch(word) or (re.search(r"[./\\]", word) and os.path.exists(folder / word))
    return _relative(folder / word, project) if is_one and not word.startswith("-") else None


def _relative(path: Path, project: Path | None) -> str:
    path = Path(os.path.realpath(path.parent), path.name) if path.name != ".." else Path(os.path.realpath(path))
    return (path.relative_to(project) if project and path.is_relative_to(project) else path).as_posix()
