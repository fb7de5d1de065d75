"""Builds tools and results for the tests of the checks that need one call."""

from mcpinspect.checks.calls import check_result
from mcpinspect.checks.tool import Tool


def result_of(*texts, **fields):
    return {"content": [{"type": "text", "text": text} for text in texts], **fields}


def findings_for(result, name="do_it", arguments=None, **definition):
    return check_result(Tool(name, {"name": name, **definition}), arguments or {}, result)


def kinds(findings):
    return {finding.kind: finding.severity for finding in findings}
