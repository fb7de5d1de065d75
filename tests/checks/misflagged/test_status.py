import pytest

from tests.checks.results import findings_for, result_of

FAILURES = [
    ("run_tests", "", "sh: 1: pytest: command not found"),
    ("fetch", "http://a/b", "HTTP 404: Not Found"),
    (
        "fetch",
        "http://a/b",
        "<html><head><title>502 Bad Gateway</title></head><body><center>nginx</center></body></html>",
    ),
    ("fetch", "http://a/b", '{"status":404,"statusText":"Not Found","headers":{},"body":"nope"}'),
    ("fetch", "http://a/b", "Contents of http://a/b:\n<error>Page failed to be simplified from HTML</error>"),
    ("http_request", "http://a/b", "Status: 500\nHeaders: {}\nBody: oops"),
    ("http_request", "http://a/b", "HTTP/1.1 403 Forbidden\nServer: x\n\nno"),
    ("get_repo", "a", "GET https://api.example.com/repos/a: 404 Not Found []"),
    ("get_repo", "a", "request returned 503"),
    ("get_repo", "a", "API responded with status 429"),
    ("run_command", "ls nope", '{"stdout":"","stderr":"ls: cannot access","exitCode":2}'),
    ("run_command", "ls nope", "STDOUT:\n\nSTDERR:\nls: cannot access 'nope': No such file or directory"),
    ("run_command", "cat nope", "cat: nope: No such file or directory"),
    ("run_command", "foo", "Process exited with code 127"),
    ("run_command", "foo", "Process started with PID 12 (shell: sh)\nInitial output:\n/bin/sh: 1: foo: not found"),
    ("run_python", "1/0", "<status>run-error</status>\n<error>\nZeroDivisionError: division by zero\n</error>"),
    ("run_js", "x", "Uncaught ReferenceError: x is not defined"),
]
CONTENT = [
    ("run_tests", "", "FAILED tests/a.py::test_x - assert 1 == 2\n1 failed, 3 passed\nExit code: 1"),
    ("run_tests", "", "12 passed, 0 failed"),
    ("run_command", "make", "warning: unused variable\nBuild finished\nExit code: 0"),
    ("run_command", "grep x a", "Exit code: 1"),
    ("run_command", "cat a", '{"stdout":"Error: boom","stderr":"","exit_code":0}'),
    ("run_python", "print('Error: boom')", "Error: boom"),
]


@pytest.mark.parametrize(("tool", "argument", "text"), FAILURES)
def test_exit_codes_http_statuses_and_stack_traces_are_flagged(tool, argument, text):
    (finding,) = findings_for(result_of(text), tool, {"input": argument})
    assert finding.kind == "misflagged"
    assert finding.evidence
    assert finding.evidence.replace(": ", ":") in text.replace(": ", ":")


@pytest.mark.parametrize(("tool", "argument", "text"), CONTENT)
def test_output_that_was_asked_for_is_left_alone(tool, argument, text):
    assert not findings_for(result_of(text), tool, {"input": argument})
