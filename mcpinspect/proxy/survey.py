"""Lists of tools, read page by page into the ledger: the gate's own, and the client's as they pass."""

from typing import Any

from mcpinspect.proxy.ledger import Caller, Ledger
from mcpinspect.wire.framing import MAX_FRAME
from mcpinspect.wire.jsontext import as_list, as_object, loads
from mcpinspect.wire.message import Message

MAX_PAGES = 1000


class SurveyError(Exception):
    """The list could not be read. The message quotes nothing that the server said, since the agent will read it."""


class Survey:
    """The gate's own list. A page with the same bytes as last time is not parsed again."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._pages: list[tuple[bytes, Any]] = []

    def begin(self) -> None:
        self._pages = []

    def add(self, reply: Message, caller: Caller) -> Any:
        """Takes a page. Returns the next page's cursor, or None once the ledger has the whole list."""
        if not reply.result:
            code = as_object(reply.error).get("code")
            raise SurveyError(
                f"the server answered tools/list with error {code if isinstance(code, int) else ''}".strip()
            )
        data, position = bytes(reply.result), len(self._pages)
        if position < len(self._ledger.last_pages) and self._ledger.last_pages[position][0] == data:
            page = self._ledger.last_pages[position]
        elif isinstance((result := reply.result_object()).get("tools"), list):
            page = data, result.get("nextCursor")
        else:
            raise SurveyError("the server's answer to tools/list holds no list of tools")
        cursor = page[1]
        if cursor is not None and any(cursor == earlier for _, earlier in self._pages):
            raise SurveyError("the pages of the server's tools/list go round in a loop")
        self._pages.append(page)
        if cursor is None:
            self._finish(caller)
        elif len(self._pages) == MAX_PAGES or sum(len(data) for data, _ in self._pages) > MAX_FRAME:
            raise SurveyError(f"the server's tools/list goes on past {MAX_PAGES:,} pages or {MAX_FRAME >> 20} MiB")
        return cursor

    def _finish(self, caller: Caller) -> None:
        if self._pages != self._ledger.last_pages:
            tools = [tool for data, _ in self._pages for tool in loads(data)["tools"]]
            self._ledger.see_list(tools, caller, complete=True)
        self._ledger.announced, self._ledger.last_pages = False, self._pages


class PassingLists:
    """The client's lists. Its pages make a whole list only when it reads them from the first to the last."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._tools: list[Any] = []
        self._pages = 0
        self._next: Any = None

    def add(self, request: Message, result: dict[str, Any], caller: Caller) -> None:
        cursor, tools = request.params.get("cursor"), as_list(result.get("tools"))
        is_in_order = cursor is None or (cursor == self._next and self._pages < MAX_PAGES)
        self._tools = [*self._tools, *tools] if is_in_order and cursor is not None else tools
        self._pages = self._pages + 1 if cursor is not None else 1
        self._next = result.get("nextCursor") if is_in_order else None
        complete = is_in_order and self._next is None
        self._ledger.see_list(self._tools if complete else tools, caller, complete)
        if self._next is None:
            self._tools = []
