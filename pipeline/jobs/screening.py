"""What the archive may not keep or show of a project's sessions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from afterword.config.settings import SensitiveClass
from afterword.pipeline.archive import pages
from afterword.pipeline.archive.pages import FORGOTTEN, Said
from afterword.pipeline.storage.files import Edit
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.stores.memories.tombstones import Tombstone, hashed_quote, hashed_words
from afterword.pipeline.text.digests import digest
from afterword.pipeline.text.sensitive import class_of
from afterword.pipeline.text.topics import Topics
from afterword.pipeline.workspace import Workspace

_SHARE_WORTH_A_LOOK = 0.25


@dataclass(frozen=True)
class Screen:
    classes: Sequence[SensitiveClass] = ()
    topics: Topics = field(default_factory=Topics)
    stones: Sequence[Tombstone] = ()
    sessions: Sequence[str] = ()
    quotes: Sequence[str] | None = None
    """What the stones rest on. Where that is not known, each sentence is hashed, which is slow."""

    @classmethod
    def of(cls, workspace: Workspace, project: Project) -> "Screen":
        stones = [stone for stone in workspace.tombstones_of(project) if not stone.is_rejection]
        sessions = sorted(workspace.forgotten_sessions(project))
        return cls(
            workspace.sensitive_classes(project), workspace.ignored(project), stones, sessions
        )

    @property
    def signature(self) -> str:
        """Empty if it lets everything through."""
        tokens = [token for each in self.classes for token in each.tokens]
        parts = [*tokens, *self.topics.names, *(each.id for each in self.stones), *self.sessions]
        return digest(*parts) if parts else ""

    def passed(self, session: str, said: Iterable[Said]) -> list[Said]:
        return [each for _, each in self.numbered(session, said)]

    def numbered(self, session: str, said: Iterable[Said]) -> Iterator[tuple[int, Said]]:
        """A turn on a withheld topic goes with its reply. Of what was forgotten, sentences go."""
        is_reply, last = False, None
        for number, each in enumerate(() if session in self.sessions else said):
            is_new = each.speaker == "user" and each.form != "answered" and last == "assistant"
            if is_new or each.commit:  # No commit is a reply to the one before.
                is_reply = False
            last = each.speaker
            if self.topics(each.text) or class_of(each.text, self.classes):
                is_reply |= each.speaker == "user"
            elif not is_reply:
                yield number, each._replace(text=self.struck(each.text)) if self.stones else each

    def struck(self, text: str) -> str:
        if not self.stones:
            return text
        from afterword.pipeline.extraction.sentences import quotable

        near = _near(self.stones, text)
        is_quoted = self.quotes is None or any(quote in text for quote in self.quotes)
        quoted = {each for stone in self.stones for each in stone.quotes} if is_quoted else set()
        for sentence in quotable(text) if near or quoted else ():
            is_quote = quoted and hashed_quote(sentence) in quoted
            suspects = self.stones if is_quote else _near(near, sentence)
            if any(stone.is_said_in(sentence) for stone in suspects):
                text = text.replace(sentence, FORGOTTEN)
        return text


def _near(stones: Iterable[Tombstone], text: str) -> list[Tombstone]:
    heard = hashed_words(text)
    return [s for s in stones if len(s.words & heard) > _SHARE_WORTH_A_LOOK * len(s.words)]


def striking(workspace: Workspace, projects: Iterable[str], screen: Screen) -> list[Edit]:
    """What takes out of these projects' pages all that `screen` does not pass."""
    archive, edits = workspace.archive, []
    screen = replace(screen, quotes=screen.quotes or ())
    for head in archive.heads(projects if screen.signature else ()):
        if (screen.classes or screen.topics or screen.stones) or head.session_id in screen.sessions:
            before, said = archive.content(head)
            if (kept := screen.passed(head.session_id, said)) != said:
                # A page grows with its session, which must not stand in the way of an undo.
                after = pages.written(head, kept) if kept else None
                edits.append(Edit(head.path, before, after, is_listing=True))
    return edits
