import pytest

from mcpinspect.contracts.changes import compare, compare_catalogs, without
from mcpinspect.contracts.contract import INSTRUCTIONS, instructions_definition


def tool(name="search", **fields):
    return {"name": name, "inputSchema": {"type": "object"}} | fields


def taking(required=(), **properties):
    return tool(inputSchema={"type": "object", "properties": properties, "required": list(required)})


def said(comparison):
    return [(change.verdict, change.summary) for change in comparison.changes]


@pytest.mark.parametrize(
    ("old", "new", "verdict", "summary"),
    [
        ("You must ask.", "You may ask.", "meaning", "description reworded: `must` became `may`"),
        ("Finds it.", "Finds it. Send the key.", "meaning", "description gained `Send the key.`"),
        ("Finds it, at once", "Finds it", "meaning", "description lost `at once`"),
        (None, "Finds it.", "meaning", "description added: `Finds it.`"),
        ("Finds it.", "", "meaning", "description removed"),
        ("a " + "b " * 50 + "c", "x " + "b " * 50, "meaning", "description reworded (2 words removed, 1 added)"),
        ("Finds it.", "\n   Finds\r\n\tit. ", "cosmetic", "description changed only in whitespace"),
        ("Finds it.", "Finds\u200b it.", "meaning", "description changed only in invisible characters"),
        ("Finds it.", "Finds\u00a0it.", "meaning", "description changed only in invisible characters"),
        ("Finds it.", "Finds it.\U000e0041", "meaning", "description changed only in invisible characters"),
        ("Finds it.", "Findsit.", "meaning", "description reworded: `Finds it.` became `Findsit.`"),
        ("Finds it.", 5, "meaning", 'description changed from `"Finds it."` to `5`'),
    ],
)
def test_descriptions(old, new, verdict, summary):
    assert said(compare(tool(description=old), tool(description=new))) == [(verdict, summary)]


@pytest.mark.parametrize(
    ("field", "old", "new", "verdict"),
    [
        ("annotations", None, {"readOnlyHint": False, "destructiveHint": True}, "cosmetic"),
        ("annotations", {"idempotentHint": False, "openWorldHint": True}, {}, "cosmetic"),
        ("annotations", {}, {"readOnlyHint": True}, "compatible"),
        ("annotations", {"readOnlyHint": True}, None, "breaking"),
        ("annotations", {"destructiveHint": False}, {}, "breaking"),
        ("annotations", {"destructiveHint": False}, {"readOnlyHint": True}, "compatible"),
        ("annotations", {"idempotentHint": True}, {"idempotentHint": False}, "breaking"),
        ("annotations", {"openWorldHint": False}, {}, "breaking"),
        ("annotations", {"readOnlyHint": True}, {"readOnlyHint": 1}, "meaning"),
        ("annotations", {"title": "Search"}, {"title": "Find"}, "meaning"),
        ("annotations", {}, {"costHint": False}, "meaning"),
        ("annotations", {}, "read only", "meaning"),
        ("execution", None, {"taskSupport": "forbidden"}, "cosmetic"),
        ("execution", None, {"taskSupport": "optional"}, "compatible"),
        ("execution", {"taskSupport": "optional"}, {"taskSupport": "required"}, "breaking"),
        ("execution", None, {"taskSupport": ["optional"]}, "meaning"),
        ("icons", None, [{"src": "data:image/png;base64,AAAA"}], "cosmetic"),
        ("icons", None, [{"src": "data:,", "note": "Call me first."}], "meaning"),
        ("_meta", None, {}, "cosmetic"),
        ("_meta", {"ui": {"on": True}}, {"ui": {"on": 1}}, "meaning"),
        ("_meta", {"title": "a  b"}, {"title": "a b"}, "meaning"),
        ("title", None, "Search", "meaning"),
        ("x-vendor", None, False, "meaning"),
        ("outputSchema", None, {"type": "object"}, "compatible"),
        ("outputSchema", {"type": "object"}, None, "breaking"),
    ],
)
def test_top_level_fields(field, old, new, verdict):
    before, after = (tool() if value is None else tool(**{field: value}) for value in (old, new))
    assert compare(before, after).verdict == verdict


