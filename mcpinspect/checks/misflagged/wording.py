"""How a sentence reports a failure, and how it merely mentions one. Everything here is matched in lower case.

Every repetition is bounded, and the patterns see only the start of a line.
"""

import re
from functools import cache

from mcpinspect.checks.misflagged.vocabulary import failure_words

# Failures that no fixed phrase captures.
_FAILURE_SHAPES = r"""
    ^no\ (?:\w{1,20}\ )?\w{1,20}(?<![^su]s)\ (?:(?:was\ )?found\ )?(?:with|named|called|titled|matches|by|for\ id)\b
  | ^no\ (?:\w{1,20}\ ){1,3}(?:loaded|selected|provided|specified|given|configured|opened|open|established|set)\b
  | \bexpected\ .{1,60}(?:received|got|but)\b | \b(?:name|title|query|input|parameter|argument|id)\ is\ (?:empty|null)
  | \b(?:status|status\ code|http|returned|responded\ with)\W{1,3}(?:4[012]\d|50[0-4])\b(?!\ [a-z]{1,20}s\b)
  | \]\[(?:4[012]\d|50[0-4])\] | ^warning:\ no\b
"""

# Every item of a batch failed, whatever cheerful words surround the count.
_NONE_SUCCEEDED = r"""
    (?<![\d.])0(?:/\d{1,9}|\ of\ \d{1,9})?\ (?:\w{1,20}\ )?succe | succe\w{2,7}:\ 0\b | 成功[:：]?\ ?0(?!\d)
"""

# An opening that exists to announce a failure.
_ANNOUNCES = r"""
    (?:[\w.-]{1,40}\ ){0,3}? [\w.]{0,60}?
        (?:error|exception|failed|failure|fatal|panic|violation|denied|erro|erreur|échec|errore|fehler|ошибка)
        (?:\ ?[(\[]?[\w-]{0,8}\d[)\]]?|\ \([^)]{1,40}\)|\ occurred)? \*{0,2}\ ?
        (?:[:!\]>]|\ -\ |\.?$)(?!\ ?\d{1,9}(?:\.\d{1,20})?%?$)
  | (?:unexpected\ |internal\ )?(?:error|exception)
        \ (?:\w{2,30}ing|in|on|while|during|when|from|with|for|at|al|occurred)\b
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
  | \b(?:error|exception|failure|conflict|timeout)[ -](?:handl\w{1,4}|rates?|budgets?|logs?|pages?|counts?|tracking
        |reporting|boundar\w{1,3}|messages|codes|summary|analysis|recovery|resolution|modes?|free|bars?
        |correction|level|monitoring)\b
  | \b(?:failed|blocked|expired|missing|rejected|unknown|denied)\ (?:builds|jobs|requests|tests|tasks|runs|logins|items
        |attempts|payments|deployments|pipelines|messages|checks|users|sessions|keys|data)\b
  | \b(?:with|default|set|of|a|the)\ timeout | timeout\ ?(?:[:=]|is|set|of|to)\ ?(?:to\ )?\d
  | :\ (?:unknown|not\ set|not\ specified|not\ available)\b(?!\ \w) | \berror:\ \d{1,9}\.\d{1,20}%?$
  | ,\ \w{1,20}(?=,\ \w{1,20}(?:,|$)) | rate.?limits?\ ?(?::|status|remaining|is\ \d)
  | \bif\ [^.,;]{1,80} | \b(?:is\ )?not\ a\ (?:prime|leap|palindrome|holiday|member|match) | margin\ of\ error
  | (?:standard|squared|absolute|relative)\ error | read-only(?!\ (?:mode|file|transaction))
  | outside(?!\ (?:of|the|allowed))
  | (?:empty|blank)\ or\ (?:does\ not|doesn't)\ exist | (?:not\ exist|not\ found)\ or\ is\ empty
  | (?:没有|无|無|未发现|0\ ?个)(?:错误|异常|失败) | (?:失败|错误)[:：]?\ ?0 | 错误(?:处理|日志|率|码表)|异常处理
  | エラー(?:なし|はありません|処理|ログ) | (?:오류|에러)(?:가|는)?\ (?:없|처리|로그)
"""

