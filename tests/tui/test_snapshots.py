"""A few whole screens, as text. After a deliberate change, run with UPDATE_SNAPSHOTS=1 and read the difference."""

import os
import time
from pathlib import Path

import pytest

from tests.support.screens import inspecting

pytestmark = pytest.mark.anyio
SNAPSHOTS = Path(__file__).with_name("snapshots")


@pytest.fixture
def utc(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("name", "size", "keys"),
    [
        ("traffic-80x24", (80, 24), ["g", "n", "n"]),
        ("traffic-200x60", (200, 60), ["g", "n", "n"]),
        ("review-80x24", (80, 24), ["d"]),
        ("tools-140x40", (140, 40), ["t"]),
    ],
)
async def test_a_screen_is_as_it_was_approved(utc, name, size, keys):
    file = SNAPSHOTS / f"{name}.txt"
    async with inspecting("replay", SNAPSHOTS / "demo.jsonl", size=size) as user:

        def shown():
            return "".join(f"{line.rstrip()}\n" for line in user.lines)

        await user.sees("silent failures")
        await user.press(*keys)
        if os.environ.get("UPDATE_SNAPSHOTS"):
            await user.pilot.pause(2)
            file.write_text(shown(), encoding="utf-8")
        await user.until(lambda: shown() == file.read_text(encoding="utf-8"))
