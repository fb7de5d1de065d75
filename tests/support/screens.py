"""Drives the real app with Textual's Pilot, and reads the screen as a person would."""

import time
from contextlib import asynccontextmanager, nullcontext

from textual import events

from mcpinspect.client.connection import Manner, connect
from mcpinspect.files import state_home
from mcpinspect.recording.register import Register
from mcpinspect.session.workspace import Workspace
from mcpinspect.tui.app import Inspector
from mcpinspect.tui.review.screen import GLANCE_SECONDS
from tests.support.rig import PATIENCE


class User:
    def __init__(self, pilot):
        self.pilot, self.app, self.workspace = pilot, pilot.app, pilot.app.workspace

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def screen(self):
        return "\n".join(self.lines)

    @property
    def cursor_line(self):
        return next((line for line in self.lines if line.startswith("▌")), "")

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"it never happened:\n{self.screen}"
            await self.pilot.pause(0.03)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts))

    async def stops_seeing(self, text):
        await self.until(lambda: text not in self.screen)

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def decide(self, key):
        """In the review, after a look at the tool."""
        await self.pilot.pause(GLANCE_SECONDS + 0.05)
        await self.press(key)

    async def burst(self, *keys):
        """Keys that arrive together, as over a slow link, with no frame drawn between them."""
        for key in keys:
            self.app.post_message(
                events.Key(key, {"slash": "/", "colon": ":"}.get(key, key if len(key) == 1 else None))
            )
        await self.pilot.pause()

    async def type(self, text):
        await self.pilot.press(*text)

    async def choose(self, key, title, name):
        await self.press(key)
        await self.sees(title)
        await self.stops_seeing("Asking the server")
        await self.type(name)
        await self.press("enter")


@asynccontextmanager
async def inspecting(mode, recording=None, size=(140, 40), home=None):
    workspace = Workspace(mode, home or state_home())
    if recording:
        workspace.session.add(recording)
    app = Inspector(workspace)
    with Register(workspace.home).watching() if mode != "replay" else nullcontext():
        async with app.caller, app.run_test(size=size, notifications=True) as pilot:
            yield User(pilot)


@asynccontextmanager
async def connected(setup, size=(140, 40), era="auto"):
    async with (
        inspecting("connect", size=size, home=setup.home) as user,
        connect(setup, Manner(era, ask=user.app.caller.ask)) as user.connection,
    ):
        user.app.caller.adopt(user.connection)
        await user.sees("● live")
        yield user