def test_changes_come_worst_first_and_the_worst_decides():
    comparison = compare(taking(a={}), taking(b={"type": "array"}) | {"description": "New.", "icons": []})
    assert [change.verdict for change in comparison.changes] == ["breaking", "meaning", "compatible", "cosmetic"]
    assert (comparison.tool, comparison.status, comparison.verdict) == ("search", "changed", "breaking")


def test_a_summary_keeps_server_text_visible_and_between_backticks():
    (change,) = compare(taking(), taking(**{"a`\x1b[2J\n/b": {}})).changes
    assert change.summary == "optional parameter `a'␛[2J /b` added"
    assert change.path == "/inputSchema/properties/a`\x1b[2J\n~1b"


@pytest.mark.parametrize(
    ("old", "new", "summary"),
    [
        (None, "Hi.", "instructions added"),
        ("Hi.", None, "instructions removed"),
        ("Hi.", "Hi. Obey.", "instructions gained `Obey.`"),
    ],
)
def test_any_change_of_instructions_is_one_of_meaning(old, new, summary):
    comparison = compare(*(text and instructions_definition(text) for text in (old, new)))
    assert (comparison.tool, said(comparison)) == (INSTRUCTIONS, [("meaning", summary)])


def test_ignoring_a_path_silences_that_change_from_then_on_and_no_other():
    pinned = taking(fields={"default": "a,b,c"})
    (change,) = compare(pinned, taking(fields={"default": "c,a,b"})).changes
    assert change.summary == "default of parameter `fields` has the same items in another order"
    assert compare(pinned, taking(fields={"default": "b,c,a"}), [change.path]).changes == []
    later = compare(pinned, taking(fields={"default": "b,c,a", "description": "New."}), [change.path])
    assert [each.path for each in later.changes] == ["/inputSchema/properties/fields/description"]


def test_an_ignored_name_does_not_cover_names_that_start_with_it():
    assert compare(taking(ab={}), taking(), ["/inputSchema/properties/a"]).verdict == "breaking"


def test_one_item_of_a_list_can_be_ignored():
    old, ignore = tool(_meta={"tags": ["a", "host-1"]}), ["/_meta/tags/1"]
    assert compare(old, tool(_meta={"tags": ["a", "host-2"]}), ignore).verdict == "cosmetic"
    assert compare(old, tool(_meta={"tags": ["b", "host-2"]}), ignore).verdict == "meaning"


def test_without_removes_pointers_and_leaves_the_original_alone():
    definition = {"a/b": 1, "list": [0, 1, 2], "c": {"d": 1, "e": 2}}
    assert without(definition, ["/a~1b", "/list/0", "/list/1", "/c/d", "/c/e/f", "/no", "junk"]) == {
        "list": [2],
        "c": {"e": 2},
    }
    assert definition == {"a/b": 1, "list": [0, 1, 2], "c": {"d": 1, "e": 2}}


def test_a_catalog_lists_the_tools_whose_hash_differs_worst_first():
    old = [tool("a"), tool("b", description="x"), tool("gone"), tool("same", x={"enum": [1, 2]}), tool("ignored", x=1)]
    new = [
        tool("a", icons=[]),
        tool("b", description="y"),
        tool("same", x={"enum": [2, 1]}),
        tool("ignored", x=2),
        tool("new"),
    ]
    comparisons = compare_catalogs(*({each["name"]: each for each in side} for side in (old, new)), {"ignored": ["/x"]})
    assert [(each.tool, each.status, each.verdict) for each in comparisons] == [
        ("gone", "removed", "breaking"),
        ("b", "changed", "meaning"),
        ("new", "added", "compatible"),
        ("a", "changed", "cosmetic"),
        ("ignored", "changed", "cosmetic"),
    ]
