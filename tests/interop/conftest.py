import os
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="package", autouse=True)
def node_packages():
    """Without them these tests skip, except in CI, where a skip would hide that nothing ran."""
    lack = pytest.fail if os.environ.get("CI") else pytest.skip
    node = shutil.which("node")
    if not node or int(subprocess.check_output([node, "--version"], text=True)[1:].partition(".")[0]) < 22:
        lack("the interoperability tests need Node 22 or later on PATH")
    if not Path(__file__).with_name("node_modules").is_dir():
        lack("the interoperability tests need `npm install` in tests/interop")
