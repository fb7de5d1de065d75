"""Replaces secrets with placeholders: by the name they stand under, by their shape, and wherever they turn up again.

Every rule starts at a literal anchor. One Aho-Corasick pass finds the anchors and a pattern is tried only there, so
the work is linear and text without anchors costs next to nothing.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from ahocorasick_rs import BytesAhoCorasick, MatchKind

PLACEHOLDER_START = "[redacted:"
PLACEHOLDER = re.compile(r"\[redacted:[0-9a-f]{12}\]")
REMEMBERED = 64

_SECRET_NAME = re.compile(
    r"(?:pass_?(?:word|wd|phrase)s?|(?<![a-z])(?:pass|auth)|(?<=_)pwd|secrets?|credentials?|authorization|cookies?|token"
    r"|(?:api|access|secret|private|signing|encryption|master|license|subscription|account|app|auth|admin|service"
    r"|role)_?key|api_?keys)(?:_value|_string)?$"
)
_PUBLIC_TOKEN = re.compile(
    r"(?:page|next|prev|previous|continuation|cursor|pagination|progress|sync|resume|scroll|delta|start|end|stop|eos"
    r"|bos|pad|unk|mask|per|max|min|unexpected|invalid|idempotency|cancellation|from|to|base|quote)_?token$"
)
# Words that describe a secret and are not one. Findings rest on them: "password: required".
_NOT_A_SECRET = re.compile(
    r"(?i)|null|none|nil|true|false|undefined|required|optional|missing|invalid|expired|revoked|empty|unset|not|no"
    r"|failed|failure|error|denied|incorrect|wrong|unauthorized|field|input|expected|str|string|int|bool|\*+|\d{1,3}"
    r"|\$\{[^}]*\}|\$[A-Z_]+|<[^>]*>|(?:bearer |basic )?\[redacted:[0-9a-f]{12}\]?"
)
_SCHEMA_TYPES = ("string", "number", "integer", "boolean", "object", "array")

_NAME_ANCHORS = "oken OKEN assw ASSW assW ass_w assphrase ecret ECRET redential REDENTIAL uthorization UTHORIZATION"
_NAME_ANCHORS += ' ookie OOKIE _key _KEY -key -Key -KEY Key ikey IKEY _pwd _PWD _PASS _pass "pass" "auth"'
_NAME_PART = re.compile(rb"[\w.-]{0,40}+")
_ASSIGNMENT = re.compile(
    rb"""(?:(?:\\{0,3}["'])?[ \t]{0,8}+(?P<sign>=>|[:=])[ \t]{0,8}+| (?!-))"""
    rb"""(?:\\{0,3}"(?P<a>[^"\n\\]*+(?:\\[^"][^"\n\\]*+)*+)|'(?P<b>[^'\n]*+)"""
    rb"""|(?:(?i:bearer|basic|token) )?(?P<bare>[^\s"'&,;<>(){}\[\]\\]++))"""
)
_REST_OF_LINE = re.compile(rb"""[^\r\n"'\\]*+""")
_SHAPES = {
    "ghp_ gho_ ghu_ ghs_ ghr_ npm_ hf_ ntn_ shpat_ lin_api_ dop_v1_ gsk_": rb"[a-z_1]{3,8}[A-Za-z0-9]{28,}+",
    "github_pat_ glpat- pypi-AgE xox xapp- ATATT ya29. AIza SG.": (
        rb"(?:github_pat_|glpat-|pypi-AgE|xox[abeprs]-|xapp-|ATATT|ya29\.|AIza|SG\.)[\w=-]{16,}+(?:\.[\w-]{20,}+)?"
    ),
    "sk- sk_ rk_": rb"sk-(?=[\w-]{0,40}[A-Z0-9])[\w-]{20,}+|[sr]k_(?:live|test)_\w{10,}+",
    "AKIA ASIA": rb"A[KS]IA[A-Z0-9]{16}\b",
    "eyJ": rb"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+",
    "Bearer bearer": rb"[Bb]earer +(?=[\w.~+/-]{0,64}[0-9A-Z_.-]\w)(?P<secret>[\w.~+/=-]{8,}+)",
    "-----BEGIN": rb"-----BEGIN [A-Z ]{0,24}PRIVATE KEY[A-Z ]{0,8}-----(?P<secret>(?:[^-]++|-(?!----))++)",
    "://": rb"://[^\s/:@\"']{0,256}+:(?P<secret>[^\s/\"']{1,256})@",
    "&sig= Signature=": rb"(?:&sig|Signature)=(?P<secret>[\w%+/=-]{16,}+)",
    "hooks.slack.": rb"hooks\.slack\.com/services/(?P<secret>[\w/]{20,}+)",
}
_SHAPE_AT = [re.compile(shape) for anchors, shape in _SHAPES.items() for _ in anchors.split()]
# The matcher uses SIMD only for small sets, so two passes are faster than one.
_SHAPE_FINDER = BytesAhoCorasick(" ".join(_SHAPES).encode().split(), matchkind=MatchKind.LeftmostFirst)
# Some encoders escape plain punctuation, which hides a secret until its string is decoded.
_ESCAPES = [rb"\u002", rb"\u003", rb"\/"]
_NAME_FINDER = BytesAhoCorasick(_ESCAPES + _NAME_ANCHORS.encode().split(), matchkind=MatchKind.LeftmostFirst)


@lru_cache(4096)
def is_secret_name(name: str) -> bool:
    """True for `api_key`, `X-Auth-Token` and `clientSecret`; false for `key`, `page_token` and `max_tokens`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", name[-64:]).lower()
    return bool(_SECRET_NAME.search(words)) and not _PUBLIC_TOKEN.search(words)


def has_placeholder(value: Any) -> bool:
    if isinstance(value, str):
        return PLACEHOLDER_START in value
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(map(has_placeholder, members))


def _secret_name_at(data: bytes, anchor: int) -> tuple[bytes, int] | None:
    """The secret's name that holds the anchor, and where it ends. A word in running prose is not a name."""
    anchor += data[anchor] == ord('"')
    after, before = _NAME_PART.match(data, anchor), _NAME_PART.match(data[max(0, anchor - 40) : anchor][::-1])
    assert after and before
    name, end = before[0][::-1] + after[0], after.end()
    is_name = name.startswith(b"--") or data[end : end + 9].lstrip(b" \t").startswith((b":", b"=", b'"', b"'", b"\\"))
    return (name, end) if is_name and is_secret_name(name.decode()) else None


def _secret_spans(data: bytes) -> Iterator[tuple[int, int]]:
    done = 0
    for rule, start, _ in _SHAPE_FINDER.find_matches_as_indexes(data):
        inside_word = data[start : start + 1].isalpha() and data[start - 1 : start].isalnum()
        if start >= done and not inside_word and (match := _SHAPE_AT[rule].match(data, start)):
            done = match.end()
            yield match.span(match.lastgroup or 0)
    done = 0
    for _, start, _ in _NAME_FINDER.find_matches_as_indexes(data):
        if start >= done and (found := _secret_name_at(data, start)) and (value := _ASSIGNMENT.match(data, found[1])):
            begin, done = value.span(value.lastgroup or 0)
            if value["bare"] and found[0].lower().endswith(b"cookie") and (line := _REST_OF_LINE.match(data, done)):
                done = line.end()
            if not _is_prose(data, value):
                yield begin, done


def _is_prose(data: bytes, value: re.Match[bytes]) -> bool:
    """In "Failed to refresh token: connection refused" nothing is assigned: a plain word runs on into a sentence."""
    word, after = value["bare"], data[value.end() : value.end() + 2]
    return bool(word and word.isalpha() and value["sign"] == b":" and after[:1] == b" " and after[1:].isalpha())


class Redactor:
    """Placeholders carry a digest under a key that is never stored: equal secrets stay equal, and cannot be guessed."""

    def __init__(self) -> None:
        self._key = os.urandom(16)
        self._seen: dict[str, None] = {}
        self._seen_finder: BytesAhoCorasick | None = None
        self._from_environment: list[str] = []

    def learn_environment(self, environment: Mapping[str, str]) -> None:
        """Hides the values of secret variables wherever a server prints them."""
        values = (value for name, value in environment.items() if is_secret_name(name) or name.endswith("_KEY"))
        self._from_environment = [value for value in values if _is_distinctive(value) and not os.path.isabs(value)]
        self._seen_finder = None

    def may_hold_secret(self, data: bytes) -> bool:
        """A quick test of encoded JSON. When it is false, `value` would change nothing."""
        for rule, start, _ in _SHAPE_FINDER.find_matches_as_indexes(data):
            if _SHAPE_AT[rule].match(data, start):
                return True
        for rule, start, _ in _NAME_FINDER.find_matches_as_indexes(data):
            if rule < len(_ESCAPES) or _secret_name_at(data, start):
                return True
        return bool(self._seen_spans(data))

    def value(self, value: Any, secret: bool = False) -> Any:
        """A copy of a JSON value without its secrets."""
        if isinstance(value, str):
            return self._hide(value) if secret else self.text(value)
        if isinstance(value, list):
            return [self.value(item, secret) for item in value]
        if isinstance(value, dict):
            secret = secret and value.get("type") not in _SCHEMA_TYPES
            label = value.get("name", value.get("key"))
            labelled = isinstance(label, str) and is_secret_name(label)
            return {
                name: self.value(item, secret or is_secret_name(str(name)) or (labelled and name == "value"))
                for name, item in value.items()
            }
        if secret and type(value) is int and value > 999:
            return self._hide(str(value))
        return value

    def text(self, text: str) -> str:
        data = _encode(text)
        spans = sorted([*_secret_spans(data), *self._seen_spans(data)], key=lambda span: (span[0], -span[1]))
        pieces, done = [], 0
        for start, end in spans:
            if end > done:
                start = max(start, done)
                pieces += [_decode(data[done:start]), self._hide(_decode(data[start:end]))]
                done = end
        return "".join([*pieces, _decode(data[done:])]) if pieces else text

    def command(self, words: Sequence[str]) -> list[str]:
        """Also hides the word after a flag such as `--api-key`."""
        return [
            self.value(word, flag.startswith("-") and is_secret_name(flag) and not word.startswith("-"))
            for flag, word in zip(["", *words], words, strict=False)
        ]

    def url(self, url: str) -> str:
        """Also hides a user name, a `key` parameter and long random path segments, where hosted servers put keys."""
        pattern = r"(?<=://)[^/@:]+(?=@)|(?<=[?&]key=)[^&#]+|(?<=[/=])(?=[\w-]{0,64}\d)[\w=-]{24,}+(?=[/?&#]|$)"
        return re.sub(pattern, lambda match: self._hide(match[0]), self.text(url))

    def _hide(self, secret: str) -> str:
        if _NOT_A_SECRET.fullmatch(secret.strip()):
            return secret
        secret = re.sub(r"(?i)^(?:bearer|basic) ", "", secret)
        if secret not in self._seen and _is_distinctive(secret):
            if len(self._seen) == REMEMBERED:
                del self._seen[next(iter(self._seen))]
            self._seen[secret] = self._seen_finder = None
        return f"{PLACEHOLDER_START}{hashlib.blake2s(_encode(secret), key=self._key, digest_size=6).hexdigest()}]"

    def _seen_spans(self, data: bytes) -> list[tuple[int, int]]:
        if not (self._seen or self._from_environment):
            return []
        if self._seen_finder is None:
            secrets = [*self._from_environment, *self._seen]
            forms = {*map(_encode, secrets), *(json.dumps(secret)[1:-1].encode() for secret in secrets)}
            self._seen_finder = BytesAhoCorasick(list(forms), matchkind=MatchKind.LeftmostLongest)
        return [(start, end) for _, start, end in self._seen_finder.find_matches_as_indexes(data)]


def _is_distinctive(secret: str) -> bool:
    """Hiding every "postgres" because it is also a password would garble the recording."""
    return 6 <= len(secret) <= 4096 and not secret.isdigit() and (len(secret) >= 16 or not secret.isalpha())


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")
