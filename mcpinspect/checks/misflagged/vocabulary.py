"""The words of failure, in lower case, and a quick test for them."""

import re
from collections.abc import Callable
from functools import cache
from itertools import product

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

# Phrases are separated by commas. One that ends in * may go on as a longer word.
_ENGLISH = """
    error, err, errno, exception, fatal, panic, failed, failure, fail, unsuccessful*, traceback, crashed, aborted, oops,
    errors occurred, validation errors, went wrong, sorry, unfortunately, problem occurred, was a problem, was an issue,
    cannot, can't, can not, could not, couldn't, unable to, not able to, not possible, impossible to, did not, didn't,
    not found, not be found, no such, not exist, n't exist, no longer exists, nonexistent, non-existent, already exist*,
    already in use, already taken, already been taken, duplicate key, duplicate entry, conflict, out of range,
    out of bounds, invalid, not valid, not a, not an, illegal, malformed, corrupt*, incorrect, wrong, bad request,
    bad gateway, bad credentials, unknown, unrecognized, unrecognised, not recognized, unexpected, unsupported,
    not supported, n't supported, not support, not implemented, not yet implemented, not defined, undefined method,
    is required, are required, required parameter, required argument, required field, requires, missing, must,
    not provided, not specified, please provide, please specify, please set, please configure, please install,
    please log, please sign, please authenticate, please connect, please try again, try again later, not set,
    not configured, not installed, not initialized, not initialised, not connected, not running, not loaded,
    not enabled, not open, not started, not ready, not authenticated, not authorized, not logged in, no active,
    no connection, no open, unauthorized, unauthorised, unauthenticated, authentication required, login required,
    payment required, forbidden, denied, not allowed, not permitted, are allowed, is allowed, are supported,
    is supported, no permission, not have permission, n't have permission, not have access, n't have access,
    insufficient, not enough, violat*, blocked, rejected, refused, refusing, is disabled, are disabled, is locked,
    read-only, outside, expired, revoked, rate limit*, rate-limit*, ratelimit*, throttled, too many, too large,
    too long, exceeded, exceeds, exhausted, limit reached, out of memory, no space left, timed out, timeout,
    unavailable, not available, unreachable, not reachable, not accessible, not responding, overloaded,
    connection reset, connection closed, connection lost, socket hang up, broken pipe, division by zero, divide by zero,
    segmentation fault, is a directory, has no attribute, not subscriptable, not iterable, not callable, enoent, eacces,
    eperm, eisdir, enotdir, eexist, econn*, etimedout, enotfound, eai_again, wrongtype, noauth, not_found,
    permission_denied, invalid_*, err_*, are permitted, is permitted, not granted, not been granted, not been set,
    not been initiali*, need to authenticate, need to log, need to sign, need to be, needs to be, should be,
    please load, please create, please open, please run, please check, please ensure, was cancelled, was canceled,
    ambiguous, not unique, only available, only supported, only works, can only, not match, n't match, mismatch,
    not contain, not in the, not acceptable, unprocessable
"""
_OTHER_ALPHABETS = """
    no se pudo, no se puede, no se pudieron, no se ha podido, no se encontró, no se ha encontrado, no encontrad*,
    no existe, ya existe, no hay ninguna, no soportad*, no válid*, no es válid*, inválid*, no permitid*, no autorizad*,
    no disponible, no está, denegad*, falló, fallo, fallid*, se requiere, es obligatori*, es requerid*, desconocid*,
    falta, agotad*, excedid*, erro, falha, falhou, não foi possível, não encontrad*, não foi encontrad*, não existe,
    já existe, não suportad*, não autorizad*, não permitid*, não está, não pode, negad*, obrigatóri*, indisponível,
    esgotad*, erreur, échec, échoué, impossible de, impossible d', introuvable, non trouvé*, n'existe pas, existe déjà,
    invalide, non valide, non autorisé*, refusé*, interdit*, est requis*, obligatoire, manquant*, indisponible,
    dépassé*, inconnu*, non pris en charge, fehler, fehlgeschlagen, konnte nicht, konnten nicht, kann nicht,
    nicht gefunden, existiert nicht, existiert bereits, nicht vorhanden, ungültig*, verweigert, nicht erlaubt,
    nicht unterstützt, nicht verfügbar, nicht autorisiert, nicht möglich, erforderlich, fehlt, überschritten,
    zeitüberschreitung, unbekannt*, errore, impossibile, non trovat*, non esiste, non valid*, fallit*, ошибка, сбой,
    не удалось, не удаётся, не удается, невозможно, не найден, не найдена, не найдено, не существует, уже существует,
    неверн*, недопустим*, некорректн*, запрещ*, отказано, недоступ*, не поддерживается, требуется, превышен*,
    не указан*, неизвестн*
"""
# These scripts put no spaces around a word.
_UNSPACED = """
    错误, 錯誤, 失败, 失敗, 异常, 異常, 出错, 报错, 无法, 無法, 不能, 未能, 不存在, 找不到, 未找到, 已存在, 无效, 無效,
    不支持, 不支援, 不合法, 非法, 不正确, 不允许, 拒绝, 未授权, 无权, 权限不足, 超时, 超出, 缺少, 必须, 必填, 未配置,
    未设置, 未连接, 未登录, 未初始化, 请先, 请提供, 频繁, 稍后再试, 稍后重试, 未打开, 未安装, 未启动, 未知的, 不匹配,
    没有权, 已过期, 不可用, 不是文件, 不是目录, 没有打开, 余额不足, エラー, できません, 見つかりません, 存在しません,
    無効, 不正, 必要です, 必須です, 拒否, 権限がありません, タイムアウト, されていません, 既に存在, 超えました,
    超えています, 오류, 에러, 실패, 수 없, 존재하지 않, 유효하지 않, 잘못된, 권한이 없, 거부, 필요합니다, 필수입니다,
    초과, 지원하지 않, 지원되지 않, 이미 존재, 되지 않았, ❌, ⛔, 🚫, ✗, ✖
"""
# What the patterns of `wording`, `status` and `envelope` rest on, beyond the words above.
_OTHER_CUES = """
    exit, code", code', code:, return code, returncode, return_code, "rc", "ret", stderr, expected, is empty, is null,
    panick, "nok", "notok", "ko", query_limit, ][4, ][5
"""
_ASSIGNS = (" ", "=", ": ", ":** ", '":', '": ', '":"', '": "', "': ", '\\":', '\\": ')
_FIELD_CUES = [
    *map("".join, product(("ess", "ful", "ok", "ded", "ito", "sso", "ces", "olg", "功"), _ASSIGNS, ("false",))),
    *map("".join, product(("status", "code", "http", "/1.0", "/1.1", "/2", "returned", "with"), _ASSIGNS, "45")),
]


