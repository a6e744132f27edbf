"""Each reader as a function from a file to plain values, with a sound file for it to read."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

from afterword.config.errors import InputError
from afterword.config.loading import load_settings
from afterword.pipeline.gate import candidates
from afterword.pipeline.reports.reading import read_report
from afterword.pipeline.stores.findings import sessions
from afterword.pipeline.stores.findings.store import open_store
from afterword.pipeline.stores.memories import parsing, staging
from afterword.pipeline.text.bounded import read_text
from afterword.pipeline.transcripts import discovery, reading
from afterword.pipeline.transcripts.turns import Cursor
from tests.support import conversation

NOW = datetime(2026, 1, 1, tzinfo=UTC)
SAID = "The café export stops at 10,000 rows."


def transcript(path):
    return [asdict(e) for found in discovery.named(path) for e in reading.read(found, Cursor())]


def report(path):
    return read_report(read_text(path), path.name).model_dump()


def refusing(read):
    """Their callers name the file and report a `ValueError`; no other error is expected."""

    def checked(path):
        try:
            return read(path)
        except ValueError as error:
            if type(error) is not ValueError:
                raise
            raise InputError(f"{path}: {error}") from None

    return checked


@refusing
def memories(path):
    found = parsing.parse(Path("notes.md"), path.read_bytes(), "notes.md")
    return [(m.id, m.type, m.title, m.text, m.recorded, m.sensitive, m.sources) for m in found]


@refusing
def staged(path):
    return [s.block().model_dump() for s in staging.read(read_text(path).split("\n"), NOW)]


@refusing
def given(path):
    loaded = candidates.load(read_text(path), path.name)
    return [candidates.as_block(each, "s").model_dump(exclude={"said_at"}) for each in loaded]


@refusing
def audit_run(path):
    return asdict(sessions.parse(Path("run.md"), path.read_bytes()))


def audit_settings(path):
    store = open_store(path.parent)
    return store.folder.name, store.retain_count, store.auto_save, store.system


def dismissals(path):
    return [finding.model_dump() for finding in open_store(path.parents[2]).dismissed()]


def settings(path):
    return load_settings(path.parent).model_dump()


@dataclass(frozen=True)
class Sample:
    read: Callable[[Path], object]
    file: str
    text: str
    """It holds `SAID` where a person's own words go."""

    def saved(self, folder, content=None):
        (path := folder / self.file).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.text.encode() if content is None else content)
        return path

    def saying(self, words):
        is_quoted = self.file.endswith((".json", ".jsonl", ".sarif", ".toml"))
        return self.text.replace(SAID, json.dumps(words)[1:-1] if is_quoted else words)


def _lines(*records):
    return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in records)


def _document(value):
    return json.dumps(value, ensure_ascii=False, indent=1) + "\n"


AT = "2026-03-02T09:00:00Z"
_CODEX = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": SAID}]}
_GEMINI_HEAD = {"sessionId": "s1", "projectHash": "0"}
_GEMINI = {"id": "1", "type": "user", "timestamp": AT, "content": SAID}
_OPENCODE = {
    "info": {"role": "user", "time": {"created": 1772442000000}},
    "parts": [{"type": "text", "text": SAID}],
}
_RESULT = {
    "ruleId": "E1",
    "ruleIndex": 0,
    "level": "error",
    "message": {"text": SAID},
    "locations": [{"physicalLocation": {"artifactLocation": {"uri": "a.py"}}}],
}
_NOTE = '<!-- afterword {"id": "a41e6d02c9", "category": "decision", "sources": [{"by": "me"}]} -->'

