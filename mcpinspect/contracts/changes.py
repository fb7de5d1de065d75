"""Compares two versions of a tool, or of a whole catalog, and says what changed in plain words.

The gate lets calls through a `cosmetic` change, so that verdict is given only where a rule knows the difference to be
harmless. Whatever no rule explains is a change of `meaning`.

The rules are imported on first use: the proxy loads this module as it starts, and most sessions see no change.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from mcpinspect.contracts.contract import INSTRUCTIONS, Contract
from mcpinspect.contracts.pointers import Field, is_within, steps, without
from mcpinspect.contracts.structure import same
from mcpinspect.contracts.verdicts import VERDICTS, Change, Verdict, quoted, worst
from mcpinspect.wire.jsontext import Json

__all__ = ["VERDICTS", "Change", "Comparison", "Verdict", "compare", "compare_catalogs", "without", "worst"]


class Comparison(NamedTuple):
    tool: str
    old: Json | None
    new: Json | None
    changes: list[Change]
    """Worst first, and one for each path."""
    server: str = ""
    """Set where one report covers several servers."""

    @property
    def status(self) -> Literal["changed", "added", "removed"]:
        return "added" if self.old is None else "removed" if self.new is None else "changed"

    @property
    def verdict(self) -> Verdict:
        return worst(change.verdict for change in self.changes)

    @property
    def renamed(self) -> list[tuple[str, str]]:
        """The old and new names of top-level parameters."""
        return [
            (steps(change.path)[-1], change.renamed_to)
            for change in self.changes
            if change.renamed_to is not None and change.is_parameter
        ]


def compare(old: Json | None, new: Json | None, ignore: Sequence[str] = ()) -> Comparison:
    """Differences under the JSON pointers in `ignore` do not count. None stands for a tool that is not listed."""
    name = (new or old or {}).get("name")
    return _compare(name if isinstance(name, str) else "", old, new, ignore)


def compare_catalogs(
    old: Mapping[str, Json], new: Mapping[str, Json], ignore: Mapping[str, Sequence[str]] | None = None
) -> list[Comparison]:
    """One entry for each tool whose hash differs, worst first."""
    from mcpinspect.contracts.renames import renamed_tools

    gone, come = (
        {name: tool for name, tool in side.items() if name not in other and name != INSTRUCTIONS}
        for side, other in ((old, new), (new, old))
    )
    renamed = renamed_tools(gone, come)
    remarks = {before: f"; it looks renamed to {quoted(after)}" for before, after in renamed.items()}
    remarks |= {after: f"; it looks like {quoted(before)} renamed" for before, after in renamed.items()}
    comparisons = [
        _compare(name, old.get(name), new.get(name), (ignore or {}).get(name, ()), remarks.get(name, ""))
        for name in sorted({*old, *new})
        if name not in old or name not in new or _hashes_differ(old[name], new[name])
    ]
    return sorted(comparisons, key=lambda comparison: -VERDICTS.index(comparison.verdict))


def _hashes_differ(old: Json, new: Json) -> bool:
    return not same(old, new) and Contract(old).sha256 != Contract(new).sha256


def _compare(tool: str, old: Json | None, new: Json | None, ignore: Sequence[str], remark: str = "") -> Comparison:
    from mcpinspect.contracts.fields import field_changes

    if old is not None and new is not None:
        before, after = Field(old), Field(new)
        found = [
            change for name in old | new for change in field_changes(tool, name, before.child(name), after.child(name))
        ]
        found = [change for change in found if not _is_ignored_inside(change, old, new, ignore)]
    elif old is new:
        found = []
    elif tool == INSTRUCTIONS:
        found = [Change("", f"instructions {'added' if old is None else 'removed'}", "meaning")]
    elif old is None:
        found = [Change("", f"tool added{remark}", "compatible")]
    else:
        found = [Change("", f"tool removed{remark}", "breaking")]
    counted = (change for change in found if not any(is_within(change.path, pointer) for pointer in ignore))
    return Comparison(tool, old, new, _merged(counted))


def _is_ignored_inside(change: Change, old: Json, new: Json, ignore: Sequence[str]) -> bool:
    """Whether the field that changed, such as a list, differs only in parts of it that are ignored."""
    if not any(is_within(pointer, change.path) for pointer in ignore):
        return False
    before, after = (Field(without(side, ignore)).at(change.path) for side in (old, new))
    return before.present and same(before.value, after.value)


def _merged(changes: Iterable[Change]) -> list[Change]:
    """A path stands for one change, so that ignoring it silences no other."""
    by_path: dict[str, dict[str, Change]] = {}
    for change in sorted(changes, key=lambda change: -VERDICTS.index(change.verdict)):
        by_path.setdefault(change.path, {}).setdefault(change.summary, change)
    return [next(iter(group.values()))._replace(summary="; ".join(list(group)[:3])) for group in by_path.values()]
