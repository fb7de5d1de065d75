"""Failures told in JSON. An envelope speaks about the call; a record that has an `error` field speaks about itself."""

import re
from collections.abc import Callable
from typing import Any

from mcpinspect.checks.misflagged.call import Call, Sign
from mcpinspect.checks.misflagged.fields import MAX_FIELDS, by_role, has_substance, is_fine, role_of, words_in
from mcpinspect.checks.misflagged.prose import LEAD, in_sentence
from mcpinspect.checks.misflagged.status import failed_exit, in_shell, in_trace
from mcpinspect.checks.purpose import Purpose

MAX_BATCH = 50

# Reads a value that an envelope wraps, one level down.
Reader = Callable[[Any], Sign | None]

_FAILED = re.compile(
    r"(?i)(?:\w{1,30}[_ -])?(?:error|err|fail|failed|failure|fatal|exception|denied|unauthorized|forbidden|not.?found"
    r"|timeout|timed.?out|rate.?limited|unavailable|exceeded|query_limit)|invalid[_ ]\w{1,30}|nok|notok|ko|失败|错误"
)


def in_data(value: Any, call: Call, read: Reader) -> Sign | None:
    if isinstance(value, list):
        return _in_batch(value, call, read)
    if not isinstance(value, dict) or not 0 < len(value) <= MAX_FIELDS:
        return None
    if fields := by_role(value):
        return _Envelope(value, fields, call, read).sign()
    is_keyed_by_argument = str(next(iter(value))).lower() in call.values
    return _in_batch(list(value.values()), call, read) if is_keyed_by_argument else None


def _in_batch(items: list[Any], call: Call, read: Reader) -> Sign | None:
    """Every item failed."""
    first = None
    for item in items if len(items) <= MAX_BATCH else ():
        fields = by_role(item) if isinstance(item, dict) and len(item) <= MAX_FIELDS else {}
        # Rows and hits can look like failures, so a list of those has to be unmistakable.
        is_plain = "error" in fields and (fields.get("succeeded") is False or len(item) == 1)
        may_be_data = call.purpose in (Purpose.QUERIES, Purpose.CHECKS) and not is_plain
        if may_be_data or (call.asks_for_failures and not call.does_something) or not (sign := read(item)):
            return None
        first = first or (sign if is_plain and call.purpose is not Purpose.QUERIES else sign.doubted())
    return first


