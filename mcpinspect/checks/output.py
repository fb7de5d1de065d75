"""`output-mismatch`: a successful result that breaks the tool's own `outputSchema`."""

from mcpinspect.checks.finding import Finding
from mcpinspect.checks.validation import Validator
from mcpinspect.wire.jsontext import Json

FIX = "Return structuredContent that fits outputSchema, or set isError. The SDK clients reject this result."


def output_finding(promised: Validator, result: Json) -> Finding | None:
    if "structuredContent" not in result:
        message = "The tool declares an outputSchema, but the result has no structuredContent."
    elif violations := promised.violations(result["structuredContent"]):
        message = f"structuredContent breaks outputSchema: {'; '.join(map(str, violations))}."
    else:
        return None
    return Finding("output-mismatch", "error", message, FIX)
