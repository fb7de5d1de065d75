"""What each tab of the detail pane says about an exchange."""

from bisect import bisect_right

import msgspec

from mcpinspect.recording.format import Stderr
from mcpinspect.session.exchange import Exchange, content_blocks, describe_block
from mcpinspect.session.origin import Origin
from mcpinspect.session.session import Session
from mcpinspect.text.units import counted, duration, size
from mcpinspect.tui.document import Block, Kind, json_block, text_block
from mcpinspect.tui.ink import SEVERITY_GLYPHS
from mcpinspect.tui.lines import clock
from mcpinspect.wire.jsontext import Json, as_object, compact

TABS = ("Finding", "Arguments", "Result", "Raw", "Log")
LOG_RECORDS = 300
GAP = Block("")


def finding_tab(session: Session, exchange: Exchange) -> list[Block]:
    blocks = []
    for finding in exchange.findings:
        kind: Kind = finding.severity
        blocks += [Block(f"{SEVERITY_GLYPHS[kind]} {finding.kind} ({kind})", kind), Block(finding.message, "plain")]
        blocks += [Block(f"Fix: {finding.fix}", "good"), GAP]
    if muted := session.muted(exchange.shape):
        blocks += [Block(f"Muted for this tool: {', '.join(muted)}. m unmutes.", "dim"), GAP]
    if exchange.shape.method is None:
        return [*blocks, *map(Block, exchange.extra.lines)] or [Block(exchange.asked())]
    if not exchange.findings:
        return [*blocks, Block("Nothing is wrong with this exchange, as far as the checks can tell.", "dim")]
    if all("argument" in finding.kind for finding in exchange.findings) or not exchange.reply:
        return [*blocks, Block("Arguments", "dim"), *arguments_tab(exchange)]
    return [*blocks, *result_tab(exchange)]


def arguments_tab(exchange: Exchange) -> list[Block]:
    return [json_block(exchange.arguments)] if exchange.arguments != {} else [Block("No arguments.", "dim")]


def result_tab(exchange: Exchange) -> list[Block]:
    if exchange.reply is None:
        progress = f" Progress: {exchange.extra.progress}" if exchange.extra.progress else ""
        return [Block(f"No answer.{progress}" if exchange.shape.method else "This is an event, not a request.", "dim")]
    blocks = _answer(exchange.result, exchange.error)
    if instead := exchange.instead:
        blocks += [
            GAP,
            Block("The client was sent this instead:", "warning"),
            *_answer(instead.result_object(), instead.error),
        ]
    return blocks


def raw_tab(exchange: Exchange) -> list[Block]:
    blocks = []
    for line in exchange.lines():
        try:
            line = msgspec.json.format(line)
        except (ValueError, RecursionError):
            line = line.strip()
        blocks += [Block(line.decode("utf-8", "replace"), "json"), GAP]
    return blocks


def log_tab(origin: Origin, moment: float) -> list[Block]:
    """The server's stderr and log messages."""
    reader = origin.reader
    end = bisect_right(origin.log, moment, key=lambda offset: reader.at(offset).t)
    blocks = [Block(f"({end - LOG_RECORDS:,} earlier entries are in the recording)", "dim")] * (end > LOG_RECORDS)
    for record in map(reader.at, origin.log[max(0, end - LOG_RECORDS) : end]):
        if isinstance(record.event, Stderr):
            text = record.event.text[-4000:]
        else:
            params = next((message.params for message in record.messages()), {})
            data = params.get("data")
            text = f"[{params.get('level')}] {data if isinstance(data, str) else compact(data)}"[:4000]
        blocks.append(Block(f"{clock(record.t)} " + text.rstrip().replace("\n", "\n" + " " * 9)))
    return blocks or [Block("The server has written nothing to stderr, and sent no log message.", "dim")]


def facts(session: Session, exchange: Exchange) -> str:
    """The figures beside the tabs."""
    parts = [f"server {duration(exchange.latency)}"] if exchange.latency is not None else []
    parts += [f"gate {duration(exchange.gate_time)}"] if exchange.gate_time > 5e-5 and not exchange.shape.mark else []
    parts += [f"handle {duration(exchange.extra.handle)}"] if exchange.extra.handle is not None else []
    length = session.table.size[exchange.row]
    return " · ".join(parts + [size(length)] * bool(length))


def _answer(result: Json | None, error: object) -> list[Block]:
    if result is None:
        return [Block("JSON-RPC error", "error"), json_block(error)]
    content = content_blocks(result)
    if not content and not isinstance(result.get("content"), list):
        return [json_block(result)]
    blocks = [Block("isError: true", "error")] if result.get("isError") is True else []
    for block in content:
        inner = as_object(block.get("resource")) or block
        if "uri" in inner or "text" not in inner:
            blocks.append(Block(describe_block(block) + " D saves it" * ("data" in inner or "blob" in inner), "note"))
        if isinstance(text := inner.get("text"), str):
            blocks.append(
                text_block(text)
                if text.strip()
                else Block(f"({counted(len(text), 'character')} of white space)", "dim")
            )
    blocks += [Block("(no content)", "dim")] * (not content)
    if "structuredContent" in result and (structured := json_block(result["structuredContent"])) not in blocks:
        blocks += [GAP, Block("structuredContent", "dim"), structured]
    return blocks
