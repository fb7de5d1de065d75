"""Starts or reaches a target."""

from pathlib import Path
from typing import TYPE_CHECKING

from mcpinspect.proxy.process import Process
from mcpinspect.wire.target import Command, Target

if TYPE_CHECKING:
    from mcpinspect.proxy.relay import Upstream


def open_upstream(target: Target, home: Path) -> "Upstream":
    if isinstance(target, Command):
        return Process(target)
    from mcpinspect.client.remote import Remote

    return Remote(target, home)
