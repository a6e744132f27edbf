"""The labels that reports use for severity, status and columns, in several languages.

A label counts only where it is the whole of a heading, a tag or a clause: "Fixed issues" is a
status, and "Fixed-point maths" is not.
"""

import re
import unicodedata
from functools import cache, lru_cache

from afterword.pipeline.reports.findings import Severity, Status

# In these lists, * stands for any ending.
_SEVERITIES: dict[Severity, str] = {
    "Critical": """critical criticals crit blocker blockers blocking showstopper* severe urgent
        fatal p0 sev0 sev1 critico* critica criticas critici critiche critique critiques
        kritisch* kritiek* kritik kritis kritisk* kritick* krytyczn* bloqueante* bloquant*
        bloccant* bloker* критич* блокер* блокирующ* 严重 嚴重 致命 致命的 紧急 緊急 阻塞 阻断
        심각 치명적""",
    "High": """high major majors serious important error p1 sev2 alto altos alta altas grave
        graves importante* haut haute hautes eleve elevee* majeur* hoch hohe* schwer hoog hoge
        hog wysok* vysok* yuksek tinggi cao высок* висок* важн* серьезн* серьёзн* существенн* 高
        高危 重要 重大 높음""",
    "Medium": """medium med moderate warning warnings p2 sev3 medio medios media medias moderad*
        moyen* modere* mittel mittler* gemiddeld* middel medel sredni* stredni* orta sedang
        средн* середн* умеренн* 中 中危 中等 一般 警告 중간 보통""",
    "Low": """low minor minors trivial nit nits nitpick* cosmetic info informational style
        suggestion note p3 p4 sev4 baix* bajo* baja* menor menores faible* basse basses mineur*
        niedrig* gering* bassa basso minore minori drobn* laag lage lag nisk* nizk* dusuk rendah
        thap низк* низьк* незначительн* мелк* мелочи минорн* 低 低危 轻微 軽微 낮음 경미""",
}
_URGENCIES: dict[str, Severity] = {
    "must fix": "High",
    "should fix": "Medium",
    "nice to have": "Low",
}
_EVERYDAY = "important importante* error warning warnings info style suggestion note media 重要"
"""These also open an ordinary remark, or name a topic."""
_COLOURS: dict[str, Severity] = {"🔴": "Critical", "🟠": "High", "🟡": "Medium"}
_COLOURS |= dict.fromkeys("⚪🔵🟢", "Low")
_FINDINGS = """finding findings issue issues problem* violation* vulnerabilit* bug bugs defect*
    concern concerns gap gaps weakness* item items comment comments observation* remark* rilie*
    achado* hallazgo* constat* befund* bevinding* nalez* zjisteni sorun* bulgu* temuan masalah
    проблем* замечани* недостат* зауваженн* находк* ошибк* дефект* 问题 問題 发现 漏洞 缺陷 指摘
    課題 이슈 문제"""
_SEVERITY = """severity severidad* severite gravedad gravidade gravite gravita schwere
    schweregrad ernst zavaznost waga criticality criticidad* criticite серьезност* серьёзност*
    критичност* 危険度 важност* серйозніст* 严重程度 严重性 严重度 严重级别 深刻度 重大度 重要度
    심각도"""
_RANKING = """priorit* priorid* prioryt* risk risks impact impacto level rating oncelik
    приоритет* пріоритет* риск* уровень уровня 优先级 優先度 风险 風險 级别 等级 级 우선순위"""
_FILLERS = "tier found open new other remaining de di a and to fix must should"
_FIXED = """fixed corrected repaired resolved remediated closed done completed mitigated
    addressed patched resolvid* corrigid* resuelt* corregid* solucionad* corrige corriges
    corrigee* resolu resolus resolue* behoben* erledigt* gelost* opgelost* risolt* naprawion*
    rozwiazan* opraven* vyresen* atgardad atgardat duzeltildi cozuldu diperbaiki исправлен
    исправлено исправлена исправлены исправленн* устранен устранено устранена устранены
    устраненн* закрыт закрыто закрыта закрыты закрытые решено виправлен* 已修复 已改 已解决
    已处理 已完成 已修復 修正済み 修正済 対応済み 対応済 解決済み 해결됨 수정됨"""
_WHEN = """found and branch change now already previously fully verified confirmed all since in
    during on as of from at by with the this last previous prior earlier original review reviews
    audit pass round run session release version commit pr ya ja bereits seit dem letzten desde
    depuis уже ранее полностью в с со прошлого предыдущего ревью аудита 的 本次 本轮"""
