"""Replaces secrets with placeholders: those that secrets.py finds, and the same ones wherever they turn up again."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from ahocorasick_rs import BytesAhoCorasick, MatchKind

from mcpinspect.text.secrets import has_secret_shape, is_secret_member, is_secret_name, may_name_secret, secret_spans

__all__ = ["PLACEHOLDER", "PLACEHOLDER_START", "Redactor", "has_placeholder", "is_secret_name"]

PLACEHOLDER_START = "[redacted:"
PLACEHOLDER = re.compile(r"\[redacted:[0-9a-f]{12}\]")
REMEMBERED = 64

T = TypeVar("T")

# Words that describe a secret and are not one. Findings rest on them: "password: required".
_NOT_A_SECRET = re.compile(
    r"(?i)|null|none|nil|true|false|undefined|required|optional|missing|invalid|expired|revoked|empty|unset|not|no"
    r"|failed|failure|error|denied|incorrect|wrong|unauthorized|field|input|expected|\*+|\d{1,3}|%[sr]"
    r"|str|string|int|bool|boolean|number|bytes|object|any"
    r"|\$\{[^}]*\}|\$[A-Z_]*|<[^>]*>|(?:bearer |basic )?\[redacted:[0-9a-f]{12}\]?"
)
_SCHEME = re.compile(r"(?i)^(?:bearer|basic) ")
_SCHEMA_TYPES = ("string", "number", "integer", "boolean", "object", "array")

_IDENTIFIER = re.compile(r"[A-Za-z_.]+")


def has_placeholder(value: Any) -> bool:
    if isinstance(value, str):
        return PLACEHOLDER_START in value
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(map(has_placeholder, members))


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
        return has_secret_shape(data) or may_name_secret(data) or bool(self._seen_spans(data))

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
            labelled = isinstance(label, str) and is_secret_member(label[-64:])
            return {
                # A long name may itself be a token.
                self._text(name) if isinstance(name, str) and len(name) >= 20 else name: self._value(
                    item, secret or is_secret_member(str(name)[-64:]) or (labelled and name == "value")
                )
                for name, item in value.items()
            }
        if secret and type(value) is int and value > 999:
            return self._hide(str(value))
        return value

    def _text(self, text: str) -> str:
        data = _encode(text)
        spans = sorted([*secret_spans(data), *self._seen_spans(data)], key=lambda span: (span[0], -span[1]))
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