def _phrases(*tables: str) -> list[str]:
    return [phrase.strip() for table in tables for phrase in table.split(",")]


def failure_words() -> str:
    """A pattern for any of the words, also at the end of a compound that labels a message: `TypeError:`."""
    spaced = sorted(_phrases(_ENGLISH, _OTHER_ALPHABETS), key=len, reverse=True)
    words = "|".join(re.escape(word[:-1]) if word.endswith("*") else rf"{re.escape(word)}\b" for word in spaced)
    return rf"(?:\b|(?=n't))(?:{words})|\B(?:error|exception|fehler)(?=\ ?[:(])|" + "|".join(
        map(re.escape, _phrases(_UNSPACED))
    )


@cache
def _find_cues() -> Callable[[bytes], list[tuple[int, int, int]]]:
    phrases = [*_phrases(_ENGLISH, _OTHER_ALPHABETS, _UNSPACED, _OTHER_CUES), *_FIELD_CUES, "no "]
    phrases += [phrase.replace("'", "’") for phrase in phrases if "'" in phrase]
    cues = [phrase.rstrip("*").encode() for phrase in phrases]
    return BytesAhoCorasick(cues, MatchKind.LeftmostFirst, Implementation.DFA).find_matches_as_indexes


def has_cue(text: str) -> bool:
    """When this is false, no rule would find a failure in the text."""
    return bool(_find_cues()(text.lower().encode("utf-8", "replace")))
