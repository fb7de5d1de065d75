"""What every full screen has in common."""

from collections.abc import Awaitable, Callable
from functools import wraps
from typing import TYPE_CHECKING, ClassVar, Concatenate, ParamSpec, TypeVar, cast

from textual.screen import Screen

from mcpinspect.session.workspace import Workspace
from mcpinspect.tui.bars import Bar
from mcpinspect.tui.ink import Ink, ink_of

if TYPE_CHECKING:
    from mcpinspect.tui.app import Inspector

P = ParamSpec("P")
S = TypeVar("S", bound="Page")


class Page(Screen[None]):
    """`sync` is called whenever the workspace may have changed, and at least five times a second."""

    NOTES: ClassVar[str] = ""

    # True while an `attempt` is under way. Keys typed then were meant for its dialog, or are repeats.
    is_busy = False

    @property
    def inspector(self) -> "Inspector":
        return cast("Inspector", self.app)

    @property
    def workspace(self) -> Workspace:
        return self.inspector.workspace

    @property
    def ink(self) -> Ink:
        return ink_of(self.app)

    def sync(self, everything: bool = False) -> None:
        """`everything` says that nothing drawn so far can be kept, as after a change of theme."""
        for bar in self.query(Bar):
            bar.redraw()

    def on_screen_resume(self) -> None:
        self.sync(everything=True)

    def undo(self) -> None:
        self.inspector.tell(f"Undid the {self.workspace.reviews.undo()}.")

    async def may_change(self, lock: str) -> bool:
        """A replay changes no lockfile unasked."""
        question = f"This is a replay. The decision would be written to the lockfile\n\n{lock}\n\nChange it?"
        return self.workspace.mode != "replay" or await self.inspector.confirm("Lockfile", question)


def attempt(action: Callable[Concatenate[S, P], Awaitable[None]]) -> Callable[Concatenate[S, P], None]:
    """Runs an action in the background, where it may wait for dialogs. A page has one under way at a time."""

    @wraps(action)
    def start(page: S, /, *args: P.args, **kwargs: P.kwargs) -> None:
        async def run() -> None:
            try:
                await action(page, *args, **kwargs)
            finally:
                page.is_busy = False

        if not page.is_busy:
            page.is_busy = True
            page.inspector.in_background(run)

    return start
