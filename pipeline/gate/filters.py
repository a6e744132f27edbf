"""Why a block is not worth keeping (S6)."""

from afterword.pipeline import words
from afterword.pipeline.blocks import GLOBAL, Block
from afterword.pipeline.extraction import cues
from afterword.pipeline.search.claims import Claim
from afterword.pipeline.search.embedder import Embedder
from afterword.pipeline.secrets import REDACTED, has_secret


def holds_secret(block: Block) -> bool:
    """A block is redacted as it is taken in, so the marker shows that it had one."""
    return has_secret(block.all_text) or (block.origin == "grader" and REDACTED in block.own_text)


def reason_to_drop(block: Block, embedder: Embedder | None) -> str | None:
    if block.origin == "person":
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
    if not _is_anchored(block, embedder):
        return "it names no project, tool, path or number"
    return None


def _is_anchored(block: Block, embedder: Embedder | None) -> bool:
    claims = Claim(block.title), Claim(block.detail)
    if block.project or block.scope.casefold() not in ("", GLOBAL) or embedder is None:
        return True
    if any(claim.values for claim in claims) or claims[1].proper_nouns:
        return True
    said = set(words.words(f"{block.title} {block.detail}")) - words.STOP_WORDS
    return any("'" not in word and not embedder.knows_word(word) for word in said)
