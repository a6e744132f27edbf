"""Why a block is not worth keeping."""

from collections.abc import Collection, Sequence

from afterword.config.settings import SensitiveClass
from afterword.pipeline.blocks.kinds import GLOBAL, Block, EpisodeBlock, FocusBlock, MemoryBlock
from afterword.pipeline.extraction import cues
from afterword.pipeline.search.claims import Claim
from afterword.pipeline.search.embedder import Embedder
from afterword.pipeline.search.index import Index
from afterword.pipeline.stores.memories.tombstones import Tombstone
from afterword.pipeline.text import words
from afterword.pipeline.text.secrets import REDACTED, has_secret
from afterword.pipeline.text.sensitive import class_of

IGNORED = "it is on a topic that `afterword ignore` lists"
_UNTITLED = "Notes from a session"


def holds_secret(block: Block) -> bool:
    """A block is redacted as it is taken in, so the marker shows that it had one."""
    had_one = block.origin == "grader" and block.record == "memory" and REDACTED in block.own_text
    return had_one or has_secret(block.all_text)


def shown(block: Block, classes: Collection[SensitiveClass]) -> Block:
    """For output that nobody asked for by its topic: a sensitive one has no words."""
    is_sensitive = class_of(block.all_text, classes)
    return block.model_copy(update={"title": "", "detail": ""}) if is_sensitive else block


def is_forgotten(block: Block, stones: Sequence[Tombstone]) -> bool:
    own = Tombstone.of(block.id, block.detail, (each.quote for each in block.evidence))
    return any(stone.covers(own) for stone in stones)


def without_forgotten(block: Block, stones: Sequence[Tombstone]) -> Block:
    """A draft or a focus retells its session, and must leave out what was forgotten of it."""
    if not isinstance(block, EpisodeBlock | FocusBlock):
        return block

    def is_told(line: str) -> bool:
        return any(stone.is_told_in(line) for stone in stones)

    title = _UNTITLED if is_told(f"“{block.title}”") else block.title
    lines = [line for line in block.detail.split("\n") if line.startswith("#") or not is_told(line)]
    if title != block.title and lines[0].startswith("# "):
        lines[0] = f"# {title}"
    quotes = [each for each in block.evidence if not is_told(f"“{each.quote}”")]
    return block.model_copy(update={"title": title, "detail": "\n".join(lines), "evidence": quotes})


def reason_to_drop(block: Block, stones: Sequence[Tombstone], index: Index) -> str | None:
    if block.origin == "person":
        return None
    if is_forgotten(block, stones):
        return "it was forgotten or rejected before"
    if not isinstance(block, MemoryBlock):
        return None
    if block.confidence is not None and block.confidence <= 0.5:
        return "its confidence is 0.5 or less"
    if not block.validated:
        return "the user has not validated it"
    if block.evidence:
        return None  # Grounding has asked more of it than the rest would.
    text = f"{block.title}. {block.detail}"
    if cues.CHATTER.match(block.detail) or not words.stems(text) - cues.WORKFLOW:
        return "it is passing chatter"
    if not _is_anchored(block, index.embedder):
        return "it names no project, tool, path or number"
    return None


def _is_anchored(block: MemoryBlock, embedder: Embedder | None) -> bool:
    claims = Claim(block.title), Claim(block.detail)
    if block.project or block.scope.casefold() not in ("", GLOBAL) or embedder is None:
        return True
    if any(claim.values for claim in claims) or claims[1].proper_nouns:
        return True
    said = set(words.words(f"{block.title} {block.detail}")) - words.STOP_WORDS
    return any("'" not in word and not embedder.knows_word(word) for word in said)
