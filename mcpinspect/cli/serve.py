"""Answers as the recorded server did, over stdio or HTTP. A call that was never recorded gets an error."""

import argparse
import os
from functools import partial

from mcpinspect.cli.options import port, say
from mcpinspect.cli.recordings import add_recording
from mcpinspect.errors import Problem
from mcpinspect.proxy.mock import Mock
from mcpinspect.proxy.process import CHUNK, write_all
from mcpinspect.proxy.script import Script
from mcpinspect.recording.reader import STDIN

EXAMPLES = """\
  mcpinspect connect -- mcpinspect serve session.jsonl
  mcpinspect serve session.jsonl --listen 8765 --latency"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recording(parser)
    parser.add_argument("--listen", type=port, metavar="PORT", help="serve HTTP on 127.0.0.1, not stdio")
    parser.add_argument("--latency", action="store_true", help="take as long as the recorded server did")


def run(args: argparse.Namespace) -> int:
    if args.recording == STDIN and args.listen is None:
        raise Problem("stdin cannot carry both the recording and the client; name a file, or add --listen")
    script = Script(args.recording)
    if script.reader.damage:
        say(f"{args.recording}: {script.reader.damage}")
    if args.listen is not None:
        from mcpinspect.proxy.front import serve_peers

        return serve_peers(lambda deliver: Mock(script, deliver, args.latency), args.listen, say)
    mock = Mock(script, partial(write_all, 1), args.latency)
    while chunk := os.read(0, CHUNK):
        mock.from_client(chunk)
    mock.from_client(b"")
    return 0
