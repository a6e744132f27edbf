"""What an agent is told anyway: its instruction files and its own memory folder. Only ever read."""

from pathlib import Path

from afterword.pipeline.markdown import frontmatter, sections
from afterword.pipeline.search.records import Record, Shelf
from afterword.pipeline.storage.files import stays_inside
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.stores.borrowed import of_agents
from afterword.pipeline.text.decoding import decode
from afterword.pipeline.text.digests import digest
from afterword.pipeline.transcripts import claude

KIND = "standing rule"
_INSTRUCTION_FILES = ("CLAUDE.md", "AGENTS.md", "GEMINI.md", "CLAUDE.local.md", ".claude/CLAUDE.md")


def shelves(project: Project) -> list[Shelf]:
    owner = f"{KIND} of {project.key}"
    # A clone's CLAUDE.md may be a link to any file, which would reach the index and a model.
    own = tuple(n for n in _INSTRUCTION_FILES if stays_inside(project.root / n, project.root))
    agents = of_agents(project.key, [project.root])
    return [
        Shelf(project.root, owner, _rules, only=own),
        Shelf(claude.folder(), KIND, _rules, only=("CLAUDE.md",)),
        *(Shelf(each.root, owner, _rules, each.skipped) for each in agents),
    ]


def _rules(path: Path, content: bytes) -> list[Record]:
    """One record for each paragraph or list item."""
    lines = decode(content).split("\n")
    tokens = sections.block_tokens(lines)
    texts = [
        t.content
        for at, t in enumerate(tokens)
        if t.type == "inline" and tokens[at - 1].type == "paragraph_open"
    ]
    plain = dict.fromkeys(" ".join(text.replace("**", "").split()) for text in texts)
    sensitive = frontmatter.is_true(frontmatter.read(lines).get("sensitive"))
    return [
        Record(
            id=digest(path.name, text, length=10),
            kind=KIND,
            path=path,
            title="",
            text=text,
            sensitive=sensitive,
        )
        for text in plain
    ]
