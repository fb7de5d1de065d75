import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from mcpinspect.files import lock
from mcpinspect.session.session import Session
from tests.support.inline import mcpinspect
from tests.support.rig import MCPINSPECT, PATIENCE, eventually, text
from tests.support.tape import Tape, eventful, exchanges, kinds, rows_of

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        request = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.spans += [s for group in request.resource_spans for scope in group.scope_spans for s in scope.spans]
        self.send_response(200 if self.path == "/v1/traces" else 404)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def collector():
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.spans, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def attributes(span):
    return {
        each.key: each.value.string_value or [item.string_value for item in each.value.array_value.values]
        for each in span.attributes
    }


def test_a_call_is_a_client_span_in_its_callers_trace(collector):
    tape = Tape()
    meta = {"traceparent": f"00-{TRACE}-{PARENT}-01"}
    id = tape.call(result=text("Error: API rate limit exceeded"), took=0.25, _meta=meta)
    done = mcpinspect("export", tape.save(), "--otlp", collector.url)
    assert (done.status, "sent 3 spans" in done.err) == (0, True)
    assert [span.name for span in collector.spans] == ["initialize", "tools/list", "tools/call search"]
    span = collector.spans[-1]
    assert (span.trace_id.hex(), span.parent_span_id.hex()) == (TRACE, PARENT)
    assert (span.kind, span.status.code) == (Span.SPAN_KIND_CLIENT, Status.STATUS_CODE_ERROR)
    assert (span.start_time_unix_nano / 1e9, span.end_time_unix_nano / 1e9) == pytest.approx(
        (tape.t - 0.25, tape.t), abs=0.001, rel=0
    )
    assert attributes(span) == {
        "mcp.method.name": "tools/call",
        "mcp.protocol.version": "2025-11-25",
        "jsonrpc.request.id": str(id),
        "network.transport": "pipe",
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "search",
        "error.type": "misflagged",
        "mcpinspect.server": "shop",
        "mcpinspect.outcome": "ok",
        "mcpinspect.findings": ["misflagged"],
        "mcpinspect.findings.severity": ["error"],
    }


def test_errors_are_typed_and_odd_members_do_no_harm(collector):
    tape = Tape(tools=None)
    tape.call("\ud800\x1b", _meta={"traceparent": "nonsense", "tracestate": 5})
    tape.call(result=text("There is no shelf 9.", isError=True))
    for code in (-32602, 0, ["odd"]):
        tape.send("server", id=tape.start_call(), error={"code": code, "message": "There is no shelf 9."})
    assert mcpinspect("export", tape.save(), "--otlp", collector.url, "--payloads").err == "mcpinspect: sent 5 spans\n"
    types = [attributes(span).get("error.type") for span in collector.spans]
    assert types == [None, "tool_error", "-32602", "0", "rpc_error"]


@pytest.mark.parametrize("flags", [[], ["--payloads"]])
def test_payloads_are_sent_only_when_asked_for(collector, flags):
    mcpinspect("export", eventful().save(), "--otlp", collector.url, *flags)
    assert [word in str(collector.spans) for word in ("boots", "rate limit")] == [bool(flags)] * 2


def test_a_long_recording_is_sent_whole_and_filtered(collector):
    tape = Tape()
    tape.call()
    tape.wait(3600)
    for _ in range(1100):
        tape.call()
    mcpinspect("export", tape.save(), "--otlp", collector.url, "--filter", "since:10m")
    assert len({attributes(span)["jsonrpc.request.id"] for span in collector.spans}) == len(collector.spans) == 1100


def test_follow_sends_each_exchange_as_it_ends_and_stops_with_the_recording(collector):
    tape = Tape(t=time.time())
    slow = tape.start_call("save")
    tape.call()
    command = [*MCPINSPECT, "export", tape.path, "--otlp", collector.url, "--follow", "--filter", "method:tools/call"]
    with open(tape.path, "wb", buffering=0) as file:
        lock(file.fileno())
        written = file.write(tape.data())
        process = subprocess.Popen(command)
        eventually(lambda: collector.spans)
        tape.reply(slow)
        file.write(tape.data()[written:])
        eventually(lambda: len(collector.spans) == 2)
    assert process.wait(PATIENCE) == 0
    assert [span.name for span in collector.spans] == ["tools/call search", "tools/call save"]


def test_a_collector_that_is_down_or_refuses_gives_status_2(collector, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "0.5")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        down = f"http://127.0.0.1:{unused.getsockname()[1]}"
        for url, cause in (
            (down, f"cannot export to {down}"),
            (f"{collector.url}/wrong", "cannot export"),
            ("http://[", "--otlp takes"),
        ):
            done = mcpinspect("export", Tape().save(), "--otlp", url)
            assert (done.status, cause in done.err) == (2, True), done.err


def excerpt(tape, filter):
    assert mcpinspect("export", tape.save(), "--filter", filter, "--to", "part.jsonl").status == 0
    return Session.load(Path("part.jsonl"))


def test_a_saved_excerpt_holds_only_the_wanted_calls_and_is_private():
    calls = [each for each in exchanges(excerpt(eventful(), "finding:misflagged,blank")) if each.shape.is_call]
    assert [kinds(call) for call in calls] == [["misflagged"], ["blank"]]
    assert "disk is full" not in Path("part.jsonl").read_text()
    assert Path("part.jsonl").stat().st_mode & 0o777 == 0o600


def test_an_excerpt_keeps_the_progress_questions_and_tasks_of_its_calls():
    tape = Tape()
    id = tape.start_call(_meta={"progressToken": 1})
    question = tape.ask("elicitation/create", sender="server", id=id)
    tape.wait(100)
    tape.reply(question, {"action": "decline"}, "client")
    tape.wait(20)
    tape.notify("progress", progressToken=1, progress=1)
    tape.wait(20)
    tape.reply(id)
    for name in ("search", "save"):
        tape.call(name, result={"resultType": "task", "taskId": name})
        tape.notify("tasks", taskId=name, status="completed", result=text(f"Done with {name}."))
    part, whole = (rows_of(session) for session in (excerpt(tape, "tool:search"), tape.load()))
    assert part == [row for row in whole if row[2][0] != "tools/list" and row[2][1] != "save"]
    assert "Done with save" not in Path("part.jsonl").read_text()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(["--to", "tape.jsonl"], "exists already"), (["--to", "new", "--filter", "zebra"], "nothing to save")],
)
def test_an_excerpt_replaces_no_file_and_is_never_empty(flags, cause):
    tape = eventful()
    done = mcpinspect("export", tape.save(), *flags)
    assert (done.status, cause in done.err, tape.path.read_bytes(), Path("new").exists()) == (
        2,
        True,
        tape.data(),
        False,
    )
