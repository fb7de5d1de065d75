"""Regenerates the screenshots from the real app, running the demo: `python screenshots/make.py`."""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from mcpinspect.cli.demo import demo_setup
from mcpinspect.client.connection import Manner, connect
from mcpinspect.demo.agent import Agent
from mcpinspect.recording.register import Register
from mcpinspect.session.workspace import Workspace
from mcpinspect.tui.app import Inspector

HERE = Path(__file__).absolute().parent
SIZE = 124, 32


async def save(pilot, name: str, *keys: str) -> None:
    await pilot.press(*keys)
    await pilot.pause(0.8)
    svg = pilot.app.export_screenshot(simplify=True)
    # Without its web fonts, the picture fetches nothing when it is shown.
    (HERE / f"{name}.svg").write_text(re.sub(r"@font-face\s*\{.*?\}", "", svg, flags=re.DOTALL), encoding="utf-8")


async def main(home: Path) -> None:
    app = Inspector(Workspace("connect", home))
    with Register(home).watching():
        async with connect(demo_setup(home), Manner()) as connection, app.run_test(size=SIZE) as pilot:
            app.caller.adopt(connection)
            agent = asyncio.create_task(Agent(connection, pause=1).run())
            await pilot.pause(3.5)
            await save(pilot, "traffic", "g", "n", "n")
            await pilot.pause(4)
            await save(pilot, "review", "d", "g")
            for key in ("a", "a", "x", "escape"):
                await pilot.press(key)
                await pilot.pause(0.5)
            await pilot.pause(30)
            await save(pilot, "tools", "t")
            agent.cancel()
    replay = Workspace("replay", home)
    replay.session.add(connection.recording)
    async with Inspector(replay).run_test(size=SIZE) as pilot:
        await pilot.pause(0.5)
        await save(pilot, "replay", "0", *["right"] * 16, "N", "N")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        asyncio.run(main(Path.cwd()))