_OPEN = """open unresolved unfixed outstanding remaining pending todo partial* partly part
    deferred accepted acknowledged wontfix won't not still reopened regress* new unchanged
    persist* progress abiert* abert* pendent* pendient* parcial* ouvert* partiel* offen*
    teilweise apert* otwart* czesciow* otevren* castecn* открыт* частично не відкрит* частково
    未修复 未解决 部分 未対応"""
_PASSED = "ok pass passed passes passing none n/a na compliant healthy good"
_COLUMNS = {
    "id": "id # no nr ref key code 编号 番号",
    "severity": f"sev {_SEVERITY}",
    "priority": _RANKING,
    "status": """status state estado statut etat stato stav durum situacao resolution result
        статус состояние 状态 状態 ステータス 상태""",
    "rated": "rated",
    "done": _FIXED,
    "category": """categor* kategor* dimension type tipo check rule kind wcag категория 类别
        类型 分类""",
    "subject": """location* file files path component area module package where subject page
        affected line lines arquivo* archivo* fichier* datei* local soubor plik файл* место 位置
        文件 ファイル 파일""",
    "description": """descri* beschreibung detail* message note notes comment* observation* what
        opis popis описание суть 描述 说明 内容 설명""",
    "title": f"title titulo titre titel name summary 标题 {_FINDINGS}",
    "count": "count total number qty quantidade cantidad anzahl количество 数量 件数",
    "advice": """recommend* recomend* recommand* remedia* fix action effort suggest* confidence
        owner solu* empfehlung* рекомендац* решение исправление 建议""",
}
_ID = re.compile(
    r"(?:[A-ZА-Я][A-ZА-Я0-9]{0,9}(?:[-_][A-Z]{1,10})?[-_][A-Z]?\d{1,5}(?:-\d{3,7})?"
    r"|[A-ZА-Я]{1,4}\d{1,4}(?:\.\d{1,2})?)[a-z]?(?![A-Za-zА-я\d_-]|\.\d)"
)
_NO_ID = re.compile(r"P[0-4]|EC2|ES\d+|UTF-\d+|SHA-?\d+|V\d\.\d+|MD5")
_CLAUSE_END = re.compile(r"[(\[`,;:：，（。—–→]|\.(?!\d)| - ")
_NUMBER = r"[#v]?\d[\d/-]*|(?=[a-f]*\d)[\da-f]{7,40}"
_NOTHING = re.compile(
    r"(there (are|were) |(we|i|(the|this) \w+) found )?(no|zero|0|nenhum|ningun|aucun|keine) "
    r"(\w+ (or \w+ )?){0,2}(findings?|issues?|proble\w+|vulnerabilit\w+|violations?|bugs?|defects?"
    r"|befunde?)(( were| was| have been)? (found|identified|detected|to report|remain|\w+ad[oa]s?"
    r"|gefunden|trouvee?s?))?( in this \w+)?|all clear|all (\w+ ){0,2}(checks|tests) pass(ed)?"
    r"|nothing to report"
    r"|(total )?(findings|issues) (none|0)"
    r"|(未|没有)发现(任何)?问题|問題なし|(проблем|замечании) не\w*( \w+)?"
)
_LONGEST_LABEL = 80


def plain(text: str) -> str:
    """Lower case, without markup, symbols or accents."""
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text.lower()))
    return " ".join(re.sub(r"[^\w#/'-]|_", " ", unicodedata.normalize("NFC", text)).split())


@cache
def _any(*lists: str) -> re.Pattern[str]:
    """One of these words. Scripts without spaces need no gap around theirs."""
    listed = sorted(" ".join(lists).split(), key=len, reverse=True)
    spelt = [plain(word) + r"\w*" * word.endswith("*") for word in listed]
    spaced = "|".join(word for word in spelt if word < "\u3000")
    unspaced = [word for word in spelt if word >= "\u3000"]
    return re.compile("|".join([rf"(?<!\w)(?:{spaced})(?!\w)", *unspaced]))


def _is_only(said: str, *lists: str) -> bool:
    left = re.split(r"[ /-]+", _any(*lists).sub(" ", said))
    return all(re.fullmatch(_NUMBER, word) for word in left if word)


def _said(text: str) -> str:
    return re.sub(r"\bsev[ -]", "sev", plain(text[: 2 * _LONGEST_LABEL]))


def first_clause(text: str) -> str:
    return _CLAUSE_END.split(text[: 2 * _LONGEST_LABEL].lstrip("([`*~ "), maxsplit=1)[0]


def colour_of(text: str) -> Severity | None:
    return next((severity for sign, severity in _COLOURS.items() if sign in text), None)


def severity_of(text: str) -> Severity | None:
    """Of a cell or a field, which opens with it. Of "High → Low", the second holds."""
    for part in (text.rpartition("→")[2], text):
        said = _said(part).lstrip("-/ ")
        if found := next(
            (s for s, listed in _SEVERITIES.items() if _any(listed).match(said)), None
        ):
            return found
    initials = {severity[0].lower(): severity for severity in _SEVERITIES}
    return initials.get(plain(text)) if plain(text) else colour_of(text)


