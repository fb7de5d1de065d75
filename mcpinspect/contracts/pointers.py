"""JSON pointers (RFC 6901), which name the field that changed and the fields to ignore."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mcpinspect.wire.jsontext import Json, as_list, as_object

ABSENT: Any = object()


class Field(NamedTuple):
    """A value, and where it stands in the raw definition."""

    value: Any
    path: str = ""

    @property
    def present(self) -> bool:
        return self.value is not ABSENT

    def child(self, key: str | int) -> "Field":
        value, key = ABSENT, str(key)
        if isinstance(self.value, dict):
            value = self.value.get(key, ABSENT)
        elif isinstance(self.value, list) and key.isdecimal() and len(key) < 10 and int(key) < len(self.value):
            value = self.value[int(key)]
        return Field(value, below(self.path, key))

    def members(self) -> dict[str, "Field"]:
        return {key: Field(value, below(self.path, key)) for key, value in as_object(self.value).items()}

    def items(self) -> list["Field"]:
        return [Field(value, f"{self.path}/{index}") for index, value in enumerate(as_list(self.value))]

    def at(self, pointer: str) -> "Field":
        field = self
        for key in steps(pointer):
            field = field.child(key)
        return field


NOTHING = Field(ABSENT)


def below(pointer: str, key: str) -> str:
    return f"{pointer}/{key.replace('~', '~0').replace('/', '~1')}"


def steps(pointer: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


def is_within(pointer: str, outer: str) -> bool:
    return pointer == outer or pointer.startswith(f"{outer}/")


def place_of(old: Field, new: Field) -> str:
    return new.path if new.present else old.path


def without(definition: Json, ignore: Sequence[str]) -> Json:
    """The definition with those pointers removed. It is not modified, and shares what stays with the result."""
    if "" in ignore:
        return {}
    kept: Json = _pruned(definition, [steps(pointer) for pointer in ignore if pointer.startswith("/")])
    return kept


def _pruned(value: Any, routes: list[list[str]]) -> Any:
    if not routes or not isinstance(value, dict | list):
        return value
    kept = {}
    for key, member in value.items() if isinstance(value, dict) else enumerate(value):
        onward = [route[1:] for route in routes if route[0] == str(key)]
        if all(onward):
            kept[key] = _pruned(member, onward)
    return kept if isinstance(value, dict) else list(kept.values())
