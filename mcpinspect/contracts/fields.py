"""What a change to each top-level field of a tool's definition means."""

from collections.abc import Iterator

from mcpinspect.contracts.contract import INSTRUCTIONS
from mcpinspect.contracts.keywords import Subject
from mcpinspect.contracts.pointers import ABSENT, Field, place_of
from mcpinspect.contracts.schemas import TooComplex, schema_changes
from mcpinspect.contracts.structure import data_changes, same, text_changes
from mcpinspect.contracts.verdicts import Change, Verdict, quoted

# Each hint's default in the specification, which is also its less safe value, and what each value says of the tool.
HINTS = {
    "readOnlyHint": (False, "is no longer read-only", "is now read-only"),
    "destructiveHint": (True, "may now be destructive", "is now marked as not destructive"),
    "idempotentHint": (False, "is no longer safe to repeat", "is now safe to repeat"),
    "openWorldHint": (True, "may now reach the outside world", "now keeps to a closed world"),
}
_ICON_FIELDS = {"src", "mimeType", "sizes", "theme"}
_TASK_SUPPORT = {"forbidden": {"call"}, "optional": {"call", "task"}, "required": {"task"}}


def field_changes(tool: str, name: str, old: Field, new: Field) -> list[Change]:
    try:
        return [] if same(old.value, new.value) else list(_explained(tool, name, old, new))
    except (TooComplex, RecursionError):
        return [Change(place_of(old, new), f"{quoted(name)} changed, and is too complex to explain", "breaking")]


def _explained(tool: str, name: str, old: Field, new: Field) -> Iterator[Change]:
    if name in ("description", "title"):
        return text_changes("instructions" if tool == INSTRUCTIONS else name, old, new)
    if name == "icons" and _are_icons(old) and _are_icons(new):
        return iter([Change(place_of(old, new), "icons changed", "cosmetic")])
    if name in ("inputSchema", "outputSchema"):
        return _schema(_unless_null(old), _unless_null(new), Subject(tool, output=name == "outputSchema"))
    if name in ("annotations", "execution", "_meta"):
        old, new = (side if _unless_null(side).present else Field({}, side.path) for side in (old, new))
        if name != "_meta" and isinstance(old.value, dict) and isinstance(new.value, dict):
            return _members(name, old, new)
    return data_changes(quoted(name), old, new, "breaking" if name == "name" else "meaning")


def _are_icons(field: Field) -> bool:
    icons = field.value if _unless_null(field).present else []
    return isinstance(icons, list) and all(isinstance(icon, dict) and icon.keys() <= _ICON_FIELDS for icon in icons)


def _unless_null(field: Field) -> Field:
    """Some SDKs write null for an optional field that is not set."""
    return Field(ABSENT, field.path) if field.value is None else field


def _schema(old: Field, new: Field, subject: Subject) -> Iterator[Change]:
    if not subject.output or old.present == new.present:
        yield from schema_changes(old, new, subject)
    elif new.present:
        yield Change(new.path, "output schema added", "compatible")
    else:
        yield Change(old.path, "output schema removed: structured output is no longer promised", "breaking")


def _members(name: str, old: Field, new: Field) -> Iterator[Change]:
    for key in old.value | new.value:
        before, after = old.child(key), new.child(key)
        given = [side.value for side in (before, after) if _unless_null(side).present]
        if same(before.value, after.value):
            continue
        if name == "annotations" and key == "title":
            yield from text_changes("display title", before, after)
        elif name == "annotations" and key in HINTS and all(isinstance(value, bool) for value in given):
            yield _hint(key, before, after, read_only=new.value.get("readOnlyHint") is True)
        elif (name, key) == ("execution", "taskSupport") and all(value in tuple(_TASK_SUPPORT) for value in given):
            yield _task_support(before, after)
        else:
            yield from data_changes(quoted(f"{name}.{key}"), before, after)


def _hint(key: str, old: Field, new: Field, read_only: bool) -> Change:
    default, less_safe, safer = HINTS[key]
    before, after = (side.value if isinstance(side.value, bool) else default for side in (old, new))
    path, stated = place_of(old, new), isinstance(new.value, bool)
    if before == after:
        return Change(path, f"`{key}` {'spelled out' if stated else 'omitted'}, at its default", "cosmetic")
    if read_only and not stated and key in ("destructiveHint", "idempotentHint"):
        return Change(path, f"`{key}` omitted, which a read-only tool does not need", "compatible")
    verdict: Verdict = "breaking" if after == default else "compatible"
    how = f"is {str(after).lower()}" if stated else "omitted"
    return Change(path, f"the tool {less_safe if after == default else safer} (`{key}` {how})", verdict)


def _task_support(old: Field, new: Field) -> Change:
    before, after = (side.value if isinstance(side.value, str) else "forbidden" for side in (old, new))
    if before == after:
        how = "spelled out" if isinstance(new.value, str) else "omitted"
        return Change(place_of(old, new), f"`taskSupport` {how}, at its default", "cosmetic")
    verdict: Verdict = "compatible" if _TASK_SUPPORT[before] <= _TASK_SUPPORT[after] else "breaking"
    return Change(place_of(old, new), f"running as a task is now {after} (was {before})", verdict)
