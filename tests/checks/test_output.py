from tests.checks.results import findings_for, kinds, result_of

SCHEMA = {"type": "object", "properties": {"total": {"type": "number"}}, "required": ["total"]}


def test_conforming_output_is_clean():
    assert findings_for(result_of("3", structuredContent={"total": 3}), outputSchema=SCHEMA) == ()


def test_missing_structured_content_is_a_mismatch():
    assert kinds(findings_for(result_of("3"), outputSchema=SCHEMA)) == {"output-mismatch": "error"}


def test_a_mismatch_names_the_field():
    (finding,) = findings_for(result_of("3", structuredContent={"total": "3"}), outputSchema=SCHEMA)
    assert '`total`: "3" is not of type "number"' in finding.message


def test_an_error_owes_no_structured_content():
    assert not findings_for(result_of("No order 9", isError=True), outputSchema=SCHEMA)


def test_null_is_valid_output_where_the_schema_says_so():
    assert not findings_for(result_of("Saved", structuredContent=None), outputSchema={"type": "null"})
