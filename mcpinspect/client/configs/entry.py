"""What one entry of a configuration file says, seen through the proxy if it is wrapped."""

import json
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from mcpinspect.client.configs.clients import Client
from mcpinspect.wire.jsontext import Json, as_list, as_object

HEADER_VARIABLE = "MCPINSPECT_HEADER_"
NOTE_VARIABLE = "MCPINSPECT_UNWRAP"
# Codex names the variables that hold its headers, where other clients write placeholders.
BEARER_KEY, HEADER_VARIABLES_KEY = "bearer_token_env_var", "env_http_headers"
PROXY_SWITCHES = ("--repair",)


class Launch(NamedTuple):
    """The real server, with its placeholders unexpanded. It has `words` or a `url`."""

    words: list[str]
    url: str | None
    env: dict[str, str]
    env_file: str | None
    cwd: str | None
    headers: dict[str, str]
    header_variables: dict[str, str]
    bearer_variable: str | None


class ProxyLine(NamedTuple):
    """The arguments of a wrapped entry. `target` is the index of the server's command, or of its URL."""

    args: list[str]
    options: list[tuple[str, str]]
    target: int
    is_url: bool

    def option(self, flag: str) -> str | None:
        return dict(self.options).get(flag)

    def pairs(self, flag: str, separator: str) -> dict[str, str]:
        split = (value.partition(separator) for name, value in self.options if name == flag)
        return {name.strip(): value.strip() for name, _, value in split}


def process_of(entry: Json) -> tuple[Json, str]:
    """The object that describes the process, and its key for the program. Zed once nested them under `command`."""
    return (entry["command"], "path") if isinstance(entry.get("command"), dict) else (entry, "command")


def url_key(entry: Json, client: Client) -> str | None:
    return next((key for key in client.url_keys if _text(entry.get(key))), None)


def words_of(entry: Json) -> list[str]:
    process, key = process_of(entry)
    return [process[key], *map(_spelled, as_list(process.get("args")))] if _text(process.get(key)) else []


def proxy_line(entry: Json) -> ProxyLine | None:
    """None unless the entry runs `mcpinspect proxy` with something to reach."""
    program, *args = words_of(entry) or [""]
    if PureWindowsPath(program).stem.lower() != "mcpinspect" or args[:1] != ["proxy"]:
        return None
    options: list[tuple[str, str]] = []
    url = None
    words = iter(list(enumerate(args))[1:])
    for index, word in words:
        if word == "--":
            return ProxyLine(args, options, index + 1, False) if args[index + 1 :] else None
        if not word.startswith("--"):
            url = index
        elif word not in PROXY_SWITCHES:
            flag, joined, value = word.partition("=")
            options.append((flag, value if joined else next(words, (0, ""))[1]))
    return None if url is None else ProxyLine(args, options, url, True)


def launch_of(entry: Json, client: Client) -> Launch | None:
    """None for an entry with neither a command nor a URL, such as the settings of a Zed extension."""
    line, words = proxy_line(entry), words_of(entry)
    env = _strings(process_of(entry)[0].get("env"))
    if line and line.is_url:
        variables = line.pairs("--header-env", "=")
        headers = line.pairs("--header", ":") | {name: env[key] for name, key in variables.items() if key in env}
        inherited = {name: key for name, key in variables.items() if key not in env}
        bearer = line.option("--bearer-env")
        if bearer and bearer in env:
            headers["Authorization"], bearer = f"Bearer {env[bearer]}", None
        return Launch([], line.args[line.target], {}, None, None, headers, inherited, bearer)
    if words:
        words = line.args[line.target :] if line else words
        return Launch(words, None, env, _text(entry.get("envFile")), _text(entry.get("cwd")), {}, {}, None)
    if key := url_key(entry, client):
        headers, variables = _strings(entry.get(client.headers_key)), _strings(entry.get(HEADER_VARIABLES_KEY))
        return Launch([], entry[key], {}, None, None, headers, variables, _text(entry.get(BEARER_KEY)))
    return None


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def _spelled(value: Any) -> str:
    """People write a port as a number and a switch as `true`."""
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _strings(value: Any) -> dict[str, str]:
    return {name: _spelled(item) for name, item in as_object(value).items() if item is not None}
