"""The main screen's keys."""

from itertools import chain
from typing import ClassVar

from textual.binding import Binding, BindingType

from mcpinspect.errors import Problem
from mcpinspect.session.exchange import Exchange
from mcpinspect.session.origin import FOREVER
from mcpinspect.session.view import SORTS
from mcpinspect.tui.calling import requests
from mcpinspect.tui.dialogs import Choose
from mcpinspect.tui.page import attempt
from mcpinspect.tui.review.screen import ReviewScreen
from mcpinspect.tui.tools import ToolsScreen
from mcpinspect.tui.traffic import sharing
from mcpinspect.tui.traffic.page import TrafficPage


class TrafficScreen(TrafficPage):
    NOTES = """\
Filters: words, "a phrase", tool:git_*, server:, method:,
outcome:error, finding:blank, finding:any, latency:>200ms,
since:10m. A leading - negates a term."""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "play", "play", tooltip="Play or pause the replay"),
        Binding("d", "review", "review", tooltip="Review changed contracts"),
        Binding("x", "cancel", "cancel", tooltip="Cancel this call"),
        Binding("c", "call", "call", tooltip="Call a tool"),
        # With priority the entry has the focus before the next key is routed, however quickly that follows.
        Binding("slash", "filter", "filter", tooltip="Filter the list, or search the payload", priority=True),
        Binding("n", "next(1)", "next finding", tooltip="Next finding, or next match"),
        Binding("N", "next(-1)", "previous", show=False, tooltip="Previous finding, or previous match"),
        Binding("t", "tools", "tools", tooltip="Figures for each tool"),
        Binding("r", "resend", "resend", tooltip="Send this call again and compare"),
        Binding("e", "resend(True)", "edit", tooltip="Edit this call's arguments, then send it"),
        Binding("m", "mute", "mute", tooltip="Mute or unmute this kind of finding for this tool"),
        Binding("z", "undo", "undo", tooltip="Undo the last mute or decision"),
        Binding("right_square_bracket", "step_tab(1)", "tab", key_display="]", tooltip="Next tab of the detail pane"),
        Binding("left_square_bracket", "step_tab(-1)", "tab", show=False, key_display="[", tooltip="Previous tab"),
        Binding("l", "log", "log", tooltip="Show or hide the server's stderr and log"),
        Binding("b", "browse", "browse", tooltip="Read a resource, or get a prompt"),
        Binding("R", "restart", "restart", tooltip="Restart the server and check its contracts"),
        Binding("y", "copy", "copy", tooltip="Copy this tab's payload"),
        Binding("Y", "copy_command", "copy command", show=False, tooltip="Copy this call as a command"),
        Binding("S", "save_rows", "save", show=False, tooltip="Save the listed rows as a recording"),
        Binding("D", "save_blocks", "save image", show=False, tooltip="Save this result's images and binary blocks"),
        Binding("s", "sort", "sort", show=False, tooltip="Sort by latency, size, tool or time"),
        Binding("f,F", "follow", "follow", show=False, key_display="f", tooltip="Follow new rows, or stop following"),
        Binding("w", "wrap", "wrap", show=False, tooltip="Wrap long lines, or scroll sideways"),
        Binding("plus", "zoom", "zoom", show=False, tooltip="Give this pane the whole screen"),
        Binding("tab,shift+tab", "switch_pane", "switch pane", show=False, key_display="tab"),
        Binding("escape", "back", "back", show=False, tooltip="Clear the search or filter, then go back"),
        Binding("right", "seek(0.02)", "seek", show=False, tooltip="Seek forwards"),
        Binding("left", "seek(-0.02)", "seek", show=False, tooltip="Seek backwards"),
        Binding("full_stop", "step(1)", "step", show=False, tooltip="Step to the next request or reply"),
        Binding("comma", "step(-1)", "step", show=False, tooltip="Step back"),
        Binding("greater_than_sign", "speed(1)", "faster", show=False, tooltip="Play faster"),
        Binding("less_than_sign", "speed(-1)", "slower", show=False, tooltip="Play slower"),
        Binding("0", "seek(-1)", "start", show=False, tooltip="Go to the start of the recording"),
        Binding("dollar_sign", "seek(1)", "end", show=False, tooltip="Go to the end of the recording"),
    ]

    @property
    def exchange(self) -> Exchange:
        """Only for actions that `check_action` allows when there is a row."""
        assert self.detail.exchange
        return self.detail.exchange

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        workspace, exchange, caller = self.workspace, self.detail.exchange, self.inspector.caller
        match action:
            case "filter":
                return not self.entry.has_focus
            case "play" | "seek" | "step" | "speed":
                return workspace.mode == "replay" and not workspace.is_loading
            case "call" | "browse" if workspace.mode != "replay":
                return bool(workspace.session.origins)
            case "call" | "browse" | "restart":
                return caller.is_own(exchange)
            case "review":
                return bool(workspace.reviews.listed())
            case "undo":
                return workspace.reviews.can_undo
            case "copy" | "save_blocks":
                return exchange is not None
            case "resend" | "copy_command":
                return exchange is not None and exchange.shape.method == "tools/call"
            case "mute":
                return exchange is not None and bool(exchange.shape.flags or workspace.session.muted(exchange.shape))
            case "cancel":
                return exchange is not None and exchange.shape.outcome == "pending" and caller.can_cancel(exchange)
        return True

    def action_review(self) -> None:
        self.app.push_screen(ReviewScreen(self.detail.exchange.shape.tool if self.detail.exchange else None))

    def action_tools(self) -> None:
        self.app.push_screen(ToolsScreen(self.set_filter))

    def action_filter(self) -> None:
        self.begin_entry(is_search=self.detail.payload.has_focus)

    def action_back(self) -> None:
        payload = self.detail.payload
        self.app.clear_notifications()
        if self.entry.has_focus:
            self.end_entry()
        if payload.sought:
            payload.sought = ""
            payload.refresh()
        elif self.has_class("-zoom-list") or self.has_class("-zoom-detail"):
            self.action_zoom()
        elif payload.has_focus or self.is_searching:
            self.is_searching = False
            self.rows.focus()
        else:
            self.set_filter("")
            self.detail.choose(None)

    def action_switch_pane(self) -> None:
        if not self.entry.has_focus:
            self.remove_class("-zoom-list", "-zoom-detail")
            (self.rows if self.detail.payload.has_focus else self.detail.payload).focus()

    def action_zoom(self) -> None:
        self.toggle_class("-zoom-detail" if self.detail.payload.has_focus else "-zoom-list")
        self.call_after_refresh(self.sync)

    def action_step_tab(self, direction: int) -> None:
        self.detail.step(direction)

    def action_show_tab(self, tab: str) -> None:
        self.detail.choose(tab)

    def action_log(self) -> None:
        self.detail.choose(None if self.detail.tab == "Log" else "Log")

    def action_wrap(self) -> None:
        self.detail.payload.toggle_wrap()

    def action_follow(self) -> None:
        self.follow(not self.follows)

    def action_sort(self) -> None:
        view = self.workspace.view
        view.change(sort=SORTS[(SORTS.index(view.sort) + 1) % len(SORTS)])
        self.row = None
        self.follow(view.sort == "time")

    def action_next(self, direction: int) -> None:
        """In a paused replay, the playhead moves on to a finding that has not happened yet."""
        if self.detail.payload.sought:
            self.detail.payload.find(direction)
            return
        view, session, here = self.workspace.view, self.workspace.session, self.rows.cursor
        table, moment = session.table, view.moment
        flagged = [any(severity != "note" for _, severity in session.flags(shape)) for shape in table.shapes]
        if moment != FOREVER:
            view.change(moment=FOREVER)
        ahead, behind = range(here + 1, len(view)), range(min(here + 1, len(view)))
        order = chain(ahead, behind) if direction > 0 else chain(behind[-2::-1], ahead[::-1], behind[-1:])
        position = next((position for position in order if flagged[table.shape[view[position]]]), None)
        if position is None:
            self.player.go_to(moment)
            self.inspector.tell("No findings here.")
            return
        self.row, self.follows = view[position], False
        if moment != FOREVER:
            self.player.go_to(max(moment, table.time[self.row] + table.took[self.row]))
        self.sync(everything=True)

    def action_play(self) -> None:
        self.player.toggle()
        self.follow()

    def action_seek(self, share: float) -> None:
        self.player.seek(self.player.place + share * self.player.timeline.length)
        self.follow()

    def action_step(self, direction: int) -> None:
        self.player.step(direction)
        self.follow()

    def action_speed(self, steps: int) -> None:
        self.player.change_speed(steps)
        self.sync()

    @attempt
    async def action_mute(self) -> None:
        shape, reviews = self.exchange.shape, self.workspace.reviews
        muted, start = self.workspace.session.muted(shape), shape.origin.start
        kinds = list(dict.fromkeys([*(kind for kind, _ in shape.flags), *muted]))
        choices = [(kind, "unmute" if kind in muted else "mute") for kind in kinds]
        chosen = await self.app.push_screen_wait(Choose("Which finding?", choices)) if len(kinds) > 1 else 0
        if chosen is not None and await self.may_change(start.lock):
            reviews.toggle_mute(start.lock, start.server, shape.tool or "", kinds[chosen])
            self.inspector.tell(
                f"{choices[chosen][1].capitalize()}d {kinds[chosen]} for {shape.tool or start.server}. z undoes."
            )

    @attempt
    async def action_undo(self) -> None:
        self.undo()

    @attempt
    async def action_call(self) -> None:
        await requests.call_a_tool(self.inspector, self.detail.exchange, self._show_newest)

    @attempt
    async def action_browse(self) -> None:
        await requests.browse(self.inspector, self.detail.exchange, self._show_newest)

    @attempt
    async def action_resend(self, edit: bool = False) -> None:
        await requests.resend(self.inspector, self.exchange, edit)

    @attempt
    async def action_restart(self) -> None:
        await requests.restart(self.inspector, self.detail.exchange)
        self._show_newest()

    def action_cancel(self) -> None:
        self.inspector.caller.cancel(self.exchange)

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(sharing.payload_text(self.detail.payload.blocks))
        self.inspector.tell(f"Copied the {self.detail.tab} tab.")

    def action_copy_command(self) -> None:
        self.app.copy_to_clipboard(sharing.call_command(self.exchange))
        self.inspector.tell("Copied the call as a command.")

    @attempt
    async def action_save_rows(self) -> None:
        if self.workspace.is_loading or self.workspace.view.is_behind:
            raise Problem("wait until the list is complete")
        await sharing.save_rows(self.inspector)

    @attempt
    async def action_save_blocks(self) -> None:
        await sharing.save_blocks(self.inspector, self.exchange)

    def _show_newest(self) -> None:
        self.set_filter("")
        self.workspace.view.change(sort="time", moment=FOREVER)
        self.follow()
