"""The gate's I/O: it keeps ledgers in step with the lockfile, records, and tells a person what was withheld."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from mcpinspect.contracts.lockfile import Lockfile
from mcpinspect.errors import Problem
from mcpinspect.proxy.call import Policy
from mcpinspect.proxy.gate import Gate
from mcpinspect.proxy.ledger import Ledger
from mcpinspect.recording.format import Decided, Drifted, Dropped, Event, Pinned, Start
from mcpinspect.recording.register import Pending, Register
from mcpinspect.recording.writer import Recorder
from mcpinspect.text.redaction import Redactor
from mcpinspect.text.safe import one_line
from mcpinspect.text.units import counted
from mcpinspect.wire.framing import TOO_LARGE
from mcpinspect.wire.target import Command, Target


class Setup(NamedTuple):
    """One session's choices. A `dry_run` leaves the lockfile, and the queue of drift to review, as they are."""

    target: Target
    name: str
    lock: Path
    home: Path
    record: Path | None = None
    policy: Policy = Policy()
    configured: str = ""
    dry_run: bool = False


class Desk:
    def __init__(self, setup: Setup, say: Callable[[str], None]) -> None:
        self.setup = setup
        self.redactor = Redactor()
        self._say = say
        self._lockfile = Lockfile(setup.lock)
        self._register = Register(setup.home)
        self._stamps: WeakKeyDictionary[Ledger, object] = WeakKeyDictionary()
        path = setup.record.absolute() if setup.record else self._register.new_recording(setup.name)
        self.recorder = Recorder(path, self._start(), self.redactor, say)
        if self.recorder.is_writing:
            with suppress(OSError):
                self._register.announce(self.recorder.path)

    def new_gate(self, ledger: Ledger | None = None, conn: str = "") -> Gate:
        ledger = ledger or Ledger()
        self.refresh(ledger)
        return Gate(ledger, self.setup.policy, self._register.is_watched, self.recorder.queue.append, conn)

    def refresh(self, ledger: Ledger) -> bool:
        """Rereads the lockfile if it has changed, and says whether it had."""
        stamp = self._lockfile.stamp()
        if self._stamps.get(ledger) == stamp:
            return False
        self._stamps[ledger] = stamp
        try:
            ledger.set_pins(self._lockfile.read(only=self.setup.name).get(self.setup.name))
        except Problem as problem:
            ledger.trouble = str(problem)
            self._say(f"{problem}; calls are {'refused' if self.setup.policy.stop else 'not checked'} meanwhile")
        return True

    def act(self, gate: Gate) -> None:
        """Carries out the gate's events. Do this before sending its frames, so that pins are stored before use."""
        events, gate.events = gate.events, []
        for event in () if self.setup.dry_run else events:
            try:
                self._act(event, gate.ledger)
            except (Problem, OSError) as problem:
                self._say(f"{problem}; this session goes on with what it knows")

    def _act(self, event: Event, ledger: Ledger) -> None:
        name, lock = self.setup.name, str(self._lockfile.path)
        if isinstance(event, Pinned):
            with self._lockfile.edit(name) as pins:
                pins.pins = {tool: pin for tool in event.tools if (pin := ledger.pins.pins.get(tool))} | pins.pins
                pins.listed |= ledger.pins.listed
            what = event.tools[0] if len(event.tools) == 1 else counted(len(event.tools), "tool")
            self._say(one_line(f"first contact with {name}: pinned {what} in {lock}", 500))
        elif isinstance(event, Drifted) and event.verdict != "cosmetic":
            status = "is new" if not event.pinned else "is gone" if not event.live else f"changed ({event.verdict})"
            effect = "It is withheld from the client" if self.setup.policy.stop else "Calls go on"
            advice = "it was rejected" if event.rejected else "run mcpinspect and press d to review it"
            self._say(f"{one_line(event.tool, 80)} on {name} {status}. {effect}; {advice}")
            if not event.rejected:
                self._register.leave(Pending(name, lock, event))
        elif isinstance(event, Decided):
            self._say(f"{one_line(event.tool, 80)} on {name}: the change was {event.decision}")
        elif isinstance(event, Dropped):
            self._say(f"dropped a message from the {event.sender} that {TOO_LARGE}")

    def _start(self) -> Start:
        target, start = self.setup.target, Start(self.setup.name, str(self._lockfile.path))
        start.configured = self.setup.configured
        if isinstance(target, Command):
            self.redactor.learn_environment({**os.environ, **(target.env or {})})
            start.command, start.cwd = self.redactor.command(target.words), str(target.cwd or Path.cwd())
        else:
            start.headers = self.redactor.headers(target.headers)
            start.url = self.redactor.url(target.address)
        return start
