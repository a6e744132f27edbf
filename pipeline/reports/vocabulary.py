"""The words that reports use for severity, status, sections and columns, in several languages."""

import re
import unicodedata
from typing import Literal

from afterword.pipeline.reports.findings import Severity

Role = Literal["findings", "aside"]
Status = Literal["open", "fixed"]

_SEVERITY_WORDS: dict[Severity, str] = {
    "Critical": (
        "critical|blocker|blocking|severe|urgent|fatal|p0|sev-?[01]|critic[oa]s?|critiques?"
        "|kritische?|bloqueantes?|критическ\\w+|严重|嚴重|致命的?|紧急|緊急|심각|치명적"
    ),
    "High": (
        "high|major|serious|important|error|p1|sev-?2|alt[oa]s?|graves?|haute?|elevee?"
        "|majeure?s?|hoch|hohe|высок\\w+|高危?|重要|높음"
    ),
    "Medium": (
        "medium|med|moderate|warnings?|p2|sev-?3|medi[oa]s?|moderad[oa]s?|moyenne?"
        "|mittel|mittlere|средн\\w+|中[危等]?|警告|중간|보통"
    ),
    "Low": (
        "low|minor|trivial|nit(?:pick)?s?|cosmetic|info(?:rmational)?|note|p[34]|sev-?4|baix[oa]s?"
        "|baj[oa]s?|menor(?:es)?|faible|basse|mineure?s?|niedrige?|gering|низк\\w+"
        "|低危?|轻微|軽微|낮음"
    ),
}
_COLOURS: dict[str, Severity] = {
    "🔴": "Critical",
    "🟠": "High",
    "🟡": "Medium",
    "⚪": "Low",
    "🔵": "Low",
    "🟢": "Low",
}
_FINDING_WORDS = (
    "findings?|issues?|problems?|problemas?|problemes?|violations?|vulnerabilit\\w+|bugs?|defects?|risks?"
    "|concerns?|gaps?|weakness(?:es)?|debt|failures?|bottlenecks?|achados?|hallazgos?|constats?|befunde?"
    "|问题|問題|发现|漏洞|指摘|이슈|문제"
)
_QUALIFIERS = re.compile(
    rf"\b(?:{_FINDING_WORDS}|severity|priority|prioridade?|priorite|prioritat|severidade?|impact|level"
    r"|items?|found|open|de|and|\d+)\b|问题|問題|优先级|風險|风险|级别|级"
)
_ASIDE = re.compile(
    r"\b(summary|overview|conclusions?|recommend\w*|remediation|next steps|action (items?"
    r"|list|plan)"
    r"|roadmap|plan|quick wins?|top \d+|effort|estimates?|methodolog\w+|scope|appendix|references"
    r"|positives?|strengths?|well|passe[ds]|passing|non-?issues?|false positives?|fine"
    r"|good|no known"
    r"|questions|checklist|contents|legend|metrics|inventory|executive|introduction"
    r"|matrix|no action"
    r"|resum[oe]n?|sumario|recomend\w+|plano|conclus\w+|positivos|zusammenfassung|empfehlung\w*)\b"
    r"|总结|摘要|概述|概要|建议|结论|范围|优点|まとめ"
)
_FIXED = re.compile(
    r"(fixed|resolved|remediated|closed|done|completed?|mitigated|addressed|patched|resolvid[oa]s?"
    r"|corrigid[oa]s?|resuelt[oa]s?|corregid[oa]s?|corrigee?s?|resolue?s?|behoben|erledigt)\b"
    r"|已修复|已解决|已处理|已修復|修正済み?|対応済み?|해결됨"
)
_NOT_QUITE = re.compile(
    r"\b(not|un\w+ed|partial\w*|parcial\w*|won'?t|to be|nao"
    r"|pending|open|todo|in progress)\b|未|部分"
)
_PASSED = re.compile(r"(ok|pass(ed|es)?|none|n/a|compliant|healthy|no issues?|good)\b")
_ID = re.compile(
    r"(?:[A-Z][A-Z0-9]{0,9}(?:[-_][A-Z]{1,10})?[-_]\d{1,5}(?:-\d{3,7})?|[A-Z]{1,4}\d{1,4})[a-z]?(?![\w-]|\.\d)"
)
_COLUMNS = {
    "id": r"^(id|#|no|ref|key|code|编号|(finding|issue|item) (id|#|no))$",
    "severity": (
        r"severi|^sev\b|gravi|schwere|严重|深刻|重要度|심각|^(risk"
        r"( level)?|level|criticality|风险|级别|等级)$"
    ),
    "priority": r"^(priori\w+|impact|impacto|优先级|優先度)$",
    "status": (
        r"^(status|state|estado|statut|situacao|状态|状態|상태"
        r"|(fixed|mitigated|remediated|resolved) ?\?|fixed)$"
    ),
    "category": r"^(categor\w+|dimension|type|tipo|check|rule( id)?|kind|wcag|类别|类型|分类)$",
    "subject": (
        r"^(location|files?|path|component|area|module"
        r"|package|where|subject|page|affected|arquivos?"
        r"|archivos?|local|位置|文件)\b"
    ),
    "title": rf"^(title|titulo|name|summary|标题|{_FINDING_WORDS})$",
    "description": r"descri|^(details?|message|notes?|observations?|what|描述|说明|内容)\b",
    "count": r"^(count|total|number|qty|quantidade|cantidad|数量|件数)\b",
    "advice": r"recommend|remedia|^(fix|action|effort|suggest\w*|confidence|owner|solu\w+)\b|建议",
}
_NONE_FOUND = re.compile(
    rf"\b(no|zero|0|nenhum|ningun|aucun|keine) (\w+ ){{0,2}}({_FINDING_WORDS})\b"
    r"(?! (is|are|with|in|at|for|of)\b)"
    r"|\ball\b[^\n]{0,40}\b(pass(ed)?|clear)\b|nothing to report|(findings|issues) ?: (none|0)\b"
    r"|未发现|没有发现|問題なし"
)
PROBLEM = re.compile(
    r"(?i)\b(no|not|never|lack\w*|miss\w+|without|but|gaps?|fail\w*|broken|break\w*|slow\w*|leak\w*|too"
    r"|in(consistent|correct|complete|secure|valid|sufficient)\w*|un\w{3,}ed|uneven|unsafe|irregular|sparse"
    r"|out(dated| of date)|stale|duplicat\w+|hard-?cod\w+|vulnerab\w+|inject\w+|expos\w+"
    r"|crash\w*|block\w+"
    r"|should|needs?|must|only|low|poor\w*|weak|excessive|large|deprecated|wrong|risk\w*)\b|n['’]t\b"
)
"""English signs of a complaint, for when there is no model to ask."""
PRAISE = re.compile(
    r"(?i)\b(strong|solid|good|excellent|well|comprehensive|complete|consistent(ly)?|clean|correctly"
    r"|proper(ly)?|healthy|robust)\b"
)


