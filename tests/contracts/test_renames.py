import pytest

from mcpinspect.contracts.changes import compare, compare_catalogs


def parameter(kind="string", description=None, **keywords):
    return {"type": kind} | ({"description": description} if description else {}) | keywords


def tool(properties, required=(), name="t", description=""):
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return {"name": name, "description": description, "inputSchema": schema}


@pytest.mark.parametrize(
    ("old", "before", "new", "after"),
    [
        ("query", parameter(), "q", parameter()),
        ("pageSize", parameter("string"), "page_size", parameter("integer")),
        ("tag", parameter(), "tags", parameter("array")),
        ("recieve_at", parameter(), "receive_at", parameter()),
        ("pr_number", parameter("integer"), "pull_request_number", parameter("integer")),
        ("limit", parameter("integer", "Most rows to return"), "top", parameter("integer", "Most rows to return")),
        (
            "node",
            parameter(description="Element to click"),
            "target",
            parameter(description="Element to click, or a selector"),
        ),
    ],
)
def test_a_parameter_alike_in_name_or_description_was_renamed(old, before, new, after):
    comparison = compare(tool({old: before}), tool({new: after}))
    assert (comparison.renamed, comparison.verdict) == ([(old, new)], "breaking")


@pytest.mark.parametrize(
    ("old", "before", "new", "after"),
    [
        ("path", parameter(), "sheet", parameter()),
        ("offset", parameter("integer", "Rows to skip"), "cursor", parameter("string", "Where the last page ended")),
        ("retries", parameter("integer", "How often to try"), "depth", parameter("integer", "Levels to descend")),
        (
            "start_date",
            parameter(description="A date, ISO 8601"),
            "end_date",
            parameter(description="A date, ISO 8601"),
        ),
    ],
)
@pytest.mark.parametrize("required", [False, True])
def test_an_unrelated_removal_and_addition_is_no_rename(old, before, new, after, required):
    comparison = compare(tool({old: before}, [old] * required), tool({new: after}, [new] * required))
    assert comparison.renamed == []
    assert comparison.changes[0].summary == f"parameter `{old}` removed"


def test_a_rename_is_one_change_with_its_required_entry_and_generated_title():
    old, new = tool({"query": parameter(title="Query")}, ["query"]), tool({"q": parameter(title="Q")}, ["q"])
    assert [change[:2] for change in compare(old, new).changes] == [
        ("/inputSchema/properties/query", "parameter `query` renamed to `q`")
    ]


def test_what_else_changed_in_a_renamed_parameter_is_told():
    comparison = compare(tool({"query": parameter()}), tool({"q": parameter(maxLength=9)}, ["q"]))
    assert {change.summary for change in comparison.changes[1:]} == {
        "parameter `q` is now required",
        "parameter `q` now has a maximum length of 9",
    }


def test_the_likest_candidate_wins():
    old = tool({"id": parameter(description="The ticket to close")})
    new = tool(
        {"team_id": parameter(description="The owning team"), "ticket_id": parameter(description="The ticket to close")}
    )
    assert compare(old, new).renamed == [("id", "ticket_id")]


def test_a_change_of_naming_style_is_found_among_any_number_of_parameters():
    old, new = (tool({style % number: parameter() for number in range(300)}) for style in ("field_%d", "field%d"))
    assert len(compare(old, new).renamed) == 300


def test_a_nested_rename_is_told_and_is_not_a_top_level_one():
    old, new = (tool({"rows": {"items": {"properties": {name: parameter()}}}}) for name in ("userId", "user_id"))
    comparison = compare(old, new)
    assert comparison.changes[0].summary == "parameter `rows[].userId` renamed to `rows[].user_id`"
    assert comparison.renamed == []


def test_a_renamed_tool_is_a_removal_and_an_addition_that_name_each_other():
    old = {
        "find": tool({"q": {}}, description="Searches the shop"),
        "get_user": tool({"id": {}}, description="Gets a user"),
    }
    new = {
        "lookup": tool({"q": {}}, description="Searches the shop"),
        "get_team": tool({"id": {}}, description="Gets a team"),
    }
    assert {each.tool: each.changes[0].summary for each in compare_catalogs(old, new)} == {
        "find": "tool removed; it looks renamed to `lookup`",
        "lookup": "tool added; it looks like `find` renamed",
        "get_user": "tool removed",
        "get_team": "tool added",
    }
