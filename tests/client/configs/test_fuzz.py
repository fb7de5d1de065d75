"""Files with every layout that the syntax allows: the scanner finds each value, and unwrapping restores each byte."""

import json
import tomllib
from contextlib import suppress

import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from mcpinspect.client.configs import clients
from mcpinspect.client.configs.entry import launch_of, proxy_line
from mcpinspect.client.configs.formats import Jsonc, Toml
from mcpinspect.client.configs.wrapping import unwrap, wrap

PROXY = ["/opt/bin/mcpinspect", "proxy", "--name", "s", "--lock", "C:\\my pins\\mcpinspect.lock"]
GAPS = ["", "", " ", "\n", "\n  ", "\r\n\t", ' // "a", ]\n', "/* }, */", "/*\n  */ "]

words = st.text(st.sampled_from("ab \"'\\/*#,]}${=.-é✨\n"), max_size=6) | st.sampled_from(["--", "proxy", "--name"])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=10,
)
variables = st.dictionaries(st.sampled_from(["A", "B_C"]), words)
headers = st.dictionaries(st.sampled_from(["Authorization", "X-Key", "X_Key", "x.y"]), words)
programs = st.sampled_from(["npx", "C:\\Program Files\\x.exe", "${HOME}/x"])
urls = st.sampled_from(["https://shop.example/mcp?a=b#c", "${URL}"])
randoms = st.randoms(use_true_random=False)


def shuffled(mapping, random):
    return random.sample(list(mapping.items()), len(mapping))


def as_jsonc(value, random):
    def gap():
        return random.choice(GAPS)

    if isinstance(value, dict):
        parts = [f"{json.dumps(k)}{gap()}:{gap()}{as_jsonc(v, random)}" for k, v in shuffled(value, random)]
    elif isinstance(value, list):
        parts = [as_jsonc(item, random) for item in value]
    else:
        return json.dumps(value, ensure_ascii=random.choice([True, False]))
    inside = ",".join(gap() + part + gap() for part in parts) + (random.choice(["", ","]) if parts else "") + gap()
    return f"{{{inside}}}" if isinstance(value, dict) else f"[{inside}]"


def toml_key(key, random):
    return random.choice([f'"{key}"', f"'{key}'", tomlkit.key(key).as_string()])


def toml_value(value, random):
    if isinstance(value, dict):
        pairs = (f"{toml_key(k, random)} = {toml_value(v, random)}" for k, v in shuffled(value, random))
        return "{" + random.choice(["", " "]) + ", ".join(pairs) + random.choice(["", " "]) + "}"
    if isinstance(value, list):
        gaps = ["", " ", "\n  ", " # a, ]\n"]
        inside = ",".join(random.choice(gaps) + toml_value(item, random) + random.choice(gaps) for item in value)
        return f"[{inside}{random.choice(['', ',']) if value else ''}{random.choice(gaps)}]"
    basic = json.dumps(value, ensure_ascii=False)
    return random.choice([basic, f'""{basic}""', *([] if set(value) & set("'\n") else [f"'{value}'"])])


def as_toml(table, random, header=(), dotted=()):
    """The lines that go under the current header, and the sections that follow. Each table takes any of its forms."""
    lines, sections = [], []
    for key, value in shuffled(table, random):
        keys = (*dotted, toml_key(key, random))
        form = random.choice(["header", "dotted", "inline"]) if isinstance(value, dict) else "inline"
        if form == "header":
            inner, later = as_toml(value, random, header + keys)
            sections += [f"[{'.'.join(header + keys)}]", *inner, *later]
        elif form == "dotted" and value:
            inner, later = as_toml(value, random, header, keys)
            lines, sections = lines + inner, sections + later
        else:
            lines.append(f"{'.'.join(keys)}{random.choice(['=', ' = '])}{toml_value(value, random)}")
    return [random.choice(["", "  "]) + line + random.choice(["", " # note", "\n"]) for line in lines], sections


def check_round_trip(document, client, parse):
    original, keys = document.text, (client.section, "s")
    launch = launch_of(document.value(keys), client)
    with document.editing(keys) as entry:
        wrap(entry, client, launch, PROXY)
    wrapped = parse(document.text)[client.section]["s"]
    assert (wrapped["command"], wrapped["args"][:5]) == (PROXY[0], PROXY[1:])
    assert not wrapped.keys() & {*client.url_keys, client.headers_key, "bearer_token_env_var", "env_http_headers"}
    assert launch_of(wrapped, client) == launch
    with document.editing(keys) as entry:
        unwrap(entry, client, launch, proxy_line(wrapped))
    assert document.text == original


@given(values, randoms)
def test_the_scanner_finds_every_value(value, random):
    document = Jsonc(random.choice(["", "\ufeff"]) + random.choice(GAPS) + as_jsonc([value], random))
    assert document.parse() == [value]
    members = document.members()
    assert members[-1].path == (0,)
    for member in members:
        assert Jsonc(document.text[member.value]).parse() == document.value(member.path)


@given(st.lists(st.sampled_from([*'[]{},:"\\1', '"a"', "/*", "*/", "//", "\n", "\r", " "]), max_size=12).map("".join))
def test_the_scanner_follows_whatever_the_parser_accepts(text):
    value = None
    with suppress(ValueError):
        value = Jsonc(f"[{text}\n]").parse()
    if value is not None:
        assert sum(len(member.path) == 1 for member in Jsonc(f"[{text}\n]").members()) == len(value)


@given(
    st.fixed_dictionaries({"command": programs}, optional={"args": st.none() | st.lists(words), "env": variables})
    | st.sampled_from(clients.OTHER.url_keys).flatmap(
        lambda key: st.fixed_dictionaries(
            {key: urls},
            optional={
                "type": st.sampled_from(["http", "sse", "streamable-http"]),
                "headers": headers,
                "env": st.none() | variables,
                "args": st.just([]),
                "timeout": values,
            },
        )
    ),
    randoms,
)
def test_any_json_entry_comes_back_byte_for_byte(entry, random):
    text = as_jsonc({"mcpServers": {"s": entry, "t": {"command": "x"}}}, random)
    check_round_trip(Jsonc(text), clients.OTHER, lambda wrapped: Jsonc(wrapped).parse())


@given(
    st.fixed_dictionaries({"command": programs}, optional={"args": st.lists(words), "env": variables})
    | st.fixed_dictionaries(
        {"url": urls},
        optional={
            "http_headers": headers,
            "env_http_headers": st.dictionaries(st.sampled_from(["X-Team", "x.z"]), st.just("TEAM")),
            "bearer_token_env_var": st.just("TOKEN"),
            "type": st.sampled_from(["http", "streamable-http"]),
        },
    ),
    randoms,
)
def test_any_toml_entry_comes_back_byte_for_byte(entry, random):
    lines, sections = as_toml({"mcp_servers": {"s": entry, "t": {"command": "x"}}}, random)
    text = "\n".join([*lines, *sections]).replace("\n", random.choice(["\n", "\r\n"]))
    check_round_trip(Toml(text), clients.CODEX, tomllib.loads)
