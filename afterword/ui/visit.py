"""What a view is given: the request's fields, and what the page remembers between requests."""

import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from starlette.responses import RedirectResponse, Response

import afterword
from afterword.pipeline.text.decoding import whole_number
from afterword.ui import stores, wording
from afterword.ui.rendering import link, render

_VIEWS = ("review", "memories", "memory", "ignored", "sessions", "activity")


@dataclass(frozen=True)
class Notice:
    """What came of an action. It is shown once, on the page that follows."""

    text: str
    failed: bool = False
    batch: str | None = None
    """What its button acts on."""
    button: str = "undo"
    """`undo` or `redo`."""


@dataclass
class Decision:
    """Something that the person did on the page."""

    summary: str
    place: str = ""
    """The address of its item, if it was made in Review."""
    stands: bool = True


@dataclass
class Desk:
    """One start of the page, which serves one person."""

    root: str
    project: str | Path | None
    notice: Notice | None = None
    decisions: dict[str, Decision] = field(default_factory=dict)
    """By batch, oldest first."""
    places: dict[tuple[str, str], int] = field(default_factory=dict)
    """Of held items, by id and project. Each keeps its own, whatever is decided around it."""
    unsaved: dict[str, str] = field(default_factory=dict)
    """Wordings that could not be stored, by item, to be offered again."""
    # A browser records addresses, so these two stay here, and an address has only a random key.
    searches: dict[str, dict[str, str]] = field(default_factory=dict)
    records: dict[tuple[str, str], str] = field(default_factory=dict)
    """By id and project. An id may be a file's name, which has the words that were sought."""

    def key_of(self, record: str, owner: str = "") -> str:
        return self.records.setdefault((record, owner), new_key())

    def named_by(self, key: str) -> tuple[str, str] | None:
        return next((each for each, own in self.records.copy().items() if own == key), None)


@dataclass(frozen=True)
class Visit:
    desk: Desk
    fields: Mapping[str, str]
    """Of the query, or of a posted form."""

    @property
    def project(self) -> str | Path | None:
        return self.desk.project

    def project_of(self, key: str) -> str | Path | None:
        return stores.folder_of(key, self.project) if key else self.project

    def field(self, name: str) -> str:
        return self.fields.get(name, "").replace("\r\n", "\n").strip()

    def number(self, name: str) -> int | None:
        return whole_number(self.field(name))

    @property
    def origin(self) -> str:
        """The view that the request says it came from, if that is one of ours."""
        view = self.field("back")
        return view if re.split("[?#]", view)[0] in _VIEWS else ""

    def required(self, name: str) -> str:
        if value := self.field(name):
            return value
        raise afterword.InputError(f"The {name} is missing. Reload the page, and try again.")

    def in_words(self, message: str, owner: str = "") -> str:
        """One of the commands' messages, with titles in place of its ids."""

        def title(name: str) -> str | None:
            try:
                return afterword.why(name, project=self.project_of(owner)).title
            except afterword.AfterwordError:
                return None

        return wording.without_ids(message, title)

    def page(self, template: str, **values: object) -> Response:
        status = afterword.status(project=self.project)
        notice, self.desk.notice = self.desk.notice, None
        return render(template, root=self.desk.root, status=status, notice=notice, **values)

    def go(self, view: str, **fields: object) -> Response:
        return RedirectResponse(self.desk.root + link(view, **fields), 303)

    def back(self, notice: Notice) -> Response:
        """Return to the view that a form names, so that reloading repeats nothing."""
        self.desk.notice = notice
        return self.go(self.origin or "review")

    def done(self, summary: str, batch: str | None, *notes: str) -> Response:
        """Go back, and offer to undo the batch."""
        if batch:
            self.desk.decisions[batch] = Decision(summary)
        return self.back(Notice(" · ".join(filter(None, [summary, *notes])), batch=batch))


def new_key() -> str:
    return secrets.token_hex(6)
