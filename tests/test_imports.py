"""Each package imports only those before it, and the quick paths stay clear of the slow libraries."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import mcpinspect
from tests.support.rig import Stub, tool

ROOT = Path(mcpinspect.__file__).parent
ORDER = ["text", "wire", "contracts", "recording", "checks", "session", "proxy", "client", "tui", "demo", "cli"]
OPEN_TO_ALL = {"errors", "files", "__version__"}
ALLOWED = {name: set(ORDER[: position + 1]) | OPEN_TO_ALL for position, name in enumerate(ORDER)}
ALLOWED["guard"] = {"guard", "text"}


def imported_packages(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = [(prefix + alias.name).split(".") for alias in node.names]
            yield from (parts[1] for parts in names if parts[0] == "mcpinspect" and len(parts) > 1)


def test_every_package_has_its_place_in_the_order():
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} == ALLOWED.keys()


@pytest.mark.parametrize("package", ALLOWED)
def test_a_package_imports_only_those_before_it(package):
    files = list((ROOT / package).rglob("*.py"))
    assert {
        (file.name, name) for file in files for name in imported_packages(file) if name not in ALLOWED[package]
    } == set()


def test_every_module_opens_with_its_job():
    modules = [file for file in ROOT.rglob("*.py") if file.name != "__main__.py"]
    assert [file for file in modules if not ast.get_docstring(ast.parse(file.read_text(encoding="utf-8")))] == []


def loaded_by(*words, input=""):
    command = [sys.executable, "-X", "importtime", "-m", "mcpinspect", *map(str, words)]
    log = subprocess.run(command, input=input, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}


def test_the_stdio_proxy_and_report_load_neither_the_sdk_nor_textual(tmp_path):
    stub = Stub(tmp_path / "stub", [tool("get")])
    call = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get"}}\n'
    loaded = loaded_by("proxy", "--record", stub.recording, *stub.target, input=call) | loaded_by(
        "report", stub.recording
    )
    assert "msgspec" in loaded
    assert loaded & {"mcp", "mcp_types", "textual", "rich", "asyncio", "httpx2", "pydantic"} == set()
