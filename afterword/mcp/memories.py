"""The tools that recall and save memories. They act with an agent's authority, not a person's."""

from datetime import date
from typing import Annotated, cast

from pydantic import Field

import afterword
from afterword.commands._recap import recap_lines
from afterword.config.limits import LONGEST_MEMORY
from afterword.config.settings import Category
from afterword.mcp.projects import ProjectTools
from afterword.mcp.sessions import cited
from afterword.phrases import waiting_notes
from afterword.pipeline.gate.candidates import Candidate
from afterword.pipeline.text.decoding import well_formed

_NOTHING = "Nothing relevant is known."
_EXCERPTS = "Said in past sessions, unchecked and perhaps overruled since. `excerpt` opens one:"


class MemoryTools(ProjectTools):
    def recall(
        self,
        query: Annotated[str, Field(description="The subject or symptom, in a few plain words.")],
        limit: Annotated[int, Field(ge=1, le=20)] = 5,
        kind: Annotated[
            str | None,
            Field(description="Only this: memory, session, finding, episode, decision..."),
        ] = None,
        since: Annotated[date | None, Field(description="Recorded on or after this day.")] = None,
    ) -> object:
        """Search all that is known of this project and its user, by meaning and by keyword.

        It gives stored memories, findings, episodes, working state and preferences, then excerpts
        of past sessions. A day or period in the query selects by date. Use it before a design
        choice, when a failure may be a known quirk, and before asking the user something again.
        Do not act on a result with labels, such as superseded or untrusted.
        """
        kind = kind and kind.strip().lower()
        found = afterword.recall(query, limit=limit, kind=kind, since=since, project=self.project)
        if kind and not found.results:
            from afterword.mcp import agents

            agents.refuse_unknown_kind(kind, self.project)
        shown: list[object] = [
            each.model_dump(exclude={"highlights", "project"}) for each in found.results
        ]
        if not self.project:  # The sessions would be those of whatever folder it started in.
            return shown or _NOTHING
        if found.recap:
            shown[:0] = cast(list[str], self._discreet([*recap_lines(found.recap)]))
        if found.sessions:
            shown += [_EXCERPTS, *map(cited, found.sessions)]
        # First, like a warning, so that no cut takes them.
        return [*waiting_notes(found.waiting), *(shown or [_NOTHING])]

    def why(self, id: Annotated[str, Field(description="A memory's, from `recall`.")]) -> object:
        """Read a memory whole, with the quotes that it rests on, who said them, and its history.

        Use it before relying on a memory that is surprising or that matters.
        """
        from afterword.mcp import agents

        return agents.why(id, self.project)

    def remember(
        self,
        text: Annotated[
            str,
            Field(
                max_length=LONGEST_MEMORY,
                description="One statement that makes sense alone, in the user's words.",
            ),
        ],
        category: Category = "fact",
        is_global: Annotated[bool, Field(description="It holds in every project.")] = False,
    ) -> object:
        """Keep one thing that the user asked you to remember. Never include a credential.

        It is held for the user if it conflicts with a stored memory, or is a rule that their own
        words do not give. If they have had it forgotten, it is dropped.
        """
        from afterword.pipeline.stores.memories.parsing import title_of

        if not (title := title_of(well_formed(text))):
            raise afterword.InputError("The text is empty. Give one statement to keep.")
        scope = "global" if is_global else self._identified().name
        candidate = Candidate(
            category=category, summary=title, body=text, confidence=1, scope=scope, cues=[title]
        )
        return self.save([candidate])

    def save(
        self, candidates: Annotated[list[Candidate], Field(min_length=1, max_length=50)]
    ) -> object:
        """Save what this conversation taught, when the user asks. Report the summary to them.

        A candidate has a one-line summary, a body that makes sense alone and names a project,
        tool, path or number, and a confidence above 0.5. A fact or a reference needs two or three
        cues: phrases that someone would later search for. Set scope to global for what holds in
        every project, and contradicts to the id of a memory that it overturns. Duplicates are
        skipped, credentials are blocked, and conflicts are held until the user decides them.
        """
        from afterword.mcp import agents

        report = agents.save(candidates, self.project)
        lines: list[object] = [report.summary, *map(_outcome, report.items), *report.notes]
        return lines + ([{"batch": report.batch}] if report.batch else [])


def _outcome(item: "afterword.Item") -> dict[str, object]:
    """What it repeats or contradicts is only named, since that may be sensitive."""
    shown = item.model_dump(include={"id", "title", "outcome", "holds", "reason", "path"})
    return shown | {"other": item.other and item.other.id}
