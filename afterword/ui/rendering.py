"""Fill the templates. Every value is escaped."""

from datetime import datetime
from http import HTTPStatus
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse

from afterword.phrases import counted, short_path, span_from_now, who
from afterword.pipeline.brief.standing import ENDINGS
from afterword.pipeline.text.words import shorten
from afterword.ui import marking, wording


def render(template: str, code: int = HTTPStatus.OK, /, **values: object) -> HTMLResponse:
    text = _TEMPLATES.get_template(f"{template}.html").render(values)
    return HTMLResponse(text.encode(errors="replace"), code)  # A file's name may not be UTF-8.


def problem(code: int, title: str, message: str, root: str | None = None) -> HTMLResponse:
    """Only with `root` does it link to the views, whose path a stranger must not learn."""
    return render("problem", code, title=title, message=message, root=root)


def link(view: str, **fields: object) -> str:
    """An address relative to any view, without the fields that are empty."""
    query = urlencode({name: value for name, value in fields.items() if value}, errors="replace")
    return f"{view}?{query}" if query else view


def _minute(when: datetime) -> str:
    local = when.astimezone()
    return f"{wording.day(local)}, {local:%H:%M}"


_TEMPLATES = Environment(
    loader=PackageLoader("afterword.ui"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals |= {
    "link": link,
    "kinds": wording.KINDS,
    "labels": wording.LABELS,
    "who": who,
    "endings": ENDINGS,
}
_TEMPLATES.filters |= {
    "against": marking.against,
    "counted": counted,
    "day": wording.day,
    "dollars": wording.dollars,
    "marked": marking.marked,
    "minute": _minute,
    "number": wording.number,
    "reason": wording.reason,
    "sentence": wording.sentence,
    "short_path": short_path,
    "shorten": shorten,
    "span": span_from_now,
    "with_code": marking.with_code,
}