SAMPLES = {
    "claude": Sample(transcript, "s.jsonl", _lines(*conversation(SAID, "Noted."))),
    "codex": Sample(
        transcript,
        "rollout.jsonl",
        _lines(
            {"type": "session_meta", "payload": {"id": "s1", "cwd": "/nowhere", "git": {}}},
            {"type": "response_item", "timestamp": AT, "payload": _CODEX},
        ),
    ),
    "gemini": Sample(transcript, "s.json", _document(_GEMINI_HEAD | {"messages": [_GEMINI]})),
    "gemini lines": Sample(transcript, "s.jsonl", _lines(_GEMINI_HEAD, _GEMINI)),
    "opencode": Sample(
        transcript, "s.json", _document({"info": {"id": "ses_1"}, "messages": [_OPENCODE]})
    ),
    "cursor": Sample(transcript, "s.jsonl", _lines({"role": "user", "message": _CODEX})),
    "copilot": Sample(
        transcript,
        "events.jsonl",
        _lines(
            {"type": "session.start", "data": {"sessionId": "s1", "context": {"cwd": "/nowhere"}}},
            {"type": "user.message", "id": "1", "timestamp": AT, "data": {"content": SAID}},
        ),
    ),
    "pi": Sample(
        transcript,
        "s.jsonl",
        _lines(
            {"type": "session", "id": "s1", "cwd": "/nowhere"},
            {"type": "message", "id": "1", "parentId": None, "timestamp": AT, "message": _CODEX},
        ),
    ),
    "chat": Sample(transcript, "s.json", _document([{"role": "user", "content": SAID}])),
    "aider": Sample(
        transcript,
        "history.md",
        f"# aider chat started at 2026-03-02 09:00:00\n\n#### Why?  \n\n{SAID}\n",
    ),
    "specstory": Sample(
        transcript,
        "history.md",
        "<!-- Generated by SpecStory -->\n<!-- Claude Code Session s1 (2026-03-02 09:00:00Z) -->\n"
        f"\n_**User (2026-03-02 09:00:00Z)**_\n\n{SAID}\n\n---\n\n_**Agent (model)**_\n\n{SAID}\n",
    ),
    "report": Sample(
        report,
        "audit.md",
        "# Audit\n\nSkill: export-audit\nDate: 2026-03-02\n\n## Findings\n\n"
        f"### EX-01 [High] Rows go missing\n- Status: open\n\n{SAID}\n\n"
        "| ID | Severity | Title |\n|---|---|---|\n| EX-02 | Low | Names are cut short |\n\n"
        "## Recommendations\n\n1. Page the export.\n",
    ),
    "report list": Sample(
        report, "audit.md", f"## Findings\n\n- **High** {SAID}\n- **Low** Names are cut short.\n"
    ),
    "report csv": Sample(
        report, "audit.csv", f'ID,Severity,Title\nEX-01,High,"{SAID}"\nEX-02,Low,Names are cut\n'
    ),
    "report json": Sample(
        report,
        "audit.json",
        _document({"date": "2026-03-02", "findings": [{"title": SAID, "severity": "High"}]}),
    ),
    "sarif": Sample(
        report,
        "audit.sarif",
        _document(
            {"runs": [{"tool": {"driver": {"rules": [{"id": "E1"}]}}, "results": [_RESULT]}]}
        ),
    ),
    "memory": Sample(
        memories,
        "cap.md",
        "---\nname: Row cap\ntype: project\nid: 3fa91c07be\nrecorded: 2026-03-02\nsources:\n"
        f'  - {{"by": "me"}}\n---\n\n# Row cap\nRecall cues: "row cap"\n\n{SAID}\n',
    ),
    "memory log": Sample(
        memories,
        "log.md",
        f"# Decisions\n\n---\n[2026-03-02] **Paging** — {SAID}\n{_NOTE}\n\n## Notes\n\n{SAID}\n",
    ),
    "staging": Sample(
        staged,
        "staged.md",
        f"---\n## Session s1 — {AT}\n\nSCOPE: app\nTYPE: fact\nTITLE: Row cap\nDETAIL: {SAID}\n"
        'CUES: "row cap"\nCONFIDENCE: 0.90\nEVIDENCE: user line 4 "it stops"\n',
    ),
    "candidates": Sample(
        given,
        "given.json",
        _document([{"category": "fact", "summary": "Row cap", "body": SAID, "confidence": 0.9}]),
    ),
    "audit run": Sample(
        audit_run,
        "run.md",
        "---\nskill: export-audit\ndate: 2026-03-02\n---\n\n## Key metrics\n| Metric | Value |\n"
        "|---|---|\n| Rows | 9 |\n\n## Findings\n### EX-01 [High] — Rows go missing\n"
        f"- Status: fixed\n- Line: 4\n\n{SAID}\n",
    ),
    "dismissals": Sample(
        dismissals,
        ".ds-ops/sessions/dismissed.md",
        f'# Dismissed\n\n- 2026-03-02-9c1e44ab: {SAID} <!-- finding {{"title": "Rows"}} -->\n',
    ),
    "audit settings": Sample(
        audit_settings,
        ".ds-ops-config.yml",
        f"memory:\n  retain_count: 4\n  auto_save: false\nsystem:\n  name: {SAID}\n",
    ),
    "settings": Sample(
        settings,
        "config.toml",
        f'embedder = "{SAID}"\npromotion = "review"\n\n[transcripts]\nsince = "2026-03-02"\n',
    ),
}
