import pytest

from tests.checks.results import findings_for, result_of

FAILURES = [
    ("get_overview", "", '{"totals": {"shops": 0}, "shops": [], "errors": ["shops: Unauthorized"]}'),
    ("move_order", "9", '{"message": "Order is locked", "from": "a", "to": "b", "items": 0, "at": "x", "by": "y"}'),
    ("query", "x", '{"error": "no such column: nope", "query": "x", "rows": []}'),
    ("query", "x", '[{"error": "no such table: nope"}]'),
    ("get_user", "9", '{"message":"Not Found","documentation_url":"https://docs.example.com/rest","status":"404"}'),
    ("get_user", "9", '{"detail":"Not found."}'),
    (
        "get_user",
        "9",
        '{"detail":[{"loc":["path","id"],"msg":"value is not a valid integer","type":"type_error.integer"}]}',
    ),
    ("get_user", "9", '{"type":"about:blank","title":"Forbidden","status":403,"instance":"/u/9"}'),
    (
        "get_page",
        "9",
        '{"object":"error","status":404,"code":"object_not_found","message":"Could not find page","request_id":"a"}',
    ),
    ("post_message", "hi", '{"ok":false,"error":"channel_not_found"}'),
    ("get_user", "9", '{"errors":[{"message":"Cannot query field","locations":[{"line":1}]}],"data":null}'),
    ("get_user", "9", '{"id":9,"error":"User not found","timestamp":"2026-01-01T00:00:00Z"}'),
    ("get_value", "k", '{"key":"k","value":null,"error":"Connection refused"}'),
    ("delete_item", "9", '{"deleted": false, "reason": "item does not exist"}'),
    ("geocode", "x", '{"status":"0","info":"INVALID_USER_KEY","infocode":"10001"}'),
    ("geocode", "x", '{"results":[],"status":"REQUEST_DENIED","error_message":"The provided API key is invalid."}'),
    ("send", "x", '{"errcode":40001,"errmsg":"invalid credential"}'),
    ("send", "x", '{"code":99991663,"msg":"token invalid","data":{}}'),
    ("get_quote", "x", '{"Error Message":"Invalid API call."}'),
    ("get_status", "", '{"error":"Unauthorized"}'),
    ("create_event", "x", '{"result": "{\\"success\\": false, \\"error\\": \\"overlap\\"}"}'),
    ("create_event", "x", '{"content":[{"type":"text","text":"Error: overlap"}],"isError":true}'),
    ("create_event", "x", '[{"type":"text","text":"Error: overlap"}]'),
    ("create_event", "x", "{'status': 'error', 'message': 'overlap'}"),
    ("create_event", "x", 'Result: {"success": false, "error": "overlap"}'),
    ("create_event", "x", '```json\n{"success": false, "error": "overlap"}\n```'),
    ("create_event", "x", 'Event created successfully: {"error":{"code":401,"message":"Unauthorized"}}'),
    ("create_event", "x", '{"success": true, "data": {"error": "Invalid token"}}'),
    ("create_event", "x", '{"jsonrpc":"2.0","id":1,"error":{"code":-32000,"message":"overlap"}}'),
    ("read_file", "a.json", '{"success":false,"error":"File not found"}'),
]
BATCHES = [
    ("import_rows", "x", '{"total":2,"succeeded":0,"failed":2}'),
    ("import_rows", "x", '{"success_count":0,"failure_count":2,"total":2}'),
    (
        "import_rows",
        "x",
        '{"results":[{"id":1,"status":"error","error":"dup"},{"id":2,"status":"error","error":"dup"}]}',
    ),
    ("import_rows", "x", "Imported 0 rows, 3 failed"),
    ("import_rows", "x", "Processed 2 files: 0 succeeded, 2 failed"),
]
CONTENT = [
    ("search_logs", "x", '{"level":"error","message":"Connection refused","timestamp":"2026-01-01T00:00:00Z"}'),
    ("query", "select * from jobs", '[{"status":"error","error":"boom"}]'),
    ("query", "select * from t", '[{"name":"a","success":false},{"name":"b","success":false}]'),
    ("query", "select * from t", '{"id": 3, "status": "failed", "error": "boom"}'),
    ("get_issue", "9", '{"title":"Error: crash","body":"Traceback (most recent call last)","state":"open"}'),
    ("get_job", "9", '{"id":9,"status":"failed","error":"OOM killed","started_at":"x"}'),
    ("get_job_status", "9", '{"status":"failed","progress":40}'),
    ("get_build", "9", '{"number":9,"result":"FAILURE","duration":12}'),
    ("get_execution", "9", '{"execution_id":"9","status":"error","finished":true,"workflow":"a"}'),
    ("get_commit", "9", '{"sha":"abc","message":"Error: handle missing file"}'),
    ("get_message", "9", '{"from":"a@example.com","subject":"hi","body":"Sorry, I cannot come"}'),
    ("list_tasks", "", '[{"title":"a","status":"failed"}]'),
    ("list_tables", "", '["error", "users"]'),
    ("lint", "a", '{"success":false,"errors":[{"line":1,"message":"x is not defined"}],"warnings":[]}'),
    ("validate_json", "{", '{"valid":false,"error":"Unexpected end of input"}'),
    ("health_check", "", '{"status":"degraded","db":{"error":"timeout"}}'),
    ("create_issue", "Crash", '{"id":4,"title":"Crash","error":null}'),
    ("import_rows", "", '{"succeeded":9,"failed":1,"errors":["row 3: invalid date"]}'),
    ("import_rows", "", '{"results":[{"ok":true},{"ok":false,"error":"dup"}]}'),
    ("import_rows", "", '{"errors":[],"imported":3}'),
    ("import_rows", "", '{"error":false,"message":"done"}'),
    ("import_rows", "", '{"error":"","data":[1]}'),
    ("import_rows", "", '{"code":0,"msg":"success","data":{"n":1}}'),
    ("import_rows", "", '{"code":200,"message":"OK"}'),
    ("import_rows", "", '{"errcode":0,"errmsg":"ok"}'),
    ("fit", "4", '{"slope":2.0,"error":0.03}'),
    ("sequentialthinking", "x", '{"thoughtNumber":1,"nextThoughtNeeded":false}'),
    ("get_area_code", "", '{"code":415,"city":"San Francisco"}'),
]


@pytest.mark.parametrize(("tool", "argument", "text"), FAILURES)
def test_an_error_envelope_is_flagged(tool, argument, text):
    (finding,) = findings_for(result_of(text), tool, {"input": argument})
    assert finding.kind == "misflagged"
    assert finding.evidence
    assert finding.evidence.replace(": ", ":") in text.replace(": ", ":")


@pytest.mark.parametrize(("tool", "argument", "text"), BATCHES)
def test_a_batch_in_which_everything_failed_is_flagged(tool, argument, text):
    (finding,) = findings_for(result_of(text), tool, {"input": argument})
    assert finding.kind == "misflagged"
    assert finding.evidence
    assert finding.evidence.replace(": ", ":") in text.replace(": ", ":")


@pytest.mark.parametrize(("tool", "argument", "text"), CONTENT)
def test_records_reports_and_partial_successes_are_left_alone(tool, argument, text):
    assert not findings_for(result_of(text), tool, {"input": argument})
