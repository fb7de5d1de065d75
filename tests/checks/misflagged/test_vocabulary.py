import pytest

from tests.checks.results import findings_for, result_of

OTHER_LANGUAGES = [
    ("add_row", "x", "工作表 Sheet9 不存在"),
    ("add_row", "x", "参数错误"),
    ("add_row", "x", "请求太频繁，请稍后再试"),
    ("add_row", "x", "ファイルが見つかりません: a.txt"),
    ("add_row", "x", "認証に失敗しました"),
    ("add_row", "x", "파일을 찾을 수 없습니다"),
    ("add_row", "x", "API 키가 설정되지 않았습니다"),
    ("add_row", "x", "La tabla x no existe"),
    ("add_row", "x", "Ocurrió un error inesperado"),
    ("add_row", "x", "Não foi possível conectar ao banco"),
    ("add_row", "x", "Le fichier n’existe pas"),
    ("add_row", "x", "Une erreur est survenue"),
    ("add_row", "x", "Die Datei konnte nicht geöffnet werden"),
    ("add_row", "x", "Verbindungsfehler: Zeitlimit"),
    ("add_row", "x", "Файл не найден"),
    ("add_row", "x", "Произошла ошибка при выполнении запроса"),
]
GOOD_NEWS = [
    ("add_row", "", "成功添加 3 行，失败 0 行"),
    ("add_row", "", "エラーはありません"),
    ("add_row", "", "3 Zeilen ohne Fehler importiert"),
    ("add_row", "", "Se importaron 3 filas sin errores"),
    ("add_row", "", "Импорт завершён без ошибок"),
    ("search", "x", "未找到相关结果"),
    ("search", "x", "検索結果が見つかりませんでした"),
    ("search", "x", "No se encontraron resultados"),
]


@pytest.mark.parametrize(("tool", "argument", "text"), OTHER_LANGUAGES)
def test_a_failure_in_another_language_is_flagged(tool, argument, text):
    (finding,) = findings_for(result_of(text), tool, {"input": argument})
    assert finding.kind == "misflagged"
    assert finding.evidence
    assert finding.evidence.replace(": ", ":") in text.replace(": ", ":")


@pytest.mark.parametrize(("tool", "argument", "text"), GOOD_NEWS)
def test_good_news_in_another_language_is_left_alone(tool, argument, text):
    assert not findings_for(result_of(text), tool, {"input": argument})
