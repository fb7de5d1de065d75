"""Replaces secrets with placeholders: by the name they stand under, by their shape, and wherever they turn up again.

Every rule starts at a literal anchor. One Aho-Corasick pass finds the anchors and a pattern is tried only there, so
the work is linear and text without anchors costs next to nothing.
"""

import hashlib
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
_NAME_BEFORE = re.compile(rb"[\w.-]*")
_VALUE_AFTER_NAME = re.compile(
    rb"""(?P<rest>[\w.-]{0,40}+)(?:\\{0,3}["'])?[ \t]{0,8}+(?P<sign>=>|[:=])[ \t]{0,8}+"""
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
_RULES: list[tuple[bytes, re.Pattern[bytes] | None]] = [
    *((anchor.encode(), re.compile(shape)) for anchors, shape in _SHAPES.items() for anchor in anchors.split()),
    *((anchor.encode(), None) for anchor in _NAME_ANCHORS.split()),
]
# The matcher uses SIMD only for small sets, so two passes are faster than one.
_FINDERS = [
    (BytesAhoCorasick([anchor for anchor, _ in rules], matchkind=MatchKind.LeftmostFirst), rules)
    for rules in ([rule for rule in _RULES if rule[1]], [rule for rule in _RULES if not rule[1]])
]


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


def _name_at(data: bytes, anchor: int) -> tuple[bytes, re.Match[bytes] | None]:
    """The name that holds the anchor, and the value assigned to it, if any."""
    anchor += data[anchor] == ord('"')
    assignment = _VALUE_AFTER_NAME.match(data, anchor)
    before = _NAME_BEFORE.match(data[max(0, anchor - 32) : anchor][::-1])
    return (before[0][::-1] + assignment["rest"] if before and assignment else b""), assignment


def _secret_spans(data: bytes) -> Iterator[tuple[int, int]]:
    for finder, rules in _FINDERS:
        done = 0
        for rule, start, _ in finder.find_matches_as_indexes(data):
            anchor, shape = rules[rule]
            if start < done:
                continue
            if shape:
                inside_word = anchor[:1].isalpha() and data[start - 1 : start].isalnum()
                if not inside_word and (match := shape.match(data, start)):
                    done = match.end()
                    yield match.span(match.lastgroup or 0)
                continue
            name, assignment = _name_at(data, start)
            if assignment and is_secret_name(name.decode()):
                begin, done = assignment.span(assignment.lastgroup or 0)
                if (
                    assignment["bare"]
                    and name.lower().endswith(b"cookie")
                    and (line := _REST_OF_LINE.match(data, done))
                ):
                    done = line.end()
                if not _is_prose(data, name, assignment):
                    yield begin, done


def _is_prose(data: bytes, name: bytes, assignment: re.Match[bytes]) -> bool:
    """ "Failed to refresh token: connection refused" assigns nothing: a plain word runs on into a sentence."""
    word, after = assignment["bare"], data[assignment.end() : assignment.end() + 2]
    return bool(word and word.isalpha() and assignment["sign"] == b":" and after[:1] == b" " and after[1:].isalpha())


class Redactor:
    """Placeholders carry a digest under a key that is never stored: equal secrets stay equal, and cannot be guessed."""

    def __init__(self) -> None:
        self._key = os.urandom(16)
        self._seen: dict[bytes, None] = {}
        self._seen_finder: BytesAhoCorasick | None = None
        self._from_environment: list[bytes] = []

    def learn_environment(self, environment: Mapping[str, str]) -> None:
        """Hides the values of secret variables wherever a server prints them."""
        values = (value for name, value in environment.items() if is_secret_name(name) or name.endswith("_KEY"))
        self._from_environment = [_encode(value) for value in values if _is_distinctive(value)]
        self._seen_finder = None

    def may_hold_secret(self, data: bytes) -> bool:
        """A quick test of encoded JSON. When it is false, `value` would change nothing."""
        for finder, rules in _FINDERS:
            for rule, start, _ in finder.find_matches_as_indexes(data):
                shape = rules[rule][1]
                if shape.match(data, start) if shape else _is_named_secret(data, start):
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
        data = _encode(secret)
        if data not in self._seen and _is_distinctive(secret):
            if len(self._seen) == REMEMBERED:
                del self._seen[next(iter(self._seen))]
            self._seen[data] = self._seen_finder = None
        return f"{PLACEHOLDER_START}{hashlib.blake2s(data, key=self._key, digest_size=6).hexdigest()}]"

    def _seen_spans(self, data: bytes) -> list[tuple[int, int]]:
        if not (self._seen or self._from_environment):
            return []
        finder = self._seen_finder or BytesAhoCorasick(
            [*self._from_environment, *self._seen], matchkind=MatchKind.LeftmostLongest
        )
        self._seen_finder = finder
        return [(start, end) for _, start, end in finder.find_matches_as_indexes(data)]


_CLOSES_NAME = re.compile(rb"""([\w.-]{0,40}+)(?:\\{0,3}["']|[ \t]{0,8}[:=])""")


def _is_named_secret(data: bytes, anchor: int) -> bool:
    anchor += data[anchor] == ord('"')
    rest = _CLOSES_NAME.match(data, anchor)
    before = rest and _NAME_BEFORE.match(data[max(0, anchor - 32) : anchor][::-1])
    return bool(rest and before and is_secret_name((before[0][::-1] + rest[1]).decode()))


def _is_distinctive(secret: str) -> bool:
    """Hiding every "postgres" because it is also a password would garble the recording."""
    return 6 <= len(secret) <= 4096 and not secret.isdigit() and (len(secret) >= 16 or not secret.isalpha())


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")
