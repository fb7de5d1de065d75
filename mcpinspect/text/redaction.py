"""Replaces secrets with placeholders: by the name they stand under, by their shape, and wherever they turn up again.

Every rule starts at a literal anchor. One Aho-Corasick pass finds the anchors and a pattern is tried only there, so
the work is linear and text without anchors costs next to nothing.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from ahocorasick_rs import BytesAhoCorasick, MatchKind

PLACEHOLDER_START = "[redacted:"
PLACEHOLDER = re.compile(r"\[redacted:[0-9a-f]{12}\]")
REMEMBERED = 64
WINDOW = 1 << 18

T = TypeVar("T")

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
    r"|failed|failure|error|denied|incorrect|wrong|unauthorized|field|input|expected|\*+|\d{1,3}|%[sr]"
    r"|str|string|int|bool|boolean|number|bytes|object|any"
    r"|\$\{[^}]*\}|\$[A-Z_]*|<[^>]*>|(?:bearer |basic )?\[redacted:[0-9a-f]{12}\]?"
)
_SCHEME = re.compile(r"(?i)^(?:bearer|basic) ")
_SCHEMA_TYPES = ("string", "number", "integer", "boolean", "object", "array")

_NAME_ANCHORS = "oken OKEN assw ASSW assW ass_w assphrase ecret ECRET redential REDENTIAL uthorization UTHORIZATION"
_NAME_ANCHORS += " ookie OOKIE _key -key Key KEY ikey ekey skey"
_NAME_ANCHORS += ' _pwd Pwd _PWD _PASS _pass Pass" pass" Auth" auth" AUTH"'
_NAME_PART = re.compile(rb"[\w.-]{0,40}+")
_ASSIGNMENT = re.compile(
    rb"""(?:(?P<quote>\\{0,3}["'])?[ \t]{0,8}+(?P<sign>=>|:=|[:=])(?![=:])[ \t]{0,8}+| (?![-=]))"""
    rb"""(?:[bfru](?=["']))?(?:"(?P<whole>(?:[^"\n\\]++|\\.)*+)|\\{1,3}"(?P<a>[^"\n\\]*+(?:\\[^"][^"\n\\]*+)*+)|'(?P<b>[^'\n]*+)"""
    rb"""|(?:(?i:bearer|basic|token) )?(?P<bare>[^\s"'&,;<>(){}\[\]\\]++))"""
)
# What follows a name in source code: a call, an index, a type, or another object's secret.
_EXPRESSION = re.compile(
    rb"(?:await|new|async|function|lambda|yield)[ (]|(?:self|this|os|process)\.[A-Za-z_]"
    rb"|(?:[a-z]++(?:[_.]?+[A-Za-z]++){0,8}+|(?:[A-Z][a-z]{2,}+){1,4}+(?:\.[a-z_]++)?)[(\[<]"
    rb"|(?<== )[\w.]++[(\[]|(?<= )(?:\w++\.)++[A-Z][a-z]{2}[A-Za-z]*+(?![\w-])"
    rb"|(?<=: )(?:[A-Z][a-z]{2,}+)++(?:[,)]| [=|])"
)
_ATTRIBUTE = re.compile(rb"(?:[A-Za-z_]{1,40}+\.){1,4}+[A-Za-z_]{1,40}+")
_IDENTIFIER = re.compile(r"[A-Za-z_.]+")
_REST_OF_LINE = re.compile(rb"""[^\r\n"'\\]*+""")
_SHAPES = {
    "ghp_ gho_ ghu_ ghs_ ghr_ npm_ hf_ ntn_ shpat_ lin_api_ dop_v1_ gsk_": rb"[a-z_1]{3,8}[A-Za-z0-9]{28,}+",
    "github_pat_ glpat- pypi-AgE xox xapp- ATATT ya29. AIza SG.": (
        rb"(?:github_pat_|glpat-|pypi-AgE|xox[abeprs]-|xapp-|ATATT|ya29\.|AIza|SG\.)[\w=-]{16,}+(?:\.[\w-]{20,}+)?"
    ),
    "sk- sk_ rk_": rb"sk-(?=[\w-]{0,40}[A-Z0-9])[\w-]{20,}+|[sr]k_(?:live|test)_\w{10,}+",
    "AKIA ASIA": rb"A[KS]IA[A-Z0-9]{16}\b",
    # Only at the start of a word, or each "eyJ" of a long one would be read to its end.
    "eyJ": rb"(?:(?<![\w-])|(?<=\\[bfnrt])|(?<=\\u....))eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+",
    "Bearer bearer": rb"[Bb]earer ++(?=[\w.~+/-]{1,64}[0-9A-Z_.-]\w)(?P<secret>[\w.~+/=-]{8,}+)",
    "-----BEGIN": (
        rb"-----BEGIN [A-Z ]{0,24}PRIVATE KEY[A-Z ]{0,8}-----(?P<secret>(?:[\w\s+/=:,]|\\++[\w/]|-(?!-)){16,}+)"
    ),
    "://": rb"://[^\s/:@\"']{0,256}+:(?P<secret>[^\s/\"']{1,256})@",
    "&sig= Signature=": rb"(?:&sig|Signature)=(?P<secret>[\w%+/=-]{16,}+)",
    "API": rb"API [Kk]ey(?: is|:|=) ?(?P<secret>(?=[\w-]{0,64}\d)[\w-]{12,}+)",
    "hooks.slack.": rb"hooks\.slack\.com/services/(?P<secret>[\w/]{20,}+)",
}
_SHAPE_AT = [re.compile(shape) for anchors, shape in _SHAPES.items() for _ in anchors.split()]
# The matcher uses SIMD only for small sets, so two passes are faster than one.
_SHAPE_FINDER = BytesAhoCorasick(" ".join(_SHAPES).encode().split(), matchkind=MatchKind.LeftmostFirst)
# Only decoding tells what these hold: some encoders escape plain characters, and a member's name may have spaces.
_UNCLEAR = [*(rb"\u00%d" % digit for digit in range(2, 8)), rb"\/", b' key"', b' Key"', b' KEY"']
_NAME_FINDER = BytesAhoCorasick(_UNCLEAR + _NAME_ANCHORS.encode().split(), matchkind=MatchKind.LeftmostFirst)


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


def _anchors(finder: BytesAhoCorasick, data: bytes) -> Iterable[tuple[int, int, int]]:
    """Long text is searched a window at a time, since a list of all its anchors can be thirty times its size."""
    if len(data) <= WINDOW:
        return finder.find_matches_as_indexes(data)
    return (
        (rule, offset + start, offset + end)
        for offset in range(0, len(data), WINDOW)
        for rule, start, end in finder.find_matches_as_indexes(memoryview(data)[offset : offset + WINDOW + 16])
        if start < WINDOW
    )


def _may_name_secret(data: bytes) -> bool:
    for rule, start, _ in _anchors(_NAME_FINDER, data):  # noqa: SIM110
        if rule < len(_UNCLEAR) or _secret_name_at(data, start):
            return True
    return False


@lru_cache(4096)
def _is_secret_member(name: str) -> bool:
    """Only names that the quick test finds count, or a secret's fate would depend on what else its frame holds."""
    return is_secret_name(name) and _may_name_secret(b'"%b"' % _encode(name))


def _secret_name_at(data: bytes, anchor: int) -> tuple[bytes, int] | None:
    """The secret's name that holds the anchor, and where it ends. A word in running prose is not a name."""
    after, before = _NAME_PART.match(data, anchor), _NAME_PART.match(data[max(0, anchor - 40) : anchor][::-1])
    assert after and before
    name, end = before[0][::-1] + after[0], after.end()
    is_name = name.startswith(b"--") or data[end : end + 9].lstrip(b" \t").startswith((b":", b"=", b'"', b"'", b"\\"))
    return (name, end) if is_name and is_secret_name(name.decode()) else None


def _secret_spans(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Each with the quotes that its placeholder needs, so that JSON inside a string stays JSON."""
    done = 0
    for rule, start, _ in _anchors(_SHAPE_FINDER, data):
        inside_word = data[start : start + 1].isalpha() and data[start - 1 : start].isalnum()
        if start >= done and not inside_word and (match := _SHAPE_AT[rule].match(data, start)):
            done = match.end()
            yield *match.span(match.lastgroup or 0), b""
    done = 0
    for _, start, _ in _anchors(_NAME_FINDER, data):
        if start >= done and (found := _secret_name_at(data, start)) and (value := _ASSIGNMENT.match(data, found[1])):
            begin, done = value.span(value.lastgroup or 0)
            if value["bare"] and found[0].lower().endswith(b"cookie") and (line := _REST_OF_LINE.match(data, done)):
                done = line.end()
            if not (_is_prose(data, value) or _is_code(data, found[0], value)):
                is_number = value["bare"] and value["bare"].isdigit()
                yield begin, done, (is_number and value["quote"]) or b""


def _is_prose(data: bytes, value: re.Match[bytes]) -> bool:
    """In "Failed to refresh token: connection refused" nothing is assigned: a plain word runs on into a sentence."""
    word, after = value["bare"], data[value.end() : value.end() + 2]
    return bool(word and word.isalpha() and value["sign"] == b":" and after[:1] == b" " and after[1:].isalpha())


def _is_code(data: bytes, name: bytes, value: re.Match[bytes]) -> bool:
    if not (word := value["bare"]):
        return False
    is_attribute = _ATTRIBUTE.fullmatch(word) and is_secret_name(word.rpartition(b".")[2].decode())
    return bool(is_attribute or word == name.rpartition(b".")[2] or _EXPRESSION.match(data, value.start("bare")))


class Redactor:
    """Placeholders carry a digest under a key that is never stored: equal secrets stay equal, and cannot be guessed."""

    def __init__(self) -> None:
        self._key = os.urandom(16)
        self._seen: dict[str, None] = {}
        self._seen_finder: BytesAhoCorasick | None = None
        self._from_environment: list[str] = []
        self._has_learnt = False

    def learn_environment(self, environment: Mapping[str, str]) -> None:
        """Hides the values of secret variables wherever a server prints them."""
        values = (value for name, value in environment.items() if is_secret_name(name) or name.endswith("_KEY"))
        self._from_environment = [value for value in values if _is_distinctive(value) and not os.path.isabs(value)]
        self._index_seen()

    def may_hold_secret(self, data: bytes) -> bool:
        """A quick test of encoded JSON. When it is false, `value` would change nothing."""
        for rule, start, _ in _anchors(_SHAPE_FINDER, data):
            if _SHAPE_AT[rule].match(data, start):
                return True
        return _may_name_secret(data) or bool(self._seen_spans(data))

    def value(self, value: Any, secret: bool = False) -> Any:
        """A copy of a JSON value without its secrets."""
        return self._thoroughly(lambda: self._value(value, secret))

    def text(self, text: str) -> str:
        return self._thoroughly(lambda: self._text(text))

    def headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        """Any header may be a credential, but looking for `application/json` elsewhere would garble the recording."""
        return {
            name: self.value(value, True)
            if re.search("(?i)key|auth", name) or is_secret_name(name)
            else self._mask(value)
            for name, value in headers.items()
        }

    def command(self, words: Sequence[str]) -> list[str]:
        """Also hides the word after a flag such as `--api-key`."""
        return [
            self.url(word)
            if word.startswith(("http://", "https://")) and not is_secret_name(flag)
            else self.value(word, flag.startswith("-") and is_secret_name(flag) and not word.startswith("-"))
            for flag, word in zip(["", *words], words, strict=False)
        ]

    def url(self, url: str) -> str:
        """Also hides a user name, a `key` parameter and long random path segments, where hosted servers put keys."""
        pattern = r"(?<=://)[^/@:]+(?=@)|(?<=[?&]key=)[^&#]+|(?<=[/=])(?=[\w-]{0,64}\d)[\w=-]{24,}+(?=[/?&#]|$)"
        return re.sub(pattern, lambda match: self.value(match[0], True), self.text(url))

    def _thoroughly(self, redact: Callable[[], T]) -> T:
        """A secret may appear unlabelled before the place that names it, so learning one costs a second pass."""
        redacted = redact()
        if self._has_learnt:
            self._index_seen()
            redacted = redact()
            self._has_learnt = False
        return redacted

    def _value(self, value: Any, secret: bool) -> Any:
        if isinstance(value, str):
            return self._hide(value) if secret else self._text(value)
        if isinstance(value, list):
            return [self._value(item, secret) for item in value]
        if isinstance(value, dict):
            secret = secret and value.get("type") not in _SCHEMA_TYPES
            label = value.get("name", value.get("key"))
            labelled = isinstance(label, str) and _is_secret_member(label[-64:])
            return {
                # A long name may itself be a token.
                self._text(name) if isinstance(name, str) and len(name) >= 20 else name: self._value(
                    item, secret or _is_secret_member(str(name)[-64:]) or (labelled and name == "value")
                )
                for name, item in value.items()
            }
        if secret and type(value) is int and value > 999:
            return self._hide(str(value))
        return value

    def _text(self, text: str) -> str:
        data = _encode(text)
        spans = sorted([*_secret_spans(data), *self._seen_spans(data)], key=lambda span: (span[0], -span[1]))
        pieces, done = [], 0
        for start, end, quote in spans:
            if end > done:
                start = max(start, done)
                secret = _decode(data[start:end])
                # In text this may be a variable's name, and looking for it elsewhere would spread the mistake.
                hidden = self._hide(secret, learn=not _IDENTIFIER.fullmatch(secret))
                pieces += [_decode(data[done:start]), hidden.join([quote.decode() * (hidden != secret)] * 2)]
                done = end
        return "".join([*pieces, _decode(data[done:])]) if pieces else text

    def _hide(self, secret: str, learn: bool = True) -> str:
        if _NOT_A_SECRET.fullmatch(secret.strip()):
            return secret
        secret = _SCHEME.sub("", secret)
        if learn and secret not in self._seen and _is_distinctive(secret):
            if len(self._seen) == REMEMBERED:
                del self._seen[next(iter(self._seen))]
            self._seen[secret], self._has_learnt = None, True
        return self._mask(secret)

    def _mask(self, secret: str) -> str:
        return f"{PLACEHOLDER_START}{hashlib.blake2s(_encode(secret), key=self._key, digest_size=6).hexdigest()}]"

    def _index_seen(self) -> None:
        secrets = [*self._from_environment, *self._seen]
        escaped = (json.dumps(secret, ensure_ascii=flag)[1:-1] for secret in secrets for flag in (True, False))
        forms = list({*map(_encode, secrets), *map(_encode, escaped)})
        self._seen_finder = BytesAhoCorasick(forms, matchkind=MatchKind.LeftmostLongest) if forms else None
        self._has_learnt = False

    def _seen_spans(self, data: bytes) -> list[tuple[int, int, bytes]]:
        found = self._seen_finder.find_matches_as_indexes(data) if self._seen_finder else ()
        return [(start, end, b"") for _, start, end in found] if found else []


def _is_distinctive(secret: str) -> bool:
    """Hiding every "postgres" because it is also a password would garble the recording."""
    return 6 <= len(secret) <= 4096 and not secret.isdigit() and (len(secret) >= 16 or not secret.isalpha())


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")
