"""What is known of an item on its way to becoming a finding."""

from dataclasses import dataclass, field

from afterword.pipeline.reports.findings import Severity, Status, joined
from afterword.pipeline.reports.outline import Item


@dataclass(eq=False)
class Draft:
    item: Item
    title: str = ""
    description: str = ""
    id: str = ""
    number: str = ""
    """As in "3." or "Finding 3"."""
    severity: Severity | None = None
    """Its own, not one that a section gives it."""
    is_ranking: bool = False
    """Whether that came from a priority, a risk or a colour, which other things have too."""
    rating: str = ""
    """What it gives as its severity, in words that are not known."""
    hints: list[str] = field(default_factory=list)
    """Other tags and short fields, any of which may be a severity in such words."""
    guess: Severity | None = None
    """How a model read its severity."""
    is_unrated: bool = False
    """As afterword marks a severity that it had to supply."""
    status: Status | None = None
    is_cited_as_fixed: bool = False
    category: str = ""
    subject: str = ""
    is_pass: bool = False
    is_label: bool = False
    """Whether it is a severity or a status and no more, which those below it then have."""

    def rate(self, severity: Severity | None, is_ranking: bool) -> None:
        if severity and (not self.severity or self.is_ranking > is_ranking):
            self.severity, self.is_ranking = severity, is_ranking

    @property
    def text(self) -> str:
        return joined(self.title, self.description)

    @property
    def listed_as(self) -> str:
        return self.id or (self.number and f"#{self.number}")
