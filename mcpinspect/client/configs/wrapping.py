"""Puts the proxy into one entry, and takes it out again.

What the user wrote is moved or renamed, never respelled, and the entry itself carries all that unwrapping needs. So
the bytes come back without a backup, and so does whatever was edited in between.
"""

import re
from urllib.parse import parse_qsl, urlencode

from mcpinspect.client.configs.clients import CODEX, Client
from mcpinspect.client.configs.document import Document, Keys
from mcpinspect.client.configs.entry import (
    BEARER_KEY,
    HEADER_VARIABLE,
    HEADER_VARIABLES_KEY,
    NOTE_VARIABLE,
    Launch,
    ProxyLine,
    process_of,
    url_key,
)
from mcpinspect.errors import Problem
from mcpinspect.wire.jsontext import Json, as_object

# Ways of signing in that live in the client, and that the proxy would silently go without.
CLIENT_SIGN_IN = ("auth", "authProviderType", "bearer_token", "headersHelper", "oauth", "oauth_resource", "scopes")
USUAL_TYPE = "http"


def wrap(document: Document, client: Client, launch: Launch, proxy: list[str]) -> None:
    """`document` is the entry, and `proxy` the command line up to the target."""
    if launch.url:
        _wrap_url(document, client, launch, proxy)
    else:
        _wrap_command(document, launch, proxy)


def unwrap(document: Document, client: Client, launch: Launch, line: ProxyLine) -> None:
    if line.is_url:
        _unwrap_url(document, client, launch, line)
    else:
        _unwrap_command(document, line)


def _wrap_command(document: Document, launch: Launch, proxy: list[str]) -> None:
    process, program, args = _process(document)
    if len(launch.words) == 1 and re.match(r"[\w.-]+\s", launch.words[0]):
        raise Problem("its `command` holds a whole command line; move the arguments into `args` first")
    if isinstance(process.get("args"), list):
        document.prepend(args, _elements(document, [*proxy[1:], "--"], document.raw(program)))
        document.replace(program, document.literal(proxy[0]))
    elif process.get("args") is None:
        document.set_aside(args)
        _turn_into_args(document, program, str(program[-1]), [*proxy, "--"])
    else:
        raise Problem("its `args` is not a list")


def _unwrap_command(document: Document, line: ProxyLine) -> None:
    _, program, args = _process(document)
    command = document.raw((*args, line.target))
    # A list that wrapping made closes right after the command. One that was there, but empty, was given a space.
    if line.target == len(line.args) - 1 and document.raw(args).endswith(command + "]"):
        _turn_from_args(document, program, str(program[-1]), line)
        document.take_back(args)
    else:
        document.replace(program, command)
        document.remove((*args, 0), through=(*args, line.target))


def _wrap_url(document: Document, client: Client, launch: Launch, proxy: list[str]) -> None:
    entry: Json = document.value()
    key = url_key(entry, client)
    if not key or not re.match(r"(?i)https?://|[$%]", entry[key]):
        raise Problem("the proxy reaches only http:// and https:// URLs")
    for setting in (*CLIENT_SIGN_IN, *client.url_keys):
        if entry.get(setting) and setting != key:
            raise Problem(f"the proxy cannot take over its `{setting}` setting")
    has_headers = isinstance(entry.get(client.headers_key), dict)
    for unused in ("command", "args", "env_vars", BEARER_KEY, HEADER_VARIABLES_KEY):
        document.set_aside((unused,))
    if has_headers or not isinstance(entry.get("env"), dict):
        document.set_aside(("env",))

    # Values go through the environment, since every user of a machine can read a command line.
    variables = _variables_for(launch.headers)
    for header, variable in variables.items():
        document.rename((client.headers_key, header), variable)
    if has_headers:
        document.rename((client.headers_key,), "env")
    for header, variable in (variables | launch.header_variables).items():
        proxy = [*proxy, "--header-env", f"{header}={variable}"]
    inherited = list(launch.header_variables.values())
    if launch.bearer_variable:
        proxy, inherited = [*proxy, "--bearer-env", launch.bearer_variable], [*inherited, launch.bearer_variable]
    _turn_into_args(document, (key,), "command", proxy)
    if inherited:
        document.insert(("command",), document.pair("env_vars", document.literal(inherited)))

    note = {} if key == client.url_keys[-1] else {"url": key}
    if isinstance(kind := entry.get("type"), str):
        _change_type(document, "stdio")
        note |= {} if kind == USUAL_TYPE else {"type": kind}
    if has_headers and not variables:
        note["env"] = "headers"
    _leave_note(document, note)


