import base64
import hashlib
import json
import shlex
import sys
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from tests.support.rig import MCPINSPECT, PATIENCE, RawClient, run, text, tool
from tests.support.web import HELLO, said
from tests.support.web_stub import WebStub

# Real browsers chatter on stdout too.
BROWSER = """
import sys, urllib.request
print("Opening in existing browser session.", flush=True)
urllib.request.build_opener(urllib.request.ProxyHandler({})).open(sys.argv[1]).read()
"""


class Authority:
    """An authorisation server, and the guard in front of the stub that trusts it."""

    def __init__(self, site, resource):
        self.logins, self.grants, self.valid, self.declines = [], [], set(), False
        self._site, self.resource = site, resource
        addresses = {f"{name}_endpoint": f"{site.origin}/{name}" for name in ("authorization", "token", "registration")}
        metadata = {"issuer": site.origin, "response_types_supported": ["code"]} | addresses
        metadata |= {"code_challenge_methods_supported": ["S256"], "token_endpoint_auth_methods_supported": ["none"]}
        site.on = {
            "/.well-known/oauth-authorization-server": lambda visit: visit.respond(200, metadata),
            "/registration": lambda visit: visit.respond(201, visit.message | {"client_id": "inspector"}),
            "/authorization": self._authorize,
            "/token": self._issue,
        }
        described = {"resource": resource.url, "authorization_servers": [site.origin]}
        resource.on = {"/about": lambda visit: visit.respond(200, described), "/mcp": self.guarded(resource.usual)}

    def guarded(self, respond):
        def guard(visit):
            if visit.headers.get("authorization", "").removeprefix("Bearer ") not in self.valid:
                challenge = f'Bearer resource_metadata="{self.resource.origin}/about"'
                return visit.respond(401, headers={"www-authenticate": challenge})
            return respond(visit)

        return guard

    def _authorize(self, visit):
        self.logins.append(asked := dict(parse_qsl(urlsplit(visit.path).query)))
        answer = {"state": asked["state"]} | ({"error": "access_denied"} if self.declines else {"code": "c0de"})
        visit.respond(302, headers={"location": f"{asked['redirect_uri']}?{urlencode(answer)}"})

    def _issue(self, visit):
        form = dict(parse_qsl(visit.body.decode()))
        proof = base64.urlsafe_b64encode(hashlib.sha256(form.get("code_verifier", "").encode()).digest()).rstrip(b"=")
        if form.get("refresh_token") != "again-61b0" and proof.decode() != self.logins[-1]["code_challenge"]:
            return visit.respond(400, {"error": "invalid_grant"})
        self.grants.append(form["grant_type"])
        self.valid.add(token := f"granted-93fe0a{len(self.grants)}")
        return visit.respond(200, {"access_token": token, "token_type": "Bearer", "refresh_token": "again-61b0"})


@pytest.fixture
def authority(tmp_path, monkeypatch):
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-c", BROWSER])} "$1"\n')
    browser.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(browser))
    with WebStub([]) as site, WebStub([tool("search")]) as resource:
        yield Authority(site, resource)


def proxying(url):
    return RawClient([*MCPINSPECT, "proxy", "--record", "r.jsonl", url], "stderr")


def test_one_login_is_kept_for_the_owner_and_reused_and_renewed(authority, tmp_path):
    url = authority.resource.url
    with proxying(url).greet() as client:
        assert said(client.call("search")) == "ok"
        authority.valid.clear()
        assert said(client.call("search")) == "ok"
    assert "needs a login" in client.stderr
    done = run("call", "search", url)
    assert (done.returncode, done.stdout) == (0, "ok\n"), done.stderr
    assert [login["resource"] for login in authority.logins] == [url]
    assert authority.grants == ["authorization_code", "refresh_token"]
    holders = [path for path in tmp_path.rglob("*") if path.is_file() and b"granted-93fe0a" in path.read_bytes()]
    assert [path.parent for path in holders] == [tmp_path / "state" / "oauth"]
    assert [path.stat().st_mode & 0o077 for path in (holders[0], holders[0].parent)] == [0, 0]


def test_the_token_follows_a_redirect_within_the_origin(authority):
    resource = authority.resource
    resource.on["/v2"] = resource.on["/mcp"]
    resource.on["/mcp"] = lambda visit: visit.respond(307, headers={"location": "/v2"})
    with proxying(resource.url).greet() as client:
        assert said(client.call("search")) == "ok"


def test_the_older_transport_logs_in_too(authority):
    streams = []

    def stream(visit):
        streams.append(visit)
        visit.stream(b"event: endpoint\ndata: /inbox\n\n")
        visit.wait_for_hangup()

    def inbox(visit):
        visit.respond(202)
        streams[0].write(visit.reply(text("welcome")))

    on = authority.resource.on
    on["/mcp"] = lambda visit: authority.guarded(stream)(visit) if visit.command == "GET" else visit.respond(405)
    on["/inbox"] = authority.guarded(inbox)
    with proxying(authority.resource.url) as client:
        assert said(client.reply(client.start("initialize", HELLO))["result"]) == "welcome"
    assert len(authority.logins) == 1


def test_a_declined_login_is_reported(authority):
    authority.declines = True
    with proxying(authority.resource.url) as client:
        client.start("initialize", HELLO)
        assert "the login failed" in json.loads(client.line())["error"]["message"]
        assert client.process.wait(PATIENCE) == 2
    assert "the login failed" in Path("stderr").read_text()


def test_a_server_that_wants_a_key_and_offers_no_login_says_so(authority):
    with WebStub([]) as stub:
        stub.usual = lambda visit: visit.respond(401 if visit.path == "/mcp" else 404)
        with proxying(stub.url) as client:
            client.start("initialize", HELLO)
            assert client.process.wait(PATIENCE) == 2
    assert "HTTP 401" in client.stderr and "--header" in client.stderr
