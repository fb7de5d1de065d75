"""The two lines above the list: the session's figures, and what needs a person."""

import time

from rich.text import Text

from mcpinspect.session.origin import FOREVER
from mcpinspect.session.stats import Tally
from mcpinspect.session.workspace import Workspace
from mcpinspect.text.safe import one_line
from mcpinspect.text.units import counted, duration
from mcpinspect.tui.ink import Ink
from mcpinspect.tui.traffic.rows import short_name


def headline(workspace: Workspace, tally: Tally, p95: float | None, width: int, ink: Ink) -> Text:
    session = workspace.session
    origins = [origin for origin in session.origins if origin.ended is None] or session.origins
    servers = list(dict.fromkeys(origin.server for origin in origins))
    name = short_name(servers[0]) if len(servers) == 1 else counted(len(servers), "server")
    if workspace.is_loading:
        done = round(session.progress * 8)
        state = Text(f"{'█' * done}{'░' * (8 - done)} {session.progress:.0%}", ink.accent)
    elif workspace.mode == "replay":
        state = Text("◆ replay", ink.accent)
    elif session.is_live:
        state = Text("● live", ink.good)
    else:
        state = Text("○ ended, R restarts", ink.warning) if workspace.mode == "connect" else Text("○ ended", ink.dim)
    figures = [
        Text(counted(tally.calls, "call")),
        Text(f"p95 {duration(p95)}" if p95 is not None else ""),
        Text(counted(tally.errors, "error"), "" if tally.errors else ink.dim),
        Text(counted(tally.silent, "silent failure"), ink.error if tally.silent else ink.dim),
    ]
    parts = [state, *(figure for figure in figures if figure)]
    room = width - sum(part.cell_len + 2 for part in parts) - 1
    title = Text("mcpinspect  ", ink.key) if room >= len(name) + 12 else Text()
    return Text.assemble(" ", title, (one_line(name, max(8, room)), "bold"), " ", Text("  ").join(parts))


def alert(workspace: Workspace, tally: Tally, width: int) -> str:
    """Empty when nothing awaits review."""
    reviews = workspace.reviews.open()
    if not reviews:
        return ""
    held = f" {counted(tally.held, 'call')} held, {seconds_left(workspace):.0f} s left." if tally.held else ""
    event = reviews[0].event
    if len(reviews) > 1:
        subject, what = counted(len(reviews), "tool"), f"changed (worst: {event.verdict})"
    else:
        change = f"changed{' its contract' * (width >= 90)} ({event.verdict})"
        subject, what = event.tool, "is new" if not event.pinned else "is gone" if not event.live else change
    ending = f" {what}.{held} d to review"
    return f" ▲ {one_line(subject, max(8, width - len(ending) - 3))}{ending}"


def seconds_left(workspace: Workspace) -> float:
    """For the call that has been held longest."""
    view, extras = workspace.view, workspace.session.table.extras
    now = time.time() if view.moment == FOREVER else view.moment
    ends = (extra.held[1] for row, extra in extras.items() if extra.held and view.shape(row).mark == "held")
    return max(0, min(ends, default=now) - now)
