import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcpinspect.checks.calls import check_result
from mcpinspect.checks.tool import Tool
from mcpinspect.text.redaction import PLACEHOLDER, Redactor
from mcpinspect.text.secrets import WINDOW
from tests.support.rig import PATIENCE, text, tool

SECRET = "Zq81xw-Plk2"
# Assembled here, so that scanners do not take this file for a leak.
BODY = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
TOKENS = [prefix + BODY for prefix in ("ghp_", "github_pat_", "glpat-", "xoxb-", "sk-", "sk_live_", "AIza", "npm_")]
TOKENS += ["AKIA" + BODY[:16].upper(), f"eyJ{BODY}.eyJ{BODY}.{BODY}"]
NAMES = "password api_key apiKey X-API-Key access_token clientSecret Authorization Cookie DB_PASS dbPwd basicAuth"
NAMES = [*NAMES.split(), "privatekey", "API Key", "auth", "AWS_SECRET_ACCESS_KEY"]


def masked(text):
    return PLACEHOLDER.sub("#", text)


@pytest.mark.parametrize("name", NAMES)
def test_hides_a_value_by_its_name(name):
    for value in ({"deep": [{name: SECRET}]}, {name: {"inner": [SECRET]}}, {"name": name, "value": SECRET}):
        assert Redactor().may_hold_secret(json.dumps(value).encode())
        assert masked(json.dumps(Redactor().value(value))) == json.dumps(value).replace(SECRET, "#")


@pytest.mark.parametrize("name", ["key", "page_token", "nextPageToken", "max_tokens", "progressToken", "author"])
def test_keeps_names_that_only_look_secret(name):
    value = {name: SECRET, "text": f"{name}={SECRET}"}
    assert Redactor().value(value) == value


@pytest.mark.parametrize("token", TOKENS)
def test_hides_a_token_by_its_shape(token):
    assert masked(json.dumps(Redactor().value({token: f"Use\n{token}, then"}))) == '{"#": "Use\\n#, then"}'


@pytest.mark.parametrize(
    "template",
    [
        "export GITHUB_TOKEN=%s && run",
        "password = %s\n",
        "db:\n  password: %s\n  port: 5432",
        "client(api_key='%s')",
        'token := "%s"',
        "User(password=b'%s')",
        "curl -H 'Authorization: Bearer %s' x",
        "Cookie: %s",
        "postgres://shop:%s@db/orders",
        "https://example.com/?access_token=%s&page=2",
        "run --api-key %s --quiet",
        "Your API key is %s",
        '{"user": "ann", "password": "%s"}',
        '"{\\"password\\": \\"%s\\"}"',
        "-----BEGIN RSA PRIVATE KEY-----%s-----END RSA PRIVATE KEY-----",
    ],
)
def test_hides_a_secret_in_text_and_nothing_else(template):
    assert masked(Redactor().text(template % (SECRET * 2))) == template % "#"


@pytest.mark.parametrize("secret", ['ab"cd-tail', "back\\slash-tail", 12345678])
def test_json_inside_a_string_stays_json(secret):
    assert json.loads(masked(Redactor().text(json.dumps({"password": secret, "n": 1})))) == {"password": "#", "n": 1}


@pytest.mark.parametrize(
    "sample",
    [
        "Failed to refresh token: connection refused by the host",
        "The secret of good bread is time. Enter your password below.",
        "password: required",
        "Use Bearer Authentication with the task-based-scheduling-of-jobs flow",
        "token = get_token()\nsecret = os.environ['S']\napi_key = config.get('k')",
        "self.token = token\nconnect(password=password, api_key=self.api_key, secret=args.secret)",
        "if token == other or password != known: pass",
        "def login(password: str, token: Optional[str] = None): ...",
        "const token = await login(); const apiKey = process.env.KEY;",
        "match Token::Number(n)",
        "--- PASS: TestCheckout (0.01s)",
        "def send(cookies: CookieTypes | None, token: tokenize.TokenInfo, secret: bytes): ...",
        "credentials = base64.b64encode(pair)\nauth_key = _partition()",
        "export API_KEY=${API_KEY} TOKEN=<your token>",
        'if line == "-----BEGIN PRIVATE KEY-----": read_the_rest_of_it()',
        "see https://example.com:8080/a@b and git@example.com:a/b.git",
    ],
)
def test_leaves_prose_and_source_code_alone(sample):
    assert Redactor().text(sample) == sample


