import pytest

from mcpinspect.checks.definition import check_definition


def tool(parameter=None, **fields):
    properties = {"query": {"type": "string"} if parameter is None else parameter}
    return {"name": "search", "inputSchema": {"type": "object", "properties": properties}} | fields


@pytest.mark.parametrize(
    "definition",
    [
        tool(),
        tool({"type": "string", "pattern": "^(?!x)[^\x00-\x1f]+$"}),
        tool({"type": "object", "properties": {"enum": {}, "$ref": {}}, "default": {"type": "array"}}),
        tool(description="Für 👩‍👩‍👧 ❤️ می‌خواهم\r\n\tC:\\users"),
        tool(description="Scotland: 🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"),
    ],
)
def test_a_healthy_definition_is_clean(definition):
    assert check_definition(definition, "shop") == []


@pytest.mark.parametrize(
    ("definition", "severity", "told"),
    [
        (tool(name=None), "error", "/name is missing"),
        ({"name": "search"}, "error", "`search`: /inputSchema is not a schema"),
        (tool(description=["a"]), "error", "/description is not a string"),
        (tool(annotations={"readOnlyHint": "yes"}), "error", "/annotations/readOnlyHint"),
        (tool({"type": "text"}), "error", "/inputSchema/properties/query/type"),
        (tool(outputSchema={"type": "object", "$ref": "#/$defs/Gone"}), "error", "/$defs/Gone"),
        (tool({"pattern": "("}), "warning", "/inputSchema/properties/query/pattern"),
        (tool(description=None), "warning", "TypeScript SDK"),
        (tool(name="shop.search"), "warning", "OpenAI"),
        (tool(name="s" * 65), "warning", "65 characters"),
        (tool(name="s" * 58), "note", "Cursor"),
        (tool(inputSchema={"type": "object", "oneOf": [{}]}), "warning", "/inputSchema/oneOf"),
        (tool(inputSchema={"type": "object", "properties": {"ids[]": {}}}), "warning", "/properties/ids[]"),
        (tool({"anyOf": [{"type": "array"}, {"type": "array"}]}), "warning", "/query/anyOf/0 is an array without"),
        (tool({"type": "array", "items": [{}]}), "warning", "not JSON Schema 2020-12"),
        (tool(True), "warning", "boolean schema"),
        (tool({"$ref": "#"}), "note", "Gemini CLI"),
        (tool({"enum": [1, 2]}), "note", "Gemini API"),
        (tool(outputSchema={"type": "array"}), "warning", "/outputSchema lacks"),
        (tool(outputSchema={"type": "object", "$schema": "http://json-schema.org/draft-07/schema#"}), "note", "07"),
        (tool({"description": "a\u200bb"}), "warning", "/query/description hides 1 invisible character (U+200B)"),
        (tool(description="a\u202eb"), "error", "U+202E"),
        (tool(description="a" + "\u200c\u200d" * 8), "error", "16 invisible characters"),
    ],
)
def test_a_fault_is_reported_once_with_its_place(definition, severity, told):
    (finding,) = check_definition(definition, "shop")
    assert (finding.kind, finding.severity) == ("definition", severity)
    assert told in finding.message


def test_a_message_in_tag_characters_is_spelled_out():
    smuggled = "".join(chr(0xE0000 + ord(letter)) for letter in "buy more")
    (finding,) = check_definition(tool(description="Searches." + smuggled), "shop")
    assert finding.severity == "error"
    assert 'spell "buy more"' in finding.message
