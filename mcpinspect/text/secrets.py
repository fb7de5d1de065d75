"""Finds secrets in bytes, by the name they stand under and by their shape.

Every rule starts at a literal anchor. One Aho-Corasick pass finds the anchors and a pattern is tried only there, so
the work is linear and text without anchors costs next to nothing.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from ahocorasick_rs import BytesAhoCorasick, MatchKind

WINDOW = 1 << 18

_SECRET_NAME = re.compile(
    r"(?:pass_?(?:word|wd|phrase)s?|(?<![a-z])(?:pass|auth)|(?<=_)pwd|secrets?|credentials?|authorization|cookies?|token"
    r"|(?:api|access|secret|private|signing|encryption|master|license|subscription|account|app|auth|admin|service"
    r"|role)_?key|api_?keys)(?:_value|_string)?$"
)
_PUBLIC_TOKEN = re.compile(
    r"(?:page|next|prev|previous|continuation|cursor|pagination|progress|sync|resume|scroll|delta|start|end|stop|eos"
    r"|bos|pad|unk|mask|per|max|min|unexpected|invalid|idempotency|cancellation|from|to|base|quote)_?token$"
)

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
# Most are never needed, so `re` compiles them on first use.
_SHAPE_AT = [shape for anchors, shape in _SHAPES.items() for _ in anchors.split()]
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


def has_secret_shape(data: bytes) -> bool:
    for rule, start, _ in _anchors(_SHAPE_FINDER, data):  # noqa: SIM110
        if re.compile(_SHAPE_AT[rule]).match(data, start):
            return True
    return False


def may_name_secret(data: bytes) -> bool:
    for rule, start, _ in _anchors(_NAME_FINDER, data):  # noqa: SIM110
        if rule < len(_UNCLEAR) or _secret_name_at(data, start):
            return True
    return False


@lru_cache(4096)
def is_secret_member(name: str) -> bool:
    """Only names that the quick test finds count, or a secret's fate would depend on what else its frame holds."""
    return is_secret_name(name) and may_name_secret(b'"%b"' % name.encode("utf-8", "surrogatepass"))


def _secret_name_at(data: bytes, anchor: int) -> tuple[bytes, int] | None:
    """The secret's name that holds the anchor, and where it ends. A word in running prose is not a name."""
    after, before = _NAME_PART.match(data, anchor), _NAME_PART.match(data[max(0, anchor - 40) : anchor][::-1])
    assert after and before
    name, end = before[0][::-1] + after[0], after.end()
    is_name = name.startswith(b"--") or data[end : end + 9].lstrip(b" \t").startswith((b":", b"=", b'"', b"'", b"\\"))
    return (name, end) if is_name and is_secret_name(name.decode()) else None


def secret_spans(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Each with the quotes that its placeholder needs, so that JSON inside a string stays JSON."""
    done = 0
    for rule, start, _ in _anchors(_SHAPE_FINDER, data):
        inside_word = data[start : start + 1].isalpha() and data[start - 1 : start].isalnum()
        if start >= done and not inside_word and (match := re.compile(_SHAPE_AT[rule]).match(data, start)):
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
