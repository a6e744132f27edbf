"""What the person does to stored records: edit, pin, move, forget, and ignore a topic."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from starlette.responses import Response

import afterword
from afterword.phrases import counted
from afterword.pipeline.jobs.lookup import unknown_id
from afterword.ui.visit import Notice, Visit
from afterword.ui.wording import quoted

if TYPE_CHECKING:
    from afterword.pipeline.jobs.forgetting import Gone
    from afterword.pipeline.jobs.steering import Changed

_MOST_NAMED = 3


def edit(visit: Visit) -> Response:
    name, text = visit.required("id"), visit.field("text")
    key = visit.desk.key_of(name, visit.field("owner"))
    visit.desk.unsaved[key] = text
    done = afterword.edit(name, text, project=visit.project_of(visit.field("owner")))
    visit.desk.unsaved.pop(key, None)
    return _changed(visit, done, f"Reworded to {quoted(text)}")


def pin(visit: Visit) -> Response:
    done = afterword.pin(visit.required("id"), project=visit.project_of(visit.field("owner")))
    kept_out = f"It stays out of the brief, being {' and '.join(done.labels)}." * bool(done.labels)
    return _changed(visit, done, f"Pinned {_title(visit)}", kept_out)


def unpin(visit: Visit) -> Response:
    done = afterword.unpin(visit.required("id"), project=visit.project_of(visit.field("owner")))
    return _changed(visit, done, f"Unpinned {_title(visit)}")


def move(visit: Visit) -> Response:
    is_global, project = visit.required("to") == "global", visit.project_of(visit.field("owner"))
    done = afterword.move(visit.required("id"), is_global=is_global, project=project)
    place = "the global store" if is_global else "this project"
    return _changed(visit, done, f"Moved {_title(visit)} to {place}")


def forget(visit: Visit) -> Response:
    name = visit.required("id")
    gone = _forget([name], visit.project_of(visit.field("owner")), _title(visit))
    return visit.done(f"Forgot {_title(visit)}", gone.batch)


def forget_ticked(visit: Visit) -> Response:
    """Projects may share an id, so each project's records go in a batch of their own."""
    by_owner: dict[str, list[str]] = defaultdict(list)
    for (name, owner), key in visit.desk.records.copy().items():
        if visit.field(f"ticked-{key}"):
            by_owner[owner].append(name)
    if not by_owner:
        raise afterword.InputError("Nothing is selected, so nothing was forgotten.")
    by_folder: dict[str | Path | None, list[str]] = defaultdict(list)
    for owner, names in by_owner.items():
        by_folder[visit.project_of(owner)] += names
    done = [_forget(names, folder, "One of them") for folder, names in by_folder.items()]
    summary = f"Forgot {_named([record for each in done for record in each.records])}"
    if len(done) > 1:
        return visit.back(Notice(f"{summary} · Activity has an Undo for each project."))
    return visit.done(summary, done[0].batch)


def forget_session(visit: Visit) -> Response:
    gone = afterword.forget(session=visit.required("session"), project=visit.project)
    summary = f"Forgot the session of {visit.field('when') or gone.id}"
    summary += f", and {_named(gone.records)}" if gone.records else ""
    return visit.done(summary, gone.batch, *_left(visit, gone.left))


def ignored(visit: Visit) -> Response:
    return visit.page("ignored", topics=afterword.ignored(project=visit.project))


def ignore(visit: Visit) -> Response:
    is_global = bool(visit.field("global"))
    done = afterword.ignore(visit.field("topic"), is_global=is_global, project=visit.project)
    summary = f"Ignored {quoted(done.topic)}"
    summary += f", and forgot {_named(done.records)}" if done.records else ""
    return visit.done(summary, done.batch, *_left(visit, done.left))


def unignore(visit: Visit) -> Response:
    is_global = bool(visit.field("global"))
    done = afterword.unignore(visit.required("topic"), is_global=is_global, project=visit.project)
    return visit.done(f"Stopped ignoring {quoted(done.topic)}", done.batch)


def _forget(names: list[str], project: str | Path | None, subject: str) -> "afterword.Forgotten":
    try:
        return afterword.forget(*names, project=project)
    except afterword.InputError as error:
        if error.args not in (unknown_id(name).args for name in names):
            raise
        raise afterword.InputError(f"{subject} is gone already.") from None


def _changed(visit: Visit, done: "Changed", summary: str, note: str = "") -> Response:
    if not done.batch:
        return visit.back(Notice("It was so already, and nothing was changed."))
    return visit.done(summary, done.batch, note)


def _title(visit: Visit) -> str:
    return quoted(visit.field("title"))


def _named(records: Sequence["Gone"]) -> str:
    titles = [quoted(each.title) for each in records if each.title][:_MOST_NAMED]
    titles += ["…"] * (0 < len(titles) < len(records))
    return ": ".join(filter(None, [counted(len(records), "record"), ", ".join(titles)]))


def _left(visit: Visit, reasons: Sequence[str]) -> list[str]:
    return [f"Left as it is: {visit.in_words(reason)}" for reason in reasons]
