"""Files that the first release wrote. They are never regenerated: every later release must read them as they are."""

from pathlib import Path

from mcpinspect.contracts.lockfile import Lockfile
from mcpinspect.recording.reader import Reader
from tests.support.rig import report

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"


def test_the_recording_opens_whole():
    reader = Reader(path := FIXTURES / "session.jsonl")
    records = list(reader)
    reader.close()
    assert (len(records), reader.damage, reader.start.server) == (len(path.read_bytes().splitlines()), "", "shop")
    calls = [row for row in report(path) if row["method"] == "tools/call"]
    assert [row["outcome"] for row in calls] == ["ok", "ok", "blocked", "ok"]
    assert "misflagged" in [finding["kind"] for finding in calls[1]["findings"]]


def test_the_lockfile_opens_whole_and_is_written_back_unchanged(tmp_path):
    saved = (FIXTURES / "mcpinspect.lock").read_text()
    (copy := tmp_path / "mcpinspect.lock").write_text(saved)
    with Lockfile(copy).edit("shop") as pins:
        assert list(pins.pins) == ["(instructions)", "search", "stock"]
        assert (list(pins.rejected), pins.ignored, pins.muted) == (
            ["stock"],
            {"search": ["/title"]},
            {"search": ["empty"]},
        )
    assert copy.read_text() == saved