@lru_cache(maxsize=1024)
def severity_label(text: str) -> Severity | None:
    """Of words that are a severity and nothing more, such as "🔴 Critical issues (3)"."""
    beside = _FINDINGS, _SEVERITY, _RANKING, _FILLERS
    if urgency := _URGENCIES.get((said := _said(text)).replace("-", " ").strip("0123456789 ")):
        return urgency
    if "-level" in said or not _is_only(said, *_SEVERITIES.values(), *beside):
        return None
    said = _any(_SEVERITY).sub(" ", said)
    # A P-number is a scale of the author's own, so a word beside it says what it means.
    for words in (re.sub(r"\bp\d\b", "", said), said):
        if found := next((s for s, each in _SEVERITIES.items() if _any(each).search(words)), None):
            return found
    return None


def is_mere_ranking(label: str) -> bool:
    """Whether a severity's label may as well rank plans or packages, or open a remark."""
    said = _said(label)
    return bool(_any(_RANKING).search(said)) or _is_only(said, _EVERYDAY, *_URGENCIES)


@lru_cache(maxsize=1024)
def status_label(text: str) -> Status | None:
    """Of words that are a status and nothing more, such as "Fixed since the last review"."""
    said = _said(text)
    if not _is_only(said, _FIXED, _OPEN, _WHEN, _FINDINGS, _COLUMNS["status"]):
        return None
    return "open" if _any(_OPEN).search(said) else "fixed" if _any(_FIXED).search(said) else None


def status_of(text: str) -> Status | None:
    """Of a cell or a field, which may go on to explain itself."""
    said, opening = _said(text), first_clause(text)
    if _any(_OPEN).search(plain(opening)) or re.search(r"\b(partial\w*|partly|won't)\b", said):
        return "open"
    return "fixed" if says_how_fixed(text) or is_ticked(text[:4]) else status_label(opening)


def says_how_fixed(text: str) -> bool:
    """As in "Fixed in the parser", and not "Fixed in part"."""
    goes_on = re.match(r"\w+ (in|by|with|via|on) (?!the next)", said := _said(text))
    return bool(goes_on and _any(_FIXED).match(said)) and not re.search(r"\b(part|but|not)", said)


def mentions_status(text: str) -> tuple[bool, bool]:
    """Whether it has a word for fixed, and one for open. That is a sign, and no verdict."""
    said = plain(text).replace("-", "")
    return bool(_any(_FIXED).search(said)), bool(_any(_OPEN).search(said))


def is_ticked(text: str) -> bool:
    return any(sign in text for sign in "✅✓✔☑")


def is_pass(text: str, is_rated: bool = False) -> bool:
    """Of a check's result. Beside a severity it has to be beyond doubt."""
    if is_rated:
        return _said(text) in ("ok", "pass", "passed", "compliant", "false positive")
    return bool(_any(_PASSED).fullmatch(plain(first_clause(text))))


def is_nothing(text: str) -> bool:
    """Whether it is only what a section holds in place of entries."""
    said = _said(text)
    empty = _is_only(said, "none nothing n/a нет 无 なし 없음", "found identified noted")
    return empty or bool(_NOTHING.fullmatch(said))


def states_none_found(text: str) -> bool:
    """Whether one of its clauses says so, and no more."""
    return any(_NOTHING.fullmatch(_said(part)) for part in (text, *re.split(r"[.!:;—。]", text)))


def names_findings(text: str) -> bool:
    return bool(_any(_FINDINGS).search(_said(text)))


def leading_id(text: str) -> re.Match[str] | None:
    """A name without a hyphen that runs on into a sentence, as in "S3 is open", is none."""
    found = _ID.match(text)
    runs_on = found and "-" not in found[0] and re.match(r" [a-z]", text[found.end() :])
    return found if found and not runs_on and not _NO_ID.fullmatch(found[0]) else None


def ids_in(text: str) -> set[str]:
    found = re.findall(rf"(?<![\w-])({_ID.pattern})", text)
    return {each for each in found if not _NO_ID.fullmatch(each)}


@lru_cache(maxsize=1024)
def column_of(heading: str) -> str | None:
    """What a table's column, or a field's label, holds."""
    said = _said(heading)
    if len(said.split()) > 3 or len(said) > _LONGEST_LABEL / 2:
        return None
    for name, listed in _COLUMNS.items():
        if _any(listed).search(said) and _is_only(said, listed, _FINDINGS, _RANKING, _QUALIFYING):
            return name
    return None


_QUALIFYING = "s current final new overall recommended suggested proposed original prior previous"
