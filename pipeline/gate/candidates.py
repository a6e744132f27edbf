"""Take in the candidates that an agent supplies as JSON."""

from datetime import UTC, datetime
from typing import Annotated, Any, get_args

from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field, ValidationError

from afterword.config.errors import InputError
from afterword.config.limits import LONGEST_MEMORY
from afterword.config.settings import Category
from afterword.pipeline.blocks.kinds import MemoryBlock, Value, block_id
from afterword.pipeline.markdown.fences import unfenced
from afterword.pipeline.text.bounded import load_json
from afterword.pipeline.text.dates import local_now
from afterword.pipeline.text.decoding import well_formed, whole_number
from afterword.pipeline.text.private import without_private
from afterword.pipeline.text.relative_days import dated
from afterword.pipeline.text.secrets import redact
from afterword.pipeline.text.words import one_line, shorten

CATEGORIES: tuple[Category, ...] = get_args(Category)


def _category(value: object) -> object:
    """A category's name, its number, or its full wording, such as "Project decision"."""
    text = str(value).strip().lower()
    if 1 <= (number := whole_number(text) or 0) <= len(CATEGORIES):
        return CATEGORIES[number - 1]
    return next((name for name in CATEGORIES if name in text), value)


def _clean(value: object) -> object:
    return (
        without_private(well_formed(value)).strip()
        if isinstance(value, str)
        else ""
        if value is None
        else value
    )


Text = Annotated[str, BeforeValidator(_clean), Field(max_length=LONGEST_MEMORY)]


class Candidate(Value):
    """Something that the calling agent found worth keeping."""

    model_config = ConfigDict(extra="forbid")

    category: Annotated[Category, BeforeValidator(_category)] = Field(
        validation_alias=AliasChoices("category", "type")
    )
    summary: Text = Field(min_length=1, validation_alias=AliasChoices("summary", "title"))
    body: Text = Field(min_length=1, validation_alias=AliasChoices("body", "detail"))
    confidence: float = Field(ge=0, le=1)
    scope: Text = ""
    project: Text = ""
    topic: Text = ""
    cues: list[Text] = []
    replaces: Text = ""
    contradicts: Text = ""
    suggested_path: Text = ""
    validated: bool = True


def load(text: str, source: str) -> list[Any]:
    """A JSON list of candidates, or an object with one under `candidates`."""
    try:
        loaded = load_json(unfenced(text.split("\n")))  # As a chat gives it.
    except ValueError as error:
        raise InputError(
            f"{source}: not valid JSON ({error}). Give a list of candidates."
        ) from None
    if isinstance(loaded, dict):
        loaded = loaded.get("candidates", [loaded])
    if not isinstance(loaded, list):
        raise InputError(f"{source}: not a list of candidates. See `afterword save --help`.")
    return loaded


def as_block(given: object, session: str) -> MemoryBlock:
    """Raises `ValueError`, which names the field and never repeats its value."""
    if isinstance(given, dict):
        given = {str(name).lower(): value for name, value in given.items()}
    try:
        candidate = Candidate.model_validate(given)
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, fault['loc'])) or 'candidate'}: {fault['msg']}"
            for fault in error.errors()
        )
        raise ValueError(redact("; ".join(faults)) + ". Correct it and save again.") from None
    fields = candidate.model_dump(exclude={"category", "summary", "body"})
    summary, body = (dated(t, local_now().date()) for t in (candidate.summary, candidate.body))
    summary = one_line(summary)
    return MemoryBlock(
        id=block_id(f"{session} {candidate.scope} {candidate.project}", body),
        type=candidate.category,
        # A cut could leave half a credential that no rule recognises.
        title=summary if redact(summary) != summary else shorten(summary, 160),
        detail=body,
        session_id=session,
        said_at=datetime.now(UTC),
        origin="agent",
        **fields,
    )
