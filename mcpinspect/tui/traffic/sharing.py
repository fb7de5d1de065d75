"""Taking things out of the inspector: to the clipboard, and to files."""

import asyncio
import base64
import mimetypes
import os
import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from mcpinspect.errors import Problem
from mcpinspect.session.excerpt import write_excerpt
from mcpinspect.session.exchange import Exchange, content_blocks
from mcpinspect.text.safe import visible
from mcpinspect.text.units import counted, size
from mcpinspect.tui.dialogs import Prompt
from mcpinspect.tui.document import Block
from mcpinspect.wire.jsontext import as_object, compact, escape_hidden

if TYPE_CHECKING:
    from mcpinspect.tui.app import Inspector


def payload_text(blocks: list[Block]) -> str:
    """Without our headings, and without control characters, which would act when pasted into a terminal."""
    kept = [block for block in blocks if block.kind != "dim"] or blocks
    parts = (
        escape_hidden(text) if kind == "json" else "\t".join(map(visible, text.split("\t"))) for text, kind in kept
    )
    return "\n".join(parts).strip("\n")


def positional(name: str) -> str:
    """A name that starts with a dash would be read as a flag of ours. After a space, it is merely not found."""
    return f" {name}" if name.startswith("-") else name


def call_command(exchange: Exchange) -> str:
    start, tool = exchange.shape.origin.start, exchange.shape.tool or ""
    words = ["mcpinspect", "call", positional(tool), "--args", escape_hidden(compact(exchange.arguments))]
    words += [f"--name={start.server}", f"--lock={start.lock}"]
    words += [f"--header={name}: {value}" for name, value in start.headers.items() if not start.configured]
    words += [start.configured or start.url] if start.configured or start.url else ["--", *start.command]
    return shlex.join(visible(word).replace("\n", "␊") for word in words)


async def save_rows(app: "Inspector") -> None:
    session, rows = app.workspace.session, app.workspace.view.rows()
    if not rows:
        raise Problem("there are no rows to save")
    if path := await _ask_path(app, f"Save {counted(len(rows), 'row')} as a recording", "excerpt.jsonl"):
        await asyncio.to_thread(write_excerpt, session, rows, path)
        app.tell(f"Saved {path}")


async def save_blocks(app: "Inspector", exchange: Exchange) -> None:
    inners = [as_object(block.get("resource")) or block for block in content_blocks(exchange.result or {})]
    binary = [inner for inner in inners if isinstance(inner.get("data", inner.get("blob")), str)]
    if not binary:
        raise Problem("this result holds no image, audio or binary resource")
    for number, block in enumerate(binary, 1):
        try:
            data = base64.b64decode(block["data" if "data" in block else "blob"])
        except ValueError:
            raise Problem("the block's data is not valid base64") from None
        stem = re.sub(r"[^A-Za-z0-9_]+", "-", exchange.shape.tool or "resource")[:40].strip("-")
        extension = mimetypes.guess_extension(str(block.get("mimeType"))) or ".bin"
        if path := await _ask_path(app, f"Save {size(len(data))} as", f"{stem}-{exchange.row}-{number}{extension}"):
            with open(path, "xb") as file:
                file.write(data)
            app.tell(f"Saved {path}")


async def _ask_path(app: "Inspector", title: str, suggestion: str) -> Path | None:
    name = await app.push_screen_wait(Prompt(title, suggestion))
    # Path.expanduser raises for `~nobody`, which a shell takes as an ordinary name.
    return Path(os.path.expanduser(name)).absolute() if name else None