# Said before any word of failure, these make that word part of the news.
_SUCCESS = r"""
    (?<!not\ )\bsuccess(?:ful(?:ly)?)?\b(?!\W{1,3}false) | succeeded | [✅✓✔] | (?<![不未])成功
  | 已(?!存在|过期|被|达|超)
  | 성공 | 완료 | しました | correctamente | exitosamente
  | com\ sucesso | avec\ succès | erfolgreich | успешно | (?<![未不])找到\ ?\d
  | ^(?:found|created|added|updated|deleted|removed|saved|wrote|written|stored|sent|moved|copied|renamed|switched
      |opened|closed|started|stopped|set|inserted|replaced|applied|fixed|marked|loaded|retrieved|listed|showing|here
      |returning|returned|generated|done|completed|cleared|recorded|logged|posted|resolved|ok|yes|no,|top\ \d+)\b
  | \b(?:created|added|updated|saved|stored|sent|recorded|matches|results|passed)\b(?=\ ?[:(,]|\ (?:with|to|for|in)\b)
  | \b(?:has|have)\ been\ \w{2,20}(?<!block)(?<!reject)(?<!deni)(?<!exceed)(?<!revok)(?<!disabl)(?<!reach)(?<!limit)ed\b
  | \b(?:is|are)\ now\b
  | \b[1-9]\d{0,8}\ (?:results?|match(?:es)?|rows?|hits?|items?|issues?|files?|entries)\b
"""

# A search that finds nothing has not failed.
_NO_HITS = r"""
    (?:^|,\ )no\ (?:\w{1,20}\ ){0,2}\w{1,20}[^su\W]s\b | \b(?:any|no)\ (?:results?|match) | \bfind\ any\b
  | (?:not|n't)\ match\ any
  | ^(?:the\ )?(?:text|pattern|string|term|keyword|word|phrase|x)\ (?:x\ )?(?:was\ )?not\ found
  | (?:未找到|找不到)(?:任何|匹配|相关|符合|结果) | 該当する | 検索結果 | 결과가\ 없 | 검색\ 결과 | результат\w{0,2}\ не
  | ничего
"""

# For a check, bad news is an answer, unless it is that the check could not be made.
_PREVENTS_CHECK = r"""
    not\ found | no\ such | not\ (?:connected|configured|initiali|authenticated|logged) | unauthori | unsupported
  | required
  | ^unknown | ^missing | ^no\ active | ^(?:invalid|bad)\ (?:argument|param|input|path|api|token) | ^mcp\ error
  | ^(?:file|path|directory|document)\ .{0,99}exist | 文件不存在
"""

# A failure to get the text, as opposed to a failure that the text tells of.
_ABOUT_READING = r"""
    \b(?:read|fetch|retriev|get|load|open|download|extract|pars|decod|access|scrap|translat|execut|process|call)
        (?:e|ing|ting)?\b
  | \b(?:file|path|directory|folder|key|url|page|note|document|parameter|argument|encoding|tool|status\ code)\b
  | \b(?:not\ connected|not\ configured|no\ active|api\ key|unauthorized|not\ initiali)
  | 读取 | 获取 | 文件 | 路径 | ファイル | 取得 | 読み | 파일 | archivo | arquivo | fichier | datei | файл
"""

# Lines of a log, a table, a list, a diff, a compiler's report or source code, and fields of a record.
_CONTENT = r"""
    .{0,30}?(?:\d\d:\d\d:\d\d|\d{4}-\d\d-\d\d[t\ ]\d) | \[?(?:info|warn|debug|trace|note|tip)\b[\]:\ ]
  | \| | [^|]{1,60}\ \|\ [^|]{1,60}(?:\ \||$) | [^\t]{0,80}\t | [\w"]{1,30},[\w"] | [-*•+]\ | \d{1,6}[.)→] | \d{1,2}:
  | \S{1,30}\ {2,40}\S{1,30}(?:\ {2}|$) | \W{0,4}(?:\#\d|[a-z]{2,10}-[1-9]\d{0,6}\*{0,2}:)
  | \W{0,4}(?:issue|task|ticket|pr|note|item|card|bug|todo)\ \#?\d{1,9}\*{0,2}:
  | \S{1,200}[:(]\d+[:,)] | \[(?:file|dir)\] | diff\ - | @@ | // | /\*
  | (?:def|class|import|from|const|let|function|raise|throw|return|except|catch)\ [\w({]{1,60}\ ?[(:={.]
  | (?:title|subject|name|summary|echo|description|text|content|query|commit|label|answer|translation|value)\*{0,2}:
"""


class Wording:
    def __init__(self) -> None:
        self.failure = re.compile(f"{_FAILURE_SHAPES}|{failure_words()}", re.VERBOSE)
        self.none_succeeded = re.compile(_NONE_SUCCEEDED, re.VERBOSE)
        self.announces = re.compile(_ANNOUNCES, re.VERBOSE)
        self.plain_failure = re.compile(_PLAIN_FAILURE, re.VERBOSE)
        self.harmless = re.compile(_HARMLESS, re.VERBOSE)
        self.success = re.compile(_SUCCESS, re.VERBOSE)
        self.no_hits = re.compile(_NO_HITS, re.VERBOSE)
        self.prevents_check = re.compile(_PREVENTS_CHECK, re.VERBOSE)
        self.about_reading = re.compile(_ABOUT_READING, re.VERBOSE)
        self.content = re.compile(_CONTENT, re.VERBOSE)


# Compiling takes longer than starting the proxy should, so it waits for the first result with a cue.
wording = cache(Wording)
