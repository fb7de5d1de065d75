"""Exchanges as OpenTelemetry spans, named by the semantic conventions for MCP."""

import logging
import os
import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExportResult
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, SpanKind, Status, StatusCode, TraceFlags, get_current_span
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from mcpinspect import __version__
from mcpinspect.cli.options import is_url
from mcpinspect.errors import Problem
from mcpinspect.session.exchange import Exchange
from mcpinspect.session.session import Session
from mcpinspect.text.redaction import Redactor
from mcpinspect.text.safe import one_line
from mcpinspect.wire import eras
from mcpinspect.wire.jsontext import as_object, compact, shallow

BATCH = 512
LONGEST_PAYLOAD = 8000


class _FirstMessage(logging.Handler):
    """The exporter says why it failed only in its log."""

    text = "it did not accept the spans"

    def emit(self, record: logging.LogRecord) -> None:
        if self.text == _FirstMessage.text:
            cause = re.search(r"\[Errno -?\d+\] ([\w ]+)", record.getMessage())
            self.text = cause[1].lower() if cause else record.getMessage()


class Collector:
    """Spans are sent in batches, one at a time, so that none is dropped however long the recording is."""

    def __init__(self, url: str, payloads: bool) -> None:
        if not is_url(url):
            raise Problem("--otlp takes an http:// or https:// URL, such as http://127.0.0.1:4318")
        parts = urlsplit(url)
        self.sent = 0
        self._url = url if parts.path.strip("/") else parts._replace(path="/v1/traces").geturl()
        self._payloads = payloads
        self._exporter = OTLPSpanExporter(self._url)
        self._resource = Resource.create({"service.name": os.environ.get("OTEL_SERVICE_NAME") or "mcpinspect"})
        self._scope = InstrumentationScope("mcpinspect", __version__)
        self._ids = RandomIdGenerator()
        self._log = _FirstMessage()
        logging.getLogger("opentelemetry").addHandler(self._log)

    def send(self, session: Session, rows: Sequence[int]) -> None:
        for start in range(0, len(rows), BATCH):
            exchanges = (Exchange(session, row) for row in rows[start : start + BATCH])
            spans = [self._span(e, session.table.took[e.row]) for e in exchanges if e.shape.method]
            if spans and self._exporter.export(spans) != SpanExportResult.SUCCESS:
                where = Redactor().url(self._url)
                raise Problem(f"cannot export to {where} after {self.sent:,} spans: {one_line(self._log.text, 400)}")
            self.sent += len(spans)

    def _span(self, exchange: Exchange, took: float) -> ReadableSpan:
        carrier = {name: value for name, value in eras.meta(exchange.request).items() if isinstance(value, str)}
        caller = get_current_span(TraceContextTextMapPropagator().extract(carrier)).get_span_context()
        trace = caller.trace_id or self._ids.generate_trace_id()
        attributes = self._attributes(exchange)
        target = attributes.get("gen_ai.tool.name") or attributes.get("gen_ai.prompt.name") or ""
        return ReadableSpan(
            f"{attributes['mcp.method.name']} {target}".strip(),
            SpanContext(trace, self._ids.generate_span_id(), False, TraceFlags(TraceFlags.SAMPLED), caller.trace_state),
            caller if caller.is_valid else None,
            self._resource,
            attributes,
            kind=SpanKind.CLIENT,
            status=Status(StatusCode.ERROR if "error.type" in attributes else StatusCode.UNSET),
            start_time=int(exchange.t * 1e9),
            end_time=int((exchange.t + took) * 1e9),
            instrumentation_scope=self._scope,
        )

    def _attributes(self, exchange: Exchange) -> dict[str, str | list[str]]:
        shape, request, findings = exchange.shape, exchange.request, exchange.findings
        code = as_object(exchange.error).get("code") if shape.outcome == "rpc_error" else None
        code = code if isinstance(code, int) else None
        worst = next((finding.kind for finding in findings if finding.severity == "error"), None)
        failure = shape.outcome if shape.outcome in ("tool_error", "rpc_error", "blocked") else worst
        values = {
            "mcp.method.name": shape.method,
            "jsonrpc.request.id": exchange.id,
            "mcp.protocol.version": eras.meta(request).get(eras.VERSION, shape.origin.protocol or None),
            "network.transport": "tcp" if shape.origin.start.url else "pipe",
            "gen_ai.operation.name": "execute_tool" if shape.tool else None,
            "gen_ai.tool.name": shape.tool,
            "gen_ai.prompt.name": request.params.get("name") if shape.method == "prompts/get" else None,
            "rpc.response.status_code": code,
            "error.type": failure if code is None else code,
            "mcpinspect.server": shape.origin.server,
            "mcpinspect.outcome": shape.outcome,
        }
        lists = {
            "mcpinspect.findings": [finding.kind for finding in findings],
            "mcpinspect.findings.severity": [str(finding.severity) for finding in findings],
        }
        if self._payloads:
            # A finding's message quotes the payload, and a resource's address may too.
            lists["mcpinspect.findings.message"] = [one_line(finding.message, 1000) for finding in findings]
            values["mcp.resource.uri"] = request.params.get("uri")
            values["gen_ai.tool.call.arguments"] = exchange.arguments if shape.tool else None
            values["gen_ai.tool.call.result"] = exchange.result if shape.tool else None
        texts = {name: _text(value) for name, value in values.items() if value is not None}
        return {**texts, **{name: items for name, items in lists.items() if items}}


def _text(value: object) -> str:
    return one_line(value if isinstance(value, str) else compact(shallow(value)), LONGEST_PAYLOAD)
