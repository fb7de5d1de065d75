"""The part that each field of a JSON object plays in reporting an outcome, whatever its spelling."""

import re
from functools import lru_cache
from itertools import islice
from typing import Any

MAX_FIELDS = 24

_ROLES = {
    "succeeded": "success ok succeeded successful issuccess successcount exito éxito sucesso succes erfolg 成功",
    "failed": "iserror haserror failed failure failedcount failurecount",
    "error": "error err errormessage errormsg errmsg errordescription errortext errordetails exception traceback fault "
    "erro erreur fehler ошибка 错误 错误信息 エラー 오류",
    "errors": "errors errormessages failures",
    "status": "status state outcome estado statut 状态",
    "kind": "type object kind",
    "code": "code statuscode httpstatus httpcode httpstatuscode responsecode",
    "errorcode": "errorcode errcode errno ret retcode",
    "exit": "exitcode returncode exitstatus rc",
    "message": "message msg detail reason info information note statustext stderr mensaje mensagem nachricht 消息",
    "wrapped": "result results data response body content text output payload items stdout",
    "identity": "id uid uuid key number sha hash title subject created createdat updatedat startedat level severity "
    "source author jobid runid taskid executionid",
    "verdict": "valid isvalid exists healthy passed warnings diagnostics issues",
}
_ROLE_OF = {name: role for role, names in _ROLES.items() for name in names.split()}
_FINE = re.compile(r"(?i)ok|none|null|nil|false|no|n/a|-|no errors?|success(?:ful)?|succeeded|completed|done|成功")


@lru_cache(4096)
def role_of(name: Any) -> str:
    return _ROLE_OF.get(re.sub(r"[_ -]", "", name[-40:].lower()), "") if isinstance(name, str) else ""


def by_role(value: dict[Any, Any]) -> dict[str, Any]:
    """Of several fields in one role, the first that holds something."""
    fields: dict[str, Any] = {}
    for name, member in value.items():
        if (role := role_of(name)) and not fields.get(role) and fields.get(role) is not False:
            fields[role] = member
    return fields


def is_fine(value: Any) -> bool:
    return isinstance(value, str) and bool(_FINE.fullmatch(value[:40].strip()))


def has_substance(value: Any) -> bool:
    """False also for an object of zeros and empty lists."""
    return any(value.values()) if isinstance(value, dict) else bool(value)


def words_in(value: Any, depth: int = 3) -> str:
    """The message within an error of any shape, or "" if it holds none."""
    if isinstance(value, str):
        return "" if is_fine(value) or value == "0" else value.strip()
    if not depth or not isinstance(value, list | dict):
        return ""
    if isinstance(value, list):
        return words_in(value[0], depth - 1) if value else ""
    fields = sorted(islice(value.items(), MAX_FIELDS), key=lambda field: role_of(field[0]) not in ("message", "error"))
    return next(filter(None, (words_in(member, depth - 1) for _, member in fields)), "")
