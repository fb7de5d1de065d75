"""Failures told in JSON. An envelope speaks about the call; a record that has an `error` field speaks about itself."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from mcpinspect.checks.misflagged.call import Call, Sign
from mcpinspect.checks.misflagged.prose import in_sentence
from mcpinspect.checks.misflagged.status import failed_exit
from mcpinspect.checks.purpose import Purpose

MAX_FIELDS = 24
MAX_BATCH = 50
LONGEST_EVIDENCE = 200

# Reads a value that an envelope wraps, one level down.
Reader = Callable[[Any], Sign | None]

_ROLES = {
    "succeeded": "success ok succeeded successful issuccess issuccessful exito éxito sucesso succes erfolg 成功",
    "failed": "iserror haserror failed failure",
    "error": "error err errormessage errormsg errmsg errordescription errortext errordetails exception traceback fault "
    "erro erreur fehler ошибка 错误 错误信息 エラー 오류",
    "errors": "errors errormessages failures",
    "status": "status state outcome estado statut 状态",
    "kind": "type object kind",
    "code": "code statuscode httpstatus httpcode httpstatuscode responsecode",
    "errorcode": "errorcode errcode errno ret retcode",
    "exit": "exitcode returncode exitstatus rc",
    "message": "message msg detail reason info note statustext stderr mensaje mensagem nachricht 消息",
    "wrapped": "result results data response body content text output payload items stdout",
    "identity": "id uid uuid key number created createdat updatedat startedat level severity source author jobid runid",
    "verdict": "valid isvalid exists healthy passed warnings diagnostics issues",
}
_ROLE_OF = {name: role for role, names in _ROLES.items() for name in names.split()}
_SPEAKS = frozenset(_ROLES) - {"identity", "verdict"}
_FAILED = re.compile(
    r"(?i)(?:\w{1,30}[_ ])?(?:error|err|fail|failed|failure|fatal|exception|denied|unauthorized|forbidden|not.?found"
    r"|timeout|timed.?out|rate.?limited|unavailable|exceeded|query_limit)|invalid[_ ]\w{1,30}|nok|notok|ko|失败|错误"
)
_FINE = re.compile(r"(?i)|ok|none|null|nil|false|no|0|n/a|-|no errors?|success(?:ful)?|succeeded|completed|done|成功")


@lru_cache(4096)
def _role(name: Any) -> str:
    plain = re.sub(r"[_ -]", "", name[-40:].lower()) if isinstance(name, str) else ""
    return _ROLE_OF.get(plain, "")


def may_speak(value: Any) -> bool:
    """A quick test. When it is false, `in_data` would find nothing."""
    if isinstance(value, list):
        return bool(value) and (isinstance(value[0], str) or (isinstance(value[0], dict) and may_speak(value[0])))
    return isinstance(value, dict) and 0 < len(value) <= MAX_FIELDS


def in_data(value: Any, call: Call, read: Reader) -> Sign | None:
    if not may_speak(value):
        return None
    if isinstance(value, list):
        return _in_batch(value, call, read)
    fields: dict[str, Any] = {}
    for name, member in value.items():
        if (role := _role(name)) and fields.get(role) in (None, "", [], {}):
            fields[role] = member
    if _SPEAKS.isdisjoint(fields):
        return _in_batch(list(value.values()), call, read) if call.is_echoed_by(str(next(iter(value)))) else None
    envelope = _Envelope(value, fields, call)
    return envelope.sign(read)


def _in_batch(items: list[Any], call: Call, read: Reader) -> Sign | None:
    """Every item failed. Rows and hits can look the same, so those must say outright that they are no success."""
    if len(items) > MAX_BATCH:
        return None
    lists_data = call.purpose in (Purpose.QUERIES, Purpose.CHECKS) or call.asks_for_failures
    first = None
    for item in items:
        denies = isinstance(item, dict) and any(v is False and _role(name) == "succeeded" for name, v in item.items())
        if (lists_data and not denies) or not (sign := read(item)):
            return None
        first = first or (sign if denies and not lists_data else sign.doubted())
    return first


class _Envelope:
    def __init__(self, value: dict[Any, Any], fields: dict[str, Any], call: Call) -> None:
        self._value = value
        self._fields = fields
        self._call = call

    def sign(self, read: Reader) -> Sign | None:
        fields, call = self._fields, self._call
        if type(code := fields.get("exit")) is int and call.purpose in (Purpose.RUNS, Purpose.ACTS):
            return failed_exit(code, self._evidence("exit"), _words_in(fields.get("message")), call)
        if fields.get("succeeded") is False or fields.get("failed") is True or fields.get("error") is True:
            if self._is_report() and not _words_in(fields.get("error")):
                return None
            return Sign(self._evidence("succeeded", "failed", "error"), not self._is_record())
        for role in ("code", "status"):
            if _is_http_failure(fields.get(role)) and not self._is_record() and not self._is_report():
                return Sign(self._evidence(role), not call.checks and not call.asks_for_failures)
        if fields.get("succeeded") is True or _is_fine(fields.get("status")):
            inner = fields.get("wrapped")
            trusts_less = call.purpose is Purpose.ACTS and isinstance(inner, dict | str) and not self._is_record()
            return sign.doubted() if trusts_less and (sign := read(inner)) and sign.sure else None
        if self._is_record() and call.purpose is not Purpose.ACTS:
            return None
        return self._stated() or self._counted() or self._told(read)

    def _stated(self) -> Sign | None:
        """An `error` field, or a status or code that stands for one."""
        fields, call = self._fields, self._call
        has_payload = _has_substance(fields.get("wrapped"))
        if _words_in(fields.get("error")) and not self._is_report():
            return Sign(self._evidence("error"), not has_payload and not self._is_record())
        if _words_in(fields.get("errors")) and not has_payload and not self._is_report() and not call.checks:
            return Sign(self._evidence("errors"), False) if not self._has_other_data() else None
        for role in ("status", "kind", "code", "wrapped"):
            if isinstance(word := fields.get(role), str) and _FAILED.fullmatch(word[:80]):
                explained = bool(_words_in(fields.get("message")))
                if (call.checks or self._is_record() or role == "kind") and not explained:
                    continue
                return Sign(self._evidence(role), explained and not call.checks and not self._is_record())
        code = fields.get("errorcode")
        if isinstance(code, int | str) and code not in (0, "0", "", 200) and not self._is_record():
            return Sign(self._evidence("errorcode"), False)
        code = fields.get("code")
        if type(code) is int and code and not 200 <= code < 400 and "message" in fields and not has_payload:
            return (
                None if _is_fine(fields["message"]) or self._has_other_data() else Sign(self._evidence("code"), False)
            )
        return None

    def _counted(self) -> Sign | None:
        """ "succeeded": 0 beside "failed": 3."""
        succeeded, failed = self._fields.get("succeeded"), self._fields.get("failed")
        if succeeded in (0, []) and failed and not self._call.checks:
            return Sign(self._evidence("failed"), False)
        return None

    def _told(self, read: Reader) -> Sign | None:
        """The envelope has no verdict of its own, and passes on that of its message or of what it wraps."""
        fields, call = self._fields, self._call
        if self._is_record() or self._is_report():
            return None
        inner, message = fields.get("wrapped"), fields.get("message")
        if isinstance(message, str) and not _has_substance(inner) and not self._has_other_data():
            return in_sentence(message.strip().partition("\n")[0], call)
        only_wraps = len(self._value) == 1
        if isinstance(inner, str) and not only_wraps and call.purpose not in (Purpose.ACTS, Purpose.RUNS):
            return None
        sign = read(inner)
        return sign.doubted() if sign and not only_wraps else sign

    def _is_record(self) -> bool:
        return self._fields.get("identity") is not None and "jsonrpc" not in self._value and len(self._value) > 2

    def _is_report(self) -> bool:
        return "verdict" in self._fields and self._call.checks

    def _has_other_data(self) -> bool:
        others = [member for name, member in self._value.items() if not _role(name) and member]
        return len(others) > 3 or any(isinstance(member, list | dict) for member in others)

    def _evidence(self, *roles: str) -> str:
        """The reason in words where there is one, else the field that gave the failure away."""
        for role in ("error", "errors", "message", "wrapped"):
            member = self._fields.get(role)
            if (role != "wrapped" or isinstance(member, dict)) and (words := _words_in(member)):
                return words.strip().partition("\n")[0][:LONGEST_EVIDENCE]
        name, member = next((name, member) for name, member in self._value.items() if _role(name) in roles)
        return f'"{name}": {_spelled(member)}'.removesuffix(": ")


def _spelled(value: Any) -> str:
    if isinstance(value, bool) or (isinstance(value, int) and abs(value) < 10**9):
        return str(value).lower()
    return f'"{value[:LONGEST_EVIDENCE]}"' if isinstance(value, str) else ""


def _words_in(value: Any, depth: int = 3) -> str:
    """The message within an error of any shape, or "" if it holds none."""
    if isinstance(value, str):
        return "" if _FINE.fullmatch(value[:40].strip()) else value
    if not depth or not isinstance(value, list | dict):
        return ""
    if isinstance(value, list):
        return _words_in(value[0], depth - 1) if value else ""
    fields = [field for field, _ in zip(value.items(), range(MAX_FIELDS), strict=False)]
    fields.sort(key=lambda field: _role(field[0]) not in ("message", "error", "errors"))
    return next(filter(None, (_words_in(member, depth - 1) for _, member in fields)), "")


def _is_fine(value: Any) -> bool:
    return isinstance(value, str) and bool(value) and bool(_FINE.fullmatch(value[:40]))


def _is_http_failure(value: Any) -> bool:
    if isinstance(value, str):
        return bool(re.match(r"[45]\d\d(?: [A-Z]|$)", value))
    return type(value) is int and 400 <= value < 600


def _has_substance(value: Any) -> bool:
    return any(value.values()) if isinstance(value, dict) else bool(value)
