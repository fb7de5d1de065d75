"""The options shared by the commands that read a recording, or judge its findings."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path

from mcpinspect.checks.finding import KINDS, SEVERITIES
from mcpinspect.cli.options import say
from mcpinspect.contracts.lockfile import Lockfile
from mcpinspect.contracts.pins import ServerPins
from mcpinspect.errors import Problem
from mcpinspect.session.session import Session

Fails = Callable[[Iterable[tuple[str, str]]], bool]


def add_recording(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, metavar="RECORDING", help="a file, gzipped or not, or - for stdin")


def add_filter(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--filter", default="", metavar="EXPR", help="such as 'tool:search latency:>200ms -outcome:ok'")


def add_fail_on(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fail-on",
        type=_fails,
        default="error",
        metavar="LIST",
        help="what makes the exit status 1: the lowest severity (error), kinds of finding, or never",
    )


def _fails(text: str) -> Fails:
    words = set(text.split(","))
    if unknown := words - {*KINDS, *SEVERITIES, "never", "none"}:
        raise argparse.ArgumentTypeError(f"{min(unknown)!r} is not never, {', '.join([*SEVERITIES, *KINDS])}")
    for position, severity in enumerate(SEVERITIES):
        words.update(SEVERITIES[position:] if severity in words else ())
    return lambda flags: any(words.intersection(flag) for flag in flags)


def load(path: Path) -> Session:
    session = Session.load(path)
    tell_of_damage(session)
    return session


def tell_of_damage(session: Session) -> None:
    for path, feed in session.feeds.items():
        if feed.reader.damage:
            say(f"{path}: {feed.reader.damage}")


def mute(session: Session, pins: ServerPins | None) -> None:
    """Hides what `pins` mute, whatever the recording calls its server."""
    session.pins = {(origin.start.lock, origin.server): pins for origin in session.origins if pins}


def honour_mutes(session: Session, lock: Path) -> None:
    if not lock.exists():
        raise Problem(f"there is no lockfile at {lock}")
    servers = Lockfile(lock).read()
    session.pins = {(o.start.lock, o.server): servers[o.server] for o in session.origins if o.server in servers}
