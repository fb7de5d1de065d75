"""Lists of tools, read page by page into the ledger: the gate's own, and the client's as they pass."""

import os
from typing import Any

from mcpinspect.contracts.contract import by_name
from mcpinspect.proxy.call import Call
from mcpinspect.proxy.ledger import Caller, Ledger
from mcpinspect.wire import eras
from mcpinspect.wire.framing import MAX_FRAME
from mcpinspect.wire.jsontext import as_object, loads
from mcpinspect.wire.message import Frame, Id, Message, frame_of

MAX_PAGES = 1000
ID_PREFIX = "mcpinspect-"


class SurveyError(Exception):
    """The list could not be read. The message quotes nothing that the server said, since the agent will read it."""


class Survey:
    """The gate's own list. A page with the same bytes as last time is not parsed again."""

    # The call on whose behalf the list is fetched.
    call: Call

    def __init__(self, ledger: Ledger) -> None:
        # The request that is on its way, if one is.
        self.id: str | None = None
        self._ledger = ledger
        self._pages: list[tuple[bytes, Any]] = []
        self._began = 0.0
        self._id_prefix = f"{ID_PREFIX}{os.urandom(4).hex()}-"
        self._ids_used = 0

    def is_own(self, id: Id) -> bool:
        return type(id) is str and id.startswith(self._id_prefix)

    def begin(self, call: Call, now: float) -> Frame:
        self.call, self._began, self._pages = call, now, []
        return self.request(None)

    def request(self, cursor: Any) -> Frame:
        self._ids_used += 1
        self.id = f"{self._id_prefix}{self._ids_used}"
        return frame_of(eras.list_request(self.id, self.call.message, cursor), self.call.via)

    def abandon(self) -> None:
        self.id, self._pages = None, []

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
        self.id, self._ledger.checked_at = None, self._began


class PassingLists:
    """The client's lists. Its pages make a whole list only when it reads them from the first to the last."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._tools: list[Any] = []
        self._pages = 0
        self._size = 0
        self._next: Any = None

    def add(self, request: Message, result: dict[str, Any], size: int, caller: Caller) -> None:
        cursor, tools = request.params.get("cursor"), result["tools"]
        if cursor is None:
            self._tools, self._pages, self._size = [], 0, 0
        self._pages += 1
        self._size += size
        is_endless = self._pages > MAX_PAGES or self._size > MAX_FRAME
        if is_endless:
            # The ledger takes no more names, and shows the client only what it has taken.
            tools = [tool for name, tool in by_name(tools).items() if self._ledger.has_met(name)]
        is_in_order = not is_endless and cursor in (None, self._next)
        self._tools += tools
        self._next = result.get("nextCursor") if is_in_order else None
        complete = is_in_order and self._next is None
        self._ledger.see_list(self._tools if complete else tools, caller, complete)
        if self._next is None:
            self._tools = []
