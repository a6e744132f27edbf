"""Say what a command has forgotten."""

from collections.abc import Iterator, Sequence

from afterword.pipeline.jobs.forgetting import Gone
from afterword.terminal import warning


def gone_lines(records: Sequence[Gone], left: Sequence[str]) -> Iterator[str]:
    for each in records:
        yield f"  {each.id}  {each.title}{'' if each.path else ' (was not stored yet)'}".rstrip()
    yield from (warning(f"Left as it is: {reason}") for reason in left)
