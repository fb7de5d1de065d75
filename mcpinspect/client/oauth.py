"""The SDK's browser login, with tokens kept in the state directory for their owner alone."""

import asyncio
import webbrowser
from collections.abc import Callable
from pathlib import Path

import httpx2
from mcp.client.oauth import BrowserAuth, FileOAuthStore

from mcpinspect.files import private_folder


def browser_login(url: str, home: Path, on_login: Callable[[str], None]) -> httpx2.Auth:
    """`on_login` gets the address that the user must visit, when stored tokens will not do."""

    async def open_url(address: str) -> None:
        on_login(address)
        await asyncio.to_thread(webbrowser.open, address)

    store = FileOAuthStore(private_folder(home, "oauth"), encryption_key=None)
    return BrowserAuth("mcpinspect", store=store, open_url=open_url).for_server(url)
