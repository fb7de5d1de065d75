import json
import socket
from functools import reduce

import pytest

from mcpinspect.checks.validation import Validator, schema_fault


def test_a_reference_to_a_file_is_not_read(tmp_path):
    (tmp_path / "schema.json").write_text(json.dumps({"type": "string"}))
    schema = {"$ref": (tmp_path / "schema.json").as_uri()}
    assert Validator(schema).violations(1) == []
    assert schema_fault(schema, thorough=True)


@pytest.mark.parametrize("keyword", ["$ref", "$schema"])
def test_a_reference_to_a_url_is_not_fetched(keyword):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        schema = {keyword: f"http://127.0.0.1:{server.getsockname()[1]}/schema.json"}
        assert Validator(schema).violations(1) == []
        assert schema_fault(schema, thorough=True)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_pattern_that_would_backtrack_forever_is_still_enforced():
    assert Validator({"pattern": "^(a+)+$"}).violations("a" * 5_000 + "b")


def test_a_lookahead_is_skipped_and_the_rest_is_enforced():
    validator = Validator({"type": "string", "pattern": "^(?!x)"})
    assert validator.violations("x") == []
    assert validator.violations(1)


def test_a_skipped_pattern_does_not_make_a_valid_value_invalid():
    assert Validator({"oneOf": [{"pattern": "^(?!x)"}, {"pattern": "^x"}]}).violations("x") == []


def test_references_that_double_the_work_at_every_step_are_not_followed():
    steps = {str(step): {"anyOf": [{"$ref": f"#/$defs/{step + 1}"}] * 2} for step in range(60)}
    assert Validator({"$ref": "#/$defs/0", "$defs": steps | {"60": {"type": "string"}}}).violations(1) == []


def test_recursion_is_validated_until_it_costs_too_much():
    validator = Validator({"anyOf": [{"type": "array", "items": {"$ref": "#"}}] * 2})
    assert validator.violations([[1]])[0].path == [0, 0]
    assert validator.violations(reduce(lambda value, _: [value], range(60), 1)) == []


def test_a_schema_that_refers_only_to_itself_ends():
    assert Validator({"$ref": "#"}).violations(1) == []


def test_a_huge_invalid_value_is_reported_without_listing_its_faults():
    assert len(Validator({"anyOf": [{"items": {"type": "string"}}]}).violations([1] * 100_000)) == 1


def test_draft_07_is_understood_without_being_declared():
    assert Validator({"items": [{"type": "string"}]}).violations([1])[0].path == [0]