def test_equal_secrets_stay_equal_within_one_recording_only():
    redactor = Redactor()
    first, same, other = (redactor.value({"token": secret})["token"] for secret in (SECRET, SECRET, SECRET + "x"))
    assert first == same != other
    assert Redactor().value({"token": SECRET})["token"] != first


def test_a_known_secret_is_hidden_wherever_it_turns_up():
    redactor = Redactor()
    redactor.learn_environment({"SHOP_TOKEN": "env-" + BODY, "LANG": "en_GB.UTF-8"})
    assert SECRET not in json.dumps(redactor.value({"before": f"I made {SECRET}", "api_key": SECRET}))
    assert masked(redactor.text(f"{SECRET} env-{BODY} en_GB.UTF-8")) == "# # en_GB.UTF-8"


def test_a_variable_taken_for_a_secret_is_hidden_only_there():
    assert masked(Redactor().text("token = next_item\nprint(next_item)")) == "token = #\nprint(next_item)"


def test_headers_commands_and_urls():
    redactor = Redactor()
    headers = redactor.headers({"Authorization": f"Bearer {SECRET}", "X-Version": "2025-11-25"})
    assert masked(json.dumps(headers)) == '{"Authorization": "#", "X-Version": "#"}'
    assert masked(redactor.text(f"{SECRET} on 2025-11-25")) == "# on 2025-11-25"
    words = ["run", "--password", "plain", "--token=t0k3n", "--key", "name", f"https://h/{BODY}/mcp"]
    assert masked(" ".join(redactor.command(words))) == "run --password # --token=# --key name https://h/#/mcp"
    assert masked(redactor.url("https://ann:pw12@h/mcp?key=abcd&page=2")) == "https://ann:#@h/mcp?key=#&page=2"


def test_a_schema_that_asks_for_a_secret_is_kept():
    schema = {"properties": {"password": {"type": "string", "description": "Your password"}}, "required": ["password"]}
    assert Redactor().value(schema) == schema


@pytest.mark.parametrize(
    "words",
    [
        f"Error: 401 Unauthorized for token={SECRET}",
        "Error: invalid token: expired",
        json.dumps({"success": False, "error": "quota exceeded", "token": 12345678}),
        json.dumps({"user": "ann", "token": SECRET}),
        TOKENS[0],
    ],
)
def test_findings_do_not_change(words):
    def found(result):
        return [(f.kind, f.severity) for f in check_result(Tool("login", tool("login")), {}, result)]

    assert found(Redactor().value(text(words))) == found(text(words))


@pytest.mark.parametrize("offset", range(-8, 2))
def test_a_secret_on_the_edge_of_a_search_window_is_found(offset):
    assert masked(Redactor().text(" " * (WINDOW + offset) + f"password={SECRET}")).strip() == "password=#"


WORDS = [*NAMES, *TOKENS, SECRET, "pass", "Pass", "AUTH", "key", "page", "to", "name", "value", "Bearer", "API key"]
WORDS += [*"=:\"' \n\t\\/@_-.é", "://", "--", "12345", "\ud800", "-----BEGIN PRIVATE KEY-----"]
PHRASES = st.lists(st.sampled_from(WORDS), max_size=6).map("".join)
DOCUMENTS = st.recursive(
    PHRASES | st.integers(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(PHRASES, inner, max_size=2),
    max_leaves=4,
)


@given(DOCUMENTS, st.booleans(), st.booleans())
def test_the_quick_test_misses_nothing(value, ascii_only, has_seen):
    redactor = Redactor()
    redactor.value({"token": 'é"12345'} if has_seen else {})
    data = json.dumps(value, ensure_ascii=ascii_only).encode("utf-8", "backslashreplace")
    may_hold_secret = redactor.may_hold_secret(data)
    assert redactor.value(value) == value or may_hold_secret


def test_hostile_text_finishes():
    """Quadratic work on any of these would take many minutes."""
    program = r"""
from mcpinspect.text.redaction import Redactor
units = ["eyJ", "-eyJ", "token", "token=a.", "token='", 'token="\\', "token=a_b", "Bearer ", "://a:", "sk-",
         "-----BEGIN PRIVATE KEY-----\\", "API key: a", "ghp_", "Cookie: a ", "token = a.", "token: Aaa"]
for text in [unit * (200_000 // len(unit)) for unit in units] + [unit + "\\" * 200_000 for unit in units]:
    Redactor().may_hold_secret(text.encode()), Redactor().text(text)
assert "-7-" not in str(Redactor().value([{"token": f"secret-{n}-" * 9} for n in range(10_000)]))
"""
    subprocess.run([sys.executable, "-c", program], timeout=2 * PATIENCE, check=True)
