import pytest

from mcpinspect.checks.purpose import Purpose, purpose_of


@pytest.mark.parametrize(
    ("name", "purpose"),
    [
        ("shop_create_search", Purpose.ACTS),
        ("run-tests", Purpose.CHECKS),
        ("executeSQL", Purpose.QUERIES),
        ("getFileContents", Purpose.RELAYS),
        ("cache_get", Purpose.RELAYS),
        ("get_file_info", Purpose.READS),
        ("list_files", Purpose.READS),
        ("run_python", Purpose.RUNS),
        ("天气", Purpose.UNKNOWN),
    ],
)
def test_the_name_tells_the_purpose_in_any_casing(name, purpose):
    assert purpose_of(name, "") is purpose
