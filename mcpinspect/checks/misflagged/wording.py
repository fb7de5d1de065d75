"""How servers word a failure, and how content merely mentions one. Everything here is matched in lower case."""

import re
from functools import cache

from ahocorasick_rs import BytesAhoCorasick, MatchKind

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
    is required, are required, required parameter, required argument, required field, requires, missing, must, not provided,
    not specified, please provide, please specify, please set, please configure, please install, please log,
    please sign, please authenticate, please connect, please try again, try again later, not set, not configured,
    not installed, not initialized, not initialised, not connected, not running, not loaded, not enabled, not open,
    not started, not ready, not authenticated, not authorized, not logged in, no active, no connection, no open,
    unauthorized, unauthorised, unauthenticated, authentication required, login required, payment required, forbidden,
    denied, not allowed, not permitted, are allowed, is allowed, are supported, is supported, no permission,
    not have permission, n't have permission, not have access, n't have access, insufficient, not enough, violat*,
    blocked, rejected, refused, refusing, is disabled, are disabled, is locked, read-only, outside, expired, revoked,
    rate limit*, rate-limit*, ratelimit*, throttled, too many, too large, too long, exceeded, exceeds, exhausted,
    limit reached, out of memory, no space left, timed out, timeout, unavailable, not available, unreachable,
    not reachable, not accessible, not responding, overloaded, connection reset, connection closed, connection lost,
    socket hang up, broken pipe, division by zero, divide by zero, segmentation fault, is a directory, has no attribute,
    not subscriptable, not iterable, not callable, found with, found for id, enoent, eacces, eperm, eisdir, enotdir,
    eexist, econn*, etimedout, enotfound, eai_again, wrongtype, noauth, not_found, permission_denied, invalid_*
"""
_OTHER_ALPHABETS = """
    no se pudo, no se puede, no se pudieron, no se ha podido, no se encontró, no se ha encontrado, no encontrad*,
    no existe, ya existe, no hay ninguna, no soportad*, no válid*, no es válid*, inválid*, no permitid*, no autorizad*,
    no disponible, no está, denegad*, falló, fallo, fallid*, se requiere, es obligatori*, es requerid*, desconocid*, falta,
    agotad*, excedid*, erro, falha, falhou, não foi possível, não encontrad*, não foi encontrad*, não existe, já existe,
    não suportad*, não autorizad*, não permitid*, não está, não pode, negad*, obrigatóri*, indisponível, esgotad*,
    erreur, échec, échoué, impossible de, impossible d', introuvable, non trouvé*, n'existe pas, existe déjà, invalide,
    non valide, non autorisé*, refusé*, interdit*, est requis*, obligatoire, manquant*, indisponible, dépassé*, inconnu*,
    non pris en charge, fehler, fehlgeschlagen, konnte nicht, konnten nicht, kann nicht, nicht gefunden, existiert nicht,
    existiert bereits, nicht vorhanden, ungültig*, verweigert, nicht erlaubt, nicht unterstützt, nicht verfügbar,
    nicht autorisiert, nicht möglich, erforderlich, fehlt, überschritten, zeitüberschreitung, unbekannt*, errore,
    impossibile, non trovat*, non esiste, non valid*, fallit*, ошибка, сбой, не удалось, не удаётся, не удается,
    невозможно, не найден, не найдена, не найдено, не существует, уже существует, неверн*, недопустим*, некорректн*,
    запрещ*, отказано, недоступ*, не поддерживается, требуется, превышен*, не указан*, неизвестн*
"""
# These scripts put no spaces around a word.
_UNSPACED = """
    错误, 錯誤, 失败, 失敗, 异常, 異常, 出错, 报错, 无法, 無法, 不能, 未能, 不存在, 找不到, 未找到, 已存在, 无效, 無效, 不支持, 不支援,
    不合法, 非法, 不正确, 不允许, 拒绝, 未授权, 无权, 没有权限, 权限不足, 超时, 超出, 缺少, 必须, 必填, 未配置, 未设置, 未连接, 未登录,
    未初始化, 请先, 请提供, 过于频繁, 已过期, 不可用, 不是文件, 不是目录, 没有打开, 余额不足, エラー, できません, 見つかりません, 存在しません,
    無効, 不正, 必要です, 必須です, 拒否, 権限がありません, タイムアウト, されていません, 既に存在, 超えました, 超えています, 오류, 에러, 실패,
    수 없, 존재하지 않, 유효하지 않, 잘못된, 권한이 없, 거부, 필요합니다, 필수입니다, 초과, 지원하지 않, 지원되지 않, 이미 존재, ❌, ⛔, 🚫, ✗, ✖