class _Envelope:
    def __init__(self, value: dict[Any, Any], fields: dict[str, Any], call: Call, read: Reader) -> None:
        self._value = value
        self._get = fields.get
        self._call = call
        self._read = read
        self._is_record = fields.get("identity") is not None and "jsonrpc" not in value
        self._is_report = "verdict" in fields and call.checks

    def sign(self) -> Sign | None:
        get, call = self._get, self._call
        if type(code := get("exit")) is int and call.does_something:
            return failed_exit(code, self._evidence("exit"), words_in(get("message")), call)
        if get("succeeded") is False or get("failed") is True or get("error") is True:
            if self._is_report and not words_in(get("error")):
                return None
            return Sign(self._evidence("succeeded", "failed", "error"), not self._is_record or call.does_something)
        if self._is_report:
            return None
        for role in ("code", "status"):
            if self._is_http_failure(role):
                return Sign(self._evidence(role), not (call.checks or call.asks_for_failures or self._is_record))
        if get("succeeded") is True or is_fine(get("status")):
            return self._despite_success()
        if get("succeeded") in (0, []) and get("failed") and not call.checks:
            return Sign(self._evidence("failed"), False)
        if get("succeeded"):
            return None
        return self._in_error_field() or self._in_status() or self._in_code() or self._passed_on()

    def _is_http_failure(self, role: str) -> bool:
        code = self._get(role)
        if isinstance(code, str) and re.match(r"\d{3}(?: [A-Z]|$)", code):
            code = int(code[:3])
        if type(code) is not int or not 400 <= code < 600:
            return False
        # A bare `code` may be anything, and a record with a status may be a line of an access log.
        is_explained = "code" not in self._value or any(map(self._get, ("message", "error", "errors")))
        return is_explained and not (self._is_record and self._has_other_data() and not self._call.does_something)

    def _despite_success(self) -> Sign | None:
        """A server that wraps every reply of its back end in a success."""
        inner = self._get("wrapped")
        if self._is_record or self._call.relays or self._call.purpose in (Purpose.QUERIES, Purpose.CHECKS):
            return None
        if not isinstance(inner, dict) and not (isinstance(inner, str) and self._call.does_something):
            return None
        sign = self._read(inner)
        return sign.doubted() if sign and sign.sure else None

    def _in_error_field(self) -> Sign | None:
        has_payload = self._has_payload()
        if words_in(self._get("error")):
            tells_own_story = self._is_record and (self._has_other_data() or self._get("status") not in (None, "error"))
            if tells_own_story and not self._call.does_something:
                return None
            return Sign(self._evidence("error"), not has_payload and not self._is_record)
        if words_in(self._get("errors")) and not (has_payload or self._call.checks or self._has_other_data()):
            return None if self._is_record else Sign(self._evidence("errors"), False)
        return None

    def _in_status(self) -> Sign | None:
        is_explained = bool(words_in(self._get("message")))
        is_about_other = self._call.checks or (
            self._is_record and (self._call.purpose is not Purpose.ACTS or self._has_other_data())
        )
        for role in ("status", "kind", "code", "wrapped"):
            word = self._get(role)
            if not isinstance(word, str) or not _FAILED.fullmatch(word[:80]):
                continue
            if is_about_other or role == "kind":
                if is_explained and word.lower() == "error" and not self._has_other_data():
                    return Sign(self._evidence(role), False)
            else:
                return Sign(self._evidence(role), is_explained)
        return None

    def _in_code(self) -> Sign | None:
        """Many APIs answer with a code of 0 or 200 for success, and anything else for failure."""
        if self._is_record or is_fine(self._get("message")):
            return None
        code = self._get("errorcode")
        if isinstance(code, int | str) and code not in (0, "0", "", 200):
            return Sign(self._evidence("errorcode"), False)
        code = self._get("code")
        is_bare = self._get("message") and not self._has_payload() and not self._has_other_data()
        if type(code) is int and code and not 200 <= code < 400 and is_bare:
            return Sign(self._evidence("code"), False)
        return None

    def _passed_on(self) -> Sign | None:
        """The envelope has no verdict of its own, and takes that of its message or of what it wraps."""
        call, inner = self._call, self._get("wrapped")
        if self._is_record:
            return None
        is_main_news = call.purpose is Purpose.ACTS or not self._has_other_data()
        if is_main_news and (message := words_in(self._get("message"))) and not self._has_payload():
            sign = in_trace(message, call) or in_shell(message, call)
            return sign or in_sentence(message.partition("\n")[0], call)
        if len(self._value) == 1:
            return self._read(inner)
        sign = None if isinstance(inner, str) and not call.does_something else self._read(inner)
        return sign and sign.doubted()

    def _has_payload(self) -> bool:
        return has_substance(self._get("wrapped"))

    def _has_other_data(self) -> bool:
        others = [member for name, member in self._value.items() if role_of(name) in ("", "identity")]
        others = list(filter(has_substance, others))
        return len(others) > 3 or any(isinstance(member, list | dict) for member in others)

    def _evidence(self, *roles: str) -> str:
        """The reason in words where there is one, else the field that gave the failure away."""
        inner = self._get("wrapped")
        for member in (*map(self._get, ("error", "errors", "message")), inner if isinstance(inner, dict) else None):
            if words := words_in(member):
                return words[:LEAD].partition("\n")[0]
        name, member = next((name, member) for name, member in self._value.items() if role_of(name) in roles)
        if isinstance(member, str) and member:
            return member[:LEAD].partition("\n")[0]
        is_plain = isinstance(member, int) and abs(member) < 10**9
        return f'"{name[-40:]}": {str(member).lower()}' if is_plain else str(name[-40:])
