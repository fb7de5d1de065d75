"""The options shared by every command that reaches a server. This module is on the proxy's start-up path."""

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from mcpinspect.errors import Problem
from mcpinspect.files import state_home
from mcpinspect.wire.target import Command, Target, Url

if TYPE_CHECKING:
    from mcpinspect.proxy.desk import Setup


def say(text: str) -> None:
    from mcpinspect.text.safe import visible

    print(f"mcpinspect: {visible(text)}", file=sys.stderr)


def seconds(text: str) -> float:
    try:
        if 0 < float(text) < float("inf"):
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0")


def _recheck(text: str) -> float:
    try:
        return {"always": 0, "0": 0, "never": float("inf")}[text] if text in ("always", "0", "never") else seconds(text)
    except argparse.ArgumentTypeError:
        raise argparse.ArgumentTypeError(f"{text!r} is not always, never or a number of seconds") from None


def port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port number")
    return int(text)


def add_server_options(parser: argparse.ArgumentParser, as_client: bool = True) -> None:
    parser.add_argument(
        "target",
        metavar="TARGET",
        help="`-- COMMAND ARG…`, an http(s):// URL, or a configured server's name",
    ).required = False  # With nargs="?", argparse misses a TARGET that follows TOOL and an option.
    add = parser.add_argument_group("the server and its pins").add_argument
    add("--name", help="the server's name in the lockfile (default: from its command or URL)")
    add(
        "--lock",
        type=Path,
        metavar="FILE",
        help="default: ./mcpinspect.lock if there is one, else the state directory's",
    )
    add("--record", type=Path, metavar="FILE", help="append the recording here (default: in the state directory)")
    add("--on-drift", choices=["stop", "warn"], default="stop", help="what a changed contract does to calls (stop)")
    add(
        "--recheck",
        type=_recheck,
        default=0,
        metavar="always|never|SECONDS",
        help="when to list before a call (always)",
    )
    add("--header", action="append", default=[], metavar="'NAME: VALUE'", help="an HTTP header; may be repeated")
    add("--header-env", action="append", default=[], metavar="NAME=VARIABLE", help="a header from the environment")
    add("--bearer-env", metavar="VARIABLE", help="send this environment variable as a bearer token")
    add("--config", type=Path, metavar="FILE", help="the client configuration that names TARGET")
    add("--home", type=Path, metavar="DIR", help="the state directory (default: $MCPINSPECT_HOME, else the platform's)")
    if as_client:
        add("--era", choices=["auto", "legacy", "modern"], default="auto", help="the protocol to speak (auto)")
        add("--timeout", type=seconds, default=30, metavar="SECONDS", help="how long to wait for a silent server (30)")


def resolve_target(args: argparse.Namespace) -> Target:
    """Also fills in `args.home`, and for a configured server its name and lockfile."""
    args.home = args.home.absolute() if args.home else state_home()
    args.configured = ""
    target: Target
    if args.server_command and args.target:
        raise Problem(f"give one server: either {args.target!r} or the command after --")
    if args.server_command:
        target = Command(args.server_command)
    elif not args.target:
        raise Problem("no server given: add `-- COMMAND ARG…`, an http(s):// URL, or a configured server's name")
    elif args.target.lower().startswith(("http://", "https://")):
        if not is_url(args.target):
            raise Problem("the URL has no valid host and port")
        target = Url(args.target, {})
    else:
        from mcpinspect.client.configs.servers import find_server

        try:
            server = find_server(args.target, args.config)
        except Problem as problem:
            raise Problem(f"{problem}\nTo run a command, put -- before it.") from None
        target, args.configured = server.target(), server.name
        args.name, args.lock = args.name or server.pin_name, args.lock or server.lock
    headers = _headers(args)
    if isinstance(target, Url):
        return Url(target.address, target.headers | headers)
    if headers:
        raise Problem("headers apply to a URL, and this server is a command")
    return target


def make_setup(args: argparse.Namespace, target: Target) -> "Setup":
    from mcpinspect.contracts.lockfile import default_lockfile
    from mcpinspect.proxy.call import Policy
    from mcpinspect.proxy.desk import Setup

    lock = (args.lock or default_lockfile(args.home)).absolute()
    if not (name := args.name):
        from mcpinspect.client.naming import default_name

        name = default_name(target, None if lock.parent == args.home else lock.parent.resolve())
    policy = Policy(args.on_drift == "stop", args.recheck, getattr(args, "repair", False), args.timeout)
    return Setup(target, name, lock, args.home, args.record, policy, args.configured)


def is_url(address: str) -> bool:
    from urllib.parse import urlsplit

    try:
        parts = urlsplit(address)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _headers(args: argparse.Namespace) -> dict[str, str]:
    pairs = [text.partition(":") for text in args.header]
    for name, _, variable in (text.partition("=") for text in args.header_env):
        if variable in os.environ:
            pairs.append((name, ":", os.environ[variable]))
        else:
            # Clients leave such a header out, and a wrapped server must start wherever it did before.
            say(f"the variable {variable!r} is not set, so the header {name} is not sent")
    pairs += [("Authorization", ":", f"Bearer {_variable(args.bearer_env)}")] if args.bearer_env else []
    for name, colon, value in pairs:
        # The value may be a secret, so the message does not repeat it.
        if not colon or not name.replace("-", "_").isidentifier() or not (name + value.strip()).isascii():
            raise Problem("a header is written 'Name: value', in ASCII")
        if not value.strip().isprintable():
            raise Problem(f"the header {name} holds a line break or another control character")
    return {name: value.strip() for name, _, value in pairs}


def _variable(name: str) -> str:
    if name not in os.environ:
        raise Problem(f"the environment variable {name!r}, which holds a header, is not set")
    return os.environ[name]
