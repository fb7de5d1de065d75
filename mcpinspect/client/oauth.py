"""The SDK's browser login, with tokens kept in the state directory for their owner alone."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import httpx2
from mcp.client.oauth import BrowserAuth, FileOAuthStore

from mcpinspect.files import private_folder


def browser_login(url: str, home: Path, on_login: Callable[[str], None]) -> httpx2.Auth:
    """`on_login` gets the address that the user must visit, when stored tokens will not do."""

    async def open_url(address: str) -> None:
        on_login(address)
        # A browser started from this process would inherit its standard streams, which carry the protocol.
        quiet = subprocess.DEVNULL
        command = [sys.executable, "-I", "-m", "webbrowser", address]
        subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)

    store = FileOAuthStore(private_folder(home, "oauth"), encryption_key=None)
    return BrowserAuth("mcpinspect", store=store, open_url=open_url).for_server(url)
