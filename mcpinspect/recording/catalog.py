"""A server's tools, as a recording last saw them."""

from pathlib import Path

from mcpinspect.contracts.contract import by_name
from mcpinspect.errors import Problem
from mcpinspect.recording.format import Listed, Start
from mcpinspect.recording.reader import Reader
from mcpinspect.wire.jsontext import Json


def updated(catalog: dict[str, Json], event: Listed) -> dict[str, Json]:
    removed = set(event.removed)
    return {name: tool for name, tool in catalog.items() if name not in removed} | by_name(event.tools)


def last_catalog(path: Path) -> tuple[str, dict[str, Json]]:
    """The server's name and its definitions."""
    reader = Reader(path)
    catalog: dict[str, Json] | None = None
    is_new_session = True
    for record in reader:
        if isinstance(record.event, Listed):
            catalog = updated({} if is_new_session else catalog or {}, record.event)
        if isinstance(record.event, Start | Listed):
            is_new_session = isinstance(record.event, Start)
    reader.close()
    if catalog is None:
        raise Problem(f"{path} holds no list of tools")
    return reader.start.server, catalog
