"""Seeded inputs, and ways of measuring."""

import json
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

MCPINSPECT = str(Path(sys.executable).with_name("mcpinspect"))
WORDS = ["order", "parcel", "depot", "invoice", "branch", "commit", "review", "market", "ledger", "river", "lantern"]


def catalog(tools, seed=1):
    """About 1.6 kB a tool."""
    dice = random.Random(seed)

    def sentence(words):
        return " ".join(dice.choices(WORDS, k=words)).capitalize() + "."

    def definition(number):
        properties = {"size": {"type": "integer"}, "query": {"type": "string", "description": sentence(10)}}
        properties |= {f"{word}_id": {"type": "string", "description": sentence(14)} for word in dice.sample(WORDS, 7)}
        properties["state"] = {"type": "string", "enum": dice.sample(WORDS, 5)}
        schema = {"type": "object", "properties": properties}
        return {
            "name": f"tool_{number}",
            "description": sentence(30),
            "inputSchema": schema,
            "annotations": {"readOnlyHint": True},
        }

    return [definition(number) for number in range(tools)]


def edited(tools, every):
    tools = json.loads(json.dumps(tools))
    for tool in tools[::every]:
        tool["description"] += " Results are now paged."
        tool["inputSchema"]["properties"]["q"] = tool["inputSchema"]["properties"].pop("query")
    return tools


def server(folder, tools, name="tools.json"):
    (folder / name).write_text(json.dumps(tools))
    return [sys.executable, str(Path(__file__).with_name("server.py")), str(folder / name)]


def recording(path, calls, big=0):
    """Twenty tools; prose and JSON results of 100 to 400 bytes; 3% errors, 1% mis-flagged and 1% blank."""
    dice, t = random.Random(2), time.time() - calls / 20 - 10

    def line(**members):
        return json.dumps({"t": round(t, 6), **members}, separators=(",", ":")) + "\n"

    def answer(number):
        roll, words = dice.random(), " ".join(dice.choices(WORDS, k=dice.randint(12, 50)))
        if number > calls - big:
            return json.dumps([{"id": n, "note": words} for n in range(5_000_000 // (len(words) + 30))]), False
        if roll < 0.05:
            return ("", False) if roll < 0.01 else (f"Error: order {number} was not found", roll > 0.02)
        return (words if roll < 0.6 else json.dumps({"id": number, "state": "open", "note": words})), False

    with open(path, "w") as file:
        header = {"mcpinspect": "recording", "version": 1, "t": t, "event": {"type": "start", "server": "bench"}}
        file.write(
            json.dumps(header, separators=(",", ":")) + "\n" + line(event={"type": "listed", "tools": catalog(20)})
        )
        for number in range(1, calls + 1):
            params = {"name": f"tool_{dice.randrange(20)}", "arguments": {"query": f"{dice.choice(WORDS)} {number}"}}
            t += 0.03
            file.write(
                line(
                    **{"from": "client"}, msg={"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}
                )
            )
            t += dice.expovariate(50)
            text, is_error = answer(number)
            result = {"content": [{"type": "text", "text": text}], "isError": is_error}
            file.write(line(**{"from": "server"}, msg={"jsonrpc": "2.0", "id": number, "result": result}))
        file.write(line(event={"type": "closed"}))
    return path


def interleaved(rounds, **measures):
    """The median of each measure, taken in turn so that a busy moment hits all alike."""
    samples = {name: [] for name in measures}
    for _ in range(rounds):
        for name, measure in measures.items():
            samples[name].append(measure())
    return {name: statistics.median(values) for name, values in samples.items()}


def timed(*command):
    def measure():
        started = time.perf_counter()
        done = subprocess.run(
            [str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False
        )
        assert done.returncode in (0, 1), done.stderr
        return time.perf_counter() - started

    return measure


def megabytes(pid, figure="VmHWM"):
    line = next(line for line in Path(f"/proc/{pid}/status").read_text().splitlines() if line.startswith(figure))
    return int(line.split()[1]) * 1024 / 1e6
