"""A report for people and CI logs: findings grouped by kind and tool, each with an example, then per-tool figures."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence

from mcpinspect.checks.finding import KINDS, SEVERITIES, Severity
from mcpinspect.cli.paint import paint
from mcpinspect.session.exchange import Exchange
from mcpinspect.session.session import Session
from mcpinspect.session.stats import by_tool, tally
from mcpinspect.text.safe import one_line
from mcpinspect.text.units import counted, duration, size

EXAMPLES_EACH = 2


def write(session: Session, rows: Sequence[int]) -> None:
    table = session.table
    counts = Counter(map(table.shape.__getitem__, rows))
    total, (first, last) = tally(session, counts), session.span
    servers = ", ".join(dict.fromkeys(one_line(origin.server) for origin in session.origins))
    print(
        paint(servers, "bold"), time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(first)), f"({duration(last - first)})"
    )
    figures = [counted(total.calls, "call"), counted(total.errors, "error"), counted(total.silent, "silent failure")]
    print(", ".join(figures + [f"{total.blocked:,} blocked"] * bool(total.blocked)))
    print(*(list(_findings(session, rows, counts)) or ["", "No findings."]), sep="\n")
    for line in _tools(session, rows):
        print(line)


def _findings(session: Session, rows: Sequence[int], counts: Counter[int]) -> Iterator[str]:
    table = session.table
    groups: dict[tuple[Severity, str, str], list[int]] = {}
    muted = 0
    for number, count in counts.items():
        shape = table.shapes[number]
        muted += count * (len(shape.flags) - len(session.flags(shape)))
        for kind, severity in session.flags(shape):
            groups.setdefault((severity, kind, shape.tool or shape.method or ""), []).append(number)
    examples: dict[int, list[int]] = {}
    for row in rows if isinstance(rows, list) else sorted(table.findings):
        if len(kept := examples.setdefault(table.shape[row], [])) < EXAMPLES_EACH:
            kept.append(row)
    for severity, kind, where in sorted(groups, key=lambda g: (-SEVERITIES.index(g[0]), KINDS.index(g[1]), g[2])):
        numbers = groups[severity, kind, where]
        times = sum(counts[number] for number in numbers)
        yield ""
        yield f"{paint(f'{severity}: {kind}', severity)}  {one_line(where)}{f'  ×{times:,}' * (times > 1)}".rstrip()
        yield from _examples(
            session, sorted(row for n in numbers for row in examples[n])[:EXAMPLES_EACH], kind, severity
        )
    if muted:
        yield from ("", f"{counted(muted, 'finding')} muted in the lockfile.")


def _examples(session: Session, rows: list[int], kind: str, severity: Severity) -> Iterator[str]:
    said: dict[str, str] = {}
    for exchange in (Exchange(session, row) for row in rows):
        for finding in [f for f in exchange.findings if (f.kind, f.severity) == (kind, severity)][:10]:
            if finding.message not in said:
                said[finding.message] = finding.fix
                yield f"  {one_line(finding.message, 1000)}"
        if exchange.shape.method:
            when = time.strftime("%H:%M:%S", time.localtime(exchange.t))
            answer = exchange.answered() or f"({exchange.shape.outcome})"
            yield paint(
                f"    {when}  {one_line(exchange.asked() or '(no arguments)', 80)} → {one_line(answer, 100)}", "dim"
            )
    yield from (f"  Fix: {one_line(fix, 400)}" for fix in dict.fromkeys(said.values()))


def _tools(session: Session, rows: Sequence[int]) -> Iterator[str]:
    lines = [["TOOL", "CALLS", "ERRORS", "SILENT", "BLOCKED", "P50", "P95", "P99", "RESULT"]]
    tools = by_tool(session, rows)
    has_several_servers = len({server for server, _ in tools}) > 1
    for (server, tool), stats in sorted(tools.items(), key=lambda item: (-item[1].calls, item[0])):
        name = one_line(tool, 48) + (f" ({one_line(server, 32)})" if has_several_servers else "")
        counts = [f"{count:,}" for count in (stats.calls, stats.errors, stats.silent, stats.blocked)]
        latencies = ["-" if value is None else duration(value) for value in stats.percentiles()]
        lines.append([name, *counts, *latencies, size(stats.mean_result_bytes)])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for number, (tool, *cells) in enumerate(lines if len(lines) > 1 else ()):
        line = "  ".join([tool.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        yield from (line,) if number else ("", paint(line, "dim"))
