import os
import shlex
import subprocess

import pytest

from mcpinspect import __version__
from mcpinspect.cli import COMMANDS, build_parser
from tests.support.inline import mcpinspect
from tests.support.rig import MCPINSPECT, PATIENCE
from tests.support.tape import Tape, eventful


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_has_examples_that_parse(command):
    done = mcpinspect(command, "--help")
    examples = [line.split() for line in done.out.partition("examples:")[2].split("\n")]
    assert (done.status, any(["mcpinspect", command] == words[:2] for words in examples)) == (0, True)
    for line in done.out.partition("examples:")[2].split("\n"):
        words = shlex.split(line, comments=True)
        if words[:2] == ["mcpinspect", command] and "<(" not in line:
            end = next((at for at, word in enumerate(words) if word in ("--", ">", "|", "&&", "&")), len(words))
            assert build_parser([command]).parse_args(words[1:end]).command == command


def test_the_main_help_lists_every_command():
    assert set(COMMANDS) <= set(mcpinspect("--help").out.split())


def test_version():
    assert mcpinspect("--version")[:2] == (0, f"mcpinspect {__version__}\n")


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion_knows_commands_and_their_flags(shell):
    done = mcpinspect("--completion", shell)
    assert (done.status, "rerun" in done.out, "older-than" in done.out) == (0, True, True)
    if shell == "bash":
        assert subprocess.run(["bash", "-n"], input=done.out, text=True, check=False).returncode == 0


@pytest.mark.parametrize("format", ["text", "jsonl", "junit"])
def test_a_reader_that_leaves_causes_no_complaint(format):
    reading, writing = os.pipe()
    os.close(reading)
    command = [*MCPINSPECT, "report", eventful().save(), "--format", format]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, timeout=PATIENCE, check=False)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_report_loads_neither_the_sdk_nor_the_screen():
    command = [MCPINSPECT[0], "-X", "importtime", *MCPINSPECT[1:], "report", Tape().save()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.split("|")[-1].strip() for line in log.split("\n")}
    assert "msgspec" in loaded and not loaded & {"mcp", "textual", "rich"}
