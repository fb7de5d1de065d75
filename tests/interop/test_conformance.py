"""No ordinary server passes every check of the official suite, so each status is compared with the direct one."""

import json
import re
import subprocess
from pathlib import Path

from tests.support import sdk_server
from tests.support.published import everything_over_http, program
from tests.support.web import listening, serving

# A check that is absent was not reached.
RANK = {None: 0, "FAILURE": 0, "WARNING": 1, "SKIPPED": 1, "INFO": 1, "SUCCESS": 2}


def start_suite(url, revision, folder):
    command = [*program("conformance"), "server", "--url", url, "--requirements", revision, "-o", folder]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL)


def statuses(folder):
    """The worst status of each check."""
    found = {}
    for path in Path(folder).glob("*/checks.json"):
        scenario = re.sub(r"-\d{4}-\d\d-\d\dT.*", "", path.parent.name)
        for check in json.loads(path.read_text()):
            key = scenario, check["id"]
            if check["status"] != "INFO":
                found[key] = min(found.get(key, "SUCCESS"), check["status"], key=RANK.get)
    return found


def assert_no_worse_through_the_proxy(url, revision):
    with listening("proxy", url) as proxy:
        for suite in [start_suite(url, revision, "direct"), start_suite(proxy.url, revision, "proxied")]:
            suite.wait()
    direct, proxied = statuses("direct"), statuses("proxied")
    assert list(direct.values()).count("SUCCESS") > 10
    assert {key: (was, proxied.get(key)) for key, was in direct.items() if RANK[proxied.get(key)] < RANK[was]} == {}
    assert [key for key, status in proxied.items() if status == "FAILURE" and key not in direct] == []


def test_the_handshake_era_against_server_everything():
    with everything_over_http() as server:
        assert_no_worse_through_the_proxy(server.url, "2025-11-25")


def test_the_modern_era_against_the_python_sdk():
    with serving(sdk_server.build().streamable_http_app()) as origin:
        assert_no_worse_through_the_proxy(f"{origin}/mcp", "2026-07-28")