def plain(text: str) -> str:
    """Lower case, without markup, symbols or Latin accents."""
    text = "".join(
        c for c in unicodedata.normalize("NFD", text.lower()) if not "\u0300" <= c <= "\u036f"
    )
    return " ".join(re.sub(r"[^\w#?/:'-]|_", " ", unicodedata.normalize("NFC", text)).split())


def severity_of(text: str) -> Severity | None:
    """Of a cell or a field, which opens with it."""
    opening = plain(text).lstrip("-/: ")
    for severity, pattern in _SEVERITY_WORDS.items():
        if re.match(rf"(?:{pattern})(?![a-z])", opening):
            return severity
    return _COLOURS.get(text.strip(" *\ufe0f"))


def severity_label(text: str) -> Severity | None:
    """Of words that are a severity and nothing more, such as "🔴 Critical issues (3)"."""
    left = _QUALIFIERS.sub(" ", plain(text)).replace("#", "")
    found = [severity_of(word) for word in re.split(r"[ :/]+|(?<!sev)-", left) if word]
    if not found:
        return next((severity for sign, severity in _COLOURS.items() if sign in text), None)
    # A P-number is a scale of the author's own, so a word beside it says what it means.
    return found[-1] if all(found) and left.strip() not in ("note", "error", "info") else None


def status_of(text: str) -> Status | None:
    """Of a cell or a field."""
    said = plain(text)
    if _NOT_QUITE.search(said[:30]) and not _FIXED.match(said):
        return "open"
    ticked = not said and any(sign in text for sign in "✅✓✔")
    return (
        "fixed"
        if _FIXED.match(said) or re.match(r"yes\b", said) or ticked
        else "open"
        if said
        else None
    )


def is_fixed_label(text: str) -> bool:
    """Whether these words, set apart in a title, say that the finding is fixed."""
    said = plain(text)
    return (
        bool(_FIXED.match(said)) and not _NOT_QUITE.search(said) and " by " not in f"{said} "[:14]
    )


def lists_fixed(heading: str) -> bool:
    said = plain(heading)
    return bool(_FIXED.search(said)) and not _NOT_QUITE.search(said) and len(said.split()) <= 5


def is_pass(text: str) -> bool:
    return bool(_PASSED.match(plain(text)))


def role_of(heading: str) -> Role | None:
    said = plain(heading)
    if _ASIDE.search(said):
        return "aside"
    return (
        "findings"
        if re.search(rf"(?<![a-z])({_FINDING_WORDS})(?![a-z])", said) or lists_fixed(heading)
        else None
    )


def leading_id(text: str) -> re.Match[str] | None:
    found = _ID.match(text)
    return (
        None
        if not found or re.fullmatch(r"P[0-4]|S3|EC2|H[1-6]|ES\d+|UTF-\d+|SHA-?\d+|V\d+", found[0])
        else found
    )


def ids_in(text: str) -> set[str]:
    return set(re.findall(rf"(?<![\w-])({_ID.pattern})", text))


def column_of(heading: str) -> str | None:
    """What a table's column, or a field's label, holds."""
    said = plain(heading).strip(" :")
    return next((name for name, pattern in _COLUMNS.items() if re.search(pattern, said)), None)


def states_none_found(text: str) -> bool:
    return bool(_NONE_FOUND.search(plain(text.replace(".", ""))))
