"""What a view is given: the request's fields, and what the page remembers between requests."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from starlette.responses import RedirectResponse, Response

import afterword
from afterword.pipeline.words import one_line, shorten
from afterword.ui.rendering import link, render

_QUOTED = 60
_VIEWS = ("review", "memories", "memory", "activity")


@dataclass(frozen=True)
class Notice:
    """What came of an action. It is shown once, on the page that follows."""

    text: str
    failed: bool = False
    batch: str | None = None
    """What its Undo button takes back."""


@dataclass(frozen=True)
class Decision:
    item: str
    summary: str


@dataclass
class Desk:
    """One start of the page, which serves one person."""

    root: str
    project: str | Path | None
    notice: Notice | None = None
    decisions: dict[str, Decision] = field(default_factory=dict)
    """Those made in Review and not undone, by batch, oldest first."""
    unsaved: dict[str, str] = field(default_factory=dict)
    """Wordings that could not be stored, by item, for Review to offer again."""


@dataclass(frozen=True)
class Visit:
    desk: Desk
    fields: Mapping[str, str]
    """Of the query, or of a posted form."""

    @property
    def project(self) -> str | Path | None:
        return self.desk.project

    def field(self, name: str) -> str:
        return self.fields.get(name, "").replace("\r\n", "\n").strip()

    def required(self, name: str) -> str:
        if value := self.field(name):
            return value
        raise afterword.InputError(f"The {name} is missing. Reload the page, and try again.")

    def page(self, template: str, **values: object) -> Response:
        status = afterword.status(project=self.project)
        notice, self.desk.notice = self.desk.notice, None
        return render(template, root=self.desk.root, status=status, notice=notice, **values)

    def go(self, view: str, **fields: object) -> Response:
        return RedirectResponse(self.desk.root + link(view, **fields), 303)

    def back(self, notice: Notice) -> Response:
        """Return to the view that a form names, so that reloading repeats nothing."""
        self.desk.notice = notice
        view = self.field("back")
        return self.go(view if view.partition("?")[0] in _VIEWS else "review")


def quoted(text: str) -> str:
    return f"“{shorten(one_line(text), _QUOTED)}”"