"""
# What `status` looks for besides.
_STATUS_CUES = "exit, return code, returncode, return_code, status, http/, http 4, http 5, false, stderr"


def _phrases(*tables: str) -> list[str]:
    return [phrase.strip() for table in tables for phrase in table.split(",")]


@cache
def _cues() -> BytesAhoCorasick:
    phrases = _phrases(_ENGLISH, _OTHER_ALPHABETS, _UNSPACED, _STATUS_CUES)
    return BytesAhoCorasick([phrase.rstrip("*").encode() for phrase in phrases], matchkind=MatchKind.LeftmostFirst)


def has_cue(text: str) -> bool:
    """A quick test. Text without a cue holds no failure that any rule knows."""
    return bool(_cues().find_matches_as_indexes(text.lower().replace("’", "'").encode("utf-8", "replace")))


class Wording:
    """The patterns, compiled when the first result needs them."""

    def __init__(self) -> None:
        spaced = sorted(_phrases(_ENGLISH, _OTHER_ALPHABETS), key=len, reverse=True)
        words = "|".join(re.escape(p[:-1]) if p.endswith("*") else rf"{re.escape(p)}\b" for p in spaced)
        self.failure = re.compile(
            rf"(?:\b|(?=n't))(?:{words})|\B(?:error|exception|fehler)(?= ?[:(])|{'|'.join(_phrases(_UNSPACED))}"
        )
        self.announces = re.compile(_ANNOUNCES, re.VERBOSE)
        self.plain_failure = re.compile(_PLAIN_FAILURE, re.VERBOSE)
        self.harmless = re.compile(_HARMLESS, re.VERBOSE)
        self.success = re.compile(_SUCCESS, re.VERBOSE)
        self.absence = re.compile(_ABSENCE, re.VERBOSE)
        self.no_hits = re.compile(_NO_HITS, re.VERBOSE)
        self.about_reading = re.compile(_ABOUT_READING, re.VERBOSE)
        self.content = re.compile(_CONTENT, re.VERBOSE)


wording = cache(Wording)

# An opening that exists to announce a failure.
_ANNOUNCES = r"""
    (?:[\w.-]{1,40}\ ){0,3}? [\w.]{0,60}?
        (?:error|exception|failed|failure|fatal|panic|violation|denied|erro|erreur|échec|errore|fehler|ошибка)
        (?:\ ?[(\[]?[\w-]{0,8}\d[)\]]?|\ \([^)]{1,40}\)|\ occurred)? \*{0,2}\ ?(?:[:!\]]|\ -\ |\.?$)
  | (?:unexpected\ |internal\ )?(?:error|exception)\ (?:\w{2,30}ing|in|on|while|during|when|from|with|for|at|al|occurred)\b
  | (?:an?\ |there\ was\ an?\ )(?:\w{1,20}\ )?(?:error|exception)\ (?:has\ )?(?:occurr?ed|\w{2,30}ing|while)
  | (?:failed|unable)\ to\b | could\ not\b | couldn't | something\ went\ wrong | e[a-z]{4,12}:
  | no\ se\ pudo | não\ foi\ possível | erro\ ao | falha\ (?:ao|n[ao]) | erreur\ (?:lors|de|d') | échec\ d
  | impossible\ d | fehler\ bei | не\ удалось | ошибка\ \w
  | [^\s:：]{0,20}?(?:错误|錯誤|失败|失敗|异常|出错|エラー|오류|실패)\ ?[:：]
  | .{0,60}?(?:失敗しました|エラーが発生|실패했습니다|오류가\ 발생|fehlgeschlagen)
"""

# Statements that leave no doubt in a short result, wherever in the sentence they stand.
_PLAIN_FAILURE = r"""
    rate.?limit\ (?:exceeded|reached|hit) | quota\ exceeded | too\ many\ requests | (?:access|permission)\ denied
  | authentication\ (?:failed|required) | invalid\ (?:api\ key|token|credentials) | connection\ refused
  | internal\ server\ error | service\ unavailable | bad\ gateway | no\ such\ file | :\ error\ - | ^unauthorized
  | timed\ out\ after | command\ not\ found | \[errno | econnrefused
"""

# Mentions that report nothing: counts of zero, negations, topics, and ordinary uses of the words.
_HARMLESS = r"""
    \b(?:0|no|zero|without|sin|sem|sans|aucune?|keine?|ohne|без)\ (?:\w{1,20}\ )?
        (?:err\w*|fail\w*|exceptions?|violations?|conflicts?|missing|invalid|blocked|fehler|ошибок)
  | \b(?:errors?|err|fail\w*|exceptions?|violations?|conflicts?|missing|invalid|blocked|unknown|timed\ out|rejected)
        ["']?\ ?[:=]\ ?(?:0|none|null|nil|false|no|\[\]|""|n/a)(?=$|[,;)}|]|\.?\ *$|\ \w{1,20}[:=])
  | \b(?:error|exception|failure|conflict|timeout)[ -](?:handl\w+|rates?|budgets?|logs?|pages?|counts?|tracking|reporting
        |boundar\w+|messages|codes|summary|analysis|recovery|resolution|modes?|free|bars?|correction|level|monitoring)\b
  | \b(?:failed|blocked|expired|missing|rejected|unknown|denied)\ (?:builds|jobs|requests|tests|tasks|runs|logins|items
        |attempts|payments|deployments|pipelines|messages|checks|users|sessions|keys|data|by)\b
  | \b(?:with|default|set|of|a|the)\ timeout | timeout\ ?(?:[:=]|is|set|of|to)\ ?(?:to\ )?\d
  | \b(?:is|:|=)\ (?:unknown|not\ set|not\ specified)$ | :\ unknown\b(?!\ \w) | rate.?limits?\ ?(?::|status|remaining|is\ \d)
  | \bif\ [^.,;]{1,80} | \b(?:is\ )?not\ a\ (?:prime|leap|palindrome|holiday|member|match) | margin\ of\ error
  | (?:standard|squared|absolute|relative)\ error | read-only(?!\ (?:mode|file|transaction)) | outside(?!\ (?:of|the|allowed))
  | (?:empty|blank)\ or\ (?:does\ not|doesn't)\ exist | (?:not\ exist|not\ found)\ or\ is\ empty
  | (?:没有|无|無|未发现|0\ ?个)(?:错误|异常|失败) | (?:失败|错误)[:：]?\ ?0 | 错误(?:处理|日志|率|码表)|异常处理
  | エラー(?:なし|はありません|処理|ログ) | (?:오류|에러)(?:가|는)?\ (?:없|처리|로그)
"""

# Said before any word of failure, these make that word part of the news.
_SUCCESS = r"""
    \bsuccess(?:ful(?:ly)?)?\b | succeeded | [✅✓✔] | 成功 | 已(?!存在|过期|被|达|超) | 성공 | 완료 | しました | correctamente | exitosamente
  | com\ sucesso | avec\ succès | erfolgreich | успешно | (?<![未不])找到\ ?\d
  | ^(?:found|created|added|updated|deleted|removed|saved|wrote|written|stored|sent|moved|copied|renamed|switched
      |opened|closed|started|stopped|set|inserted|replaced|applied|fixed|marked|loaded|retrieved|listed|showing|here
      |returning|returned|generated|done|completed|cleared|recorded|logged|posted|resolved|ok|yes|no,|top\ \d+)\b
  | \b(?:created|added|updated|saved|stored|sent|recorded|matches|results|passed)\b(?=\ ?[:(,]|\ (?:with|to|for|in)\b)
  | \b[1-9]\d*\ (?:results?|match(?:es)?|rows?|hits?|items?|issues?|files?|entries)\b
"""

# For a search or a check, absence is an answer.
_ABSENCE = r"""
    not\ (?:be\ )?found | n(?:o|')t\ exist | found\ (?:with|for) | did\ ?n.t | not\ (?:running|installed|set|connected|configured)
  | 未找到 | 找不到 | 見つかりません | 수\ 없 | no\ se\ encontr | no\ encontr | não\ (?:foi\ )?encontr | nicht\ gefunden | не\ найден
"""
_NO_HITS = r"""
    ^no\ (?:\w{1,20}\ ){0,2}\w{1,20}[^su\W]s\b | \b(?:any|no)\ (?:results?|match\w*|data) | \bfind\ any\b | did\ ?n.t\ match
  | 未找到(?:任何|匹配|相关|符合|结果) | 該当する | 결과 | результат | ничего
"""

# A failure to get the text, as opposed to a failure that the text tells of.
_ABOUT_READING = r"""
    \b(?:read|fetch|retriev|get|load|open|download|extract|pars|decod|access|scrap|translat|execut|process|call)
        (?:e|ing|ting)?\b
  | \b(?:file|path|directory|folder|key|url|page|note|document|parameter|argument|encoding|tool|status\ code)\b
  | 读取 | 获取 | 文件 | 路径 | ファイル | 取得 | 読み | 파일 | archivo | arquivo | fichier | datei | файл
"""

# Lines of a log, a table, a list, a diff, a compiler's report or source code, and fields of a record.
_CONTENT = r"""
    .{0,30}?(?:\d\d:\d\d:\d\d|\d{4}-\d\d-\d\d[t\ ]\d) | \[?(?:info|warn|warning|debug|trace|note|tip)\b[\]:\ ]
  | \| | [^|]{1,60}\ \|\ [^|]{1,60}(?:\ \||$) | [^\t]{0,80}\t | (?:[\w"]{1,30},){2} | [-*•+]\ | \d{1,6}[.:)→]
  | \S{1,200}[:(]\d+[:,)] | \[(?:file|dir)\] | diff\ - | @@ | // | /\*
  | (?:def|class|import|from|const|let|function|raise|throw|return|except|catch)\ [\w({]{1,60}\ ?[(:={.]
  | (?:title|subject|name|summary|echo|description|text|content|query|commit|label|answer|translation|value)\*{0,2}:
"""