def _unwrap_url(document: Document, client: Client, launch: Launch, line: ProxyLine) -> None:
    note = _take_note(document)
    entry: Json = document.value()
    env, key = as_object(entry.get("env")), note.get("url", client.url_keys[-1])
    headers = {variable: header for header, variable in line.pairs("--header-env", "=").items() if variable in env}
    if env.keys() == headers.keys() and (headers or note.get("env") == "headers"):
        for variable, header in headers.items():
            document.rename(("env", variable), header)
        document.rename(("env",), client.headers_key)
    else:
        for variable in headers:
            document.remove(("env", variable))
        if not env and note.get("env") == "new":
            document.delete(("env",))
    if entry.get("type") == "stdio":
        _change_type(document, note.get("type", USUAL_TYPE))
    document.delete(("env_vars",))
    if client is CODEX:
        # Codex refuses its whole file when a URL entry has these.
        for unused in ("env", "cwd"):
            document.set_aside((unused,))
    _turn_from_args(document, ("command",), key, line)
    for unused in ("command", "args", "env_vars", BEARER_KEY, HEADER_VARIABLES_KEY):
        document.take_back((unused,))
    if "env" not in document.value() and client is not CODEX:
        document.take_back(("env",))

    # The command line has the last word on headers, since it may have been edited.
    wanted = {
        client.headers_key: launch.headers,
        HEADER_VARIABLES_KEY: launch.header_variables,
        BEARER_KEY: launch.bearer_variable,
    }
    if client is not CODEX and (launch.header_variables or launch.bearer_variable):
        raise Problem("a header comes from a variable that its `env` does not set; add the variable there first")
    for setting, value in wanted.items():
        if (document.value().get(setting) or None) != (value or None):
            document.delete((setting,))
            if value:
                document.insert((key,), document.pair(setting, document.literal(value)))


def _process(document: Document) -> tuple[Json, Keys, Keys]:
    """The object that describes the process, and the paths of its program and its arguments."""
    process, key = process_of(document.value())
    parent = () if key == "command" else ("command",)
    return process, (*parent, key), (*parent, "args")


def _elements(document: Document, words: list[str], last: str) -> str:
    return ", ".join([*map(document.literal, words), last])


def _turn_into_args(document: Document, member: Keys, program_key: str, proxy: list[str]) -> None:
    """Makes a member the `args` of the proxy, with its value as the last of them."""
    args = (*member[:-1], "args")
    document.replace(member, f"[{_elements(document, proxy[1:], document.raw(member))}]")
    document.rename(member, "args")
    document.insert(args, document.pair(program_key, document.literal(proxy[0])))


def _turn_from_args(document: Document, program: Keys, key: str, line: ProxyLine) -> None:
    args = (*program[:-1], "args")
    document.remove(program)
    document.replace(args, document.raw((*args, line.target)))
    document.rename(args, key)


def _change_type(document: Document, kind: str) -> None:
    """Keeps the quotes."""
    spelled = document.literal(kind)[1:-1]
    document.replace(("type",), re.sub(r"""[^"']+""", lambda _: spelled, document.raw(("type",))))


def _variables_for(headers: dict[str, str]) -> dict[str, str]:
    variables: dict[str, str] = {}
    for header in headers:
        variable = HEADER_VARIABLE + re.sub(r"[^A-Z0-9]", "_", header.upper())
        while variable in variables.values():
            variable += "_"
        variables[header] = variable
    return variables


def _leave_note(document: Document, note: dict[str, str]) -> None:
    """What was unusual about a URL entry goes into `env`, the one place where every client takes a key of ours."""
    if note and "env" in document.value():
        document.prepend(("env",), document.pair(NOTE_VARIABLE, document.literal(urlencode(note))))
    elif note:
        env = {NOTE_VARIABLE: urlencode(note | {"env": "new"})}
        document.insert(("command",), document.pair("env", document.literal(env)))


def _take_note(document: Document) -> dict[str, str]:
    note = as_object(document.value().get("env")).get(NOTE_VARIABLE)
    if note is None:
        return {}
    document.remove(("env", NOTE_VARIABLE))
    return dict(parse_qsl(str(note)))
