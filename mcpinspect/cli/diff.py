"""Explains the contract changes between two files: `tools/list` results, recordings or lockfiles.

Exits with 1 if any change is more than cosmetic.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from mcpinspect.cli.comparisons import add_format_option, exit_status, print_comparisons
from mcpinspect.contracts.changes import VERDICTS, Comparison, compare_catalogs
from mcpinspect.contracts.contract import INSTRUCTIONS, by_name
from mcpinspect.contracts.lockfile import Lockfile
from mcpinspect.errors import Problem
from mcpinspect.recording.catalog import last_catalog
from mcpinspect.recording.reader import is_recording
from mcpinspect.text.safe import visible
from mcpinspect.wire.jsontext import Json, as_object, loads

EXAMPLES = """\
  mcpinspect diff tools-1.4.json tools-1.5.json
  mcpinspect diff mcpinspect.lock session.jsonl
  mcpinspect diff <(git show main:mcpinspect.lock) mcpinspect.lock --format markdown"""


class Catalog(NamedTuple):
    definitions: dict[str, Json]
    ignored: dict[str, list[str]]


class Side(NamedTuple):
    path: Path
    servers: dict[str, Catalog]
    """A `tools/list` result names no server, and stands under the empty name."""
    is_lockfile: bool = False


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", type=Path, help="a tools/list result, a recording or a lockfile")
    parser.add_argument("new", metavar="NEW", type=Path, help="the same, of any of the three kinds")
    parser.add_argument("--name", metavar="SERVER", help="the server to compare, where a lockfile has several")
    add_format_option(parser)


def run(args: argparse.Namespace) -> int:
    comparisons = _comparisons(_read(args.old), _read(args.new), args.name)
    print_comparisons(comparisons, args.format)
    return exit_status(comparisons)


def _comparisons(old: Side, new: Side, name: str | None) -> list[Comparison]:
    if not (old.is_lockfile and new.is_lockfile):
        catalogs = [_chosen(old, new, name), _chosen(new, old, name)]
        if "" in old.servers or "" in new.servers:
            # A list of tools is silent on instructions, which is not the same as having none.
            for catalog in catalogs:
                catalog.definitions.pop(INSTRUCTIONS, None)
        return _compared(*catalogs)
    names = sorted({*old.servers, *new.servers})
    if name is not None and name not in names:
        raise Problem(f"neither lockfile has a server named {name!r}; they have: {', '.join(names) or 'none'}")
    if name is None and len(old.servers) == len(new.servers) == 1:
        return _compared(*old.servers.values(), *new.servers.values())
    comparisons = [
        comparison._replace(server="" if name else server)
        for server in ([name] if name else names)
        for comparison in _compared(*(side.servers.get(server, Catalog({}, {})) for side in (old, new)))
    ]
    return sorted(comparisons, key=lambda comparison: -VERDICTS.index(comparison.verdict))


def _compared(old: Catalog, new: Catalog) -> list[Comparison]:
    """What the old side ignores counts, so that a change cannot bring along its own exemption."""
    return compare_catalogs(old.definitions, new.definitions, old.ignored)


def _chosen(side: Side, other: Side, name: str | None) -> Catalog:
    if not side.is_lockfile or (name is None and len(side.servers) == 1):
        return next(iter(side.servers.values()))
    wanted = name or next(iter(other.servers))
    if wanted in side.servers:
        return side.servers[wanted]
    if not side.servers:
        raise Problem(f"{side.path} has no pins")
    cause = f"has no server named {wanted!r}" if wanted else "has several servers"
    raise Problem(f"{side.path} {cause}: pass --name with one of {', '.join(side.servers)}")


def _read(path: Path) -> Side:
    if path.is_file():
        return _parsed(path)
    # A pipe, such as `<(git show …)`, can be read only once.
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, path.name or "input")
        copy.write_bytes(path.read_bytes())
        try:
            return _parsed(copy)._replace(path=path)
        except Problem as problem:
            raise Problem(str(problem).replace(str(copy), str(path))) from None


def _parsed(path: Path) -> Side:
    if is_recording(path):
        server, definitions = last_catalog(path)
        return Side(path, {server: Catalog(definitions, {})})
    data = path.read_bytes()
    try:
        # Windows PowerShell redirects output as UTF-16.
        value = loads(data.decode(json.detect_encoding(data)))
    except ValueError as error:
        raise Problem(f"{path} is not JSON: {error}" if data.strip() else f"{path} is empty") from None
    if {"version", "servers"} <= as_object(value).keys():
        servers = Lockfile(path).read()
        return Side(path, {name: Catalog(pins.definitions(), pins.ignored) for name, pins in servers.items()}, True)
    return Side(path, {"": Catalog(_listed(value, path), {})})


def _listed(value: Any, path: Path) -> dict[str, Json]:
    result = as_object(value).get("result", value)
    tools = as_object(result).get("tools", result)
    if not isinstance(tools, list):
        raise Problem(f'{path} is not a tools/list result ({{"tools": [...]}}), a recording or a lockfile')
    for number, tool in enumerate(tools, 1):
        if not isinstance(as_object(tool).get("name"), str):
            raise Problem(f"{path}: tool number {number} has no name")
    if as_object(result).get("nextCursor"):
        print(
            f"mcpinspect: {visible(str(path))} is one page of a longer list; other pages are not compared",
            file=sys.stderr,
        )
    return by_name(tools)
