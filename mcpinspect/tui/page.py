"""What every full screen has in common."""

from collections.abc import Awaitable, Callable
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, ClassVar, Concatenate, ParamSpec, TypeVar, cast

from textual.screen import Screen

from mcpinspect.errors import Problem
from mcpinspect.session.workspace import Workspace
from mcpinspect.tui.bars import Bar
from mcpinspect.tui.ink import Ink, ink_of

if TYPE_CHECKING:
    from mcpinspect.tui.app import Inspector

P = ParamSpec("P")
S = TypeVar("S", bound="Page")


class Page(Screen[None]):
    """`sync` is called whenever the workspace may have changed, and at least ten times a second."""

    NOTES: ClassVar[str] = ""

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

    async def may_change(self, lock: str) -> bool:
        """A replay changes no lockfile unasked."""
        question = f"This is a replay. The decision would be written to the lockfile\n\n{lock}\n\nChange it?"
        return self.workspace.mode != "replay" or bool(await self.inspector.confirm("Lockfile", question))


def attempt(action: Callable[Concatenate[S, P], Awaitable[None]]) -> Callable[Concatenate[S, P], None]:
    """Runs an action in the background, where it may wait for dialogs. A Problem is shown, and ends only the action."""

    async def run(page: S, *args: P.args, **kwargs: P.kwargs) -> None:
        try:
            await action(page, *args, **kwargs)
        except (Problem, OSError) as problem:
            page.inspector.tell(str(problem), "error")
        page.inspector.wake()

    @wraps(action)
    def start(page: S, /, *args: P.args, **kwargs: P.kwargs) -> None:
        work: Any = partial(run, page, *args, **kwargs)
        page.app.run_worker(work)

    return start
